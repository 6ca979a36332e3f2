//! Where each state space lies.
//!
//! The addresses of shared, constant, parameter and local memory are disjoint and fit into 32 bits. Each of these
//! spaces has a window elsewhere for its generic addresses. A global address is its own generic address. So an address
//! that is used with the wrong space names no memory, and tells which space it came from.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A state space, as an instruction names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they have PTX's names")]
pub enum Space {
    Generic,
    Global,
    Shared,
    /// `.shared::cluster`: the block's own shared memory, and that of the others.
    Cluster,
    Const,
    Param,
    Local,
}

/// An address of shared memory below this is in the thread's own block. A higher one names a block by its rank.
pub(crate) const BLOCK_STRIDE: u64 = 1 << 24;
/// The highest byte of an address in the block of rank 0. It is even, so that as on a GPU bit 24 tells the blocks of a
/// pair apart. CUTLASS and Triton clear that bit to reach the first.
const FIRST_BLOCK: u64 = 2;
/// The most blocks of a cluster.
pub(crate) const MOST_RANKS: usize = 16;
/// Addresses below this are null pointers with an offset.
pub(crate) const NULL_BYTES: u64 = 0x1000;
/// The addresses of functions.
pub(crate) const CODE: Range<u64> = 0x1c00_0000..0x2000_0000;
/// The distance between two functions.
pub(crate) const FUNCTION_STRIDE: u64 = 16;
/// The shared memory that the system reserves. It ends the 18 bits that a matrix descriptor has for an address.
pub(crate) const RESERVED_SHARED: Range<u64> = (1 << 18) - 1024..1 << 18;
/// Where Linux puts a position-independent program and its own heap on x86-64.
const HOST_PROGRAM: Range<u64> = 0x5400_0000_0000..0x6600_0000_0000;
/// Where it maps memory. An allocation that the host can address has the same address on both sides.
const HOST: Range<u64> = 0x7000_0000_0000..0x8000_0000_0000;

const SMALL: [Space; 5] = [Space::Shared, Space::Cluster, Space::Const, Space::Param, Space::Local];

/// The address in `.shared::cluster` of the same place in the block with this rank.
#[inline]
pub(crate) fn in_block(address: u64, rank: u64) -> u64 {
    address % BLOCK_STRIDE + (FIRST_BLOCK + rank) * BLOCK_STRIDE
}

/// The rank that an address in `.shared::cluster` names, if it names one.
#[inline]
pub(crate) fn rank_of(address: u64) -> Option<u64> {
    (u64::from(address as u32) / BLOCK_STRIDE).checked_sub(FIRST_BLOCK)
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Generic => "generic",
            Self::Global => "global",
            Self::Shared => "shared",
            Self::Cluster => "cluster-shared",
            Self::Const => "constant",
            Self::Param => "parameter",
            Self::Local => "local",
        })
    }
}

impl Space {
    /// Whether an instruction of this space can reach memory of the other.
    #[inline]
    fn reaches(self, other: Self) -> bool {
        // The address of a device function's parameter is a local one.
        self == other || matches!((self, other), (Self::Cluster, Self::Shared) | (Self::Param, Self::Local))
    }
}

/// Where each state space lies, for one size of addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressMap {
    /// Whether generic and global addresses have 64 bits, and not 32.
    pub is_64_bit: bool,
}

impl AddressMap {
    /// The size of a generic or global address.
    pub fn pointer_bytes(self) -> u32 {
        if self.is_64_bit { 8 } else { 4 }
    }

    /// The addresses of a space's variables. Global memory also has [`Self::heap`].
    #[inline]
    pub(crate) fn range(self, space: Space) -> Range<u64> {
        match space {
            Space::Shared => 0..BLOCK_STRIDE,
            Space::Cluster => in_block(0, 0)..in_block(0, MOST_RANKS as u64),
            Space::Const => 0x1200_0000..0x1500_0000,
            Space::Param => 0x1500_0000..0x1600_0000,
            Space::Local => 0x1600_0000..CODE.start,
            Space::Global | Space::Generic if self.is_64_bit => 0x10_0000_0000..0x5000_0000_0000,
            Space::Global | Space::Generic => 0x4000_0000..0xd000_0000,
        }
    }

    #[inline]
    pub(crate) fn heap(self) -> Range<u64> {
        self.range(Space::Global).end..if self.is_64_bit { HOST_PROGRAM.start } else { 0xffff_0000 }
    }

    /// The address of one of the buffers whose place is known beforehand. They end the range of global memory.
    pub fn extra_buffer(self, number: usize) -> u64 {
        let (first, stride) = if self.is_64_bit { (0x4000_0000_0000, 1 << 32) } else { (0xc000_0000, 1 << 25) };
        first + number as u64 * stride
    }

