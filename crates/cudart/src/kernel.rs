//! Finding a kernel, and asking about it: attributes, parameters and occupancy.

use std::ffi::{c_int, c_uint};

use ptxgen_dropin::c::{In, Out};

use crate::driver::{query, query_attribute};
use crate::error::{Error, Result};
use crate::launch::{DriverConfig, LaunchConfig};
use crate::registry;
use crate::types::{Address, Device, Handle, Kernel};

driver_functions! {
    fn cuKernelGetFunction(function: Out<Handle>, kernel: Kernel);
    fn cuKernelSetAttribute(attribute: c_int, value: c_int, kernel: Kernel, device: Device);
    fn cuFuncGetAttribute(value: &mut c_int, attribute: c_int, kernel: Kernel);
    fn cuFuncSetAttribute(kernel: Kernel, attribute: c_int, value: c_int);
    fn cuFuncSetCacheConfig(kernel: Kernel, config: c_int);
    fn cuFuncSetSharedMemConfig(kernel: Kernel, config: c_int);
    fn cuFuncGetName(name: &mut Address, kernel: Kernel);
    fn cuFuncGetParamInfo(kernel: Kernel, index: usize, offset: Out<usize>, size: Out<usize>);
    fn cuFuncGetParamCount(kernel: Kernel, count: Out<usize>);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<c_int>,
        kernel: Kernel,
        threads: c_int,
        shared_bytes: usize,
        flags: c_uint,
    );
    fn cuOccupancyAvailableDynamicSMemPerBlock(bytes: Out<usize>, kernel: Kernel, blocks: c_int, threads: c_int);
    fn cuOccupancyMaxPotentialClusterSize(size: Out<c_int>, kernel: Kernel, config: &DriverConfig);
    fn cuOccupancyMaxActiveClusters(clusters: Out<c_int>, kernel: Kernel, config: &DriverConfig);
}

/// The `const void *` by which a program names a kernel: its host stub, or a `cudaKernel_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Function(Address);

impl Function {
    /// The name that the program knows a kernel by.
    pub(crate) fn of(kernel: Kernel) -> Self {
        Self(registry::stub(kernel).unwrap_or(Address(kernel.0)))
    }

    /// Loads the kernel if need be.
    pub(crate) fn kernel(self) -> Result<Kernel> {
        if let Some(kernel) = registry::kernel(self.0)? {
            return Ok(kernel);
        }
        // Only the driver knows whether the pointer is one of its handles.
        let kernel = Handle(self.0.0);
        match query(|name| cuFuncGetName(name, kernel)) {
            Ok(_) => Ok(kernel),
            Err(Error::INVALID_VALUE | Error::INVALID_RESOURCE_HANDLE) => Err(Error::INVALID_DEVICE_FUNCTION),
            Err(error) => Err(error),
        }
    }
}

/// `cudaFuncAttributes`. In CUDA 12, the two fields before `reserved` are part of it.
#[derive(Clone, Copy)]
#[repr(C)]
struct Attributes {
    shared_bytes: usize,
    constant_bytes: usize,
    local_bytes: usize,
    max_threads_per_block: c_int,
    registers: c_int,
    ptx_version: c_int,
    binary_version: c_int,
    cache_mode_ca: c_int,
    max_dynamic_shared_bytes: c_int,
    preferred_shared_carveout: c_int,
    cluster_size_must_be_set: c_int,
    required_cluster_width: c_int,
    required_cluster_height: c_int,
    required_cluster_depth: c_int,
    cluster_scheduling_policy: c_int,
    non_portable_cluster_size_allowed: c_int,
    device_node_update_status: c_int,
    shared_memory_mode: c_int,
    reserved: [c_int; 14],
}

/// `CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE`.
const DRIVER_SHARED_MEMORY_MODE: c_int = 17;

