//! Allocating and freeing memory of the device and of the host, and virtual memory.

use ptxgen_dropin::c::{In, Out};

use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::memory::Kind;
use crate::driver::virtual_memory::{GRANULARITY, require_granular};
use crate::driver::{gpu, lock, lock_when_idle};
use crate::handle::Handle;
use crate::host;

/// `CUmemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Location {
    pub(super) kind: i32,
    pub(super) id: i32,
}

impl Location {
    pub(super) const DEVICE: i32 = 1;
}

/// `CU_MEM_ACCESS_FLAGS_PROT_READWRITE`.
pub(super) const READ_WRITE: u32 = 3;
/// `CU_DEVICE_CPU`.
const CPU: i32 = -1;

fn allocate(address: Out<u64>, kind: Kind, bytes: u64, flags: u32) -> Status {
    Ok(address.require()?.set(lock()?.allocate(kind, bytes, flags)?)?)
}

/// As on a GPU, the host waits for all work first. Freeing needs no current context.
fn free(address: u64, is_of_kind: impl Fn(Kind) -> bool) -> Status {
    let mut driver = lock_when_idle()?;
    if address == 0 {
        return Ok(());
    }
    let context = driver.free(address, is_of_kind)?.context;
    driver.pending.retire_all();
    context.map_or(Ok(()), |context| driver.require_health(context))
}

/// Advice and prefetching move nothing, since the host and the device share their memory.
fn require_managed(address: u64, bytes: u64) -> Status {
    let driver = lock()?;
    let extent = driver.extent(address).ok_or(Code::INVALID_VALUE)?;
    let is_managed = driver.buffer(address).map_or(host::is_mapped(address, 1), |buffer| buffer.kind == Kind::Managed);
    require(is_managed && bytes <= extent.end() - address)
}

