//! `va_arg`. The backend reads the generic address of the arguments as a local one, and crashes on a struct or array.
//! Callers put each argument at its natural alignment.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/201156>

use super::Rewriter;
use crate::diagnostic::Rule;
use crate::llvm::Opcode;

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
    for read in rewriter.survey.with(&[Opcode::LLVMVAArg]) {
        let ty = read.ty();
        if !ty.has_fixed_size() {
            continue;
        }
        rewriter.announce(
            Rule::RewriteVariadic,
            read,
            || format!("LLVM cannot take `{ty}` from a `va_list`"),
            "align the pointer, load from it and step it on",
        );
        let (size, mask, bits) =
            (rewriter.layout.size(ty), rewriter.layout.alignment(ty) - 1, rewriter.layout.pointer_bits(0));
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
