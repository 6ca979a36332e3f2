//! The instructions that count for coverage: those of the inputs that can run in a launch that ends well.

use rustc_hash::FxHashMap;

use super::{ControlOp, Function, Operation, Program, StructuralOp};

impl Program {
    /// For each instruction, whether it counts. Code that can only lead to a trap or to `unreachable` does not.
    pub(crate) fn counted_instructions(&self) -> Vec<bool> {
        let mut is_live = vec![false; self.instructions.len()];
        for (index, function) in self.functions.iter().enumerate() {
            self.mark_live(function, index == 0, &mut is_live);
        }
        let mut is_counted = vec![false; self.instructions.len()];
        for function in self.live_functions(&is_live).filter(|function| function.is_user_code) {
            function.code.clone().for_each(|pc| is_counted[pc as usize] = is_live[pc as usize]);
        }
        is_counted
    }

    fn successors(&self, pc: u32) -> Vec<u32> {
        let instruction = &self.instructions[pc as usize];
        match &instruction.operation {
            Operation::Control(ControlOp::Branch { targets }) => targets.clone(),
            Operation::Control(ControlOp::Return | ControlOp::Unreachable | ControlOp::Trap) => Vec::new(),
            _ => vec![instruction.successor.unwrap_or(pc + 1)],
        }
    }

    /// Marks what lies on a path from the function's entry to a return. A kernel may also end in assembly that exits.
    fn mark_live(&self, function: &Function, is_kernel: bool, is_live: &mut [bool]) {
        let mut predecessors = FxHashMap::<u32, Vec<u32>>::default();
        let mut pending = Vec::from_iter(function.code.clone().take(1));
        predecessors.extend(pending.iter().map(|&entry| (entry, Vec::new())));
        while let Some(pc) = pending.pop() {
            for next in self.successors(pc).into_iter().filter(|next| function.code.contains(next)) {
                pending.extend((!predecessors.contains_key(&next)).then_some(next));
                predecessors.entry(next).or_default().push(pc);
            }
        }
        let returns =
            |&pc: &u32| matches!(self.instructions[pc as usize].operation, Operation::Control(ControlOp::Return));
        pending.extend(predecessors.keys().copied().filter(returns));
        if pending.is_empty() && is_kernel {
            pending.extend(predecessors.keys());
        }
        while let Some(pc) = pending.pop() {
            if !std::mem::replace(&mut is_live[pc as usize], true) {
                pending.extend(&predecessors[&pc]);
            }
        }
    }

    /// The kernel, and the functions that live code names, be it through constants and variables.
    fn live_functions(&self, is_live: &[bool]) -> impl Iterator<Item = &Function> {
        let mut unseen: FxHashMap<_, _> = self.setup.iter().map(|constant| (constant.result.slot, constant)).collect();
        let mut is_reached = vec![false; self.functions.len()];
        // The kernel's address is the first constant.
        let mut pending = vec![0];
        while let Some(slot) = pending.pop() {
            let Some(constant) = unseen.remove(&slot) else { continue };
            let mut operands = constant.operands.clone();
            match constant.operation {
                Operation::Structural(StructuralOp::FunctionAddress(index)) => {
                    is_reached[index] = true;
                    let code = self.functions[index].code.clone().filter(|&pc| is_live[pc as usize]);
                    operands.extend(code.flat_map(|pc| &self.instructions[pc as usize].operands));
                }
                Operation::Structural(StructuralOp::VariableAddress(index)) => {
                    operands.extend(self.variables[index].constants.iter().map(|&(_, constant)| constant));
                }
                _ => {}
            }
            pending.extend(operands.iter().filter(|operand| operand.is_constant).map(|operand| operand.slot));
        }
        self.functions.iter().zip(is_reached).filter(|&(_, is_reached)| is_reached).map(|(function, _)| function)
    }
}