export!(
    fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) -> Status {
        let mut driver = lock()?;
        driver.context()?;
        free.offer(driver.device.spare_bytes());
        total.offer(driver.session.settings.memory_limit);
        Ok(())
    }

    fn cuMemAlloc_v2(address: Out<u64>, bytes: u64) -> Status {
        allocate(address, Kind::Device, bytes, 0)
    }

    fn cuMemAllocPitch_v2(address: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element_bytes: u32) -> Status {
        require(matches!(element_bytes, 4 | 8 | 16))?;
        let row = width.checked_next_multiple_of(gpu::PITCH_ALIGNMENT).ok_or(Code::OUT_OF_MEMORY)?;
        pitch.set(row)?;
        allocate(address, Kind::Device, row.saturating_mul(height), 0)
    }

    fn cuMemAllocManaged(address: Out<u64>, bytes: u64, flags: u32) -> Status {
        require(matches!(flags, 1 | 2))?;
        allocate(address, Kind::Managed, bytes, flags)
    }

    fn cuMemFree_v2(address: u64) -> Status {
        free(address, |kind| matches!(kind, Kind::Device | Kind::OfPool(_) | Kind::Managed))
    }

    fn cuMemAllocHost_v2(address: Out<u64>, bytes: u64) -> Status {
        cuMemHostAlloc(address, bytes, 0)
    }

    fn cuMemHostAlloc(address: Out<u64>, bytes: u64, flags: u32) -> Status {
        require(flags < 8)?;
        if bytes == 0 { Ok(address.set(0)?) } else { allocate(address, Kind::Pinned, bytes, flags) }
    }

    fn cuMemFreeHost(address: u64) -> Status {
        free(address, |kind| kind == Kind::Pinned)
    }

    #[also = "cuMemHostRegister"]
    fn cuMemHostRegister_v2(address: u64, bytes: u64, flags: u32) -> Status {
        let mut driver = lock()?;
        require(flags < 16)?;
        if driver.buffer(address).is_some() {
            return Err(Code::HOST_MEMORY_ALREADY_REGISTERED);
        }
        driver.allocate(Kind::Registered(address), bytes, flags).map(drop)
    }

    fn cuMemHostUnregister(address: u64) -> Status {
        require(address != 0)?;
        lock()?.buffer(address).ok_or(Code::HOST_MEMORY_NOT_REGISTERED)?;
        free(address, |kind| matches!(kind, Kind::Registered(_)))
    }

    fn cuMemHostGetDevicePointer_v2(on_device: Out<u64>, address: u64, flags: u32) -> Status {
        require(flags == 0)?;
        let buffer = *lock()?.buffer(address).ok_or(Code::INVALID_VALUE)?;
        let offset = buffer.start_on_host().and_then(|start| address.checked_sub(start));
        Ok(on_device.set(buffer.start + offset.filter(|&offset| offset < buffer.bytes).ok_or(Code::INVALID_VALUE)?)?)
    }

    fn cuMemHostGetFlags(flags: Out<u32>, address: u64) -> Status {
        let driver = lock()?;
        Ok(flags
            .set(driver.buffer(address).filter(|buffer| buffer.kind.is_of_host()).ok_or(Code::INVALID_VALUE)?.flags)?)
    }

    fn cuMemAdvise(address: u64, bytes: u64, advice: i32, device: i32) -> Status {
        require((1..=6).contains(&advice))?;
        if !(CPU..=0).contains(&device) && matches!(advice, 3 | 5 | 6) {
            return Err(Code::INVALID_DEVICE);
        }
        require_managed(address, bytes)
    }

    fn cuMemAdvise_v2(address: u64, bytes: u64, advice: i32, location: Location) -> Status {
        cuMemAdvise(address, bytes, advice, if location.kind == Location::DEVICE { location.id } else { CPU })
    }

    #[per_thread = "_ptsz"]
    fn cuMemPrefetchAsync(address: u64, bytes: u64, device: i32, stream: Handle) -> Status {
        lock()?.stream(stream)?;
        if !(CPU..=0).contains(&device) {
            return Err(Code::INVALID_DEVICE);
        }
        require_managed(address, bytes)
    }

    #[per_thread = "_ptsz"]
    fn cuMemPrefetchAsync_v2(address: u64, bytes: u64, location: Location, _flags: u32, stream: Handle) -> Status {
        cuMemPrefetchAsync(address, bytes, if location.kind == Location::DEVICE { location.id } else { CPU }, stream)
    }

    #[per_thread = "_ptsz"]
    fn cuStreamAttachMemAsync(stream: Handle, address: u64, bytes: u64, flags: u32) -> Status {
        lock()?.stream(stream)?;
        require(matches!(flags, 1 | 2 | 4))?;
        require_managed(address, bytes)
    }

    fn cuMemGetAllocationGranularity(bytes: Out<u64>, properties: In<u32>, _option: i32) -> Status {
        properties.get()?;
        Ok(bytes.set(GRANULARITY)?)
    }

    /// The address that the caller would like is only a hint.
    fn cuMemAddressReserve(address: Out<u64>, bytes: u64, alignment: u64, _hint: u64, flags: u64) -> Status {
        require(flags == 0)?;
        Ok(address.require()?.set(lock()?.virtual_memory.reserve(bytes, alignment)?)?)
    }

    fn cuMemAddressFree(address: u64, bytes: u64) -> Status {
        lock()?.free_reservation(address, bytes)
    }

    fn cuMemCreate(allocation: Out<Handle>, bytes: u64, properties: In<u32>, flags: u64) -> Status {
        let mut driver = lock()?;
        require(flags == 0 && !properties.is_null())?;
        require_granular(bytes)?;
        if bytes > driver.device.spare_bytes() {
            return Err(Code::OUT_OF_MEMORY);
        }
        Ok(allocation.require()?.set(driver.virtual_memory.allocations.add((bytes, host::Pages::new(bytes)?)))?)
    }

    /// Its pages last while they are mapped.
    fn cuMemRelease(allocation: Handle) -> Status {
        lock()?.virtual_memory.allocations.remove(allocation).map(drop)
    }

    fn cuMemMap(address: u64, bytes: u64, offset: u64, allocation: Handle, flags: u64) -> Status {
        require(offset == 0 && flags == 0)?;
        lock()?.map(address, bytes, allocation)
    }

    fn cuMemUnmap(address: u64, bytes: u64) -> Status {
        lock_when_idle()?.unmap(address, bytes)
    }

    /// What is mapped can always be read and written.
    fn cuMemSetAccess(address: u64, bytes: u64, descriptions: In<Location>, count: usize) -> Status {
        require(count > 0 && !descriptions.is_null() && lock()?.is_all_mapped(address, bytes))
    }

    fn cuMemGetAccess(flags: Out<u64>, _location: In<Location>, address: u64) -> Status {
        require(lock()?.is_all_mapped(address, 1))?;
        Ok(flags.set(READ_WRITE.into())?)
    }
);
