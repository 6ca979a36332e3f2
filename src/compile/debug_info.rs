//! How much debug information goes into the PTX. DWARF sections put `debug` into `.target`, and ptxas then does not
//! optimise, so only full debug information gets them.

use super::context::Context;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::llvm::Module;
use crate::settings::DebugInfo;

pub(super) fn limit(context: &Context<'_>, module: &mut Module) {
    let codegen = &context.settings.codegen;
    match (codegen.debug_info, module.full_debug_info()) {
        (Some(DebugInfo::None), _) => _ = module.strip_debug_info(),
        (Some(DebugInfo::Lines), _) | (_, None) => module.keep_only_lines(),
        (asked, Some(was_optimised)) => {
            if asked.is_none() && (was_optimised || codegen.is_optimising()) {
                let message = "the module is optimised, and its full debug information will keep ptxas from optimising";
                let help =
                    "`--debug-info lines` keeps what a profiler needs, and `--debug-info full` says that this is meant";
                let note = Diagnostic::new(Severity::Note, Rule::DebugTarget, message).with_help(help);
                context.report([context.origins.name_inputs(note)]);
            }
        }
    }
}
