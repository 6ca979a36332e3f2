//! Instructions, with what they do and the flags that they carry. Operands are in LLVM's order unless a variant says
//! otherwise.

use serde::{Deserialize, Serialize};

use super::accuracy::Accuracy;
use super::lane::LaneOp;
use super::promises::{Assumption, Promises};
use crate::diagnostic::{Position, Span};

/// Where a value's scalars start, in the function's frame or among the constants, and the index of its type.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Operand {
    pub(crate) slot: u32,
    pub(crate) is_constant: bool,
    pub(crate) ty: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub(crate) operation: Operation,
    pub(crate) operands: Vec<Operand>,
    pub(crate) result: Operand,
    pub(crate) flags: Flags,
    /// For its result.
    pub(crate) promises: Option<Box<Promises>>,
    /// For one that need not be correctly rounded, or that calls such a function.
    pub(crate) accuracy: Option<Box<Accuracy>>,
    /// The index of what its metadata says of the memory that it accesses.
    pub(crate) access_tags: Option<u32>,
    /// Where an `invoke` goes on. Nothing on a GPU unwinds.
    pub(crate) successor: Option<u32>,
    /// The code of libdevice has neither a span nor positions.
    pub(crate) span: Option<Span>,
    pub(crate) positions: Vec<Position>,
}

impl Instruction {
    pub(crate) fn new(operation: Operation, operands: Vec<Operand>) -> Self {
        Self {
            operation,
            operands,
            result: Operand::default(),
            flags: Flags::empty(),
            promises: None,
            accuracy: None,
            access_tags: None,
            successor: None,
            span: None,
            positions: Vec::new(),
        }
    }

    /// Whether it has any of these flags.
    pub(crate) fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Operation {
    Lanewise(LaneOp),
    Structural(StructuralOp),
    Memory(MemoryOp),
    Control(ControlOp),
    /// The executor runs the stub of this index.
    Stub(u32),
    /// The text names what cannot be interpreted. A launch fails only if a thread gets here.
    Unsupported(String),
    /// The same for a variable that no input defines.
    Missing(String),
}

/// An operation that moves scalars between values, combines lanes, or makes a constant.
#[derive(Serialize, Deserialize)]
pub(crate) enum StructuralOp {
    /// `offset` sums up the fields of structs. Each index has a stride, which is 0 if it selects a field.
    GetElementPtr {
        offset: i64,
        strides: Vec<i64>,
    },
    /// `start` counts the scalars before the part.
    ExtractValue {
        start: usize,
    },
    InsertValue {
        start: usize,
    },
    ExtractElement,
    InsertElement,
    /// A lane of the mask that is `None` is poison.
    ShuffleVector {
        mask: Vec<Option<usize>>,
    },
    VectorReverse,
    VectorCompress,
    VectorExtractLastActive,
    VectorReduce(LaneOp),
    Bitcast,
    Freeze,
    /// The scalars of all operands, one after another: a constant aggregate, or an intrinsic that returns its operand.
    Concatenate,
    /// A constant by its bytes, lowest first. Those that are missing are zero.
    Literal(Vec<u8>),
    Poison,
    Undef,
    /// What the compiler may choose, as the result of `llvm.objectsize`. The bytes are the likeliest choice.
    Unspecified(Vec<u8>),
    VariableAddress(usize),
    FunctionAddress(usize),
    /// That of an `extern_weak` symbol that nothing defines.
    AbsentAddress,
}

/// An operation that reaches memory or the thread's stack.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum MemoryOp {
    Load {
        alignment: u64,
    },
    Store {
        alignment: u64,
    },
    Alloca {
        alignment: u64,
        element_size: u64,
    },
    Fence,
    CmpXchg {
        alignment: u64,
    },
    AtomicRmw {
        operation: LaneOp,
        alignment: u64,
    },
    VaArg,
    VaCopy,
    StackSave,
    StackRestore,
    /// `llvm.lifetime.start` and `end`, after which an object is as if never written.
    Lifetime,
    Bulk {
        operation: BulkOp,
        destination_alignment: u64,
        source_alignment: u64,
    },
    Masked {
        operation: MaskedOp,
        alignment: u64,
    },
}

/// LLVM's intrinsic, or the function of C's library.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum BulkOp {
    Memcpy,
    Memmove,
    Memset,
    MemsetPattern,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum MaskedOp {
    Load,
    Store,
    Gather,
    Scatter,
}

impl MaskedOp {
    pub(crate) fn is_store(self) -> bool {
        matches!(self, Self::Store | Self::Scatter)
    }

    /// Which operand has the address, or the address of each lane. The mask is the next.
    pub(crate) fn address_operand(self) -> usize {
        if self.is_store() { 1 } else { 0 }
    }
}

/// An operation that decides what runs next, or needs the thread's frame.
#[derive(Serialize, Deserialize)]
pub(crate) enum ControlOp {
    /// `br` or `switch`. The operands are the condition, if any, and the value of each case. The targets are the
    /// default, and then the instruction that each case leads to.
    Branch {
        targets: Vec<u32>,
    },
    /// Each operand belongs to the branch that has the same index here.
    Phi {
        branches: Vec<u32>,
    },
    /// The last operand is the callee.
    Call {
        arguments: Vec<CallArgument>,
    },
    Return,
    Unreachable,
    Trap,
    /// After the condition come the operands of each bundle, of which it has this many.
    Assume {
        bundles: Vec<(Assumption, usize)>,
    },
    /// `llvm.experimental.noalias.scope.decl`
    DeclareScopes(Vec<u64>),
    VaStart,
    /// `__nvvm_reflect`
    Reflect,
    /// An intrinsic without effect.
    Nop,
}

/// What a call says of one argument.
#[derive(Serialize, Deserialize)]
pub(crate) struct CallArgument {
    pub(crate) by_value_type: Option<u32>,
    pub(crate) promises: Option<Box<Promises>>,
}

bitflags::bitflags! {
    /// The flags of an instruction. The low 16 bits are those that `llvm/inspect.cpp` computes.
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(crate) struct Flags: u32 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NON_NEGATIVE = 1 << 4;
        const SAME_SIGN = 1 << 5;
        const NO_NANS = 1 << 6;
        const NO_INFINITIES = 1 << 7;
        const NO_SIGNED_ZEROS = 1 << 8;
        const CONTRACT = 1 << 9;
        const REASSOCIATE = 1 << 10;
        const RECIPROCAL = 1 << 11;
        const APPROXIMATE_FUNCTION = 1 << 12;
        /// A call whose calling convention is not that of its callee.
        const WRONG_CONVENTION = 1 << 13;
        /// It touches no memory, and does not depend on other threads.
        const PURE = 1 << 14;
        const IN_BOUNDS = 1 << 15;

        /// It is atomic with respect to some other threads.
        const ATOMIC = 1 << 16;
        const VOLATILE = 1 << 17;
        const ACQUIRES = 1 << 18;
        const RELEASES = 1 << 19;
        const SEQUENTIAL = 1 << 20;
        /// Its `syncscope`. With neither, it has all threads of the grid.
        const BLOCK_SCOPE = 1 << 21;
        const CLUSTER_SCOPE = 1 << 22;
        const RESULT_IS_USED = 1 << 23;
        /// An atomic operation that may flush subnormal numbers, whatever the function's mode.
        const MAY_FLUSH = 1 << 24;

        const STRONG = Self::ATOMIC.bits() | Self::VOLATILE.bits();
    }
}
