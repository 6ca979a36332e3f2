//! What to tell a user whose launch the device has refused.

use crate::diagnostic::text::{count, list, nearest, printable, symbol};
use crate::error::Error;
use crate::machine::{self, Kernel, Level, limits, spell};
use crate::target::Gpu;

/// How many kernels a message lists.
const LISTED: usize = 12;

pub(super) fn refusal(problem: impl Into<String>, help: impl Into<String>) -> Error {
    Error::Launch { problem: printable(&problem.into()), help: printable(&help.into()) }
}

impl From<machine::Error> for Error {
    fn from(error: machine::Error) -> Self {
        refusal(error.to_string(), help(&error))
    }
}

/// With the kernel's parameters, where the arguments do not fit them.
pub(super) fn of_launch(error: machine::Error, kernel: &Kernel) -> Error {
    use machine::Error::{ArgumentCount, ArgumentSize, PointerSize};
    match error {
        ArgumentCount { .. } | ArgumentSize { .. } | PointerSize { .. } => {
            refusal(error.to_string(), parameters(kernel))
        }
        _ => error.into(),
    }
}

pub(super) fn of_buffers(needed: u64, limit: u64, is_checked: bool) -> Error {
    let error = machine::Error::MemoryLimit { needed, limit };
    let unchecked = if is_checked { "; with `--unchecked` the buffers take under a quarter" } else { "" };
    refusal(error.to_string(), help(&error) + unchecked)
}

fn parameters(kernel: &Kernel) -> String {
    let mut help = format!("its parameters are{}", if kernel.parameters().is_empty() { " none" } else { ":" });
    for (number, parameter) in kernel.parameters().iter().enumerate() {
        let ty = parameter.type_text.clone() + if parameter.pointee.is_some() { " .ptr" } else { "" };
        // LLVM's names say nothing that the number does not.
        let name = Some(&parameter.name[..]).filter(|name| !name.ends_with(&format!("_param_{number}")));
        let size = count(parameter.bytes, "byte");
        help += format!("\n{number:>3}  {ty:10}  {size:9}  {}", name.unwrap_or_default()).trim_end();
    }
    help
}

fn choose(kernels: &[String]) -> String {
    let more = (kernels.len() > LISTED).then(|| format!("{} more", kernels.len() - LISTED));
    let names = kernels.iter().take(LISTED).map(|name| symbol(name));
    format!("choose with `--kernel` from {}", list(names.chain(more), "and"))
}

fn gpu_limit(gpu: Gpu, level: Level) -> String {
    let capacity = gpu.capacity();
    match level {
        Level::Block => {
            let axes = spell(capacity.block);
            format!("a block has from 1 to {} threads, and at most {axes} along the axes", capacity.block_threads)
        }
        Level::Cluster if capacity.cluster_blocks == 1 => "clusters need `--arch sm_90` or later".to_owned(),
        Level::Cluster => format!("a cluster has from 1 to {} blocks", capacity.cluster_blocks),
        Level::Grid => format!("a grid has from 1 to {} blocks along the axes", spell(capacity.grid)),
    }
}

fn shared_limit(gpu: Gpu, bytes: u64) -> String {
    let larger = Gpu::all().find(|&other| gpu.assembles_for(other) && other.capacity().shared_bytes >= bytes);
    let other_gpu = larger.map(|larger| format!(", or name a GPU that has enough, such as `--arch {larger}`"));
    format!("lower `--shared`{}; the kernel's own variables count too", other_gpu.unwrap_or_default())
}

fn help(error: &machine::Error) -> String {
    use machine::Error::*;
    match error {
        InvalidPtx(_) => "`ptxgen check` shows all its errors".to_owned(),
        PartialPtx => "fix what `ptx-syntax` reports".to_owned(),
        MixedAddressSizes | AddressSize { .. } => "compile all for 64 bits, or all for 32".to_owned(),
        OtherGpu { .. } => "compile it for that GPU, or run it on another".to_owned(),
        NoKernels => "a kernel is `ptx_kernel` in LLVM IR, and `.entry` in PTX".to_owned(),
        NoSuchKernel { wanted, kernels } => {
            nearest(wanted, kernels).map_or_else(|| choose(kernels), |near| format!("did you mean `{near}`?"))
        }
        AmbiguousKernel { kernels, .. } => choose(kernels),
        NoSuchVariable(_) => "use the name that it has in the PTX".to_owned(),
        RequiredSize { level, .. } => {
            let directive = if *level == Level::Block { ".reqntid" } else { ".reqnctapercluster" };
            format!("leave `--{level}` out, or change the kernel's `{directive}`")
        }
        KernelLimit { level, .. } => {
            let directive = if *level == Level::Block { ".maxntid" } else { ".maxclusterrank" };
            format!("lower `--{level}`, or raise the kernel's `{directive}`")
        }
        GpuLimit { gpu, level, .. } => gpu_limit(*gpu, *level),
        UnevenClusters { .. } => "`--grid` counts blocks; make it a multiple of the cluster along each axis".to_owned(),
        NeedsClusters { .. } => "give their size with `--cluster`".to_owned(),
        TooManyThreads { .. } => {
            format!("the limit is {} warps; try the kernel on a smaller problem", limits::GRID_THREADS / 32)
        }
        NoSuchThread { threads, .. } => format!("the threads of this launch are 0 to {}", threads - 1),
        SharedLimit { gpu, bytes } => shared_limit(*gpu, *bytes),
        ArgumentCount { .. } | ArgumentSize { .. } | PointerSize { .. } => {
            "give one argument for each parameter, with its size".to_owned()
        }
        NoSuchByte { .. } => "name a buffer, counting all arguments from 0".to_owned(),
        AllocationLimit(_) | HostMemory { .. } => "try the kernel on a smaller problem".to_owned(),
        NoAddresses(_) => "make it smaller, or lower its alignment".to_owned(),
        MemoryLimit { .. } => "raise `--memory-limit`".to_owned(),
        OutsideAllocation { .. } | NoSuchBuffer(_) => "use an address that the device has given out".to_owned(),
    }
}
