//! The patterns in which the pieces of a tile change places in shared memory.

/// Shared memory has lines of this many bytes, and a swizzle moves data within one.
const LINE_BYTES: u64 = 128;

/// A swizzle, by the bytes of a row of its pattern. They move in pieces of 16, unless the name gives another atom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "they have the names of the ISA")]
pub enum Swizzle {
    #[default]
    None,
    Bytes32,
    Bytes64,
    Bytes96,
    Bytes128,
    Bytes128Atom32,
    /// In every other line, the halves of each 16 bytes change places too.
    Bytes128Atom32Flip8,
    Bytes128Atom64,
}

impl Swizzle {
    /// The bytes of a row. Without a swizzle, a row is one piece.
    pub(crate) fn span(self) -> u64 {
        match self {
            Self::None => 16,
            Self::Bytes32 => 32,
            Self::Bytes64 => 64,
            Self::Bytes96 => 96,
            _ => LINE_BYTES,
        }
    }

    /// Where the 16 bytes go that belong at an address. The pattern starts at the line with the number `base_offset`.
    #[inline]
    pub(crate) fn apply(self, address: u64, base_offset: u64) -> u64 {
        let line = (address / LINE_BYTES).wrapping_sub(base_offset);
        let (lines, atom) = match self {
            Self::None => (1, 16),
            Self::Bytes32 | Self::Bytes96 => (2, 16),
            Self::Bytes64 => (4, 16),
            Self::Bytes128 => (8, 16),
            Self::Bytes128Atom32 | Self::Bytes128Atom32Flip8 => (4, 32),
            Self::Bytes128Atom64 => (2, 64),
        };
        address ^ ((line & (lines - 1)) * atom)
    }

    /// Whether the halves of the 16 bytes at an address have changed places.
    pub(crate) fn flips(self, address: u64) -> bool {
        self == Self::Bytes128Atom32Flip8 && address / LINE_BYTES % 2 == 1
    }
}
