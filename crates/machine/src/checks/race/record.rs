//! One access to one word, and how it fits into 64 bits.

use crate::exec::{Agent, Manner, MemoryAccess, SIGNAL_SLOTS, Site};
use crate::fault::Performer;
use crate::model::{Actor, Time};
use crate::shape::{Scope, ThreadId};

/// Who has made an access, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Class(u8);

impl Class {
    pub(super) const WEAK: Self = Self(0);
    /// One of two weak stores of the same value that nothing orders.
    pub(super) const REPEATED: Self = Self(1);
    /// The first or the last of more than two such stores, by the numbers of their threads.
    pub(super) const OUTERMOST: Self = Self(2);
    const STRONG_BLOCK: Self = Self(3);
    const STRONG_CLUSTER: Self = Self(4);
    const STRONG_GRID: Self = Self(5);
    /// The write of a bulk reduction that signals an mbarrier. It counts as the thread's own, for lack of room for a slot.
    const SIGNALLING_REDUCTION: Self = Self(6);
    const COPY: Self = Self(7);
    const BULK_GROUP: Self = Self(8);
    const GROUP_REDUCTION: Self = Self(9);
    const PRODUCT: Self = Self(10);
    /// With one more for each further slot.
    const SIGNALLING: Self = Self(11);

    /// With the time that an access has which is made `now`.
    pub(super) fn of(event: &MemoryAccess<'_>, now: Time) -> (Self, Time) {
        let access = event.access;
        match (access.agent, access.order.map(|order| order.scope)) {
            (Agent::Group { epoch }, Some(_)) => (Self::GROUP_REDUCTION, epoch.into()),
            (_, Some(_)) if access.manner == Manner::Bulk => (Self::SIGNALLING_REDUCTION, now),
            (_, Some(Scope::Warp | Scope::Block)) => (Self::STRONG_BLOCK, now),
            (_, Some(Scope::Cluster)) => (Self::STRONG_CLUSTER, now),
            (_, Some(Scope::Grid)) => (Self::STRONG_GRID, now),
            // The loop corrects whatever atomics have done since.
            (Agent::Thread, None) if access.manner == Manner::Seed => (Self::STRONG_GRID, now),
            (Agent::Thread, None) => (Self::WEAK, now),
            (Agent::Copy { epoch }, None) => (Self::COPY, epoch.into()),
            (Agent::Group { epoch }, None) => (Self::BULK_GROUP, epoch.into()),
            (Agent::Product { epoch }, None) => (Self::PRODUCT, epoch.into()),
            (Agent::Signal { slot }, None) => (Self(Self::SIGNALLING.0 + slot), now),
        }
    }

    /// `None` unless it is strong.
    #[inline]
    pub(super) fn scope(self) -> Option<Scope> {
        match self {
            Self::STRONG_BLOCK => Some(Scope::Block),
            Self::STRONG_CLUSTER => Some(Scope::Cluster),
            Self::STRONG_GRID | Self::SIGNALLING_REDUCTION | Self::GROUP_REDUCTION => Some(Scope::Grid),
            _ => None,
        }
    }

    /// Whether the thread's later accesses follow it in program order.
    #[inline(always)]
    pub(super) fn is_synchronous(self) -> bool {
        self.0 <= Self::SIGNALLING_REDUCTION.0
    }

    /// Whether it is a weak access of the thread itself.
    #[inline(always)]
    pub(super) fn is_weak(self) -> bool {
        self.0 <= Self::OUTERMOST.0
    }

    /// Whether it surely goes through the generic proxy.
    pub(super) fn is_generic(self) -> bool {
        self.0 < Self::SIGNALLING_REDUCTION.0 || self == Self::COPY
    }

    pub(super) fn performer(self) -> Performer {
        match self {
            _ if self.is_weak() => Performer::Plain,
            Self::COPY => Performer::Copy,
            Self::PRODUCT => Performer::Product,
            Self::BULK_GROUP | Self::GROUP_REDUCTION => Performer::BulkGroup,
            _ => self.scope().map_or(Performer::Signalling, Performer::Strong),
        }
    }
}

const _: () = assert!(Class::SIGNALLING.0 + SIGNAL_SLOTS <= 1 << CLASS_BITS);

/// The bytes of a strong access that LLVM may have widened, and that has changed nothing. It has read some part of the
/// word, so it conflicts only with a write of the whole.
pub(super) const SOME_PART: u8 = 0;
pub(super) const WHOLE_WORD: u8 = 0xf;

