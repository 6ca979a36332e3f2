//! When the lints and the rounds of rewrites run.

use rustc_hash::FxHashSet;

use super::{Context, Stage, Stop};
use crate::Options;
use crate::diagnostic::{Diagnostic, Rule};
use crate::lint::{self, Undefined};
use crate::llvm::{Machine, Module};
use crate::origin::Origins;
use crate::ptx::{self, tree::OperandKind};
use crate::rewrite::{self, Edits, Rewrites, Round};
use crate::target::Gpu;

fn round(context: &Context<'_, '_>, module: &Module, gpu: Gpu, round: Round) -> Edits {
    context.enter(Stage::Rewrite);
    let mut rewrites = Rewrites::new(module, &context.origins, context.options, gpu);
    rewrites.of_module(round, module);
    context.lint(rewrites.findings);
    rewrites.edits
}

/// Runs the backend with the rewrites that stand between its passes. Returns the PTX and their findings.
pub(super) fn emit(
    machine: Machine,
    module: &mut Module,
    (origins, options, gpu): (&Origins<'_>, &Options, Gpu),
) -> (Vec<u8>, Vec<Diagnostic>) {
    // Plain LLVM fails on these, and `--strict` is to say so.
    if !options.strict {
        machine.expand_unselectable(module);
    }
    let mut rewrites = Rewrites::new(module, origins, options, gpu);
    let ptx =
        machine.emit(module, &mut |module, function, pass| rewrites.of_function(Round::Before(pass), module, function));
    (ptx, rewrites.findings)
}

/// On the module as it was read. Returns the undefined symbols whose uses may yet turn out to be dead.
pub(super) fn first(context: &Context<'_, '_>, module: &Module, gpu: Gpu) -> Result<Vec<Undefined>, Stop> {
    let options = context.options;
    context.enter(Stage::Rewrite);
    context.lint(lint::check(module, &context.origins, options, gpu));
    round(context, module, gpu, Round::First);
    let mut undefined = if options.relocatable { Vec::new() } else { lint::undefined(module, &context.origins) };
    undefined.retain(|each| !options.is_external(&String::from_utf8_lossy(&each.name)));
    // One run shows all that is wrong.
    if context.stop_on_error().is_err() {
        context.lint(undefined.drain(..).map(|each| each.finding));
        round(context, module, gpu, Round::Last);
    }
    context.stop_on_error().map(|()| undefined)
}

/// On what the optimiser has made.
pub(super) fn again(context: &Context<'_, '_>, module: &Module, gpu: Gpu) -> Result<(), Stop> {
    round(context, module, gpu, Round::Again);
    context.stop_on_error()
}

/// Just before the backend.
pub(super) fn last(context: &Context<'_, '_>, module: &Module, gpu: Gpu) -> Result<Edits, Stop> {
    let edits = round(context, module, gpu, Round::Last);
    context.stop_on_error().map(|()| edits)
}

/// Reports the undefined symbols that the PTX still uses, in place of what the validator found on them.
pub(super) fn settle(
    context: &Context<'_, '_>,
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
    undefined.retain(|each| used.contains(rewrite::spelling(&each.name).as_str()));
    let known: FxHashSet<String> = undefined.iter().map(|each| rewrite::spelling(&each.name)).collect();
    found.retain(|each| {
        each.rule != Rule::UndefinedSymbol || each.span.is_none_or(|span| !known.contains(&text[span.range()]))
    });
    context.lint(undefined.into_iter().map(|each| each.finding));
}
