//! Vector clocks over all the threads of a grid and their agents, kept as step functions of a number for each.

use std::ops::Range;
use std::sync::Arc;

use super::Join;
use crate::exec::{Queue, Warp};
use crate::fault::TensorUnit;
use crate::registers::Mask;
use crate::shape::ThreadId;

/// A logical time. Each cluster counts its own synchronisations, and moves past every time that it learns of. For the
/// agents of a queue it is the epoch.
pub(crate) type Time = u64;

/// A clock with more steps than this is coarsened to half as many.
const MOST_STEPS: usize = 128;

/// A thread, or one kind of its asynchronous operations. The kind is in the high half, and the thread in the low.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Actor(u64);

impl Actor {
    /// Those of thread 0 stand for their kinds.
    pub(crate) const THREAD: Self = Self(0);
    pub(crate) const COPIES: Self = Self(1 << 32);
    pub(crate) const BULK_READS: Self = Self(2 << 32);
    pub(crate) const BULK_WRITES: Self = Self(3 << 32);
    pub(crate) const PRODUCTS: Self = Self(4 << 32);

    pub(crate) fn of_tensor(unit: TensorUnit) -> Self {
        match unit {
            TensorUnit::Pipeline | TensorUnit::Dealloc => Self::PRODUCTS,
            TensorUnit::Load => Self(5 << 32),
            TensorUnit::Store => Self(6 << 32),
        }
    }

    pub(crate) fn signalling(slot: u8) -> Self {
        Self((7 + u64::from(slot)) << 32)
    }

    /// The kinds that a wait for a queue ends.
    pub(super) fn queues(queue: Queue) -> &'static [Self] {
        match queue {
            Queue::Copies => &[Self::COPIES],
            Queue::BulkReads => &[Self::BULK_READS],
            Queue::BulkWrites => &[Self::BULK_READS, Self::BULK_WRITES],
        }
    }

    #[inline(always)]
    pub(crate) fn thread(thread: ThreadId) -> Self {
        Self::THREAD.of(thread)
    }

    /// The one of this kind that a thread has.
    #[inline(always)]
    pub(crate) fn of(self, thread: ThreadId) -> Self {
        Self(self.0 + u64::from(thread))
    }

    pub(super) fn threads(warp: &Warp, lanes: Mask) -> Actors {
        Self::THREAD.of_lanes(warp, lanes)
    }

    pub(super) fn of_lanes(self, warp: &Warp, lanes: Mask) -> Actors {
        self.of_lanes_from(warp.first_thread, lanes)
    }

    /// For the warp that starts at this thread.
    pub(super) fn of_lanes_from(self, first_thread: ThreadId, lanes: Mask) -> Actors {
        Actors { first: self.of(first_thread), lanes }
    }
}

/// Those of one kind that some lanes of a warp have.
#[derive(Clone, Copy)]
pub(super) struct Actors {
    first: Actor,
    lanes: Mask,
}

/// The time of the actors from the one with this number up to the next step.
type Step = (u64, Time);

/// For each actor, the time before which all its accesses are ordered before the holder. Copies share their steps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(Option<Arc<[Step]>>);

impl Clock {
    pub(super) const EMPTY: Self = Self(None);

