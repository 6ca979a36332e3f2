//! Atomic accesses. Those to global memory hold a lock, so that observers see them in the order in which they happen.

use super::observer::announce;
use super::state::Polling;
use super::warp::Poll;
use super::{Access, Executor, Fallible, MemoryAccess, Purpose, Synchronisation};
use crate::memory::{AccessKind, Data, Space};
use crate::registers::{Slot, first_lane};

/// What a read-modify-write does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Update {
    /// The new value depends on the old.
    Combine,
    /// It writes the bytes without regard to what they were.
    Exchange,
    /// LLVM may use it on a whole word to reach a part, so that the bytes that stay as they are do not count.
    MayBeWidened,
}

impl Executor<'_> {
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
        let (allocation, offset) = self.locate(lane, address, &access)?;
        let purpose = match update {
            Update::Exchange => Purpose::Exchange,
            Update::MayBeWidened if access.bytes == 4 => Purpose::Widened(0xf),
            _ => Purpose::Ordinary,
        };
        let event = MemoryAccess { registers, purpose, ..MemoryAccess::of_lane(&allocation, access, lane, offset) };
        let old = self.atomically(event, Some(change))?;
        self.set_words(registers, lane, &old);
        Ok(())
    }

    /// Reads for one lane, and with a change also writes, in one step. Returns the old value.
    pub(crate) fn atomically(
        &mut self,
        mut event: MemoryAccess<'_>,
        change: Option<&dyn Fn(Data) -> Data>,
    ) -> Fallible<Data> {
        let MemoryAccess { allocation, access, .. } = event;
        let lane = first_lane(event.lanes);
        let offset = event.offset(lane);
        let address = allocation.base() + u64::from(offset);
        let space = allocation.extent.space;
        let _lock = (space == Space::Global).then(|| self.grid.memory.lock_stripe(address));
        let mut old = allocation.read(offset, access.bytes);
        let mut has_changed = false;
        if let Some(change) = change {
            if access.bytes <= 4 {
                // A plain store takes no lock, and must not get lost.
                old[0] = allocation.update_word(offset, access.bytes, |old| change([old, 0, 0, 0, 0, 0, 0, 0])[0]);
            } else {
                allocation.write(offset, access.bytes, &change(old));
            }
            let new = change(old);
            has_changed = new != old;
            if has_changed {
                self.warp.has_signalled = true;
                self.cluster.watch.note_write(allocation);
            }
            if let Purpose::Widened(changed) = &mut event.purpose {
                *changed =
                    (0..4).fold(0, |mask, byte| mask | u8::from((new[0] ^ old[0]) >> (8 * byte) & 0xff != 0) << byte);
            }
        }
        if access.kind != AccessKind::Store && matches!(space, Space::Global | Space::Shared) {
            // An update that changes memory is work, even in a loop that waits.
            if !has_changed {
                let shared_number = (space == Space::Shared).then_some(allocation.shared_number);
                let poll = Poll { site: self.site, address, shared_number, is_mbarrier: false };
                self.warp.threads[lane].last_poll = Some(poll);
                self.warp.polls.note(address, u64::from(old[0]) ^ u64::from(old[1]) << 32);
            }
            self.cluster.watch.note_read(allocation);
            if space == Space::Global {
                self.cluster.polling = self.cluster.polling.max(Polling::Perhaps);
            }
        }
        self.notify_access(&event)?;
        Ok(old)
    }

    /// Must follow the atomic writes of an instruction.
    pub(crate) fn end_atomics(&mut self) {
        announce(self.observers, &Synchronisation::AtomicsEnded);
    }
}
