//! Causality order within one cluster, as barriers, release and acquire patterns, fences and waits build it.
//!
//! Two `fence.sc` synchronise only where what the threads have read leaves them one order. That they happen to run one
//! after the other is luck.

use rustc_hash::FxHashMap;

use super::clock::Actors;
use super::scoped::{Place, Scoped};
use super::{Actor, Clock, Join, Knowledge, Message, Time};
use crate::exec::{MbarrierId, Order, Proxy, Signal, Synchronisation, WARPGROUP_WARPS, Warp};
use crate::limits;
use crate::memory::{Allocation, Space};
use crate::registers::{ALL_LANES, LANES, Mask, lanes};
use crate::shape::{Scope, Shape};

/// For how many words a thread's releases and reads are kept apart.
const RECENT_WORDS: usize = 4;

/// A word that threads can synchronise through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    /// Its address.
    Global(u64),
    /// The number of the allocation in the cluster, and of the word in it.
    Shared(usize, u32),
}

impl Word {
    pub(crate) fn of(allocation: &Allocation, number: usize) -> Self {
        match allocation.extent.space {
            Space::Shared => Self::Shared(allocation.shared_number, number as u32),
            _ => Self::Global(allocation.base() + 4 * number as u64),
        }
    }
}

/// One half of some release or acquire patterns.
#[derive(Default)]
struct Patterns {
    /// Those that only an access to the same word completes.
    of_words: Vec<(Word, Scoped<Knowledge>)>,
    of_any_word: Scoped<Knowledge>,
}

impl Patterns {
    fn add(&mut self, word: Word, new: &Scoped<Knowledge>) {
        match self.of_words.iter_mut().find(|(other, _)| *other == word) {
            Some((_, old)) => old.join(new),
            None if new.is_empty() => {}
            None => self.of_words.push((word, new.clone())),
        }
        if self.of_words.len() > RECENT_WORDS {
            self.of_any_word.join(&self.of_words.remove(0).1);
        }
    }

    /// Without a word, all.
    fn matching(&self, word: Option<Word>) -> impl Iterator<Item = &Scoped<Knowledge>> {
        let of_words = self.of_words.iter().filter(move |(other, _)| word.is_none_or(|word| word == *other));
        of_words.map(|(_, patterns)| patterns).chain([&self.of_any_word])
    }
}

/// The patterns that one thread has begun.
#[derive(Default)]
struct Begun {
    /// What its strong writes release: what it knew at its fences, and at its releases of the same word.
    releases: Patterns,
    /// What its strong reads have met, which a fence or an acquire of the same word takes in.
    reads: Patterns,
}

#[derive(Default)]
struct WarpState {
    knowledge: [Knowledge; LANES],
    /// Lanes that have converged, and have neither accessed memory nor learnt anything since.
    converged: Mask,
    /// Most warps never use one.
    begun: Option<Box<[Begun; LANES]>>,
}

/// What a barrier has gathered in its current phase, and in those that have ended.
#[derive(Default)]
struct Phases {
    current: Knowledge,
    ended: Knowledge,
}

impl Phases {
    fn advance(&mut self) {
        self.ended.join(&std::mem::take(&mut self.current));
    }
}

/// A join, kept for the next lane that knows the same.
#[derive(Default)]
struct LastJoin {
    before: Knowledge,
    added: Knowledge,
    after: Knowledge,
}

pub(crate) struct Causality {
    shape: Shape,
    /// The time of the accesses that are being made.
    pub(crate) now: Time,
    /// Whether the current instruction has released something, so that time must advance after it.
    has_released: bool,
    warps: Vec<WarpState>,
    /// For each block and each of its barriers, what the warps that have arrived know.
    barriers: Vec<[Knowledge; limits::BARRIERS]>,
    cluster_barrier: Phases,
    mbarriers: FxHashMap<MbarrierId, Phases>,
    last_join: LastJoin,
}

