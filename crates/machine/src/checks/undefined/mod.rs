//! Following undefined values, bit by bit, to where one is used. Valgrind's memcheck is the model.
//!
//! They come from unwritten memory and registers, from past the end of an allocation, from a lane that takes no part in
//! a shuffle, and from a read that races. Compilers and libraries load, move and compute with such values and then drop
//! them, so none of that is a fault. A value is used once it decides a branch, an address or another effect, or is left
//! in a result when the launch ends.

mod access;
mod padding;
mod propagate;
mod registers;
mod results;
mod sources;

use std::sync::Arc;

use propagate::{Operand, Propagation};
use registers::UndefinedRegisters;
pub(super) use results::Launch;
use results::Page;
use sources::{Cause, Effect, Source, Sources};

use super::reported::Reported;
use crate::exec::{Action, Collective, Context, Control, Exchange, Flow, Function, Grid, KERNEL, Op, Warp};
use crate::memory::{Origin, Undefined};
use crate::registers::{Mask, Slot, Value, lanes};

/// The check for one cluster.
pub(super) struct UndefinedCheck {
    launch: Arc<Launch>,
    sources: Sources,
    /// For each warp.
    registers: Vec<UndefinedRegisters>,
    propagation: Propagation,
    /// Those of the current operation.
    operands: Vec<Operand>,
    results: Vec<Operand>,
    /// The last that the launch has been told of.
    last_page: Option<Page>,
}

impl UndefinedCheck {
    pub(super) fn new(launch: Arc<Launch>) -> Self {
        Self {
            sources: Sources::new(launch.table.clone()),
            launch,
            registers: Vec::new(),
            propagation: Propagation::default(),
            operands: Vec::new(),
            results: Vec::new(),
            last_page: None,
        }
    }

    pub(super) fn start(&mut self, grid: &Grid<'_>, warps: &[Warp]) {
        self.sources.start(warps[0].first_thread);
        self.registers.resize_with(warps.len(), || UndefinedRegisters::new(self.launch.usage.share()));
        for warp in warps {
            self.registers_of(warp).clear_all();
            self.enter(warp, &grid.program.function(KERNEL).code, 0, warp.alive);
        }
    }

    /// Whether it must be told of each operation of a warp.
    #[inline]
    pub(super) fn follows(&self, warp: &Warp) -> bool {
        !self.registers[warp.index as usize].is_empty()
    }

    #[inline]
    fn registers_of(&mut self, warp: &Warp) -> &mut UndefinedRegisters {
        &mut self.registers[warp.index as usize]
    }

    /// Some lanes have a new frame.
    pub(super) fn enter(&mut self, warp: &Warp, function: &Function, base: u32, mask: Mask) {
        let registers = self.registers_of(warp);
        for row in function.unwritten.iter().filter_map(|slot| slot.row()) {
            let unwritten = Undefined { bits: function.row_facts[row].bits.into(), origin: Origin::UNWRITTEN };
            lanes(mask).for_each(|lane| registers.set(base as usize + row, lane, unwritten));
        }
    }

    pub(super) fn copy(&mut self, warp: &Warp, to: usize, from: Option<usize>, mask: Mask) {
        self.registers_of(warp).copy(to, from, mask);
    }

    /// Those in which an operand has undefined bits.
    #[inline(always)]
    fn lanes_of(&self, context: &Context<'_>, value: Value) -> Mask {
        let registers = &self.registers[context.warp.index as usize];
        let of = |slot| context.row(slot).map_or(0, |row| registers.lanes(row));
        of(value.low) | of(value.high)
    }

    /// The current instruction becomes the origin of a register that nothing has written.
    #[inline]
    fn get(&mut self, context: &Context<'_>, value: Value, lane: usize) -> Undefined {
        let registers = &self.registers[context.warp.index as usize];
        let of = |slot| context.row(slot).map(|row| registers.get(row, lane)).unwrap_or_default();
        let undefined = of(value.low).or(of(value.high).shifted_left(32));
        if undefined.any() && undefined.origin == Origin::UNWRITTEN {
            return self.caused_here(context, value, lane, undefined, Cause::UnwrittenRegister);
        }
        undefined
    }

    fn caused_here(
        &mut self,
        context: &Context<'_>,
        value: Value,
        lane: usize,
        undefined: Undefined,
        cause: Cause,
    ) -> Undefined {
        let source = Source { site: context.site, thread: context.warp.thread(lane), cause };
        Undefined { origin: self.sources.add(source, context.row(value.low).unwrap_or(0)), ..undefined }
    }

    #[inline]
    fn set(&mut self, context: &Context<'_>, value: Value, lane: usize, undefined: Undefined) {
        for (slot, shift) in [(value.low, 0), (value.high, 32)] {
            if let Some(row) = slot.row().filter(|_| slot != Slot::SINK) {
                let bits = context.function.code.row_facts[row].bits;
                self.registers_of(context.warp).set(
                    context.base as usize + row,
                    lane,
                    undefined.field(shift, bits.into()),
                );
            }
        }
    }

    #[inline(always)]
    fn clear(&mut self, context: &Context<'_>, slots: impl Iterator<Item = Slot>, mask: Mask) {
        let registers = self.registers_of(context.warp);
        slots.filter_map(|slot| context.row(slot)).for_each(|row| registers.clear(row, mask));
    }