#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    /// A bit for each byte of the word.
    pub(super) bytes: u8,
    pub(super) is_write: bool,
    pub(super) class: Class,
    pub(super) site: Site,
    pub(super) thread: ThreadId,
    pub(super) time: Time,
}

impl Record {
    pub(super) const NONE: Self =
        Self { bytes: 0, is_write: false, class: Class::WEAK, site: Site::NONE, thread: 0, time: 0 };

    #[inline]
    pub(super) fn actor(&self) -> Actor {
        let kind = match self.class {
            class if class.is_synchronous() => Actor::THREAD,
            Class::COPY => Actor::COPIES,
            Class::PRODUCT => Actor::PRODUCTS,
            Class::BULK_GROUP | Class::GROUP_REDUCTION if self.is_write => Actor::BULK_WRITES,
            Class::BULK_GROUP => Actor::BULK_READS,
            Class(number) => Actor::signalling(number - Class::SIGNALLING.0),
        };
        kind.of(self.thread)
    }

    #[inline(always)]
    pub(super) fn is_strong_write(&self) -> bool {
        self.is_write && self.class.scope().is_some()
    }

    /// That of an asynchronous copy is one too.
    #[inline(always)]
    pub(super) fn is_weak_write(&self) -> bool {
        self.is_write && self.class.scope().is_none()
    }

    /// Whether both are reads of one agent, so that what waits for the new one waits for this one too.
    #[inline(always)]
    pub(super) fn is_earlier_read_of_agent(&self, new: &Self) -> bool {
        !(self.is_write || new.is_write || self.class.is_synchronous())
            && (self.class, self.thread) == (new.class, new.thread)
    }

    /// Whether they overlap, and one writes.
    #[inline(always)]
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        let overwrites =
            |write: &Self, part: &Self| part.bytes == SOME_PART && write.is_write && write.bytes == WHOLE_WORD;
        ((self.is_write || other.is_write) && self.bytes & other.bytes != 0)
            || overwrites(self, other)
            || overwrites(other, self)
    }
}

/// How a record fits into 64 bits in one launch: from the lowest bit, bytes, kind, class, site, thread and time. No
/// record is 0.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    thread_shift: u32,
    time_shift: u32,
}

const WRITE_SHIFT: u32 = 4;
const CLASS_SHIFT: u32 = 5;
const CLASS_BITS: u32 = 5;
const SITE_SHIFT: u32 = CLASS_SHIFT + CLASS_BITS;

impl Layout {
    pub(super) fn new(sites: u32, threads: u64) -> Self {
        let thread_shift = SITE_SHIFT + (sites + 1).next_power_of_two().ilog2();
        Self { thread_shift, time_shift: (thread_shift + threads.next_power_of_two().ilog2()).min(63) }
    }

    /// The time that stands for all later ones. An access at that time counts as ordered before any other.
    #[inline(always)]
    pub(super) fn last_time(self) -> Time {
        u64::MAX >> self.time_shift
    }

    #[inline(always)]
    pub(super) fn pack(self, record: &Record) -> u64 {
        u64::from(record.bytes)
            | u64::from(record.is_write) << WRITE_SHIFT
            | u64::from(record.class.0) << CLASS_SHIFT
            | u64::from(record.site.0) << SITE_SHIFT
            | u64::from(record.thread) << self.thread_shift
            | record.time.min(self.last_time()) << self.time_shift
    }

    /// Of a packed record.
    #[inline(always)]
    pub(super) fn is_weak_read_of(bits: u64, bytes: u8) -> bool {
        bits % (1 << SITE_SHIFT) == u64::from(bytes)
    }

    #[inline(always)]
    pub(super) fn unpack(self, bits: u64) -> Record {
        let field = |from: u32, to: u32| ((bits & !(u64::MAX << to)) >> from) as u32;
        Record {
            bytes: field(0, WRITE_SHIFT) as u8,
            is_write: field(WRITE_SHIFT, CLASS_SHIFT) != 0,
            class: Class(field(CLASS_SHIFT, SITE_SHIFT) as u8),
            site: Site(field(SITE_SHIFT, self.thread_shift)),
            thread: field(self.thread_shift, self.time_shift),
            time: bits >> self.time_shift,
        }
    }
}
