//! The GPU that a program sees: the limits of its architecture, and a small number of multiprocessors.

use ptxgen_ptx::target::Gpu;

/// As CUDA writes 13.5, the newest release whose PTX ptxgen reads.
pub(crate) const DRIVER_VERSION: i32 = 13050;
/// Programs size their grids by it, so more would only cost time.
pub(crate) const MULTIPROCESSORS: u32 = 8;
/// The shared memory that a block gets without asking for more.
pub(crate) const DEFAULT_SHARED_BYTES: u64 = 48 << 10;
pub(crate) const REGISTERS_PER_MULTIPROCESSOR: u32 = 64 << 10;
pub(crate) const WARP_THREADS: u32 = 32;
/// The blocks of a cluster, unless a kernel allows sizes that are not portable.
pub(crate) const PORTABLE_CLUSTER_BLOCKS: u32 = 8;
pub(crate) const PITCH_ALIGNMENT: u64 = 512;
pub(crate) const TEXTURE_PITCH_ALIGNMENT: u64 = 32;
pub(crate) const PCI_BUS_ID: &str = "0000:01:00.0";
pub(crate) const UUID: [u8; 16] = *b"ptxgen CPU GPU 0";
/// The last `CUdevice_attribute` of that release.
const LAST_ATTRIBUTE: i32 = 161;

/// The largest textures and surfaces, in texels, as the CUDA Programming Guide has them for current GPUs.
pub(crate) mod texture_limits {
    pub(crate) const FLAT: [u64; 3] = [131_072, 65_536, 0];
    pub(crate) const VOLUME: [u64; 3] = [16_384; 3];
    pub(crate) const DEEP_VOLUME: [u64; 3] = [8192, 8192, 32_768];
    pub(crate) const LAYERED: [u64; 3] = [32_768, 32_768, 2048];
    pub(crate) const LINEAR: u64 = 1 << 28;
    /// The width, the height, and the pitch in bytes.
    pub(crate) const PITCHED: [u64; 3] = [131_072, 65_000, 2_097_120];
    /// What linear or pitched memory must be aligned to. Every buffer is.
    pub(crate) const BASE_ALIGNMENT: u64 = 256;
}

/// The value of one of the attributes that start with `MAXIMUM_TEXTURE` or `MAXIMUM_SURFACE`.
fn texture_attribute(number: i32) -> Option<u64> {
    use texture_limits::{DEEP_VOLUME, FLAT, LAYERED, LINEAR, PITCHED, VOLUME};
    let from = |first: i32, limits: [u64; 3]| limits[(number - first) as usize];
    Some(match number {
        21 => FLAT[0],                                                 // TEXTURE1D
        22..=23 => from(22, FLAT),                                     // TEXTURE2D
        24..=26 | 58..=60 => VOLUME[0],                                // TEXTURE3D, SURFACE3D
        47..=49 => from(47, DEEP_VOLUME),                              // TEXTURE3D_ALTERNATE
        56..=57 => from(56, FLAT),                                     // SURFACE2D
        69 => LINEAR,                                                  // TEXTURE1D_LINEAR
        70..=72 => from(70, PITCHED),                                  // TEXTURE2D_LINEAR
        29 | 43 | 62 | 65 => LAYERED[2],                               // LAYERED_LAYERS
        54 | 68 => LAYERED[2] / 6 * 6,                                 // CUBEMAP_LAYERED_LAYERS
        27 | 28 | 42 | 45 | 46 | 52 | 53 | 73 | 74 | 77 => LAYERED[0], // The other sizes of textures
        55 | 61 | 63 | 64 | 66 | 67 => LAYERED[0],                     // The other sizes of surfaces
        _ => return None,
    })
}

pub(crate) fn name(gpu: Gpu) -> String {
    format!("ptxgen sm_{}", gpu.number())
}

pub(crate) fn shared_bytes_per_multiprocessor(gpu: Gpu) -> u64 {
    let capacity = gpu.capacity();
    capacity.shared_bytes + capacity.reserved_shared_bytes
}

/// How many blocks one multiprocessor holds, as far as their threads and their shared memory decide.
pub(crate) fn resident_blocks(gpu: Gpu, threads: u32, shared_bytes: u64) -> u32 {
    let capacity = gpu.capacity();
    if threads > capacity.block_threads || shared_bytes > capacity.shared_bytes {
        return 0;
    }
    let taken = (shared_bytes + capacity.reserved_shared_bytes).next_multiple_of(capacity.shared_unit);
    let by_shared = shared_bytes_per_multiprocessor(gpu).checked_div(taken).unwrap_or(u32::MAX.into()) as u32;
    let by_warps = capacity.resident_warps / threads.div_ceil(WARP_THREADS).max(1);
    capacity.resident_blocks.min(by_warps).min(by_shared)
}

