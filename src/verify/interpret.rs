//! Interprets the IR for each thread, as a guest of the executor: up to the next stub, which the executor then runs.

use rustc_hash::FxHashMap;

use super::float::any_nan;
use super::memory::{Memory, Pointer, address_bytes};
use super::program::{EXIT, Effect, FIRST_STUB, Family, Function, Instruction, Operand, Program, Type, YIELD, promise};
use super::pure::{CODE, Evaluator};
use super::scalar::{Byte, Scalar, admit, decode, derived, encode, mark};
use super::shadow::Store;
use super::stop::{Step, Stop, undefined};
use crate::diagnostic::text::symbol;
use crate::machine::guest::{self, Guest, Location, Map, Reservation, Thread};
use crate::ptx::spelling::spelling;

/// How many instructions a thread runs before the others get a turn.
const TURN: u32 = 10_000;
const MOST_CALLS: usize = 2000;

struct Frame {
    function: u32,
    pc: u32,
    slots: Vec<Scalar>,
    /// What the thread's stack was before the call, and the address of the variable arguments.
    stack: u64,
    arguments: u64,
}

#[derive(Default)]
struct State {
    frames: Vec<Frame>,
    /// Whether the executor is running a stub for it, and the marks that the result will have.
    pending: Option<u8>,
}

pub(super) struct Interpreter<'p> {
    program: &'p Program,
    map: Map,
    pub(super) addresses: Vec<u64>,
    /// The bytes of each parameter of the kernel, and those that each variable starts with.
    pub(super) parameters: Vec<Vec<u8>>,
    pub(super) initial: Vec<Vec<u8>>,
    constants: Vec<Scalar>,
    threads: FxHashMap<u64, State>,
    pub(super) memory: Memory,
    /// The stubs that some thread has given an uncertain operand.
    tainted: Vec<bool>,
    pub(super) has_run: Vec<bool>,
    most_steps: u64,
    /// Why it has stopped, and the last instruction of the user's before that.
    pub(super) stop: Option<Stop>,
    pub(super) site: u32,
}

fn value<'v>(program: &Program, constants: &'v [Scalar], slots: &'v [Scalar], operand: Operand) -> &'v [Scalar] {
    let all = if operand.is_constant { constants } else { slots };
    &all[operand.slot as usize..][..program.types[operand.ty as usize].scalars as usize]
}

impl Guest for Interpreter<'_> {
    fn variables(&self) -> Vec<Reservation> {
        let reserve = |each: &super::program::Variable| Reservation {
            name: spelling(&each.name),
            space: guest::space(each.space.max(1)),
            bytes: each.bytes,
            alignment: each.alignment,
        };
        self.program.variables.iter().map(reserve).collect()
    }

    fn start(&mut self, map: Map, addresses: Vec<u64>, parameters: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        (self.map, self.addresses, self.parameters) = (map, addresses, parameters);
        if let Some(source) = &mut self.memory.source {
            source.find_buffers(map, &self.parameters);
        }
        let (program, mut out) = (self.program, Vec::new());
        let evaluator = Evaluator { program, map, addresses: &self.addresses, flushes: Default::default() };
        for instruction in &program.setup {
            let operands = |index: usize| value(program, &self.constants, &[], instruction.operands[index]);
            let result = match instruction.family {
                Family::Lanewise => evaluator.lanewise(instruction, &operands, &mut out),
                Family::Unsupported => Err(Stop::Unsupported(instruction.name.clone())),
                _ => evaluator.structural(instruction, &operands, &mut out),
            };
            self.stop = self.stop.take().or(result.err());
            self.constants[instruction.result.slot as usize..][..out.len()].copy_from_slice(&out);
            out.clear();
        }
        for (variable, &address) in program.variables.iter().zip(&self.addresses) {
            let mut contents = variable.contents.clone();
            for &(offset, piece) in &variable.pieces {
                let bytes = encode(&program.types[piece.ty as usize], value(program, &self.constants, &[], piece));
                self.memory.shadow.update(Location::global(address + offset), bytes.len(), |index, cell| {
                    (cell.byte, contents[offset as usize + index]) = (bytes[index], bytes[index].value);
                });
            }
            self.memory.undefined.extend((variable.is_undefined && variable.space != 3).then_some(address));
            self.initial.push(contents);
        }
        self.initial.clone()
    }

    fn step(&mut self, thread: &mut Thread<'_, '_>, mailbox: u64) -> Option<u32> {
        let mut state = self.threads.remove(&thread.number()).unwrap_or_default();
        let next = self.stop.take().map_or_else(|| self.run(thread, &mut state, mailbox), Err);
        if !state.frames.is_empty() {
            self.threads.insert(thread.number(), state);
        }
        next.map_err(|stop| self.stop = Some(stop)).ok()
    }
}

