//! The grids, blocks and clusters to try.

use crate::launch::Launch;
use crate::target::limits::BLOCK_THREADS;
use crate::target::space;
use crate::verify::program::{GeometryUse, Program};
use crate::verify::side::KernelPair;

const ONE: [u32; 3] = [1; 3];
/// Blocks for kernels that look only at the axis x, and for those that look at more.
const LINES: [[u32; 3]; 10] = [
    [32, 1, 1],
    [4, 1, 1],
    [64, 1, 1],
    [1024, 1, 1],
    [256, 1, 1],
    ONE,
    [57, 1, 1],
    [128, 1, 1],
    [33, 1, 1],
    [512, 1, 1],
];
const TILES: [[u32; 3]; 10] =
    [[8, 4, 1], [2, 3, 2], [64, 1, 1], [8, 8, 1], [16, 16, 1], [32, 32, 1], [57, 1, 1], [1024, 1, 1], ONE, [32, 8, 1]];
/// Blocks for kernels whose threads differ only in what their atomic operations give them.
const CROWDS: [[u32; 3]; 4] = [[32, 1, 1], [2, 1, 1], ONE, [256, 1, 1]];
/// The sizes of the elements that an array in shared memory is likeliest to have.
const ELEMENT_BYTES: [u64; 2] = [4, 8];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shape {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
}

impl Shape {
    pub(super) fn threads(self) -> u64 {
        volume(self.grid) * volume(self.block)
    }
}

pub(super) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// Those that suit a kernel, and have what the user has given. The likeliest are first.
pub(super) struct Shapes {
    pub(super) blocks: Vec<[u32; 3]>,
    pub(super) grids: Vec<[u32; 3]>,
}

/// That of all launches of a kernel.
pub(super) fn cluster(kernel: &KernelPair<'_>, launch: &Launch) -> Option<[u32; 3]> {
    let ptx = &kernel.ptx;
    let uses_clusters = kernel.program.stubs.iter().any(|stub| stub.geometry.contains(GeometryUse::CLUSTERS));
    let wants_cluster = launch.grid.is_none() && (ptx.needs_clusters() || uses_clusters);
    let own = wants_cluster.then_some([2, 1, 1]).or(ptx.needs_clusters().then_some(ONE));
    launch.cluster.or(ptx.required_cluster()).or(own)
}

impl Shapes {
    /// `launch` has its cluster.
    pub(super) fn new(kernel: &KernelPair<'_>, launch: &Launch, geometry: GeometryUse) -> Self {
        let in_clusters: &[[u32; 3]] = if geometry.contains(GeometryUse::BLOCK_Y_OR_Z) {
            &[[2, 2, 1], [2, 1, 1], ONE, [1, 2, 2], [3, 2, 1]]
        } else if geometry.contains(GeometryUse::BLOCKS) {
            &[[2, 1, 1], [3, 1, 1], ONE, [5, 1, 1]]
        } else if geometry.contains(GeometryUse::ATOMICS) {
            &[ONE, [2, 1, 1]]
        } else {
            &[ONE]
        };
        let in_blocks =
            |grid: &[u32; 3]| [0, 1, 2].map(|axis| grid[axis].saturating_mul(launch.cluster.unwrap_or(ONE)[axis]));
        let block = launch.block.or(kernel.ptx.required_block());
        Self {
            blocks: block.map_or_else(|| blocks(kernel, geometry), |block| vec![block]),
            grids: launch.grid.map_or_else(|| in_clusters.iter().map(in_blocks).collect(), |grid| vec![grid]),
        }
    }

    /// The largest grid with fewer blocks than this one. It keeps several along x if it can.
    pub(super) fn smaller_grid(&self, grid: [u32; 3]) -> Option<[u32; 3]> {
        let smaller = self.grids.iter().copied().filter(|&other| volume(other) < volume(grid));
        smaller.max_by_key(|&other| (other[0] > 1, volume(other)))
    }

    pub(super) fn smallest_grid(&self) -> [u32; 3] {
        self.grids.iter().copied().min_by_key(|&grid| volume(grid)).expect("there is a grid")
    }
}

fn blocks(kernel: &KernelPair<'_>, geometry: GeometryUse) -> Vec<[u32; 3]> {
    let uses = |part| geometry.intersects(part);
    let is_tiled = uses(GeometryUse::THREAD_Y_OR_Z);
    let usual: &[[u32; 3]] = if is_tiled {
        &TILES
    } else if uses(GeometryUse::THREADS) {
        &LINES
    } else if uses(GeometryUse::ATOMICS) {
        &CROWDS
    } else {
        return vec![ONE];
    };
    // A kernel is mostly written for its launch bound, or for a thread to each element of its shared memory.
    let most_threads = kernel.ptx.most_threads();
    let hinted = most_threads.into_iter().chain(shared_elements(kernel.program)).filter_map(|threads| {
        let side = u32::try_from(threads.isqrt()).ok()?;
        let square = (is_tiled && u64::from(side * side) == threads).then_some([side, side, 1]);
        square.or((!is_tiled || most_threads == Some(threads)).then_some([threads as u32, 1, 1]))
    });
    let most_threads = most_threads.unwrap_or(BLOCK_THREADS).min(BLOCK_THREADS);
    let mut blocks = Vec::new();
    for block in hinted.chain(usual.iter().copied()).filter(|&block| volume(block) <= most_threads) {
        blocks.extend((!blocks.contains(&block)).then_some(block));
    }
    blocks
}

/// How many elements its first array in shared memory may have, where that is a whole number of warps.
fn shared_elements(program: &Program) -> impl Iterator<Item = u64> {
    let in_shared = program.variables.iter().filter(|variable| variable.space == space::SHARED);
    let counts = in_shared.filter_map(|variable| Some((variable.bytes?, variable.alignment))).take(1);
    let counts = counts.flat_map(|(bytes, alignment)| {
        ELEMENT_BYTES.into_iter().filter(move |&size| size >= alignment.min(8)).map(move |size| bytes / size)
    });
    counts.filter(|&count| count.is_power_of_two() && (32..=BLOCK_THREADS).contains(&count)).take(1)
}
