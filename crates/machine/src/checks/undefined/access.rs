//! Undefined values on their way between registers and memory.

use super::UndefinedCheck;
use super::padding::follows_a_field;
use super::sources::{Cause, Source};
use crate::checks::race::Race;
use crate::checks::reported::{Defect, Reported};
use crate::exec::{Context, MemoryAccess, Update};
use crate::fault::Byte;
use crate::memory::{AccessKind, Object, Origin, PAGE_WORDS, Space, Undefined, bits_of_bytes, touched};
use crate::registers::{Mask, Value, lanes};

impl UndefinedCheck {
    /// Takes the races of a read out of the list, since its value stands for them.
    #[inline]
    pub(in crate::checks) fn access(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        races: &mut Vec<Race>,
        reported: &mut Reported,
    ) {
        let in_memory = if event.allocation.is_defined() { 0 } else { lanes_at_undefined_words(event) };
        match event.access.kind {
            AccessKind::Load => {
                let mask = if races.is_empty() && !may_overhang(event) { in_memory } else { event.lanes };
                lanes(mask).for_each(|lane| self.load(context, event, lane, races, reported));
                races.retain(|race| race.index.is_none());
            }
            AccessKind::Store => {
                let in_words = if event.undefined.iter().any(|word| word.get().any()) { event.lanes } else { 0 };
                let in_registers = event.registers.iter().map(|&slot| self.lanes_of(context, Value::narrow(slot)));
                let mask = in_registers.fold(in_memory | in_words, |all, lanes| all | lanes) & event.lanes;
                lanes(mask).for_each(|lane| self.store(context, event, lane));
            }
            AccessKind::Atomic => {
                let mask = if may_overhang(event) { event.lanes } else { in_memory };
                lanes(mask).for_each(|lane| self.update(context, event, lane, reported));
            }
        }
    }

    fn load(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
        races: &[Race],
        reported: &Reported,
    ) {
        let offset = event.offset(lane);
        let thread = context.warp.thread(lane);
        for (index, (word, bytes)) in touched(offset, event.access.bytes).enumerate() {
            let mut undefined = self.in_memory(context, event, lane, word, bytes, reported);
            undefined = undefined.or(self.overhang(context, event, lane, word, bytes, reported));
            for race in races.iter().filter(|race| race.lane == lane && race.index == Some(index)) {
                let source = Source { site: context.site, thread, cause: Cause::Race(race.clone()) };
                if !reported.has(source.defect()) {
                    undefined =
                        undefined.or(Undefined { bits: race.bits().into(), origin: self.sources.add(source, word) });
                }
            }
            self.deliver(context, event, lane, index, undefined);
        }
    }

    /// Of some bytes of a word that is being read, those outside the allocation. What stands for an atomic on a part of
    /// the word compares them only with themselves.
    fn overhang(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
        word: usize,
        bytes: u8,
        reported: &Reported,
    ) -> Undefined {
        let outside = bytes & !bytes_inside(event, lane, word);
        if outside == 0 || event.may_be_widened() || reported.has(Defect::Overhang(context.site)) {
            return Undefined::default();
        }
        let byte = byte_at(event, lane, event.offset(lane));
        let source = Source {
            site: context.site,
            thread: context.warp.thread(lane),
            cause: Cause::Overhang(byte, event.access),
        };
        Undefined { bits: bits_of_bytes(outside).into(), origin: self.sources.add(source, word) }
    }

    /// What is undefined of some bytes of a word that is being read.
    #[inline]
    fn in_memory(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
        word: usize,
        bytes: u8,
        reported: &Reported,
    ) -> Undefined {
        let state = event.allocation.undefined(word);
        if !state.any() {
            return state;
        }
        let bits = u64::from(bits_of_bytes(bytes & bytes_inside(event, lane, word)));
        let undefined = state.field(0, bits);
        // A loop on a whole word that stands for an atomic on a part compares the rest only with itself.
        let is_swap = event.change.is_none_or(|change| change.update == Update::CompareAndSwap);
        let is_beside_the_part = event.may_be_widened() && is_swap && undefined.bits != bits;
        // Cooperative groups set up their barriers in the reserved part one bit at a time.
        if !undefined.any() || is_beside_the_part || event.allocation.extent.object == Object::ReservedShared {
            return Undefined::default();
        }
        if undefined.origin != Origin::UNWRITTEN {
            return Undefined { origin: undefined.origin.as_padding(false), ..undefined };
        }
        if reported.has(Defect::Unwritten(context.site)) {
            return Undefined::default();
        }
        let byte = byte_at(event, lane, 4 * word as u32 + undefined.bits.trailing_zeros() / 8);
        let source = Source { site: context.site, thread: context.warp.thread(lane), cause: Cause::Unwritten(byte) };
        Undefined { origin: self.sources.add(source, word), ..undefined }
    }

