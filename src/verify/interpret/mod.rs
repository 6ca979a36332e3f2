//! Interprets the IR for each thread, as a guest of the executor: up to the next stub, which the executor then runs.

mod call;
mod control;
mod sampling;
mod stub;

use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::float::under_flags;
use super::memory::{Memory, Pointer, ThreadAliasing};
use super::operands::{Operands, assign, scalars_of};
use super::program::{DenormalModes, Flags, Instruction, Operation, Program, StructuralOp, Variable, stub_name};
use super::scalar::{Marks, Scalar, encode};
use super::shadow::Uncertainty;
use super::stop::{Step, Stop};
use crate::machine::AddressMap;
use crate::machine::guest::{self, Guest, Location, Needs, Next, Reservation, Thread};
use crate::ptx::spelling::spelling;
use crate::target::space;
use sampling::Sampling;
use stub::PendingStub;

/// How many instructions a thread runs before the others get a turn.
const TURN: u32 = 10_000;

struct Frame {
    function: u32,
    pc: u32,
    slots: Vec<Scalar>,
    /// The top of the thread's stack before the call.
    stack: u64,
    /// The address of the variable arguments.
    arguments: u64,
    /// For a function whose results are bounded as a whole.
    sampling: Option<Box<Sampling>>,
    /// Whether it runs within such a function, where no error is followed.
    is_exact: bool,
}

#[derive(Default)]
struct ThreadState<'p> {
    frames: Vec<Frame>,
    /// While the executor runs a stub for it.
    pending: Option<PendingStub>,
    aliasing: ThreadAliasing<'p>,
}

pub(super) struct Interpreter<'p> {
    pub(super) program: &'p Program,
    map: AddressMap,
    /// The address of each variable in its own space.
    pub(super) addresses: Vec<u64>,
    /// The bytes of each parameter of the kernel.
    pub(super) parameters: Vec<Vec<u8>>,
    /// The bytes that each variable starts with.
    pub(super) initial: Vec<Vec<u8>>,
    constants: Vec<Scalar>,
    threads: FxHashMap<u64, Box<ThreadState<'p>>>,
    pub(super) memory: Memory<'p>,
    /// For each stub, whether some thread has given it an operand whose error cannot be followed through it.
    tainted: Vec<bool>,
    /// For each stub, whether it has had an open value within reach, as an operand or in memory.
    has_had_open_value: Vec<bool>,
    /// What is open about all that has been printed.
    pub(super) printed: Uncertainty,
    /// The first trap that a thread has ended at.
    pub(super) trap: Option<u32>,
    /// For each instruction, whether some thread has run it.
    pub(super) has_run: Vec<bool>,
    most_steps: u64,
    /// Why it has stopped.
    pub(super) stop: Option<Stop>,
}

impl Guest for Interpreter<'_> {
    fn needs(&self) -> Needs {
        let reserve = |variable: &Variable| Reservation {
            name: spelling(&variable.name),
            space: guest::space(variable.space.max(space::GLOBAL)),
            bytes: variable.bytes,
            alignment: variable.alignment,
            is_in_module: variable.is_linked,
        };
        Needs {
            variables: self.program.variables.iter().map(reserve).collect(),
            functions: self.program.stubs.iter().map(|stub| stub_name(stub.index)).collect(),
            mailbox_bytes: self.program.mailbox_bytes,
        }
    }

    fn start(&mut self, map: AddressMap, addresses: Vec<u64>, parameters: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        self.map = map;
        self.addresses = addresses;
        self.parameters = parameters;
        if let Some(inputs) = &mut self.memory.inputs {
            inputs.find_buffers(map, &self.parameters);
        }
        self.evaluate_constants();
        self.initialise_variables();
        self.initial.clone()
    }

    fn step(&mut self, thread: &mut Thread<'_, '_>, mailbox: u64) -> Next {
        if self.stop.is_some() {
            return Next::Stop;
        }
        let mut state = self.threads.remove(&thread.number()).unwrap_or_default();
        std::mem::swap(&mut self.memory.aliasing, &mut state.aliasing);
        let next = self.run(thread, &mut state, mailbox);
        std::mem::swap(&mut self.memory.aliasing, &mut state.aliasing);
        if !state.frames.is_empty() {
            self.threads.insert(thread.number(), state);
        }
        next.unwrap_or_else(|stop| {
            self.stop = Some(stop);
            Next::Stop
        })
    }
}

impl<'p> Interpreter<'p> {
    pub(super) fn new(program: &'p Program, memory: Memory<'p>, most_steps: u64) -> Self {
        Self {
            program,
            map: AddressMap { is_64_bit: true },
            addresses: Vec::new(),
            parameters: Vec::new(),
            initial: Vec::new(),
            constants: vec![Scalar::default(); program.constant_slots as usize],
            threads: FxHashMap::default(),
            memory,
            tainted: vec![false; program.stubs.len()],
            has_had_open_value: vec![false; program.stubs.len()],
            has_run: vec![false; program.instructions.len()],
            most_steps,
            stop: None,
            printed: Uncertainty::default(),
            trap: None,
        }
    }

    /// A constant that cannot be evaluated stops the launch at its first step.
    fn evaluate_constants(&mut self) {
        let program = self.program;
        let evaluator = Evaluator { map: self.map, addresses: &self.addresses, denormals: DenormalModes::default() };
        for instruction in &program.setup {
            let operands = Operands { program, instruction, constants: &self.constants, slots: &[] };
            let mut result = Vec::new();
            let outcome = match &instruction.operation {
                Operation::Lanewise(operation) => evaluator.lanewise(*operation, &operands, &mut result),
                Operation::Structural(operation) => evaluator.structural(operation, &operands, &mut result),
                Operation::Unsupported(what) => Err(Stop::Unsupported(what.clone())),
                Operation::Missing(what) => Err(Stop::Missing(what.clone())),
                Operation::Memory(_) | Operation::Control(_) | Operation::Stub(_) => {
                    unreachable!("a constant only computes")
                }
            };
            self.stop = self.stop.take().or(outcome.err());
            assign(&mut self.constants, instruction.result, &result);
        }
    }