impl Attributes {
    /// The numbers are those of `CUfunction_attribute`.
    fn of(kernel: Kernel) -> Result<Self> {
        let int = |attribute| query_attribute(|value| cuFuncGetAttribute(value, attribute, kernel));
        let size = |attribute| int(attribute).map(|bytes| bytes.cast_unsigned() as usize);
        Ok(Self {
            max_threads_per_block: int(0)?,
            shared_bytes: size(1)?,
            constant_bytes: size(2)?,
            local_bytes: size(3)?,
            registers: int(4)?,
            ptx_version: int(5)?,
            binary_version: int(6)?,
            cache_mode_ca: int(7)?,
            max_dynamic_shared_bytes: int(8)?,
            preferred_shared_carveout: int(9)?,
            cluster_size_must_be_set: int(10)?,
            required_cluster_width: int(11)?,
            required_cluster_height: int(12)?,
            required_cluster_depth: int(13)?,
            non_portable_cluster_size_allowed: int(14)?,
            cluster_scheduling_policy: int(15)?,
            device_node_update_status: int(16)?,
            shared_memory_mode: int(DRIVER_SHARED_MEMORY_MODE)?,
            reserved: [0; 14],
        })
    }
}

/// The `CUfunction_attribute` for a `cudaFuncAttribute`. Only one has another number.
fn driver_attribute(attribute: c_int) -> c_int {
    const SHARED_MEMORY_MODE: c_int = 16;
    if attribute == SHARED_MEMORY_MODE { DRIVER_SHARED_MEMORY_MODE } else { attribute }
}

exports!(
    fn cudaGetKernel(kernel: Out<Kernel>, function: Function) -> Result {
        Ok(kernel.set(function.kernel()?)?)
    }

    fn cudaGetFuncBySymbol(handle: Out<Handle>, function: Function) -> Result {
        cuKernelGetFunction(handle, function.kernel()?)
    }

    fn cudaFuncGetAttributes(attributes: Out<Attributes>, function: Function) -> Result {
        Ok(attributes.require()?.set(Attributes::of(function.kernel()?)?)?)
    }

    fn cudaFuncSetAttribute(function: Function, attribute: c_int, value: c_int) -> Result {
        cuFuncSetAttribute(function.kernel()?, driver_attribute(attribute), value)
    }

    fn cudaKernelSetAttributeForDevice(kernel: Kernel, attribute: c_int, value: c_int, device: Device) -> Result {
        cuKernelSetAttribute(driver_attribute(attribute), value, kernel, device)
    }

    fn cudaFuncSetCacheConfig(function: Function, config: c_int) -> Result {
        cuFuncSetCacheConfig(function.kernel()?, config)
    }

    fn cudaFuncSetSharedMemConfig(function: Function, config: c_int) -> Result {
        cuFuncSetSharedMemConfig(function.kernel()?, config)
    }

    fn cudaFuncGetName(name: Out<Address>, function: Function) -> Result {
        let kernel = function.kernel()?;
        Ok(name.set(query(|name| cuFuncGetName(name, kernel))?)?)
    }

    fn cudaFuncGetParamInfo(function: Function, index: usize, offset: Out<usize>, size: Out<usize>) -> Result {
        cuFuncGetParamInfo(function.kernel()?, index, offset, size)
    }

    fn cudaFuncGetParamCount(function: Function, count: Out<usize>) -> Result {
        cuFuncGetParamCount(function.kernel()?, count)
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<c_int>,
        function: Function,
        threads: c_int,
        shared_bytes: usize,
    ) -> Result {
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function.kernel()?, threads, shared_bytes, 0)
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<c_int>,
        function: Function,
        threads: c_int,
        shared_bytes: usize,
        flags: c_uint,
    ) -> Result {
        cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function.kernel()?, threads, shared_bytes, flags)
    }

    fn cudaOccupancyAvailableDynamicSMemPerBlock(
        bytes: Out<usize>,
        function: Function,
        blocks: c_int,
        threads: c_int,
    ) -> Result {
        cuOccupancyAvailableDynamicSMemPerBlock(bytes, function.kernel()?, blocks, threads)
    }

    fn cudaOccupancyMaxPotentialClusterSize(size: Out<c_int>, function: Function, config: In<LaunchConfig>) -> Result {
        cuOccupancyMaxPotentialClusterSize(size, function.kernel()?, &config.get()?.for_driver()?)
    }

    fn cudaOccupancyMaxActiveClusters(clusters: Out<c_int>, function: Function, config: In<LaunchConfig>) -> Result {
        cuOccupancyMaxActiveClusters(clusters, function.kernel()?, &config.get()?.for_driver()?)
    }
);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn attributes_have_the_layout_of_both_releases() {
        assert_eq!(size_of::<Attributes>(), 144);
        assert_eq!(offset_of!(Attributes, max_threads_per_block), 24);
        assert_eq!(offset_of!(Attributes, non_portable_cluster_size_allowed), 72);
    }
}
