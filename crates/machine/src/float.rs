//! The floating-point formats of PTX, and arithmetic under each of its rounding modes.
//!
//! A result of 32 bits or fewer is computed as an `f64` that is rounded to odd, which one more rounding turns into the
//! correctly rounded value (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008).

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// The whole number that a value rounds to.
    #[inline]
    pub fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    fn for_apfloat(self) -> Round {
        match self {
            Self::NearestEven => Round::NearestTiesToEven,
            Self::NearestAway => Round::NearestTiesToAway,
            Self::Zero => Round::TowardZero,
            Self::Down => Round::TowardNegative,
            Self::Up => Round::TowardPositive,
        }
    }
}

/// What the largest exponent stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Top {
    InfinityAndNan,
    /// Numbers, and a NaN where all bits are set.
    OneNan,
    Numbers,
}

/// A sign bit, then the bits of the exponent, then those of the fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent: u32,
    fraction: u32,
    top: Top,
}

impl Format {
    pub const F64: Self = Self::new(11, 52, Top::InfinityAndNan);
    pub const F32: Self = Self::new(8, 23, Top::InfinityAndNan);
    pub const TF32: Self = Self::new(8, 10, Top::InfinityAndNan);
    pub const F16: Self = Self::new(5, 10, Top::InfinityAndNan);
    pub const BF16: Self = Self::new(8, 7, Top::InfinityAndNan);
    pub const E5M2: Self = Self::new(5, 2, Top::InfinityAndNan);
    /// Its sign is never stored.
    pub const UE5M3: Self = Self::new(5, 3, Top::OneNan);
    pub const E4M3: Self = Self::new(4, 3, Top::OneNan);
    pub const E3M2: Self = Self::new(3, 2, Top::Numbers);
    pub const E2M3: Self = Self::new(2, 3, Top::Numbers);
    pub const E2M1: Self = Self::new(2, 1, Top::Numbers);

    const fn new(exponent: u32, fraction: u32, top: Top) -> Self {
        Self { exponent, fraction, top }
    }

    /// With the sign.
    pub(crate) fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    pub fn sign(self) -> u64 {
        1 << (self.exponent + self.fraction)
    }

    /// The canonical NaN. A format without one gives its largest number.
    pub fn nan(self) -> u64 {
        self.sign() - 1
    }

    /// The bits of the largest finite number.
    fn largest(self) -> u64 {
        match self.top {
            Top::InfinityAndNan => self.nan() - (1 << self.fraction),
            Top::OneNan => self.nan() - 1,
            Top::Numbers => self.nan(),
        }
    }

    /// The exponent of the smallest normal number.
    pub(crate) fn lowest_exponent(self) -> i32 {
        2 - (1 << (self.exponent - 1))
    }

