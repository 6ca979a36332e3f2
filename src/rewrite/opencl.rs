//! The `nvcl` triple, under which the backend writes no linkage: a declaration then promises a definition in the same
//! file, and a definition is hidden from the linker. There is no upstream report.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::Linkage;

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "opencl", rule: Rule::RewriteOpencl, rounds: &[Round::Last], upstream: &[], run };

fn run(rewriter: &Rewriter<'_, '_>) {
    if !rewriter.module.triple().split('-').any(|part| part == "nvcl") {
        return;
    }
    for function in rewriter.module.functions().filter(|each| !each.is_local() && !each.has_llvm_prefix()) {
        let linkage = match (function.is_declaration(), function.linkage()) {
            (true, _) if function.is_used() => {
                let fault =
                    || format!("under the `nvcl` triple, LLVM declares {} without `.extern`", symbol(&function.name()));
                rewriter.announce(function, fault, "write `.extern` in the PTX, as for the `cuda` triple");
                ".extern "
            }
            (true, _) => continue,
            _ if !rewriter.codegen.relocatable || function.is_kernel() => continue,
            (_, Linkage::LLVMExternalLinkage) => ".visible ",
            _ => ".weak ",
        };
        rewriter.edits.borrow_mut().linkages.insert(function.name(), linkage);
    }
}
