//! Conversions between floats and integers of more than 64 bits, for which the backend wants a library.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Type, TypeKind};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "wide-conversion",
    rule: Rule::RewriteWideConversion,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/llvm/llvm-project/pull/201679"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for each in rewriter.survey.with(&[O::LLVMUIToFP, O::LLVMSIToFP, O::LLVMFPToUI, O::LLVMFPToSI]) {
        convert(rewriter, each, matches!(each.opcode(), O::LLVMSIToFP | O::LLVMFPToSI));
    }
    for (name, function) in rewriter
        .survey
        .intrinsics()
        .filter(|(name, _)| name.starts_with("fptoui.sat.") || name.starts_with("fptosi.sat."))
    {
        function.calls().into_iter().for_each(|call| convert(rewriter, call, name.starts_with("fptosi")));
    }
}

fn convert<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>, is_signed: bool) {
    let from = each.operand(0).ty().scalar();
    let to = each.ty().scalar();
    let body = match (from.integer_bits(), to.integer_bits()) {
        (Some(bits @ 65..), _) if to.is_float() => to_float(bits, is_signed, to),
        (_, Some(bits @ 65..)) if from.is_float() => to_integer(bits, is_signed, from),
        _ => return,
    };
    rewriter.announce(
        each,
        || format!("LLVM cannot convert `{from}` to `{to}`"),
        "convert 64 bits, and shift or scale",
    );
    rewriter.replace_by_lane(each, &[each.operand(0)], &body);
}

/// Keeps as many leading bits as a `double` holds with room to round, and marks in the last of them whether any other
/// was set. So the value is rounded once.
fn to_float(bits: u32, is_signed: bool, to: Type<'_>) -> String {
    let (kept, narrow) = if to.kind() == TypeKind::Double { (64, "bitcast") } else { (53, "fptrunc") };
    format!(
        "%below_zero = icmp slt %A %a, 0
         %is_negative = and i1 %below_zero, {is_signed}
         %negated = sub %A 0, %a
         %size = select i1 %is_negative, %A %negated, %A %a
         %zeros = call %A @llvm.ctlz(%A %size, i1 false)
         %few_zeros = trunc %A %zeros to i64
         %shift = call i64 @llvm.usub.sat(i64 {}, i64 %few_zeros)
         %wide_shift = zext i64 %shift to %A
         %top = lshr %A %size, %wide_shift
         %back = shl %A %top, %wide_shift
         %is_inexact = icmp ne %A %back, %size
         %sticky = zext i1 %is_inexact to i64
         %low = trunc %A %top to i64
         %marked = or i64 %low, %sticky
         %rounded = uitofp i64 %marked to double
         %power = call i64 @llvm.umin(i64 %shift, i64 1023)
         %exponent = add i64 %power, 1023
         %scale_bits = shl i64 %exponent, 52
         %scale = bitcast i64 %scale_bits to double
         %scaled = fmul double %rounded, %scale
         %opposite = fneg double %scaled
         %signed = select i1 %is_negative, double %opposite, double %scaled
         %r = {narrow} double %signed to %R",
        bits - kept
    )
}

/// Saturates, and makes 0 of a NaN. That also serves the plain conversions, for which those are poison.
fn to_integer(bits: u32, is_signed: bool, from: Type<'_>) -> String {
    let widen = if from.kind() == TypeKind::Double { "bitcast" } else { "fpext" };
    // The exponent field from which on a value is out of range. Infinity always is.
    let too_large = (1023 + bits - u32::from(is_signed)).min(2047);
    let limits = match is_signed {
        true => "%most = lshr %R -1, 1\n%least = xor %R %most, -1\n%negative = sub %R 0, %size",
        false => "%most = add %R 0, -1\n%least = add %R 0, 0\n%negative = add %R 0, 0",
    };
    format!(
        "%x = {widen} %A %a to double
         %bits = bitcast double %x to i64
         %high = lshr i64 %bits, 52
         %field = and i64 %high, 2047
         %fraction = and i64 %bits, u0x000FFFFFFFFFFFFF
         %significand = or i64 %fraction, u0x0010000000000000
         %down = call i64 @llvm.usub.sat(i64 1075, i64 %field)
         %right = call i64 @llvm.umin(i64 %down, i64 63)
         %whole = lshr i64 %significand, %right
         %up = call i64 @llvm.usub.sat(i64 %field, i64 1075)
         %left = call i64 @llvm.umin(i64 %up, i64 {})
         %wide = zext i64 %whole to %R
         %wide_left = zext i64 %left to %R
         %size = shl %R %wide, %wide_left
         {limits}
         %is_negative = icmp slt i64 %bits, 0
         %inside = select i1 %is_negative, %R %negative, %R %size
         %limit = select i1 %is_negative, %R %least, %R %most
         %is_outside = icmp uge i64 %field, {too_large}
         %number = select i1 %is_outside, %R %limit, %R %inside
         %is_nan = fcmp uno double %x, 0.0
         %r = select i1 %is_nan, %R 0, %R %number",
        bits - 1
    )
}
