//! One lane of the instructions and intrinsics on floats, with all that LangRef leaves open about them.

mod arithmetic;
mod convert;
mod interval;
mod reassociate;

use ethnum::{I256, U256};

use super::bound::Bound;
use super::program::{Accuracy, DenormalModes, Denormals, Flags, FloatOp, FloatPredicate, Kind, Precision, SignOp};
use super::scalar::{LaneResult, Marks, Scalar, signed};
use crate::machine::float::{Format, Rounding};
pub(super) use interval::{Interval, Spread, either_zero};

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
    pub(super) accuracy: Option<&'a Accuracy>,
    pub(super) operands: &'a [Scalar],
    pub(super) kinds: LaneKinds,
    pub(super) denormals: DenormalModes,
}

/// The operands of an operation whose first is a float, as numbers. Those that it lacks are zero.
struct Decoded {
    precision: Precision,
    /// The floats, flushed if the function's mode says so.
    numbers: [f64; 3],
    unflushed: [f64; 3],
    /// What they may be in another compilation, unless that is unknown for some operand.
    intervals: Option<[Interval; 3]>,
    /// The second operand, for the operations where that is an integer.
    integer: I256,
    /// Whether an operand is subnormal, and is or may be flushed.
    may_be_flushed: bool,
    /// Whether an operand may be a signalling NaN.
    may_signal: bool,
    /// The marks that any result has.
    marks: Marks,
}

fn is_subnormal(format: Format, bits: u64) -> bool {
    format.flush(bits) != bits
}

/// The bits without the sign.
fn magnitude(format: Format, bits: u64) -> u64 {
    bits & format.nan()
}

fn quiet_bit(format: Format) -> u64 {
    (format.nan() ^ format.encode(f64::INFINITY, NEAREST)).div_ceil(2)
}

fn precision_of(kind: Kind) -> Precision {
    kind.precision().expect("the exporter refuses operations on floats that have no format")
}

fn format_of(kind: Kind) -> Format {
    precision_of(kind).format()
}

/// A NaN of any sign and payload. It may stay a signalling one if an operand was.
pub(super) fn any_nan(precision: Precision, may_signal: bool) -> Scalar {
    let format = precision.format();
    let payload = (quiet_bit(format) << u32::from(may_signal)) - 1;
    Scalar { open: (format.sign() | payload).into(), bound: Bound::new(precision, 0.0), ..Scalar::of(format.nan()) }
}

/// Applies `nnan`, `ninf` and `nsz` to an operand or a result.
pub(super) fn under_flags(scalar: Scalar, kind: Kind, flags: Flags) -> Scalar {
    let has_flags = flags.intersects(Flags::NO_NANS | Flags::NO_INFINITIES | Flags::NO_SIGNED_ZEROS);
    let Some(precision) = kind.precision().filter(|_| has_flags) else { return scalar };
    let number = precision.format().decode(scalar.low());
    if number.is_nan() && flags.contains(Flags::NO_NANS) || number.is_infinite() && flags.contains(Flags::NO_INFINITIES)
    {
        Scalar::poison(precision.bits())
    } else if flags.contains(Flags::NO_SIGNED_ZEROS) {
        either_zero(precision, scalar)
    } else {
        scalar
    }
}

/// A float that is one or the other, and in the interpreter the first.
pub(super) fn either(precision: Precision, one: Scalar, other: Scalar) -> Scalar {
    let mut spread = Spread::exact(precision.format().decode(one.low()));
    for interval in [one.interval(precision), other.interval(precision)] {
        match interval {
            Some(Interval { low, high }) => [low, high].into_iter().for_each(|end| spread.include(end)),
            None => spread.give_up(),
        }
    }
    spread.into_scalar(precision, true)
}

