//! Compares the decoder with the validator's table: what is valid is executed, or is on the list of what waits.

use std::sync::LazyLock;

use ptxgen_ptx::Mnemonic;
use ptxgen_ptx::diagnostic::{FileId, Rule, Source};

use super::decode::WAITING_OPCODES;
use super::*;

/// Instructions from each row of the table, each with a module that holds only it. Nothing can bind a texture reference, so
/// an object takes its place.
static SAMPLES: LazyLock<Vec<(String, Module)>> = LazyLock::new(|| {
    let module = |kernel: String| Module::of_validated([(FileId(0), &Source::new("sample.ptx", kernel))]).unwrap();
    let with_objects = |kernel: String| kernel.replace("[texref", "[u64").replace("[surfref", "[u64");
    ptxgen_ptx::samples(8).into_iter().map(|(text, kernel)| (text, module(with_objects(kernel)))).collect()
});

fn mnemonics(module: &Module) -> impl Iterator<Item = &Mnemonic> {
    let unit = module.unit(0);
    (0..unit.tree().statements.len()).filter_map(|statement| unit.mnemonic(statement))
}

fn waits(module: &Module) -> bool {
    mnemonics(module).any(|mnemonic| WAITING_OPCODES.contains(&mnemonic.opcode))
}

#[test]
fn a_valid_instruction_decodes_unless_it_waits() {
    assert!(SAMPLES.len() > 1000);
    let decodes = |module: &Module| module.decoded(module.kernel(None).unwrap().number).unsupported == 0;
    let is_wrong = |(_, module): &&(String, Module)| decodes(module) == waits(module);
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
            report.faults().iter().any(|fault| matches!(fault.kind, FaultKind::Unsupported(_))) && !waits(module)
        })
    };
    let wrong: Vec<_> = SAMPLES.iter().filter(is_wrong).map(|(text, _)| text.as_str()).collect();
    assert!(wrong.is_empty(), "these panic, or cannot be executed:\n{}", wrong.join("\n"));
}

#[test]
fn the_manual_lists_all_that_waits() {
    let explanation = Rule::UnsupportedInstruction.explanation();
    let missing: Vec<_> = WAITING_OPCODES
        .iter()
        .map(|opcode| opcode.text())
        .filter(|entry| !explanation.contains(&format!("`{entry}`")))
        .collect();
    assert!(missing.is_empty(), "docs/rules/running.md lacks {missing:?}");
}
