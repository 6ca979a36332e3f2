//! Comparing the two sides on the launches that a real program has made, with a bounded effort.

use super::evidence::Evidence;
use super::summary::{Counterexample, Summary};
use super::{MOST_SCHEDULED_THREADS, SEEDS, STEPS};
use crate::error::Error;
use crate::settings::Effort;
use crate::verify::compare::Comparison;
use crate::verify::judge::Judge;
use crate::verify::side::{IrRun, KernelPair, ThreadOrder, Trial};
use crate::verify::stop::Stop;

/// A larger grid is cut to about this many threads. Both sides get the same, so they must still agree.
const MOST_THREADS: u64 = 8192;

fn volume(sizes: Option<[u32; 3]>) -> u64 {
    sizes.into_iter().flatten().map(u64::from).product()
}

/// Halves the longest side of the grid, in clusters, until it has no more threads than this or is one cluster.
fn cut(trial: &mut Trial, threads: u64) {
    let launch = &mut trial.launch;
    let cluster = launch.cluster.unwrap_or([1; 3]);
    while volume(launch.grid).saturating_mul(volume(launch.block)) > threads
        && let Some(grid) = &mut launch.grid
        && let Some(axis) =
            (0..3).filter(|&axis| grid[axis] > cluster[axis]).max_by_key(|&axis| grid[axis] / cluster[axis])
    {
        grid[axis] = (grid[axis] / cluster[axis]).div_ceil(2) * cluster[axis];
    }
}

/// A launch that takes too many steps is tried again with one cluster.
fn interpret<'a>(kernel: &KernelPair<'a>, trial: &mut Trial) -> Result<IrRun<'a>, Error> {
    cut(trial, MOST_THREADS);
    let ir = kernel.interpret(trial, ThreadOrder::Usual, STEPS)?;
    let grid = trial.launch.grid;
    if matches!(ir.stop(), Some(Stop::Endless)) {
        cut(trial, 0);
    }
    if trial.launch.grid == grid { Ok(ir) } else { kernel.interpret(trial, ThreadOrder::Usual, STEPS) }
}

/// The two sides must have the same interface.
pub(crate) fn compare_recorded(kernel: &KernelPair<'_>, trials: &[Trial], effort: Effort) -> Result<Summary, Error> {
    let mut evidence = Evidence::new(kernel, effort.least_coverage, true);
    for mut trial in trials.iter().cloned() {
        let ir = interpret(kernel, &mut trial)?;
        if let Some(stop) = ir.stop() {
            evidence.add_obstacle(ir.obstacle(stop), &ir.interpreter.has_run);
            continue;
        }
        let mut judge = Judge::new(kernel, &trial, &ir, false);
        let mut judgement = judge.judge()?;
        let is_sound = matches!(judgement.comparison, Comparison::Agrees(_)) && !judge.has_doubt(&ir);
        let is_affordable = volume(trial.launch.grid) * volume(trial.launch.block) <= MOST_SCHEDULED_THREADS;
        if is_sound
            && is_affordable
            && judge.has_other_schedules()
            && let Some(mismatch) = judge.under_seeds(0..SEEDS)?
        {
            judgement.comparison = Comparison::Differs(mismatch);
        }
        evidence.add(&judgement, &ir);
        if let Comparison::Differs(mismatch) = judgement.comparison {
            return Ok(evidence.finish(Some(Counterexample { mismatch, trial: Some(trial) })));
        }
    }
    Ok(evidence.finish(None))
}
