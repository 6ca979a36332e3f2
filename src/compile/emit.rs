//! Running the backend, with the rewrites that stand between its passes.

use super::context::Context;
use super::parallel;
use super::target::Header;
use crate::diagnostic::{Diagnostic, Rule};
use crate::ir::Origins;
use crate::llvm::{Llvm, Module, Pipeline, Schedule};
use crate::protocol::{Stage, Stop, Target};
use crate::rewrite::{Rewrites, Round, STRAIGHT_LINE_PASSES};
use crate::settings::Settings;

/// `is_final` says that no rewrite has work left to do on the PTX.
pub(super) fn emit(
    llvm: &Llvm,
    context: &Context<'_>,
    module: &mut Module,
    header: &Header,
    target: Target,
    is_final: bool,
) -> Result<Vec<u8>, Stop> {
    context.enter(Stage::Emit);
    let settings = context.settings;
    let of_piece = |piece: &mut Module, origins: &Origins<'_>| {
        run_backend(piece, Schedule::InStages, header, target, settings, origins)
    };
    let (text, findings) =
        parallel::in_pieces(llvm, context, module, target, is_final, of_piece).unwrap_or_else(|| {
            let schedule = if settings.codegen.may_tune_passes() { Schedule::AsInLlc } else { Schedule::Lean };
            run_backend(module, schedule, header, target, settings, &context.origins)
        });
    context.report_remarks(Rule::LlvmMessage)?;
    context.enter(Stage::Rewrite);
    context.lint(findings);
    context.stop_on_error().map(|()| text)
}

fn run_backend(
    module: &mut Module,
    schedule: Schedule,
    header: &Header,
    target: Target,
    settings: &Settings,
    origins: &Origins<'_>,
) -> (Vec<u8>, Vec<Diagnostic>) {
    let machine = header.machine(&settings.codegen, target);
    let is_asked = settings.codegen.llvm_arguments.iter().any(|each| each.contains("asm-verbose"));
    // With DWARF, comments would be four fifths of the text. And the backend copies names into them as they are, so what
    // follows a line break in a name would be code.
    if (module.has_debug_sections() && !is_asked) || module.has_line_break_in_debug_info() {
        machine.write_no_comments();
    }
    let rewrites = Rewrites::new(module, origins, settings, target.gpu);
    rewrites.prepare_backend(&machine, module);
    let pipeline = Pipeline {
        schedule,
        describes_stack: settings.codegen.describes_stack,
        has_own_straight_line_passes: !settings.codegen.skips_rewrite(STRAIGHT_LINE_PASSES),
    };
    let text = machine.emit(module, pipeline, &mut |module, function, pass| {
        rewrites.of_function(Round::Before(pass), module, function)
    });
    (text, rewrites.finish().0)
}
