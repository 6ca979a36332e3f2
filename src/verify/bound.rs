//! The bound on the error of a float: how far another correct compilation may be from the interpreter's value.

use super::program::Precision;

/// A number that is not negative, rounded up to the high word of an `f64`. Each byte of memory has room for such ones.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Coarse(u32);

impl Coarse {
    /// A NaN counts as infinite.
    pub(super) fn above(number: f64) -> Self {
        let number = if number.is_nan() { f64::INFINITY } else { number.abs() };
        Self(number.to_bits().div_ceil(1 << 32) as u32)
    }

    pub(super) fn get(self) -> f64 {
        f64::from_bits(u64::from(self.0) << 32)
    }
}

/// Says that a value is one or more floats side by side, and that each with open bits is near what its bits say.
///
/// An infinite radius allows any float. Under a finite one, a NaN allows any NaN, and a zero both zeros.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Bound {
    /// Without one, nothing is known but which bits are open.
    pub(super) precision: Option<Precision>,
    pub(super) radius: Coarse,
    /// The rest is for the result of operations with `reassoc`: how many those are, the sum of the sizes of their terms,
    /// and whether all terms are whole numbers.
    pub(super) operations: u16,
    pub(super) magnitude: Coarse,
    pub(super) is_whole: bool,
}

impl Bound {
    pub(super) fn new(precision: Precision, radius: f64) -> Self {
        Self { precision: Some(precision), radius: Coarse::above(radius), ..Self::default() }
    }

    /// One that holds for the floats of both, if they have the same precision.
    pub(super) fn join(self, other: Self) -> Self {
        match self.precision {
            Some(precision) if other.precision == self.precision => {
                Self::new(precision, self.radius.max(other.radius).get())
            }
            _ => Self::default(),
        }
    }
}
