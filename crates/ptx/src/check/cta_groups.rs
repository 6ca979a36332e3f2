//! `invalid-modifier`: a function whose `tcgen05` instructions work both for single blocks and for pairs of them.

use super::Checker;
use super::calls::has_opcode;
use super::reach::Reach;
use crate::diagnostic::Rule;
use crate::target::Cuda;
use crate::tree::{Extent, Function, FunctionKind, Module, Statement};

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let relocatable = checker.criteria.relocatable;
    let refuses = |cuda: Cuda| !cuda.release().mixes_cta_groups;
    if checker.target.is_none_or(|(target, _)| target.number() < 100) || !checker.releases().any(refuses) {
        return;
    }
    let mut uses = [".cta_group::1", ".cta_group::2"]
        .map(|group| module.functions.iter().map(|function| first_use(module, function, group)).collect::<Vec<_>>());
    if uses.iter().any(|places| places.iter().all(Option::is_none)) {
        return;
    }
    // In a whole program, what a function does counts for its callers.
    if !relocatable {
        let mut callers = vec![Vec::new(); module.functions.len()];
        for (caller, each) in Reach::new(checker).uses.iter().enumerate() {
            each.calls.iter().for_each(|&callee| callers[callee].push(caller));
        }
        uses.iter_mut().for_each(|places| pass_to_callers(places, &callers));
    }
    for (index, function) in module.functions.iter().enumerate() {
        let is_assembled = function.kind == FunctionKind::Entry || (relocatable && function.linkage.is_some());
        if let (Some(single), Some(pair), true) = (uses[0][index], uses[1][index], is_assembled) {
            let subject = format!("`.cta_group::1` beside `.cta_group::2` in {}", checker.name(function.name));
            let help = "give every `tcgen05` instruction of a kernel the same `.cta_group`";
            let later = if single.start > pair.start { single } else { pair };
            checker.refuse(Rule::InvalidModifier, later, refuses, &subject, help);
        }
    }
}

fn first_use(module: &Module<'_>, function: &Function, group: &str) -> Option<Extent> {
    module[function.body?].iter().find_map(|statement| match statement {
        Statement::Instruction(instruction) if has_opcode(module, instruction, "tcgen05") => {
            module.words(instruction.mnemonic).find(|&(word, _)| word == group).map(|(_, at)| at)
        }
        _ => None,
    })
}

fn pass_to_callers(places: &mut [Option<Extent>], callers: &[Vec<usize>]) {
    let mut pending: Vec<usize> = (0..places.len()).filter(|&function| places[function].is_some()).collect();
    while let Some(callee) = pending.pop() {
        for &caller in &callers[callee] {
            if places[caller].is_none() {
                places[caller] = places[callee];
                pending.push(caller);
            }
        }
    }
}