/// The value of a `CUdevice_attribute`. What the device lacks has 0.
pub(crate) fn attribute(gpu: Gpu, number: i32) -> Option<i32> {
    let capacity = gpu.capacity();
    let value: u64 = match number {
        1 => capacity.block_threads.into(),                    // MAX_THREADS_PER_BLOCK
        2..=4 => capacity.block[number as usize - 2].into(),   // MAX_BLOCK_DIM_X to _Z
        5..=7 => capacity.grid[number as usize - 5].into(),    // MAX_GRID_DIM_X to _Z
        8 => DEFAULT_SHARED_BYTES.min(capacity.shared_bytes),  // MAX_SHARED_MEMORY_PER_BLOCK
        9 => 64 << 10,                                         // TOTAL_CONSTANT_MEMORY
        10 => WARP_THREADS.into(),                             // WARP_SIZE
        11 => i32::MAX as u64,                                 // MAX_PITCH
        12 | 82 => REGISTERS_PER_MULTIPROCESSOR.into(),        // MAX_REGISTERS_PER_BLOCK, _PER_MULTIPROCESSOR
        13 | 36 => 1_000_000,                                  // CLOCK_RATE, MEMORY_CLOCK_RATE
        14 | 30 => PITCH_ALIGNMENT,                            // TEXTURE_ALIGNMENT, SURFACE_ALIGNMENT
        15 | 31 => 1,                                          // GPU_OVERLAP, CONCURRENT_KERNELS
        16 => MULTIPROCESSORS.into(),                          // MULTIPROCESSOR_COUNT
        19 | 99 => 1,                                          // CAN_MAP_HOST_MEMORY, HOST_REGISTER_SUPPORTED
        33 => 1,                                               // PCI_BUS_ID
        37 => 256,                                             // GLOBAL_MEMORY_BUS_WIDTH
        38 => 4 << 20,                                         // L2_CACHE_SIZE
        39 => (capacity.resident_warps * WARP_THREADS).into(), // MAX_THREADS_PER_MULTIPROCESSOR
        40 => 2,                                               // ASYNC_ENGINE_COUNT
        41 => 1,                                               // UNIFIED_ADDRESSING
        51 => TEXTURE_PITCH_ALIGNMENT,                         // TEXTURE_PITCH_ALIGNMENT
        75 => (gpu.number() / 10).into(),                      // COMPUTE_CAPABILITY_MAJOR
        76 => (gpu.number() % 10).into(),                      // COMPUTE_CAPABILITY_MINOR
        78 => 1,                                               // STREAM_PRIORITIES_SUPPORTED
        79 | 80 => 1,                                          // GLOBAL_L1_CACHE_SUPPORTED, LOCAL_L1_CACHE_SUPPORTED
        81 => shared_bytes_per_multiprocessor(gpu),            // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        83 | 89 => 1,                                          // MANAGED_MEMORY, CONCURRENT_MANAGED_ACCESS
        87 => 2,                                               // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
        90 => 1,                                               // COMPUTE_PREEMPTION_SUPPORTED
        95 => 1,                                               // COOPERATIVE_LAUNCH
        97 => capacity.shared_bytes,                           // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        102 => 1,                                              // VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
        106 => capacity.resident_blocks.into(),                // MAX_BLOCKS_PER_MULTIPROCESSOR
        111 => capacity.reserved_shared_bytes,                 // RESERVED_SHARED_MEMORY_PER_BLOCK
        115 => 1,                                              // MEMORY_POOLS_SUPPORTED
        120 => (capacity.cluster_blocks > 1).into(),           // CLUSTER_LAUNCH
        122 | 123 => 1,                                        // CAN_USE_64_BIT_STREAM_MEM_OPS, _WAIT_VALUE_NOR
        126 => 1,                                              // MEM_SYNC_DOMAIN_COUNT
        127 => (gpu.number() >= 90).into(),                    // TENSOR_MAP_ACCESS_SUPPORTED
        131 | 134 => return Some(-1),                          // NUMA_ID, HOST_NUMA_ID
        ..=0 => return None,
        _ if number <= LAST_ATTRIBUTE => texture_attribute(number).unwrap_or(0),
        _ => return None,
    };
    Some(value as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_limited_by_their_count_their_warps_and_their_shared_memory() {
        let a100 = "sm_80".parse().unwrap();
        assert_eq!(resident_blocks(a100, 32, 0), 32);
        assert_eq!(resident_blocks(a100, 257, 0), 7);
        assert_eq!(resident_blocks(a100, 128, 48 << 10), 3);
        assert_eq!(resident_blocks(a100, 128, 163 << 10), 1);
        assert_eq!(resident_blocks(a100, 1025, 0), 0);
    }
}
