//! Barriers in shared memory. The state of one is its eight bytes, and each operation on it is atomic.

use super::{Access, Executor, Fallible, Order, Update};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Allocation, Data, Space};

/// The largest count of arrivals or of bytes.
const MOST: i64 = (1 << 20) - 1;
/// The two highest bits of a barrier that has been set up.
const VALID: u64 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Mbarrier {
    pub(crate) pending: i64,
    expected: i64,
    /// The bytes that are still to arrive. They may come before they are expected.
    pub(super) bytes: i64,
    pub(crate) is_odd_phase: bool,
}

impl Mbarrier {
    /// Of the state that an arrival has returned.
    pub(crate) fn of_token(bits: u64) -> Self {
        let field = |shift: u32, mask: i64| (bits >> shift) as i64 & mask;
        Self {
            pending: field(0, MOST),
            expected: field(20, MOST),
            bytes: field(40, 2 * MOST + 1) - MOST,
            is_odd_phase: field(61, 1) == 1,
        }
    }

    /// `None` if none has been set up there.
    pub(super) fn read(allocation: &Allocation, offset: u32) -> Option<Self> {
        let [low, high, ..] = allocation.read(offset, 8);
        let bits = u64::from(low) | u64::from(high) << 32;
        (bits >> 62 == VALID && allocation.extent.space == Space::Shared).then(|| Self::of_token(bits))
    }

    /// `None` if a count is out of its range.
    fn bits(self) -> Option<u64> {
        let fits =
            (0..=MOST).contains(&self.pending) && (0..=MOST).contains(&self.expected) && self.bytes.abs() <= MOST;
        let counts = self.pending | self.expected << 20 | (self.bytes + MOST) << 40;
        fits.then_some(counts as u64 | u64::from(self.is_odd_phase) << 61 | VALID << 62)
    }
}

/// What an operation adds to the counts, and how it orders memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct MbarrierChange {
    pub(crate) pending: i64,
    pub(crate) expected: i64,
    pub(crate) bytes: i64,
    pub(crate) releases: bool,
    pub(crate) acquires: bool,
}

fn data(bits: u64) -> Data {
    [bits as u32, (bits >> 32) as u32, 0, 0, 0, 0, 0, 0]
}

impl Executor<'_> {
    fn mbarrier(&self, lane: usize, space: Space, address: u64) -> Fallible<Mbarrier> {
        let (allocation, offset) = self.locate(lane, address, &Access::plain(space, AccessKind::Atomic, 8))?;
        Mbarrier::read(&allocation, offset).ok_or_else(|| {
            self.fault(lane, FaultKind::UninitialisedMbarrier { object: allocation.extent.object.clone() })
        })
    }

    pub(crate) fn initialise_mbarrier(&mut self, lane: usize, space: Space, address: u64, count: u64) -> Fallible {
        let state = Mbarrier { pending: count as i64, expected: count as i64, bytes: 0, is_odd_phase: false };
        let bits = state.bits().filter(|_| count > 0);
        let bits = bits.ok_or_else(|| self.fault(lane, FaultKind::InvalidMbarrierCount { count }))?;
        self.write(lane, space, address, 8, &data(bits))
    }

    /// Whether the phase with this parity has ended.
    pub(crate) fn test_mbarrier(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        is_odd_phase: bool,
        acquires: bool,
    ) -> Fallible<bool> {
        let is_over = self.mbarrier(lane, space, address)?.is_odd_phase != is_odd_phase;
        let change = MbarrierChange { acquires: is_over && acquires, ..MbarrierChange::default() };
        self.change_mbarrier(lane, space, address, change)?;
        self.warp.threads[lane].last_poll.iter_mut().for_each(|poll| poll.is_mbarrier = true);
        Ok(is_over)
    }

    /// Returns the state as it was.
    pub(crate) fn change_mbarrier(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        change: MbarrierChange,
    ) -> Fallible<u64> {
        let old = self.mbarrier(lane, space, address)?;
        let mut new = Mbarrier {
            pending: old.pending + change.pending,
            expected: old.expected + change.expected,
            bytes: old.bytes + change.bytes,
            ..old
        };
        if (new.pending, new.bytes) == (0, 0) && (change.pending, change.bytes) != (0, 0) {
            new = Mbarrier { pending: new.expected, is_odd_phase: !new.is_odd_phase, ..new };
        }
        let overflow = FaultKind::MbarrierOverflow { arrivals: new.pending, bytes: new.bytes };
        let bits = new.bits().ok_or_else(|| self.fault(lane, overflow))?;
        let order = Order { acquires: change.acquires, releases: change.releases, is_far: false };
        let access = Access { space, kind: AccessKind::Atomic, bytes: 8, order: Some(order) };
        self.update(lane, address, access, Update::Exchange, &[], &|_| data(bits))?;
        self.end_atomics();
        Ok(old.bits().unwrap_or(0))
    }
}
