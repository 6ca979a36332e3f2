//! Which bits of an allocation are undefined. It lasts as long as the allocation, and only checked launches keep it.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use super::pages::{PAGE_WORDS, Pages};
use super::{Allocation, Share, Space, Usage};

/// Where an undefined value comes from. Whatever moves data passes it on, and only the checks know what it means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Origin(pub(crate) u32);

impl Origin {
    /// Nothing has written the value, and nothing has read it yet.
    pub(crate) const UNWRITTEN: Self = Self(0);
    /// A shuffle has just taken the value from a lane that takes no part.
    pub(crate) const ABSENT_LANE: Self = Self(1);
    /// It comes from tensor memory that nothing has written, and no load has read it yet.
    pub(crate) const UNWRITTEN_TENSOR: Self = Self(2);
}

/// The undefined part of a word or an operand. By default there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Undefined {
    pub(crate) bits: u64,
    /// It means nothing if there are no bits.
    pub(crate) origin: Origin,
}

impl Undefined {
    #[inline]
    pub(crate) fn any(self) -> bool {
        self.bits != 0
    }

    /// The bits of both, with the origin that ranks higher.
    #[inline]
    pub(crate) fn or(self, other: Self) -> Self {
        match (self.any(), other.any()) {
            (true, true) => Self { bits: self.bits | other.bits, origin: self.origin.max(other.origin) },
            (true, false) => self,
            (false, _) => other,
        }
    }

    /// The bits from `shift` on that a mask has, as the lowest.
    #[inline]
    pub(crate) fn field(self, shift: u32, mask: u64) -> Self {
        Self { bits: self.bits >> shift & mask, ..self }
    }

    #[inline]
    pub(crate) fn shifted_left(self, shift: u32) -> Self {
        Self { bits: self.bits << shift, ..self }
    }

    /// For a result whose bits of this mask all depend on every bit of the value.
    #[inline]
    pub(crate) fn spread_over(self, mask: u64) -> Self {
        Self { bits: if self.any() { mask } else { 0 }, ..self }
    }
}

#[derive(Default)]
pub(super) struct Definedness {
    /// The undefined bits of a word that nothing has written.
    initial: u32,
    changes: OnceLock<Box<Changes>>,
}

struct Changes {
    /// For each word, its origin, and below that the bits in which it differs from the initial state.
    pages: Pages<Box<[AtomicU64]>>,
    /// How many more words have undefined bits than at first.
    undefined_words: AtomicI64,
    share: Share,
}

impl Definedness {
    pub(super) fn unwritten() -> Self {
        Self { initial: u32::MAX, changes: OnceLock::new() }
    }

    /// Goes back to the initial state.
    pub(super) fn reset(&self) {
        if let Some(changes) = self.changes.get() {
            changes.pages.iter().flatten().for_each(|cell| cell.store(0, Relaxed));
            changes.undefined_words.store(0, Relaxed);
        }
    }

    #[inline]
    fn unpack(&self, cell: u64) -> Undefined {
        Undefined { bits: (cell as u32 ^ self.initial).into(), origin: Origin((cell >> 32) as u32) }
    }
}

impl Allocation {
    /// Whether all of it is known to be defined, so that no word needs a look.
    #[inline]
    pub(crate) fn is_defined(&self) -> bool {
        let Definedness { initial, changes } = &self.definedness;
        let words = self.extent.end().div_ceil(4) - self.extent.start / 4;
        let at_first = if *initial == 0 { 0 } else { words as i64 };
        let added = changes.get().map_or(0, |changes| changes.undefined_words.load(Relaxed));
        self.lane_stride == 0 && at_first + added == 0
    }

    #[inline]
    pub(crate) fn undefined(&self, word: usize) -> Undefined {
        let page = self.definedness.changes.get().and_then(|changes| changes.pages.get(word / PAGE_WORDS));
        self.definedness.unpack(page.map_or(0, |page| page[word % PAGE_WORDS].load(Relaxed)))
    }

