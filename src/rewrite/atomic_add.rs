//! `atomicrmw fadd` on a `float`. In global memory, `atom.add.f32` flushes subnormal operands and results.
//!
//! That cannot show with a term of 2^-100 or more: a subnormal number is less than half of its last bit, and a sum that
//! cancels is zero or at least 2^-124. So only a smaller term takes another way.

use super::{Rewrite, Rewriter, Round, atomic, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{AtomicOperation, Instruction, Opcode, TypeKind, Value};

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "atomic-add", rule: Rule::RewriteAtomic, rounds: &[Round::First, Round::Last], upstream: &[], run };

/// The bits of 2^-100.
const LEAST_EXACT: u32 = (127 - 100) << 23;

/// The first round only announces it, while the instruction has its line. The optimiser may yet show that the term is a
/// constant, or the address shared.
fn run(rewriter: &Rewriter<'_, '_>) {
    if rewriter.codegen.relaxed_atomics {
        return;
    }
    for each in rewriter.survey.with(&[Opcode::LLVMAtomicRMW]).filter(|&each| may_flush(rewriter, each)) {
        if rewriter.round == Round::First {
            let fault =
                || "LLVM makes this `atom.add.f32`, which flushes subnormal numbers in global memory".to_owned();
            rewriter.announce(each, fault, "add a term below 2^-100 with compare-and-swap");
        } else {
            rewriter.mark_changed();
            guard(rewriter, each);
        }
    }
}

fn may_flush(rewriter: &Rewriter<'_, '_>, each: Instruction<'_>) -> bool {
    let is_large = |term: Value<'_>| {
        let bits = term.number_bytes().and_then(|bytes| Some(u32::from_le_bytes(bytes.try_into().ok()?)));
        bits.is_some_and(|bits| bits & (u32::MAX >> 1) >= LEAST_EXACT)
    };
    each.atomic_operation() == Some(AtomicOperation::LLVMAtomicRMWBinOpFAdd)
        && each.ty().kind() == TypeKind::Float
        && !each.ignores_denormal_mode()
        && !rewriter.codegen.flush_to_zero
        && !denormal::flushes_all_floats(each.function())
        && !is_large(each.operand(1))
        && !atomic::is_shared(each.operand(0))
}

/// A small term, which is mostly zero, seldom changes the sum. An `or` with 0 then is the whole operation. Unlike a load
/// it is a read-modify-write, as the IR's is, so fences around it order just as much.
fn guard<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    // The ordering has gone into fences.
    let scope = if each.scope().is_empty() { String::new() } else { format!("syncscope(\"{}\")", each.scope()) };
    let volatile = if each.is_volatile() { "volatile" } else { "" };
    let body = format!(
        "entry:
           %size = and i32 %c, 2147483647
           %is_small = icmp ult i32 %size, {LEAST_EXACT}
           br i1 %is_small, label %small, label %native
         native:
           %result = atomicrmw {volatile} fadd %A %a, float %b {scope} monotonic
           br label %done
         small:
           %first = atomicrmw {volatile} or %A %a, i32 0 {scope} monotonic
           %first_number = bitcast i32 %first to float
           %first_sum = fadd float %first_number, %b
           %first_bits = bitcast float %first_sum to i32
           %is_unchanged = icmp eq i32 %first_bits, %first
           br i1 %is_unchanged, label %done, label %swap
         swap:
           %old = phi i32 [ %first, %small ], [ %seen, %swap ]
           %number = bitcast i32 %old to float
           %sum = fadd float %number, %b
           %bits = bitcast float %sum to i32
           %pair = cmpxchg {volatile} %A %a, i32 %old, i32 %bits {scope} monotonic monotonic
           %seen = extractvalue {{ i32, i1 }} %pair, 0
           %has_swapped = extractvalue {{ i32, i1 }} %pair, 1
           br i1 %has_swapped, label %done, label %swap
         done:
           %r = phi float [ %result, %native ], [ %first_number, %small ], [ %number, %swap ]"
    );
    let editor = &rewriter.editor;
    // A branch on poison would be undefined.
    let term = editor.freeze(each, each.operand(1));
    let bits = editor.cast(each, "bitcast", term, editor.integer(32));
    each.replace_with(editor.compute(each, each.ty(), &[each.operand(0), term, bits], &body));
    let additions = term.using_instructions().filter(|user| user.opcode() == Opcode::LLVMAtomicRMW);
    additions.for_each(Instruction::ignore_denormal_mode);
}
