//! Running one side of a launch: the IR, or the PTX.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::doubt::DoubtKind;
use super::inputs::LazyInputs;
use super::interpret::Interpreter;
use super::memory::Memory;
use super::outcome::{Circumstance, Obstacle, Remedy};
use super::program::Program;
use super::stop::Stop;
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::error::Error;
use crate::launch::{self, Argument, Budget, Launch, Launched, describe};
use crate::machine::guest::Guest;
use crate::machine::{Console, Fault, FaultKind, Kernel, Unsupported};
use crate::ptx::spelling::spelling;

/// The PTX gets this long, and so many times as long as the IR took. The executor is far faster than the interpreter.
const LEAST_TIME: Duration = Duration::from_secs(2);
const TIME_FACTOR: u32 = 10;

/// An argument that owns its bytes.
#[derive(Clone)]
pub(crate) enum OwnedArgument {
    Value(Vec<u8>),
    Null,
    Buffer(Vec<u8>),
    /// As [`Argument::Within`].
    Within {
        argument: usize,
        offset: u64,
    },
}

/// A launch with its arguments.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) launch: Launch,
    pub(crate) arguments: Vec<OwnedArgument>,
}

/// A kernel as IR and as PTX.
pub(crate) struct KernelPair<'a> {
    pub(crate) program: &'a Program,
    /// Its module also has the stubs of the program.
    pub(crate) ptx: Kernel,
    /// The same with all products fused that ptxas may fuse, if there are any.
    pub(crate) fused: Option<Kernel>,
    pub(crate) budget: Budget,
}

/// The order in which threads run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThreadOrder {
    /// That of `ptxgen run`, which is not the same for IR and PTX.
    Usual,
    /// One at a time, which is.
    Serial,
    Seed(u64),
}

impl ThreadOrder {
    pub(super) fn circumstance(self) -> Option<Circumstance> {
        match self {
            Self::Usual => None,
            Self::Serial => Some(Circumstance::Serial),
            Self::Seed(seed) => Some(Circumstance::Seed(seed)),
        }
    }
}

/// What one side has done.
pub(super) struct Run {
    pub(super) launched: Launched,
    /// The address that the PTX has for each variable of the IR that the host can see.
    pub(super) variables: Vec<Option<u64>>,
    /// The text of each call of `printf`, sorted.
    pub(super) printed: Vec<Vec<u8>>,
}

pub(super) struct IrRun<'p> {
    pub(super) interpreter: Interpreter<'p>,
    pub(super) run: Run,
    pub(super) order: ThreadOrder,
    time: Duration,
}

#[derive(Default)]
struct Printer(Mutex<Vec<Vec<u8>>>);

impl Console for Printer {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_vec());
    }
}

fn is_race(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::DataRace { .. } | FaultKind::TensorRace { .. })
}

impl Run {
    pub(super) fn faults(&self) -> &[Fault] {
        self.launched.report.all_faults()
    }

    /// The first that is neither a race nor a use of an undefined value. A missing `wgmma.fence` is about registers, which
    /// the IR does not have, and changes no result.
    pub(super) fn plain_fault(&self) -> Option<&Fault> {
        let is_plain = |fault: &&Fault| !is_race(fault) && !matches!(fault.kind, FaultKind::MissingProductFence);
        self.faults().iter().filter(is_plain).find(|fault| fault.used.is_none())
    }
}

