//! `va_arg`. The backend reads the generic address of the arguments as a local one, and crashes on a struct or array.
//! Callers put each argument at its natural alignment.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::Opcode;
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "variadic",
    rule: Rule::RewriteVariadic,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/pull/201156"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for (name, call) in rewriter.survey.calls_of(&["va_start.", "va_copy.", "va_end."]) {
        if call.operand(0).ty().address_space() != Some(space::GENERIC) {
            let editor = &rewriter.editor;
            let fault = || format!("LLVM does not expand `llvm.{name}`");
            rewriter.announce(call, fault, "cast the `va_list` to a generic pointer");
            let lists: Vec<_> =
                call.arguments().iter().map(|&list| editor.as_pointer(call, list, editor.ty("ptr"))).collect();
            let base = name.split('.').next().unwrap_or_default();
            let second = if lists.len() > 1 { ", ptr %b" } else { "" };
            editor.run(call, &lists, &format!("call void @llvm.{base}(ptr %a{second})"));
            call.remove();
        }
    }
    for read in rewriter.survey.with(&[Opcode::LLVMVAArg]) {
        let ty = read.ty();
        if !ty.has_fixed_size() {
            continue;
        }
        rewriter.announce(
            read,
            || format!("LLVM cannot take `{ty}` from a `va_list`"),
            "align the pointer, load from it and step it on",
        );
        let size = rewriter.layout.size(ty);
        let mask = rewriter.layout.alignment(ty) - 1;
        let bits = rewriter.layout.pointer_bits(0);
        let body = format!(
            "%at = load ptr, %A %a
             %above = getelementptr i8, ptr %at, i64 {mask}
             %address = ptrtoint ptr %above to i{bits}
             %excess = and i{bits} %address, {mask}
             %back = sub i{bits} 0, %excess
             %start = getelementptr i8, ptr %above, i{bits} %back
             %next = getelementptr i8, ptr %start, i64 {size}
             store ptr %next, %A %a
             %r = load %R, ptr %start
             ret %R %r"
        );
        read.replace_with(rewriter.editor.insert(read, ty, &[read.operand(0)], &body));
    }
}
