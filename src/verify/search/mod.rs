//! Generates launches, and steers them toward code that has not run, as a coverage-guided fuzzer does. It keeps the seeds
//! of each launch that has reached new code, and mutates one or two of them for a later launch.

mod launches;
mod shape;
mod shrink;

use fastrand::Rng;

use super::compare::{Comparison, Mismatch, Obstacle};
use super::program::{Operation, Program};
use super::trial::{Attempt, KernelPair, OwnedArgument, Trial};
use crate::error::Error;
use crate::launch::Launch;
use crate::settings::Effort;
use launches::{Launcher, Seeds};

/// By default, launches go on until they have taken this many steps of the interpreter in all, or are this many.
const STEPS: u64 = 1_500_000;
const LAUNCHES: u32 = 400;
/// The steps that a launch may take until one has had a result: by default, and if the user gives launches or their
/// number.
const FIRST_STEPS_BY_DEFAULT: u64 = 2_500_000;
const FIRST_STEPS_ON_REQUEST: u64 = 200_000_000;
/// This many launches at the start are no mutations, and their parameters that are integers are small.
const SMALL_COUNT_LAUNCHES: u32 = 8;

/// A launch on which the IR and the PTX differ.
pub(crate) struct Counterexample {
    pub(crate) mismatch: Mismatch,
    pub(crate) trial: Trial,
}

/// What the launches of one kernel have shown.
#[derive(Default)]
pub(crate) struct Summary {
    pub(crate) counterexample: Option<Counterexample>,
    /// How many have agreed, and how many have proved nothing.
    pub(crate) agreeing: u32,
    pub(crate) inconclusive: u32,
    /// Why it could not tell whether the two agree.
    pub(crate) obstacle: Option<Obstacle>,
    /// The user's instructions that the kernel can reach.
    pub(crate) instructions: u32,
    /// Those that have run. Without an obstacle, the launches that proved nothing do not count.
    pub(crate) executed: u32,
}

impl Summary {
    fn new(program: &Program) -> Self {
        Self { instructions: program.user_code().count() as u32, ..Self::default() }
    }

    pub(crate) fn without_launch(program: &Program, reason: String) -> Self {
        Self { obstacle: Some(Obstacle { reason, place: program.kernel_place() }), ..Self::new(program) }
    }
}

/// For each instruction, whether some launch has run it.
struct Coverage(Vec<bool>);

impl Coverage {
    fn new(program: &Program) -> Self {
        Self(vec![false; program.instructions.len()])
    }

    /// Returns whether the launch has run any instruction for the first time.
    fn add(&mut self, has_run: &[bool]) -> bool {
        let mut is_new = false;
        for (covered, &has_run) in self.0.iter_mut().zip(has_run) {
            is_new |= has_run && !*covered;
            *covered |= has_run;
        }
        is_new
    }

    fn user_instructions(&self, program: &Program) -> u32 {
        program.user_code().filter(|&pc| self.0[pc]).count() as u32
    }

    /// Whether code that has not run could write what the host sees.
    fn may_miss_results(&self, program: &Program) -> bool {
        let mut missed = program.user_code().filter(|&pc| !self.0[pc]).map(|pc| &program.instructions[pc].operation);
        missed
            .any(|operation| matches!(operation, Operation::Memory(_) | Operation::Stub(_) | Operation::Unsupported(_)))
    }
}

/// What the search has learnt so far.
struct Progress {
    summary: Summary,
    /// The seeds of the launches that have reached new code.
    corpus: Vec<Seeds>,
    /// By all launches, and by those that have agreed or differed.
    reached: Coverage,
    compared: Coverage,
    /// The steps of the longest launch that has agreed and had a result.
    longest: Option<u64>,
    /// How many instructions the launch ran whose obstacle the summary has.
    farthest: usize,
}

impl Progress {
    /// The obstacle of the launch that gets farthest has the most to tell.
    fn add_inconclusive(&mut self, obstacle: Obstacle, has_run: &[bool]) {
        self.summary.inconclusive += 1;
        let distance = has_run.iter().filter(|&&has_run| has_run).count();
        if distance > self.farthest {
            self.summary.obstacle = Some(obstacle);
            self.farthest = distance;
        }
    }

