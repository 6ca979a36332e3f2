//! Copies of rows and slices. The runtime describes each as a `cudaMemcpy3DParms`, and the driver as a `CUDA_MEMCPY3D`.

use std::ffi::c_int;

use ptxgen_dropin::c::In;

use crate::array;
use crate::context::check_device;
use crate::copy::{Direction, LinearCopy};
use crate::error::{Error, Result};
use crate::types::{Address, Array, Device, Extent, Handle, PitchedPtr, Queue, Stream};

driver_functions! {
    fn cuMemcpy3D_v2(copy: &DriverCopy);
    fn cuMemcpy3D_v2_ptds(copy: &DriverCopy);
    fn cuMemcpy3DAsync_v2(copy: &DriverCopy, stream: Stream);
}

/// `cudaPos`. For linear memory `x` is in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
struct Position {
    x: usize,
    y: usize,
    z: usize,
}

/// The source or the destination of a copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Side {
    array: Handle,
    position: Position,
    memory: PitchedPtr,
}

/// `cudaMemcpy3DParms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct PitchedCopy {
    from: Side,
    to: Side,
    extent: Extent,
    kind: c_int,
}

/// `cudaMemcpy3DPeerParms`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PeerCopy {
    from: Side,
    from_device: Device,
    to: Side,
    to_device: Device,
    extent: Extent,
}

// The values of `CUmemorytype`.
const HOST: c_int = 1;
const DEVICE: c_int = 2;
const ARRAY: c_int = 3;
const UNIFIED: c_int = 4;

