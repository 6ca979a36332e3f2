//! Starting the driver, and what it says of its one device.

use ptxgen_dropin::c::{Out, Text};

use super::require_device;
use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::{self, gpu, lock};

export!(
    fn cuInit(flags: u32) -> Status {
        require(flags == 0)?;
        driver::initialise()
    }

    fn cuDriverGetVersion(version: Out<i32>) -> Status {
        Ok(version.set(gpu::DRIVER_VERSION)?)
    }

    fn cuDeviceGetCount(count: Out<i32>) -> Status {
        drop(lock()?);
        Ok(count.set(1)?)
    }

    fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
        drop(lock()?);
        require_device(ordinal)?;
        Ok(device.set(0)?)
    }

    fn cuDeviceGetName(name: Out<u8>, room: i32, device: i32) -> Status {
        let gpu = lock()?.session.settings.gpu;
        require_device(device)?;
        require(room > 0)?;
        Ok(name.set_text(&gpu::name(gpu), room as usize).map(drop)?)
    }

    #[also = "cuDeviceGetUuid"]
    fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) -> Status {
        require_device(device)?;
        Ok(uuid.set(gpu::UUID)?)
    }

    fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) -> Status {
        let limit = lock()?.session.settings.memory_limit;
        require_device(device)?;
        Ok(bytes.set(limit)?)
    }

    fn cuDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) -> Status {
        let gpu = lock()?.session.settings.gpu;
        require_device(device)?;
        Ok(value.set(gpu::attribute(gpu, attribute).ok_or(Code::INVALID_VALUE)?)?)
    }

    fn cuDeviceComputeCapability(major: Out<i32>, minor: Out<i32>, device: i32) -> Status {
        let number = i32::from(lock()?.session.settings.gpu.number());
        require_device(device)?;
        major.set(number / 10)?;
        Ok(minor.set(number % 10)?)
    }

    fn cuDeviceGetPCIBusId(text: Out<u8>, room: i32, device: i32) -> Status {
        require_device(device)?;
        require(room > 0)?;
        Ok(text.set_text(gpu::PCI_BUS_ID, room as usize).map(drop)?)
    }

    /// The domain and the function may be left out.
    fn cuDeviceGetByPCIBusId(device: Out<i32>, text: Text) -> Status {
        let text = text.get()?;
        if !text.contains(':') || !gpu::PCI_BUS_ID.contains(&text) {
            return Err(Code::INVALID_DEVICE);
        }
        Ok(device.set(0)?)
    }

    /// No device is its own peer.
    fn cuDeviceCanAccessPeer(answer: Out<i32>, device: i32, peer: i32) -> Status {
        require_device(device)?;
        require_device(peer)?;
        Ok(answer.set(0)?)
    }

    fn cuDeviceGetP2PAttribute(_value: Out<i32>, _attribute: i32, _source: i32, _destination: i32) -> Status {
        Err(Code::INVALID_DEVICE)
    }

    /// With no profiler attached, these do nothing on a GPU either.
    #[also = "cuProfilerStop"]
    fn cuProfilerStart() -> Status {
        lock()?.any_context().map(drop)
    }
);
