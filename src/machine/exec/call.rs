//! Calls, returns, and the stack of local variables.

use std::rc::Rc;
use std::sync::Arc;

use super::warp::{Caller, Group, Local};
use super::{Call, Callee, Control, Executor, Fallible, Fault, Function, Parameter};
use crate::diagnostic::Rule;
use crate::diagnostic::text::{count, symbol};
use crate::machine::limits;
use crate::machine::memory::{Allocation, CODE, Cursor, Extent, Space};
use crate::machine::registers::{LANES, Mask, PATTERN, Row, Slot, Value, blend, first_lane, lanes, partition};

/// The least distance between two variables.
pub(crate) const LOCAL_GAP: u64 = 512;
/// What a local variable counts for at least.
const SMALLEST_LOCAL: u64 = 16;

impl Executor<'_> {
    pub(super) fn call(&mut self, call: &Call, group: Group) -> Fallible {
        let functions = &self.grid.program.functions;
        let (address, prototype) = match &call.callee {
            Callee::Direct(function) => return self.enter(call, &functions[*function as usize], group),
            Callee::Indirect(address, prototype) => (*address, prototype),
        };
        let addresses: [u64; LANES] = std::array::from_fn(|lane| self.get(address, lane));
        for (address, lanes) in partition(group.lanes, |lane| addresses[lane]) {
            let fault = |fact, help| self.fault(Rule::UndefinedBehaviour, first_lane(lanes), fact, help);
            let number = address.checked_sub(CODE).filter(|offset| offset % 16 == 0).map(|offset| offset / 16);
            let function = number.and_then(|number| functions.get(number as usize)).filter(|each| !each.is_kernel);
            let function = function.ok_or_else(|| {
                let fact = format!("calls {address:#x}, which is not the address of a device function");
                fault(fact, "check where the function pointer comes from")
            })?;
            let difference = prototype.as_ref().filter(|_| self.grid.is_checked).and_then(|[results, parameters]| {
                differ("result", results, &function.results)
                    .or_else(|| differ("parameter", parameters, &function.parameters))
            });
            if let Some(difference) = difference {
                let fact = format!("calls {} through a prototype with {difference}", symbol(&function.name));
                return Err(fault(fact, "give the call and the function the same types and alignments"));
            }
            self.enter(call, function, Group { lanes, ..group })?;
        }
        Ok(())
    }

    fn enter(&mut self, call: &Call, function: &Function, group: Group) -> Fallible {
        let base = group.base + self.grid.program.functions[call.caller as usize].rows;
        let rows = (base + function.rows) as usize;
        if rows > self.warp.registers.len() {
            if base > self.grid.program.functions[0].rows && rows * 4 > limits::REGISTER_BYTES {
                return Err(self.overflow(first_lane(group.lanes), "calls"));
            }
            // A checked run may come to keep the origin of each register beside it.
            let copies = 1 + u64::from(self.grid.is_checked);
            self.count_stack(copies * growth(&self.warp.registers, rows), first_lane(group.lanes))?;
            self.warp.registers.resize(rows, [PATTERN; LANES]);
            if !self.warp.origins.is_empty() {
                self.warp.origins.resize(rows, [0; LANES]);
            }
        }
        self.count_work(u64::from(function.rows) * size_of::<Row>() as u64, first_lane(group.lanes))?;
        let unset = function.unset.iter().map(|&slot| (slot, None));
        unset.for_each(|(slot, from)| self.copy_row((base, slot), from, group.lanes));
        for (parameter, argument) in function.parameters.iter().zip(&call.arguments) {
            for (&to, &from) in parameter.slots.iter().zip(argument) {
                self.copy_row((base, to), Some((group.base, from)), group.lanes);
            }
        }
        for lane in lanes(group.lanes) {
            let calls = &self.warp.threads[lane].calls;
            self.count_stack(growth(calls, calls.len() + 1), lane)?;
            let thread = &mut self.warp.threads[lane];
            thread.calls.push(Caller { pc: group.pc, base: group.base, locals: thread.locals.len() });
        }
        self.warp.resume(Group { lanes: group.lanes, pc: function.entry, base });
        Ok(())
    }

    /// The call that the current function was entered by.
    pub(in crate::machine) fn caller(&self, lane: usize) -> u32 {
        self.warp.threads[lane].calls.last().map_or(self.pc, |caller| caller.pc)
    }

    pub(super) fn return_from(&mut self, function: u32, group: Group) {
        let mut callers = [(0, 0); LANES];
        for lane in lanes(group.lanes) {
            let thread = &mut self.warp.threads[lane];
            let caller = thread.calls.pop().expect("a kernel exits and does not return");
            thread.locals.truncate(caller.locals);
            callers[lane] = (caller.pc, caller.base);
        }
        let program = self.grid.program;
        for ((pc, base), lanes) in partition(group.lanes, |lane| callers[lane]) {
            let Control::Call(call) = program.control(pc) else { unreachable!("only a call makes a caller") };
            for (result, place) in program.functions[function as usize].results.iter().zip(&call.results) {
                for (&from, &to) in result.slots.iter().zip(place) {
                    self.copy_row((base, to), Some((group.base, from)), lanes);
                }
            }
            self.warp.resume(Group { lanes, pc: pc + 1, base });
        }
    }

    /// Copies between frames, or without a source sets the row to the pattern.
    fn copy_row(&mut self, (base, to): (u32, Slot), from: Option<(u32, Slot)>, mask: Mask) {
        let program = self.grid.program;
        let row = from.map_or([PATTERN; LANES], |(base, slot)| *self.warp.frame(program, base).row(slot));
        self.warp.frame_mut(program, base).write(to, &row, mask);
        if let Some(index) = to.row().filter(|_| !self.warp.origins.is_empty()) {
            let source = from.and_then(|(base, slot)| Some(base as usize + slot.row()?));
            let origins = source.map_or([0; LANES], |index| self.warp.origins[index]);
            blend(&mut self.warp.origins[base as usize + index], &origins, mask);
        }
    }

    /// Where the next local variable of a lane can start, and the bytes of those that it has.
    pub(in crate::machine) fn stack_top(&self, lane: usize) -> (u64, u64) {
        let bottom = (self.grid.memory.map.range(Space::Local).start, 0);
        self.warp.threads[lane].locals.last().map_or(bottom, |last| (last.variable.extent.end(), last.stack_bytes))
    }

    /// Gives each lane a local variable, and puts its address into `to`.
    pub(in crate::machine) fn allocate_local(
        &mut self,
        (name, bytes, alignment): (&Arc<str>, Value, u64),
        to: Value,
        mask: Mask,
    ) -> Fallible {
        let mut requests = [((0, 0), 0); LANES];
        lanes(mask).for_each(|lane| requests[lane] = (self.stack_top(lane), self.get(bytes, lane)));
        for ((_, bytes), together) in partition(mask, |lane| requests[lane]) {
            let start = self.push_local((name, bytes, alignment), together)?;
            lanes(together).for_each(|lane| self.set(to, lane, start));
        }
        Ok(())
    }

    /// The same for lanes whose stacks are alike. Returns the address.
    pub(in crate::machine) fn push_local(
        &mut self,
        (name, bytes, alignment): (&Arc<str>, u64, u64),
        together: Mask,
    ) -> Fallible<u64> {
        let first = first_lane(together);
        let (top, used) = self.stack_top(first);
        let used = used.saturating_add(bytes.max(SMALLEST_LOCAL));
        let start = Cursor(top..self.grid.memory.map.range(Space::Local).end).place(bytes, alignment, LOCAL_GAP);
        let start =
            start.filter(|_| used <= limits::LOCAL_BYTES).ok_or_else(|| self.overflow(first, "local variables"))?;
        let extent = Extent { name: name.clone(), space: Space::Local, start, bytes };
        let cost = extent.local_cost(together, self.grid.is_checked);
        self.count_work(cost, first)?;
        let share = cost.div_ceil(together.count_ones().into());
        let mut growing = 0;
        for lane in lanes(together) {
            let thread = &mut self.warp.threads[lane];
            let held = thread.held_bytes() + share;
            growing += held.saturating_sub(thread.most_held_bytes) + growth(&thread.locals, thread.locals.len() + 1);
            thread.most_held_bytes = thread.most_held_bytes.max(held);
        }
        self.count_stack(growing, first)?;
        let variable = Rc::new(Allocation::local(extent, together));
        for lane in lanes(together) {
            let thread = &mut self.warp.threads[lane];
            thread.locals.push(Local {
                variable: variable.clone(),
                stack_bytes: used,
                held_bytes: thread.held_bytes() + share,
            });
        }
        Ok(start)
    }

    /// Frees the variables of the current call that were made since [`Self::stack_top`] gave this address.
    pub(in crate::machine) fn restore_stack(&mut self, lane: usize, top: u64) {
        let thread = &mut self.warp.threads[lane];
        let kept = thread.locals.partition_point(|each| each.variable.extent.start <= top);
        thread.locals.truncate(kept.max(thread.calls.last().map_or(0, |caller| caller.locals)));
    }

    fn overflow(&self, lane: usize, with: &str) -> Box<Fault> {
        let depth = match self.warp.threads[lane].calls.len() {
            0 => String::new(),
            calls => format!(", {} deep", count(calls, "call")),
        };
        let (local, registers) = (limits::LOCAL_BYTES >> 10, limits::REGISTER_BYTES >> 20);
        let fact = format!("overflows its stack with {with}{depth}");
        self.fault(Rule::StackOverflow, lane, fact, "bound the recursion, or keep large arrays in global memory")
            .with_note(format!("a thread has {local} KiB for local variables, and {registers} MiB for registers"))
    }
}

/// The bytes that a list takes in addition when it grows to a length. It at least doubles its capacity.
fn growth<T>(list: &Vec<T>, length: usize) -> u64 {
    let capacity = list.capacity();
    let added = if length > capacity { length.max(2 * capacity) - capacity } else { 0 };
    (added * size_of::<T>()) as u64
}

/// How a prototype's list differs from a function's.
fn differ(noun: &str, called: &[Parameter], defined: &[Parameter]) -> Option<String> {
    if called.len() != defined.len() {
        // A result that the caller ignores does no harm.
        let is_harmless = noun == "result" && called.is_empty();
        return (!is_harmless).then(|| format!("{}, and it has {}", count(called.len(), noun), defined.len()));
    }
    let index = called.iter().zip(defined).position(|(called, defined)| called.layout != defined.layout)?;
    let [called, defined] = [&called[index], &defined[index]].map(|each| match each.layout {
        (bytes, Some(alignment)) => format!("an array of {} aligned to {alignment}", count(bytes, "byte")),
        (bytes, None) => format!("a scalar of {}", count(bytes, "byte")),
    });
    Some(format!("{noun} {} as {called}, and it has {defined}", index + 1))
}
