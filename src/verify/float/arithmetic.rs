//! The operations that compute a float from floats, and how far another compilation may stray from each result.

use ethnum::I256;

use super::interval::{Interval, Spread, corners, either_zero, rounded, smallest_normal};
use super::reassociate::{Terms, moderate_limit, reassociate};
use super::{Decoded, Lane, NEAREST, format_of, precision_of};
use crate::machine::float::{Format, Rounding};
use crate::verify::program::{Accuracy, Course, Denormals, Flags, FloatArithmetic as Op, MathFunction, RoundingMode};
use crate::verify::scalar::{LaneResult, Marks, Scalar};

/// Exponents are clamped to this size, at which scaling any float overflows or underflows.
const LARGEST_EXPONENT: i32 = 100_000;
/// What `powi` may be off by, beside a unit in the last place for each multiplication.
const POWER_ULPS: f64 = 8.0;

impl Lane<'_> {
    pub(super) fn arithmetic(&self, operation: Op, operands: &Decoded) -> LaneResult {
        let precision = precision_of(self.kinds.result);
        let intervals = self.intervals_for(operation, operands);
        let mut spread = self.spread(operation, operands, intervals);
        let mut terms = None;
        if let Some(intervals) = intervals.filter(|_| self.flags.contains(Flags::REASSOCIATE)) {
            let of_operand = |index: usize| {
                let operand = self.floats().get(index).copied().unwrap_or_default();
                Terms::of(precision, operand, intervals[index])
            };
            if let Some(reassociated) = reassociate(operation, [0, 1, 2].map(of_operand), intervals[1]) {
                spread.add(reassociated.error);
                terms = Some(reassociated.terms);
            }
        }
        let mut value = spread.into_scalar(precision, operands.may_signal).marked(operands.marks);
        if let Some(terms) = terms {
            value = either_zero(precision, value);
            terms.attach_to(&mut value);
        }
        // `fma(x, y, y)` may give the other zero than `(x + 1) * y`.
        if operation == Op::FMul && self.fuses(operation) && self.floats().iter().any(|float| float.has(Marks::FUSABLE))
        {
            value = either_zero(precision, value);
        }
        value.marks |= Marks::FUSABLE.when(self.is_fusable(operation, operands));
        LaneResult { value, second: self.second_result(operation, operands, intervals).marked(operands.marks) }
    }

    /// Whether a user of the result may get it without its rounding.
    fn is_fusable(&self, operation: Op, operands: &Decoded) -> bool {
        let [a, b, _] = operands.numbers;
        let is_open = || self.floats().iter().any(|float| float.open != 0);
        let unrounded = || self.evaluate(operation, operands.numbers, operands.integer);
        // An operation such as `x * 1` is folded away, and its user then gets the operand.
        let is_passed_on =
            |(float, number): (&Scalar, f64)| float.has(Marks::FUSABLE) && unrounded().abs() == number.abs();
        if self.floats().iter().zip(operands.numbers).any(is_passed_on) {
            return true;
        }
        if self.may_stay_promoted()
            && (is_open() || rounded(precision_of(self.kinds.result), unrounded()) != unrounded())
        {
            return true;
        }
        self.flags.contains(Flags::CONTRACT)
            && match operation {
                Op::FMul => is_open() || is_product_inexact(operands.precision.format(), a, b),
                Op::FpTrunc => is_open() || rounded(precision_of(self.kinds.result), a) != a,
                // LLVM makes `fma(x, y, y)` of `(x + 1) * y`.
                Op::FAdd | Op::FSub => self.flags.contains(Flags::NO_INFINITIES) && (a.abs() == 1.0 || b.abs() == 1.0),
                _ => false,
            }
    }

    /// An operation on 16 bits may be done in 32. With these flags LLVM drops the rounding between two such operations.
    fn may_stay_promoted(&self) -> bool {
        self.kinds.first.bits() == 16 && self.flags.contains(Flags::CONTRACT | Flags::NO_NANS | Flags::NO_INFINITIES)
    }

    /// Whether it may get an operand without its rounding.
    fn fuses(&self, operation: Op) -> bool {
        match operation {
            _ if self.may_stay_promoted() => true,
            Op::FAdd | Op::FSub | Op::Fma | Op::FMulAdd | Op::FpTrunc => self.flags.contains(Flags::CONTRACT),
            Op::FMul => self.flags.contains(Flags::CONTRACT | Flags::NO_INFINITIES),
            _ => operation == Op::FpExt,
        }
    }

    /// The operands as this operation may see them.
    fn intervals_for(&self, operation: Op, operands: &Decoded) -> Option<[Interval; 3]> {
        let fuses = self.fuses(operation);
        let mut intervals = operands.intervals?;
        for (interval, float) in intervals.iter_mut().zip(self.floats()) {
            let is_fused = fuses && float.has(Marks::FUSABLE);
            if is_fused && interval.magnitude().is_infinite() {
                return None;
            }
            let ulps = self.accuracy.map_or(0.0, |accuracy| accuracy.operand_ulps) + f64::from(is_fused);
            *interval = interval.widened(operands.precision, ulps);
        }
        Some(intervals)
    }

    fn spread(&self, operation: Op, operands: &Decoded, intervals: Option<[Interval; 3]>) -> Spread {
        let precision = precision_of(self.kinds.result);
        let at = |numbers: [f64; 3]| rounded(precision, self.evaluate(operation, numbers, operands.integer));
        let mut spread = Spread::exact(at(operands.numbers));
        let accuracy = match operation {
            Op::Powi => Some(Accuracy::of_ulps(f64::from(clamped(operands.integer).abs()) + POWER_ULPS)),
            _ => self.accuracy.copied(),
        };
        let Some(intervals) = intervals.filter(|&intervals| self.has_bound(operation, operands, intervals)) else {
            spread.give_up();
            return spread;
        };
        if matches!(operation, Op::Math(_) | Op::Powi) {
            spread.include_corners(&corners(intervals).map(at).collect::<Vec<_>>());
        }
        for numbers in corners(intervals).chain([operands.numbers]) {
            self.include_results(operation, numbers, operands.integer, &mut spread);
        }
        // An operation that changes nothing may be dropped, and then flushes nothing.
        if operands.may_be_flushed && at(operands.unflushed).abs() < smallest_normal(precision) {
            spread.include(at(operands.unflushed));
        }
        if let Some(accuracy) = accuracy {
            let is_ordinary = |&number: &f64| number.is_finite() && number != 0.0;
            spread.add_error(&accuracy, precision, operands.numbers[..self.floats().len()].iter().all(is_ordinary));
        }
        spread
    }

    /// Whether the results at the corners of the operands' intervals bound all others.
    fn has_bound(&self, operation: Op, operands: &Decoded, intervals: [Interval; 3]) -> bool {
        let are_narrow = |course| intervals.iter().all(|interval| interval.is_narrow_for(course));
        let limit = moderate_limit(operands.precision);
        let is_moderate = |number: f64| number == 0.0 || (limit.recip()..=limit).contains(&number.abs());
        let [a, b, _] = operands.numbers;
        match operation {
            // An approximate quotient may be a product with a reciprocal that has overflowed or vanished.
            Op::FDiv => !intervals[1].spans_zero() && (self.accuracy.is_none() || is_moderate(b) || !b.is_finite()),
            Op::FRem | Op::Frexp | Op::Modf => are_narrow(Course::Irregular),
            // Where a quiet NaN would be ignored, a signalling one may be or not.
            Op::MinNum
            | Op::MaxNum
            | Op::Minimum
            | Op::Maximum
            | Op::MinimumNum
            | Op::MaximumNum
            | Op::Powi
            | Op::Math(MathFunction::Pow)
                if operands.may_signal =>
            {
                false
            }
            // A power may overflow before it is inverted.
            Op::Powi => {
                let size = powi(a, operands.integer).abs();
                are_narrow(Course::Smooth)
                    && (operands.integer >= 0 || size.sqrt().is_normal() && is_moderate(size.sqrt()))
            }
            Op::Math(_) => {
                let is_approximate = self.flags.intersects(Flags::APPROXIMATE_FUNCTION | Flags::REASSOCIATE);
                are_narrow(self.accuracy.map_or(Course::Periodic, |accuracy| accuracy.course))
                    && (!is_approximate || is_moderate(a) && is_moderate(b))
            }
            _ => true,
        }
    }

    /// Includes all that LangRef allows for exact operands, but for the error of an approximation.
    fn include_results(&self, operation: Op, numbers: [f64; 3], integer: I256, spread: &mut Spread) {
        let precision = precision_of(self.kinds.result);
        let format = precision.format();
        let may_flush = self.denormals.of(self.kinds.result).results != Denormals::Ieee;
        let mut include = |unrounded: f64| {
            spread.include(rounded(precision, unrounded));
            if may_flush && unrounded != 0.0 && format.flush_unrounded(unrounded) == 0.0 {
                spread.include(0.0);
                spread.include(-0.0);
            }
        };
        include(self.evaluate(operation, numbers, integer));
        let [a, b, c] = numbers;
        match operation {
            Op::FMulAdd => {
                let product = rounded(precision, format.mul(a, b, NEAREST));
                include(format.add(product, c, NEAREST));
                if self.denormals.of(self.kinds.result).may_flush() && product.abs() <= smallest_normal(precision) {
                    include(format.add(0f64.copysign(product), c, NEAREST));
                    include(format.add(0.0, c, NEAREST));
                }
            }
            // Of two zeros with different signs, these may give either.
            Op::MinNum | Op::MaxNum if a == b => [a, b].into_iter().for_each(include),
            _ => {}
        }
    }

    /// For the intrinsics that give a pair.
    fn second_result(&self, operation: Op, operands: &Decoded, intervals: Option<[Interval; 3]>) -> Scalar {
        let precision = precision_of(self.kinds.result);
        let first = operands.numbers[0];
        let is_exact = intervals.is_some_and(|[first, ..]| first.is_point());
        let other = match operation {
            Op::Frexp if first.is_finite() && is_exact => return Scalar::of(libm::frexp(first).1 as u32),
            Op::Frexp => return Scalar::unknown(32),
            Op::Modf => Op::Trunc,
            Op::Math(MathFunction::SinCos) => Op::Math(MathFunction::Cos),
            Op::Math(MathFunction::SinCosPi) => Op::Math(MathFunction::CosPi),
            _ => return Scalar::default(),
        };
        self.spread(other, operands, intervals).into_scalar(precision, operands.may_signal)
    }

    /// The result before its last rounding.
    fn evaluate(&self, operation: Op, numbers: [f64; 3], integer: I256) -> f64 {
        let [a, b, c] = numbers;
        let format = format_of(self.kinds.first);
        match operation {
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
            Op::Powi => powi(a, integer),
            Op::Math(function) => math(function, a, b),
        }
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

fn powi(base: f64, exponent: I256) -> f64 {
    let size = base.abs().powf(exponent.as_f64());
    if base.is_sign_negative() && exponent & 1 != 0 { -size } else { size }
}

/// The sine and the cosine of so many half turns. The operand is reduced exactly.
fn sin_cos_pi(half_turns: f64) -> (f64, f64) {
    let reduced = half_turns % 2.0;
    let quarters = (2.0 * reduced).round();
    let (sine, cosine) = ((reduced - quarters / 2.0) * std::f64::consts::PI).sin_cos();
    match quarters.rem_euclid(4.0) as u8 {
        0 => (sine, cosine),
        1 => (cosine, -sine),
        2 => (-sine, -cosine),
        _ => (-cosine, sine),
    }
}

fn math(function: MathFunction, a: f64, b: f64) -> f64 {
    match function {
        MathFunction::Sin | MathFunction::SinCos => a.sin(),
        MathFunction::Cos => a.cos(),
        MathFunction::SinCosPi => sin_cos_pi(a).0,
        MathFunction::CosPi => sin_cos_pi(a).1,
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
