//! A kernel and all that it can reach, as plain data that needs no LLVM.
//!
//! A value is a run of scalars: the lanes of its vectors and the fields of its aggregates, one after another. Types,
//! instructions, functions, variables and stubs refer to each other by their index in the [`Program`].

mod accuracy;
mod coerced;
mod harness;
mod instruction;
mod lane;
mod promises;
mod reach;
mod types;

use std::ops::Range;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use strum::EnumString;

use crate::diagnostic::Span;
use crate::ptx::spelling::spelling;
pub(super) use accuracy::{Accuracy, Course};
pub(crate) use harness::Harness;
pub(super) use harness::{StubText, stub_name};
pub(super) use instruction::{
    BulkOp, CallArgument, ControlOp, Flags, Instruction, MaskedOp, MemoryOp, Operand, Operation, StructuralOp,
};
pub(super) use lane::{
    FloatArithmetic, FloatOp, FloatPredicate, FloatToInteger, IntPredicate, IntegerOp, LaneOp, MathFunction,
    RoundingMode, SignOp,
};
pub(super) use promises::{AccessTags, AliasScope, Assumption, Permissions, Promises, Restriction, WrappingRange};
pub(super) use types::{Field, Kind, Precision, Type};

/// All that is verified of a module.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Export {
    /// One for each kernel.
    pub(crate) programs: Vec<Program>,
    /// One without a kernel, which has all the variables that the host can see.
    pub(crate) variables: Program,
    pub(crate) harness: Harness,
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
    /// The size of the mailbox that the stubs need.
    pub(super) mailbox_bytes: u64,
    pub(super) access_tags: Vec<AccessTags>,
    /// For each `!tbaa`, those that it never overlaps.
    pub(super) disjoint_types: Vec<Vec<u32>>,
    pub(super) interface: KernelInterface,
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

    /// What those of its instructions that have run can tell.
    pub(super) fn geometry_use(&self, has_run: &[bool]) -> GeometryUse {
        let of = |instruction: &Instruction| match instruction.operation {
            Operation::Stub(index) => self.stubs[index as usize].geometry,
            _ if instruction.has(Flags::ATOMIC) => GeometryUse::ATOMICS,
            _ => GeometryUse::empty(),
        };
        self.instructions.iter().zip(has_run).filter(|&(_, &has_run)| has_run).map(|(each, _)| of(each)).collect()
    }

    /// The numbers that are operands of some of those instructions. Each has at most its lowest 64 bits.
    pub(super) fn literals_of(&self, is_wanted: impl Fn(&Instruction) -> bool) -> Vec<u64> {
        let wanted = self.user_code().map(|pc| &self.instructions[pc]).filter(|instruction| is_wanted(instruction));
        let operands = wanted.flat_map(|instruction| &instruction.operands);
        let slots: FxHashSet<_> = operands.filter(|operand| operand.is_constant).map(|operand| operand.slot).collect();
        let number = |constant: &Instruction| match &constant.operation {
            Operation::Structural(StructuralOp::Literal(bytes)) => {
                Some(bytes.iter().take(8).rfold(0, |number, &byte| number << 8 | u64::from(byte)))
            }
            _ => None,
        };
        self.setup.iter().filter(|constant| slots.contains(&constant.result.slot)).filter_map(number).collect()
    }
}

/// What the host must know of a kernel to launch it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct KernelInterface {
    pub(super) parameters: Vec<ParameterLayout>,
    /// Whether no other module can name it, so that the compiler may align its parameters as it likes.
    pub(super) is_local: bool,
    /// Whether the compiler must keep it.
    pub(super) is_required: bool,
    pub(super) required_block: Option<[u32; 3]>,
    pub(super) most_threads: Option<u64>,
    pub(super) required_cluster: Option<[u32; 3]>,
    pub(super) most_cluster_blocks: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ParameterLayout {
    pub(super) bytes: u64,
    /// Those that compilers give it. They differ where an attribute states less than its type has.
    pub(super) alignments: [u64; 2],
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
    pub(super) restrictions: Vec<Restriction>,
    /// The parameter that is `returned`.
    pub(super) returned: Option<usize>,
    pub(super) is_noreturn: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Parameter {
    pub(super) value: Operand,
    pub(super) by_value: Option<ByValue>,
    pub(super) promises: Option<Box<Promises>>,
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
    pub(super) span: Option<Span>,
    pub(super) space: u32,
    /// Dynamic shared memory has no size.
    pub(super) bytes: Option<u64>,
    pub(super) alignment: u64,
    /// Whether the host can read it.
    pub(super) is_visible: bool,
    /// Whether the compiler must keep it, even if nothing uses it.
    pub(super) is_required: bool,
    /// Whether the IR only declares it, and an input that is PTX defines it.
    pub(super) is_linked: bool,
    pub(super) is_undefined: bool,
    /// The plain numbers of its initialiser.
    pub(super) contents: Vec<u8>,
    /// The parts of its initialiser that must be evaluated, such as addresses, each with its offset.
    pub(super) constants: Vec<(u64, Operand)>,
}

/// A call that the executor runs as PTX: an NVVM intrinsic, inline assembly or a function that the IR only declares.
#[derive(Serialize, Deserialize)]
pub(super) struct Stub {
    /// In the [`Harness`].
    pub(super) index: usize,
    /// Where each operand goes in the mailbox. The result is at its start.
    pub(super) offsets: Vec<u64>,
    pub(super) effect: Effect,
    /// The operand that it takes to another lane, if it is a shuffle and nothing else.
    pub(super) shuffled: Option<usize>,
    /// Whether it may access memory through an operand.
    pub(super) takes_addresses: bool,
    /// Whether it has guards or registers of its own, and so may give what a register has held before.
    pub(super) may_leave_result_unwritten: bool,
    /// Whether its result or what it writes may depend on the order of the threads.
    pub(super) depends_on_order: bool,
    /// Whether its result may be an address that is derived from an operand, as with `cvta`.
    pub(super) passes_addresses: bool,
    pub(super) geometry: GeometryUse,
    /// That of the floats in a result whose type is an integer.
    pub(super) result_precision: Option<Precision>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Effect {
    /// The result depends only on the thread's own operands.
    Pure,
    /// The same, for an intrinsic of LLVM's that the interpreter lacks. LangRef may allow it other results.
    Opaque,
    /// It only moves values, between lanes or to and from memory.
    Moves,
    /// It may compute on the operands of other threads, and on memory.
    Shared,
    Prints,
    /// A clock or the like, which is never the same twice.
    Unrepeatable,
}

bitflags::bitflags! {
    /// What a kernel can tell of the shape of its launch. The search varies only that.
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(super) struct GeometryUse: u8 {
        /// It tells threads apart, or they work together.
        const THREADS = 1;
        const THREAD_Y_OR_Z = 1 << 1;
        /// It tells blocks apart.
        const BLOCKS = 1 << 2;
        const BLOCK_Y_OR_Z = 1 << 3;
        const CLUSTERS = 1 << 4;
        /// It has atomic operations, on which threads should contend.
        const ATOMICS = 1 << 5;
    }
}
