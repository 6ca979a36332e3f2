//! `atomicrmw` and `cmpxchg`, and whether the order of the threads matters to them.

use super::{Memory, Pointer, order};
use crate::machine::AccessKind;
use crate::machine::guest::{Location, Thread};
use crate::verify::evaluate::Evaluator;
use crate::verify::float::{LaneKinds, is_subnormal};
use crate::verify::inputs::LoadedAs;
use crate::verify::operands::Operands;
use crate::verify::program::{Flags, FloatArithmetic, FloatOp, IntegerOp, LaneOp, Type};
use crate::verify::scalar::{Marks, Scalar, decode, encode};
use crate::verify::stop::Step;

/// Accesses that are all the same one of these give the same in any order.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CommutingAccess {
    Load,
    /// An operation that commutes, and whose result is not used.
    Update(LaneOp),
}

/// What is known of the atomic and volatile accesses to one address.
pub(super) struct AtomicHistory {
    /// `None` once a second thread has accessed it.
    only_thread: Option<u64>,
    /// `None` once the order of the accesses matters.
    only_access: Option<CommutingAccess>,
}

/// Additions of floats commute only nearly, for which their results are marked.
fn commutes(operation: LaneOp) -> bool {
    use IntegerOp::{Add, And, Or, SMax, SMin, Sub, UMax, UMin, Xor};
    matches!(
        operation,
        LaneOp::Integer(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax)
            | LaneOp::Float(FloatOp::Arithmetic(FloatArithmetic::FAdd | FloatArithmetic::FSub))
    )
}

impl Memory {
    /// Records an atomic or volatile access, which is `None` if it commutes with nothing. Returns whether more than one
    /// thread has made such an access to the address.
    pub(super) fn note_atomic(
        &mut self,
        thread: &Thread<'_, '_>,
        at: Location,
        access: Option<CommutingAccess>,
    ) -> bool {
        let first = AtomicHistory { only_thread: Some(thread.number()), only_access: access };
        let history = self.atomics.entry((at.owner, at.address)).or_insert(first);
        if history.only_access != access {
            history.only_access = None;
        }
        if history.only_thread != Some(thread.number()) {
            history.only_thread = None;
        }
        let is_contended = history.only_thread.is_none();
        if is_contended && history.only_access.is_none() {
            self.note_nondeterminism("the result depends on the order of atomic or volatile accesses");
        }
        is_contended
    }

    fn old_value(&mut self, thread: &mut Thread<'_, '_>, at: Location, ty: &Type) -> Vec<Scalar> {
        decode(ty, &self.peek(thread, at, ty.store_size as usize, Some(LoadedAs { ty, ranges: &[] })))
    }

    /// Returns the old value, and whether it was replaced.
    pub(super) fn compare_exchange(
        &mut self,
        thread: &mut Thread<'_, '_>,
        target: Pointer,
        operands: &Operands<'_>,
    ) -> Step<Vec<Scalar>> {
        let ty = operands.ty(1);
        let at = self.locate(thread, target, ty.store_size, AccessKind::Store)?;
        self.note_atomic(thread, at, None);
        let old = self.old_value(thread, at, ty)[0];
        let found = self.require_defined(old, "compares")?;
        let expected = self.require_defined(operands.scalar(1), "compares")?;
        let is_equal = found.bits == expected.bits;
        let new = if is_equal { operands.scalar(2) } else { old };
        self.put(thread, at, &encode(ty, &[new]), AccessKind::Atomic, order(operands.instruction));
        Ok(vec![old, Scalar::of(is_equal)])
    }

    /// Returns the old value.
    pub(super) fn read_modify_write(
        &mut self,
        thread: &mut Thread<'_, '_>,
        evaluator: &Evaluator<'_>,
        operation: LaneOp,
        target: Pointer,
        operands: &Operands<'_>,
    ) -> Step<Vec<Scalar>> {
        let instruction = operands.instruction;
        let ty = operands.ty(1);
        let kind = ty.kind();
        let at = self.locate(thread, target, ty.store_size, AccessKind::Store)?;
        let is_commuting = commutes(operation) && !instruction.has(Flags::RESULT_IS_USED);
        let is_contended = self.note_atomic(thread, at, is_commuting.then_some(CommutingAccess::Update(operation)));
        // Where the function flushes subnormal numbers, an atomic operation need not.
        let may_flush = instruction.has(Flags::MAY_FLUSH) || evaluator.denormals.of(kind).may_flush();
        let format = kind.format().filter(|_| operation != LaneOp::Exchange);

        let old = self.old_value(thread, at, ty);
        let mut new = Vec::new();
        for (&old, &operand) in old.iter().zip(operands.get(1)) {
            let result = evaluator.lane(operation, instruction.flags, &[old, operand], LaneKinds::uniform(kind))?.value;
            let is_approximate = format.is_some_and(|format| {
                let has_subnormal = [old, operand, result].iter().any(|float| is_subnormal(format, float.low()));
                is_contended || may_flush && has_subnormal
            });
            new.push(result.marked(Marks::APPROXIMATE.when(is_approximate)));
        }
        self.put(thread, at, &encode(ty, &new), AccessKind::Atomic, order(instruction));
        Ok(old)
    }
}
