//! Happens-before, as the PTX memory model builds it from barriers, release, acquire and fences.
//!
//! Two scopes are told apart: near, which is the block or cluster, and far, which is the GPU or the system.

use rustc_hash::FxHashMap;

use super::clock::{Clock, Time};
use super::launch::{Launch, Word};
use crate::exec::{Order, Synchronisation, Warp};
use crate::limits;
use crate::registers::{ALL_LANES, LANES, Mask, lanes};

const NEAR: usize = 0;
const FAR: usize = 1;

/// What one thread is ordered after. The pairs are for the near and the far scope.
#[derive(Default)]
pub(super) struct View {
    pub(super) known: Clock,
    /// What it knew at its last fence, which its relaxed writes release.
    fenced: [Clock; 2],
    /// What its relaxed reads have met, which its next fence acquires.
    seen: [Clock; 2],
}

/// The clocks of one cluster.
#[derive(Default)]
pub(super) struct HappensBefore {
    pub(super) now: Time,
    /// For each warp, and each of its lanes.
    views: Vec<[View; LANES]>,
    /// For each block and each of its barriers, the history of the warps that have arrived.
    barriers: Vec<[Clock; limits::BARRIERS]>,
    /// The same for the cluster's barrier, in this phase and in the last that is complete.
    cluster_arrivals: Clock,
    cluster_completed: Clock,
    /// What has been released within the cluster.
    released: FxHashMap<Word, Clock>,
}

impl HappensBefore {
    pub(super) fn start(&mut self, warps: usize, blocks: usize) {
        self.now = 0;
        self.views.clear();
        self.views.resize_with(warps, Default::default);
        self.barriers.clear();
        self.barriers.resize_with(blocks, Default::default);
        self.cluster_arrivals = Clock::default();
        self.cluster_completed = Clock::default();
        self.released.clear();
    }

    #[inline]
    pub(super) fn views(&self, warp: &Warp) -> &[View; LANES] {
        &self.views[warp.index as usize]
    }

    fn view(&mut self, warp: &Warp, lane: usize) -> &mut View {
        &mut self.views[warp.index as usize][lane]
    }

    /// All that a lane knows and has done. The time must advance before the lane does more.
    fn history(&self, warp: &Warp, lane: usize) -> Clock {
        let mut clock = self.views(warp)[lane].known.clone();
        clock.include(warp.thread(lane)..warp.thread(lane + 1), self.now + 1);
        clock
    }

    fn acquire(&mut self, warp: &Warp, lane: usize, clock: &Clock) {
        self.view(warp, lane).known.join(clock);
        self.now = self.now.max(clock.latest());
    }

    /// The read of an atomic access.
    pub(super) fn observe(&mut self, warp: &Warp, lane: usize, word: Word, order: Order, launch: &Launch) {
        let near = self.released.get(&word).cloned();
        for (scope, clock) in [(NEAR, near), (FAR, launch.released(word))] {
            match clock {
                Some(clock) if order.acquires && (scope == NEAR || order.is_far) => self.acquire(warp, lane, &clock),
                Some(clock) => self.view(warp, lane).seen[scope].join(&clock),
                None => {}
            }
        }
    }

    /// The write of an atomic access.
    pub(super) fn publish(&mut self, warp: &Warp, lane: usize, word: Word, order: Order, launch: &Launch) {
        let history = order.releases.then(|| self.history(warp, lane));
        let fenced = &self.views[warp.index as usize][lane].fenced;
        let near = history.as_ref().unwrap_or(&fenced[NEAR]);
        if !near.is_empty() {
            self.released.entry(word).or_default().join(near);
        }
        launch.release(word, history.as_ref().filter(|_| order.is_far).unwrap_or(&fenced[FAR]));
    }

