//! Following values that were loaded from unwritten shared memory, to where one is used.
//!
//! Compilers load ahead and discard, so the load alone is no fault. A value is used once it decides a branch or an
//! address, or is stored where another thread could see it. Its origin is a number for the load and the lane, and 0
//! for a proper value.

use std::sync::atomic::Ordering::Relaxed;

use super::locate::byte_of;
use super::{Executor, Flow, Guard};
use crate::diagnostic::Rule;
use crate::machine::memory::Allocation;
use crate::machine::registers::{LANES, Mask, Slot, Value, lanes};

impl Executor<'_> {
    /// The origin for a load by the current operation, if it reads unwritten memory.
    #[inline]
    pub(super) fn origin_in(&mut self, lane: usize, allocation: &Allocation, offset: u32, bytes: u32) -> Option<u32> {
        if !allocation.is_unwritten(offset, bytes) {
            return None;
        }
        let origin = (self.pc + 1) * LANES as u32 + lane as u32;
        self.warp.unwritten.insert(origin, (allocation.extent.clone(), allocation.base() + u64::from(offset)));
        self.warp.origins.resize(self.warp.registers.len(), [0; LANES]);
        Some(origin)
    }

    pub(super) fn origin(&self, value: Value, lane: usize) -> u32 {
        let of = |slot: Slot| Some(self.warp.origins.get(self.base as usize + slot.row()?)?[lane]);
        value.registers().filter_map(of).max().unwrap_or(0)
    }

    pub(in crate::machine) fn set_origin(&mut self, value: Value, lane: usize, origin: u32) {
        for row in value.registers().filter_map(Slot::row) {
            if let Some(origins) = self.warp.origins.get_mut(self.base as usize + row) {
                origins[lane] = origin;
            }
        }
    }

    /// Before the current operation runs for the `active` ones of some lanes.
    pub(super) fn follow_origins(&mut self, guard: Option<Guard>, all: Mask, active: Mask) {
        let dataflow = &self.grid.program.dataflow[self.pc as usize];
        let reads = &dataflow.reads;
        let mut any = 0;
        for slot in reads.iter().flat_map(|value| value.registers()).chain(guard.map(|guard| guard.predicate)) {
            let origins = slot.row().map_or(&[0; LANES], |row| &self.warp.origins[self.base as usize + row]);
            any |= origins.iter().fold(0, |any, origin| any | origin);
        }
        if any == 0 {
            for row in dataflow.writes.iter().flat_map(|value| value.registers()).filter_map(Slot::row) {
                crate::machine::registers::blend(&mut self.warp.origins[self.base as usize + row], &[0; LANES], active);
            }
            return;
        }
        if let Some(guard) = guard {
            lanes(all).for_each(|lane| self.use_origin(lane, self.origin(Value::narrow(guard.predicate), lane)));
        }
        for lane in lanes(active) {
            let of = |index: usize| self.origin(reads[index], lane);
            let greatest = (0..reads.len()).map(of).max().unwrap_or(0);
            let origin = match dataflow.flow {
                Flow::Uses => {
                    self.use_origin(lane, greatest);
                    0
                }
                Flow::Computes => greatest,
                Flow::Packs => {
                    (0..reads.len()).filter(|&index| reads[index].low.row().is_some()).map(of).min().unwrap_or(0)
                }
                Flow::Selects => of(2).max(of(usize::from(self.get(reads[2], lane) == 0))),
                Flow::Absorbs(by_truth) => {
                    let decides = |index| of(index) == 0 && (self.get(reads[index], lane) != 0) == by_truth;
                    if (0..reads.len()).any(decides) { 0 } else { greatest }
                }
            };
            dataflow.writes.iter().for_each(|&value| self.set_origin(value, lane, origin));
        }
    }

    /// A store to local memory is only a spill. Any other uses its value.
    pub(super) fn store_origins(&mut self, lane: usize, allocation: &Allocation, offset: u32, words: &[Slot]) {
        let origins = words.iter().map(|&slot| self.origin(Value::narrow(slot), lane));
        if allocation.lane_stride == 0 {
            self.use_origin(lane, origins.max().unwrap_or(0));
        } else {
            (offset as usize / 4..)
                .zip(origins)
                .for_each(|(word, origin)| allocation.origin(word).store(origin, Relaxed));
        }
    }

    #[inline]
    pub(in crate::machine) fn use_origin(&mut self, lane: usize, origin: u32) {
        if origin != 0 {
            self.report_use(lane, origin);
        }
    }

    #[cold]
    fn report_use(&mut self, user: usize, origin: u32) {
        let (pc, reader) = (origin / LANES as u32 - 1, origin as usize % LANES);
        if !self.cluster.reported.insert((pc, u32::MAX)) {
            return;
        }
        let (extent, address) = &self.warp.unwritten[&origin];
        let fact = format!("reads {}, which no thread has written, and the value is used", byte_of(extent, *address));
        let help = "shared memory starts with arbitrary contents: write it first, and put a barrier before the read";
        let label = if user == reader { "used here".to_owned() } else { format!("used here, by lane {user}") };
        let mut fault = self.fault(Rule::UnwrittenShared, reader, fact, help).with_label(self.pc, label);
        fault.finding.notes.insert(0, format!("the shared address is {address:#x}"));
        (fault.stack, fault.subject) = (vec![pc], extent.start);
        self.grid.report(*fault);
    }
}
