//! Launching a kernel, by `<<<...>>>` or by a call.

use std::cell::RefCell;
use std::ffi::c_uint;
use std::mem::ManuallyDrop;

use ptxgen_dropin::c::{In, Out};

use crate::error::{Error, Result};
use crate::kernel::Function;
use crate::properties::{self, Attribute};
use crate::types::{Address, DEVICE, Dim3, Kernel, Stream};

driver_functions! {
    fn cuLaunchKernelEx(config: &DriverConfig, kernel: Kernel, arguments: In<Address>, extra: Address);
    fn cuLaunchCooperativeKernel(
        kernel: Kernel,
        grid_x: c_uint,
        grid_y: c_uint,
        grid_z: c_uint,
        block_x: c_uint,
        block_y: c_uint,
        block_z: c_uint,
        shared_bytes: c_uint,
        stream: Stream,
        arguments: In<Address>,
    );
}

/// `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct LaunchConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: usize,
    stream: Stream,
    /// An array of `cudaLaunchAttribute`, which is `CUlaunchAttribute`.
    attributes: Address,
    attribute_count: c_uint,
}

/// `CUlaunchConfig`.
#[repr(C)]
pub(crate) struct DriverConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: c_uint,
    stream: Stream,
    attributes: Address,
    attribute_count: c_uint,
}

const MAX_THREADS_PER_BLOCK: Attribute = 1;
const MAX_BLOCK_DIM: [Attribute; 3] = [2, 3, 4];
const MAX_GRID_DIM: [Attribute; 3] = [5, 6, 7];

impl LaunchConfig {
    fn new(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Stream) -> Self {
        Self { grid, block, shared_bytes, stream, attributes: Address::NULL, attribute_count: 0 }
    }

    pub(crate) fn for_driver(self) -> Result<DriverConfig> {
        Ok(DriverConfig {
            grid: self.grid,
            block: self.block,
            shared_bytes: self.shared_bytes.try_into().map_err(|_| Error::INVALID_VALUE)?,
            stream: self.stream,
            attributes: self.attributes,
            attribute_count: self.attribute_count,
        })
    }

    fn launch(self, function: Function, arguments: In<Address>) -> Result {
        self.explain(cuLaunchKernelEx(&self.for_driver()?, function.kernel()?, arguments, Address::NULL))
    }

    fn launch_cooperative(self, function: Function, arguments: In<Address>) -> Result {
        let DriverConfig { grid, block, shared_bytes, stream, .. } = self.for_driver()?;
        self.explain(cuLaunchCooperativeKernel(
            function.kernel()?,
            grid.x,
            grid.y,
            grid.z,
            block.x,
            block.y,
            block.z,
            shared_bytes,
            stream,
            arguments,
        ))
    }

    /// The driver has one error for every bad argument of a launch. The runtime has its own for a bad grid or block.
    fn explain(self, result: Result) -> Result {
        let limit = |attribute| properties::attribute(attribute, DEVICE).map(i32::cast_unsigned);
        match result {
            Err(Error::INVALID_VALUE) if !fits(self.grid, self.block, limit)? => Err(Error::INVALID_CONFIGURATION),
            result => result,
        }
    }
}

/// Whether a device with these limits can run such a grid of such blocks.
fn fits(grid: Dim3, block: Dim3, limit: impl Fn(Attribute) -> Result<u32>) -> Result<bool> {
    for (dimensions, attributes) in [(grid, MAX_GRID_DIM), (block, MAX_BLOCK_DIM)] {
        for (size, attribute) in [dimensions.x, dimensions.y, dimensions.z].into_iter().zip(attributes) {
            if size == 0 || size > limit(attribute)? {
                return Ok(false);
            }
        }
    }
    let threads = block.x.saturating_mul(block.y).saturating_mul(block.z);
    Ok(threads <= limit(MAX_THREADS_PER_BLOCK)?)
}

