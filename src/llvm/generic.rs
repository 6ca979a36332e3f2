//! Moving an object into a thread's own memory.

use super::{Global, Instruction, Opcode, ffi};
use crate::target::space;

impl Instruction<'_> {
    /// Removes an `addrspacecast` of a generic pointer, and makes all pointers that are derived from it generic.
    ///
    /// The error is a user that needs the cast's own address space, such as a call. Nothing has changed then.
    pub(crate) fn make_uses_generic(self) -> Result<(), Self> {
        let is_cast = self.opcode() == Opcode::LLVMAddrSpaceCast && self.ty().lanes().is_none();
        assert!(is_cast && self.operand(0).ty().address_space() == Some(space::GENERIC), "it casts a generic pointer");
        // SAFETY: that is checked first, and the result for null. What is removed is detached, and not freed.
        unsafe {
            let user = ffi::ptxgen_make_generic(self.raw());
            if user.is_null() { Ok(()) } else { Err(Self::new(user)) }
        }
    }
}

impl Global<'_> {
    /// Makes instructions of the constant expressions through which code uses it.
    pub(crate) fn expand_constant_users(self) {
        // SAFETY: a global is a constant, and nothing is freed.
        unsafe { ffi::ptxgen_expand_constant_users(self.raw()) }
    }
}
