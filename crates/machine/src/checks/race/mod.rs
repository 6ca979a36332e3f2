//! Finding data races: a record of the last accesses to each word, and clocks that say which of them a thread is
//! ordered after.
//!
//! Both are bounded, so that time and memory grow only in step with the launch. Whatever is forgotten for that
//! counts as ordered, so a race may be missed.

mod batch;
mod launch;
mod record;
mod releases;
mod shadow;
mod speculation;
mod tensor;
mod word;

use std::sync::Arc;

use batch::Batch;
pub(super) use batch::Race;
pub(super) use launch::Launch;
pub(crate) use launch::Writes;
use releases::Releases;
use rustc_hash::FxHashMap;
pub(crate) use shadow::GLOBAL_OVERHEAD;
use shadow::Shadow;
use speculation::{Read, Speculation};
use tensor::TensorRaces;

use crate::exec::{Context, MemoryAccess, Offsets, Op, Order, Synchronisation, TensorEvent, Warp};
use crate::memory::{AccessKind, Allocation, Extent, Space, touched};
use crate::model::{Causality, Message, Word, Written};
use crate::registers::{LANES, Mask, first_lane};
use crate::shape::Shape;

/// How many shadows of global memory a cluster keeps at hand. It would otherwise keep those of freed blocks alive.
const CACHED_SHADOWS: usize = 256;

/// The check for one cluster.
pub(super) struct RaceCheck {
    launch: Arc<Launch>,
    causality: Causality,
    shadows: Shadows,
    /// Those of shared memory.
    releases: Releases,
    /// For each warp.
    speculation: Vec<Speculation>,
    tensor: TensorRaces,
}

#[derive(Default)]
struct Shadows {
    /// By the address of the allocation.
    global: FxHashMap<u64, Arc<Shadow>>,
    /// By the number of the allocation.
    shared: Vec<Option<Arc<Shadow>>>,
}

impl Shadows {
    /// Global memory has none once the launch has dropped its records.
    #[inline]
    fn of(&mut self, allocation: &Allocation, launch: &Launch) -> Option<&Arc<Shadow>> {
        if allocation.extent.space == Space::Shared {
            if self.shared.len() <= allocation.shared_number {
                self.shared.resize_with(allocation.shared_number + 1, || None);
            }
            return Some(self.shared[allocation.shared_number].get_or_insert_with(|| launch.new_shadow(allocation)));
        }
        if launch.has_dropped_records() {
            self.global.clear();
            return None;
        }
        if self.global.len() > CACHED_SHADOWS {
            self.global.clear();
        }
        Some(self.global.entry(allocation.extent.start).or_insert_with(|| launch.shadow_of(allocation)))
    }
}

