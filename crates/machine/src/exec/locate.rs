//! From an address to the allocation that holds it, or to the fault that says why there is none.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::{Access, Executor, Grid};
use crate::fault::{AccessFault, Byte};
use crate::memory::{AccessKind, Allocation, BLOCK_STRIDE, Extent, NULL_BYTES, Object, Space, at_or_before, rank_of};

/// An allocation, kept alive for the length of an access.
pub(crate) enum Held<'a> {
    Fixed(&'a Allocation),
    Local(Rc<Allocation>),
    Heap(Arc<Allocation>),
}

impl Deref for Held<'_> {
    type Target = Allocation;

    #[inline(always)]
    fn deref(&self) -> &Allocation {
        match self {
            Self::Fixed(allocation) => allocation,
            Self::Local(allocation) => allocation,
            Self::Heap(allocation) => allocation,
        }
    }
}

impl<'a> Grid<'a> {
    /// The allocation of global or constant memory that is likeliest to hold an address.
    #[inline(always)]
    pub(crate) fn find_lasting(&self, address: u64) -> Option<Held<'a>> {
        if self.memory.map.heap().contains(&address) {
            return Some(Held::Heap(self.memory.heap().near(address)?.clone()));
        }
        self.memory.at_or_before(address).map(Held::Fixed)
    }
}

impl<'a> Executor<'a> {
    /// The allocation of an access that is allowed, and its offset there, without the lane's stride.
    #[inline(always)]
    pub(crate) fn find(&self, lane: usize, address: u64, access: &Access) -> Option<(Held<'a>, u32)> {
        let (space, rank, address) = self.resolve(access.space, address)?;
        let is_allowed = match access.kind {
            AccessKind::Load => true,
            AccessKind::Store => matches!(space, Space::Global | Space::Shared | Space::Local),
            AccessKind::Atomic => matches!(space, Space::Global | Space::Shared),
        };
        let last = address + u64::from(access.bytes - 1);
        let allocation = match space {
            Space::Shared if self.cluster.blocks.get(rank)?.live_warps == 0 => return None,
            Space::Shared => Held::Fixed(at_or_before(&self.shared[rank], last, |each| each.extent.start)?),
            Space::Local => {
                let locals = &self.warp.threads[lane].locals;
                Held::Local(at_or_before(locals, last, |each| each.variable.extent.start)?.variable.clone())
            }
            Space::Param => Held::Fixed(at_or_before(self.grid.parameters, last, |each| each.extent.start)?),
            _ => self.grid.find_lasting(last)?,
        };
        let offset = u32::try_from(address.wrapping_sub(allocation.base())).ok()?;
        let is_inside = allocation.reach(access.bytes, access.kind != AccessKind::Store)?.contains(&offset);
        (is_allowed && is_inside && offset & (access.bytes - 1) == 0).then_some((allocation, offset))
    }

    /// The space of an address, for shared memory the rank of its block, and the address within that space.
    #[inline(always)]
    pub(crate) fn resolve(&self, space: Space, address: u64) -> Option<(Space, usize, u64)> {
        Some(match self.grid.memory.map.resolve_in_block(space, address, self.warp.rank)? {
            (Space::Cluster, address) => (Space::Shared, rank_of(address)? as usize, address % BLOCK_STRIDE),
            (space, address) => (space, self.warp.rank as usize, address),
        })
    }

    /// Why [`Self::find`] has found nothing.
    pub(crate) fn access_fault(&self, lane: usize, given: u64, access: &Access) -> AccessFault {
        let Some((space, rank, address)) = self.resolve(access.space, given) else {
            return self.outside_space(given, access.space);
        };
        if space == Space::Shared {
            match self.cluster.blocks.get(rank) {
                None => return AccessFault::NoSuchBlock { rank, blocks: self.shared.len() },
                Some(block) if block.live_warps == 0 => return AccessFault::ExitedBlock { rank },
                Some(_) => {}
            }
        }
        if let Some(freed) = self.grid.memory.freed(address) {
            let freed_at = self.place_of(&freed);
            return AccessFault::Freed { byte: Byte { extent: freed.extent, address }, freed_at };
        }
        let nearest = self.nearest(lane, space, address);
        let is_dead = |extent: &Extent| address > self.stack_top(lane).0.max(extent.end() + 256);
        if space == Space::Local && nearest.as_ref().is_none_or(is_dead) {
            return AccessFault::DeadLocal;
        }
        if address < NULL_BYTES && nearest.as_ref().is_none_or(|extent| extent.start > 2 * address) {
            return AccessFault::Null { may_be_shared: false };
        }
        let Some(extent) = nearest else { return AccessFault::Unallocated(space) };
        let is_inside = (extent.start..extent.end()).contains(&address);
        let byte = Byte { extent, address };
        match space {
            _ if !is_inside => AccessFault::OutOfBounds(byte),
            _ if address % u64::from(access.bytes) != 0 => AccessFault::Misaligned(byte),
            Space::Const | Space::Param => AccessFault::ReadOnly(byte),
            Space::Local if access.kind == AccessKind::Atomic => AccessFault::LocalAtomic(byte),
            _ => AccessFault::OutOfBounds(byte),
        }
    }

    /// For an address that is not in the space that its instruction names.
    fn outside_space(&self, address: u64, space: Space) -> AccessFault {
        let map = self.grid.memory.map;
        let at_zero = self.grid.shared.first().filter(|extent| extent.start == 0 && extent.bytes > 0);
        // A negative index into what starts at 0 leaves the space.
        if let Some(extent) = at_zero
            && let Some((Space::Shared, above @ ..BLOCK_STRIDE)) =
                map.resolve_in_block(space, address.wrapping_add(BLOCK_STRIDE), self.warp.rank)
        {
            return AccessFault::OutOfBounds(Byte {
                extent: extent.clone(),
                address: above.wrapping_sub(BLOCK_STRIDE),
            });
        }
        if address.wrapping_add(NULL_BYTES) < 2 * NULL_BYTES {
            return AccessFault::Null { may_be_shared: at_zero.is_some_and(|extent| address < extent.bytes) };
        }
        match (map.space_of(address), map.resolve(Space::Generic, address)) {
            (Some(space), _) => AccessFault::OtherSpace { space, is_generic: false },
            (None, Some((space, _))) => AccessFault::OtherSpace { space, is_generic: true },
            (None, None) => AccessFault::Unmapped,
        }
    }

    /// The allocation that a stray address most likely belongs to.
    fn nearest(&self, lane: usize, space: Space, address: u64) -> Option<Extent> {
        let memory = self.grid.memory;
        if memory.map.heap().contains(&address) {
            return memory.heap().near(address).map(|block| block.extent.clone());
        }
        let locals = self.warp.threads[lane].locals.iter().map(|each| &*each.variable);
        let all = memory.around(address).chain(self.grid.parameters).chain(&self.shared[0]).chain(locals);
        let distance =
            |extent: &&Extent| extent.start.saturating_sub(address).max(address.saturating_sub(extent.end()));
        let is_candidate = |extent: &&Extent| {
            extent.space == space && (extent.object != Object::GridWorkspace || distance(extent) < NULL_BYTES)
        };
        all.map(|each| &each.extent).filter(is_candidate).min_by_key(distance).cloned()
    }
}
