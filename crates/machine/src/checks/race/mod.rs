//! Finding data races: a record of the last accesses to each word, and clocks that say which of them a thread is
//! ordered after.
//!
//! Both are bounded, so that time and memory grow only in step with the launch. Whatever is forgotten for that
//! counts as ordered, so a race may be missed.

mod clock;
mod launch;
mod order;
mod shadow;

use std::sync::Arc;

pub(super) use launch::Launch;
pub(crate) use launch::Writes;
use order::HappensBefore;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use shadow::GLOBAL_OVERHEAD;
use shadow::{Known, Record, Shadow};

use crate::exec::{Context, Fallible, Grid, MemoryAccess, Observer, Offsets, Purpose, Site, Synchronisation, Warp};
use crate::fault::{Byte, FaultKind, RacingAccess, Scope};
use crate::memory::{AccessKind, Allocation, Extent, Space, touched};
use crate::registers::{ALL_LANES, LANES, Mask, Row, first_lane, lanes, mask_of};

/// How many shadows of global memory a cluster keeps at hand. It would otherwise keep those of freed blocks alive.
const CACHED_SHADOWS: usize = 256;

/// The check for one cluster.
pub(super) struct RaceCheck {
    launch: Arc<Launch>,
    order: HappensBefore,
    /// By the address of the allocation.
    global: FxHashMap<u64, Arc<Shadow>>,
    /// By the number of the allocation.
    shared: Vec<Option<Shadow>>,
    /// The pairs of instructions that have a fault.
    reported: FxHashSet<(Site, Site)>,
}

/// An earlier access that a new one races with.
struct Race {
    lane: usize,
    word: usize,
    old: Record,
    new: Record,
}

impl Observer for RaceCheck {
    fn start(&mut self, grid: &Grid<'_>, warps: &[Warp]) {
        self.order.start(warps.len(), grid.shape.cluster_blocks() as usize);
        self.shared.iter().flatten().for_each(Shadow::clear);
    }

    fn access(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>) -> Fallible {
        let MemoryAccess { allocation, access, .. } = event;
        if !matches!(allocation.extent.space, Space::Global | Space::Shared) {
            return Ok(());
        }
        let Some(order) = access.order else {
            if event.purpose != Purpose::Seed {
                self.check(context, event, distinct_lanes(context, event));
            }
            return Ok(());
        };
        let lane = first_lane(event.lanes);
        let word = self.launch.word(allocation, event.offset(lane));
        if access.kind != AccessKind::Store {
            self.order.observe(context.warp, lane, word, order, &self.launch);
        }
        self.check(context, event, event.lanes);
        if access.kind != AccessKind::Load {
            self.order.publish(context.warp, lane, word, order, &self.launch);
        }
        Ok(())
    }

    fn synchronise(&mut self, event: &Synchronisation<'_>) {
        self.order.synchronise(event);
    }

    fn freed(&mut self, extent: &Extent) {
        self.global.remove(&extent.start);
        self.launch.forget(extent.start);
    }
}

/// The lanes that stand for all of a plain access.
#[inline(always)]
fn distinct_lanes(context: &Context<'_>, event: &MemoryAccess<'_>) -> Mask {
    match (event.offsets, event.access.kind) {
        (Offsets::Each(offsets), AccessKind::Load) => ends_of_runs(offsets, event.lanes),
        (Offsets::Each(offsets), _) if event.allocation.extent.space == Space::Shared => {
            writers(context, event, offsets)
        }
        _ => event.lanes,
    }
}

/// Of neighbouring lanes that read the same address, the first and the last stand for all.
#[inline(always)]
fn ends_of_runs(offsets: &Row, lanes: Mask) -> Mask {
    let as_next = mask_of(|lane| offsets[lane] == offsets[(lane + 1) % LANES]) & lanes >> 1;
    lanes & !(as_next & (as_next & lanes) << 1)
}

/// Of lanes that store one value to one address, the first stands for all. Triton's reductions end so.
fn writers(context: &Context<'_>, event: &MemoryAccess<'_>, offsets: &Row) -> Mask {
    if mask_of(|lane| lane == 0 || offsets[lane - 1] < offsets[lane]) == ALL_LANES {
        return event.lanes;
    }
    lanes(event.lanes).fold(event.lanes, |writers, first| {
        let rows = event.registers.iter().map(|&slot| context.frame().row(slot)).chain([offsets]);
        let same = rows.fold(ALL_LANES, |same, row| same & mask_of(|lane| row[lane] == row[first]));
        writers & !(same & (ALL_LANES << first) << 1)
    })
}

impl RaceCheck {
    pub(super) fn new(launch: Arc<Launch>) -> Self {
        Self {
            launch,
            order: HappensBefore::default(),
            global: FxHashMap::default(),
            shared: Vec::new(),
            reported: FxHashSet::default(),
        }
    }

    /// Records the accesses of some lanes, which mostly share one clock.
    fn check(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, mask: Mask) {
        let only = if let Purpose::Widened(changed) = event.purpose { changed } else { 0xf };
        if only == 0 {
            return;
        }
        let MemoryAccess { allocation, access, .. } = *event;
        let shadow: &Shadow = if allocation.extent.space == Space::Shared {
            if self.shared.len() <= allocation.shared_number {
                self.shared.resize_with(allocation.shared_number + 1, || None);
            }
            self.shared[allocation.shared_number].get_or_insert_with(|| self.launch.new_shadow(allocation))
        } else {
            if self.global.len() > CACHED_SHADOWS {
                self.global.clear();
            }
            self.global.entry(allocation.extent.start).or_insert_with(|| self.launch.shadow_of(allocation))
        };
        let warp = context.warp;
        let layout = self.launch.layout;
        let views = self.order.views(warp);
        let is_write = access.kind != AccessKind::Load;
        let is_atomic = access.order.is_some();
        let time = self.order.now;
        let mut known = Known::new(&views[first_lane(mask)].known, warp.thread(first_lane(mask)));
        let mut words = shadow.cursor();
        let mut race = None;
        for lane in lanes(mask) {
            let thread = warp.thread(lane);
            if !known.is_of(&views[lane].known) {
                known = Known::new(&views[lane].known, thread);
            }
            for (word, bytes) in touched(event.offset(lane), access.bytes) {
                let new = Record { bytes: bytes & only, is_write, is_atomic, site: context.site, thread, time };
                if let Some(old) = words.access(word, &new, &known, layout) {
                    race.get_or_insert(Race { lane, word, old, new });
                }
            }
        }
        if let Some(race) = race {
            self.report(context, allocation, &race);
        }
    }

    #[cold]
    fn report(&mut self, context: &Context<'_>, allocation: &Allocation, race: &Race) {
        let Race { lane, word, old, new } = *race;
        if !self.reported.insert((old.site.min(new.site), old.site.max(new.site))) {
            return;
        }
        let grid = context.grid;
        let side = |record: Record| RacingAccess {
            thread: grid.shape.index(record.thread),
            is_write: record.is_write,
            is_atomic: record.is_atomic,
            place: grid.program.span(record.site),
        };
        let are_in_one = |threads: u32| old.thread / threads == new.thread / threads;
        let scope = if are_in_one(LANES as u32) {
            Scope::Warp
        } else if are_in_one(grid.shape.block_ids()) {
            Scope::Block
        } else {
            Scope::Grid
        };
        let address = allocation.base() + word as u64 * 4 + u64::from((old.bytes & new.bytes).trailing_zeros());
        let byte = Byte { extent: allocation.extent.clone(), address };
        grid.report(*context.fault(lane, FaultKind::DataRace { byte, access: side(new), other: side(old), scope }));
    }
}
