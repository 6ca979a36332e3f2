//! Asynchronous copies. Observers hear of their accesses when they are issued, and their data may land later.
//!
//! Without a seed, that of a `cp.async` lands when the thread waits for it, and that of a bulk operation at once. With
//! one, either may be early or late.

use std::collections::VecDeque;

use super::observer::announce;
use super::{Access, Agent, Executor, Fallible, MbarrierChange, Signal, Site, Synchronisation, Words};
use crate::memory::{AccessKind, Data, Space};
use crate::registers::{LANES, Mask, lanes, partition};

/// A thread with more copies under way has the oldest land, and so has a cluster with more bulk operations.
const MOST_PENDING: usize = 1024;
/// Of a thread's groups, those before the last this many count as one.
const MOST_GROUPS: usize = 256;

/// What a thread can wait for, in the order in which it has issued them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    /// `cp.async`.
    Copies,
    /// The bulk operations in groups, until they have read their sources.
    BulkReads,
    /// The same, until they have written too.
    BulkWrites,
}

/// The asynchronous work of one thread.
#[derive(Default)]
pub(super) struct Copies {
    pending: VecDeque<PendingCopy>,
    epoch: u32,
    /// The epoch after each group of `cp.async` that has not been waited for.
    groups: VecDeque<u32>,
    bulk_groups: u32,
    /// Its `tcgen05.commit`.
    pub(super) tensor_commits: u32,
}

/// A `cp.async` whose data has not landed.
struct PendingCopy {
    site: Site,
    epoch: u32,
    to: u64,
    bytes: u32,
    data: Data,
}

