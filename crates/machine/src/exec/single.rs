//! Weak accesses of one lane, for the instructions that move their data themselves.

use std::cell::Cell;

use super::stray::Located;
use super::{Access, Executor, Fallible, MemoryAccess, Words};
use crate::memory::{AccessKind, Data, Space};

impl Executor<'_> {
    /// A load whose value the caller passes on.
    pub(crate) fn read(&mut self, lane: usize, address: u64, access: Access) -> Fallible<Words> {
        let mut words = Words::default();
        match self.locate(lane, address, &access)? {
            Located::At(allocation, offset) => {
                let undefined = Cell::from_mut(&mut words.undefined[..]).as_slice_of_cells();
                let event = MemoryAccess { undefined, ..MemoryAccess::of_lane(&allocation, access, lane, offset) };
                self.cluster.watch.note_read(&allocation);
                self.notify_access(&event)?;
                words.data = self.stale_value(&event, lane).unwrap_or_else(|| allocation.read(offset, access.bytes));
            }
            Located::Bytewise => return self.read_bytes(lane, address, access, access.bytes),
            Located::Nowhere => {}
        }
        Ok(words)
    }

    /// The same for the first bytes of an access, one by one. The others are zero.
    pub(crate) fn read_bytes(&mut self, lane: usize, address: u64, access: Access, count: u32) -> Fallible<Words> {
        let mut words = Words::default();
        for index in 0..count {
            let byte = self.read(lane, address.wrapping_add(index.into()), Access { bytes: 1, ..access })?;
            words.replace(index, 1, &byte);
        }
        Ok(words)
    }

    /// A load through a generic address, whose value has an effect at once. A function that the driver supplies has no
    /// text, so its call counts as the load.
    pub(crate) fn read_to_use(&mut self, lane: usize, address: u64, bytes: u32) -> Fallible<Data> {
        let own_site = self.site;
        if let (None, Some(call)) = (self.grid.program.span(own_site), self.warp.threads[lane].calls.last()) {
            self.site = call.site;
        }
        let words = self.read(lane, address, Access::plain(Space::Generic, AccessKind::Load, bytes))?;
        self.use_words(lane, &words);
        self.site = own_site;
        Ok(words.data)
    }

    /// For data that has an effect, and is not only moved.
    pub(crate) fn use_words(&mut self, lane: usize, words: &Words) {
        for undefined in words.undefined.into_iter().filter(|undefined| undefined.any()) {
            self.notify(|observer, context| observer.used(context, lane, undefined));
        }
    }

    pub(crate) fn write(&mut self, lane: usize, address: u64, access: Access, words: &Words) -> Fallible {
        match self.locate(lane, address, &access)? {
            Located::At(allocation, offset) => {
                let undefined = words.undefined.map(Cell::new);
                let event = MemoryAccess::of_lane(&allocation, access, lane, offset);
                self.notify_access(&MemoryAccess { data: &words.data, undefined: &undefined, ..event })?;
                if !self.is_announcing {
                    if self.cluster.watch.is_on {
                        self.watch_store(&allocation, offset, access.bytes, &words.data);
                    }
                    allocation.write(offset, access.bytes, &words.data);
                }
            }
            Located::Bytewise => {
                for index in 0..access.bytes {
                    let address = address.wrapping_add(index.into());
                    self.write(lane, address, Access { bytes: 1, ..access }, &words.byte(index))?;
                }
            }
            Located::Nowhere => {}
        }
        Ok(())
    }
}
