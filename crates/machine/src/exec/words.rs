//! The data of one access on its way through an instruction that moves it itself.

use super::access::low_bytes;
use crate::memory::{Data, Undefined, touched};

/// The data of one access, and what is undefined of each word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Words {
    pub(crate) data: Data,
    pub(crate) undefined: [Undefined; 8],
}

impl Words {
    pub(crate) fn defined(data: Data) -> Self {
        Self { data, ..Self::default() }
    }

    /// Of up to 64 bits.
    pub(crate) fn of(bits: u64, undefined: Undefined) -> Self {
        let mut words = Self::default();
        for (index, shift) in [0, 32].into_iter().enumerate() {
            words.data[index] = (bits >> shift) as u32;
            words.undefined[index] = undefined.field(shift, u32::MAX.into());
        }
        words
    }

    /// The first 64 bits.
    pub(crate) fn bits(&self) -> (u64, Undefined) {
        let bits = u64::from(self.data[0]) | u64::from(self.data[1]) << 32;
        (bits, self.undefined[0].or(self.undefined[1].shifted_left(32)))
    }

    pub(crate) fn is_defined(&self) -> bool {
        !self.undefined.iter().any(|word| word.any())
    }

    /// The first 128 bits.
    #[inline]
    pub(crate) fn chunk(&self) -> u128 {
        self.data[..4].iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word))
    }

    /// What is undefined of a field of up to 32 of those.
    pub(crate) fn undefined_field(&self, shift: u32, mask: u64) -> Undefined {
        let word = shift as usize / 32;
        let pieces = [self.undefined[word], self.undefined[word + 1].shifted_left(32)];
        pieces.into_iter().map(|piece| piece.field(shift % 32, mask)).fold(Undefined::default(), Undefined::or)
    }

    /// One of its bytes, as the data of an access.
    pub(crate) fn byte(&self, index: u32) -> Self {
        self.part(index, 1)
    }

    /// The same for an aligned part.
    #[inline]
    pub(crate) fn part(&self, offset: u32, bytes: u32) -> Self {
        let word = offset as usize / 4;
        if bytes < 4 {
            let shift = offset % 4 * 8;
            let mask = low_bytes(bytes);
            return Self::of((self.data[word] >> shift & mask).into(), self.undefined[word].field(shift, mask.into()));
        }
        let mut part = *self;
        part.data.copy_within(word.., 0);
        part.undefined.copy_within(word.., 0);
        part
    }

    /// Puts the data of an access in the place of an aligned part.
    #[inline]
    pub(crate) fn replace(&mut self, offset: u32, bytes: u32, part: &Self) {
        let shift = offset % 4 * 8;
        let mask = low_bytes(bytes);
        for (index, (word, _)) in touched(offset, bytes).enumerate() {
            let kept = !(mask << shift);
            let added = part.undefined[index].field(0, mask.into()).shifted_left(shift);
            self.data[word] = self.data[word] & kept | (part.data[index] & mask) << shift;
            self.undefined[word] = self.undefined[word].field(0, kept.into()).or(added);
        }
    }

    /// The first 16 elements with another width, each as `convert` makes it of its low bits.
    pub(crate) fn repacked(&self, from_bits: u32, to_bits: u32, convert: impl Fn(u64) -> u64) -> Self {
        let mask = (1 << from_bits.min(to_bits)) - 1;
        let mut words = Self::default();
        for index in 0..16 {
            let bits = convert((self.chunk() >> (index * from_bits)) as u64 & mask) & ((1 << to_bits) - 1);
            let undefined = self.undefined_field(index * from_bits, mask);
            let shift = index * to_bits;
            let element = Self::of(bits << (shift % 32), undefined.shifted_left(shift % 32));
            for (half, word) in (shift as usize / 32..).take(2).enumerate() {
                words.data[word] |= element.data[half];
                words.undefined[word] = words.undefined[word].or(element.undefined[half]);
            }
        }
        words
    }
}
