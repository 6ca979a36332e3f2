//! Records which instructions some thread has run.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;

use crate::exec::{Context, Fallible, Follower, Grid, Observer, Op, Site, Warp};
use crate::memory::lock;
use crate::registers::Mask;

/// It adds what it has seen to the launch's set when it is dropped.
pub(super) struct Recorder {
    own: FxHashSet<Site>,
    launch: Arc<Mutex<FxHashSet<Site>>>,
}

impl Recorder {
    pub(super) fn new(launch: Arc<Mutex<FxHashSet<Site>>>) -> Self {
        Self { own: FxHashSet::default(), launch }
    }
}

impl Observer for Recorder {
    fn start(&mut self, _grid: &Grid<'_>, warps: &[Warp]) {
        warps.iter().for_each(|warp| warp.follow(Follower::Coverage, true));
    }

    fn operation(&mut self, _context: &Context<'_>, op: &Op, _lanes: Mask, active: Mask) -> Fallible {
        if op.starts_instruction && active != 0 {
            self.own.insert(op.site);
        }
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        lock(&self.launch).extend(self.own.drain());
    }
}
