//! The values that a float may have, and those that a result computed from it may have.

use ethnum::U256;

use super::{NEAREST, any_nan, magnitude};
use crate::verify::bound::Bound;
use crate::verify::program::{Accuracy, Course, Precision};
use crate::verify::scalar::{Marks, Scalar, bits_between};

/// What counts as a small part of a number, or of 1.
const SMALL: f64 = 1.0 / 16.0;

/// Both ends are floats of the value's precision. Those of a NaN are NaNs, and -0 is below +0.
#[derive(Clone, Copy, Default)]
pub(in crate::verify) struct Interval {
    pub(in crate::verify) low: f64,
    pub(in crate::verify) high: f64,
}

/// The nearest float of a precision.
pub(super) fn rounded(precision: Precision, number: f64) -> f64 {
    match precision {
        Precision::Double => number,
        Precision::Single => f64::from(number as f32),
        _ => precision.format().decode(precision.format().encode(number, NEAREST)),
    }
}

pub(super) fn smallest_normal(precision: Precision) -> f64 {
    libm::ldexp(1.0, 1 - precision.largest_exponent())
}

/// The distance from a number to the next float that is larger in size.
fn ulp(precision: Precision, number: f64) -> f64 {
    let exponent = libm::ilogb(number.abs().max(smallest_normal(precision)));
    libm::ldexp(1.0, exponent.saturating_sub(precision.digits() - 1))
}

impl Interval {
    pub(super) fn point(number: f64) -> Self {
        Self { low: number, high: number }
    }

    pub(in crate::verify) fn is_point(self) -> bool {
        self.low.to_bits() == self.high.to_bits()
    }

    /// Whether it has numbers on both sides of zero.
    pub(super) fn spans_zero(self) -> bool {
        self.low < 0.0 && self.high > 0.0
    }

    pub(super) fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Takes in some more floats at each end.
    pub(in crate::verify) fn widened(self, precision: Precision, ulps: f64) -> Self {
        if ulps == 0.0 || !self.magnitude().is_finite() || self.low.is_nan() {
            return self;
        }
        let moved = |end: f64, ulps: f64| rounded(precision, end + ulps * ulp(precision, end));
        Self { low: moved(self.low, -ulps), high: moved(self.high, ulps) }
    }

    /// Whether a function's results at its ends tell what those within it are.
    pub(in crate::verify) fn is_narrow_for(self, course: Course) -> bool {
        let width = self.high - self.low;
        match course {
            _ if self.is_point() || width == 0.0 => true,
            Course::Smooth => width <= SMALL * self.magnitude().max(1.0) && width.is_finite(),
            Course::Periodic => width <= SMALL,
            Course::Irregular => false,
        }
    }
}

/// Each way to take one end of every interval. There is none if all are points.
pub(super) fn corners(intervals: [Interval; 3]) -> impl Iterator<Item = [f64; 3]> {
    let wide = (0..3).filter(|&index| !intervals[index].is_point()).fold(0u8, |mask, index| mask | 1 << index);
    let choices = (0..=wide).filter(move |&choice| wide != 0 && choice & !wide == 0);
    choices.map(move |choice| {
        [0, 1, 2].map(|index| if choice >> index & 1 == 0 { intervals[index].low } else { intervals[index].high })
    })
}

/// How far the results that are allowed lie from the interpreter's own.
#[derive(Clone, Copy)]
pub(in crate::verify) struct Spread {
    own: f64,
    radius: f64,
    has_both_zeros: bool,
}

impl Spread {
    pub(in crate::verify) fn exact(own: f64) -> Self {
        Self { own, radius: 0.0, has_both_zeros: false }
    }

    pub(in crate::verify) fn include(&mut self, other: f64) {
        if other == self.own {
            self.has_both_zeros |= other.to_bits() != self.own.to_bits();
        } else if other.is_nan() != self.own.is_nan() {
            self.give_up();
        } else if !other.is_nan() {
            self.radius = self.radius.max((other - self.own).abs().next_up());
        }
    }

    /// Allows any float.
    pub(in crate::verify) fn give_up(&mut self) {
        self.radius = f64::INFINITY;
    }

    pub(super) fn add(&mut self, error: f64) {
        self.radius += error;
    }

    /// For a function that may turn, from its results at the corners of narrow intervals.
    pub(in crate::verify) fn include_corners(&mut self, results: &[f64]) {
        results.iter().for_each(|&result| self.include(result));
        let own = self.own;
        let has_turned = results.iter().all(|&result| result < own) || results.iter().all(|&result| result > own);
        if has_turned && !results.is_empty() {
            let may_have_pole =
                results.iter().all(|result| result.abs() < own.abs()) && self.radius > SMALL * own.abs();
            self.radius *= if may_have_pole { f64::INFINITY } else { 2.0 };
        }
    }

