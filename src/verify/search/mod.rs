//! Generates launches, and steers them toward code that has not run, as a coverage-guided fuzzer does. It keeps the recipe
//! of each launch that has shown something new, and varies one or two things in it for a later launch.

mod evidence;
mod history;
mod launches;
mod recipe;
mod roles;
mod shape;
mod shrink;

use super::compare::Comparison;
use super::judge::{Judge, Judgement};
use super::outcome::{Mismatch, Obstacle, Remedy};
use super::program::Program;
use super::side::{IrRun, KernelPair, OwnedArgument, ThreadOrder, Trial};
use crate::error::Error;
use crate::launch::Launch;
use crate::settings::Effort;
use evidence::Evidence;
use history::History;
use launches::Launcher;
use recipe::{Chooser, Recipe};
use shape::Shapes;

/// By default, launches go on until they have taken this many steps of the interpreter in all, or are this many. They
/// get twice the steps while they are not enough for a verdict.
const STEPS: u64 = 4_000_000;
const LAUNCHES: u32 = 400;
/// The steps that one launch may take: once some launch has had a result, before that, and if the user gives launches or
/// their number.
const STEPS_OF_LAUNCH: u64 = STEPS / 3;
const STEPS_OF_FIRST_LAUNCH: u64 = STEPS;
const STEPS_ON_REQUEST: u64 = 200_000_000;
/// The same for a launch with wild values, in which any may be the count of a loop.
const STEPS_OF_WILD_LAUNCH: u64 = STEPS / 20;
/// This many launches are also run in other orders, under this many seeds each. One that is given gets more.
const SCHEDULED_LAUNCHES: u32 = 12;
const SEEDS: u64 = 3;
const SEEDS_IF_GIVEN: u64 = 12;
/// How many launches try buffers that overlap, where there is nothing else to vary.
const OVERLAPPING_LAUNCHES: u32 = 24;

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

/// What the launches of one kernel have shown.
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

struct Search<'s, 'a> {
    kernel: &'s KernelPair<'a>,
    /// Whether the user has given the arguments, and whether either those or the number of launches.
    is_given: bool,
    is_on_request: bool,
    launcher: Launcher<'s, 'a>,
    chooser: Chooser,
    evidence: Evidence<'a>,
    history: History,
    /// The recipes of the launches that have shown something new.
    corpus: Vec<Recipe>,
    /// Whether any argument has made a difference, be it a value or what a buffer holds.
    has_input: bool,
    /// The steps of the shortest launch with a result.
    shortest: Option<u64>,
    scheduled_launches: u32,
}

/// `launch` and `arguments` are what the user has given. The two sides must have the same interface.
pub(crate) fn search(
    kernel: &KernelPair<'_>,
    launch: &Launch,
    arguments: Option<&[OwnedArgument]>,
    effort: Effort,
) -> Result<Summary, Error> {
    let shapes = Shapes::new(kernel, launch);
    let launcher = Launcher::new(kernel, Launch { cluster: shapes.cluster, ..launch.clone() }, arguments);
    let is_given = arguments.is_some();
    let mut search = Search {
        kernel,
        is_given,
        is_on_request: is_given || effort.launches.is_some(),
        chooser: Chooser::new(kernel.program, shapes, launcher.arguments(), effort.seed),
        launcher,
        evidence: Evidence::new(kernel, effort.least_coverage, is_given),
        history: History::default(),
        corpus: Vec::new(),
        has_input: false,
        shortest: None,
        scheduled_launches: 0,
    };
    let counterexample = search.run(effort.launches.map_or(LAUNCHES, u32::from))?;
    Ok(search.evidence.finish(counterexample))
}

