//! Copies of consecutive bytes, between addresses or to and from a variable.

use std::ffi::c_int;

use crate::context::check_device;
use crate::error::{Error, Result};
use crate::registry;
use crate::types::{Address, Device, Queue, Stream};

driver_functions! {
    fn cuMemcpy(to: Address, from: Address, size: usize);
    fn cuMemcpy_ptds(to: Address, from: Address, size: usize);
    fn cuMemcpyAsync(to: Address, from: Address, size: usize, stream: Stream);
    fn cuMemcpyHtoD_v2(to: Address, from: Address, size: usize);
    fn cuMemcpyHtoD_v2_ptds(to: Address, from: Address, size: usize);
    fn cuMemcpyHtoDAsync_v2(to: Address, from: Address, size: usize, stream: Stream);
    fn cuMemcpyDtoH_v2(to: Address, from: Address, size: usize);
    fn cuMemcpyDtoH_v2_ptds(to: Address, from: Address, size: usize);
    fn cuMemcpyDtoHAsync_v2(to: Address, from: Address, size: usize, stream: Stream);
    fn cuMemcpyDtoD_v2(to: Address, from: Address, size: usize);
    fn cuMemcpyDtoD_v2_ptds(to: Address, from: Address, size: usize);
    fn cuMemcpyDtoDAsync_v2(to: Address, from: Address, size: usize, stream: Stream);
}

/// `cudaMemcpyKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    HostToHost = 0,
    HostToDevice = 1,
    DeviceToHost = 2,
    DeviceToDevice = 3,
    /// The addresses decide.
    Default = 4,
}

