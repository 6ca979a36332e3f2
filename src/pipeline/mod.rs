//! One job from input to outcome: IR through the worker, then PTX through the validator and ptxas.

mod assemble;
mod attempt;
mod blame;
mod build;
mod death;
mod host;
mod job;
mod layouts;
mod narrow;
pub(crate) mod other_llc;
mod outcome;
mod run;
mod timing;
mod trace;
mod version_search;

pub use layouts::{Layouts, layouts};
pub use outcome::{Outcome, Status};
pub use run::{Execution, room_for_buffers, run, run_observed};

use std::collections::BTreeSet;

use crate::abi::Interface;
use crate::abi::facts::Device;
use crate::diagnostic::text::list;
use crate::diagnostic::{FileId, Source, Sources};
use crate::target::{Gpu, PtxVersion};
use crate::{Emit, Error, Input, Options, ptx, worker};
pub(crate) use assemble::Assembler;
use attempt::Compiler;
use build::Build;
pub(crate) use host::HostSide;
pub(crate) use job::Task;

/// Links the inputs, which are LLVM IR as text or bitcode, and compiles them.
///
/// Faults in the inputs are in the [`Outcome`]. An `Err` means that the options or the environment
/// are at fault.
pub fn compile(inputs: impl IntoIterator<Item = Input>, options: &Options) -> Result<Outcome, Error> {
    compile_with(inputs, options, &Assembler::new(options)?, &Task::Compile, None)
        .map(|outcome| outcome.levelled(options))
}

fn compile_with(
    inputs: impl IntoIterator<Item = Input>,
    options: &Options,
    assembler: &Assembler<'_>,
    task: &Task,
    host: Option<&HostSide>,
) -> Result<Outcome, Error> {
    check_target(options)?;
    let mut sources = Sources::default();
    for input in inputs {
        if input.is_ptx() {
            return Err(Error::Options(format!(
                "`{}` is PTX, not LLVM IR\nhelp: `ptxgen check` takes PTX",
                input.name
            )));
        }
        sources.add(input.into_ir());
    }
    if sources.iter().next().is_none() {
        return Err(Error::Options("there is no input".to_owned()));
    }
    if let Some(llc) = &assembler.llc {
        return match task {
            Task::Outline(_) => Err(Error::Options(
                "layouts need the built-in backend\nhelp: write the PTX with `--llc`, and name that".to_owned(),
            )),
            _ => {
                let mut outcome = other_llc::compile(llc, sources, options, assembler)?;
                if *task == Task::Describe && outcome.sources.next_file() == FileId(2) {
                    let target = (options.arch.unwrap_or(Gpu::DEFAULT), PtxVersion::NEWEST);
                    describe(&mut outcome, FileId(1), &Device::default(), target, host);
                }
                Ok(outcome)
            }
        };
    }
    let compiler = Compiler::new(&sources, options, task, assembler.settings(None));
    let Build { attempt, ptx, output, resources, usage } = build::run(&compiler, assembler)?;
    let file = ptx.map(|ptx| sources.add(ptx));
    let mut outcome = Outcome::new(output, attempt.diagnostics, sources).of_worker(attempt.printed, attempt.worker);
    outcome.has_libdevice = attempt.has_libdevice;
    if let Some(target) = attempt.target {
        outcome = outcome.measured(target.gpu, resources, usage);
    }
    outcome.version = attempt.target.map(|target| target.version);
    if let (Some(file), Some(device), Some(target)) = (file, attempt.device, attempt.target) {
        // Unless it is given, the version is raised when the parameters need it.
        describe(&mut outcome, file, &device, (target.gpu, options.ptx_version.unwrap_or(PtxVersion::NEWEST)), host);
    }
    Ok(outcome)
}

/// Writes IR of another era, for any target, as LLVM 22 text.
pub fn upgrade(input: Input, options: &Options) -> Result<Outcome, Error> {
    let (mut sources, options) =
        (Sources::default(), &Options { emit: Emit::LlvmIr, strict: false, ..options.clone() });
    sources.add(input.into_ir());
    let attempt = Compiler::new(&sources, options, &Task::Upgrade, ptx::Settings::default()).attempt(None)?;
    Ok(Outcome::new(attempt.product.map(|product| product.text), attempt.diagnostics, sources))
}

/// Adds the layouts of the PTX in `file`, and what the host makes of them.
fn describe(outcome: &mut Outcome, file: FileId, device: &Device, target: (Gpu, PtxVersion), host: Option<&HostSide>) {
    let (name, text) =
        (&outcome.sources.get(FileId(0)).name, String::from_utf8_lossy(outcome.sources.get(file).bytes()));
    outcome.interface = Some(Interface::new(name, (&ptx::parse(&text, file).0, file), device, target));
    host.inspect(|host| host.judge(outcome, device));
}