impl Causality {
    pub(crate) fn new(shape: Shape) -> Self {
        Self {
            shape,
            now: 0,
            has_released: false,
            warps: Vec::new(),
            barriers: Vec::new(),
            cluster_barrier: Phases::default(),
            mbarriers: FxHashMap::default(),
            last_join: LastJoin::default(),
        }
    }

    /// Another cluster starts.
    pub(crate) fn start(&mut self, warps: usize) {
        self.now = 0;
        self.warps.clear();
        self.warps.resize_with(warps, WarpState::default);
        self.barriers.clear();
        self.barriers.resize_with(self.shape.cluster_blocks() as usize, Default::default);
        self.cluster_barrier = Phases::default();
        self.mbarriers.clear();
        self.last_join = LastJoin::default();
    }

    /// For each lane.
    #[inline]
    pub(crate) fn knowledge(&self, warp: &Warp) -> &[Knowledge; LANES] {
        &self.warps[warp.index as usize].knowledge
    }

    /// A warp has read or written memory.
    #[inline]
    pub(crate) fn note_access(&mut self, warp: &Warp) {
        self.warps[warp.index as usize].converged = 0;
    }

    fn knowledge_mut(&mut self, warp: &Warp, lane: usize) -> &mut Knowledge {
        self.note_access(warp);
        &mut self.warps[warp.index as usize].knowledge[lane]
    }

    fn begun(&self, warp: &Warp, lane: usize) -> Option<&Begun> {
        Some(&self.warps[warp.index as usize].begun.as_ref()?[lane])
    }

    fn begun_mut(&mut self, warp: &Warp, lane: usize) -> &mut Begun {
        &mut self.warps[warp.index as usize].begun.get_or_insert_default()[lane]
    }

    fn place(&self, warp: &Warp) -> Place {
        Place::of(warp.first_thread, &self.shape)
    }

    /// All that a lane knows and has done. Time must advance before the lane does more.
    fn history(&self, warp: &Warp, lane: usize) -> Knowledge {
        let mut knowledge = self.knowledge(warp)[lane].clone();
        knowledge.edit().ordered.include(Actor::threads(warp, 1 << lane), self.now + 1);
        knowledge
    }

    /// Lanes that knew the same before share what they know afterwards.
    fn learn(&mut self, warp: &Warp, mask: Mask, added: &Knowledge) {
        self.note_access(warp);
        for lane in lanes(mask) {
            let known = &mut self.warps[warp.index as usize].knowledge[lane];
            let last = &mut self.last_join;
            if !(last.before.is(known) && last.added.is(added)) {
                *last = LastJoin { before: known.clone(), added: added.clone(), after: known.clone() };
                last.after.join(added);
                // A clock that has been coarsened may claim times of this cluster that have yet to come.
                self.now = self.now.max(added.latest());
            }
            known.clone_from(&last.after);
        }
    }

    /// A strong read has observed a write with this message.
    pub(crate) fn receive(&mut self, warp: &Warp, lane: usize, word: Word, message: &Message) {
        self.begun_mut(warp, lane).reads.add(word, &message.released);
        let place = self.place(warp);
        let mut unacquired = Clock::default();
        for released in message.released.visible(place, Scope::Grid) {
            unacquired.join(&released.ordered);
            unacquired.join(&released.unacquired);
            unacquired.join(&released.converged);
        }
        message.fences.visible(place, Scope::Grid).for_each(|fenced| unacquired.join(fenced));
        let known = self.knowledge_mut(warp, lane);
        if !known.unacquired.covers(&unacquired) || !known.forced_fences.covers(&message.fences) {
            let clocks = known.edit();
            clocks.unacquired.join(&unacquired);
            clocks.forced_fences.join(&message.fences);
            self.now = self.now.max(unacquired.latest());
        }
    }

