//! Buffers of all kinds, and what an address of the caller's points to.

use ptxgen_dropin::journal::{self, AddressFault, Agent, Finding};
use ptxgen_machine::{AddressMap, Extent, Footprint, Object, Placement, Space};

use super::Driver;
use super::order::Done;
use crate::code::{Code, Status, require};
use crate::handle::Handle;
use crate::{call, host};

pub(crate) const MAP: AddressMap = AddressMap { is_64_bit: true };
/// A stray address that is this near to the end of a buffer is taken to be meant for it.
const NEAR_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    OfPool(Handle),
    Managed,
    Pinned,
    /// With the address that it has on the host.
    Registered(u64),
    /// A part of a reservation of virtual memory.
    Mapped,
    Array,
    TextureObject,
    SurfaceObject,
}

impl Kind {
    /// As findings call it.
    fn name(self) -> &'static str {
        match self {
            Self::Device | Self::OfPool(_) | Self::Mapped => "a device buffer",
            Self::Managed => "a managed buffer",
            Self::Pinned => "a pinned buffer",
            Self::Registered(_) => "a registered buffer",
            Self::Array => "an array",
            Self::TextureObject => "a texture object",
            Self::SurfaceObject => "a surface object",
        }
    }

    pub(crate) fn is_of_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered(_))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub(crate) start: u64,
    pub(crate) bytes: u64,
    pub(crate) kind: Kind,
    /// One of a pool or of virtual memory outlives its context, and has none.
    pub(crate) context: Option<Handle>,
    pub(crate) flags: u32,
    /// No other buffer ever has it.
    pub(crate) number: u64,
}

impl Buffer {
    /// Unless only the device can address it.
    pub(crate) fn start_on_host(&self) -> Option<u64> {
        match self.kind {
            Kind::Managed | Kind::Pinned => Some(self.start),
            Kind::Registered(start) => Some(start),
            _ => None,
        }
    }
}

/// Where the bytes at an address are.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// With the address in its own state space.
    Device(u64),
    Host(u64),
}

/// The address by which a program knows a variable. That of constant memory is a generic one.
pub(crate) fn generic_address(extent: &Extent) -> u64 {
    MAP.window(extent.space) + extent.start
}

fn own_address(generic: u64) -> Option<u64> {
    MAP.of_generic(generic).filter(|(space, _)| matches!(space, Space::Global | Space::Const)).map(|(_, own)| own)
}

impl Driver {
    pub(crate) fn allocate(&mut self, kind: Kind, bytes: u64, flags: u32) -> Status<u64> {
        let context = self.context()?;
        require(bytes > 0)?;
        let start = match kind {
            Kind::Registered(address) => {
                let registered = self.device.register(kind.name(), host::range(address, bytes)?);
                registered.map_err(|_| Code::HOST_MEMORY_ALREADY_REGISTERED)?
            }
            Kind::Managed | Kind::Pinned => self.place(kind, bytes, Placement::Host)?,
            _ => self.place(kind, bytes, Placement::Global)?,
        };
        self.renew(start)?;
        let context = (!matches!(kind, Kind::OfPool(_))).then_some(context);
        self.add_buffer(Buffer { start, bytes, kind, context, flags, number: 0 });
        Ok(start)
    }

    fn place(&mut self, kind: Kind, bytes: u64, placement: Placement) -> Status<u64> {
        self.device.allocate_named(kind.name(), bytes, placement).map_err(|_| Code::OUT_OF_MEMORY)
    }

    /// Makes a buffer of pages that have been mapped into a reservation.
    pub(super) fn add_mapping(&mut self, address: u64, bytes: u64) -> Status {
        let kind = Kind::Mapped;
        let start = self.device.register(kind.name(), host::range(address, bytes)?).map_err(|_| Code::OUT_OF_MEMORY)?;
        self.add_buffer(Buffer { start, bytes, kind, context: None, flags: 0, number: 0 });
        Ok(())
    }

    fn add_buffer(&mut self, buffer: Buffer) {
        self.last_buffer += 1;
        self.buffers.insert(buffer.start, Buffer { number: self.last_buffer, ..buffer });
        self.aliases.extend(buffer.start_on_host().filter(|&start| start != buffer.start).zip(Some(buffer.start)));
        if let Kind::OfPool(pool) = buffer.kind {
            self.pools.count(pool, buffer.bytes as i64);
        }
    }

    /// Makes a buffer count as unwritten.
    pub(super) fn renew(&mut self, start: u64) -> Status {
        self.device.mark_unwritten(start).map_err(|_| Code::INVALID_VALUE)
    }

