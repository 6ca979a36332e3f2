//! The descriptor of a matrix in shared memory, as `wgmma` and `tcgen05` take it.

use super::Swizzle;
use crate::fault::Field;

/// A matrix is laid out in chunks of this many bytes.
pub(crate) const CHUNK_BYTES: u32 = 16;
/// Addresses have 18 bits.
const ADDRESSES: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub(crate) struct MatrixDescriptor {
    start: u64,
    leading: u64,
    stride: u64,
    base_offset: u64,
    swizzle: Swizzle,
    /// Whether `leading` is the address at which a row goes on when it reaches the end of a line.
    is_leading_absolute: bool,
    /// Whether a chunk runs along M or N, and not along K.
    pub(crate) is_transposed: bool,
}

impl MatrixDescriptor {
    fn new(bits: u64, swizzle: Swizzle, is_transposed: bool) -> Self {
        let address = |shift: u32| (bits >> shift << 4) % ADDRESSES;
        Self {
            start: address(0),
            leading: address(16),
            stride: address(32),
            base_offset: bits >> 49 & 7,
            swizzle,
            is_leading_absolute: false,
            is_transposed,
        }
    }

    /// Any bits are valid.
    pub(crate) fn of_wgmma(bits: u64, is_transposed: bool) -> Self {
        let swizzles = [Swizzle::None, Swizzle::Bytes128, Swizzle::Bytes64, Swizzle::Bytes32];
        Self::new(bits, swizzles[(bits >> 62) as usize], is_transposed)
    }

    /// For a matrix whose elements take so many bits.
    pub(crate) fn of_tcgen05(bits: u64, is_transposed: bool, element_bits: u32) -> Result<Self, Field> {
        let swizzle = match bits >> 61 {
            0 => Swizzle::None,
            1 => Swizzle::Bytes128Atom32,
            2 => Swizzle::Bytes128,
            4 => Swizzle::Bytes64,
            6 => Swizzle::Bytes32,
            _ => return Err(Field::Swizzle),
        };
        let is_leading_absolute = bits >> 52 & 1 == 1;
        let descriptor = Self { is_leading_absolute, ..Self::new(bits, swizzle, is_transposed) };
        if bits >> 46 & 7 != 1 {
            Err(Field::Version)
        } else if is_transposed && (element_bits == 32) != (swizzle == Swizzle::Bytes128Atom32) {
            Err(Field::Transpose)
        } else if is_leading_absolute && (swizzle != Swizzle::Bytes128 || is_transposed || descriptor.base_offset != 0)
        {
            Err(Field::LeadingMode)
        } else {
            Ok(descriptor)
        }
    }

    /// The address of a chunk of a row. The rows of a transposed matrix are counted along K.
    #[inline]
    pub(crate) fn address(&self, row: usize, chunk: usize) -> u64 {
        let span = self.swizzle.span();
        let group = if self.is_transposed && self.swizzle == Swizzle::Bytes128Atom32 { 4 } else { 8 };
        let is_swapped = self.is_transposed && self.swizzle == Swizzle::None;
        let (between_groups, between_spans) =
            if is_swapped { (self.leading, self.stride) } else { (self.stride, self.leading) };
        let down = row as u64 % group * span + row as u64 / group * between_groups;
        let byte = chunk as u64 * u64::from(CHUNK_BYTES);
        let across = match (self.start % span + byte).checked_sub(span) {
            Some(rest) if self.is_leading_absolute => self.leading + rest,
            _ => self.start + byte % span + byte / span * between_spans,
        };
        self.swizzle.apply((down + across) % ADDRESSES, self.base_offset)
    }
}
