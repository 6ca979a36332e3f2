//! What a thread has done wrong, as data. Nothing here is worded for a user.

#![expect(missing_docs, reason = "a field is documented where its name and its variant leave something open")]

use std::fmt;
use std::time::Duration;

use ptxgen_ptx::Opcode;
use ptxgen_ptx::diagnostic::{Rule, Span};

use crate::memory::{AccessKind, Extent, Object, Space};

/// One defect of a kernel, as one thread has met it.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub thread: ThreadIndex,
    /// The instruction, and then the calls that it is in. Code that the device supplies is left out.
    pub stack: Vec<Span>,
}

/// An error ends the launch.
pub(crate) type Fallible<T = ()> = Result<T, Box<Fault>>;

/// A thread of a grid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadIndex {
    /// `%tid` and `%ctaid`, along the axes that the launch uses.
    pub thread: Vec<u32>,
    pub block: Vec<u32>,
    /// The number of its block times the size of a block, plus its own.
    pub number: u64,
}

/// Such as "thread 5 of block (1,2)".
impl fmt::Display for ThreadIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = |axes: &[u32]| match axes {
            [x] => x.to_string(),
            _ => format!("({})", axes.iter().map(u32::to_string).collect::<Vec<_>>().join(",")),
        };
        write!(f, "thread {} of block {}", position(&self.thread), position(&self.block))
    }
}

/// An address, and the allocation that it is in or near.
#[derive(Clone, Debug)]
pub struct Byte {
    pub extent: Extent,
    pub address: u64,
}

impl Byte {
    /// From the start of the allocation.
    pub fn offset(&self) -> i64 {
        self.address.wrapping_sub(self.extent.start) as i64
    }
}

/// The kinds of fault, each with its facts.
#[derive(Clone, Debug)]
pub enum FaultKind {
    /// `space` and `address` are as the instruction has named them.
    BadAccess {
        access: AccessKind,
        bytes: u64,
        space: Space,
        address: u64,
        cause: AccessFault,
    },
    /// An access past the end of a device function's parameter, which has `size` bytes.
    OutsideParameter {
        parameter: Object,
        offset: i64,
        bytes: u32,
        size: u64,
    },
    MisalignedInParameter {
        parameter: Object,
        offset: i64,
        bytes: u32,
    },
    DoubleFree {
        address: u64,
        freed_at: Option<Span>,
    },
    InvalidFree {
        address: u64,
    },

    /// `scope` is the smallest group that has both threads.
    DataRace {
        byte: Byte,
        access: RacingAccess,
        other: RacingAccess,
        scope: Scope,
    },
    /// The fault stands at the load. `user` is the lane that has used the value, if it is another.
    UnwrittenShared {
        byte: Byte,
        used_at: Option<Span>,
        user: Option<usize>,
    },

    /// The mask of a warp operation leaves out a lane that executes it.
    OutsideMask {
        instruction: String,
        lane: usize,
        mask: u32,
    },
    InvalidBarrier {
        number: u32,
        threads: Option<u32>,
    },
    UninitialisedMbarrier {
        object: Object,
    },
    InvalidMbarrierCount {
        count: u64,
    },
    /// An operation would take the counts of an mbarrier out of their range.
    MbarrierOverflow {
        arrivals: i64,
        bytes: i64,
    },
    InvalidBulkSize {
        size: u64,
        multiple: u32,
    },

    InvalidBranch {
        index: u32,
        targets: usize,
    },
    InvalidCallee {
        address: u64,
    },
    PrototypeMismatch {
        callee: String,
        mismatch: Mismatch,
    },
    /// `trap` or `brkpt`.
    Trap(Opcode),
    FailedAssertion {
        condition: String,
        file: String,
        line: u32,
        function: String,
    },
    /// With registers, or else with local variables.
    StackOverflow {
        with_registers: bool,
        depth: usize,
    },

    /// No thread that has started can ever go on. The first of `stuck` is the fault's own thread.
    Deadlock {
        stuck: Vec<StuckThreads>,
        unstarted_blocks: u64,
    },
    /// `stuck` may be empty.
    TimeLimit {
        limit: Duration,
        ended_blocks: u64,
        blocks: u64,
        stuck: Vec<StuckThreads>,
    },
    MemoryLimit(Resource),
    OutputLimit,
    Unsupported(Unsupported),
    /// The [`Guest`](crate::guest::Guest) has ended the launch.
    Stopped,
}

/// Why an address cannot be accessed.
#[derive(Clone, Debug)]
pub enum AccessFault {
    /// With whether it would be valid as an address of shared memory, which starts at 0.
    Null {
        may_be_shared: bool,
    },
    /// It is an address of this other space, or with `is_generic` the generic address of such memory.
    OtherSpace {
        space: Space,
        is_generic: bool,
    },
    /// It is in no state space.
    Unmapped,
    /// Nothing is allocated in this space.
    Unallocated(Space),
    ExitedBlock {
        rank: usize,
    },
    NoSuchBlock {
        rank: usize,
        blocks: usize,
    },
    /// The place is that of a call of `free`. The host has none.
    Freed {
        byte: Byte,
        freed_at: Option<Span>,
    },
    /// It is beyond the thread's live local variables.
    DeadLocal,
    OutOfBounds(Byte),
    Misaligned(Byte),
    ReadOnly(Byte),
    LocalAtomic(Byte),
}