impl Direction {
    pub(crate) fn new(kind: c_int) -> Result<Self> {
        match kind {
            0 => Ok(Self::HostToHost),
            1 => Ok(Self::HostToDevice),
            2 => Ok(Self::DeviceToHost),
            3 => Ok(Self::DeviceToDevice),
            4 => Ok(Self::Default),
            _ => Err(Error::INVALID_MEMCPY_DIRECTION),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LinearCopy {
    pub(crate) to: Address,
    pub(crate) from: Address,
    pub(crate) size: usize,
    pub(crate) direction: Direction,
}

impl LinearCopy {
    pub(crate) fn new(to: Address, from: Address, size: usize, kind: c_int) -> Result<Self> {
        Ok(Self { to, from, size, direction: Direction::new(kind)? })
    }

    pub(crate) fn to_symbol(symbol: Address, from: Address, size: usize, offset: usize, kind: c_int) -> Result<Self> {
        let copy = Self::new(within(symbol, offset, size)?, from, size, kind)?;
        match copy.direction {
            Direction::HostToHost | Direction::DeviceToHost => Err(Error::INVALID_MEMCPY_DIRECTION),
            _ => Ok(copy),
        }
    }

    pub(crate) fn from_symbol(to: Address, symbol: Address, size: usize, offset: usize, kind: c_int) -> Result<Self> {
        let copy = Self::new(to, within(symbol, offset, size)?, size, kind)?;
        match copy.direction {
            Direction::HostToHost | Direction::HostToDevice => Err(Error::INVALID_MEMCPY_DIRECTION),
            _ => Ok(copy),
        }
    }

    /// Both ends can only be the one device.
    fn between_peers(to: Address, to_device: Device, from: Address, from_device: Device, size: usize) -> Result<Self> {
        check_device(to_device)?;
        check_device(from_device)?;
        Ok(Self { to, from, size, direction: Direction::DeviceToDevice })
    }

    fn run(self, queue: Queue) -> Result {
        use Direction::{Default, DeviceToDevice, DeviceToHost, HostToDevice, HostToHost};
        let Self { to, from, size, direction } = self;
        if size == 0 {
            return Ok(());
        }
        match (direction, queue) {
            (HostToHost | Default, Queue::Legacy) => cuMemcpy(to, from, size),
            (HostToHost | Default, Queue::PerThread) => cuMemcpy_ptds(to, from, size),
            (HostToHost | Default, Queue::Async(stream)) => cuMemcpyAsync(to, from, size, stream),
            (HostToDevice, Queue::Legacy) => cuMemcpyHtoD_v2(to, from, size),
            (HostToDevice, Queue::PerThread) => cuMemcpyHtoD_v2_ptds(to, from, size),
            (HostToDevice, Queue::Async(stream)) => cuMemcpyHtoDAsync_v2(to, from, size, stream),
            (DeviceToHost, Queue::Legacy) => cuMemcpyDtoH_v2(to, from, size),
            (DeviceToHost, Queue::PerThread) => cuMemcpyDtoH_v2_ptds(to, from, size),
            (DeviceToHost, Queue::Async(stream)) => cuMemcpyDtoHAsync_v2(to, from, size, stream),
            (DeviceToDevice, Queue::Legacy) => cuMemcpyDtoD_v2(to, from, size),
            (DeviceToDevice, Queue::PerThread) => cuMemcpyDtoD_v2_ptds(to, from, size),
            (DeviceToDevice, Queue::Async(stream)) => cuMemcpyDtoDAsync_v2(to, from, size, stream),
        }
    }
}

/// The device address of some bytes of a variable.
fn within(symbol: Address, offset: usize, size: usize) -> Result<Address> {
    let variable = registry::variable(symbol)?;
    match offset.checked_add(size) {
        Some(end) if end <= variable.size => Ok(variable.address.offset(offset)),
        _ => Err(Error::INVALID_VALUE),
    }
}

exports!(
    fn cudaMemcpy(to: Address, from: Address, size: usize, kind: c_int) -> Result {
        LinearCopy::new(to, from, size, kind)?.run(Queue::Legacy)
    }

    fn cudaMemcpy_ptds(to: Address, from: Address, size: usize, kind: c_int) -> Result {
        LinearCopy::new(to, from, size, kind)?.run(Queue::PerThread)
    }

    #[also(cudaMemcpyAsync_ptsz, stream)]
    fn cudaMemcpyAsync(to: Address, from: Address, size: usize, kind: c_int, stream: Stream) -> Result {
        LinearCopy::new(to, from, size, kind)?.run(Queue::Async(stream))
    }

    fn cudaMemcpyToSymbol(symbol: Address, from: Address, size: usize, offset: usize, kind: c_int) -> Result {
        LinearCopy::to_symbol(symbol, from, size, offset, kind)?.run(Queue::Legacy)
    }

    fn cudaMemcpyToSymbol_ptds(symbol: Address, from: Address, size: usize, offset: usize, kind: c_int) -> Result {
        LinearCopy::to_symbol(symbol, from, size, offset, kind)?.run(Queue::PerThread)
    }

    #[also(cudaMemcpyToSymbolAsync_ptsz, stream)]
    fn cudaMemcpyToSymbolAsync(
        symbol: Address,
        from: Address,
        size: usize,
        offset: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        LinearCopy::to_symbol(symbol, from, size, offset, kind)?.run(Queue::Async(stream))
    }

    fn cudaMemcpyFromSymbol(to: Address, symbol: Address, size: usize, offset: usize, kind: c_int) -> Result {
        LinearCopy::from_symbol(to, symbol, size, offset, kind)?.run(Queue::Legacy)
    }

    fn cudaMemcpyFromSymbol_ptds(to: Address, symbol: Address, size: usize, offset: usize, kind: c_int) -> Result {
        LinearCopy::from_symbol(to, symbol, size, offset, kind)?.run(Queue::PerThread)
    }

    #[also(cudaMemcpyFromSymbolAsync_ptsz, stream)]
    fn cudaMemcpyFromSymbolAsync(
        to: Address,
        symbol: Address,
        size: usize,
        offset: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        LinearCopy::from_symbol(to, symbol, size, offset, kind)?.run(Queue::Async(stream))
    }

    fn cudaMemcpyPeer(to: Address, to_device: Device, from: Address, from_device: Device, size: usize) -> Result {
        LinearCopy::between_peers(to, to_device, from, from_device, size)?.run(Queue::Legacy)
    }

    fn cudaMemcpyPeerAsync(
        to: Address,
        to_device: Device,
        from: Address,
        from_device: Device,
        size: usize,
        stream: Stream,
    ) -> Result {
        LinearCopy::between_peers(to, to_device, from, from_device, size)?.run(Queue::Async(stream))
    }
);
