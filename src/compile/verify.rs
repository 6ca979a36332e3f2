//! LLVM's verifier on one input.

use super::context::Context;
use crate::diagnostic::FileId;
use crate::lint;
use crate::llvm::Module;
use crate::protocol::{Stage, Stop};

/// Debug information that is at fault is dropped, as every LLVM tool does.
pub(super) fn verify(context: &Context<'_>, module: &mut Module, file: FileId) -> Result<(), Stop> {
    context.enter(Stage::Verify(file));
    let source = context.sources.get(file);
    if !module.has_current_debug_version() && module.strip_debug_info() {
        context.report([lint::verifier::dropped_debug_info(&source.name, "")]);
    }
    let mut verification = module.verify();
    if !verification.debug_info_is_valid {
        context.report([lint::verifier::dropped_debug_info(&source.name, &verification.messages)]);
        module.strip_debug_info();
        verification = module.verify();
    }
    if verification.is_valid {
        return Ok(());
    }
    context.report(lint::verifier::errors(module, &verification.messages, &context.origins));
    Err(Stop::Rejected)
}
