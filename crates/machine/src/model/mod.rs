//! The memory consistency model of chapter 8 of the PTX ISA, with vector clocks.
//!
//! [`Causality`] says what each thread is ordered after. The search for races and the choice of stale values each keep
//! one. All of it is bounded, and whatever is forgotten counts as ordered. So a race or a stale value may be missed, and
//! none is made up.

mod causality;
mod clock;
mod knowledge;
mod scoped;
mod stale;

pub(crate) use causality::{Causality, Word};
pub(crate) use clock::{Actor, Clock, Time};
pub(crate) use knowledge::{Knowledge, Message, Written};
pub(crate) use stale::{Histories, StaleLoads};

/// Something that only grows, and whose copies share their memory.
pub(crate) trait Join: Clone + Default {
    /// Whether it has all that the other has. A wrong `false` costs only time.
    fn covers(&self, other: &Self) -> bool;

    /// At least all that either has.
    fn union(&self, other: &Self) -> Self;

    fn join(&mut self, other: &Self) {
        if !self.covers(other) {
            *self = if other.covers(self) { other.clone() } else { self.union(other) };
        }
    }
}
