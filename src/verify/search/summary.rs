//! What the launches of one kernel have shown.

use crate::verify::outcome::{Mismatch, Obstacle, Remedy};
use crate::verify::program::Program;
use crate::verify::side::Trial;

/// A launch on which the IR and the PTX differ.
pub(crate) struct Counterexample {
    pub(crate) mismatch: Mismatch,
    /// There is none if the interface differs.
    pub(crate) trial: Option<Trial>,
}

pub(crate) enum Verdict {
    /// With how the IR is formally undefined on the launches that agree, if it is.
    Agrees(Option<Obstacle>),
    Differs(Box<Counterexample>),
    Unknown(Obstacle),
}

/// How many of a side's instructions have run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Share {
    pub(crate) instructions: u32,
    pub(crate) executed: u32,
}

impl Share {
    /// Rounded down.
    pub(crate) fn percent(self) -> u32 {
        (100 * u64::from(self.executed)).checked_div(self.instructions.into()).unwrap_or(100) as u32
    }
}

pub(crate) struct Summary {
    pub(crate) verdict: Verdict,
    /// How many have agreed, and how many have proved nothing.
    pub(crate) agreeing: u32,
    pub(crate) inconclusive: u32,
    pub(crate) ir: Share,
    pub(crate) ptx: Share,
}

impl Summary {
    fn without_launch(program: &Program, verdict: Verdict) -> Self {
        let instructions = program.counted_instructions().into_iter().filter(|&is_counted| is_counted).count() as u32;
        Self { verdict, agreeing: 0, inconclusive: 0, ir: Share { instructions, executed: 0 }, ptx: Share::default() }
    }

    pub(crate) fn of_interface(program: &Program, mismatch: Mismatch) -> Self {
        Self::without_launch(program, Verdict::Differs(Counterexample { mismatch, trial: None }.into()))
    }

    /// For a kernel that cannot be launched.
    pub(crate) fn of_refusal(program: &Program, reason: String) -> Self {
        let obstacle = Obstacle { reason, place: program.kernel_place(), remedy: Remedy::Nothing };
        Self::without_launch(program, Verdict::Unknown(obstacle))
    }
}
