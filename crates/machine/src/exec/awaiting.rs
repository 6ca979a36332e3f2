//! Instructions that block until another warp has done something, and that are no barrier.

use super::cluster::Cluster;
use super::{Control, Executor, Fallible, Grid, Group};
use crate::fault::Wait;
use crate::registers::first_lane;

type Test = Box<dyn Fn(&mut Executor<'_>, usize) -> Fallible<bool> + Send + Sync>;

/// What lanes wait for. They test it again whenever another warp may have met it.
pub(crate) struct Condition {
    pub(crate) wait: Wait,
    /// It gets one of the lanes, and changes nothing.
    pub(crate) holds: Test,
}

impl Executor<'_> {
    pub(super) fn await_condition(&mut self, condition: &Condition, group: Group) -> Fallible {
        if (condition.holds)(self, first_lane(group.lanes))? {
            self.warp.resume(group.next(group.lanes));
        } else {
            self.warp.waiting.push(group);
            self.cluster.has_awaiting = true;
        }
        Ok(())
    }

    /// For a change that may meet a condition.
    pub(super) fn wake_awaiting(&mut self) {
        self.note_change();
        self.cluster.has_arrival |= self.cluster.has_awaiting;
    }
}

impl Cluster {
    pub(super) fn retry_awaiting(&mut self, grid: &Grid<'_>) {
        if !std::mem::take(&mut self.state.has_awaiting) {
            return;
        }
        for warp in &mut self.warps {
            while let Some(index) =
                warp.waiting.iter().position(|&group| matches!(grid.control(group), Control::Await(_)))
            {
                let group = warp.waiting.remove(index);
                warp.resume(group);
            }
        }
    }
}
