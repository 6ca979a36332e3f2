//! A kernel and all that it can reach, as plain data that needs no LLVM. A value is a run of scalars: the lanes of its vectors and the fields of
//! its aggregates, one after another.

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Position, Span};
use crate::machine::float::Format;

/// What the interpreter tells the harness to do, beside the number of a stub, which counts on from these.
pub(super) const EXIT: u32 = 0;
pub(super) const YIELD: u32 = 1;
pub(super) const FIRST_STUB: u32 = 2;
/// What stands for the instruction `guest` while the harness is compiled.
pub(crate) const GUEST_COMMENT: &str = "// guest";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(super) types: Vec<Type>,
    /// Those of all functions.
    pub(super) instructions: Vec<Instruction>,
    /// These work out the constants, before the kernel starts.
    pub(super) setup: Vec<Instruction>,
    pub(super) constant_slots: u32,
    /// The kernel is the first.
    pub(super) functions: Vec<Function>,
    pub(super) variables: Vec<Variable>,
    pub(super) stubs: Vec<Stub>,
    /// IR that runs the stubs; `export/harness.rs` explains it.
    pub(crate) harness: String,
    /// The answers of `__nvvm_reflect`.
    pub(super) reflection: Vec<(String, u32)>,
}

impl Program {
    /// That of the kernel.
    pub(crate) fn name(&self) -> &[u8] {
        &self.functions[0].name
    }

    pub(crate) fn has_name(&self, in_ptx: &str) -> bool {
        self.name() == in_ptx.as_bytes() || crate::ptx::spelling::spelling(self.name()) == in_ptx
    }

    /// The numbers of the instructions that the user wrote.
    pub(super) fn users_code(&self) -> impl Iterator<Item = usize> {
        self.functions.iter().filter(|each| each.is_users).flat_map(|each| each.code.clone()).map(|pc| pc as usize)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    Integer(u32),
    Half,
    Bfloat,
    Float,
    Double,
    Pointer {
        space: u32,
        bits: u32,
    },
    /// A wider float, which can only be moved.
    Opaque(u32),
}

impl Kind {
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) | Self::Opaque(bits) | Self::Pointer { bits, .. } => bits,
            Self::Half | Self::Bfloat => 16,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    pub(super) fn format(self) -> Option<Format> {
        Some(match self {
            Self::Half => Format::F16,
            Self::Bfloat => Format::BF16,
            Self::Float => Format::F32,
            Self::Double => Format::F64,
            _ => return None,
        })
    }

    pub(super) fn space(self) -> u32 {
        if let Self::Pointer { space, .. } = self { space } else { 0 }
    }
}

/// A scalar or a vector within a type. In memory, lanes follow each other bit by bit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Field {
    pub(super) offset: u64,
    pub(super) kind: Kind,
    pub(super) lanes: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Type {
    pub(super) fields: Vec<Field>,
    pub(super) scalars: u32,
    /// The bytes that a store writes, and those from one element of an array to the next.
    pub(super) stored: u64,
    pub(super) size: u64,
    pub(super) alignment: u64,
}

impl Type {
    /// That of its first scalar.
    pub(super) fn kind(&self) -> Kind {
        self.fields.first().map_or(Kind::Integer(1), |field| field.kind)
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.fields.iter().flat_map(|field| std::iter::repeat_n(field.kind, field.lanes as usize))
    }
}

