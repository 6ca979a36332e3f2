//! Loads that are as stale as the model allows, for a launch with a seed.
//!
//! Each word keeps its last few stores, in the order in which they ran, which is their coherence order. A load may see
//! any of them from the newest that it is ordered after, or that a read which it is ordered after has observed. This follows
//! Lidbury and Donaldson ("Dynamic race detection for C++11", 2017). It never shows what the model forbids. It cannot
//! show a load that sees a later store, nor an order of stores other than that in which they ran.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::scoped::Scoped;
use super::{Actor, Causality, Knowledge, Message, Time, Word, Written};
use crate::exec::{Agent, Context, Grid, Manner, MemoryAccess, Observer, Synchronisation, Warp};
use crate::memory::{AccessKind, Data, Share, Space, Usage, bits_of_bytes, lock, touched};
use crate::registers::lanes;
use crate::shape::{Shape, ThreadId};

const MOST_STORES: usize = 8;
/// A store that more threads have read is visible to all.
const MOST_READERS: usize = 16;
/// When more words have a history, all stores become visible to all.
const MOST_WORDS: usize = 1 << 16;
/// What the history of a word takes as a rule.
const WORD_BYTES: u64 = 512;

/// An access of a thread at a time.
type Event = (ThreadId, Time);

struct Store {
    /// The whole word after it.
    value: u32,
    /// Counts the stores of the launch. The value from before the first has 0.
    number: u64,
    /// Its own write, and the reads that have observed it.
    witnesses: Vec<Event>,
    written: Option<Written>,
}

/// A word of shared memory is named with the first thread of its cluster.
type Key = (ThreadId, Word);

/// The stores of a whole launch, which runs on one core.
pub(crate) struct Histories {
    words: FxHashMap<Key, Vec<Store>>,
    stores: u64,
    /// What precedes each `fence.sc` so far. The order in which they run is their order.
    fences: Scoped<Knowledge>,
    share: Share,
}

impl Histories {
    pub(crate) fn new(usage: &Usage) -> Self {
        Self { words: FxHashMap::default(), stores: 0, fences: Scoped::default(), share: usage.share() }
    }

    /// `initial` is what the word holds.
    fn of_word(&mut self, key: Key, initial: u32) -> &mut Vec<Store> {
        self.words.entry(key).or_insert_with(|| {
            self.share.add(WORD_BYTES);
            vec![Store { value: initial, number: 0, witnesses: Vec::new(), written: None }]
        })
    }
}

/// The observer of one cluster.
pub(crate) struct StaleLoads {
    histories: Arc<Mutex<Histories>>,
    causality: Causality,
    first_thread: ThreadId,
}

impl Observer for StaleLoads {
    fn start(&mut self, _: &Grid<'_>, warps: &[Warp]) {
        self.causality.start(warps.len());
        self.first_thread = warps[0].first_thread;
    }

    fn access(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>) {
        if event.access.kind != AccessKind::Load && has_history(event) {
            let histories = self.histories.clone();
            lanes(event.lanes).for_each(|lane| self.store(&mut lock(&histories), context, event, lane));
        }
    }

    fn stale_value(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize) -> Option<Data> {
        if !has_history(event) || !is_by_thread(event) {
            return None;
        }
        self.load(&mut lock(&self.histories.clone()), context, event, lane)
    }

    fn synchronise(&mut self, event: &Synchronisation<'_>) {
        match *event {
            Synchronisation::Fence { warp, lanes, order } if order.is_sequential => {
                self.causality.follow_fences(warp, lanes, order.scope, &mut lock(&self.histories).fences);
            }
            // NVIDIA's libraries rely on a shuffle to order memory, so they would give wrong results.
            Synchronisation::Convergence { warp, lanes } => {
                self.causality.synchronise(&Synchronisation::Lanes { warp, lanes })
            }
            _ => {}
        }
        self.causality.synchronise(event);
    }
}

fn has_history(event: &MemoryAccess<'_>) -> bool {
    matches!(event.allocation.extent.space, Space::Global | Space::Shared)
}

/// Asynchronous operations and those on mbarriers see the newest value, and show theirs to all.
fn is_by_thread(event: &MemoryAccess<'_>) -> bool {
    event.access.agent == Agent::Thread && !matches!(event.access.manner, Manner::Mbarrier | Manner::Bulk)
}

impl StaleLoads {
    pub(crate) fn new(histories: Arc<Mutex<Histories>>, shape: Shape) -> Self {
        Self { histories, causality: Causality::new(shape), first_thread: 0 }
    }

    fn key(&self, event: &MemoryAccess<'_>, number: usize) -> Key {
        let word = Word::of(event.allocation, number);
        (if matches!(word, Word::Shared(..)) { self.first_thread } else { 0 }, word)
    }

