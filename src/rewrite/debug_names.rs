//! Several compile units, as a Rust crate or linked modules have. The backend writes `.debug_pubnames` once for each,
//! and refers from one unit into another where it has inlined across them. ptxas refuses both.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "debug-names", rule: Rule::RewriteDebugNames, rounds: &[Round::Last], upstream: &[], run };

fn run(rewriter: &Rewriter<'_, '_>) {
    if rewriter.module.units_with_name_tables() > 1
        && let Some(function) = rewriter.module.functions().find(|each| !each.is_declaration())
    {
        let fault = || "LLVM writes `.debug_pubnames` for each compile unit, and ptxas takes only one".to_owned();
        rewriter.announce(function, fault, "merge the units");
    }
    rewriter.module.merge_compile_units();
}
