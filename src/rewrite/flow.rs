//! Where some pointers come from and can get to, through the whole module.

use rustc_hash::FxHashSet;

use crate::llvm::{Instruction, Opcode as O, TypeKind, Value};
use crate::target::space;

pub(super) struct Flow<'m> {
    /// The first pointers, and the instructions and parameters that may be derived from them.
    pub(super) pointers: FxHashSet<Value<'m>>,
    /// Whether one gets where it cannot be followed: into memory, an integer, an aggregate or an unknown function.
    pub(super) escapes: bool,
    pending: Vec<Value<'m>>,
    is_relocatable: bool,
}

impl<'m> Flow<'m> {
    pub(super) fn of(first: impl IntoIterator<Item = Value<'m>>, is_relocatable: bool) -> Self {
        let pending = first.into_iter().collect();
        let mut flow = Self { pointers: FxHashSet::default(), escapes: false, pending, is_relocatable };
        while let Some(pointer) = flow.pending.pop() {
            if flow.pointers.insert(pointer) {
                pointer.using_instructions().for_each(|user| flow.follow(pointer, user));
            }
        }
        flow
    }

    fn follow(&mut self, pointer: Value<'m>, user: Instruction<'m>) {
        match user.opcode() {
            O::LLVMLoad | O::LLVMICmp => {}
            O::LLVMStore => self.escapes |= user.operand(0) == pointer,
            O::LLVMAtomicRMW | O::LLVMAtomicCmpXchg => {
                self.escapes |= user.operands().skip(1).any(|each| each == pointer)
            }
            O::LLVMGetElementPtr
            | O::LLVMAddrSpaceCast
            | O::LLVMBitCast
            | O::LLVMSelect
            | O::LLVMPHI
            | O::LLVMFreeze => {
                self.pending.push(*user);
            }
            O::LLVMRet => {
                self.escapes |= user.function().has_address_taken();
                self.pending.extend(user.function().calls().into_iter().map(|call| *call));
            }
            O::LLVMCall => self.follow_call(pointer, user),
            _ => self.escapes = true,
        }
    }

    fn follow_call(&mut self, pointer: Value<'m>, call: Instruction<'m>) {
        match call.callee().filter(|callee| callee.value_type() == call.called_type()) {
            Some(callee) if callee.is_intrinsic() => {
                self.pending.extend(call.ty().address_space().map(|_| *call));
            }
            // In a whole program that is the driver's or libdevice's, and keeps nothing.
            Some(callee) if callee.is_declaration() => {
                self.escapes |= self.is_relocatable && callee.name() != "vprintf"
            }
            Some(callee) => {
                let mut parameters = callee.parameters();
                for (index, argument) in call.arguments().into_iter().enumerate() {
                    match parameters.next() {
                        _ if argument != pointer || callee.attributes().byval_type(index).is_some() => {}
                        Some(parameter) => self.pending.push(parameter),
                        None => self.escapes = true,
                    }
                }
            }
            None => self.escapes |= call.called().as_assembly().is_none() || call.ty().kind() != TypeKind::Void,
        }
    }
}

/// Whether the object that a pointer is derived from lies in local memory, if that is known.
pub(super) fn is_local(object: Value<'_>) -> Option<bool> {
    match (object.ty().address_space(), object.argument_function().zip(object.as_argument())) {
        (_, Some((function, index))) if function.attributes().byval_type(index).is_some() => Some(true),
        (Some(space), _) if space != space::GENERIC => Some(space == space::LOCAL),
        (_, Some((function, _))) => function.is_kernel().then_some(false),
        _ if object.is_constant() => Some(false),
        _ => (object.made_by() == Some(O::LLVMAlloca)).then_some(true),
    }
}
