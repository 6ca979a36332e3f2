//! The copies of `cp.async`, whose data arrives when the thread waits for it.

use super::{Access, Executor, Fallible, MemoryAccess, Purpose, Site};
use crate::memory::{AccessKind, Data, Space};

/// A thread with more copies under way has the oldest arrive.
const MOST_PENDING: usize = 1024;

/// A copy whose data has not arrived.
pub(super) struct PendingCopy {
    site: Site,
    /// How many groups the thread had committed.
    group: u64,
    to: u64,
    bytes: u32,
    data: Data,
}

impl Executor<'_> {
    /// Puts off a write to shared memory until the thread waits for it.
    pub(crate) fn copy_later(&mut self, lane: usize, to: u64, bytes: u32, data: Data) -> Fallible {
        let access = Access::plain(Space::Shared, AccessKind::Store, bytes);
        let (allocation, offset) = self.locate(lane, to, &access)?;
        let event = MemoryAccess::of_lane(&allocation, access, lane, offset);
        self.notify_access(&MemoryAccess { purpose: Purpose::Announce, ..event })?;
        self.cluster.watch.note_change();
        let copies = &self.warp.threads[lane].copies;
        if copies.len() == copies.capacity() {
            self.count_stack((copies.len().max(4) * size_of::<PendingCopy>()) as u64, lane)?;
        }
        let thread = &mut self.warp.threads[lane];
        thread.copies.push_back(PendingCopy { site: self.site, group: thread.committed_groups, to, bytes, data });
        let oldest = thread.copies[0].group;
        if thread.copies.len() > MOST_PENDING { self.complete_copies(lane, oldest + 1) } else { Ok(()) }
    }

    pub(crate) fn commit_copies(&mut self, lane: usize) {
        self.cluster.watch.note_change();
        self.warp.threads[lane].committed_groups += 1;
    }

    /// Has the data of all groups arrive, but for this many of the newest.
    pub(crate) fn wait_for_copies(&mut self, lane: usize, may_stay: u64) -> Fallible {
        self.complete_copies(lane, self.warp.threads[lane].committed_groups.saturating_sub(may_stay))
    }

    /// Has the data of a thread's first `groups` groups of copies arrive.
    pub(crate) fn complete_copies(&mut self, lane: usize, groups: u64) -> Fallible {
        let site = self.site;
        while self.warp.threads[lane].copies.front().is_some_and(|copy| copy.group < groups)
            && let Some(copy) = self.warp.threads[lane].copies.pop_front()
        {
            self.site = copy.site;
            self.write(lane, Space::Shared, copy.to, copy.bytes, &copy.data)?;
        }
        self.site = site;
        Ok(())
    }
}
