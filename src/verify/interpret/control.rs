//! Branches, assumptions and traps.

use super::{Frame, Interpreter};
use crate::machine::guest::Thread;
use crate::verify::doubt::DoubtKind;
use crate::verify::memory::{Memory, Pointer, address_bytes};
use crate::verify::operands::{Operands, assign};
use crate::verify::program::{ControlOp, Instruction, Operation};
use crate::verify::scalar::{Marks, Scalar};
use crate::verify::stop::{Step, undefined};

impl Interpreter<'_> {
    pub(super) fn control(
        &mut self,
        thread: &mut Thread<'_, '_>,
        frames: &mut Vec<Frame>,
        operation: &ControlOp,
        instruction: &Instruction,
    ) -> Step {
        let program = self.program;
        let frame = frames.last_mut().expect("a thread that has returned has ended");
        let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
        match operation {
            ControlOp::Branch { targets } if operands.count() == 0 => self.jump(frame, targets[0]),
            ControlOp::Branch { targets } => {
                let condition = condition(&mut self.memory, &operands)?;
                let case = (1..operands.count()).find(|&case| operands.scalar(case).bits == condition.bits);
                self.jump(frame, targets[case.unwrap_or(0)]);
            }
            ControlOp::Phi { .. } => unreachable!("a branch runs the `phi`s at its target"),
            ControlOp::Call { .. } => self.call(thread, frames)?,
            ControlOp::Return => {
                let result = operands.all().collect();
                self.return_from(thread, frames, result)?;
            }
            ControlOp::Unreachable => return undefined("reaches `unreachable`"),
            // The other threads go on, to show whether they race with this one.
            ControlOp::Trap => {
                self.trap.get_or_insert(self.memory.user_pc);
                frames.clear();
            }
            ControlOp::Assume { bundles } => {
                if condition(&mut self.memory, &operands)?.bits == 0 {
                    return undefined("passes `false` to `llvm.assume`");
                }
                self.memory.assume(thread, bundles, &operands)?;
                frame.pc += 1;
            }
            ControlOp::DeclareScopes(scopes) => {
                self.memory.declare_scopes(scopes);
                frame.pc += 1;
            }
            ControlOp::VaStart => {
                let address = &address_bytes(frame.arguments)[..self.map.pointer_bytes() as usize];
                self.memory.write(thread, Pointer::operand(&operands, 0), address)?;
                frame.pc += 1;
            }
            ControlOp::Reflect => {
                let text = Pointer::operand(&operands, 0);
                let mut is_key = |key: &str| {
                    let bytes = self.memory.read(thread, text, key.len() as u64 + 1).unwrap_or_default();
                    bytes.iter().map(|byte| byte.value).eq(key.bytes().chain([0]))
                };
                let answer = program.reflection.iter().find(|(key, _)| is_key(key)).map_or(0, |&(_, answer)| answer);
                self.finish(thread, frame, instruction, &mut [Scalar::of(answer)])?;
            }
            ControlOp::Nop => self.finish(thread, frame, instruction, &mut [])?,
        }
        Ok(())
    }

    /// Goes to a block, and runs its `phi`s. All of them read their operands before any gets its result.
    pub(super) fn jump(&mut self, frame: &mut Frame, target: u32) {
        let program = self.program;
        let mut values = Vec::new();
        let mut end = target as usize;
        while let Operation::Control(ControlOp::Phi { branches }) = &program.instructions[end].operation {
            let instruction = &program.instructions[end];
            let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
            let incoming = branches.iter().position(|&branch| branch == frame.pc);
            let start = values.len();
            values.extend(operands.get(incoming.expect("LLVM's verifier checks each `phi`")));
            self.apply_flags(instruction, frame.is_exact, &mut values[start..]);
            self.has_run[end] = true;
            end += 1;
        }
        let mut rest = &values[..];
        for phi in &program.instructions[target as usize..end] {
            let (own, others) = rest.split_at(program.ty(phi.result.ty).scalars as usize);
            assign(&mut frame.slots, phi.result, own);
            rest = others;
        }
        frame.pc = end as u32;
    }
}

/// The first operand of a branch or an assumption.
fn condition(memory: &mut Memory<'_>, operands: &Operands<'_>) -> Step<Scalar> {
    let value = memory.require_defined(operands.scalar(0), "branches on")?;
    if value.has(Marks::ADDRESS) {
        memory.doubt(DoubtKind::OpenValue, "a branch depends on where a variable lies");
    }
    Ok(value)
}
