//! What LLVM's analyses know of values.

use std::cmp::Ordering;
use std::ffi::c_void;
use std::marker::PhantomData;

use super::ffi::{self, Sink};
use super::{Function, Instruction, Module, Opcode, TypeKind, Value};

impl Module<'_> {
    /// How many bits an integer, or any lane of a vector of them, needs as a signed or an unsigned number.
    pub(crate) fn significant_bits(&self, value: Value<'_>) -> u32 {
        assert!(value.ty().scalar().integer_bits().is_some(), "only an integer has significant bits");
        // SAFETY: the type is checked first.
        unsafe { ffi::ptxgen_significant_bits(self.raw(), value.raw()) }
    }

    pub(crate) fn is_non_negative(&self, value: Value<'_>) -> bool {
        // SAFETY: the type is checked first.
        value.ty().integer_bits().is_some() && unsafe { ffi::ptxgen_is_non_negative(self.raw(), value.raw()) }
    }

    /// How many compile units ask for `.debug_pubnames`.
    pub(crate) fn units_with_name_tables(&self) -> usize {
        // SAFETY: the module is live.
        unsafe { ffi::ptxgen_units_with_name_tables(self.raw()) }
    }
}

impl Value<'_> {
    /// What a pointer is derived from by offsets, casts, `select` and `phi`. For any other value, that value.
    pub(crate) fn underlying_objects(self) -> Vec<Self> {
        if !matches!(self.ty().kind(), TypeKind::Pointer(_)) {
            return vec![self];
        }
        let mut bytes = Vec::new();
        // SAFETY: the type is checked first. The shim writes the addresses of values of the same module.
        unsafe {
            ffi::ptxgen_underlying_objects(self.raw(), Sink::new(&mut bytes));
            let addresses = bytes.as_chunks().0.iter().map(|&chunk| usize::from_ne_bytes(chunk));
            addresses.map(|address| Self::new(std::ptr::with_exposed_provenance_mut(address))).collect()
        }
    }
}

impl<'m> Function<'m> {
    /// Each barrier of the whole block that depends on a branch on the thread's index, with that branch.
    pub(crate) fn divergent_barriers(self) -> Vec<[Instruction<'m>; 2]> {
        let mut bytes = Vec::new();
        // SAFETY: the shim leaves the function as it is, and writes the addresses of instructions of it.
        unsafe {
            ffi::ptxgen_divergent_barriers(self.raw(), Sink::new(&mut bytes));
            let instruction =
                |chunk| Instruction::new(std::ptr::with_exposed_provenance_mut(usize::from_ne_bytes(chunk)));
            bytes.as_chunks().0.as_chunks().0.iter().map(|pair| pair.map(instruction)).collect()
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum FloatClass {
    Nan,
    Subnormal,
}

impl Instruction<'_> {
    /// Whether a float, or any lane of a vector of them, may be of this class where this instruction runs.
    pub(crate) fn may_be(self, float: Value<'_>, class: FloatClass) -> bool {
        assert!(float.ty().is_float(), "only a float has such a class");
        // SAFETY: the type is checked first.
        unsafe {
            match class {
                FloatClass::Nan => ffi::ptxgen_may_be_nan(self.raw(), float.raw()),
                FloatClass::Subnormal => ffi::ptxgen_may_be_subnormal(self.raw(), float.raw()),
            }
        }
    }

    /// Whether it runs only where `llvm.nvvm.isspacep.local` has been false of this address.
    pub(crate) fn follows_test_for_local(self, address: Value<'_>) -> bool {
        // SAFETY: this takes any instruction of a function, and any value.
        unsafe { ffi::ptxgen_follows_test_for_local(self.raw(), address.raw()) }
    }

    /// Whether it may run again before its function returns.
    pub(crate) fn is_in_cycle(self) -> bool {
        // SAFETY: this takes any instruction of a function.
        unsafe { ffi::ptxgen_is_in_cycle(self.raw()) }
    }

    /// `Greater` if instruction selection takes it for `maxnum`, and `Less` for `minnum`.
    pub(crate) fn as_float_extreme(self) -> Option<Ordering> {
        // SAFETY: this takes any value.
        Some(unsafe { ffi::ptxgen_select_extreme(self.raw()) }.cmp(&0)).filter(|order| order.is_ne())
    }

    /// The bytes that an index of a `getelementptr` steps by, or 0 for a field.
    pub(crate) fn stride(self, operand: u32) -> u64 {
        let is_index = self.opcode() == Opcode::LLVMGetElementPtr && (1..self.operand_count()).contains(&operand);
        assert!(is_index, "the operand is an index");
        // SAFETY: that is checked first.
        unsafe { ffi::ptxgen_stride(self.raw(), operand) }
    }
}

/// Scalar evolution of one function. It does not follow changes to the function.
pub(crate) struct ScalarEvolution<'m> {
    state: *mut c_void,
    module: PhantomData<&'m Module<'m>>,
}

impl<'m> ScalarEvolution<'m> {
    pub(crate) fn new(function: Function<'m>) -> Self {
        assert!(!function.is_declaration(), "only a body evolves");
        // SAFETY: that is checked first.
        Self { state: unsafe { ffi::ptxgen_evolution_create(function.raw()) }, module: PhantomData }
    }

    /// `to - from`, if that is a constant.
    pub(crate) fn distance(&self, from: Value<'m>, to: Value<'m>) -> Option<i64> {
        assert!(from.ty() == to.ty() && to.ty().integer_bits().is_some(), "the two are integers of one type");
        let mut distance = 0;
        // SAFETY: the types are checked first.
        unsafe { ffi::ptxgen_evolution_distance(self.state, from.raw(), to.raw(), &mut distance) }.then_some(distance)
    }
}

impl Drop for ScalarEvolution<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the one owner.
        unsafe { ffi::ptxgen_evolution_dispose(self.state) }
    }
}
