//! The job behind `ptxgen run`: compile or validate each input, link, execute, and say where the findings are.

use std::sync::{Mutex, PoisonError};

use super::blame::Blame;
use super::outcome::{Outcome, Status};
use super::{Driver, arguments};
use crate::diagnostic::{Diagnostic, FileId, Rule, Source, Sources};
use crate::error::Error;
use crate::files::Input;
use crate::launch::{Argument, Budget, Launch, describe};
use crate::machine::{self, Console, Module, Report};
use crate::protocol::Task;
use crate::ptx;
use crate::settings::{Options, Rules, Settings};

/// What came of running a kernel.
#[derive(Debug)]
pub struct Execution {
    outcome: Outcome,
    changed: Vec<bool>,
    printed: Vec<u8>,
    trace: String,
}

impl Execution {
    /// The findings and the verdict. The status is [`Status::Unexplained`] if a thread has reached an instruction that
    /// cannot be executed.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// What the kernel has printed.
    pub fn printed(&self) -> &[u8] {
        &self.printed
    }

    /// A line for each instruction of the thread that [`Launch::trace`] names.
    pub fn trace(&self) -> &str {
        &self.trace
    }

    /// Whether the argument with this number is a buffer that the kernel has changed.
    pub fn has_changed(&self, argument: usize) -> bool {
        self.changed.get(argument) == Some(&true)
    }
}

impl Outcome {
    /// The faults of a launch on a [`Device`](crate::Device), as findings that point into its module.
    pub fn of_launch(report: &Report) -> Self {
        let mut sources = Sources::default();
        for (file, source) in report.module().texts() {
            while sources.next_file() < file {
                sources.add(Source::new("", ""));
            }
            sources.add(source.clone());
        }
        let with_positions = |finding: Diagnostic| {
            let positions = finding.span.map(|span| report.module().source_positions(span));
            finding.with_positions(positions.unwrap_or_default())
        };
        Self::new(None, report.faults().iter().map(describe).map(with_positions).collect(), sources)
    }
}

#[derive(Default)]
struct Recorder {
    printed: Mutex<Vec<u8>>,
    trace: Mutex<String>,
}

impl Console for Recorder {
    fn print(&self, text: &[u8]) {
        self.printed.lock().unwrap_or_else(PoisonError::into_inner).extend(text);
    }

    fn trace(&self, line: &str) {
        self.trace.lock().unwrap_or_else(PoisonError::into_inner).extend([line, "\n"]);
    }
}

pub(crate) fn run(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    options: &Options,
) -> Result<Execution, Error> {
    let recorder = Recorder::default();
    let execution = run_observed(inputs, launch, arguments, options, &recorder)?;
    let printed = recorder.printed.into_inner().unwrap_or_else(PoisonError::into_inner);
    let trace = recorder.trace.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Execution { printed, trace, ..execution })
}

/// As [`run`](crate::run), but what is printed and traced goes to the console at once.
pub(crate) fn run_observed(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    given: &Options,
    console: &dyn Console,
) -> Result<Execution, Error> {
    let (texts, ir): (Vec<_>, Vec<_>) = inputs.into_iter().partition(Input::is_ptx);
    let is_linked = texts.len() + ir.len().min(1) > 1;
    let relocatable = given.relocatable || is_linked;
    let driver = &Driver::for_executing(&Options { relocatable, ..given.clone() })?;
    let rules = &driver.settings.rules;
    let (mut outcome, files) = prepare(&ir, texts, driver)?;
    if is_linked && outcome.status() == Status::Success {
        outcome.diagnostics.extend(link(&files, &outcome.sources, rules, given.relocatable));
    }
    let mut changed = Vec::new();
    if outcome.status() == Status::Success {
        let module = Module::of_validated(files.iter().map(|&file| (file, outcome.sources.get(file))))?;
        let kernel = module.kernel(launch.kernel.as_deref())?;
        let numbers = arguments::numbers(arguments, launch, &kernel, &outcome.signatures)?;
        let arguments = &mut arguments::with_numbers(arguments, numbers);
        let launched = launch.execute(&kernel, arguments, driver.budget(), console, None)?;
        changed = launched.copy_back(arguments)?;
        let findings: Vec<_> = launched.report.faults().iter().map(describe).collect();
        let compiled = outcome.version.filter(|_| !findings.is_empty());
        outcome.diagnostics.extend(Blame::new(&module, &outcome.sources, compiled, driver).locate(findings));
    }
    Ok(Execution { outcome: outcome.levelled(rules), changed, printed: Vec::new(), trace: String::new() })
}

impl Driver {
    pub(super) fn budget(&self) -> Budget {
        let Settings { codegen, limits, .. } = &self.settings;
        let time = limits.time.unwrap_or(machine::limits::TIME);
        Budget { gpu: codegen.arch, cores: limits.cores, time, bytes: limits.allowance(0).memory }
    }
}

/// The most bytes of buffers that a launch could take. It holds a copy of each.
pub fn room_for_buffers(options: &Options) -> u64 {
    Settings::new(options).limits.allowance(0).memory / 2
}

/// The findings on each input alone, and the files that are PTX. That of the IR comes first.
fn prepare(ir: &[Input], texts: Vec<Input>, driver: &Driver) -> Result<(Outcome, Vec<FileId>), Error> {
    let mut outcome = Outcome::default();
    let mut files = Vec::new();
    if !ir.is_empty() || texts.is_empty() {
        outcome = driver.compile(ir.to_vec(), &Task::Compile, None)?.without_output();
        files.push(outcome.ptx);
    }
    for text in texts {
        files.push(outcome.sources.next_file());
        outcome.absorb(driver.examine(text, &Task::Compile, None)?);
    }
    Ok((outcome.levelled(&driver.settings.rules), files))
}

fn link(files: &[FileId], sources: &Sources, rules: &Rules, is_relocatable: bool) -> Vec<Diagnostic> {
    let texts: Vec<_> = files.iter().map(|&file| String::from_utf8_lossy(sources.get(file).bytes())).collect();
    let texts: Vec<_> = files.iter().copied().zip(texts.iter().map(|text| &text[..])).collect();
    let mut findings = ptx::link(&texts);
    findings.retain(|finding| {
        let name =
            finding.span.and_then(|span| Some(&texts.iter().find(|(file, _)| *file == span.file)?.1[span.range()]));
        finding.rule != Rule::UndefinedSymbol || !(is_relocatable || name.is_some_and(|name| rules.is_external(name)))
    });
    findings.into_iter().map(|finding| rules.lowered.apply(finding)).collect()
}
