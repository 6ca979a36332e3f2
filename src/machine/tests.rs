//! Holds the executor against the validator's table: what is valid is executed, or is on the list of what waits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::decode::{WAITING, waits};
use super::*;
use crate::diagnostic::{Rule, Source};
use crate::ptx;

/// Instructions from each row of the table, each with a kernel that holds only it.
static SAMPLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| ptx::samples(8));

struct Silent;

impl Observer for Silent {
    fn print(&self, _: &[u8]) {}
    fn trace(&self, _: &str) {}
}

/// The opcode and the modifiers.
fn words(instruction: &str) -> Vec<&str> {
    let mnemonic = instruction.split([' ', ';']).find(|word| !word.is_empty() && !word.starts_with('@')).unwrap();
    let starts: Vec<_> = std::iter::once(0).chain(mnemonic.match_indices('.').map(|(index, _)| index)).collect();
    let ends = starts[1..].iter().copied().chain([mnemonic.len()]);
    starts.iter().zip(ends).map(|(&start, end)| &mnemonic[start..end]).collect()
}

fn with_module<T>(kernel: &str, act: impl FnOnce(&[Resolved<'_>], &Sources) -> T) -> T {
    let mut sources = Sources::default();
    let file = sources.add(Source::new("sample.ptx", kernel));
    act(&[ptx::resolved(kernel, file)], &sources)
}

fn decodes(kernel: &str) -> bool {
    with_module(kernel, |units, _| {
        let kernel = Kernel::find(units, None).unwrap();
        let mut symbols = Symbols::new(units, Addresses::new(memory::Map { is_64_bit: true }, true), 0);
        arguments::place(&kernel, (&[Argument::value([0u32; 64])], 0), &mut symbols).unwrap();
        let request = Request { kernel: kernel.item, dynamic_shared: 0, trace: None };
        decode::decode(&mut symbols, request).unsupported.is_empty()
    })
}

#[test]
fn a_valid_instruction_decodes_unless_it_waits() {
    assert!(SAMPLES.len() > 1000);
    let is_wrong = |(text, kernel): &&(String, String)| decodes(kernel) == waits(words(text).into_iter()).is_some();
    let wrong: Vec<_> = SAMPLES.iter().filter(is_wrong).map(|(text, _)| text.as_str()).collect();
    assert!(wrong.is_empty(), "these must either decode or be in `WAITING`:\n{}", wrong.join("\n"));
}

/// The registers hold the pattern, so many samples end in a finding.
#[test]
fn a_valid_instruction_runs_and_is_traced_without_a_panic() {
    let launch = Launch { block: Some([32, 1, 1]), trace: Some(1), ..Launch::default() };
    let budget = Budget { cores: 1, time: limits::TIME, bytes: 1 << 30 };
    let is_wrong = |(text, kernel): &&(String, String)| {
        let execute = |units: &[Resolved<'_>], sources: &Sources| {
            run((units, sources), (&launch, &mut [Argument::value([0u32; 64])]), budget, (&Silent, None)).unwrap()
        };
        std::panic::catch_unwind(|| with_module(kernel, execute)).map_or(true, |report| {
            let stops = report.findings.iter().any(|each| each.diagnostic.rule == Rule::UnsupportedInstruction);
            stops && waits(words(text).into_iter()).is_none()
        })
    };
    let wrong: Vec<_> = SAMPLES.iter().filter(is_wrong).map(|(text, _)| text.as_str()).collect();
    assert!(wrong.is_empty(), "these panic, or cannot be executed:\n{}", wrong.join("\n"));
}

#[test]
fn each_entry_that_waits_is_the_only_one_for_some_instruction() {
    let only_entry = |(text, _): &(String, String)| {
        let entries: BTreeSet<_> = words(text).into_iter().filter_map(|word| waits([word].into_iter())).collect();
        entries.first().copied().filter(|_| entries.len() == 1)
    };
    let needed: BTreeSet<_> = SAMPLES.iter().filter_map(only_entry).collect();
    let idle: Vec<_> = WAITING.iter().filter(|entry| !needed.contains(*entry)).collect();
    assert!(idle.is_empty(), "`WAITING` does not need {idle:?}");
}

#[test]
fn the_manual_lists_all_that_waits() {
    let explanation = Rule::UnsupportedInstruction.explanation();
    let missing: Vec<_> = WAITING.iter().filter(|entry| !explanation.contains(&format!("`{entry}`"))).collect();
    assert!(missing.is_empty(), "docs/rules/running.md lacks {missing:?}");
}
