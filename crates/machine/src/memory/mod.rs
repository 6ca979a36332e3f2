//! The memory that outlives a launch. A kernel reaches nothing but allocations, each with a gap around it.

mod allocation;
mod definedness;
mod heap;
mod host;
mod map;
mod pages;
mod usage;

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use allocation::{Allocation, Data, bits_of_bytes, touched};
pub use allocation::{Extent, Object};
pub(crate) use definedness::{Origin, Undefined};
use heap::Heap;
pub use host::HostRange;
pub use map::{AddressMap, Space};
pub(crate) use map::{
    BLOCK_STRIDE, CODE, Cursor, FUNCTION_STRIDE, MOST_RANKS, NULL_BYTES, RESERVED_SHARED, in_block, rank_of,
};
pub(crate) use pages::{PAGE_WORDS, Pages};
use ptxgen_ptx::diagnostic::Span;
use serde::{Deserialize, Serialize};
pub(crate) use usage::{Share, Usage};

use crate::error::Error;
use crate::limits;

/// Atomic accesses to global memory take one of this many locks, each for 16 bytes.
const STRIPES: usize = 4096;
/// How many freed allocations a fault can still describe.
const REMEMBERED: usize = 1 << 16;
/// The least distance between two allocations.
const LEAST_GAP: u64 = 256;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AccessKind {
    /// It reads.
    Load,
    /// It writes.
    Store,
    /// It reads and writes in one step.
    Atomic,
}

/// An allocation that has been freed.
#[derive(Clone)]
pub(crate) struct Freed {
    pub(crate) extent: Extent,
    /// The call of `free`, with the identity of its module. The host has none.
    pub(crate) call: Option<(u64, Span)>,
}

/// Gives out the addresses of one space.
struct Arena {
    cursor: Cursor,
    /// How many it has given out.
    placed: u64,
}

pub(crate) struct Memory {
    pub(crate) map: AddressMap,
    pub(crate) usage: Usage,
    /// What each word of a new local variable or block from `malloc` holds.
    pub(crate) filler: u32,
    /// Global and constant memory, each with its address and in that order.
    allocations: Vec<(u64, Box<Allocation>)>,
    global: Arena,
    constant: Arena,
    heap: Mutex<Heap>,
    freed: Mutex<VecDeque<Freed>>,
    stripes: Box<[Mutex<()>]>,
}

/// A panic on another core ends the launch anyway.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Of a list in the order of addresses, the last that starts at or before `address`.
#[inline]
pub(crate) fn at_or_before<T>(list: &[T], address: u64, start: impl Fn(&T) -> u64) -> Option<&T> {
    list[..list.partition_point(|each| start(each) <= address)].last()
}

