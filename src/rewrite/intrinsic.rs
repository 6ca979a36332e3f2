//! Intrinsics that the backend has for some types and not for others.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/223622>

use super::Rewriter;
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Type, TypeKind};

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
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
                rewriter.announce(Rule::RewriteIntrinsic, call, fault, "call its `.internal` form");
                rewriter.replace_by_lane(
                    call,
                    &[call.operand(1)],
                    "%r = call i64 @llvm.nvvm.texsurf.handle.internal(%A %a)",
                );
                continue;
            }
            let Some((body, cure)) = replacement(rewriter, name, call) else { continue };
            rewriter.announce(Rule::RewriteIntrinsic, call, || format!("LLVM cannot compile `llvm.{name}`"), cure);
            rewriter.replace_by_lane(call, &[call.operand(0)], &body);
        }
    }
}

/// The code for one lane.
fn replacement(rewriter: &Rewriter<'_, '_>, name: &str, call: Instruction<'_>) -> Option<(String, &'static str)> {
    let (ty, base) = (call.ty(), name.rsplit_once('.')?.0);
    let is_short = matches!(ty.scalar().kind(), TypeKind::Half | TypeKind::Bfloat);
    match ty.kind() {
        _ if base == "canonicalize" => (is_short && ty.kind() != TypeKind::Half).then(|| {
            let body =
                "%x = fpext %A %a to float\n%y = call float @llvm.canonicalize(float %x)\n%r = fptrunc float %y to %R";
            (body.to_owned(), "do it in `float`")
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
    let ((to, result), (from, source)) = (spelt(call.ty())?, spelt(call.operand(0).ty())?);
    let bits = call.ty().scalar().number_bits()?;
    Some(format!(
        "%bits = call i{bits} asm \"cvt.{mode}.{to}.{from} $0, $1;\", \"={result},{source}\"(%A %a)\n%r = bitcast i{bits} %bits to %R"
    ))
}
