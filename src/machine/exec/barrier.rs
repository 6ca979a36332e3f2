//! The numbered barriers of a block, at which whole warps arrive, and the barrier of a cluster, at which threads do.

use super::state::{BarrierState, ClusterBarrier, ClusterState};
use super::warp::{Group, Warp};
use super::{Barrier, BarrierMode, Control, Executor, Fallible, Program};
use crate::diagnostic::Rule;
use crate::machine::limits;
use crate::machine::race::Clock;
use crate::machine::registers::{ALL_LANES, LANES, Mask, first_lane, lanes, mask_of};

impl Program {
    pub(super) fn barrier_at(&self, group: Group) -> Option<&Barrier> {
        match self.control(group.pc) {
            Control::Barrier(barrier) => Some(barrier),
            _ => None,
        }
    }
}

impl Executor<'_> {
    /// Has the warp arrive, if all its live lanes wait at one barrier.
    pub(super) fn arrive_if_whole(&mut self) -> Fallible {
        let program = self.grid.program;
        let (mut wanted, mut present, mut votes) = (None, 0, (0, 0));
        for &group in &self.warp.waiting {
            let Some(barrier) = program.barrier_at(group) else { return Ok(()) };
            let frame = self.warp.frame(program, group.base);
            let (numbers, lane) = (frame.row(barrier.number.low), first_lane(group.lanes));
            let (number, _) =
                *wanted.get_or_insert((numbers[lane], barrier.threads.map(|each| frame.row(each.low)[lane])));
            present |= group.lanes
                & if barrier.number.low.row().is_none() && numbers[0] == number {
                    ALL_LANES
                } else {
                    mask_of(|lane| numbers[lane] == number)
                };
            if let BarrierMode::Reduce { predicate, .. } = barrier.mode {
                let holding = group.lanes & mask_of(|lane| frame.row(predicate.low)[lane] != 0);
                votes = (votes.0 + holding.count_ones(), votes.1 + group.lanes.count_ones());
            }
        }
        let Some((number, expected)) = wanted.filter(|_| present == self.warp.alive) else { return Ok(()) };
        let (rank, index) = (self.warp.rank as usize, number as usize);
        if index >= limits::BARRIERS || expected.is_some_and(|threads| threads % LANES as u32 != 0) {
            let threads = expected.map(|threads| format!(" with a count of {threads}")).unwrap_or_default();
            let help = "barriers have numbers from 0 to 15, and counts that are multiples of 32";
            return Err(self.fault(
                Rule::UndefinedBehaviour,
                first_lane(present),
                format!("uses barrier {number}{threads}"),
                help,
            ));
        }
        let mut history = std::mem::take(&mut self.cluster.blocks[rank].barriers[index].history);
        self.gather_history(ALL_LANES, &mut history);
        let state = &mut self.cluster.blocks[rank].barriers[index];
        (state.arrived, state.expected) = (state.arrived + LANES as u32, expected.filter(|&threads| threads != 0));
        (state.votes, state.history) = ((state.votes.0 + votes.0, state.votes.1 + votes.1), history);
        let only_arrives =
            |group| program.barrier_at(group).is_some_and(|each| matches!(each.mode, BarrierMode::Arrive));
        self.warp.wake(|_, group| if only_arrives(group) { ALL_LANES } else { 0 });
        self.warp.barrier = (!self.warp.waiting.is_empty()).then_some(index);
        self.cluster.has_arrival = true;
        Ok(())
    }

    pub(in crate::machine) fn arrive_at_cluster(&mut self, mask: Mask, releases: bool) {
        // A relaxed arrival still releases what a fence before it has ordered.
        let mut history = std::mem::take(&mut self.cluster.barrier.history);
        if releases {
            self.gather_history(mask, &mut history);
        } else {
            lanes(mask).for_each(|lane| history.join(&self.fenced(lane)));
        }
        (self.cluster.barrier.history, self.cluster.barrier.is_in_use) = (history, true);
        self.warp.at_cluster_barrier |= mask;
        self.cluster.has_arrival = true;
    }

    pub(super) fn wait_for_cluster(&mut self, group: Group) {
        self.warp.waiting.push(group);
        self.warp.leave_cluster_barrier(self.grid.program, &self.cluster.barrier);
    }
}

