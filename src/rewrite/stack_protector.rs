//! Stack protectors, which a host's flags leave on device code. They need a C library, and guard no return address
//! here. There is no upstream report: LLVM means to refuse them.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{AttributeIndex, Opcode};

pub(super) const REWRITE: Rewrite =
    Rewrite { name: "stack-protector", rule: Rule::RewriteStackProtector, rounds: &[Round::First], upstream: &[], run };

fn run(rewriter: &Rewriter<'_, '_>) {
    for function in rewriter.module.functions() {
        for name in ["ssp", "sspstrong", "sspreq", "safestack"]
            .into_iter()
            .filter(|name| function.attributes().has(AttributeIndex::Whole, name))
        {
            // The weaker kinds do nothing in a function without a stack.
            if name == "sspreq" || function.instructions().any(|each| each.opcode() == Opcode::LLVMAlloca) {
                let fault = || format!("{} asks for a stack protector, which NVPTX lacks", symbol(&function.name()));
                rewriter.announce(function, fault, &format!("drop `{name}`"));
            }
            function.attributes().remove(AttributeIndex::Whole, name);
        }
    }
}