    /// Gives a word of a read to whatever takes it.
    #[inline]
    fn deliver(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
        index: usize,
        undefined: Undefined,
    ) {
        let undefined = undefined.field(event.offset(lane) % 4 * 8, u64::MAX);
        match (event.registers.get(index), event.undefined.get(index)) {
            (Some(&slot), _) if undefined.any() => self.set(context, Value::narrow(slot), lane, undefined),
            (None, Some(word)) => word.set(undefined),
            _ => {}
        }
    }

    fn store(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize) {
        let offset = event.offset(lane);
        let mut words = [Undefined::default(); 8];
        for (index, (word, bytes)) in touched(offset, event.access.bytes).enumerate() {
            let given = match event.registers.get(index) {
                Some(&slot) => self.get(context, Value::narrow(slot), lane),
                None => event.undefined.get(index).map(std::cell::Cell::get).unwrap_or_default(),
            };
            words[index] = given;
            let mut undefined = given.shifted_left(offset % 4 * 8);
            if given.any() {
                undefined.origin = given.origin.as_padding(follows_a_field(event, &words, index));
            }
            self.set_in_memory(event, word, bytes, undefined);
        }
    }

    /// A read-modify-write, whose operands have been used.
    fn update(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize, reported: &mut Reported) {
        let Some(change) = event.change else { return };
        let offset = event.offset(lane);
        for (index, (word, bytes)) in touched(offset, event.access.bytes).enumerate() {
            let old = self.in_memory(context, event, lane, word, bytes, reported);
            let kept = (change.kept_bits >> (32 * (index % 2)) & u64::from(u32::MAX)) << (offset % 4 * 8);
            let new = match change.update {
                Update::Combine => Undefined { origin: old.origin.computed_with(), ..old.spread_over(u64::MAX) },
                Update::Exchange | Update::Bitwise => old.field(0, kept),
                Update::CompareAndSwap => {
                    self.use_value(context, lane, old, reported);
                    Undefined::default()
                }
            };
            let is_part = event.may_be_widened() && change.update == Update::CompareAndSwap && !old.any();
            self.set_in_memory(event, word, if is_part { change.changed_bytes } else { bytes }, new);
            let outside = self.overhang(context, event, lane, word, bytes, reported);
            self.deliver(context, event, lane, index, old.or(outside));
        }
    }

    #[inline]
    fn set_in_memory(&mut self, event: &MemoryAccess<'_>, word: usize, bytes: u8, undefined: Undefined) {
        let allocation = event.allocation;
        let bits = bits_of_bytes(bytes);
        let undefined = undefined.field(0, bits.into());
        allocation.set_undefined(word, bits, undefined, &self.launch.usage);
        if undefined.any() && allocation.extent.space == Space::Global {
            let page = (allocation.extent.start, word / PAGE_WORDS);
            if self.last_page.replace(page) != Some(page) {
                self.launch.note(page);
            }
        }
    }
}

fn lanes_at_undefined_words(event: &MemoryAccess<'_>) -> Mask {
    let mut is_undefined = event.allocation.undefined_words();
    let mut is_at_one = |lane| touched(event.offset(lane), event.access.bytes).any(|(word, _)| is_undefined(word));
    lanes(event.lanes).fold(0, |mask, lane| mask | Mask::from(is_at_one(lane)) << lane)
}

/// Whether the ends of the allocation let an aligned access reach past them.
#[inline]
fn may_overhang(event: &MemoryAccess<'_>) -> bool {
    let extent = &event.allocation.extent;
    (extent.start | extent.bytes) & u64::from(event.access.bytes - 1) != 0
}

/// The byte at an offset that counts the lane's stride.
fn byte_at(event: &MemoryAccess<'_>, lane: usize, offset: u32) -> Byte {
    Byte { extent: event.allocation.extent.clone(), address: address_of(event, lane, offset) }
}

#[inline]
fn address_of(event: &MemoryAccess<'_>, lane: usize, offset: u32) -> u64 {
    event.allocation.base() + u64::from(offset - lane as u32 * event.allocation.lane_stride)
}

/// A bit for each byte of a word that belongs to the allocation.
#[inline]
fn bytes_inside(event: &MemoryAccess<'_>, lane: usize, word: usize) -> u8 {
    let extent = &event.allocation.extent;
    let address = address_of(event, lane, 4 * word as u32);
    let before = extent.start.saturating_sub(address).min(4);
    let up_to = extent.end().saturating_sub(address).min(4);
    ((1 << up_to) - 1) & !((1 << before) - 1)
}