    pub(super) fn synchronise(&mut self, event: &Synchronisation<'_>) {
        match *event {
            Synchronisation::Fence { warp, lanes, order } => self.fence(warp, lanes, order),
            // Those that have exited count as having taken part.
            Synchronisation::Lanes { warp, lanes: mask } => {
                let clock = self.gather(warp, mask | !warp.alive, Clock::default());
                lanes(mask).for_each(|lane| self.view(warp, lane).known = clock.clone());
            }
            Synchronisation::AtomicsEnded => self.now += 1,
            Synchronisation::Arrival { warp, barrier } => {
                let earlier = std::mem::take(&mut self.barriers[warp.rank as usize][barrier]);
                self.barriers[warp.rank as usize][barrier] = self.gather(warp, ALL_LANES, earlier);
            }
            Synchronisation::Opening { warps, barrier, counts_exited } => self.open(warps, barrier, counts_exited),
            Synchronisation::ClusterArrival { warp, lanes, releases: true } => {
                let earlier = std::mem::take(&mut self.cluster_arrivals);
                self.cluster_arrivals = self.gather(warp, lanes, earlier);
            }
            // A relaxed arrival still releases what a fence before it has ordered.
            Synchronisation::ClusterArrival { warp, lanes: mask, releases: false } => {
                let views = &self.views[warp.index as usize];
                lanes(mask).for_each(|lane| self.cluster_arrivals.join(&views[lane].fenced[NEAR]));
            }
            Synchronisation::ClusterOpening { warps } => {
                self.cluster_completed = std::mem::take(&mut self.cluster_arrivals);
                self.now += 1;
                for warp in warps {
                    for lane in lanes(!warp.alive & !warp.at_cluster_barrier) {
                        self.cluster_completed.include(warp.thread(lane)..warp.thread(lane + 1), self.now);
                    }
                }
            }
            Synchronisation::ClusterDeparture { warp, lanes } => {
                self.learn(warp, lanes, &self.cluster_completed.clone())
            }
        }
    }

    fn fence(&mut self, warp: &Warp, mask: Mask, order: Order) {
        let scopes = NEAR..=if order.is_far { FAR } else { NEAR };
        for lane in lanes(mask) {
            for scope in scopes.clone().filter(|_| order.acquires) {
                let seen = std::mem::take(&mut self.view(warp, lane).seen[scope]);
                self.acquire(warp, lane, &seen);
            }
            if order.releases {
                let history = self.history(warp, lane);
                self.view(warp, lane).fenced[scopes.clone()].fill(history);
            }
        }
        self.now += 1;
    }

    /// Adds what some lanes know and have done to a clock.
    fn gather(&mut self, warp: &Warp, mask: Mask, mut clock: Clock) -> Clock {
        self.now += 1;
        let mut last = None::<&Clock>;
        for known in lanes(mask).map(|lane| &self.views(warp)[lane].known) {
            if last.replace(known).is_none_or(|last| !last.is(known)) {
                clock.join(known);
            }
        }
        let mut left = u64::from(mask);
        while left != 0 {
            let start = left.trailing_zeros();
            let end = start + (left >> start).trailing_ones();
            clock.include(warp.thread(start as usize)..warp.thread(end as usize), self.now);
            left &= !0 << end;
        }
        clock
    }

    fn open(&mut self, warps: &[Warp], barrier: usize, counts_exited: bool) {
        let mut history = std::mem::take(&mut self.barriers[warps[0].rank as usize][barrier]);
        // Nothing has happened in these warps since they arrived or exited, so one step of the clock serves all.
        self.now += 1;
        for warp in warps.iter().filter(|warp| warp.barrier == Some(barrier) || (warp.alive == 0 && counts_exited)) {
            if warp.alive == 0 {
                self.views(warp).iter().for_each(|view| history.join(&view.known));
            }
            history.include(warp.thread(0)..warp.thread(LANES), self.now);
        }
        for warp in warps.iter().filter(|warp| warp.barrier == Some(barrier)) {
            self.learn(warp, warp.alive, &history);
        }
    }

    /// Lanes that knew the same before share what they know afterwards.
    fn learn(&mut self, warp: &Warp, mask: Mask, clock: &Clock) {
        let mut last = None::<(Clock, Clock)>;
        for lane in lanes(mask) {
            let known = &mut self.view(warp, lane).known;
            match &last {
                Some((before, after)) if before.is(known) => known.clone_from(after),
                _ => {
                    let before = known.clone();
                    known.join(clock);
                    last = Some((before, known.clone()));
                }
            }
        }
    }
}
