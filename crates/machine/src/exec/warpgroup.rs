//! What the four warps of a warpgroup share: the groups of their `wgmma`, and with the whole block its registers.
//!
//! Each warp makes its own rows of a product when it issues it. Observers hear of the reads of shared memory as those
//! of an agent, which the wait of any of the four warps ends. CUTLASS relies on that.

use std::ops::Range;

use super::observer::announce;
use super::{Agent, Executor, Fallible, ProductRegisters, Synchronisation};
use crate::fault::FaultKind;
use crate::registers::Mask;

pub(crate) const WARPGROUP_WARPS: u32 = 4;

/// What other warps can see of one.
#[derive(Clone, Copy, Default)]
pub(super) struct WarpCounts {
    /// Its `wgmma.commit_group`.
    committed: u32,
    /// Those of each of its threads, once `setmaxnreg` has set them.
    registers: Option<u32>,
    /// Its `tcgen05.wait::ld`, and its `tcgen05.wait::st`.
    pub(super) tensor_waits: [u32; 2],
    pub(super) has_exited: bool,
}

impl Executor<'_> {
    pub(super) fn counts(&mut self) -> &mut WarpCounts {
        &mut self.cluster.warps[self.warp.index as usize]
    }

    /// The numbers of its warps in the cluster. It ends with the block.
    fn warpgroup(&self) -> Range<usize> {
        let first = self.warp.index - self.warp.number % WARPGROUP_WARPS;
        first as usize..((first + WARPGROUP_WARPS) as usize).min(self.grid.shape.warps_of(self.warp.rank).end)
    }

    /// Gives the agent that makes the warp's next product.
    pub(crate) fn issue_product(&mut self, lane: usize, registers: &ProductRegisters) -> Agent {
        if self.warpgroup().len() < WARPGROUP_WARPS as usize {
            self.report(lane, FaultKind::PartialWarpgroup);
        }
        let epoch = self.counts().committed;
        self.notify(|observer, context| observer.product(context, registers, epoch));
        Agent::Product { epoch }
    }

    pub(crate) fn fence_product_registers(&mut self) {
        announce(self.observers, &Synchronisation::ProductFence { warp: self.warp });
    }

    pub(crate) fn commit_products(&mut self) {
        self.counts().committed = self.counts().committed.saturating_add(1);
        self.wake_awaiting();
    }

    /// Whether the other warps have issued their parts of all groups but this many of the newest.
    pub(crate) fn have_products_ended(&mut self, lane: usize, may_stay: u32) -> bool {
        let epoch = self.counts().committed.saturating_sub(may_stay);
        let mut behind = self.cluster.warps[self.warpgroup()].iter().filter(|other| other.committed < epoch);
        if behind.clone().any(|other| !other.has_exited) {
            return false;
        }
        if behind.next().is_some() {
            self.report(lane, FaultKind::PartialWarpgroup);
        }
        true
    }

    pub(crate) fn end_products(&mut self, lanes: Mask, may_stay: u32) {
        let epoch = self.counts().committed.saturating_sub(may_stay);
        let warps = self.warpgroup().len() as u32;
        announce(self.observers, &Synchronisation::ProductsAwaited { warp: self.warp, lanes, warps, epoch });
    }

    /// Whether the other warps of the block leave this one so many registers for each thread. All have started with
    /// `initial`.
    pub(crate) fn has_registers(&self, wanted: u32, initial: u32) -> bool {
        let block = &self.cluster.warps[self.grid.shape.warps_of(self.warp.rank)];
        let others = block
            .iter()
            .enumerate()
            .filter(|&(number, other)| number != self.warp.number as usize && !other.has_exited);
        let taken: u32 = others.map(|(_, other)| other.registers.unwrap_or(initial)).sum();
        taken + wanted <= initial * block.len() as u32
    }

    /// `setmaxnreg`. Where the kernel has no `.maxnreg`, ptxas chooses what a warp has at first.
    pub(crate) fn set_registers(
        &mut self,
        lane: usize,
        wanted: u32,
        increases: bool,
        declared: Option<u32>,
    ) -> Fallible {
        let held = self.counts().registers.replace(wanted).or(declared);
        self.wake_awaiting();
        match held {
            Some(held) if wanted != held && (wanted > held) != increases => {
                Err(self.fault(lane, FaultKind::InvalidRegisterCount { wanted, held }))
            }
            _ => Ok(()),
        }
    }
}
