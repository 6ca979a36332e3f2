//! A kernel and all that it calls, as one list of operations. An instruction becomes one operation or a few.

use super::{Collective, Executor, Fallible};
use crate::machine::registers::{Compute, Mask, Row, Slot, Value};

#[derive(Default)]
pub(in crate::machine) struct Program {
    pub(in crate::machine) ops: Vec<Op>,
    /// One for each operation. They lie apart, since they are seldom read.
    pub(in crate::machine) dataflow: Vec<Dataflow>,
    pub(in crate::machine) constants: Vec<Row>,
    /// The kernel is the first.
    pub(in crate::machine) functions: Vec<Function>,
}

pub(in crate::machine) struct Op {
    pub(in crate::machine) guard: Option<Guard>,
    pub(in crate::machine) action: Action,
}

#[derive(Clone, Copy)]
pub(in crate::machine) struct Guard {
    pub(in crate::machine) predicate: Slot,
    pub(in crate::machine) is_negated: bool,
}

pub(in crate::machine) type Effect = Box<dyn Fn(&mut Executor<'_>, Mask) -> Fallible + Send + Sync>;

pub(in crate::machine) enum Action {
    Compute(Compute),
    /// Anything else after which the lanes go on to the next operation.
    Effect(Effect),
    Control(Box<Control>),
}

/// What sends lanes elsewhere, or makes them wait.
pub(in crate::machine) enum Control {
    Branch(u32),
    Switch {
        index: Value,
        targets: Vec<u32>,
    },
    Call(Call),
    /// From the function with this number.
    Return(u32),
    Exit,
    Barrier(Barrier),
    /// `barrier.cluster.wait`.
    ClusterWait,
    Collective(Collective),
}

pub(in crate::machine) struct Call {
    pub(in crate::machine) caller: u32,
    pub(in crate::machine) callee: Callee,
    /// The rows of each.
    pub(in crate::machine) arguments: Vec<Vec<Slot>>,
    pub(in crate::machine) results: Vec<Vec<Slot>>,
}

pub(in crate::machine) enum Callee {
    Direct(u32),
    /// With the results and parameters of the prototype, if the call has one.
    Indirect(Value, Option<[Vec<Parameter>; 2]>),
}

#[derive(Default)]
pub(in crate::machine) struct Function {
    pub(in crate::machine) name: String,
    pub(in crate::machine) is_kernel: bool,
    pub(in crate::machine) entry: u32,
    /// The size of its frame.
    pub(in crate::machine) rows: u32,
    /// The rows that may be read before they are written.
    pub(in crate::machine) unset: Vec<Slot>,
    pub(in crate::machine) parameters: Vec<Parameter>,
    pub(in crate::machine) results: Vec<Parameter>,
}

/// A parameter or result of a device function. It travels in registers.
pub(in crate::machine) struct Parameter {
    pub(in crate::machine) slots: Vec<Slot>,
    /// What caller and callee must agree on: for an array its size and alignment, else its size in whole words.
    pub(in crate::machine) layout: (u64, Option<u64>),
}

pub(in crate::machine) struct Barrier {
    pub(in crate::machine) number: Value,
    /// Without a count, the whole block takes part.
    pub(in crate::machine) threads: Option<Value>,
    pub(in crate::machine) mode: BarrierMode,
}

pub(in crate::machine) enum BarrierMode {
    Sync,
    Arrive,
    /// `result` gets how many predicates hold, and how many there are.
    Reduce {
        predicate: Value,
        to: Value,
        result: fn(u32, u32) -> u32,
    },
}

/// What an operation reads and writes, for following values that come from unwritten memory.
#[derive(Default)]
pub(in crate::machine) struct Dataflow {
    pub(in crate::machine) flow: Flow,
    pub(in crate::machine) reads: Box<[Value]>,
    pub(in crate::machine) writes: Box<[Value]>,
}

#[derive(Clone, Copy, Default)]
pub(in crate::machine) enum Flow {
    /// What it reads has an effect.
    #[default]
    Uses,
    /// The result depends on all that it reads.
    Computes,
    /// The result is pieced together, and counts as unwritten only if every piece is.
    Packs,
    /// The third operand chooses between the other two.
    Selects,
    /// An operand that is zero, or with `true` one that is not, decides alone.
    Absorbs(bool),
}