    /// Launches that agree only because they give no result are no evidence, unless the user has chosen them.
    fn finish(self, program: &Program, has_given_arguments: bool) -> Summary {
        let mut summary = self.summary;
        let is_vacuous = self.longest.is_none() && !has_given_arguments && self.compared.may_miss_results(program);
        if summary.counterexample.is_some() || summary.agreeing > 0 && !is_vacuous {
            return Summary { obstacle: None, executed: self.compared.user_instructions(program), ..summary };
        }
        summary.obstacle.get_or_insert_with(|| Obstacle {
            reason: "no launch gave a result that the IR defines".to_owned(),
            place: program.kernel_place(),
        });
        Summary { executed: self.reached.user_instructions(program), ..summary }
    }
}

/// `launch` and `arguments` are what the user has given.
pub(crate) fn search(
    kernel: &KernelPair<'_>,
    launch: &Launch,
    arguments: Option<&[OwnedArgument]>,
    effort: Effort,
) -> Result<Summary, Error> {
    let program = kernel.program;
    let in_ir = program.kernel().parameters.len();
    let in_ptx = kernel.ptx.parameters().len();
    if in_ir != in_ptx {
        return Ok(Summary::without_launch(program, format!("the IR has {in_ir} parameters, and the PTX {in_ptx}")));
    }
    let random = &mut Rng::with_seed(effort.seed);
    let mut launcher = Launcher::new(kernel, launch, arguments);
    let mut progress = Progress {
        summary: Summary::new(program),
        corpus: Vec::new(),
        reached: Coverage::new(program),
        compared: Coverage::new(program),
        longest: None,
        farthest: 0,
    };
    let is_given = arguments.is_some();
    let has_step_budget = effort.launches.is_none() && !is_given;
    let launches = if is_given { launcher.shapes.len() as u32 } else { effort.launches.map_or(LAUNCHES, u32::from) };
    for number in 0..launches {
        let step_budget = if progress.longest.is_some() { STEPS } else { 2 * STEPS };
        if has_step_budget && launcher.steps > step_budget {
            break;
        }
        let parent = random.choice(&progress.corpus);
        let seeds = match parent.filter(|_| number >= SMALL_COUNT_LAUNCHES && !is_given && random.bool()) {
            Some(parent) => parent.mutated(random),
            None => launcher.fresh_seeds(random, number, progress.summary.inconclusive > 0),
        };
        let most_steps = match progress.longest {
            Some(steps) if !is_given => (3 * steps).max(STEPS / 8),
            _ if has_step_budget => FIRST_STEPS_BY_DEFAULT,
            _ => FIRST_STEPS_ON_REQUEST,
        };
        let (trial, Attempt { comparison, interpreter }) = launcher.attempt(&seeds, most_steps)?;
        if progress.reached.add(&interpreter.has_run) {
            progress.corpus.push(seeds);
        }
        match comparison {
            Comparison::Agrees { results } => {
                progress.summary.agreeing += 1;
                progress.longest = progress.longest.max((results > 0).then_some(interpreter.memory.steps));
                progress.compared.add(&interpreter.has_run);
            }
            Comparison::Differs(mismatch) => {
                progress.compared.add(&interpreter.has_run);
                let found = Counterexample { mismatch, trial };
                let simplest = if is_given { found } else { shrink::shrink(kernel, found, &interpreter, most_steps)? };
                progress.summary.counterexample = Some(simplest);
                break;
            }
            Comparison::Inconclusive(obstacle) | Comparison::OutOfBounds(obstacle) => {
                progress.add_inconclusive(obstacle, &interpreter.has_run);
            }
            Comparison::Endless(place) => {
                let reason = format!("the IR has not ended after {most_steps} steps");
                progress.add_inconclusive(Obstacle { reason, place }, &interpreter.has_run);
            }
        }
        // Without any input, launches differ only in their shape.
        let has_value = trial.arguments.iter().any(|argument| matches!(argument, OwnedArgument::Value(_)));
        let has_tried_each_shape = number as usize + 1 >= launcher.shapes.len();
        if has_tried_each_shape && !has_value && !interpreter.memory.has_read_input() {
            break;
        }
    }
    Ok(progress.finish(program, is_given))
}
