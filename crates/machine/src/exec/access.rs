//! Loads and stores. The lanes that reach the same allocation are checked together, and then served in a tight loop.

use std::sync::atomic::Ordering::Relaxed;

use super::stray::Located;
use super::{Access, Executor, Fallible, Held, MemoryAccess, Offsets, Words};
use crate::memory::{AccessKind, Allocation, Data};
use crate::registers::{ALL_LANES, LANES, Mask, Row, Slot, Value, first_lane, lanes, mask_of, with_vectors};

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) base: Value,
    pub(crate) offset: u64,
}

/// A load or a store.
pub(crate) struct Transfer {
    pub(crate) access: Access,
    pub(crate) address: Address,
    /// A row for each word. An access of under four bytes has the low bits of one.
    pub(crate) words: Vec<Slot>,
    pub(crate) usage: Usage,
}

/// What the code does with the data of an access, as far as the decoder can tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// A bit for each byte that is loaded and never read.
    pub(crate) dead_bytes: u32,
    /// A bit for each word that is loaded ahead of a choice, so that some lanes may drop it.
    pub(crate) speculative_words: u8,
    /// Whether the next branch tests the value, as in a loop that polls.
    pub(crate) is_tested: bool,
    /// Whether the elements have 64 bits or more, and may so be whole structs with their padding.
    pub(crate) has_wide_elements: bool,
}

/// Lanes whose accesses all lie in one allocation.
struct Batch<'a> {
    allocation: Held<'a>,
    lanes: Mask,
    offsets: Row,
}

impl Batch<'_> {
    #[inline(always)]
    fn event<'e>(&'e self, transfer: &'e Transfer) -> MemoryAccess<'e> {
        MemoryAccess {
            allocation: &self.allocation,
            access: transfer.access,
            lanes: self.lanes,
            offsets: Offsets::Each(&self.offsets),
            registers: &transfer.words,
            data: &[],
            undefined: &[],
            usage: transfer.usage,
            change: None,
        }
    }
}

impl<'a> Executor<'a> {
    #[inline]
    pub(crate) fn address(&self, address: Address, lane: usize) -> u64 {
        self.get(address.base, lane).wrapping_add(address.offset)
    }

