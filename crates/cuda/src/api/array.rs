//! Arrays, and the copies that name one by an offset.

use ptxgen_dropin::c::{In, Out};
use ptxgen_dropin::texture::ArrayDescriptor;

use super::copy::{copy, copy_async};
use crate::call::export;
use crate::code::{Code, Status};
use crate::driver::array::Role;
use crate::driver::copy::MemoryType::{self, Device, Host};
use crate::driver::copy::{Pitched, Size, Transfer};
use crate::driver::{lock, lock_when_idle};
use crate::handle::Handle;

/// `CUDA_ARRAY_DESCRIPTOR`.
#[derive(Clone, Copy)]
#[repr(C)]
struct FlatDescriptor {
    width: u64,
    height: u64,
    format: u32,
    channels: u32,
}

/// One end of a copy of consecutive bytes.
#[derive(Clone, Copy)]
enum End {
    /// With an offset into its first row.
    Array(Handle, u64),
    Memory(u64, MemoryType),
}

fn transfer(to: End, from: End, bytes: u64) -> Status<Transfer> {
    let size = Size::linear(bytes);
    let rows = |end| match end {
        End::Array(array, offset) => lock()?.rows_of_array(array, [offset, 0, 0], size),
        End::Memory(address, memory_type) => Ok(Pitched::linear(address, memory_type)),
    };
    Ok(Transfer { to: rows(to)?, from: rows(from)?, size })
}

fn create(array: Out<Handle>, descriptor: ArrayDescriptor, levels: Option<u32>) -> Status {
    Ok(array.require()?.set(lock()?.create_array(descriptor, levels)?)?)
}

export!(
    fn cuArrayCreate_v2(array: Out<Handle>, descriptor: In<FlatDescriptor>) -> Status {
        let FlatDescriptor { width, height, format, channels } = descriptor.get()?;
        create(array, ArrayDescriptor { sizes: [width, height, 0], format, channels, flags: 0 }, None)
    }

    fn cuArray3DCreate_v2(array: Out<Handle>, descriptor: In<ArrayDescriptor>) -> Status {
        create(array, descriptor.get()?, None)
    }

    fn cuMipmappedArrayCreate(array: Out<Handle>, descriptor: In<ArrayDescriptor>, levels: u32) -> Status {
        create(array, descriptor.get()?, Some(levels))
    }

    fn cuArrayDestroy(array: Handle) -> Status {
        lock_when_idle()?.destroy_array(array, false)
    }

    fn cuMipmappedArrayDestroy(array: Handle) -> Status {
        lock_when_idle()?.destroy_array(array, true)
    }

    fn cuArrayGetDescriptor_v2(descriptor: Out<FlatDescriptor>, array: Handle) -> Status {
        let ArrayDescriptor { sizes: [width, height, 0], format, channels, .. } =
            lock()?.array(array, false)?.descriptor
        else {
            return Err(Code::INVALID_VALUE);
        };
        Ok(descriptor.set(FlatDescriptor { width, height, format, channels })?)
    }

    fn cuArray3DGetDescriptor_v2(descriptor: Out<ArrayDescriptor>, array: Handle) -> Status {
        Ok(descriptor.set(lock()?.array(array, false)?.descriptor)?)
    }

    fn cuMipmappedArrayGetLevel(level: Out<Handle>, array: Handle, number: u32) -> Status {
        let driver = lock()?;
        let Role::Mipmapped(levels) = &driver.arrays.get(array)?.role else { return Err(Code::INVALID_HANDLE) };
        Ok(level.set(*levels.get(number as usize).ok_or(Code::INVALID_VALUE)?)?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyHtoA_v2(to: Handle, offset: u64, from: u64, bytes: u64) -> Status {
        copy(transfer(End::Array(to, offset), End::Memory(from, Host), bytes)?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyDtoA_v2(to: Handle, offset: u64, from: u64, bytes: u64) -> Status {
        copy(transfer(End::Array(to, offset), End::Memory(from, Device), bytes)?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyAtoH_v2(to: u64, from: Handle, offset: u64, bytes: u64) -> Status {
        copy(transfer(End::Memory(to, Host), End::Array(from, offset), bytes)?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyAtoD_v2(to: u64, from: Handle, offset: u64, bytes: u64) -> Status {
        copy(transfer(End::Memory(to, Device), End::Array(from, offset), bytes)?)
    }

    #[per_thread = "_ptds"]
    fn cuMemcpyAtoA_v2(to: Handle, to_offset: u64, from: Handle, from_offset: u64, bytes: u64) -> Status {
        copy(transfer(End::Array(to, to_offset), End::Array(from, from_offset), bytes)?)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyHtoAAsync_v2(to: Handle, offset: u64, from: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(transfer(End::Array(to, offset), End::Memory(from, Host), bytes)?, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemcpyAtoHAsync_v2(to: u64, from: Handle, offset: u64, bytes: u64, stream: Handle) -> Status {
        copy_async(transfer(End::Memory(to, Host), End::Array(from, offset), bytes)?, stream)
    }
);
