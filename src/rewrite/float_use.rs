//! Which instructions treat a float as a number, and which only carry its bits.

use crate::llvm::{Instruction, Opcode as O};

/// By the first word of their names.
const INTRINSICS: &str = "fma fmuladd sqrt minnum maxnum minimum maximum minimumnum maximumnum floor ceil trunc rint \
    nearbyint round roundeven exp2 log2 sin cos tanh powi canonicalize fptrunc fptosi fptoui";
/// By how their names begin. Each says itself whether it flushes.
const NVVM_INTRINSICS: &str = "add. mul. fma. div. rcp. sqrt. rsqrt. ex2. lg2. sin. cos. tanh. fmin. fmax. floor. ceil. \
    trunc. round. saturate. f2 ff2 d2f. d2i.r d2ui. d2ll. d2ull.";

/// Whether it is arithmetic whose subnormal operands the function's denormal mode governs.
pub(super) fn obeys_denormal_mode(each: Instruction<'_>) -> bool {
    match each.opcode() {
        O::LLVMFAdd
        | O::LLVMFSub
        | O::LLVMFMul
        | O::LLVMFDiv
        | O::LLVMFRem
        | O::LLVMFCmp
        | O::LLVMFPExt
        | O::LLVMFPTrunc => true,
        O::LLVMCall => each.intrinsic().is_some_and(|name| {
            name.starts_with("vector.reduce.f")
                || INTRINSICS.split(' ').any(|known| name.split('.').next() == Some(known))
        }),
        _ => false,
    }
}

/// Whether its result shows neither the sign nor the payload of a NaN among its operands.
pub(super) fn is_arithmetic(each: Instruction<'_>) -> bool {
    let is_nvvm_arithmetic = |name: String| {
        name.strip_prefix("nvvm.").is_some_and(|name| NVVM_INTRINSICS.split(' ').any(|known| name.starts_with(known)))
    };
    obeys_denormal_mode(each)
        || matches!(each.opcode(), O::LLVMFPToSI | O::LLVMFPToUI)
        || each.intrinsic().is_some_and(is_nvvm_arithmetic)
}

/// Whether it only chooses between values, or moves them between lanes.
pub(super) fn is_move(each: Instruction<'_>) -> bool {
    matches!(
        each.opcode(),
        O::LLVMSelect
            | O::LLVMPHI
            | O::LLVMFreeze
            | O::LLVMInsertElement
            | O::LLVMExtractElement
            | O::LLVMShuffleVector
    )
}

/// What changes nothing but the sign of a float.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SignOperation {
    Negate,
    Clear,
    Copy,
}

pub(super) fn sign_operation(each: Instruction<'_>) -> Option<SignOperation> {
    match each.opcode() {
        _ if !each.ty().is_float() => None,
        O::LLVMFNeg => Some(SignOperation::Negate),
        _ => match each.intrinsic()?.split('.').next()? {
            "fabs" => Some(SignOperation::Clear),
            "copysign" => Some(SignOperation::Copy),
            _ => None,
        },
    }
}
