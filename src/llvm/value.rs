//! Any LLVM value, and the ways to tell which kind it is.

use std::fmt;
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;

use super::{Function, Global, Instruction, Module, Opcode, Type, chain, ffi};

/// A value of a module that is borrowed for `'m`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Value<'m> {
    raw: LLVMValueRef,
    module: PhantomData<&'m Module<'m>>,
}

/// Declares a handle on one class of value, which derefs to the class above it.
macro_rules! subclass {
    ($(#[$doc:meta])* $name:ident: $parent:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub(crate) struct $name<'m>($parent<'m>);

        impl<'m> $name<'m> {
            /// # Safety
            /// `raw` is a value of this class that lives for `'m`.
            pub(super) unsafe fn new(raw: llvm_sys::prelude::LLVMValueRef) -> Self {
                // SAFETY: the caller's promise.
                Self(unsafe { $parent::new(raw) })
            }
        }

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $parent<'m>;

            fn deref(&self) -> &$parent<'m> {
                &self.0
            }
        }

        impl<'m> From<$name<'m>> for Value<'m> {
            fn from(handle: $name<'m>) -> Self {
                handle.0.into()
            }
        }
    };
}
pub(super) use subclass;

impl<'m> Value<'m> {
    /// # Safety
    /// `raw` is a value that lives for `'m`.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Self {
        Self { raw, module: PhantomData }
    }

    /// For LLVM's functions, which take it for granted that a value has its operands and its parent.
    #[track_caller]
    pub(super) fn raw(self) -> LLVMValueRef {
        assert!(!self.is_removed(), "a removed value is not used");
        self.raw
    }

    /// For those that need neither, and so take a removed value too.
    pub(super) fn raw_unchecked(self) -> LLVMValueRef {
        self.raw
    }

    /// Whether it is an instruction or a symbol that has been taken out of its module, alone or with its function's body.
    pub(crate) fn is_removed(self) -> bool {
        // SAFETY: a removed value is not freed.
        unsafe { ffi::ptxgen_is_removed(self.raw) }
    }

    /// Asks one of the `LLVMIsA` functions.
    pub(super) fn is(self, class: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        // SAFETY: each of them takes any value.
        !unsafe { class(self.raw) }.is_null()
    }

    pub(crate) fn ty(self) -> Type<'m> {
        // SAFETY: every value has a type.
        unsafe { Type::new(LLVMTypeOf(self.raw)) }
    }

    /// Empty for a numbered value.
    pub(crate) fn name_bytes(self) -> Vec<u8> {
        let mut size = 0;
        // SAFETY: the name is copied before anything can change it.
        unsafe { ffi::slice(LLVMGetValueName2(self.raw, &mut size), size).to_vec() }
    }

    pub(crate) fn name(self) -> String {
        String::from_utf8(self.name_bytes())
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    /// If the name is taken, LLVM adds a number to it.
    pub(crate) fn set_name(self, name: &str) {
        // SAFETY: the name comes with its length.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    pub(crate) fn as_function(self) -> Option<Function<'m>> {
        // SAFETY: the class is checked first.
        self.is(LLVMIsAFunction).then(|| unsafe { Function::new(self.raw) })
    }

    pub(crate) fn as_global(self) -> Option<Global<'m>> {
        // SAFETY: the class is checked first.
        self.is(LLVMIsAGlobalValue).then(|| unsafe { Global::new(self.raw) })
    }

    pub(crate) fn as_instruction(self) -> Option<Instruction<'m>> {
        // SAFETY: the class is checked first.
        self.is(LLVMIsAInstruction).then(|| unsafe { Instruction::new(self.raw) })
    }

    /// Its position, if it is a parameter.
    pub(crate) fn as_argument(self) -> Option<usize> {
        // SAFETY: this takes any value.
        unsafe { ffi::ptxgen_argument_index(self.raw) }.try_into().ok()
    }

    /// The function whose parameter it is.
    pub(crate) fn argument_function(self) -> Option<Function<'m>> {
        // SAFETY: the class is checked first.
        self.as_argument().map(|_| unsafe { Function::new(LLVMGetParamParent(self.raw)) })
    }

    /// The value of an integer constant of at most 64 bits, without sign.
    pub(crate) fn as_integer(self) -> Option<u64> {
        let fits = self.is(LLVMIsAConstantInt) && self.ty().integer_bits().is_some_and(|bits| bits <= 64);
        // SAFETY: the class and the width are checked first.
        fits.then(|| unsafe { LLVMConstIntGetZExtValue(self.raw) })
    }

    pub(crate) fn operand_count(self) -> u32 {
        // SAFETY: only a user has operands.
        if self.is(LLVMIsAUser) { unsafe { LLVMGetNumOperands(self.raw) as u32 } } else { 0 }
    }

    pub(crate) fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count(), "an operand is asked for only where the opcode has it");
        // SAFETY: the index is checked.
        let raw = unsafe { LLVMGetOperand(self.raw(), index) };
        assert!(!raw.is_null(), "only a removed value has lost its operands");
        // SAFETY: that is checked first.
        unsafe { Self::new(raw) }
    }

    pub(crate) fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// Makes every user use `other`. Constants among the users are replaced, so no handle on one may be kept.
    pub(crate) fn replace_uses(self, other: Self) {
        assert!(!self.is_constant(), "a symbol has `replace_symbol`");
        assert!(self.ty() == other.ty() && self != other, "a value gives way to another of its type");
        // SAFETY: the types are checked first.
        unsafe { LLVMReplaceAllUsesWith(self.raw, other.raw()) }
    }

    /// Of a global object, an `alloca`, a load, a store or an atomic operation; 0 if none is given.
    pub(crate) fn alignment(self) -> u64 {
        let classes = [
            LLVMIsAGlobalObject,
            LLVMIsAAllocaInst,
            LLVMIsALoadInst,
            LLVMIsAStoreInst,
            LLVMIsAAtomicRMWInst,
            LLVMIsAAtomicCmpXchgInst,
        ];
        // SAFETY: the class is checked first.
        if classes.into_iter().any(|class| self.is(class)) { unsafe { LLVMGetAlignment(self.raw) }.into() } else { 0 }
    }

    /// The opcode, if it is an instruction.
    pub(crate) fn made_by(self) -> Option<Opcode> {
        self.as_instruction().map(Instruction::opcode)
    }

    /// The text and the constraints of inline assembly.
    pub(crate) fn as_assembly(self) -> Option<(String, String)> {
        let text = |get: unsafe extern "C" fn(LLVMValueRef, *mut usize) -> *const std::ffi::c_char| {
            let mut size = 0;
            // SAFETY: the class is checked before this is called, and the text is copied.
            String::from_utf8_lossy(unsafe { ffi::slice(get(self.raw, &mut size), size) }).into_owned()
        };
        self.is(LLVMIsAInlineAsm).then(|| (text(LLVMGetInlineAsmAsmString), text(LLVMGetInlineAsmConstraintString)))
    }

    /// The instructions, constants and globals that use it, once for each use. LLVM keeps no such
    /// list for plain data like numbers.
    pub(crate) fn users(self) -> impl Iterator<Item = Self> {
        // SAFETY: these are the list's own accessors.
        unsafe { chain(LLVMGetFirstUse(self.raw), LLVMGetNextUse).map(|each| Self::new(LLVMGetUser(each))) }
    }

    /// The instructions among [`Self::users`].
    pub(crate) fn using_instructions(self) -> impl Iterator<Item = Instruction<'m>> {
        self.users().filter_map(Self::as_instruction)
    }

    /// The instructions and globals that use it, directly or through constants.
    pub(crate) fn final_users(self) -> Vec<Self> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(value) = pending.pop() {
            for user in value.users() {
                if user.is(LLVMIsAInstruction) || user.is(LLVMIsAGlobalValue) {
                    found.push(user);
                } else if seen.insert(user) {
                    pending.push(user);
                }
            }
        }
        found
    }

    pub(crate) fn is_used(self) -> bool {
        self.users().next().is_some()
    }
}

/// As IR text. For an instruction this numbers its whole function, so it is for messages only.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is the caller's to free.
        f.write_str(unsafe { ffi::take_message(LLVMPrintValueToString(self.raw())) }.trim())
    }
}
