//! An upper bound beside an exact size within it. ptxas refuses the two together, and the bound adds nothing.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::lint::kernel::{PAIRS, total};
use crate::llvm::AttributeIndex;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "launch-bounds",
    rule: Rule::RewriteLaunchBounds,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/pull/109548"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for kernel in rewriter.module.functions().filter(|each| each.is_kernel()) {
        for (bound, exact) in PAIRS {
            if total(kernel, bound)
                .zip(total(kernel, exact))
                .is_some_and(|(most, size)| size > 0 && (size <= most || most == 0))
            {
                let fault = || format!("{} has both `{bound}` and `{exact}`", symbol(&kernel.name()));
                rewriter.announce(kernel, fault, &format!("drop `{bound}`"));
                kernel.remove_string_attribute(AttributeIndex::Whole, bound);
            }
        }
    }
}
