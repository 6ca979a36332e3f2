//! Integers among a kernel's parameters that stand for floats or pointers. Rust and Zig pass a struct as such integers.

use rustc_hash::FxHashMap;

use super::{IntegerOp, Kind, LaneOp, Operand, Operation, Program, StructuralOp};

impl Program {
    /// The kind of each scalar of a parameter, as the kernel's own code uses it.
    pub(in crate::verify) fn kinds_as_used(&self, parameter: Operand) -> Vec<Kind> {
        let mut kinds: Vec<_> = self.ty(parameter.ty).kinds().collect();
        // For each part of the parameter, its first scalar.
        let mut parts = FxHashMap::from_iter([(parameter.slot, 0)]);
        for instruction in self.kernel().code.clone().map(|pc| &self.instructions[pc as usize]) {
            let source = instruction.operands.first().filter(|operand| !operand.is_constant);
            let Some((source, &first)) = source.and_then(|source| Some((source, parts.get(&source.slot)?))) else {
                continue;
            };
            let result = self.ty(instruction.result.ty);
            let is_scalar = result.scalars == 1 && self.ty(source.ty).scalars == 1;
            match instruction.operation {
                Operation::Structural(StructuralOp::ExtractValue { start }) => {
                    parts.insert(instruction.result.slot, first + start);
                }
                Operation::Structural(StructuralOp::Bitcast)
                | Operation::Lanewise(LaneOp::Integer(IntegerOp::IntToPtr))
                    if is_scalar && kinds[first] == Kind::Integer(result.kind().bits()) =>
                {
                    kinds[first] = result.kind();
                }
                _ => {}
            }
        }
        kinds
    }
}
