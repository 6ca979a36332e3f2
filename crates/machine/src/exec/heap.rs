//! `malloc` and `free`.

use ptxgen_ptx::diagnostic::Span;

use super::{Executor, Fallible};
use crate::fault::{FaultKind, Resource};
use crate::limits;
use crate::memory::Freed;

impl Executor<'_> {
    /// A full heap gives null, as on a GPU. The memory limit is none of the kernel's business, so it ends the launch.
    pub(crate) fn malloc(&mut self, lane: usize, bytes: u64) -> Fallible<u64> {
        let memory = self.grid.memory;
        self.note_change();
        self.count_work(bytes.min(limits::HEAP_BYTES), lane)?;
        let mut heap = memory.heap();
        let Some(extent) = heap.reserve(bytes) else { return Ok(0) };
        if memory.usage.require(extent.cost()).is_err() {
            heap.cancel(&extent);
            return Err(self.fault(lane, FaultKind::MemoryLimit(Resource::Heap)));
        }
        memory.usage.add(extent.cost());
        let address = extent.start;
        heap.allocate(extent, memory.filler);
        Ok(address)
    }

    pub(crate) fn free(&mut self, lane: usize, address: u64) {
        let memory = self.grid.memory;
        if address == 0 {
            return;
        }
        self.note_change();
        let mut heap = memory.heap();
        if let Some(extent) = heap.free(address) {
            self.observers.iter_mut().for_each(|observer| observer.freed(&extent));
            let call = self.caller(lane).map(|span| (self.grid.program.module_identity(), span));
            memory.note_freed(Freed { extent, call });
            return;
        }
        let kind = match memory.freed(address).filter(|freed| freed.extent.start == address) {
            Some(freed) => FaultKind::DoubleFree { address, freed_at: self.place_of(&freed) },
            None => FaultKind::InvalidFree { address },
        };
        self.report(lane, kind);
    }

    /// The call of `free`, unless it is in another module.
    pub(super) fn place_of(&self, freed: &Freed) -> Option<Span> {
        freed.call.filter(|&(module, _)| module == self.grid.program.module_identity()).map(|(_, span)| span)
    }
}
