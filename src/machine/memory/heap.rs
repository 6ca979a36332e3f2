//! The memory of `malloc` and `free`. No address is given out twice, so a stale pointer always shows.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::{Allocation, Cursor, Extent, Map, Space};
use crate::machine::limits;
use crate::machine::registers::PATTERN;

const ALIGNMENT: u64 = 16;
const GAP: u64 = 1024;
/// What a block counts for beside its bytes.
const BOOKKEEPING: u64 = 128;
/// How many freed blocks a finding can still describe.
const REMEMBERED: usize = 1 << 16;

pub(in crate::machine) struct Heap {
    cursor: Cursor,
    name: Arc<str>,
    live: BTreeMap<u64, Arc<Allocation>>,
    spare_bytes: u64,
    /// Each with the call that freed it.
    freed: VecDeque<(Extent, u32)>,
    is_checked: bool,
}

impl Heap {
    pub(super) fn new(map: Map, is_checked: bool) -> Self {
        let (cursor, name) = (Cursor(map.heap()), "a block from `malloc`".into());
        Self {
            cursor,
            name,
            live: BTreeMap::new(),
            spare_bytes: limits::HEAP_BYTES,
            freed: VecDeque::new(),
            is_checked,
        }
    }

    /// Finds the place of a new block, unless the heap is full.
    pub(in crate::machine) fn reserve(&mut self, bytes: u64) -> Option<Extent> {
        let spare_bytes = self.spare_bytes.checked_sub(bytes.checked_add(BOOKKEEPING)?)?;
        let start = self.cursor.place(bytes, ALIGNMENT, GAP)?;
        self.spare_bytes = spare_bytes;
        Some(Extent { name: self.name.clone(), space: Space::Global, start, bytes })
    }

    /// Makes the block that has been reserved.
    pub(in crate::machine) fn allocate(&mut self, extent: Extent) {
        self.live.insert(extent.start, Arc::new(Allocation::new(extent, PATTERN, self.is_checked)));
    }

    /// Returns the memory that the block took of this machine, or `None` if no live block starts there.
    pub(in crate::machine) fn free(&mut self, address: u64, pc: u32) -> Option<u64> {
        let block = self.live.remove(&address)?;
        self.spare_bytes += block.extent.bytes + BOOKKEEPING;
        if self.freed.len() == REMEMBERED {
            self.freed.pop_front();
        }
        self.freed.push_back((block.extent.clone(), pc));
        Some(block.extent.cost(self.is_checked))
    }

    /// The live block that holds an address, or lies within half a gap of it.
    pub(in crate::machine) fn near(&self, address: u64) -> Option<&Arc<Allocation>> {
        let (_, block) = self.live.range(..=address + GAP / 2).next_back()?;
        (address < block.extent.end() + GAP / 2).then_some(block)
    }

    /// The freed block that held an address, and the call that freed it.
    pub(in crate::machine) fn freed(&self, address: u64) -> Option<&(Extent, u32)> {
        self.freed.iter().find(|(extent, _)| (extent.start..=extent.end()).contains(&address))
    }
}
