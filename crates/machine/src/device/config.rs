//! What a caller asks to run, and whether the GPU would take it.

use ptxgen_ptx::target::Gpu;

use crate::error::{Error, Level};
use crate::limits;
use crate::module::Kernel;
use crate::registers::LANES;
use crate::shape::{Shape, volume};

/// The shape of a launch. Start from [`LaunchConfig::new`], or from the default, which is as small as the kernel allows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LaunchConfig {
    /// The number of blocks. By default one cluster.
    pub grid: Option<[u32; 3]>,
    /// The threads of a block. By default what the kernel requires, else one.
    pub block: Option<[u32; 3]>,
    /// The blocks of a cluster. By default what the kernel requires, else one.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of dynamic shared memory.
    pub shared: u32,
    /// Traces the thread with this number in the grid: that of its block times the size of a block, plus its own.
    pub trace: Option<u64>,
    /// Draws the order of threads, the time at which copies land and the staleness of loads from this number. Such a
    /// launch runs on one core, and repeats exactly. Without one the order is fixed, and no load is stale.
    pub seed: Option<u64>,
    /// Runs one thread at a time, always the first that can go on, in the place of the fixed order or a seed's. Any two
    /// compilations of a kernel then do their atomic operations in the same order, unless
    /// [a thread has polled](crate::Report::has_polled).
    pub is_serial: bool,
    /// Records which instructions run, for [`Coverage`](crate::Coverage).
    pub records_coverage: bool,
}

impl LaunchConfig {
    /// A grid of blocks, without clusters or dynamic shared memory.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid: Some(grid), block: Some(block), ..Self::default() }
    }

    pub(crate) fn shape(&self, kernel: &Kernel, gpu: Gpu) -> Result<Shape, Error> {
        let name = || kernel.name().to_owned();
        let size = |level, given: Option<[u32; 3]>, required| match (given, required) {
            (Some(given), Some(required)) if given != required => {
                Err(Error::RequiredSize { kernel: name(), level, required, given })
            }
            _ => Ok(given.or(required)),
        };
        let block = size(Level::Block, self.block, kernel.required_block())?.unwrap_or([1; 3]);
        let stated_cluster = size(Level::Cluster, self.cluster, kernel.required_cluster())?;
        let cluster = stated_cluster.unwrap_or([1; 3]);
        let grid = match self.grid {
            Some(grid) if kernel.counts_clusters() => [0, 1, 2].map(|axis| grid[axis].saturating_mul(cluster[axis])),
            given => given.unwrap_or(cluster),
        };

        let capacity = gpu.capacity();
        let within_gpu = |level, given: [u32; 3], axes: [u32; 3], most: u64| {
            let fits = volume(given) <= most && (0..3).all(|axis| (1..=axes[axis]).contains(&given[axis]));
            if fits { Ok(()) } else { Err(Error::GpuLimit { gpu, level, given }) }
        };
        let within_kernel = |level, given, most: Option<u64>| match most {
            Some(most) if volume(given) > most => Err(Error::KernelLimit { kernel: name(), level, most, given }),
            _ => Ok(()),
        };
        within_gpu(Level::Block, block, capacity.block, capacity.block_threads.into())?;
        within_kernel(Level::Block, block, kernel.most_threads())?;
        within_gpu(Level::Cluster, cluster, [capacity.cluster_blocks; 3], capacity.cluster_blocks.into())?;
        within_kernel(Level::Cluster, cluster, kernel.most_cluster_blocks())?;
        within_gpu(Level::Grid, grid, capacity.grid, u64::MAX)?;

        if (0..3).any(|axis| grid[axis] % cluster[axis] != 0) {
            return Err(Error::UnevenClusters { grid, cluster });
        }
        if stated_cluster.is_none() && kernel.needs_clusters() {
            return Err(Error::NeedsClusters { kernel: name() });
        }
        if volume(grid).saturating_mul(volume(block).next_multiple_of(LANES as u64)) > limits::GRID_THREADS {
            return Err(Error::TooManyThreads { grid, block });
        }
        let threads = volume(grid) * volume(block);
        if let Some(thread) = self.trace.filter(|&thread| thread >= threads) {
            return Err(Error::NoSuchThread { thread, threads });
        }
        Ok(Shape { grid, block, cluster, has_clusters: stated_cluster.is_some() })
    }
}
