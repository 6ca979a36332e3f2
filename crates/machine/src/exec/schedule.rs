//! The choices of a launch with a seed. They all come from one generator, on one core, so that they repeat.

use std::sync::Mutex;

use fastrand::Rng;

use super::interpret::TURN;
use crate::memory::lock;
use crate::registers::Mask;

/// A launch takes one of these as the most operations of a turn. Some defects need threads to alternate quickly, and
/// others need one to get far ahead.
const LONGEST_TURNS: [i64; 6] = [2, 6, 16, 48, 256, 4096];
/// After so many turns their length doubles, so that a long launch does not crawl.
const TURNS_PER_DOUBLING: u64 = 1 << 16;
/// Clusters change places only with those this near. Kernels that wait for earlier blocks, such as CUB's scan, rely on
/// those being resident or done.
const WINDOW: u64 = 64;
/// A launch keeps one of these numbers of clusters resident.
const RESIDENTS: [usize; 4] = [1, 4, 16, 16];

pub(crate) struct Schedule {
    seed: u64,
    state: Mutex<State>,
}

struct State {
    random: Rng,
    longest_turn: i64,
    turns: u64,
}

impl Schedule {
    pub(crate) fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed).fork();
        let longest_turn = LONGEST_TURNS[random.usize(..LONGEST_TURNS.len())];
        Self { seed, state: Mutex::new(State { random, longest_turn, turns: 0 }) }
    }

    pub(crate) fn below(&self, bound: usize) -> usize {
        lock(&self.state).random.usize(..bound)
    }

    pub(crate) fn one_in(&self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// The operations of the next turn.
    pub(super) fn turn(&self) -> i64 {
        let mut state = lock(&self.state);
        state.turns += 1;
        if state.turns.is_multiple_of(TURNS_PER_DOUBLING) {
            state.longest_turn = (2 * state.longest_turn).min(TURN / 2);
        }
        let longest = state.longest_turn;
        state.random.i64(1..=longest)
    }

    /// It holds about once for as many operations as a turn has without a seed.
    pub(super) fn completes_whole_turn(&self) -> bool {
        let longest = lock(&self.state).longest_turn;
        self.one_in((4 * TURN / longest) as usize)
    }

    /// The lanes of a group that go ahead: mostly all, and never none.
    pub(super) fn some_of(&self, lanes: Mask) -> Mask {
        let random = &mut lock(&self.state).random;
        let chosen = if random.u8(..4) == 0 { lanes & random.u32(..) } else { 0 };
        if chosen == 0 { lanes } else { chosen }
    }

    /// How many clusters are to be resident at least.
    pub(super) fn residents(&self) -> usize {
        RESIDENTS[self.below(RESIDENTS.len())]
    }

    /// The number of the cluster that starts at this turn, out of `clusters`, of which `room` can be resident.
    pub(super) fn cluster(&self, turn: u32, clusters: u64, room: u64) -> u32 {
        let window = WINDOW.min(room / 2).max(1);
        let first = u64::from(turn) / window * window;
        let mut numbers: Vec<u64> = (first..clusters.min(first + window)).collect();
        Rng::with_seed(self.seed ^ !(first << 32)).fork().shuffle(&mut numbers);
        numbers[(u64::from(turn) - first) as usize] as u32
    }
}