    /// Completes the acquire patterns that have begun at a word, or without one at any.
    pub(crate) fn acquire(&mut self, warp: &Warp, lane: usize, word: Option<Word>, scope: Scope) {
        let Some(begun) = self.begun(warp, lane) else { return };
        let place = self.place(warp);
        let mut acquired = Knowledge::default();
        begun.reads.matching(word).flat_map(|seen| seen.visible(place, scope)).for_each(|each| acquired.join(each));
        self.learn(warp, 1 << lane, &acquired);
    }

    /// What a strong write to a word hands on of its own.
    pub(crate) fn send(&mut self, warp: &Warp, lane: usize, word: Word, order: Order) -> Message {
        if order.releases {
            let released = Scoped::of(self.place(warp), order.scope, self.history(warp, lane));
            self.begun_mut(warp, lane).releases.add(word, &released);
            self.has_released = true;
        }
        let mut released = Scoped::default();
        let begun = self.begun(warp, lane).into_iter();
        begun.flat_map(|begun| begun.releases.matching(Some(word))).for_each(|each| released.join(each));
        Message { released, fences: self.knowledge(warp)[lane].past_fences.clone() }
    }

    pub(crate) fn synchronise(&mut self, event: &Synchronisation<'_>) {
        match *event {
            Synchronisation::Fence { warp, lanes: mask, order } => {
                lanes(mask).for_each(|lane| self.fence(warp, lane, order));
                self.now += 1;
            }
            Synchronisation::ProxyFence { warp, lanes, proxy } => self.fence_proxy(warp, lanes, proxy),
            Synchronisation::ProductFence { .. } => {}
            Synchronisation::ProductsAwaited { warp, lanes, warps, epoch } => {
                let first_thread = warp.first_thread - warp.number % WARPGROUP_WARPS * LANES as u32;
                let first_threads = (first_thread..).step_by(LANES).take(warps as usize);
                self.end_agents(
                    warp,
                    lanes,
                    first_threads.map(|first| Actor::PRODUCTS.of_lanes_from(first, ALL_LANES)),
                    epoch,
                );
            }
            Synchronisation::TensorAwaited { warp, lanes, unit, epoch } => {
                self.end_agents(warp, lanes, [Actor::of_tensor(unit).of_lanes(warp, ALL_LANES)], epoch);
            }
            // Those that have exited count as having taken part.
            Synchronisation::Lanes { warp, lanes: mask } => {
                let gathered = self.gather(warp, mask | !warp.alive, Knowledge::default());
                lanes(mask).for_each(|lane| self.knowledge_mut(warp, lane).clone_from(&gathered));
            }
            Synchronisation::Convergence { warp, lanes } => self.converge(warp, lanes),
            Synchronisation::AtomicsEnded => self.now += Time::from(std::mem::take(&mut self.has_released)),
            Synchronisation::Arrival { warp, barrier } => {
                let earlier = std::mem::take(&mut self.barriers[warp.rank as usize][barrier]);
                self.barriers[warp.rank as usize][barrier] = self.gather(warp, ALL_LANES, earlier);
            }
            Synchronisation::Opening { warps, barrier, counts_exited } => self.open(warps, barrier, counts_exited),
            Synchronisation::ClusterArrival { warp, lanes, releases } => {
                let earlier = std::mem::take(&mut self.cluster_barrier.current);
                self.cluster_barrier.current = self.arrive(warp, lanes, releases, earlier);
            }
            Synchronisation::ClusterOpening { warps } => {
                let mut arrived = std::mem::take(&mut self.cluster_barrier.current);
                for warp in warps {
                    arrived = self.gather(warp, !warp.alive & !warp.at_cluster_barrier, arrived);
                }
                self.cluster_barrier.ended = arrived;
            }
            Synchronisation::ClusterDeparture { warp, lanes } => {
                self.learn(warp, lanes, &self.cluster_barrier.ended.clone());
            }
            Synchronisation::Awaited { warp, lanes, queue, epoch } => {
                self.wait(warp, lanes, Actor::queues(queue), epoch)
            }
            Synchronisation::MbarrierSignal { warp, lane, mbarrier, signal } => {
                self.signal(warp, lane, mbarrier, signal)
            }
            Synchronisation::MbarrierPhase { mbarrier } => self.mbarriers.entry(mbarrier).or_default().advance(),
            Synchronisation::MbarrierPassed { warp, lane, mbarrier, acquires } => {
                let ended = self.mbarriers.entry(mbarrier).or_default().ended.clone();
                if acquires {
                    self.learn(warp, 1 << lane, &ended);
                } else {
                    let released = Scoped::of(self.place(warp), Scope::Cluster, ended);
                    let message = Message { released, ..Message::default() };
                    self.receive(warp, lane, Word::Shared(mbarrier.0, mbarrier.1 / 4), &message);
                }
            }
        }
    }

