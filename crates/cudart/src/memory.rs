//! Allocating and freeing memory, pools, and what is known about an address.

use std::ffi::{c_int, c_long, c_uint, c_void};

use ptxgen_dropin::c::{In, Out};

use crate::driver::{query, query_attribute};
use crate::error::{Error, Result};
use crate::registry;
use crate::types::{Address, DEVICE, Device, Extent, Location, PitchedPtr, Pool, Stream};

driver_functions! {
    fn cuMemAlloc_v2(address: &mut Address, size: usize);
    fn cuMemAllocPitch_v2(address: &mut Address, pitch: &mut usize, width: usize, height: usize, element: c_uint);
    fn cuMemHostAlloc(address: &mut Address, size: usize, flags: c_uint);
    fn cuMemAllocAsync(address: &mut Address, size: usize, stream: Stream);
    fn cuMemAllocFromPoolAsync(address: &mut Address, size: usize, pool: Pool, stream: Stream);
    fn cuMemFree_v2(address: Address);
    fn cuMemFreeHost(address: Address);
    fn cuMemFreeAsync(address: Address, stream: Stream);
    fn cuMemAdvise_v2(address: Address, size: usize, advice: c_int, location: Location);
    fn cuMemPrefetchAsync_v2(address: Address, size: usize, location: Location, flags: c_uint, stream: Stream);
    fn cuPointerGetAttribute(value: &mut usize, attribute: c_int, address: Address);
}

/// The runtime gives a null pointer for no bytes, where the driver gives an error.
fn allocate(result: Out<Address>, size: usize, call: impl FnOnce(&mut Address) -> Result) -> Result {
    result.set(Address::NULL)?;
    if size != 0 {
        result.set(query(call)?)?;
    }
    Ok(())
}

/// The runtime also takes that null pointer back.
fn free(address: Address, call: impl FnOnce(Address) -> Result) -> Result {
    if address == Address::NULL { Ok(()) } else { call(address) }
}

fn allocate_pitched(extent: Extent) -> Result<PitchedPtr> {
    /// The least that the driver takes for the size of the accesses that the rows are aligned for.
    const ELEMENT_BYTES: c_uint = 4;
    let mut memory = PitchedPtr { width: extent.width, height: extent.height, ..PitchedPtr::default() };
    if !extent.is_empty() {
        let rows = extent.height.checked_mul(extent.depth).ok_or(Error::MEMORY_ALLOCATION)?;
        cuMemAllocPitch_v2(&mut memory.address, &mut memory.pitch, extent.width, rows, ELEMENT_BYTES)?;
    }
    Ok(memory)
}

/// `cudaMemoryType`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
enum MemoryType {
    Unregistered = 0,
    Host = 1,
    Device = 2,
    Managed = 3,
}

/// `cudaPointerAttributes` of CUDA 12.
#[derive(Clone, Copy)]
#[repr(C)]
struct PointerAttributes12 {
    memory_type: MemoryType,
    device: Device,
    on_device: Address,
    on_host: Address,
}

/// `cudaPointerAttributes` of CUDA 13.
#[derive(Clone, Copy)]
#[repr(C)]
struct PointerAttributes13 {
    common: PointerAttributes12,
    locality_domain: c_int,
    reserved: [c_long; 7],
}

impl PointerAttributes12 {
    fn of(address: Address) -> Result<Self> {
        const MEMORY_TYPE: c_int = 2;
        const DEVICE_POINTER: c_int = 3;
        const HOST_POINTER: c_int = 4;
        const IS_MANAGED: c_int = 8;
        const INVALID_DEVICE_ID: Device = -2;
        // No attribute is wider than a pointer, and a narrower one fills the low bytes. A missing one is zero.
        let attribute = |attribute| query_attribute(|value| cuPointerGetAttribute(value, attribute, address));
        let memory_type = match attribute(MEMORY_TYPE)? {
            0 => MemoryType::Unregistered,
            _ if attribute(IS_MANAGED)? != 0 => MemoryType::Managed,
            1 => MemoryType::Host,
            _ => MemoryType::Device,
        };
        if memory_type == MemoryType::Unregistered {
            return Ok(Self { memory_type, device: INVALID_DEVICE_ID, on_device: Address::NULL, on_host: address });
        }
        Ok(Self {
            memory_type,
            device: DEVICE,
            on_device: Address(attribute(DEVICE_POINTER)?),
            on_host: Address(attribute(HOST_POINTER)?),
        })
    }
}

