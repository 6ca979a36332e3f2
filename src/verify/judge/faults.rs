//! Faults, races and uses of undefined values that the PTX has and the IR has not.

use super::Judge;
use crate::diagnostic::Rule;
use crate::launch::describe;
use crate::machine::{Fault, FaultKind, Space};
use crate::verify::compare::Comparison;
use crate::verify::doubt::DoubtKind;
use crate::verify::outcome::{Difference, Mismatch, Obstacle, Remedy};
use crate::verify::side::{IrRun, Run};

impl Mismatch {
    /// The rule of the race, if it is one.
    pub(super) fn race(&self) -> Option<Rule> {
        let Difference::Fault(fault, _) = &self.difference else { return None };
        Some(fault.rule).filter(|rule| {
            matches!(rule, Rule::DataRace | Rule::MissingAcquire | Rule::AssumedLockstep | Rule::MissingTensorFence)
        })
    }
}

/// A race of the PTX's that none of the IR's accounts for.
fn own_race<'r>(ir: &IrRun<'_>, ptx: &'r Run) -> Option<&'r Fault> {
    let is_own = |fault: &&Fault| {
        let may_store_alike = match &fault.kind {
            FaultKind::DataRace { access, other, .. } => {
                access.is_write && other.is_write && ir.interpreter.memory.has_repeated_open_store
            }
            FaultKind::TensorRace { .. } => false,
            _ => return false,
        };
        !may_store_alike && ir.race_behind(fault.kind.rule()).is_none()
    };
    ptx.faults().iter().find(is_own)
}

/// The same for a use of an undefined value.
fn own_undefined_value<'r>(ir: &IrRun<'_>, ptx: &'r Run) -> Option<&'r Fault> {
    let memory = &ir.interpreter.memory;
    // The interpreter does not see what a stub reads, be it memory or another lane.
    let is_unseen = |fault: &Fault| match &fault.kind {
        FaultKind::Unwritten(byte) => {
            memory.shadow.exposed.keys().any(|&(owner, _)| owner != 0 || byte.extent.space == Space::Global)
        }
        FaultKind::UnwrittenRegister => ir.interpreter.program.stubs.iter().any(|stub| stub.may_leave_result_unwritten),
        _ => true,
    };
    let mut uses = ptx.faults().iter().filter(|fault| fault.used.is_some() && !memory.has_used_undefined);
    uses.find(|fault| !is_unseen(fault))
}

impl Judge<'_, '_> {
    /// `None` if it is for the results to decide.
    pub(super) fn by_faults(&self, ir: &IrRun<'_>, ptx: &Run) -> Option<Comparison> {
        let program = self.kernel.program;
        let place = program.kernel_place();
        let plain = ptx.plain_fault();
        if let Some(trap) = ir.interpreter.trap {
            let place = program.place(trap);
            return Some(match plain {
                Some(_) => Comparison::NoResult(Obstacle {
                    reason: "the IR traps".to_owned(),
                    place,
                    remedy: Remedy::OtherLaunch,
                }),
                None => Comparison::Differs(Mismatch::new(place, Difference::LostTrap)),
            });
        }
        let fault = plain.or_else(|| own_race(ir, ptx)).or_else(|| own_undefined_value(ir, ptx))?;
        let finding = describe(fault);
        let overstated = ir.interpreter.memory.doubts.get(DoubtKind::OverstatedAlignment);
        let obstacle =
            |remedy| Obstacle { reason: format!("in the PTX, {}", finding.message), place: place.clone(), remedy };
        Some(match (finding.rule, overstated) {
            // The two sides have frames of different sizes.
            (Rule::StackOverflow | Rule::MemoryLimit, _) if self.is_wild => {
                Comparison::NoResult(obstacle(Remedy::OtherLaunch))
            }
            (Rule::StackOverflow | Rule::MemoryLimit, _) => Comparison::Unjudged(obstacle(Remedy::OtherLaunch)),
            // The IR has values in place of registers, so it may use a product as early and have no fault.
            (Rule::RegisterInFlight, _) => Comparison::Unjudged(obstacle(Remedy::Nothing)),
            _ if finding.is_unexplained() => Comparison::Unjudged(obstacle(Remedy::Nothing)),
            (Rule::MisalignedAccess, Some(doubt)) => {
                let reason = format!("the PTX has a misaligned access, but in the IR {}", doubt.reason);
                Comparison::Unjudged(Obstacle { reason, ..program.obstacle_of(doubt, Remedy::OtherLaunch) })
            }
            _ => Comparison::Differs(Mismatch::new(place, Difference::Fault(finding.into(), fault.second_place()))),
        })
    }
}
