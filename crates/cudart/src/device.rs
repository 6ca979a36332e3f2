//! Versions, and the device as a whole: choosing it, its attributes, flags and limits, waiting for it and resetting it.

use std::ffi::{c_int, c_uint, c_void};

use ptxgen_dropin::c::{In, Out, Text};

use crate::context::{self, check_device};
use crate::driver::query;
use crate::error::{Error, Result};
use crate::types::{DEVICE, Device, VERSION_12, VERSION_13};
use crate::{last_error, registry};

driver_functions! {
    fn cuDriverGetVersion(version: &mut c_int);
    fn cuDeviceGetCount(count: Out<c_int>);
    fn cuDeviceGetAttribute(value: Out<c_int>, attribute: c_int, device: Device);
    fn cuDevicePrimaryCtxSetFlags_v2(device: Device, flags: c_uint);
    fn cuCtxGetFlags(flags: &mut c_uint);
    fn cuCtxSynchronize();
}

/// `cudaDeviceMapHost`. With unified addresses it is always on, and the driver does not take it for a primary context.
const MAP_HOST: c_uint = 8;

/// `cudaInitDeviceFlagsAreValid`.
const FLAGS_ARE_VALID: c_uint = 1;

pub(crate) fn driver_version() -> Result<c_int> {
    query(cuDriverGetVersion)
}

fn set_flags(flags: c_uint) -> Result {
    cuDevicePrimaryCtxSetFlags_v2(DEVICE, flags & !MAP_HOST)
}

exports_without_context!(
    fn cudaRuntimeGetVersion(version: Out<c_int>) -> Result {
        Ok(version.set(VERSION_13)?)
    }

    fn ptxgenCudart12RuntimeGetVersion(version: Out<c_int>) -> Result {
        Ok(version.set(VERSION_12)?)
    }

    /// Zero stands for no driver.
    fn cudaDriverGetVersion(version: Out<c_int>) -> Result {
        Ok(version.set(driver_version().unwrap_or(0))?)
    }

    fn cudaGetDeviceCount(count: Out<c_int>) -> Result {
        count.set(0)?;
        context::initialize()?;
        cuDeviceGetCount(count)
    }

    fn cudaGetDevice(device: Out<Device>) -> Result {
        context::initialize()?;
        Ok(device.set(DEVICE)?)
    }

    /// The only device is the best match.
    fn cudaChooseDevice(device: Out<Device>, wanted: In<u8>) -> Result {
        wanted.get()?;
        context::initialize()?;
        Ok(device.set(DEVICE)?)
    }

    fn cudaSetDevice(device: Device) -> Result {
        check_device(device)?;
        context::enter_primary().map(drop)
    }

    fn cudaSetValidDevices(devices: In<Device>, length: c_int) -> Result {
        let length = usize::try_from(length).map_err(|_| Error::INVALID_VALUE)?;
        devices.to_vec(length)?.into_iter().try_for_each(check_device)
    }

    fn cudaInitDevice(device: Device, device_flags: c_uint, flags: c_uint) -> Result {
        check_device(device)?;
        match flags {
            0 => {}
            FLAGS_ARE_VALID => set_flags(device_flags)?,
            _ => return Err(Error::INVALID_VALUE),
        }
        context::retain_primary().map(drop)
    }

    fn cudaSetDeviceFlags(flags: c_uint) -> Result {
        context::initialize()?;
        set_flags(flags)
    }

    fn cudaDeviceGetAttribute(value: Out<c_int>, attribute: c_int, device: Device) -> Result {
        check_device(device)?;
        cuDeviceGetAttribute(value, attribute, device)
    }

    #[also(cudaThreadExit)]
    fn cudaDeviceReset() -> Result {
        context::reset_primary()?;
        last_error::clear_sticky();
        registry::rebind_managed_variables()
    }

    /// A device is not its own peer, and there is no other.
    fn cudaDeviceEnablePeerAccess(_peer: Device, _flags: c_uint) -> Result {
        Err(Error::INVALID_DEVICE)
    }

    fn cudaDeviceDisablePeerAccess(_peer: Device) -> Result {
        Err(Error::INVALID_DEVICE)
    }

    /// Every device that CUDA 12 supports has the host's `double`, so there is nothing to convert.
    #[also(cudaSetDoubleForHost)]
    fn cudaSetDoubleForDevice(_value: Out<f64>) -> Result {
        Ok(())
    }
);

exports!(
    #[also(cudaThreadSynchronize)]
    fn cudaDeviceSynchronize() -> Result {
        cuCtxSynchronize()?;
        // The program may have replaced a broken context through the driver.
        last_error::clear_sticky();
        Ok(())
    }

    fn cudaGetDeviceFlags(flags: Out<c_uint>) -> Result {
        Ok(flags.set(query(cuCtxGetFlags)? | MAP_HOST)?)
    }
);

forwards! {
    #[also(cudaThreadGetLimit)]
    fn cudaDeviceGetLimit(value: Out<usize>, limit: c_int) => cuCtxGetLimit;
    #[also(cudaThreadSetLimit)]
    fn cudaDeviceSetLimit(limit: c_int, value: usize) => cuCtxSetLimit;
    #[also(cudaThreadGetCacheConfig)]
    fn cudaDeviceGetCacheConfig(config: Out<c_int>) => cuCtxGetCacheConfig;
    #[also(cudaThreadSetCacheConfig)]
    fn cudaDeviceSetCacheConfig(config: c_int) => cuCtxSetCacheConfig;
    fn cudaDeviceGetSharedMemConfig(config: Out<c_int>) => cuCtxGetSharedMemConfig;
    fn cudaDeviceSetSharedMemConfig(config: c_int) => cuCtxSetSharedMemConfig;
    fn cudaDeviceGetStreamPriorityRange(least: Out<c_int>, greatest: Out<c_int>) => cuCtxGetStreamPriorityRange;
    fn cudaCtxResetPersistingL2Cache() => cuCtxResetPersistingL2Cache;

    fn cudaDeviceGetByPCIBusId(device: Out<Device>, bus_id: Text) => cuDeviceGetByPCIBusId;
    fn cudaDeviceGetPCIBusId(bus_id: Out<c_void>, room: c_int, device: Device) => cuDeviceGetPCIBusId;
    fn cudaDeviceCanAccessPeer(can_access: Out<c_int>, device: Device, peer: Device) => cuDeviceCanAccessPeer;
    fn cudaDeviceGetP2PAttribute(value: Out<c_int>, attribute: c_int, source: Device, destination: Device)
        => cuDeviceGetP2PAttribute;

    fn cudaProfilerStart() => cuProfilerStart;
    fn cudaProfilerStop() => cuProfilerStop;
}
