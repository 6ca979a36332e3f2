//! The time, memory and output that a launch has used, on all cores, and its limits on each.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::state::Polling;
use super::{Executor, Fallible, Grid};
use crate::fault::{FaultKind, Resource, StuckThreads};
use crate::limits;
use crate::shape::volume;

/// The clock is read between turns, and within one whenever operations have filled or moved this many bytes.
const BYTES_BETWEEN_CLOCKS: u64 = 1 << 18;
/// How far a thread's clocks advance each time that a warp reads one.
const TICKS: u64 = 1000;

pub(super) struct Meter {
    start: Instant,
    time_limit: Duration,
    /// The quarter of a second in which progress was last reported.
    reported: AtomicU64,
    printed: AtomicU64,
}

impl Meter {
    pub(super) fn new(time_limit: Duration) -> Self {
        Self { start: Instant::now(), time_limit, reported: 0.into(), printed: 0.into() }
    }
}

impl Grid<'_> {
    /// Also reports progress, four times a second.
    pub(super) fn is_late(&self) -> bool {
        let elapsed = self.meter.start.elapsed();
        let quarters = elapsed.as_millis() as u64 / 250;
        if self.meter.reported.load(Relaxed) < quarters && self.meter.reported.fetch_max(quarters, Relaxed) < quarters {
            self.console.progress(self.ended_blocks(), volume(self.shape.grid));
        }
        elapsed > self.meter.time_limit
    }

    pub(super) fn lateness(&self, stuck: Vec<StuckThreads>) -> FaultKind {
        let blocks = volume(self.shape.grid);
        FaultKind::TimeLimit { limit: self.meter.time_limit, ended_blocks: self.ended_blocks(), blocks, stuck }
    }

    /// For text that is about to be printed or traced. Returns whether the limit allows it.
    pub(crate) fn may_output(&self, bytes: usize) -> bool {
        self.meter.printed.fetch_add(bytes as u64, Relaxed) + bytes as u64 <= limits::PRINTED_BYTES
    }
}

impl Executor<'_> {
    /// For an operation whose time grows with the bytes that it fills or moves. A turn of those could last for hours.
    pub(crate) fn count_work(&mut self, bytes: u64, lane: usize) -> Fallible {
        self.cluster.bytes_since_clock += bytes;
        if self.cluster.bytes_since_clock < BYTES_BETWEEN_CLOCKS {
            return Ok(());
        }
        self.cluster.bytes_since_clock = 0;
        if self.grid.is_late() { Err(self.fault(lane, self.grid.lateness(Vec::new()))) } else { Ok(()) }
    }

    /// For memory that the cluster is about to take, and keeps while it is resident.
    pub(super) fn count_stack(&mut self, bytes: u64, lane: usize) -> Fallible {
        if bytes == 0 {
            return Ok(());
        }
        self.cluster.bytes += bytes;
        self.grid.memory.usage.add(bytes);
        self.require_memory(Resource::Stack, lane)
    }

    #[inline]
    pub(crate) fn require_memory(&mut self, resource: Resource, lane: usize) -> Fallible {
        if self.grid.memory.usage.is_over() { self.make_room(resource, lane) } else { Ok(()) }
    }

    #[cold]
    fn make_room(&mut self, resource: Resource, lane: usize) -> Fallible {
        self.notify(|observer, context| observer.short_of_memory(context, lane));
        if self.grid.memory.usage.is_over() { Err(self.fault(lane, FaultKind::MemoryLimit(resource))) } else { Ok(()) }
    }

    /// For text that is about to be printed.
    pub(crate) fn count_output(&mut self, bytes: usize, lane: usize) -> Fallible {
        if !self.grid.may_output(bytes) {
            return Err(self.fault(lane, FaultKind::OutputLimit));
        }
        self.count_work(bytes as u64, lane)
    }

    /// What `%clock64` and `%globaltimer` give.
    pub(crate) fn read_clock(&mut self) -> u64 {
        self.cluster.ticks += TICKS;
        self.cluster.ticks
    }

    pub(crate) fn sleep(&mut self, nanoseconds: u64) {
        self.cluster.ticks += nanoseconds;
        self.cluster.polling = self.cluster.polling.max(Polling::Perhaps);
    }
}
