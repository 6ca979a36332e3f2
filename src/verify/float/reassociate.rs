//! The error that `reassoc` allows. A sum of n terms in any order is within (n - 1) u Σ|x| of the exact one, where u is
//! the unit roundoff (Higham, "Accuracy and Stability of Numerical Algorithms", section 4.2). Products and quotients
//! distribute over the terms.

use super::interval::Interval;
use crate::verify::bound::{Bound, Coarse};
use crate::verify::program::{FloatArithmetic as Op, Precision};
use crate::verify::scalar::Scalar;

/// An expression whose operations may be done in any order.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    precision: Precision,
    operations: u16,
    /// Its value if every term were positive.
    magnitude: f64,
    is_whole: bool,
}

/// The result of one more operation, and what that adds to the errors of its operands.
pub(super) struct Reassociated {
    pub(super) terms: Terms,
    pub(super) error: f64,
}

impl Terms {
    pub(super) fn of(precision: Precision, float: Scalar, interval: Interval) -> Self {
        let Bound { operations, magnitude, is_whole, .. } = float.bound;
        if operations > 0 && float.bound.precision == Some(precision) {
            return Self { precision, operations, magnitude: magnitude.get(), is_whole };
        }
        let is_whole = interval.low == interval.high && interval.low.fract() == 0.0;
        let magnitude = if interval.low.is_nan() { f64::INFINITY } else { interval.magnitude() };
        Self { precision, operations: 0, magnitude, is_whole }
    }

    pub(super) fn attach_to(self, float: &mut Scalar) {
        let Self { precision, operations, magnitude, is_whole } = self;
        float.bound = Bound {
            precision: Some(precision),
            operations,
            magnitude: Coarse::above(magnitude),
            is_whole,
            ..float.bound
        };
    }

    /// How far apart the results of two orders can be. Small whole numbers give the same in any.
    fn error(self) -> f64 {
        let roundoff = libm::ldexp(1.0, -self.precision.digits());
        if self.is_whole && self.magnitude * roundoff <= 1.0 {
            0.0
        } else if self.operations == u16::MAX || self.magnitude >= libm::ldexp(1.0, self.precision.largest_exponent()) {
            f64::INFINITY
        } else {
            2.0 * f64::from(self.operations) * roundoff * self.magnitude
        }
    }

    fn joined(self, other: Self, magnitude: f64) -> Self {
        let operations = self.operations.saturating_add(other.operations).saturating_add(1);
        Self { operations, magnitude, is_whole: self.is_whole && other.is_whole, ..self }
    }

    fn sum(self, other: Self) -> Reassociated {
        let terms = self.joined(other, self.magnitude + other.magnitude);
        let error = terms.error() - self.error() - other.error();
        Reassociated { terms, error: if error.is_nan() { f64::INFINITY } else { error.max(0.0) } }
    }

    /// In another order, factors that are not moderate may overflow or vanish before they meet the rest.
    fn product(self, other: Self) -> Reassociated {
        let terms = self.joined(other, self.magnitude * other.magnitude);
        let limit = moderate_limit(self.precision);
        let sizes = [self.magnitude, other.magnitude, terms.magnitude];
        let may_vanish =
            sizes.iter().any(|&size| size < limit.recip()) && self.magnitude != 0.0 && other.magnitude != 0.0;
        let error = match sizes.iter().all(|&size| size <= limit) {
            true => terms.error() + if may_vanish { 4.0 * limit.recip() } else { 0.0 },
            false => f64::INFINITY,
        };
        Reassociated { terms, error }
    }
}

/// The product of two numbers between this and its reciprocal is a normal number.
pub(super) fn moderate_limit(precision: Precision) -> f64 {
    libm::ldexp(1.0, precision.largest_exponent() / 2)
}

/// `None` for an operation that is part of no such expression.
pub(super) fn reassociate(operation: Op, [a, b, c]: [Terms; 3], divisor: Interval) -> Option<Reassociated> {
    Some(match operation {
        Op::FAdd | Op::FSub => a.sum(b),
        Op::FMul => a.product(b),
        Op::FDiv => {
            let magnitude = divisor.low.abs().min(divisor.high.abs()).recip();
            a.product(Terms { magnitude, operations: b.operations.saturating_add(1), is_whole: false, ..b })
        }
        Op::Fma | Op::FMulAdd => {
            let product = a.product(b);
            let sum = product.terms.sum(c);
            Reassociated { error: product.error + sum.error, ..sum }
        }
        _ => return None,
    })
}