impl Lane<'_> {
    pub(super) fn apply(&self) -> LaneResult {
        let mut operands = [Scalar::default(); 3];
        let operands = &mut operands[..self.operands.len()];
        operands.copy_from_slice(self.operands);
        for float in &mut operands[..self.floats().len()] {
            *float = under_flags(*float, self.kinds.first, self.flags);
        }
        let marks = Marks::derived_from(operands);
        if marks.contains(Marks::POISON) {
            let second = Scalar::poison(self.kinds.first.bits().max(32));
            return LaneResult { value: Scalar::poison(self.kinds.result.bits()), second };
        }
        let result = Lane { operands, ..*self }.compute();
        LaneResult { value: under_flags(result.value, self.kinds.result, self.flags), ..result }
    }

    fn compute(&self) -> LaneResult {
        match self.operation {
            FloatOp::Sign(operation) => self.change_sign(operation).into(),
            FloatOp::FromInteger { is_signed } => self.convert_integer(is_signed).into(),
            FloatOp::Arithmetic(operation) => self.arithmetic(operation, &self.decode()),
            FloatOp::FCmp(predicate) => compare(predicate, &self.decode()).into(),
            FloatOp::IsFpClass => self.is_in_class().into(),
            FloatOp::ToInteger(operation) => self.convert_float(operation, &self.decode()).into(),
        }
    }

    /// The operands that have the type of the first. Any others are integers.
    fn floats(&self) -> &[Scalar] {
        if self.kinds.first == self.kinds.second { self.operands } else { &self.operands[..1] }
    }

    fn decode(&self) -> Decoded {
        let precision = precision_of(self.kinds.first);
        let format = precision.format();
        let floats = self.floats();
        let integer = self.operands.get(floats.len());
        let denormals = self.denormals.of(self.kinds.first).operands;
        let mut decoded = Decoded {
            precision,
            numbers: [0.0; 3],
            unflushed: [0.0; 3],
            intervals: integer.is_none_or(|integer| integer.open == 0).then(Default::default),
            integer: integer.map_or(I256::ZERO, |integer| signed(integer.bits, self.kinds.second.bits())),
            may_be_flushed: false,
            may_signal: false,
            marks: Marks::derived_from(self.operands),
        };
        for (index, float) in floats.iter().enumerate() {
            let number = format.decode(float.low());
            decoded.unflushed[index] = number;
            decoded.numbers[index] = flushed(format, denormals, number);
            decoded.may_be_flushed |= denormals != Denormals::Ieee && is_subnormal(format, float.low());
            decoded.may_signal |= may_signal(format, *float);
            let interval = float.interval(precision).map(|interval| as_seen(format, denormals, interval));
            decoded.intervals = decoded.intervals.zip(interval).map(|(mut all, interval)| {
                all[index] = interval;
                all
            });
        }
        decoded
    }

    fn change_sign(&self, operation: SignOp) -> Scalar {
        let value = self.operands[0];
        let sign_source = match operation {
            SignOp::FNeg => Scalar { open: value.open, ..Scalar::of(!value.bits) },
            SignOp::FAbs => Scalar::default(),
            SignOp::CopySign => self.operands[1],
        };
        let format = format_of(self.kinds.first);
        let sign = U256::from(format.sign());
        let may_be_far =
            operation == SignOp::CopySign && sign_source.open & sign != 0 && !format.decode(value.low()).is_nan();
        Scalar {
            bits: value.bits & !sign | sign_source.bits & sign,
            open: value.open & !sign | sign_source.open & sign,
            marks: value.marks | Marks::derived_from(&[sign_source]),
            bound: if may_be_far { Bound::default() } else { value.bound },
        }
    }

    fn is_in_class(&self) -> Scalar {
        let [value, mask] = [self.operands[0], self.operands[1]];
        let precision = precision_of(self.kinds.first);
        let mask = mask.bits.as_u32();
        let own = classes(precision, Scalar::of(value.bits));
        let possible = classes(precision, value);
        let is_open = possible & mask != 0 && possible & !mask != 0;
        Scalar { open: is_open.into(), ..Scalar::of(own & mask != 0) }.marked(Marks::derived_from(&[value]))
    }
}

