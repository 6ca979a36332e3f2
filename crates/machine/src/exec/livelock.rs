//! Proves that threads which poll will do so for ever.
//!
//! A cluster that keeps polling is watched. If it changes no memory but its threads' own, lets every ready lane run, and
//! comes back to a state that it has had, then it will repeat that cycle until another cluster writes what it reads.
//! Registers may differ if they cannot end the cycle, as `cycle.rs` decides. A loop that gives up after some tries or
//! some time is left to end.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use rustc_hash::FxHashSet;

use super::cluster::Cluster;
use super::cycle::{self, Executed};
use super::state::{Block, Polling};
use super::warp::Caller;
use super::{Grid, Group, Warp};
use crate::memory::{Allocation, Share, Space, lock};
use crate::registers::{Mask, Row};

/// How many rounds with a vain poll come before a cluster is first watched. Each failure doubles it.
const FIRST_DELAY: u32 = 8;
const LONGEST_DELAY: u32 = 1 << 12;
/// For how many rounds the state is compared with one snapshot.
const COMPARED_ROUNDS: u32 = 64;

/// Counts, for the whole launch, the rounds in which a cluster may have written global memory, started or ended.
#[derive(Default)]
pub(super) struct Activity {
    count: AtomicU64,
    retired_cores: AtomicUsize,
    /// A count, and how many cores have been stuck since it.
    stuck: Mutex<(u64, usize)>,
}

impl Activity {
    pub(super) fn note(&self) {
        self.count.fetch_add(1, SeqCst);
    }

    fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    pub(super) fn retire_core(&self) {
        self.retired_cores.fetch_add(1, SeqCst);
    }

    /// For a core whose clusters have all been stuck since this count. It says `is_news` once for each count.
    pub(super) fn are_all_stuck(&self, count: u64, is_news: bool, cores: usize) -> bool {
        let mut stuck = lock(&self.stuck);
        if stuck.0 < count {
            *stuck = (count, 0);
        }
        if stuck.0 != count {
            return false;
        }
        stuck.1 += usize::from(is_news);
        stuck.1 + self.retired_cores.load(SeqCst) == cores && self.count() == count
    }
}

#[derive(Clone, Copy)]
pub(super) enum Livelock {
    /// The cycle reads nothing that another cluster can write.
    Alone,
    /// It holds as long as the count of activity stays at this.
    UnlessWritten { activity: u64 },
}

/// What the scheduler notes of a cluster for the proof.
#[derive(Default)]
pub(super) struct Watch {
    pub(super) is_on: bool,
    /// Whether a lane has polled in vain in this round.
    pub(super) has_spun: bool,
    has_changed: bool,
    /// The rounds with a vain poll since the last failure, and how many failures there have been.
    rounds: u32,
    failures: u32,
    /// The count of activity after the last round.
    last_activity: u64,
    attempt: Option<Box<Attempt>>,
    proof: Option<Livelock>,
}

/// A snapshot, and what has happened since.
struct Attempt {
    activity: u64,
    rounds: u32,
    blocks: Vec<Block>,
    warps: Vec<WarpState>,
    registers: Vec<Vec<Row>>,
    executed: FxHashSet<Executed>,
    /// For each warp, the lanes that were ready and have not run yet.
    idle: Vec<Mask>,
    reads_global: bool,
    _share: Share,
}

/// All of a warp that bears on what it does next, but for its registers.
#[derive(PartialEq, Eq)]
struct WarpState {
    ready: Vec<Group>,
    waiting: Vec<Group>,
    barrier: Option<usize>,
    at_cluster_barrier: Mask,
    calls: Vec<Vec<Caller>>,
    locals: Vec<u32>,
}

impl WarpState {
    fn of(warp: &Warp) -> Self {
        let sorted = |groups: &[Group]| {
            let mut groups = groups.to_vec();
            groups.sort_unstable_by_key(|group| group.lanes);
            groups
        };
        let mut locals = Vec::new();
        for (lane, thread) in warp.threads.iter().enumerate() {
            for variable in thread.locals.iter().map(|local| &local.variable) {
                let stride = variable.lane_stride as usize / 4;
                locals.extend(variable.words()[lane * stride..][..stride].iter().map(|word| word.load(Relaxed)));
            }
        }
        Self {
            ready: sorted(&warp.ready),
            waiting: sorted(&warp.waiting),
            barrier: warp.barrier,
            at_cluster_barrier: warp.at_cluster_barrier,
            calls: warp.threads.iter().map(|thread| thread.calls.clone()).collect(),
            locals,
        }
    }
}

impl Watch {
    /// A thread has done something that the state does not hold, such as calling `malloc`.
    #[inline]
    pub(super) fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// A thread has put another value into memory.
    #[inline]
    pub(super) fn note_write(&mut self, allocation: &Allocation) {
        self.has_changed |= allocation.extent.space != Space::Local;
    }