    fn fence(&mut self, warp: &Warp, lane: usize, order: Order) {
        let place = self.place(warp);
        if order.acquires {
            self.acquire(warp, lane, None, order.scope);
        }
        if order.is_sequential {
            let mut earlier = Knowledge::default();
            for fenced in self.knowledge(warp)[lane].forced_fences.visible(place, order.scope) {
                earlier.edit().ordered.join(fenced);
            }
            self.learn(warp, 1 << lane, &earlier);
        }
        if !order.releases {
            return;
        }
        let mut history = self.history(warp, lane);
        if order.is_sequential {
            let fenced = Scoped::of(place, order.scope, history.ordered.clone());
            history.edit().past_fences.join(&fenced);
            self.knowledge_mut(warp, lane).edit().past_fences.clone_from(&history.past_fences);
        }
        self.begun_mut(warp, lane).releases.of_any_word.join(&Scoped::of(place, order.scope, history));
    }

    fn converge(&mut self, warp: &Warp, mask: Mask) {
        if mask & !self.warps[warp.index as usize].converged == 0 {
            return;
        }
        let all = self.gather(warp, mask, Knowledge::default());
        let mut shared = Knowledge::default();
        let clocks = shared.edit();
        clocks.converged = all.ordered.union(&all.converged);
        clocks.unacquired = all.unacquired.clone();
        self.learn(warp, mask, &shared);
        self.warps[warp.index as usize].converged = mask;
    }

    /// Puts the `fence.sc` of some lanes after all those in `earlier`, and adds them to it. The event must follow.
    pub(super) fn follow_fences(&mut self, warp: &Warp, mask: Mask, scope: Scope, earlier: &mut Scoped<Knowledge>) {
        let place = self.place(warp);
        for lane in lanes(mask) {
            self.acquire(warp, lane, None, scope);
            earlier.visible(place, scope).for_each(|fenced| self.learn(warp, 1 << lane, fenced));
            earlier.join(&Scoped::of(place, scope, self.history(warp, lane)));
        }
    }

    fn fence_proxy(&mut self, warp: &Warp, mask: Mask, proxy: Proxy) {
        for lane in lanes(mask) {
            let history = self.history(warp, lane);
            let clocks = self.knowledge_mut(warp, lane).edit();
            let fenced = &mut clocks.proxied[proxy as usize];
            match proxy {
                Proxy::TensorMapAcquire => fenced.join(history.proxied(Proxy::TensorMapRelease)),
                // The fences of `tcgen05` go with any order of execution, even that of relaxed accesses.
                Proxy::AfterThreadSync => {
                    [&history.ordered, &history.unacquired, &history.converged]
                        .into_iter()
                        .for_each(|each| fenced.join(each));
                    let before = history.unacquired.union(history.proxied(Proxy::BeforeThreadSync));
                    clocks.proxied[Proxy::BeforeThreadSync as usize] = before;
                }
                _ => fenced.join(&history.ordered),
            }
            if proxy == Proxy::BeforeThreadSync {
                let mut released = Knowledge::default();
                released.edit().unacquired = history.ordered.clone();
                let released = Scoped::of(self.place(warp), Scope::Grid, released);
                self.begun_mut(warp, lane).releases.of_any_word.join(&released);
            }
        }
        self.now += 1;
    }