impl IrRun<'_> {
    /// Why it has no result, if it has none.
    pub(super) fn stop(&self) -> Option<Stop> {
        self.interpreter.stop.clone().or_else(|| {
            let fault = self.run.plain_fault()?;
            Some(match (&fault.kind, fault.kind.rule()) {
                (
                    FaultKind::Unsupported(Unsupported::UndefinedFunction(name) | Unsupported::UndefinedVariable(name)),
                    _,
                ) => Stop::Missing(symbol(name)),
                (_, Rule::UnsupportedInstruction) => Stop::Unexecutable(describe(fault).message),
                (_, Rule::EndlessKernel | Rule::MemoryLimit) => Stop::Endless,
                (kind, _) => Stop::at_fault(kind),
            })
        })
    }

    pub(super) fn obstacle(&self, stop: Stop) -> Obstacle {
        let memory = &self.interpreter.memory;
        let (reason, remedy) = match stop {
            Stop::Undefined(action) | Stop::Overrun(action, _) => {
                (format!("the IR is undefined: it {action}"), Remedy::OtherLaunch)
            }
            Stop::Unsupported(what) => (format!("ptxgen cannot interpret {what}"), Remedy::Nothing),
            Stop::Unexecutable(reason) => (reason, Remedy::Nothing),
            Stop::Missing(name) => (format!("the IR uses {name}, which no input defines"), Remedy::Definition),
            Stop::Endless => (format!("the IR has not ended after {} steps", memory.steps), Remedy::MoreEffort),
        };
        Obstacle { reason, place: self.interpreter.program.place(memory.user_pc), remedy }
    }

    /// One that makes the IR undefined, and is no mere warning.
    pub(super) fn race(&self) -> Option<Obstacle> {
        self.races().find(|race| !race.kind.is_warning()).map(|race| self.obstacle_of_race(race))
    }

    /// The same for one that may be what the PTX's race of this rule stems from. The same pair of accesses may race
    /// in another way on each side, but one between the lanes of a warp accounts for no other kind.
    pub(super) fn race_behind(&self, in_ptx: Rule) -> Option<Obstacle> {
        let accounts = |race: &&Fault| race.kind.rule() != Rule::AssumedLockstep || in_ptx == Rule::AssumedLockstep;
        self.races().find(accounts).map(|race| self.obstacle_of_race(race))
    }

    fn races(&self) -> impl Iterator<Item = &Fault> {
        self.run.faults().iter().filter(|fault| is_race(fault))
    }

    fn obstacle_of_race(&self, race: &Fault) -> Obstacle {
        let reason = format!("its threads race: one {}", launch::action(&race.kind));
        Obstacle { reason, place: self.interpreter.program.kernel_place(), remedy: Remedy::OtherLaunch }
    }

    /// All that it has left for the host and printed, to tell its results from those of another order.
    pub(super) fn result(&self) -> Vec<Vec<u8>> {
        let launched = &self.run.launched;
        let buffers = launched.regions().into_iter().map(|region| region.bytes);
        let variables = self.interpreter.program.variables.iter().zip(&self.interpreter.addresses);
        let visible =
            variables.filter(|(variable, _)| variable.is_visible).filter_map(|(_, &start)| launched.contents(start));
        buffers.chain(visible).chain(self.run.printed.iter().cloned()).collect()
    }

    /// Whether another order of the threads may give another result.
    pub(super) fn depends_on_order(&self) -> bool {
        let memory = &self.interpreter.memory;
        memory.doubts.has(DoubtKind::Order) || memory.has_repeated_open_store || self.races().next().is_some()
    }
}

impl<'a> KernelPair<'a> {
    /// With lazy inputs, the trial's buffers are what they hold before those are generated.
    pub(super) fn memory(&self, trial: &Trial, inputs: Option<LazyInputs>) -> Memory<'a> {
        let may_overlap = trial.arguments.iter().any(|argument| matches!(argument, OwnedArgument::Within { .. }));
        Memory::new(self.program, inputs, may_overlap)
    }

    pub(super) fn interpret(&self, trial: &Trial, order: ThreadOrder, most_steps: u64) -> Result<IrRun<'a>, Error> {
        self.interpret_in(self.memory(trial, None), trial, order, most_steps)
    }

    pub(super) fn interpret_in(
        &self,
        memory: Memory<'a>,
        trial: &Trial,
        order: ThreadOrder,
        most_steps: u64,
    ) -> Result<IrRun<'a>, Error> {
        let mut interpreter = Interpreter::new(self.program, memory, most_steps);
        let start = Instant::now();
        let run = self.run(&self.ptx, trial, Some(&mut interpreter), order, self.budget.time)?;
        Ok(IrRun { interpreter, run, order, time: start.elapsed() })
    }

    /// Runs one form of the PTX on the launch that the IR has run.
    pub(super) fn execute(
        &self,
        ptx: &Kernel,
        trial: &Trial,
        ir: &IrRun<'_>,
        order: ThreadOrder,
    ) -> Result<Run, Error> {
        let seconds = (LEAST_TIME + TIME_FACTOR * ir.time).as_secs();
        self.run(ptx, trial, None, order, Duration::from_secs(seconds).min(self.budget.time))
    }

    fn run(
        &self,
        ptx: &Kernel,
        trial: &Trial,
        guest: Option<&mut dyn Guest>,
        order: ThreadOrder,
        time: Duration,
    ) -> Result<Run, Error> {
        let mut owned = trial.arguments.clone();
        let arguments: Vec<_> = (owned.iter_mut())
            .map(|argument| match argument {
                OwnedArgument::Value(bytes) => Argument::Value(std::mem::take(bytes)),
                OwnedArgument::Null => Argument::Null,
                OwnedArgument::Buffer(bytes) => Argument::Buffer(bytes),
                &mut OwnedArgument::Within { argument, offset } => Argument::Within { argument, offset },
            })
            .collect();
        let mut config = trial.launch.config();
        config.is_serial = order == ThreadOrder::Serial;
        config.seed = if let ThreadOrder::Seed(seed) = order { Some(seed) } else { None };
        config.records_coverage = guest.is_none();
        let printer = Printer::default();
        let budget = Budget { time, ..self.budget };
        let mut launched = trial.launch.execute(ptx, &config, &arguments, budget, &printer, guest)?;
        let variables = self.program.variables.iter().map(|variable| {
            variable
                .is_visible
                .then(|| launched.device.variable(ptx.module(), &spelling(&variable.name)).ok())
                .flatten()
        });
        let variables = variables.collect();
        let mut printed = printer.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        printed.sort();
        Ok(Run { launched, variables, printed })
    }
}
