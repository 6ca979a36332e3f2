//! When the lints and the rounds of rewrites run.

use rustc_hash::FxHashSet;

use super::context::Context;
use super::protocol::{Stage, Stop};
use crate::diagnostic::{Diagnostic, Rule};
use crate::lint::{self, Undefined};
use crate::llvm::Module;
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

/// On the module as it was read. Returns the undefined symbols whose uses may yet turn out to be dead.
pub(super) fn first(context: &Context<'_>, module: &mut Module, gpu: Gpu) -> Result<Vec<Undefined>, Stop> {
    let (origins, settings) = (&context.origins, context.settings);
    context.enter(Stage::Rewrite);
    context.lint(lint::check(module, origins, settings, gpu));
    let is_rejected = rewrite(context, module, gpu, Round::First).is_err();
    let mut undefined =
        if settings.codegen.relocatable { Vec::new() } else { lint::undefined(module, origins, &settings.rules) };
    // One run shows all that is wrong.
    if is_rejected {
        context.lint(undefined.drain(..).map(|each| each.finding));
        rewrite(context, module, gpu, Round::Last)?;
    }
    Ok(undefined)
}

/// Reports the undefined symbols that the PTX still uses, in place of what the validator found on them.
pub(super) fn report_undefined(
    context: &Context<'_>,
    text: &str,
    mut undefined: Vec<Undefined>,
    found: &mut Vec<Diagnostic>,
) {
    if undefined.is_empty() {
        return;
    }
    let (module, _) = ptx::parse(text, context.sources.next_file());
    let names = module.operands.iter().filter(|operand| matches!(operand.kind, OperandKind::Name { .. }));
    let used: FxHashSet<&str> = names.map(|operand| module.text(operand.at)).collect();
    undefined.retain(|each| used.contains(spelling(&each.name).as_str()));
    let known: FxHashSet<String> = undefined.iter().map(|each| spelling(&each.name)).collect();
    found.retain(|each| {
        each.rule != Rule::UndefinedSymbol || each.span.is_none_or(|span| !known.contains(&text[span.range()]))
    });
    context.lint(undefined.into_iter().map(|each| each.finding));
}