    fn initialise_variables(&mut self) {
        let program = self.program;
        for (variable, &address) in program.variables.iter().zip(&self.addresses) {
            let mut contents = variable.contents.clone();
            for &(offset, constant) in &variable.constants {
                let bytes = encode(program.ty(constant.ty), scalars_of(program, &self.constants, constant));
                self.memory.shadow.update(Location::global(address + offset), bytes.len(), |index, cell| {
                    cell.byte = bytes[index];
                    contents[offset as usize + index] = bytes[index].value;
                });
            }
            if variable.is_undefined && variable.space != space::SHARED {
                self.memory.undefined.insert(address);
            }
            self.initial.push(contents);
        }
    }

    /// Gives a thread one turn, and returns what it is to do next.
    fn run(&mut self, thread: &mut Thread<'_, '_>, state: &mut ThreadState<'p>, mailbox: u64) -> Step<Next> {
        let program = self.program;
        if state.frames.is_empty() {
            state.frames.push(self.enter_kernel(thread)?);
        }
        let mut result = Vec::new();
        for _ in 0..TURN {
            let frame = state.frames.last_mut().expect("a thread that has returned has ended");
            let function = &program.functions[frame.function as usize];
            let instruction = &program.instructions[frame.pc as usize];
            self.memory.pc = frame.pc;
            self.has_run[frame.pc as usize] = true;
            if function.is_user_code {
                self.memory.user_pc = frame.pc;
            }
            self.memory.steps += 1 + u64::from(program.ty(instruction.result.ty).scalars / 2);
            if self.memory.steps > self.most_steps {
                return Err(Stop::Endless);
            }
            let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
            let evaluator = Evaluator { map: self.map, addresses: &self.addresses, denormals: function.denormals };
            result.clear();
            match &instruction.operation {
                Operation::Lanewise(operation) => {
                    evaluator.lanewise(*operation, &operands, &mut result)?;
                    self.memory.has_used_undefined |= result.iter().any(|scalar| scalar.has(Marks::UNDEFINED));
                }
                Operation::Structural(operation) => {
                    evaluator.structural(operation, &operands, &mut result)?;
                    match (operation, &mut result[..]) {
                        (StructuralOp::GetElementPtr { .. }, [address]) => {
                            Memory::mark_if_stray(thread, Pointer::operand(&operands, 0), address);
                        }
                        (StructuralOp::Freeze, frozen) => {
                            self.memory.has_used_undefined |= frozen.iter().any(|scalar| scalar.has(Marks::FROZEN));
                        }
                        _ => {}
                    }
                }
                Operation::Memory(operation) => {
                    result.extend(self.memory.execute(thread, &evaluator, *operation, &operands)?)
                }
                Operation::Control(operation) => {
                    self.control(thread, &mut state.frames, operation, instruction)?;
                    if state.frames.is_empty() {
                        return Ok(Next::Exit);
                    }
                    continue;
                }
                &Operation::Stub(stub) => match self.call_stub(thread, mailbox, stub, frame, &mut state.pending) {
                    Some(scalars) => result = scalars,
                    None => return Ok(Next::Call(stub as usize)),
                },
                Operation::Unsupported(what) => return Err(Stop::Unsupported(what.clone())),
                Operation::Missing(what) => return Err(Stop::Missing(what.clone())),
            }
            self.finish(thread, frame, instruction, &mut result)?;
            // It may be waiting for another thread.
            if instruction.has(Flags::STRONG) {
                break;
            }
        }
        Ok(Next::Yield)
    }

    /// Gives an instruction its result, and goes on to the next.
    fn finish(
        &mut self,
        thread: &Thread<'_, '_>,
        frame: &mut Frame,
        instruction: &Instruction,
        result: &mut [Scalar],
    ) -> Step {
        self.apply_flags(instruction, frame.is_exact, result);
        if let Some(promises) = &instruction.promises {
            self.memory.apply_promises(thread, result, self.program.ty(instruction.result.ty), promises)?;
        }
        assign(&mut frame.slots, instruction.result, result);
        match instruction.successor {
            Some(successor) => self.jump(frame, successor),
            None => frame.pc += 1,
        }
        Ok(())
    }

    /// The fast-math flags that any instruction with a float as its result may have.
    fn apply_flags(&self, instruction: &Instruction, is_exact: bool, result: &mut [Scalar]) {
        if instruction.has(Flags::NO_NANS | Flags::NO_INFINITIES | Flags::NO_SIGNED_ZEROS) {
            for (scalar, kind) in result.iter_mut().zip(self.program.ty(instruction.result.ty).kinds()) {
                *scalar = under_flags(*scalar, kind, instruction.flags);
            }
        }
        for scalar in result.iter_mut().filter(|scalar| is_exact && !scalar.has(Marks::UNDEFINED)) {
            *scalar = sampling::exact(*scalar);
        }
    }

    /// What the variables start with, for a program that has no kernel. Their addresses mean nothing.
    pub(super) fn initial_values(program: &'p Program, map: AddressMap) -> Self {
        let mut interpreter = Self::new(program, Memory::new(program, None, false), 0);
        let addresses = (1..=program.variables.len() as u64).map(|number| number << 32).collect();
        interpreter.start(map, addresses, Vec::new());
        interpreter
    }
}