impl Warp {
    fn leave_cluster_barrier(&mut self, program: &Program, barrier: &ClusterBarrier) {
        self.wake(|warp, group| {
            let is_here = matches!(program.control(group.pc), Control::ClusterWait);
            let leaving = if is_here { group.lanes & !warp.at_cluster_barrier } else { 0 };
            warp.learn(leaving, &barrier.completed);
            leaving
        });
    }

    /// Lanes that knew the same before share what they know afterwards.
    fn learn(&mut self, mask: Mask, clock: &Clock) {
        let mut last = None::<(Clock, Clock)>;
        for lane in lanes(if self.views.is_empty() { 0 } else { mask }) {
            let known = &mut self.views[lane].known;
            match &last {
                Some((before, after)) if before.is(known) => known.clone_from(after),
                _ => {
                    let before = known.clone();
                    known.join(clock);
                    last = Some((before, known.clone()));
                }
            }
        }
    }
}

impl ClusterState {
    /// Opens the barriers of a block that have all their warps. With `counts_exited`, warps that have exited also
    /// make up a barrier's count. Returns whether any opened.
    pub(super) fn open_barriers(&mut self, program: &Program, warps: &mut [Warp], counts_exited: bool) -> bool {
        let block = &mut self.blocks[warps[0].rank as usize];
        let (live, all) = (block.live_warps * LANES as u32, (warps.len() * LANES) as u32);
        let mut has_opened = false;
        for (number, state) in block.barriers.iter_mut().enumerate().filter(|(_, state)| state.arrived > 0) {
            let counts_exited = counts_exited || state.expected.is_none();
            if state.arrived + if counts_exited { all - live } else { 0 } < state.expected.unwrap_or(all) {
                continue;
            }
            let BarrierState { votes, mut history, .. } = std::mem::take(state);
            // Nothing has happened in these warps since they arrived or exited, so one step of the clock serves all.
            self.now += 1;
            let is_quiet = |warp: &&Warp| warp.barrier == Some(number) || (warp.alive == 0 && counts_exited);
            for warp in warps.iter().filter(is_quiet).filter(|warp| !warp.views.is_empty()) {
                warp.views.iter().filter(|_| warp.alive == 0).for_each(|view| history.join(&view.known));
                history.include(warp.first_thread..warp.first_thread + LANES as u32, self.now);
            }
            for warp in warps.iter_mut().filter(|warp| warp.barrier == Some(number)) {
                warp.barrier = None;
                warp.wake(|warp, group| {
                    if let Some(BarrierMode::Reduce { to, result, .. }) =
                        program.barrier_at(group).map(|each| &each.mode)
                    {
                        warp.frame_mut(program, group.base).write(
                            to.low,
                            &[result(votes.0, votes.1); LANES],
                            group.lanes,
                        );
                    }
                    warp.learn(group.lanes, &history);
                    ALL_LANES
                });
            }
            has_opened = true;
        }
        has_opened
    }

    pub(super) fn open_cluster_barrier(&mut self, program: &Program, warps: &mut [Warp]) {
        if !self.barrier.is_in_use || warps.iter().any(|warp| warp.alive & !warp.at_cluster_barrier != 0) {
            return;
        }
        self.barrier = ClusterBarrier { completed: std::mem::take(&mut self.barrier.history), ..Default::default() };
        self.now += 1;
        for warp in warps.iter().filter(|warp| !warp.views.is_empty()) {
            for thread in lanes(!warp.alive & !warp.at_cluster_barrier).map(|lane| warp.first_thread + lane as u32) {
                self.barrier.completed.include(thread..thread + 1, self.now);
            }
        }
        for warp in warps {
            warp.at_cluster_barrier = 0;
            warp.leave_cluster_barrier(program, &self.barrier);
        }
    }
}
