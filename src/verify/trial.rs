//! One launch of a kernel, first as IR and then as PTX.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::compare::{self, Comparison, Difference, Mismatch, Obstacle, Place};
use super::inputs::LazyInputs;
use super::interpret::Interpreter;
use super::memory::Memory;
use super::program::Program;
use super::stop::Stop;
use crate::diagnostic::{Diagnostic, Rule};
use crate::error::Error;
use crate::launch::{Argument, Budget, Launch, Launched, describe};
use crate::machine::guest::Guest;
use crate::machine::{Console, Fault, FaultKind, Kernel, RaceCause};
use crate::ptx::spelling::spelling;

/// What setting up a launch of the PTX counts for in the effort of a search.
const STEPS_PER_LAUNCH: u64 = 200;

/// An argument that owns its bytes.
#[derive(Clone)]
pub(crate) enum OwnedArgument {
    Value(Vec<u8>),
    Null,
    Buffer(Vec<u8>),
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
    /// Its module also has the harness of the program.
    pub(crate) ptx: Kernel,
    pub(crate) budget: Budget,
}

/// What one side has done.
pub(super) struct Run {
    pub(super) launched: Launched,
    /// The addresses that the PTX has for the variables of the IR, by their names in the IR.
    pub(super) variables: FxHashMap<Vec<u8>, u64>,
    /// The text of each call of `printf`, sorted.
    pub(super) printed: Vec<Vec<u8>>,
    /// The fault that has ended the run.
    fault: Option<Diagnostic>,
    has_race: bool,
}

/// What a launch has shown, and the state that the interpreter is left in.
pub(super) struct Attempt<'p> {
    pub(super) comparison: Comparison,
    pub(super) interpreter: Interpreter<'p>,
}

#[derive(Default)]
struct Printer(Mutex<Vec<Vec<u8>>>);

impl Console for Printer {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_vec());
    }
}

impl<'a> KernelPair<'a> {
    /// Runs the IR if there is a guest, and otherwise the PTX.
    fn run(&self, trial: &Trial, guest: Option<&mut dyn Guest>, time: Duration) -> Result<Run, Error> {
        let mut owned = trial.arguments.clone();
        let arguments: Vec<_> = (owned.iter_mut())
            .map(|argument| match argument {
                OwnedArgument::Value(bytes) => Argument::Value(std::mem::take(bytes)),
                OwnedArgument::Null => Argument::Null,
                OwnedArgument::Buffer(bytes) => Argument::Buffer(bytes),
            })
            .collect();
        let printer = Printer::default();
        let mut launched =
            trial.launch.execute(&self.ptx, &arguments, Budget { time, ..self.budget }, &printer, guest)?;
        let address =
            |name: &Vec<u8>| Some((name.clone(), launched.device.variable(self.ptx.module(), &spelling(name)).ok()?));
        let variables = self.program.variables.iter().map(|variable| &variable.name).filter_map(address).collect();
        let faults = launched.report.faults();
        let is_race = |fault: &Fault| matches!(fault.kind, FaultKind::DataRace { .. });
        // The interpreter judges for itself what is undefined.
        let fault = faults.iter().find(|fault| !is_race(fault) && fault.used.is_none()).map(describe);
        let has_race = faults.iter().any(
            |fault| matches!(fault.kind, FaultKind::DataRace { cause, .. } if cause != RaceCause::AssumedLockstep),
        );
        let mut printed = printer.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        printed.sort();
        Ok(Run { launched, variables, printed, fault, has_race })
    }

    /// With lazy inputs, the buffers of `trial` become what the IR has been given to read.
    pub(super) fn attempt(
        &self,
        trial: &mut Trial,
        inputs: Option<LazyInputs>,
        most_steps: u64,
    ) -> Result<Attempt<'a>, Error> {
        let mut interpreter = Interpreter::new(self.program, Memory::new(inputs), most_steps);
        let start = Instant::now();
        let ir = self.run(trial, Some(&mut interpreter), self.budget.time)?;
        for buffer in interpreter.memory.inputs.iter_mut().flat_map(|inputs| &mut inputs.buffers) {
            trial.arguments[buffer.argument] = OwnedArgument::Buffer(std::mem::take(&mut buffer.initial));
        }
        let place = self.program.place(interpreter.last_user_pc);
        let comparison = if let Some(stop) = interpreter.stop.take() {
            after_stop(stop, place)
        } else if let Some(fault) = &ir.fault {
            after_fault_in_ir(fault, place)
        } else {
            // The executor is many times as fast as the interpreter.
            let time = Duration::from_secs(2 + (10 * start.elapsed()).as_secs());
            let ptx = self.run(trial, None, time.min(self.budget.time))?;
            interpreter.memory.steps += STEPS_PER_LAUNCH;
            self.compare(trial, &interpreter, &ir, ptx)
        };
        Ok(Attempt { comparison, interpreter })
    }

    fn compare(&self, trial: &Trial, interpreter: &Interpreter<'_>, ir: &Run, mut ptx: Run) -> Comparison {
        let place = self.program.kernel_place();
        let comparison = match ptx.fault.take() {
            Some(fault) if fault.is_unexplained() || fault.rule == Rule::StackOverflow => {
                Comparison::Inconclusive(Obstacle { reason: format!("in the PTX, {}", fault.message), place })
            }
            Some(fault) => Comparison::Differs(Mismatch { place, difference: Difference::Fault(fault.into()) }),
            None => compare::Runs {
                program: self.program,
                map: self.ptx.module().address_map(),
                trial,
                interpreter,
                ir,
                ptx: &ptx,
            }
            .compare(),
        };
        let race = ir.has_race.then_some("its threads race");
        match (comparison, race.or(interpreter.memory.nondeterminism)) {
            (Comparison::Differs(Mismatch { place, .. }), Some(cause)) => {
                Comparison::Inconclusive(Obstacle { reason: format!("the results differ, but {cause}"), place })
            }
            (comparison, _) => comparison,
        }
    }
}

/// For a launch that the interpreter has stopped.
fn after_stop(stop: Stop, place: Place) -> Comparison {
    let undefined = |action: String, place| Obstacle { reason: format!("the IR is undefined: it {action}"), place };
    match stop {
        Stop::Undefined(action) => Comparison::Inconclusive(undefined(action, place)),
        Stop::OutOfBounds(action) => Comparison::OutOfBounds(undefined(action, place)),
        Stop::Unsupported(what) => {
            Comparison::Inconclusive(Obstacle { reason: format!("ptxgen cannot interpret {what}"), place })
        }
        Stop::Endless => Comparison::Endless(place),
    }
}

/// For a launch that the executor has stopped, as in a stub or at a barrier.
fn after_fault_in_ir(fault: &Diagnostic, place: Place) -> Comparison {
    let undefined = |place| Obstacle { reason: format!("the IR is undefined: {}", fault.message), place };
    match fault.rule {
        Rule::EndlessKernel => Comparison::Endless(place),
        Rule::OutOfBounds => Comparison::OutOfBounds(undefined(place)),
        _ if fault.is_unexplained() => Comparison::Inconclusive(Obstacle { reason: fault.message.clone(), place }),
        _ => Comparison::Inconclusive(undefined(place)),
    }
}
