//! When the lints and the rounds of rewrites run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use crate::diagnostic::{Diagnostic, Quota, Rule};
use crate::lint::{self, Lints, Unconfirmed, Undefined};
use crate::llvm::Module;
use crate::protocol::{Event, Stage, Stop};
use crate::ptx::spelling::spelling;
use crate::ptx::{self, tree::OperandKind};
use crate::rewrite::{Edits, Rewrites, Round};
use crate::target::Gpu;

/// Returns what is left to do on the PTX.
pub(super) fn rewrite(context: &Context<'_>, module: &mut Module, gpu: Gpu, round: Round) -> Result<Edits, Stop> {
    context.enter(Stage::Rewrite);
    let rewrites = Rewrites::new(module, &context.origins, context.settings, gpu);
    rewrites.of_module(round, module);
    let (findings, edits) = rewrites.finish();
    context.lint(findings);
    context.stop_on_error().map(|()| edits)
}

/// Findings on the IR that wait for the PTX, since what they are about may turn out to be dead.
pub(super) struct Pending {
    undefined: Vec<Undefined>,
    unconfirmed: Vec<Unconfirmed>,
}

/// On the module as it was read.
pub(super) fn first(context: &Context<'_>, module: &mut Module, gpu: Gpu) -> Result<Pending, Stop> {
    let origins = &context.origins;
    let settings = context.settings;
    context.enter(Stage::Rewrite);
    let Lints { findings, unconfirmed, newer_gpu } = lint::check(module, origins, settings, gpu);
    context.lint(findings);
    if let Some(finding) = newer_gpu {
        context.send(Event::NewerGpu(finding));
    }
    let is_rejected = rewrite(context, module, gpu, Round::First).is_err();
    let mut undefined =
        if settings.codegen.relocatable { Vec::new() } else { lint::undefined(module, origins, &settings.rules) };
    // One run shows all that is wrong.
    if is_rejected {
        context.lint(undefined.drain(..).map(|each| each.finding));
        rewrite(context, module, gpu, Round::Last)?;
    }
    Ok(Pending { undefined, unconfirmed })
}

/// Reports those that the PTX confirms. Undefined symbols take the place of what the validator found on them.
pub(super) fn report_pending(context: &Context<'_>, text: &str, pending: Pending, found: &mut Vec<Diagnostic>) {
    let Pending { mut undefined, unconfirmed } = pending;
    if undefined.is_empty() && unconfirmed.is_empty() {
        return;
    }
    let (module, _) = ptx::parse(text, context.sources.next_file());
    // A definition comes after the prototype.
    let bodies: FxHashMap<_, _> =
        module.items.iter().filter_map(|item| Some((item.name?, module.text(item.at)))).collect();
    let is_confirmed = |each: &Unconfirmed| {
        bodies
            .get(spelling(&each.function).as_str())
            .is_some_and(|body| each.ptx_patterns.iter().any(|pattern| body.contains(pattern)))
    };
    let mut notes = Quota::new(context.settings.rules.most_findings);
    notes.extend(unconfirmed.into_iter().filter(is_confirmed).map(|each| each.finding));
    context.lint(notes.finish());

    let names = module.operands.iter().filter(|operand| matches!(operand.kind, OperandKind::Name { .. }));
    let used: FxHashSet<&str> = names.map(|operand| module.text(operand.at)).collect();
    undefined.retain(|each| used.contains(spelling(&each.name).as_str()));
    let known: FxHashSet<String> = undefined.iter().map(|each| spelling(&each.name)).collect();
    found.retain(|each| {
        each.rule != Rule::UndefinedSymbol || each.span.is_none_or(|span| !known.contains(&text[span.range()]))
    });
    context.lint(undefined.into_iter().map(|each| each.finding));
}