    /// Lanes learn that some agents have done all before an epoch.
    fn end_agents(&mut self, warp: &Warp, mask: Mask, agents: impl IntoIterator<Item = Actors>, epoch: u32) {
        let mut ended = Knowledge::default();
        agents.into_iter().for_each(|agents| ended.edit().ordered.include(agents, epoch.into()));
        self.learn(warp, mask, &ended);
    }

    /// Lanes learn that their agents of some kinds have done all before an epoch.
    fn wait(&mut self, warp: &Warp, mask: Mask, kinds: &[Actor], epoch: u32) {
        for lane in lanes(mask) {
            let ordered = &mut self.knowledge_mut(warp, lane).edit().ordered;
            kinds.iter().for_each(|kind| ordered.include(kind.of_lanes(warp, 1 << lane), epoch.into()));
        }
    }

    fn signal(&mut self, warp: &Warp, lane: usize, mbarrier: MbarrierId, signal: Signal) {
        let earlier = std::mem::take(&mut self.mbarriers.entry(mbarrier).or_default().current);
        let releases = !matches!(signal, Signal::Arrival { releases: false });
        let mut current = self.arrive(warp, 1 << lane, releases, earlier);
        let ended = match signal {
            Signal::Arrival { .. } => None,
            Signal::Copies { epoch } => Some((Actor::COPIES, epoch.into())),
            Signal::Products { epoch } => Some((Actor::PRODUCTS, epoch.into())),
            Signal::Transaction { slot } => Some((Actor::signalling(slot), self.now)),
        };
        if let Some((kind, time)) = ended {
            current.edit().ordered.include(kind.of_lanes(warp, 1 << lane), time);
        }
        self.mbarriers.entry(mbarrier).or_default().current = current;
    }

    /// A relaxed arrival still releases what a fence before it has ordered.
    fn arrive(&mut self, warp: &Warp, mask: Mask, releases: bool, mut gathered: Knowledge) -> Knowledge {
        if releases {
            return self.gather(warp, mask, gathered);
        }
        let place = self.place(warp);
        for begun in lanes(mask).filter_map(|lane| self.begun(warp, lane)) {
            begun.releases.of_any_word.visible(place, Scope::Grid).for_each(|fenced| gathered.join(fenced));
        }
        gathered
    }

    /// Adds what some lanes know and have done.
    fn gather(&mut self, warp: &Warp, mask: Mask, mut gathered: Knowledge) -> Knowledge {
        if mask == 0 {
            return gathered;
        }
        self.now += 1;
        let mut last = None::<&Knowledge>;
        for known in lanes(mask).map(|lane| &self.knowledge(warp)[lane]) {
            if last.replace(known).is_none_or(|last| !last.is(known)) {
                gathered.join(known);
            }
        }
        gathered.edit().ordered.include(Actor::threads(warp, mask), self.now);
        gathered
    }

    fn open(&mut self, warps: &[Warp], barrier: usize, counts_exited: bool) {
        let mut gathered = std::mem::take(&mut self.barriers[warps[0].rank as usize][barrier]);
        // Nothing has happened in these warps since they arrived or exited, so one step of the clock serves all.
        self.now += 1;
        for warp in warps.iter().filter(|warp| warp.barrier == Some(barrier) || (warp.alive == 0 && counts_exited)) {
            if warp.alive == 0 {
                self.knowledge(warp).iter().for_each(|known| gathered.join(known));
            }
            gathered.edit().ordered.include(Actor::threads(warp, ALL_LANES), self.now);
        }
        for warp in warps.iter().filter(|warp| warp.barrier == Some(barrier)) {
            self.learn(warp, warp.alive, &gathered);
        }
    }
}
