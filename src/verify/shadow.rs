//! What is known of each byte of memory beside its value: how open it is, and which store wrote it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::scalar::Byte;
use crate::machine::guest::Location;

const PAGE: u64 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// Its value is in the machine's memory.
    pub(super) byte: Byte,
    /// Whether the IR has read or written it.
    pub(super) is_touched: bool,
    /// Whether the IR has read what the byte started as.
    pub(super) is_read: bool,
    pub(super) store: Option<Store>,
}

/// The last store to a byte.
#[derive(Clone, Copy)]
pub(super) struct Store {
    pub(super) instruction: u32,
    /// Counts all stores of the launch.
    pub(super) time: u32,
    /// Where the byte is in the value that was stored.
    pub(super) offset: u16,
}

/// Bytes and objects are known by their owner, which is a thread, a block or 0, and their address in their own space.
type Key = (u64, u64);

#[derive(Default)]
pub(super) struct Shadow {
    pages: FxHashMap<Key, Box<[Cell; PAGE as usize]>>,
    /// The objects that a stub has had the address of, each with the last such instruction.
    pub(super) exposed: FxHashMap<Key, u32>,
    /// The objects that have held something that is open or approximate.
    pub(super) uncertain: FxHashSet<Key>,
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

    /// How many bytes of a global object have been stored, are not wholly open, and pass a test of their index.
    pub(super) fn count_defined_stores(&self, start: u64, size: usize, passes: impl Fn(usize) -> bool) -> usize {
        let pages =
            (start / PAGE..=(start + size as u64) / PAGE).filter_map(|page| Some((page, self.pages.get(&(0, page))?)));
        let cells = pages.flat_map(|(page, cells)| (page * PAGE..).zip(cells.iter()));
        let defined = cells.filter(|(_, cell)| cell.store.is_some() && cell.byte.open != 0xff);
        defined.filter(|(address, _)| passes((address - start) as usize)).count()
    }

    /// Makes an object as it was before any store. No page holds two objects.
    pub(super) fn forget(&mut self, at: Location) {
        (at.start / PAGE..=(at.start + at.size) / PAGE).for_each(|page| _ = self.pages.remove(&(at.owner, page)));
        self.exposed.remove(&(at.owner, at.start));
        self.uncertain.remove(&(at.owner, at.start));
    }
}
