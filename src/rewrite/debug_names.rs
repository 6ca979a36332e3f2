//! Several compile units with tables of their public names, as a Rust crate or linked modules have. The backend writes
//! `.debug_pubnames` once for each, which ptxas refuses. A debugger finds the names without these tables.

use super::Rewriter;
use crate::diagnostic::Rule;

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
    if rewriter.module.units_with_name_tables() > 1
        && let Some(function) = rewriter.module.functions().find(|each| !each.is_declaration())
    {
        let fault = || "LLVM writes `.debug_pubnames` for each compile unit, and ptxas takes only one".to_owned();
        rewriter.announce(
            Rule::RewriteDebugNames,
            function,
            fault,
            "leave those tables out, as `nameTableKind: None` does",
        );
        rewriter.edits.borrow_mut().drops_name_tables = true;
    }
}
