//! Loads and stores. The lanes that reach the same allocation are checked together, and then served in a tight loop.

use std::sync::atomic::Ordering::Relaxed;

use super::{Executor, Fallible, Held, MemoryAccess, Offsets, Origin, Purpose};
use crate::memory::{AccessKind, Allocation, Data, Space};
use crate::registers::{ALL_LANES, LANES, Mask, Row, Slot, Value, first_lane, lanes, mask_of, with_vectors};

/// How an atomic access or a fence orders memory.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// Whether it has acquire semantics.
    pub acquires: bool,
    /// Whether it has release semantics.
    pub releases: bool,
    /// Whether its scope is the GPU or the system, and not the block or the cluster.
    pub is_far: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) space: Space,
    pub(crate) kind: AccessKind,
    /// A power of two up to 32, to which the address must be aligned.
    pub(crate) bytes: u32,
    /// An access with one is atomic. A volatile one is relaxed.
    pub(crate) order: Option<Order>,
}

impl Access {
    pub(crate) fn plain(space: Space, kind: AccessKind, bytes: u32) -> Self {
        Self { space, kind, bytes, order: None }
    }
}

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
    /// Whether it is a load that only seeds a compare-and-swap loop, and so takes part in no race.
    pub(crate) is_seed: bool,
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
            purpose: if transfer.is_seed { Purpose::Seed } else { Purpose::Ordinary },
            origin: 0.into(),
        }
    }
}

impl<'a> Executor<'a> {
    #[inline]
    pub(crate) fn address(&self, address: Address, lane: usize) -> u64 {
        self.get(address.base, lane).wrapping_add(address.offset)
    }

    /// Locates the first lane, and takes along the others whose addresses are near enough to its.
    #[inline(always)]
    fn batch(&self, transfer: &Transfer, mask: Mask) -> Fallible<Batch<'a>> {
        let first = first_lane(mask);
        let access = &transfer.access;
        let (allocation, offset) = self.locate(first, self.address(transfer.address, first), access)?;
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
        Ok(Batch { allocation, lanes, offsets })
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

    pub(crate) fn load(&mut self, transfer: &Transfer, mask: Mask) -> Fallible {
        with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || {
                let mut left = mask;
                while left != 0 {
                    let batch = self.batch(transfer, left)?;
                    left &= !batch.lanes;
                    if transfer.access.order.is_some() {
                        self.load_atomically(transfer, &batch)?;
                    } else {
                        self.gather(transfer, &batch);
                        self.cluster.watch.note_read(&batch.allocation);
                        self.notify_access(&batch.event(transfer))?;
                    }
                }
                Ok(())
            },
        )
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
    fn load_atomically(&mut self, transfer: &Transfer, batch: &Batch<'_>) -> Fallible {
        for lane in lanes(batch.lanes) {
            let data = self.atomically(MemoryAccess { lanes: 1 << lane, ..batch.event(transfer) }, None)?;
            self.set_words(&transfer.words, lane, &data);
        }
        Ok(())
    }

    pub(crate) fn store(&mut self, transfer: &Transfer, mask: Mask) -> Fallible {
        with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || {
                let mut left = mask;
                while left != 0 {
                    let batch = self.batch(transfer, left)?;
                    left &= !batch.lanes;
                    if transfer.access.order.is_some() {
                        self.store_atomically(transfer, &batch)?;
                        continue;
                    }
                    if self.cluster.watch.is_on {
                        for lane in lanes(batch.lanes) {
                            let data = self.get_words(&transfer.words, lane);
                            self.watch_store(&batch.allocation, batch.offsets[lane], transfer.access.bytes, &data);
                        }
                    }
                    self.scatter(transfer, &batch);
                    self.notify_access(&batch.event(transfer))?;
                }
                Ok(())
            },
        )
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
    fn store_atomically(&mut self, transfer: &Transfer, batch: &Batch<'_>) -> Fallible {
        for lane in lanes(batch.lanes) {
            let mut data = self.get_words(&transfer.words, lane);
            data[0] &= low_bytes(transfer.access.bytes);
            self.atomically(MemoryAccess { lanes: 1 << lane, ..batch.event(transfer) }, Some(&|_| data))?;
        }
        self.end_atomics();
        Ok(())
    }

    /// Notes a store that is about to change memory, for the proof of a livelock.
    #[cold]
    fn watch_store(&mut self, allocation: &Allocation, offset: u32, bytes: u32, data: &[u32]) {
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

    /// One plain load of one lane, with the origin of its value.
    pub(crate) fn read(&mut self, lane: usize, space: Space, address: u64, bytes: u32) -> Fallible<(Data, Origin)> {
        self.read_for(Purpose::Ordinary, lane, space, address, bytes)
    }

    pub(crate) fn read_for(
        &mut self,
        purpose: Purpose,
        lane: usize,
        space: Space,
        address: u64,
        bytes: u32,
    ) -> Fallible<(Data, Origin)> {
        let access = Access::plain(space, AccessKind::Load, bytes);
        let (allocation, offset) = self.locate(lane, address, &access)?;
        let offset = offset + lane as u32 * allocation.lane_stride;
        let event = MemoryAccess { purpose, ..MemoryAccess::of_lane(&allocation, access, lane, offset) };
        self.cluster.watch.note_read(&allocation);
        self.notify_access(&event)?;
        Ok((allocation.read(offset, bytes), event.origin.get()))
    }

    /// One plain store of one lane.
    pub(crate) fn write(&mut self, lane: usize, space: Space, address: u64, bytes: u32, data: &[u32]) -> Fallible {
        let access = Access::plain(space, AccessKind::Store, bytes);
        let (allocation, offset) = self.locate(lane, address, &access)?;
        let offset = offset + lane as u32 * allocation.lane_stride;
        if self.cluster.watch.is_on {
            self.watch_store(&allocation, offset, bytes, data);
        }
        allocation.write(offset, bytes, data);
        self.notify_access(&MemoryAccess::of_lane(&allocation, access, lane, offset))
    }
}

/// The bits of a word that an access of this size has.
fn low_bytes(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes.min(4))
}
