//! The limits of this machine. Those of each GPU are in its `Capacity`. `docs/running.md` lists the same figures.

use std::time::Duration;

/// The local variables of one thread, as on a GPU.
pub const LOCAL_BYTES: u64 = 512 << 10;
/// The numbered barriers of a block.
pub const BARRIERS: usize = 16;
/// The threads of a grid, with each block counted in whole warps. Their numbers have 32 bits.
pub const GRID_THREADS: u64 = 1 << 31;
/// The threads that have started and not ended, on all cores together.
pub const RESIDENT_THREADS: u64 = 1 << 19;
/// One buffer or variable. Offsets in it have 32 bits.
pub const ALLOCATION_BYTES: u64 = 4_000_000_000;
/// The buffers whose addresses are known beforehand.
pub const EXTRA_BUFFERS: usize = 8;
/// The registers of all the calls that a thread is in.
pub const REGISTER_BYTES: usize = 2 << 20;
/// Beyond this, `malloc` gives null.
pub const HEAP_BYTES: u64 = 256 << 20;
/// All that one launch prints and traces.
pub const PRINTED_BYTES: u64 = 256 << 20;
/// The faults of one launch, beside the one that ends it.
pub const FAULTS: usize = 20;
/// The time of one launch, unless the device is given another.
pub const TIME: Duration = Duration::from_secs(60);
/// The memory of a device, unless it is given another limit.
pub const MEMORY_BYTES: u64 = 8 << 30;