    /// Each of those buffers has fewer bytes than this.
    pub fn extra_buffer_room(self) -> u64 {
        self.extra_buffer(1) - self.extra_buffer(0)
    }

    /// The addresses that are given out to variables and buffers of a space.
    pub(crate) fn free_range(self, space: Space) -> Range<u64> {
        let range = self.range(space);
        if space == Space::Global { range.start..self.grid_workspace() } else { range }
    }

    /// The address of the words that a barrier across the grid counts in. It is far from any buffer.
    pub(crate) fn grid_workspace(self) -> u64 {
        self.extra_buffer(0) - 256
    }

    /// What `cvta` adds to an address of the space.
    #[inline]
    pub fn window(self, space: Space) -> u64 {
        let number = match space {
            Space::Generic | Space::Global => return 0,
            Space::Shared | Space::Cluster => 0,
            Space::Const => 1,
            Space::Param => 2,
            Space::Local => 3,
        };
        0x2000_0000 + if self.is_64_bit { 0x6f00_0000_0000 + (number << 32) } else { 0 }
    }

    /// Whether a buffer can be at an address that the device has not chosen.
    pub(crate) fn takes_buffer_at(self, address: u64) -> bool {
        self.space_of(address) == Some(Space::Global) && !self.heap().contains(&address)
    }

    /// The address that memory has in its own space, given its generic one.
    pub fn of_generic(self, address: u64) -> Option<(Space, u64)> {
        self.resolve(Space::Generic, address)
    }

    /// The space whose own address this is.
    #[inline]
    pub(crate) fn space_of(self, address: u64) -> Option<Space> {
        let end = if self.is_64_bit { HOST_PROGRAM.end } else { self.heap().end };
        if (self.range(Space::Global).start..end).contains(&address) || HOST.contains(&address) {
            return Some(Space::Global);
        }
        SMALL.into_iter().find(|&space| self.range(space).contains(&address))
    }

    /// The space of the memory that an instruction names, and its address there.
    #[inline]
    pub(crate) fn resolve(self, space: Space, address: u64) -> Option<(Space, u64)> {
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
            // The window of parameters lies within that of global memory.
            Space::Global if found.is_none() => {
                let address = address.wrapping_sub(self.window(Space::Param));
                self.range(Space::Param).contains(&address).then_some((Space::Param, address))
            }
            _ => found.filter(|&found| space == Space::Generic || space.reaches(found)).map(|found| (found, address)),
        }
    }

    /// The same for a thread of the block with this rank, whose shared memory counts as [`Space::Shared`].
    #[inline(always)]
    pub(crate) fn resolve_in_block(self, space: Space, address: u64, rank: u32) -> Option<(Space, u64)> {
        // Nearly every access to shared memory is one of these.
        if space == Space::Shared && self.range(space).contains(&address) {
            return Some((space, address));
        }
        match self.resolve(if space == Space::Shared { Space::Cluster } else { space }, address)? {
            (Space::Cluster, address) if rank_of(address) == Some(rank.into()) => {
                Some((Space::Shared, address % BLOCK_STRIDE))
            }
            (Space::Cluster, _) if space == Space::Shared => None,
            resolved => Some(resolved),
        }
    }

    /// What `isspacep` says of a generic address, in the block of rank 0.
    pub fn is_in(self, space: Space, address: u64) -> bool {
        self.is_in_for_block(space, address, 0)
    }

    pub(crate) fn is_in_for_block(self, space: Space, address: u64, rank: u32) -> bool {
        match self.resolve_in_block(Space::Generic, address, rank).map_or(Space::Global, |(found, _)| found) {
            // The window of parameters lies within that of global memory.
            Space::Param => matches!(space, Space::Param | Space::Global),
            Space::Shared => matches!(space, Space::Shared | Space::Cluster),
            found => found == space,
        }
    }
}

/// Gives out the addresses of a range in rising order.
#[derive(Clone)]
pub(crate) struct Cursor(pub(crate) Range<u64>);

impl Cursor {
    /// An address with exactly this alignment, after a gap.
    pub(crate) fn place(&mut self, bytes: u64, alignment: u64, gap: u64) -> Option<u64> {
        let start = self
            .0
            .start
            .checked_add(gap)?
            .checked_next_multiple_of(alignment.checked_mul(2)?)?
            .checked_add(alignment)?;
        self.0.start = start.checked_add(bytes).filter(|&end| end < self.0.end)?;
        Some(start)
    }
}
