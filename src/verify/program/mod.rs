//! A kernel and all that it can reach, as plain data that needs no LLVM.
//!
//! A value is a run of scalars: the lanes of its vectors and the fields of its aggregates, one after another. Types,
//! instructions, functions, variables and stubs refer to each other by their index in the [`Program`].

mod instruction;
mod lane;
mod types;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::EnumString;

use crate::diagnostic::Span;
use crate::ptx::spelling::spelling;
pub(super) use instruction::{
    BulkOp, ControlOp, Flags, Instruction, MaskedOp, MemoryOp, Operand, Operation, StructuralOp, WrappingRange,
};
pub(super) use lane::{
    FloatArithmetic, FloatOp, FloatPredicate, FloatToInteger, IntPredicate, IntegerOp, LaneOp, MathFunction,
    RoundingMode, SignOp,
};
pub(super) use types::{Field, Kind, Type};

/// The function of the harness that has the stub with this index.
pub(super) fn stub_name(index: usize) -> String {
    format!("__ptxgen_stub_{index}")
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Program {
    pub(super) types: Vec<Type>,
    /// The instructions of all functions.
    pub(super) instructions: Vec<Instruction>,
    /// The instructions that evaluate the constants, before the kernel starts.
    pub(super) setup: Vec<Instruction>,
    pub(super) constant_slots: u32,
    /// The kernel is the first.
    pub(super) functions: Vec<Function>,
    pub(super) variables: Vec<Variable>,
    pub(super) stubs: Vec<Stub>,
    pub(super) geometry: GeometryUse,
    /// The IR of the stubs; `export/harness.rs` explains it.
    pub(crate) harness: String,
    /// How many stubs it has, and the size of the mailbox that they need.
    pub(crate) stub_count: usize,
    pub(super) mailbox_bytes: u64,
    /// The keys of `__nvvm_reflect`, with their answers.
    pub(super) reflection: Vec<(String, u32)>,
}

impl Program {
    pub(super) fn kernel(&self) -> &Function {
        &self.functions[0]
    }

    /// The name of the kernel.
    pub(crate) fn name(&self) -> &[u8] {
        &self.kernel().name
    }

    pub(crate) fn has_name(&self, in_ptx: &str) -> bool {
        self.name() == in_ptx.as_bytes() || spelling(self.name()) == in_ptx
    }

    pub(super) fn ty(&self, index: u32) -> &Type {
        &self.types[index as usize]
    }

    /// The indices of the instructions that come from the inputs, and not from libdevice.
    pub(super) fn user_code(&self) -> impl Iterator<Item = usize> {
        let functions = self.functions.iter().filter(|function| function.is_user_code);
        functions.flat_map(|function| function.code.clone()).map(|pc| pc as usize)
    }
}

/// What becomes of subnormal numbers, by the words of the attribute `denormal-fp-math`.
#[derive(Clone, Copy, Default, PartialEq, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Denormals {
    /// They are kept.
    #[default]
    Ieee,
    /// They are flushed to a zero of the same sign.
    PreserveSign,
    PositiveZero,
    /// They may be flushed or kept.
    Dynamic,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct DenormalMode {
    pub(super) results: Denormals,
    pub(super) operands: Denormals,
}

impl DenormalMode {
    pub(super) fn uniform(denormals: Denormals) -> Self {
        Self { results: denormals, operands: denormals }
    }

    pub(super) fn may_flush(self) -> bool {
        self != Self::uniform(Denormals::Ieee)
    }
}

/// A function has one mode for `float`, and one for all other types.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct DenormalModes {
    pub(super) general: DenormalMode,
    pub(super) float: DenormalMode,
}

impl DenormalModes {
    pub(super) fn of(self, kind: Kind) -> DenormalMode {
        if kind == Kind::Float { self.float } else { self.general }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Function {
    pub(super) name: Vec<u8>,
    pub(super) span: Option<Span>,
    /// Its instructions. A declaration has none.
    pub(super) code: Range<u32>,
    /// Whether an input defines it, and not libdevice.
    pub(super) is_user_code: bool,
    pub(super) is_variadic: bool,
    /// How many scalars its frame holds.
    pub(super) slots: u32,
    pub(super) parameters: Vec<Parameter>,
    pub(super) result_type: u32,
    pub(super) denormals: DenormalModes,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parameter {
    pub(super) value: Operand,
    pub(super) by_value: Option<ByValue>,
    pub(super) flags: Flags,
    pub(super) ranges: Vec<WrappingRange>,
}

/// What a `byval` parameter points to.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ByValue {
    pub(super) ty: u32,
    pub(super) alignment: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Variable {
    pub(super) name: Vec<u8>,
    pub(super) space: u32,
    /// Dynamic shared memory has no size.
    pub(super) bytes: Option<u64>,
    pub(super) alignment: u64,
    /// Whether the host can read it.
    pub(super) is_visible: bool,
    pub(super) is_undefined: bool,
    /// The plain numbers of its initialiser.
    pub(super) contents: Vec<u8>,
    /// The parts of its initialiser that must be evaluated, such as addresses, each with its offset.
    pub(super) constants: Vec<(u64, Operand)>,
}

/// A call that the executor runs as PTX: an NVVM intrinsic, inline assembly or a function that the driver supplies.
#[derive(Serialize, Deserialize)]
pub(super) struct Stub {
    /// Where each operand goes in the mailbox. The result is at its start.
    pub(super) offsets: Vec<u64>,
    pub(super) effect: Effect,
    /// Whether another compilation may give a float that is only near.
    pub(super) is_inexact: bool,
    /// Whether its result may be an address that is derived from an operand, as with `cvta`.
    pub(super) passes_addresses: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Effect {
    /// The result depends only on the thread's own operands.
    Pure,
    /// It may depend on the operands of other threads, and it may access memory.
    Shared,
    /// The same, and it may depend on the order of the threads.
    Ordered,
    /// A clock or the like, which is never the same twice.
    Unrepeatable,
}

bitflags::bitflags! {
    /// What the stubs of a kernel can tell of the shape of its launch. The search varies only that.
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct GeometryUse: u8 {
        /// It tells threads apart, or they work together.
        const THREADS = 1;
        const THREAD_Y_OR_Z = 1 << 1;
        /// It tells blocks apart.
        const BLOCKS = 1 << 2;
        const BLOCK_Y_OR_Z = 1 << 3;
        const CLUSTERS = 1 << 4;
    }
}
