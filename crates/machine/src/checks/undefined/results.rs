//! The undefined values that a launch has left in global memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::padding::is_hole;
use super::sources::{Effect, Table};
use crate::checks::Writes;
use crate::checks::reported::Reported;
use crate::decode::Type;
use crate::exec::Grid;
use crate::fault::Byte;
use crate::memory::{Allocation, Object, Origin, PAGE_WORDS, Undefined, Usage, lock};
use crate::module::Module;

/// The address of an allocation, and the number of a page of it.
pub(super) type Page = (u64, usize);

/// What the check keeps for a whole launch, on all cores.
pub(in crate::checks) struct Launch {
    pub(super) table: Arc<Table>,
    pub(super) usage: Usage,
    /// Where undefined values have been stored.
    pages: Mutex<BTreeSet<Page>>,
}

impl Launch {
    pub(in crate::checks) fn new(usage: &Usage) -> Self {
        Self { table: Arc::new(Table::new(usage)), usage: usage.clone(), pages: Mutex::default() }
    }

    pub(super) fn note(&self, page: Page) {
        lock(&self.pages).insert(page);
    }

    /// Reports those in buffers and variables, which then count as defined. Those in the heap, and padding, stay
    /// undefined, as if nothing had written them.
    pub(in crate::checks) fn finish(&self, grid: &Grid<'_>, module: &Module, writes: &Writes) {
        let mut reported = Reported::default();
        let element_bytes = |address| {
            let (unit, statement) = module.statement(writes.last(address)?.0)?;
            Some(u64::from(Type::of(*unit.mnemonic(statement)?.types.first()?).width()) / 8)
        };
        for &(start, page) in lock(&self.pages).iter() {
            let Some(allocation) = grid.find_lasting(start).filter(|found| found.extent.start == start) else {
                continue;
            };
            for word in page * PAGE_WORDS..allocation.words().len().min((page + 1) * PAGE_WORDS) {
                let undefined = allocation.undefined(word);
                if !undefined.any() || undefined.origin == Origin::UNWRITTEN {
                    continue;
                }
                let is_padding = undefined.origin.is_padding() || is_hole(&allocation, word, element_bytes);
                let is_result = allocation.extent.object != Object::Malloc && !is_padding;
                if is_result {
                    self.report(grid, writes, &allocation, word, &mut reported);
                }
                let left = Undefined { bits: if is_result { 0 } else { undefined.bits }, origin: Origin::UNWRITTEN };
                allocation.set_undefined(word, u32::MAX, left, &self.usage);
            }
        }
    }

    fn report(&self, grid: &Grid<'_>, writes: &Writes, allocation: &Allocation, word: usize, reported: &mut Reported) {
        let undefined = allocation.undefined(word);
        let source = self.table.get(undefined.origin);
        if reported.add(source.defect()) {
            let address = allocation.base() + 4 * word as u64 + u64::from(undefined.bits.trailing_zeros() / 8);
            let (site, thread) = writes.last(address).unwrap_or((source.site, source.thread));
            let result = Some(Byte { extent: allocation.extent.clone(), address });
            grid.report(source.fault(grid, Effect { site, thread, result }));
        }
    }
}
