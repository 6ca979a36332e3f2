//! A decoded function: a list of operations, of which an instruction becomes one or a few. It holds no address, and so
//! serves every kernel and device.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Collective, Executor, Fallible};
use crate::fault::Passing;
use crate::registers::{Compute, Mask, Slot, Value};

/// The number of a statement within a module, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site(pub(crate) u32);

impl Site {
    /// For what stands in no text.
    pub(crate) const NONE: Self = Self(0);
}

pub(crate) struct Op {
    pub(crate) guard: Option<Guard>,
    pub(crate) action: Action,
    pub(crate) site: Site,
    /// Each instruction has exactly one operation that starts it.
    pub(crate) starts_instruction: bool,
    /// It lies apart, since it is seldom read.
    pub(crate) dataflow: Box<Dataflow>,
}

#[derive(Clone, Copy)]
pub(crate) struct Guard {
    pub(crate) predicate: Slot,
    pub(crate) is_negated: bool,
}

pub(crate) type Effect = Box<dyn Fn(&mut Executor<'_>, Mask) -> Fallible + Send + Sync>;

pub(crate) enum Action {
    /// For an instruction that has no effect here.
    Nothing,
    Compute(Compute),
    /// Anything else after which the lanes go on to the next operation.
    Effect(Effect),
    Control(Box<Control>),
}

/// What sends lanes elsewhere, or makes them wait.
pub(crate) enum Control {
    Branch(u32),
    Switch {
        index: Value,
        targets: Vec<u32>,
    },
    Call(Call),
    Return,
    Exit,
    Barrier(Barrier),
    /// `barrier.cluster.wait`.
    ClusterWait,
    Collective(Collective),
}

pub(crate) struct Call {
    pub(crate) callee: Callee,
    /// The rows of each.
    pub(crate) arguments: Vec<Vec<Slot>>,
    pub(crate) results: Vec<Vec<Slot>>,
}

pub(crate) enum Callee {
    Direct(u32),
    /// With the results and parameters of the prototype, if the call has one.
    Indirect(Value, Option<[Vec<Passing>; 2]>),
}

#[derive(Default)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// That of the function as a whole.
    pub(crate) site: Site,
    pub(crate) ops: Vec<Op>,
    /// The size of its frame.
    pub(crate) rows: u32,
    /// The rows of each register, by its declaration and, for `name<N>`, its number.
    pub(crate) variables: FxHashMap<(u32, u32), Range<u32>>,
    /// The rows that may be read before they are written.
    pub(crate) unset: Vec<Slot>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) results: Vec<Parameter>,
}

impl Function {
    #[inline]
    pub(crate) fn site_at(&self, pc: u32) -> Site {
        self.ops.get(pc as usize).map_or(self.site, |op| op.site)
    }

    pub(crate) fn control_at(&self, pc: u32) -> Option<&Control> {
        match &self.ops.get(pc as usize)?.action {
            Action::Control(control) => Some(control),
            _ => None,
        }
    }
}

/// A parameter or result of a device function. It travels in registers.
pub(crate) struct Parameter {
    pub(crate) slots: Vec<Slot>,
    pub(crate) passing: Passing,
}

pub(crate) struct Barrier {
    pub(crate) number: Value,
    /// Without a count, the whole block takes part.
    pub(crate) threads: Option<Value>,
    pub(crate) mode: BarrierMode,
}

pub(crate) enum BarrierMode {
    Sync,
    Arrive,
    /// `result` gets how many predicates hold, and how many there are.
    Reduce {
        predicate: Value,
        to: Value,
        result: fn(u32, u32) -> u32,
    },
}

/// What an operation reads and writes.
#[derive(Default)]
pub(crate) struct Dataflow {
    pub(crate) flow: Flow,
    pub(crate) reads: Box<[Value]>,
    /// What it only hands on, to memory, to other lanes or to another function.
    pub(crate) passes: Box<[Value]>,
    pub(crate) writes: Box<[Value]>,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Flow {
    /// What it reads has an effect.
    #[default]
    Uses,
    /// The result depends on all that it reads, and there is no other effect than to take time.
    Computes,
    /// The result is a time, and there is no other effect.
    Time,
    /// The result is made of parts, and counts as unwritten only if every part is.
    Packs,
    /// The third operand chooses between the other two.
    Selects,
    /// An operand that is zero, or with `true` one that is not, decides alone.
    Absorbs(bool),
}