impl<'a> Search<'_, 'a> {
    fn run(&mut self, launches: u32) -> Result<Option<Counterexample>, Error> {
        // With given arguments, the first launch would be the same as the second.
        let mut opening = self.chooser.opening().into_iter().skip(self.is_given.into());
        let mut without_input = 0;
        for _ in 0..if self.is_given { u32::MAX } else { launches } {
            let budget = if self.evidence.wants_more() { 2 * STEPS } else { STEPS };
            if !self.is_on_request && self.launcher.steps > budget {
                break;
            }
            let recipe = match opening.next() {
                Some(recipe) => recipe,
                None if self.is_given => break,
                None if self.has_input => self.next_recipe(),
                None => {
                    without_input += 1;
                    let overlap = self.chooser.overlap(&self.launcher.may_overlap());
                    if overlap.is_none() || without_input > OVERLAPPING_LAUNCHES {
                        break;
                    }
                    Recipe { overlap, ..self.next_recipe() }
                }
            };
            if let Some(counterexample) = self.launch(recipe)? {
                return Ok(Some(counterexample));
            }
        }
        Ok(None)
    }

    /// Mostly it is the cheaper of two, so that a few large launches do not take all the steps.
    fn next_recipe(&mut self) -> Recipe {
        let Self { chooser, history, corpus, launcher, .. } = self;
        let weight = |block| history.weight(block);
        let may_overlap = launcher.may_overlap();
        let candidates = chooser.random.u8(1..=3);
        let mut draw = || match chooser.random.choice(&corpus[..]).filter(|_| chooser.random.bool()) {
            Some(parent) => chooser.mutated(parent, &weight),
            None => chooser.fresh(&weight, &may_overlap),
        };
        (0..candidates).map(|_| draw()).min_by_key(|recipe| history.estimate(recipe)).expect("there is a candidate")
    }

    fn most_steps(&self, recipe: &Recipe) -> u64 {
        match self.shortest {
            _ if self.is_given => STEPS_ON_REQUEST,
            Some(shortest) if recipe.is_wild() => STEPS_OF_WILD_LAUNCH.max(3 * shortest),
            Some(shortest) => STEPS_OF_LAUNCH.max(3 * shortest),
            None if self.is_on_request => STEPS_ON_REQUEST,
            None if recipe.is_wild() => STEPS_OF_LAUNCH,
            None => STEPS_OF_FIRST_LAUNCH,
        }
    }

    fn launch(&mut self, mut recipe: Recipe) -> Result<Option<Counterexample>, Error> {
        let most_steps = self.most_steps(&recipe);
        self.history.fit(&mut recipe, most_steps);
        let (trial, mut ir) = self.launcher.interpret(&recipe, most_steps)?;
        let has_value = trial.arguments.iter().any(|argument| matches!(argument, OwnedArgument::Value(_)));
        self.has_input |= has_value || ir.interpreter.memory.has_read_input();
        let steps = ir.interpreter.memory.steps;

        let mut judgement = self.judge(&trial, &ir, &recipe)?;
        // A stub may have read what the IR has only generated later.
        let differs = judgement
            .as_ref()
            .is_ok_and(|each| matches!(each.comparison, Comparison::Differs(_) | Comparison::Unjudged(_)));
        if differs && !self.is_given && !ir.interpreter.memory.shadow.exposed.is_empty() {
            ir = self.kernel.interpret(&trial, None, ThreadOrder::Usual, most_steps)?;
            judgement = self.judge(&trial, &ir, &recipe)?;
        }
        let (is_new, is_useful) = match &judgement {
            Err(obstacle) => (self.evidence.add_obstacle(obstacle.clone(), &ir.interpreter.has_run), false),
            Ok(judgement) => {
                let has_result = matches!(&judgement.comparison, Comparison::Agrees(matches) if matches.has_result);
                if has_result {
                    self.shortest = Some(self.shortest.map_or(steps, |shortest| shortest.min(steps)));
                }
                (self.evidence.add(judgement, &ir), has_result && judgement.reservation.is_none())
            }
        };
        self.history.add(&recipe, steps, is_useful);
        let is_wild = recipe.is_wild();
        self.corpus.extend(is_new.then_some(recipe));
        match judgement.map(|judgement| judgement.comparison) {
            Ok(Comparison::Differs(mismatch)) if self.is_given => {
                Ok(Some(Counterexample { mismatch, trial: Some(trial) }))
            }
            Ok(Comparison::Differs(mismatch)) => shrink::shrink(self.kernel, mismatch, trial, &ir, is_wild).map(Some),
            _ => Ok(None),
        }
    }

    /// The inner error is for a launch on which the IR has no result.
    fn judge(&mut self, trial: &Trial, ir: &IrRun<'a>, recipe: &Recipe) -> Result<Result<Judgement, Obstacle>, Error> {
        if let Some(stop) = ir.stop() {
            return Ok(Err(ir.obstacle(stop)));
        }
        let mut judge = Judge { kernel: self.kernel, trial, ir, is_wild: recipe.is_wild(), steps: 0 };
        let mut judgement = judge.judge()?;
        let is_sound = matches!(judgement.comparison, Comparison::Agrees(_))
            && judgement.reservation.is_none()
            && !judge.has_doubt(ir);
        if is_sound && judge.has_other_schedules() && self.scheduled_launches < SCHEDULED_LAUNCHES {
            self.scheduled_launches += 1;
            let count = if self.is_given { SEEDS_IF_GIVEN } else { SEEDS };
            let first = count * u64::from(self.scheduled_launches - 1);
            if let Some(mismatch) = judge.under_seeds(first..first + count)? {
                judgement.comparison = Comparison::Differs(mismatch);
            }
        }
        self.launcher.steps += judge.steps;
        Ok(Ok(judgement))
    }
}
