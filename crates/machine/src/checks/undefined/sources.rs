//! The instructions that undefined values come from, which an [`Origin`] is the number of.

use std::sync::{Arc, Mutex};

use ptxgen_ptx::diagnostic::Rule;
use rustc_hash::FxHashMap;

use crate::checks::race::Race;
use crate::checks::reported::Defect;
use crate::exec::{Access, Grid, Site};
use crate::fault::{AccessFault, Byte, Fault, FaultKind, Use};
use crate::memory::{Origin, Share, Space, Usage, lock};
use crate::shape::ThreadId;

/// Until a launch has so many, each word that a thread reads has its own. After that a thread has one for each defect,
/// which gives way to that of the next cluster. A fault may then name another byte or thread than the one that was used.
const EXACT_SOURCES: usize = 1 << 12;

/// The highest bits of an origin. Of two that meet, the greater stays, so an error goes before a warning.
const IS_ERROR: u32 = 1 << 31;
/// The value has been computed with, or has been at fault from the start. It is no padding of a struct.
const IS_MEANT: u32 = 1 << 30;
/// The value is that of a register.
const IS_REGISTER: u32 = 1 << 29;
/// The value has been stored as padding.
const IS_PADDING: u32 = 1 << 28;
/// Below those is a fingerprint of the value. That of a sum is the sum of those of its terms, so it shows when the
/// undefined part of a difference cancels.
const FINGERPRINT_SHIFT: u32 = 20;
/// The lowest bits are the number of the source.
const LAST: u32 = (1 << FINGERPRINT_SHIFT) - 1;
/// The number of the first source. Those below have meanings of their own.
const FIRST: u32 = 3;

impl Origin {
    pub(super) fn computed_with(self) -> Self {
        Self(self.0 | IS_MEANT)
    }

    pub(super) fn may_be_padding(self) -> bool {
        self.0 & IS_MEANT == 0
    }

    pub(super) fn is_register(self) -> bool {
        self.0 & IS_REGISTER != 0
    }

    pub(super) fn is_padding(self) -> bool {
        self.0 & IS_PADDING != 0
    }

    pub(super) fn as_padding(self, is_padding: bool) -> Self {
        Self(self.0 & !IS_PADDING | if is_padding { IS_PADDING } else { 0 })
    }

    pub(super) fn fingerprint(self) -> u8 {
        (self.0 >> FINGERPRINT_SHIFT) as u8
    }

    pub(super) fn with_fingerprint(self, fingerprint: u8) -> Self {
        Self(self.0 & !(0xff << FINGERPRINT_SHIFT) | u32::from(fingerprint) << FINGERPRINT_SHIFT)
    }

    fn index(self) -> usize {
        ((self.0 & LAST) - FIRST) as usize
    }
}

#[derive(Clone)]
pub(super) enum Cause {
    Unwritten(Byte),
    /// The access starts at the byte, and reaches past its allocation.
    Overhang(Byte, Access),
    UnwrittenRegister,
    AbsentLane,
    UnwrittenTensorMemory,
    Race(Race),
}

#[derive(Clone)]
pub(super) struct Source {
    pub(super) site: Site,
    pub(super) thread: ThreadId,
    pub(super) cause: Cause,
}

/// Where a thread has used a value.
pub(super) struct Effect {
    pub(super) site: Site,
    pub(super) thread: ThreadId,
    pub(super) result: Option<Byte>,
}

impl Source {
    pub(super) fn defect(&self) -> Defect {
        match &self.cause {
            Cause::Unwritten(_) | Cause::UnwrittenTensorMemory => Defect::Unwritten(self.site),
            Cause::Overhang(..) => Defect::Overhang(self.site),
            Cause::UnwrittenRegister => Defect::UnwrittenRegister(self.site),
            Cause::AbsentLane => Defect::AbsentLane(self.site),
            Cause::Race(race) => Defect::of_race(race),
        }
    }

    fn flags(&self) -> u32 {
        match &self.cause {
            Cause::Unwritten(_) => IS_ERROR,
            Cause::UnwrittenRegister => IS_ERROR | IS_REGISTER,
            Cause::Race(race) if race.cause.rule() != Rule::DataRace => IS_MEANT,
            _ => IS_ERROR | IS_MEANT,
        }
    }

    pub(super) fn fault(self, grid: &Grid<'_>, effect: Effect) -> Fault {
        let kind = match self.cause {
            Cause::Unwritten(byte) => FaultKind::Unwritten(byte),
            Cause::Overhang(byte, Access { kind, bytes, space, .. }) => FaultKind::BadAccess {
                access: kind,
                bytes: bytes.into(),
                space,
                address: byte.address
                    + if space == Space::Generic { grid.memory.map.window(byte.extent.space) } else { 0 },
                cause: AccessFault::OutOfBounds(byte),
            },
            Cause::UnwrittenRegister => FaultKind::UnwrittenRegister,
            Cause::AbsentLane => FaultKind::AbsentLane,
            Cause::UnwrittenTensorMemory => FaultKind::UnwrittenTensorMemory,
            Cause::Race(race) => race.kind(grid),
        };
        let user = (effect.thread != self.thread).then(|| grid.shape.index(effect.thread));
        Fault {
            kind,
            thread: grid.shape.index(self.thread),
            stack: Vec::from_iter(grid.program.span(self.site)),
            used: Some(Use { place: grid.program.span(effect.site), user, result: effect.result }),
            is_fatal: false,
        }
    }
}

/// Those of a whole launch, since values pass from cluster to cluster through global memory.
pub(super) struct Table {
    sources: Mutex<Vec<Source>>,
    share: Share,
}

impl Table {
    pub(super) fn new(usage: &Usage) -> Self {
        Self { sources: Mutex::default(), share: usage.share() }
    }

    pub(super) fn get(&self, origin: Origin) -> Source {
        lock(&self.sources)[origin.index()].clone()
    }
}

/// Those of one cluster.
pub(super) struct Sources {
    pub(super) table: Arc<Table>,
    /// Of those that are not exact, by the thread's number in the cluster.
    indices: FxHashMap<(Defect, ThreadId), u32>,
    first_thread: ThreadId,
}

impl Sources {
    pub(super) fn new(table: Arc<Table>) -> Self {
        Self { table, indices: FxHashMap::default(), first_thread: 0 }
    }

    pub(super) fn start(&mut self, first_thread: ThreadId) {
        self.first_thread = first_thread;
    }

    /// `place` is a number for the word or the register that the value is in.
    pub(super) fn add(&mut self, source: Source, place: usize) -> Origin {
        let fingerprint = (source.thread as u8).wrapping_mul(94).wrapping_add((place as u8).wrapping_mul(37));
        let mut sources = lock(&self.table.sources);
        let flags = source.flags();
        let key = (source.defect(), source.thread - self.first_thread);
        let next = (sources.len() as u32).min(LAST - FIRST);
        let index = if sources.len() < EXACT_SOURCES { next } else { *self.indices.entry(key).or_insert(next) };
        match sources.get_mut(index as usize) {
            Some(old) => *old = source,
            None => {
                self.table.share.add(2 * size_of::<Source>() as u64);
                sources.push(source);
            }
        }
        Origin((FIRST + index) | flags).with_fingerprint(fingerprint)
    }
}