/// The source or the destination, for the driver.
#[derive(Default)]
#[repr(C)]
struct DriverSide {
    position: Position,
    level_of_detail: usize,
    memory_type: c_int,
    host: Address,
    device: Address,
    array: Handle,
    reserved: Address,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`.
#[derive(Default)]
#[repr(C)]
pub(crate) struct DriverCopy {
    from: DriverSide,
    to: DriverSide,
    extent: Extent,
}

impl Side {
    fn rows(address: Address, pitch: usize, extent: Extent) -> Self {
        Self { memory: PitchedPtr { address, pitch, width: extent.width, height: extent.height }, ..Self::default() }
    }

    /// With `x` in bytes.
    pub(crate) fn in_array(array: Array, x: usize, y: usize) -> Self {
        Self { array, position: Position { x, y, z: 0 }, ..Self::default() }
    }

    /// For a copy of one slice.
    pub(crate) fn in_memory(address: Address, pitch: usize) -> Self {
        Self::rows(address, pitch, Extent::default())
    }

    /// Turns the `x` of an array from texels into bytes, and returns the size of a texel.
    fn count_in_bytes(&mut self) -> Result<Option<usize>> {
        if self.array == Handle::NULL {
            return Ok(None);
        }
        let texel_bytes = array::info(self.array)?.format.texel_bytes();
        self.position.x = self.position.x.saturating_mul(texel_bytes);
        Ok(Some(texel_bytes))
    }

    fn for_driver(self, memory_type: c_int, extent: Extent) -> Result<DriverSide> {
        let Self { array, position, memory } = self;
        let mut side = DriverSide { position, memory_type, ..DriverSide::default() };
        if array != Handle::NULL {
            return match memory_type {
                HOST => Err(Error::INVALID_MEMCPY_DIRECTION),
                _ if memory.address != Address::NULL => Err(Error::INVALID_VALUE),
                _ => Ok(DriverSide { memory_type: ARRAY, array, ..side }),
            };
        }
        match memory_type {
            HOST => side.host = memory.address,
            _ => side.device = memory.address,
        }
        // The driver checks the distances between rows and between slices even where a copy does not use them.
        let in_first_slice = position.z == 0 && extent.depth <= 1;
        let in_first_row = in_first_slice && position.y == 0 && extent.height <= 1;
        side.pitch = memory.pitch;
        side.height = memory.height;
        if in_first_row {
            side.pitch = side.pitch.max(position.x.saturating_add(extent.width));
        }
        if in_first_slice {
            side.height = side.height.max(position.y.saturating_add(extent.height));
        }
        if side.pitch < extent.width { Err(Error::INVALID_PITCH_VALUE) } else { Ok(side) }
    }
}

impl From<DriverSide> for Side {
    fn from(side: DriverSide) -> Self {
        let address = if side.memory_type == HOST { side.host } else { side.device };
        let memory = PitchedPtr { address, pitch: side.pitch, width: side.pitch, height: side.height };
        Self { array: side.array, position: side.position, memory }
    }
}

impl PitchedCopy {
    pub(crate) fn new(to: Side, from: Side, extent: Extent, kind: c_int) -> Self {
        Self { from, to, extent, kind }
    }

    fn rows(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Self {
        let extent = Extent { width, height, depth: 1 };
        Self { from: Side::rows(from, from_pitch, extent), to: Side::rows(to, to_pitch, extent), extent, kind }
    }

    /// A caller counts in texels where an array takes part.
    fn in_bytes(mut self) -> Result<Self> {
        let texel_bytes = match (self.from.count_in_bytes()?, self.to.count_in_bytes()?) {
            (Some(from), Some(to)) if from != to => return Err(Error::INVALID_VALUE),
            (from, to) => from.or(to).unwrap_or(1),
        };
        self.extent.width = self.extent.width.saturating_mul(texel_bytes);
        Ok(self)
    }

    pub(crate) fn for_driver(self) -> Result<DriverCopy> {
        self.in_bytes()?.bytes_for_driver()
    }

    fn bytes_for_driver(self) -> Result<DriverCopy> {
        let (from, to) = match Direction::new(self.kind)? {
            Direction::HostToHost => (HOST, HOST),
            Direction::HostToDevice => (HOST, DEVICE),
            Direction::DeviceToHost => (DEVICE, HOST),
            Direction::DeviceToDevice => (DEVICE, DEVICE),
            Direction::Default => (UNIFIED, UNIFIED),
        };
        let extent = self.extent;
        Ok(DriverCopy { from: self.from.for_driver(from, extent)?, to: self.to.for_driver(to, extent)?, extent })
    }

    fn run(self, queue: Queue) -> Result {
        self.in_bytes()?.run_in_bytes(queue)
    }

    pub(crate) fn run_in_bytes(self, queue: Queue) -> Result {
        let copy = self.bytes_for_driver()?;
        match queue {
            _ if self.extent.is_empty() => Ok(()),
            Queue::Legacy => cuMemcpy3D_v2(&copy),
            Queue::PerThread => cuMemcpy3D_v2_ptds(&copy),
            Queue::Async(stream) => cuMemcpy3DAsync_v2(&copy, stream),
        }
    }
}

impl From<LinearCopy> for PitchedCopy {
    fn from(copy: LinearCopy) -> Self {
        Self::rows(copy.to, copy.size, copy.from, copy.size, copy.size, 1, copy.direction as c_int)
    }
}

impl From<DriverCopy> for PitchedCopy {
    fn from(copy: DriverCopy) -> Self {
        let direction = match (copy.from.memory_type, copy.to.memory_type) {
            (HOST, HOST) => Direction::HostToHost,
            (HOST, DEVICE) => Direction::HostToDevice,
            (DEVICE, HOST) => Direction::DeviceToHost,
            (DEVICE, DEVICE) => Direction::DeviceToDevice,
            _ => Direction::Default,
        };
        Self { from: copy.from.into(), to: copy.to.into(), extent: copy.extent, kind: direction as c_int }
    }
}

impl PeerCopy {
    /// Both ends can only be the one device.
    fn run(self, queue: Queue) -> Result {
        check_device(self.from_device)?;
        check_device(self.to_device)?;
        let kind = Direction::DeviceToDevice as c_int;
        PitchedCopy { from: self.from, to: self.to, extent: self.extent, kind }.run(queue)
    }
}

exports!(
    fn cudaMemcpy2D(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        PitchedCopy::rows(to, to_pitch, from, from_pitch, width, height, kind).run(Queue::Legacy)
    }

    fn cudaMemcpy2D_ptds(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        PitchedCopy::rows(to, to_pitch, from, from_pitch, width, height, kind).run(Queue::PerThread)
    }

    #[also(cudaMemcpy2DAsync_ptsz, stream)]
    fn cudaMemcpy2DAsync(
        to: Address,
        to_pitch: usize,
        from: Address,
        from_pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        PitchedCopy::rows(to, to_pitch, from, from_pitch, width, height, kind).run(Queue::Async(stream))
    }

    fn cudaMemcpy3D(copy: In<PitchedCopy>) -> Result {
        copy.get()?.run(Queue::Legacy)
    }

    fn cudaMemcpy3D_ptds(copy: In<PitchedCopy>) -> Result {
        copy.get()?.run(Queue::PerThread)
    }

    #[also(cudaMemcpy3DAsync_ptsz, stream)]
    fn cudaMemcpy3DAsync(copy: In<PitchedCopy>, stream: Stream) -> Result {
        copy.get()?.run(Queue::Async(stream))
    }

    fn cudaMemcpy3DPeer(copy: In<PeerCopy>) -> Result {
        copy.get()?.run(Queue::Legacy)
    }

    fn cudaMemcpy3DPeer_ptds(copy: In<PeerCopy>) -> Result {
        copy.get()?.run(Queue::PerThread)
    }

    #[also(cudaMemcpy3DPeerAsync_ptsz, stream)]
    fn cudaMemcpy3DPeerAsync(copy: In<PeerCopy>, stream: Stream) -> Result {
        copy.get()?.run(Queue::Async(stream))
    }
);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn copies_have_the_layouts_of_the_headers() {
        assert_eq!(size_of::<PitchedCopy>(), 160);
        assert_eq!(offset_of!(PitchedCopy, to), 64);
        assert_eq!(offset_of!(PitchedCopy, kind), 152);
        assert_eq!(size_of::<PeerCopy>(), 168);
        assert_eq!(offset_of!(PeerCopy, to), 72);
        assert_eq!(size_of::<DriverCopy>(), 200);
        assert_eq!(offset_of!(DriverCopy, from.pitch), 72);
        assert_eq!(offset_of!(DriverCopy, to), 88);
    }

    #[test]
    fn a_copy_comes_back_from_the_driver_as_it_went() {
        for kind in 0..=4 {
            let copy = PitchedCopy::from(LinearCopy::new(Address(0x1000), Address(0x2000), 24, kind).unwrap());
            assert_eq!(PitchedCopy::from(copy.for_driver().unwrap()), copy);
        }
    }

    #[test]
    fn a_pitch_must_hold_a_row_if_there_is_a_second() {
        let error = |height| PitchedCopy::rows(Address(1), 8, Address(2), 7, 8, height, 4).for_driver().err();
        assert_eq!(error(1), None);
        assert_eq!(error(2), Some(Error::INVALID_PITCH_VALUE));
    }
}
