//! A cluster of blocks, which is one block unless the launch says otherwise. It stays on one core.

use super::interpret::TURN;
use super::livelock::{Livelock, Watch};
use super::state::{Block, ClusterState, Polling};
use super::warpgroup::WarpCounts;
use super::{Executor, Fallible, Grid, KERNEL, Observer, Schedule, Site, TensorMemory, Warp};
use crate::memory::{Allocation, Usage};
use crate::registers::{ALL_LANES, LANES};

pub(super) struct Cluster {
    pub(super) number: u32,
    pub(super) state: ClusterState,
    /// The shared memory of each block.
    pub(super) shared: Vec<Vec<Allocation>>,
    pub(super) warps: Vec<Warp>,
    pub(super) observers: Vec<Box<dyn Observer>>,
    /// The warp whose turn is next.
    cursor: usize,
    usage: Usage,
}

pub(super) enum Progress {
    Ended,
    Running,
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.usage.remove(self.state.bytes);
    }
}

impl Cluster {
    /// The caller has seen to it that there is room.
    pub(super) fn new(grid: &Grid<'_>) -> Self {
        let blocks = grid.shape.cluster_blocks();
        let block_warps = grid.shape.block_warps();
        let memory = |rank: u32| {
            let numbers = rank as usize * grid.shared.len()..;
            grid.shared.iter().zip(numbers).map(|(extent, number)| Allocation::shared(extent.clone(), number)).collect()
        };
        grid.memory.usage.add(grid.cluster_bytes);
        Self {
            number: 0,
            state: ClusterState { bytes: grid.cluster_bytes, ..ClusterState::default() },
            shared: (0..blocks).map(memory).collect(),
            warps: (0..blocks * block_warps).map(|index| Warp::new(index, &grid.shape)).collect(),
            observers: (grid.observers)(),
            cursor: 0,
            usage: grid.memory.usage.clone(),
        }
    }

    /// Becomes the cluster with this number.
    pub(super) fn start(&mut self, grid: &Grid<'_>, number: u32) {
        let shape = &grid.shape;
        let state = &mut self.state;
        if !state.blocks.is_empty() {
            self.shared.iter().flatten().for_each(Allocation::reset);
        }
        self.number = number;
        self.cursor = 0;
        state.ticks = 0;
        state.blocks.clear();
        state.blocks.resize(self.shared.len(), Block { live_warps: shape.block_warps(), ..Block::default() });
        state.uses_cluster_barrier = false;
        state.polling = Polling::No;
        state.watch = Watch::default();
        state.signal_slots.clear();
        state.acquired_maps.clear();
        state.has_awaiting = false;
        state.warps.clear();
        state.warps.resize(self.warps.len(), WarpCounts::default());
        state.tensor_memory.resize_with(self.shared.len(), TensorMemory::default);
        state.tensor_memory.iter_mut().for_each(TensorMemory::reset);
        let kernel = &grid.program.function(KERNEL).code;
        for warp in &mut self.warps {
            let missing = ((warp.number + 1) * LANES as u32).saturating_sub(shape.block_threads());
            warp.start(kernel, number * shape.cluster_ids() + warp.index * LANES as u32, ALL_LANES >> missing);
        }
        self.observers.iter_mut().for_each(|observer| observer.start(grid, &self.warps));
    }

    /// Gives the warps turns for a while: one round.
    pub(super) fn advance(&mut self, grid: &Grid<'_>) -> Fallible<Progress> {
        // The proof of a livelock needs an order that repeats.
        let schedule = grid.schedule.as_ref().filter(|_| !self.state.watch.is_on);
        let length = schedule.map_or(TURN, Schedule::turn);
        let end = self.state.operations + length;
        let mut has_spun = false;
        while self.state.operations < end {
            if let Some(schedule) = schedule {
                self.cursor = schedule.below(self.warps.len());
            }
            self.land_some(grid, schedule)?;
            let is_ready = |&index: &usize| !self.warps[index].ready.is_empty();
            let Some(index) = (self.cursor..self.warps.len()).chain(0..self.cursor).find(is_ready) else {
                if !self.has_threads() {
                    return Ok(Progress::Ended);
                } else if self.open_for_exited(grid) {
                    continue;
                }
                return Err(self.blocked(grid));
            };
            if has_spun && index < self.cursor {
                self.open_for_exited(grid);
                break;
            }
            let spins = self.executor(grid, index).take_turn(length, schedule)?;
            self.cursor = if grid.is_serial && !spins { 0 } else { index + 1 };
            has_spun |= spins;
            if std::mem::take(&mut self.state.has_arrival) {
                self.open_barriers(grid, self.warps[index].rank, false);
                self.open_cluster_barrier(grid);
                self.retry_awaiting(grid);
            }
        }
        match self.look_for_livelock(grid) {
            Some(Livelock::Alone) => Err(self.deadlock(grid, 0)),
            Some(Livelock::UnlessWritten { .. }) | None => Ok(Progress::Running),
        }
    }

    /// The last one can exit in the last turn of a round. Only the next round then ends the cluster.
    pub(super) fn has_threads(&self) -> bool {
        self.warps.iter().any(|warp| warp.alive != 0)
    }

    /// Lets a bulk operation land now and then, or without a schedule all of them.
    fn land_some(&mut self, grid: &Grid<'_>, schedule: Option<&Schedule>) -> Fallible {
        while !self.state.flights.is_empty() && schedule.is_none_or(|schedule| schedule.one_in(8)) {
            let index = schedule.map_or(0, |schedule| schedule.below(self.state.flights.len()));
            let flight = self.state.flights.remove(index);
            self.executor(grid, flight.warp as usize).land(flight)?;
        }
        Ok(())
    }

    fn executor<'a>(&'a mut self, grid: &'a Grid<'a>, warp: usize) -> Executor<'a> {
        Executor {
            grid,
            shared: &self.shared,
            cluster: &mut self.state,
            warp: &mut self.warps[warp],
            observers: &mut self.observers,
            function: grid.program.function(KERNEL),
            base: 0,
            site: Site::NONE,
            is_announcing: false,
        }
    }

    /// A barrier with a count does not say which warps it waits for. Those that have exited make up its count only
    /// once no warp of the block can still come.
    fn open_for_exited(&mut self, grid: &Grid<'_>) -> bool {
        let mut has_opened = false;
        for rank in 0..grid.shape.cluster_blocks() {
            if self.warps[grid.shape.warps_of(rank)].iter().all(|warp| warp.ready.is_empty()) {
                has_opened |= self.open_barriers(grid, rank, true);
            }
        }
        has_opened
    }

    pub(super) fn polling(&self) -> Polling {
        self.state.polling
    }

    pub(super) fn forget_polling(&mut self) {
        self.state.polling = Polling::No;
    }
}
