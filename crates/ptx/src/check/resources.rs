//! What each kernel takes of the memories that are scarce, and whether it can recurse.

use super::Checker;
use super::reach::{Reach, Uses};
use crate::resolve::Binding;
use crate::tree::{FunctionKind, Statement};
use crate::{Measure, Resources};

pub(super) fn measure(checker: &Checker<'_, '_>) -> Vec<Resources> {
    let module = checker.module;
    let is_full = checker.criteria.measure == Measure::All;
    if !is_full && (checker.criteria.measure == Measure::Nothing || !may_recurse(checker)) {
        return Vec::new();
    }
    let mut reach = Reach::new(checker);
    let cycles = cycles(&reach.uses);
    let kernels =
        module.functions.iter().enumerate().filter(|(_, each)| each.kind == FunctionKind::Entry && each.body.is_some());
    let measured = kernels.filter(|&(index, _)| is_full || cycles[index].is_some()).map(|(index, kernel)| {
        let [shared, constant] = if is_full { reach.bytes(index) } else { [0; 2] };
        Resources {
            kernel: module.text(kernel.name).to_owned(),
            span: checker.findings.span(kernel.name),
            shared,
            constant,
            parameters: module.packed_bytes(&module[kernel.parameters]),
            recursive: cycles[index].map(|function| module.text(module.functions[function].name).to_owned()),
        }
    });
    measured.collect()
}

/// Among functions that name only definitions before their own, there is no cycle.
fn may_recurse(checker: &Checker<'_, '_>) -> bool {
    let module = checker.module;
    let bindings = &checker.names.bindings;
    let mut callable = module.functions.iter().enumerate().filter(|(_, each)| each.kind == FunctionKind::Func);
    callable.any(|(caller, function)| {
        let is_earlier = |callee: usize| callee < caller && module.functions[callee].body.is_some();
        let looks_ahead = |each: &Binding| matches!(*each, Binding::Function(callee) if !is_earlier(callee as usize));
        function.body.iter().flat_map(|&body| &module[body]).any(|statement| match statement {
            Statement::Instruction(instruction) => bindings[instruction.operands.indices()].iter().any(looks_ahead),
            _ => false,
        })
    })
}

/// For each function, one that it leads to and that leads to itself.
fn cycles(uses: &[Uses]) -> Vec<Option<usize>> {
    let mut found = vec![None; uses.len()];
    let mut is_open = vec![false; uses.len()];
    let mut next = vec![0; uses.len()];
    for start in 0..uses.len() {
        let mut path = vec![start];
        while let Some(&caller) = path.last() {
            is_open[caller] = true;
            match uses[caller].calls.get(next[caller]) {
                Some(&callee) if !is_open[callee] && next[callee] < uses[callee].calls.len() => path.push(callee),
                Some(&callee) => {
                    found[caller] = found[caller].or(found[callee]).or(is_open[callee].then_some(callee));
                    next[caller] += 1;
                }
                None => is_open[path.pop().unwrap_or(caller)] = false,
            }
        }
    }
    found
}
