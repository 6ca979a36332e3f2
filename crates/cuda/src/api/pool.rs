//! Memory pools, and allocating and freeing in the order of a stream.

use ptxgen_dropin::c::{In, Out};

use super::memory::{Location, READ_WRITE};
use super::require_device;
use crate::call::{export, unimplemented_use};
use crate::code::{Code, Status, require};
use crate::driver::lock;
use crate::driver::memory::Kind;
use crate::driver::pool::Pool;
use crate::driver::work::{Work, submit};
use crate::handle::Handle;

/// The values of `CUmemPool_attribute`. The three before these are switches of 32 bits.
const RELEASE_THRESHOLD: i32 = 4;
const RESERVED: i32 = 5;
const MOST_RESERVED: i32 = 6;
const USED: i32 = 7;
const MOST_USED: i32 = 8;
/// `CU_MEM_ALLOCATION_TYPE_PINNED`, which is all but managed memory.
const PINNED: i32 = 1;

/// `CUmemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Properties {
    allocation_type: i32,
    handle_types: i32,
    location: Location,
    security_attributes: u64,
    limit: u64,
    reserved: [u8; 56],
}

export!(
    fn cuDeviceGetDefaultMemPool(pool: Out<Handle>, device: i32) -> Status {
        require_device(device)?;
        Ok(pool.set(lock()?.pools.default)?)
    }

    fn cuDeviceGetMemPool(pool: Out<Handle>, device: i32) -> Status {
        require_device(device)?;
        Ok(pool.set(lock()?.pools.current)?)
    }

    fn cuDeviceSetMemPool(device: i32, pool: Handle) -> Status {
        let pools = &mut lock()?.pools;
        require_device(device)?;
        require(!pools.table.get(pool)?.is_pinned)?;
        pools.current = pool;
        Ok(())
    }

    fn cuMemPoolCreate(pool: Out<Handle>, properties: In<Properties>) -> Status {
        let Properties { allocation_type, handle_types, location, limit, .. } = properties.get()?;
        if allocation_type != PINNED || handle_types != 0 {
            return Err(unimplemented_use("for managed memory or for sharing between processes"));
        }
        let is_pinned = location.kind != Location::DEVICE;
        require(is_pinned || location.id == 0)?;
        Ok(pool.require()?.set(lock()?.pools.table.add(Pool::new(is_pinned, limit)))?)
    }

    fn cuMemPoolDestroy(pool: Handle) -> Status {
        let pools = &mut lock()?.pools;
        require(pool != pools.default)?;
        if pools.current == pool {
            pools.current = pools.default;
        }
        pools.table.remove(pool).map(drop)
    }

    fn cuMemPoolGetAttribute(pool: Handle, attribute: i32, value: Out<u64>) -> Status {
        let driver = lock()?;
        let pool = driver.pools.table.get(pool)?;
        Ok(match attribute {
            1..RELEASE_THRESHOLD => value.cast().set(pool.settings[attribute as usize - 1] as u32),
            RELEASE_THRESHOLD => value.set(pool.settings[attribute as usize - 1]),
            RESERVED | USED => value.set(pool.used),
            MOST_RESERVED | MOST_USED => value.set(pool.most_used),
            _ => return Err(Code::INVALID_VALUE),
        }?)
    }

    fn cuMemPoolSetAttribute(pool: Handle, attribute: i32, value: Out<u64>) -> Status {
        let mut driver = lock()?;
        let pool = driver.pools.table.get_mut(pool)?;
        match attribute {
            1..RELEASE_THRESHOLD => pool.settings[attribute as usize - 1] = value.cast::<u32>().as_in().get()?.into(),
            RELEASE_THRESHOLD => pool.settings[attribute as usize - 1] = value.as_in().get()?,
            MOST_RESERVED | MOST_USED if value.as_in().get()? == 0 => pool.most_used = pool.used,
            _ => return Err(Code::INVALID_VALUE),
        }
        Ok(())
    }

    /// A pool keeps nothing to trim, and the one device can reach all pools.
    #[also = "cuMemPoolSetAccess"]
    fn cuMemPoolTrimTo(pool: Handle) -> Status {
        lock()?.pools.table.get(pool).map(drop)
    }

    fn cuMemPoolGetAccess(flags: Out<u32>, pool: Handle, _location: In<Location>) -> Status {
        lock()?.pools.table.get(pool)?;
        Ok(flags.set(READ_WRITE)?)
    }

    #[per_thread = "_ptsz"]
    fn cuMemAllocAsync(address: Out<u64>, bytes: u64, stream: Handle) -> Status {
        let pool = lock()?.pools.current;
        cuMemAllocFromPoolAsync(address, bytes, pool, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuMemAllocFromPoolAsync(address: Out<u64>, bytes: u64, pool: Handle, stream: Handle) -> Status {
        let mut driver = lock()?;
        driver.stream(stream)?;
        address.set(0)?;
        let Pool { is_pinned, used, limit, .. } = *driver.pools.table.get(pool)?;
        if bytes == 0 {
            return Ok(());
        } else if limit > 0 && used.saturating_add(bytes) > limit {
            return Err(Code::OUT_OF_MEMORY);
        }
        let start = driver.allocate(if is_pinned { Kind::Pinned } else { Kind::OfPool(pool) }, bytes, 0)?;
        drop(driver);
        address.set(start)?;
        submit(stream, Work::Allocate(start))
    }

    #[per_thread = "_ptsz"]
    fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
        submit(stream, if address == 0 { Work::Empty } else { Work::Free(address) })
    }
);
