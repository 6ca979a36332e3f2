//! Follows open values through stubs that only move them, such as a shuffle or a store in assembly. A stub sees only bits.
//!
//! A plain shuffle gets a token in place of such a value. Elsewhere, each float that has an error is noted by its bits on
//! the way in, and known again by them on the way out. An exact float that happens to have the same bits gets the bound
//! too, which allows it a little more.

use rustc_hash::FxHashMap;

use super::program::{Kind, Precision};
use super::scalar::{Byte, Scalar, decode_lane, encode_lane};

/// The words that stand for other values in a shuffle.
const TOKENS: std::ops::Range<u64> = 0xD500_0000..0xD600_0000;

#[derive(Default)]
pub(super) struct Transit {
    /// What each token stands for.
    shuffled: Vec<Scalar>,
    floats: FxHashMap<(Precision, u64), Scalar>,
    precisions: Vec<Precision>,
}

impl Transit {
    /// What to shuffle in place of a word. There is nothing once all tokens are used.
    pub(super) fn token_for(&mut self, word: Scalar) -> Option<Scalar> {
        if word.open == 0 && !TOKENS.contains(&word.low()) {
            return Some(word);
        }
        let token = TOKENS.start + self.shuffled.len() as u64;
        TOKENS.contains(&token).then(|| {
            self.shuffled.push(word);
            Scalar::of(token)
        })
    }

    /// The word that a shuffle has moved, if its result is a token.
    pub(super) fn behind_token(&self, result: Scalar) -> Option<Scalar> {
        self.shuffled.get(result.low().checked_sub(TOKENS.start)? as usize).copied()
    }

    /// Returns whether all that is open about the scalar has been noted.
    pub(super) fn note(&mut self, scalar: Scalar, width: u32) -> bool {
        let Some(precision) = scalar.bound.precision.filter(|_| scalar.open != 0) else { return scalar.open == 0 };
        for (_, field) in scalar.fields(precision, width).filter(|(_, field)| field.open != 0) {
            self.floats.entry((precision, field.low())).or_insert(Scalar::of(field.bits)).widen_field(0, field);
        }
        if !self.precisions.contains(&precision) {
            self.precisions.push(precision);
        }
        true
    }

    /// Those of the floats that have been noted.
    pub(super) fn precisions(&self) -> &[Precision] {
        &self.precisions
    }

    pub(super) fn has_loose_float(&self) -> bool {
        self.floats.values().any(|float| float.is_loose())
    }

    /// The same as [`Self::recognise`] for bytes whose first is aligned.
    pub(super) fn recognise_bytes(&self, bytes: &mut [Byte]) {
        for precision in &self.precisions {
            let width = precision.bits() as usize;
            for field in bytes.chunks_exact_mut(width / 8) {
                let scalar = decode_lane(field, 0, width);
                let recognised = self.recognise(scalar, Kind::Integer(precision.bits()));
                if recognised != scalar {
                    encode_lane(&recognised, 0, width, field);
                }
            }
        }
    }

    /// Gives a scalar the bounds of the floats that it may be made of.
    pub(super) fn recognise(&self, mut scalar: Scalar, kind: Kind) -> Scalar {
        let fits = |precision: &&Precision| !kind.is_pointer() && kind.precision().is_none_or(|own| own == **precision);
        for &precision in self.precisions.iter().filter(fits) {
            for (shift, field) in scalar.fields(precision, kind.bits()) {
                if let Some(&noted) = self.floats.get(&(precision, field.low())) {
                    scalar.widen_field(shift, noted);
                }
            }
        }
        scalar
    }
}
