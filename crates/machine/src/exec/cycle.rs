//! Whether the operations of a polling loop do the same again, although some registers have changed.
//!
//! A row **varies** if it differs from one pass to the next, or holds a time, or is computed from such a row. The loop is
//! sure to repeat if nothing that varies reaches memory, an address or another lane, and if a branch on such a value
//! only chooses between computations and pauses that meet again. Backing off is of that kind, and giving up is not.

use std::ops::{Range, RangeInclusive};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Control, Flow, Op, Program};
use crate::registers::{Slot, Value};

/// Operations that have run in a row.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Executed {
    pub(super) function: u32,
    /// The first row of the frame.
    pub(super) base: u32,
    pub(super) operations: RangeInclusive<u32>,
}

/// One operation in one frame.
#[derive(Clone, Copy)]
struct Step<'p> {
    ops: &'p [Op],
    pc: usize,
    base: usize,
}

impl Step<'_> {
    /// The rows of the warp's registers that some values have.
    fn rows(self, values: &[Value]) -> impl Iterator<Item = usize> {
        values.iter().flat_map(|value| value.registers()).filter_map(Slot::row).map(move |row| self.base + row)
    }

    fn writes(self, op: &Op) -> impl Iterator<Item = usize> {
        self.rows(&op.dataflow.writes)
    }
}

/// `changed` has the rows that differ between the start and the end of the cycle.
pub(super) fn repeats(program: &dyn Program, executed: &FxHashSet<Executed>, changed: Vec<usize>) -> bool {
    let mut pending = changed;
    let mut readers = FxHashMap::<usize, Vec<Step<'_>>>::default();
    for Executed { function, base, operations } in executed {
        let ops = &program.function(*function).code.ops[..];
        for step in operations.clone().map(|pc| Step { ops, pc: pc as usize, base: *base as usize }) {
            let op = &ops[step.pc];
            let guard = op.guard.map(|guard| Value::narrow(guard.predicate));
            let read = step.rows(&op.dataflow.reads).chain(step.rows(&op.dataflow.passes));
            read.chain(step.rows(guard.as_slice())).for_each(|row| readers.entry(row).or_default().push(step));
            if matches!(op.dataflow.flow, Flow::Time) {
                pending.extend(step.writes(op));
            }
        }
    }
    while let Some(row) = pending.pop() {
        for step in readers.remove(&row).unwrap_or_default() {
            // All that such a branch may skip varies too.
            let Some(affected) = region(step.ops, step.pc) else { return false };
            pending.extend(step.ops[affected].iter().flat_map(|op| step.writes(op)));
        }
    }
    true
}

/// The least run of operations that holds this one and is left only at its end. `None` if any of them does more than
/// compute, pause or branch.
fn region(ops: &[Op], pc: usize) -> Option<Range<usize>> {
    let mut region = pc..pc + 1;
    let mut unseen = vec![pc];
    while let Some(pc) = unseen.pop() {
        match &ops[pc].action {
            Action::Control(control) => {
                let Control::Branch(target) = **control else { return None };
                let wider = region.start.min(target as usize)..region.end.max(target as usize);
                unseen.extend((wider.start..region.start).chain(region.end..wider.end));
                region = wider;
            }
            _ if matches!(ops[pc].dataflow.flow, Flow::Uses) => return None,
            _ => {}
        }
    }
    Some(region)
}
