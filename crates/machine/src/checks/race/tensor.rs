//! Races in tensor memory, which only `tcgen05` reaches. The ISA gives it rules of its own, under "Memory Consistency
//! Model for 5th generation of TensorCore operations".

use rustc_hash::FxHashSet;

use crate::exec::{Context, Proxy, Site, TENSOR_LANES, TensorEvent};
use crate::fault::{FaultKind, TensorAccess, TensorRaceCause, TensorUnit};
use crate::memory::Share;
use crate::model::{Actor, Causality, Clock, Knowledge, Time};
use crate::registers::{LANES, first_lane, lanes};
use crate::shape::ThreadId;

/// So many lanes of a column are recorded together. No load, store or product has fewer.
const BAND: u32 = 16;
/// How many reads since the last write are kept.
const READS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Record {
    unit: TensorUnit,
    is_write: bool,
    site: Site,
    /// That of a load or a store is the first of its warp.
    thread: ThreadId,
    epoch: u32,
    issued: Time,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Records {
    write: Option<Record>,
    /// The newest first.
    reads: [Option<Record>; READS],
}

impl Records {
    fn with(mut self, new: Record) -> Self {
        if new.is_write {
            return Self { write: Some(new), reads: [None; READS] };
        }
        let is_alike = |old: &Option<Record>| old.is_some_and(|old| (old.unit, old.thread) == (new.unit, new.thread));
        let dropped = self.reads.iter().position(is_alike).unwrap_or(READS - 1);
        self.reads[..=dropped].rotate_right(1);
        self.reads[0] = Some(new);
        self
    }
}

/// The check for one cluster.
pub(super) struct TensorRaces {
    /// For each block, band by band. A block has none until it is first accessed.
    blocks: Vec<Vec<Records>>,
    /// The pairs of instructions that race. What is only a warning is reported for one pair.
    reported: FxHashSet<(TensorRaceCause, [Site; 2])>,
    share: Share,
}

impl TensorRaces {
    pub(super) fn new(share: Share) -> Self {
        Self { blocks: Vec::new(), reported: FxHashSet::default(), share }
    }

    pub(super) fn start(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.fill(Records::default()));
    }

    pub(super) fn access(&mut self, context: &Context<'_>, event: &TensorEvent<'_>, causality: &Causality) {
        let region = event.region;
        let columns = context.grid.facts.gpu.capacity().tensor_columns as usize;
        self.blocks.resize_with(context.grid.shape.cluster_blocks() as usize, Vec::new);
        let block = &mut self.blocks[region.rank as usize];
        if block.is_empty() {
            block.resize(columns * (TENSOR_LANES / BAND) as usize, Records::default());
            self.share.add(size_of_val(&block[..]) as u64);
        }
        let lane = first_lane(event.lanes);
        let new = Record {
            unit: event.unit,
            is_write: event.is_write,
            site: context.site,
            thread: context.warp.thread(if event.unit == TensorUnit::Pipeline { lane } else { 0 }),
            epoch: event.epoch,
            issued: causality.now,
        };
        let knowledge = causality.knowledge(context.warp);
        // Neighbouring columns mostly have the same records.
        let mut judged = Records::default();
        for band in region.lanes.start / BAND..region.lanes.end.div_ceil(BAND) {
            for column in region.columns.clone() {
                let records = &mut block[band as usize * columns + column as usize];
                let before = *records;
                *records = if event.unit == TensorUnit::Dealloc { Records::default() } else { before.with(new) };
                if std::mem::replace(&mut judged, before) == before {
                    continue;
                }
                for old in before.reads.into_iter().filter(|_| new.is_write).chain([before.write]).flatten() {
                    let Some(cause) = mildest(lanes(event.lanes).map(|lane| judge(&old, &new, &knowledge[lane])))
                    else {
                        continue;
                    };
                    let sites =
                        if cause == TensorRaceCause::Unordered { [old.site, new.site] } else { [Site::NONE; 2] };
                    if self.reported.insert((cause, sites)) {
                        let [access, other] = [new, old].map(|record| record.described(context));
                        let cell = [(band * BAND).max(region.lanes.start), column];
                        let kind = FaultKind::TensorRace { lane: cell[0], column: cell[1], access, other, cause };
                        context.grid.report(*context.fault(lane, kind));
                    }
                }
            }
        }
    }
}

/// The lanes of a warp make an access together, so it follows whatever one of them does.
fn mildest(causes: impl Iterator<Item = Option<TensorRaceCause>>) -> Option<TensorRaceCause> {
    let mut mildest = TensorRaceCause::Unordered;
    for cause in causes {
        mildest = mildest.max(cause?);
    }
    Some(mildest)
}

impl Record {
    fn described(&self, context: &Context<'_>) -> TensorAccess {
        TensorAccess {
            thread: context.grid.shape.index(self.thread),
            unit: self.unit,
            is_write: self.is_write,
            place: context.grid.program.span(self.site),
        }
    }

    fn has_ended_for(&self, clock: &Clock) -> bool {
        Time::from(self.epoch) < clock.time_of(Actor::of_tensor(self.unit).of(self.thread))
    }

    fn is_issued_for(&self, clock: &Clock) -> bool {
        self.issued < clock.time_of(Actor::thread(self.thread))
    }
}

/// What is missing between two accesses, of which one writes. `knowledge` is that of the new one's thread.
fn judge(old: &Record, new: &Record, knowledge: &Knowledge) -> Option<TensorRaceCause> {
    // Any order of execution counts, and not only what is acquired.
    let clocks = [&knowledge.ordered, &knowledge.unacquired, &knowledge.converged];
    let is_own = old.thread / LANES as u32 == new.thread / LANES as u32;
    let is_pipelined = (old.unit, new.unit) == (TensorUnit::Pipeline, TensorUnit::Pipeline);
    let has_ended = clocks.iter().any(|clock| old.has_ended_for(clock));
    let is_issued = is_own || clocks.iter().any(|clock| old.is_issued_for(clock));
    if is_pipelined && old.thread == new.thread {
        return None;
    }
    if !(has_ended || (is_pipelined && is_issued)) {
        let is_harmless = match old.unit {
            TensorUnit::Load => is_issued,
            _ => is_own && (old.unit, new.unit) == (TensorUnit::Store, TensorUnit::Store),
        };
        return Some(if is_harmless { TensorRaceCause::MissingWait } else { TensorRaceCause::Unordered });
    }
    if is_own && old.unit != TensorUnit::Pipeline {
        return None;
    }
    let is_fenced = |proxy| {
        let clock = knowledge.proxied(proxy);
        if has_ended { old.has_ended_for(clock) } else { old.is_issued_for(clock) }
    };
    // `tcgen05.commit` is a fence itself, and `tcgen05.dealloc` is not asynchronous.
    let is_committed = has_ended && old.unit == TensorUnit::Pipeline;
    if !(is_committed || is_fenced(Proxy::BeforeThreadSync)) {
        Some(TensorRaceCause::MissingFenceBefore)
    } else if !(new.unit == TensorUnit::Dealloc || is_fenced(Proxy::AfterThreadSync)) {
        Some(TensorRaceCause::MissingFenceAfter)
    } else {
        None
    }
}
