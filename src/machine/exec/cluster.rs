//! A cluster of blocks, which is one block unless the launch says otherwise. It stays on one core.

use super::interpret::TURN;
use super::meter::LATE_HELP;
use super::state::{Block, ClusterBarrier, ClusterState};
use super::warp::{Group, Warp};
use super::{Control, Executor, Fallible, Fault, Grid};
use crate::diagnostic::text::count;
use crate::diagnostic::{Diagnostic, Rule};
use crate::machine::memory::Allocation;
use crate::machine::registers::{ALL_LANES, LANES, PATTERN, Value, first_lane};

/// How many places a finding on stuck threads shows.
const PLACES: usize = 6;

pub(super) struct Cluster {
    pub(super) number: u32,
    state: ClusterState,
    shared: Vec<Vec<Allocation>>,
    warps: Vec<Warp>,
    /// The warp whose turn is next.
    cursor: usize,
}

#[derive(PartialEq, Eq)]
pub(super) enum Progress {
    Ended,
    Working,
    /// A thread seems to wait for a write to global memory, which may be due from a block that has not started.
    Polling,
}

impl Cluster {
    pub(super) fn new(grid: &Grid<'_>) -> Self {
        let (blocks, warps) = (grid.shape.cluster_blocks(), grid.shape.block_warps());
        let memory =
            |_| grid.shared.iter().map(|extent| Allocation::new(extent.clone(), PATTERN, grid.is_checked)).collect();
        let warp = |index| Warp { number: index % warps, rank: index / warps, ..Warp::default() };
        // The caller has seen to it that there is room.
        grid.meter.take(grid.cluster_bytes);
        Self {
            number: 0,
            state: ClusterState { bytes: grid.cluster_bytes, ..ClusterState::default() },
            shared: (0..blocks).map(memory).collect(),
            warps: (0..blocks * warps).map(warp).collect(),
            cursor: 0,
        }
    }

    /// Gives its memory back.
    pub(super) fn release(self, grid: &Grid<'_>) {
        grid.meter.release(self.state.bytes);
    }

    /// Becomes the cluster with this number.
    pub(super) fn start(&mut self, grid: &Grid<'_>, number: u32) {
        let (shape, state) = (&grid.shape, &mut self.state);
        (self.number, self.cursor, state.now, state.ticks) = (number, 0, 0, 0);
        state.blocks.clear();
        state.blocks.resize_with(self.shared.len(), || Block { live_warps: shape.block_warps(), ..Block::default() });
        state.barrier = ClusterBarrier::default();
        state.released.clear();
        self.shared.iter().flatten().for_each(Allocation::reset);
        for (index, warp) in (0..).zip(&mut self.warps) {
            let missing = ((warp.number + 1) * LANES as u32).saturating_sub(shape.block_threads());
            warp.start(
                grid.program,
                number * shape.cluster_ids() + index * LANES as u32,
                ALL_LANES >> missing,
                grid.is_checked,
            );
        }
    }

    /// Gives the warps turns for a while.
    pub(super) fn advance(&mut self, grid: &Grid<'_>) -> Fallible<Progress> {
        let (end, per_block) = (self.state.operations + TURN, grid.shape.block_warps() as usize);
        let (mut has_spun, mut progress) = (false, Progress::Working);
        while self.state.operations < end {
            let is_ready = |&index: &usize| !self.warps[index].ready.is_empty();
            let Some(index) = (self.cursor..self.warps.len()).chain(0..self.cursor).find(is_ready) else {
                if self.warps.iter().all(|warp| warp.alive == 0) {
                    return Ok(Progress::Ended);
                } else if self.open_for_exited(grid) {
                    continue;
                }
                return Err(self.stuck(grid, Rule::Deadlock, "will wait for ever"));
            };
            if has_spun && index < self.cursor {
                self.open_for_exited(grid);
                break;
            }
            self.cursor = index + 1;
            let warp = &mut self.warps[index];
            if (Executor { grid, shared: &self.shared, cluster: &mut self.state, warp, pc: 0, base: 0 }).take_turn()? {
                has_spun = true;
                progress = if self.warps[index].polls.any_global { Progress::Polling } else { progress };
            }
            if std::mem::take(&mut self.state.has_arrival) {
                self.state.open_barriers(
                    grid.program,
                    &mut self.warps[index / per_block * per_block..][..per_block],
                    false,
                );
                self.state.open_cluster_barrier(grid.program, &mut self.warps);
            }
        }
        Ok(progress)
    }