/// The number of the stripe of an address. Neighbours never collide.
fn stripe_of(address: u64) -> usize {
    let scatter = (address >> 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((address >> 4) + scatter) as usize % STRIPES
}

impl Memory {
    pub(crate) fn new(map: AddressMap, limit: u64, filler: u32) -> Self {
        let arena = |space| Arena { cursor: Cursor(map.free_range(space)), placed: 0 };
        Self {
            map,
            usage: Usage::new(limit),
            filler,
            allocations: Vec::new(),
            global: arena(Space::Global),
            constant: arena(Space::Const),
            heap: Mutex::new(Heap::new(map)),
            freed: Mutex::default(),
            stripes: (0..STRIPES).map(|_| Mutex::default()).collect(),
        }
    }

    /// The last allocation that starts at or before an address, leaving out the heap.
    #[inline]
    pub(crate) fn at_or_before(&self, address: u64) -> Option<&Allocation> {
        at_or_before(&self.allocations, address, |&(start, _)| start).map(|(_, allocation)| &**allocation)
    }

    /// The same for one that starts exactly there.
    pub(crate) fn starting_at(&mut self, start: u64) -> Option<&mut Allocation> {
        let index = self.allocations.binary_search_by_key(&start, |&(other, _)| other).ok()?;
        Some(&mut self.allocations[index].1)
    }

    /// The allocations on either side of an address.
    pub(crate) fn around(&self, address: u64) -> impl Iterator<Item = &Allocation> {
        let after = self.allocations.partition_point(|&(start, _)| start <= address);
        self.allocations[after.saturating_sub(1)..].iter().take(2).map(|(_, allocation)| &**allocation)
    }

    /// Makes zeroed global or constant memory, with exactly this alignment.
    pub(crate) fn allocate(&mut self, object: Object, space: Space, bytes: u64, alignment: u64) -> Result<u64, Error> {
        let mut extent = Extent { object, space, start: 0, bytes };
        self.require_room(&extent)?;
        let Some(start) = self.place(space, bytes, alignment) else { return Err(Error::NoAddresses(extent)) };
        extent.start = start;
        Ok(self.insert(Allocation::zeroed(extent).ok_or(Error::HostMemory { bytes })?))
    }

    /// The same at an address of the caller's, which [`Self::allocate`] then does not give out.
    pub(crate) fn allocate_at(&mut self, extent: Extent) -> Result<u64, Error> {
        self.require_room(&extent)?;
        if !self.map.takes_buffer_at(extent.start) || self.overlaps(&extent) {
            return Err(Error::NoAddresses(extent));
        }
        let unused = &mut self.global.cursor.0;
        if unused.contains(&extent.start) {
            unused.start = extent.end();
        }
        let bytes = extent.bytes;
        Ok(self.insert(Allocation::zeroed(extent).ok_or(Error::HostMemory { bytes })?))
    }

    /// The same at the address that the memory has on the host.
    pub(crate) fn allocate_on_host(&mut self, object: Object, bytes: u64) -> Result<u64, Error> {
        self.require_room(&Extent { object: object.clone(), space: Space::Global, start: 0, bytes })?;
        let allocation = Allocation::on_host(object, bytes).ok_or(Error::HostMemory { bytes })?;
        self.insert_of_host(allocation)
    }

    /// Makes global memory of bytes that the host owns. It has another address only if theirs is one of a state space.
    pub(crate) fn register(&mut self, object: Object, range: HostRange) -> Result<u64, Error> {
        const PAGE_BYTES: u64 = 4096;
        let mut extent = Extent { object, space: Space::Global, start: range.address(), bytes: range.bytes() };
        self.require_room(&extent)?;
        if !self.map.takes_buffer_at(extent.start) {
            let page = self.place(Space::Global, extent.bytes + PAGE_BYTES, PAGE_BYTES);
            extent.start = page.ok_or_else(|| Error::NoAddresses(extent.clone()))? + extent.start % PAGE_BYTES;
        }
        self.insert_of_host(Allocation::registered(extent, range))
    }

    fn overlaps(&self, extent: &Extent) -> bool {
        let last = extent.end().max(extent.start + 1) - 1;
        self.at_or_before(last).is_some_and(|other| other.extent.end().max(other.extent.start + 1) > extent.start)
    }

    fn insert_of_host(&mut self, allocation: Allocation) -> Result<u64, Error> {
        if !self.map.is_64_bit
            || !self.map.takes_buffer_at(allocation.extent.start)
            || self.overlaps(&allocation.extent)
        {
            return Err(Error::NoAddresses(allocation.extent));
        }
        // The host may give out an address again.
        let extent = &allocation.extent;
        lock(&self.freed).retain(|old| old.extent.end() < extent.start || old.extent.start > extent.end());
        Ok(self.insert(allocation))
    }

    fn require_room(&self, extent: &Extent) -> Result<(), Error> {
        if extent.bytes > limits::ALLOCATION_BYTES {
            return Err(Error::AllocationLimit(extent.clone()));
        }
        self.usage.require(extent.cost())
    }

    /// Addresses rise, so that a stale pointer shows. The gaps shrink with the square of their number, and so together
    /// take at most half of the range. Only when it is used up do the addresses of freed allocations come back.
    fn place(&mut self, space: Space, bytes: u64, alignment: u64) -> Option<u64> {
        let range = self.map.free_range(space);
        let arena = if space == Space::Const { &mut self.constant } else { &mut self.global };
        let gap = (32 * (range.end - range.start) / (arena.placed + 65).saturating_pow(2)).clamp(LEAST_GAP, 1 << 32);
        arena.placed += 1;
        if let Some(start) = arena.cursor.place(bytes, alignment, gap) {
            return Some(start);
        }
        arena.cursor.0.start = range.end;
        lock(&self.freed).retain(|old| !range.contains(&old.extent.start));
        let live = self.allocations.iter().map(|(_, each)| &each.extent).filter(|each| range.contains(&each.start));
        let starts = std::iter::once(range.start).chain(live.clone().map(Extent::end));
        let ends = live.map(|extent| extent.start).chain([range.end]);
        starts.zip(ends).find_map(|(start, end)| Cursor(start..end - LEAST_GAP).place(bytes, alignment, LEAST_GAP))
    }

    fn insert(&mut self, allocation: Allocation) -> u64 {
        let start = allocation.extent.start;
        self.usage.add(allocation.extent.cost());
        let index = self.allocations.partition_point(|&(other, _)| other < start);
        self.allocations.insert(index, (start, Box::new(allocation)));
        start
    }

    /// Does nothing if no allocation starts there.
    pub(crate) fn free(&mut self, start: u64) {
        if let Ok(index) = self.allocations.binary_search_by_key(&start, |&(other, _)| other) {
            let (_, allocation) = self.allocations.remove(index);
            self.note_freed(Freed { extent: allocation.extent, call: None });
        }
    }

    pub(crate) fn note_freed(&self, freed: Freed) {
        self.usage.remove(freed.extent.cost());
        let mut all = lock(&self.freed);
        if all.len() == REMEMBERED {
            all.pop_front();
        }
        all.push_back(freed);
    }

    /// The freed allocation that held an address.
    pub(crate) fn freed(&self, address: u64) -> Option<Freed> {
        lock(&self.freed).iter().rfind(|old| (old.extent.start..=old.extent.end()).contains(&address)).cloned()
    }

    pub(crate) fn heap(&self) -> MutexGuard<'_, Heap> {
        lock(&self.heap)
    }

    /// Keeps other cores from accessing an address atomically.
    pub(crate) fn lock_stripe(&self, address: u64) -> MutexGuard<'_, ()> {
        lock(&self.stripes[stripe_of(address)])
    }
}
