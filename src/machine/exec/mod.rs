//! Running a decoded [`Program`]. Nothing here knows PTX's syntax.
//!
//! A [`Grid`] gives clusters of blocks to the cores, a cluster gives its warps turns, and an [`Executor`] runs one warp
//! for one turn. Its methods are all that an operation can do to the machine.

mod access;
mod atomic;
mod barrier;
mod call;
mod cluster;
mod collective;
mod fault;
mod grid;
mod interpret;
mod locate;
mod meter;
mod order;
mod program;
mod state;
mod unwritten;
mod warp;

pub(crate) use access::AccessKind;
pub(super) use access::{Access, Address, Transfer};
pub(super) use atomic::Update;
pub(crate) use call::LOCAL_GAP;
pub(super) use collective::{Collective, Exchange};
pub(super) use fault::{Fallible, Fault};
pub(super) use grid::Grid;
pub use grid::Observer;
pub(super) use locate::Held;
pub(crate) use order::Order;
pub(super) use program::{
    Action, Barrier, BarrierMode, Call, Callee, Control, Dataflow, Flow, Function, Guard, Op, Parameter, Program,
};
pub(super) use warp::PendingCopy;

use super::memory::Allocation;
use super::registers::{Frame, FrameMut, Value};
use super::shape::ThreadId;
use state::ClusterState;
use warp::Warp;

pub(super) struct Executor<'a> {
    pub(super) grid: &'a Grid<'a>,
    /// The shared memory of each block of the cluster.
    shared: &'a [Vec<Allocation>],
    pub(super) cluster: &'a mut ClusterState,
    pub(super) warp: &'a mut Warp,
    /// The operation that is running, and the first row of its frame.
    pc: u32,
    base: u32,
}

impl Executor<'_> {
    #[inline(always)]
    pub(super) fn frame(&self) -> Frame<'_> {
        self.warp.frame(self.grid.program, self.base)
    }

    #[inline(always)]
    pub(super) fn frame_mut(&mut self) -> FrameMut<'_> {
        self.warp.frame_mut(self.grid.program, self.base)
    }

    #[inline]
    pub(super) fn get(&self, value: Value, lane: usize) -> u64 {
        self.frame().get(value, lane)
    }

    #[inline]
    pub(super) fn set(&mut self, value: Value, lane: usize, bits: u64) {
        self.frame_mut().set(value, lane, bits);
    }

    #[inline]
    pub(super) fn thread(&self, lane: usize) -> ThreadId {
        self.warp.first_thread + lane as u32
    }
}