/// Where a value's scalars start, in the function's frame or among the constants, and the number of its type.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Operand {
    pub(super) slot: u32,
    pub(super) is_constant: bool,
    pub(super) ty: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Family {
    /// It works on each lane alone.
    Lanewise,
    /// It moves scalars between values, or makes a constant.
    Structural,
    /// It reaches memory or the thread's stack.
    Memory,
    Control,
    /// It means the PTX that it stands for.
    Stub,
    /// The name says what cannot be interpreted.
    Unsupported,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Instruction {
    pub(super) family: Family,
    /// An opcode, or the name of an intrinsic without `llvm.` and its types.
    pub(super) name: String,
    pub(super) operands: Vec<Operand>,
    pub(super) result: Operand,
    /// What is constant about it: a predicate, strides, alignments, or the numbers of other instructions.
    pub(super) numbers: Vec<i64>,
    /// Bits of [`promise`].
    pub(super) promises: u32,
    /// The result is poison outside these ranges, which may wrap, if there are any.
    pub(super) ranges: Vec<(u64, u64)>,
    /// These two are for what the user wrote, and not for libdevice.
    pub(super) span: Option<Span>,
    pub(super) positions: Vec<Position>,
}

impl Instruction {
    pub(super) fn new(family: Family, name: &str) -> Self {
        let (operands, result, numbers, promises, ranges, span, positions) = Default::default();
        Self { family, name: name.to_owned(), operands, result, numbers, promises, ranges, span, positions }
    }

    pub(super) fn has(&self, promises: u32) -> bool {
        self.promises & promises != 0
    }
}

/// The low ones are those of `ptxgen_promises` in `llvm/inspect.cpp`.
pub(super) mod promise {
    pub(crate) const NO_SIGNED_WRAP: u32 = 1;
    pub(crate) const NO_UNSIGNED_WRAP: u32 = 1 << 1;
    pub(crate) const EXACT: u32 = 1 << 2;
    pub(crate) const DISJOINT: u32 = 1 << 3;
    pub(crate) const NOT_NEGATIVE: u32 = 1 << 4;
    pub(crate) const SAME_SIGN: u32 = 1 << 5;
    pub(crate) const NO_NANS: u32 = 1 << 6;
    pub(crate) const NO_INFINITIES: u32 = 1 << 7;
    pub(crate) const NO_SIGNED_ZEROS: u32 = 1 << 8;
    pub(crate) const CONTRACT: u32 = 1 << 9;
    /// `reassoc`, `arcp`, `afn` or `!fpmath`.
    pub(crate) const LOOSE: u32 = 1 << 10;
    pub(crate) const NOT_UNDEFINED: u32 = 1 << 11;
    pub(crate) const OTHER_CONVENTION: u32 = 1 << 12;
    /// It touches no memory, and does not depend on other threads.
    pub(crate) const PURE: u32 = 1 << 13;

    pub(crate) const ATOMIC: u32 = 1 << 16;
    pub(crate) const ACQUIRES: u32 = 1 << 17;
    pub(crate) const RELEASES: u32 = 1 << 18;
    pub(crate) const IS_USED: u32 = 1 << 19;
    /// A call of a function of libdevice that is not correctly rounded.
    pub(crate) const INEXACT_CALL: u32 = 1 << 20;
    /// An atomic operation that may flush subnormal numbers, whatever the function's mode.
    pub(crate) const MAY_FLUSH: u32 = 1 << 21;
}

/// What becomes of subnormal numbers.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Flush {
    #[default]
    Never,
    ToSignedZero,
    ToPositiveZero,
    Maybe,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Function {
    pub(super) name: Vec<u8>,
    pub(super) span: Option<Span>,
    /// Its instructions. A declaration has none.
    pub(super) code: std::ops::Range<u32>,
    pub(super) is_users: bool,
    pub(super) is_variadic: bool,
    pub(super) slots: u32,
    pub(super) parameters: Vec<Parameter>,
    pub(super) result: u32,
    /// For results and operands: in general, and of `float`.
    pub(super) flushes: [[Flush; 2]; 2],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parameter {
    pub(super) value: Operand,
    /// The type of a `byval`, and its alignment.
    pub(super) by_value: Option<(u32, u64)>,
    pub(super) promises: u32,
    pub(super) ranges: Vec<(u64, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Variable {
    pub(super) name: Vec<u8>,
    pub(super) space: u32,
    /// Dynamic shared memory has none.
    pub(super) bytes: Option<u64>,
    pub(super) alignment: u64,
    /// Whether the host can read it.
    pub(super) is_visible: bool,
    pub(super) is_undefined: bool,
    /// Its numbers, and the other constants with their offsets.
    pub(super) contents: Vec<u8>,
    pub(super) pieces: Vec<(u64, Operand)>,
}

/// An NVVM intrinsic, inline assembly or a function that the driver supplies.
#[derive(Serialize, Deserialize)]
pub(super) struct Stub {
    /// The name of the callee, or the assembly.
    pub(super) text: String,
    /// Where each operand goes in the mailbox. The result is at its start.
    pub(super) offsets: Vec<u64>,
    pub(super) effect: Effect,
    /// Whether another compilation may give a float that is only near.
    pub(super) is_inexact: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Effect {
    /// The result depends on the thread's own operands.
    Pure,
    /// It may depend on those of other threads, and it may access memory.
    Shared,
    /// The same, and on the order of the threads.
    Ordered,
    /// A clock or the like, which is never the same twice.
    Unrepeatable,
}