    /// The one that holds an address of the device or of the host.
    pub(crate) fn buffer(&self, address: u64) -> Option<&Buffer> {
        let own = self.buffers.range(..=address).next_back().map(|(&start, buffer)| (start, buffer));
        let alias = self.aliases.range(..=address).next_back().map(|(&start, own)| (start, &self.buffers[own]));
        own.into_iter().chain(alias).find(|(start, buffer)| address - start < buffer.bytes).map(|(_, buffer)| buffer)
    }

    /// The buffer or the variable that holds a generic address.
    pub(crate) fn extent(&self, address: u64) -> Option<&Extent> {
        let own = own_address(address)?;
        self.device.extent(own).filter(|extent| own < extent.end() && extent.object != Object::GridWorkspace)
    }

    /// Frees the buffer that starts at an address, if it is of a kind that the current function frees.
    pub(crate) fn free(&mut self, address: u64, is_of_kind: impl Fn(Kind) -> bool) -> Status<Buffer> {
        let starts_there = |buffer: &Buffer| buffer.start == address || buffer.start_on_host() == Some(address);
        let Some(buffer) =
            self.buffer(address).copied().filter(|buffer| starts_there(buffer) && is_of_kind(buffer.kind))
        else {
            let freed =
                self.device.freed(address).filter(|extent| extent.start == address && !host::is_mapped(address, 1));
            return Err(freed.map_or(Code::INVALID_VALUE, |extent| {
                report_address(address, 0, true, AddressFault::FreedTwice(extent))
            }));
        };
        self.buffers.remove(&buffer.start);
        buffer.start_on_host().and_then(|start| self.aliases.remove(&start));
        if let Kind::OfPool(pool) = buffer.kind {
            self.pools.count(pool, -(buffer.bytes as i64));
        }
        self.device.free(buffer.start).map_err(|_| Code::INVALID_VALUE)?;
        Ok(buffer)
    }

    /// The free of `cuMemFreeAsync` races with whatever may still use the buffer.
    pub(super) fn free_in_order(&mut self, address: u64) -> Status<Done> {
        let buffer = self.free(address, |kind| matches!(kind, Kind::Device | Kind::OfPool(_) | Kind::Managed))?;
        let mut footprint = Footprint::default();
        footprint.add(buffer.start..buffer.start + buffer.bytes, true);
        Ok(Done { agent: Agent::Free, footprint })
    }

    pub(super) fn free_buffers_of(&mut self, context: Handle) {
        let owned = self.buffers.values().filter(|buffer| buffer.context == Some(context));
        for start in owned.map(|buffer| buffer.start).collect::<Vec<_>>() {
            let _ = self.free(start, |_| true);
        }
    }

    /// Where some bytes are that a copy or a fill names. Bytes that leave their buffer, or are in a freed one, are a finding.
    pub(crate) fn locate(&self, address: u64, bytes: u64, is_write: bool) -> Status<Place> {
        let refuse = |cause| Err(report_address(address, bytes, is_write, cause));
        let own = own_address(address);
        match self.extent(address).zip(own) {
            Some((extent, own)) if bytes <= extent.end() - own => return Ok(Place::Device(own)),
            // Virtual memory goes on in the next mapping.
            Some(_) if self.is_all_mapped(address, bytes) => return Ok(Place::Host(address)),
            Some((extent, _)) => return refuse(AddressFault::OutOfBounds(extent.clone())),
            None if self.virtual_memory.has(address) => return Err(Code::INVALID_VALUE),
            None if host::is_mapped(address, bytes) => return Ok(Place::Host(address)),
            None => {}
        }
        let before = self.buffers.range(..=address).next_back();
        let before = before.filter(|(_, buffer)| address - buffer.start < buffer.bytes + NEAR_BYTES);
        match (own.and_then(|own| self.device.freed(own)), before.and_then(|(&start, _)| self.extent(start))) {
            (Some(freed), _) => refuse(AddressFault::Freed(freed)),
            (None, Some(extent)) => refuse(AddressFault::OutOfBounds(extent.clone())),
            (None, None) => Err(Code::INVALID_VALUE),
        }
    }
}

/// Returns the code that a GPU's driver has for it.
fn report_address(address: u64, bytes: u64, is_write: bool, cause: AddressFault) -> Code {
    let address = own_address(address).unwrap_or(address);
    journal::report(Finding::BadAddress { call: call::current().name.to_owned(), is_write, address, bytes, cause });
    Code::INVALID_VALUE
}
