//! A new access to one word: which of the earlier ones it races with, and which of them are still worth keeping.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::record::{Class, Layout, Record};
use super::shadow::{SHARED_DEPTH, packed_records};
use crate::exec::Proxy;
use crate::fault::RaceCause;
use crate::memory::bits_of_bytes;
use crate::model::{Knowledge, Time};
use crate::registers::LANES;
use crate::shape::{Shape, ThreadId};

/// What an access demands of earlier writes, beyond being ordered after them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    Nothing,
    /// It goes through another proxy, and needs a fence for that.
    ProxyFence(Proxy),
    /// It reads a tensor map that no fence has named.
    NoGenericWrite,
    /// There must be none at all.
    NoWrite,
    /// Those of other lanes must be ordered even if they are strong.
    NoLockstep,
}

/// The thread that makes an access.
pub(super) struct Accessor<'k> {
    pub(super) knowledge: &'k Knowledge,
    /// The step of its clock for its neighbours. After a barrier that is the step of the whole block.
    near: (Range<ThreadId>, Time),
    shape: &'k Shape,
    layout: Layout,
    demand: Demand,
}

/// The records of a word, from the oldest to the newest.
struct Records {
    all: [Record; SHARED_DEPTH],
    /// Whether the new access is ordered after each.
    are_ordered: [bool; SHARED_DEPTH],
    count: usize,
}

/// What the judgement of an access needs beside its record.
#[derive(Clone, Copy)]
pub(super) struct Details {
    /// Those that a store leaves as the last write has left them.
    pub(super) same_bits: u32,
    /// Whether the thread learns what the word has held.
    pub(super) observes: bool,
    pub(super) is_recorded: bool,
}

/// What a weak read does to the records of a word. With `spans_warp`, the readers that stay are then so far apart that
/// the same read by another lane adds nothing.
pub(super) enum Joining<'c> {
    AddsNothing {
        spans_warp: bool,
    },
    /// It takes the place of the record with these bits.
    Replaces {
        cell: &'c AtomicU64,
        bits: u64,
        spans_warp: bool,
    },
    Undecided,
}

impl<'k> Accessor<'k> {
    #[inline]
    pub(super) fn new(
        knowledge: &'k Knowledge,
        thread: ThreadId,
        shape: &'k Shape,
        layout: Layout,
        demand: Demand,
    ) -> Self {
        Self { knowledge, near: knowledge.ordered.around(thread), shape, layout, demand }
    }

    /// Whether its clock has an access, which may still be the thread's own.
    #[inline(always)]
    fn knows(&self, old: &Record) -> bool {
        let is_near = old.class.is_synchronous() && self.near.0.contains(&old.thread);
        old.time < if is_near { self.near.1 } else { self.knowledge.ordered.time_of(old.actor()) }
    }

    #[inline(always)]
    fn follows(&self, old: &Record, new: &Record) -> bool {
        (old.thread == new.thread && old.class.is_synchronous()) || self.knows(old) || self.is_forgotten(old)
    }

    #[inline(always)]
    fn is_forgotten(&self, old: &Record) -> bool {
        old.time == self.layout.last_time()
    }

