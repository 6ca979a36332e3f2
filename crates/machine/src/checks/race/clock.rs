//! Vector clocks over all the threads of a grid, kept as step functions of the thread's number.

use std::ops::Range;
use std::sync::Arc;

use crate::shape::ThreadId;

/// A logical time. Each cluster counts its own synchronisations, and moves past every time that it learns of.
pub(super) type Time = u64;

/// A clock with more steps than this is coarsened to half as many.
const MOST_STEPS: usize = 128;

/// The time of the threads from this one up to the next step.
type Step = (ThreadId, Time);

/// For each thread, the time before which all its accesses are ordered before the holder. Copies share their steps.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Option<Arc<[Step]>>);

impl Clock {
    fn steps(&self) -> &[Step] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether both are copies of one clock.
    pub(super) fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self.steps(), other.steps())
    }

    #[inline]
    pub(super) fn time_of(&self, thread: ThreadId) -> Time {
        self.step_of(thread).1
    }

    /// The threads around this one that have the same time, and that time.
    #[inline]
    pub(super) fn step_of(&self, thread: ThreadId) -> (Range<ThreadId>, Time) {
        let (before, after) = self.steps().split_at(self.steps().partition_point(|step| step.0 <= thread));
        let (start, time) = before.last().copied().unwrap_or_default();
        (start..after.first().map_or(ThreadId::MAX, |step| step.0), time)
    }

    pub(super) fn latest(&self) -> Time {
        self.steps().iter().map(|step| step.1).max().unwrap_or(0)
    }

    pub(super) fn join(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() && !self.is(other) {
            let steps = maximum(self.steps(), other.steps());
            if steps == other.steps() { self.clone_from(other) } else { self.replace(steps) }
        }
    }

    /// Adds all that some threads did before `time`.
    pub(super) fn include(&mut self, threads: Range<ThreadId>, time: Time) {
        self.replace(maximum(self.steps(), &[(threads.start, time), (threads.end, 0)]));
    }

    fn replace(&mut self, steps: Vec<Step>) {
        if steps != self.steps() {
            self.0 = Some(if steps.len() > MOST_STEPS { coarsen(&steps) } else { steps }.into());
        }
    }
}

fn maximum(a: &[Step], b: &[Step]) -> Vec<Step> {
    let mut steps = Vec::with_capacity(a.len() + b.len());
    let mut next = [0; 2];
    let mut times = [0; 2];
    let mut last = 0;
    while next != [a.len(), b.len()] {
        let heads = [a.get(next[0]), b.get(next[1])].map(|step| step.copied().unwrap_or((ThreadId::MAX, 0)));
        let thread = heads[0].0.min(heads[1].0);
        for side in 0..2 {
            if heads[side].0 == thread {
                times[side] = heads[side].1;
                next[side] += 1;
            }
        }
        if times[0].max(times[1]) != last {
            last = times[0].max(times[1]);
            steps.push((thread, last));
        }
    }
    steps
}

/// Raises the narrowest steps to their neighbours.
fn coarsen(steps: &[Step]) -> Vec<Step> {
    let width = |index: usize| steps.get(index + 1).map_or(ThreadId::MAX, |next| next.0 - steps[index].0);
    // What it costs to drop the edge before a step: the threads on its lower side.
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
            let mut other = Clock::default();
            other.include(threads.clone(), time);
            clock.join(&other);
            threads.for_each(|thread| exact[thread as usize] = time.max(exact[thread as usize]));
            assert!(clock.steps().len() <= MOST_STEPS && clock.time_of(4500) == 0);
            for thread in (0..4100).step_by(13) {
                let ours = clock.time_of(thread);
                let exact = exact[thread as usize];
                assert!(ours == exact || (ours > exact && round >= MOST_STEPS / 2));
            }
        }
    }
}
