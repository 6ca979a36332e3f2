//! The part of a compilation that runs in the worker: from IR to validated PTX.

mod context;
mod describe;
mod libdevice;
mod load;
mod mend;
mod parse;
mod parts;
mod pieces;
mod precision;
mod probe;
mod protocol;
mod split;
mod target;

use std::mem::ManuallyDrop;

use crate::diagnostic::{FileId, Rule};
use crate::llvm::{Machine, Module, Session};
use crate::worker::{Job, Progress};
use crate::{Emit, OptLevel, Options, os, ptx};
use context::{Context, Stop};
use parts::Parts;
use protocol::Failure;
pub(crate) use protocol::Task;
pub(super) use protocol::{Event, Place, Probe, Product, Request, Stage, Target};
use target::Header;
pub(super) use target::{check_version, is_nvptx};

impl Job for Request<'_> {
    type Event = Event;
    /// There is no product if the input is at fault.
    type Answer = Result<Option<Product>, Failure>;

    fn run(&self, progress: &Progress<Self>) -> Self::Answer {
        progress.report(Event::Stage(Stage::Options));
        os::expect_input(self.sources.bytes());
        std::thread::scope(|scope| self.answer(progress, Parts::new(scope, self, progress)))
    }

    fn is_light(&self) -> bool {
        let options = &self.options;
        let has_limits = options.time_limit.is_some() || options.memory_limit.is_some();
        self.sources.bytes() < os::SMALL_INPUT_BYTES
            && self.probe.is_none()
            && options.llvm_arguments.is_empty()
            && !has_limits
    }
}

impl Request<'_> {
    fn answer(&self, progress: &Progress<Self>, parts: Parts<'_, '_, '_>) -> Result<Option<Product>, Failure> {
        // Nothing large is dropped: the process is about to end, which frees it faster.
        let mut context = ManuallyDrop::new(Context::new(Session::start(), self, progress));
        let result = match &self.task {
            Task::Host(wanted) => describe::host(&mut context, wanted.as_deref()).map(|()| None),
            Task::Upgrade => parse::as_it_is(&mut context, FileId(0)).map(|(module, _)| Some(module.print())),
            _ => compile(&mut context, self, parts).map(Some),
        };
        context.session.print_reports();
        let answer = match result {
            Ok(Some(text)) if self.options.emit == Emit::LlvmIr => {
                Ok(Some(Product { text, needed_version: None, resources: Vec::new() }))
            }
            Ok(Some(raw)) => Ok(Some(validate(&mut context, raw, &self.settings))),
            Ok(None) | Err(Stop::Rejected) => Ok(None),
            Err(Stop::Failed(failure)) => Err(failure),
        };
        if progress.is_inline() {
            ManuallyDrop::into_inner(context).session.end();
        }
        answer
    }
}

fn compile<'a, 'r>(
    context: &mut Context<'a, 'r>,
    request: &'a Request<'r>,
    parts: Parts<'_, '_, '_>,
) -> Result<Vec<u8>, Stop> {
    context.set_llvm_options(&context.options.llvm_arguments)?;
    let (module, header) = load::load(context, None)?;
    let mut module = ManuallyDrop::new(module);
    let gpu = target::gpu(context, &module)?;
    parts.begin(&header, gpu);
    let stated_version = target::stated_version(context, &module, gpu)?;

    describe::device(context, &mut module, &request.task)?;
    if request.drops_debug_info {
        module.strip_debug_info();
    }
    let numbering = request.probe.as_ref().map(|probe| probe::Numbering::new(context, &module, probe));
    context.undefined = mend::first(context, &module, gpu)?;
    if let Some(numbering) = numbering {
        numbering.cut(&module);
    }

    libdevice::announce(context, &module)?;
    precision::choose(context, &module);

    let target = Target { gpu, version: target::version(context, &module, stated_version, request.version) };
    context.progress.report(Event::Target(target));
    let Some(plan) = request.may_split.then(|| split::Plan::new(context, &module)).flatten() else {
        return generate(context, &mut module, &header, target, || machine(&request.options, &header, target));
    };

    parts.generate(context, &mut module, plan, header, target)
}

fn machine(options: &Options, header: &Header, target: Target) -> Machine {
    // Without a level the backend works as llc's does by default.
    Machine::new(&header.triple, target.gpu, target.version, options.opt_level.unwrap_or(OptLevel::O2) as u8)
}

/// Links libdevice, and runs the optimiser, if it is asked for, and the backend.
fn generate(
    context: &mut Context<'_, '_>,
    module: &mut Module,
    header: &Header,
    target: Target,
    machine: impl FnOnce() -> Machine,
) -> Result<Vec<u8>, Stop> {
    context.origins.forget_instructions();
    libdevice::link(context, module, header)?;
    let machine = machine();
    if let Some(level) = context.options.opt_level {
        precision::mark_functions(context, module);
        context.enter(Stage::Optimise);
        if context.options.emit != Emit::LlvmIr {
            context.session.stop_naming_values();
        }
        machine.optimise(module, level as u8);
        context.report_llvm_messages(Rule::LlvmMessage)?;
        mend::again(context, module, target.gpu)?;
        libdevice::link(context, module, header)?;
    }
    precision::mark_functions(context, module);
    let edits = mend::last(context, module, target.gpu)?;
    if context.options.emit == Emit::LlvmIr {
        return Ok(module.print());
    }
    context.enter(Stage::Emit);
    let plan =
        (context.may_split && context.part.is_none()).then(|| pieces::Plan::new(context, module, !edits.is_empty()));
    let (ptx, findings) = match plan.flatten() {
        Some(plan) => plan.emit(context, module, header, target)?,
        None => mend::emit(machine, module, (&context.origins, context.options, target.gpu)),
    };
    context.report_llvm_messages(Rule::LlvmMessage)?;
    context.enter(Stage::Rewrite);
    context.lint(findings);
    context.stop_on_error().map(|()| edits.apply(ptx))
}

fn validate(context: &mut Context<'_, '_>, raw: Vec<u8>, settings: &ptx::Settings) -> Product {
    context.enter(Stage::Validate);
    let text = ptx::post_process(raw);
    let mut verdict = ptx::validate(&text, context.sources.next_file(), settings);
    let undefined = std::mem::take(&mut context.undefined);
    mend::settle(context, &text, undefined, &mut verdict.diagnostics);
    context.options.excuse_externals(&text, &mut verdict.diagnostics);
    context.report(verdict.diagnostics);
    Product { text: text.into_bytes(), needed_version: verdict.needed_version, resources: verdict.resources }
}
