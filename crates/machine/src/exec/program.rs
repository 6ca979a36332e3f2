//! What the scheduler runs.

use std::sync::{Arc, OnceLock};

use ptxgen_ptx::diagnostic::Span;

use super::{Executor, Fallible, Function, Group, Site};
use crate::memory::{MOST_RANKS, in_block};
use crate::registers::Row;

/// The number of the function in which every thread starts.
pub(crate) const KERNEL: u32 = 0;

/// A decoded function, with the addresses that its symbols have in one kernel on one device.
pub(crate) struct BoundFunction {
    pub(crate) code: Arc<Function>,
    constants: Vec<Row>,
    /// Which of those are addresses of shared variables.
    shared_addresses: Vec<u32>,
    /// For each rank, the constants of that block of a cluster.
    of_ranks: [OnceLock<Vec<Row>>; MOST_RANKS],
}

impl BoundFunction {
    pub(crate) fn new(code: Arc<Function>, constants: Vec<Row>, shared_addresses: Vec<u32>) -> Self {
        Self { code, constants, shared_addresses, of_ranks: Default::default() }
    }

    /// In a cluster of several blocks, the address of a shared variable says which block's it is.
    #[inline(always)]
    pub(super) fn constants(&self, rank: Option<u32>) -> &[Row] {
        match rank {
            None => &self.constants,
            Some(rank) => self.constants_of_rank(rank),
        }
    }

    #[inline(never)]
    fn constants_of_rank(&self, rank: u32) -> &[Row] {
        self.of_ranks[rank as usize].get_or_init(|| {
            let mut constants = self.constants.clone();
            for &index in &self.shared_addresses {
                let row = &mut constants[index as usize];
                *row = row.map(|address| in_block(address.into(), rank.into()) as u32);
            }
            constants
        })
    }
}

/// The code of a launch. A kernel of PTX is one, and the interpreter of IR is another.
pub(crate) trait Program: Sync {
    /// Runs some lanes of a warp for a while, and leaves each of them ready, waiting or exited. They stop before the
    /// operation `meeting` of their function, where other lanes are.
    fn run(&self, executor: &mut Executor<'_>, group: Group, meeting: u32) -> Fallible;

    /// It is decoded when a thread first gets to it.
    fn function(&self, number: u32) -> &BoundFunction;

    /// The number of the device function that has an address.
    fn function_at(&self, address: u64) -> Option<u32>;

    /// Code that the device supplies has none.
    fn span(&self, site: Site) -> Option<Span>;

    /// Tells the texts that spans point into from those of other programs.
    fn module_identity(&self) -> u64;
}
