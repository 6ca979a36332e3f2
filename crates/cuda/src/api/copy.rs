//! Copies and fills.

use ptxgen_dropin::c::In;

use super::stream::synchronise;
use crate::call::export;
use crate::code::{Code, Status};
use crate::driver::backlog::{self, Awaited};
use crate::driver::copy::MemoryType::{self, Device, Host, Unified};
use crate::driver::copy::{Fill, Pitched, Size, Transfer};
use crate::driver::lock;
use crate::driver::work::{Work, submit};
use crate::handle::Handle;

/// The values of `CUmemorytype`.
const HOST: i32 = 1;
const DEVICE: i32 = 2;
const ARRAY: i32 = 3;
const UNIFIED: i32 = 4;

/// One side of `CUDA_MEMCPY2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Side2D {
    x: u64,
    y: u64,
    memory_type: i32,
    host: u64,
    device: u64,
    array: u64,
    pitch: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Copy2D {
    from: Side2D,
    to: Side2D,
    width: u64,
    height: u64,
}

/// One side of `CUDA_MEMCPY3D`, or of `CUDA_MEMCPY3D_PEER`, which has a context in the reserved field.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Side3D {
    x: u64,
    y: u64,
    z: u64,
    level: u64,
    memory_type: i32,
    host: u64,
    device: u64,
    array: u64,
    reserved: u64,
    pitch: u64,
    height: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Copy3D {
    from: Side3D,
    to: Side3D,
    width: u64,
    height: u64,
    depth: u64,
}

impl From<Copy2D> for Copy3D {
    fn from(Copy2D { from, to, width, height }: Copy2D) -> Self {
        let side = |Side2D { x, y, memory_type, host, device, array, pitch }| Side3D {
            x,
            y,
            memory_type,
            host,
            device,
            array,
            pitch,
            ..Side3D::default()
        };
        Self { from: side(from), to: side(to), width, height, depth: 1 }
    }
}

impl From<Transfer> for Copy3D {
    fn from(Transfer { to, from, size }: Transfer) -> Self {
        let side = |Pitched { address, memory_type, pitch, height }| match memory_type {
            Host => Side3D { memory_type: HOST, host: address, pitch, height, ..Side3D::default() },
            Device => Side3D { memory_type: DEVICE, device: address, pitch, height, ..Side3D::default() },
            Unified => Side3D { memory_type: UNIFIED, device: address, pitch, height, ..Side3D::default() },
        };
        Self { from: side(from), to: side(to), width: size.width, height: size.height, depth: size.depth }
    }
}

impl Side3D {
    fn pitched(self, size: Size) -> Status<Pitched> {
        let (start, memory_type) = match self.memory_type {
            HOST => (self.host, Host),
            DEVICE => (self.device, Device),
            UNIFIED => (self.device, Unified),
            ARRAY => return lock()?.rows_of_array(Handle(self.array), [self.x, self.y, self.z], size),
            _ => return Err(Code::INVALID_VALUE),
        };
        let address = || {
            let row = self.z.checked_mul(self.height)?.checked_add(self.y)?;
            row.checked_mul(self.pitch)?.checked_add(self.x)?.checked_add(start)
        };
        Ok(Pitched {
            address: address().ok_or(Code::INVALID_VALUE)?,
            memory_type,
            pitch: self.pitch,
            height: self.height,
        })
    }
}

impl Copy3D {
    pub(super) fn transfer(self) -> Status<Transfer> {
        let size = Size { width: self.width, height: self.height, depth: self.depth };
        Ok(Transfer { to: self.to.pitched(size)?, from: self.from.pitched(size)?, size })
    }
}

fn linear(to: u64, from: u64, bytes: u64, [to_type, from_type]: [MemoryType; 2]) -> Transfer {
    Transfer { to: Pitched::linear(to, to_type), from: Pitched::linear(from, from_type), size: Size::linear(bytes) }
}

/// The host waits for it unless it is within the device.
pub(super) fn copy(transfer: Transfer) -> Status {
    submit(Handle::NULL, Work::Copy(transfer))?;
    let driver = lock()?;
    let involves_host = driver.is_on_host(transfer.to.address) || driver.is_on_host(transfer.from.address);
    drop(driver);
    if involves_host { synchronise(Handle::NULL) } else { Ok(()) }
}