impl<'p> Interpreter<'p> {
    pub(super) fn new(program: &'p Program, memory: Memory, most_steps: u64) -> Self {
        Self {
            program,
            map: Map { is_64_bit: true },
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
            site: 0,
        }
    }

    fn ty(&self, number: u32) -> &'p Type {
        &self.program.types[number as usize]
    }

    fn run(&mut self, thread: &mut Thread<'_, '_>, state: &mut State, mailbox: u64) -> Step<u32> {
        let (program, mut out) = (self.program, Vec::new());
        if state.frames.is_empty() {
            state.frames.push(self.enter_kernel(thread)?);
        }
        for _ in 0..TURN {
            let frame = state.frames.last_mut().expect("a thread that has returned has ended");
            let (function, instruction) =
                (&program.functions[frame.function as usize], &program.instructions[frame.pc as usize]);
            (self.memory.pc, self.has_run[frame.pc as usize]) = (frame.pc, true);
            self.site = if function.is_users { frame.pc } else { self.site };
            self.memory.steps += 1 + u64::from(self.ty(instruction.result.ty).scalars / 2);
            if self.memory.steps > self.most_steps {
                return Err(Stop::Endless);
            }
            let operands = |index: usize| value(program, &self.constants, &frame.slots, instruction.operands[index]);
            let evaluator = Evaluator { program, map: self.map, addresses: &self.addresses, flushes: function.flushes };
            out.clear();
            match instruction.family {
                Family::Lanewise => evaluator.lanewise(instruction, &operands, &mut out)?,
                Family::Structural => evaluator.structural(instruction, &operands, &mut out)?,
                Family::Memory => self.memory.execute((&evaluator, thread), instruction, &operands, &mut out)?,
                Family::Unsupported => return Err(Stop::Unsupported(instruction.name.clone())),
                Family::Control => {
                    self.control(thread, &mut state.frames, instruction)?;
                    if state.frames.is_empty() {
                        return Ok(EXIT);
                    }
                    continue;
                }
                Family::Stub => match state.pending.take() {
                    Some(marks) => out = self.collect(thread, instruction, mailbox, marks),
                    None => {
                        state.pending = Some(self.hand_over(thread, instruction, &frame.slots, mailbox));
                        return Ok(FIRST_STUB + instruction.numbers[0] as u32);
                    }
                },
            }
            self.finish(frame, instruction, &mut out)?;
            // It may be waiting for another thread.
            if instruction.has(promise::ATOMIC) {
                break;
            }
        }
        Ok(YIELD)
    }

    /// Gives an instruction its result, and goes on to the next.
    fn finish(&self, frame: &mut Frame, instruction: &Instruction, result: &mut [Scalar]) -> Step {
        if !admit(result, self.ty(instruction.result.ty), (instruction.promises, &instruction.ranges)) {
            return undefined("gives an undefined value where it promises `noundef`");
        }
        frame.slots[instruction.result.slot as usize..][..result.len()].copy_from_slice(result);
        frame.pc += 1;
        Ok(())
    }

    fn frame(&self, thread: &Thread<'_, '_>, number: u32) -> Frame {
        let function = &self.program.functions[number as usize];
        Frame {
            function: number,
            pc: function.code.start,
            slots: vec![Scalar::default(); function.slots as usize],
            stack: thread.stack_top(),
            arguments: 0,
        }
    }

    fn enter_kernel(&mut self, thread: &mut Thread<'_, '_>) -> Step<Frame> {
        let (mut frame, function) = (self.frame(thread, 0), &self.program.functions[0]);
        self.memory.steps += u64::from(function.slots / 8);
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (ty, mut bytes) =
                (self.ty(parameter.value.ty), Vec::from_iter(self.parameters[index].iter().copied().map(Byte::of)));
            let mut scalars = match parameter.by_value {
                Some((held, alignment)) => {
                    bytes.resize(self.ty(held).size as usize, Byte::of(0));
                    vec![self.copy_of(thread, &bytes, alignment, ty.kind().space())?]
                }
                None => {
                    bytes.resize(ty.stored as usize, Byte::of(0));
                    decode(ty, &bytes)
                }
            };
            if !admit(&mut scalars, ty, (parameter.promises | promise::NOT_UNDEFINED, &parameter.ranges)) {
                return Err(Stop::Undefined(format!("gets a value that parameter {index} rules out")));
            }
            frame.slots[parameter.value.slot as usize..][..scalars.len()].copy_from_slice(&scalars);
        }
        Ok(frame)
    }

    fn copy_of(&mut self, thread: &mut Thread<'_, '_>, bytes: &[Byte], alignment: u64, space: u32) -> Step<Scalar> {
        let copy = self.memory.allocate(thread, bytes.len() as u64, alignment, space)?;
        self.memory.write(thread, Pointer(copy, space, 1), bytes).map(|()| copy)
    }

    fn control(&mut self, thread: &mut Thread<'_, '_>, frames: &mut Vec<Frame>, instruction: &'p Instruction) -> Step {
        let (program, depth) = (self.program, frames.len());
        let frame = &mut frames[depth - 1];
        let operands = |index: usize| value(program, &self.constants, &frame.slots, instruction.operands[index]);
        let mut decide = |index: usize| {
            let value = self.memory.decide(operands(index)[0], "branches on")?;
            if value.has(mark::ADDRESS) && instruction.name != "call" {
                self.memory.doubt.get_or_insert("a branch depends on where a variable lies");
            }
            Ok::<_, Stop>(value)
        };
        match instruction.name.as_str() {
            // The operands are the condition and the cases, and the numbers the default and the target of each case.
            "br" => {
                let condition = if instruction.operands.is_empty() { Scalar::default() } else { decide(0)? };
                let case = (1..instruction.operands.len()).find(|&index| operands(index)[0].bits == condition.bits);
                self.jump(frame, instruction.numbers[case.unwrap_or(0)] as u32);
            }
            "assume" if decide(0)?.bits == 0 => return undefined("assumes what does not hold"),
            "assume" | "nothing" => frame.pc += 1,
            "unreachable" => return undefined("reaches `unreachable`"),
            "trap" => return undefined("traps"),
            "va_start" => {
                let list = Pointer(operands(0)[0], self.ty(instruction.operands[0].ty).kind().space(), 1);
                self.memory.write(
                    thread,
                    list,
                    &address_bytes(frame.arguments)[..self.map.pointer_bytes() as usize],
                )?;
                frame.pc += 1;
            }
            "reflect" => {
                let (text, space) = (operands(0)[0], self.ty(instruction.operands[0].ty).kind().space());
                let mut is_key = |key: &str| {
                    let bytes =
                        self.memory.read(thread, Pointer(text, space, 1), key.len() as u64 + 1).unwrap_or_default();
                    bytes.iter().map(|byte| byte.value).eq(key.bytes().chain([0]))
                };
                let answer = program.reflection.iter().find(|(key, _)| is_key(key)).map_or(0, |&(_, answer)| answer);
                self.finish(frame, instruction, &mut [Scalar::of(answer)])?;
            }
            "ret" => {
                let mut result = if instruction.operands.is_empty() { Vec::new() } else { operands(0).to_vec() };
                thread.restore_stack(frame.stack);
                frames.pop();
                if let Some(caller) = frames.last_mut() {
                    let call = &program.instructions[caller.pc as usize];
                    result.truncate(self.ty(call.result.ty).scalars as usize);
                    for each in result.iter_mut().filter(|_| call.has(promise::INEXACT_CALL | promise::LOOSE)) {
                        each.marks |= if call.has(promise::LOOSE) { mark::APPROXIMATE } else { mark::NEAR };
                    }
                    self.finish(caller, call, &mut result)?;
                }
            }
            _ if depth == MOST_CALLS => return Err(Stop::Unsupported("calls that nest so deep".to_owned())),
            _ => {
                let address = decide(instruction.operands.len() - 1)?.low().wrapping_sub(CODE);
                let number =
                    Some(address / 16).filter(|&number| address % 16 == 0 && number < program.functions.len() as u64);
                let Some(number) = number else { return undefined("calls what is no function") };
                let callee = self.call(thread, instruction, &frame.slots, number as u32)?;
                frames.push(callee);
            }
        }
        Ok(())
    }

    /// The numbers of a `phi` are the branches that its operands belong to.
    fn jump(&mut self, frame: &mut Frame, target: u32) {
        let phis = self.program.instructions[target as usize..].iter().take_while(|each| each.name == "phi");
        let mut values = Vec::new();
        for phi in phis.clone() {
            let index = phi
                .numbers
                .iter()
                .position(|&from| from == i64::from(frame.pc))
                .expect("the verifier checks each `phi`");
            values.extend(value(self.program, &self.constants, &frame.slots, phi.operands[index]));
        }
        let mut rest = &values[..];
        frame.pc = target;
        for phi in phis {
            let own = rest.split_off(..self.ty(phi.result.ty).scalars as usize).expect("each has its value");
            frame.slots[phi.result.slot as usize..][..own.len()].copy_from_slice(own);
            self.has_run[frame.pc as usize] = true;
            frame.pc += 1;
        }
    }

    /// The numbers of a call have the type of each argument that is `byval`, and otherwise -1.
    fn call(&mut self, thread: &mut Thread<'_, '_>, call: &Instruction, slots: &[Scalar], number: u32) -> Step<Frame> {
        let (program, mut frame) = (self.program, self.frame(thread, number));
        let (callee, arguments): (&Function, _) =
            (&program.functions[number as usize], &call.operands[..call.operands.len() - 1]);
        if callee.code.is_empty() {
            return Err(Stop::Unsupported(format!(
                "a call of {}, which no input defines",
                symbol(&String::from_utf8_lossy(&callee.name))
            )));
        }
        let has_count = if callee.is_variadic {
            arguments.len() >= callee.parameters.len()
        } else {
            arguments.len() == callee.parameters.len()
        };
        let has_types =
            callee.parameters.iter().zip(arguments).all(|(parameter, argument)| parameter.value.ty == argument.ty);
        if !has_count || !has_types || call.has(promise::OTHER_CONVENTION) || call.result.ty != callee.result {
            return undefined("calls a function with another signature or convention than it has");
        }
        self.memory.steps += u64::from(callee.slots / 8);
        let mut rest = Vec::new();
        for (index, &argument) in arguments.iter().enumerate() {
            let (ty, mut scalars) = (self.ty(argument.ty), value(program, &self.constants, slots, argument).to_vec());
            let mut held = |held: &Type| self.memory.read(thread, Pointer(scalars[0], ty.kind().space(), 1), held.size);
            if let Some(parameter) = callee.parameters.get(index) {
                if let Some((number, alignment)) = parameter.by_value {
                    let bytes = held(&program.types[number as usize])?;
                    scalars[0] = self.copy_of(thread, &bytes, alignment, ty.kind().space())?;
                }
                if !admit(&mut scalars, ty, (parameter.promises, &parameter.ranges)) {
                    return undefined("passes an undefined value where it promises `noundef`");
                }
                frame.slots[parameter.value.slot as usize..][..scalars.len()].copy_from_slice(&scalars);
                continue;
            }
            let by_value = usize::try_from(call.numbers[index]).ok().map(|number| &program.types[number]);
            let (bytes, ty) = (by_value.map_or_else(|| Ok(encode(ty, &scalars)), held)?, by_value.unwrap_or(ty));
            let start = rest.len().next_multiple_of(ty.alignment as usize);
            rest.resize(start + ty.size as usize, Byte::UNDEF);
            rest[start..][..bytes.len()].copy_from_slice(&bytes);
        }
        if callee.is_variadic {
            frame.arguments = self.copy_of(thread, &rest, 256, 0)?.low();
        }
        Ok(frame)
    }

    /// Puts the operands of a stub into the mailbox, and returns the marks that they give its result.
    fn hand_over(&mut self, thread: &mut Thread<'_, '_>, call: &Instruction, slots: &[Scalar], mailbox: u64) -> u8 {
        let (number, mut marks) = (call.numbers[0] as usize, 0);
        let stub = &self.program.stubs[number];
        for (&operand, offset) in call.operands.iter().zip(&stub.offsets) {
            let (ty, scalars) = (self.ty(operand.ty), value(self.program, &self.constants, slots, operand));
            thread.poke(
                thread.mailbox(mailbox + offset),
                &encode(ty, scalars).iter().map(|byte| byte.value).collect::<Vec<_>>(),
            );
            marks |= derived(scalars) & mark::ADDRESS
                | if scalars.iter().all(|each| each.is_certain()) { 0 } else { mark::APPROXIMATE };
            let spaces = if ty.kind().space() == 0 { &[0, 3][..] } else { &[ty.kind().space()] };
            let locate = |&space: &u32| thread.probe(guest::space(space), scalars.first()?.low());
            if let Some(at) =
                spaces.iter().filter(|_| stub.effect != Effect::Pure && ty.kind().format().is_none()).find_map(locate)
            {
                self.memory.shadow.exposed.insert((at.owner, at.start), self.site);
                marks |=
                    if self.memory.shadow.uncertain.contains(&(at.owner, at.start)) { mark::APPROXIMATE } else { 0 };
                if marks & mark::APPROXIMATE != 0 {
                    self.memory
                        .doubt
                        .get_or_insert("inline assembly or an intrinsic moves a value that the IR leaves open");
                }
            }
        }
        if stub.effect != Effect::Pure && marks & mark::APPROXIMATE != 0 {
            self.tainted[number] = true;
            self.memory.doubt.get_or_insert("inline assembly or an intrinsic gets a value that the IR leaves open");
        }
        if stub.effect == Effect::Ordered {
            self.memory.doubt.get_or_insert("the result depends on the order of the threads");
        }
        self.memory.steps += 8;
        let keeps_address = ["cvta", "mapa", "mov.", "add."].iter().any(|word| stub.text.contains(word));
        if keeps_address { marks } else { marks & !mark::ADDRESS }
    }

    fn collect(&mut self, thread: &mut Thread<'_, '_>, call: &Instruction, mailbox: u64, marks: u8) -> Vec<Scalar> {
        let (number, ty) = (call.numbers[0] as usize, self.ty(call.result.ty));
        let bytes: Vec<_> =
            thread.peek(thread.mailbox(mailbox), ty.stored as usize).into_iter().map(Byte::of).collect();
        let (stub, marks) =
            (&self.program.stubs[number], marks | if self.tainted[number] { mark::APPROXIMATE } else { 0 });
        let marks = marks | if stub.is_inexact && ty.kind().format().is_some() { mark::NEAR } else { 0 };
        let result = |(scalar, kind): (Scalar, super::program::Kind)| match kind.format() {
            _ if stub.effect == Effect::Unrepeatable => Scalar { bits: scalar.bits, ..Scalar::unknown(kind.bits(), 0) },
            Some(format) if stub.effect == Effect::Pure && format.decode(scalar.low()).is_nan() => {
                any_nan(format, true).marked(marks)
            }
            None if matches!(kind, super::program::Kind::Pointer { .. }) => scalar.marked(marks | mark::ADDRESS),
            _ => scalar.marked(marks),
        };
        decode(ty, &bytes).into_iter().zip(ty.kinds()).map(result).collect()
    }

    /// The instruction that has last written a byte of a global object, with when.
    pub(super) fn writer(&self, start: u64, offset: u64) -> Option<Store> {
        let by_stub = || {
            self.memory.shadow.exposed.get(&(0, start)).map(|&instruction| Store {
                instruction,
                time: u32::MAX - 1,
                offset: 0,
            })
        };
        self.memory.shadow.get(0, start + offset).store.or_else(by_stub)
    }
}
