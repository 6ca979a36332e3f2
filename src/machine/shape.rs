//! The geometry of a launch, and how its threads are numbered and named.

use super::registers::LANES;

/// A thread's number in the order cluster, block, thread, with each block counted in whole warps.
pub(super) type ThreadId = u32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// In blocks.
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    /// In blocks.
    pub(super) cluster: [u32; 3],
    pub(super) has_clusters: bool,
}

pub(super) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()))
}

/// The coordinates of the element with this number. X varies fastest.
pub(super) fn coordinates(number: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [number % x, number / x % y, number / x / y]
}

/// As on the command line: `8` or `8,2`.
pub(crate) fn spell(sizes: [u32; 3]) -> String {
    sizes.map(|size| size.to_string())[..dimensions(sizes)].join(",")
}

fn dimensions(sizes: [u32; 3]) -> usize {
    sizes.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1)
}

impl Shape {
    pub(super) fn block_threads(&self) -> u32 {
        volume(self.block) as u32
    }

    pub(super) fn block_warps(&self) -> u32 {
        self.block_threads().div_ceil(LANES as u32)
    }

    /// How many thread numbers a block takes.
    pub(super) fn block_ids(&self) -> u32 {
        self.block_warps() * LANES as u32
    }

    pub(super) fn cluster_blocks(&self) -> u32 {
        volume(self.cluster) as u32
    }

    pub(super) fn cluster_ids(&self) -> u32 {
        self.block_ids() * self.cluster_blocks()
    }

    /// The grid, in clusters.
    pub(super) fn clusters(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub(super) fn cluster_of(&self, thread: ThreadId) -> [u32; 3] {
        coordinates(thread / self.cluster_ids(), self.clusters())
    }

    /// The number of a thread's block within its cluster.
    pub(super) fn rank_of(&self, thread: ThreadId) -> u32 {
        thread / self.block_ids() % self.cluster_blocks()
    }

    pub(super) fn block_of(&self, thread: ThreadId) -> [u32; 3] {
        let (cluster, within) = (self.cluster_of(thread), coordinates(self.rank_of(thread), self.cluster));
        [0, 1, 2].map(|axis| cluster[axis] * self.cluster[axis] + within[axis])
    }

    /// The number that users know a thread by: block by block, without regard to warps and clusters.
    pub(super) fn number_in_grid(&self, thread: ThreadId) -> u64 {
        let ([x, y, z], [width, height, _]) = (self.block_of(thread).map(u64::from), self.grid.map(u64::from));
        (x + width * (y + height * z)) * volume(self.block) + u64::from(thread % self.block_ids())
    }

    /// Such as "thread 5 of block (1,2)".
    pub(super) fn name(&self, thread: ThreadId) -> String {
        let position = |at: [u32; 3], sizes| match dimensions(sizes) {
            1 => at[0].to_string(),
            used => format!("({})", at.map(|each| each.to_string())[..used].join(",")),
        };
        let within = coordinates(thread % self.block_ids(), self.block);
        format!("thread {} of block {}", position(within, self.block), position(self.block_of(thread), self.grid))
    }
}
