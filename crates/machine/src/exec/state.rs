//! What the warps of a block and of a cluster share, beside memory.

use ptxgen_ptx::diagnostic::Rule;
use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::Flight;
use super::livelock::Watch;
use super::warpgroup::WarpCounts;
use super::{Exchange, MbarrierId, Site, TensorMemory};
use crate::limits;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct BarrierState {
    /// In threads, 32 for each warp.
    pub(super) arrived: u32,
    /// `None` for the whole block.
    pub(super) expected: Option<u32>,
    /// Of the predicates of a reduction: how many hold, and how many there are.
    pub(super) ayes: u32,
    pub(super) votes: u32,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Block {
    pub(super) live_warps: u32,
    pub(super) barriers: [BarrierState; limits::BARRIERS],
}

/// How strongly a cluster seems to wait for a write to global memory, which may be due from a block that has not started.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Polling {
    #[default]
    No,
    /// It has read global memory atomically, fenced or slept.
    Perhaps,
    /// It has also read the same values again in a loop.
    InVain,
}

#[derive(Default)]
pub(crate) struct ClusterState {
    pub(super) blocks: Vec<Block>,
    pub(super) warps: Vec<WarpCounts>,
    /// That of each block.
    pub(super) tensor_memory: Vec<TensorMemory>,
    /// Whether any lanes wait for a condition.
    pub(super) has_awaiting: bool,
    /// Whether any thread has arrived at the cluster's barrier in this phase.
    pub(super) uses_cluster_barrier: bool,
    /// Whether a thread has arrived somewhere or exited, so that a barrier may open.
    pub(super) has_arrival: bool,
    /// How many operations have run.
    pub(crate) operations: i64,
    /// How many bytes they have filled or moved since the time limit was last checked.
    pub(super) bytes_since_clock: u64,
    /// What `%clock64` reads. It advances only when it is read or a thread sleeps, so that runs repeat.
    pub(super) ticks: u64,
    /// The memory that it holds.
    pub(super) bytes: u64,
    pub(super) exchange: Exchange,
    /// Since its core last started a cluster.
    pub(super) polling: Polling,
    pub(super) watch: Watch,
    /// The bulk operations whose data has not landed.
    pub(super) flights: Vec<Flight>,
    /// The slot of each mbarrier that an asynchronous operation has signalled.
    pub(super) signal_slots: FxHashMap<MbarrierId, u8>,
    /// The tensor maps that a fence has acquired since they were last published.
    pub(crate) acquired_maps: FxHashSet<u64>,
    /// The instructions that the launch has gone on after, in any cluster that has had this state.
    pub(super) reported: FxHashSet<(Site, Rule)>,
    /// The backward branches of the loops that have been seen to wait, in any cluster that has had this state.
    pub(super) waiting_loops: FxHashSet<Site>,
}
