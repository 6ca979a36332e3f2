//! One instruction, by its opcode.

use rustc_hash::FxHashMap;

use super::{Exported, Exporter, types};
use crate::llvm::{self, AtomicOperation, Opcode, Value};
use crate::verify::program::{
    ControlOp, FloatArithmetic, FloatOp, Instruction, IntegerOp, LaneOp, MemoryOp, Operand, Operation, StructuralOp,
};

impl<'m> Exporter<'_, 'm> {
    pub(super) fn operand(&mut self, value: Value<'m>) -> Exported<Operand> {
        match self.locals.get(&value) {
            Some(&local) => Ok(local),
            None => self.constant(value),
        }
    }

    pub(super) fn with_operands(&mut self, operation: Operation, values: &[Value<'m>]) -> Exported<Instruction> {
        let operands = values.iter().map(|&value| self.operand(value)).collect::<Exported<_>>()?;
        Ok(Instruction::new(operation, operands))
    }

    /// `indices` has the index of each instruction of the function.
    pub(super) fn instruction(
        &mut self,
        instruction: llvm::Instruction<'m>,
        indices: &FxHashMap<Value<'m>, u32>,
    ) -> Exported<Instruction> {
        let name = instruction.operation_name();
        let operands: Vec<_> = instruction.operands().collect();
        let alignment = instruction.alignment();
        let neighbours = || instruction.neighbours().iter().map(|neighbour| indices[neighbour]).collect();
        let start = || types::scalars_before(operands[0].ty(), &instruction.indices());
        let operation = match instruction.opcode() {
            Opcode::LLVMCall | Opcode::LLVMInvoke => return self.call(instruction),
            Opcode::LLVMBr | Opcode::LLVMSwitch => {
                let branch = ControlOp::Branch { targets: neighbours() };
                return self.with_operands(Operation::Control(branch), &instruction.cases());
            }
            Opcode::LLVMPHI => Operation::Control(ControlOp::Phi { branches: neighbours() }),
            Opcode::LLVMRet => Operation::Control(ControlOp::Return),
            Opcode::LLVMUnreachable => Operation::Control(ControlOp::Unreachable),
            Opcode::LLVMAlloca => {
                let ty = instruction.element_type().filter(|ty| ty.has_fixed_size());
                let ty = ty.ok_or_else(|| Operation::Unsupported("an `alloca` of this type".to_owned()))?;
                Operation::Memory(MemoryOp::Alloca { alignment, element_size: self.layout.size(ty) })
            }
            Opcode::LLVMLoad => Operation::Memory(MemoryOp::Load { alignment }),
            Opcode::LLVMStore => Operation::Memory(MemoryOp::Store { alignment }),
            Opcode::LLVMFence => Operation::Memory(MemoryOp::Fence),
            Opcode::LLVMVAArg => Operation::Memory(MemoryOp::VaArg),
            Opcode::LLVMAtomicCmpXchg => Operation::Memory(MemoryOp::CmpXchg { alignment }),
            Opcode::LLVMAtomicRMW => {
                let operation = atomic_operation(instruction.atomic_operation().expect("the opcode is `atomicrmw`"));
                self.refuse_wide_floats(operation, &name, &[instruction.into()])?;
                Operation::Memory(MemoryOp::AtomicRmw { operation, alignment })
            }
            Opcode::LLVMExtractValue => Operation::Structural(StructuralOp::ExtractValue { start: start() }),
            Opcode::LLVMInsertValue => Operation::Structural(StructuralOp::InsertValue { start: start() }),
            // The other terminators, and what handles exceptions.
            _ if instruction.next().is_none() || operands.is_empty() => {
                return Err(Operation::Unsupported(format!("`{name}`")));
            }
            _ => return self.computation(instruction.into(), &name, &operands),
        };
        self.with_operands(operation, &operands)
    }
}

fn atomic_operation(operation: AtomicOperation) -> LaneOp {
    let float = |arithmetic| LaneOp::Float(FloatOp::Arithmetic(arithmetic));
    match operation {
        AtomicOperation::LLVMAtomicRMWBinOpXchg => LaneOp::Exchange,
        AtomicOperation::LLVMAtomicRMWBinOpAdd => LaneOp::Integer(IntegerOp::Add),
        AtomicOperation::LLVMAtomicRMWBinOpSub => LaneOp::Integer(IntegerOp::Sub),
        AtomicOperation::LLVMAtomicRMWBinOpAnd => LaneOp::Integer(IntegerOp::And),
        AtomicOperation::LLVMAtomicRMWBinOpNand => LaneOp::Integer(IntegerOp::Nand),
        AtomicOperation::LLVMAtomicRMWBinOpOr => LaneOp::Integer(IntegerOp::Or),
        AtomicOperation::LLVMAtomicRMWBinOpXor => LaneOp::Integer(IntegerOp::Xor),
        AtomicOperation::LLVMAtomicRMWBinOpMax => LaneOp::Integer(IntegerOp::SMax),
        AtomicOperation::LLVMAtomicRMWBinOpMin => LaneOp::Integer(IntegerOp::SMin),
        AtomicOperation::LLVMAtomicRMWBinOpUMax => LaneOp::Integer(IntegerOp::UMax),
        AtomicOperation::LLVMAtomicRMWBinOpUMin => LaneOp::Integer(IntegerOp::UMin),
        AtomicOperation::LLVMAtomicRMWBinOpUIncWrap => LaneOp::Integer(IntegerOp::UIncWrap),
        AtomicOperation::LLVMAtomicRMWBinOpUDecWrap => LaneOp::Integer(IntegerOp::UDecWrap),
        AtomicOperation::LLVMAtomicRMWBinOpUSubCond => LaneOp::Integer(IntegerOp::USubCond),
        AtomicOperation::LLVMAtomicRMWBinOpUSubSat => LaneOp::Integer(IntegerOp::USubSat),
        AtomicOperation::LLVMAtomicRMWBinOpFAdd => float(FloatArithmetic::FAdd),
        AtomicOperation::LLVMAtomicRMWBinOpFSub => float(FloatArithmetic::FSub),
        AtomicOperation::LLVMAtomicRMWBinOpFMax => float(FloatArithmetic::MaxNum),
        AtomicOperation::LLVMAtomicRMWBinOpFMin => float(FloatArithmetic::MinNum),
        AtomicOperation::LLVMAtomicRMWBinOpFMaximum => float(FloatArithmetic::Maximum),
        AtomicOperation::LLVMAtomicRMWBinOpFMinimum => float(FloatArithmetic::Minimum),
    }
}