    /// The usual case, which needs no lock: a weak read that races with nothing, of a word that two threads have read
    /// with nothing to order them before this one. Of the three, the first and the one farthest from it stay.
    #[inline(always)]
    pub(super) fn join_readers<'c>(&self, cells: &'c [AtomicU64], thread: ThreadId, bytes: u8) -> Joining<'c> {
        let mut readers = 0;
        let mut first = 0;
        let mut second = (&cells[0], 0);
        for cell in cells {
            let bits = cell.load(Relaxed);
            if bits == 0 {
                break;
            }
            let old = self.layout.unpack(bits);
            let is_known = self.knows(&old);
            if Layout::is_weak_read_of(bits, bytes) && !is_known {
                first = if readers == 0 { old.thread } else { first };
                second = (cell, bits);
                readers += 1;
            } else if old.is_write && !(is_known && self.demand == Demand::Nothing) {
                return Joining::Undecided;
            }
        }
        let old_distance = distance(first, self.layout.unpack(second.1).thread);
        let new_distance = distance(first, thread);
        let spans_warp = old_distance.max(new_distance) >= LANES.ilog2();
        if readers < 2 {
            Joining::Undecided
        } else if new_distance <= old_distance {
            Joining::AddsNothing { spans_warp }
        } else {
            Joining::Replaces { cell: second.0, bits: second.1, spans_warp }
        }
    }

    /// Records an access that no earlier one conflicts with in a way that needs a judgement. Returns whether it was one.
    #[inline(always)]
    pub(super) fn add_if_plain(&self, cells: &[AtomicU64], new: &Record) -> bool {
        let mut kept = Kept::default();
        for bits in packed_records(cells) {
            let old = self.layout.unpack(bits);
            let is_ordered = self.follows(&old, new);
            let may_race = || !is_ordered || self.unmet_demand(&old, new, true, false).is_some();
            if old.is_strong_write() || (old.conflicts_with(new) && may_race()) {
                return false;
            }
            kept.push(bits, worth(&old, new, is_ordered));
        }
        kept.store(cells, Some(self.layout.pack(new)));
        true
    }

    /// Calls `race` for each earlier access that the new one races with. Returns whether it writes over a strong write.
    #[inline(never)]
    pub(super) fn judge(
        &self,
        cells: &[AtomicU64],
        mut new: Record,
        details: Details,
        race: &mut dyn FnMut(Record, RaceCause),
    ) -> bool {
        let mut records = Records { all: [Record::NONE; SHARED_DEPTH], are_ordered: [false; SHARED_DEPTH], count: 0 };
        for bits in packed_records(cells) {
            let old = self.layout.unpack(bits);
            records.all[records.count] = old;
            records.are_ordered[records.count] = self.follows(&old, &new);
            records.count += 1;
        }
        let overwrites = new.is_write && records.iter().any(|(old, _)| old.is_strong_write());
        let is_repeat = self.find_races(&records, &new, details.same_bits, race);
        if details.is_recorded {
            if details.observes {
                self.forget_observed(&mut records, &new);
            }
            let is_represented = is_repeat && new.class == Class::WEAK && records.add_repeat(&mut new);
            let mut kept = Kept::default();
            records.iter().for_each(|(old, is_ordered)| kept.push(self.layout.pack(old), worth(old, &new, is_ordered)));
            kept.store(cells, (!is_represented).then(|| self.layout.pack(&new)));
        }
        overwrites
    }

    /// Returns whether the new access is a store that repeats another thread's.
    fn find_races(
        &self,
        records: &Records,
        new: &Record,
        same_bits: u32,
        race: &mut dyn FnMut(Record, RaceCause),
    ) -> bool {
        let repeats = |old: &Record| old.is_weak_write() && bits_of_bytes(old.bytes & new.bytes) & !same_bits == 0;
        let is_repeat = same_bits != 0
            && records.iter().any(|(old, is_ordered)| !is_ordered && old.conflicts_with(new) && repeats(old));
        let follows_a_repeat = !new.is_write && self.follows_a_repeat(records, new);
        for (&old, is_ordered) in records.iter().filter(|(old, _)| old.conflicts_with(new)) {
            let is_harmless = match old.is_write {
                true if new.is_write => is_repeat && repeats(&old),
                true => follows_a_repeat && matches!(old.class, Class::REPEATED | Class::OUTERMOST),
                // The read has had this value anyway.
                false => is_repeat,
            };
            let is_strong = self.are_morally_strong(&old, new);
            if let Some(cause) = self.unmet_demand(&old, new, is_ordered, is_strong) {
                race(old, cause);
            } else if !(is_ordered || is_strong || is_harmless) {
                race(old, self.what_is_missing(&old, new));
            }
        }
        is_repeat
    }

    /// For two accesses that race.
    fn what_is_missing(&self, old: &Record, new: &Record) -> RaceCause {
        // No library of NVIDIA's passes data from lane to lane with only a shuffle in between.
        let is_between_lanes = old.is_write && are_in_one_warp(old, new);
        if !is_between_lanes && old.time < self.knowledge.converged.time_of(old.actor()) {
            RaceCause::OnlyConverged
        } else if old.time < self.knowledge.unacquired.time_of(old.actor()) {
            RaceCause::MissingAcquire
        } else {
            RaceCause::Unordered
        }
    }

    fn are_morally_strong(&self, old: &Record, new: &Record) -> bool {
        let scopes = old.class.scope().zip(new.class.scope());
        scopes.is_some_and(|scopes| self.shape.are_morally_strong([old.thread, new.thread], scopes.into()))
    }

    #[inline(always)]
    fn unmet_demand(&self, old: &Record, new: &Record, is_ordered: bool, is_strong: bool) -> Option<RaceCause> {
        match self.demand {
            _ if !old.is_write => None,
            Demand::Nothing => None,
            Demand::NoWrite => Some(RaceCause::NonCoherent),
            Demand::NoGenericWrite => {
                (is_ordered && old.class.is_generic()).then_some(RaceCause::MissingTensorMapFence)
            }
            Demand::ProxyFence(proxy) => {
                let is_fenced =
                    || self.is_forgotten(old) || old.time < self.knowledge.proxied(proxy).time_of(old.actor());
                let is_map = proxy == Proxy::TensorMapAcquire;
                let cause = if is_map { RaceCause::MissingTensorMapFence } else { RaceCause::MissingProxyFence };
                (is_ordered && old.class.is_generic() && !is_fenced()).then_some(cause)
            }
            Demand::NoLockstep => {
                (are_in_one_warp(old, new) && is_strong && !is_ordered).then_some(RaceCause::AssumedLockstep)
            }
        }
    }

    /// A strong write that another thread has observed, or that precedes such a one in coherence order, precedes all that follows
    /// that thread's access. The record of that access stands for it from now on.
    fn forget_observed(&self, records: &mut Records, new: &Record) {
        for index in 0..records.count {
            let old = &mut records.all[index];
            let may_overlap = old.bytes & new.bytes != 0 || old.bytes == 0 || new.bytes == 0 || new.is_write;
            if old.is_write && old.thread != new.thread && may_overlap && self.are_morally_strong(old, new) {
                old.time = self.layout.last_time();
                records.are_ordered[index] = true;
            }
        }
    }

    /// A read gets the same value from each of some repeated stores, so it needs to follow only one.
    fn follows_a_repeat(&self, records: &Records, new: &Record) -> bool {
        let mut repeats = records
            .iter()
            .filter(|(old, _)| matches!(old.class, Class::REPEATED | Class::OUTERMOST) && old.conflicts_with(new));
        match (repeats.next(), repeats.next()) {
            (Some((a, false)), Some((b, false))) if a.class == Class::OUTERMOST => {
                let first = a.thread.min(b.thread);
                let last = a.thread.max(b.thread);
                (first..=last).contains(&new.thread)
                    || a.time.min(b.time) < self.knowledge.ordered.latest_among(first, last)
            }
            (Some((_, false)), Some((_, false))) => false,
            // If only one is left, the others have been forgotten.
            _ => true,
        }
    }
}