exports!(
    fn cudaMalloc(result: Out<Address>, size: usize) -> Result {
        allocate(result, size, |address| cuMemAlloc_v2(address, size))
    }

    fn cudaMallocHost(result: Out<Address>, size: usize) -> Result {
        allocate(result, size, |address| cuMemHostAlloc(address, size, 0))
    }

    fn cudaHostAlloc(result: Out<Address>, size: usize, flags: c_uint) -> Result {
        allocate(result, size, |address| cuMemHostAlloc(address, size, flags))
    }

    #[also(cudaMallocAsync_ptsz, stream)]
    fn cudaMallocAsync(result: Out<Address>, size: usize, stream: Stream) -> Result {
        allocate(result, size, |address| cuMemAllocAsync(address, size, stream))
    }

    #[also(cudaMallocFromPoolAsync_ptsz, stream)]
    fn cudaMallocFromPoolAsync(result: Out<Address>, size: usize, pool: Pool, stream: Stream) -> Result {
        allocate(result, size, |address| cuMemAllocFromPoolAsync(address, size, pool, stream))
    }

    fn cudaMallocPitch(address: Out<Address>, pitch: Out<usize>, width: usize, height: usize) -> Result {
        address.require()?;
        pitch.require()?;
        let memory = allocate_pitched(Extent { width, height, depth: 1 })?;
        address.set(memory.address)?;
        Ok(pitch.set(memory.pitch)?)
    }

    fn cudaMalloc3D(memory: Out<PitchedPtr>, extent: Extent) -> Result {
        Ok(memory.require()?.set(allocate_pitched(extent)?)?)
    }

    fn cudaFree(address: Address) -> Result {
        free(address, cuMemFree_v2)
    }

    fn cudaFreeHost(address: Address) -> Result {
        free(address, cuMemFreeHost)
    }

    #[also(cudaFreeAsync_ptsz, stream)]
    fn cudaFreeAsync(address: Address, stream: Stream) -> Result {
        free(address, |address| cuMemFreeAsync(address, stream))
    }

    fn cudaGetSymbolAddress(address: Out<Address>, symbol: Address) -> Result {
        Ok(address.set(registry::variable(symbol)?.address)?)
    }

    fn cudaGetSymbolSize(size: Out<usize>, symbol: Address) -> Result {
        Ok(size.set(registry::variable(symbol)?.size)?)
    }

    fn cudaPointerGetAttributes(attributes: Out<PointerAttributes13>, address: Address) -> Result {
        const NOT_LOCALIZED: c_int = -1;
        let common = PointerAttributes12::of(address)?;
        Ok(attributes.set(PointerAttributes13 { common, locality_domain: NOT_LOCALIZED, reserved: [0; 7] })?)
    }

    fn ptxgenCudart12PointerGetAttributes(attributes: Out<PointerAttributes12>, address: Address) -> Result {
        Ok(attributes.set(PointerAttributes12::of(address)?)?)
    }

    fn ptxgenCudart12MemAdvise(address: Address, size: usize, advice: c_int, device: Device) -> Result {
        cuMemAdvise_v2(address, size, advice, Location::of_processor(device))
    }

    #[also(ptxgenCudart12MemPrefetchAsync_ptsz, stream)]
    fn ptxgenCudart12MemPrefetchAsync(address: Address, size: usize, device: Device, stream: Stream) -> Result {
        cuMemPrefetchAsync_v2(address, size, Location::of_processor(device), 0, stream)
    }
);

