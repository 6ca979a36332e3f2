//! Conversions between floats and `i1`, which the backend gets backwards, and results in `bfloat` or `half` that it
//! works out in `float` and so rounds twice.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, TypeKind};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "conversion",
    rule: Rule::RewriteConversion,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/pull/200718",
        "https://github.com/llvm/llvm-project/pull/188118",
        "https://github.com/llvm/llvm-project/issues/131531",
    ],
    run,
};

/// The bits of an integer that a `float` holds exactly.
const FLOAT_DIGITS: u32 = 24;

const FMA: &str = "%x = fpext %A %a to float
    %y = fpext %B %b to float
    %z = fpext %C %c to float
    %below = call float @llvm.nvvm.fma.rm.f(float %x, float %y, float %z)
    %above = call float @llvm.nvvm.fma.rp.f(float %x, float %y, float %z)";

/// Of the two neighbours in `float` it takes the odd one, which keeps what the second rounding needs to know.
const ROUND_ONCE: &str = "%bits = bitcast float %below to i32
    %is_odd = trunc i32 %bits to i1
    %odd = select i1 %is_odd, float %below, float %above
    %r = fptrunc float %odd to %R";

fn run(rewriter: &Rewriter<'_, '_>) {
    for each in rewriter.survey.with(&[O::LLVMUIToFP, O::LLVMSIToFP, O::LLVMFPToUI, O::LLVMFPToSI]) {
        convert(rewriter, each);
    }
    for (name, function) in rewriter.survey.intrinsics().filter(|(name, _)| name.starts_with("fpto")) {
        for call in function.calls().into_iter().filter(|call| call.ty().scalar().integer_bits() == Some(1)) {
            let fault = || format!("LLVM gives the wrong result for `llvm.{name}`");
            rewriter.announce(call, fault, "compare");
            let test = if name.starts_with("fptosi") { "ole %A %a, -1.0" } else { "oge %A %a, 1.0" };
            rewriter.replace_by_lane(call, &call.arguments(), &format!("%r = fcmp {test}"));
        }
    }
    for (name, function) in rewriter.survey.intrinsics().filter(|(name, _)| name.starts_with("fma.")) {
        let first_gpu = match function.value_type().result_type().scalar().kind() {
            TypeKind::Bfloat => 80,
            TypeKind::Half => 53,
            _ => 0,
        };
        for call in function.calls().into_iter().filter(|_| rewriter.gpu.number() < first_gpu) {
            let fault = || format!("LLVM rounds `llvm.{name}` twice on {}", rewriter.gpu);
            rewriter.announce(call, fault, "round to odd in `float` first");
            rewriter.replace_by_lane(call, &call.arguments(), &format!("{FMA}\n{ROUND_ONCE}"));
        }
    }
}

fn convert<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    let source = each.operand(0);
    let is_signed = matches!(each.opcode(), O::LLVMSIToFP | O::LLVMFPToSI);
    let from = source.ty().scalar();
    let to = each.ty().scalar();
    let (body, fix) = match (from.kind(), to.kind()) {
        (_, TypeKind::Integer(1)) if from.is_float() => {
            ("%whole = fptosi %A %a to i32\n%r = trunc i32 %whole to i1".to_owned(), "convert to `i32`, and truncate")
        }
        (TypeKind::Integer(1), TypeKind::Bfloat) if is_signed => {
            ("%r = select i1 %a, bfloat -1.0, bfloat 0.0".to_owned(), "select between the two results")
        }
        (TypeKind::Integer(bits @ ..=64), TypeKind::Bfloat)
            if rewriter.gpu.number() < 90 && rewriter.module.significant_bits(source) > FLOAT_DIGITS =>
        {
            (integer_rounded_once(bits, is_signed), "round to odd in `float` first")
        }
        _ => return,
    };
    rewriter.announce(each, || format!("LLVM converts `{from}` to `{to}` wrongly"), fix);
    rewriter.replace_by_lane(each, &[source], &body);
}

fn integer_rounded_once(bits: u32, is_signed: bool) -> String {
    let (extension, sign) = if is_signed { ("sext", "") } else { ("zext", "u") };
    let (wide, name) = if bits > 32 { (64, "ll") } else { (32, "i") };
    let extension = if bits == wide { "bitcast" } else { extension };
    format!(
        "%x = {extension} %A %a to i{wide}
         %below = call float @llvm.nvvm.{sign}{name}2f.rm(i{wide} %x)
         %above = call float @llvm.nvvm.{sign}{name}2f.rp(i{wide} %x)
         {ROUND_ONCE}"
    )
}
