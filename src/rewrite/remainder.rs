//! `frem`. The backend computes `a - trunc(a / b) * b`, which is wrong as soon as the quotient is not exact.

use super::{Rewrite, Rewriter, Round, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, Opcode, TypeKind};
use crate::release::LLVM_RELEASE;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "remainder",
    rule: Rule::RewriteRemainder,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/llvm/llvm-project/pull/147125"],
    run,
};

/// Long division of the significands, eleven bits at a time. A remainder is exact, so `double` serves every float.
/// The operands are frozen, since `frem` may get poison and a branch must not.
const REMAINDER: &str = "%a_frozen = freeze double %a
      %b_frozen = freeze double %b
      %a_bits = bitcast double %a_frozen to i64
      %b_bits = bitcast double %b_frozen to i64
      %x = and i64 %a_bits, u0x7FFFFFFFFFFFFFFF
      %y = and i64 %b_bits, u0x7FFFFFFFFFFFFFFF
      %x_is_special = icmp uge i64 %x, u0x7FF0000000000000
      %below_y = sub i64 %y, 1
      %y_is_zero_or_nan = icmp uge i64 %below_y, u0x7FF0000000000000
      %is_invalid = or i1 %x_is_special, %y_is_zero_or_nan
      br i1 %is_invalid, label %invalid, label %valid
    invalid: ret double 0x7FF8000000000000
    valid: %is_smaller = icmp ult i64 %x, %y
      br i1 %is_smaller, label %smaller, label %split
    smaller: ret double %a
    split: %x_field = lshr i64 %x, 52
      %y_field = lshr i64 %y, 52
      %x_exponent = call i64 @llvm.usub.sat(i64 %x_field, i64 1)
      %y_exponent = call i64 @llvm.usub.sat(i64 %y_field, i64 1)
      %x_high = shl i64 %x_exponent, 52
      %y_high = shl i64 %y_exponent, 52
      %dividend = sub i64 %x, %x_high
      %divisor = sub i64 %y, %y_high
      %distance = sub i64 %x_exponent, %y_exponent
      br label %divide
    divide: %rest = phi i64 [%dividend, %split], [%next_rest, %divide]
      %left = phi i64 [%distance, %split], [%next_left, %divide]
      %step = call i64 @llvm.umin(i64 %left, i64 11)
      %shifted = shl i64 %rest, %step
      %next_rest = urem i64 %shifted, %divisor
      %next_left = sub i64 %left, %step
      %is_done = icmp eq i64 %next_left, 0
      br i1 %is_done, label %join, label %divide
    join: %zeros = call i64 @llvm.ctlz(i64 %next_rest, i1 false)
      %room = sub i64 %zeros, 11
      %shift = call i64 @llvm.umin(i64 %room, i64 %y_exponent)
      %significand = shl i64 %next_rest, %shift
      %exponent = sub i64 %y_exponent, %shift
      %high = shl i64 %exponent, 52
      %sum = add i64 %high, %significand
      %is_zero = icmp eq i64 %next_rest, 0
      %size = select i1 %is_zero, i64 0, i64 %sum
      %sign = xor i64 %a_bits, %x
      %bits = or i64 %sign, %size
      %r = bitcast i64 %bits to double
      ret double %r";

fn run(rewriter: &Rewriter<'_, '_>) {
    let editor = &rewriter.editor;
    for each in rewriter.survey.with(&[Opcode::LLVMFRem]) {
        let body = match each.ty().scalar().kind() {
            _ if each.has(Flag::ApproximateFunction) => continue,
            TypeKind::Double => "%r = call double %c(double %a, double %b)\nret double %r",
            TypeKind::Half | TypeKind::Bfloat | TypeKind::Float => {
                "%x = fpext %A %a to double
                 %y = fpext %B %b to double
                 %wide = call double %c(double %x, double %y)
                 %r = fptrunc double %wide to %R
                 ret %R %r"
            }
            _ => continue,
        };
        rewriter.announce(each, || format!("LLVM {LLVM_RELEASE} computes `frem` inexactly"), "call an exact `fmod`");
        let double = editor.ty("double");
        // A narrower operand is flushed as it is widened.
        if each.ty().scalar() == double {
            denormal::flush_operands(rewriter, each);
        }
        let operands = [
            each.operand(0),
            each.operand(1),
            editor.function("fmod", double, &[double, double], None, REMAINDER).into(),
        ];
        each.replace_with(editor.by_lane(each, each.ty(), &operands, |ty, lanes| editor.insert(each, ty, lanes, body)));
    }
}
