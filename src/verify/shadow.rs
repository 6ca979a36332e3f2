//! What is known of each byte of memory beside its value: how open it is, and which store wrote it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bound::{Bound, Coarse};
use super::scalar::{Byte, Marks};
use crate::machine::guest::Location;

/// No two objects are nearer than this.
const PAGE: u64 = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// The machine's memory has another value if a stub has written it since.
    pub(super) byte: Byte,
    /// Whether the IR has read what the byte started as.
    pub(super) is_read: bool,
    /// Whether a load with `!invariant.load` has read it.
    pub(super) is_invariant: bool,
    pub(super) store: Option<Store>,
    pub(super) accessors: Accessors,
}

/// The threads that have accessed a byte.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Accessors {
    #[default]
    None,
    One(u32),
    Several,
}

impl Accessors {
    pub(super) fn add(&mut self, thread: u32) {
        *self = if *self == Self::None || *self == Self::One(thread) { Self::One(thread) } else { Self::Several };
    }
}

impl Cell {
    /// Whether the IR has read or written it.
    pub(super) fn is_touched(&self) -> bool {
        self.accessors != Accessors::None
    }

    /// Whether threads would race on it if nothing ordered them.
    fn may_race(&self) -> bool {
        self.accessors == Accessors::Several && self.store.is_some()
    }
}

/// The last store to a byte.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub(super) instruction: u32,
    /// Counts all accesses of the launch.
    pub(super) time: u32,
    /// Where the byte is in the value that was stored.
    pub(super) offset: u16,
}

/// Bytes and objects are known by their owner, which is a thread, a block or 0, and their address in their own space.
pub(super) type Key = (u64, u64);

#[derive(Default)]
pub(super) struct Shadow {
    pages: FxHashMap<Key, Box<[Cell; PAGE as usize]>>,
    /// The objects that a stub has had the address of, each with the last such instruction.
    pub(super) exposed: FxHashMap<Key, u32>,
    /// The objects that have held something with open bits.
    pub(super) uncertain: FxHashMap<Key, Uncertainty>,
}

/// What is open about some values, taken together.
#[derive(Clone, Copy, Default)]
pub(super) struct Uncertainty {
    pub(super) is_open: bool,
    pub(super) is_undefined: bool,
    /// Whether one is open, and no float with a bound.
    pub(super) lacks_bound: bool,
    /// The largest error of the others.
    pub(super) radius: Coarse,
}

impl Uncertainty {
    /// For one value that has open bits.
    pub(super) fn of(marks: Marks, bound: Bound) -> Self {
        let is_undefined = marks.intersects(Marks::UNDEFINED);
        Self {
            is_open: true,
            is_undefined,
            lacks_bound: is_undefined || bound.precision.is_none(),
            radius: bound.radius,
        }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.is_open |= other.is_open;
        self.is_undefined |= other.is_undefined;
        self.lacks_bound |= other.lacks_bound;
        self.radius = self.radius.max(other.radius);
    }
}

impl Shadow {
    pub(super) fn get(&self, owner: u64, address: u64) -> Cell {
        self.pages.get(&(owner, address / PAGE)).map_or_else(Cell::default, |page| page[(address % PAGE) as usize])
    }

    /// Visits the cells of some bytes, each with its index.
    pub(super) fn update(&mut self, at: Location, bytes: usize, mut visit: impl FnMut(usize, &mut Cell)) {
        let mut index = 0;
        while index < bytes {
            let address = at.address + index as u64;
            let page = self
                .pages
                .entry((at.owner, address / PAGE))
                .or_insert_with(|| Box::new([Cell::default(); PAGE as usize]));
            for cell in page[(address % PAGE) as usize..].iter_mut().take(bytes - index) {
                visit(index, cell);
                index += 1;
            }
        }
    }

    /// Whether a stub has had the address of the global object that starts here, and so may have accessed it unseen.
    pub(super) fn is_global_exposed(&self, start: u64) -> bool {
        self.exposed.contains_key(&(0, start))
    }

    /// The cells of a global object that have been stored to, each with its index.
    pub(super) fn stored(&self, start: u64, size: usize) -> impl Iterator<Item = (usize, &Cell)> {
        let pages = (start / PAGE..(start + size as u64).div_ceil(PAGE))
            .filter_map(|page| Some((page, self.pages.get(&(0, page))?)));
        let cells = pages.flat_map(|(page, cells)| (page * PAGE..).zip(cells.iter()));
        cells.filter(|(_, cell)| cell.store.is_some()).map(move |(address, cell)| ((address - start) as usize, cell))
    }

    /// The bytes that one thread has written and another has accessed.
    pub(super) fn racing_bytes(&self) -> FxHashSet<Key> {
        let cells = self.pages.iter().flat_map(|(&(owner, page), cells)| {
            (page * PAGE..).zip(cells.iter()).map(move |(address, cell)| ((owner, address), cell))
        });
        cells.filter(|(_, cell)| cell.may_race()).map(|(key, _)| key).collect()
    }

    /// Makes an object as it was before any store.
    pub(super) fn forget(&mut self, at: Location) {
        (at.start / PAGE..(at.start + at.size).div_ceil(PAGE))
            .for_each(|page| _ = self.pages.remove(&(at.owner, page)));
        self.exposed.remove(&(at.owner, at.start));
        self.uncertain.remove(&(at.owner, at.start));
    }
}
