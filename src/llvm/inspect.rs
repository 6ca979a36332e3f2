//! What an interpreter must know of an operation, be it an instruction or a constant expression.

use llvm_sys::core::LLVMIsAPoisonValue;
use llvm_sys::prelude::LLVMValueRef;

use super::ffi::{self, Sink};
use super::{Instruction, Module, Value};

/// The numbers of 64 bits that a function of the shim writes.
fn words(call: impl FnOnce(Sink<'_>)) -> Vec<u64> {
    let mut bytes = Vec::new();
    call(Sink::new(&mut bytes));
    bytes.as_chunks().0.iter().map(|&chunk| u64::from_ne_bytes(chunk)).collect()
}

impl Value<'_> {
    pub(crate) fn is_poison(self) -> bool {
        self.is(LLVMIsAPoisonValue)
    }

    /// The opcode, the operation of an `atomicrmw`, or the name of an intrinsic without `llvm.` and its types.
    pub(crate) fn operation_name(self) -> String {
        // SAFETY: this takes any value.
        ffi::with_sink(|sink| unsafe { ffi::ptxgen_operation_name(self.raw(), sink) }).1
    }

    /// Its flags, and those of its attributes and metadata that are like flags, as bits.
    pub(crate) fn promises(self) -> u32 {
        // SAFETY: this takes any value.
        unsafe { ffi::ptxgen_promises(self.raw()) }
    }

    /// Those of `range` or `!range`.
    pub(crate) fn ranges(self) -> Vec<(u64, u64)> {
        // SAFETY: this takes any value.
        let bounds = words(|sink| unsafe { ffi::ptxgen_ranges(self.raw(), sink) });
        bounds.as_chunks().0.iter().map(|&[low, high]| (low, high)).collect()
    }
}

impl Module<'_> {
    /// The predicate of a comparison, or the mask of a shuffle. For a `getelementptr`, the offset of its fields, and then
    /// the stride of each index.
    pub(crate) fn immediates(&self, value: Value<'_>) -> Vec<i64> {
        // SAFETY: this takes any value.
        let numbers = words(|sink| unsafe { ffi::ptxgen_immediates(self.raw(), value.raw(), sink) });
        numbers.into_iter().map(u64::cast_signed).collect()
    }
}

impl<'m> Instruction<'m> {
    fn listed(self, list: unsafe extern "C" fn(LLVMValueRef, Sink<'_>)) -> Vec<Value<'m>> {
        // SAFETY: the shim writes the addresses of values of the same module.
        unsafe {
            let addresses = words(|sink| list(self.raw(), sink)).into_iter();
            addresses.map(|address| Value::new(std::ptr::with_exposed_provenance_mut(address as usize))).collect()
        }
    }

    /// For a `phi`, the terminator of each block that it comes from. For a terminator, where each successor starts.
    pub(crate) fn neighbours(self) -> Vec<Value<'m>> {
        self.listed(ffi::ptxgen_neighbours)
    }

    /// What a branch or a switch goes by, and the value that leads to each successor after the first.
    pub(crate) fn cases(self) -> Vec<Value<'m>> {
        self.listed(ffi::ptxgen_cases)
    }
}
