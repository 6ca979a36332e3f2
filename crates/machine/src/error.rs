//! What a device refuses before any thread runs. What a thread does wrong is a [`Fault`](crate::Fault).

use std::fmt;

use ptxgen_ptx::diagnostic::text::{count, symbol};
use ptxgen_ptx::diagnostic::{Diagnostic, Location};
use ptxgen_ptx::target::Gpu;

use crate::limits;
use crate::memory::Extent;
use crate::shape::spell;

/// A level of the hierarchy of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// Its size counts threads.
    Block,
    /// Its size counts blocks.
    Cluster,
    /// Its size counts blocks.
    Grid,
}

impl Level {
    /// What its size counts, in the plural.
    pub fn unit(self) -> &'static str {
        if self == Self::Block { "threads" } else { "blocks" }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Block => "block",
            Self::Cluster => "cluster",
            Self::Grid => "grid",
        })
    }
}

/// An error of the validator, with its line.
pub type LocatedError = (Option<Location>, Diagnostic);

/// Why a module, an allocation or a launch is refused.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("{}", first_error(.0))]
    InvalidPtx(Vec<LocatedError>),
    #[error("ptxgen cannot execute PTX that it has read only in part")]
    PartialPtx,
    #[error("the inputs differ in their `.address_size`")]
    MixedAddressSizes,
    #[error("the module has addresses of {module} bits, and the device of {device}")]
    AddressSize { module: u32, device: u32 },
    #[error("code for {target} does not run on {gpu}")]
    OtherGpu { target: Gpu, gpu: Gpu },

    #[error("there is no kernel to run")]
    NoKernels,
    #[error("there is no kernel `{wanted}`")]
    NoSuchKernel { wanted: String, kernels: Vec<String> },
    #[error("{}", ambiguity(wanted.as_deref(), kernels.len()))]
    AmbiguousKernel { wanted: Option<String>, kernels: Vec<String> },
    #[error("there is no variable {} in global or constant memory", symbol(.0))]
    NoSuchVariable(String),

    #[error("{} requires a {level} of {}, and not {}", symbol(kernel), spell(*required), spell(*given))]
    RequiredSize { kernel: String, level: Level, required: [u32; 3], given: [u32; 3] },
    #[error("{} takes at most {most} {} in a {level}, and not {}", symbol(kernel), level.unit(), spell(*given))]
    KernelLimit { kernel: String, level: Level, most: u64, given: [u32; 3] },
    #[error("{gpu} takes no {level} of {}", spell(*given))]
    GpuLimit { gpu: Gpu, level: Level, given: [u32; 3] },
    #[error("a grid of {} cannot be divided into clusters of {}", spell(*grid), spell(*cluster))]
    UnevenClusters { grid: [u32; 3], cluster: [u32; 3] },
    #[error("{} must be launched in clusters", symbol(kernel))]
    NeedsClusters { kernel: String },
    #[error("a grid of {} with blocks of {} is too large to run on a CPU", spell(*grid), spell(*block))]
    TooManyThreads { grid: [u32; 3], block: [u32; 3] },
    #[error("there is no thread {thread} to trace")]
    NoSuchThread { thread: u64, threads: u64 },
    #[error("a block needs {} of shared memory, and {gpu} has {}", count(*bytes, "byte"), gpu.capacity().shared_bytes)]
    SharedLimit { gpu: Gpu, bytes: u64 },

    #[error("{} takes {}, and {given} {} given", symbol(kernel), count(*expected, "argument"), was_or_were(*given))]
    ArgumentCount { kernel: String, expected: usize, given: usize },
    #[error("argument {number} has {}, and {} takes {} there", count(*given, "byte"), symbol(kernel), count(*expected, "byte"))]
    ArgumentSize { kernel: String, number: usize, expected: u64, given: usize },
    #[error("argument {number} is a pointer of {given} bytes, and {} takes {} there", symbol(kernel), count(*expected, "byte"))]
    PointerSize { kernel: String, number: usize, expected: u64, given: u32 },
    #[error("argument {number} points to byte {offset} of argument {argument}, which has no such byte")]
    NoSuchByte { number: usize, argument: usize, offset: u64 },

    #[error("{} has {} bytes, and the limit is {}", .0.object, .0.bytes, limits::ALLOCATION_BYTES)]
    AllocationLimit(Extent),
    #[error("there is no room for {} among the addresses of {} memory", .0.object, .0.space)]
    NoAddresses(Extent),
    #[error("the launch needs {} MiB of memory, and the limit is {} MiB", needed.div_ceil(1 << 20), limit >> 20)]
    MemoryLimit { needed: u64, limit: u64 },
    #[error("the host has no memory for {}", count(*bytes, "byte"))]
    HostMemory { bytes: u64 },
    #[error("no allocation holds {} at {address:#x}", count(*bytes, "byte"))]
    OutsideAllocation { address: u64, bytes: u64 },
    #[error("no buffer starts at {0:#x}")]
    NoSuchBuffer(u64),
}

fn first_error(errors: &[LocatedError]) -> String {
    match errors.first() {
        Some((Some(location), error)) => format!("{location}: {}", error.message()),
        Some((None, error)) => error.message().to_owned(),
        None => "the PTX is not valid".to_owned(),
    }
}

fn ambiguity(wanted: Option<&str>, kernels: usize) -> String {
    match wanted {
        Some(wanted) => format!("{kernels} kernels are called `{wanted}`"),
        None => format!("there are {kernels} kernels"),
    }
}

fn was_or_were(number: usize) -> &'static str {
    if number == 1 { "was" } else { "were" }
}
