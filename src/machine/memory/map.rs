//! Where each state space lies.
//!
//! The addresses of shared, constant, parameter and local memory are disjoint and fit into 32 bits. Each of these
//! spaces has a window elsewhere for its generic addresses. A global address is its own generic address. So an address
//! that is used with the wrong space names no memory, and tells which space it came from.

use std::ops::Range;

/// A state space, as an instruction names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    /// `.shared::cluster`: the block's own shared memory, and that of the others.
    Cluster,
    Const,
    Param,
    Local,
}

/// The shared memory of the block with rank R is at the block's own addresses plus R + 1 times this.
pub(in crate::machine) const BLOCK_STRIDE: u64 = 1 << 24;
/// Addresses below this are null pointers with an offset.
pub(in crate::machine) const NULL_BYTES: u64 = 0x1000;
/// The address of the first function. Each takes 16.
pub(in crate::machine) const CODE: u64 = 0x1c00_0000;

const SMALL: [Space; 5] = [Space::Shared, Space::Cluster, Space::Const, Space::Param, Space::Local];

impl Space {
    pub(in crate::machine) fn name(self) -> &'static str {
        match self {
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Cluster => "cluster-shared",
            Self::Const => "constant",
            Self::Param => "parameter",
            Self::Local => "local",
        }
    }

    /// Whether an instruction of this space can reach memory of the other.
    #[inline]
    fn reaches(self, other: Self) -> bool {
        // The address of a device function's parameter is a local one.
        self == other || matches!((self, other), (Self::Cluster, Self::Shared) | (Self::Param, Self::Local))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Map {
    pub(crate) is_64_bit: bool,
}

impl Map {
    pub(crate) fn pointer_bytes(self) -> u32 {
        if self.is_64_bit { 8 } else { 4 }
    }

    /// The addresses of a space's variables. Global memory also has [`Self::heap`].
    #[inline]
    pub(in crate::machine) fn range(self, space: Space) -> Range<u64> {
        match space {
            Space::Shared => NULL_BYTES..BLOCK_STRIDE,
            Space::Cluster => BLOCK_STRIDE..17 * BLOCK_STRIDE,
            Space::Const => 0x1100_0000..0x1500_0000,
            Space::Param => 0x1500_0000..0x1600_0000,
            Space::Local => 0x1600_0000..CODE,
            Space::Global | Space::Generic if self.is_64_bit => 0x10_0000_0000..0x5000_0000_0000,
            Space::Global | Space::Generic => 0x4000_0000..0xd000_0000,
        }
    }

    #[inline]
    pub(in crate::machine) fn heap(self) -> Range<u64> {
        self.range(Space::Global).end..if self.is_64_bit { 0x6000_0000_0000 } else { 0xffff_0000 }
    }

    /// The address of a buffer that no parameter points to. They lie at the end of global memory's range.
    pub(crate) fn extra_buffer(self, number: usize) -> u64 {
        let (first, stride) = if self.is_64_bit { (0x4000_0000_0000, 1 << 32) } else { (0xc000_0000, 1 << 25) };
        first + number as u64 * stride
    }

    /// What `cvta` adds to an address of the space.
    #[inline]
    pub(crate) fn window(self, space: Space) -> u64 {
        let number = match space {
            Space::Generic | Space::Global => return 0,
            Space::Shared | Space::Cluster => 0,
            Space::Const => 1,
            Space::Param => 2,
            Space::Local => 3,
        };
        0x2000_0000 + if self.is_64_bit { 0x7f00_0000_0000 + (number << 32) } else { 0 }
    }

    /// The space whose own address this is.
    #[inline]
    pub(in crate::machine) fn space_of(self, address: u64) -> Option<Space> {
        if (self.range(Space::Global).start..self.heap().end).contains(&address) {
            return Some(Space::Global);
        }
        SMALL.into_iter().find(|&space| self.range(space).contains(&address))
    }

    /// The space of the memory that an instruction names, and its address there.
    #[inline]
    pub(in crate::machine) fn resolve(self, space: Space, address: u64) -> Option<(Space, u64)> {
        let is_wide = self.is_64_bit && matches!(space, Space::Generic | Space::Global);
        let address = if is_wide { address } else { address & u64::from(u32::MAX) };
        if space != Space::Generic && self.range(space).contains(&address) {
            return Some((space, address));
        }
        let found = self.space_of(address);
        match space {
            Space::Generic if found != Some(Space::Global) => SMALL.into_iter().find_map(|space| {
                let address = address.wrapping_sub(self.window(space));
                self.range(space).contains(&address).then_some((space, address))
            }),
            _ => found.filter(|&found| space == Space::Generic || space.reaches(found)).map(|found| (found, address)),
        }
    }

    /// What `isspacep` says of a generic address.
    pub(crate) fn is_in(self, space: Space, address: u64) -> bool {
        match self.resolve(Space::Generic, address).map_or(Space::Global, |(found, _)| found) {
            // The window of parameters lies within that of global memory.
            Space::Param => matches!(space, Space::Param | Space::Global),
            Space::Shared => matches!(space, Space::Shared | Space::Cluster),
            found => found == space,
        }
    }
}

/// Gives out the addresses of a range in rising order.
#[derive(Clone)]
pub(in crate::machine) struct Cursor(pub(in crate::machine) Range<u64>);

impl Cursor {
    /// A gap for the few allocations that last the whole launch. It shrinks as the range fills.
    pub(in crate::machine) fn wide_gap(&self) -> u64 {
        ((self.0.end - self.0.start) / 64).clamp(64, 1 << 32)
    }

    /// An address with exactly this alignment, after a gap.
    pub(in crate::machine) fn place(&mut self, bytes: u64, alignment: u64, gap: u64) -> Option<u64> {
        let start = (self.0.start + gap).checked_next_multiple_of(alignment.checked_mul(2)?)?.checked_add(alignment)?;
        self.0.start = start.checked_add(bytes).filter(|&end| end < self.0.end)?;
        Some(start)
    }
}
