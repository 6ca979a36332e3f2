//! Shifts that instruction selection combines wrongly. It drops the guard of a shift, since PTX clamps the count, but
//! PTX reads only 32 bits of that. And it makes a signed multiplication of an extended shift into the sign bit.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, Instruction, Opcode as O, Pass, Value};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "shift",
    rule: Rule::RewriteShift,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/201165", "https://github.com/llvm/llvm-project/pull/200924"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    // An arithmetic shift of what cannot be negative becomes a logical one.
    for shift in rewriter.survey.with(&[O::LLVMShl, O::LLVMLShr, O::LLVMAShr]) {
        let count = shift.operand(1);
        let bits = shift.ty().scalar().integer_bits().unwrap_or(0);
        if count.is_constant() {
            let is_to_sign = count.constant_lanes().any(|lane| lane.as_integer() == Some(u64::from(bits) - 1));
            if is_to_sign && shift.has(Flag::NoSignedWrap) {
                let fault =
                    || "LLVM may extend this shift into the sign bit as a product with the wrong sign".to_owned();
                rewriter.announce(shift, fault, "drop `nsw`");
                shift.drop_flags();
            }
        } else if bits <= 64
            && is_guarded(shift)
            && rewriter.module.significant_bits(untruncated(count)) > 32
            && !count.is_opaque_copy()
        {
            let fault = || "LLVM drops the guard of this shift, and then reads only 32 bits of the count".to_owned();
            rewriter.announce(shift, fault, "hide from it that the two have one count");
            shift.set_operand(1, rewriter.editor.hide(shift, count));
        }
    }
}

fn untruncated(count: Value<'_>) -> Value<'_> {
    let is_cut = matches!(count.made_by(), Some(O::LLVMTrunc | O::LLVMZExt | O::LLVMFreeze));
    let inner = is_cut.then(|| untruncated(count.operand(0)));
    inner.filter(|inner| inner.ty().scalar().integer_bits() >= count.ty().scalar().integer_bits()).unwrap_or(count)
}

/// Whether a condition chooses between the value and zero, by `select` or as a mask.
fn is_guarded(value: Instruction<'_>) -> bool {
    let is_condition = |each: Value<'_>| match each.made_by() {
        Some(O::LLVMSExt | O::LLVMZExt) => each.operand(0).ty().scalar().integer_bits() == Some(1),
        other => other == Some(O::LLVMSelect),
    };
    value.using_instructions().any(|user| match user.opcode() {
        O::LLVMSelect => user.operands().any(|each| each.is_constant() && each.constant_lanes().any(Value::is_zero)),
        O::LLVMAnd | O::LLVMMul => user.operands().any(is_condition),
        O::LLVMTrunc | O::LLVMZExt | O::LLVMFreeze | O::LLVMBitCast => is_guarded(user),
        O::LLVMExtractElement | O::LLVMInsertElement | O::LLVMShuffleVector => is_guarded(user),
        _ => false,
    })
}
