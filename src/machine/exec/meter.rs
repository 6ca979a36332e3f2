//! The time, memory and output that a launch has used, on all cores, and its limits on each.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Executor, Fallible};
use crate::diagnostic::Rule;
use crate::machine::limits;

pub(super) const LATE_HELP: &str =
    "if the kernel only needs longer, raise `--time-limit`; `--unchecked` makes it faster";

/// The clock is read between turns, and within one whenever operations have filled or moved this many bytes.
const BYTES_BETWEEN_CLOCKS: u64 = 1 << 18;

pub(super) struct Meter {
    start: Instant,
    most_time: Duration,
    /// The quarter of a second in which progress was last reported.
    reported: AtomicU64,
    /// The memory of the resident clusters and of the heap.
    held: AtomicU64,
    pub(super) most_bytes: u64,
    printed: AtomicU64,
}

impl Meter {
    pub(super) fn new(most_time: Duration, most_bytes: u64) -> Self {
        Self { start: Instant::now(), most_time, reported: 0.into(), held: 0.into(), most_bytes, printed: 0.into() }
    }

    /// Calls `report` four times a second.
    pub(super) fn is_late(&self, report: impl FnOnce()) -> bool {
        let elapsed = self.start.elapsed();
        let quarters = elapsed.as_millis() as u64 / 250;
        if self.reported.load(Relaxed) < quarters && self.reported.fetch_max(quarters, Relaxed) < quarters {
            report();
        }
        elapsed > self.most_time
    }

    pub(super) fn lateness(&self) -> String {
        format!("has not ended after {} s", self.most_time.as_secs_f64())
    }

    pub(super) fn has_room_for(&self, bytes: u64) -> bool {
        self.held.load(Relaxed) + bytes <= self.most_bytes
    }

    /// Returns whether the limit still holds.
    pub(super) fn take(&self, bytes: u64) -> bool {
        self.held.fetch_add(bytes, Relaxed) + bytes <= self.most_bytes
    }

    pub(super) fn release(&self, bytes: u64) {
        self.held.fetch_sub(bytes, Relaxed);
    }
}

impl Executor<'_> {
    /// For an operation whose time grows with the bytes that it fills or moves. A turn of those could last for hours.
    pub(in crate::machine) fn count_work(&mut self, bytes: u64, lane: usize) -> Fallible {
        self.cluster.bytes_since_clock += bytes;
        if self.cluster.bytes_since_clock < BYTES_BETWEEN_CLOCKS {
            return Ok(());
        }
        self.cluster.bytes_since_clock = 0;
        if !self.grid.is_late() {
            return Ok(());
        }
        let fault = self.fault(Rule::EndlessKernel, lane, self.grid.meter.lateness(), LATE_HELP);
        Err(fault.with_note(self.grid.ended_blocks()))
    }

    /// For memory that the cluster is about to take, and keeps while it is resident.
    pub(super) fn count_stack(&mut self, bytes: u64, lane: usize) -> Fallible {
        if bytes == 0 {
            return Ok(());
        }
        self.cluster.bytes += bytes;
        self.count_memory(bytes, lane, "its stack")
    }

    /// For memory that a block from `malloc` is about to take.
    pub(in crate::machine) fn count_heap(&mut self, bytes: u64, lane: usize) -> Fallible {
        self.count_memory(bytes, lane, "`malloc`")
    }

    pub(in crate::machine) fn release_heap(&self, bytes: u64) {
        self.grid.meter.release(bytes);
    }

    fn count_memory(&self, bytes: u64, lane: usize, purpose: &str) -> Fallible {
        if self.grid.meter.take(bytes) {
            return Ok(());
        }
        let help = "raise `--memory-limit`, or lower `-j`, as each core runs blocks of its own";
        Err(self.fault(Rule::MemoryLimit, lane, format!("needs more memory for {purpose} than the limit leaves"), help))
    }

    /// For text that is about to be printed or traced.
    pub(in crate::machine) fn count_output(&mut self, bytes: usize, lane: usize) -> Fallible {
        if self.grid.meter.printed.fetch_add(bytes as u64, Relaxed) + bytes as u64 <= limits::PRINTED_BYTES {
            return self.count_work(bytes as u64, lane);
        }
        let fact = format!("takes the output of the run past its limit of {} MiB", limits::PRINTED_BYTES >> 20);
        Err(self.fault(Rule::MemoryLimit, lane, fact, "print from fewer threads, or launch fewer"))
    }
}