    #[inline]
    pub(super) fn note_read(&mut self, allocation: &Allocation) {
        if self.is_on {
            self.has_changed |= allocation.is_on_host();
            if let Some(attempt) = &mut self.attempt {
                attempt.reads_global |= allocation.extent.space == Space::Global;
            }
        }
    }

    /// A group has run from its operation up to and including `last`.
    pub(super) fn note_run(&mut self, warp: u32, group: Group, last: u32) {
        if let Some(attempt) = &mut self.attempt {
            attempt.executed.insert(Executed {
                function: group.function,
                base: group.base,
                operations: group.pc..=last,
            });
            attempt.idle[warp as usize] &= !group.lanes;
        }
    }

    fn fail(&mut self) {
        self.attempt = None;
        self.proof = None;
        self.rounds = 0;
        self.failures += 1;
    }

    fn is_due(&self) -> bool {
        self.rounds >= FIRST_DELAY.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_DELAY)
    }
}

impl Cluster {
    /// The count of activity since which the cluster has been sure to poll for ever.
    pub(super) fn stuck_since(&self) -> Option<u64> {
        match self.state.watch.proof? {
            Livelock::UnlessWritten { activity } => Some(activity),
            Livelock::Alone => None,
        }
    }

    /// Takes the proof one step further, at the end of a round.
    pub(super) fn look_for_livelock(&mut self, grid: &Grid<'_>) -> Option<Livelock> {
        let mut watch = std::mem::take(&mut self.state.watch);
        watch.rounds = watch.rounds.saturating_add(std::mem::take(&mut watch.has_spun).into());
        if std::mem::take(&mut watch.has_changed) || !watch.is_on {
            grid.activity.note();
            if watch.is_on {
                watch.fail();
            }
            watch.is_on = watch.is_due();
        } else {
            self.continue_proof(grid, &mut watch);
        }
        self.state.watch = watch;
        self.state.watch.proof
    }

    fn continue_proof(&mut self, grid: &Grid<'_>, watch: &mut Watch) {
        let activity = grid.activity.count();
        let is_calm = std::mem::replace(&mut watch.last_activity, activity) == activity;
        if let Some(Livelock::UnlessWritten { activity: proven }) = watch.proof {
            watch.proof = watch.proof.filter(|_| proven == activity);
        } else if let Some(attempt) = &mut watch.attempt {
            attempt.rounds += 1;
            if attempt.reads_global && attempt.activity != activity {
                watch.attempt = None;
            } else if self.is_back_at(grid, attempt) {
                let unless_written = Livelock::UnlessWritten { activity };
                watch.proof = Some(if attempt.reads_global { unless_written } else { Livelock::Alone });
                watch.attempt = None;
            } else if attempt.rounds == COMPARED_ROUNDS {
                watch.fail();
            }
        } else if watch.is_due() && (is_calm || self.polling() == Polling::No) {
            watch.attempt = self.snapshot(grid, activity);
        }
    }

    /// There is none if it would not fit into the device's memory.
    fn snapshot(&mut self, grid: &Grid<'_>, activity: u64) -> Option<Box<Attempt>> {
        grid.memory.usage.require(2 * self.state.bytes).ok()?;
        let share = grid.memory.usage.share();
        share.add(self.state.bytes);
        self.warps.iter_mut().flat_map(|warp| &mut warp.threads).for_each(|thread| thread.last_poll = None);
        Some(Box::new(Attempt {
            activity,
            rounds: 0,
            blocks: self.state.blocks.clone(),
            warps: self.warps.iter().map(WarpState::of).collect(),
            registers: self.warps.iter().map(|warp| warp.registers.clone()).collect(),
            executed: FxHashSet::default(),
            idle: self.warps.iter().map(Warp::ready_lanes).collect(),
            reads_global: false,
            _share: share,
        }))
    }

    fn is_back_at(&self, grid: &Grid<'_>, attempt: &Attempt) -> bool {
        let has_polled = self.warps.iter().flat_map(|warp| &warp.threads).any(|thread| thread.last_poll.is_some());
        let is_in_place = has_polled
            && attempt.idle.iter().all(|&lanes| lanes == 0)
            && attempt.blocks == self.state.blocks
            && self.warps.iter().zip(&attempt.warps).all(|(warp, old)| WarpState::of(warp) == *old);
        is_in_place && cycle::repeats(grid.program, &attempt.executed, self.changed_rows(attempt))
    }

    /// The rows of registers that differ from the snapshot, in any warp.
    fn changed_rows(&self, attempt: &Attempt) -> Vec<usize> {
        let warps = self.warps.iter().zip(&attempt.registers);
        let changed = warps.flat_map(|(warp, old)| {
            (0..warp.registers.len()).filter(move |&row| warp.registers.get(row) != old.get(row))
        });
        changed.collect()
    }
}