    fn store(&mut self, histories: &mut Histories, context: &Context<'_>, event: &MemoryAccess<'_>, lane: usize) {
        if histories.words.len() >= MOST_WORDS {
            histories.words.clear();
            histories.share.release();
        }
        let MemoryAccess { allocation, access, .. } = *event;
        let words = || touched(event.offset(lane), access.bytes);
        if !is_by_thread(event) {
            words().for_each(|(number, _)| _ = histories.words.remove(&self.key(event, number)));
            return;
        }
        if access.can_acquire() {
            self.read_as_of(u64::MAX, histories, context, event, lane);
        }
        let thread = context.warp.thread(lane);
        let first = Word::of(allocation, event.offset(lane) as usize / 4);
        let own = access.order.map(|order| (order, self.causality.send(context.warp, lane, first, order)));
        histories.stores += 1;
        let number = histories.stores;
        for (index, (word, bytes)) in words().enumerate() {
            let stores = histories.of_word(self.key(event, word), allocation.read(4 * word as u32, 4)[0]);
            let last = &stores[stores.len() - 1];
            let written = match &own {
                // A write to a part of the word leaves the flags in its other bytes as they are.
                None => last.written.clone().filter(|_| bytes != 0xf),
                Some((order, own)) => {
                    let continued = last.written.as_ref().filter(|_| access.kind == AccessKind::Atomic || bytes != 0xf);
                    let earlier =
                        continued.and_then(|written| written.message_for(thread, *order, &context.grid.shape));
                    let mut message = earlier.map_or_else(Message::default, Message::clone);
                    message.add(own);
                    Some(Written { thread, scope: order.scope, message })
                }
            };
            let mask = bits_of_bytes(bytes);
            let value = last.value & !mask | event.written(context, lane, index) & mask;
            stores.push(Store { value, number, witnesses: vec![(thread, self.causality.now)], written });
            if stores.len() > MOST_STORES {
                stores.remove(0);
            }
        }
    }

    /// All words of a load are read as of one moment. `None` if it could see nothing but what memory holds.
    fn load(
        &mut self,
        histories: &mut Histories,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
    ) -> Option<Data> {
        let thread = context.warp.thread(lane);
        let ordered = &self.causality.knowledge(context.warp)[lane].ordered;
        let precedes = |&(other, time): &Event| other == thread || time < ordered.time_of(Actor::thread(other));
        let words = touched(event.offset(lane), event.access.bytes);
        let mut oldest = 0;
        let mut moments = Vec::new();
        for stores in words.filter_map(|(number, _)| histories.words.get(&self.key(event, number))) {
            let known = stores.iter().rposition(|store| store.witnesses.iter().any(precedes)).unwrap_or(0);
            oldest = oldest.max(stores[known].number);
            moments.extend(stores[known + 1..].iter().map(|store| store.number));
        }
        moments.retain(|&moment| moment > oldest);
        let schedule = context.grid.schedule.as_ref()?;
        // Each later store stands for the moment before it.
        let is_stale = !moments.is_empty() && schedule.one_in(2);
        let moment = if is_stale { moments[schedule.below(moments.len())] - 1 } else { u64::MAX };
        let data = self.read_as_of(moment, histories, context, event, lane);
        is_stale.then_some(data)
    }

    /// Reads the stores with numbers up to `moment`.
    fn read_as_of(
        &mut self,
        moment: u64,
        histories: &mut Histories,
        context: &Context<'_>,
        event: &MemoryAccess<'_>,
        lane: usize,
    ) -> Data {
        let MemoryAccess { allocation, access, .. } = *event;
        let offset = event.offset(lane);
        let thread = context.warp.thread(lane);
        let shape = &context.grid.shape;
        let mut data = allocation.read(offset, access.bytes);
        for (index, (number, bytes)) in touched(offset, access.bytes).enumerate() {
            let key = self.key(event, number);
            if let Some(stores) = histories.words.get_mut(&key) {
                let seen = stores.iter().rposition(|store| store.number <= moment).unwrap_or(0);
                let store = &mut stores[seen];
                data[index] = (store.value & bits_of_bytes(bytes)) >> (offset % 4 * 8);
                let strong = store.written.as_ref().zip(access.order);
                let message = strong.and_then(|(written, order)| written.message_for(thread, order, shape));
                if let Some(message) = message.filter(|_| access.can_acquire()) {
                    self.causality.receive(context.warp, lane, key.1, message);
                }
                // Only a read that is morally strong with a store keeps later reads from seeing older ones.
                let observes = message.is_some();
                if observes && seen > 0 && store.witnesses.iter().all(|&(other, _)| other != thread) {
                    store.witnesses.push((thread, self.causality.now));
                    if store.witnesses.len() > MOST_READERS {
                        stores.drain(..seen);
                    }
                }
            }
            if let Some(order) = access.order.filter(|order| order.acquires && access.can_acquire()) {
                self.causality.acquire(context.warp, lane, Some(key.1), order.scope);
            }
        }
        data
    }
}
