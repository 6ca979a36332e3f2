//! The last few accesses to each word of an allocation.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use super::record::{Layout, Record};
use crate::footprint::Footprint;
use crate::memory::{Allocation, Extent, PAGE_WORDS, Pages, Share, Space, lock};

/// How many records a word of global memory has: a write and two reads.
const GLOBAL_DEPTH: usize = 3;
/// Shared memory is small, and can afford a write to each byte and two reads.
pub(super) const SHARED_DEPTH: usize = 6;
/// The bytes for each byte of global memory that is written: its records, and the value.
pub(crate) const GLOBAL_OVERHEAD: u64 = 2 * GLOBAL_DEPTH as u64 + 1;

struct Page {
    /// Those of a word come first to last, and end at a 0. They change only under the lock.
    records: Box<[AtomicU64]>,
    /// What the last recorded write has left in each word. It is empty until there is one.
    values: Mutex<Vec<u32>>,
}

pub(super) struct Shadow {
    pub(super) extent: Extent,
    /// The address of the first word.
    pub(super) base: u64,
    /// How many records a word has.
    depth: usize,
    pages: Pages<Page>,
    pub(super) share: Share,
}

/// Keeps the last page and its lock at hand, since the lanes of a warp mostly stay within one.
pub(super) struct Cursor<'s> {
    shadow: &'s Shadow,
    number: usize,
    page: &'s Page,
    values: Option<MutexGuard<'s, Vec<u32>>>,
}

impl<'s> Cursor<'s> {
    /// Goes to a word, and gives its records.
    #[inline(always)]
    pub(super) fn records(&mut self, word: usize) -> &'s [AtomicU64] {
        if word / PAGE_WORDS != self.number {
            self.values = None;
            self.number = word / PAGE_WORDS;
            self.page = self.shadow.page(self.number);
        }
        self.shadow.records(self.page, word)
    }

    /// Keeps other cores from changing the current page.
    #[inline(always)]
    pub(super) fn lock(&mut self) -> &mut Vec<u32> {
        self.values.get_or_insert_with(|| lock(&self.page.values))
    }

    /// For a word of the current page.
    #[inline(always)]
    pub(super) fn value(&mut self, word: usize) -> &mut u32 {
        let words = self.page.records.len() / self.shadow.depth;
        let share = &self.shadow.share;
        let values = self.lock();
        if values.is_empty() {
            share.add((words * size_of::<u32>()) as u64);
            *values = vec![0; words];
        }
        &mut values[word % PAGE_WORDS]
    }
}

/// The packed records of a word, from the oldest to the newest.
#[inline(always)]
pub(super) fn packed_records(cells: &[AtomicU64]) -> impl Iterator<Item = u64> {
    cells.iter().map(|cell| cell.load(Relaxed)).take_while(|&bits| bits != 0)
}

impl Shadow {
    pub(super) fn new(allocation: &Allocation, share: Share) -> Self {
        share.add(2 * size_of::<Self>() as u64);
        Self {
            extent: allocation.extent.clone(),
            base: allocation.base(),
            depth: if allocation.extent.space == Space::Global { GLOBAL_DEPTH } else { SHARED_DEPTH },
            pages: Pages::new(allocation.words().len()),
            share,
        }
    }

    pub(super) fn clear(&self) {
        self.pages.iter().flat_map(|page| &page.records).for_each(|record| record.store(0, Relaxed));
    }

    /// It starts at a word.
    #[inline]
    pub(super) fn cursor(&self, word: usize) -> Cursor<'_> {
        let number = word / PAGE_WORDS;
        Cursor { shadow: self, number, page: self.page(number), values: None }
    }

    #[inline]
    fn page(&self, number: usize) -> &Page {
        self.pages.get_or_make(number, |words| {
            self.share.add((words * self.depth * size_of::<AtomicU64>()) as u64);
            Page { records: bytemuck::zeroed_slice_box(words * self.depth), values: Mutex::default() }
        })
    }

    #[inline(always)]
    fn records<'p>(&self, page: &'p Page, word: usize) -> &'p [AtomicU64] {
        &page.records[word % PAGE_WORDS * self.depth..][..self.depth]
    }

    /// A load that LLVM has widened reaches past the allocation, and is cut to it.
    pub(super) fn add_to(&self, footprint: &mut Footprint, layout: Layout) {
        for (number, page) in self.pages.numbered() {
            let addresses = (self.base + (4 * number * PAGE_WORDS) as u64..).step_by(4);
            for (address, cells) in addresses.zip(page.records.chunks(self.depth)) {
                for record in packed_records(cells).map(|bits| layout.unpack(bits)).filter(|each| each.bytes != 0) {
                    let start = address + u64::from(record.bytes.trailing_zeros());
                    let end = address + u64::from(record.bytes.ilog2() + 1);
                    let bytes = start.max(self.extent.start)..end.min(self.extent.end());
                    footprint.add_at(bytes, record.is_write, record.class.scope().is_some(), record.site);
                }
            }
        }
    }

    /// The last write to the byte at an address.
    pub(super) fn last_write(&self, address: u64, layout: Layout) -> Option<Record> {
        let word = (address < self.extent.end()).then(|| (address - self.base) as usize / 4)?;
        let cells = self.records(self.pages.get(word / PAGE_WORDS)?, word);
        let records = packed_records(cells).map(|bits| layout.unpack(bits));
        records.filter(|each| each.is_write && each.bytes >> (address % 4) & 1 == 1).last()
    }
}
