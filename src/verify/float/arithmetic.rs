//! The operations that compute a float from floats, and how far another compilation may stray from each result.

use ethnum::I256;

use super::{Decoded, Lane, NEAREST, any_nan, format_of, is_subnormal};
use crate::machine::float::{Format, Rounding};
use crate::verify::program::{Denormals, Flags, FloatArithmetic as Op, MathFunction, RoundingMode};
use crate::verify::scalar::{LaneResult, Marks, Scalar};

/// Exponents are clamped to this size, at which scaling any float overflows or underflows.
const LARGEST_EXPONENT: i32 = 100_000;

/// A result before its last rounding.
struct Unrounded {
    number: f64,
    marks: Marks,
}

impl Lane<'_> {
    pub(super) fn arithmetic(&self, operation: Op, operands: &Decoded) -> LaneResult {
        let format = format_of(self.kinds.result);
        let is_subnormal = |number: f64| is_subnormal(format, format.encode(number, NEAREST));
        let Unrounded { number, marks } = self.evaluate(operation, operands.numbers, operands.integer);
        let mut marks = marks | operands.marks;

        // An operation that changes nothing may be dropped, and then flushes nothing.
        let may_stay_subnormal = operands.may_be_flushed
            && is_subnormal(self.evaluate(operation, operands.unflushed, operands.integer).number);
        let is_tiny = number != 0.0 && format.flush_unrounded(number) == 0.0;
        let may_flush_result = is_tiny && self.denormals.of(self.kinds.result).results != Denormals::Ieee;
        marks |= Marks::NEAR.when(may_stay_subnormal || may_flush_result);

        let has_product = self.floats().iter().any(|operand| operand.has(Marks::FUSABLE));
        let is_sum = matches!(operation, Op::FAdd | Op::FSub | Op::Fma | Op::FMulAdd);
        let may_be_fused = is_sum && has_product && self.flags.contains(Flags::CONTRACT);
        let is_min_or_max =
            matches!(operation, Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum | Op::MinimumNum | Op::MaximumNum);
        let is_relaxed = self.flags.contains(Flags::RELAXED_PRECISION);
        marks |= Marks::APPROXIMATE.when(may_be_fused || is_relaxed || is_min_or_max && operands.may_signal);
        marks |= Marks::FUSABLE.when(operation == Op::FpExt && has_product);

        let rounded = |number: f64| match number.is_nan() {
            true => any_nan(format, operands.may_signal),
            false => Scalar::of(format.encode(number, NEAREST)),
        };
        let first = operands.numbers[0];
        let second = match operation {
            Op::Frexp if first.is_finite() => Scalar::of(libm::frexp(first).1 as u32),
            Op::Frexp => Scalar::unknown(32),
            Op::Modf => rounded(first.trunc()),
            Op::Math(MathFunction::SinCos) => rounded(first.cos()),
            _ => Scalar::default(),
        };
        LaneResult { value: rounded(number).marked(marks), second: second.marked(marks) }
    }

    fn evaluate(&self, operation: Op, numbers: [f64; 3], integer: I256) -> Unrounded {
        let [a, b, c] = numbers;
        let format = format_of(self.kinds.first);
        let number = match operation {
            Op::FAdd => format.add(a, b, NEAREST),
            Op::FSub => format.add(a, -b, NEAREST),
            Op::FMul => format.mul(a, b, NEAREST),
            Op::FDiv => format.div(a, b, NEAREST),
            Op::FRem => a % b,
            Op::Fma | Op::FMulAdd => format.fma(a, b, c, NEAREST),
            Op::Sqrt => a.sqrt(),
            Op::FpExt | Op::FpTrunc | Op::Canonicalize => a,
            Op::FpTruncRound(mode) => {
                let narrow = format_of(self.kinds.result);
                narrow.decode(narrow.encode(a, rounding(mode)))
            }
            Op::Floor => a.floor(),
            Op::Ceil => a.ceil(),
            Op::Trunc => a.trunc(),
            Op::Round => a.round(),
            Op::RoundEven => a.round_ties_even(),
            Op::Minimum | Op::Maximum if a.is_nan() || b.is_nan() => f64::NAN,
            Op::MinNum | Op::MaxNum | Op::MinimumNum | Op::MaximumNum if a.is_nan() || b.is_nan() => a.max(b),
            Op::MinNum | Op::Minimum | Op::MinimumNum => std::cmp::min_by(a, b, f64::total_cmp),
            Op::MaxNum | Op::Maximum | Op::MaximumNum => std::cmp::max_by(a, b, f64::total_cmp),
            Op::Ldexp => libm::ldexp(a, clamped(integer)),
            Op::Frexp => libm::frexp(a).0,
            Op::Modf => libm::modf(a).0,
            Op::Powi => return powi(format, a, integer),
            Op::Math(function) => math(function, a, b),
        };
        let marks = match operation {
            Op::FMul => Marks::FUSABLE.when(self.flags.contains(Flags::CONTRACT) && is_product_inexact(format, a, b)),
            // It may be fused or not.
            Op::FMulAdd => Marks::APPROXIMATE.when(is_product_inexact(format, a, b)),
            // Of two zeros with different signs, these may give either.
            Op::MinNum | Op::MaxNum => Marks::NEAR.when(a == b && a.to_bits() != b.to_bits()),
            Op::Math(_) => Marks::NEAR,
            _ => Marks::empty(),
        };
        Unrounded { number, marks }
    }
}

