//! Buffers whose contents are generated as the IR first loads them, so that each value suits the type of its load.

use super::generate::{Draw, Generator};
use super::program::{Promises, Type};
use super::scalar::little_endian;
use crate::machine::AddressMap;
use crate::machine::guest::Location;

pub(super) struct LazyBuffer {
    /// The index of its argument. Those after the parameters are extra buffers.
    pub(super) argument: usize,
    pub(super) draw: Draw,
    pub(super) start: u64,
    /// What it has turned out to start with.
    pub(super) initial: Vec<u8>,
    pub(super) is_read: bool,
}

pub(super) struct LazyInputs {
    pub(super) generator: Generator,
    pub(super) buffers: Vec<LazyBuffer>,
}

/// What a load says of the value that it reads.
#[derive(Clone, Copy)]
pub(super) struct LoadedAs<'a> {
    pub(super) ty: &'a Type,
    pub(super) promises: Option<&'a Promises>,
}

/// The address of the buffer that is an argument.
pub(super) fn buffer_address(map: AddressMap, parameters: &[Vec<u8>], argument: usize) -> u64 {
    match parameters.get(argument) {
        Some(pointer) => little_endian(pointer),
        None => map.extra_buffer(argument - parameters.len()),
    }
}

impl LazyInputs {
    pub(super) fn find_buffers(&mut self, map: AddressMap, parameters: &[Vec<u8>]) {
        for buffer in &mut self.buffers {
            buffer.start = buffer_address(map, parameters, buffer.argument);
        }
    }

    /// Records a read of what a buffer starts with. If one value is loaded, returns the bytes that it is to have.
    pub(super) fn read(&mut self, at: Location, loaded: Option<LoadedAs<'_>>) -> Option<Vec<u8>> {
        let buffer = self.buffers.iter_mut().find(|buffer| buffer.start == at.start)?;
        buffer.is_read = true;
        let LoadedAs { ty, promises } = loaded?;
        let offset = at.address - at.start;
        let bytes = self.generator.loaded_value(buffer.draw.at(offset), ty, promises)?;
        buffer.initial[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        Some(bytes)
    }
}
