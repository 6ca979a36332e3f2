//! Calls of `printf`, `puts` and `putchar`, as calls of `vprintf`.

use super::Rewriter;
use crate::llvm::{AttributeIndex, Instruction, TypeKind, Value};
use crate::target::space;

/// `vprintf` takes its arguments in memory, each at its natural alignment.
pub(super) fn replace<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>, name: &str) {
    let editor = &rewriter.editor;
    let layout = &rewriter.layout;
    let module = rewriter.module;
    let pointer = editor.ty("ptr");
    let promote = |(index, value): (usize, Value<'m>)| match value.ty().kind() {
        TypeKind::Pointer(_) => editor.as_pointer(call, value, pointer),
        TypeKind::Half | TypeKind::Bfloat | TypeKind::Float => {
            editor.insert(call, editor.ty("double"), &[value], "%r = fpext %A %a to double\nret double %r")
        }
        TypeKind::Integer(bits @ ..32) => {
            let has = |name| call.attributes().has(AttributeIndex::Parameter(index), name);
            let is_unsigned = has("zeroext") || bits == 1 && !has("signext");
            editor.cast(call, if is_unsigned { "zext" } else { "sext" }, value, editor.integer(32))
        }
        _ => value,
    };
    let mut values: Vec<_> = call.arguments().into_iter().enumerate().map(promote).collect();
    let format = match name {
        "printf" => values.remove(0),
        _ => {
            let text = module.bytes(if name == "puts" { b"%s\n\0" } else { b"%c\0" });
            editor.variable("__ptxgen_format", text.ty(), space::GLOBAL, Some(text)).displaced(0, pointer)
        }
    };
    let mut end = 0;
    let mut offsets = Vec::new();
    for value in &values {
        offsets.push(u64::next_multiple_of(end, layout.alignment(value.ty())));
        end = offsets[offsets.len() - 1] + layout.size(value.ty());
    }
    let alignment = values.iter().map(|value| layout.alignment(value.ty())).fold(8, u64::max);
    let buffer =
        if values.is_empty() { pointer.zero() } else { editor.slot(call, editor.ty("i8").array(end), alignment) };
    for (value, offset) in values.into_iter().zip(offsets) {
        editor.run(
            call,
            &[value, buffer, module.integer(64, offset)],
            "%at = getelementptr i8, ptr %b, i64 %c\nstore %A %a, ptr %at",
        );
    }
    let vprintf = editor.declare("vprintf", call.ty(), &[pointer, pointer]);
    call.replace_with(editor.insert(
        call,
        call.ty(),
        &[vprintf, format, buffer],
        "%r = call i32 %a(ptr %b, ptr %c)\nret i32 %r",
    ));
}
