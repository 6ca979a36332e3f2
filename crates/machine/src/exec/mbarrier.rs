//! Barriers in shared memory. The state of one is its eight bytes, and each operation on it is atomic.

use super::observer::announce;
use super::{
    Access, Completion, Executor, Fallible, Held, Manner, MbarrierId, MemoryAccess, Order, SIGNAL_SLOTS, Signal,
    Synchronisation, Update, Words,
};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Allocation, Space, Undefined};
use crate::shape::Scope;

/// The largest count of arrivals or of bytes.
const MOST: i64 = (1 << 20) - 1;
/// The same for the arrivals of `.layout::v1`.
const MOST_OF_LAYOUT_V1: i64 = (1 << 9) - 1;
/// The two highest bits of a barrier that has been set up, for each layout.
const VALID: [u64; 2] = [1, 2];

#[derive(Clone, Copy)]
pub(crate) struct Mbarrier {
    pub(crate) pending: i64,
    expected: i64,
    /// The bytes that are still to arrive. They may come before they are expected.
    pub(super) bytes: i64,
    pub(crate) is_odd_phase: bool,
    /// Only `.layout::v1` has them.
    reports: Option<Reports>,
}

/// What copies have reported. It lies in the bits that the smaller counts of `.layout::v1` leave.
#[derive(Clone, Copy, Default)]
struct Reports {
    in_this_phase: bool,
    in_last_phase: bool,
    /// The conditional phase ends with each primary one that has no report.
    is_odd_conditional_phase: bool,
}

/// What a wait finds.
pub(crate) struct Waited {
    pub(crate) is_over: bool,
    pub(crate) has_report: bool,
}

impl Mbarrier {
    /// Of the state that an arrival has returned.
    pub(crate) fn of_token(bits: u64) -> Self {
        let field = |shift: u32, mask: i64| (bits >> shift) as i64 & mask;
        let reports = (bits >> 62 == VALID[1]).then(|| Reports {
            in_this_phase: field(37, 1) == 1,
            in_last_phase: field(38, 1) == 1,
            is_odd_conditional_phase: field(39, 1) == 1,
        });
        Self {
            pending: field(0, MOST),
            expected: field(20, if reports.is_some() { MOST_OF_LAYOUT_V1 } else { MOST }),
            bytes: field(40, 2 * MOST + 1) - MOST,
            is_odd_phase: field(61, 1) == 1,
            reports,
        }
    }

    /// `None` if none has been set up there.
    pub(super) fn read(allocation: &Allocation, offset: u32) -> Option<Self> {
        let [low, high, ..] = allocation.read(offset, 8);
        let bits = u64::from(low) | u64::from(high) << 32;
        (VALID.contains(&(bits >> 62)) && allocation.extent.space == Space::Shared).then(|| Self::of_token(bits))
    }

    /// `None` if a count is out of its range.
    fn bits(self) -> Option<u64> {
        let arrivals = 0..=if self.reports.is_some() { MOST_OF_LAYOUT_V1 } else { MOST };
        let fits = arrivals.contains(&self.pending) && arrivals.contains(&self.expected) && self.bytes.abs() <= MOST;
        let counts = self.pending | self.expected << 20 | (self.bytes + MOST) << 40;
        let reports = self.reports.unwrap_or_default();
        let flags = u64::from(reports.in_this_phase) << 37
            | u64::from(reports.in_last_phase) << 38
            | u64::from(reports.is_odd_conditional_phase) << 39
            | u64::from(self.is_odd_phase) << 61;
        fits.then_some(counts as u64 | flags | VALID[usize::from(self.reports.is_some())] << 62)
    }

    fn in_next_phase(self) -> Self {
        let reports = self.reports.map(|reports| Reports {
            in_this_phase: false,
            in_last_phase: reports.in_this_phase,
            is_odd_conditional_phase: reports.is_odd_conditional_phase == reports.in_this_phase,
        });
        Self { pending: self.expected, is_odd_phase: !self.is_odd_phase, reports, ..self }
    }
}