/// Judges PTX as ptxas would, or IR by compiling it.
pub(crate) fn examine(
    input: Input,
    options: &Options,
    assembler: &Assembler<'_>,
    task: &Task,
    host: Option<&HostSide>,
) -> Result<Outcome, Error> {
    if !input.is_ptx() {
        return compile_with([input], options, assembler, task, host);
    }
    let (mut sources, name, start) = (Sources::default(), input.name.clone(), std::time::Instant::now());
    let text = input.into_ptx();
    let verdict = ptx::validate(&text, sources.next_file(), &assembler.settings(options.arch));
    let mut diagnostics = verdict.diagnostics;
    options.excuse_externals(&text, &mut diagnostics);
    diagnostics.extend(options.time.then(|| timing::note(&[("validate", start.elapsed())])));
    let file = sources.add(Source::new(name, text));
    let gpu = options.arch.or(verdict.target).unwrap_or(Gpu::DEFAULT);
    let assembly = assembler.assemble((file, sources.get(file)), gpu, &mut diagnostics)?;
    let mut outcome = Outcome::new(None, diagnostics, sources).measured(gpu, verdict.resources, assembly.usage);
    if *task != Task::Compile {
        let target = (verdict.target.unwrap_or(gpu), verdict.version.unwrap_or(PtxVersion::NEWEST));
        describe(&mut outcome, file, &Device::default(), target, host);
    }
    Ok(outcome)
}

/// Judges each input alone: PTX as ptxas would, and IR by compiling it.
///
/// The outcomes come as the iterator is read, and have no output. With a host in the options there is a last one, for
/// the kernels that it launches and that no input has.
pub fn check<'a>(
    inputs: impl IntoIterator<Item = Result<Input, Error>> + 'a,
    options: &'a Options,
) -> Result<impl Iterator<Item = Result<Outcome, Error>> + 'a, Error> {
    let assembler = Assembler::new(options)?;
    let mut host = options.host.as_ref().map(|host| HostSide::read(host, None, options)).transpose()?;
    let task = if host.is_some() { Task::Describe } else { Task::Compile };
    let (mut inputs, mut kernels) = (inputs.into_iter(), Some(BTreeSet::new()));
    Ok(std::iter::from_fn(move || {
        let Some(input) = inputs.next() else {
            return Some(Ok(host.take()?.outcome(kernels.as_ref()).levelled(options)));
        };
        let outcome = input.and_then(|input| examine(input, options, &assembler, &task, host.as_ref()));
        match (&mut kernels, outcome.as_ref().ok().and_then(Outcome::kernel_names)) {
            (Some(kernels), Some(names)) => kernels.extend(names),
            _ => kernels = None,
        }
        Some(outcome.map(|outcome| outcome.without_output().levelled(options)))
    }))
}

/// Judges the inputs as the parts of one program: each alone as relocatable code, and then their symbols together.
///
/// There is an outcome for each input, and a last one for symbols that are undefined, defined twice, or declared
/// otherwise than they are defined. The last is left out if an input that is IR does not compile.
pub fn check_linked(inputs: impl IntoIterator<Item = Input>, options: &Options) -> Result<Vec<Outcome>, Error> {
    let options = &Options { relocatable: true, emit: Emit::Ptx, ..options.clone() };
    let assembler = Assembler::new(options)?;
    let (mut outcomes, mut texts) = (Vec::new(), Vec::new());
    for input in inputs {
        if input.is_ptx() {
            texts.push((input.name.clone(), input.clone().into_ptx()));
            outcomes.push(examine(input, options, &assembler, &Task::Compile, None)?);
        } else {
            let name = format!("<PTX of {}>", input.name);
            let outcome = compile_with([input], options, &assembler, &Task::Compile, None)?;
            texts.extend(outcome.output().map(|ptx| (name, String::from_utf8_lossy(ptx).into_owned())));
            outcomes.push(outcome.without_output());
        }
    }
    if texts.len() == outcomes.len() {
        let mut sources = Sources::default();
        let files: Vec<_> =
            texts.iter().map(|(name, text)| (sources.add(Source::new(name, text.clone())), &text[..])).collect();
        let allowed = options.lowered();
        outcomes.push(Outcome::new(
            None,
            ptx::link(&files).into_iter().map(|each| allowed.apply(each)).collect(),
            sources,
        ));
    }
    Ok(outcomes.into_iter().map(|outcome| outcome.levelled(options)).collect())
}

pub(crate) fn serve_if_worker() {
    worker::serve_if_worker::<job::Request<'static>>();
}

/// Refuses options that ask the backend for what it cannot write.
fn check_target(options: &Options) -> Result<(), Error> {
    let fault = |message| Err(Error::Options(message));
    if let Some(triple) = options.triple.as_ref().filter(|triple| !job::is_nvptx(triple)) {
        return fault(format!("`{triple}` is not an NVPTX triple\nhelp: the usual one is `nvptx64-nvidia-cuda`"));
    }
    if let Some(gpu) = options.arch.filter(|gpu| !gpu.is_in_llvm()) {
        let near = Gpu::all()
            .filter(|other| other.is_in_llvm())
            .min_by_key(|other| (!other.assembles_for(gpu), other.number().abs_diff(gpu.number())));
        return fault(format!(
            "LLVM 22 has no code generator for `{gpu}`\nhelp: the nearest that it has is `{}`",
            list(near, "")
        ));
    }
    match (options.ptx_version, options.arch) {
        (Some(version), _) if !version.is_in_llvm() => {
            let (oldest, newest) = (PtxVersion::OLDEST_IN_LLVM, PtxVersion::NEWEST_IN_LLVM);
            fault(format!("LLVM 22 cannot write PTX {version}\nhelp: it writes {oldest} to {newest}, except 5.1"))
        }
        (Some(version), Some(gpu)) => job::check_version(version, gpu).or_else(fault),
        _ => Ok(()),
    }
}
