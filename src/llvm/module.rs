//! A module: its symbols, flags and verification, and linking.

use std::marker::PhantomData;

use inkwell::targets::TargetTriple;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMModuleRef;

use super::replacement::Replacements;
use super::{Function, Global, Layout, Session, Type, Value, ffi, values};

/// An LLVM module. It borrows its [`Session`].
pub(crate) struct Module<'s> {
    pub(super) inner: inkwell::module::Module<'static>,
    pub(super) replacements: Replacements,
    /// inkwell's own lifetime is invariant.
    session: PhantomData<&'s Session>,
}

/// What the verifier says of a module.
pub(crate) struct Verification {
    pub(crate) is_valid: bool,
    pub(crate) debug_info_is_valid: bool,
    pub(crate) messages: String,
}

impl Module<'_> {
    /// # Safety
    /// `raw` is null or a module of the session's context that nothing else owns.
    pub(super) unsafe fn own(raw: LLVMModuleRef) -> Option<Self> {
        // SAFETY: the caller's promise.
        let inner = (!raw.is_null()).then(|| unsafe { inkwell::module::Module::new(raw) })?;
        Some(Self { inner, replacements: Replacements::default(), session: PhantomData })
    }

    pub(super) fn raw(&self) -> LLVMModuleRef {
        self.inner.as_mut_ptr()
    }

    /// For a call that may free values.
    pub(super) fn raw_mut(&mut self) -> LLVMModuleRef {
        assert!(self.replacements.is_empty(), "replacements are finished before values are freed");
        self.raw()
    }

    /// Gives it up to a call that links it into `destination`.
    fn into_raw(mut self, destination: &Self) -> LLVMModuleRef {
        assert!(self.inner.get_context() == destination.inner.get_context(), "linked modules are of one session");
        let raw = self.raw_mut();
        std::mem::forget(self);
        raw
    }

    pub(crate) fn layout_text(&self) -> String {
        self.inner.get_data_layout().as_str().to_string_lossy().into_owned()
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::parse(&self.layout_text()).expect("a module's layout is valid")
    }

    /// The struct of this name, which has no `%`.
    pub(crate) fn named_type(&self, name: &str) -> Option<Type<'_>> {
        let name = std::ffi::CString::new(name).ok()?;
        // SAFETY: the name ends with NUL, and the result is checked for null.
        unsafe {
            let raw = LLVMGetTypeByName2(LLVMGetModuleContext(self.raw()), name.as_ptr());
            (!raw.is_null()).then(|| Type::new(raw))
        }
    }

    pub(crate) fn set_triple(&self, triple: &str) {
        self.inner.set_triple(&TargetTriple::create(triple));
    }

    pub(crate) fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        // SAFETY: these are the list's own accessors, and it holds functions.
        unsafe {
            values(LLVMGetFirstFunction(self.raw()), LLVMGetNextFunction)
                .map(|each| Function::new(each.raw_unchecked()))
        }
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: as in `functions`.
        unsafe {
            values(LLVMGetFirstGlobal(self.raw()), LLVMGetNextGlobal).map(|each| Global::new(each.raw_unchecked()))
        }
    }

    pub(crate) fn aliases(&self) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: as in `functions`.
        unsafe {
            values(LLVMGetFirstGlobalAlias(self.raw()), LLVMGetNextGlobalAlias)
                .map(|each| Global::new(each.raw_unchecked()))
        }
    }

    pub(crate) fn ifuncs(&self) -> impl Iterator<Item = Global<'_>> {
        // SAFETY: as in `functions`.
        unsafe {
            values(LLVMGetFirstGlobalIFunc(self.raw()), LLVMGetNextGlobalIFunc)
                .map(|each| Global::new(each.raw_unchecked()))
        }
    }

    pub(crate) fn triple(&self) -> String {
        self.inner.get_triple().as_str().to_string_lossy().into_owned()
    }

    /// Replaces the debug information: each function and instruction in `values` gets its position, from 1, as its line.
    pub(crate) fn number(&self, values: &[Value<'_>]) {
        let raws: Vec<_> = values.iter().map(|each| each.raw()).collect();
        // SAFETY: the list comes with its length. Debug records are no values, so no handle dies.
        unsafe { ffi::ptxgen_number(self.raw(), raws.as_ptr(), raws.len()) }
    }

    /// Variables, functions and aliases.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = Global<'_>> {
        self.variables().chain(self.functions().map(|function| *function)).chain(self.aliases())
    }

    /// Whether it has `module asm` lines.
    pub(crate) fn has_assembly(&self) -> bool {
        let mut size = 0;
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleInlineAsm(self.raw(), &mut size) };
        size != 0
    }

    /// The value of a module flag that holds an integer.
    pub(crate) fn flag(&self, name: &str) -> Option<u64> {
        // SAFETY: the name comes with its length. A flag that wraps a constant has it as its one operand.
        unsafe {
            let flag = LLVMGetModuleFlag(self.raw(), name.as_ptr().cast(), name.len());
            if flag.is_null() {
                return None;
            }
            let wrapped = LLVMMetadataAsValue(LLVMGetModuleContext(self.raw()), flag);
            if LLVMIsAValueAsMetadata(wrapped).is_null() {
                return None;
            }
            Value::new(LLVMGetOperand(wrapped, 0)).as_integer()
        }
    }

    pub(crate) fn verify(&self) -> Verification {
        let mut broken_debug_info = false;
        // SAFETY: the module is live.
        let (is_valid, messages) =
            ffi::with_sink(|sink| unsafe { ffi::ptxgen_verify_module(self.raw(), &mut broken_debug_info, sink) });
        Verification { is_valid, debug_info_is_valid: !broken_debug_info, messages }
    }

    /// Gives each function the attributes that llc's options stand for, as llc does.
    pub(crate) fn apply_llc_options(&self) {
        // SAFETY: the module is live.
        unsafe { ffi::ptxgen_set_function_attributes(self.raw()) }
    }

    /// Takes `contract` off every instruction.
    pub(crate) fn forbid_contraction(&self) {
        // SAFETY: the module is live.
        unsafe { ffi::ptxgen_forbid_contraction(self.raw()) }
    }

    /// Links all of the others in. The reason of a failure is among the session's remarks.
    // inkwell's `link_in_module` would leave the context with a dangling diagnostic handler.
    pub(crate) fn link(&mut self, others: Vec<Self>) {
        let raws: Vec<_> = others.into_iter().map(|other| other.into_raw(self)).collect();
        // SAFETY: all are of one context, and the call consumes the others, which are not dropped.
        unsafe { ffi::ptxgen_link(self.raw_mut(), raws.as_ptr(), raws.len()) }
    }

    /// Links what this module needs of `library`, as internal symbols.
    pub(crate) fn link_library(&mut self, library: Self) {
        // SAFETY: as in `link`.
        unsafe { ffi::ptxgen_link_library(self.raw_mut(), library.into_raw(self)) }
    }

    /// Frees the symbols whose position in [`Self::symbols`] is marked. Uses of them become poison.
    pub(crate) fn delete_symbols(&mut self, is_deleted: impl Fn(usize) -> bool) {
        let deleted: Vec<_> =
            self.symbols().enumerate().filter(|&(index, _)| is_deleted(index)).map(|(_, each)| each.raw()).collect();
        // SAFETY: they are symbols of this module, and no handle on them is alive.
        unsafe { ffi::ptxgen_delete_symbols(self.raw_mut(), deleted.as_ptr(), deleted.len()) }
    }

    /// The module as IR text.
    pub(crate) fn print(&self) -> Vec<u8> {
        self.inner.print_to_string().to_bytes().to_vec()
    }
}

/// With this impl the compiler also requires the session to be alive when the module is dropped.
impl Drop for Module<'_> {
    fn drop(&mut self) {
        self.abandon_replacements();
    }
}