fn rounding(mode: RoundingMode) -> Rounding {
    match mode {
        RoundingMode::Upward => Rounding::Up,
        RoundingMode::Downward => Rounding::Down,
        RoundingMode::TowardZero => Rounding::Zero,
        RoundingMode::ToNearest => NEAREST,
    }
}

fn clamped(exponent: I256) -> i32 {
    exponent.clamp((-LARGEST_EXPONENT).into(), LARGEST_EXPONENT.into()).as_i32()
}

fn is_product_inexact(format: Format, a: f64, b: f64) -> bool {
    if !a.is_finite() || !b.is_finite() || a == 0.0 || b == 0.0 {
        return false;
    }
    let product = format.decode(format.encode(format.mul(a, b, NEAREST), NEAREST));
    // Near the end of the range, the rounding error itself is lost.
    let is_error_lost = !product.is_normal() || product.abs() < 1e-290;
    is_error_lost || a.mul_add(b, -product) != 0.0
}

fn powi(format: Format, base: f64, exponent: I256) -> Unrounded {
    let size = base.abs().powf(exponent.as_f64());
    let is_negative = base.is_sign_negative() && exponent & 1 != 0;
    // Each multiplication rounds, and one may overflow before the result is inverted.
    let exponent = clamped(exponent);
    let has_few_roundings = (0..8).contains(&exponent) && format.sign() > 1 << 15;
    let is_far_out_of_range = size.log2().abs() > 1e4
        || base.is_finite() && (size == 0.0 || size.is_infinite()) && exponent.abs() == LARGEST_EXPONENT;
    let is_near = has_few_roundings || base.abs() == 1.0 || is_far_out_of_range;
    Unrounded {
        number: if is_negative { -size } else { size },
        marks: if is_near { Marks::NEAR } else { Marks::APPROXIMATE },
    }
}

fn math(function: MathFunction, a: f64, b: f64) -> f64 {
    match function {
        MathFunction::Sin | MathFunction::SinCos => a.sin(),
        MathFunction::Cos => a.cos(),
        MathFunction::Tan => a.tan(),
        MathFunction::Asin => a.asin(),
        MathFunction::Acos => a.acos(),
        MathFunction::Atan => a.atan(),
        MathFunction::Atan2 => a.atan2(b),
        MathFunction::Sinh => a.sinh(),
        MathFunction::Cosh => a.cosh(),
        MathFunction::Tanh => a.tanh(),
        MathFunction::Exp => a.exp(),
        MathFunction::Exp2 => a.exp2(),
        MathFunction::Exp10 => libm::exp10(a),
        MathFunction::Log => a.ln(),
        MathFunction::Log2 => a.log2(),
        MathFunction::Log10 => a.log10(),
        MathFunction::Pow => a.powf(b),
    }
}
