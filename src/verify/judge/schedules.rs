//! Other orders of the threads, with loads that may be stale. They show a fence that the PTX has lost.
//!
//! A seed does not give the two sides the same order. So the PTX is wrong only for what it does often, and what the IR
//! does under none of many seeds.

use super::{Judge, Reservation};
use crate::diagnostic::Rule;
use crate::error::Error;
use crate::verify::compare::Comparison;
use crate::verify::outcome::{Mismatch, Remedy};
use crate::verify::program::Flags;
use crate::verify::side::{IrRun, ThreadOrder};

/// The IR is searched for a race under this many seeds, if its steps are few enough, and at least under the second.
const SEEDS_FOR_RACES: u64 = 32;
const FEWEST_SEEDS: u64 = 3;
const STEPS_FOR_RACES: u64 = 10_000_000;
/// Under how many seeds each side's results are gathered.
const SEEDS_OF_IR: u64 = 128;
const SEEDS_OF_PTX: u64 = 64;
/// The PTX must be wrong under this many. If both sides drew alike, that would happen by chance twice in 100,000 times.
const WRONG_SEEDS: usize = 8;
/// Results are gathered only for a launch of at most this many steps, on which the IR has at most this many.
const MOST_STEPS: u64 = 20_000;
const MOST_RESULTS: usize = 4;

impl<'a> Judge<'_, 'a> {
    /// Whether the IR races or is undefined in some other order, so that a race in the PTX tells nothing.
    pub(super) fn race_in_other_order(&mut self, in_ptx: Rule) -> Result<Option<Reservation>, Error> {
        let affordable = STEPS_FOR_RACES / self.ir.interpreter.memory.steps.max(1);
        let seeds =
            if self.ir.depends_on_order() { affordable.clamp(FEWEST_SEEDS, SEEDS_FOR_RACES) } else { FEWEST_SEEDS };
        for order in (0..seeds).map(ThreadOrder::Seed).chain([ThreadOrder::Serial]) {
            let ir = self.interpret(order)?;
            let undefined =
                ir.stop().map(|stop| ir.obstacle(stop)).filter(|obstacle| obstacle.remedy == Remedy::OtherLaunch);
            if let Some(obstacle) = ir.race_behind(in_ptx).or(undefined) {
                return Ok(Some(Reservation { obstacle, is_undefined: true }));
            }
        }
        Ok(None)
    }

    /// Whether other orders can show more than the usual one.
    pub(in crate::verify) fn has_other_schedules(&self) -> bool {
        self.ir.depends_on_order() || self.ir.interpreter.memory.has_contention()
    }

    /// For a launch that agrees in the usual order, and on which the interpreter has no doubt but about that.
    pub(in crate::verify) fn under_seeds(
        &mut self,
        seeds: impl Iterator<Item = u64>,
    ) -> Result<Option<Mismatch>, Error> {
        let kernel = self.kernel;
        let mut has_other_result = false;
        for order in seeds.map(ThreadOrder::Seed) {
            let run = self.execute(&kernel.ptx, order)?;
            let Comparison::Differs(mismatch) = self.compare(self.ir, &run).under(order.circumstance()) else {
                continue;
            };
            if let Some(rule) = mismatch.race() {
                return Ok(self.race_in_other_order(rule)?.is_none().then_some(mismatch));
            } else if !self.ir.depends_on_order() {
                return Ok(Some(mismatch));
            }
            has_other_result = true;
        }
        if has_other_result && self.orders_memory() {
            return self.result_of_ptx_alone(MOST_RESULTS);
        }
        Ok(None)
    }

    /// Whether the IR has run a fence, an acquire or a release.
    fn orders_memory(&self) -> bool {
        let program = self.kernel.program;
        let mut executed =
            program.instructions.iter().zip(&self.ir.interpreter.has_run).filter(|&(_, &has_run)| has_run);
        executed.any(|(instruction, _)| instruction.has(Flags::ACQUIRES | Flags::RELEASES))
    }

    /// One run for each result that the IR gives under many seeds, unless those are too many to know them all.
    fn results_of_ir(&mut self, most_results: usize) -> Result<Option<Vec<IrRun<'a>>>, Error> {
        let mut results = Vec::new();
        let mut runs = Vec::new();
        for order in
            [ThreadOrder::Usual, ThreadOrder::Serial].into_iter().chain((0..SEEDS_OF_IR).map(ThreadOrder::Seed))
        {
            let ir = self.interpret(order)?;
            if ir.stop().is_some() || ir.race_behind(Rule::DataRace).is_some() || self.has_doubt(&ir) {
                return Ok(None);
            }
            let result = ir.result();
            if !results.contains(&result) {
                results.push(result);
                runs.push(ir);
            }
            if runs.len() > most_results {
                return Ok(None);
            }
        }
        Ok(Some(runs))
    }

    /// Finds nothing if the IR has more results than this, or the launch is too large to try so often.
    pub(super) fn result_of_ptx_alone(&mut self, most_results: usize) -> Result<Option<Mismatch>, Error> {
        if self.ir.interpreter.memory.steps > MOST_STEPS {
            return Ok(None);
        }
        let kernel = self.kernel;
        let Some(allowed) = self.results_of_ir(most_results)? else { return Ok(None) };
        let mut wrong = Vec::new();
        for order in (0..SEEDS_OF_PTX).map(ThreadOrder::Seed) {
            let run = self.execute(&kernel.ptx, order)?;
            let mismatch = |ir| match self.compare(ir, &run).under(order.circumstance()) {
                Comparison::Differs(mismatch) => Some(mismatch),
                _ => None,
            };
            let against_each: Option<Vec<_>> = allowed.iter().map(mismatch).collect();
            wrong.extend(against_each.into_iter().flatten().next());
        }
        Ok((wrong.len() >= WRONG_SEEDS).then(|| wrong.swap_remove(0)))
    }
}
