//! The last few accesses to each word of an allocation.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::clock::{Clock, Time};
use crate::exec::Site;
use crate::memory::{Allocation, Share, Space};
use crate::shape::ThreadId;

/// Records are made for this many words at once, when one of them is first touched.
const PAGE_WORDS: usize = 1024;
/// The same for the entries of the table of pages, so that a large allocation costs only what is touched of it.
const DIRECTORY_PAGES: usize = 1024;
/// How many records a word of global memory has: a write and two reads.
const GLOBAL_DEPTH: usize = 3;
/// Shared memory is small, and can afford a write to each byte and two reads.
const SHARED_DEPTH: usize = 6;
/// The bytes of records for each byte of global memory that is touched.
pub(crate) const GLOBAL_OVERHEAD: u64 = 2 * GLOBAL_DEPTH as u64;

/// One access to one word.
#[derive(Clone, Copy, Debug)]
pub(super) struct Record {
    /// A bit for each byte of the word.
    pub(super) bytes: u8,
    pub(super) is_write: bool,
    pub(super) is_atomic: bool,
    pub(super) site: Site,
    pub(super) thread: ThreadId,
    pub(super) time: Time,
}

/// How a record fits into 64 bits in one launch: from the lowest bit, bytes, kind, site, thread and time.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    thread_shift: u32,
    time_shift: u32,
}

const BYTES: u64 = 0xf;
const WRITE: u64 = 0x10;
const ATOMIC: u64 = 0x20;
const SITE_SHIFT: u32 = 6;

impl Layout {
    pub(super) fn new(sites: u32, threads: u64) -> Self {
        let thread_shift = SITE_SHIFT + (sites + 1).next_power_of_two().ilog2();
        Self { thread_shift, time_shift: (thread_shift + threads.next_power_of_two().ilog2()).min(63) }
    }

    /// The time that stands for all later ones. An access at that time counts as ordered.
    fn last_time(self) -> Time {
        u64::MAX >> self.time_shift
    }

    #[inline]
    fn pack(self, record: &Record) -> u64 {
        let kind = u64::from(record.is_write) * WRITE + u64::from(record.is_atomic) * ATOMIC;
        (u64::from(record.bytes) | kind | u64::from(record.site.0) << SITE_SHIFT)
            | u64::from(record.thread) << self.thread_shift
            | record.time.min(self.last_time()) << self.time_shift
    }

    #[inline]
    fn unpack(self, bits: u64) -> Record {
        let field = |from: u32, to: u32| ((bits & !(u64::MAX << to)) >> from) as u32;
        Record {
            bytes: (bits & BYTES) as u8,
            is_write: bits & WRITE != 0,
            is_atomic: bits & ATOMIC != 0,
            site: Site(field(SITE_SHIFT, self.thread_shift)),
            thread: field(self.thread_shift, self.time_shift),
            time: bits >> self.time_shift,
        }
    }
}

/// A thread's clock, with the step for its neighbours at hand. After a barrier that is the step of the whole block.
pub(super) struct Known<'c> {
    clock: &'c Clock,
    near: (Range<ThreadId>, Time),
}

impl<'c> Known<'c> {
    #[inline]
    pub(super) fn new(clock: &'c Clock, thread: ThreadId) -> Self {
        Self { clock, near: clock.step_of(thread) }
    }

    /// Whether it also serves a thread with this clock.
    #[inline]
    pub(super) fn is_of(&self, clock: &Clock) -> bool {
        self.clock.is(clock)
    }

    #[inline(always)]
    fn orders(&self, old: &Record) -> bool {
        old.time < if self.near.0.contains(&old.thread) { self.near.1 } else { self.clock.time_of(old.thread) }
    }
}

type Page = OnceLock<Box<[AtomicU64]>>;

pub(super) struct Shadow {
    /// The address of the first word.
    base: u64,
    words: usize,
    /// How many records a word has.
    depth: usize,
    /// Whether several cores use it.
    is_contended: bool,
    directories: Box<[OnceLock<Box<[Page]>>]>,
    pub(super) share: Share,
}

/// Keeps the last page at hand, since the lanes of a warp mostly stay within one.
pub(super) struct Cursor<'s> {
    shadow: &'s Shadow,
    number: usize,
    page: &'s [AtomicU64],
}

impl Cursor<'_> {
    /// Records an access by a thread that is ordered after `known`. Returns an earlier one that it races with.
    #[inline(always)]
    pub(super) fn access(&mut self, word: usize, new: &Record, known: &Known<'_>, layout: Layout) -> Option<Record> {
        if word / PAGE_WORDS != self.number {
            self.number = word / PAGE_WORDS;
            self.page = self.shadow.page(self.number);
        }
        let records = self.shadow.records(self.page, word);
        if !new.is_write && !new.is_atomic && joins_readers(records, new, known, layout) {
            return None;
        }
        self.shadow.replace(records, new, known, layout)
    }
}

impl Shadow {
    pub(super) fn new(allocation: &Allocation, share: Share) -> Self {
        let words = allocation.words().len();
        let is_global = allocation.extent.space == Space::Global;
        share.add(2 * size_of::<Self>() as u64);
        Self {
            base: allocation.base(),
            words,
            depth: if is_global { GLOBAL_DEPTH } else { SHARED_DEPTH },
            is_contended: is_global,
            directories: (0..words.div_ceil(PAGE_WORDS * DIRECTORY_PAGES)).map(|_| OnceLock::new()).collect(),
            share,
        }
    }