/// One side of a data race.
#[derive(Clone, Debug)]
pub struct RacingAccess {
    pub thread: ThreadIndex,
    pub is_write: bool,
    pub is_atomic: bool,
    pub place: Option<Span>,
}

/// A group of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Warp,
    Block,
    Grid,
}

/// How a parameter or a result is passed. Caller and callee must agree on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// Its size is rounded up to whole words.
    Scalar {
        bytes: u64,
    },
    Array {
        bytes: u64,
        alignment: u64,
    },
}

/// How the prototype of an indirect call differs from its callee: in the results, or else in the parameters.
#[derive(Clone, Debug)]
pub enum Mismatch {
    Count { of_results: bool, called: usize, defined: usize },
    Passing { of_results: bool, index: usize, called: Passing, defined: Passing },
}

/// The threads that are at one instruction.
#[derive(Clone, Debug)]
pub struct StuckThreads {
    pub first: ThreadIndex,
    pub threads: u32,
    pub place: Option<Span>,
    pub wait: Wait,
}

/// What threads are waiting for.
#[derive(Clone, Debug)]
pub enum Wait {
    Running,
    /// They keep reading a word that does not change.
    Word(Byte),
    /// They keep testing an mbarrier, whose phase lacks these arrivals and bytes.
    Mbarrier {
        byte: Byte,
        arrivals: i64,
        bytes: i64,
    },
    Barrier {
        number: usize,
        arrived: u32,
        expected: u32,
    },
    /// They are at a barrier, and the rest of their warp is not.
    RestOfWarp {
        barrier: u32,
    },
    /// They are in a warp operation with this mask.
    Lanes {
        instruction: String,
        mask: u32,
    },
    ClusterBarrier,
}

/// What memory was needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Stack,
    Heap,
    Checks,
}

/// What is valid PTX, and cannot be executed.
#[derive(Clone, Debug)]
pub enum Unsupported {
    Opcode(Opcode),
    Modifier(Opcode, String),
    /// What the validator refuses, or knows only from a newer PTX.
    Form,
    SpecialRegister(String),
    UndefinedVariable(String),
    /// A texture, or a variable in a state space that has no addresses here.
    Variable(String),
    UndefinedFunction(String),
}

impl FaultKind {
    /// The rule under which it is reported.
    pub fn rule(&self) -> Rule {
        match self {
            Self::BadAccess { cause, .. } => cause.rule(),
            Self::OutsideParameter { .. } => Rule::OutOfBounds,
            Self::MisalignedInParameter { .. } => Rule::MisalignedAccess,
            Self::DoubleFree { .. } => Rule::UseAfterFree,
            Self::DataRace { .. } => Rule::DataRace,
            Self::UnwrittenShared { .. } => Rule::UnwrittenShared,
            Self::OutsideMask { .. } => Rule::OutsideMask,
            Self::InvalidFree { .. }
            | Self::InvalidBarrier { .. }
            | Self::UninitialisedMbarrier { .. }
            | Self::InvalidMbarrierCount { .. }
            | Self::MbarrierOverflow { .. }
            | Self::InvalidBulkSize { .. }
            | Self::InvalidBranch { .. }
            | Self::InvalidCallee { .. }
            | Self::PrototypeMismatch { .. } => Rule::UndefinedBehaviour,
            Self::Trap(_) | Self::Stopped => Rule::Trap,
            Self::FailedAssertion { .. } => Rule::FailedAssertion,
            Self::StackOverflow { .. } => Rule::StackOverflow,
            Self::Deadlock { .. } => Rule::Deadlock,
            Self::TimeLimit { .. } => Rule::EndlessKernel,
            Self::MemoryLimit(_) | Self::OutputLimit => Rule::MemoryLimit,
            Self::Unsupported(_) => Rule::UnsupportedInstruction,
        }
    }

    /// Whether the launch ends with it.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::DataRace { .. } | Self::UnwrittenShared { .. })
    }
}

impl AccessFault {
    fn rule(&self) -> Rule {
        match self {
            Self::Null { .. }
            | Self::Unmapped
            | Self::Unallocated(_)
            | Self::NoSuchBlock { .. }
            | Self::DeadLocal
            | Self::OutOfBounds(_) => Rule::OutOfBounds,
            Self::OtherSpace { .. } | Self::ReadOnly(_) | Self::LocalAtomic(_) => Rule::WrongStateSpace,
            Self::ExitedBlock { .. } | Self::Freed { .. } => Rule::UseAfterFree,
            Self::Misaligned(_) => Rule::MisalignedAccess,
        }
    }
}
