//! What the warps of a block and of a cluster share, beside memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Exchange;
use crate::machine::limits;
use crate::machine::race::{Clock, Time};

#[derive(Default)]
pub(super) struct BarrierState {
    /// In threads, 32 for each warp.
    pub(super) arrived: u32,
    /// `None` for the whole block.
    pub(super) expected: Option<u32>,
    /// Of the predicates of a reduction: how many hold, and how many there are.
    pub(super) votes: (u32, u32),
    pub(super) history: Clock,
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) live_warps: u32,
    pub(super) barriers: [BarrierState; limits::BARRIERS],
}

#[derive(Default)]
pub(super) struct ClusterBarrier {
    /// Whether any thread has arrived in this phase.
    pub(super) is_in_use: bool,
    pub(super) history: Clock,
    /// The history of the last phase that is complete.
    pub(super) completed: Clock,
}

#[derive(Default)]
pub(in crate::machine) struct ClusterState {
    pub(super) blocks: Vec<Block>,
    pub(super) barrier: ClusterBarrier,
    /// Whether a thread has arrived somewhere or exited, so that a barrier may open.
    pub(super) has_arrival: bool,
    /// How many operations have run.
    pub(in crate::machine) operations: i64,
    /// How many bytes they have filled or moved since the time limit was last checked.
    pub(super) bytes_since_clock: u64,
    /// What `%clock64` reads. It advances only when it is read or a thread sleeps, so that runs repeat.
    pub(in crate::machine) ticks: u64,
    /// The memory that it holds.
    pub(super) bytes: u64,
    pub(super) exchange: Exchange,

    pub(in crate::machine) now: Time,
    /// What has been released within the cluster, by word.
    pub(super) released: FxHashMap<usize, Clock>,
    /// The pairs of operations that have a finding.
    pub(super) reported: FxHashSet<(u32, u32)>,
}
