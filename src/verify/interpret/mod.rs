//! Interprets the IR for each thread, as a guest of the executor: up to the next stub, which the executor then runs.

mod control;
mod stub;

use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::memory::Memory;
use super::operands::{Operands, assign, scalars_of};
use super::program::{DenormalModes, Flags, Instruction, Operation, Program, Variable, stub_name};
use super::scalar::{Marks, Scalar, apply_attributes, encode};
use super::shadow::Store;
use super::stop::{Step, Stop, undefined};
use crate::machine::AddressMap;
use crate::machine::guest::{self, Guest, Location, Needs, Next, Reservation, Thread};
use crate::ptx::spelling::spelling;
use crate::target::space;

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
}

#[derive(Default)]
struct ThreadState {
    frames: Vec<Frame>,
    /// While the executor runs a stub for it, the marks that the result will have.
    pending: Option<Marks>,
}

pub(super) struct Interpreter<'p> {
    program: &'p Program,
    map: AddressMap,
    /// The address of each variable in its own space.
    pub(super) addresses: Vec<u64>,
    /// The bytes of each parameter of the kernel.
    pub(super) parameters: Vec<Vec<u8>>,
    /// The bytes that each variable starts with.
    pub(super) initial: Vec<Vec<u8>>,
    constants: Vec<Scalar>,
    threads: FxHashMap<u64, ThreadState>,
    pub(super) memory: Memory,
    /// For each stub, whether some thread has given it an uncertain operand.
    tainted: Vec<bool>,
    /// For each instruction, whether some thread has run it.
    pub(super) has_run: Vec<bool>,
    most_steps: u64,
    /// Why it has stopped.
    pub(super) stop: Option<Stop>,
    /// The last instruction to run that is not libdevice's.
    pub(super) last_user_pc: u32,
}

impl Guest for Interpreter<'_> {
    fn needs(&self) -> Needs {
        let reserve = |variable: &Variable| Reservation {
            name: spelling(&variable.name),
            space: guest::space(variable.space.max(space::GLOBAL)),
            bytes: variable.bytes,
            alignment: variable.alignment,
        };
        Needs {
            variables: self.program.variables.iter().map(reserve).collect(),
            functions: (0..self.program.stub_count).map(stub_name).collect(),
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
        let next = self.run(thread, &mut state, mailbox);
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
    pub(super) fn new(program: &'p Program, memory: Memory, most_steps: u64) -> Self {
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
            has_run: vec![false; program.instructions.len()],
            most_steps,
            stop: None,
            last_user_pc: 0,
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
    fn run(&mut self, thread: &mut Thread<'_, '_>, state: &mut ThreadState, mailbox: u64) -> Step<Next> {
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
                self.last_user_pc = frame.pc;
            }
            self.memory.steps += 1 + u64::from(program.ty(instruction.result.ty).scalars / 2);
            if self.memory.steps > self.most_steps {
                return Err(Stop::Endless);
            }
            let operands = Operands { program, instruction, constants: &self.constants, slots: &frame.slots };
            let evaluator = Evaluator { map: self.map, addresses: &self.addresses, denormals: function.denormals };
            result.clear();
            match &instruction.operation {
                Operation::Lanewise(operation) => evaluator.lanewise(*operation, &operands, &mut result)?,
                Operation::Structural(operation) => evaluator.structural(operation, &operands, &mut result)?,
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
                &Operation::Stub(stub) => match state.pending.take() {
                    Some(marks) => result = self.receive_result(thread, mailbox, stub, instruction, marks),
                    None => {
                        state.pending = Some(self.send_operands(thread, mailbox, stub, instruction, &frame.slots));
                        return Ok(Next::Call(stub as usize));
                    }
                },
                Operation::Unsupported(what) => return Err(Stop::Unsupported(what.clone())),
            }
            self.finish(frame, instruction, &mut result)?;
            // It may be waiting for another thread.
            if instruction.has(Flags::ATOMIC) {
                break;
            }
        }
        Ok(Next::Yield)
    }

    /// Gives an instruction its result, and goes on to the next.
    fn finish(&self, frame: &mut Frame, instruction: &Instruction, result: &mut [Scalar]) -> Step {
        let ty = self.program.ty(instruction.result.ty);
        if apply_attributes(result, ty, instruction.flags, &instruction.ranges).is_err() {
            return undefined("gives an undefined value where it promises `noundef`");
        }
        assign(&mut frame.slots, instruction.result, result);
        frame.pc += 1;
        Ok(())
    }

    /// The last store to a byte of a global object, or else the last stub that has had the object's address.
    pub(super) fn writer(&self, start: u64, offset: u64) -> Option<Store> {
        let shadow = &self.memory.shadow;
        let by_stub = |&instruction: &u32| Store { instruction, time: u32::MAX - 1, offset: 0 };
        shadow.get(0, start + offset).store.or_else(|| shadow.exposed.get(&(0, start)).map(by_stub))
    }
}