/// What an operation adds to the counts, and what it hands to those that wait.
#[derive(Clone, Copy, Default)]
pub(crate) struct MbarrierChange {
    pub(crate) pending: i64,
    pub(crate) expected: i64,
    pub(crate) bytes: i64,
    pub(crate) signal: Option<Signal>,
}

/// An mbarrier that has been set up.
struct Found<'a> {
    allocation: Held<'a>,
    offset: u32,
    state: Mbarrier,
}

impl Found<'_> {
    fn id(&self) -> MbarrierId {
        (self.allocation.shared_number, self.offset)
    }

    fn event(&self, lane: usize, kind: AccessKind) -> MemoryAccess<'_> {
        MemoryAccess::of_lane(&self.allocation, access(Space::Shared, kind), lane, self.offset)
    }
}

/// Its scope is the cluster, whatever the instruction says. CUTLASS arrives at those of other blocks with `.cta`.
fn access(space: Space, kind: AccessKind) -> Access {
    Access { order: Some(Order::relaxed(Scope::Cluster)), manner: Manner::Mbarrier, ..Access::plain(space, kind, 8) }
}

fn words(bits: u64) -> Words {
    Words::of(bits, Undefined::default())
}

impl<'a> Executor<'a> {
    fn mbarrier(&mut self, lane: usize, space: Space, address: u64) -> Fallible<Found<'a>> {
        let (allocation, offset) = self.locate_or_fail(lane, address, &access(space, AccessKind::Atomic))?;
        match Mbarrier::read(&allocation, offset) {
            Some(state) => Ok(Found { allocation, offset, state }),
            None => {
                Err(self.fault(lane, FaultKind::UninitialisedMbarrier { object: allocation.extent.object.clone() }))
            }
        }
    }

    pub(crate) fn initialise_mbarrier(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        count: u64,
        is_layout_v1: bool,
    ) -> Fallible {
        let reports = is_layout_v1.then(Reports::default);
        let state = Mbarrier { pending: count as i64, expected: count as i64, bytes: 0, is_odd_phase: false, reports };
        let bits = state.bits().filter(|_| count > 0);
        let bits = bits.ok_or_else(|| self.fault(lane, FaultKind::InvalidMbarrierCount { count }))?;
        self.write(lane, address, Access::plain(space, AccessKind::Store, 8), &words(bits))
    }

    pub(crate) fn is_mbarrier_of_layout_v1(&mut self, lane: usize, space: Space, address: u64) -> Fallible<bool> {
        Ok(self.mbarrier(lane, space, address)?.state.reports.is_some())
    }

    /// For each chunk of a copy that checks its data, as that chunk lands.
    pub(crate) fn report_at_mbarrier(&mut self, lane: usize, space: Space, address: u64, is_met: bool) -> Fallible {
        let found = self.mbarrier(lane, space, address)?;
        let reports = found.state.reports.ok_or_else(|| self.fault(lane, FaultKind::ReportWithoutLayout))?;
        let reported = Mbarrier { reports: Some(Reports { in_this_phase: true, ..reports }), ..found.state };
        if let Some(bits) = reported.bits().filter(|_| is_met && !self.is_announcing) {
            found.allocation.write(found.offset, 8, &words(bits).data);
        }
        Ok(())
    }

    /// It races with no other operation on the mbarrier. One that comes after it is at fault for that alone.
    pub(crate) fn invalidate_mbarrier(&mut self, lane: usize, space: Space, address: u64) -> Fallible {
        self.update(lane, address, access(space, AccessKind::Atomic), Update::Exchange, &[], &|_| words(0).data)
    }

    /// Whether the phase with this parity has ended.
    pub(crate) fn test_mbarrier(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        is_odd_phase: bool,
        is_conditional: bool,
        acquires: bool,
    ) -> Fallible<Waited> {
        let found = self.mbarrier(lane, space, address)?;
        let conditional = found.state.reports.filter(|_| is_conditional);
        let is_odd_now = conditional.map_or(found.state.is_odd_phase, |reports| reports.is_odd_conditional_phase);
        let is_over = is_odd_now != is_odd_phase;
        if is_over {
            let mbarrier = found.id();
            announce(self.observers, &Synchronisation::MbarrierPassed { warp: self.warp, lane, mbarrier, acquires });
        }
        self.load_strongly(&found.event(lane, AccessKind::Load))?;
        self.warp.threads[lane].last_poll.iter_mut().for_each(|poll| poll.is_mbarrier = true);
        Ok(Waited { is_over, has_report: is_over && found.state.reports.is_some_and(|reports| reports.in_last_phase) })
    }

    /// Returns the state as it was.
    pub(crate) fn change_mbarrier(
        &mut self,
        lane: usize,
        space: Space,
        address: u64,
        change: MbarrierChange,
    ) -> Fallible<u64> {
        let found = self.mbarrier(lane, space, address)?;
        self.signal_mbarrier(lane, &found, change.signal)?;
        self.count_at_mbarrier(lane, &found, change)?;
        Ok(found.state.bits().unwrap_or(0))
    }

    /// Tells the agents that signal one mbarrier from those that signal another.
    pub(super) fn signal_slot(&mut self, lane: usize, completion: Completion) -> Fallible<u8> {
        let id = self.mbarrier(lane, completion.space, completion.mbarrier)?.id();
        let slots = &mut self.cluster.signal_slots;
        let next = (slots.len() % usize::from(SIGNAL_SLOTS)) as u8;
        Ok(*slots.entry(id).or_insert(next))
    }

    /// What observers hear of `complete_tx` when its operation is issued.
    pub(super) fn promise_transaction(&mut self, lane: usize, completion: Completion, slot: u8) -> Fallible {
        let found = self.mbarrier(lane, completion.space, completion.mbarrier)?;
        self.signal_mbarrier(lane, &found, Some(Signal::Transaction { slot }))
    }

    pub(super) fn complete_transaction(&mut self, lane: usize, completion: Completion) -> Fallible {
        let found = self.mbarrier(lane, completion.space, completion.mbarrier)?;
        let change = MbarrierChange { bytes: -(completion.bytes as i64), ..MbarrierChange::default() };
        self.count_at_mbarrier(lane, &found, change)
    }

    fn signal_mbarrier(&mut self, lane: usize, found: &Found<'_>, signal: Option<Signal>) -> Fallible {
        let data = found.allocation.read(found.offset, 8);
        self.notify_access(&MemoryAccess { data: &data, ..found.event(lane, AccessKind::Store) })?;
        if let Some(signal) = signal {
            let mbarrier = found.id();
            announce(self.observers, &Synchronisation::MbarrierSignal { warp: self.warp, lane, mbarrier, signal });
        }
        Ok(())
    }

    fn count_at_mbarrier(&mut self, lane: usize, found: &Found<'_>, change: MbarrierChange) -> Fallible {
        let old = found.state;
        let mut new = Mbarrier {
            pending: old.pending + change.pending,
            expected: old.expected + change.expected,
            bytes: old.bytes + change.bytes,
            ..old
        };
        if (new.pending, new.bytes) == (0, 0) && (change.pending, change.bytes) != (0, 0) {
            new = new.in_next_phase();
            announce(self.observers, &Synchronisation::MbarrierPhase { mbarrier: found.id() });
        }
        let overflow = FaultKind::MbarrierOverflow { arrivals: new.pending, bytes: new.bytes };
        let bits = new.bits().ok_or_else(|| self.fault(lane, overflow))?;
        if Some(bits) != old.bits() {
            found.allocation.write(found.offset, 8, &words(bits).data);
            self.warp.has_signalled = true;
            self.cluster.watch.note_write(&found.allocation);
        }
        Ok(())
    }
}
