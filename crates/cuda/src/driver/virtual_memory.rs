//! Reserved addresses, and the memory that is mapped to them. Both are the host's own.

use std::collections::BTreeMap;

use super::Driver;
use super::memory::Kind;
use crate::code::{Code, Status, require};
use crate::handle::{Handle, Table};
use crate::host::{Pages, Reservation};

pub(crate) const GRANULARITY: u64 = 2 << 20;

pub(crate) struct VirtualMemory {
    /// By the aligned address that the caller has got, with the size that it has asked for.
    reservations: BTreeMap<u64, (u64, Reservation)>,
    /// Each with its size.
    pub(crate) allocations: Table<(u64, Pages)>,
}

pub(crate) fn require_granular(bytes: u64) -> Status {
    require(bytes > 0 && bytes.is_multiple_of(GRANULARITY))
}

impl VirtualMemory {
    pub(super) fn new() -> Self {
        Self { reservations: BTreeMap::new(), allocations: Table::new(Code::INVALID_VALUE) }
    }

    pub(crate) fn reserve(&mut self, bytes: u64, alignment: u64) -> Status<u64> {
        require_granular(bytes)?;
        require(alignment == 0 || alignment.is_power_of_two())?;
        let alignment = alignment.max(GRANULARITY);
        let reservation = Reservation::new(bytes.checked_add(alignment).ok_or(Code::OUT_OF_MEMORY)?)?;
        let start = reservation.start().next_multiple_of(alignment);
        self.reservations.insert(start, (bytes, reservation));
        Ok(start)
    }

    fn reservation(&self, address: u64, bytes: u64) -> Status<&Reservation> {
        let (start, (size, reservation)) =
            self.reservations.range(..=address).next_back().ok_or(Code::INVALID_VALUE)?;
        require((address - start).saturating_add(bytes) <= *size).map(|()| reservation)
    }

    pub(super) fn has(&self, address: u64) -> bool {
        self.reservation(address, 1).is_ok()
    }
}

impl Driver {
    pub(crate) fn is_all_mapped(&self, address: u64, bytes: u64) -> bool {
        let mut next = address;
        while let Some(buffer) = self.buffer(next).filter(|buffer| buffer.kind == Kind::Mapped) {
            next = buffer.start + buffer.bytes;
        }
        next > address && next - address >= bytes
    }

    fn require_unmapped(&self, address: u64, bytes: u64) -> Status {
        require(self.buffer(address).is_none() && self.buffers.range(address..address + bytes).next().is_none())
    }

    pub(crate) fn map(&mut self, address: u64, bytes: u64, allocation: Handle) -> Status {
        let (size, pages) = self.virtual_memory.allocations.get(allocation)?;
        let reservation = self.virtual_memory.reservation(address, bytes)?;
        require_granular(bytes)?;
        require(bytes <= *size && address.is_multiple_of(GRANULARITY))?;
        self.require_unmapped(address, bytes)?;
        reservation.map(address, bytes, Some(pages))?;
        self.add_mapping(address, bytes)
    }

    pub(crate) fn unmap(&mut self, address: u64, bytes: u64) -> Status {
        self.virtual_memory.reservation(address, bytes)?;
        require(self.is_all_mapped(address, bytes) && self.buffers.contains_key(&address))?;
        require(self.buffer(address + bytes).is_none_or(|next| next.start == address + bytes))?;
        self.pending.retire_all();
        let mut next = address;
        while next < address + bytes {
            next += self.free(next, |kind| kind == Kind::Mapped)?.bytes;
        }
        self.virtual_memory.reservation(address, bytes)?.map(address, bytes, None)
    }

    pub(crate) fn free_reservation(&mut self, address: u64, bytes: u64) -> Status {
        require(self.virtual_memory.reservations.get(&address).is_some_and(|(size, _)| *size == bytes))?;
        self.require_unmapped(address, bytes)?;
        self.virtual_memory.reservations.remove(&address);
        Ok(())
    }
}
