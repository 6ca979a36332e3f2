//! What the scheduler runs.

use std::sync::Arc;

use ptxgen_ptx::diagnostic::Span;

use super::{Executor, Fallible, Function, Group, Site};
use crate::registers::Row;

/// The number of the function in which every thread starts.
pub(crate) const KERNEL: u32 = 0;

/// A decoded function, with the addresses that its symbols have in one kernel on one device.
pub(crate) struct BoundFunction {
    pub(crate) code: Arc<Function>,
    pub(crate) constants: Vec<Row>,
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
