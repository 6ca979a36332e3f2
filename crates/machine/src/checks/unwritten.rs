//! Following values that were loaded from unwritten shared memory, to where one is used.
//!
//! Compilers load ahead and discard, so the load alone is no fault. A value is used once it decides a branch or an
//! address, or is stored where another thread could see it. Its origin is a number for the load and the lane.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::exec::{
    Collective, Context, Exchange, Fallible, Flow, Grid, MemoryAccess, Observer, Op, Origin, Purpose, Site, Warp,
};
use crate::fault::{Byte, FaultKind};
use crate::memory::{AccessKind, Allocation, Extent, Object, Share, Space, Usage, touched};
use crate::registers::{LANES, Mask, Row, Slot, Value, blend, lanes};

/// What an entry of a map takes, roughly.
const ENTRY_BYTES: u64 = 48;

/// The check for one cluster.
pub(super) struct UnwrittenCheck {
    /// By the number of the allocation.
    written: Vec<Option<Written>>,
    warps: Vec<Origins>,
    /// The loads that have a fault.
    reported: FxHashSet<Site>,
    /// The memory of `warps`.
    share: Share,
}

/// What has been written of one allocation.
struct Written {
    /// For each word, a bit for each byte.
    bytes: Vec<u8>,
    /// How many bytes have not been. At 0 there is nothing left to check.
    missing: u64,
}

/// The origins of the values of one warp.
#[derive(Default)]
struct Origins {
    /// Beside its registers. It is empty until a lane loads unwritten memory.
    rows: Vec<Row>,
    /// Of the words of local memory, by lane and address.
    spilled: BTreeMap<(usize, u64), Origin>,
    most_spilled: usize,
    /// What each origin has last read.
    loads: FxHashMap<Origin, Byte>,
}

impl Origins {
    fn of(&self, context: &Context<'_>, value: Value, lane: usize) -> Origin {
        let of = |slot: Slot| Some(self.rows.get(context.base as usize + slot.row()?)?[lane]);
        value.registers().filter_map(of).max().unwrap_or(0)
    }

    fn set(&mut self, context: &Context<'_>, value: Value, lane: usize, origin: Origin) {
        for row in value.registers().filter_map(Slot::row) {
            if let Some(origins) = self.rows.get_mut(context.base as usize + row) {
                origins[lane] = origin;
            }
        }
    }
}

impl Observer for UnwrittenCheck {
    fn start(&mut self, _: &Grid<'_>, warps: &[Warp]) {
        self.written.clear();
        self.warps.clear();
        self.warps.resize_with(warps.len(), Origins::default);
        self.share.release();
    }

    fn access(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>) -> Fallible {
        let space = event.allocation.extent.space;
        let is_store = event.access.kind == AccessKind::Store;
        // Cooperative groups set up their barriers in the reserved part one bit at a time, and look at no other bits.
        if space == Space::Shared && event.allocation.extent.object != Object::ReservedShared {
            self.access_shared(context, event);
        }
        if self.origins(context).rows.is_empty() {
            return Ok(());
        }
        // A store to local memory is only a spill. Any other uses its value.
        for lane in lanes(event.lanes) {
            if space == Space::Local {
                self.access_local(context, event, lane);
            } else if is_store {
                let origins = self.origins(context);
                let stored = event.registers.iter().map(|&slot| origins.of(context, Value::narrow(slot), lane)).max();
                self.use_value(context, lane, stored.unwrap_or(0));
            }
        }
        Ok(())
    }

    fn operation(&mut self, context: &Context<'_>, op: &Op, all: Mask, active: Mask) -> Fallible {
        if self.is_following(context) {
            self.follow(context, op, all, active);
        }
        Ok(())
    }

    fn copied(&mut self, context: &Context<'_>, to: usize, from: Option<usize>, lanes: Mask) {
        if self.is_following(context) {
            let rows = &mut self.origins(context).rows;
            let origins = from.map_or([0; LANES], |from| rows[from]);
            blend(&mut rows[to], &origins, lanes);
        }
    }

