//! What a launch may ask for. `docs/running.md` lists the same figures.

use std::time::Duration;

pub(super) use crate::target::limits::BLOCK_THREADS;

// What the most capable GPU takes, by the tables of compute capabilities in NVIDIA's CUDA Programming Guide.
pub(super) const BLOCK: [u32; 3] = [1024, 1024, 64];
pub(super) const GRID: [u32; 3] = [(1 << 31) - 1, 65535, 65535];
pub(super) const CLUSTER_BLOCKS: u64 = 16;
pub(super) const SHARED_BYTES: u64 = 227 << 10;
pub(super) const LOCAL_BYTES: u64 = 512 << 10;
pub(super) const BARRIERS: usize = 16;

/// The threads of a grid, with each block counted in whole warps. Their numbers have 32 bits.
pub(super) const GRID_THREADS: u64 = 1 << 31;
/// The threads that have started and not ended, on all cores together.
pub(super) const RESIDENT_THREADS: u64 = 1 << 19;
/// One buffer or variable. Offsets in it have 32 bits.
pub(super) const ALLOCATION_BYTES: u64 = 4_000_000_000;
/// The buffers that no parameter points to.
pub(crate) const EXTRA_BUFFERS: usize = 8;
/// The registers of all the calls that a thread is in.
pub(super) const REGISTER_BYTES: usize = 2 << 20;
/// Beyond this, `malloc` gives null.
pub(super) const HEAP_BYTES: u64 = 256 << 20;
/// All that a kernel prints.
pub(super) const PRINTED_BYTES: u64 = 256 << 20;
/// The findings of one run, beside the one that ends it.
pub(super) const FINDINGS: usize = 20;

pub(crate) const TIME: Duration = Duration::from_secs(60);
