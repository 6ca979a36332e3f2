//! Symbols of a module: variables, functions and aliases.

use llvm_sys::core::*;

use super::value::subclass;
use super::{Editor, Linkage, Type, Value, ffi};

subclass! {
    /// A variable, function, alias or ifunc.
    Global: Value
}

impl<'m> Global<'m> {
    pub(crate) fn linkage(self) -> Linkage {
        // SAFETY: `self` is a global.
        unsafe { LLVMGetLinkage(self.raw()) }
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        // SAFETY: `self` is a global.
        unsafe { LLVMSetLinkage(self.raw(), linkage) }
    }

    /// Whether it is only for the other parts of one program.
    pub(crate) fn is_hidden(self) -> bool {
        // SAFETY: `self` is a global.
        unsafe { LLVMGetVisibility(self.raw()) == llvm_sys::LLVMVisibility::LLVMHiddenVisibility }
    }

    /// Hides it from other modules.
    pub(crate) fn make_internal(self) {
        self.set_linkage(Linkage::LLVMInternalLinkage);
        if self.is(LLVMIsAGlobalObject) {
            // SAFETY: the class is checked first.
            unsafe { llvm_sys::comdat::LLVMSetComdat(self.raw(), std::ptr::null_mut()) }
        }
    }

    pub(crate) fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub(crate) fn set_alignment(self, alignment: u32) {
        assert!(self.is_variable() && alignment.is_power_of_two(), "a variable is aligned to a power of two");
        // SAFETY: that is checked first.
        unsafe { LLVMSetAlignment(self.raw(), alignment) }
    }

    pub(crate) fn is_constant_variable(self) -> bool {
        // SAFETY: the class is checked first.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw()) } != 0
    }

    /// Whether it is one of LLVM's own lists or intrinsics, by its name.
    pub(crate) fn has_llvm_prefix(self) -> bool {
        self.name_bytes().starts_with(b"llvm.")
    }

    pub(crate) fn address_space(self) -> u32 {
        self.ty().address_space().unwrap_or(0)
    }

    pub(crate) fn is_thread_local(self) -> bool {
        // SAFETY: the class is checked first.
        self.is_variable() && unsafe { LLVMIsThreadLocal(self.raw()) } != 0
    }

    /// What a variable starts as, or what an alias stands for.
    pub(crate) fn initialiser(self) -> Option<Value<'m>> {
        (self.as_function().is_none() && !self.is_declaration()).then(|| self.operand(0))
    }

    pub(crate) fn set_initialiser(self, value: Value<'m>) {
        assert!(
            self.is_variable() && value.is_constant() && value.ty() == self.value_type(),
            "the value fits the variable"
        );
        // SAFETY: that is checked first.
        unsafe { LLVMSetInitializer(self.raw(), value.raw()) }
    }

    /// Makes a variable a declaration.
    pub(crate) fn drop_initialiser(self) {
        assert!(self.is_variable(), "only a variable has an initialiser to drop");
        // SAFETY: the class is checked first, and LLVM takes null for no initialiser.
        unsafe { LLVMSetInitializer(self.raw(), std::ptr::null_mut()) }
    }

    /// A variable of another type that takes its place, with its alignment. It has no initialiser yet.
    pub(crate) fn retyped_variable(self, ty: Type<'m>) -> Self {
        assert!(self.is_variable(), "only a variable has a value to retype");
        // SAFETY: the class is checked first.
        unsafe { Self::new(ffi::ptxgen_retype_variable(self.raw(), ty.raw())) }
    }

    /// Has all that uses it use a new declaration of this name instead.
    pub(crate) fn hide_behind(self, editor: &Editor<'m>, name: &str) {
        let new = editor.variable(name, self.value_type(), self.address_space(), None);
        // SAFETY: no constant holds the new variable yet, so none becomes the twin of another and is freed.
        unsafe { LLVMReplaceAllUsesWith(self.raw(), new.raw()) }
    }

    /// Takes it out of the module.
    pub(crate) fn remove(self) {
        assert!(!self.is_used(), "a symbol in use is replaced");
        // SAFETY: it is detached, and not freed.
        unsafe { ffi::ptxgen_detach(self.raw()) }
    }

    /// Whether no other module can see it.
    pub(crate) fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    /// The symbols whose code or initialiser refers to it, once for each reference.
    pub(crate) fn referrers(self) -> impl Iterator<Item = Self> {
        let owner = |user: Value<'m>| user.as_global().or_else(|| Some(*user.as_instruction()?.function()));
        self.final_users().into_iter().filter_map(owner)
    }

    /// Whether it is a definition that no other module may have too.
    pub(crate) fn is_strong_definition(self) -> bool {
        // SAFETY: only a function or a variable has a comdat.
        let in_comdat =
            self.is(LLVMIsAGlobalObject) && !unsafe { llvm_sys::comdat::LLVMGetComdat(self.raw()) }.is_null();
        !self.is_declaration() && self.linkage() == Linkage::LLVMExternalLinkage && !in_comdat
    }

    /// The type of what it holds, and not of its address.
    pub(crate) fn value_type(self) -> Type<'m> {
        // SAFETY: `self` is a global.
        unsafe { Type::new(LLVMGlobalGetValueType(self.raw())) }
    }

    pub(crate) fn is_declaration(self) -> bool {
        // SAFETY: `self` is a global.
        unsafe { LLVMIsDeclaration(self.raw()) != 0 }
    }
}
