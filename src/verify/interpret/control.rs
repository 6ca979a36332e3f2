//! Branches, calls and returns.

use super::{Frame, Interpreter};
use crate::diagnostic::text::symbol;
use crate::machine::guest::Thread;
use crate::verify::evaluate::{FIRST_FUNCTION, FUNCTION_STRIDE, zero_extended};
use crate::verify::memory::{Memory, Pointer, address_bytes};
use crate::verify::operands::{Operands, assign};
use crate::verify::program::{ControlOp, Flags, Function, Instruction, Operation, Program};
use crate::verify::scalar::{Byte, Marks, Scalar, apply_attributes, decode, encode};
use crate::verify::stop::{Step, Stop, undefined};

const MOST_NESTED_CALLS: usize = 2000;
/// At least the alignment of any variable argument.
const VARIABLE_ARGUMENT_ALIGNMENT: u64 = 256;

impl Frame {
    fn new(thread: &Thread<'_, '_>, program: &Program, index: u32) -> Self {
        let function = &program.functions[index as usize];
        Self {
            function: index,
            pc: function.code.start,
            slots: vec![Scalar::default(); function.slots as usize],
            stack: thread.stack_top(),
            arguments: 0,
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn enter_kernel(&mut self, thread: &mut Thread<'_, '_>) -> Step<Frame> {
        let program = self.program;
        let mut frame = Frame::new(thread, program, 0);
        self.memory.steps += u64::from(program.kernel().slots / 8);
        for (index, parameter) in program.kernel().parameters.iter().enumerate() {
            let ty = program.ty(parameter.value.ty);
            let argument = &self.parameters[index];
            let mut scalars = match parameter.by_value {
                Some(by_value) => {
                    let bytes = zero_extended(argument, program.ty(by_value.ty).size);
                    vec![push_copy(&mut self.memory, thread, &bytes, by_value.alignment, ty.kind().space())?]
                }
                None => decode(ty, &zero_extended(argument, ty.store_size)),
            };
            if apply_attributes(&mut scalars, ty, parameter.flags | Flags::NOUNDEF, &parameter.ranges).is_err() {
                return Err(Stop::Undefined(format!("gets a value that the attributes of parameter {index} rule out")));
            }
            assign(&mut frame.slots, parameter.value, &scalars);
        }
        Ok(frame)
    }

    pub(super) fn control(
        &mut self,
        thread: &mut Thread<'_, '_>,
        frames: &mut Vec<Frame>,
        operation: &ControlOp,
        instruction: &Instruction,
    ) -> Step {
        let program = self.program;
        let depth = frames.len();
        let frame = &mut frames[depth - 1];
        let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
        match operation {
            ControlOp::Branch { targets } if operands.count() == 0 => self.jump(frame, targets[0]),
            ControlOp::Branch { targets } => {
                let condition = condition(&mut self.memory, &operands)?;
                let case = (1..operands.count()).find(|&case| operands.scalar(case).bits == condition.bits);
                self.jump(frame, targets[case.unwrap_or(0)]);
            }
            ControlOp::Phi { .. } => unreachable!("a branch runs the `phi`s at its target"),
            ControlOp::Call { .. } if depth == MOST_NESTED_CALLS => {
                return Err(Stop::Unsupported(format!("calls that nest more than {MOST_NESTED_CALLS} deep")));
            }
            ControlOp::Call { by_value_types } => {
                let callee = call(&mut self.memory, thread, &operands, by_value_types)?;
                frames.push(callee);
            }
            ControlOp::Return => {
                let result = operands.all().collect();
                thread.restore_stack(frame.stack);
                frames.pop();
                if let Some(caller) = frames.last_mut() {
                    self.finish_call(caller, result)?;
                }
            }
            ControlOp::Unreachable => return undefined("reaches `unreachable`"),
            ControlOp::Trap => return undefined("traps"),
            ControlOp::Assume => {
                if condition(&mut self.memory, &operands)?.bits == 0 {
                    return undefined("passes `false` to `llvm.assume`");
                }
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
                self.finish(frame, instruction, &mut [Scalar::of(answer)])?;
            }
            ControlOp::Nop => frame.pc += 1,
        }
        Ok(())
    }

    /// Goes to a block, and runs its `phi`s. All of them read their operands before any gets its result.
    fn jump(&mut self, frame: &mut Frame, target: u32) {
        let program = self.program;
        let mut values = Vec::new();
        let mut end = target as usize;
        while let Operation::Control(ControlOp::Phi { branches }) = &program.instructions[end].operation {
            let instruction = &program.instructions[end];
            let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
            let incoming = branches.iter().position(|&branch| branch == frame.pc);
            values.extend(operands.get(incoming.expect("LLVM's verifier checks each `phi`")));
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

    fn finish_call(&self, caller: &mut Frame, mut result: Vec<Scalar>) -> Step {
        let call = &self.program.instructions[caller.pc as usize];
        let marks = match call.has(Flags::RELAXED_PRECISION) {
            true => Marks::APPROXIMATE,
            false => Marks::NEAR.when(call.has(Flags::INEXACT_CALL)),
        };
        result.truncate(self.program.ty(call.result.ty).scalars as usize);
        result.iter_mut().for_each(|scalar| scalar.marks |= marks);
        self.finish(caller, call, &mut result)
    }
}

/// The first operand of a branch or an assumption.
fn condition(memory: &mut Memory, operands: &Operands<'_>) -> Step<Scalar> {
    let value = memory.require_defined(operands.scalar(0), "branches on")?;
    if value.has(Marks::ADDRESS) {
        memory.note_nondeterminism("a branch depends on where a variable lies");
    }
    Ok(value)
}

/// Puts bytes into a new local variable, and returns its address.
fn push_copy(
    memory: &mut Memory,
    thread: &mut Thread<'_, '_>,
    bytes: &[Byte],
    alignment: u64,
    space: u32,
) -> Step<Scalar> {
    let copy = memory.allocate(thread, bytes.len() as u64, alignment, space)?;
    memory.write(thread, Pointer::new(copy, space), bytes)?;
    Ok(copy)
}

/// The index of the function at an address.
fn function_at(program: &Program, address: u64) -> Option<u32> {
    let offset = address.wrapping_sub(FIRST_FUNCTION);
    let index = offset / FUNCTION_STRIDE;
    (offset.is_multiple_of(FUNCTION_STRIDE) && index < program.functions.len() as u64).then_some(index as u32)
}

fn matches_signature(call: &Instruction, callee: &Function) -> bool {
    let arguments = &call.operands[..call.operands.len() - 1];
    let count = callee.parameters.len();
    let has_count = arguments.len() == count || callee.is_variadic && arguments.len() > count;
    let has_types =
        callee.parameters.iter().zip(arguments).all(|(parameter, argument)| parameter.value.ty == argument.ty);
    has_count && has_types && call.result.ty == callee.result_type && !call.has(Flags::WRONG_CONVENTION)
}

/// Returns the frame of the callee, with its arguments.
fn call(
    memory: &mut Memory,
    thread: &mut Thread<'_, '_>,
    operands: &Operands<'_>,
    by_value_types: &[Option<u32>],
) -> Step<Frame> {
    let program = operands.program;
    let address = memory.require_defined(operands.scalar(operands.count() - 1), "branches on")?;
    let Some(index) = function_at(program, address.low()) else {
        return undefined("calls an address that is not a function");
    };
    let callee = &program.functions[index as usize];
    if callee.code.is_empty() {
        let name = symbol(&String::from_utf8_lossy(&callee.name));
        return Err(Stop::Unsupported(format!("a call of {name}, which no input defines")));
    }
    if !matches_signature(operands.instruction, callee) {
        return undefined("calls a function with the wrong signature or calling convention");
    }
    let mut frame = Frame::new(thread, program, index);
    memory.steps += u64::from(callee.slots / 8);
    for (index, parameter) in callee.parameters.iter().enumerate() {
        let mut scalars = operands.get(index).to_vec();
        if let Some(by_value) = parameter.by_value {
            let original = Pointer::operand(operands, index);
            let bytes = memory.read(thread, original, program.ty(by_value.ty).size)?;
            scalars[0] = push_copy(memory, thread, &bytes, by_value.alignment, original.space)?;
        }
        if apply_attributes(&mut scalars, operands.ty(index), parameter.flags, &parameter.ranges).is_err() {
            return undefined("passes an undefined value where it promises `noundef`");
        }
        assign(&mut frame.slots, parameter.value, &scalars);
    }
    if callee.is_variadic {
        // The variable arguments are laid out like the fields of a struct.
        let mut packed = Vec::new();
        for (index, by_value) in by_value_types.iter().enumerate().skip(callee.parameters.len()) {
            let ty = by_value.map_or(operands.ty(index), |ty| program.ty(ty));
            let bytes = match by_value {
                Some(_) => memory.read(thread, Pointer::operand(operands, index), ty.size)?,
                None => encode(ty, operands.get(index)),
            };
            let start = packed.len().next_multiple_of(ty.alignment as usize);
            packed.resize(start + ty.size as usize, Byte::UNDEF);
            packed[start..][..bytes.len()].copy_from_slice(&bytes);
        }
        frame.arguments = push_copy(memory, thread, &packed, VARIABLE_ARGUMENT_ALIGNMENT, 0)?.low();
    }
    Ok(frame)
}
