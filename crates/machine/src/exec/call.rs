//! Calls, returns, and the stack of local variables.

use std::rc::Rc;

use ptxgen_ptx::diagnostic::Span;

use super::warp::{Caller, Local};
use super::{BoundFunction, Call, Callee, Control, Executor, Fallible, Group};
use crate::fault::{Fault, FaultKind};
use crate::limits;
use crate::memory::{Allocation, Cursor, Extent, Object, Space};
use crate::registers::{LANES, Mask, PATTERN, Row, Slot, Value, first_lane, lanes, partition};

/// The least distance between two local variables.
pub const LOCAL_GAP: u64 = 512;
/// What a local variable counts for at least.
const SMALLEST_LOCAL: u64 = 16;

/// A row of some frame.
#[derive(Clone, Copy)]
struct Place<'f> {
    function: &'f BoundFunction,
    base: u32,
    slot: Slot,
}

impl Executor<'_> {
    pub(super) fn call(&mut self, call: &Call, group: Group) -> Fallible {
        let address = match call.callee {
            Callee::Direct(number) => return self.enter(number, &call.arguments, group),
            Callee::Indirect(address, _) => address,
        };
        let addresses: [u64; LANES] = std::array::from_fn(|lane| self.get(address, lane));
        for (address, lanes) in partition(group.lanes, |lane| addresses[lane]) {
            let number = self.grid.program.function_at(address);
            let number = number.ok_or_else(|| self.fault(first_lane(lanes), FaultKind::InvalidCallee { address }))?;
            let callee = &self.grid.program.function(number).code;
            self.notify(|observer, context| observer.indirect_call(context, call, callee, lanes));
            self.enter(number, &call.arguments, Group { lanes, ..group })?;
        }
        Ok(())
    }

    /// Calls a function from the current one. The lanes come back at the operation after the group's.
    pub(crate) fn enter(&mut self, number: u32, arguments: &[Vec<Slot>], group: Group) -> Fallible {
        let callee = self.grid.program.function(number);
        let first = first_lane(group.lanes);
        let base = group.base + self.function.code.rows;
        let rows = (base + callee.code.rows) as usize;
        if rows > self.warp.registers.len() {
            if group.base > 0 && rows * 4 > limits::REGISTER_BYTES {
                return Err(self.overflow(first, true));
            }
            self.count_stack(growth(&self.warp.registers, rows), first)?;
            self.warp.registers.resize(rows, [PATTERN; LANES]);
        }
        self.count_work(u64::from(callee.code.rows) * size_of::<Row>() as u64, first)?;
        for &slot in &callee.code.unset {
            self.warp.frame_mut(callee, base).write(slot, &[PATTERN; LANES], group.lanes);
        }
        self.notify(|observer, context| observer.entered(context, &callee.code, base, group.lanes));
        for (parameter, argument) in callee.code.parameters.iter().zip(arguments) {
            for (&to, &from) in parameter.slots.iter().zip(argument) {
                let from = Place { function: self.function, base: group.base, slot: from };
                self.copy_row(Place { function: callee, base, slot: to }, from, group.lanes);
            }
        }
        for lane in lanes(group.lanes) {
            let calls = &self.warp.threads[lane].calls;
            self.count_stack(growth(calls, calls.len() + 1), lane)?;
            let thread = &mut self.warp.threads[lane];
            let Group { function, pc, base, .. } = group;
            thread.calls.push(Caller { function, pc, base, site: self.site, locals: thread.locals.len() });
        }
        self.warp.resume(Group { lanes: group.lanes, function: number, pc: 0, base });
        Ok(())
    }

    /// The call that the current function was entered by.
    pub(super) fn caller(&self, lane: usize) -> Option<Span> {
        self.grid.program.span(self.warp.threads[lane].calls.last()?.site)
    }

    pub(super) fn return_from(&mut self, group: Group) {
        let mut callers = [(0, 0, 0); LANES];
        for lane in lanes(group.lanes) {
            let thread = &mut self.warp.threads[lane];
            let caller = thread.calls.pop().expect("a kernel exits and does not return");
            thread.locals.truncate(caller.locals);
            callers[lane] = (caller.function, caller.pc, caller.base);
        }
        let callee = self.function;
        for ((function, pc, base), lanes) in partition(group.lanes, |lane| callers[lane]) {
            let caller = self.grid.program.function(function);
            // A guest's call has no operation, and takes no result.
            if let Some(Control::Call(call)) = caller.code.control_at(pc) {
                for (result, place) in callee.code.results.iter().zip(&call.results) {
                    for (&from, &to) in result.slots.iter().zip(place) {
                        let from = Place { function: callee, base: group.base, slot: from };
                        self.copy_row(Place { function: caller, base, slot: to }, from, lanes);
                    }
                }
            }
            self.warp.resume(Group { lanes, function, pc: pc + 1, base });
        }
    }

    /// Copies between frames.
    fn copy_row(&mut self, to: Place<'_>, from: Place<'_>, mask: Mask) {
        let row = *self.warp.frame(from.function, from.base).row(from.slot);
        self.warp.frame_mut(to.function, to.base).write(to.slot, &row, mask);
        let in_warp = |place: Place<'_>| Some(place.base as usize + place.slot.row()?);
        if let Some(to) = in_warp(to).filter(|_| self.warp.is_followed()) {
            self.notify(|observer, context| observer.copied(context, to, in_warp(from), mask));
        }
    }

    /// Where the next local variable of a lane can start, and the bytes of those that it has.
    pub(crate) fn stack_top(&self, lane: usize) -> (u64, u64) {
        let bottom = (self.grid.memory.map.range(Space::Local).start, 0);
        self.warp.threads[lane].locals.last().map_or(bottom, |last| (last.variable.extent.end(), last.stack_bytes))
    }

    /// Gives each lane a local variable, and puts its address into `to`.
    pub(crate) fn allocate_local(
        &mut self,
        object: &Object,
        bytes: Value,
        alignment: u64,
        to: Value,
        mask: Mask,
    ) -> Fallible {
        let mut requests = [((0, 0), 0); LANES];
        lanes(mask).for_each(|lane| requests[lane] = (self.stack_top(lane), self.get(bytes, lane)));
        for ((_, bytes), together) in partition(mask, |lane| requests[lane]) {
            let start = self.push_local(object, bytes, alignment.max(self.grid.least_alignment), together)?;
            lanes(together).for_each(|lane| self.set(to, lane, start));
        }
        Ok(())
    }

    /// The same for lanes whose stacks are alike. Returns the address.
    pub(crate) fn push_local(&mut self, object: &Object, bytes: u64, alignment: u64, together: Mask) -> Fallible<u64> {
        let first = first_lane(together);
        let (top, used) = self.stack_top(first);
        let used = used.saturating_add(bytes.max(SMALLEST_LOCAL));
        let start = Cursor(top..self.grid.memory.map.range(Space::Local).end).place(bytes, alignment, LOCAL_GAP);
        let start = start.filter(|_| used <= limits::LOCAL_BYTES).ok_or_else(|| self.overflow(first, false))?;
        let extent = Extent { object: object.clone(), space: Space::Local, start, bytes };
        let cost = extent.local_cost(together);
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
        let variable = Rc::new(Allocation::local(extent, together, self.grid.memory.filler));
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
    pub(crate) fn restore_stack(&mut self, lane: usize, top: u64) {
        let thread = &mut self.warp.threads[lane];
        let kept = thread.locals.partition_point(|each| each.variable.extent.start <= top);
        thread.locals.truncate(kept.max(thread.calls.last().map_or(0, |caller| caller.locals)));
    }

    fn overflow(&self, lane: usize, with_registers: bool) -> Box<Fault> {
        self.fault(lane, FaultKind::StackOverflow { with_registers, depth: self.warp.threads[lane].calls.len() })
    }
}

/// The bytes that a list takes in addition when it grows to a length. It at least doubles its capacity.
fn growth<T>(list: &Vec<T>, length: usize) -> u64 {
    let capacity = list.capacity();
    let added = if length > capacity { length.max(2 * capacity) - capacity } else { 0 };
    (added * size_of::<T>()) as u64
}
