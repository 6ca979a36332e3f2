//! The values of one instruction's operands.

use super::program::{Instruction, Operand, Program, Type};
use super::scalar::Scalar;

#[derive(Clone, Copy)]
pub(super) struct Operands<'a> {
    pub(super) program: &'a Program,
    pub(super) instruction: &'a Instruction,
    pub(super) constants: &'a [Scalar],
    /// The frame of the function that the instruction is in.
    pub(super) slots: &'a [Scalar],
}

/// The scalars of an operand, among the constants or among the slots of a frame, as it says.
pub(super) fn scalars_of<'a>(program: &Program, all: &'a [Scalar], operand: Operand) -> &'a [Scalar] {
    &all[operand.slot as usize..][..program.ty(operand.ty).scalars as usize]
}

/// Gives a value to its slots.
pub(super) fn assign(all: &mut [Scalar], operand: Operand, scalars: &[Scalar]) {
    all[operand.slot as usize..][..scalars.len()].copy_from_slice(scalars);
}

impl<'a> Operands<'a> {
    pub(super) fn count(&self) -> usize {
        self.instruction.operands.len()
    }

    pub(super) fn ty(&self, index: usize) -> &'a Type {
        self.program.ty(self.instruction.operands[index].ty)
    }

    pub(super) fn result_type(&self) -> &'a Type {
        self.program.ty(self.instruction.result.ty)
    }

    pub(super) fn get(&self, index: usize) -> &'a [Scalar] {
        let operand = self.instruction.operands[index];
        scalars_of(self.program, if operand.is_constant { self.constants } else { self.slots }, operand)
    }

    /// An operand that is one scalar.
    pub(super) fn scalar(&self, index: usize) -> Scalar {
        self.get(index)[0]
    }

    /// One lane of an operand. An operand that is no vector stands for each lane.
    pub(super) fn lane(&self, index: usize, lane: usize) -> Scalar {
        let scalars = self.get(index);
        scalars[lane.min(scalars.len() - 1)]
    }

    /// The scalars of all operands, one after another.
    pub(super) fn all(&self) -> impl Iterator<Item = Scalar> {
        (0..self.count()).flat_map(|index| self.get(index)).copied()
    }
}
