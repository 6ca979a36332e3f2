//! The orderings and scopes of atomic instructions.

use llvm_sys::core::*;

use super::{AtomicOperation, Instruction, Opcode, Ordering, ffi};

/// Later releases of LLVM define this attachment.
const IGNORES_DENORMAL_MODE: &str = "atomic.ignore.denormal.mode";

impl Instruction<'_> {
    /// `None` unless it is atomic. For a compare-exchange, the ordering of its success.
    pub(crate) fn ordering(self) -> Option<Ordering> {
        // SAFETY: each accessor is used on its own opcodes.
        let ordering = unsafe {
            match self.opcode() {
                Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW | Opcode::LLVMFence => {
                    LLVMGetOrdering(self.raw())
                }
                Opcode::LLVMAtomicCmpXchg => LLVMGetCmpXchgSuccessOrdering(self.raw()),
                _ => return None,
            }
        };
        (ordering != Ordering::LLVMAtomicOrderingNotAtomic).then_some(ordering)
    }

    /// For a compare-exchange, that of its success.
    pub(crate) fn set_ordering(self, ordering: Ordering) {
        assert!(self.access().is_some(), "only an access to memory is given an ordering");
        let set =
            if self.opcode() == Opcode::LLVMAtomicCmpXchg { LLVMSetCmpXchgSuccessOrdering } else { LLVMSetOrdering };
        // SAFETY: the accessor is that of the opcode.
        unsafe { set(self.raw(), ordering) }
    }

    pub(crate) fn set_alignment(self, alignment: u32) {
        assert!(self.access().is_some() && alignment.is_power_of_two(), "an access is aligned to a power of two");
        // SAFETY: that is checked first.
        unsafe { LLVMSetAlignment(self.raw(), alignment) }
    }

    /// Gives it the ordering and the scope of another, if that is atomic.
    pub(crate) fn order_like(self, other: Self) {
        if let Some(ordering) = other.ordering() {
            self.set_ordering(ordering);
            self.set_scope(&other.scope());
        }
    }

    pub(crate) fn atomic_operation(self) -> Option<AtomicOperation> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::LLVMAtomicRMW).then(|| unsafe { LLVMGetAtomicRMWBinOp(self.raw()) })
    }

    /// The name of an atomic instruction's scope, which is empty for the whole system.
    pub(crate) fn scope(self) -> String {
        assert!(self.ordering().is_some(), "only an atomic instruction has a scope");
        // SAFETY: that is checked first, and the context keeps the name.
        String::from_utf8_lossy(unsafe { ffi::ptxgen_scope_name(self.raw()) }.bytes()).into_owned()
    }

    pub(crate) fn set_scope(self, name: &str) {
        assert!(self.ordering().is_some(), "only an atomic instruction has a scope");
        // SAFETY: that is checked first, and the name comes with its length.
        unsafe {
            LLVMSetAtomicSyncScopeID(
                self.raw(),
                LLVMGetSyncScopeID(self.ty().context(), name.as_ptr().cast(), name.len()),
            )
        }
    }

    /// Replaces an `atomicrmw` or a `cmpxchg` with a load and a store.
    pub(crate) fn make_plain(self) {
        assert!(self.is_read_modify_write(), "it reads and writes");
        // SAFETY: the opcode is checked first. The instruction is detached, and not freed.
        unsafe { ffi::ptxgen_make_plain(self.raw()) }
    }

    /// Makes a load neither volatile nor atomic.
    pub(crate) fn make_weak(self) {
        assert!(self.opcode() == Opcode::LLVMLoad, "it is a load");
        if self.ordering().is_some() {
            self.set_scope("");
            self.set_ordering(Ordering::LLVMAtomicOrderingNotAtomic);
        }
        // SAFETY: the opcode is checked first.
        unsafe { LLVMSetVolatile(self.raw(), 0) }
    }

    /// Has an access to a generic address run only if that is not local. Returns a copy of it that runs otherwise.
    pub(crate) fn split_on_local(self) -> Self {
        assert!(self.access().is_some_and(|(address, _)| address.ty().address_space() == Some(0)), "it is generic");
        // SAFETY: that is checked first, and the result is an instruction.
        unsafe { Self::new(ffi::ptxgen_split_on_local(self.raw())) }
    }

    pub(crate) fn is_read_modify_write(self) -> bool {
        matches!(self.opcode(), Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)
    }

    /// Whether it reads and writes with `seq_cst` and no scope, which is how clang writes CUDA's `atomicAdd`.
    pub(crate) fn is_as_clang_writes_cuda(self) -> bool {
        let is_strongest = self.ordering() == Some(Ordering::LLVMAtomicOrderingSequentiallyConsistent);
        self.is_read_modify_write() && is_strongest && self.scope().is_empty()
    }

    /// Whether it may flush subnormal numbers or not, whatever the function's mode.
    pub(crate) fn ignores_denormal_mode(self) -> bool {
        // SAFETY: any instruction may be asked for any kind.
        !unsafe { LLVMGetMetadata(self.raw(), self.metadata_kind(IGNORES_DENORMAL_MODE)) }.is_null()
    }

    pub(crate) fn ignore_denormal_mode(self) {
        // SAFETY: an empty node reads no operands, and any instruction may have it.
        unsafe {
            let context = self.ty().context();
            let empty = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, std::ptr::null_mut(), 0));
            LLVMSetMetadata(self.raw(), self.metadata_kind(IGNORES_DENORMAL_MODE), empty);
        }
    }

    /// `None` unless it is a compare-exchange.
    pub(crate) fn failure_ordering(self) -> Option<Ordering> {
        // SAFETY: the opcode is checked first.
        (self.opcode() == Opcode::LLVMAtomicCmpXchg).then(|| unsafe { LLVMGetCmpXchgFailureOrdering(self.raw()) })
    }

    pub(crate) fn set_failure_ordering(self, ordering: Ordering) {
        assert!(self.opcode() == Opcode::LLVMAtomicCmpXchg, "only a compare-exchange can fail");
        // SAFETY: the opcode is checked first.
        unsafe { LLVMSetCmpXchgFailureOrdering(self.raw(), ordering) }
    }
}
