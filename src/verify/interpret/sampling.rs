//! Bounds the results of a pure function that the interpreter does not see into: one of libdevice's, or a stub.
//!
//! It is called at each corner of its operands' intervals, and last with the operands themselves. Its own error is added.

use ethnum::U256;

use crate::machine::float::Rounding;
use crate::verify::float::Spread;
use crate::verify::program::{Accuracy, Kind, Precision};
use crate::verify::scalar::{Marks, Scalar, bits_between, ones};
use crate::verify::transit::Transit;

/// With more operands that have an error, the results have no bound.
const MOST_OPEN_OPERANDS: usize = 4;

pub(super) struct Sampling {
    accuracy: Accuracy,
    /// The scalars of the operands of each call that is still to be made. The next is last.
    calls: Vec<Vec<Scalar>>,
    /// Those of the results at each corner so far.
    results: Vec<Vec<Scalar>>,
    has_bound: bool,
    /// Whether an infinite result may be one that has overflowed.
    may_overflow: bool,
    marks: Marks,
    /// For a result that is a copy of operands.
    operands: Transit,
}

/// The same bits, as if nothing about them were open.
pub(super) fn exact(scalar: Scalar) -> Scalar {
    Scalar::of(scalar.bits).marked(scalar.marks & (Marks::ADDRESS | Marks::BASED_ON))
}

/// The lowest and the highest that an operand may be. `None` if the function's results there tell nothing.
fn ends(operand: Scalar, kind: Kind, accuracy: &Accuracy) -> Option<[Scalar; 2]> {
    let Some(precision) = kind.precision().or(operand.bound.precision.filter(|_| operand.open != 0)) else {
        return (operand.open == 0).then(|| [exact(operand); 2]);
    };
    let mut ends = [exact(operand); 2];
    for (shift, field) in operand.fields(precision, kind.bits()) {
        let interval = field.interval(precision)?.widened(precision, accuracy.operand_ulps);
        if !interval.is_narrow_for(accuracy.course) {
            return None;
        }
        for (end, number) in ends.iter_mut().zip([interval.low, interval.high]).filter(|_| !interval.is_point()) {
            let bits = U256::from(precision.format().encode(number, Rounding::NearestEven));
            end.bits = end.bits & !(ones(precision.bits()) << shift) | bits << shift;
        }
    }
    Some(ends)
}

impl Sampling {
    pub(super) fn new(operands: &[(Scalar, Kind)], accuracy: Accuracy) -> Self {
        let own: Vec<_> = operands.iter().map(|&(scalar, _)| exact(scalar)).collect();
        let all_ends: Option<Vec<_>> = operands.iter().map(|&(scalar, kind)| ends(scalar, kind, &accuracy)).collect();
        let differs = |(_, [low, high]): &(usize, [Scalar; 2])| low.bits != high.bits;
        let open = all_ends.map(|all| all.into_iter().enumerate().filter(differs).collect::<Vec<_>>());
        let open = open.filter(|open| open.len() <= MOST_OPEN_OPERANDS);

        let mut calls = vec![own];
        if let Some(open) = open.as_ref().filter(|open| !open.is_empty()) {
            for choice in 0..1 << open.len() {
                let mut corner = calls[0].clone();
                for (bit, &(index, ends)) in open.iter().enumerate() {
                    corner[index] = ends[choice >> bit & 1];
                }
                calls.push(corner);
            }
        }
        let mut transit = Transit::default();
        let mut marks = Marks::empty();
        let mut may_overflow = true;
        for &(scalar, kind) in operands {
            transit.note(scalar, kind.bits());
            marks |= Marks::FROZEN.when(scalar.open != 0 && scalar.has(Marks::UNDEFINED));
            let number = kind.format().map_or(1.0, |format| format.decode(scalar.low()));
            may_overflow &= number.is_finite() && number != 0.0;
        }
        Self { accuracy, calls, results: Vec::new(), has_bound: open.is_some(), may_overflow, marks, operands: transit }
    }

    /// Those of the call that is to be made now.
    pub(super) fn operands(&self) -> &[Scalar] {
        self.calls.last().expect("the last call ends it")
    }

    /// Takes the results of that call. Returns whether it was at a corner, so that there is another to make.
    pub(super) fn goes_on_after(&mut self, results: &[Scalar]) -> bool {
        let is_corner = self.calls.len() > 1;
        if is_corner {
            self.calls.pop();
            self.results.push(results.to_vec());
        }
        is_corner
    }

    /// Bounds a scalar of the last call's results. One that is an integer may hold floats of a precision.
    pub(super) fn bounded(&self, index: usize, result: Scalar, kind: Kind, packed: Option<Precision>) -> Scalar {
        let width = kind.bits();
        let Some(precision) = kind.precision().or(packed.filter(|precision| width.is_multiple_of(precision.bits())))
        else {
            return self.bounded_integer(index, result, kind).marked(self.marks);
        };
        let format = precision.format();
        let mut bounded = result;
        for (shift, field) in result.fields(precision, width) {
            let number = format.decode(field.low());
            let at_corners: Vec<_> =
                self.results.iter().map(|all| format.decode((all[index].bits >> shift).as_u64())).collect();
            let mut spread = Spread::exact(number);
            spread.include_corners(&at_corners);
            spread.add_error(&self.accuracy, precision, self.may_overflow);
            if !self.has_bound {
                spread.give_up();
            }
            bounded.widen_field(shift, spread.into_scalar(precision, true));
        }
        bounded.marked(self.marks)
    }

    fn bounded_integer(&self, index: usize, result: Scalar, kind: Kind) -> Scalar {
        if !self.has_bound {
            return result.opened(kind.bits()).marked(Marks::APPROXIMATE);
        }
        let changed = self.results.iter().fold(U256::ZERO, |changed, all| changed | all[index].bits ^ result.bits);
        let as_copy = self.operands.recognise(result, kind);
        match changed {
            _ if changed == 0 => result,
            _ if changed & !as_copy.open == 0 => as_copy,
            _ => Scalar { open: result.open | bits_between(changed, U256::ZERO), ..result }.marked(Marks::APPROXIMATE),
        }
    }
}
