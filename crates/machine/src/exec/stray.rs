//! What becomes of an access that is at fault. The launch goes on unless a GPU would stop.

use super::{Access, Executor, Fallible, Held, MemoryAccess, Words};
use crate::fault::{AccessFault, Byte, FaultKind};
use crate::memory::{AccessKind, Data, Space};

/// A GPU maps whole pages, so it does not notice an access that is this near to an allocation.
const UNNOTICED_BYTES: u64 = 4096;
/// What the search for the cause of a fault counts for against the time limit.
const SEARCH_WORK: u64 = 1024;

/// Where an access goes.
pub(super) enum Located<'a> {
    /// With the offset of the lane's own bytes.
    At(Held<'a>, u32),
    /// It straddles words, and is to be made byte by byte.
    Bytewise,
    /// A store is dropped, and a load gives zeros.
    Nowhere,
}

impl<'a> Executor<'a> {
    /// Reports any fault that the launch goes on after.
    #[inline(always)]
    pub(super) fn locate(&mut self, lane: usize, address: u64, access: &Access) -> Fallible<Located<'a>> {
        match self.find(lane, address, access) {
            Some((allocation, offset)) => Ok(at(allocation, offset, lane)),
            None => self.locate_stray(lane, address, access),
        }
    }

    #[cold]
    fn locate_stray(&mut self, lane: usize, address: u64, access: &Access) -> Fallible<Located<'a>> {
        self.count_work(SEARCH_WORK, lane)?;
        let cause = self.access_fault(lane, address, access);
        let located = match &cause {
            AccessFault::Misaligned(byte) => self.locate_misaligned(lane, address, access, byte),
            AccessFault::OutOfBounds(byte) => is_unnoticed(byte).then_some(Located::Nowhere),
            AccessFault::Freed { .. } | AccessFault::DeadLocal => Some(Located::Nowhere),
            _ => None,
        };
        let kind = bad_access(address, access, cause);
        let Some(located) = located else { return Err(self.fault(lane, kind)) };
        self.report(lane, kind);
        Ok(located)
    }

    /// `None` if the launch ends.
    fn locate_misaligned(&self, lane: usize, address: u64, access: &Access, byte: &Byte) -> Option<Located<'a>> {
        if !self.survives_misalignment(byte, access.bytes.into()) {
            return None;
        }
        let is_in_words = byte.address.is_multiple_of(4) && byte.address + u64::from(access.bytes) <= byte.extent.end();
        if is_in_words {
            let (allocation, offset) = self.find(lane, address, &Access { bytes: 4, ..*access })?;
            return Some(at(allocation, offset, lane));
        }
        (access.kind != AccessKind::Atomic).then_some(Located::Bytewise)
    }

    /// On a GPU, a variable is as a rule aligned to more than it declares.
    fn survives_misalignment(&self, byte: &Byte, alignment: u64) -> bool {
        self.grid.tolerates_misalignment || byte.offset().unsigned_abs().is_multiple_of(alignment)
    }

    /// For an instruction that needs more alignment than the bytes that it accesses.
    pub(crate) fn require_alignment(&mut self, lane: usize, address: u64, access: &Access) -> Fallible {
        if address.is_multiple_of(access.bytes.into()) {
            return Ok(());
        }
        self.locate(lane, address, access).map(drop)
    }

    /// An atomic may reach past its allocation, since LLVM widens those, but must leave the bytes there as they are.
    #[inline]
    pub(super) fn check_overhang(
        &mut self,
        lane: usize,
        address: u64,
        event: &MemoryAccess<'_>,
        old: &Data,
        change: &dyn Fn(Data) -> Data,
    ) {
        let extent = &event.allocation.extent;
        let start = event.allocation.base() + u64::from(event.offset(lane));
        let is_outside = |index: &u32| !(extent.start..extent.end()).contains(&(start + u64::from(*index)));
        if [0, event.access.bytes - 1].iter().any(is_outside) {
            let [old, new] = [*old, change(*old)].map(Words::defined);
            if (0..event.access.bytes).filter(is_outside).any(|index| old.byte(index).data != new.byte(index).data) {
                let cause = AccessFault::OutOfBounds(Byte { extent: extent.clone(), address: start });
                self.report(lane, bad_access(address, &event.access, cause));
            }
        }
    }

    /// `None` if the address is in none.
    pub(crate) fn offset_in_allocation(&self, lane: usize, space: Space, address: u64) -> Option<u64> {
        let (allocation, offset) = self.find(lane, address, &Access::plain(space, AccessKind::Load, 1))?;
        Some(allocation.base() + u64::from(offset) - allocation.extent.start)
    }

    /// A misalignment with a fault of the caller's. `is_by_declaration` tells that only the start of the variable is at fault.
    pub(crate) fn misaligned(&mut self, lane: usize, kind: FaultKind, is_by_declaration: bool) -> Fallible {
        if !is_by_declaration && !self.grid.tolerates_misalignment {
            return Err(self.fault(lane, kind));
        }
        self.report(lane, kind);
        Ok(())
    }

    /// The same as [`Self::locate`], for an instruction that cannot go on without its memory.
    pub(super) fn locate_or_fail(&mut self, lane: usize, address: u64, access: &Access) -> Fallible<(Held<'a>, u32)> {
        match self.locate(lane, address, access)? {
            Located::At(allocation, offset) => Ok((allocation, offset)),
            _ => Err(self.fault(lane, bad_access(address, access, self.access_fault(lane, address, access)))),
        }
    }
}

#[inline(always)]
fn at(allocation: Held<'_>, offset: u32, lane: usize) -> Located<'_> {
    let offset = offset + lane as u32 * allocation.lane_stride;
    Located::At(allocation, offset)
}

fn bad_access(address: u64, access: &Access, cause: AccessFault) -> FaultKind {
    FaultKind::BadAccess { access: access.kind, bytes: access.bytes.into(), space: access.space, address, cause }
}

fn is_unnoticed(byte: &Byte) -> bool {
    let size = byte.extent.bytes;
    size > 0 && (-(UNNOTICED_BYTES as i64)..(size + UNNOTICED_BYTES) as i64).contains(&byte.offset())
}
