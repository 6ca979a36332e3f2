//! Locating the lanes of a load or a store. Those that reach the same allocation are checked together, as a batch.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{Executor, Held, MemoryAccess, Offsets, Transfer};
use crate::memory::{AccessKind, Allocation};
use crate::registers::{ALL_LANES, LANES, Mask, Row, first_lane, lanes, mask_of};

const HALF: usize = LANES / 2;

/// Lanes whose accesses all lie in one allocation.
pub(super) struct Batch<'a> {
    pub(super) allocation: Held<'a>,
    pub(super) lanes: Mask,
    pub(super) offsets: Row,
    pub(super) pattern: Pattern,
}

/// How the offsets lie within each half of a whole warp. Blocks are often 16 threads wide, so the halves may differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    /// All lanes have the same word.
    Uniform,
    /// Each has the word after that of the lane before.
    Consecutive,
    /// Any other, or only a part of the warp.
    Scattered,
}

impl Pattern {
    /// That of a whole warp's addresses. `first` is 0: as a constant it would keep the loop from being vectorised
    /// whole.
    #[inline(always)]
    fn of(low: &Row, high: &Row, first: usize) -> Self {
        let (pattern, step) = if low[1] == low[0] { (Self::Uniform, 0) } else { (Self::Consecutive, 4) };
        let mut stray_bits = 0;
        for (lows, highs) in low.as_chunks::<HALF>().0.iter().zip(high.as_chunks::<HALF>().0) {
            for lane in 0..HALF {
                stray_bits |= lows[lane].wrapping_sub(lows[first % HALF]) ^ (step * lane as u32);
                stray_bits |= highs[lane] ^ high[first];
            }
        }
        if stray_bits == 0 { pattern } else { Self::Scattered }
    }

    /// The bytes from the first lane of a half to its last.
    #[inline(always)]
    fn width(self) -> u32 {
        if self == Self::Consecutive { 4 * (HALF as u32 - 1) } else { 0 }
    }
}

impl Batch<'_> {
    /// The same lanes, some bytes further.
    #[inline(always)]
    pub(super) fn moved(&self, distance: u32) -> Batch<'_> {
        let mut offsets = self.offsets;
        for offset in &mut offsets {
            *offset = offset.wrapping_add(distance);
        }
        Batch { allocation: Held::Fixed(&self.allocation), lanes: self.lanes, offsets, pattern: self.pattern }
    }

    #[inline(always)]
    pub(super) fn event<'e>(&'e self, transfer: &'e Transfer) -> MemoryAccess<'e> {
        MemoryAccess {
            allocation: &self.allocation,
            access: transfer.access,
            lanes: self.lanes,
            offsets: Offsets::Each(&self.offsets),
            registers: &transfer.words,
            data: &[],
            undefined: &[],
            usage: transfer.usage,
            change: None,
        }
    }

    /// Sets each of its lanes of a row to the word that lies `distance` bytes from the lane's offset.
    #[inline(always)]
    pub(super) fn read(&self, words: &[AtomicU32], distance: u32, row: &mut Row) {
        let word_of = |lane: usize| self.offsets[lane].wrapping_add(distance) as usize / 4;
        let [low, high] = bytemuck::cast_mut::<Row, [[u32; HALF]; 2]>(row);
        match self.pattern {
            Pattern::Uniform => {
                *low = [words[word_of(0)].load(Relaxed); HALF];
                *high = [words[word_of(HALF)].load(Relaxed); HALF];
            }
            Pattern::Consecutive => {
                let first = read_half(words, word_of(0));
                *low = first;
                if word_of(HALF) == word_of(0) {
                    *high = first;
                } else {
                    *high = read_half(words, word_of(HALF));
                }
            }
            Pattern::Scattered if self.lanes == ALL_LANES => {
                for lane in 0..LANES {
                    row[lane] = words[word_of(lane)].load(Relaxed);
                }
            }
            Pattern::Scattered => lanes(self.lanes).for_each(|lane| row[lane] = words[word_of(lane)].load(Relaxed)),
        }
    }

    /// The lowest offset and the highest.
    #[inline(always)]
    fn extremes(&self) -> [u32; 2] {
        if self.pattern != Pattern::Scattered {
            let [one, other] = [self.offsets[0], self.offsets[HALF]];
            return [one.min(other), one.max(other) + self.pattern.width()];
        }
        let mut lowest = u32::MAX;
        let mut highest = 0;
        for lane in 0..LANES {
            let chosen = (self.lanes >> lane & 1).wrapping_neg();
            lowest = lowest.min(self.offsets[lane] | !chosen);
            highest = highest.max(self.offsets[lane] & chosen);
        }
        [lowest, highest]
    }

    /// Stores whole words. Of lanes with the same offset, the last one counts.
    #[inline(always)]
    pub(super) fn write(&self, words: &[AtomicU32], row: &Row) {
        if self.pattern == Pattern::Consecutive {
            for start in [0, HALF] {
                let half = &words[self.offsets[start] as usize / 4..][..HALF];
                for lane in 0..HALF {
                    half[lane].store(row[start + lane], Relaxed);
                }
            }
        } else {
            lanes(self.lanes).for_each(|lane| words[self.offsets[lane] as usize / 4].store(row[lane], Relaxed));
        }
    }
}