    fn local_allocated(&mut self, context: &Context<'_>, extent: &Extent, mask: Mask) {
        let spilled = &mut self.origins(context).spilled;
        for lane in lanes(mask) {
            while let Some((&stale, _)) = spilled.range((lane, extent.start / 4 * 4)..(lane, u64::MAX)).next() {
                spilled.remove(&stale);
            }
        }
    }

    fn contributed(&mut self, context: &Context<'_>, op: &Collective, exchange: &mut Exchange, mask: Mask) {
        for (index, &value) in op.inputs.iter().enumerate() {
            for lane in lanes(mask) {
                let origin = self.origins(context).of(context, value, lane);
                exchange.input_origins[index][lane] = origin;
                if index < op.used_inputs {
                    self.use_value(context, lane, origin);
                }
            }
        }
    }

    fn received(&mut self, context: &Context<'_>, op: &Collective, exchange: &Exchange, mask: Mask) {
        let origins = self.origins(context);
        for (index, &value) in op.outputs.iter().enumerate() {
            lanes(mask).for_each(|lane| origins.set(context, value, lane, exchange.output_origins[index][lane]));
        }
    }
}

impl UnwrittenCheck {
    pub(super) fn new(usage: &Usage) -> Self {
        Self { written: Vec::new(), warps: Vec::new(), reported: FxHashSet::default(), share: usage.share() }
    }

    #[inline]
    fn origins(&mut self, context: &Context<'_>) -> &mut Origins {
        &mut self.warps[context.warp.index as usize]
    }

    /// Whether the warp has loaded unwritten memory. If so, it then has origins for all its registers.
    fn is_following(&mut self, context: &Context<'_>) -> bool {
        let is_following = !self.origins(context).rows.is_empty();
        if is_following {
            self.cover_registers(context);
        }
        is_following
    }

    fn cover_registers(&mut self, context: &Context<'_>) {
        let rows = &mut self.warps[context.warp.index as usize].rows;
        if rows.len() < context.warp.registers.len() {
            self.share.add(((context.warp.registers.len() - rows.len()) * size_of::<Row>()) as u64);
            rows.resize(context.warp.registers.len(), [0; LANES]);
        }
    }

    fn written(&mut self, allocation: &Allocation) -> &mut Written {
        if self.written.len() <= allocation.shared_number {
            self.written.resize_with(allocation.shared_number + 1, || None);
        }
        let nothing = || Written { bytes: vec![0; allocation.words().len()], missing: allocation.extent.bytes };
        self.written[allocation.shared_number].get_or_insert_with(nothing)
    }

    fn access_shared(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>) {
        let written = self.written(event.allocation);
        if written.missing == 0 {
            return;
        }
        let words = |lane| touched(event.offset(lane), event.access.bytes);
        let mut unwritten = 0;
        if event.access.kind != AccessKind::Store {
            for lane in lanes(event.lanes) {
                unwritten |= Mask::from(words(lane).all(|(word, bytes)| written.bytes[word] & bytes == 0)) << lane;
            }
        }
        let is_store = event.access.kind == AccessKind::Store && event.purpose != Purpose::Announce;
        if is_store || event.purpose == Purpose::Exchange {
            for (word, bytes) in lanes(event.lanes).flat_map(words) {
                written.missing = written.missing.saturating_sub((bytes & !written.bytes[word]).count_ones().into());
                written.bytes[word] |= bytes;
            }
        }
        lanes(unwritten).for_each(|lane| self.load_unwritten(context, event, lane));
    }

    fn load_unwritten(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize) {
        let origin = (context.site.0 + 1) * LANES as u32 + lane as u32;
        let address = event.allocation.base() + u64::from(event.offset(lane));
        context.warp.follow();
        self.cover_registers(context);
        let origins = self.origins(context);
        origins.loads.insert(origin, Byte { extent: event.allocation.extent.clone(), address });
        event.registers.iter().for_each(|&slot| origins.set(context, Value::narrow(slot), lane, origin));
        event.origin.set(origin);
        if event.purpose == Purpose::Forward {
            self.use_value(context, lane, origin);
        }
    }

