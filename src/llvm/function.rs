//! Functions.

use llvm_sys::LLVMCallConv;
use llvm_sys::core::*;

use super::ffi::{self, Text};
use super::value::subclass;
use super::{Global, Instruction, Type, Value, chain, values};

subclass! {
    /// A function, defined or declared.
    Function: Global
}

impl<'m> Function<'m> {
    /// In the order of the text.
    pub(crate) fn instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        // SAFETY: these are the lists' own accessors.
        unsafe {
            chain(LLVMGetFirstBasicBlock(self.raw()), LLVMGetNextBasicBlock)
                .flat_map(|block| values(LLVMGetFirstInstruction(block), ffi::ptxgen_next_in_walk))
                .map(|value| Instruction::new(value.raw_unchecked()))
        }
    }

    pub(crate) fn parameters(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: these are the list's own accessors. A removed function keeps its parameters.
        unsafe { chain(LLVMGetFirstParam(self.raw_unchecked()), LLVMGetNextParam).map(|raw| Value::new(raw)) }
    }

    pub(crate) fn is_kernel(self) -> bool {
        // SAFETY: `self` is a function.
        unsafe { LLVMGetFunctionCallConv(self.raw()) == LLVMCallConv::LLVMPTXKernelCallConv as u32 }
    }

    /// Whether LLVM knows it as one of its own.
    pub(crate) fn is_intrinsic(self) -> bool {
        // SAFETY: `self` is a function.
        unsafe { LLVMGetIntrinsicID(self.raw()) != 0 }
    }

    /// Whether it is an intrinsic of one backend, which may be another than NVPTX.
    pub(crate) fn is_target_intrinsic(self) -> bool {
        // SAFETY: `self` is a function.
        unsafe { ffi::ptxgen_is_target_intrinsic(self.raw()) }
    }

    pub(crate) fn has_address_taken(self) -> bool {
        // SAFETY: `self` is a function.
        unsafe { ffi::ptxgen_has_address_taken(self.raw()) }
    }

    /// The calls that name it, in the order of the text.
    pub(crate) fn calls(self) -> Vec<Instruction<'m>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let users = self.users().filter_map(Value::as_instruction);
        let mut calls: Vec<_> = users.filter(|&user| user.callee() == Some(self) && seen.insert(user)).collect();
        calls.reverse();
        calls
    }

    /// A copy with internal linkage and the usual calling convention.
    pub(crate) fn copy(self, name: &str) -> Self {
        // SAFETY: `self` is a function, and so is the result.
        let copy = unsafe { Self::new(ffi::ptxgen_copy_function(self.raw())) };
        copy.set_name(name);
        copy
    }

    pub(crate) fn set_kernel(self, is_kernel: bool) {
        let convention = if is_kernel { LLVMCallConv::LLVMPTXKernelCallConv } else { LLVMCallConv::LLVMCCallConv };
        // SAFETY: `self` is a function.
        unsafe { LLVMSetFunctionCallConv(self.raw(), convention as u32) }
    }

    /// Makes it a declaration.
    pub(crate) fn drop_body(self) {
        // SAFETY: `self` is a function. The body moves to one that is never freed.
        unsafe { ffi::ptxgen_drop_body(self.raw()) }
    }

    /// Gives a definition a body that does nothing.
    pub(crate) fn make_body_unreachable(self) {
        // SAFETY: as in `drop_body`.
        unsafe { ffi::ptxgen_make_body_unreachable(self.raw()) }
    }

    /// The names that its parameters have in the frontend's source, by position.
    pub(crate) fn debug_names(self) -> rustc_hash::FxHashMap<usize, String> {
        // SAFETY: `self` is a function.
        let ((), lines) = ffi::with_sink(|sink| unsafe { ffi::ptxgen_debug_names(self.raw(), sink) });
        let pairs = lines.lines().filter_map(|line| line.split_once(' ')).filter(|(_, name)| !name.is_empty());
        pairs.filter_map(|(position, name)| Some((position.parse().ok()?, name.to_owned()))).collect()
    }

    /// A function that takes its place, with its body. The parameters that are `changed` lose their attributes, and
    /// the caller must replace the uses of the old ones.
    pub(crate) fn retyped(self, ty: Type<'m>, changed: &[bool]) -> Self {
        let is_covered = self.parameters().count() == changed.len() && ty.parameter_types().len() >= changed.len();
        assert!(is_covered, "each parameter has a counterpart");
        // SAFETY: the lengths are checked first.
        unsafe { Self::new(ffi::ptxgen_retype_function(self.raw(), ty.raw(), changed.as_ptr())) }
    }

    /// The verifier's messages, and the first instruction that they quote.
    pub(crate) fn verify(self) -> Result<(), (String, Option<Instruction<'m>>)> {
        // SAFETY: `self` is a function.
        let (is_valid, messages) = ffi::with_sink(|sink| unsafe { ffi::ptxgen_verify_function(self.raw(), sink) });
        if is_valid {
            return Ok(());
        }
        // SAFETY: the shim returns null or an instruction of this function.
        let quoted = unsafe {
            let raw = ffi::ptxgen_find_printed(self.raw(), Text::new(&messages));
            (!raw.is_null()).then(|| Instruction::new(raw))
        };
        Err((messages, quoted))
    }
}

/// The names of NVPTX's intrinsics, without types, one on each line.
pub(crate) fn nvvm_intrinsics() -> String {
    ffi::with_sink(|sink| ffi::ptxgen_list_intrinsics(sink)).1
}
