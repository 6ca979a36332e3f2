//! Intrinsics that the backend has for some types and not for others.

use super::{Rewrite, Rewriter, Round, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Type, TypeKind};

pub(super) const CONSTRAINED: Rewrite = Rewrite {
    name: "intrinsic-constrained",
    rule: Rule::RewriteIntrinsic,
    rounds: &[Round::First],
    upstream: &[],
    run: unconstrain,
};

pub(super) const MISSING_TYPES: Rewrite = Rewrite {
    name: "intrinsic-missing-types",
    rule: Rule::RewriteIntrinsic,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/llvm/llvm-project/pull/223622"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for (name, function) in rewriter.survey.intrinsics().filter(|(_, function)| function.is_intrinsic()) {
        if !["canonicalize.", "fptrunc.round.", "nvvm.ex2.approx", "nvvm.fabs", "nvvm.texsurf.handle.p"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            continue;
        }
        for call in function.calls() {
            if name.starts_with("nvvm.texsurf") {
                let fault = || format!("LLVM cannot compile `llvm.{name}`");
                rewriter.announce(call, fault, "call its `.internal` form");
                rewriter.replace_by_lane(
                    call,
                    &[call.operand(1)],
                    "%r = call i64 @llvm.nvvm.texsurf.handle.internal(%A %a)",
                );
                continue;
            }
            let Some((body, fix)) = replacement(rewriter, name, call) else { continue };
            rewriter.announce(call, || format!("LLVM cannot compile `llvm.{name}`"), fix);
            rewriter.replace_by_lane(call, &[call.operand(0)], &body);
        }
    }
}

/// A GPU has no floating-point environment, so a constrained operation is the plain one. The backend lacks those on
/// `half`, `bfloat` and `i1`, or has the faults that other rewrites fix in the plain ones.
fn unconstrain(rewriter: &Rewriter<'_, '_>) {
    for (name, function) in rewriter.survey.intrinsics() {
        let Some((operation, _)) = name.strip_prefix("experimental.constrained.").and_then(|rest| rest.split_once('.'))
        else {
            continue;
        };
        for call in function.calls() {
            let (operands, words): (Vec<_>, Vec<_>) =
                call.arguments().into_iter().partition(|each| each.ty().scalar().number_bits().is_some());
            let is_short = |ty: Type<'_>| ty.is_float() && ty.scalar().number_bits() == Some(16);
            let is_odd =
                |ty: Type<'_>| is_short(ty) || operation.contains("to") && ty.scalar().integer_bits() == Some(1);
            if !operands.iter().chain([&*call]).any(|each| is_odd(each.ty())) {
                continue;
            }
            let body = match operation {
                "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => format!("%r = {operation} %A %a, %b"),
                "fptoui" | "fptosi" | "uitofp" | "sitofp" | "fptrunc" | "fpext" => {
                    format!("%r = {operation} %A %a to %R")
                }
                "fcmp" | "fcmps" => {
                    format!("%r = fcmp {} %A %a, %b", words[0].to_string().split('"').nth(1).unwrap_or_default())
                }
                _ => format!(
                    "%r = call %R @llvm.{operation}({})",
                    ["%A %a", "%B %b", "%C %c"][..operands.len()].join(", ")
                ),
            };
            let fault = || format!("LLVM cannot compile `llvm.{name}`");
            rewriter.announce(call, fault, "use the plain operation");
            call.replace_with(rewriter.editor.compute(call, call.ty(), &operands, &body));
        }
    }
}

/// The code for one lane.
fn replacement(rewriter: &Rewriter<'_, '_>, name: &str, call: Instruction<'_>) -> Option<(String, &'static str)> {
    let ty = call.ty();
    let base = name.rsplit_once('.')?.0;
    let is_short = matches!(ty.scalar().kind(), TypeKind::Half | TypeKind::Bfloat);
    match ty.kind() {
        TypeKind::Vector(..) if base == "canonicalize" && !is_short && rewriter.gpu.number() >= 100 => {
            Some(("%r = call %R @llvm.canonicalize(%A %a)".to_owned(), "call it on each lane"))
        }
        TypeKind::Half if base == "canonicalize" && rewriter.gpu.number() >= 53 => None,
        _ if base == "canonicalize" => is_short.then(|| {
            // A subnormal `bfloat` is a subnormal `float` too.
            let flushes = rewriter.codegen.flush_to_zero || denormal::has_ftz(call.function());
            let wide = if flushes && ty.scalar().kind() == TypeKind::Bfloat { "double" } else { "float" };
            let body = "%x = fpext %A %a to W\n%y = call W @llvm.canonicalize(W %x)\n%r = fptrunc W %y to %R";
            (body.replace('W', wide), "do it in a wider type")
        }),
        _ if name.starts_with("fptrunc") => Some((narrowing(rewriter, call)?, "use `cvt` with that rounding")),
        TypeKind::Vector(_, 2) if is_short => None,
        TypeKind::Vector(..) => Some((format!("%r = call %R @llvm.{base}(%A %a)"), "call it on each lane")),
        _ => None,
    }
}

fn narrowing(rewriter: &Rewriter<'_, '_>, call: Instruction<'_>) -> Option<String> {
    let modes = [("tonearest\"", "rn"), ("towardzero", "rz"), ("downward", "rm"), ("upward", "rp")];
    let written = call.operand(1).to_string();
    let (_, mode) = modes.into_iter().find(|(word, _)| written.contains(word))?;
    let spelt = |ty: Type<'_>| match ty.scalar().kind() {
        TypeKind::Half => Some(("f16", 'h')),
        TypeKind::Bfloat if rewriter.gpu.number() >= 80 => Some(("bf16", 'h')),
        TypeKind::Float => Some(("f32", 'f')),
        TypeKind::Double => Some(("f64", 'd')),
        _ => None,
    };
    if mode == "rn" {
        return Some("%r = fptrunc %A %a to %R".to_owned());
    }
    let (to, result) = spelt(call.ty())?;
    let (from, source) = spelt(call.operand(0).ty())?;
    let bits = call.ty().scalar().number_bits()?;
    Some(format!(
        "%bits = call i{bits} asm \"cvt.{mode}.{to}.{from} $0, $1;\", \"={result},{source}\"(%A %a)\n%r = bitcast i{bits} %bits to %R"
    ))
}