    fn steps(&self) -> &[Step] {
        self.0.as_deref().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn time_of(&self, actor: Actor) -> Time {
        self.step_of(actor.0).1
    }

    /// The threads around this one that have the same time, and that time.
    #[inline]
    pub(crate) fn around(&self, thread: ThreadId) -> (Range<ThreadId>, Time) {
        let (numbers, time) = self.step_of(thread.into());
        (numbers.start as ThreadId..numbers.end.min(ThreadId::MAX.into()) as ThreadId, time)
    }

    #[inline]
    fn step_of(&self, number: u64) -> (Range<u64>, Time) {
        let (before, after) = self.steps().split_at(self.steps().partition_point(|step| step.0 <= number));
        let (start, time) = before.last().copied().unwrap_or_default();
        (start..after.first().map_or(u64::MAX, |step| step.0), time)
    }

    /// The latest time of any thread from the first to the last.
    pub(crate) fn latest_among(&self, first: ThreadId, last: ThreadId) -> Time {
        let within = self.steps().iter().filter(|step| (first.into()..=last.into()).contains(&step.0));
        within.fold(self.time_of(Actor::thread(first)), |latest, step| latest.max(step.1))
    }

    pub(super) fn latest(&self) -> Time {
        self.steps().iter().map(|step| step.1).max().unwrap_or(0)
    }

    /// Adds all that some actors did before `time`.
    pub(super) fn include(&mut self, actors: Actors, time: Time) {
        // A step starts wherever a lane differs from the one below it.
        let lanes = u64::from(actors.lanes);
        let mut edges = lanes ^ lanes << 1;
        let mut steps = [(0, 0); 34];
        let mut count = 0;
        while edges != 0 {
            let lane = edges.trailing_zeros();
            steps[count] = (actors.first.0 + u64::from(lane), time * (lanes >> lane & 1));
            count += 1;
            edges &= edges - 1;
        }
        if !covers(self.steps(), &steps[..count]) {
            *self = Self::of(maximum(self.steps(), &steps[..count]));
        }
    }

    fn of(steps: Vec<Step>) -> Self {
        Self(Some(if steps.len() > MOST_STEPS { coarsen(&steps) } else { steps }.into()))
    }
}

impl Join for Clock {
    #[inline]
    fn covers(&self, other: &Self) -> bool {
        other.0.is_none() || std::ptr::eq(self.steps(), other.steps()) || covers(self.steps(), other.steps())
    }

    fn union(&self, other: &Self) -> Self {
        Self::of(maximum(self.steps(), other.steps()))
    }
}

/// Each number at which either function has a step, with the times of both from there on.
fn side_by_side<'s>(a: &'s [Step], b: &'s [Step]) -> impl Iterator<Item = (u64, [Time; 2])> + 's {
    let mut rests = [a, b];
    let mut times = [0; 2];
    std::iter::from_fn(move || {
        let number = rests.iter().filter_map(|rest| rest.first()).map(|step| step.0).min()?;
        for (rest, time) in rests.iter_mut().zip(&mut times) {
            if let Some((step, later)) = rest.split_first().filter(|(step, _)| step.0 == number) {
                *time = step.1;
                *rest = later;
            }
        }
        Some((number, times))
    })
}

fn covers(a: &[Step], b: &[Step]) -> bool {
    side_by_side(a, b).all(|(_, [a, b])| a >= b)
}

fn maximum(a: &[Step], b: &[Step]) -> Vec<Step> {
    let mut steps = Vec::with_capacity(a.len() + b.len());
    let mut last = 0;
    for (number, [a, b]) in side_by_side(a, b) {
        if a.max(b) != last {
            last = a.max(b);
            steps.push((number, last));
        }
    }
    steps
}

/// Raises the narrowest steps to their neighbours.
fn coarsen(steps: &[Step]) -> Vec<Step> {
    let width = |index: usize| steps.get(index + 1).map_or(u64::MAX, |next| next.0 - steps[index].0);
    // What it costs to drop the edge before a step: the actors on its lower side.
    let cost = |index: usize| (width(if steps[index].1 < steps[index - 1].1 { index } else { index - 1 }), index);
    let mut costs: Vec<_> = (1..steps.len()).map(cost).collect();
    let lowest_kept = *costs.select_nth_unstable(steps.len() - MOST_STEPS / 2).1;
    let mut kept: Vec<Step> = Vec::with_capacity(MOST_STEPS / 2);
    for (index, &step) in steps.iter().enumerate() {
        match kept.last_mut() {
            Some(last) if cost(index) < lowest_kept => last.1 = last.1.max(step.1),
            _ => kept.push(step),
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_is_exact_while_it_is_small_and_never_forgets() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clock = Clock::default();
        let mut exact = vec![0; 5000];
        for round in 0..1000 {
            let start = random.u32(..4000);
            let time = random.u64(1..1000);
            let threads = start..start + random.u32(1..20);
            let actors = Actors { first: Actor::thread(start), lanes: (1 << threads.len()) - 1 };
            let mut other = Clock::default();
            other.include(actors, time);
            clock.join(&other);
            threads.for_each(|thread| exact[thread as usize] = time.max(exact[thread as usize]));
            assert!(clock.steps().len() <= MOST_STEPS && clock.time_of(Actor::thread(4500)) == 0);
            for thread in (0..4100).step_by(13) {
                let ours = clock.time_of(Actor::thread(thread));
                let exact = exact[thread as usize];
                assert!(ours == exact || (ours > exact && round >= MOST_STEPS / 2));
            }
        }
    }
}
