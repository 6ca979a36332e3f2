//! One variable, buffer or block from `malloc`: its bytes, and what the checks know of them.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};
use std::sync::{Arc, OnceLock};

use super::Space;
use crate::machine::race::Shadow;
use crate::machine::registers::{Mask, PATTERN};

/// The widest access. Words reach from and to a multiple of it, so that any aligned access that touches the
/// allocation stays within them.
const GRANULE: u64 = 32;

/// What an allocation takes beside its words and their records: itself, and as much again in the lists that hold it.
const BOOKKEEPING: u64 = 2 * size_of::<Allocation>() as u64;

/// The words of one access. One of under four bytes is in the low bits of the first.
pub(in crate::machine) type Data = [u32; 8];

/// All that is known of an allocation before it exists.
#[derive(Clone)]
pub(in crate::machine) struct Extent {
    /// For findings, such as "argument 1" or "`table`".
    pub(in crate::machine) name: Arc<str>,
    pub(in crate::machine) space: Space,
    pub(in crate::machine) start: u64,
    pub(in crate::machine) bytes: u64,
}

impl Extent {
    pub(in crate::machine) fn end(&self) -> u64 {
        self.start + self.bytes
    }

    /// The memory that the allocation will take of this machine.
    pub(in crate::machine) fn cost(&self, is_checked: bool) -> u64 {
        let is_watched = is_checked && matches!(self.space, Space::Global | Space::Shared);
        let overhead = if is_watched { Shadow::overhead(self.space == Space::Global) } else { 0 };
        (self.bytes + 2 * GRANULE).saturating_mul(1 + overhead).saturating_add(BOOKKEEPING)
    }

    /// The same for a local variable of these lanes. A checked run may come to keep the origin of each word.
    pub(in crate::machine) fn local_cost(&self, lanes: Mask, is_checked: bool) -> u64 {
        u64::from(Allocation::span(self) * (lanes.ilog2() + 1)) * (1 + u64::from(is_checked)) + BOOKKEEPING
    }
}

pub(in crate::machine) struct Allocation {
    pub(in crate::machine) extent: Extent,
    /// Relaxed atomics, so that blocks on other cores can race on them without harm to this process.
    pub(in crate::machine) words: Box<[AtomicU32]>,
    /// The lanes of a warp that made a local variable together share it. Each has this many bytes of the words.
    pub(in crate::machine) lane_stride: u32,
    pub(in crate::machine) shadow: Option<Shadow>,
    /// For each word of shared memory that is checked, a bit for each byte that has been written.
    written: Option<Box<[AtomicU8]>>,
    /// For each word of local memory, the load of unwritten memory that its value came from.
    origins: OnceLock<Box<[AtomicU32]>>,
}

fn filled(words: usize, value: u32) -> Box<[AtomicU32]> {
    (0..words).map(|_| AtomicU32::new(value)).collect()
}

/// The words that an aligned access touches, each with a bit for each byte.
#[inline]
pub(in crate::machine) fn touched(offset: u32, bytes: u32) -> impl Iterator<Item = (usize, u8)> {
    let mask = if bytes >= 4 { 0xf } else { ((1 << bytes) - 1) << (offset % 4) };
    (0..bytes.div_ceil(4)).map(move |word| ((offset / 4 + word) as usize, mask))
}

impl Allocation {
    pub(in crate::machine) fn new(extent: Extent, fill: u32, is_checked: bool) -> Self {
        let words = Self::span(&extent) as usize / 4;
        let is_watched = is_checked && matches!(extent.space, Space::Global | Space::Shared);
        Self {
            words: filled(words, fill),
            lane_stride: 0,
            shadow: is_watched.then(|| Shadow::new(words, extent.space == Space::Global)),
            written: (is_checked && extent.space == Space::Shared).then(|| (0..words).map(|_| 0.into()).collect()),
            origins: OnceLock::new(),
            extent,
        }
    }

    pub(in crate::machine) fn local(extent: Extent, lanes: Mask) -> Self {
        let lane_stride = Self::span(&extent);
        let words = filled((lane_stride / 4 * (lanes.ilog2() + 1)) as usize, PATTERN);
        Self { extent, words, lane_stride, shadow: None, written: None, origins: OnceLock::new() }
    }

    fn span(extent: &Extent) -> u32 {
        (extent.start % GRANULE + extent.bytes).next_multiple_of(GRANULE) as u32
    }

    /// Makes shared memory ready for another block.
    pub(in crate::machine) fn reset(&self) {
        self.words.iter().for_each(|word| word.store(PATTERN, Relaxed));
        self.written.iter().flatten().for_each(|bits| bits.store(0, Relaxed));
        self.shadow.iter().for_each(Shadow::clear);
    }

