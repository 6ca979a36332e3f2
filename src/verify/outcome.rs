//! What comparing has shown: a difference, or why it could not tell. The driver words these.

use super::doubt::Doubt;
use super::program::Program;
use crate::diagnostic::{Diagnostic, Position, Span};

/// A line of IR, and its position in the frontend's source.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) span: Option<Span>,
    pub(crate) positions: Vec<Position>,
}

/// Why there is no verdict, and at which instruction of the IR.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub(crate) reason: String,
    pub(crate) place: Place,
    pub(crate) remedy: Remedy,
}

/// What may bring a verdict.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Remedy {
    /// A launch on which the IR is defined.
    OtherLaunch,
    /// More launches, or more steps for each.
    MoreEffort,
    /// Launches that reach more code, or a lower minimum.
    MoreCoverage,
    /// A launch on which the IR allows only one result.
    ExactLaunch,
    /// An input that defines a symbol.
    Definition,
    /// It is a limit of ptxgen's.
    Nothing,
}

pub(crate) struct Mismatch {
    /// The first store that differs, or else the kernel.
    pub(crate) place: Place,
    pub(crate) difference: Difference,
    /// What else the difference needs than the launch.
    pub(crate) circumstance: Option<Circumstance>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Circumstance {
    /// ptxas fuses the products that it may.
    Fused,
    /// Threads run one at a time.
    Serial,
    /// Threads run as this seed says.
    Seed(u64),
}

pub(crate) enum Difference {
    Value {
        /// Such as "byte 8 of argument 1".
        at: String,
        /// The value of the IR with its bound, and that of the PTX.
        values: [String; 2],
        /// Whether the IR has stored its value, and not left what was there.
        is_stored: bool,
        /// The instruction of the PTX that has stored its value.
        writer: Option<Span>,
    },
    /// The text of the IR, and that of the PTX.
    Printed([String; 2]),
    /// The PTX has a fault, or does not end. A race and an undefined value have a second place.
    Fault(Box<Diagnostic>, Option<Span>),
    /// The IR traps, and the PTX does not.
    LostTrap,
    /// The PTX has this store for a read-modify-write.
    LostAtomic(Option<Span>),
    /// The host sees another kernel or variable. The text says how.
    Interface(String),
}

impl Mismatch {
    pub(super) fn new(place: Place, difference: Difference) -> Self {
        Self { place, difference, circumstance: None }
    }
}

impl Program {
    pub(super) fn kernel_place(&self) -> Place {
        Place { span: self.kernel().span, positions: Vec::new() }
    }

    pub(super) fn place(&self, instruction: u32) -> Place {
        let instruction = &self.instructions[instruction as usize];
        Place { span: instruction.span.or(self.kernel().span), positions: instruction.positions.clone() }
    }

    pub(super) fn obstacle_of(&self, doubt: &Doubt, remedy: Remedy) -> Obstacle {
        Obstacle { reason: doubt.reason.clone(), place: self.place(doubt.pc), remedy }
    }
}
