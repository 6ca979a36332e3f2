//! One launch of a kernel, on the side of the IR and on that of the PTX.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::compare::{self, Difference, Finding, Place};
use super::draw::Source;
use super::interpret::Interpreter;
use super::memory::Memory;
use super::program::Program;
use super::stop::Stop;
use crate::diagnostic::{Rule, Sources};
use crate::error::Error;
use crate::machine::guest::Guest;
use crate::machine::{self, Aftermath, Argument, Budget, Demands, Launch, Observer};
use crate::ptx::Resolved;

/// An argument that owns its bytes.
#[derive(Clone)]
pub(crate) enum Given {
    Value(Vec<u8>),
    Null,
    Buffer(Vec<u8>),
}

#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) launch: Launch,
    pub(crate) arguments: Vec<Given>,
}

/// A kernel in both forms.
pub(crate) struct Bench<'a> {
    pub(crate) program: &'a Program,
    /// The PTX, and then the harness of the program.
    pub(crate) units: &'a [Resolved<'a>],
    pub(crate) sources: &'a Sources,
    pub(crate) demands: Demands,
    pub(crate) budget: Budget,
}

/// What one side has done.
pub(super) struct Run {
    pub(super) aftermath: Aftermath,
    /// The text of each call of `printf`, sorted.
    pub(super) printed: Vec<Vec<u8>>,
    /// The finding that has ended the run.
    fault: Option<machine::Finding>,
    has_race: bool,
}

pub(super) enum Verdict {
    /// With how many bytes that the kernel has written or printed were seen to be the same.
    Agrees(usize),
    Differs(Finding),
    /// Why the launch proves nothing, and at which instruction of the IR.
    Unknown(String, Place),
    /// The same, where larger buffers may help.
    Overruns(String, Place),
    Endless(Place),
}

/// What a launch has shown, and the state that the interpreter is left in.
pub(super) struct Attempt<'p> {
    pub(super) verdict: Verdict,
    pub(super) interpreter: Interpreter<'p>,
}

#[derive(Default)]
struct Printer(Mutex<Vec<Vec<u8>>>);

impl Observer for Printer {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(text.to_vec());
    }

    fn trace(&self, _: &str) {}
}

impl<'a> Bench<'a> {
    fn run(&self, trial: &Trial, guest: Option<&mut dyn Guest>, time: Duration) -> Result<Run, Error> {
        let (mut arguments, printer) = (trial.arguments.clone(), Printer::default());
        let each = arguments.iter_mut().map(|given| match given {
            Given::Value(bytes) => Argument::Value(std::mem::take(bytes)),
            Given::Null => Argument::Null,
            Given::Buffer(bytes) => Argument::Buffer(bytes),
        });
        let units = if guest.is_some() { self.units } else { &self.units[..self.units.len() - 1] };
        // On one core, a launch gives the same each time.
        let (launch, budget) =
            ((&trial.launch, &mut each.collect::<Vec<_>>()[..]), Budget { cores: 1, time, ..self.budget });
        let report = machine::run((units, self.sources), launch, budget, (&printer, guest))?;
        let (races, mut faults): (Vec<_>, Vec<_>) = (report.findings.into_iter())
            .partition(|each| matches!(each.diagnostic.rule, Rule::DataRace | Rule::UnwrittenShared));
        let mut printed = printer.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        printed.sort();
        Ok(Run { aftermath: report.aftermath, printed, fault: faults.pop(), has_race: !races.is_empty() })
    }

    /// With a source, the buffers of `trial` become what the IR has been given to read.
    pub(super) fn attempt(
        &self,
        trial: &mut Trial,
        source: Option<Source>,
        most_steps: u64,
    ) -> Result<Attempt<'a>, Error> {
        let (mut interpreter, start) =
            (Interpreter::new(self.program, Memory::new(source), most_steps), Instant::now());
        let ir = self.run(trial, Some(&mut interpreter), self.budget.time)?;
        for buffer in interpreter.memory.source.iter_mut().flat_map(|source| &mut source.buffers) {
            trial.arguments[buffer.argument] = Given::Buffer(std::mem::take(&mut buffer.initial));
        }
        interpreter.memory.steps += ir.aftermath.operations() as u64;
        let place = self.program.place(interpreter.site);
        let verdict = match (interpreter.stop.take(), &ir.fault) {
            (Some(Stop::Undefined(deed)), _) => Verdict::Unknown(format!("the IR is undefined: it {deed}"), place),
            (Some(Stop::OutOfBounds(deed)), _) => Verdict::Overruns(format!("the IR is undefined: it {deed}"), place),
            (Some(Stop::Unsupported(what)), _) => Verdict::Unknown(format!("ptxgen cannot interpret {what}"), place),
            (Some(Stop::Endless), _) => Verdict::Endless(place),
            (_, Some(machine::Finding { diagnostic, .. })) => match diagnostic.rule {
                Rule::EndlessKernel => Verdict::Endless(place),
                Rule::OutOfBounds => Verdict::Overruns(format!("the IR is undefined: {}", diagnostic.message), place),
                _ if diagnostic.is_unexplained() => Verdict::Unknown(diagnostic.message.clone(), place),
                _ => Verdict::Unknown(format!("the IR is undefined: {}", diagnostic.message), place),
            },
            (None, None) => {
                // The executor is many times as fast as the interpreter.
                let time = Duration::from_secs(2) + 10 * start.elapsed();
                let ptx = self.run(trial, None, Duration::from_secs(time.as_secs()).min(self.budget.time))?;
                interpreter.memory.steps += ptx.aftermath.operations() as u64;
                self.judge(trial, &interpreter, ir, ptx)
            }
        };
        Ok(Attempt { verdict, interpreter })
    }

    fn judge(&self, trial: &Trial, interpreter: &Interpreter<'_>, ir: Run, mut ptx: Run) -> Verdict {
        let whole = self.program.whole();
        let verdict = match ptx.fault.take() {
            Some(fault) if fault.diagnostic.is_unexplained() || fault.diagnostic.rule == Rule::StackOverflow => {
                Verdict::Unknown(format!("in the PTX, {}", fault.diagnostic.message), whole)
            }
            Some(fault) => Verdict::Differs(Finding { place: whole, difference: Difference::Fault(fault.into()) }),
            None => compare::compare((self.program, self.demands.map), trial, interpreter, [&ir, &ptx]),
        };
        let race = ir.has_race.then_some("its threads race, or use shared memory that none has written");
        match (verdict, race.or(interpreter.memory.doubt)) {
            (Verdict::Differs(finding), Some(doubt)) => {
                Verdict::Unknown(format!("the results differ, but {doubt}"), finding.place)
            }
            (verdict, _) => verdict,
        }
    }
}
