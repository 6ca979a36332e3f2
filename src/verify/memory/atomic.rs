//! `atomicrmw` and `cmpxchg`, and whether the order of the threads matters to them.

use super::{Memory, Pointer, strength};
use crate::machine::guest::{Location, Thread};
use crate::machine::{AccessKind, Space};
use crate::verify::doubt::DoubtKind;
use crate::verify::evaluate::Evaluator;
use crate::verify::float::{LaneKinds, either};
use crate::verify::inputs::LoadedAs;
use crate::verify::operands::Operands;
use crate::verify::program::{DenormalMode, DenormalModes, Denormals, Flags, IntegerOp, LaneOp, Type};
use crate::verify::scalar::{Marks, Scalar};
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
    /// The time of the last read-modify-write.
    last_update: Option<u32>,
}

fn commutes(operation: LaneOp) -> bool {
    use IntegerOp::{Add, And, Or, SMax, SMin, Sub, UMax, UMin, Xor};
    matches!(operation, LaneOp::Integer(Add | Sub | And | Or | Xor | SMin | SMax | UMin | UMax))
}

impl Memory<'_> {
    /// Records an atomic or volatile access, which is `None` if it commutes with nothing.
    pub(super) fn note_atomic(&mut self, thread: &Thread<'_, '_>, at: Location, access: Option<CommutingAccess>) {
        if at.space == Space::Local {
            return;
        }
        let first = AtomicHistory { only_thread: Some(thread.number()), only_access: access, last_update: None };
        let history = self.atomics.entry((at.owner, at.address)).or_insert(first);
        if history.only_access != access {
            history.only_access = None;
        }
        if history.only_thread != Some(thread.number()) {
            history.only_thread = None;
        }
        if history.only_thread.is_none() && history.only_access.is_none() {
            self.doubt(DoubtKind::Order, "its result depends on the order of atomic or volatile accesses");
        }
    }

    /// Whether threads have met at an atomic or volatile access.
    pub(in crate::verify) fn has_contention(&self) -> bool {
        self.atomics.values().any(|history| history.only_thread.is_none())
    }

    /// The global addresses at which threads have met, and which a read-modify-write has written last, each with that.
    pub(in crate::verify) fn contended_updates(&self) -> impl Iterator<Item = (u64, u32)> {
        let contended =
            self.atomics.iter().filter(|&(&(owner, _), history)| owner == 0 && history.only_thread.is_none());
        contended.filter_map(|(&(_, address), history)| {
            let store = self.shadow.get(0, address).store.filter(|store| Some(store.time) == history.last_update)?;
            Some((address, store.instruction))
        })
    }

    fn old_value(&mut self, thread: &mut Thread<'_, '_>, at: Location, ty: &Type) -> Vec<Scalar> {
        let bytes = self.peek(thread, at, ty.store_size as usize, None, Some(LoadedAs { ty, promises: None }));
        self.decode_at(at, ty, &bytes)
    }

    fn update(&mut self, thread: &mut Thread<'_, '_>, at: Location, operands: &Operands<'_>, new: &[Scalar]) {
        let bytes = self.encode_to_store(operands.ty(1), new);
        self.put(thread, at, &bytes, AccessKind::Atomic, strength(operands.instruction));
        self.atomics.entry((at.owner, at.address)).and_modify(|history| history.last_update = Some(self.time));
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
        let expected = operands.scalar(1);
        // A loop that hands back what it has loaded succeeds, whatever the error of that is.
        let is_same_value = old.bits == expected.bits && old.open == expected.open && !old.is_undefined();
        if !is_same_value {
            self.require_defined(old, "compares")?;
            self.require_defined(expected, "compares")?;
        }
        let is_equal = old.bits == expected.bits;
        let new = if is_equal { operands.scalar(2) } else { old };
        self.update(thread, at, operands, &[new]);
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
        self.note_atomic(thread, at, is_commuting.then_some(CommutingAccess::Update(operation)));

        let old = self.old_value(thread, at, ty);
        let mut new = Vec::new();
        for (&old, &operand) in old.iter().zip(operands.get(1)) {
            let under = |denormals: DenormalModes| {
                let evaluator = Evaluator { denormals, ..*evaluator };
                Ok(evaluator.lane(operation, instruction, &[old, operand], LaneKinds::uniform(kind))?.value)
            };
            let result = under(evaluator.denormals)?;
            // Where the function flushes subnormal numbers, an atomic operation need not.
            let may_flush = instruction.has(Flags::MAY_FLUSH) || evaluator.denormals.of(kind).may_flush();
            new.push(match kind.precision().filter(|_| may_flush && operation != LaneOp::Exchange) {
                Some(precision) if !result.has(Marks::POISON) => {
                    let mode = DenormalMode::uniform(Denormals::Dynamic);
                    let either_way = under(DenormalModes { general: mode, float: mode })?;
                    either(precision, result, either_way).marked(result.marks)
                }
                _ => result,
            });
        }
        self.update(thread, at, operands, &new);
        Ok(old)
    }
}
