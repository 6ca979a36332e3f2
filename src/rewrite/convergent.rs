//! Inline assembly whose result depends on which lanes of the warp execute it together, and that is not `convergent`.
//! LLVM then merges it across the arms of a branch, or moves it into one. Numba writes `activemask` so.

use rustc_hash::FxHashSet;

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{AttributeIndex, Attributed, Function, Instruction, Opcode};

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "convergent", rule: Rule::RewriteConvergent, rounds: &[Round::First], upstream: &[], run };

/// Beside these, any instruction with `.sync` or `.aligned` depends on the warp.
const OPCODES: [&str; 8] = ["activemask", "bar", "barrier", "elect", "match", "redux", "shfl", "vote"];

fn run<'m>(rewriter: &Rewriter<'_, 'm>) {
    let mut convergent: Vec<Function<'m>> = Vec::new();
    for call in rewriter.survey.with(&[Opcode::LLVMCall]) {
        let Some((text, _)) = call.called().as_assembly() else { continue };
        let Some(mnemonic) = of_warp(&text) else { continue };
        if !is_convergent(call.attributes()) {
            let fault = || format!("`{mnemonic}` depends on the warp, and LLVM may move this assembly across a branch");
            rewriter.announce(call, fault, "mark the call and its function `convergent`");
            call.attributes().set_convergent();
        }
        convergent.push(call.function());
    }
    let intrinsics = rewriter.survey.intrinsics().map(|(_, function)| function);
    convergent.extend(intrinsics.filter(|each| is_convergent(each.attributes())));
    mark_callers(rewriter, convergent);
}

/// The first mnemonic of the text that depends on the warp.
fn of_warp(text: &str) -> Option<&str> {
    text.split(|each: char| !each.is_ascii_alphanumeric() && !"_.:".contains(each)).find(|word| {
        // A label may stand right before the opcode.
        word.split_once('.').is_some_and(|(start, modifiers)| {
            OPCODES.contains(&start.rsplit(':').next().unwrap_or(start))
                || modifiers.split('.').any(|modifier| modifier == "sync" || modifier == "aligned")
        })
    })
}

fn is_convergent(attributes: Attributed<'_>) -> bool {
    attributes.has(AttributeIndex::Whole, "convergent")
}

/// A call that leads to a convergent operation must not be moved either. No pass moves the launch of a kernel.
fn mark_callers<'m>(rewriter: &Rewriter<'_, 'm>, mut pending: Vec<Function<'m>>) {
    let mut seen = FxHashSet::default();
    let mut has_marked_indirect = false;
    while let Some(function) = pending.pop() {
        if function.is_kernel() || !seen.insert(function) {
            continue;
        }
        function.attributes().set_convergent();
        pending.extend(function.using_instructions().map(Instruction::function));
        if !has_marked_indirect && function.has_address_taken() {
            has_marked_indirect = true;
            let is_indirect = |call: &Instruction<'_>| call.callee().is_none() && call.called().as_assembly().is_none();
            for call in rewriter.survey.with(&[Opcode::LLVMCall, Opcode::LLVMInvoke]).filter(is_indirect) {
                call.attributes().set_convergent();
                pending.push(call.function());
            }
        }
    }
}
