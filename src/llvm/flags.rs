//! What an instruction promises about its operands and its result.

use llvm_sys::core::*;

use super::{Instruction, Opcode as O, ffi};

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    NoSignedWrap,
    NoUnsignedWrap,
    Exact,
    Disjoint,
    InBounds,
    NoNans,
    NoSignedZeros,
    ApproximateFunction,
}

const INVARIANT: &str = "invariant.load";

impl Instruction<'_> {
    /// An instruction that cannot have the flag does not have it.
    pub(crate) fn has(self, flag: Flag) -> bool {
        let raw = self.raw();
        // SAFETY: each accessor is used on its own opcodes.
        unsafe {
            let fast_math = |bit| LLVMCanValueUseFastMathFlags(raw) != 0 && LLVMGetFastMathFlags(raw) & bit != 0;
            match (flag, self.opcode()) {
                (Flag::NoSignedWrap, O::LLVMAdd | O::LLVMSub | O::LLVMMul | O::LLVMShl) => LLVMGetNSW(raw) != 0,
                (Flag::NoUnsignedWrap, O::LLVMAdd | O::LLVMSub | O::LLVMMul | O::LLVMShl) => LLVMGetNUW(raw) != 0,
                (Flag::Exact, O::LLVMSDiv | O::LLVMUDiv | O::LLVMLShr | O::LLVMAShr) => LLVMGetExact(raw) != 0,
                (Flag::Disjoint, O::LLVMOr) => LLVMGetIsDisjoint(raw) != 0,
                (Flag::InBounds, O::LLVMGetElementPtr) => LLVMIsInBounds(raw) != 0,
                (Flag::NoNans, _) => fast_math(llvm_sys::LLVMFastMathNoNaNs),
                (Flag::NoSignedZeros, _) => fast_math(llvm_sys::LLVMFastMathNoSignedZeros),
                (Flag::ApproximateFunction, _) => fast_math(llvm_sys::LLVMFastMathApproxFunc),
                _ => false,
            }
        }
    }

    /// Drops those that can make its result poison.
    pub(crate) fn drop_flags(self) {
        // SAFETY: this takes any instruction.
        unsafe { ffi::ptxgen_drop_flags(self.raw()) }
    }

    /// Whether it has `!invariant.load`.
    pub(crate) fn is_invariant(self) -> bool {
        // SAFETY: any instruction may be asked for any kind.
        !unsafe { LLVMGetMetadata(self.raw(), self.metadata_kind(INVARIANT)) }.is_null()
    }

    pub(crate) fn drop_invariance(self) {
        // SAFETY: a null node removes the attachment.
        unsafe { LLVMSetMetadata(self.raw(), self.metadata_kind(INVARIANT), std::ptr::null_mut()) }
    }

    pub(super) fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: the name comes with its length.
        unsafe { LLVMGetMDKindIDInContext(self.ty().context(), name.as_ptr().cast(), name.len() as u32) }
    }
}
