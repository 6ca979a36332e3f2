//! Barriers in shared memory. The state of one is its eight bytes, and each operation on it is atomic.

use crate::diagnostic::Rule;
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::exec::{Access, AccessKind, Executor, Fallible, Order, Update};
use crate::machine::memory::{Data, Space};
use crate::machine::registers::Value;

/// The largest count of arrivals or of bytes.
const MOST: i64 = (1 << 20) - 1;
/// The two highest bits of a barrier that has been set up.
const VALID: u64 = 1;

#[derive(Clone, Copy)]
struct State {
    pending: i64,
    expected: i64,
    /// The bytes that are still to arrive. They may come before they are expected.
    bytes: i64,
    is_odd_phase: bool,
}

impl State {
    fn of(bits: u64) -> Option<Self> {
        let field = |shift: u32, mask: i64| (bits >> shift) as i64 & mask;
        let (bytes, is_odd_phase) = (field(40, 2 * MOST + 1) - MOST, field(61, 1) == 1);
        (bits >> 62 == VALID).then_some(Self {
            pending: field(0, MOST),
            expected: field(20, MOST),
            bytes,
            is_odd_phase,
        })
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
pub(super) struct Change {
    pub(super) pending: i64,
    pub(super) expected: i64,
    pub(super) bytes: i64,
    pub(super) releases: bool,
    pub(super) acquires: bool,
}

fn data(bits: u64) -> Data {
    [bits as u32, (bits >> 32) as u32, 0, 0, 0, 0, 0, 0]
}

impl Executor<'_> {
    fn mbarrier_state(&self, lane: usize, space: Space, address: u64) -> Fallible<State> {
        let (allocation, offset) = self.locate(lane, address, &Access::plain(space, AccessKind::Atomic, 8))?;
        let [low, high, ..] = allocation.read(offset, 8);
        State::of(u64::from(low) | u64::from(high) << 32)
            .filter(|_| allocation.extent.space == Space::Shared)
            .ok_or_else(|| {
                let fact = format!("uses an mbarrier in {} that has not been set up", allocation.extent.name);
                let help = "put it in shared memory, have one thread run `mbarrier.init`, and then put a barrier";
                self.fault(Rule::UndefinedBehaviour, lane, fact, help)
            })
    }

    /// Returns the state as it was.
    pub(super) fn change_mbarrier(&mut self, lane: usize, space: Space, address: u64, change: Change) -> Fallible<u64> {
        let old = self.mbarrier_state(lane, space, address)?;
        let mut new = State {
            pending: old.pending + change.pending,
            expected: old.expected + change.expected,
            bytes: old.bytes + change.bytes,
            ..old
        };
        if (new.pending, new.bytes) == (0, 0) && (change.pending, change.bytes) != (0, 0) {
            new = State { pending: new.expected, is_odd_phase: !new.is_odd_phase, ..new };
        }
        let bits = new.bits().ok_or_else(|| {
            let fact = format!("leaves an mbarrier with {} arrivals and {} bytes to come", new.pending, new.bytes);
            self.fault(
                Rule::UndefinedBehaviour,
                lane,
                fact,
                "make the count of `mbarrier.init` that of the arrivals in a phase",
            )
        })?;
        let order = Order { acquires: change.acquires, releases: change.releases, is_far: false };
        let access = Access { space, kind: AccessKind::Atomic, bytes: 8, order: Some(order) };
        self.update(lane, address, (&access, Update { is_exchange: true, may_be_widened: false }), &|_| data(bits))?;
        self.cluster.now += 1;
        Ok(old.bits().unwrap_or(0))
    }
}

impl Decoder<'_, '_> {
    pub(super) fn mbarrier(&mut self) -> Decoded {
        const KINDS: [&str; 9] = [
            ".init",
            ".inval",
            ".pending_count",
            ".arrive",
            ".arrive_drop",
            ".expect_tx",
            ".complete_tx",
            ".test_wait",
            ".try_wait",
        ];
        let Some(kind) = self.mnemonic.one_of(&KINDS) else { return odd() };
        self.mnemonic.one_of(&[".layout::v0", ".noComplete"]);
        if kind == ".pending_count" {
            return self.each([64], |[state]| state & MOST as u64);
        }
        let is_ordered = self.order().is_none_or(|order| order.acquires || order.releases);
        let first = usize::from(kind.starts_with(".arrive") || kind.ends_with("_wait"));
        let to = if first == 1 { self.destination(0)? } else { Value::SINK };
        let (space, address) = self.pointer(first, self.mnemonic.space())?;
        let (has_bytes, by_parity) = (self.mnemonic.has(".expect_tx"), self.mnemonic.has(".parity"));
        let operand = self.optional_source(first + 1, if kind.ends_with("_wait") && !by_parity { 64 } else { 32 })?;
        let uses = [address, operand.unwrap_or(self.constant(1))];
        match kind {
            ".init" | ".inval" => {
                let is_init = kind == ".init";
                self.lane_effect(to, uses, move |executor, lane, [address, count]| {
                    let state = State { pending: count as i64, expected: count as i64, bytes: 0, is_odd_phase: false };
                    let bits = state.bits().filter(|_| count > 0).ok_or_else(|| {
                        let fact = format!("sets up an mbarrier with a count of {count}");
                        executor.fault(Rule::UndefinedBehaviour, lane, fact, "the count is from 1 to 1048575")
                    })?;
                    executor.write(lane, space, address, 8, Some(&data(if is_init { bits } else { 0 }))).map(|()| 0)
                });
            }
            ".test_wait" | ".try_wait" => self.lane_effect(to, uses, move |executor, lane, [address, phase]| {
                let awaited = phase >> if by_parity { 0 } else { 61 } & 1 == 1;
                let is_over = executor.mbarrier_state(lane, space, address)?.is_odd_phase != awaited;
                executor.change_mbarrier(
                    lane,
                    space,
                    address,
                    Change { acquires: is_over && is_ordered, ..Change::default() },
                )?;
                Ok(is_over.into())
            }),
            _ => {
                let (arrives, drops, sign) =
                    (first == 1, kind == ".arrive_drop", if kind == ".complete_tx" { -1 } else { 1 });
                self.lane_effect(to, uses, move |executor, lane, [address, count]| {
                    let (pending, bytes) = if has_bytes || !arrives {
                        (-i64::from(arrives), sign * count as i64)
                    } else {
                        (-(count as i64), 0)
                    };
                    let change = Change {
                        pending,
                        expected: if drops { pending } else { 0 },
                        bytes,
                        releases: arrives && is_ordered,
                        acquires: false,
                    };
                    executor.change_mbarrier(lane, space, address, change)
                });
            }
        }
        Ok(())
    }
}
