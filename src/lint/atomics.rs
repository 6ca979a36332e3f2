//! `fenced-atomics`: clang writes CUDA's relaxed atomics as `seq_cst`, which costs two fences each.

use super::Linter;
use crate::diagnostic::text::count;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::llvm::Opcode;

pub(super) fn check(linter: &Linter<'_, '_>) {
    let atomics = linter.survey.with(&[Opcode::LLVMAtomicRMW, Opcode::LLVMAtomicCmpXchg]);
    let mut fenced = atomics.filter(|each| each.is_as_clang_writes_cuda() && !linter.is_dead(**each));
    if let Some(first) = fenced.next() {
        let note = Diagnostic::new(Severity::Note, Rule::FencedAtomics, "`seq_cst` atomics get fences around them")
            .with_note(format!("the module has {}", count(1 + fenced.count(), "such operation")))
            .with_help("if they are CUDA's `atomicAdd` and its like, which are relaxed, pass `--relaxed-atomics`");
        linter.report(first, note);
    }
}
