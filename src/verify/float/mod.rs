//! One lane of the instructions and intrinsics on floats, with all that LangRef leaves open about them.

mod arithmetic;
mod convert;

use std::cmp::Ordering;

use ethnum::{I256, U256};

use super::program::{DenormalModes, Denormals, Flags, FloatOp, FloatPredicate, Kind, SignOp};
use super::scalar::{LaneResult, Marks, Scalar, is_ruled_out, signed};
use crate::machine::float::{Format, Rounding};

const NEAREST: Rounding = Rounding::NearestEven;

/// The types that an operation on one lane works with.
#[derive(Clone, Copy)]
pub(super) struct LaneKinds {
    pub(super) first: Kind,
    /// That of the first operand, if there is no second.
    pub(super) second: Kind,
    pub(super) result: Kind,
}

impl LaneKinds {
    pub(super) fn uniform(kind: Kind) -> Self {
        Self { first: kind, second: kind, result: kind }
    }
}

/// One operation on one lane.
pub(super) struct Lane<'a> {
    pub(super) operation: FloatOp,
    pub(super) flags: Flags,
    pub(super) operands: &'a [Scalar],
    pub(super) kinds: LaneKinds,
    pub(super) denormals: DenormalModes,
}

/// The operands of an operation whose first is a float, as numbers. Those that it lacks are zero.
struct Decoded {
    format: Format,
    /// The floats, flushed if the function's mode says so.
    numbers: [f64; 3],
    unflushed: [f64; 3],
    /// The second operand, for the operations where that is an integer.
    integer: I256,
    /// Whether an operand is subnormal, and is or may be flushed.
    may_be_flushed: bool,
    /// Whether an operand may be a signalling NaN.
    may_signal: bool,
    /// The marks that any result has.
    marks: Marks,
}

pub(super) fn is_subnormal(format: Format, bits: u64) -> bool {
    format.flush(bits) != bits
}

/// The bits without the sign.
fn magnitude(format: Format, bits: u64) -> u64 {
    bits & format.nan()
}

fn quiet_bit(format: Format) -> u64 {
    (format.nan() ^ format.encode(f64::INFINITY, NEAREST)).div_ceil(2)
}

fn format_of(kind: Kind) -> Format {
    kind.format().expect("the exporter refuses operations on floats that have no format")
}

/// A NaN of any sign and payload. It may stay a signalling one if an operand was.
pub(super) fn any_nan(format: Format, may_signal: bool) -> Scalar {
    let payload = (quiet_bit(format) << u32::from(may_signal)) - 1;
    Scalar { open: (format.sign() | payload).into(), ..Scalar::of(format.nan()) }
}

/// Whether two floats are as near as two approximations of one number can be.
pub(super) fn are_near(format: Format, one: u64, other: u64) -> bool {
    let is_nan = |bits: u64| format.decode(bits).is_nan();
    if is_nan(one) || is_nan(other) {
        return is_nan(one) && is_nan(other);
    }
    // The smallest normal number counts too, since a result may be flushed before it would be rounded up to that.
    let is_tiny = |bits: u64| format.flush(magnitude(format, bits).saturating_sub(1)) == 0;
    // Neighbouring floats have neighbouring ranks.
    let rank = |bits: u64| i128::from(magnitude(format, bits)) * if bits & format.sign() == 0 { 1 } else { -1 };
    // Half of the digits may be wrong.
    let most_ulps = 1 << (quiet_bit(format).ilog2() / 2 + 1);
    is_tiny(one) && is_tiny(other) || rank(one).abs_diff(rank(other)) <= most_ulps
}

