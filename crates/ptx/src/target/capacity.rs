//! What a launch may ask of each GPU.
//!
//! The figures are from the tables of compute capabilities in NVIDIA's CUDA Programming Guide. The unit of shared memory
//! is from the PTX ISA, under `%total_smem_size`. A GPU that they do not list has the figures of its family.

use super::Gpu;

/// The limits of one GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub block_threads: u32,
    /// Threads along each axis of a block.
    pub block: [u32; 3],
    /// Blocks along each axis of a grid.
    pub grid: [u32; 3],
    /// With the sizes that are not portable.
    pub cluster_blocks: u32,
    /// Static and dynamic shared memory of one block, for a kernel that opts in to the most.
    pub shared_bytes: u64,
    /// A block gets shared memory in multiples of this.
    pub shared_unit: u64,
    /// Warps that one multiprocessor holds.
    pub resident_warps: u32,
    /// Blocks that it holds.
    pub resident_blocks: u32,
    /// The shared memory that the system takes of it for each block.
    pub reserved_shared_bytes: u64,
    /// The columns of a block's tensor memory, on a GPU that has one.
    pub tensor_columns: u32,
}

impl Gpu {
    /// What a launch may ask of this GPU.
    pub fn capacity(self) -> Capacity {
        let (shared_kib, shared_unit, resident_warps) = match self.number() {
            ..12 => (16, 512, 24),
            12..20 => (16, 512, 32),
            20..30 => (48, 128, 48),
            30..70 => (48, 256, 64),
            70..75 => (96, 256, 64),
            75..80 => (64, 256, 32),
            80..86 => (163, 128, 64),
            87 => (163, 128, 48),
            86..90 => (99, 128, 48),
            101 | 110 => (227, 128, 48),
            90..120 => (227, 128, 64),
            120.. => (99, 128, 48),
        };
        let resident_blocks = match self.number() {
            ..30 => 8,
            30..50 | 75..80 | 86..89 => 16,
            89 | 101 | 110 | 120.. => 24,
            _ => 32,
        };
        let block_threads = if self.number() < 20 { 512 } else { 1024 };
        let grid = match self.number() {
            ..20 => [65535, 65535, 1],
            20..30 => [65535; 3],
            30.. => [(1 << 31) - 1, 65535, 65535],
        };
        Capacity {
            block_threads,
            block: [block_threads, block_threads, 64],
            grid,
            cluster_blocks: if self.number() < 90 { 1 } else { 16 },
            shared_bytes: shared_kib << 10,
            shared_unit,
            resident_warps,
            resident_blocks,
            reserved_shared_bytes: if self.number() < 80 { 0 } else { 1024 },
            tensor_columns: if self.number() == 107 { 576 } else { 512 },
        }
    }
}
