//! The job behind `ptxgen run`: compile or validate each input, link, execute, and say where the findings are.

use std::sync::{Mutex, PoisonError};

use super::assemble::Assembler;
use super::blame::Blame;
use super::job::Task;
use super::{Outcome, compile_with, examine};
use crate::diagnostic::{FileId, Rule};
use crate::machine::{self, Argument, Budget, Launch, Observer};
use crate::process::Limits;
use crate::{Emit, Error, Input, Options, PtxasChoice, Status, ptx};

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

/// Executes one kernel on the CPU. The inputs are PTX, or IR that is compiled first, and are linked.
///
/// ```
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use ptxgen::{Argument, Input, Launch, Options, Status};
///
/// let ptx = ".version 7.0\n.target sm_70\n.address_size 64
///     .entry double(.param .u64 data) {
///         .reg .u64 %p; .reg .u32 %i; .reg .f32 %x;
///         ld.param.u64 %p, [data]; mov.u32 %i, %tid.x; mad.wide.u32 %p, %i, 4, %p;
///         ld.f32 %x, [%p]; add.f32 %x, %x, %x; st.f32 [%p], %x;
///     }";
/// let mut launch = Launch::default();
/// launch.block = Some([3, 1, 1]);
/// let mut data = [1.0f32, 2.0, 3.5];
///
/// let input = Input::new("double.ptx", ptx)?;
/// let execution = ptxgen::run([input], &launch, &mut [Argument::buffer(&mut data)], &Options::default())?;
/// assert_eq!(execution.outcome().status(), Status::Success);
/// assert_eq!(data, [2.0, 4.0, 7.0]);
/// # Ok(())
/// # }
/// ```
///
/// A fault of an input or of the kernel is in the [`Execution`]. An `Err` means that the launch, the options or the
/// environment are at fault. [`Options::time_limit`], which here is a minute by default, [`Options::memory_limit`] and
/// [`Options::jobs`] hold for the kernel too. No ptxas runs unless one is named.
pub fn run(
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

/// As [`run`], but what is printed and traced goes to the observer at once.
pub fn run_observed(
    inputs: impl IntoIterator<Item = Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    given: &Options,
    observer: &dyn Observer,
) -> Result<Execution, Error> {
    let (texts, ir): (Vec<_>, Vec<_>) = inputs.into_iter().partition(Input::is_ptx);
    let is_linked = texts.len() + ir.len().min(1) > 1;
    let ptxas = if given.ptxas == PtxasChoice::Auto { PtxasChoice::Off } else { given.ptxas.clone() };
    let options =
        &Options { relocatable: given.relocatable || is_linked, emit: Emit::Ptx, ptxas, host: None, ..given.clone() };
    let (mut outcome, files) = prepare(&ir, texts, options)?;
    let mut changed = Vec::new();
    if outcome.status() == Status::Success {
        let texts: Vec<_> =
            files.iter().map(|&file| String::from_utf8_lossy(outcome.sources.get(file).bytes())).collect();
        let mut findings = if is_linked { link(&files, &texts, given) } else { Vec::new() };
        if !findings.iter().any(|finding| finding.is_error()) {
            let units: Vec<_> = files.iter().zip(&texts).map(|(&file, text)| ptx::resolved(text, file)).collect();
            let time = options.time_limit.unwrap_or(machine::limits::TIME);
            let budget = Budget { cores: options.cores(), time, bytes: Limits::new(options, 0).memory };
            let report = machine::run((&units, &outcome.sources), (launch, arguments), budget, observer)?;
            let compiled = outcome.version.filter(|_| !report.findings.is_empty()).map(|version| (ir, version));
            findings.extend(Blame::new(&units, &outcome.sources, compiled, options).locate(report.findings));
            changed = report.changed;
        }
        outcome.diagnostics.extend(findings);
    }
    Ok(Execution { outcome: outcome.levelled(options), changed, printed: Vec::new(), trace: String::new() })
}

/// The most bytes of buffers that a launch could take. It holds a copy of each.
pub fn room_for_buffers(options: &Options) -> u64 {
    Limits::new(options, 0).memory / 2
}

/// The findings on each input alone, and the files that are PTX. That of the IR comes first.
fn prepare(ir: &[Input], texts: Vec<Input>, options: &Options) -> Result<(Outcome, Vec<FileId>), Error> {
    let (assembler, mut outcome, mut files) = (Assembler::new(options)?, Outcome::default(), Vec::new());
    if !ir.is_empty() || texts.is_empty() {
        outcome = compile_with(ir.to_vec(), options, &assembler, &Task::Compile, None)?.without_output();
        files.push(FileId(ir.len() as u32));
    }
    for text in texts {
        files.push(outcome.sources.next_file());
        outcome.absorb(examine(text, options, &assembler, &Task::Compile, None)?);
    }
    Ok((outcome.levelled(options), files))
}

fn link(files: &[FileId], texts: &[std::borrow::Cow<'_, str>], options: &Options) -> Vec<crate::Diagnostic> {
    let texts: Vec<_> = files.iter().copied().zip(texts.iter().map(|text| &text[..])).collect();
    let mut findings = ptx::link(&texts);
    findings.retain(|finding| {
        let name =
            finding.span.and_then(|span| Some(&texts.iter().find(|(file, _)| *file == span.file)?.1[span.range()]));
        finding.rule != Rule::UndefinedSymbol
            || !(options.relocatable || name.is_some_and(|name| options.is_external(name)))
    });
    findings.into_iter().map(|finding| options.lowered().apply(finding)).collect()
}