    /// Before an operation runs for the `active` ones of some lanes.
    #[inline]
    pub(super) fn operation(
        &mut self,
        context: &Context<'_>,
        op: &Op,
        all: Mask,
        active: Mask,
        reported: &mut Reported,
    ) {
        if !self.follows(context.warp) {
            return;
        }
        let dataflow = &op.dataflow;
        let guard = op.guard.map_or(Value::ZERO, |guard| Value::narrow(guard.predicate));
        let unsure = self.lanes_of(context, guard) & all;
        let reading = dataflow.reads.iter().fold(0, |lanes, &value| lanes | self.lanes_of(context, value)) & active;
        if dataflow.flow == Flow::Uses {
            self.use_operand(context, guard, unsure, reported);
            if reading != 0 {
                dataflow.reads.iter().for_each(|&value| self.use_operand(context, value, reading, reported));
            }
        } else if unsure | reading != 0 {
            return self.compute(context, op, guard, [all, active], [unsure, reading]);
        }
        // The results of these come later, and may have the registers of their operands.
        let is_later = |control: &Control| matches!(control, Control::Call(_) | Control::Collective(_));
        if !matches!(&op.action, Action::Control(control) if is_later(control)) {
            self.clear(context, op.destinations(), active);
        }
        if dataflow.passes.is_empty() {
            self.clear(context, dataflow.last_reads.iter().copied(), all);
        }
    }

    /// `unsure` are the lanes whose guard is undefined, and `reading` those with an undefined operand.
    #[inline(never)]
    fn compute(&mut self, context: &Context<'_>, op: &Op, guard: Value, running: [Mask; 2], undefined: [Mask; 2]) {
        let [all, active] = running;
        let [unsure, reading] = undefined;
        let dataflow = &op.dataflow;
        let mut operands = std::mem::take(&mut self.operands);
        let mut results = std::mem::take(&mut self.results);
        operands.clear();
        for &value in &dataflow.reads {
            let mut operand = propagate::defined();
            lanes(self.lanes_of(context, value) & reading)
                .for_each(|lane| operand[lane] = self.get(context, value, lane));
            operands.push(operand);
        }
        results.clear();
        results.resize(dataflow.writes.len(), propagate::defined());
        if reading != 0 {
            self.propagation.run(context, op, &operands, reading, &mut results);
        }
        for lane in lanes(unsure) {
            let Undefined { origin, .. } = self.get(context, guard, lane);
            results
                .iter_mut()
                .for_each(|result| result[lane] = Undefined { bits: u64::MAX, origin: origin.computed_with() });
        }
        self.clear(context, dataflow.last_reads.iter().copied(), all);
        self.clear(context, op.destinations(), active);
        for (&value, result) in dataflow.writes.iter().zip(&results) {
            lanes(unsure | reading).for_each(|lane| self.set(context, value, lane, result[lane]));
        }
        self.operands = operands;
        self.results = results;
    }

    pub(super) fn contribute(
        &mut self,
        context: &Context<'_>,
        op: &Collective,
        exchange: &mut Exchange,
        mask: Mask,
        reported: &mut Reported,
    ) {
        let (used, passed) = op.inputs.split_at(op.used_inputs);
        used.iter().for_each(|&value| self.use_operand(context, value, mask, reported));
        for (index, &value) in (used.len()..).zip(passed) {
            for lane in lanes(self.lanes_of(context, value) & mask) {
                exchange.undefined_inputs.add(index, lane, self.get(context, value, lane));
            }
        }
    }

    pub(super) fn receive(&mut self, context: &Context<'_>, op: &Collective, exchange: &Exchange, mask: Mask) {
        for (index, &value) in op.outputs.iter().enumerate() {
            self.clear(context, value.registers(), mask);
            for lane in lanes(mask).filter(|_| exchange.undefined_outputs.any()) {
                let mut undefined = exchange.undefined_outputs.get(index, lane);
                if undefined.any() && undefined.origin == Origin::ABSENT_LANE {
                    undefined = self.caused_here(context, value, lane, undefined, Cause::AbsentLane);
                } else if undefined.any() && undefined.origin == Origin::UNWRITTEN_TENSOR {
                    undefined = self.caused_here(context, value, lane, undefined, Cause::UnwrittenTensorMemory);
                } else if op.computes {
                    undefined.origin = undefined.origin.computed_with();
                }
                self.set(context, value, lane, undefined);
            }
        }
    }

    /// Afterwards it counts as defined, so that one defect does not show again at each further use.
    #[inline]
    fn use_operand(&mut self, context: &Context<'_>, value: Value, mask: Mask, reported: &mut Reported) {
        let using = self.lanes_of(context, value) & mask;
        if using != 0 {
            for lane in lanes(using) {
                let undefined = self.get(context, value, lane);
                self.use_value(context, lane, undefined, reported);
            }
            self.clear(context, value.registers(), using);
        }
    }

    #[cold]
    pub(super) fn use_value(
        &mut self,
        context: &Context<'_>,
        lane: usize,
        undefined: Undefined,
        reported: &mut Reported,
    ) {
        if !undefined.any() {
            return;
        }
        let source = self.sources.table.get(undefined.origin);
        if reported.add(source.defect()) {
            let effect = Effect { site: context.site, thread: context.warp.thread(lane), result: None };
            context.grid.report(source.fault(context.grid, effect));
        }
    }
}
