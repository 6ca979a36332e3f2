//! Loads and stores. The lanes that reach the same allocation are checked together, and then served in a tight loop.

use std::sync::atomic::Ordering::Relaxed;

use super::locate::Held;
use super::{Executor, Fallible, Order};
use crate::machine::memory::{Allocation, Data, Space};
use crate::machine::registers::{ALL_LANES, LANES, Mask, Row, Slot, Value, first_lane, lanes, mask_of, with_vectors};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy)]
pub(in crate::machine) struct Access {
    pub(in crate::machine) space: Space,
    pub(in crate::machine) kind: AccessKind,
    /// A power of two up to 32, to which the address must be aligned.
    pub(in crate::machine) bytes: u32,
    /// An access with one is atomic. A volatile one is relaxed.
    pub(in crate::machine) order: Option<Order>,
}

impl Access {
    pub(in crate::machine) fn plain(space: Space, kind: AccessKind, bytes: u32) -> Self {
        Self { space, kind, bytes, order: None }
    }
}

#[derive(Clone, Copy)]
pub(in crate::machine) struct Address {
    pub(in crate::machine) base: Value,
    pub(in crate::machine) offset: u64,
}

/// A load or a store.
pub(in crate::machine) struct Transfer {
    pub(in crate::machine) access: Access,
    pub(in crate::machine) address: Address,
    /// A row for each word. An access of under four bytes has the low bits of one.
    pub(in crate::machine) words: Vec<Slot>,
    /// Whether it is a load that only seeds a compare-and-swap loop, and so takes part in no race.
    pub(in crate::machine) is_seed: bool,
}

/// Lanes whose accesses all lie in one allocation.
struct Batch<'a> {
    allocation: Held<'a>,
    lanes: Mask,
    offsets: Row,
}

impl Batch<'_> {
    /// Of neighbouring lanes that read the same address, the first and the last stand for all.
    #[inline(always)]
    fn ends_of_runs(&self) -> Mask {
        let as_next = mask_of(|lane| self.offsets[lane] == self.offsets[(lane + 1) % LANES]) & self.lanes >> 1;
        self.lanes & !(as_next & (as_next & self.lanes) << 1)
    }
}

impl<'a> Executor<'a> {
    #[inline]
    pub(in crate::machine) fn address(&self, address: Address, lane: usize) -> u64 {
        self.get(address.base, lane).wrapping_add(address.offset)
    }

    /// Locates the first lane, and takes along the others whose addresses are near enough to its.
    #[inline(always)]
    fn batch(&self, transfer: &Transfer, mask: Mask) -> Fallible<Batch<'a>> {
        let (first, access) = (first_lane(mask), &transfer.access);
        let (allocation, offset) = self.locate(first, self.address(transfer.address, first), access)?;
        let reach = allocation.reach(access.bytes, access.kind == AccessKind::Load).unwrap_or(offset..=offset);
        let (low, high) = (self.frame().row(transfer.address.base.low), self.frame().row(transfer.address.base.high));
        // The low half alone tells the offset, unless it wraps around within the allocation.
        let (origin, wraps) = low[first].overflowing_sub(offset);
        let wraps = wraps || origin.checked_add(*reach.end()).is_none();
        let (lowest, span, stride) = (*reach.start(), reach.end() - reach.start(), allocation.lane_stride);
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

