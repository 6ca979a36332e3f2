//! One variable, buffer or block from `malloc`, and its bytes.

use std::fmt;
use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ptxgen_ptx::diagnostic::text::demangle;
use serde::{Deserialize, Serialize};

use super::Space;
use super::definedness::Definedness;
use super::host::{HostRange, HostWords};
use crate::registers::{Mask, PATTERN};

/// The widest access. Words reach from and to a multiple of it, so that any aligned access that touches the
/// allocation stays within them.
const GRANULE: u64 = 32;

/// What an allocation takes beside its words: itself, and as much again in the lists that hold it.
const BOOKKEEPING: u64 = 2 * size_of::<Allocation>() as u64;

/// The words of one access. One of under four bytes is in the low bits of the first.
pub(crate) type Data = [u32; 8];

/// What an allocation is for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Object {
    /// Memory of the host's making, with what the host calls it.
    Buffer(Arc<str>),
    /// With its name in the PTX.
    Variable(Arc<str>),
    /// A parameter of the kernel, with its number.
    Parameter(usize),
    /// The shared memory of a [`KernelArgument::SharedArray`](crate::KernelArgument), with its number.
    SharedArgument(usize),
    /// What all `.extern .shared` arrays without a size stand for.
    DynamicShared,
    /// What `%reserved_smem_offset_begin` points to.
    ReservedShared,
    /// What `%envreg1` and `%envreg2` point to.
    GridWorkspace,
    /// A block from `malloc`.
    Malloc,
    /// A block from `alloca`.
    Alloca,
    /// A part of a `__local_depot`, with words that name the variables of the IR in it.
    Stack(Arc<str>),
    /// A local variable without a name.
    Local,
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(name) | Self::Stack(name) => f.write_str(name),
            Self::Variable(name) => write!(f, "`{}`", demangle(name).as_deref().unwrap_or(name)),
            Self::Parameter(number) => write!(f, "parameter {number}"),
            Self::SharedArgument(number) => write!(f, "argument {number}"),
            Self::DynamicShared => f.write_str("the dynamic shared memory"),
            Self::ReservedShared => f.write_str("the reserved shared memory"),
            Self::GridWorkspace => f.write_str("the workspace of the grid"),
            Self::Malloc => f.write_str("a block from `malloc`"),
            Self::Alloca => f.write_str("a block from `alloca`"),
            Self::Local => f.write_str("a local variable"),
        }
    }
}

/// Where an allocation is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extent {
    /// What it is for.
    pub object: Object,
    /// Its state space.
    pub space: Space,
    /// Its address in that space.
    pub start: u64,
    /// Its size.
    pub bytes: u64,
}

impl Extent {
    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.start + self.bytes
    }

    /// The memory that the allocation takes of the host.
    pub(crate) fn cost(&self) -> u64 {
        self.bytes.saturating_add(2 * GRANULE + BOOKKEEPING)
    }

    /// The same for a local variable of these lanes.
    pub(crate) fn local_cost(&self, lanes: Mask) -> u64 {
        u64::from(self.span() * (lanes.ilog2() + 1)) + BOOKKEEPING
    }

    /// The bytes of its words.
    fn span(&self) -> u32 {
        (self.start % GRANULE + self.bytes).next_multiple_of(GRANULE) as u32
    }
}

/// Relaxed atomics, so that blocks on other cores can race on them without harm to this process.
enum Words {
    Owned(Box<[AtomicU32]>),
    Host(HostWords),
}

impl Deref for Words {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        match self {
            Self::Owned(words) => words,
            Self::Host(words) => words,
        }
    }
}

pub(crate) struct Allocation {
    pub(crate) extent: Extent,
    words: Words,
    pub(super) definedness: Definedness,
    /// The lanes of a warp that made a local variable together share it. Each has this many bytes of the words.
    pub(crate) lane_stride: u32,
    /// For shared memory, its number among the allocations of the cluster. The blocks use the same addresses.
    pub(crate) shared_number: usize,
}

fn filled(bytes: u32, filler: u32) -> Words {
    Words::Owned((0..bytes / 4).map(|_| AtomicU32::new(filler)).collect())
}

/// The words that an aligned access touches, each with a bit for each byte.
#[inline]
pub(crate) fn touched(offset: u32, bytes: u32) -> impl Iterator<Item = (usize, u8)> {
    let mask = if bytes >= 4 { 0xf } else { ((1 << bytes) - 1) << (offset % 4) };
    (0..bytes.div_ceil(4)).map(move |word| ((offset / 4 + word) as usize, mask))
}

/// From a bit for each byte of a word to all the bits of those bytes.
#[inline]
pub(crate) fn bits_of_bytes(bytes: u8) -> u32 {
    u32::from_le_bytes([1, 2, 4, 8].map(|byte| if bytes & byte == 0 { 0 } else { 0xff }))
}

impl Allocation {
    fn new(extent: Extent, words: Words) -> Self {
        Self { extent, words, definedness: Definedness::default(), lane_stride: 0, shared_number: 0 }
    }

