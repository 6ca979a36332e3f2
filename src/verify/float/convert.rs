//! Conversions between floats and integers of up to 256 bits.

use ethnum::U256;

use super::{Lane, NEAREST, format_of};
use crate::verify::program::{Flags, FloatToInteger as Op};
use crate::verify::scalar::{Marks, Scalar, ones, signed};

impl Lane<'_> {
    /// `sitofp` or `uitofp`
    pub(super) fn convert_integer(&self, is_signed: bool) -> Scalar {
        let integer = self.operands[0];
        let marks = Marks::derived_from(&[integer]);
        if integer.open != 0 {
            return Scalar::unknown(self.kinds.result.bits()).marked(marks);
        }
        let as_signed = signed(integer.bits, self.kinds.first.bits());
        if as_signed < 0 && self.flags.contains(Flags::NON_NEGATIVE) {
            return Scalar::poison(self.kinds.result.bits());
        }
        let is_negative = is_signed && as_signed < 0;
        let size = if is_negative { as_signed.unsigned_abs() } else { integer.bits };
        // The highest 64 bits, of which the last is sticky.
        let dropped = (256 - size.leading_zeros()).saturating_sub(64);
        let significand = (size >> dropped).as_u64() | u64::from(size & ones(dropped) != 0);
        let bits = format_of(self.kinds.result).round(is_negative, significand, dropped as i32, NEAREST);
        Scalar::of(bits).marked(marks)
    }
}

pub(super) fn to_integer(operation: Op, number: f64, width: u32) -> Scalar {
    let whole = match operation {
        Op::FpToSi | Op::FpToUi | Op::FpToSiSat | Op::FpToUiSat => number.trunc(),
        Op::LRound => number.round(),
        Op::LRint => number.round_ties_even(),
    };
    let is_signed = !matches!(operation, Op::FpToUi | Op::FpToUiSat);
    let value_bits = width - u32::from(is_signed);
    let limit = 2f64.powi(value_bits as i32);
    let lowest = if is_signed { -limit } else { 0.0 };
    if (lowest..limit).contains(&whole) {
        return Scalar::of(twos_complement(whole) & ones(width));
    }
    match operation {
        Op::FpToSi | Op::FpToUi => Scalar::poison(width),
        Op::LRound | Op::LRint => Scalar::unknown(width),
        Op::FpToSiSat | Op::FpToUiSat if whole > 0.0 => Scalar::of(ones(value_bits)),
        Op::FpToSiSat if whole < 0.0 => Scalar::of(U256::ONE << value_bits),
        Op::FpToSiSat | Op::FpToUiSat => Scalar::of(U256::ZERO),
    }
}

/// The bits of a whole number that fits into 256.
fn twos_complement(whole: f64) -> U256 {
    let (fraction, exponent) = libm::frexp(whole.abs());
    let significand = U256::from((fraction * 2f64.powi(64)) as u64);
    let size = if exponent >= 64 { significand << (exponent - 64) } else { significand >> (64 - exponent) };
    if whole < 0.0 { size.wrapping_neg() } else { size }
}