    fn access_local(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize) {
        let origins = &mut self.warps[context.warp.index as usize];
        let offset = event.offset(lane) - lane as u32 * event.allocation.lane_stride;
        let first = event.allocation.base() + u64::from(offset / 4 * 4);
        for (address, &slot) in (first..).step_by(4).zip(event.registers) {
            let register = Value::narrow(slot);
            if event.access.kind != AccessKind::Store {
                let origin = origins.spilled.get(&(lane, address)).copied();
                origins.set(context, register, lane, origin.unwrap_or(0));
                continue;
            }
            match origins.of(context, register, lane) {
                0 => origins.spilled.remove(&(lane, address)),
                origin => origins.spilled.insert((lane, address), origin),
            };
            if origins.spilled.len() > origins.most_spilled {
                origins.most_spilled += 1;
                self.share.add(ENTRY_BYTES);
            }
        }
    }

    /// Before an operation runs for the `active` ones of some lanes.
    fn follow(&mut self, context: &Context<'_>, op: &Op, all: Mask, active: Mask) {
        let reads = &op.dataflow.reads;
        let guard = op.guard.map(|guard| Value::narrow(guard.predicate));
        let row_of = |slot: Slot| Some(context.base as usize + slot.row()?);
        let rows = &mut self.origins(context).rows;
        let mut read_rows = reads.iter().chain(&guard).flat_map(|value| value.registers()).filter_map(row_of);
        if read_rows.all(|row| rows[row] == [0; LANES]) {
            for row in op.dataflow.writes.iter().flat_map(|value| value.registers()).filter_map(row_of) {
                blend(&mut rows[row], &[0; LANES], active);
            }
            return;
        }
        for (guard, lane) in guard.into_iter().flat_map(|guard| lanes(all).map(move |lane| (guard, lane))) {
            let origin = self.origins(context).of(context, guard, lane);
            self.use_value(context, lane, origin);
        }
        for lane in lanes(active) {
            let origins = self.origins(context);
            let of = |index: usize| origins.of(context, reads[index], lane);
            let value = |index: usize| context.frame().get(reads[index], lane);
            let greatest = (0..reads.len()).map(of).max().unwrap_or(0);
            let origin = match op.dataflow.flow {
                Flow::Uses => {
                    self.use_value(context, lane, greatest);
                    0
                }
                Flow::Computes | Flow::Time => greatest,
                Flow::Packs => {
                    (0..reads.len()).filter(|&index| reads[index].low.row().is_some()).map(of).min().unwrap_or(0)
                }
                Flow::Selects => of(2).max(of(usize::from(value(2) == 0))),
                Flow::Absorbs(by_truth) => {
                    let decides = |index| of(index) == 0 && (value(index) != 0) == by_truth;
                    if (0..reads.len()).any(decides) { 0 } else { greatest }
                }
            };
            let origins = self.origins(context);
            op.dataflow.writes.iter().for_each(|&value| origins.set(context, value, lane, origin));
        }
    }

    #[inline]
    fn use_value(&mut self, context: &Context<'_>, lane: usize, origin: Origin) {
        if origin != 0 {
            self.report(context, lane, origin);
        }
    }

    #[cold]
    fn report(&mut self, context: &Context<'_>, user: usize, origin: Origin) {
        let load = Site(origin / LANES as u32 - 1);
        let reader = origin as usize % LANES;
        if !self.reported.insert(load) {
            return;
        }
        let program = context.grid.program;
        let kind = FaultKind::UnwrittenShared {
            byte: self.origins(context).loads[&origin].clone(),
            used_at: program.span(context.site),
            user: (user != reader).then_some(user),
        };
        let mut fault = context.fault(reader, kind);
        fault.stack = Vec::from_iter(program.span(load));
        context.grid.report(*fault);
    }
}
