//! Calls of kernels. Only a launch can start an `.entry`, so the call goes to a copy that is a plain function.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::AttributeIndex;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "kernel-call",
    rule: Rule::RewriteKernelCall,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/issues/121655"],
    run,
};

const OF_KERNELS: [&str; 7] = [
    "nvvm.maxntid",
    "nvvm.reqntid",
    "nvvm.minctasm",
    "nvvm.maxnreg",
    "nvvm.cluster_dim",
    "nvvm.maxclusterrank",
    "nvvm.blocksareclusters",
];

fn run(rewriter: &Rewriter<'_, '_>) {
    let mut copies = Vec::new();
    for kernel in rewriter.module.functions().filter(|each| each.is_kernel() && each.is_used()).collect::<Vec<_>>() {
        let calls = kernel.calls();
        let fault = || format!("the kernel {} is called like a function", symbol(&kernel.name()));
        for &call in &calls {
            if kernel.is_declaration() {
                rewriter.report(
                    call,
                    Diagnostic::error(Rule::InvalidCall, fault()).with_help("call a device function with its body"),
                );
            } else {
                rewriter.announce(call, fault, "call a device function with the same body");
            }
        }
        if !calls.is_empty() && !kernel.is_declaration() {
            copies.push(kernel);
        }
    }
    // A copy may itself call kernels, so all are made first.
    let copies: Vec<_> =
        copies.into_iter().map(|kernel| (kernel, kernel.copy(&format!("{}$body", kernel.name())))).collect();
    for (kernel, copy) in copies {
        OF_KERNELS.iter().for_each(|key| copy.remove_string_attribute(AttributeIndex::Whole, key));
        (0..copy.parameters().count())
            .for_each(|index| copy.remove_string_attribute(AttributeIndex::Parameter(index), "nvvm.grid_constant"));
        kernel.calls().into_iter().for_each(|call| call.redirect(copy));
    }
}
