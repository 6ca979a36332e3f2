//! Instructions: what they are and where they stand.

use llvm_sys::LLVMIntPredicate;
use llvm_sys::core::*;

use super::value::subclass;
use super::{Function, Opcode, Type, Value, ffi};

subclass! {
    /// An instruction in a function.
    Instruction: Value
}

impl<'m> Instruction<'m> {
    pub(crate) fn opcode(self) -> Opcode {
        // SAFETY: `self` is an instruction.
        unsafe { LLVMGetInstructionOpcode(self.raw_unchecked()) }
    }

    pub(crate) fn function(self) -> Function<'m> {
        // SAFETY: an instruction that is not removed has a block and a function.
        unsafe { Function::new(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw()))) }
    }

    /// The one before it in the text of the function.
    pub(crate) fn previous(self) -> Option<Self> {
        // SAFETY: as in `function`; each result is checked for null before it is used.
        unsafe {
            let mut raw = LLVMGetPreviousInstruction(self.raw());
            if raw.is_null() {
                let block = LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(self.raw()));
                raw = (!block.is_null()).then(|| LLVMGetLastInstruction(block))?;
            }
            (!raw.is_null()).then(|| Self::new(raw))
        }
    }

    /// The one that always runs just before it.
    pub(crate) fn only_predecessor(self) -> Option<Self> {
        // SAFETY: as in `previous`.
        unsafe { Some(ffi::ptxgen_only_predecessor(self.raw())).filter(|raw| !raw.is_null()).map(|raw| Self::new(raw)) }
    }

    /// The function that a direct call names.
    pub(crate) fn callee(self) -> Option<Function<'m>> {
        self.is_call().then(|| self.called())?.as_function()
    }

    pub(crate) fn is_call(self) -> bool {
        matches!(self.opcode(), Opcode::LLVMCall | Opcode::LLVMInvoke)
    }

    /// What a call calls: a function, a pointer or inline assembly.
    pub(crate) fn called(self) -> Value<'m> {
        assert!(self.is_call(), "only a call calls");
        self.operand(self.operand_count() - 1)
    }

    /// The function type that a call states.
    pub(crate) fn called_type(self) -> Type<'m> {
        assert!(self.is_call(), "only a call calls");
        // SAFETY: the opcode is checked first.
        unsafe { Type::new(LLVMGetCalledFunctionType(self.raw())) }
    }

    /// Those of a call; none for another instruction.
    pub(crate) fn arguments(self) -> Vec<Value<'m>> {
        // SAFETY: the opcode is checked first.
        let count = if self.is_call() { unsafe { LLVMGetNumArgOperands(self.raw()) } } else { 0 };
        self.operands().take(count as usize).collect()
    }

    /// Gives a call of inline assembly another text.
    pub(crate) fn set_assembly(self, text: &str) {
        let (_, constraints) = self.called().as_assembly().expect("the call is of inline assembly");
        let old = self.called().raw();
        // SAFETY: the class is checked first, and both strings come with their lengths.
        let new = unsafe {
            Value::new(LLVMGetInlineAsm(
                LLVMGetInlineAsmFunctionType(old),
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                LLVMGetInlineAsmHasSideEffects(old),
                LLVMGetInlineAsmNeedsAlignedStack(old),
                LLVMGetInlineAsmDialect(old),
                LLVMGetInlineAsmCanUnwind(old),
            ))
        };
        self.set_operand(self.operand_count() - 1, new);
    }

    /// Makes a call go to a function with the usual calling convention.
    pub(crate) fn redirect(self, callee: Function<'m>) {
        assert!(self.is_call(), "only a call calls");
        self.set_operand(self.operand_count() - 1, callee.into());
        // SAFETY: the opcode is checked first.
        unsafe { LLVMSetInstructionCallConv(self.raw(), LLVMGetFunctionCallConv(callee.raw())) }
    }

    /// A like call before this one, with another type. The arguments that are `changed` lose their attributes.
    pub(crate) fn retyped_call(self, ty: Type<'m>, arguments: &[Value<'m>], changed: &[bool]) -> Self {
        let is_covered = self.arguments().len() == changed.len() && arguments.len() >= changed.len();
        assert!(self.opcode() == Opcode::LLVMCall && is_covered, "each argument has a counterpart");
        let raws: Vec<_> = arguments.iter().map(|each| each.raw()).collect();
        // SAFETY: the opcode and the lengths are checked first.
        unsafe { Self::new(ffi::ptxgen_retype_call(self.raw(), ty.raw(), raws.as_ptr(), raws.len(), changed.as_ptr())) }
    }

    pub(crate) fn set_operand(self, index: u32, value: Value<'m>) {
        assert!(index < self.operand_count(), "an operand is set only where the opcode has it");
        // SAFETY: the index is checked.
        unsafe { LLVMSetOperand(self.raw(), index, value.raw()) }
    }

    /// The one after it in its block.
    pub(crate) fn next(self) -> Option<Self> {
        // SAFETY: the result is checked for null.
        unsafe { Some(LLVMGetNextInstruction(self.raw())).filter(|raw| !raw.is_null()).map(|raw| Self::new(raw)) }
    }

    /// Takes it out of its function. What still uses it gets poison.
    pub(crate) fn remove(self) {
        // SAFETY: it is detached, and not freed.
        unsafe { ffi::ptxgen_detach(self.raw()) }
    }

    /// Replaces a `ret` with one of another value, or of none.
    pub(crate) fn return_instead(self, value: Option<Value<'m>>) {
        assert!(self.opcode() == Opcode::LLVMRet, "only a `ret` returns");
        // SAFETY: the builder lives only here, and the old instruction is detached and not freed.
        unsafe {
            let builder = LLVMCreateBuilderInContext(self.ty().context());
            LLVMPositionBuilderBefore(builder, self.raw());
            value.map_or_else(|| LLVMBuildRetVoid(builder), |value| LLVMBuildRet(builder, value.raw()));
            LLVMDisposeBuilder(builder);
        }
        self.remove();
    }

    pub(crate) fn shares_block_with(self, other: Self) -> bool {
        // SAFETY: both are instructions.
        unsafe { LLVMGetInstructionParent(self.raw()) == LLVMGetInstructionParent(other.raw()) }
    }

    /// Makes its users use `value`, and removes it.
    pub(crate) fn replace_with(self, value: Value<'m>) {
        if self.is_used() {
            self.replace_uses(value);
        }
        self.remove();
    }

    /// The name after `llvm.` of the intrinsic that it calls.
    pub(crate) fn intrinsic(self) -> Option<String> {
        self.callee().filter(|callee| callee.is_intrinsic()).map(|callee| callee.name().split_off("llvm.".len()))
    }

    /// Whether it is an `fcmp` that is true of equal numbers.
    pub(crate) fn holds_if_equal(self) -> bool {
        // SAFETY: the opcode is checked first. The lowest bit of a predicate stands for equality.
        self.opcode() == Opcode::LLVMFCmp && unsafe { LLVMGetFCmpPredicate(self.raw()) } as u32 & 1 == 1
    }

    /// Whether it is an `icmp ult`.
    pub(crate) fn is_unsigned_less_than(self) -> bool {
        // SAFETY: the opcode is checked first.
        self.opcode() == Opcode::LLVMICmp && unsafe { LLVMGetICmpPredicate(self.raw()) } == LLVMIntPredicate::LLVMIntULT
    }

    /// Makes each operand that is `old` the new value.
    pub(crate) fn replace_operand(self, old: Value<'m>, new: Value<'m>) {
        assert!(old.ty() == new.ty(), "a value gives way to another of its type");
        (0..self.operand_count())
            .filter(|&index| self.operand(index) == old)
            .for_each(|index| self.set_operand(index, new));
    }

    /// An internal function, as yet unused, that does the same.
    pub(crate) fn outlined(self) -> Function<'m> {
        let is_plain = self.next().is_some() && self.opcode() != Opcode::LLVMPHI && self.ty().has_fixed_size();
        assert!(is_plain, "only an instruction that computes a value is outlined");
        // SAFETY: that is checked first, and the result is a function.
        unsafe { Function::new(ffi::ptxgen_outline(self.raw())) }
    }

    /// Replaces it with a call of what [`Self::outlined`] gave for it, or for one just like it.
    pub(crate) fn call_outlined(self, function: Function<'m>) {
        let model = function.instructions().next().filter(|model| model.opcode() == self.opcode());
        let is_alike = |model: Self| model.operands().map(Value::ty).eq(self.operands().map(Value::ty));
        assert!(model.is_some_and(is_alike), "the function is for such an instruction");
        // SAFETY: that is checked first.
        self.replace_with(unsafe { Value::new(ffi::ptxgen_call_outlined(self.raw(), function.raw())) });
    }

    /// The address that a load, store or atomic operation accesses, and the type that it moves.
    pub(crate) fn access(self) -> Option<(Value<'m>, Type<'m>)> {
        match self.opcode() {
            Opcode::LLVMLoad => Some((self.operand(0), self.ty())),
            Opcode::LLVMStore => Some((self.operand(1), self.operand(0).ty())),
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some((self.operand(0), self.operand(1).ty())),
            _ => None,
        }
    }

    pub(crate) fn is_volatile(self) -> bool {
        // SAFETY: the opcode is checked first.
        self.access().is_some() && unsafe { LLVMGetVolatile(self.raw()) } != 0
    }

    /// Those of an `extractvalue` or an `insertvalue`.
    pub(crate) fn indices(self) -> Vec<u32> {
        assert!(matches!(self.opcode(), Opcode::LLVMExtractValue | Opcode::LLVMInsertValue), "it has indices");
        // SAFETY: the opcode is checked first, and the list is copied.
        unsafe {
            std::slice::from_raw_parts(LLVMGetIndices(self.raw()), LLVMGetNumIndices(self.raw()) as usize).to_vec()
        }
    }

    /// The line of its debug location, or 0.
    pub(crate) fn line(self) -> u32 {
        // SAFETY: this takes any instruction.
        unsafe { LLVMGetDebugLocLine(self.raw()) }
    }

    /// The type that an `alloca` reserves or a `getelementptr` steps through.
    pub(crate) fn element_type(self) -> Option<Type<'m>> {
        // SAFETY: each accessor is used on its own opcode.
        unsafe {
            match self.opcode() {
                Opcode::LLVMAlloca => Some(Type::new(LLVMGetAllocatedType(self.raw()))),
                Opcode::LLVMGetElementPtr => Some(Type::new(LLVMGetGEPSourceElementType(self.raw()))),
                _ => None,
            }
        }
    }
}
