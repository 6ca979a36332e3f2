//! Happens-before, as the PTX memory model builds it from release, acquire and fences, and the check for races.
//!
//! Two scopes are told apart: near, which is the block or cluster, and far, which is the GPU or the system.

use super::locate::byte_of;
use super::{Access, AccessKind, Executor};
use crate::diagnostic::Rule;
use crate::machine::memory::{Allocation, Space, touched};
use crate::machine::race::{Clock, Known, Record};
use crate::machine::registers::{LANES, Mask, first_lane, lanes};

#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub(crate) acquires: bool,
    pub(crate) releases: bool,
    pub(crate) is_far: bool,
}

/// What one thread is ordered after. The pairs are for the near and the far scope.
#[derive(Default)]
pub(super) struct View {
    pub(super) known: Clock,
    /// What it knew at its last fence, which its relaxed writes release.
    fenced: [Clock; 2],
    /// What its relaxed reads have met, which its next fence acquires.
    seen: [Clock; 2],
}

impl Executor<'_> {
    /// All that a lane knows and has done. The cluster's time must advance before the lane does more.
    fn history(&self, lane: usize) -> Clock {
        let Some(view) = self.warp.views.get(lane) else { return Clock::default() };
        let (mut clock, thread) = (view.known.clone(), self.thread(lane));
        clock.include(thread..thread + 1, self.cluster.now + 1);
        clock
    }

    /// What a lane knew and had done at its last fence.
    pub(super) fn fenced(&self, lane: usize) -> Clock {
        self.warp.views.get(lane).map(|view| view.fenced[0].clone()).unwrap_or_default()
    }

    fn learn(&mut self, lane: usize, clock: &Clock) {
        if let Some(view) = self.warp.views.get_mut(lane) {
            view.known.join(clock);
            self.cluster.now = self.cluster.now.max(clock.latest());
        }
    }

    /// The read of an atomic access. `key` names the word within the cluster.
    pub(super) fn observe(&mut self, lane: usize, key: usize, far: Option<&Clock>, order: Order) {
        let near = self.cluster.released.get(&key).cloned();
        for (scope, clock) in [near.as_ref(), far].into_iter().enumerate() {
            match clock {
                Some(clock) if order.acquires && (scope == 0 || order.is_far) => self.learn(lane, clock),
                Some(clock) => self.warp.views[lane].seen[scope].join(clock),
                None => {}
            }
        }
    }

    /// The write of an atomic access.
    pub(super) fn publish(&mut self, lane: usize, key: usize, far: Option<&mut Clock>, order: Order) {
        let history = order.releases.then(|| self.history(lane));
        let fenced = &self.warp.views[lane].fenced;
        let near = history.as_ref().unwrap_or(&fenced[0]);
        if !near.is_empty() {
            self.cluster.released.entry(key).or_default().join(near);
        }
        if let Some(far) = far {
            far.join(history.as_ref().filter(|_| order.is_far).unwrap_or(&fenced[1]));
        }
    }

    pub(in crate::machine) fn fence(&mut self, order: Order, mask: Mask) {
        let scopes = 0..1 + usize::from(order.is_far);
        for lane in lanes(mask).filter(|_| self.grid.is_checked) {
            for scope in scopes.clone().filter(|_| order.acquires) {
                let seen = std::mem::take(&mut self.warp.views[lane].seen[scope]);
                self.learn(lane, &seen);
            }
            if order.releases {
                let history = self.history(lane);
                self.warp.views[lane].fenced[scopes.clone()].fill(history);
            }
        }
        self.cluster.now += 1;
    }

    /// Adds what some lanes of this warp know and have done to a clock.
    pub(super) fn gather_history(&mut self, mask: Mask, clock: &mut Clock) {
        if !self.grid.is_checked {
            return;
        }
        self.cluster.now += 1;
        let mut last = None::<&Clock>;
        for known in lanes(mask).map(|lane| &self.warp.views[lane].known) {
            if last.replace(known).is_none_or(|last| !last.is(known)) {
                clock.join(known);
            }
        }
        let mut left = u64::from(mask);
        while left != 0 {
            let start = left.trailing_zeros();
            let end = start + (left >> start).trailing_ones();
            clock.include(self.thread(start as usize)..self.thread(end as usize), self.cluster.now);
            left &= !0 << end;
        }
    }

    /// Orders some lanes of this warp with each other. Those that have exited count as having taken part.
    pub(in crate::machine) fn synchronise_lanes(&mut self, mask: Mask) {
        let mut clock = Clock::default();
        self.gather_history(mask | !self.warp.alive, &mut clock);
        self.warp
            .views
            .iter_mut()
            .zip(0..LANES)
            .filter(|(_, lane)| mask >> lane & 1 == 1)
            .for_each(|(view, _)| view.known = clock.clone());
    }

    /// Of one lane. `only` has a bit for each byte of a word that counts.
    #[inline]
    pub(in crate::machine) fn check_race(
        &mut self,
        lane: usize,
        allocation: &Allocation,
        offset: u32,
        access: &Access,
        only: u8,
    ) {
        self.check_races(1 << lane, allocation, |_| offset, access, only);
    }

    /// The same for lanes that access one allocation. They mostly share one clock.
    #[inline(always)]
    pub(super) fn check_races(
        &mut self,
        mask: Mask,
        allocation: &Allocation,
        offset: impl Fn(usize) -> u32,
        access: &Access,
        only: u8,
    ) {
        let Some(shadow) = allocation.shadow.as_ref().filter(|_| only != 0) else { return };
        let (views, layout, mut race) = (&self.warp.views, self.grid.layout, None);
        let (is_write, is_atomic) = (access.kind != AccessKind::Load, access.order.is_some());
        let mut known = Known::new(&views[first_lane(mask)].known, self.thread(first_lane(mask)));
        for lane in lanes(mask) {
            let (thread, time) = (self.thread(lane), self.cluster.now);
            if !known.is_of(&views[lane].known) {
                known = Known::new(&views[lane].known, thread);
            }
            for (word, bytes) in touched(offset(lane), access.bytes) {
                let new = Record { bytes: bytes & only, is_write, is_atomic, pc: self.pc, thread, time };
                if let Some(old) = shadow.access(word, &new, &known, layout) {
                    race = race.or(Some((lane, word, [old, new])));
                }
            }
        }
        if let Some((lane, word, records)) = race {
            self.report_race(lane, allocation, word, records);
        }
    }

    #[cold]
    fn report_race(&mut self, lane: usize, allocation: &Allocation, word: usize, [old, new]: [Record; 2]) {
        if !self.cluster.reported.insert((old.pc.min(new.pc), old.pc.max(new.pc))) {
            return;
        }
        let deed = |record: &Record| match (record.is_write, record.is_atomic) {
            (true, true) => "atomically writes",
            (true, false) => "writes",
            (false, true) => "atomically reads",
            (false, false) => "reads",
        };
        let address = allocation.base() + word as u64 * 4 + u64::from((old.bytes & new.bytes).trailing_zeros());
        let (shape, extent) = (&self.grid.shape, &allocation.extent);
        let other = format!("{} {} it", shape.name(old.thread), deed(&old));
        let same = |ids: u32| old.thread / ids == new.thread / ids;
        let help = if same(LANES as u32) {
            "lanes of a warp need not run in step: put `__syncwarp()` or a barrier between the two, or make both atomic"
        } else if same(shape.block_ids()) {
            "put a barrier between the two, such as `__syncthreads()`, or make both atomic"
        } else if extent.space == Space::Shared {
            "put a barrier of the cluster between the two, or make both atomic"
        } else {
            "make both atomic, or order the blocks with a release and an acquire whose scope is the GPU"
        };
        let fact = format!("{} {}, and {other} with nothing to order them", deed(&new), byte_of(extent, address));
        let mut fault = self.fault(Rule::DataRace, lane, fact, help).with_label(old.pc, format!("{other} here"));
        fault.finding.notes.insert(0, format!("the {} address is {address:#x}", extent.space.name()));
        fault.subject = extent.start;
        self.grid.report(*fault);
    }
}