    /// Any bits above the sign are ignored.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::F64 {
            return f64::from_bits(bits);
        }
        let magnitude = bits & self.nan();
        let value = if magnitude <= self.largest() {
            let steps = (magnitude >> self.fraction).saturating_sub(1);
            let exponent = self.lowest_exponent() + steps as i32 - self.fraction as i32;
            (magnitude - (steps << self.fraction)) as f64 * f64::from_bits(((exponent + 1023) as u64) << 52)
        } else if self.top == Top::InfinityAndNan && magnitude == self.largest() + 1 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign() == 0 { value } else { -value }
    }

    /// The same for a format of under 32 bits, in a form that vectorises.
    #[inline(always)]
    pub(crate) fn decode_narrow(self, bits: u32) -> f64 {
        let magnitude = bits & self.nan() as u32;
        let largest = self.largest() as u32;
        let steps = (magnitude >> self.fraction).saturating_sub(1);
        let exponent = (self.lowest_exponent() - self.fraction as i32 + 1023) as u32 + steps;
        let finite =
            f64::from((magnitude - (steps << self.fraction)) as i32) * f64::from_bits(u64::from(exponent) << 52);
        let beyond = if magnitude == self.overflow() as u32 { f64::INFINITY } else { f64::NAN };
        let value = if magnitude <= largest { finite } else { beyond };
        if bits & self.sign() as u32 == 0 { value } else { -value }
    }

    /// A format without an infinity saturates.
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let bits = value.abs().to_bits();
        let is_negative = value.is_sign_negative();
        if value.is_nan() {
            self.nan()
        } else if value.is_infinite() {
            self.signed(is_negative, self.overflow())
        } else {
            let steps = (bits >> 52).saturating_sub(1);
            self.round(is_negative, bits - (steps << 52), steps as i32 - 1074, rounding)
        }
    }

    /// The bits of `significand` times two to the power of `exponent`.
    #[inline]
    pub fn round(self, is_negative: bool, significand: u64, exponent: i32, rounding: Rounding) -> u64 {
        let Some(leading) = significand.checked_ilog2() else { return self.signed(is_negative, 0) };
        let scale = (exponent + leading as i32).max(self.lowest_exponent());
        // The high half is what is kept, and the low half what is cut off. A value far below one unit leaves a trace.
        let cut = scale - self.fraction as i32 - exponent;
        let wide = if cut <= 64 { u128::from(significand) << (64 - cut) } else { 1 };
        let kept = (wide >> 64) as u64;
        let rest = wide as u64;
        let (goes_up, may_overflow) = match (rounding, is_negative) {
            (Rounding::NearestEven, _) => (rest > 1 << 63 || (rest == 1 << 63 && kept & 1 == 1), true),
            (Rounding::NearestAway, _) => (rest >= 1 << 63, true),
            (Rounding::Up, false) | (Rounding::Down, true) => (rest != 0, true),
            _ => (false, false),
        };
        let magnitude = (((scale - self.lowest_exponent()) as u64) << self.fraction) + kept + u64::from(goes_up);
        self.signed(is_negative, magnitude.min(if may_overflow { self.overflow() } else { self.largest() }))
    }

    #[inline]
    fn overflow(self) -> u64 {
        self.largest() + u64::from(self.top == Top::InfinityAndNan)
    }

    fn signed(self, is_negative: bool, magnitude: u64) -> u64 {
        if is_negative { self.sign() | magnitude } else { magnitude }
    }

    /// The distance between the numbers of the format that are next to a value.
    pub(crate) fn unit_at(self, value: f64) -> f64 {
        let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
        2f64.powi(exponent.max(self.lowest_exponent()) - self.fraction as i32)
    }

    /// Makes a zero of a subnormal number, and keeps the sign.
    #[inline]
    pub fn flush(self, bits: u64) -> u64 {
        if (bits & self.nan()) >> self.fraction == 0 { bits & self.sign() } else { bits }
    }

    /// Makes a zero of a value below the smallest normal number, also of one that would be rounded up to it.
    #[inline]
    pub fn flush_unrounded(self, value: f64) -> f64 {
        if value.abs() < self.decode(1 << self.fraction) { 0f64.copysign(value) } else { value }
    }

    /// Makes the largest finite number of an infinity.
    pub fn finite(self, bits: u64) -> u64 {
        bits - u64::from(self.top == Top::InfinityAndNan && bits & self.nan() == self.overflow())
    }

    /// `a * b + c`, ready for [`Self::encode`] with the same rounding. The operands are no wider than the format, or
    /// than `f32`. The same holds for the operations that follow.
    #[inline]
    pub fn fma(self, a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
        match (self, rounding) {
            (Self::F64, Rounding::NearestEven) => a.mul_add(b, c),
            (Self::F64, _) => exactly([a, b, c], |[a, b, c]| a.mul_add_r(b, c, rounding.for_apfloat()).value),
            _ => self.add(a * b, c, rounding),
        }
    }

    #[inline]
    pub fn add(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Self::F64 {
            return exactly([a, b], |[a, b]| a.add_r(b, rounding.for_apfloat()).value);
        }
        // Knuth's TwoSum. Terms that cancel give -0 when rounding down.
        let sum = if rounding == Rounding::Down { -(-a - b) } else { a + b };
        let error = (a - (sum - (sum - a))) + (b - (sum - a));
        if error == 0.0 || !sum.is_finite() || sum.to_bits() & 1 == 1 {
            sum
        } else if error > 0.0 {
            sum.next_up()
        } else {
            sum.next_down()
        }
    }

    #[inline]
    pub fn mul(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Self::F64 { exactly([a, b], |[a, b]| a.mul_r(b, rounding.for_apfloat()).value) } else { a * b }
    }

    /// An inexact quotient or root of `f32` values is never so near to an `f32`, or a tie, that `f64` hides it.
    pub fn div(self, a: f64, b: f64, rounding: Rounding) -> f64 {
        if self == Self::F64 { exactly([a, b], |[a, b]| a.div_r(b, rounding.for_apfloat()).value) } else { a / b }
    }

    pub fn sqrt(self, a: f64, rounding: Rounding) -> f64 {
        let root = a.sqrt();
        if self != Self::F64 || !root.is_normal() {
            return root;
        }
        // The scale keeps the residue of a tiny operand from underflowing.
        let scale = if a < 1.0 { 2f64.powi(200) } else { 1.0 };
        let excess = (root * scale).mul_add(root * scale, -a * scale * scale);
        match rounding {
            Rounding::Zero | Rounding::Down if excess > 0.0 => root.next_down(),
            Rounding::Up if excess < 0.0 => root.next_up(),
            _ => root,
        }
    }
}

