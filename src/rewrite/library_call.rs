//! Calls of C's library, and of what compilers call behind the source's back, which a GPU does not have. With `-c` they
//! are left for the linker.

use super::{Rewrite, Rewriter, Round, math, print};
use crate::diagnostic::Rule;
use crate::llvm::{Function, Type, TypeKind, Value};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "library-call",
    rule: Rule::RewriteLibraryCall,
    rounds: &[Round::First],
    upstream: &["https://github.com/ROCm/aomp/issues/423", "https://github.com/rust-lang/rust/issues/38786"],
    run,
};

/// The functions that are more than a line. Each has the name of the one that it stands for, after the prefix.
pub(crate) const RUNTIME: &str = include_str!("runtime.ll");
pub(crate) const RUNTIME_PREFIX: &str = "__ptxgen_";

enum Definition {
    Snippet(&'static str),
    InRuntime,
    /// A function of the driver's, with its signature. It gets as many of the arguments as it takes, and then ones.
    InDriver(&'static str, &'static str),
}

/// With its signature: a letter for the result and each parameter. `p` is a pointer, `i` is `i32`, `n` is `i64`, `z` is
/// `size_t`, `f` and `d` are floats, `F` and `D` pairs of them, and `v` is `void`.
fn definition(name: &str) -> Option<(&'static str, Definition)> {
    use Definition::{InDriver, InRuntime, Snippet};
    Some(match name {
        "memcpy" => ("pppz", Snippet("call void @llvm.memcpy(%A %a, %B %b, %C %c, i1 false)\nret %R %a")),
        "memmove" => ("pppz", Snippet("call void @llvm.memmove(%A %a, %B %b, %C %c, i1 false)\nret %R %a")),
        "memset" => (
            "ppiz",
            Snippet("%x = trunc i32 %b to i8\ncall void @llvm.memset(%A %a, i8 %x, %C %c, i1 false)\nret %R %a"),
        ),
        "memcmp" | "bcmp" | "strncmp" | "strncasecmp" => ("ippz", InRuntime),
        "strcmp" | "strcoll" | "strcasecmp" => ("ipp", InRuntime),
        "strlen" => ("zp", InRuntime),
        "strnlen" => ("zpz", InRuntime),
        "strspn" | "strcspn" => ("zpp", InRuntime),
        "strxfrm" => ("zppz", InRuntime),
        "memchr" | "memrchr" => ("ppiz", InRuntime),
        "memccpy" => ("pppiz", InRuntime),
        "memmem" => ("ppzpz", InRuntime),
        "strchr" | "strrchr" | "strchrnul" => ("ppi", InRuntime),
        "strcpy" | "stpcpy" | "strcat" | "strpbrk" | "strstr" => ("ppp", InRuntime),
        "mempcpy" | "strncpy" | "stpncpy" | "strncat" => ("pppz", InRuntime),
        "__mulsc3" | "__divsc3" => ("Fffff", InRuntime),
        "__muldc3" | "__divdc3" => ("Ddddd", InRuntime),
        "abs" => ("ii", Snippet("%r = call i32 @llvm.abs(i32 %a, i1 false)\nret i32 %r")),
        "labs" | "llabs" => ("nn", Snippet("%r = call i64 @llvm.abs(i64 %a, i1 false)\nret i64 %r")),
        "isalnum" | "isalpha" | "isascii" | "isblank" | "iscntrl" | "isdigit" | "isgraph" | "islower" | "isprint"
        | "ispunct" | "isspace" | "isupper" | "isxdigit" | "toascii" | "tolower" | "toupper" => ("ii", InRuntime),
        "nan" => ("dp", Snippet("ret double 0x7FF8000000000000")),
        "nanf" => ("fp", Snippet("ret float 0x7FF8000000000000")),
        "abort" | "__cxa_pure_virtual" | "__cxa_deleted_virtual" => ("v", Snippet("call void @llvm.trap()")),
        // Its last parameter is the size of a character.
        "__assert_fail" => ("vppip", InDriver("__assertfail", "vppipz")),
        // `operator new` and `operator delete`, which every virtual destructor refers to.
        "_Znwm" | "_Znam" | "_Znwj" | "_Znaj" => ("pz", InDriver("malloc", "pz")),
        "_ZdlPv" | "_ZdaPv" => ("vp", InDriver("free", "vp")),
        "_ZdlPvm" | "_ZdaPvm" | "_ZdlPvj" | "_ZdaPvj" => ("vpz", InDriver("free", "vp")),
        _ => return None,
    })
}

fn letter(ty: Type<'_>) -> char {
    match ty.kind() {
        TypeKind::Pointer(_) => 'p',
        TypeKind::Integer(32) => 'i',
        TypeKind::Integer(64) => 'n',
        TypeKind::Float => 'f',
        TypeKind::Double => 'd',
        TypeKind::Void => 'v',
        TypeKind::Struct if ty.fields().map(Type::kind).eq([TypeKind::Float; 2]) => 'F',
        TypeKind::Struct if ty.fields().map(Type::kind).eq([TypeKind::Double; 2]) => 'D',
        _ => '?',
    }
}

fn shape(function: Function<'_>) -> String {
    let (result, parameters, is_variadic) = function.value_type().signature();
    std::iter::once(result).chain(parameters).map(letter).chain(is_variadic.then_some('.')).collect()
}

/// Whether it is a function of `math.h` that libdevice will stand in for.
pub(super) fn goes_to_libdevice(rewriter: &Rewriter<'_, '_>, name: &str, function: Function<'_>) -> bool {
    !rewriter.codegen.relocatable
        && !rewriter.rules.is_named_as_external(name)
        && math::is_in_libdevice(name, &shape(function))
}

fn run(rewriter: &Rewriter<'_, '_>) {
    if rewriter.codegen.relocatable {
        return;
    }
    let size = if rewriter.layout.pointer_bits(space::GENERIC) == 32 { "i" } else { "n" };
    for (name, function) in rewriter.survey.declarations().filter(|(name, _)| !name.contains('.')) {
        let shape = shape(function);
        let (result, parameters, _) = function.value_type().signature();
        let fault = || format!("`{name}` is part of C's library, which a GPU does not have");
        let fits = |(wanted, how): &(&str, Definition)| {
            let keeps_space =
                !matches!(how, Definition::Snippet(_)) || !shape.starts_with('p') || result == parameters[0];
            [size, "n"].iter().any(|size| wanted.replace('z', size) == shape) && keeps_space
        };
        let replacement: Value<'_> = if rewriter.rules.is_named_as_external(name) {
            continue;
        } else if let Some((signature, how)) = definition(name).filter(fits) {
            rewriter.announce(function, fault, "define it in the module");
            match how {
                Definition::Snippet(body) => rewriter.editor.function(name, result, &parameters, None, body).into(),
                Definition::InRuntime => {
                    forward(rewriter, function, &format!("{RUNTIME_PREFIX}{name}"), &signature.replace('z', "n"))
                }
                Definition::InDriver(callee, signature) => {
                    forward(rewriter, function, callee, &signature.replace('z', size))
                }
            }
        } else if math::is_in_libdevice(name, &shape) {
            rewriter.announce(function, fault, &format!("call `__nv_{name}` of libdevice"));
            rewriter.editor.declare(&format!("__nv_{name}"), result, &parameters)
        } else {
            if matches!((name, shape.as_str()), ("printf", "ip.") | ("puts", "ip") | ("putchar", "ii")) {
                for call in function
                    .calls()
                    .into_iter()
                    .filter(|call| call.next().is_some() && call.called_type() == function.value_type())
                {
                    // `vprintf` returns how many arguments it took.
                    let fix = if call.is_used() {
                        "call `vprintf`, whose result is not the number of characters"
                    } else {
                        "call `vprintf`"
                    };
                    rewriter.announce_if_visible(call.is_used(), call, fault, fix);
                    print::replace(rewriter, call, name);
                }
            }
            continue;
        };
        rewriter.replace_symbol(*function, replacement);
    }
}