#[inline(always)]
fn read_half(words: &[AtomicU32], start: usize) -> [u32; HALF] {
    let words = &words[start..][..HALF];
    let mut half = [0; HALF];
    for lane in 0..HALF {
        half[lane] = words[lane].load(Relaxed);
    }
    half
}

/// The first batch of a series, from which the others follow.
struct SeriesStart<'a> {
    series: NonZeroU32,
    batch: Batch<'a>,
    /// The constant part of its address.
    displacement: u64,
    /// How far all lanes can move and stay within the allocation.
    room: RangeInclusive<i64>,
}

/// The series that a warp is in. They last while it runs straight ahead.
#[derive(Default)]
pub(super) struct OpenSeries<'a>([Option<SeriesStart<'a>>; 4]);

impl<'a> OpenSeries<'a> {
    /// If the lanes of an access are all where those of an earlier one were, moved by the same distance: that batch,
    /// and that distance.
    #[inline(always)]
    pub(super) fn continued_by(&self, transfer: &Transfer, mask: Mask) -> Option<(&Batch<'a>, u32)> {
        let series = transfer.series?;
        let start = self.0[series.get() as usize % self.0.len()].as_ref()?;
        let distance = transfer.address.offset.wrapping_sub(start.displacement) as i64;
        let continues = start.series == series && start.batch.lanes == mask && start.room.contains(&distance);
        continues.then_some((&start.batch, distance as u32))
    }

    /// Remembers a batch for the rest of its series. Local variables and blocks of the heap may be gone by then.
    #[inline(always)]
    pub(super) fn start(&mut self, transfer: &Transfer, batch: &Batch<'a>) {
        let (Some(series), &Held::Fixed(allocation)) = (transfer.series, &batch.allocation) else { return };
        let Some(reach) = reach_of(allocation, transfer) else { return };
        let [lowest, highest] = batch.extremes();
        self.0[series.get() as usize % self.0.len()] = Some(SeriesStart {
            series,
            batch: Batch { allocation: Held::Fixed(allocation), ..*batch },
            displacement: transfer.address.offset,
            room: i64::from(*reach.start()) - i64::from(lowest)..=i64::from(*reach.end()) - i64::from(highest),
        });
    }
}

#[inline(always)]
fn reach_of(allocation: &Allocation, transfer: &Transfer) -> Option<RangeInclusive<u32>> {
    allocation.reach(transfer.access.bytes, transfer.access.kind == AccessKind::Load)
}

impl<'a> Executor<'a> {
    /// Locates the first lane, and takes along the others whose addresses are near enough to its. There is none if that
    /// lane is at fault.
    #[inline(always)]
    pub(super) fn batch(&self, transfer: &Transfer, mask: Mask) -> Option<Batch<'a>> {
        let first = first_lane(mask);
        let access = &transfer.access;
        let (allocation, offset) = self.find(first, self.address(transfer.address, first), access)?;
        let reach = reach_of(&allocation, transfer).unwrap_or(offset..=offset);
        let low = self.frame().row(transfer.address.base.low);
        let high = self.frame().row(transfer.address.base.high);
        // The low half alone tells the offset, unless it wraps around within the allocation.
        let (origin, wraps) = low[first].overflowing_sub(offset);
        let wraps = wraps || origin.checked_add(*reach.end()).is_none();
        let lowest = *reach.start();
        let span = reach.end() - reach.start();
        let stride = allocation.lane_stride;
        let mut offsets = [0; LANES];
        for lane in 0..LANES {
            offsets[lane] = low[lane].wrapping_sub(origin);
        }
        if mask == ALL_LANES && stride == 0 && !wraps {
            // Each half is then checked as one range.
            let pattern = Pattern::of(low, high, first);
            let has_room = |start: u32| {
                start.wrapping_sub(lowest).saturating_add(pattern.width()) <= span && start & (access.bytes - 1) == 0
            };
            let is_regular = pattern == Pattern::Uniform || (pattern == Pattern::Consecutive && access.bytes <= 4);
            if is_regular && has_room(offset) && has_room(low[HALF].wrapping_sub(origin)) {
                return Some(Batch { allocation, lanes: mask, offsets, pattern });
            }
        }
        let inside = mask_of(|lane| {
            let stray_bits = offsets[lane] & (access.bytes - 1) | high[lane] ^ high[first];
            (offsets[lane].wrapping_sub(lowest) <= span) & (stray_bits == 0)
        });
        if stride != 0 {
            (0..).zip(&mut offsets).for_each(|(lane, offset)| *offset = offset.wrapping_add(lane * stride));
        }
        let lanes = if wraps { 1 << first } else { inside & mask & self.sharers(&allocation, mask) };
        Some(Batch { allocation, lanes, offsets, pattern: Pattern::Scattered })
    }

    /// The lanes for which the address of an allocation names it.
    #[inline(always)]
    fn sharers(&self, allocation: &Allocation, mask: Mask) -> Mask {
        if allocation.lane_stride == 0 || mask.is_power_of_two() {
            return ALL_LANES;
        }
        // A lane that made the variable may since have returned, and made another.
        let first = &self.warp.threads[first_lane(mask)].locals;
        let index = first.partition_point(|each| each.variable.extent.start < allocation.extent.start);
        let has_it = |&lane: &usize| {
            self.warp.threads[lane].locals.get(index).is_some_and(|each| std::ptr::eq(&*each.variable, allocation))
        };
        lanes(mask).filter(has_it).fold(0, |sharers, lane| sharers | 1 << lane)
    }
}