impl Lane<'_> {
    pub(super) fn apply(&self) -> LaneResult {
        let LaneKinds { first, result: result_kind, .. } = self.kinds;
        let marks = Marks::derived_from(self.operands);
        let is_poison = |kind: Kind, scalar: &Scalar| {
            kind.format().is_some_and(|format| is_ruled_out(format.decode(scalar.low()), self.flags))
        };
        if marks.contains(Marks::POISON) || self.floats().iter().any(|operand| is_poison(first, operand)) {
            return self.unknown(Marks::POISON);
        }
        let Some(mut result) = self.compute() else { return self.unknown(marks) };
        if is_poison(result_kind, &result.value) {
            return self.unknown(Marks::POISON);
        }
        if let Some(format) = result_kind.format().filter(|_| self.flags.contains(Flags::NO_SIGNED_ZEROS)) {
            let is_zero = |scalar: &Scalar| magnitude(format, scalar.low()) == 0;
            let has_zero = is_zero(&result.value) || first == result_kind && self.floats().iter().any(is_zero);
            result.value.marks |= Marks::APPROXIMATE.when(has_zero);
        }
        result
    }

    /// `None` if open bits of the operands leave the whole result open.
    fn compute(&self) -> Option<LaneResult> {
        Some(match self.operation {
            FloatOp::Sign(operation) => self.change_sign(operation).into(),
            FloatOp::FromInteger { is_signed } => self.convert_integer(is_signed).into(),
            FloatOp::Arithmetic(operation) => self.arithmetic(operation, &self.decode()?),
            FloatOp::FCmp(predicate) => compare(predicate, &self.decode()?).into(),
            FloatOp::IsFpClass => is_in_class(self.operands[0], &self.decode()?).into(),
            FloatOp::ToInteger(operation) => {
                let decoded = self.decode()?;
                let integer = convert::to_integer(operation, decoded.numbers[0], self.kinds.result.bits());
                integer.marked(decoded.marks).into()
            }
        })
    }

    /// The operands that have the type of the first. Any others are integers.
    fn floats(&self) -> &[Scalar] {
        if self.kinds.first == self.kinds.second { self.operands } else { &self.operands[..1] }
    }

    fn unknown(&self, marks: Marks) -> LaneResult {
        LaneResult {
            value: Scalar::unknown(self.kinds.result.bits()).marked(marks),
            second: Scalar::unknown(self.kinds.first.bits().max(32)).marked(marks),
        }
    }

    /// `None` if an operand has open bits, other than the sign and the payload of a NaN.
    fn decode(&self) -> Option<Decoded> {
        let format = format_of(self.kinds.first);
        let floats = self.floats();
        let integers = &self.operands[floats.len()..];
        let is_nan = |float: &Scalar| format.decode(float.low()).is_nan();
        let is_known =
            |float: &Scalar| float.open == 0 || is_nan(float) && float.open & !any_nan(format, true).open == 0;
        if !floats.iter().all(is_known) || integers.iter().any(|integer| integer.open != 0) {
            return None;
        }
        let denormals = self.denormals.of(self.kinds.first).operands;
        let flushed = |bits: u64| match denormals {
            Denormals::PreserveSign => format.flush(bits),
            Denormals::PositiveZero if is_subnormal(format, bits) => 0,
            Denormals::PositiveZero | Denormals::Ieee | Denormals::Dynamic => bits,
        };
        let bits = [0, 1, 2].map(|index| floats.get(index).map_or(0, |float| float.low()));
        let has_subnormal = bits.iter().any(|&bits| is_subnormal(format, bits));
        let may_signal = |float: &Scalar| is_nan(float) && (!float.bits | float.open).as_u64() & quiet_bit(format) != 0;
        let is_ambiguous = has_subnormal && denormals == Denormals::Dynamic;
        Some(Decoded {
            format,
            numbers: bits.map(|bits| format.decode(flushed(bits))),
            unflushed: bits.map(|bits| format.decode(bits)),
            integer: integers.first().map_or(I256::ZERO, |integer| signed(integer.bits, self.kinds.second.bits())),
            may_be_flushed: has_subnormal && denormals != Denormals::Ieee,
            may_signal: floats.iter().any(may_signal),
            marks: Marks::derived_from(self.operands) | Marks::APPROXIMATE.when(is_ambiguous),
        })
    }

    fn change_sign(&self, operation: SignOp) -> Scalar {
        let value = self.operands[0];
        let sign_source = match operation {
            SignOp::FNeg => Scalar { bits: !value.bits, open: value.open, marks: Marks::empty() },
            SignOp::FAbs => Scalar::default(),
            SignOp::CopySign => self.operands[1],
        };
        let sign = U256::from(format_of(self.kinds.first).sign());
        Scalar {
            bits: value.bits & !sign | sign_source.bits & sign,
            open: value.open & !sign | sign_source.open & sign,
            marks: value.marks | Marks::derived_from(&[sign_source]),
        }
    }
}

fn compare(predicate: FloatPredicate, operands: &Decoded) -> Scalar {
    let [a, b, _] = operands.numbers;
    let relation = match a.partial_cmp(&b) {
        Some(Ordering::Less) => FloatPredicate::LESS,
        Some(Ordering::Equal) => FloatPredicate::EQUAL,
        Some(Ordering::Greater) => FloatPredicate::GREATER,
        None => FloatPredicate::UNORDERED,
    };
    Scalar::of(predicate.contains(relation)).marked(operands.marks)
}

/// The bits in the mask of `llvm.is.fpclass`.
mod class {
    pub(super) const SIGNALLING_NAN: i32 = 1;
    pub(super) const QUIET_NAN: i32 = 1 << 1;
    /// The classes of larger numbers follow downward from the first, and upward from the second.
    pub(super) const NEGATIVE_ZERO: i32 = 1 << 5;
    pub(super) const POSITIVE_ZERO: i32 = 1 << 6;
}

fn is_in_class(value: Scalar, operands: &Decoded) -> Scalar {
    let format = operands.format;
    let number = operands.unflushed[0];
    let steps_from_zero = if number == 0.0 {
        0
    } else if is_subnormal(format, value.low()) {
        1
    } else if number.is_finite() {
        2
    } else {
        3
    };
    // A NaN whose quiet bit is open is in two classes.
    let classes = if number.is_nan() {
        let may_be_quiet = (value.bits | value.open).as_u64() & quiet_bit(format) != 0;
        let quiet = if may_be_quiet { class::QUIET_NAN } else { 0 };
        let signalling = if operands.may_signal { class::SIGNALLING_NAN } else { 0 };
        quiet | signalling
    } else if value.low() & format.sign() != 0 {
        class::NEGATIVE_ZERO >> steps_from_zero
    } else {
        class::POSITIVE_ZERO << steps_from_zero
    };
    let found = operands.integer.as_i32() & classes;
    Scalar { bits: (found != 0).into(), open: (found != 0 && found != classes).into(), marks: operands.marks }
}
