//! The grids, blocks and clusters to try.

use crate::launch::Launch;
use crate::target::limits::BLOCK_THREADS;
use crate::verify::program::GeometryUse;
use crate::verify::trial::KernelPair;

const ONE: [u32; 3] = [1; 3];
/// Blocks for kernels that look only at the axis x.
const LINES: [[u32; 3]; 8] =
    [[32, 1, 1], [64, 1, 1], [256, 1, 1], [1, 1, 1], [128, 1, 1], [4, 1, 1], [33, 1, 1], [32, 1, 1]];
/// Blocks for kernels that look at more axes.
const TILES: [[u32; 3]; 6] = [[8, 4, 1], [16, 16, 1], [1, 1, 1], [8, 8, 1], [2, 3, 2], [32, 8, 1]];

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) cluster: Option<[u32; 3]>,
}

/// The shapes that suit a kernel, and have what the user has given in `launch`.
pub(super) fn shapes(kernel: &KernelPair<'_>, launch: &Launch) -> Vec<Shape> {
    let ptx = &kernel.ptx;
    let most_threads = ptx.most_threads().unwrap_or(BLOCK_THREADS);
    let uses = |geometry| kernel.program.geometry.contains(geometry);
    let blocks = match launch.block.or(ptx.required_block()) {
        Some(block) => vec![block],
        None if uses(GeometryUse::THREAD_Y_OR_Z) => TILES.to_vec(),
        None if uses(GeometryUse::THREADS) => LINES.to_vec(),
        None => vec![ONE],
    };
    let grids = match launch.grid {
        Some(grid) => vec![grid],
        None if uses(GeometryUse::BLOCK_Y_OR_Z) => vec![ONE, [2, 2, 1], [1, 1, 2]],
        None if uses(GeometryUse::BLOCKS) => vec![ONE, [2, 1, 1], ONE],
        None => vec![ONE],
    };
    let wants_cluster = launch.grid.is_none() && (ptx.needs_clusters() || uses(GeometryUse::CLUSTERS));
    let cluster = launch.cluster.or(ptx.required_cluster()).or(wants_cluster.then_some([2, 1, 1]));

    let within_bounds = |block: [u32; 3]| {
        let threads: u64 = block.into_iter().map(u64::from).product();
        if threads > most_threads && launch.block.is_none() { [most_threads as u32, 1, 1] } else { block }
    };
    // The grids above count clusters, unless the user has given one.
    let in_blocks = |grid: [u32; 3]| {
        launch.grid.unwrap_or([0, 1, 2].map(|axis| grid[axis].saturating_mul(cluster.unwrap_or(ONE)[axis])))
    };
    let count = if blocks.len() % grids.len() == 0 { blocks.len() } else { blocks.len() * grids.len() };
    let shape = |index: usize| Shape {
        grid: in_blocks(grids[index % grids.len()]),
        block: within_bounds(blocks[index % blocks.len()]),
        cluster,
    };
    (0..count).map(shape).collect()
}
