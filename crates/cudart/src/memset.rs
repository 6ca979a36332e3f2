//! Filling device memory with a byte: in a line, in rows, or in slices of rows.

use std::ffi::c_int;

use crate::error::{Error, Result};
use crate::types::{Address, Extent, PitchedPtr, Queue, Stream};

driver_functions! {
    fn cuMemsetD8_v2(address: Address, byte: u8, size: usize);
    fn cuMemsetD8_v2_ptds(address: Address, byte: u8, size: usize);
    fn cuMemsetD8Async(address: Address, byte: u8, size: usize, stream: Stream);
    fn cuMemsetD2D8_v2(address: Address, pitch: usize, byte: u8, width: usize, height: usize);
    fn cuMemsetD2D8_v2_ptds(address: Address, pitch: usize, byte: u8, width: usize, height: usize);
    fn cuMemsetD2D8Async(address: Address, pitch: usize, byte: u8, width: usize, height: usize, stream: Stream);
}

/// As with C's `memset`, only the low byte of the value counts.
fn fill(address: Address, value: c_int, size: usize, queue: Queue) -> Result {
    let byte = value as u8;
    match queue {
        _ if size == 0 => Ok(()),
        Queue::Legacy => cuMemsetD8_v2(address, byte, size),
        Queue::PerThread => cuMemsetD8_v2_ptds(address, byte, size),
        Queue::Async(stream) => cuMemsetD8Async(address, byte, size, stream),
    }
}

fn fill_rows(address: Address, pitch: usize, value: c_int, width: usize, height: usize, queue: Queue) -> Result {
    let byte = value as u8;
    match queue {
        _ if width == 0 || height == 0 => Ok(()),
        Queue::Legacy => cuMemsetD2D8_v2(address, pitch, byte, width, height),
        Queue::PerThread => cuMemsetD2D8_v2_ptds(address, pitch, byte, width, height),
        Queue::Async(stream) => cuMemsetD2D8Async(address, pitch, byte, width, height, stream),
    }
}

/// The driver has no memset in three dimensions.
fn fill_slices(memory: PitchedPtr, value: c_int, extent: Extent, queue: Queue) -> Result {
    if extent.is_empty() {
        return Ok(());
    }
    if extent.depth > 1 && extent.height > memory.height {
        return Err(Error::INVALID_VALUE);
    }
    let slice_bytes = memory.pitch.checked_mul(memory.height).ok_or(Error::INVALID_VALUE)?;
    let mut slice = memory.address;
    for _ in 0..extent.depth {
        fill_rows(slice, memory.pitch, value, extent.width, extent.height, queue)?;
        slice = slice.offset(slice_bytes);
    }
    Ok(())
}

exports!(
    fn cudaMemset(address: Address, value: c_int, size: usize) -> Result {
        fill(address, value, size, Queue::Legacy)
    }

    fn cudaMemset_ptds(address: Address, value: c_int, size: usize) -> Result {
        fill(address, value, size, Queue::PerThread)
    }

    #[also(cudaMemsetAsync_ptsz, stream)]
    fn cudaMemsetAsync(address: Address, value: c_int, size: usize, stream: Stream) -> Result {
        fill(address, value, size, Queue::Async(stream))
    }

    fn cudaMemset2D(address: Address, pitch: usize, value: c_int, width: usize, height: usize) -> Result {
        fill_rows(address, pitch, value, width, height, Queue::Legacy)
    }

    fn cudaMemset2D_ptds(address: Address, pitch: usize, value: c_int, width: usize, height: usize) -> Result {
        fill_rows(address, pitch, value, width, height, Queue::PerThread)
    }

    #[also(cudaMemset2DAsync_ptsz, stream)]
    fn cudaMemset2DAsync(
        address: Address,
        pitch: usize,
        value: c_int,
        width: usize,
        height: usize,
        stream: Stream,
    ) -> Result {
        fill_rows(address, pitch, value, width, height, Queue::Async(stream))
    }

    fn cudaMemset3D(memory: PitchedPtr, value: c_int, extent: Extent) -> Result {
        fill_slices(memory, value, extent, Queue::Legacy)
    }

    fn cudaMemset3D_ptds(memory: PitchedPtr, value: c_int, extent: Extent) -> Result {
        fill_slices(memory, value, extent, Queue::PerThread)
    }

    #[also(cudaMemset3DAsync_ptsz, stream)]
    fn cudaMemset3DAsync(memory: PitchedPtr, value: c_int, extent: Extent, stream: Stream) -> Result {
        fill_slices(memory, value, extent, Queue::Async(stream))
    }
);