thread_local! {
    /// A stack, because evaluating an argument may launch another kernel. It has no destructor, so that the destructors
    /// of the program can still launch. It holds no memory when it is empty.
    static PENDING: RefCell<ManuallyDrop<Vec<LaunchConfig>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

fn pop_pending() -> Option<LaunchConfig> {
    PENDING.with_borrow_mut(|pending| {
        let config = pending.pop();
        pending.shrink_to_fit();
        config
    })
}

exports_without_context!(
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Stream) -> Result {
        PENDING.with_borrow_mut(|pending| pending.push(LaunchConfig::new(grid, block, shared_bytes, stream)));
        Ok(())
    }

    fn __cudaPopCallConfiguration(
        grid: Out<Dim3>,
        block: Out<Dim3>,
        shared_bytes: Out<usize>,
        stream: Out<Stream>,
    ) -> Result {
        let config = pop_pending().ok_or(Error::MISSING_CONFIGURATION)?;
        grid.set(config.grid)?;
        block.set(config.block)?;
        shared_bytes.set(config.shared_bytes)?;
        Ok(stream.set(config.stream)?)
    }

    /// nvcc's stub asks once, and only passes the answer to `__cudaLaunchKernel`. With the stub's own address for an
    /// answer, each launch of a kernel that cannot be loaded fails with the true reason.
    fn __cudaGetKernel(handle: Out<Function>, function: Function) -> Result {
        Ok(handle.set(function)?)
    }
);

exports!(
    #[also(cudaLaunchKernel_ptsz, stream)]
    #[also(__cudaLaunchKernel)]
    #[also(__cudaLaunchKernel_ptsz, stream)]
    fn cudaLaunchKernel(
        function: Function,
        grid: Dim3,
        block: Dim3,
        arguments: In<Address>,
        shared_bytes: usize,
        stream: Stream,
    ) -> Result {
        LaunchConfig::new(grid, block, shared_bytes, stream).launch(function, arguments)
    }

    #[also(cudaLaunchCooperativeKernel_ptsz, stream)]
    fn cudaLaunchCooperativeKernel(
        function: Function,
        grid: Dim3,
        block: Dim3,
        arguments: In<Address>,
        shared_bytes: usize,
        stream: Stream,
    ) -> Result {
        LaunchConfig::new(grid, block, shared_bytes, stream).launch_cooperative(function, arguments)
    }

    fn cudaLaunchKernelExC(config: In<LaunchConfig>, function: Function, arguments: In<Address>) -> Result {
        config.get()?.launch(function, arguments)
    }

    fn cudaLaunchKernelExC_ptsz(config: In<LaunchConfig>, function: Function, arguments: In<Address>) -> Result {
        let config = config.get()?;
        LaunchConfig { stream: config.stream.or_per_thread(), ..config }.launch(function, arguments)
    }
);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn configurations_have_the_layouts_of_the_headers() {
        assert_eq!(size_of::<LaunchConfig>(), 56);
        assert_eq!(offset_of!(LaunchConfig, stream), 32);
        assert_eq!(size_of::<DriverConfig>(), 56);
        assert_eq!(offset_of!(DriverConfig, stream), 32);
    }

    #[test]
    fn a_shape_fits_within_each_limit() {
        let limits = [0, 1024, 1024, 1024, 64, 0x7fff_ffff, 65535, 65535];
        let dim = |[x, y, z]: [u32; 3]| Dim3 { x, y, z };
        let fits = |grid, block| fits(dim(grid), dim(block), |attribute| Ok(limits[attribute as usize])).unwrap();
        assert!(fits([1 << 20, 65535, 1], [4, 4, 64]));
        assert!(!fits([0, 1, 1], [1, 1, 1]));
        assert!(!fits([1, 65536, 1], [1, 1, 1]));
        assert!(!fits([1, 1, 1], [1, 1, 65]));
        assert!(!fits([1, 1, 1], [32, 33, 1]));
    }
}
