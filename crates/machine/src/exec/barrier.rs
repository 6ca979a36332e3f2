//! The numbered barriers of a block, at which whole warps arrive, the barrier of a cluster, at which threads do, and
//! fences.

use super::cluster::Cluster;
use super::observer::announce;
use super::state::{BarrierState, Polling};
use super::{
    Barrier, BarrierMode, Control, Executor, Fallible, Grid, Group, Observer, Order, Proxy, Synchronisation, Warp,
};
use crate::fault::FaultKind;
use crate::limits;
use crate::registers::{ALL_LANES, LANES, Mask, first_lane, mask_of};
use crate::shape::Scope;

impl<'a> Grid<'a> {
    fn barrier_at(&self, group: Group) -> Option<&'a Barrier> {
        match self.control(group) {
            Control::Barrier(barrier) => Some(barrier),
            _ => None,
        }
    }
}

impl Executor<'_> {
    /// Has the warp arrive, if all its live lanes wait at one barrier.
    pub(super) fn arrive_if_whole(&mut self) -> Fallible {
        let grid = self.grid;
        let mut wanted = None;
        let mut present = 0;
        let mut ayes = 0;
        let mut votes = 0;
        for &group in &self.warp.waiting {
            let Some(barrier) = grid.barrier_at(group) else { return Ok(()) };
            let frame = grid.frame(self.warp, group);
            let numbers = frame.row(barrier.number.low);
            let lane = first_lane(group.lanes);
            let threads = barrier.threads.map(|each| frame.row(each.low)[lane]);
            let (number, _) = *wanted.get_or_insert((numbers[lane], threads));
            let is_constant = barrier.number.low.row().is_none();
            let naming =
                if is_constant && numbers[0] == number { ALL_LANES } else { mask_of(|lane| numbers[lane] == number) };
            present |= group.lanes & naming;
            if let BarrierMode::Reduce { predicate, .. } = barrier.mode {
                ayes += (group.lanes & mask_of(|lane| frame.row(predicate.low)[lane] != 0)).count_ones();
                votes += group.lanes.count_ones();
            }
        }
        let Some((number, threads)) = wanted.filter(|_| present == self.warp.alive) else { return Ok(()) };
        let index = number as usize;
        if index >= limits::BARRIERS || threads.is_some_and(|threads| threads % LANES as u32 != 0) {
            return Err(self.fault(first_lane(present), FaultKind::InvalidBarrier { number, threads }));
        }
        announce(self.observers, &Synchronisation::Arrival { warp: self.warp, barrier: index });
        let state = &mut self.cluster.blocks[self.warp.rank as usize].barriers[index];
        state.arrived += LANES as u32;
        state.expected = threads.filter(|&threads| threads != 0);
        state.ayes += ayes;
        state.votes += votes;
        let only_arrives = |group| grid.barrier_at(group).is_some_and(|each| matches!(each.mode, BarrierMode::Arrive));
        self.warp.wake(|_, group| if only_arrives(group) { ALL_LANES } else { 0 });
        self.warp.barrier = (!self.warp.waiting.is_empty()).then_some(index);
        self.cluster.has_arrival = true;
        Ok(())
    }

    pub(crate) fn arrive_at_cluster(&mut self, lanes: Mask, releases: bool) {
        announce(self.observers, &Synchronisation::ClusterArrival { warp: self.warp, lanes, releases });
        self.cluster.uses_cluster_barrier = true;
        self.warp.at_cluster_barrier |= lanes;
        self.cluster.has_arrival = true;
    }

    pub(super) fn wait_for_cluster(&mut self, group: Group) {
        self.warp.waiting.push(group);
        leave_cluster_barrier(self.warp, self.grid, self.observers);
    }

    /// Orders some lanes of this warp with each other.
    pub(crate) fn synchronise_lanes(&mut self, lanes: Mask) {
        announce(self.observers, &Synchronisation::Lanes { warp: self.warp, lanes });
    }

    /// For lanes that are together in a shuffle, a vote or the like.
    pub(crate) fn converge(&mut self, lanes: Mask) {
        announce(self.observers, &Synchronisation::Convergence { warp: self.warp, lanes });
    }

    /// Orders what the lanes know of before later accesses through a proxy.
    pub(crate) fn fence_proxy(&mut self, lanes: Mask, proxy: Proxy) {
        announce(self.observers, &Synchronisation::ProxyFence { warp: self.warp, lanes, proxy });
    }

    pub(crate) fn fence(&mut self, order: Order, lanes: Mask) {
        announce(self.observers, &Synchronisation::Fence { warp: self.warp, lanes, order });
        if order.scope == Scope::Grid {
            self.cluster.polling = self.cluster.polling.max(Polling::Perhaps);
        }
    }
}

fn leave_cluster_barrier(warp: &mut Warp, grid: &Grid<'_>, observers: &mut [Box<dyn Observer>]) {
    warp.wake(|warp, group| {
        let is_here = matches!(grid.control(group), Control::ClusterWait);
        let lanes = if is_here { group.lanes & !warp.at_cluster_barrier } else { 0 };
        announce(observers, &Synchronisation::ClusterDeparture { warp, lanes });
        lanes
    });
}

impl Cluster {
    /// Opens the barriers of a block that have all their warps. With `counts_exited`, warps that have exited also
    /// make up a barrier's count. Returns whether any opened.
    pub(super) fn open_barriers(&mut self, grid: &Grid<'_>, rank: u32, counts_exited: bool) -> bool {
        let warps = &mut self.warps[grid.shape.warps_of(rank)];
        let block = &mut self.state.blocks[rank as usize];
        let all = (warps.len() * LANES) as u32;
        let exited = all - block.live_warps * LANES as u32;
        let mut has_opened = false;
        for (barrier, state) in block.barriers.iter_mut().enumerate().filter(|(_, state)| state.arrived > 0) {
            let counts_exited = counts_exited || state.expected.is_none();
            if state.arrived + if counts_exited { exited } else { 0 } < state.expected.unwrap_or(all) {
                continue;
            }
            let BarrierState { ayes, votes, .. } = std::mem::take(state);
            announce(&mut self.observers, &Synchronisation::Opening { warps, barrier, counts_exited });
            for warp in warps.iter_mut().filter(|warp| warp.barrier == Some(barrier)) {
                warp.barrier = None;
                warp.wake(|warp, group| {
                    if let Some(BarrierMode::Reduce { to, result, .. }) = grid.barrier_at(group).map(|each| &each.mode)
                    {
                        let mut frame = warp.frame_mut(grid.program.function(group.function), group.base);
                        frame.write(to.low, &[result(ayes, votes); LANES], group.lanes);
                    }
                    ALL_LANES
                });
            }
            has_opened = true;
        }
        has_opened
    }

    pub(super) fn open_cluster_barrier(&mut self, grid: &Grid<'_>) {
        if !self.state.uses_cluster_barrier || self.warps.iter().any(|warp| warp.alive & !warp.at_cluster_barrier != 0)
        {
            return;
        }
        self.state.uses_cluster_barrier = false;
        announce(&mut self.observers, &Synchronisation::ClusterOpening { warps: &self.warps });
        for warp in &mut self.warps {
            warp.at_cluster_barrier = 0;
            leave_cluster_barrier(warp, grid, &mut self.observers);
        }
    }
}