    pub(super) fn clear(&self) {
        let pages = self.directories.iter().filter_map(OnceLock::get).flatten().filter_map(OnceLock::get);
        pages.flatten().for_each(|record| record.store(0, Relaxed));
    }

    #[inline]
    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { shadow: self, number: usize::MAX, page: &[] }
    }

    #[inline]
    fn page(&self, number: usize) -> &[AtomicU64] {
        let directory = self.directories[number / DIRECTORY_PAGES].get_or_init(|| {
            let earlier = number / DIRECTORY_PAGES * DIRECTORY_PAGES;
            (0..DIRECTORY_PAGES.min(self.words.div_ceil(PAGE_WORDS) - earlier)).map(|_| OnceLock::new()).collect()
        });
        directory[number % DIRECTORY_PAGES].get_or_init(|| {
            let records = PAGE_WORDS.min(self.words - number * PAGE_WORDS) * self.depth;
            self.share.add((records * size_of::<AtomicU64>()) as u64);
            bytemuck::zeroed_slice_box(records)
        })
    }

    #[inline(always)]
    fn records<'p>(&self, page: &'p [AtomicU64], word: usize) -> &'p [AtomicU64] {
        &page[word % PAGE_WORDS * self.depth..][..self.depth]
    }

    /// The instruction that has last written the byte at an address.
    pub(super) fn last_write(&self, address: u64, layout: Layout) -> Option<Site> {
        let word = Some(((address - self.base) / 4) as usize).filter(|&word| word < self.words)?;
        let number = word / PAGE_WORDS;
        let page = self.directories[number / DIRECTORY_PAGES].get()?[number % DIRECTORY_PAGES].get()?;
        let records = self.records(page, word).iter().map(|cell| layout.unpack(cell.load(Relaxed)));
        let writes = records.filter(|each| each.is_write && each.bytes >> (address % 4) & 1 == 1);
        writes.max_by_key(|each| (each.time, std::cmp::Reverse(each.bytes.count_ones()))).map(|each| each.site)
    }

    fn replace(&self, records: &[AtomicU64], new: &Record, known: &Known<'_>, layout: Layout) -> Option<Record> {
        loop {
            let mut race = None;
            let mut victim = (u32::MAX, 0, 0);
            let mut last_needed = 0;
            for (index, cell) in records.iter().enumerate() {
                let bits = cell.load(Relaxed);
                if bits == 0 {
                    victim = victim.min((1, index, bits));
                    break;
                }
                let old = layout.unpack(bits);
                let is_ordered = old.thread == new.thread || known.orders(&old) || old.time == layout.last_time();
                let conflicts = (old.is_write || new.is_write) && !(old.is_atomic && new.is_atomic);
                if conflicts && !is_ordered && old.bytes & new.bytes != 0 {
                    race = Some(old);
                }
                let worth = worth(&old, new, is_ordered);
                if worth < victim.0 {
                    victim = (worth, index, bits);
                }
                last_needed = if worth == 0 { last_needed } else { index };
            }
            let cell = &records[victim.1];
            let packed = layout.pack(new);
            if !self.is_contended {
                cell.store(packed, Relaxed);
                records[last_needed.max(victim.1) + 1..].iter().for_each(|cell| cell.store(0, Relaxed));
            } else if cell.compare_exchange(victim.2, packed, Relaxed, Relaxed).is_err() {
                continue;
            }
            return race;
        }
    }
}

/// The usual case: a plain read that races with nothing, of a word that two threads have read with nothing to order them
/// before this one. Of the three, the first and the one farthest from it stay. Returns whether that was the case.
#[inline(always)]
fn joins_readers(records: &[AtomicU64], new: &Record, known: &Known<'_>, layout: Layout) -> bool {
    let mut readers = 0;
    let mut first = 0;
    let mut second = (&records[0], 0);
    for cell in records {
        let bits = cell.load(Relaxed);
        if bits == 0 {
            break;
        }
        let old = layout.unpack(bits);
        if known.orders(&old) {
            continue;
        } else if old.is_write && old.bytes & new.bytes != 0 && old.thread != new.thread {
            return false;
        } else if bits & (WRITE | ATOMIC | BYTES) == u64::from(new.bytes) {
            first = if readers == 0 { old.thread } else { first };
            second = (cell, old.thread);
            readers += 1;
        }
    }
    if readers >= 2 && first ^ new.thread > first ^ second.1 {
        second.0.store(layout.pack(new), Relaxed);
    }
    readers >= 2
}

/// What is lost if `new` takes the place of `old`. An empty place is worth 1.
#[inline]
fn worth(old: &Record, new: &Record, is_ordered: bool) -> u32 {
    let is_covered = old.bytes & !new.bytes == 0 && new.is_write >= old.is_write && new.is_atomic <= old.is_atomic;
    if is_ordered && is_covered {
        return 0;
    }
    // Writes stay longest. Of the rest, those of distant threads do, since less orders them with the next access.
    let distance = u32::BITS - (old.thread ^ new.thread).leading_zeros();
    let is_other_kind = (old.is_write, old.is_atomic) != (new.is_write, new.is_atomic);
    2 + distance + 64 * u32::from(is_other_kind) + 128 * u32::from(old.is_write && !old.is_atomic)
}
