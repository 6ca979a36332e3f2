//! The memory of `malloc` and `free`. No address is given out twice, so a stale pointer always shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{AddressMap, Allocation, Cursor, Extent, Object, Space};
use crate::limits;

const ALIGNMENT: u64 = 16;
const GAP: u64 = 1024;
/// What a block counts for beside its bytes.
const BOOKKEEPING: u64 = 128;

pub(crate) struct Heap {
    cursor: Cursor,
    live: BTreeMap<u64, Arc<Allocation>>,
    spare_bytes: u64,
}

impl Heap {
    pub(super) fn new(map: AddressMap) -> Self {
        Self { cursor: Cursor(map.heap()), live: BTreeMap::new(), spare_bytes: limits::HEAP_BYTES }
    }

    /// Finds the place of a new block, unless the heap is full.
    pub(crate) fn reserve(&mut self, bytes: u64) -> Option<Extent> {
        let spare_bytes = self.spare_bytes.checked_sub(bytes.checked_add(BOOKKEEPING)?)?;
        let start = self.cursor.place(bytes, ALIGNMENT, GAP)?;
        self.spare_bytes = spare_bytes;
        Some(Extent { object: Object::Malloc, space: Space::Global, start, bytes })
    }

    /// Takes back a reservation.
    pub(crate) fn cancel(&mut self, extent: &Extent) {
        self.spare_bytes += extent.bytes + BOOKKEEPING;
    }

    /// Makes the block that has been reserved.
    pub(crate) fn allocate(&mut self, extent: Extent, filler: u32) {
        self.live.insert(extent.start, Arc::new(Allocation::unwritten(extent, filler)));
    }

    /// `None` if no live block starts there.
    pub(crate) fn free(&mut self, address: u64) -> Option<Extent> {
        let block = self.live.remove(&address)?;
        self.cancel(&block.extent);
        Some(block.extent.clone())
    }

    /// The live block that holds an address, or lies within half a gap of it.
    pub(crate) fn near(&self, address: u64) -> Option<&Arc<Allocation>> {
        let (_, block) = self.live.range(..=address + GAP / 2).next_back()?;
        (address < block.extent.end() + GAP / 2).then_some(block)
    }
}
