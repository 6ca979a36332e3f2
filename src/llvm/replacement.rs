//! Replacing a symbol, in two steps. Changing an operand of a constant may free that constant, so the constants wait
//! until no handle is alive. The module itself keeps the list of what waits.

use std::cell::RefCell;

use llvm_sys::core::LLVMGetGlobalParent;
use llvm_sys::prelude::LLVMValueRef;
use rustc_hash::FxHashSet;

use super::{Global, Module, Value, ffi};

/// A symbol that only constants still refer to.
struct Replacement {
    old: LLVMValueRef,
    /// A variable outside the module, whose initialiser is the new value.
    holder: LLVMValueRef,
}

#[derive(Default)]
pub(super) struct Replacements {
    in_order: RefCell<Vec<Replacement>>,
    replaced: RefCell<FxHashSet<LLVMValueRef>>,
}

impl Replacements {
    pub(super) fn is_empty(&self) -> bool {
        self.in_order.borrow().is_empty()
    }

    fn take(&mut self) -> Vec<Replacement> {
        std::mem::take(self).in_order.into_inner()
    }
}

impl Module<'_> {
    /// Has instructions and symbols use `new` in the place of `old`, which gives up its name.
    /// [`Self::finish_replacements`] does the rest.
    pub(crate) fn replace_symbol<'m>(&'m self, old: Global<'m>, new: Value<'m>) {
        assert!(self.owns(old) && new.as_global().is_none_or(|new| self.owns(new)), "the symbols are this module's");
        assert!(new.is_constant() && old.ty() == new.ty() && *old != new, "a constant of its type replaces it");
        let is_first = self.replacements.replaced.borrow_mut().insert(old.raw());
        assert!(is_first, "a symbol is replaced once");
        old.set_name("");
        // SAFETY: that is checked first.
        let holder = unsafe { ffi::ptxgen_begin_replacement(old.raw(), new.raw()) };
        self.replacements.in_order.borrow_mut().push(Replacement { old: old.raw(), holder });
    }

    /// Replaces the symbols in the constants too, and frees them and some of those.
    pub(crate) fn finish_replacements(&mut self) {
        for Replacement { old, holder } in self.replacements.take() {
            // SAFETY: `raw_mut` lets nothing free the symbol while it waits, and `raw` checks that it is still in the
            // module. No handle on a value is alive.
            unsafe { ffi::ptxgen_finish_replacement(Value::new(old).raw(), holder) }
        }
    }

    /// Frees the holders, which would otherwise go on using values of a module that is gone.
    pub(super) fn abandon_replacements(&mut self) {
        for Replacement { holder, .. } in self.replacements.take() {
            // SAFETY: the list was the holder's one owner.
            unsafe { ffi::ptxgen_abandon_replacement(holder) }
        }
    }

    fn owns(&self, symbol: Global<'_>) -> bool {
        // SAFETY: it is a symbol.
        unsafe { LLVMGetGlobalParent(symbol.raw()) == self.raw() }
    }
}
