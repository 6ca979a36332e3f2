//! Loads that the backend makes weaker or earlier than the IR allows. It takes any load through a `noalias readonly`
//! parameter for an invariant one, and its vectoriser moves a load up past an acquire.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Ordering, Pass};

pub(super) const ACQUIRE: Rewrite = Rewrite {
    name: "load-order-acquire",
    rule: Rule::RewriteLoadOrder,
    rounds: &[Round::Before(Pass::LoadStoreVectoriser)],
    upstream: &["https://github.com/llvm/llvm-project/pull/208631"],
    run: stay_after_acquire,
};

pub(super) const INVARIANCE: Rewrite = Rewrite {
    name: "load-order-invariance",
    rule: Rule::RewriteLoadOrder,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/138015"],
    run: drop_invariance,
};

fn drop_invariance(rewriter: &Rewriter<'_, '_>) {
    let is_strong = |load: &Instruction<'_>| load.is_volatile() || load.ordering().is_some();
    for load in rewriter.survey.with(&[O::LLVMLoad]).filter(is_strong).filter(|load| load.is_invariant()) {
        let fault = || "LLVM would read this volatile or atomic value through the cache for constant data".to_owned();
        rewriter.announce(load, fault, "keep it from becoming `ld.global.nc`");
        load.drop_invariance();
    }
}

/// The vectoriser joins loads within one block.
fn stay_after_acquire(rewriter: &Rewriter<'_, '_>) {
    let mut last_load = None::<Instruction<'_>>;
    let mut acquires = Vec::new();
    for each in rewriter.survey.with(&[O::LLVMLoad, O::LLVMAtomicCmpXchg]) {
        if last_load.is_some_and(|load| !load.shares_block_with(each)) {
            last_load = None;
            acquires.clear();
        }
        match each.ordering() {
            Some(
                Ordering::LLVMAtomicOrderingAcquire
                | Ordering::LLVMAtomicOrderingAcquireRelease
                | Ordering::LLVMAtomicOrderingSequentiallyConsistent,
            ) => {
                if each.next().is_some_and(clobbers_memory) {
                    last_load = None;
                    acquires.clear();
                }
                acquires.extend(last_load.map(|_| each));
            }
            Some(_) => {}
            None => {
                last_load = Some(each);
                if let Some((acquire, after)) =
                    acquires.drain(..).next_back().and_then(|each| Some((each, each.next()?)))
                {
                    let fault = || "LLVM may join a load after this acquire to one before it".to_owned();
                    rewriter.announce(acquire, fault, "follow it with empty assembly that clobbers memory");
                    rewriter.editor.assembly(after, rewriter.editor.ty("void"), &[], "", "~{memory}", true);
                }
            }
        }
    }
}

/// Whether it is assembly that no load moves past.
fn clobbers_memory(each: Instruction<'_>) -> bool {
    each.is_call() && each.called().as_assembly().is_some_and(|(_, constraints)| constraints.contains("~{memory}"))
}