/// The host waits for a copy to pageable memory. One from there has been read when the call returns, and orders nothing.
pub(super) fn copy_async(transfer: Transfer, given: Handle) -> Status {
    submit(given, Work::Copy(transfer))?;
    let mut driver = lock()?;
    let stream = driver.stream(given)?;
    let is_captured = driver.tail(stream).is_some();
    let [to, from] = [transfer.to, transfer.from].map(|rows| !is_captured && driver.is_pageable(rows.address));
    drop(driver);
    match (to, from) {
        (true, _) => synchronise(given),
        (_, true) => backlog::wait(Awaited::Stream(stream)),
        _ => Ok(()),
    }
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Memset {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    /// In elements.
    width: u64,
    height: u64,
}

impl From<Memset> for Fill {
    fn from(Memset { address, pitch, value, element_bytes, width, height }: Memset) -> Self {
        let size = Size { width: width.saturating_mul(element_bytes.into()), height, depth: 1 };
        Self { to: Pitched { address, memory_type: Device, pitch, height }, size, value, element_bytes }
    }
}

impl From<Fill> for Memset {
    fn from(Fill { to, size, value, element_bytes }: Fill) -> Self {
        let width = size.width / u64::from(element_bytes.max(1));
        Self { address: to.address, pitch: to.pitch, value, element_bytes, width, height: size.height }
    }
}

/// Without a stream, the host waits for it if the memory is its own.
fn fill<T: Into<u32>>(address: u64, pitch: u64, value: T, [width, height]: [u64; 2], stream: Option<Handle>) -> Status {
    let memset = Memset { address, pitch, value: value.into(), element_bytes: size_of::<T>() as u32, width, height };
    submit(stream.unwrap_or_default(), Work::Fill(memset.into()))?;
    let waits = stream.is_none() && lock()?.is_on_host(address);
    if waits { synchronise(Handle::NULL) } else { Ok(()) }
}

/// For `cuStreamWriteValue32` and `cuStreamWriteValue64`.
pub(super) fn write_word(address: u64, value: u32, stream: Handle) -> Status {
    fill(address, 0, value, [1, 1], Some(stream))
}

export!(
    #[per_thread = "_ptds"]
    fn cuMemcpy(to: u64, from: u64, bytes: u64) -> Status {
        copy(linear(to, from, bytes, [Unified, Unified]))
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyHtoD_v2(to: u64, from: u64, bytes: u64) -> Status {
        copy(linear(to, from, bytes, [Device, Host]))
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyDtoH_v2(to: u64, from: u64, bytes: u64) -> Status {
        copy(linear(to, from, bytes, [Host, Device]))
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyDtoD_v2(to: u64, from: u64, bytes: u64) -> Status {
        copy(linear(to, from, bytes, [Device, Device]))
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyPeer(to: u64, _to_context: Handle, from: u64, _from_context: Handle, bytes: u64) -> Status {
        cuMemcpyDtoD_v2(to, from, bytes)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpy2D_v2(description: In<Copy2D>) -> Status {
        copy(Copy3D::from(description.get()?).transfer()?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpy2DUnaligned_v2(description: In<Copy2D>) -> Status {
        cuMemcpy2D_v2(description)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpy3D_v2(description: In<Copy3D>) -> Status {
        copy(description.get()?.transfer()?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpy3DPeer(description: In<Copy3D>) -> Status {
        cuMemcpy3D_v2(description)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyAsync(to: u64, from: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(linear(to, from, bytes, [Unified, Unified]), stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyHtoDAsync_v2(to: u64, from: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(linear(to, from, bytes, [Device, Host]), stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyDtoHAsync_v2(to: u64, from: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(linear(to, from, bytes, [Host, Device]), stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(linear(to, from, bytes, [Device, Device]), stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyPeerAsync(
        to: u64,
        _to_context: Handle,
        from: u64,
        _context: Handle,
        bytes: u64,
        stream: Handle,
    ) -> Status {
        cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpy2DAsync_v2(description: In<Copy2D>, stream: Handle) -> Status {
        copy_async(Copy3D::from(description.get()?).transfer()?, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpy3DAsync_v2(description: In<Copy3D>, stream: Handle) -> Status {
        copy_async(description.get()?.transfer()?, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpy3DPeerAsync(description: In<Copy3D>, stream: Handle) -> Status {
        cuMemcpy3DAsync_v2(description, stream)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD8_v2(to: u64, value: u8, count: u64) -> Status {
        fill(to, 0, value, [count, 1], None)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD16_v2(to: u64, value: u16, count: u64) -> Status {
        fill(to, 0, value, [count, 1], None)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD32_v2(to: u64, value: u32, count: u64) -> Status {
        fill(to, 0, value, [count, 1], None)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD2D8_v2(to: u64, pitch: u64, value: u8, width: u64, height: u64) -> Status {
        fill(to, pitch, value, [width, height], None)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD2D16_v2(to: u64, pitch: u64, value: u16, width: u64, height: u64) -> Status {
        fill(to, pitch, value, [width, height], None)
    }

    #[per_thread = "_ptds"]
    fn cuMemsetD2D32_v2(to: u64, pitch: u64, value: u32, width: u64, height: u64) -> Status {
        fill(to, pitch, value, [width, height], None)
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle) -> Status {
        fill(to, 0, value, [count, 1], Some(stream))
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle) -> Status {
        fill(to, 0, value, [count, 1], Some(stream))
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle) -> Status {
        fill(to, 0, value, [count, 1], Some(stream))
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD2D8Async(to: u64, pitch: u64, value: u8, width: u64, height: u64, stream: Handle) -> Status {
        fill(to, pitch, value, [width, height], Some(stream))
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD2D16Async(to: u64, pitch: u64, value: u16, width: u64, height: u64, stream: Handle) -> Status {
        fill(to, pitch, value, [width, height], Some(stream))
    }

    #[per_thread = "_ptsz"]
    fn cuMemsetD2D32Async(to: u64, pitch: u64, value: u32, width: u64, height: u64, stream: Handle) -> Status {
        fill(to, pitch, value, [width, height], Some(stream))
    }
);
