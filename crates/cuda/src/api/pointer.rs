//! What the driver knows of an address.

use ptxgen_dropin::c::{In, Out};

use super::memory::READ_WRITE;
use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::memory::{Buffer, Kind, generic_address};
use crate::driver::{Driver, lock};
use crate::host;

/// The values of `CUpointer_attribute`.
const CONTEXT: i32 = 1;
const MEMORY_TYPE: i32 = 2;
const DEVICE_POINTER: i32 = 3;
const HOST_POINTER: i32 = 4;
const SYNC_MEMOPS: i32 = 6;
const BUFFER_ID: i32 = 7;
const IS_MANAGED: i32 = 8;
const DEVICE_ORDINAL: i32 = 9;
const IS_IPC_CAPABLE: i32 = 10;
const RANGE_START: i32 = 11;
const RANGE_SIZE: i32 = 12;
const MAPPED: i32 = 13;
const ALLOWED_HANDLE_TYPES: i32 = 14;
const IS_RDMA_CAPABLE: i32 = 15;
const ACCESS_FLAGS: i32 = 16;
const POOL: i32 = 17;
const MAPPING_SIZE: i32 = 18;
const MAPPING_START: i32 = 19;
const BLOCK_ID: i32 = 20;

/// `CU_DEVICE_INVALID`.
const NO_DEVICE: i32 = -2;

/// A variable counts as a buffer.
fn buffer_at(driver: &Driver, address: u64) -> Option<Buffer> {
    driver.buffer(address).copied().or_else(|| {
        let extent = driver.extent(address)?;
        let start = generic_address(extent);
        let kind = if host::is_mapped(start, 1) { Kind::Managed } else { Kind::Device };
        Some(Buffer { start, bytes: extent.bytes, kind, context: None, flags: 0, number: start })
    })
}

/// `None` if the buffer does not have it.
fn value(driver: &Driver, buffer: &Buffer, address: u64, attribute: i32) -> Option<u64> {
    let start =
        buffer.start_on_host().filter(|&start| address.wrapping_sub(start) < buffer.bytes).unwrap_or(buffer.start);
    Some(match (attribute, buffer.kind) {
        (CONTEXT, Kind::OfPool(_)) => 0,
        (CONTEXT, _) => buffer.context.unwrap_or(driver.primary.handle).0,
        (MEMORY_TYPE, kind) if kind.is_of_host() => 1,
        (MEMORY_TYPE, _) => 2,
        (DEVICE_POINTER, _) => buffer.start + (address - start),
        (HOST_POINTER, _) => buffer.start_on_host()? + (address - start),
        (BUFFER_ID | BLOCK_ID, _) => buffer.number,
        (IS_MANAGED, kind) => (kind == Kind::Managed).into(),
        (RANGE_START | MAPPING_START, _) => start,
        (RANGE_SIZE | MAPPING_SIZE, _) => buffer.bytes,
        (MAPPED, _) => 1,
        (ACCESS_FLAGS, _) => READ_WRITE.into(),
        (POOL, Kind::OfPool(pool)) => pool.0,
        _ => 0,
    })
}

/// Each attribute has a type of its own.
fn give(to: u64, attribute: i32, value: u64) -> Status {
    let bytes = match attribute {
        CONTEXT | DEVICE_POINTER | HOST_POINTER | BUFFER_ID | RANGE_START | RANGE_SIZE => 8,
        ALLOWED_HANDLE_TYPES | POOL | MAPPING_SIZE | MAPPING_START | BLOCK_ID => 8,
        MEMORY_TYPE | SYNC_MEMOPS | IS_MANAGED | DEVICE_ORDINAL | IS_IPC_CAPABLE | MAPPED => 4,
        IS_RDMA_CAPABLE | ACCESS_FLAGS => 4,
        _ => return Err(Code::INVALID_VALUE),
    };
    host::write(to, &value.to_le_bytes()[..bytes])
}

export!(
    fn cuPointerGetAttribute(data: u64, attribute: i32, address: u64) -> Status {
        let driver = lock()?;
        let buffer = buffer_at(&driver, address).ok_or(Code::INVALID_VALUE)?;
        give(data, attribute, value(&driver, &buffer, address, attribute).ok_or(Code::INVALID_VALUE)?)
    }

    /// Unlike the one before, it takes any address.
    fn cuPointerGetAttributes(count: u32, attributes: In<i32>, data: In<u64>, address: u64) -> Status {
        let driver = lock()?;
        let buffer = buffer_at(&driver, address);
        for (attribute, to) in attributes.to_vec(count as usize)?.into_iter().zip(data.to_vec(count as usize)?) {
            let unknown = if attribute == DEVICE_ORDINAL { NO_DEVICE as u64 } else { 0 };
            give(
                to,
                attribute,
                buffer.and_then(|buffer| value(&driver, &buffer, address, attribute)).unwrap_or(unknown),
            )?;
        }
        Ok(())
    }

    /// All work is synchronous already.
    fn cuPointerSetAttribute(value: In<u8>, attribute: i32, address: u64) -> Status {
        require(attribute == SYNC_MEMOPS && !value.is_null() && buffer_at(&*lock()?, address).is_some())
    }

    fn cuMemGetAddressRange_v2(start: Out<u64>, bytes: Out<u64>, address: u64) -> Status {
        let buffer = buffer_at(&*lock()?, address).ok_or(Code::NOT_FOUND)?;
        start.offer(buffer.start);
        bytes.offer(buffer.bytes);
        Ok(())
    }
);