fn may_signal(format: Format, float: Scalar) -> bool {
    format.decode(float.low()).is_nan() && (!float.bits | float.open).as_u64() & quiet_bit(format) != 0
}

/// An operand under a mode that says what becomes of it.
fn flushed(format: Format, denormals: Denormals, number: f64) -> f64 {
    match denormals {
        Denormals::PreserveSign => format.flush_unrounded(number),
        Denormals::PositiveZero if number != 0.0 && format.flush_unrounded(number) == 0.0 => 0.0,
        Denormals::PositiveZero | Denormals::Ieee | Denormals::Dynamic => number,
    }
}

/// What an operation may take an operand for.
fn as_seen(format: Format, denormals: Denormals, interval: Interval) -> Interval {
    let is_subnormal = |number: f64| number != 0.0 && format.flush_unrounded(number) == 0.0;
    let Interval { low, high } = interval;
    match denormals {
        Denormals::Ieee => interval,
        Denormals::PreserveSign | Denormals::PositiveZero if interval.is_point() => {
            Interval::point(flushed(format, denormals, low))
        }
        _ => Interval {
            low: if is_subnormal(low) && low > 0.0 { 0.0 } else { low },
            high: if is_subnormal(high) && high < 0.0 { 0.0 } else { high },
        },
    }
}

fn compare(predicate: FloatPredicate, operands: &Decoded) -> Scalar {
    let relations = |a: Interval, b: Interval| {
        let mut relations = FloatPredicate::empty();
        relations.set(FloatPredicate::LESS, a.low < b.high);
        relations.set(FloatPredicate::GREATER, a.high > b.low);
        relations.set(FloatPredicate::EQUAL, a.low <= b.high && b.low <= a.high);
        relations.set(FloatPredicate::UNORDERED, a.low.is_nan() || b.low.is_nan());
        relations
    };
    let [a, b, _] = operands.numbers.map(Interval::point);
    let possible = operands.intervals.map_or(FloatPredicate::all(), |[a, b, _]| relations(a, b));
    let is_open = predicate.intersects(possible) && !predicate.contains(possible);
    Scalar { open: is_open.into(), ..Scalar::of(predicate.contains(relations(a, b))) }.marked(operands.marks)
}

/// The bits in the masks of `llvm.is.fpclass` and `nofpclass`.
mod class {
    pub(super) const SIGNALLING_NAN: u32 = 1;
    pub(super) const QUIET_NAN: u32 = 1 << 1;
    /// The classes of larger numbers follow downward from the first, and upward from the second.
    pub(super) const NEGATIVE_ZERO: u32 = 1 << 5;
    pub(super) const POSITIVE_ZERO: u32 = 1 << 6;
    pub(super) const ALL: u32 = (1 << 10) - 1;
}

/// The classes that a float may be in.
pub(super) fn classes(precision: Precision, float: Scalar) -> u32 {
    let format = precision.format();
    let class_of = |number: f64| {
        let steps_from_zero = match number {
            0.0 => 0,
            _ if format.flush_unrounded(number) == 0.0 => 1,
            _ if number.is_finite() => 2,
            _ => 3,
        };
        if number.is_sign_negative() {
            class::NEGATIVE_ZERO >> steps_from_zero
        } else {
            class::POSITIVE_ZERO << steps_from_zero
        }
    };
    match float.interval(precision) {
        None => class::ALL,
        Some(Interval { low, .. }) if low.is_nan() => {
            let may_be_quiet = (float.bits | float.open).as_u64() & quiet_bit(format) != 0;
            let quiet = if may_be_quiet { class::QUIET_NAN } else { 0 };
            if may_signal(format, float) { quiet | class::SIGNALLING_NAN } else { quiet }
        }
        Some(Interval { low, high }) => 2 * class_of(high) - class_of(low),
    }
}