/// The records of a word that stay.
#[derive(Default)]
struct Kept {
    all: [u64; SHARED_DEPTH],
    count: usize,
    /// The one that is worth least, with its worth.
    least: (usize, u32),
}

impl Kept {
    #[inline(always)]
    fn push(&mut self, bits: u64, worth: u32) {
        if worth != 0 {
            if self.count == 0 || worth < self.least.1 {
                self.least = (self.count, worth);
            }
            self.all[self.count] = bits;
            self.count += 1;
        }
    }

    /// The one that is worth least makes room for the new one, if there is no other.
    #[inline(always)]
    fn store(&self, cells: &[AtomicU64], new: Option<u64>) {
        let dropped = if self.count == cells.len() && new.is_some() { self.least.0 } else { usize::MAX };
        let mut next = 0;
        for index in (0..self.count).filter(|&index| index != dropped) {
            cells[next].store(self.all[index], Relaxed);
            next += 1;
        }
        cells[next..].iter().zip([new.unwrap_or(0), 0]).for_each(|(cell, bits)| cell.store(bits, Relaxed));
    }
}

impl Records {
    /// Each with whether the new access is ordered after it.
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = (&Record, bool)> {
        self.all[..self.count].iter().zip(self.are_ordered)
    }

    /// Of the weak stores of one value to the same bytes, keeps those of the first and the last thread. Returns whether
    /// the new one is neither.
    fn add_repeat(&mut self, new: &mut Record) -> bool {
        let is_alike = |old: &Record| old.is_write && old.class.is_weak() && old.bytes == new.bytes;
        let mut alike = (0..self.count).filter(|&index| is_alike(&self.all[index]));
        let Some(one) = alike.next_back() else { return false };
        let Some(other) = alike.next_back() else {
            self.all[one].class = Class::REPEATED;
            self.are_ordered[one] = false;
            new.class = Class::REPEATED;
            return false;
        };
        let mut three = [self.all[other], self.all[one], *new];
        three.sort_by_key(|record| record.thread);
        let [first, middle, last] = three;
        let has_more = first.class == Class::OUTERMOST
            || last.class == Class::OUTERMOST
            || (middle.thread != first.thread && middle.thread != last.thread);
        let class = if has_more { Class::OUTERMOST } else { Class::REPEATED };
        for (index, record) in [(other, first), (one, last)] {
            let stands_for_middle = has_more || record.thread == middle.thread;
            let time = if stands_for_middle { record.time.min(middle.time) } else { record.time };
            self.all[index] = Record { class, time, ..record };
            self.are_ordered[index] = false;
        }
        true
    }
}

fn are_in_one_warp(a: &Record, b: &Record) -> bool {
    a.thread / LANES as u32 == b.thread / LANES as u32
}

/// How far up in the hierarchy of threads two of them part.
#[inline(always)]
fn distance(a: ThreadId, b: ThreadId) -> u32 {
    u32::BITS - (a ^ b).leading_zeros()
}

/// What is lost if `new` takes the place of `old`. At 0, whatever races with the old one races with the new one too.
#[inline(always)]
fn worth(old: &Record, new: &Record, is_ordered: bool) -> u32 {
    let is_as_weak = new.class.scope() <= old.class.scope();
    if (is_ordered || old.is_earlier_read_of_agent(new))
        && old.bytes & !new.bytes == 0
        && new.is_write >= old.is_write
        && is_as_weak
    {
        return 0;
    }
    // Writes stay longest. Of the rest, those of distant threads do, since less orders them with the next access.
    let is_other_kind = (old.is_write, old.class) != (new.is_write, new.class);
    1 + distance(old.thread, new.thread) + 64 * u32::from(is_other_kind) + 128 * u32::from(old.is_weak_write())
}