    pub(in crate::machine) fn load(&mut self, transfer: &Transfer, mask: Mask) -> Fallible {
        with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || {
                let mut left = mask;
                while left != 0 {
                    let batch = self.batch(transfer, left)?;
                    left &= !batch.lanes;
                    if self.needs_care(&batch.allocation, &transfer.access) {
                        self.load_with_care(transfer, &batch);
                    } else {
                        self.gather(transfer, &batch);
                    }
                }
                Ok(())
            },
        )
    }

    /// Whether an access takes more than moving its bytes.
    #[inline(always)]
    fn needs_care(&self, allocation: &Allocation, access: &Access) -> bool {
        allocation.shadow.is_some() || access.order.is_some() || !self.warp.origins.is_empty()
    }

    #[inline(always)]
    fn gather(&mut self, transfer: &Transfer, batch: &Batch<'_>) {
        let (offsets, bytes) = (&batch.offsets, transfer.access.bytes);
        for (index, &slot) in transfer.words.iter().enumerate() {
            let (words, mut row) = (&batch.allocation.words[index..], [0; LANES]);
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

    #[inline(always)]
    fn load_with_care(&mut self, transfer: &Transfer, batch: &Batch<'_>) {
        let (allocation, access) = (&*batch.allocation, &transfer.access);
        if access.order.is_none() {
            self.gather(transfer, batch);
            let ends = batch.ends_of_runs();
            if !transfer.is_seed {
                self.check_races(ends, allocation, |lane| batch.offsets[lane], access, 0xf);
            }
            let is_unwritten = |lane| allocation.is_unwritten(batch.offsets[lane], access.bytes);
            if self.warp.origins.is_empty() && !lanes(ends).any(is_unwritten) {
                return;
            }
        }
        for lane in lanes(batch.lanes) {
            let offset = batch.offsets[lane];
            if access.order.is_some() {
                let data = self.atomically(lane, allocation, offset, access, None);
                self.set_words(&transfer.words, lane, &data);
            }
            if allocation.lane_stride != 0 && !self.warp.origins.is_empty() {
                for (word, &slot) in (offset as usize / 4..).zip(&transfer.words) {
                    self.set_origin(Value::narrow(slot), lane, allocation.origin(word).load(Relaxed));
                }
            } else if let Some(origin) = self.origin_in(lane, allocation, offset, access.bytes) {
                transfer.words.iter().for_each(|&slot| self.set_origin(Value::narrow(slot), lane, origin));
            }
        }
    }

    pub(in crate::machine) fn store(&mut self, transfer: &Transfer, mask: Mask) -> Fallible {
        with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || {
                let mut left = mask;
                while left != 0 {
                    let batch = self.batch(transfer, left)?;
                    left &= !batch.lanes;
                    if self.needs_care(&batch.allocation, &transfer.access) {
                        self.store_with_care(transfer, &batch);
                    } else {
                        self.scatter(transfer, &batch);
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn scatter(&self, transfer: &Transfer, batch: &Batch<'_>) {
        let (allocation, bytes) = (&*batch.allocation, transfer.access.bytes);
        for (index, &slot) in transfer.words.iter().enumerate() {
            let (words, row) = (&allocation.words[index..], self.frame().row(slot));
            if bytes < 4 {
                lanes(batch.lanes).for_each(|lane| allocation.write(batch.offsets[lane], bytes, &[row[lane]]));
            } else {
                lanes(batch.lanes).for_each(|lane| words[batch.offsets[lane] as usize / 4].store(row[lane], Relaxed));
            }
        }
    }

    /// Of lanes that store one value to one address, the first stands for all. Triton's reductions end so.
    fn writers(&self, transfer: &Transfer, batch: &Batch<'_>) -> Mask {
        if mask_of(|lane| lane == 0 || batch.offsets[lane - 1] < batch.offsets[lane]) == ALL_LANES {
            return batch.lanes;
        }
        lanes(batch.lanes).fold(batch.lanes, |writers, first| {
            let rows = transfer.words.iter().map(|&slot| self.frame().row(slot)).chain([&batch.offsets]);
            let same = rows.fold(ALL_LANES, |same, row| same & mask_of(|lane| row[lane] == row[first]));
            writers & !(same & (ALL_LANES << first) << 1)
        })
    }

    #[inline(never)]
    fn store_with_care(&mut self, transfer: &Transfer, batch: &Batch<'_>) {
        let (allocation, access) = (&*batch.allocation, &transfer.access);
        if access.order.is_none() {
            self.scatter(transfer, batch);
            let writers =
                if allocation.extent.space == Space::Shared { self.writers(transfer, batch) } else { batch.lanes };
            self.check_races(writers, allocation, |lane| batch.offsets[lane], access, 0xf);
        }
        for lane in lanes(batch.lanes) {
            let offset = batch.offsets[lane];
            if access.order.is_some() {
                let data = self.get_words(&transfer.words, lane);
                self.atomically(lane, allocation, offset, access, Some((&|_| data, false)));
            }
            allocation.mark_written(offset, access.bytes);
            if !self.warp.origins.is_empty() {
                self.store_origins(lane, allocation, offset, &transfer.words);
            }
        }
        self.cluster.now += u64::from(access.order.is_some());
    }

    pub(in crate::machine) fn get_words(&self, slots: &[Slot], lane: usize) -> Data {
        let mut data = Data::default();
        data.iter_mut().zip(slots).for_each(|(word, &slot)| *word = self.frame().row(slot)[lane]);
        data
    }

    pub(in crate::machine) fn set_words(&mut self, slots: &[Slot], lane: usize, data: &Data) {
        slots.iter().zip(data).for_each(|(&slot, &word)| self.set(Value::narrow(slot), lane, word.into()));
    }

    /// One plain load of one lane, with the origin of its value if that is unwritten memory.
    pub(in crate::machine) fn read(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        bytes: u32,
    ) -> Fallible<(Data, u32)> {
        let access = Access::plain(space, AccessKind::Load, bytes);
        let (allocation, offset) = self.locate(lane, address, &access)?;
        let offset = offset + lane as u32 * allocation.lane_stride;
        self.check_race(lane, &allocation, offset, &access, 0xf);
        Ok((allocation.read(offset, bytes), self.origin_in(lane, &allocation, offset, bytes).unwrap_or(0)))
    }

    /// One plain store of one lane. Without data, it is only checked.
    pub(in crate::machine) fn write(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        bytes: u32,
        data: Option<&[u32]>,
    ) -> Fallible {
        let access = Access::plain(space, AccessKind::Store, bytes);
        let (allocation, offset) = self.locate(lane, address, &access)?;
        let offset = offset + lane as u32 * allocation.lane_stride;
        self.check_race(lane, &allocation, offset, &access, 0xf);
        if let Some(data) = data {
            allocation.write(offset, bytes, data);
            allocation.mark_written(offset, bytes);
        }
        Ok(())
    }

    /// Puts off a write to shared memory until the thread waits for it.
    pub(in crate::machine) fn copy_later(&mut self, lane: usize, to: u64, bytes: u32, data: Data) -> Fallible {
        /// A thread with more copies under way has the oldest arrive.
        const MOST_PENDING: usize = 1024;
        self.write(lane, Space::Shared, to, bytes, None)?;
        let copies = &self.warp.threads[lane].copies;
        if copies.len() == copies.capacity() {
            self.count_stack((copies.len().max(4) * size_of::<super::PendingCopy>()) as u64, lane)?;
        }
        let thread = &mut self.warp.threads[lane];
        thread.copies.push_back(super::PendingCopy { pc: self.pc, group: thread.committed_groups, to, bytes, data });
        let oldest = thread.copies[0].group;
        if thread.copies.len() > MOST_PENDING { self.complete_copies(lane, oldest + 1) } else { Ok(()) }
    }

    /// Has the data of a thread's first `groups` groups of copies arrive.
    pub(in crate::machine) fn complete_copies(&mut self, lane: usize, groups: u64) -> Fallible {
        let pc = self.pc;
        while self.warp.threads[lane].copies.front().is_some_and(|copy| copy.group < groups)
            && let Some(copy) = self.warp.threads[lane].copies.pop_front()
        {
            self.pc = copy.pc;
            self.write(lane, Space::Shared, copy.to, copy.bytes, Some(&copy.data))?;
        }
        self.pc = pc;
        Ok(())
    }
}