    /// A test of whether a word has undefined bits, which is quick for one word of a page after another.
    #[inline]
    pub(crate) fn undefined_words(&self) -> impl FnMut(usize) -> bool {
        let state = &self.definedness;
        let changes = state.changes.get();
        let mut number = usize::MAX;
        let mut page = None;
        move |word| {
            if word / PAGE_WORDS != number {
                number = word / PAGE_WORDS;
                page = changes.and_then(|changes| changes.pages.get(number));
            }
            page.map_or(0, |page| page[word % PAGE_WORDS].load(Relaxed)) as u32 != state.initial
        }
    }

    /// Replaces the state of the bits of a word that a mask has.
    #[inline]
    pub(crate) fn set_undefined(&self, word: usize, mask: u32, new: Undefined, usage: &Usage) {
        if !new.any() && self.undefined(word).bits & u64::from(mask) == 0 {
            return;
        }
        let state = &self.definedness;
        let changes = state.changes.get_or_init(|| {
            Box::new(Changes { pages: Pages::new(self.words().len()), undefined_words: 0.into(), share: usage.share() })
        });
        let page = changes.pages.get_or_make(word / PAGE_WORDS, |words| {
            changes.share.add((words * size_of::<AtomicU64>()) as u64);
            bytemuck::zeroed_slice_box(words)
        });
        let merge = |old: u64| {
            let merged = state.unpack(old).field(0, (!mask).into()).or(new.field(0, mask.into()));
            u64::from(merged.origin.0) << 32 | u64::from(merged.bits as u32 ^ state.initial)
        };
        let cell = &page[word % PAGE_WORDS];
        let mut old = cell.load(Relaxed);
        // Other cores may be at other bytes of the word.
        if self.extent.space == Space::Global {
            while let Err(other) = cell.compare_exchange_weak(old, merge(old), Relaxed, Relaxed) {
                old = other;
            }
        } else {
            cell.store(merge(old), Relaxed);
        }
        let added = i64::from(state.unpack(merge(old)).any()) - i64::from(state.unpack(old).any());
        if added != 0 && self.lane_stride == 0 {
            changes.undefined_words.fetch_add(added, Relaxed);
        }
    }

    /// For bytes that the host has written, from this offset in the allocation on.
    pub(crate) fn define(&mut self, at: u64, bytes: u64, usage: &Usage) {
        if bytes == self.extent.bytes {
            self.definedness = Definedness::default();
        }
        if self.is_defined() {
            return;
        }
        let start = self.extent.start - self.base() + at;
        for word in start / 4..(start + bytes).div_ceil(4) {
            let is_written = |byte: &u64| (start..start + bytes).contains(&(4 * word + byte));
            let mask = (0..4).filter(is_written).fold(0, |mask, byte| mask | 0xff << (8 * byte));
            self.set_undefined(word as usize, mask, Undefined::default(), usage);
        }
    }

    /// For each of some bytes, the bits that nothing has written. `None` if there are none.
    pub(crate) fn unwritten_bits(&self, at: u64, bytes: u64) -> Option<Vec<u8>> {
        if self.is_defined() {
            return None;
        }
        let start = (self.extent.start - self.base() + at) as usize;
        let end = start + bytes as usize;
        let words = start / 4..end.div_ceil(4);
        if !words.clone().any(self.undefined_words()) {
            return None;
        }
        let bits = words.flat_map(|word| (self.undefined(word).bits as u32).to_le_bytes());
        Some(bits.skip(start % 4).take(bytes as usize).collect())
    }

    /// Makes these bits of the bytes from an offset on count as unwritten.
    pub(crate) fn mark_bits_unwritten(&self, at: u64, bits: &[u8], usage: &Usage) {
        let start = (self.extent.start - self.base() + at) as usize;
        for (offset, &bits) in (start..).zip(bits).filter(|&(_, &bits)| bits != 0 && !self.is_on_host()) {
            let mask = u32::from(bits) << (offset % 4 * 8);
            self.set_undefined(offset / 4, mask, Undefined { bits: mask.into(), origin: Origin::UNWRITTEN }, usage);
        }
    }

    /// What the host writes through a pointer goes unseen, so memory that it can address stays defined.
    pub(crate) fn mark_unwritten(&mut self) {
        if !self.is_on_host() {
            self.definedness = Definedness::unwritten();
        }
    }
}
