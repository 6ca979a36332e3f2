//! `invalid-operand`: a `setmaxnreg.dec` to more registers than a thread of the kernel ever has.

use super::Checker;
use super::calls::has_opcode;
use crate::diagnostic::{Diagnostic, Rule};
use crate::keywords::Keyword;
use crate::tree::{Directive, Function, FunctionKind, Instruction, Module, Statement};

/// A multiprocessor has four partitions. Each has this many registers for each lane, and hands them out in steps.
const PARTITIONS: u64 = 4;
const LANE_REGISTERS: u64 = 512;
const STEP: u64 = 8;
/// ptxas ignores bounds that ask for more warps at once, and raises a lower `.maxnreg`.
const MOST_WARPS: u64 = 64;
const FEWEST_REGISTERS: u64 = 24;

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    if checker.target.is_none_or(|(target, _)| target.number() < 90) {
        return;
    }
    for kernel in module.functions.iter().filter(|function| function.kind == FunctionKind::Entry) {
        let Some(((at_start, bound), body)) = registers_at_start(module, kernel).zip(kernel.body) else { continue };
        let Some(changes) = changes(module, &module[body]) else { continue };
        let most = changes.iter().filter(|change| !change.lowers).fold(at_start, |most, change| most.max(change.to));
        for Change { instruction, to, .. } in changes.iter().filter(|change| change.is_live && change.to > most) {
            let message = format!(
                "`setmaxnreg.dec` asks for {to} registers, and a thread of {} never has more than {most}",
                checker.name(kernel.name)
            );
            let finding = Diagnostic::error(Rule::InvalidOperand, message)
                .with_label(checker.findings.span(bound.at), format!("this gives it {at_start} at the start"))
                .with_help("write `setmaxnreg.inc` to get more registers");
            checker.findings.add(instruction.mnemonic, finding);
        }
    }
}

/// One `setmaxnreg`.
struct Change {
    instruction: Instruction,
    to: u64,
    lowers: bool,
    /// ptxas does not look at what follows a jump and has no label.
    is_live: bool,
}

/// `None` if there is a call, since the callee may raise the count.
fn changes(module: &Module<'_>, body: &[Statement]) -> Option<Vec<Change>> {
    let mut changes = Vec::new();
    let mut is_live = true;
    for statement in body {
        is_live |= matches!(statement, Statement::Label(_));
        let Statement::Instruction(instruction) = *statement else { continue };
        let is = |opcode| has_opcode(module, &instruction, opcode);
        if is("call") {
            return None;
        }
        if is("setmaxnreg") {
            let lowers = module.words(instruction.mnemonic).any(|(word, _)| word == ".dec");
            changes.extend(module.integers(instruction.operands).map(|to| Change { instruction, to, lowers, is_live }));
        }
        is_live &= !(instruction.guard.is_empty() && (is("ret") || is("exit") || is("bra")));
    }
    Some(changes)
}

/// The most that the launch bounds allow, and the bound that decides it.
fn registers_at_start<'m>(module: &'m Module<'_>, kernel: &Function) -> Option<(u64, &'m Directive)> {
    let stated = |keyword| {
        let directive = module.directive(kernel.directives, keyword)?;
        Some((module.integers(directive.operands).fold(1, u64::saturating_mul), directive))
    };
    let named = stated(Keyword::MaxNReg);
    let blocks = stated(Keyword::MinNCtaPerSm).map(|(blocks, _)| blocks);
    let fitting = stated(Keyword::ReqNTid).or_else(|| stated(Keyword::MaxNTid)).and_then(|(threads, directive)| {
        let warps = threads.div_ceil(32).saturating_mul(blocks.unwrap_or(1));
        // `.maxnreg` overrides the size of a block, unless the number of blocks is given too.
        let is_heeded = (1..=MOST_WARPS).contains(&warps) && (named.is_none() || blocks.is_some());
        is_heeded.then(|| (LANE_REGISTERS / warps.div_ceil(PARTITIONS) / STEP * STEP, directive))
    });
    let named = named.map(|(registers, directive)| (registers.max(FEWEST_REGISTERS), directive));
    named.into_iter().chain(fitting).min_by_key(|&(registers, _)| registers)
}
