//! Entering the kernel, calls and returns.

use super::sampling::Sampling;
use super::{Frame, Interpreter};
use crate::diagnostic::text::symbol;
use crate::machine::guest::Thread;
use crate::verify::doubt::DoubtKind;
use crate::verify::evaluate::{FIRST_FUNCTION, FUNCTION_STRIDE, zero_extended};
use crate::verify::memory::{Memory, Pointer};
use crate::verify::operands::{Operands, assign, scalars_of};
use crate::verify::program::{CallArgument, ControlOp, Flags, Function, Instruction, Operation, Program, Type};
use crate::verify::scalar::{Byte, Scalar, decode, encode};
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
            sampling: None,
            is_exact: false,
        }
    }
}

impl<'p> Interpreter<'p> {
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
            let kept = parameter
                .promises
                .as_ref()
                .map_or(Ok(()), |each| self.memory.apply_promises(thread, &mut scalars, ty, each));
            if matches!(kept, Err(Stop::Undefined(_))) || scalars.iter().any(|scalar| scalar.is_undefined()) {
                return Err(Stop::Undefined(format!("gets a value that the attributes of parameter {index} rule out")));
            }
            kept?;
            assign(&mut frame.slots, parameter.value, &scalars);
        }
        self.enforce_restrictions(&mut frame, 0);
        Ok(frame)
    }

    fn enforce_restrictions(&mut self, frame: &mut Frame, depth: usize) {
        let function = &self.program.functions[frame.function as usize];
        for restriction in &function.restrictions {
            let mark = self.memory.enforce(restriction, depth, frame.stack);
            for &index in &restriction.parameters {
                frame.slots[function.parameters[index].value.slot as usize].marks |= mark;
            }
        }
    }

    /// Makes the call that the last frame is at.
    pub(super) fn call(&mut self, thread: &mut Thread<'_, '_>, frames: &mut Vec<Frame>) -> Step {
        if frames.len() == MOST_NESTED_CALLS {
            return Err(Stop::Unsupported(format!("calls that nest more than {MOST_NESTED_CALLS} deep")));
        }
        let caller = &frames[frames.len() - 1];
        let operands = self.operands(caller);
        let arguments = || {
            (0..operands.count() - 1)
                .flat_map(|index| operands.get(index).iter().copied().zip(operands.ty(index).kinds()))
        };
        let accuracy = operands.instruction.accuracy.as_deref().filter(|_| !caller.is_exact);
        let accuracy = accuracy.filter(|_| arguments().all(|(scalar, _)| !scalar.is_undefined()));
        let sampling = accuracy.map(|&accuracy| Box::new(Sampling::new(&arguments().collect::<Vec<_>>(), accuracy)));
        self.enter(thread, frames, sampling)
    }

    pub(super) fn operands<'a>(&'a self, frame: &'a Frame) -> Operands<'a> {
        let instruction = &self.program.instructions[frame.pc as usize];
        Operands { program: self.program, instruction, constants: &self.constants, slots: &frame.slots }
    }

    /// With a sampling, the arguments are its operands.
    fn enter(&mut self, thread: &mut Thread<'_, '_>, frames: &mut Vec<Frame>, sampling: Option<Box<Sampling>>) -> Step {
        let program = self.program;
        let caller = &frames[frames.len() - 1];
        let instruction = &program.instructions[caller.pc as usize];
        let operands = Operands { program, instruction, constants: &self.constants, slots: &caller.slots };
        let Operation::Control(ControlOp::Call { arguments }) = &instruction.operation else {
            unreachable!("it is a call")
        };
        let memory = &mut self.memory;
        let index = callee(memory, &operands)?;
        let callee = &program.functions[index as usize];
        let mut frame = Frame::new(thread, program, index);
        memory.steps += u64::from(callee.slots / 8);

        let mut sampled = sampling.as_ref().map(|sampling| sampling.operands().iter().copied());
        for (index, parameter) in callee.parameters.iter().enumerate() {
            let mut scalars = operands.get(index).to_vec();
            if let Some(sampled) = &mut sampled {
                scalars = sampled.take(scalars.len()).collect();
            }
            if let Some(by_value) = parameter.by_value {
                let original = Pointer::operand(&operands, index);
                let bytes = memory.read(thread, original, program.ty(by_value.ty).size)?;
                scalars[0] = push_copy(memory, thread, &bytes, by_value.alignment, original.space)?;
            }
            for promises in [&arguments[index].promises, &parameter.promises].into_iter().flatten() {
                memory.apply_promises(thread, &mut scalars, operands.ty(index), promises)?;
            }
            assign(&mut frame.slots, parameter.value, &scalars);
        }
        if callee.is_variadic {
            frame.arguments = push_variable_arguments(memory, thread, &operands, arguments, callee.parameters.len())?;
        }
        frame.is_exact = caller.is_exact || sampling.is_some();
        frame.sampling = sampling;
        self.enforce_restrictions(&mut frame, frames.len());
        frames.push(frame);
        Ok(())
    }

    pub(super) fn return_from(
        &mut self,
        thread: &mut Thread<'_, '_>,
        frames: &mut Vec<Frame>,
        mut result: Vec<Scalar>,
    ) -> Step {
        let program = self.program;
        let frame = frames.pop().expect("a thread that has returned has ended");
        let function = &program.functions[frame.function as usize];
        if function.is_noreturn {
            return undefined("returns from a function that is `noreturn`");
        }
        let is_returned = |index: usize| {
            let parameter = scalars_of(program, &frame.slots, function.parameters[index].value);
            parameter.iter().map(|scalar| scalar.bits).eq(result.iter().map(|scalar| scalar.bits))
        };
        if !function.returned.is_none_or(is_returned) {
            self.memory.doubt(DoubtKind::BrokenPromise, "a function does not return its parameter that is `returned`");
        }
        thread.restore_stack(frame.stack);
        let lifted = self.memory.aliasing.lift(frames.len());
        result.iter_mut().for_each(|scalar| scalar.marks -= lifted);

        let Some(caller) = frames.last() else { return Ok(()) };
        let call = &program.instructions[caller.pc as usize];
        let ty = program.ty(call.result.ty);
        if let Some(mut sampling) = frame.sampling {
            let outputs = self.outputs(caller);
            for &(pointer, ty) in &outputs {
                result.extend(decode(ty, &self.memory.read(thread, pointer, ty.store_size)?));
            }
            if sampling.goes_on_after(&result) {
                return self.enter(thread, frames, Some(sampling));
            }
            let returned = program.ty(function.result_type).kinds();
            for (index, kind) in returned.chain(outputs.iter().map(|(_, ty)| ty.kind())).enumerate() {
                result[index] = sampling.bounded(index, result[index], kind, None);
            }
            for (pointer, ty) in outputs.into_iter().rev() {
                let bytes = self.memory.encode_to_store(ty, &result.split_off(result.len() - 1));
                self.memory.write(thread, pointer, &bytes)?;
            }
        }
        // The result of a function that has none.
        let missing = ty.kinds().skip(result.len());
        result.extend(missing.map(|kind| Scalar::poison(kind.bits())));
        let depth = frames.len();
        self.finish(thread, &mut frames[depth - 1], call, &mut result)
    }

    /// The pointers through which a function such as `sincos` gives results of the type of its first argument.
    fn outputs(&self, caller: &Frame) -> Vec<(Pointer, &'p Type)> {
        let operands = self.operands(caller);
        let ty = self.program.ty(operands.instruction.operands[0].ty);
        let pointers = (0..operands.count() - 1).filter(|&index| operands.ty(index).kind().is_pointer());
        pointers.map(|index| (Pointer::operand(&operands, index), ty)).collect()
    }
}