/// What has the type of `function` and calls `callee`, whose pointers are generic.
fn forward<'m>(rewriter: &Rewriter<'_, 'm>, function: Function<'m>, callee: &str, signature: &str) -> Value<'m> {
    let editor = &rewriter.editor;
    let (result, parameters, _) = function.value_type().signature();
    let spelling = |letter| match letter {
        'p' => "ptr",
        'i' => "i32",
        'n' => "i64",
        'f' => "float",
        'd' => "double",
        'F' => "{ float, float }",
        'D' => "{ double, double }",
        _ => "void",
    };
    let types: Vec<_> = signature.chars().map(|letter| editor.ty(spelling(letter))).collect();
    let declared = editor.declare(callee, types[0], &types[1..]);
    if (result, &parameters[..]) == (types[0], &types[1..]) {
        return declared;
    }
    let convert = |from: Type<'m>, value: &str, to: Type<'m>| {
        let opcode = match (from.integer_bits(), to.integer_bits()) {
            _ if from == to => "bitcast",
            (None, _) => "addrspacecast",
            (from, to) => {
                if from < to {
                    "zext"
                } else {
                    "trunc"
                }
            }
        };
        format!("{opcode} {from} {value} to {to}")
    };
    let mut body = String::new();
    let mut arguments = Vec::new();
    for (index, (&to, name)) in types[1..].iter().zip('a'..).enumerate() {
        let given = parameters.get(index);
        body.extend(given.map(|&from| format!("%{name}.own = {}\n", convert(from, &format!("%{name}"), to))));
        arguments.push(if given.is_some() { format!("{to} %{name}.own") } else { format!("{to} 1") });
    }
    let call = format!("call %T @{callee}({})", arguments.join(", "));
    body += &match result.kind() {
        TypeKind::Void => call,
        TypeKind::Struct => {
            let part = spelling(letter(parameters[0]));
            format!(
                "%z = {call}\n%x = extractvalue %T %z, 0\n%y = extractvalue %T %z, 1
                 %half = insertvalue %R poison, {part} %x, 0\n%r = insertvalue %R %half, {part} %y, 1\nret %R %r"
            )
        }
        _ => format!("%z = {call}\n%r = {}\nret %R %r", convert(types[0], "%z", result)),
    };
    editor.function(&format!("call_{}", function.name()), result, &parameters, Some(types[0]), &body).into()
}
