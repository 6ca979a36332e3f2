//! What the host does with the memory of a device: it allocates, copies, fills and frees.

use super::Device;
use crate::error::Error;
use crate::limits;
use crate::memory::{Allocation, Extent, HostRange, Object, Space};

/// What `cudaMalloc` promises. A smaller buffer gets no more, so that code which relies on more shows it.
const BUFFER_ALIGNMENT: u64 = 256;
/// What a driver gives to large allocations, which some runtimes rely on.
const PAGE_BYTES: u64 = 4096;

/// Where a buffer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// In global memory.
    Global,
    /// In constant memory, for a parameter that is declared `.ptr .const`.
    Constant,
    /// In global memory, at the address that [`crate::AddressMap::extra_buffer`] gives for this number.
    Extra(usize),
    /// In global memory that the host can reach too, at the same address and until it is freed. While a kernel runs,
    /// the host must access it atomically.
    Host,
    /// In global memory at this address, as a recorded launch had it. Place these before any other.
    At(u64),
}

impl Device {
    /// Makes a buffer of zeros in global memory, and returns its address.
    pub fn allocate(&mut self, bytes: u64) -> Result<u64, Error> {
        self.allocate_named(&format!("buffer {}", self.buffers), bytes, Placement::Global)
    }

    /// The same with a place, and with the name that faults give it.
    pub fn allocate_named(&mut self, name: &str, bytes: u64, placement: Placement) -> Result<u64, Error> {
        let object = Object::Buffer(name.into());
        let alignment = if bytes >= PAGE_BYTES { PAGE_BYTES } else { BUFFER_ALIGNMENT };
        let map = self.memory.map;
        self.buffers += 1;
        match placement {
            Placement::Global => self.memory.allocate(object, Space::Global, bytes, alignment),
            Placement::Constant => self.memory.allocate(object, Space::Const, bytes, alignment),
            Placement::Host => self.memory.allocate_on_host(object, bytes),
            Placement::At(start) => self.memory.allocate_at(Extent { object, space: Space::Global, start, bytes }),
            Placement::Extra(number) => {
                let start = map.extra_buffer(number.min(limits::EXTRA_BUFFERS));
                let extent = Extent { object, space: Space::Global, start, bytes };
                if number >= limits::EXTRA_BUFFERS || bytes >= map.extra_buffer_room() {
                    return Err(Error::NoAddresses(extent));
                }
                self.memory.allocate_at(extent)
            }
        }
    }

    /// Makes a buffer of memory that the host owns, and returns its address on the device.
    pub fn register(&mut self, name: &str, range: HostRange) -> Result<u64, Error> {
        self.memory.register(Object::Buffer(name.into()), range)
    }

    /// The buffer or the variable that held an address until it was freed.
    pub fn freed(&self, address: u64) -> Option<Extent> {
        self.memory.freed(address).map(|freed| freed.extent)
    }

    /// Whether an address is in or near a block from `malloc` that has not been freed.
    pub fn is_in_live_block(&self, address: u64) -> bool {
        self.memory.map.heap().contains(&address) && self.memory.heap().near(address).is_some()
    }

    /// The bytes that the memory limit leaves.
    pub fn spare_bytes(&self) -> u64 {
        self.memory.usage.spare()
    }

    /// Frees a buffer. A kernel that still uses it is at fault.
    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        let extent = self.memory.at_or_before(address).map(|allocation| &allocation.extent);
        if !extent.is_some_and(|extent| extent.start == address && matches!(extent.object, Object::Buffer(_))) {
            return Err(Error::NoSuchBuffer(address));
        }
        self.memory.free(address);
        Ok(())
    }

    /// The buffer or the variable that holds an address, or ends at it.
    pub fn extent(&self, address: u64) -> Option<&Extent> {
        self.holder(address, 0).ok().map(|allocation| &allocation.extent)
    }

    /// Copies from the host. The bytes must fit into one buffer or variable.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        let allocation = self.holder(address, bytes.len() as u64)?;
        allocation.copy_from(address - allocation.extent.start, bytes);
        self.define(address, bytes.len() as u64)
    }

    /// Sets some bytes, each to the one that an aligned word of this value has at its address.
    pub fn fill(&mut self, address: u64, bytes: u64, value: u32) -> Result<(), Error> {
        let allocation = self.holder(address, bytes)?;
        allocation.fill(address - allocation.extent.start, bytes, value);
        self.define(address, bytes)
    }

    /// Copies within the device. What nothing has written counts as unwritten in the copy too.
    pub fn copy(&mut self, to: u64, from: u64, bytes: u64) -> Result<(), Error> {
        let unwritten = self.unwritten_bits(from, bytes)?;
        let mut moved = vec![0; bytes as usize];
        self.read(from, &mut moved)?;
        self.write(to, &moved)?;
        unwritten.map_or(Ok(()), |bits| self.mark_bits_unwritten(to, &bits))
    }

    /// For each of some bytes, the bits that nothing has written. `None` if there are none.
    pub fn unwritten_bits(&self, address: u64, bytes: u64) -> Result<Option<Vec<u8>>, Error> {
        let allocation = self.holder(address, bytes)?;
        Ok(allocation.unwritten_bits(address - allocation.extent.start, bytes))
    }

    /// Makes what [`Self::unwritten_bits`] has given count as unwritten at an address.
    pub fn mark_bits_unwritten(&mut self, address: u64, bits: &[u8]) -> Result<(), Error> {
        let allocation = self.holder(address, bits.len() as u64)?;
        if self.options.checked {
            allocation.mark_bits_unwritten(address - allocation.extent.start, bits, &self.memory.usage);
        }
        Ok(())
    }

    fn define(&mut self, address: u64, bytes: u64) -> Result<(), Error> {
        let start = self.holder(address, bytes)?.extent.start;
        let usage = self.memory.usage.clone();
        if let Some(allocation) = self.memory.starting_at(start) {
            allocation.define(address - start, bytes, &usage);
        }
        Ok(())
    }

    /// Makes the buffer that holds an address count as unwritten, as one from `cudaMalloc` is. Its bytes stay as they
    /// are. A launch with checks is at fault if it uses one before a kernel or the host has written it.
    pub fn mark_unwritten(&mut self, address: u64) -> Result<(), Error> {
        let start = self.holder(address, 0)?.extent.start;
        if let Some(allocation) = self.memory.starting_at(start).filter(|_| self.options.checked) {
            allocation.mark_unwritten();
        }
        Ok(())
    }

    /// Copies to the host. The bytes must lie in one buffer or variable.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<(), Error> {
        let allocation = self.holder(address, bytes.len() as u64)?;
        allocation.copy_to(address - allocation.extent.start, bytes);
        Ok(())
    }

    fn holder(&self, address: u64, bytes: u64) -> Result<&Allocation, Error> {
        let holds = |allocation: &&Allocation| address.saturating_add(bytes) <= allocation.extent.end();
        self.memory.at_or_before(address).filter(holds).ok_or(Error::OutsideAllocation { address, bytes })
    }
}