type Work = Box<dyn Fn(&mut Executor<'_>) -> Fallible>;

/// A bulk operation whose data has not landed.
pub(super) struct Flight {
    pub(super) warp: u32,
    lane: usize,
    site: Site,
    agent: Agent,
    work: Work,
    completion: Option<Completion>,
}

/// The mbarrier that an operation signals when it has ended, and the bytes that it counts for.
#[derive(Clone, Copy)]
pub(crate) struct Completion {
    pub(crate) space: Space,
    pub(crate) mbarrier: u64,
    pub(crate) bytes: u64,
}

impl Executor<'_> {
    pub(super) fn copies(&mut self, lane: usize) -> &mut Copies {
        self.warp.threads[lane].copies.get_or_insert_default()
    }

    /// Whether the seed has an operation land at the other end of its time than it does without one.
    fn lands_otherwise(&self) -> bool {
        self.grid.schedule.as_ref().is_some_and(|schedule| schedule.one_in(2))
    }

    /// Tells the observers of some writes, and leaves memory as it is.
    fn announcing(&mut self, work: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        self.is_announcing = true;
        let result = work(self);
        self.is_announcing = false;
        result
    }

    /// Makes those writes.
    fn unobserved(&mut self, work: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        let observers = std::mem::take(&mut self.observers);
        let result = work(self);
        self.observers = observers;
        result
    }

    /// A `cp.async` of `bytes`, of which it reads the first `length` and fills the rest with zeros.
    pub(crate) fn copy(&mut self, lane: usize, to: u64, from: u64, bytes: u32, length: u32) -> Fallible {
        let epoch = self.copies(lane).epoch;
        let access = |space, kind| Access { agent: Agent::Copy { epoch }, ..Access::plain(space, kind, bytes) };
        let load = access(Space::Global, AccessKind::Load);
        let store = access(Space::Shared, AccessKind::Store);
        let words = match length {
            0 => Words::default(),
            _ if length == bytes => self.read(lane, from, load)?,
            _ => {
                self.require_alignment(lane, from, &load)?;
                self.read_bytes(lane, from, load, length)?
            }
        };
        self.note_change();
        if self.lands_otherwise() {
            return self.write(lane, to, store, &words);
        }
        self.announcing(|executor| executor.write(lane, to, store, &words))?;
        let copy = PendingCopy { site: self.site, epoch, to, bytes, data: words.data };
        let pending = &mut self.copies(lane).pending;
        let capacity = pending.capacity();
        pending.push_back(copy);
        let growth = (pending.capacity() - capacity) * size_of::<PendingCopy>();
        let overdue = (pending.len() > MOST_PENDING).then(|| pending[0].epoch + 1);
        self.count_stack(growth as u64, lane)?;
        overdue.map_or(Ok(()), |epoch| self.land_copies(lane, epoch))
    }

    /// Has the data of a thread's `cp.async` before an epoch land.
    fn land_copies(&mut self, lane: usize, epoch: u32) -> Fallible {
        self.unobserved(|executor| {
            while executor.copies(lane).pending.front().is_some_and(|copy| copy.epoch < epoch)
                && let Some(copy) = executor.copies(lane).pending.pop_front()
            {
                let access = Access::plain(Space::Shared, AccessKind::Store, copy.bytes);
                let site = std::mem::replace(&mut executor.site, copy.site);
                executor.write(lane, copy.to, access, &Words::defined(copy.data))?;
                executor.site = site;
            }
            Ok(())
        })
    }

    /// For a thread that exits. Its copies land, and nothing is ordered after them.
    pub(super) fn abandon_copies(&mut self, lane: usize) -> Fallible {
        self.land_copies(lane, u32::MAX)?;
        let copies = self.copies(lane);
        copies.groups.clear();
        copies.epoch = 0;
        copies.bulk_groups = 0;
        copies.tensor_commits = 0;
        Ok(())
    }

    /// Ends the current group of each lane.
    pub(crate) fn commit(&mut self, mask: Mask, queue: Queue) {
        self.note_change();
        for lane in lanes(mask) {
            let copies = self.copies(lane);
            if queue == Queue::Copies {
                copies.epoch = copies.epoch.saturating_add(1);
                if copies.groups.len() == MOST_GROUPS {
                    copies.groups.pop_front();
                }
                copies.groups.push_back(copies.epoch);
            } else {
                copies.bulk_groups = copies.bulk_groups.saturating_add(1);
            }
        }
    }

    /// Waits for all groups but this many of the newest.
    pub(crate) fn wait_for_groups(&mut self, mask: Mask, queue: Queue, may_stay: u32) -> Fallible {
        let mut epochs = [0; LANES];
        for lane in lanes(mask) {
            let copies = self.copies(lane);
            if queue == Queue::Copies {
                let ended = copies.groups.len().saturating_sub(may_stay as usize);
                epochs[lane] = copies.groups.drain(..ended).next_back().unwrap_or(0);
                self.land_copies(lane, epochs[lane])?;
            } else {
                let ended = copies.bulk_groups.saturating_sub(may_stay);
                let warp = self.warp.index;
                epochs[lane] = ended;
                self.land_flights(|flight| {
                    (flight.warp, flight.lane) == (warp, lane)
                        && matches!(flight.agent, Agent::Group { epoch } if epoch < ended)
                })?;
            }
        }
        for (epoch, lanes) in partition(mask, |lane| epochs[lane]).filter(|&(epoch, _)| epoch > 0) {
            announce(self.observers, &Synchronisation::Awaited { warp: self.warp, lanes, queue, epoch });
        }
        Ok(())
    }

    /// `cp.async.mbarrier.arrive`, which adds `pending` to the count of arrivals that are to come.
    pub(crate) fn arrive_with_copies(&mut self, lane: usize, space: Space, mbarrier: u64, pending: i64) -> Fallible {
        let copies = self.copies(lane);
        copies.epoch = copies.epoch.saturating_add(1);
        let epoch = copies.epoch;
        self.land_copies(lane, epoch)?;
        let change = MbarrierChange { pending, signal: Some(Signal::Copies { epoch }), ..Default::default() };
        self.change_mbarrier(lane, space, mbarrier, change).map(drop)
    }

    /// Issues an operation that signals an mbarrier, or else joins the thread's bulk group. `work` makes its accesses
    /// as the agent that it gets, and must do the same each time that it is called.
    pub(crate) fn issue(
        &mut self,
        lane: usize,
        completion: Option<Completion>,
        work: impl Fn(&mut Executor<'_>, Agent) -> Fallible + 'static,
    ) -> Fallible {
        let agent = match completion {
            Some(completion) => Agent::Signal { slot: self.signal_slot(lane, completion)? },
            None => Agent::Group { epoch: self.copies(lane).bulk_groups },
        };
        let is_late = self.cluster.flights.len() < MOST_PENDING && self.lands_otherwise();
        if is_late {
            self.announcing(|executor| work(executor, agent))?;
        } else {
            work(self, agent)?;
        }
        if let (Some(completion), Agent::Signal { slot }) = (completion, agent) {
            self.promise_transaction(lane, completion, slot)?;
        }
        if !is_late {
            return completion.map_or(Ok(()), |completion| self.complete_transaction(lane, completion));
        }
        self.note_change();
        let work = Box::new(move |executor: &mut Executor<'_>| work(executor, agent));
        self.cluster.flights.push(Flight { warp: self.warp.index, lane, site: self.site, agent, work, completion });
        Ok(())
    }

    /// For the executor of the flight's own warp.
    pub(super) fn land(&mut self, flight: Flight) -> Fallible {
        let site = std::mem::replace(&mut self.site, flight.site);
        self.note_change();
        self.unobserved(|executor| (flight.work)(executor))?;
        if let Some(completion) = flight.completion {
            self.complete_transaction(flight.lane, completion)?;
        }
        self.site = site;
        Ok(())
    }

    /// Lets those flights of this warp land that `is_due` picks.
    pub(super) fn land_flights(&mut self, is_due: impl Fn(&Flight) -> bool) -> Fallible {
        let warp = self.warp.index;
        while let Some(index) = self.cluster.flights.iter().position(|flight| flight.warp == warp && is_due(flight)) {
            let flight = self.cluster.flights.remove(index);
            self.land(flight)?;
        }
        Ok(())
    }
}
