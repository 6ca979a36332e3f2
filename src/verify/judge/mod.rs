//! Judges one launch: runs the PTX after the IR, and explains each difference or reports it.

mod faults;
mod schedules;
mod serial;

use super::compare::{Comparison, Runs};
use super::doubt::DoubtKind;
use super::memory::Memory;
use super::outcome::{Circumstance, Mismatch, Obstacle, Remedy};
use super::side::{IrRun, KernelPair, Run, ThreadOrder, Trial};
use crate::error::Error;
use crate::machine::{Kernel, Report};

/// The executor does about this much of its work in the time of one step of the interpreter's.
const EXECUTOR_SPEED: u64 = 16;
/// What setting up one side of a launch counts for, in steps.
const STEPS_PER_RUN: u64 = 1000;

/// One launch on which the IR has ended.
pub(super) struct Judge<'j, 'a> {
    kernel: &'j KernelPair<'a>,
    trial: &'j Trial,
    ir: &'j IrRun<'a>,
    /// Whether its values were drawn without regard to how tight the bounds stay.
    is_wild: bool,
    /// The work that judging has taken.
    pub(super) steps: u64,
}

pub(super) struct Judgement {
    pub(super) comparison: Comparison,
    /// Why the launch counts only where no other will do. That is known of the IR alone, so it favours no verdict.
    pub(super) reservation: Option<Reservation>,
    /// That of the PTX in the usual order.
    pub(super) report: Report,
}

pub(super) struct Reservation {
    pub(super) obstacle: Obstacle,
    /// Whether the IR is undefined on the launch, and not merely open.
    pub(super) is_undefined: bool,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub(super) fn new(kernel: &'j KernelPair<'a>, trial: &'j Trial, ir: &'j IrRun<'a>, is_wild: bool) -> Self {
        Self { kernel, trial, ir, is_wild, steps: 0 }
    }

    pub(super) fn judge(&mut self) -> Result<Judgement, Error> {
        let (comparison, run) = self.compare_forms(self.ir)?;
        let reservation = self.reservation(self.ir);
        let race = if let Comparison::Differs(mismatch) = &comparison { mismatch.race() } else { None };
        let (comparison, reservation) = match (&comparison, race) {
            (_, Some(rule)) if reservation.is_none() => {
                let reservation = self.race_in_other_order(rule)?;
                (self.unless_in_doubt(comparison, self.ir, reservation.as_ref()), reservation)
            }
            (Comparison::Differs(_) | Comparison::Unjudged(_), _) if self.ir.depends_on_order() => {
                self.in_serial_order(reservation)?
            }
            _ => (self.unless_in_doubt(comparison, self.ir, reservation.as_ref()), reservation),
        };
        Ok(Judgement { comparison, reservation, report: run.launched.report })
    }

    fn reservation(&self, ir: &IrRun<'_>) -> Option<Reservation> {
        let doubts = &ir.interpreter.memory.doubts;
        let of = |kind, remedy| doubts.get(kind).map(|doubt| self.kernel.program.obstacle_of(doubt, remedy));
        let undefined = of(DoubtKind::BrokenPromise, Remedy::OtherLaunch).or_else(|| ir.race());
        let open = of(DoubtKind::UndefinedValue, Remedy::OtherLaunch)
            .or_else(|| of(DoubtKind::OpenValue, Remedy::ExactLaunch).filter(|_| self.is_wild));
        let is_undefined = undefined.is_some();
        undefined.or(open).map(|obstacle| Reservation { obstacle, is_undefined })
    }

    /// Whether a difference from a run of the IR would not be known to be wrong, even in the same order.
    pub(super) fn has_doubt(&self, ir: &IrRun<'_>) -> bool {
        self.reservation(ir).is_some() || ir.interpreter.memory.doubts.has(DoubtKind::OpenValue)
    }

    /// A difference is not known to be wrong where the interpreter has taken one of several ways.
    fn unless_in_doubt(&self, comparison: Comparison, ir: &IrRun<'_>, reservation: Option<&Reservation>) -> Comparison {
        let open = ir.interpreter.memory.doubts.get(DoubtKind::OpenValue);
        let open = open.map(|doubt| self.kernel.program.obstacle_of(doubt, Remedy::ExactLaunch));
        match (comparison, reservation.map(|reservation| reservation.obstacle.clone()).or(open)) {
            (Comparison::Differs(_), Some(cause)) => {
                Comparison::Unjudged(Obstacle { reason: format!("the results differ, but {}", cause.reason), ..cause })
            }
            (comparison, _) => comparison,
        }
    }

    fn interpret(&mut self, order: ThreadOrder) -> Result<IrRun<'a>, Error> {
        self.interpret_in(self.kernel.memory(self.trial, None), order)
    }

    fn interpret_in(&mut self, memory: Memory<'a>, order: ThreadOrder) -> Result<IrRun<'a>, Error> {
        // A thread may poll for longer in another order.
        let most_steps = 4 * self.ir.interpreter.memory.steps + 100 * STEPS_PER_RUN;
        let ir = self.kernel.interpret_in(memory, self.trial, order, most_steps)?;
        self.steps += STEPS_PER_RUN + ir.interpreter.memory.steps;
        Ok(ir)
    }

    fn execute(&mut self, ptx: &Kernel, order: ThreadOrder) -> Result<Run, Error> {
        let speed = if order == ThreadOrder::Usual { EXECUTOR_SPEED } else { 2 };
        self.steps += STEPS_PER_RUN + self.ir.interpreter.memory.steps / speed;
        self.kernel.execute(ptx, self.trial, self.ir, order)
    }

    fn compare(&self, ir: &IrRun<'_>, ptx: &Run) -> Comparison {
        let map = self.kernel.ptx.module().address_map();
        self.by_faults(ir, ptx).unwrap_or_else(|| Runs { map, trial: self.trial, ir, ptx }.compare())
    }

    /// Compares the PTX as it is written, and then as ptxas may fuse it, in the order that the IR has run in.
    fn compare_forms(&mut self, ir: &IrRun<'_>) -> Result<(Comparison, Run), Error> {
        let kernel = self.kernel;
        let run = self.execute(&kernel.ptx, ir.order)?;
        let mut comparison = self.compare(ir, &run).under(ir.order.circumstance());
        if let (Comparison::Agrees(matches), Some(fused)) = (&mut comparison, &kernel.fused) {
            let fused_run = self.execute(fused, ir.order)?;
            match self.compare(ir, &fused_run) {
                Comparison::Agrees(others) => matches.loose.extend(others.loose),
                other => comparison = other.under(Some(Circumstance::Fused)),
            }
        }
        Ok((comparison, run))
    }
}

impl Comparison {
    fn under(self, circumstance: Option<Circumstance>) -> Self {
        match self {
            Self::Differs(mismatch) => Self::Differs(Mismatch { circumstance, ..mismatch }),
            other => other,
        }
    }
}
