//! Numeric limits of PTX, as ptxas 11.8, 12.9 and 13.5 enforce them.

use super::{Cuda, Gpu, PtxVersion, Suffix};

/// Bytes of a kernel's parameters, padding included. The manual says 4096; ptxas takes 256 more.
pub const PARAMETER_BYTES: u64 = 4352;
/// The same from [`LARGE_PARAMETERS_VERSION`] on, for a GPU of at least [`LARGE_PARAMETERS_GPU`].
pub const LARGE_PARAMETER_BYTES: u64 = 32764;
pub const LARGE_PARAMETERS_VERSION: PtxVersion = PtxVersion::new(8, 1);
pub const LARGE_PARAMETERS_GPU: u16 = 70;

/// Threads in a block, on every GPU.
pub const BLOCK_THREADS: u64 = 1024;
/// Bytes of `.const` in one file.
pub const CONSTANT_BYTES: u64 = 65536;
/// Bytes of static `.shared` for one kernel, unless [`shared_bytes`] gives more.
pub const SHARED_BYTES: u64 = 49152;

/// The largest alignment of a parameter that is not a kernel's.
pub const PARAMETER_ALIGNMENT: u64 = 128;
/// The largest alignment of a local variable. More makes ptxas crash.
pub const LOCAL_ALIGNMENT: u64 = 1 << 23;
/// The largest number that `.align` takes.
pub const ALIGNMENT: u64 = 1 << 31;
/// How deep blocks may nest inside the body of a function before the parser runs out of stack.
pub const BLOCK_DEPTH: usize = 1663;
/// The first GPU for which no release assembles 32-bit addresses.
pub const FIRST_GPU_WITHOUT_32_BITS: u16 = 90;

/// The most bytes that a kernel's parameters may take.
pub fn parameter_bytes(gpu: Gpu, version: PtxVersion) -> u64 {
    if gpu.number() >= LARGE_PARAMETERS_GPU && version >= LARGE_PARAMETERS_VERSION {
        LARGE_PARAMETER_BYTES
    } else {
        PARAMETER_BYTES
    }
}

/// The address of a kernel's parameters in their constant bank, where ptxas aligns that address and not the offset.
/// It shows only for a parameter that is aligned to more than 16 bytes. `bytes` is the size of all of them.
pub fn parameter_base(gpu: Gpu, bytes: u64) -> u64 {
    match gpu.number() {
        70..90 if bytes <= PARAMETER_BYTES => 0x160,
        90..100 => 0x210,
        _ => 0,
    }
}

/// The most bytes of static shared memory that a kernel may use.
pub fn shared_bytes(cuda: Cuda, gpu: Gpu) -> u64 {
    match (cuda.release().large_static_shared && gpu.suffix() == Suffix::Architecture, gpu.number()) {
        (false, _) => SHARED_BYTES,
        (true, 120..) => 101_376,
        (true, _) => 232_448,
    }
}