impl RaceCheck {
    pub(super) fn new(launch: Arc<Launch>, shape: Shape) -> Self {
        Self {
            tensor: TensorRaces::new(launch.usage.share()),
            launch,
            causality: Causality::new(shape),
            shadows: Shadows::default(),
            releases: Releases::default(),
            speculation: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, warps: usize) {
        self.causality.start(warps);
        self.shadows.shared.iter().flatten().for_each(|shadow| shadow.clear());
        self.releases = Releases::default();
        self.tensor.start();
        self.speculation.clear();
        self.speculation.resize_with(warps, Speculation::default);
    }

    pub(super) fn synchronise(&mut self, event: &Synchronisation<'_>) {
        self.causality.synchronise(event);
    }

    pub(super) fn tensor_access(&mut self, context: &Context<'_>, event: &TensorEvent<'_>) {
        self.tensor.access(context, event, &self.causality);
        self.causality.note_access(context.warp);
    }

    pub(super) fn freed(&mut self, extent: &Extent) {
        self.shadows.global.remove(&extent.start);
        self.launch.forget(extent.start);
    }

    /// Ends the search in global memory on all cores, if the launch allows that. Returns whether this call has.
    pub(super) fn drop_global_records(&self) -> bool {
        self.launch.drop_records()
    }

    /// Whether it must be told of each operation of a warp.
    #[inline]
    pub(super) fn follows(&self, warp: &Warp) -> bool {
        !self.speculation[warp.index as usize].is_empty()
    }

    /// Adds the races of an access to a list.
    #[inline]
    pub(super) fn access(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, races: &mut Vec<Race>) {
        if !matches!(event.allocation.extent.space, Space::Global | Space::Shared) {
            return;
        }
        match event.access.order {
            Some(order) => self.access_strongly(context, event, order, races),
            None if event.usage.speculative_words != 0 => self.speculate(context, event, races),
            None => self.record(context, event, races),
        }
        self.causality.note_access(context.warp);
    }

    /// Records the reads whose values an operation is about to use.
    pub(super) fn operation(&mut self, context: &Context<'_>, op: &Op, all: Mask, active: Mask, races: &mut Vec<Race>) {
        self.causality.note_access(context.warp);
        self.speculation[context.warp.index as usize].step(context, op, all, active, |read, lanes| {
            Batch::of_read(read, lanes, &self.causality, self.launch.layout).check(context, races);
        });
    }

    #[inline]
    fn record(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, races: &mut Vec<Race>) {
        let Some(shadow) = self.shadows.of(event.allocation, &self.launch) else { return };
        let ended = Batch::of(context, event, shadow, &self.causality, self.launch.layout).check(context, races);
        for word in ended.into_iter().map(|number| Word::of(event.allocation, number)) {
            self.with_releases(word, false, |releases| releases.overwrite(word));
        }
    }

    /// An earlier write is judged at once, since the value is undefined if it races. The record waits for a use.
    #[inline(never)]
    fn speculate(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, races: &mut Vec<Race>) {
        let layout = self.launch.layout;
        let Some(shadow) = self.shadows.of(event.allocation, &self.launch) else { return };
        let speculative = event.usage.speculative_words;
        Batch { unrecorded_words: speculative, ..Batch::of(context, event, shadow, &self.causality, layout) }
            .check(context, races);
        let offsets = match event.offsets {
            Offsets::One(offset) => [offset; LANES],
            Offsets::Each(offsets) => *offsets,
        };
        for (index, &slot) in event.registers.iter().enumerate().filter(|(index, _)| speculative >> index & 1 == 1) {
            let racing =
                races.iter().filter(|race| race.index == Some(index)).fold(0, |all, race| all | 1 << race.lane);
            let Some(row) = context.row(slot).filter(|_| event.lanes & !racing != 0) else { continue };
            let live_bytes = !(event.usage.dead_bytes >> (4 * index)) as u8;
            let read = Read {
                shadow: shadow.clone(),
                site: context.site,
                offsets,
                bytes: event.access.bytes,
                index,
                live_bytes,
            };
            if let Some((oldest, lanes)) =
                self.speculation[context.warp.index as usize].add(read, row, event.lanes & !racing)
            {
                Batch::of_read(&oldest, lanes, &self.causality, layout).check(context, races);
            }
        }
    }

    #[inline(never)]
    fn access_strongly(
        &mut self,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        order: Order,
        races: &mut Vec<Race>,
    ) {
        let MemoryAccess { allocation, access, .. } = *event;
        let warp = context.warp;
        let lane = first_lane(event.lanes);
        let thread = warp.thread(lane);
        let shape = &context.grid.shape;
        let words = || touched(event.offset(lane), access.bytes).map(|(number, _)| Word::of(allocation, number));
        let message_at = |check: &mut Self, word| {
            check
                .with_releases(word, false, |releases| releases.message(word, thread, order, shape))
                .unwrap_or_default()
        };
        for word in words().filter(|_| access.can_acquire()) {
            let message = message_at(self, word);
            if !message.is_empty() {
                self.causality.receive(warp, lane, word, &message);
            }
            if order.acquires {
                self.causality.acquire(warp, lane, Some(word), order.scope);
            }
        }
        self.record(context, event, races);
        let Some(first) = words().next().filter(|_| access.can_release()) else { return };
        let own = self.causality.send(warp, lane, first, order);
        // A write to a part of the word leaves the flags in its other bytes as they are.
        let continues = access.kind == AccessKind::Atomic || access.bytes < 4;
        for word in words() {
            let mut message = if continues { message_at(self, word) } else { Message::default() };
            message.add(&own);
            let is_needed = !message.is_empty();
            self.with_releases(word, is_needed, |all| all.write(word, Written { thread, scope: order.scope, message }));
        }
    }

    /// Unless they are needed, those of global memory may not exist.
    fn with_releases<R>(&mut self, word: Word, is_needed: bool, work: impl FnOnce(&mut Releases) -> R) -> Option<R> {
        match word {
            Word::Global(address) => self.launch.releases(address, is_needed).map(|mut releases| work(&mut releases)),
            Word::Shared(..) => Some(work(&mut self.releases)),
        }
    }
}