/// Puts bytes into a new local variable, and returns its address.
fn push_copy(
    memory: &mut Memory<'_>,
    thread: &mut Thread<'_, '_>,
    bytes: &[Byte],
    alignment: u64,
    space: u32,
) -> Step<Scalar> {
    let copy = memory.allocate(thread, bytes.len() as u64, alignment, space)?;
    memory.write(thread, Pointer::new(copy, space), bytes)?;
    Ok(copy)
}

/// Lays the arguments from `first` on out like the fields of a struct, and returns its address.
fn push_variable_arguments(
    memory: &mut Memory<'_>,
    thread: &mut Thread<'_, '_>,
    operands: &Operands<'_>,
    arguments: &[CallArgument],
    first: usize,
) -> Step<u64> {
    let mut packed = Vec::new();
    for (index, argument) in arguments.iter().enumerate().skip(first) {
        let ty = argument.by_value_type.map_or(operands.ty(index), |ty| operands.program.ty(ty));
        let bytes = match argument.by_value_type {
            Some(_) => memory.read(thread, Pointer::operand(operands, index), ty.size)?,
            None => encode(ty, operands.get(index)),
        };
        let start = packed.len().next_multiple_of(ty.alignment as usize);
        packed.resize(start + ty.size as usize, Byte::undef());
        packed[start..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(push_copy(memory, thread, &packed, VARIABLE_ARGUMENT_ALIGNMENT, 0)?.low())
}

/// The index of the function at an address.
fn function_at(program: &Program, address: u64) -> Option<u32> {
    let offset = address.wrapping_sub(FIRST_FUNCTION);
    let index = offset / FUNCTION_STRIDE;
    (offset.is_multiple_of(FUNCTION_STRIDE) && index < program.functions.len() as u64).then_some(index as u32)
}

/// Numba declares libdevice's functions that have no result with one, and does not use that.
fn matches_signature(call: &Instruction, callee: &Function) -> bool {
    let arguments = &call.operands[..call.operands.len() - 1];
    let count = callee.parameters.len();
    let has_count = arguments.len() == count || callee.is_variadic && arguments.len() > count;
    let has_types =
        callee.parameters.iter().zip(arguments).all(|(parameter, argument)| parameter.value.ty == argument.ty);
    let has_result =
        call.result.ty == callee.result_type || callee.result_type == 0 && !call.has(Flags::RESULT_IS_USED);
    has_count && has_types && has_result && !call.has(Flags::WRONG_CONVENTION)
}

/// The index of the function that a call goes to.
fn callee(memory: &mut Memory<'_>, operands: &Operands<'_>) -> Step<u32> {
    let address = memory.require_defined(operands.scalar(operands.count() - 1), "branches on")?;
    let Some(index) = function_at(operands.program, address.low()) else {
        return undefined("calls an address that is not a function");
    };
    let callee = &operands.program.functions[index as usize];
    if callee.code.is_empty() {
        return Err(Stop::Missing(symbol(&String::from_utf8_lossy(&callee.name))));
    }
    if !matches_signature(operands.instruction, callee) {
        return undefined("calls a function with the wrong signature or calling convention");
    }
    Ok(index)
}
