//! The copies that name an array, and a place in it by a byte and a row.

use std::ffi::c_int;

use crate::array;
use crate::error::{Error, Result};
use crate::pitched::{PitchedCopy, Side};
use crate::types::{Address, Array, Extent, Queue, Stream};

fn copy_rows(to: Side, from: Side, [width, height]: [usize; 2], kind: c_int, queue: Queue) -> Result {
    PitchedCopy::new(to, from, Extent { width, height, depth: 1 }, kind).run_in_bytes(queue)
}

/// One end of a copy of consecutive bytes, which go on from the end of an array's row to the start of the next.
#[derive(Clone, Copy)]
enum End {
    Array { array: Array, offset: usize, row_bytes: usize },
    Memory(Address),
}

impl End {
    fn in_array(array: Array, x: usize, y: usize, bytes: usize) -> Result<Self> {
        let info = array::info(array)?;
        let row_bytes = info.extent.width * info.format.texel_bytes();
        let offset = y.saturating_mul(row_bytes).saturating_add(x);
        let fits = x < row_bytes && offset.saturating_add(bytes) <= row_bytes * info.extent.height.max(1);
        if fits { Ok(Self::Array { array, offset, row_bytes }) } else { Err(Error::INVALID_VALUE) }
    }

    /// Where it is after some bytes, and how many more follow in that row.
    fn after(self, bytes: usize) -> (Side, usize) {
        match self {
            Self::Array { array, offset, row_bytes } => {
                let x = (offset + bytes) % row_bytes;
                (Side::in_array(array, x, (offset + bytes) / row_bytes), row_bytes - x)
            }
            Self::Memory(address) => (Side::in_memory(address.offset(bytes), 0), usize::MAX),
        }
    }
}

fn copy_bytes(to: End, from: End, bytes: usize, kind: c_int, queue: Queue) -> Result {
    let mut copied = 0;
    while copied < bytes {
        let (to, room) = to.after(copied);
        let (from, available) = from.after(copied);
        let width = (bytes - copied).min(room).min(available);
        copy_rows(to, from, [width, 1], kind, queue)?;
        copied += width;
    }
    Ok(())
}

exports!(
    fn cudaMemcpy2DToArray(
        to: Array,
        x: usize,
        y: usize,
        from: Address,
        pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        copy_rows(Side::in_array(to, x, y), Side::in_memory(from, pitch), [width, height], kind, Queue::Legacy)
    }

    fn cudaMemcpy2DToArray_ptds(
        to: Array,
        x: usize,
        y: usize,
        from: Address,
        pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        copy_rows(Side::in_array(to, x, y), Side::in_memory(from, pitch), [width, height], kind, Queue::PerThread)
    }

    #[also(cudaMemcpy2DToArrayAsync_ptsz, stream)]
    fn cudaMemcpy2DToArrayAsync(
        to: Array,
        x: usize,
        y: usize,
        from: Address,
        pitch: usize,
        width: usize,
        height: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        copy_rows(Side::in_array(to, x, y), Side::in_memory(from, pitch), [width, height], kind, Queue::Async(stream))
    }

    fn cudaMemcpy2DFromArray(
        to: Address,
        pitch: usize,
        from: Array,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        copy_rows(Side::in_memory(to, pitch), Side::in_array(from, x, y), [width, height], kind, Queue::Legacy)
    }

    fn cudaMemcpy2DFromArray_ptds(
        to: Address,
        pitch: usize,
        from: Array,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        copy_rows(Side::in_memory(to, pitch), Side::in_array(from, x, y), [width, height], kind, Queue::PerThread)
    }

    #[also(cudaMemcpy2DFromArrayAsync_ptsz, stream)]
    fn cudaMemcpy2DFromArrayAsync(
        to: Address,
        pitch: usize,
        from: Array,
        x: usize,
        y: usize,
        width: usize,
        height: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        copy_rows(Side::in_memory(to, pitch), Side::in_array(from, x, y), [width, height], kind, Queue::Async(stream))
    }

    fn cudaMemcpy2DArrayToArray(
        to: Array,
        to_x: usize,
        to_y: usize,
        from: Array,
        from_x: usize,
        from_y: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        let [to, from] = [Side::in_array(to, to_x, to_y), Side::in_array(from, from_x, from_y)];
        copy_rows(to, from, [width, height], kind, Queue::Legacy)
    }

    fn cudaMemcpy2DArrayToArray_ptds(
        to: Array,
        to_x: usize,
        to_y: usize,
        from: Array,
        from_x: usize,
        from_y: usize,
        width: usize,
        height: usize,
        kind: c_int,
    ) -> Result {
        let [to, from] = [Side::in_array(to, to_x, to_y), Side::in_array(from, from_x, from_y)];
        copy_rows(to, from, [width, height], kind, Queue::PerThread)
    }

    fn cudaMemcpyToArray(to: Array, x: usize, y: usize, from: Address, bytes: usize, kind: c_int) -> Result {
        copy_bytes(End::in_array(to, x, y, bytes)?, End::Memory(from), bytes, kind, Queue::Legacy)
    }

    fn cudaMemcpyToArray_ptds(to: Array, x: usize, y: usize, from: Address, bytes: usize, kind: c_int) -> Result {
        copy_bytes(End::in_array(to, x, y, bytes)?, End::Memory(from), bytes, kind, Queue::PerThread)
    }

    #[also(cudaMemcpyToArrayAsync_ptsz, stream)]
    fn cudaMemcpyToArrayAsync(
        to: Array,
        x: usize,
        y: usize,
        from: Address,
        bytes: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        copy_bytes(End::in_array(to, x, y, bytes)?, End::Memory(from), bytes, kind, Queue::Async(stream))
    }

    fn cudaMemcpyFromArray(to: Address, from: Array, x: usize, y: usize, bytes: usize, kind: c_int) -> Result {
        copy_bytes(End::Memory(to), End::in_array(from, x, y, bytes)?, bytes, kind, Queue::Legacy)
    }

    fn cudaMemcpyFromArray_ptds(to: Address, from: Array, x: usize, y: usize, bytes: usize, kind: c_int) -> Result {
        copy_bytes(End::Memory(to), End::in_array(from, x, y, bytes)?, bytes, kind, Queue::PerThread)
    }

    #[also(cudaMemcpyFromArrayAsync_ptsz, stream)]
    fn cudaMemcpyFromArrayAsync(
        to: Address,
        from: Array,
        x: usize,
        y: usize,
        bytes: usize,
        kind: c_int,
        stream: Stream,
    ) -> Result {
        copy_bytes(End::Memory(to), End::in_array(from, x, y, bytes)?, bytes, kind, Queue::Async(stream))
    }

    fn cudaMemcpyArrayToArray(
        to: Array,
        to_x: usize,
        to_y: usize,
        from: Array,
        from_x: usize,
        from_y: usize,
        bytes: usize,
        kind: c_int,
    ) -> Result {
        let [to, from] = [End::in_array(to, to_x, to_y, bytes)?, End::in_array(from, from_x, from_y, bytes)?];
        copy_bytes(to, from, bytes, kind, Queue::Legacy)
    }

    fn cudaMemcpyArrayToArray_ptds(
        to: Array,
        to_x: usize,
        to_y: usize,
        from: Array,
        from_x: usize,
        from_y: usize,
        bytes: usize,
        kind: c_int,
    ) -> Result {
        let [to, from] = [End::in_array(to, to_x, to_y, bytes)?, End::in_array(from, from_x, from_y, bytes)?];
        copy_bytes(to, from, bytes, kind, Queue::PerThread)
    }
);
