//! The one interface through which checks and tracing see a launch. With no observer, the scheduler does none of it.

use std::cell::Cell;

use super::{Access, BoundFunction, Call, Collective, Exchange, Fallible, Function, Grid, Op, Order, Site, Warp};
use crate::fault::{Fault, FaultKind};
use crate::memory::{Allocation, Extent};
use crate::registers::{Frame, Mask, Row, Slot};

/// Stands for the load that an undefined value came from, and is 0 for a proper value. Operations that move data
/// between lanes pass it on, and only an observer knows what it means.
pub(crate) type Origin = u32;

/// Watches one cluster at a time, on one core. An error ends the launch; [`Grid::report`] takes other faults.
pub(crate) trait Observer {
    /// Another cluster starts, with these warps.
    fn start(&mut self, _grid: &Grid<'_>, _warps: &[Warp]) {}

    /// An atomic access to global memory holds its lock during this call.
    fn access(&mut self, _context: &Context<'_>, _access: &MemoryAccess<'_>) -> Fallible {
        Ok(())
    }

    fn synchronise(&mut self, _event: &Synchronisation<'_>) {}

    fn indirect_call(&mut self, _context: &Context<'_>, _call: &Call, _callee: &Function, _lanes: Mask) -> Fallible {
        Ok(())
    }

    /// A block from `malloc` has been freed.
    fn freed(&mut self, _extent: &Extent) {}

    // The rest comes only for a warp on which some observer has called `Warp::follow`.

    /// Some lanes are about to run an operation, and its guard lets the `active` ones through.
    fn operation(&mut self, _context: &Context<'_>, _op: &Op, _lanes: Mask, _active: Mask) -> Fallible {
        Ok(())
    }

    /// A call or a return has copied a row of the warp's registers, or without a source has cleared it.
    fn copied(&mut self, _context: &Context<'_>, _to: usize, _from: Option<usize>, _lanes: Mask) {}

    fn local_allocated(&mut self, _context: &Context<'_>, _extent: &Extent, _lanes: Mask) {}

    /// Some lanes have put their operands into an operation of several lanes.
    fn contributed(&mut self, _context: &Context<'_>, _op: &Collective, _exchange: &mut Exchange, _lanes: Mask) {}

    /// Some lanes have taken their results from it.
    fn received(&mut self, _context: &Context<'_>, _op: &Collective, _exchange: &Exchange, _lanes: Mask) {}
}

/// Where a warp is.
pub(crate) struct Context<'a> {
    pub(crate) grid: &'a Grid<'a>,
    pub(crate) warp: &'a Warp,
    pub(crate) function: &'a BoundFunction,
    /// The first row of the frame.
    pub(crate) base: u32,
    pub(crate) site: Site,
}

impl Context<'_> {
    #[inline(always)]
    pub(crate) fn frame(&self) -> Frame<'_> {
        self.warp.frame(self.function, self.base)
    }

    /// A fault of one lane at the current instruction.
    #[cold]
    pub(crate) fn fault(&self, lane: usize, kind: FaultKind) -> Box<Fault> {
        self.grid.fault(self.warp, lane, self.site, kind)
    }
}

/// Offsets from the base of an allocation.
#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    /// Of the only lane.
    One(u32),
    Each(&'a Row),
}

/// What an access is for, where that matters to a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Ordinary,
    /// A load that only seeds a compare-and-swap loop.
    Seed,
    /// A load whose value goes straight to other memory.
    Forward,
    /// A store whose data will come later.
    Announce,
    /// An atomic that writes without regard to what was there.
    Exchange,
    /// An atomic on a whole word that LLVM may use to reach a part. It has a bit for each byte that has changed.
    Widened(u8),
}

/// Accesses of some lanes to one allocation, which have passed the checks for bounds and alignment.
pub(crate) struct MemoryAccess<'a> {
    pub(crate) allocation: &'a Allocation,
    pub(crate) access: Access,
    pub(crate) lanes: Mask,
    pub(crate) offsets: Offsets<'a>,
    /// The rows that a store reads, or that a load or an atomic writes. Other instructions move their data themselves.
    pub(crate) registers: &'a [Slot],
    pub(crate) purpose: Purpose,
    /// For a load without registers, an observer leaves the origin of the value here.
    pub(crate) origin: Cell<Origin>,
}

impl<'a> MemoryAccess<'a> {
    /// An ordinary one of one lane, without registers.
    #[inline]
    pub(crate) fn of_lane(allocation: &'a Allocation, access: Access, lane: usize, offset: u32) -> Self {
        let offsets = Offsets::One(offset);
        Self {
            allocation,
            access,
            lanes: 1 << lane,
            offsets,
            registers: &[],
            purpose: Purpose::Ordinary,
            origin: 0.into(),
        }
    }

    #[inline(always)]
    pub(crate) fn offset(&self, lane: usize) -> u32 {
        match self.offsets {
            Offsets::One(offset) => offset,
            Offsets::Each(offsets) => offsets[lane],
        }
    }
}

/// Something that orders threads.
pub(crate) enum Synchronisation<'a> {
    Fence {
        warp: &'a Warp,
        lanes: Mask,
        order: Order,
    },
    /// The lanes of a warp have met.
    Lanes {
        warp: &'a Warp,
        lanes: Mask,
    },
    /// An instruction has made its atomic writes for all lanes.
    AtomicsEnded,
    /// A whole warp has arrived at a numbered barrier.
    Arrival {
        warp: &'a Warp,
        barrier: usize,
    },
    /// It opens for the warps of a block that wait at it, and may count those that have exited.
    Opening {
        warps: &'a [Warp],
        barrier: usize,
        counts_exited: bool,
    },
    ClusterArrival {
        warp: &'a Warp,
        lanes: Mask,
        releases: bool,
    },
    ClusterOpening {
        warps: &'a [Warp],
    },
    ClusterDeparture {
        warp: &'a Warp,
        lanes: Mask,
    },
}

#[inline]
pub(super) fn announce(observers: &mut [Box<dyn Observer>], event: &Synchronisation<'_>) {
    observers.iter_mut().for_each(|observer| observer.synchronise(event));
}
