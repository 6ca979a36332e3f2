//! Calls of C's library, which a GPU does not have. With `-c` they are left for the linker.
//!
//! Upstream: <https://github.com/ROCm/aomp/issues/423>, <https://github.com/rust-lang/rust/issues/38786>

use super::{Rewriter, math};
use crate::diagnostic::Rule;
use crate::llvm::{AttributeIndex, Function, Instruction, Type, TypeKind, Value};
use crate::target::space;

/// Compares `%a` and `%b` until they differ or `END` holds, and at most `COUNT` bytes.
const COMPARE: &str = "br label %test
    test: %i = phi i64 [0, %0], [%next, %same]
      %more = icmp ult i64 %i, COUNT
      br i1 %more, label %compare, label %equal
    compare: %p = getelementptr i8, %A %a, i64 %i
      %q = getelementptr i8, %B %b, i64 %i
      %x = load i8, %A %p
      %y = load i8, %B %q
      %differ = icmp ne i8 %x, %y
      br i1 %differ, label %unequal, label %same
    same: %next = add i64 %i, 1
      %is_nul = icmp eq i8 %x, 0
      br i1 END, label %equal, label %test
    unequal: %wide_x = zext i8 %x to i32
      %wide_y = zext i8 %y to i32
      %r = sub i32 %wide_x, %wide_y
      ret i32 %r
    equal: ret i32 0";

/// Leaves the length of `STRING`, a pointer of the type `SPACE`, in `%i`.
const MEASURE: &str = "br label %test
    test: %i = phi i64 [0, %0], [%next, %test]
      %p = getelementptr i8, STRING, i64 %i
      %x = load i8, SPACE %p
      %next = add i64 %i, 1
      %is_nul = icmp eq i8 %x, 0
      br i1 %is_nul, label %end, label %test
    end:\n";

/// The result and the parameters, with `p` for a pointer, `i` for `i32`, `n` for `i64` and `v` for `void`; and the body.
fn definition(name: &str) -> Option<(&'static str, String)> {
    let compare = |count, end| COMPARE.replace("COUNT", count).replace("END", end);
    let measure =
        |space: &str, string: &str| MEASURE.replace("STRING", &format!("{space} {string}")).replace("SPACE", space);
    Some(match name {
        "memcpy" | "memmove" => ("pppn", format!("call void @llvm.{name}(%A %a, %B %b, i64 %c, i1 false)\nret %R %a")),
        "memset" => (
            "ppin",
            "%x = trunc i32 %b to i8\ncall void @llvm.memset(%A %a, i8 %x, i64 %c, i1 false)\nret %R %a".to_owned(),
        ),
        "memcmp" | "bcmp" => ("ippn", compare("%c", "false")),
        "strncmp" => ("ippn", compare("%c", "%is_nul")),
        "strcmp" => ("ipp", compare("-1", "%is_nul")),
        "strlen" => ("np", measure("%A", "%a") + "ret i64 %i"),
        "strcpy" => {
            ("ppp", measure("%B", "%b") + "call void @llvm.memcpy(%A %a, %B %b, i64 %next, i1 false)\nret %R %a")
        }
        "abs" => ("ii", "%r = call i32 @llvm.abs(i32 %a, i1 false)\nret i32 %r".to_owned()),
        "labs" | "llabs" => ("nn", "%r = call i64 @llvm.abs(i64 %a, i1 false)\nret i64 %r".to_owned()),
        "abort" => ("v", "call void @llvm.trap()".to_owned()),
        _ => return None,
    })
}

fn shape(function: Function<'_>) -> String {
    let (result, parameters, is_variadic) = function.value_type().signature();
    let letter = |ty: Type<'_>| match ty.kind() {
        TypeKind::Pointer(_) => 'p',
        TypeKind::Integer(32) => 'i',
        TypeKind::Integer(64) => 'n',
        TypeKind::Float => 'f',
        TypeKind::Double => 'd',
        TypeKind::Void => 'v',
        _ => '?',
    };
    std::iter::once(result).chain(parameters).map(letter).chain(is_variadic.then_some('.')).collect()
}

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
    if rewriter.codegen.relocatable {
        return;
    }
    for (name, function) in rewriter.survey.declarations().filter(|(name, _)| !name.contains(['.', '_'])) {
        let (shape, (result, parameters, _)) = (shape(function), function.value_type().signature());
        let fault = || format!("`{name}` is part of C's library, which a GPU does not have");
        let replacement: Value<'_> = if let Some((_, body)) = definition(name)
            .filter(|(wanted, _)| *wanted == shape && (!shape.starts_with('p') || result == parameters[0]))
        {
            rewriter.announce(Rule::RewriteLibraryCall, function, fault, "define it in the module");
            rewriter.editor.function(name, result, &parameters, None, &body).into()
        } else if math::is_in_libdevice(name, &shape) {
            rewriter.announce(Rule::RewriteLibraryCall, function, fault, &format!("call `__nv_{name}` of libdevice"));
            rewriter.editor.declare(&format!("__nv_{name}"), result, &parameters)
        } else {
            if matches!((name, shape.as_str()), ("printf", "ip.") | ("puts", "ip") | ("putchar", "ii")) {
                for call in function
                    .calls()
                    .into_iter()
                    .filter(|call| call.next().is_some() && call.called_type() == function.value_type())
                {
                    // `vprintf` returns how many arguments it took.
                    let cure = if call.is_used() {
                        "call `vprintf`, whose result is not the number of characters"
                    } else {
                        "call `vprintf`"
                    };
                    rewriter.announce_if_visible(call.is_used(), Rule::RewriteLibraryCall, call, fault, cure);
                    print(rewriter, call, name);
                }
            }
            continue;
        };
        rewriter.replace_symbol(*function, replacement);
    }
}

/// `vprintf` takes its arguments in memory, each at its natural alignment.
fn print<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>, name: &str) {
    let (editor, layout, module) = (&rewriter.editor, &rewriter.layout, rewriter.module);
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
    let (mut end, mut offsets) = (0, Vec::new());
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
