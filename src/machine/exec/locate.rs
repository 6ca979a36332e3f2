//! From an address to the allocation that holds it, or to the fault that says why there is none.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::{Access, AccessKind, Executor, Fallible, Fault};
use crate::diagnostic::Rule;
use crate::diagnostic::text::count;
use crate::machine::memory::{Allocation, BLOCK_STRIDE, Extent, NULL_BYTES, Space, at_or_before};

/// An allocation, kept alive for the length of an access.
pub(in crate::machine) enum Held<'a> {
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

/// Such as "byte 8 of `table`".
pub(super) fn byte_of(extent: &Extent, address: u64) -> String {
    format!("byte {} of {}", address.wrapping_sub(extent.start) as i64, extent.name)
}

const CHECK_INDEX: &str = "check the index, and the size of the buffer or the shape of the launch";

impl<'a> Executor<'a> {
    /// The allocation of an access that is allowed, and its offset there, without the lane's stride.
    #[inline(always)]
    pub(in crate::machine) fn locate(&self, lane: usize, address: u64, access: &Access) -> Fallible<(Held<'a>, u32)> {
        self.find(lane, address, access).ok_or_else(|| self.bad_access(lane, address, access))
    }

    #[inline(always)]
    pub(in crate::machine) fn find(&self, lane: usize, address: u64, access: &Access) -> Option<(Held<'a>, u32)> {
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
            _ if address >= self.grid.memory.map.heap().start => {
                Held::Heap(self.grid.memory.heap().near(address)?.clone())
            }
            _ => Held::Fixed(self.grid.memory.fixed_at(last)?),
        };
        let offset = u32::try_from(address.wrapping_sub(allocation.base())).ok()?;
        let is_inside = allocation.reach(access.bytes, access.kind != AccessKind::Store)?.contains(&offset);
        (is_allowed && is_inside && offset & (access.bytes - 1) == 0).then_some((allocation, offset))
    }

    /// The space of an address, for shared memory the rank of its block, and the address within that space.
    #[inline(always)]
    pub(in crate::machine) fn resolve(&self, space: Space, address: u64) -> Option<(Space, usize, u64)> {
        Some(match self.grid.memory.map.resolve(space, address)? {
            (Space::Cluster, address) => (Space::Shared, (address / BLOCK_STRIDE - 1) as usize, address % BLOCK_STRIDE),
            (space, address) => (space, self.warp.rank as usize, address),
        })
    }

    #[cold]
    pub(in crate::machine) fn bad_access(&self, lane: usize, given: u64, access: &Access) -> Box<Fault> {
        let bytes = count(access.bytes, "byte");
        let deed = match access.kind {
            AccessKind::Load => format!("reads {bytes}"),
            AccessKind::Store => format!("writes {bytes}"),
            AccessKind::Atomic => format!("updates {bytes} atomically"),
        };
        let fault = |rule, place: String, help| {
            let mut fault = self.fault(rule, lane, format!("{deed} {place}"), help);
            fault.finding.notes.insert(0, format!("the {} address is {given:#x}", access.space.name()));
            fault
        };
        let Some((space, rank, address)) = self.resolve(access.space, given) else {
            let map = self.grid.memory.map;
            let generic = map.resolve(Space::Generic, given).map(|(space, _)| space);
            let kind = match (map.space_of(given), generic) {
                _ if given.wrapping_add(NULL_BYTES) < 2 * NULL_BYTES => {
                    return fault(
                        Rule::OutOfBounds,
                        "through a null pointer".to_owned(),
                        "check where the pointer comes from",
                    );
                }
                (Some(space), _) => format!("a {} address", space.name()),
                (None, Some(space)) => format!("the generic address of {} memory", space.name()),
                (None, None) => return fault(Rule::OutOfBounds, "where there is no memory".to_owned(), CHECK_INDEX),
            };
            let help =
                "convert the address with `cvta`; in LLVM IR that is `addrspacecast`, from the space that it is in";
            return fault(Rule::WrongStateSpace, format!("of {} memory through {kind}", access.space.name()), help);
        };
        if space == Space::Shared && self.cluster.blocks.get(rank).is_none_or(|block| block.live_warps == 0) {
            let place = format!("in the shared memory of the block with rank {rank}");
            return if rank < self.shared.len() {
                fault(
                    Rule::UseAfterFree,
                    format!("{place}, which has exited"),
                    "end the kernel with a barrier of the cluster",
                )
            } else {
                let place = format!("{place}, in a cluster of {}", count(self.shared.len(), "block"));
                fault(Rule::OutOfBounds, place, "check the rank, and `--cluster`")
            };
        }
        if let Some((extent, pc)) = self.grid.memory.heap().freed(address) {
            let place = format!("at {}, which has been freed", byte_of(extent, address));
            return fault(Rule::UseAfterFree, place, "free the block after its last use").with_label(*pc, "freed here");
        }
        let nearest = self.nearest(lane, space, address);
        if space == Space::Local
            && nearest.as_ref().is_none_or(|extent| address > self.stack_top(lane).0.max(extent.end() + 256))
        {
            let help = "a local variable lives until its function returns, and only its own thread can reach it";
            return fault(Rule::OutOfBounds, "beyond the thread's live local variables".to_owned(), help);
        }
        let Some(extent) = nearest else {
            return fault(
                Rule::OutOfBounds,
                format!("of {} memory that nothing has allocated", space.name()),
                CHECK_INDEX,
            );
        };
        let place = format!("at {}", byte_of(&extent, address));
        let is_inside = (extent.start..extent.end()).contains(&address);
        if is_inside && address % u64::from(access.bytes) != 0 {
            let alignment = 1u64 << address.trailing_zeros();
            let help =
                "align the variable and the offset to the size of the access, or state a lower `align` in the IR";
            fault(Rule::MisalignedAccess, format!("{place}, which is aligned only to {alignment}"), help)
        } else if is_inside && matches!(space, Space::Const | Space::Param) {
            let help = "copy the value to a local variable, or keep it in global memory";
            fault(Rule::WrongStateSpace, format!("{place}, in {} memory, which is read-only", space.name()), help)
        } else if is_inside && space == Space::Local && access.kind == AccessKind::Atomic {
            let help = "use a plain load and store: no other thread can reach local memory";
            fault(Rule::WrongStateSpace, format!("{place}, in local memory, which has no atomics"), help)
        } else {
            let is_dynamic = self.grid.dynamic_shared == extent.start;
            let help =
                if is_dynamic { "check the index, or give the launch more with `--shared`" } else { CHECK_INDEX };
            fault(Rule::OutOfBounds, format!("{place}, which has {}", count(extent.bytes, "byte")), help)
        }
    }

    /// The allocation that a stray address most likely belongs to.
    fn nearest(&self, lane: usize, space: Space, address: u64) -> Option<Extent> {
        let memory = &self.grid.memory;
        let on_heap = memory.heap().near(address).cloned();
        let locals = self.warp.threads[lane].locals.iter().map(|each| &*each.variable);
        let all = memory.fixed.iter().chain(&self.shared[0]).chain(locals).chain(on_heap.as_deref());
        let distance =
            |extent: &&Extent| extent.start.saturating_sub(address).max(address.saturating_sub(extent.end()));
        let nearest = all.map(|each| &each.extent).filter(|extent| extent.space == space).min_by_key(distance);
        nearest.filter(|_| on_heap.is_some() || address < memory.map.heap().start).cloned()
    }
}