/// The bits of a result of `f64` arithmetic. A NaN has the payload of the first operand that is one, and is quiet.
#[inline(always)]
pub fn keep_payload<const N: usize>(result: f64, operands: [f64; N]) -> u64 {
    const QUIET: u64 = 1 << 51;
    let mut nan = Format::F64.nan();
    for index in (0..N).rev() {
        nan = if operands[index].is_nan() { operands[index].to_bits() | QUIET } else { nan };
    }
    if result.is_nan() { nan } else { result.to_bits() }
}

fn exactly<const N: usize>(operands: [f64; N], operation: impl FnOnce([Double; N]) -> Double) -> f64 {
    f64::from_bits(operation(operands.map(|value| Double::from_bits(value.to_bits().into()))).to_bits() as u64)
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::FloatConvert;
    use rustc_apfloat::ieee::{BFloat, Float8E5M2, Half, Single};

    use super::*;

    const ROUNDINGS: [Rounding; 5] =
        [Rounding::NearestEven, Rounding::NearestAway, Rounding::Zero, Rounding::Down, Rounding::Up];

    /// Random bits, often with few set in the fraction, which makes ties.
    fn draw(format: Format, random: &mut fastrand::Rng) -> u64 {
        let bits = random.u64(..) & (format.sign() | format.nan());
        bits & !0 << random.u32(..=format.fraction)
    }

    fn agrees_with_apfloat<T: Float>(format: Format)
    where
        Double: FloatConvert<T>,
    {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let rounding = ROUNDINGS[random.usize(..5)];
            let mode = rounding.for_apfloat();
            let check = |ours: u64, theirs: T, what: &str| {
                let theirs = if theirs.is_nan() { format.nan() } else { theirs.to_bits() as u64 };
                assert_eq!(ours, theirs, "{what} in {format:?} under {rounding:?}");
            };
            let bits = [(); 3].map(|()| draw(format, &mut random));
            let ([a, b, c], [x, y, z]) = (bits.map(|bits| format.decode(bits)), bits.map(|b| T::from_bits(b.into())));
            let encode = |value| format.encode(value, rounding);
            check(encode(format.add(a, b, rounding)), x.add_r(y, mode).value, "add");
            check(encode(format.add(a, -a, rounding)), x.sub_r(x, mode).value, "sub");
            check(encode(format.mul(a, b, rounding)), x.mul_r(y, mode).value, "mul");
            check(encode(format.div(a, b, rounding)), x.div_r(y, mode).value, "div");
            check(encode(format.fma(a, b, c, rounding)), x.mul_add_r(y, z, mode).value, "fma");
            let wide = Format::F32.decode(draw(Format::F32, &mut random)) * (1.0 + f64::from(random.u8(..2)) * 1e-12);
            check(encode(wide), Double::from_bits(wide.to_bits().into()).convert_r(mode, &mut false).value, "cvt");
            let whole = random.u64(..) >> random.u32(..64);
            check(format.round(false, whole, 0, rounding), T::from_u128_r(whole.into(), mode).value, "an integer");
        }
    }

    #[test]
    fn arithmetic_and_conversions_agree_with_apfloat() {
        agrees_with_apfloat::<Double>(Format::F64);
        agrees_with_apfloat::<Single>(Format::F32);
        agrees_with_apfloat::<Half>(Format::F16);
        agrees_with_apfloat::<BFloat>(Format::BF16);
        agrees_with_apfloat::<Float8E5M2>(Format::E5M2);
    }

    #[test]
    fn formats_without_an_infinity_saturate() {
        for (format, largest) in [(Format::E4M3, 448.0), (Format::E3M2, 28.0), (Format::E2M3, 7.5), (Format::E2M1, 6.0)]
        {
            assert_eq!(format.decode(format.encode(1e9, Rounding::NearestEven)), largest);
            assert_eq!(format.decode(format.encode(f64::NEG_INFINITY, Rounding::NearestEven)), -largest);
        }
        assert!(Format::E4M3.decode(0xff).is_nan());
    }

    #[test]
    fn directed_roots_enclose_the_true_one() {
        for value in [2.0, 3e-320, 1e-300, f64::MAX] {
            let [down, up] = [Rounding::Down, Rounding::Up].map(|rounding| Format::F64.sqrt(value, rounding));
            assert!(down.next_up() == up && [down, up].contains(&value.sqrt()), "{value}");
        }
        assert_eq!(Format::F64.sqrt(2.0, Rounding::Up), std::f64::consts::SQRT_2);
        assert_eq!(Format::F64.sqrt(9.0, Rounding::Up), 3.0);
    }
}
