//! Copies and fills, of up to three dimensions.

use ptxgen_dropin::journal::{self, Agent, Unsupported};
use ptxgen_machine::Footprint;

use super::Driver;
use super::memory::Place;
use super::order::Done;
use crate::code::{Code, Status, require};
use crate::host;

/// What a caller says of an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MemoryType {
    Host,
    Device,
    Unified,
}

/// Rows of bytes, in layers.
#[derive(Clone, Copy)]
pub(crate) struct Pitched {
    pub(crate) address: u64,
    pub(crate) memory_type: MemoryType,
    /// From one row to the next.
    pub(crate) pitch: u64,
    /// The rows from one layer to the next.
    pub(crate) height: u64,
}

impl Pitched {
    pub(crate) fn linear(address: u64, memory_type: MemoryType) -> Self {
        Self { address, memory_type, pitch: 0, height: 0 }
    }

    /// From the first byte to past the last.
    fn span(&self, size: Size) -> Option<u64> {
        let is_apart = (size.height == 1 && size.depth == 1 || self.pitch >= size.width)
            && (size.depth == 1 || self.height >= size.height);
        let last_row = self.height.checked_mul(size.depth - 1)?.checked_add(size.height - 1)?;
        last_row.checked_mul(self.pitch)?.checked_add(size.width).filter(|_| is_apart)
    }

    /// The offset of each row.
    fn rows(self, size: Size) -> impl Iterator<Item = u64> {
        (0..size.depth).flat_map(move |layer| (0..size.height).map(move |row| (layer * self.height + row) * self.pitch))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Size {
    /// In bytes.
    pub(crate) width: u64,
    pub(crate) height: u64,
    pub(crate) depth: u64,
}

impl Size {
    pub(crate) fn linear(width: u64) -> Self {
        Self { width, height: 1, depth: 1 }
    }

    fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub(crate) to: Pitched,
    pub(crate) from: Pitched,
    pub(crate) size: Size,
}

#[derive(Clone, Copy)]
pub(crate) struct Fill {
    pub(crate) to: Pitched,
    pub(crate) size: Size,
    pub(crate) value: u32,
    /// 1, 2 or 4.
    pub(crate) element_bytes: u32,
}

/// What `cuStreamWaitValue32` and `cuStreamWaitValue64` wait for.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(crate) address: u64,
    pub(crate) bytes: u64,
    pub(crate) value: u64,
    /// A `CUstreamWaitValue_flags`.
    pub(crate) flags: u32,
}

impl Place {
    fn offset(self, bytes: u64) -> Self {
        match self {
            Self::Device(address) => Self::Device(address + bytes),
            Self::Host(address) => Self::Host(address + bytes),
        }
    }

    fn touch(self, bytes: u64, is_write: bool, footprint: &mut Footprint) {
        if let Self::Device(address) = self {
            footprint.add(address..address + bytes, is_write);
        }
    }
}

impl Driver {
    fn locate_rows(&self, rows: Pitched, size: Size, is_write: bool) -> Status<Place> {
        let place = self.locate(rows.address, rows.span(size).ok_or(Code::INVALID_VALUE)?, is_write)?;
        let is_pageable = matches!(place, Place::Host(_)) && self.buffer(rows.address).is_none();
        require(!is_pageable || rows.memory_type != MemoryType::Device).map(|()| place)
    }

    /// Whether the host can address it. A copy to or from such memory is one that its caller may wait for.
    pub(crate) fn is_on_host(&self, address: u64) -> bool {
        self.buffer(address).map_or_else(|| self.extent(address).is_none(), |buffer| buffer.start_on_host().is_some())
    }

    /// Whether it is the host's own memory, which the device knows nothing of.
    pub(crate) fn is_pageable(&self, address: u64) -> bool {
        self.buffer(address).is_none() && self.extent(address).is_none()
    }

    pub(super) fn copy(&mut self, &Transfer { to, from, size }: &Transfer) -> Status<Done> {
        let mut footprint = Footprint::default();
        if !size.is_empty() {
            let source = self.locate_rows(from, size, false)?;
            let destination = self.locate_rows(to, size, true)?;
            for (to, from) in to.rows(size).zip(from.rows(size)) {
                let [to, from] = [destination.offset(to), source.offset(from)];
                self.copy_row(to, from, size.width)?;
                from.touch(size.width, false, &mut footprint);
                to.touch(size.width, true, &mut footprint);
            }
        }
        Ok(Done { agent: Agent::Copy, footprint })
    }

    fn copy_row(&mut self, to: Place, from: Place, bytes: u64) -> Status {
        let device = &mut self.device;
        let copied = match (to, from) {
            (Place::Device(to), Place::Device(from)) => device.copy(to, from, bytes),
            (Place::Device(to), Place::Host(from)) => host::reading(from, bytes, |row| device.write(to, row))?,
            (Place::Host(to), Place::Device(from)) => host::writing(to, bytes, |row| device.read(from, row))?,
            (Place::Host(to), Place::Host(from)) => Ok(host::write(to, &host::read(from, bytes)?)?),
        };
        copied.map_err(|_| Code::INVALID_VALUE)
    }

    pub(super) fn fill(&mut self, &Fill { to, size, value, element_bytes }: &Fill) -> Status<Done> {
        let word = match element_bytes {
            1 => (value & 0xff) * 0x0101_0101,
            2 => (value & 0xffff) * 0x0001_0001,
            4 => value,
            _ => return Err(Code::INVALID_VALUE),
        };
        let mut footprint = Footprint::default();
        if !size.is_empty() {
            let pitch = if size.height > 1 { to.pitch } else { 0 };
            require((to.address | pitch).is_multiple_of(element_bytes.into()))?;
            let destination = self.locate_rows(to, size, true)?;
            for row in to.rows(size).map(|offset| destination.offset(offset)) {
                match row {
                    Place::Device(address) => {
                        self.device.fill(address, size.width, word).map_err(|_| Code::INVALID_VALUE)?;
                    }
                    Place::Host(address) => host::writing(address, size.width, |bytes| {
                        bytes.iter_mut().zip(word.to_le_bytes().into_iter().cycle()).for_each(|(to, byte)| *to = byte);
                    })?,
                }
                row.touch(size.width, true, &mut footprint);
            }
        }
        Ok(Done { agent: Agent::Fill, footprint })
    }

    /// All earlier work has run, so the value is there or will never come in time. Which work wrote it is not known.
    pub(super) fn wait_for_value(&mut self, &Wait { address, bytes, value, flags }: &Wait) -> Status {
        let mut word = [0; 8];
        let found = &mut word[..bytes as usize];
        match self.locate(address, bytes, false)? {
            Place::Device(address) => self.device.read(address, found).map_err(|_| Code::INVALID_VALUE)?,
            Place::Host(address) => found.copy_from_slice(&host::read(address, bytes)?),
        }
        // In the highest bits, so that both widths compare alike.
        let [found, value] = [u64::from_le_bytes(word), value].map(|each| each << (64 - 8 * bytes));
        let is_there = match flags & 3 {
            0 => found.wrapping_sub(value) as i64 >= 0,
            1 => found == value,
            2 => found & value != 0,
            _ => !(found | value) >> (64 - 8 * bytes) != 0,
        };
        if !is_there {
            journal::report_unsupported(Unsupported::WaitForLaterWork);
            return Err(Code::NOT_SUPPORTED);
        }
        self.pending.retire_all();
        Ok(())
    }
}
