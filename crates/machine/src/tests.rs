//! Compares the decoder with the validator's table: what is valid is executed, or is on the list of what waits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use ptxgen_ptx::diagnostic::{FileId, Rule, Source};
use ptxgen_ptx::{Mnemonic, Opcode};

use super::decode::{WAITING_MODIFIERS, WAITING_OPCODES, waits};
use super::*;

/// Instructions from each row of the table, each with a module that holds only it.
static SAMPLES: LazyLock<Vec<(String, Module)>> = LazyLock::new(|| {
    let module = |kernel: String| Module::of_validated([(FileId(0), &Source::new("sample.ptx", kernel))]).unwrap();
    ptxgen_ptx::samples(8).into_iter().map(|(text, kernel)| (text, module(kernel))).collect()
});

fn mnemonics(module: &Module) -> impl Iterator<Item = &Mnemonic> {
    let unit = module.unit(0);
    (0..unit.tree().statements.len()).filter_map(|statement| unit.mnemonic(statement))
}

/// The entries of the two lists that the sample falls under.
fn waiting(module: &Module) -> BTreeSet<&'static str> {
    let opcodes = mnemonics(module).map(|mnemonic| mnemonic.opcode).filter(|opcode| WAITING_OPCODES.contains(opcode));
    opcodes.map(Opcode::text).chain(mnemonics(module).flat_map(waits)).collect()
}

fn all_waiting() -> impl Iterator<Item = &'static str> {
    WAITING_OPCODES.iter().map(|opcode| opcode.text()).chain(WAITING_MODIFIERS.iter().copied())
}

#[test]
fn a_valid_instruction_decodes_unless_it_waits() {
    assert!(SAMPLES.len() > 1000);
    let decodes = |module: &Module| module.decoded(module.kernel(None).unwrap().number).unsupported == 0;
    let is_wrong = |(_, module): &&(String, Module)| decodes(module) != waiting(module).is_empty();
    let wrong: Vec<_> = SAMPLES.iter().filter(is_wrong).map(|(text, _)| text.as_str()).collect();
    assert!(wrong.is_empty(), "these must either decode or wait:\n{}", wrong.join("\n"));
}

/// The registers hold the pattern, so many samples end in a fault.
#[test]
fn a_valid_instruction_runs_and_is_traced_without_a_panic() {
    let config = LaunchConfig { block: Some([32, 1, 1]), trace: Some(1), ..LaunchConfig::default() };
    let options = DeviceOptions { cores: 1, ..DeviceOptions::for_module(&SAMPLES[0].1) };
    let is_wrong = |(_, module): &&(String, Module)| {
        let launch = || {
            let options = DeviceOptions { gpu: module.target(), address_map: module.address_map(), ..options.clone() };
            let arguments = [KernelArgument::value(&[0u32; 64])];
            Device::new(options).launch(&module.kernel(None).unwrap(), &config, &arguments, &Silent).unwrap()
        };
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(launch)).map_or(true, |report| {
            report.faults().iter().any(|fault| matches!(fault.kind, FaultKind::Unsupported(_)))
                && waiting(module).is_empty()
        })
    };
    let wrong: Vec<_> = SAMPLES.iter().filter(is_wrong).map(|(text, _)| text.as_str()).collect();
    assert!(wrong.is_empty(), "these panic, or cannot be executed:\n{}", wrong.join("\n"));
}

#[test]
fn each_entry_that_waits_is_the_only_one_for_some_instruction() {
    let entries = SAMPLES.iter().map(|(_, module)| waiting(module));
    let needed: BTreeSet<_> = entries.filter(|entries| entries.len() == 1).flatten().collect();
    let idle: Vec<_> = all_waiting().filter(|entry| !needed.contains(entry)).collect();
    assert!(idle.is_empty(), "the lists do not need {idle:?}");
}

#[test]
fn the_manual_lists_all_that_waits() {
    let explanation = Rule::UnsupportedInstruction.explanation();
    let missing: Vec<_> = all_waiting().filter(|entry| !explanation.contains(&format!("`{entry}`"))).collect();
    assert!(missing.is_empty(), "docs/rules/running.md lacks {missing:?}");
}
