//! `cudaChannelFormatDesc`, and the driver's format and number of channels that stand for it.

use std::ffi::c_int;

use ptxgen_dropin::texture::format;

use crate::driver;
use crate::error::{Error, Result};

// The values of `cudaChannelFormatKind`.
const SIGNED: c_int = 0;
const UNSIGNED: c_int = 1;
const FLOAT: c_int = 2;
const NONE: c_int = 3;
/// They are in the order of the driver's normalised formats.
const NORMALISED: std::ops::RangeInclusive<c_int> = 5..=16;

/// A kind, the bits of a channel, and the driver's format.
const FORMATS: [(c_int, c_int, u32); 8] = [
    (UNSIGNED, 8, format::UNSIGNED_8),
    (UNSIGNED, 16, format::UNSIGNED_16),
    (UNSIGNED, 32, format::UNSIGNED_32),
    (SIGNED, 8, format::SIGNED_8),
    (SIGNED, 16, format::SIGNED_16),
    (SIGNED, 32, format::SIGNED_32),
    (FLOAT, 16, format::HALF),
    (FLOAT, 32, format::FLOAT),
];

/// `cudaChannelFormatDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct ChannelFormat {
    bits: [c_int; 4],
    kind: c_int,
}

impl ChannelFormat {
    pub(crate) fn of_driver(given: u32, channels: u32) -> Self {
        let plain = format::of_normalised(given).map_or(given, |(plain, _)| plain);
        let (mut kind, bits, _) = FORMATS.into_iter().find(|row| row.2 == plain).unwrap_or((NONE, 0, 0));
        if plain != given {
            kind = NORMALISED.start() + (given - format::NORMALISED.start()) as c_int;
        }
        Self { bits: [0, 1, 2, 3].map(|channel| if channel < channels { bits } else { 0 }), kind }
    }

    /// The format and the number of channels.
    pub(crate) fn for_driver(self) -> Result<(u32, u32)> {
        let channels = self.bits.iter().filter(|&&bits| bits != 0).count() as u32;
        let format = match self.kind {
            kind if NORMALISED.contains(&kind) => Some(format::NORMALISED.start() + (kind - NORMALISED.start()) as u32),
            ..=NONE => FORMATS.iter().find(|row| (row.0, row.1) == (self.kind, self.bits[0])).map(|row| row.2),
            _ => return Err(driver::unimplemented(c"cudaChannelFormatDesc of a packed, planar or compressed kind")),
        };
        let is_valid = |&format: &u32| [1, 2, 4].contains(&channels) && Self::of_driver(format, channels) == self;
        Ok((format.filter(is_valid).ok_or(Error::INVALID_CHANNEL_DESCRIPTOR)?, channels))
    }

    pub(crate) fn texel_bytes(self) -> usize {
        self.bits.iter().sum::<c_int>() as usize / 8
    }

    /// Unless its channels are floats, or are always read as floats.
    pub(crate) fn integer_bits(self) -> Option<c_int> {
        matches!(self.kind, SIGNED | UNSIGNED).then_some(self.bits[0])
    }
}

plain_exports!(
    extern "C" fn cudaCreateChannelDesc(x: c_int, y: c_int, z: c_int, w: c_int, kind: c_int) -> ChannelFormat {
        ChannelFormat { bits: [x, y, z, w], kind }
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_are_alike_and_there_are_one_two_or_four() {
        let convert = |bits, kind| ChannelFormat { bits, kind }.for_driver();
        assert_eq!(convert([16, 16, 0, 0], FLOAT), Ok((format::HALF, 2)));
        assert_eq!(convert([16, 16, 16, 16], 16), Ok((0xcb, 4)));
        for bits in [[8, 8, 8, 0], [8, 16, 0, 0], [8, 0, 8, 0], [64, 0, 0, 0], [0; 4]] {
            assert_eq!(convert(bits, UNSIGNED), Err(Error::INVALID_CHANNEL_DESCRIPTOR), "{bits:?}");
        }
    }
}
