//! What is undefined of the registers of one warp. Only rows that have something take memory.

use crate::memory::{Origin, Share, Undefined};
use crate::registers::{LANES, Mask, lanes};

/// The values of the lanes that are not in the mask mean nothing.
struct UndefinedRow {
    bits: [u32; LANES],
    origins: [Origin; LANES],
}

#[derive(Clone, Copy, Default)]
struct Entry {
    lanes: Mask,
    /// Into the pool, unless there are no lanes.
    index: u32,
}

pub(super) struct UndefinedRegisters {
    /// For each row, up to the last that has had something.
    entries: Vec<Entry>,
    pool: Vec<UndefinedRow>,
    /// The indices of the pool that no row has.
    spare: Vec<u32>,
    share: Share,
}

impl UndefinedRegisters {
    pub(super) fn new(share: Share) -> Self {
        Self { entries: Vec::new(), pool: Vec::new(), spare: Vec::new(), share }
    }

    pub(super) fn clear_all(&mut self) {
        self.entries.clear();
        self.spare.clear();
        self.spare.extend(0..self.pool.len() as u32);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.spare.len() == self.pool.len()
    }

    /// Those in which a row has undefined bits.
    #[inline(always)]
    pub(super) fn lanes(&self, row: usize) -> Mask {
        self.entries.get(row).map_or(0, |entry| entry.lanes)
    }

    #[inline]
    pub(super) fn get(&self, row: usize, lane: usize) -> Undefined {
        if self.lanes(row) >> lane & 1 == 0 {
            return Undefined::default();
        }
        let values = &self.pool[self.entries[row].index as usize];
        Undefined { bits: values.bits[lane].into(), origin: values.origins[lane] }
    }

    /// It takes the low 32 bits.
    #[inline]
    pub(super) fn set(&mut self, row: usize, lane: usize, undefined: Undefined) {
        if undefined.bits as u32 == 0 {
            return self.clear(row, 1 << lane);
        }
        if self.lanes(row) == 0 {
            self.make(row);
        }
        let entry = &mut self.entries[row];
        entry.lanes |= 1 << lane;
        let values = &mut self.pool[entry.index as usize];
        values.bits[lane] = undefined.bits as u32;
        values.origins[lane] = undefined.origin;
    }

    fn make(&mut self, row: usize) {
        self.entries.resize(self.entries.len().max(row + 1), Entry::default());
        self.entries[row].index = self.spare.pop().unwrap_or_else(|| {
            self.share.add(size_of::<UndefinedRow>() as u64);
            self.pool.push(UndefinedRow { bits: [0; LANES], origins: [Origin::UNWRITTEN; LANES] });
            self.pool.len() as u32 - 1
        });
    }

    /// Makes a row defined in some lanes.
    #[inline(always)]
    pub(super) fn clear(&mut self, row: usize, mask: Mask) {
        if let Some(entry) = self.entries.get_mut(row).filter(|entry| entry.lanes & mask != 0) {
            entry.lanes &= !mask;
            if entry.lanes == 0 {
                self.spare.push(entry.index);
            }
        }
    }

    /// Without a source, the row becomes defined.
    pub(super) fn copy(&mut self, to: usize, from: Option<usize>, mask: Mask) {
        let Some(from) = from else { return self.clear(to, mask) };
        let undefined = self.lanes(from) & mask;
        for lane in lanes(undefined) {
            self.set(to, lane, self.get(from, lane));
        }
        self.clear(to, mask & !undefined);
    }
}
