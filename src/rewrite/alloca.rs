//! `alloca` in the local address space, whose address the backend takes for a generic one, and `alloca` in a loop,
//! which it moves to the entry so that all iterations share one object.

use super::flow::Flow;
use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode};
use crate::target::space;

pub(super) const LOCAL_SPACE: Rewrite = Rewrite {
    name: "alloca-local-space",
    rule: Rule::RewriteAlloca,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/pull/204346"],
    run: make_generic,
};

pub(super) const IN_LOOPS: Rewrite = Rewrite {
    name: "alloca-in-loops",
    rule: Rule::RewriteAlloca,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/issues/163513"],
    run: keep_in_loops,
};

fn is_lifetime_marker(user: Instruction<'_>) -> bool {
    user.intrinsic().is_some_and(|name| name.starts_with("lifetime."))
}

fn make_generic(rewriter: &Rewriter<'_, '_>) {
    let editor = &rewriter.editor;
    for old in
        rewriter.survey.with(&[Opcode::LLVMAlloca]).filter(|each| each.ty().address_space() == Some(space::LOCAL))
    {
        let fault = || "LLVM confuses the address of an `alloca` in address space 5 with a generic one".to_owned();
        rewriter.announce(old, fault, "allocate in address space 0, and cast the pointer");
        let new = editor.alloca_like(old);
        // These take nothing but the `alloca` itself.
        for marker in old.using_instructions().filter(|&user| is_lifetime_marker(user)).collect::<Vec<_>>() {
            let name =
                if marker.intrinsic().is_some_and(|name| name.starts_with("lifetime.start")) { "start" } else { "end" };
            editor.run(marker, &[new], &format!("call void @llvm.lifetime.{name}(ptr %a)"));
            marker.remove();
        }
        old.replace_with(editor.as_pointer(old, new, old.ty()));
    }
}

/// One object serves all iterations as long as none can learn the address of an earlier one's.
fn keep_in_loops(rewriter: &Rewriter<'_, '_>) {
    for each in rewriter.survey.with(&[Opcode::LLVMAlloca]) {
        if !each.operand(0).is_constant() || !each.is_in_cycle() || each.using_instructions().any(is_lifetime_marker) {
            continue;
        }
        let flow = Flow::of([*each], rewriter.codegen.relocatable);
        let is_carried = |phi: Instruction<'_>| {
            phi.opcode() == Opcode::LLVMPHI
                && phi.function() == each.function()
                && phi.underlying_objects().iter().any(|&object| object != *each)
        };
        if flow.escapes || flow.pointers.iter().filter_map(|pointer| pointer.as_instruction()).any(is_carried) {
            let fault = || "LLVM gives all iterations of the loop the same memory for this `alloca`".to_owned();
            let fix = "hide its count, so that the stack grows with each iteration; \
                if one object is enough, allocate it in the entry block";
            rewriter.announce(each, fault, fix);
            each.set_operand(0, rewriter.editor.hide(each, each.operand(0)));
        }
    }
}
