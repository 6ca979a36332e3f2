//! What a program asks about a kernel: its attributes, its parameters and its occupancy.

use std::ffi::c_char;

use ptxgen_dropin::c::{In, Out};

use super::launch::Config;
use super::require_device;
use crate::call::export;
use crate::code::{Code, Status, require};
use crate::driver::{gpu, lock};
use crate::handle::Handle;

/// `CU_FUNCTION_LOADING_STATE_LOADED`.
const LOADED: i32 = 1;

/// From the threads of a block to its dynamic shared memory.
type SharedForBlock = Option<extern "C" fn(i32) -> u64>;

fn resident_blocks(function: Handle, threads: u32, shared_bytes: u64) -> Status<u32> {
    let driver = lock()?;
    Ok(driver.resident_blocks(driver.functions.get(function)?, threads, shared_bytes))
}

export!(
    fn cuFuncGetAttribute(value: Out<i32>, attribute: i32, function: Handle) -> Status {
        Ok(value.require()?.set(lock()?.function_attribute(function, attribute)?)?)
    }

    fn cuKernelGetAttribute(value: Out<i32>, attribute: i32, kernel: Handle, device: i32) -> Status {
        require_device(device)?;
        cuFuncGetAttribute(value, attribute, kernel)
    }

    fn cuFuncSetAttribute(function: Handle, attribute: i32, value: i32) -> Status {
        lock()?.set_function_attribute(function, attribute, value)
    }

    fn cuKernelSetAttribute(attribute: i32, value: i32, kernel: Handle, device: i32) -> Status {
        require_device(device)?;
        cuFuncSetAttribute(kernel, attribute, value)
    }

    /// Either is a preference, which a GPU is free to ignore too.
    #[also = "cuFuncSetSharedMemConfig"]
    #[also = "cuKernelSetCacheConfig"]
    fn cuFuncSetCacheConfig(function: Handle, config: i32) -> Status {
        lock()?.functions.get(function)?;
        require((0..=3).contains(&config))
    }

    fn cuKernelGetFunction(function: Out<Handle>, kernel: Handle) -> Status {
        lock()?.functions.get(kernel)?;
        Ok(function.set(kernel)?)
    }

    #[also = "cuKernelGetLibrary"]
    fn cuFuncGetModule(module: Out<Handle>, function: Handle) -> Status {
        Ok(module.set(lock()?.functions.get(function)?.module)?)
    }

    #[also = "cuKernelGetName"]
    fn cuFuncGetName(name: Out<*const c_char>, function: Handle) -> Status {
        Ok(name.set(lock()?.functions.get(function)?.c_name.as_ptr())?)
    }

    #[also = "cuKernelGetParamCount"]
    fn cuFuncGetParamCount(function: Handle, count: Out<usize>) -> Status {
        Ok(count.set(lock()?.functions.get(function)?.kernel.parameters().len())?)
    }

    #[also = "cuKernelGetParamInfo"]
    fn cuFuncGetParamInfo(function: Handle, index: usize, offset: Out<u64>, bytes: Out<u64>) -> Status {
        let driver = lock()?;
        let (start, size) = driver.functions.get(function)?.parameter_layout().nth(index).ok_or(Code::INVALID_VALUE)?;
        bytes.offer(size);
        Ok(offset.set(start)?)
    }

    fn cuFuncIsLoaded(state: Out<i32>, function: Handle) -> Status {
        cuFuncLoad(function)?;
        Ok(state.set(LOADED)?)
    }

    fn cuFuncLoad(function: Handle) -> Status {
        let mut driver = lock()?;
        let module = driver.functions.get(function)?.module;
        driver.load(module).map(drop)
    }

    /// The flags are about a cache.
    #[also = "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"]
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<u32>,
        function: Handle,
        threads: i32,
        shared_bytes: u64,
    ) -> Status {
        require(threads > 0)?;
        Ok(blocks.set(resident_blocks(function, threads as u32, shared_bytes)?)?)
    }

    /// Of the blocks that keep the most threads resident, the largest.
    #[also = "cuOccupancyMaxPotentialBlockSizeWithFlags"]
    fn cuOccupancyMaxPotentialBlockSize(
        grid: Out<u32>,
        block: Out<u32>,
        function: Handle,
        shared_for_block: SharedForBlock,
        shared_bytes: u64,
        limit: i32,
    ) -> Status {
        require(limit >= 0)?;
        let driver = lock()?;
        let most = driver.most_threads(driver.functions.get(function)?);
        let most = if limit == 0 { most } else { most.min(limit as u32) };
        drop(driver);
        let (mut best_threads, mut best_blocks) = (0, 0);
        for warps in (1..=most.div_ceil(gpu::WARP_THREADS)).rev() {
            let threads = most.min(warps * gpu::WARP_THREADS);
            let shared_bytes = shared_for_block.map_or(shared_bytes, |shared| shared(threads as i32));
            let blocks = resident_blocks(function, threads, shared_bytes)?;
            if threads * blocks > best_threads * best_blocks {
                (best_threads, best_blocks) = (threads, blocks);
            }
        }
        grid.set(best_blocks * gpu::MULTIPROCESSORS)?;
        Ok(block.set(best_threads)?)
    }

    fn cuOccupancyAvailableDynamicSMemPerBlock(bytes: Out<u64>, function: Handle, blocks: i32, threads: i32) -> Status {
        require(blocks > 0 && threads > 0)?;
        let driver = lock()?;
        let function = driver.functions.get(function)?;
        let fits = |shared: &u64| driver.resident_blocks(function, threads as u32, *shared) >= blocks as u32;
        let sizes = Vec::from_iter(0..=function.most_dynamic_shared_bytes());
        Ok(bytes.set(*sizes[..sizes.partition_point(fits)].last().ok_or(Code::INVALID_VALUE)?)?)
    }

    fn cuOccupancyMaxPotentialClusterSize(blocks: Out<u32>, function: Handle, config: In<Config>) -> Status {
        let shape = config.get()?.read()?.shape;
        let resident =
            resident_blocks(function, shape.block.into_iter().fold(1, u32::saturating_mul), shape.shared.into())?;
        let driver = lock()?;
        let function = driver.functions.get(function)?;
        let most = function.cluster().map_or(driver.most_cluster_blocks(function), |sizes| sizes.iter().product());
        Ok(blocks.set(most.min(resident * gpu::MULTIPROCESSORS))?)
    }

    fn cuOccupancyMaxActiveClusters(clusters: Out<u32>, function: Handle, config: In<Config>) -> Status {
        let shape = config.get()?.read()?.shape;
        let volume = |sizes: [u32; 3]| sizes.into_iter().fold(1, u32::saturating_mul);
        let resident = resident_blocks(function, volume(shape.block), shape.shared.into())?;
        let driver = lock()?;
        let function = driver.functions.get(function)?;
        let blocks = shape.cluster.or(function.cluster()).map(volume);
        let blocks = blocks.filter(|blocks| (1..=driver.most_cluster_blocks(function)).contains(blocks));
        Ok(clusters.set(resident * gpu::MULTIPROCESSORS / blocks.ok_or(Code::INVALID_CLUSTER_SIZE)?)?)
    }
);