    /// The host gives it pages only as they are touched. `None` if it has no room.
    pub(crate) fn zeroed(extent: Extent) -> Option<Self> {
        let words = bytemuck::try_zeroed_slice_box(extent.span() as usize / 4).ok()?;
        Some(Self::new(extent, Words::Owned(words)))
    }

    /// One that holds `filler` in each word, and counts as unwritten.
    pub(crate) fn unwritten(extent: Extent, filler: u32) -> Self {
        let words = filled(extent.span(), filler);
        Self { definedness: Definedness::unwritten(), ..Self::new(extent, words) }
    }

    pub(crate) fn shared(extent: Extent, shared_number: usize) -> Self {
        Self { shared_number, ..Self::unwritten(extent, PATTERN) }
    }

    pub(crate) fn local(extent: Extent, lanes: Mask, filler: u32) -> Self {
        let lane_stride = extent.span();
        let words = filled(lane_stride * (lanes.ilog2() + 1), filler);
        Self { definedness: Definedness::unwritten(), lane_stride, ..Self::new(extent, words) }
    }

    /// Zeroed global memory that the host can address too. `None` if the host has no room.
    pub(crate) fn on_host(object: Object, bytes: u64) -> Option<Self> {
        let words = HostWords::new(bytes.next_multiple_of(GRANULE).max(GRANULE) as usize).ok()?;
        let extent = Extent { object, space: Space::Global, start: words.address(), bytes };
        Some(Self::new(extent, Words::Host(words)))
    }

    /// The extent must start as far into a page as the range does.
    pub(super) fn registered(extent: Extent, range: HostRange) -> Self {
        Self::new(extent, Words::Host(HostWords::around(range, GRANULE)))
    }

    /// Whether the host may change it while a kernel runs.
    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.words, Words::Host(_))
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    /// Makes shared memory ready for another block.
    pub(crate) fn reset(&self) {
        self.words.iter().for_each(|word| word.store(PATTERN, Relaxed));
        self.definedness.reset();
    }

    /// The address of the first word. Offsets count from it.
    #[inline]
    pub(crate) fn base(&self) -> u64 {
        self.extent.start / GRANULE * GRANULE
    }

    /// The offsets at which an aligned access may start. LLVM widens loads and atomics on purpose, so those need
    /// only touch the allocation.
    #[inline]
    pub(crate) fn reach(&self, bytes: u32, may_overhang: bool) -> Option<RangeInclusive<u32>> {
        let first = (self.extent.start % GRANULE) as u32;
        let size = self.extent.bytes as u32;
        if may_overhang {
            Some(first & !(bytes - 1)..=first + size.checked_sub(1)?)
        } else {
            Some(first..=first + size.checked_sub(bytes)?)
        }
    }

    #[inline]
    pub(crate) fn read(&self, offset: u32, bytes: u32) -> Data {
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
    pub(crate) fn write(&self, offset: u32, bytes: u32, data: &[u32]) {
        if bytes >= 4 {
            touched(offset, bytes).zip(data).for_each(|((word, _), &value)| self.words[word].store(value, Relaxed));
        } else {
            self.update_word(offset, bytes, |_| data[0]);
        }
    }

    /// Replaces up to four bytes in one step, and returns what they were.
    #[inline]
    pub(crate) fn update_word(&self, offset: u32, bytes: u32, change: impl Fn(u32) -> u32) -> u32 {
        let word = &self.words[offset as usize / 4];
        let shift = offset % 4 * 8;
        let mask = u32::MAX >> (32 - bytes * 8);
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

    /// Sets some bytes for the host. Any that lie beyond the allocation are dropped.
    pub(crate) fn copy_from(&self, at: u64, bytes: &[u8]) {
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

    /// Repeats the bytes of a word, each at the addresses at which an aligned word has it. Pages that hold the value
    /// already are not written, so clearing new memory takes none of the host's.
    pub(crate) fn fill(&self, at: u64, bytes: u64, value: u32) {
        let first = (self.extent.start % GRANULE + at) as usize;
        let end = first + bytes as usize;
        let whole = first.div_ceil(4)..(end / 4).max(first.div_ceil(4));
        for word in self.words[whole.clone()].iter().filter(|word| word.load(Relaxed) != value) {
            word.store(value, Relaxed);
        }
        for offset in (first..end.min(4 * whole.start)).chain(4 * whole.end..end) {
            self.write(offset as u32, 1, &[value.to_le_bytes()[offset % 4].into()]);
        }
    }

    /// Reads some bytes for the host. They must lie within the allocation.
    pub(crate) fn copy_to(&self, at: u64, bytes: &mut [u8]) {
        let first = (self.extent.start % GRANULE + at) as usize;
        let end = first + bytes.len();
        let (head, rest) = bytes.split_at_mut((first.next_multiple_of(4) - first).min(bytes.len()));
        let (words, tail) = rest.as_chunks_mut();
        for (chunk, word) in words.iter_mut().zip(&self.words[first.div_ceil(4)..]) {
            *chunk = word.load(Relaxed).to_le_bytes();
        }
        let tail_start = end - tail.len();
        for (offset, byte) in (first..).zip(head).chain((tail_start..).zip(tail)) {
            *byte = self.read(offset as u32, 1)[0] as u8;
        }
    }
}
