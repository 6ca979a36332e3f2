//! Conversions between floats and integers of up to 256 bits.

use ethnum::U256;

use super::interval::Spread;
use super::{Decoded, Lane, NEAREST, precision_of};
use crate::verify::program::{Flags, FloatToInteger as Op};
use crate::verify::scalar::{Marks, Scalar, bits_between, ones, signed};

impl Lane<'_> {
    /// `sitofp` or `uitofp`
    pub(super) fn convert_integer(&self, is_signed: bool) -> Scalar {
        let integer = self.operands[0];
        let width = self.kinds.first.bits();
        let precision = precision_of(self.kinds.result);
        if signed(integer.bits, width) < 0 && self.flags.contains(Flags::NON_NEGATIVE) {
            return Scalar::poison(precision.bits());
        }
        let convert = |bits: U256| {
            let is_negative = is_signed && signed(bits, width) < 0;
            let size = if is_negative { signed(bits, width).unsigned_abs() } else { bits };
            // The highest 64 bits, of which the last is sticky.
            let dropped = (256 - size.leading_zeros()).saturating_sub(64);
            let significand = (size >> dropped).as_u64() | u64::from(size & ones(dropped) != 0);
            let format = precision.format();
            format.decode(format.round(is_negative, significand, dropped as i32, NEAREST))
        };
        let mut spread = Spread::exact(convert(integer.bits));
        if integer.open >> (width - 1) != 0 {
            spread.give_up();
        } else if integer.open != 0 {
            spread.include(convert(integer.bits & !integer.open));
            spread.include(convert(integer.bits | integer.open));
        }
        spread.into_scalar(precision, false).marked(Marks::derived_from(&[integer]))
    }

    pub(super) fn convert_float(&self, operation: Op, operands: &Decoded) -> Scalar {
        let width = self.kinds.result.bits();
        let integer = to_integer(operation, operands.numbers[0], width).marked(operands.marks);
        let Some([interval, ..]) = operands.intervals else { return integer.opened(width) };
        if interval.is_point() {
            return integer;
        }
        let low = to_integer(operation, interval.low, width);
        let high = to_integer(operation, interval.high, width);
        Scalar { open: bits_between(low.bits, high.bits) | low.open | high.open | integer.open, ..integer }
    }
}

fn to_integer(operation: Op, number: f64, width: u32) -> Scalar {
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