    /// Locates the first lane, and takes along the others whose addresses are near enough to its. There is none if that
    /// lane is at fault.
    #[inline(always)]
    fn batch(&self, transfer: &Transfer, mask: Mask) -> Option<Batch<'a>> {
        let first = first_lane(mask);
        let access = &transfer.access;
        let (allocation, offset) = self.find(first, self.address(transfer.address, first), access)?;
        let reach = allocation.reach(access.bytes, access.kind == AccessKind::Load).unwrap_or(offset..=offset);
        let low = self.frame().row(transfer.address.base.low);
        let high = self.frame().row(transfer.address.base.high);
        // The low half alone tells the offset, unless it wraps around within the allocation.
        let (origin, wraps) = low[first].overflowing_sub(offset);
        let wraps = wraps || origin.checked_add(*reach.end()).is_none();
        let lowest = *reach.start();
        let span = reach.end() - reach.start();
        let stride = allocation.lane_stride;
        let mut offsets = [0; LANES];
        for lane in 0..LANES {
            offsets[lane] = low[lane].wrapping_sub(origin);
        }
        let inside = mask_of(|lane| {
            let stray_bits = offsets[lane] & (access.bytes - 1) | high[lane] ^ high[first];
            (offsets[lane].wrapping_sub(lowest) <= span) & (stray_bits == 0)
        });
        if stride != 0 {
            (0..).zip(&mut offsets).for_each(|(lane, offset)| *offset = offset.wrapping_add(lane * stride));
        }
        let lanes = if wraps { 1 << first } else { inside & mask & self.sharers(&allocation, mask) };
        Some(Batch { allocation, lanes, offsets })
    }

    /// The lanes for which the address of an allocation names it.
    #[inline(always)]
    fn sharers(&self, allocation: &Allocation, mask: Mask) -> Mask {
        if allocation.lane_stride == 0 || mask.is_power_of_two() {
            return ALL_LANES;
        }
        // A lane that made the variable may since have returned, and made another.
        let first = &self.warp.threads[first_lane(mask)].locals;
        let index = first.partition_point(|each| each.variable.extent.start < allocation.extent.start);
        let has_it = |&lane: &usize| {
            self.warp.threads[lane].locals.get(index).is_some_and(|each| std::ptr::eq(&*each.variable, allocation))
        };
        lanes(mask).filter(has_it).fold(0, |sharers, lane| sharers | 1 << lane)
    }

    pub(super) fn load_or_store(&mut self, transfer: &Transfer, mask: Mask) -> Fallible {
        with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || {
                let mut left = mask;
                while left != 0 {
                    let Some(batch) = self.batch(transfer, left) else {
                        self.serve_stray(transfer, first_lane(left))?;
                        left &= left - 1;
                        continue;
                    };
                    left &= !batch.lanes;
                    self.serve(transfer, &batch)?;
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn serve(&mut self, transfer: &Transfer, batch: &Batch<'_>) -> Fallible {
        if transfer.access.order.is_some() {
            return self.serve_strongly(transfer, batch);
        }
        self.notify_access(&batch.event(transfer))?;
        if transfer.access.kind == AccessKind::Load {
            self.gather(transfer, batch);
            self.cluster.watch.note_read(&batch.allocation);
            if self.grid.schedule.is_some() {
                self.make_stale(transfer, batch);
            }
            return Ok(());
        }
        if self.cluster.watch.is_on {
            for lane in lanes(batch.lanes) {
                let data = self.get_words(&transfer.words, lane);
                self.watch_store(&batch.allocation, batch.offsets[lane], transfer.access.bytes, &data);
            }
        }
        self.scatter(transfer, batch);
        Ok(())
    }

    /// For a lane whose address is at fault.
    #[cold]
    fn serve_stray(&mut self, transfer: &Transfer, lane: usize) -> Fallible {
        let address = self.address(transfer.address, lane);
        let access = transfer.access;
        match self.locate(lane, address, &access)? {
            Located::At(allocation, offset) => {
                self.serve(transfer, &Batch { allocation, lanes: 1 << lane, offsets: [offset; LANES] })
            }
            _ if access.kind == AccessKind::Store => {
                self.write(lane, address, access, &Words::defined(self.get_words(&transfer.words, lane)))
            }
            _ => {
                let words = self.read(lane, address, access)?;
                self.set_words(&transfer.words, lane, &words.data);
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn gather(&mut self, transfer: &Transfer, batch: &Batch<'_>) {
        let offsets = &batch.offsets;
        let bytes = transfer.access.bytes;
        for (index, &slot) in transfer.words.iter().enumerate() {
            let words = &batch.allocation.words()[index..];
            let mut row = [0; LANES];
            if batch.lanes == ALL_LANES {
                for lane in 0..LANES {
                    row[lane] = words[offsets[lane] as usize / 4].load(Relaxed);
                }
            } else {
                lanes(batch.lanes).for_each(|lane| row[lane] = words[offsets[lane] as usize / 4].load(Relaxed));
            }
            if bytes < 4 {
                for lane in 0..LANES {
                    row[lane] = row[lane] >> (offsets[lane] % 4 * 8) & ((1 << (bytes * 8)) - 1);
                }
            }
            self.frame_mut().write(slot, &row, batch.lanes);
        }
    }

    #[inline(never)]
    fn make_stale(&mut self, transfer: &Transfer, batch: &Batch<'_>) {
        for lane in lanes(batch.lanes) {
            if let Some(data) = self.stale_value(&batch.event(transfer), lane) {
                self.set_words(&transfer.words, lane, &data);
            }
        }
    }

    /// What a load gives in the place of what memory holds.
    pub(super) fn stale_value(&mut self, event: &MemoryAccess<'_>, lane: usize) -> Option<Data> {
        self.grid.schedule.as_ref()?;
        let (observers, context) = self.audience();
        let data = observers.iter_mut().find_map(|observer| observer.stale_value(&context, event, lane))?;
        // A loop that polls will see the newer value in the end.
        self.note_change();
        Some(data)
    }

    #[inline(always)]
    fn scatter(&self, transfer: &Transfer, batch: &Batch<'_>) {
        let allocation = &*batch.allocation;
        let bytes = transfer.access.bytes;
        for (index, &slot) in transfer.words.iter().enumerate() {
            let words = &allocation.words()[index..];
            let row = self.frame().row(slot);
            if bytes < 4 {
                lanes(batch.lanes).for_each(|lane| allocation.write(batch.offsets[lane], bytes, &[row[lane]]));
            } else {
                lanes(batch.lanes).for_each(|lane| words[batch.offsets[lane] as usize / 4].store(row[lane], Relaxed));
            }
        }
    }

    #[inline(never)]
    fn serve_strongly(&mut self, transfer: &Transfer, batch: &Batch<'_>) -> Fallible {
        let is_load = transfer.access.kind == AccessKind::Load;
        for lane in self.in_any_order(batch.lanes) {
            let event = MemoryAccess { lanes: 1 << lane, ..batch.event(transfer) };
            if is_load {
                let data = self.load_strongly(&event)?;
                self.set_words(&transfer.words, lane, &data);
            } else {
                let mut data = self.get_words(&transfer.words, lane);
                data[0] &= low_bytes(transfer.access.bytes);
                self.write_strongly(event, None, &|_| data)?;
            }
        }
        if !is_load {
            self.end_atomics();
        }
        Ok(())
    }

    /// Notes a store that is about to change memory, for the proof of a livelock.
    #[cold]
    pub(super) fn watch_store(&mut self, allocation: &Allocation, offset: u32, bytes: u32, data: &[u32]) {
        let old = allocation.read(offset, bytes);
        let mut words = old.iter().zip(data).take(bytes.div_ceil(4) as usize);
        if words.any(|(old, new)| *old != new & low_bytes(bytes)) {
            self.cluster.watch.note_write(allocation);
        }
        // Another cluster may write the same place, after which this store would change it.
        self.cluster.watch.note_read(allocation);
    }

    pub(crate) fn get_words(&self, slots: &[Slot], lane: usize) -> Data {
        let mut data = Data::default();
        data.iter_mut().zip(slots).for_each(|(word, &slot)| *word = self.frame().row(slot)[lane]);
        data
    }

    pub(crate) fn set_words(&mut self, slots: &[Slot], lane: usize, data: &Data) {
        slots.iter().zip(data).for_each(|(&slot, &word)| self.set(Value::narrow(slot), lane, word.into()));
    }
}

/// The bits of a word that an access of this size has.
pub(super) fn low_bytes(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes.min(4))
}
