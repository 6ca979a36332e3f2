//! Where the threads of a cluster are when it cannot go on, or has run out of time.

use super::cluster::Cluster;
use super::mbarrier::Mbarrier;
use super::warp::Poll;
use super::{Control, Grid, Group, Site, Warp};
use crate::fault::{Byte, Fault, FaultKind, StuckThreads, Wait};
use crate::memory::Allocation;
use crate::registers::{ALL_LANES, LANES, Mask, Value, first_lane, lanes, mask_of};

/// How many places a fault has.
const PLACES: usize = 6;

/// The threads that are at one instruction, with the first of them.
struct Place<'c> {
    warp: &'c Warp,
    lane: usize,
    site: Site,
    threads: u32,
    wait: Wait,
}

impl Cluster {
    /// No thread is ready.
    pub(super) fn blocked(&self, grid: &Grid<'_>) -> Box<Fault> {
        self.stuck(grid, |_| 0, |stuck| FaultKind::Deadlock { stuck, unstarted_blocks: 0 })
    }

    /// The threads that are ready poll for ever.
    pub(super) fn deadlock(&self, grid: &Grid<'_>, unstarted_blocks: u64) -> Box<Fault> {
        self.stuck(grid, |warp| warp.alive, |stuck| FaultKind::Deadlock { stuck, unstarted_blocks })
    }

    pub(super) fn late(&self, grid: &Grid<'_>) -> Box<Fault> {
        let spinning = |warp: &Warp| if warp.polls.repeats > 0 { warp.ready_lanes() } else { 0 };
        self.stuck(grid, spinning, |stuck| grid.lateness(stuck))
    }

    /// Threads that poll come first, and then those that can run. `may_poll` gives the lanes whose last poll counts.
    fn stuck(
        &self,
        grid: &Grid<'_>,
        may_poll: impl Fn(&Warp) -> Mask,
        kind: impl FnOnce(Vec<StuckThreads>) -> FaultKind,
    ) -> Box<Fault> {
        let pollers = |warp: &Warp| may_poll(warp) & mask_of(|lane| warp.threads[lane].last_poll.is_some());
        let mut places: Vec<Place<'_>> = Vec::new();
        let mut add = |warp, lanes: Mask, site, wait: &dyn Fn() -> Wait| {
            let is_full = places.len() == PLACES;
            match places.iter_mut().find(|place| place.site == site) {
                Some(place) => place.threads += lanes.count_ones(),
                None if is_full || lanes == 0 => {}
                None => places.push(Place {
                    warp,
                    lane: first_lane(lanes),
                    site,
                    threads: lanes.count_ones(),
                    wait: wait(),
                }),
            }
        };
        for warp in &self.warps {
            for (lane, poll) in lanes(pollers(warp)).filter_map(|lane| Some((lane, warp.threads[lane].last_poll?))) {
                add(warp, 1 << lane, poll.site, &|| self.polled(grid, poll));
            }
        }
        let site = |group: Group| grid.program.function(group.function).code.site_at(group.pc);
        for warp in &self.warps {
            for &group in &warp.ready {
                add(warp, group.lanes & !pollers(warp), site(group), &|| Wait::Running);
            }
        }
        for warp in &self.warps {
            for &group in &warp.waiting {
                add(warp, group.lanes & !pollers(warp), site(group), &|| self.awaited(grid, warp, group));
            }
        }
        let described = places.iter().map(|place| {
            let callers = place.warp.threads[place.lane].calls.iter().rev().map(|call| call.site);
            StuckThreads {
                first: grid.shape.index(place.warp.thread(place.lane)),
                threads: place.threads,
                place: std::iter::once(place.site).chain(callers).find_map(|site| grid.program.span(site)),
                wait: place.wait.clone(),
            }
        });
        grid.fault(places[0].warp, places[0].lane, places[0].site, kind(described.collect()))
    }

    fn polled(&self, grid: &Grid<'_>, poll: Poll) -> Wait {
        let describe = |allocation: &Allocation| {
            let byte = Byte { extent: allocation.extent.clone(), address: poll.address };
            let mbarrier =
                poll.is_mbarrier.then(|| Mbarrier::read(allocation, (poll.address - allocation.base()) as u32));
            match mbarrier.flatten() {
                Some(state) => Wait::Mbarrier { byte, arrivals: state.pending, bytes: state.bytes },
                None => Wait::Word(byte),
            }
        };
        let wait = match poll.shared_number {
            Some(number) => self.shared.iter().flatten().nth(number).map(describe),
            None => grid.find_lasting(poll.address).map(|allocation| describe(&allocation)),
        };
        wait.unwrap_or(Wait::Running)
    }

    fn awaited(&self, grid: &Grid<'_>, warp: &Warp, group: Group) -> Wait {
        let operand = |value: Value| grid.frame(warp, group).get(value, first_lane(group.lanes)) as u32;
        match (grid.control(group), warp.barrier) {
            (Control::Barrier(_), Some(number)) => {
                let block = &self.state.blocks[warp.rank as usize];
                let barrier = &block.barriers[number];
                let expected = barrier.expected.unwrap_or(block.live_warps * LANES as u32);
                Wait::Barrier { number, arrived: barrier.arrived, expected }
            }
            (Control::Barrier(barrier), None) => Wait::RestOfWarp { barrier: operand(barrier.number) },
            (Control::Collective(collective), _) => Wait::Lanes {
                instruction: collective.name.clone(),
                mask: collective.members.map_or(ALL_LANES, operand),
            },
            (Control::Await(condition), _) => condition.wait.clone(),
            _ => Wait::ClusterBarrier,
        }
    }
}