    /// The address of the first word. Offsets count from it.
    #[inline]
    pub(in crate::machine) fn base(&self) -> u64 {
        self.extent.start / GRANULE * GRANULE
    }

    /// The offsets at which an aligned access may start. LLVM widens loads and atomics on purpose, so those need
    /// only touch the allocation.
    #[inline]
    pub(in crate::machine) fn reach(&self, bytes: u32, may_overhang: bool) -> Option<RangeInclusive<u32>> {
        let (first, size) = ((self.extent.start % GRANULE) as u32, self.extent.bytes as u32);
        if may_overhang {
            Some(first & !(bytes - 1)..=first + size.checked_sub(1)?)
        } else {
            Some(first..=first + size.checked_sub(bytes)?)
        }
    }

    #[inline]
    pub(in crate::machine) fn read(&self, offset: u32, bytes: u32) -> Data {
        let mut data = Data::default();
        for (to, (word, _)) in data.iter_mut().zip(touched(offset, bytes)) {
            *to = self.words[word].load(Relaxed);
        }
        if bytes < 4 {
            data[0] = data[0] >> (offset % 4 * 8) & ((1 << (bytes * 8)) - 1);
        }
        data
    }

    #[inline]
    pub(in crate::machine) fn write(&self, offset: u32, bytes: u32, data: &[u32]) {
        if bytes >= 4 {
            touched(offset, bytes).zip(data).for_each(|((word, _), &value)| self.words[word].store(value, Relaxed));
        } else {
            self.update_word(offset, bytes, |_| data[0]);
        }
    }

    /// Replaces up to four bytes in one step, and returns what they were.
    #[inline]
    pub(in crate::machine) fn update_word(&self, offset: u32, bytes: u32, change: impl Fn(u32) -> u32) -> u32 {
        let (word, shift, mask) = (&self.words[offset as usize / 4], offset % 4 * 8, u32::MAX >> (32 - bytes * 8));
        let merge = |old: u32| old & !(mask << shift) | (change(old >> shift & mask) & mask) << shift;
        let mut old = word.load(Relaxed);
        if self.extent.space == Space::Global {
            while let Err(other) = word.compare_exchange_weak(old, merge(old), Relaxed, Relaxed) {
                old = other;
            }
        } else {
            word.store(merge(old), Relaxed);
        }
        old >> shift & mask
    }

    /// Sets some bytes before the launch. Any that lie beyond the allocation are dropped.
    pub(in crate::machine) fn copy_from(&self, at: u64, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(self.extent.bytes.saturating_sub(at) as usize)];
        let first = (self.extent.start % GRANULE + at.min(self.extent.bytes)) as usize;
        let (head, rest) = bytes.split_at((first.next_multiple_of(4) - first).min(bytes.len()));
        let (words, tail) = rest.as_chunks();
        for (word, &chunk) in self.words[first.div_ceil(4)..].iter().zip(words) {
            word.store(u32::from_le_bytes(chunk), Relaxed);
        }
        for (offset, &byte) in (first..).zip(head).chain((first + bytes.len() - tail.len()..).zip(tail)) {
            self.write(offset as u32, 1, &[byte.into()]);
        }
    }

    /// Reads a buffer, which starts at a whole granule. Returns whether that has changed any of the bytes.
    pub(in crate::machine) fn copy_to(&self, bytes: &mut [u8]) -> bool {
        let ((words, tail), mut has_changed) = (bytes.as_chunks_mut(), false);
        for (chunk, word) in words.iter_mut().zip(&self.words) {
            let new = word.load(Relaxed).to_le_bytes();
            has_changed |= std::mem::replace(chunk, new) != new;
        }
        for (offset, byte) in (4 * words.len() as u32..).zip(tail) {
            let new = self.read(offset, 1)[0] as u8;
            has_changed |= std::mem::replace(byte, new) != new;
        }
        has_changed
    }

    #[inline]
    pub(in crate::machine) fn mark_written(&self, offset: u32, bytes: u32) {
        if let Some(written) = &self.written {
            touched(offset, bytes)
                .for_each(|(word, mask)| written[word].store(written[word].load(Relaxed) | mask, Relaxed));
        }
    }

    /// Whether it is checked shared memory, and no thread has written any of these bytes.
    #[inline]
    pub(in crate::machine) fn is_unwritten(&self, offset: u32, bytes: u32) -> bool {
        let is_clear =
            |written: &[AtomicU8]| touched(offset, bytes).all(|(word, mask)| written[word].load(Relaxed) & mask == 0);
        self.written.as_deref().is_some_and(is_clear)
    }

    pub(in crate::machine) fn origin(&self, word: usize) -> &AtomicU32 {
        &self.origins.get_or_init(|| filled(self.words.len(), 0))[word]
    }
}
