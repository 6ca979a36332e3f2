//! Generates launches, and steers them toward code that has not run, as a coverage-guided fuzzer does. It keeps the recipe
//! of each launch that has shown something new, and varies one or two things in it for a later launch.

mod evidence;
mod history;
mod launches;
mod opening;
mod recipe;
mod recorded;
mod roles;
mod shape;
mod shrink;
mod summary;

use super::compare::Comparison;
use super::doubt::DoubtKind;
use super::judge::{Judge, Judgement};
use super::outcome::{Mismatch, Obstacle, Remedy};
use super::program::GeometryUse;
use super::side::{IrRun, KernelPair, OwnedArgument, ThreadOrder, Trial};
use super::stop::Stop;
use crate::error::Error;
use crate::launch::Launch;
use crate::settings::Effort;
use evidence::Evidence;
use history::History;
use launches::Launcher;
use opening::{Opening, Planned};
use recipe::{Chooser, Recipe};
pub(crate) use recorded::compare_recorded;
use shape::Shapes;
pub(crate) use summary::{Counterexample, Share, Summary, Verdict};

/// By default, launches go on until they have taken this many steps of the interpreter in all, or are this many. They
/// get twice as much while they are not enough for a verdict.
const STEPS: u64 = 5_000_000;
const LAUNCHES: u32 = 400;
/// The steps that a launch may take if the user gives it, or gives their number and none has had a result.
const STEPS_ON_REQUEST: u64 = 200_000_000;
/// A launch that is drawn is planned to take one of these parts of all steps.
const PARTS: [u64; 5] = [16, 32, 64, 128, 256];
/// A launch is cut off after this many times the steps that were planned, or that the shortest with a result took.
const OVERRUN: u64 = 3;
/// The steps that each thread gets in a launch whose threads may wait for each other, and the fewest threads to count.
const STEPS_OF_WAITING: u64 = 8000;
const FEWEST_WAITING_THREADS: u64 = 32;
/// This many launches are also run in other orders, under this many seeds each. One that is given gets more.
const SCHEDULED_LAUNCHES: u32 = 12;
const SEEDS: u64 = 3;
const SEEDS_IF_GIVEN: u64 = 12;
/// Under a seed, a launch of more threads takes too long for what it adds.
const MOST_SCHEDULED_THREADS: u64 = 256;
/// How many launches try buffers that overlap, where there is nothing else to vary.
const OVERLAPPING_LAUNCHES: u32 = 24;

/// One launch on both sides.
struct Attempt<'a> {
    trial: Trial,
    ir: IrRun<'a>,
    /// The error is for a launch on which the IR has no result.
    judgement: Result<Judgement, Obstacle>,
}

struct Search<'s, 'a> {
    kernel: &'s KernelPair<'a>,
    /// Whether the user has given the arguments, and whether either those or the number of launches.
    is_given: bool,
    is_on_request: bool,
    launcher: Launcher<'s, 'a>,
    opening: Opening,
    chooser: Chooser,
    evidence: Evidence<'a>,
    history: History,
    /// The recipes of the launches that have shown something new.
    corpus: Vec<Recipe>,
    /// What the code that has run can tell of its launch.
    geometry: GeometryUse,
    /// Whether any argument has made a difference, be it a value or what a buffer holds.
    has_input: bool,
    /// The steps of the shortest launch with a result.
    shortest: Option<u64>,
    scheduled_launches: u32,
    overlapping_launches: u32,
}

/// `launch` and `arguments` are what the user has given. The two sides must have the same interface.
pub(crate) fn search(
    kernel: &KernelPair<'_>,
    launch: &Launch,
    arguments: Option<&[OwnedArgument]>,
    effort: Effort,
) -> Result<Summary, Error> {
    let launch = Launch { cluster: shape::cluster(kernel, launch), ..launch.clone() };
    let shapes = Shapes::new(kernel, &launch, GeometryUse::empty());
    let launcher = Launcher::new(kernel, launch, arguments);
    let is_given = arguments.is_some();
    let mut search = Search {
        kernel,
        is_given,
        is_on_request: is_given || effort.launches.is_some(),
        opening: Opening::new(launcher.has_sizes()),
        chooser: Chooser::new(kernel.program, shapes, launcher.arguments(), effort.seed),
        launcher,
        evidence: Evidence::new(kernel, effort.least_coverage, is_given),
        history: History::default(),
        corpus: Vec::new(),
        geometry: GeometryUse::empty(),
        has_input: false,
        shortest: None,
        scheduled_launches: 0,
        overlapping_launches: 0,
    };
    let launches = if is_given { LAUNCHES } else { effort.launches.map_or(LAUNCHES, u32::from) };
    let counterexample = search.run(launches)?;
    Ok(search.evidence.finish(counterexample))
}

