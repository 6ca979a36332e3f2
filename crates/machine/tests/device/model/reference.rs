//! Chapter 8 of the PTX ISA, read plainly: relations between all the events of one execution.

use ptxgen_machine::guest::Order;
use ptxgen_machine::{AccessKind, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Thread {
    pub(super) cluster: u64,
    pub(super) block: u64,
    pub(super) number: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    /// A read sees the last write before it.
    Access {
        word: u64,
        kind: AccessKind,
        order: Option<Order>,
    },
    Fence(Order),
    /// At the block's barrier, with how often the thread has been there before.
    Arrive(usize),
    Depart(usize),
    /// With how often the thread has been at the barrier.
    Exit(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub(super) thread: Thread,
    pub(super) action: Action,
}

impl Event {
    pub(super) fn word(&self) -> Option<u64> {
        if let Action::Access { word, .. } = self.action { Some(word) } else { None }
    }

    pub(super) fn writes(&self) -> bool {
        matches!(self.action, Action::Access { kind: AccessKind::Store | AccessKind::Atomic, .. })
    }

    fn reads(&self) -> bool {
        matches!(self.action, Action::Access { kind: AccessKind::Load | AccessKind::Atomic, .. })
    }

    pub(super) fn order(&self) -> Option<Order> {
        match self.action {
            Action::Access { order, .. } => order,
            Action::Fence(order) => Some(order),
            _ => None,
        }
    }

    fn is_fence(&self) -> bool {
        matches!(self.action, Action::Fence(_))
    }

    fn scope_has(&self, other: Thread) -> bool {
        self.order().is_some_and(|order| match order.scope {
            Scope::Grid => true,
            Scope::Cluster => self.thread.cluster == other.cluster,
            _ => self.thread.block == other.block,
        })
    }

    /// Section 8.7.
    pub(super) fn is_morally_strong_with(&self, other: &Self) -> bool {
        self.thread == other.thread || (self.scope_has(other.thread) && other.scope_has(self.thread))
    }
}

/// Holds between the events with two indices.
struct Relation(Vec<Vec<bool>>);

impl Relation {
    /// No relation here leads back to an earlier event.
    fn of(count: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        Self((0..count).map(|a| (0..count).map(|b| a < b && holds(a, b)).collect()).collect())
    }

    fn has(&self, a: usize, b: usize) -> bool {
        self.0[a][b]
    }

    fn closure(mut self) -> Self {
        let count = self.0.len();
        for middle in 0..count {
            for a in (0..middle).filter(|&a| self.has(a, middle)).collect::<Vec<_>>() {
                (middle..count).for_each(|b| self.0[a][b] |= self.0[middle][b]);
            }
        }
        self
    }
}

/// The earlier events that the last one races with.
pub(super) fn races_of_last(events: &[Event]) -> Vec<usize> {
    let last = events.len() - 1;
    let observation = observation_order(events);
    let base = base_causality_order(events, &observation);
    // Section 8.9.5.
    let causes = |a: usize| base.has(a, last) || (a..last).any(|read| observation.has(a, read) && base.has(read, last));
    let conflicts = |a: &Event, b: &Event| a.word().is_some() && a.word() == b.word() && (a.writes() || b.writes());
    let races = |&a: &usize| {
        conflicts(&events[a], &events[last]) && !events[a].is_morally_strong_with(&events[last]) && !causes(a)
    };
    (0..last).filter(races).collect()
}

/// Section 8.9.2. Only a read-modify-write is both a read and a write, so the closure goes through those alone.
fn observation_order(events: &[Event]) -> Relation {
    let reads_from = |write: usize, read: usize| {
        let is_source = |event: &Event| event.writes() && event.word() == events[read].word();
        events[read].reads() && events[..read].iter().rposition(is_source) == Some(write)
    };
    let observes = |write: usize, read: usize| {
        let are_strong = events[write].order().is_some() && events[read].order().is_some();
        reads_from(write, read) && are_strong && events[write].is_morally_strong_with(&events[read])
    };
    Relation::of(events.len(), observes).closure()
}

fn base_causality_order(events: &[Event], observation: &Relation) -> Relation {
    let count = events.len();
    let observed: Vec<_> = (0..count)
        .flat_map(|write| (0..count).map(move |read| (write, read)))
        .filter(|&(a, b)| observation.has(a, b))
        .collect();
    // Section 8.8: a fence, or an access to the same word, in the thread of the strong access.
    let can_pair =
        |end: &Event, access: &Event| end.thread == access.thread && (end.is_fence() || end.word() == access.word());
    let starts_release = |first: usize, write: usize| {
        first <= write
            && can_pair(&events[first], &events[write])
            && events[first].order().is_some_and(|order| order.releases)
    };
    let ends_acquire = |read: usize, last: usize| {
        read <= last
            && can_pair(&events[last], &events[read])
            && events[last].order().is_some_and(|order| order.acquires)
    };
    // Section 8.9.4.
    let synchronises = |a: usize, b: usize| {
        let is_barrier = events[a].thread.block == events[b].thread.block
            && match (events[a].action, events[b].action) {
                (Action::Arrive(phase), Action::Depart(same)) => phase == same,
                (Action::Exit(arrivals), Action::Depart(phase)) => arrivals <= phase,
                _ => false,
            };
        let is_pattern = observed.iter().any(|&(write, read)| starts_release(a, write) && ends_acquire(read, b));
        is_barrier || (is_pattern && events[a].is_morally_strong_with(&events[b]))
    };
    let mut base = Relation::of(count, |a, b| events[a].thread == events[b].thread || synchronises(a, b)).closure();
    // Section 8.9.3. The other order of two `fence.sc` would put a read before the write that it observes.
    let is_sequential = |index: usize| events[index].order().is_some_and(|order| order.is_sequential);
    loop {
        let is_forced = |a: usize, b: usize| {
            is_sequential(a)
                && is_sequential(b)
                && events[a].is_morally_strong_with(&events[b])
                && observed.iter().any(|&(write, read)| base.has(a, write) && base.has(read, b))
        };
        let next = Relation::of(count, |a, b| base.has(a, b) || is_forced(a, b)).closure();
        if next.0 == base.0 {
            return base;
        }
        base = next;
    }
}
