//! Results that differ where the order of the threads is open. Both sides run again with one thread at a time, which
//! gives them the same order.

use super::{Judge, Reservation};
use crate::error::Error;
use crate::verify::compare::Comparison;
use crate::verify::doubt::DoubtKind;
use crate::verify::outcome::{Difference, Mismatch, Obstacle, Remedy};
use crate::verify::program::Flags;
use crate::verify::side::{IrRun, Run, ThreadOrder};

/// Whether the interpreter has had no choice but that of the order.
fn is_decided(ir: &IrRun<'_>) -> bool {
    let kinds = [DoubtKind::BrokenPromise, DoubtKind::UndefinedValue, DoubtKind::OpenValue];
    !kinds.into_iter().any(|kind| ir.interpreter.memory.doubts.has(kind))
}

impl Judge<'_, '_> {
    /// `reservation` is that of the usual order.
    pub(super) fn in_serial_order(
        &mut self,
        reservation: Option<Reservation>,
    ) -> Result<(Comparison, Option<Reservation>), Error> {
        let ir = self.interpret(ThreadOrder::Serial)?;
        if let Some(obstacle) = ir.stop().map(|stop| ir.obstacle(stop)) {
            let is_undefined = obstacle.remedy == Remedy::OtherLaunch;
            return Ok((
                if is_undefined { Comparison::NoResult(obstacle) } else { self.without_same_order()? },
                reservation,
            ));
        }
        let reservation = reservation.or_else(|| self.reservation(&ir));
        let (comparison, run) = self.compare_forms(&ir)?;
        let is_same_order = !ir.run.launched.report.has_polled() && !run.launched.report.has_polled();
        let comparison = match comparison {
            Comparison::Agrees(_) if is_same_order => {
                self.lost_atomic(&ir, &run).map_or(comparison, Comparison::Differs)
            }
            Comparison::Differs(_) if !is_same_order => self.without_same_order()?,
            comparison => comparison,
        };
        let differs = matches!(&comparison, Comparison::Differs(mismatch) if mismatch.race().is_none());
        let comparison = self.unless_in_doubt(comparison, &ir, reservation.as_ref());
        // While threads run one at a time, a race alone does not make the two sides differ. So this launch counts.
        if differs && reservation.is_some() && is_decided(&ir) && is_decided(self.ir) {
            return Ok((self.despite_races(&ir, &run)?.map_or(comparison, Comparison::Differs), None));
        }
        Ok((comparison, reservation))
    }

    /// Threads that wait for each other have no order in common. That does not matter where the IR has just one result.
    fn without_same_order(&mut self) -> Result<Comparison, Error> {
        if let Some(mismatch) = self.result_of_ptx_alone(1)? {
            return Ok(Comparison::Differs(mismatch));
        }
        let program = self.kernel.program;
        let doubt = self.ir.interpreter.memory.doubts.get(DoubtKind::Order);
        Ok(Comparison::Unjudged(Obstacle {
            reason: "the results differ, but they depend on the order of threads that wait for each other".to_owned(),
            place: doubt.map_or_else(|| program.kernel_place(), |doubt| program.place(doubt.pc)),
            remedy: Remedy::ExactLaunch,
        }))
    }

    /// A race leaves its bytes undefined, and all else as it is. Finds a difference in the rest.
    fn despite_races(&mut self, racing: &IrRun<'_>, ptx: &Run) -> Result<Option<Mismatch>, Error> {
        let shadow = &racing.interpreter.memory.shadow;
        // The accesses of stubs are not in the shadow.
        if !shadow.exposed.is_empty() {
            return Ok(None);
        }
        let mut memory = self.kernel.memory(self.trial, None);
        memory.racing = shadow.racing_bytes();
        let ir = self.interpret_in(memory, ThreadOrder::Serial)?;
        if ir.stop().is_some() || !is_decided(&ir) {
            return Ok(None);
        }
        Ok(match self.compare(&ir, ptx).under(ir.order.circumstance()) {
            Comparison::Differs(mismatch) => Some(mismatch),
            _ => None,
        })
    }

    /// A load and a store do as well as a read-modify-write while threads run one at a time, and no longer.
    fn lost_atomic(&self, ir: &IrRun<'_>, ptx: &Run) -> Option<Mismatch> {
        let program = self.kernel.program;
        let report = &ptx.launched.report;
        let in_ptx = |address: u64| {
            let start = ir.run.launched.device.extent(address)?.start;
            match ir.interpreter.addresses.iter().position(|&variable| variable == start) {
                Some(index) => Some(ptx.variables[index]? + (address - start)),
                None => Some(address),
            }
        };
        // One whose result is not used may be a store.
        let updates = ir
            .interpreter
            .memory
            .contended_updates()
            .filter(|&(_, pc)| program.instructions[pc as usize].has(Flags::RESULT_IS_USED));
        let lost = updates.filter_map(|(address, pc)| {
            Some((pc, in_ptx(address).filter(|&address| report.was_last_stored(address))?))
        });
        let (pc, address) = lost.min()?;
        Some(Mismatch::new(program.place(pc), Difference::LostAtomic(report.last_write(address))))
    }
}
