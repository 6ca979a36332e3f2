//! What an interpreter must know of an operation, be it an instruction or a constant expression.

use llvm_sys::core::LLVMIsAPoisonValue;
use llvm_sys::prelude::LLVMValueRef;

use super::ffi::{self, Sink};
use super::{Function, Instruction, Module, Value};

/// What attributes and metadata say of a value. A number that none states is 0, or for the alignment 1.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct ValueAttributes {
    pub(crate) alignment: u64,
    pub(crate) dereferenceable: u64,
    pub(crate) dereferenceable_or_null: u64,
    /// The mask of `nofpclass`.
    pub(crate) excluded_classes: u32,
    /// The error that `!fpmath` allows.
    pub(crate) ulps: f32,
    pub(crate) is_noundef: bool,
    pub(crate) is_nonnull: bool,
    pub(crate) is_noalias: bool,
    pub(crate) is_returned: bool,
    /// Whether a function may access memory through it.
    pub(crate) may_read: bool,
    pub(crate) may_write: bool,
}

/// A scope of `!alias.scope` or `!noalias`. The numbers mean nothing, but tell scopes and domains apart.
#[derive(Clone, Copy)]
pub(crate) struct AliasScope {
    pub(crate) scope: u64,
    pub(crate) domain: u64,
}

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

    /// Its flags, as bits.
    pub(crate) fn flag_bits(self) -> u32 {
        // SAFETY: this takes any value.
        unsafe { ffi::ptxgen_flags(self.raw()) }
    }

    /// Its own, or those of one argument if it is a call.
    pub(crate) fn value_attributes(self, argument: Option<usize>) -> ValueAttributes {
        // SAFETY: this takes any value and any index.
        unsafe { ffi::ptxgen_value_attributes(self.raw(), argument.map_or(-1, |index| index as i32)) }
    }

    /// The same for the bounds of `range` or `!range`, each as four words, lowest first.
    pub(crate) fn ranges(self, argument: Option<usize>) -> Vec<[[u64; 4]; 2]> {
        let argument = argument.map_or(-1, |index| index as i32);
        // SAFETY: this takes any value and any index.
        let words = words(|sink| unsafe { ffi::ptxgen_ranges(self.raw(), argument, sink) });
        words.as_chunks().0.as_chunks().0.to_vec()
    }
}

impl Function<'_> {
    /// Of its attribute `memory`, from the lowest bit: whether it may read and write what its arguments point to, and
    /// the same for other memory.
    pub(crate) fn memory_effects(self) -> u32 {
        // SAFETY: it is a function.
        unsafe { ffi::ptxgen_memory_effects(self.raw()) }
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

    /// A number that tells its `!tbaa` from others.
    pub(crate) fn type_tag(self) -> Option<usize> {
        // SAFETY: it is an instruction.
        Some(unsafe { ffi::ptxgen_type_tag(self.raw()) }).filter(|&tag| tag != 0)
    }

    /// Whether their `!tbaa` says that two accesses never overlap.
    pub(crate) fn has_type_disjoint_from(self, other: Self) -> bool {
        // SAFETY: both are instructions.
        unsafe { ffi::ptxgen_have_disjoint_types(self.raw(), other.raw()) }
    }

    /// Those of its `!alias.scope`, or those that it declares.
    pub(crate) fn alias_scopes(self) -> Vec<AliasScope> {
        self.scopes(false)
    }

    /// Those of its `!noalias`.
    pub(crate) fn noalias_scopes(self) -> Vec<AliasScope> {
        self.scopes(true)
    }

    fn scopes(self, of_noalias: bool) -> Vec<AliasScope> {
        // SAFETY: it is an instruction.
        let words = words(|sink| unsafe { ffi::ptxgen_alias_scopes(self.raw(), of_noalias, sink) });
        words.as_chunks().0.iter().map(|&[scope, domain]| AliasScope { scope, domain }).collect()
    }

    /// Whether its `!noalias.addrspace` rules out an address space.
    pub(crate) fn excludes_space(self, space: u32) -> bool {
        // SAFETY: it is an instruction.
        let bounds = words(|sink| unsafe { ffi::ptxgen_excluded_spaces(self.raw(), sink) });
        let distance = |from: u64, to: u64| (to as u32).wrapping_sub(from as u32);
        bounds.as_chunks().0.iter().any(|&[low, high]| distance(low, space.into()) < distance(low, high))
    }

    /// The operand bundles of a call, each with its tag.
    pub(crate) fn bundles(self) -> Vec<(String, Vec<Value<'m>>)> {
        assert!(self.is_call(), "only a call has bundles");
        // SAFETY: that is checked first.
        let text = ffi::with_sink(|sink| unsafe { ffi::ptxgen_bundles(self.raw(), sink) }).1;
        let words: Vec<_> = text.split_whitespace().collect();
        let mut operands = self.operands().skip(self.arguments().len());
        let bundle =
            |&[tag, count]: &[&str; 2]| (tag.to_owned(), operands.by_ref().take(count.parse().unwrap_or(0)).collect());
        words.as_chunks().0.iter().map(bundle).collect()
    }

    /// What a branch or a switch goes by, and the value that leads to each successor after the first.
    pub(crate) fn cases(self) -> Vec<Value<'m>> {
        self.listed(ffi::ptxgen_cases)
    }
}
