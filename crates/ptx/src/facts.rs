//! The symbol and the facts of the validator's findings. They are read from the code that each points at.

use rustc_hash::FxHashMap;

use crate::diagnostic::text::shortened;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::tree::{Extent, Instruction, Module, Statement};

/// In characters. A span can cover an initialiser of megabytes.
const LONGEST_SUBJECT: usize = 1000;

pub(crate) fn add(module: &Module<'_>, findings: &mut [Diagnostic]) {
    if findings.is_empty() {
        return;
    }
    let variables: FxHashMap<u32, _> = module.variables.iter().map(|each| (each.name.start, each)).collect();
    let instructions = module.statements.iter().filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    });
    let instructions: Vec<_> = instructions.collect();
    for finding in findings {
        let Some(span) = finding.span else { continue };
        let subject = module.text.get(span.range()).unwrap_or_default();
        finding.facts.insert(Fact::Subject, single_spaced(&shortened(subject, LONGEST_SUBJECT)));
        if is_reported_once_per_module(finding.rule) {
            continue;
        }
        finding.symbol = enclosing_symbol(module, span.start).map(str::to_owned);
        if let Some(variable) = variables.get(&span.start) {
            finding.facts.insert(Fact::Type, format!("{} {}", variable.space.text(), module.type_text(variable)));
        }
        let index = instructions.partition_point(|each| extent(module, each).end <= span.start);
        if let Some(instruction) = instructions.get(index).filter(|each| extent(module, each).start <= span.start) {
            finding.facts.insert(Fact::Instruction, single_spaced(module.text(instruction.mnemonic)));
        }
    }
}

/// Such a finding stands at the first use of a feature. It is the same one when that moves to another function.
fn is_reported_once_per_module(rule: Rule) -> bool {
    matches!(rule, Rule::NeedsNewerVersion | Rule::NeedsNewerGpu | Rule::RemovedInstruction)
}

fn enclosing_symbol<'a>(module: &Module<'a>, offset: u32) -> Option<&'a str> {
    let item = module.items[..module.items.partition_point(|item| item.at.start <= offset)].last()?;
    item.name.filter(|_| offset < item.at.end)
}

/// From its guard to its last operand.
fn extent(module: &Module<'_>, instruction: &Instruction) -> Extent {
    let start = module[instruction.guard].first().map_or(instruction.mnemonic.start, |guard| guard.at.start);
    let end = module[instruction.operands].last().map_or(instruction.mnemonic.end, |operand| operand.at.end);
    Extent { start, end }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
