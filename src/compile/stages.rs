//! The stages of a compilation.

use super::context::Context;
use super::target::{self, Header};
use super::{debug_info, describe, emit, export, libdevice, llvm_options, load, probe, rules, runtime};
use crate::diagnostic::{Fact, FileId, Rule};
use crate::llvm::{Llvm, Module};
use crate::protocol::{Event, Product, Request, Stage, Stop, Target, Task};
use crate::ptx;
use crate::rewrite::{Rewrites, Round};
use crate::settings::Emit;

/// The last event is [`Event::End`]. It comes before anything large is freed.
pub(crate) fn run(request: &Request<'_>, report: &dyn Fn(Event)) {
    report(Event::Stage(Stage::Options));
    let mut llvm = Llvm::start();
    let session = llvm.session();
    let context = &mut Context::new(&session, request, report);
    let result = match &request.task {
        Task::Host(wanted) => describe::host(context, wanted.as_deref()),
        Task::Upgrade => {
            load::load_unchanged(context, FileId(0)).map(|(module, _)| context.end(Product::of(module.print())))
        }
        &Task::Export { fuses, is_linked } => export::export(&mut llvm, context, fuses, is_linked),
        _ => compile(&mut llvm, context, request),
    };
    if let Err(stop) = result {
        session.print_reports();
        report(Event::End(Err(stop)));
    }
}

fn compile(llvm: &mut Llvm, context: &mut Context<'_>, request: &Request<'_>) -> Result<(), Stop> {
    llvm_options::set_user_options(llvm, context)?;
    let (mut module, header) = load::load(context)?;
    let module = &mut module;
    let gpu = target::gpu(context, module)?;
    let stated_version = target::stated_version(context, module, gpu)?;
    describe::symbols(context, module);
    describe::signatures(context, module);
    describe::referrers(context, module);
    describe::device(context, module, &header, &request.task)?;
    if context.settings.codegen.describes_stack {
        module.name_allocas();
    }

    let numbering = request.probe.as_ref().map(|probe| probe::Numbering::new(context, module, probe));
    let pending = rules::first(context, module, gpu)?;
    match numbering {
        Some(numbering) => numbering.cut(module),
        None => debug_info::limit(context, module),
    }

    llvm_options::set_own_options(llvm, context, module, &header);
    let target = Target { gpu, version: target::version(context, module, stated_version, request.version) };
    context.send(Event::Target(target));

    context.origins.forget_instructions();
    runtime::link(context, module, &header)?;
    libdevice::link(context, module, &header)?;
    optimise(context, module, &header, target)?;
    let edits = rules::rewrite(context, module, gpu, Round::Last)?;
    let product = match context.settings.codegen.emit {
        Emit::LlvmIr => Product::of(module.print()),
        _ => {
            let text = emit::emit(llvm, context, module, &header, target, edits.is_empty())?;
            validate(context, edits.apply(text), target, pending, &request.criteria)
        }
    };
    context.end(product);
    Ok(())
}

/// The optimiser can make more of what needs a rewrite, and so more calls of libdevice.
fn optimise<'s>(context: &Context<'s>, module: &mut Module<'s>, header: &Header, target: Target) -> Result<(), Stop> {
    let codegen = &context.settings.codegen;
    llvm_options::mark_functions(codegen, module);
    let Some(level) = codegen.opt_level else { return Ok(()) };
    context.enter(Stage::Optimise);
    if codegen.emit != Emit::LlvmIr {
        context.session.stop_naming_values();
    }
    let rewrites = Rewrites::new(module, &context.origins, context.settings, target.gpu);
    header.machine(codegen, target).optimise(module, level as u8, &mut |module, function, pass| {
        rewrites.of_function(Round::Before(pass), module, function)
    });
    context.lint(rewrites.finish().0);
    context.report_remarks(Rule::LlvmMessage)?;
    rules::rewrite(context, module, target.gpu, Round::Again)?;
    libdevice::link(context, module, header)?;
    llvm_options::mark_functions(codegen, module);
    Ok(())
}

fn validate(
    context: &Context<'_>,
    raw: Vec<u8>,
    target: Target,
    pending: rules::Pending,
    criteria: &ptx::Criteria,
) -> Product {
    context.enter(Stage::Validate);
    let text = ptx::name_inlined_functions(ptx::post_process(raw), target.version);
    let describes_stack = context.settings.codegen.describes_stack;
    let (text, frames) = if describes_stack { ptx::take_frames(text) } else { (text, Vec::new()) };
    let mut validation = ptx::validate(&text, context.sources.next_file(), criteria);
    rules::report_pending(context, &text, pending, &mut validation.diagnostics);
    context.settings.rules.excuse_externals(&text, &mut validation.diagnostics);
    for finding in &mut validation.diagnostics {
        // The backend numbers its registers anew after any edit.
        finding.facts.retain(|&fact, value| fact != Fact::Subject || !value.contains('%'));
    }
    context.report(validation.diagnostics);
    Product {
        text: text.into_bytes(),
        needed_version: validation.needed_version,
        resources: validation.resources,
        frames,
    }
}