    /// The interpreter's result and another may each have the whole error.
    pub(in crate::verify) fn add_error(&mut self, accuracy: &Accuracy, precision: Precision, may_overflow: bool) {
        if accuracy.is_exact() || self.own.is_nan() {
            return;
        }
        if self.own.is_infinite() {
            // Another result may be just below the point at which this one has overflowed.
            self.radius += if may_overflow { f64::INFINITY } else { 0.0 };
            return;
        }
        let size = self.own.abs() + self.radius;
        let flushed = if size < 2.0 * smallest_normal(precision) { smallest_normal(precision) } else { 0.0 };
        self.radius +=
            2.0 * (accuracy.ulps * ulp(precision, size) + accuracy.relative * size + accuracy.absolute + flushed);
    }

    /// `may_signal` is for a NaN, as in [`any_nan`].
    pub(in crate::verify) fn into_scalar(self, precision: Precision, may_signal: bool) -> Scalar {
        let format = precision.format();
        let bits_of = |number: f64| U256::from(format.encode(number, NEAREST));
        let exact = if self.own.is_nan() { any_nan(precision, may_signal) } else { Scalar::of(bits_of(self.own)) };
        if self.radius == 0.0 {
            return if self.has_both_zeros { either_zero(precision, exact) } else { exact };
        }
        let bound = Bound::new(precision, self.radius);
        let Interval { low, high } = around(precision, self.own, bound.radius.get());
        let marks = Marks::APPROXIMATE;
        if low.is_finite() && high.is_finite() {
            let sign = if low <= 0.0 && high >= 0.0 { U256::from(format.sign()) } else { U256::ZERO };
            Scalar { open: bits_between(bits_of(low), bits_of(high)) | sign, bound, marks, ..exact }
        } else {
            Scalar { bound: Bound::new(precision, f64::INFINITY), marks, ..exact.opened(precision.bits()) }
        }
    }
}

fn around(precision: Precision, centre: f64, radius: f64) -> Interval {
    Interval { low: rounded(precision, centre - radius), high: rounded(precision, centre + radius) }
}

/// Lets a float that is exactly zero have either sign. Any other stays as it is.
pub(in crate::verify) fn either_zero(precision: Precision, float: Scalar) -> Scalar {
    if float.open != 0 || magnitude(precision.format(), float.low()) != 0 {
        return float;
    }
    let bound = Bound { precision: Some(precision), ..float.bound };
    Scalar { open: precision.format().sign().into(), bound, ..float }
}

impl Scalar {
    /// The values that it may have as a float. `None` if those are both NaNs and numbers, or have no bound.
    pub(in crate::verify) fn interval(self, precision: Precision) -> Option<Interval> {
        let format = precision.format();
        let number = format.decode(self.low());
        if self.open == 0 {
            return Some(Interval::point(number));
        }
        if self.bound.precision == Some(precision) {
            return match self.bound.radius.get() {
                f64::INFINITY => None,
                _ if !number.is_finite() => Some(Interval::point(number)),
                0.0 if number == 0.0 => Some(Interval { low: -0.0, high: 0.0 }),
                radius => Some(around(precision, number, radius)),
            };
        }
        let open = self.open.as_u64();
        let least = format.decode(magnitude(format, self.low() & !open));
        let most = format.decode(magnitude(format, self.low() | open));
        match (open & format.sign() != 0, number.is_sign_negative()) {
            _ if number.is_nan() && self.open & !any_nan(precision, true).open == 0 => Some(Interval::point(number)),
            _ if !most.is_finite() => None,
            (true, _) => Some(Interval { low: -most, high: most }),
            (false, true) => Some(Interval { low: -most, high: -least }),
            (false, false) => Some(Interval { low: least, high: most }),
        }
    }

    /// Whether a correct compilation may give these bits for it.
    pub(in crate::verify) fn allows(self, other: U256) -> bool {
        let is_within_bound = |precision: Precision| {
            let own = precision.format().decode(self.low());
            let other = precision.format().decode(other.as_u64());
            let radius = self.bound.radius.get();
            radius.is_infinite() || own.is_nan() && other.is_nan() || own == other || (own - other).abs() <= radius
        };
        (self.bits ^ other) & !self.open == 0 && self.bound.precision.is_none_or(is_within_bound)
    }

    /// Whether approximate arithmetic has left it so open that a wrong value could hide in it.
    pub(in crate::verify) fn is_loose(self) -> bool {
        let is_wide = |precision: Precision| {
            let size = precision.format().decode(self.low()).abs();
            self.bound.radius.get() >= SMALL * if size.is_finite() { size.max(1.0) } else { 1.0 }
        };
        self.open != 0
            && self.has(Marks::APPROXIMATE)
            && !self.has(Marks::UNDEFINED)
            && self.bound.precision.is_none_or(is_wide)
    }
}
