//! What the host has not waited for yet, and the races among it.
//!
//! Work has a number. A stream or an event has the set of the pending work that it comes after. When the host waits, that
//! work stops being pending, since all that is queued later follows it.

use std::collections::VecDeque;

use ptxgen_dropin::journal::{self, Agent, Finding, Side};
use ptxgen_machine::{Device, Footprint, Touch};
use rustc_hash::FxHashSet;

use crate::handle::Handle;

/// Work is forgotten once this much has been queued after it, or their footprints take this many bytes, and a race with it is missed.
const MOST_PENDING: u64 = 256;
const MOST_BYTES: usize = 256 << 20;

/// The numbers of pending work, in rising order.
#[derive(Clone, Default)]
pub(crate) struct After(Vec<u64>);

impl After {
    pub(crate) fn join(&mut self, other: &Self) {
        self.0.extend(&other.0);
        self.0.sort();
        self.0.dedup();
        // No older work can still be pending.
        let newest = self.0.last().copied().unwrap_or(0);
        self.0.retain(|number| newest - number < MOST_PENDING);
    }

    fn has(&self, number: u64) -> bool {
        self.0.binary_search(&number).is_ok()
    }
}

/// Where work is queued.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    pub(crate) context: Handle,
    /// The number of its stream, unless that is the legacy one.
    pub(crate) stream: Option<u64>,
}

/// What one piece of work has done.
pub(crate) struct Done {
    pub(crate) agent: Agent,
    pub(crate) footprint: Footprint,
}

struct Entry {
    number: u64,
    queue: Queue,
    done: Done,
}

impl Entry {
    fn side(&self, Touch { is_write, place }: Touch) -> Side {
        Side { agent: self.done.agent.clone(), is_write, place, stream: self.queue.stream }
    }
}

#[derive(Default)]
pub(crate) struct Pending {
    entries: VecDeque<Entry>,
    last_number: u64,
    /// Each race with its test and without its streams.
    reported: FxHashSet<(Option<String>, [Side; 2])>,
}

impl Pending {
    /// Reports the races of new work that comes after `after`, and adds it to that.
    pub(crate) fn add(&mut self, done: Done, queue: Queue, after: &mut After, device: &Device) {
        self.last_number += 1;
        let new = Entry { number: self.last_number, queue, done };
        for old in self.entries.iter().filter(|old| !after.has(old.number)) {
            let Some(conflict) = new.done.footprint.conflict(&old.done.footprint) else { continue };
            let address = conflict.address;
            let Some(extent) = device.extent(address).cloned().or_else(|| device.freed(address)) else { continue };
            let sides = [new.side(conflict.touches[0]), old.side(conflict.touches[1])];
            if self.reported.insert((journal::current_test(), sides.clone().map(|side| Side { stream: None, ..side })))
            {
                journal::report(Finding::StreamRace { extent, address, sides });
            }
        }

        self.entries.push_back(new);
        let mut bytes: usize = self.entries.iter().map(|entry| entry.done.footprint.size()).sum();
        while let Some(oldest) = self.entries.front()
            && (self.last_number - oldest.number >= MOST_PENDING || bytes > MOST_BYTES)
        {
            bytes -= oldest.done.footprint.size();
            self.entries.pop_front();
        }
        after.join(&After(vec![self.last_number]));
    }

    /// The host has waited for this.
    pub(crate) fn retire(&mut self, after: &After) {
        self.entries.retain(|entry| !after.has(entry.number));
    }

    pub(crate) fn retire_context(&mut self, context: Handle) {
        self.entries.retain(|entry| entry.queue.context != context);
    }

    pub(crate) fn retire_all(&mut self) {
        self.entries.clear();
    }
}