impl<'a> Search<'_, 'a> {
    fn run(&mut self, launches: u32) -> Result<Option<Counterexample>, Error> {
        let is_on_request = self.is_on_request;
        for number in (0..).take_while(|&number| !is_on_request || number < launches) {
            let factor: u8 = if self.evidence.wants_more() || self.opening.is_under_way() { 2 } else { 1 };
            let is_spent = self.launcher.steps > u64::from(factor) * STEPS || number >= u32::from(factor) * launches;
            if is_spent && !is_on_request {
                break;
            }
            let Some((recipe, most_steps)) = self.plan(number) else { break };
            let attempt = self.attempt(&recipe, most_steps)?;
            self.learn(&recipe, &attempt);
            if attempt.mismatch().is_some() {
                let smallest = if self.is_given { attempt } else { self.shrink(recipe, attempt)? };
                return Ok(smallest.into_counterexample());
            }
        }
        Ok(None)
    }

    /// The next launch, and the steps after which it is cut off. Those of the opening take turns with those that are drawn.
    fn plan(&mut self, number: u32) -> Option<(Recipe, u64)> {
        let can_draw = self.has_input && !self.is_given;
        let is_urgent = self.shortest.is_none() || self.opening.is_under_way() && self.launcher.steps > STEPS / 2;
        let is_turn_of_opening = !can_draw || number < 4 || number.is_multiple_of(2) || is_urgent;
        let of_opening = is_turn_of_opening.then(|| self.opening.next(&mut self.chooser, &self.history)).flatten();
        let Planned { mut recipe, part } = match of_opening {
            Some(planned) => planned,
            None if can_draw => self.drawn(),
            None => self.overlapping()?,
        };
        if self.is_given {
            return Some((recipe, STEPS_ON_REQUEST));
        }
        self.history.fit(&mut recipe, &self.chooser.shapes, STEPS / part);
        let most_steps = match self.shortest {
            Some(shortest) => (STEPS / part).max(shortest).max(self.history.estimate(&recipe).min(STEPS / 8)) * OVERRUN,
            // Any of its integers may be the count of a loop.
            None if recipe.is_wild() => STEPS / part * OVERRUN,
            None if self.is_on_request => STEPS_ON_REQUEST,
            None => STEPS,
        };
        Some((recipe, most_steps))
    }

    /// Of a few, the first that fits its part of the steps, or else the last.
    fn drawn(&mut self) -> Planned {
        let Self { chooser, history, corpus, launcher, .. } = self;
        let may_overlap = launcher.may_overlap();
        let part = PARTS[chooser.random.usize(..PARTS.len())];
        let mut tries = 0..3;
        loop {
            let mut recipe = match chooser.random.choice(&corpus[..]).filter(|_| chooser.random.bool()) {
                Some(parent) => chooser.mutated(parent, history),
                None => chooser.fresh(history, &may_overlap),
            };
            if history.fit(&mut recipe, &chooser.shapes, STEPS / part) || tries.next().is_none() {
                return Planned { recipe, part };
            }
        }
    }

    /// For a kernel that has no input, whose buffers may still share memory.
    fn overlapping(&mut self) -> Option<Planned> {
        self.overlapping_launches += 1;
        let overlap = self.chooser.overlap(&self.launcher.may_overlap())?;
        let Planned { recipe, part } = self.drawn();
        let recipe = Recipe { overlap: Some(overlap), ..recipe };
        (self.overlapping_launches <= OVERLAPPING_LAUNCHES).then_some(Planned { recipe, part })
    }

    /// Until some launch has a result, a thread may be waiting for one that its shape lacks. That must not use up all steps.
    fn interpret(&mut self, recipe: &Recipe, most_steps: u64) -> Result<(Trial, IrRun<'a>), Error> {
        let patience = STEPS_OF_WAITING * recipe.shape.threads().max(FEWEST_WAITING_THREADS);
        if self.shortest.is_none() && !self.is_on_request && patience < most_steps {
            let (trial, ir) = self.launcher.interpret(recipe, patience)?;
            if !matches!(ir.stop(), Some(Stop::Endless)) || ir.interpreter.memory.doubts.has(DoubtKind::Order) {
                return Ok((trial, ir));
            }
        }
        self.launcher.interpret(recipe, most_steps)
    }

    fn attempt(&mut self, recipe: &Recipe, most_steps: u64) -> Result<Attempt<'a>, Error> {
        let (trial, ir) = self.interpret(recipe, most_steps)?;
        let has_value = trial.arguments.iter().any(|argument| matches!(argument, OwnedArgument::Value(_)));
        self.has_input |= has_value || ir.interpreter.memory.has_read_input();
        let attempt = self.judge(trial, ir, recipe)?;
        // A stub may have read what the IR has only generated later.
        let differs = matches!(attempt.comparison(), Some(Comparison::Differs(_) | Comparison::Unjudged(_)));
        if differs && !self.is_given && !attempt.ir.interpreter.memory.shadow.exposed.is_empty() {
            let ir = self.kernel.interpret(&attempt.trial, ThreadOrder::Usual, most_steps)?;
            return self.judge(attempt.trial, ir, recipe);
        }
        Ok(attempt)
    }

    fn judge(&mut self, trial: Trial, ir: IrRun<'a>, recipe: &Recipe) -> Result<Attempt<'a>, Error> {
        if let Some(stop) = ir.stop() {
            return Ok(Attempt { judgement: Err(ir.obstacle(stop)), trial, ir });
        }
        let mut judge = Judge::new(self.kernel, &trial, &ir, recipe.is_wild());
        let mut judgement = judge.judge()?;
        let is_sound = matches!(judgement.comparison, Comparison::Agrees(_)) && !judge.has_doubt(&ir);
        let is_affordable = self.is_given || recipe.shape.threads() <= MOST_SCHEDULED_THREADS;
        if is_sound && is_affordable && judge.has_other_schedules() && self.scheduled_launches < SCHEDULED_LAUNCHES {
            let count = if self.is_given { SEEDS_IF_GIVEN } else { SEEDS };
            let first = count * u64::from(self.scheduled_launches);
            self.scheduled_launches += 1;
            if let Some(mismatch) = judge.under_seeds(first..first + count)? {
                judgement.comparison = Comparison::Differs(mismatch);
            }
        }
        self.launcher.steps += judge.steps;
        Ok(Attempt { judgement: Ok(judgement), trial, ir })
    }

    fn learn(&mut self, recipe: &Recipe, Attempt { ir, judgement, .. }: &Attempt<'_>) {
        let has_run = &ir.interpreter.has_run;
        let steps = ir.interpreter.memory.steps;
        let (is_new, is_useful) = match judgement {
            Err(obstacle) => {
                // Of a launch that was cut off, it is only known that it takes more.
                if obstacle.remedy == Remedy::MoreEffort {
                    self.history.add_cost(recipe, 2 * steps);
                }
                (self.evidence.add_obstacle(obstacle.clone(), has_run), false)
            }
            Ok(judgement) => {
                let has_result = matches!(&judgement.comparison, Comparison::Agrees(matches) if matches.has_result);
                self.shortest = self.shortest.into_iter().chain(has_result.then_some(steps)).min();
                self.history.add_cost(recipe, steps);
                (self.evidence.add(judgement, ir), has_result && judgement.reservation.is_none())
            }
        };
        self.history.add_drawn_arguments(recipe, judgement.is_ok());
        self.corpus.extend(is_new.then(|| recipe.clone()));
        let geometry = self.geometry | self.kernel.program.geometry_use(has_run);
        if geometry != self.geometry {
            self.geometry = geometry;
            self.chooser.shapes = Shapes::new(self.kernel, &self.launcher.launch, geometry);
            self.opening.start_again();
        } else {
            self.history.add_choices(recipe, is_useful);
        }
    }
}

impl Attempt<'_> {
    fn comparison(&self) -> Option<&Comparison> {
        self.judgement.as_ref().ok().map(|judgement| &judgement.comparison)
    }

    fn mismatch(&self) -> Option<&Mismatch> {
        if let Comparison::Differs(mismatch) = self.comparison()? { Some(mismatch) } else { None }
    }

    fn into_counterexample(self) -> Option<Counterexample> {
        let Comparison::Differs(mismatch) = self.judgement.ok()?.comparison else { return None };
        Some(Counterexample { mismatch, trial: Some(self.trial) })
    }
}
