//! What the memory model needs to know of an access or a fence.

use crate::memory::{AccessKind, Space};
use crate::shape::Scope;

/// How many mbarriers of a cluster are told apart as agents. Any more share them.
pub(crate) const SIGNAL_SLOTS: u8 = 20;

/// How a strong access or a fence orders memory.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// Whether it has acquire semantics.
    pub acquires: bool,
    /// Whether it has release semantics.
    pub releases: bool,
    /// Whether it is a fence that takes part in the order of all `fence.sc`.
    pub is_sequential: bool,
    /// The threads that it can synchronise with.
    pub scope: Scope,
}

impl Order {
    pub(crate) const fn relaxed(scope: Scope) -> Self {
        Self { acquires: false, releases: false, is_sequential: false, scope }
    }
}

/// Who performs an access. An asynchronous operation is ordered before nothing but what waits for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    Thread,
    /// A `cp.async`. A thread's epoch advances with each commit, and each arrival of its copies at an mbarrier.
    Copy {
        epoch: u32,
    },
    /// A bulk operation in a group, of which the thread has committed `epoch` before.
    Group {
        epoch: u32,
    },
    /// An operation that signals an mbarrier, with the slot of that.
    Signal {
        slot: u8,
    },
    /// A `wgmma` or a `tcgen05` instruction that reads shared memory, after `epoch` commits.
    Product {
        epoch: u32,
    },
}

/// What a fence orders accesses with, beside those of the generic proxy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proxy {
    /// `fence.proxy.async`, for either space.
    AsyncGlobal,
    AsyncShared,
    /// The two halves of `fence.proxy.tensormap`.
    TensorMapRelease,
    TensorMapAcquire,
    /// The two kinds of `tcgen05.fence`.
    BeforeThreadSync,
    AfterThreadSync,
}

impl Proxy {
    pub(crate) const COUNT: usize = Self::AfterThreadSync as usize + 1;
}

/// What sets an access apart from others of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    Ordinary,
    Volatile,
    /// `ld.global.nc` and `ldu`, whose cache does not see what the launch writes.
    NonCoherent,
    /// `red`, whose read acquires nothing.
    Reduction,
    /// A load that only seeds a compare-and-swap loop.
    Seed,
    /// An operation on an mbarrier, which orders threads through its phases alone.
    Mbarrier,
    /// A bulk operation, which goes through the asynchronous proxy.
    Bulk,
    /// The read of a tensor map, which has a proxy of its own.
    TensorMap,
    /// The same where no thread of the cluster has acquired that map.
    UnacquiredTensorMap,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) kind: AccessKind,
    /// A power of two up to 32, to which the address must be aligned.
    pub(crate) bytes: u32,
    /// An access with one is strong. A volatile one is relaxed.
    pub(crate) order: Option<Order>,
    pub(crate) agent: Agent,
    pub(crate) manner: Manner,
}

impl Access {
    pub(crate) fn plain(space: Space, kind: AccessKind, bytes: u32) -> Self {
        Self { space, kind, bytes, order: None, agent: Agent::Thread, manner: Manner::Ordinary }
    }

    /// Whether it can end an acquire pattern.
    pub(crate) fn can_acquire(&self) -> bool {
        self.order.is_some()
            && self.kind != AccessKind::Store
            && matches!(self.manner, Manner::Ordinary | Manner::Volatile)
    }

    /// Whether it can end a release pattern.
    pub(crate) fn can_release(&self) -> bool {
        self.order.is_some() && self.kind != AccessKind::Load && !matches!(self.manner, Manner::Mbarrier | Manner::Bulk)
    }
}

/// What a read-modify-write does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Update {
    /// All of the new value depends on the old.
    Combine,
    /// It writes the bytes without regard to what they were.
    Exchange,
    /// `and`, `or` and `xor`.
    Bitwise,
    CompareAndSwap,
}
