//! The geometry of a launch, and how its threads are numbered and named.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::registers::LANES;

/// A thread's number in the order cluster, block, thread, with each block counted in whole warps.
pub(crate) type ThreadId = u32;

/// A thread of a grid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadIndex {
    /// `%tid`, along the axes that the launch uses.
    pub thread: Vec<u32>,
    /// The same for `%ctaid`.
    pub block: Vec<u32>,
    /// The number of its block times the size of a block, plus its own.
    pub number: u64,
}

/// Such as "thread 5 of block (1,2)".
impl fmt::Display for ThreadIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let position = |axes: &[u32]| match axes {
            [x] => x.to_string(),
            _ => format!("({})", axes.iter().map(u32::to_string).collect::<Vec<_>>().join(",")),
        };
        write!(f, "thread {} of block {}", position(&self.thread), position(&self.block))
    }
}

/// The threads around one, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scope {
    /// No instruction can name it.
    Warp,
    /// `.cta`.
    Block,
    /// `.cluster`.
    Cluster,
    /// `.gpu` and `.sys`, which are the same within a launch.
    Grid,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// In blocks.
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    /// In blocks.
    pub(crate) cluster: [u32; 3],
    pub(crate) has_clusters: bool,
}

pub(crate) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()))
}

/// The coordinates of the element with this number. X varies fastest.
pub(crate) fn coordinates(number: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [number % x, number / x % y, number / x / y]
}

/// The sizes of a grid, a cluster or a block, such as `8` or `8,2`.
pub fn spell(sizes: [u32; 3]) -> String {
    sizes.map(|size| size.to_string())[..dimensions(sizes)].join(",")
}

fn dimensions(sizes: [u32; 3]) -> usize {
    sizes.iter().rposition(|&size| size != 1).map_or(1, |last| last + 1)
}

impl Shape {
    pub(crate) fn block_threads(&self) -> u32 {
        volume(self.block) as u32
    }

    pub(crate) fn block_warps(&self) -> u32 {
        self.block_threads().div_ceil(LANES as u32)
    }

    /// How many thread numbers a block takes.
    pub(crate) fn block_ids(&self) -> u32 {
        self.block_warps() * LANES as u32
    }

    pub(crate) fn cluster_blocks(&self) -> u32 {
        volume(self.cluster) as u32
    }

    pub(crate) fn cluster_ids(&self) -> u32 {
        self.block_ids() * self.cluster_blocks()
    }

    /// The smallest scope that has both threads.
    #[inline]
    pub(crate) fn common_scope(&self, a: ThreadId, b: ThreadId) -> Scope {
        let are_in_one = |threads: u32| a / threads == b / threads;
        if are_in_one(LANES as u32) {
            Scope::Warp
        } else if are_in_one(self.block_ids()) {
            Scope::Block
        } else if are_in_one(self.cluster_ids()) {
            Scope::Cluster
        } else {
            Scope::Grid
        }
    }

    /// Whether strong operations of two threads, with these scopes, are morally strong with each other.
    #[inline]
    pub(crate) fn are_morally_strong(&self, threads: [ThreadId; 2], scopes: [Scope; 2]) -> bool {
        let narrower = scopes[0].min(scopes[1]);
        narrower == Scope::Grid || self.common_scope(threads[0], threads[1]) <= narrower
    }

    /// The warps of the block with this rank, among those of its cluster.
    pub(crate) fn warps_of(&self, rank: u32) -> std::ops::Range<usize> {
        let warps = self.block_warps() as usize;
        rank as usize * warps..(rank as usize + 1) * warps
    }

    /// The grid, in clusters.
    pub(crate) fn clusters(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub(crate) fn cluster_of(&self, thread: ThreadId) -> [u32; 3] {
        coordinates(thread / self.cluster_ids(), self.clusters())
    }

    /// The number of a thread's block within its cluster.
    pub(crate) fn rank_of(&self, thread: ThreadId) -> u32 {
        thread / self.block_ids() % self.cluster_blocks()
    }

    pub(crate) fn block_of(&self, thread: ThreadId) -> [u32; 3] {
        let cluster = self.cluster_of(thread);
        let within = coordinates(self.rank_of(thread), self.cluster);
        [0, 1, 2].map(|axis| cluster[axis] * self.cluster[axis] + within[axis])
    }

    /// The number that users know a thread by: block by block, without regard to warps and clusters.
    pub(crate) fn number_in_grid(&self, thread: ThreadId) -> u64 {
        let [x, y, z] = self.block_of(thread).map(u64::from);
        let [width, height, _] = self.grid.map(u64::from);
        (x + width * (y + height * z)) * volume(self.block) + u64::from(thread % self.block_ids())
    }

    pub(crate) fn index(&self, thread: ThreadId) -> ThreadIndex {
        let within = coordinates(thread % self.block_ids(), self.block);
        ThreadIndex {
            thread: within[..dimensions(self.block)].to_vec(),
            block: self.block_of(thread)[..dimensions(self.grid)].to_vec(),
            number: self.number_in_grid(thread),
        }
    }
}
