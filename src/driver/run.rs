//! The job behind `ptxgen run`: compile or validate each input, link, execute, and say where the findings are.

use std::sync::{Mutex, PoisonError};

use super::blame::Blame;
use super::outcome::{Outcome, Status};
use super::{Driver, arguments};
use crate::compile::Task;
use crate::diagnostic::{Diagnostic, FileId, Rule};
use crate::error::Error;
use crate::files::Input;
use crate::machine::{self, Argument, Budget, Demands, Launch, Observer};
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

#[derive(Default)]
struct Recorder(Mutex<(Vec<u8>, String)>);

impl Observer for Recorder {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.extend(text);
    }

    fn trace(&self, line: &str) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).1.extend([line, "\n"]);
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
    let (printed, trace) = recorder.0.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Execution { printed, trace, ..execution })
}

/// As [`run`](crate::run), but what is printed and traced goes to the observer at once.
pub(crate) fn run_observed(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    given: &Options,
    observer: &dyn Observer,
) -> Result<Execution, Error> {
    let (texts, ir): (Vec<_>, Vec<_>) = inputs.into_iter().partition(Input::is_ptx);
    let is_linked = texts.len() + ir.len().min(1) > 1;
    let relocatable = given.relocatable || is_linked;
    let driver = &Driver::for_executing(&Options { relocatable, ..given.clone() })?;
    let Settings { rules, limits, .. } = &driver.settings;
    let (mut outcome, files) = prepare(&ir, texts, driver)?;
    let mut changed = Vec::new();
    if outcome.status() == Status::Success {
        let texts: Vec<_> =
            files.iter().map(|&file| String::from_utf8_lossy(outcome.sources.get(file).bytes())).collect();
        let mut findings = if is_linked { link(&files, &texts, rules, given.relocatable) } else { Vec::new() };
        if !findings.iter().any(|finding| finding.is_error()) {
            let units: Vec<_> = files.iter().zip(&texts).map(|(&file, text)| ptx::resolved(text, file)).collect();
            let time = limits.time.unwrap_or(machine::limits::TIME);
            let budget = Budget { cores: limits.cores, time, bytes: limits.allowance(0).memory };
            // Without the kernel, the launch is refused for that.
            let numbers = match Demands::of(&units, launch.kernel.as_deref()) {
                Ok(kernel) => arguments::numbers(arguments, launch, &kernel, &outcome.signatures)?,
                Err(_) => vec![None; arguments.len()],
            };
            let arguments = &mut arguments::with_numbers(arguments, numbers)[..];
            let report = machine::run((&units, &outcome.sources), (launch, arguments), budget, (observer, None))?;
            let compiled = outcome.version.filter(|_| !report.findings.is_empty());
            findings.extend(Blame::new(&units, &outcome.sources, compiled, driver).locate(report.findings));
            changed = report.changed;
        }
        outcome.diagnostics.extend(findings);
    }
    Ok(Execution { outcome: outcome.levelled(rules), changed, printed: Vec::new(), trace: String::new() })
}

/// The most bytes of buffers that a launch could take. It holds a copy of each.
pub fn room_for_buffers(options: &Options) -> u64 {
    Settings::new(options).limits.allowance(0).memory / 2
}

/// The findings on each input alone, and the files that are PTX. That of the IR comes first.
fn prepare(ir: &[Input], texts: Vec<Input>, driver: &Driver) -> Result<(Outcome, Vec<FileId>), Error> {
    let (mut outcome, mut files) = (Outcome::default(), Vec::new());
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

fn link(files: &[FileId], texts: &[std::borrow::Cow<'_, str>], rules: &Rules, is_relocatable: bool) -> Vec<Diagnostic> {
    let texts: Vec<_> = files.iter().copied().zip(texts.iter().map(|text| &text[..])).collect();
    let mut findings = ptx::link(&texts);
    findings.retain(|finding| {
        let name =
            finding.span.and_then(|span| Some(&texts.iter().find(|(file, _)| *file == span.file)?.1[span.range()]));
        finding.rule != Rule::UndefinedSymbol || !(is_relocatable || name.is_some_and(|name| rules.is_external(name)))
    });
    findings.into_iter().map(|finding| rules.lowered.apply(finding)).collect()
}
