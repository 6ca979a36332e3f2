//! Strong accesses. Those to global memory hold a lock, so that observers see them in the order in which they happen.

use std::sync::MutexGuard;

use super::observer::announce;
use super::state::Polling;
use super::stray::Located;
use super::warp::Poll;
use super::{Access, Change, Executor, Fallible, MemoryAccess, Synchronisation, Update};
use crate::memory::{Allocation, Data, Space};
use crate::registers::{LANES, Mask, Slot, first_lane, lanes};

impl<'a> Executor<'a> {
    /// The order in which the lanes of one instruction take effect.
    #[inline]
    pub(crate) fn in_any_order(&self, mask: Mask) -> impl Iterator<Item = usize> + use<> {
        let first = self.grid.schedule.as_ref().map_or(0, |schedule| schedule.below(LANES));
        lanes(mask.rotate_right(first as u32)).map(move |lane| (lane + first) % LANES)
    }

    /// A read-modify-write of one lane. The old value goes into the registers.
    pub(crate) fn update(
        &mut self,
        lane: usize,
        address: u64,
        access: Access,
        update: Update,
        registers: &[Slot],
        change: &dyn Fn(Data) -> Data,
    ) -> Fallible {
        let mut old = Data::default();
        if let Located::At(allocation, offset) = self.locate(lane, address, &access)? {
            let event = MemoryAccess { registers, ..MemoryAccess::of_lane(&allocation, access, lane, offset) };
            old = self.write_strongly(event, Some(update), change)?;
            self.check_overhang(lane, address, &event, &old, change);
        }
        self.set_words(registers, lane, &old);
        Ok(())
    }

    /// For one lane.
    pub(crate) fn load_strongly(&mut self, event: &MemoryAccess<'_>) -> Fallible<Data> {
        let lane = first_lane(event.lanes);
        let offset = event.offset(lane);
        let _lock = self.lock(event.allocation, offset);
        self.notify_access(event)?;
        let stale = self.stale_value(event, lane);
        let data = stale.unwrap_or_else(|| event.allocation.read(offset, event.access.bytes));
        self.note_strong_read(event, &data, false);
        Ok(data)
    }

    /// A store of one lane, or with an update a read-modify-write. Returns the old value.
    pub(crate) fn write_strongly(
        &mut self,
        event: MemoryAccess<'_>,
        update: Option<Update>,
        change: &dyn Fn(Data) -> Data,
    ) -> Fallible<Data> {
        let MemoryAccess { allocation, access, .. } = event;
        let offset = event.offset(first_lane(event.lanes));
        let _lock = self.lock(allocation, offset);
        let mut old = allocation.read(offset, access.bytes);
        let mut new = change(old);
        if !self.observers.is_empty() {
            let change = update.map(|update| describe(update, &old, &new, change));
            self.notify_access(&MemoryAccess { data: &new, change, ..event })?;
        }
        if self.is_announcing {
            return Ok(old);
        }
        if access.bytes <= 4 {
            // A weak store takes no lock, and must not get lost.
            let seen = old[0];
            let merge = |word| if word == seen { new[0] } else { change([word, 0, 0, 0, 0, 0, 0, 0])[0] };
            old[0] = allocation.update_word(offset, access.bytes, merge);
            new[0] = merge(old[0]);
        } else {
            allocation.write(offset, access.bytes, &new);
        }
        if new != old {
            self.warp.has_signalled = true;
            self.cluster.watch.note_write(allocation);
        }
        if update.is_some() {
            self.note_strong_read(&event, &old, new != old);
        }
        Ok(old)
    }

    fn lock(&self, allocation: &Allocation, offset: u32) -> Option<MutexGuard<'a, ()>> {
        let memory = self.grid.memory;
        (allocation.extent.space == Space::Global).then(|| memory.lock_stripe(allocation.base() + u64::from(offset)))
    }

    /// For telling a loop that waits from one that works. An update that changes memory is work.
    fn note_strong_read(&mut self, event: &MemoryAccess<'_>, data: &Data, has_changed: bool) {
        let allocation = event.allocation;
        let space = allocation.extent.space;
        if !matches!(space, Space::Global | Space::Shared) {
            return;
        }
        if !has_changed {
            let lane = first_lane(event.lanes);
            let address = allocation.base() + u64::from(event.offset(lane));
            let shared_number = (space == Space::Shared).then_some(allocation.shared_number);
            self.warp.threads[lane].last_poll =
                Some(Poll { site: self.site, address, shared_number, is_mbarrier: false });
            self.warp.polls.note(address, first_bits(data));
        }
        self.cluster.watch.note_read(allocation);
        if space == Space::Global {
            self.cluster.polling = self.cluster.polling.max(Polling::Perhaps);
        }
    }

    /// Must follow the strong writes of an instruction.
    pub(crate) fn end_atomics(&mut self) {
        announce(self.observers, &Synchronisation::AtomicsEnded);
    }
}

fn first_bits(data: &Data) -> u64 {
    u64::from(data[0]) | u64::from(data[1]) << 32
}

fn describe(update: Update, old: &Data, new: &Data, change: &dyn Fn(Data) -> Data) -> Change {
    let differences = (old[0] ^ new[0]).to_le_bytes();
    let changed_bytes = (0..4).fold(0, |mask, byte| mask | u8::from(differences[byte] != 0) << byte);
    let kept_bits = match update {
        Update::Combine => u64::MAX,
        Update::Exchange => 0,
        Update::Bitwise => first_bits(&change([0; 8])) ^ first_bits(&change([u32::MAX; 8])),
        Update::CompareAndSwap if old == new => u64::MAX,
        Update::CompareAndSwap => 0,
    };
    Change { update, changed_bytes, kept_bits }
}