    /// A barrier with a count does not say which warps it waits for. Those that have exited make up its count only
    /// once no warp of the block can still come.
    fn open_for_exited(&mut self, grid: &Grid<'_>) -> bool {
        let blocks = self.warps.chunks_mut(grid.shape.block_warps() as usize);
        let halted = blocks.filter(|warps| warps.iter().all(|warp| warp.ready.is_empty()));
        halted.fold(false, |any, warps| self.state.open_barriers(grid.program, warps, true) | any)
    }

    /// A finding that says where the threads are. Those that can still run come first.
    pub(super) fn stuck(&self, grid: &Grid<'_>, rule: Rule, fact: &str) -> Box<Fault> {
        let ready = self.warps.iter().flat_map(|warp| warp.ready.iter().map(move |&group| (warp, group, false)));
        let waiting = self.warps.iter().flat_map(|warp| warp.waiting.iter().map(move |&group| (warp, group, true)));
        let mut places: Vec<((&Warp, Group, bool), u32)> = Vec::new();
        for place in ready.chain(waiting) {
            let (threads, is_full) = (place.1.lanes.count_ones(), places.len() == PLACES);
            match places.iter_mut().find(|((_, other, _), _)| other.pc == place.1.pc) {
                Some((_, sum)) => *sum += threads,
                None if is_full => {}
                None => places.push((place, threads)),
            }
        }
        let labels = places.iter().map(|&((warp, group, is_waiting), threads)| {
            let name = grid.shape.name(warp.first_thread + first_lane(group.lanes) as u32);
            let who = if threads == 1 { name } else { format!("{name} and {}", count(threads - 1, "other")) };
            let state = if is_waiting { self.awaited(grid, warp, group) } else { "running".to_owned() };
            (group.pc, format!("{who}: {state}"))
        });
        let mut labels: Vec<_> = labels.collect();
        let ((warp, group, _), _) = places[0];
        let lane = first_lane(group.lanes);
        let help = match rule {
            Rule::Deadlock => "let all the threads that a barrier or a mask names reach the same one",
            _ => LATE_HELP,
        };
        let finding = Diagnostic::error(rule, format!("{} {fact}", grid.shape.name(warp.first_thread + lane as u32)));
        let callers = warp.threads[lane].calls.iter().rev().take(2).map(|call| call.pc);
        let stack = std::iter::once(group.pc).chain(callers).collect();
        let mut fault = Fault::new(finding.with_note(labels.remove(0).1).with_help(help), stack);
        fault.labels = labels;
        fault
    }

    fn awaited(&self, grid: &Grid<'_>, warp: &Warp, group: Group) -> String {
        let operand = |value: Value| warp.frame(grid.program, group.base).get(value, first_lane(group.lanes)) as u32;
        match (grid.program.control(group.pc), warp.barrier) {
            (Control::Barrier(_), Some(number)) => {
                let block = &self.state.blocks[warp.rank as usize];
                let (arrived, expected) = (block.barriers[number].arrived, block.barriers[number].expected);
                format!(
                    "at barrier {number}, which has {arrived} of {} threads",
                    expected.unwrap_or(block.live_warps * LANES as u32)
                )
            }
            (Control::Barrier(barrier), None) => {
                format!("at barrier {}, without the rest of the warp", operand(barrier.number))
            }
            (Control::Collective(collective), _) => {
                format!(
                    "in `{}`, for the lanes of {:#010x}",
                    collective.name,
                    collective.members.map_or(ALL_LANES, operand)
                )
            }
            _ => "at the barrier of the cluster".to_owned(),
        }
    }
}
