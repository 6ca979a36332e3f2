//! The memory that all blocks of a launch share. A kernel reaches nothing but allocations, each with a gap around it.

mod allocation;
mod heap;
mod map;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(super) use allocation::{Allocation, Data, Extent, touched};
use heap::Heap;
pub(super) use map::{BLOCK_STRIDE, CODE, Cursor, NULL_BYTES};
pub(crate) use map::{Map, Space};

use super::race::Clock;

/// Atomic accesses to global memory take one of this many locks, each for 16 bytes.
const STRIPES: usize = 4096;

/// For each word of a stripe, what has been released there to the whole GPU.
pub(super) type Stripe = [Clock; 4];

pub(super) struct Memory {
    pub(super) map: Map,
    /// Global, constant and parameter memory, by address.
    pub(super) fixed: Vec<Allocation>,
    heap: Mutex<Heap>,
    stripes: Box<[Mutex<Stripe>]>,
}

/// A panic on another core ends the run anyway.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Of a list in the order of addresses, the last that starts at or before `address`.
#[inline]
pub(super) fn at_or_before<T>(list: &[T], address: u64, start: impl Fn(&T) -> u64) -> Option<&T> {
    list[..list.partition_point(|each| start(each) <= address)].last()
}

/// The number of the stripe of an address, and of its word there. Neighbours never collide.
pub(super) fn stripe_of(address: u64) -> (usize, usize) {
    let scatter = (address >> 16).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (((address >> 4) + scatter) as usize % STRIPES, (address >> 2) as usize % 4)
}

impl Memory {
    pub(super) fn new(map: Map, mut fixed: Vec<Allocation>, is_checked: bool) -> Self {
        fixed.sort_by_key(|allocation| allocation.extent.start);
        let stripes = (0..STRIPES).map(|_| Mutex::default()).collect();
        Self { map, fixed, heap: Mutex::new(Heap::new(map, is_checked)), stripes }
    }

    #[inline]
    pub(super) fn fixed_at(&self, address: u64) -> Option<&Allocation> {
        at_or_before(&self.fixed, address, |each| each.extent.start)
    }

    pub(super) fn heap(&self) -> MutexGuard<'_, Heap> {
        lock(&self.heap)
    }

    pub(super) fn stripe(&self, number: usize) -> MutexGuard<'_, Stripe> {
        lock(&self.stripes[number])
    }
}
