//! The plain types that several parts of the runtime share. Each has the layout of the C type that it names.

use std::ffi::c_int;

/// `CUDART_VERSION` of the newest release of CUDA 12 whose headers the exports follow.
pub(crate) const VERSION_12: c_int = 12090;

/// The same for CUDA 13.
pub(crate) const VERSION_13: c_int = 13050;

/// An ordinal of the runtime, which is also the driver's `CUdevice`.
pub(crate) type Device = c_int;

/// The only device.
pub(crate) const DEVICE: Device = 0;

/// An address on the host or the device. The runtime passes it on, and never reads through it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Address(pub(crate) usize);

impl Address {
    pub(crate) const NULL: Self = Self(0);

    /// The driver checks the result against its allocations.
    pub(crate) fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

/// An object of the driver, which checks it at each use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl Handle {
    pub(crate) const NULL: Self = Self(0);
}

pub(crate) type Array = Handle;
pub(crate) type Context = Handle;
pub(crate) type Event = Handle;
pub(crate) type Graph = Handle;
pub(crate) type GraphExec = Handle;
pub(crate) type Kernel = Handle;
pub(crate) type Library = Handle;
pub(crate) type Node = Handle;
pub(crate) type Pool = Handle;

/// `cudaStream_t`, which is `CUstream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Stream(usize);

impl Stream {
    const DEFAULT: Self = Self(0);
    const PER_THREAD: Self = Self(2);

    /// What the handle means to a program that was built with `--default-stream per-thread`.
    pub(crate) fn or_per_thread(self) -> Self {
        if self == Self::DEFAULT { Self::PER_THREAD } else { self }
    }
}

/// Where a copy or a memset is queued.
#[derive(Clone, Copy)]
pub(crate) enum Queue {
    /// A synchronous call, on the legacy default stream.
    Legacy,
    /// A synchronous call, on the default stream of this thread.
    PerThread,
    Async(Stream),
}

/// `dim3`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Dim3 {
    pub(crate) x: u32,
    pub(crate) y: u32,
    pub(crate) z: u32,
}

/// `cudaExtent`. For linear memory the width is in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Extent {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) depth: usize,
}

impl Extent {
    pub(crate) fn is_empty(self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }
}

/// `cudaPitchedPtr`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct PitchedPtr {
    pub(crate) address: Address,
    pub(crate) pitch: usize,
    pub(crate) width: usize,
    /// The rows from one slice to the next.
    pub(crate) height: usize,
}

/// `cudaMemLocation`, which is `CUmemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Location {
    kind: c_int,
    id: c_int,
}

impl Location {
    /// From the way that CUDA 12 names a processor: an ordinal, or `cudaCpuDeviceId`.
    pub(crate) fn of_processor(device: Device) -> Self {
        const CPU_DEVICE_ID: Device = -1;
        const TYPE_DEVICE: c_int = 1;
        const TYPE_HOST: c_int = 2;
        match device {
            CPU_DEVICE_ID => Self { kind: TYPE_HOST, id: 0 },
            id => Self { kind: TYPE_DEVICE, id },
        }
    }
}
