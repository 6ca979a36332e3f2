//! Loads that a compiler may have hoisted above the choice of whether to use them.
//!
//! Such a read is recorded only for the lanes that use its value, so that a later write does not race with the others.
//! Until then it is followed through the registers. That never goes past a synchronisation, so the lanes are still
//! ordered as they were at the load.

use std::sync::Arc;

use super::shadow::Shadow;
use crate::exec::{Context, Flow, Op, Site};
use crate::registers::{Mask, Row, Slot, Value, mask_of};

/// With more, the oldest counts as used.
const MOST_READS: usize = 32;

/// The read of one word by each of some lanes.
#[derive(Clone)]
pub(super) struct Read {
    pub(super) shadow: Arc<Shadow>,
    pub(super) site: Site,
    /// Of the whole access.
    pub(super) offsets: Row,
    pub(super) bytes: u32,
    /// Which of its words this is, and the bytes of that which are not dead.
    pub(super) index: usize,
    pub(super) live_bytes: u8,
}

struct Followed {
    read: Read,
    /// The rows of the warp whose values come from it, each with the lanes in which they do.
    holders: Vec<(usize, Mask)>,
}

impl Followed {
    fn lanes_in(&self, context: &Context<'_>, slots: impl Iterator<Item = Slot>) -> Mask {
        let rows = slots.filter_map(|slot| context.row(slot));
        rows.flat_map(|row| self.holders.iter().filter(move |holder| holder.0 == row))
            .fold(0, |all, holder| all | holder.1)
    }

    fn release(&mut self, lanes: Mask, is_chosen: impl Fn(usize) -> bool) {
        self.holders.retain_mut(|(row, held)| {
            *held &= if is_chosen(*row) { !lanes } else { !0 };
            *held != 0
        });
    }

    /// Returns the lanes for which the operation uses the value.
    fn step(&mut self, context: &Context<'_>, op: &Op, all: Mask, active: Mask) -> Mask {
        let dataflow = &op.dataflow;
        let lanes_of = |values: &[Value]| self.lanes_in(context, values.iter().flat_map(|value| value.registers()));
        let reading = active
            & match dataflow.flow {
                Flow::Selects => {
                    let condition = context.frame().row(dataflow.reads[2].low);
                    let firsts = mask_of(|lane| condition[lane] != 0);
                    let [first, second, condition] = [0, 1, 2].map(|index| lanes_of(&dataflow.reads[index..=index]));
                    first & firsts | second & !firsts | condition
                }
                _ => lanes_of(&dataflow.reads) | lanes_of(&dataflow.passes),
            };
        let facts = &context.function.code.row_facts;
        let outlasts = |slot: Slot| slot.row().is_some_and(|row| facts[row].outlasts_synchronisation);
        let is_use = dataflow.flow == Flow::Uses || op.destinations().any(outlasts);
        let deciding = self.lanes_in(context, op.guard.map(|guard| guard.predicate).into_iter()) & all;
        let used = deciding | if is_use { reading } else { 0 };

        let is_among = |row: usize, slot: Slot| context.row(slot) == Some(row);
        self.release(used | if op.may_synchronise() { active } else { 0 }, |_| true);
        self.release(all, |row| dataflow.last_reads.iter().any(|&slot| is_among(row, slot)));
        self.release(active, |row| op.destinations().any(|slot| is_among(row, slot)));
        if reading & !used != 0 {
            self.holders
                .extend(op.destinations().filter_map(|slot| context.row(slot)).map(|row| (row, reading & !used)));
        }
        used
    }
}

/// The reads of one warp that are not recorded yet.
#[derive(Default)]
pub(super) struct Speculation(Vec<Followed>);

impl Speculation {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Follows a read from the row that it has loaded. Returns one that can be followed no longer, with its lanes.
    pub(super) fn add(&mut self, read: Read, row: usize, lanes: Mask) -> Option<(Read, Mask)> {
        self.0.push(Followed { read, holders: vec![(row, lanes)] });
        let oldest = (self.0.len() > MOST_READS).then(|| self.0.remove(0))?;
        Some((oldest.read, oldest.holders.iter().fold(0, |all, holder| all | holder.1)))
    }

    /// Before an operation runs. Calls `record` for each read whose value it uses, with the lanes that do.
    pub(super) fn step(
        &mut self,
        context: &Context<'_>,
        op: &Op,
        all: Mask,
        active: Mask,
        mut record: impl FnMut(&Read, Mask),
    ) {
        self.0.retain_mut(|followed| {
            let used = followed.step(context, op, all, active);
            if used != 0 {
                record(&followed.read, used);
            }
            !followed.holders.is_empty()
        });
    }
}
