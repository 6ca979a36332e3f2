//! The facts of the faults of descriptors, and of tensor memory.

use ptxgen_ptx::diagnostic::Span;
use serde::{Deserialize, Serialize};

use crate::shape::ThreadIndex;

/// What describes the operands of an instruction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Descriptor {
    /// That of a matrix in shared memory, with its bits.
    Matrix(u64),
    /// That of a `tcgen05.mma`, with its bits.
    Instruction(u32),
    TensorMap,
    /// A texture object, with its handle.
    Texture(u64),
    /// The same for a surface.
    Surface(u64),
}

/// The part of a descriptor that is not valid, or that does not go with the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    Swizzle,
    /// The bits that have a fixed value.
    Version,
    /// Whether the leading offset is an address.
    LeadingMode,
    Transpose,
    Types,
    Shape,
    Sparsity,
    ScaleFactors,
    /// The state space that a tensor map itself is in.
    Space,
    Address,
    Rank,
    Size,
    Stride,
    Box,
    ElementStride,
    Interleave,
    Fill,
    /// Tiled or im2col.
    Mode,
    Corners,
    /// Those of the instruction.
    Coordinates,
}

/// What is wrong with a use of tensor memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum TensorMemoryFault {
    Unallocated {
        column: u32,
    },
    /// The access reaches a lane or a column that does not exist.
    OutOfRange {
        lane: u32,
        column: u32,
    },
    /// It starts at a lane that belongs to another warp, or at which no such access can start.
    WrongLane {
        lane: u32,
        expected: u32,
    },
    InvalidCount {
        columns: u32,
    },
    AfterRelinquishing,
    /// Some of the columns that are to be freed are not allocated.
    InvalidFree {
        address: u32,
        columns: u32,
    },
    /// The block has ended. The fault is at the allocation.
    NotFreed {
        columns: u32,
    },
    /// The instruction is for a pair of blocks, and the cluster has no other.
    NoPeer,
}

/// What accesses tensor memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TensorUnit {
    /// `tcgen05.mma`, `tcgen05.cp` and `tcgen05.shift`, which run in the order in which they are issued.
    Pipeline,
    Load,
    Store,
    Dealloc,
}

/// One side of a race in tensor memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TensorAccess {
    pub thread: ThreadIndex,
    pub unit: TensorUnit,
    pub is_write: bool,
    pub place: Option<Span>,
}

/// What is missing between two accesses to tensor memory, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TensorRaceCause {
    Unordered,
    /// The earlier one is a load, or a store of the same warp. Its instruction comes first, and nothing waits for it.
    MissingWait,
    MissingFenceBefore,
    MissingFenceAfter,
}
