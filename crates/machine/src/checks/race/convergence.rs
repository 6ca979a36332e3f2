//! When the lanes of a warp have last been together in a shuffle, a vote or the like.
//!
//! The ISA lets those order no memory. Cooperative groups still rely on one to keep a lane from overwriting what another
//! has read, and on a GPU it does.

use crate::model::Time;
use crate::registers::Mask;

/// With more sets of lanes, the one that has met longest ago is forgotten.
const MOST_MEETINGS: usize = 40;

#[derive(Default)]
pub(super) struct Convergence {
    /// Whether the warp has read memory since time last advanced for a meeting.
    pub(super) has_read: bool,
    /// Each set of lanes, with the time before which its accesses came before its last meeting. The newest is last.
    meetings: Vec<(Mask, Time)>,
}

impl Convergence {
    pub(super) fn meet(&mut self, lanes: Mask, time: Time) {
        self.meetings.retain(|&(earlier, _)| earlier & !lanes != 0);
        self.meetings.push((lanes, time));
        if self.meetings.len() > MOST_MEETINGS {
            self.meetings.remove(0);
        }
    }

    /// Whether some lanes have all been together since an access at this time.
    pub(super) fn have_met(&self, lanes: Mask, since: Time) -> bool {
        self.meetings.iter().any(|&(together, time)| lanes & !together == 0 && since < time)
    }
}