forwards! {
    fn cudaMemGetInfo(free: Out<usize>, total: Out<usize>) => cuMemGetInfo_v2;

    fn cudaHostRegister(address: Address, size: usize, flags: c_uint) => cuMemHostRegister_v2;
    fn cudaHostUnregister(address: Address) => cuMemHostUnregister;
    fn cudaHostGetDevicePointer(result: Out<Address>, host: Address, flags: c_uint) => cuMemHostGetDevicePointer_v2;
    fn cudaHostGetFlags(flags: Out<c_uint>, host: Address) => cuMemHostGetFlags;

    fn cudaMallocManaged(result: Out<Address>, size: usize, flags: c_uint) => cuMemAllocManaged;
    #[also(cudaMemAdvise_v2)]
    fn cudaMemAdvise(address: Address, size: usize, advice: c_int, location: Location) => cuMemAdvise_v2;
    #[also(cudaMemPrefetchAsync_ptsz, stream)]
    #[also(cudaMemPrefetchAsync_v2)]
    #[also(cudaMemPrefetchAsync_v2_ptsz, stream)]
    fn cudaMemPrefetchAsync(address: Address, size: usize, location: Location, flags: c_uint, stream: Stream)
        => cuMemPrefetchAsync_v2;
    fn cudaMemRangeGetAttribute(value: Out<c_void>, room: usize, attribute: c_int, address: Address, size: usize)
        => cuMemRangeGetAttribute;
    fn cudaMemRangeGetAttributes(
        values: In<Address>,
        rooms: In<usize>,
        attributes: In<c_int>,
        count: usize,
        address: Address,
        size: usize,
    ) => cuMemRangeGetAttributes;

    fn cudaDeviceGetDefaultMemPool(pool: Out<Pool>, device: Device) => cuDeviceGetDefaultMemPool;
    fn cudaDeviceGetMemPool(pool: Out<Pool>, device: Device) => cuDeviceGetMemPool;
    fn cudaDeviceSetMemPool(device: Device, pool: Pool) => cuDeviceSetMemPool;
    fn cudaMemGetDefaultMemPool(pool: Out<Pool>, location: In<Location>, kind: c_int) => cuMemGetDefaultMemPool;
    fn cudaMemGetMemPool(pool: Out<Pool>, location: In<Location>, kind: c_int) => cuMemGetMemPool;
    fn cudaMemSetMemPool(location: In<Location>, kind: c_int, pool: Pool) => cuMemSetMemPool;
    fn cudaMemPoolCreate(pool: Out<Pool>, properties: In<c_void>) => cuMemPoolCreate;
    fn cudaMemPoolDestroy(pool: Pool) => cuMemPoolDestroy;
    fn cudaMemPoolTrimTo(pool: Pool, bytes_to_keep: usize) => cuMemPoolTrimTo;
    fn cudaMemPoolGetAttribute(pool: Pool, attribute: c_int, value: Out<c_void>) => cuMemPoolGetAttribute;
    fn cudaMemPoolSetAttribute(pool: Pool, attribute: c_int, value: In<c_void>) => cuMemPoolSetAttribute;
    fn cudaMemPoolGetAccess(flags: Out<c_int>, pool: Pool, location: In<Location>) => cuMemPoolGetAccess;
    fn cudaMemPoolSetAccess(pool: Pool, descriptions: In<c_void>, count: usize) => cuMemPoolSetAccess;
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn pointer_attributes_have_the_layouts_of_the_headers() {
        assert_eq!(size_of::<PointerAttributes12>(), 24);
        assert_eq!(offset_of!(PointerAttributes12, on_host), 16);
        assert_eq!(size_of::<PointerAttributes13>(), 88);
        assert_eq!(offset_of!(PointerAttributes13, reserved), 32);
    }
}
