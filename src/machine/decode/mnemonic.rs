//! The opcode and modifiers of an instruction. Each modifier that is asked for is ticked off, so that one which nothing
//! understood cannot be passed over.

use std::cell::Cell;

use super::{Decoded, odd};
use crate::machine::float::{Format, Rounding};
use crate::machine::memory::Space;

/// The starts of the modifiers that change no result: hints to the caches, and promises about the warp.
const HINTS: [&str; 14] = [
    ".L1",
    ".L2",
    ".ca",
    ".cg",
    ".cs",
    ".lu",
    ".cv",
    ".wb",
    ".wt",
    ".nc",
    ".weak",
    ".uni",
    ".aligned",
    ".proxy::readonly",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Predicate,
    /// Also `.bN`.
    Unsigned,
    Signed,
    Float(Format),
    /// `.ue8m0`: a power of two.
    Exponent,
}

/// The type of an instruction, which may be `count` elements packed into one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) class: Class,
    /// The room that an element takes.
    pub(super) bits: u32,
    pub(super) count: u32,
}

impl Type {
    pub(super) const F16: Self = Self::scalar(Class::Float(Format::F16), 16);
    pub(super) const F32: Self = Self::scalar(Class::Float(Format::F32), 32);
    pub(super) const F64: Self = Self::scalar(Class::Float(Format::F64), 64);

    pub(super) const fn scalar(class: Class, bits: u32) -> Self {
        Self { class, bits, count: 1 }
    }

    fn of(word: &str) -> Option<Self> {
        let (element, count) = word.split_once('x').unwrap_or((word, "1"));
        let count = count.parse().ok().filter(|count| [1, 2, 4].contains(count))?;
        let float = |format, bits| (Class::Float(format), bits);
        let (class, bits) = match element.strip_prefix('.')? {
            "pred" => (Class::Predicate, 1),
            "f64" => float(Format::F64, 64),
            "f32" => float(Format::F32, 32),
            "tf32" => float(Format::TF32, 32),
            "f16" => float(Format::F16, 16),
            "bf16" => float(Format::BF16, 16),
            "e5m2" => float(Format::E5M2, 8),
            "e4m3" => float(Format::E4M3, 8),
            "e3m2" => float(Format::E3M2, 8),
            "e2m3" => float(Format::E2M3, 8),
            "e2m1" => float(Format::E2M1, 4),
            "ue8m0" => (Class::Exponent, 8),
            other => match other.split_at_checked(1)? {
                ("b" | "u", bits) => (Class::Unsigned, bits.parse().ok()?),
                ("s", bits) => (Class::Signed, bits.parse().ok()?),
                _ => return None,
            },
        };
        (u32::is_power_of_two(bits) && bits * count <= if count == 1 { 128 } else { 64 }).then_some(Self {
            class,
            bits,
            count,
        })
    }

    /// Of all elements together.
    pub(super) fn width(self) -> u32 {
        self.bits * self.count
    }

    pub(super) fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub(super) fn format(self) -> Option<Format> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }

    /// The bits of one element, all set.
    #[inline]
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> 64u32.saturating_sub(self.bits)
    }

    /// The sign bit of an element, or 0 if it has none.
    #[inline]
    pub(super) fn sign(self) -> u64 {
        if self.is_signed() { self.mask() / 2 + 1 } else { 0 }
    }

    #[inline]
    pub(super) fn element(self, bits: u64, index: u32) -> u64 {
        bits >> (index * self.bits) & self.mask()
    }

    /// The register whose elements are these, the lowest first.
    #[inline]
    pub(super) fn pack(self, element: impl Fn(u32) -> u64) -> u64 {
        (0..self.count).fold(0, |bits, index| bits | (element(index) & self.mask()) << (index * self.bits))
    }

    /// The value of an integer element.
    #[inline]
    pub(super) fn integer(self, bits: u64) -> i128 {
        i128::from(bits & self.mask() ^ self.sign()) - i128::from(self.sign())
    }

    /// The nearest value that an integer element can hold.
    #[inline]
    pub(super) fn saturate(self, value: i128) -> i128 {
        value.clamp(-i128::from(self.sign()), i128::from(self.mask() - self.sign()))
    }

    /// The value of an element of any class. A `.tf32` is the high bits of an `f32`.
    #[inline]
    pub(super) fn number(self, bits: u64) -> f64 {
        match self.class {
            Class::Float(Format::TF32) => Format::TF32.decode(bits >> 13),
            Class::Float(format) => format.decode(bits),
            Class::Exponent if bits & 0xff == 0xff => f64::NAN,
            Class::Exponent => 2f64.powi((bits & 0xff) as i32 - 127),
            _ => self.integer(bits) as f64,
        }
    }
}

#[derive(Default)]
pub(super) struct Mnemonic<'m> {
    pub(super) opcode: &'m str,
    /// Each with whether it has been asked for.
    modifiers: Vec<(&'m str, Cell<bool>)>,
    pub(super) types: Vec<Type>,
}

impl<'m> Mnemonic<'m> {
    pub(super) fn new(mut words: impl Iterator<Item = &'m str>) -> Self {
        let mut mnemonic = Self { opcode: words.next().unwrap_or_default(), ..Self::default() };
        for word in words {
            let ty = Type::of(word);
            mnemonic.types.extend(ty);
            mnemonic.modifiers.push((word, Cell::new(ty.is_some())));
        }
        mnemonic
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &'m str> {
        self.modifiers.iter().map(|(word, _)| *word)
    }

    pub(super) fn text(&self) -> String {
        std::iter::once(self.opcode).chain(self.words()).collect()
    }

    /// What each modifier that `read` knows stands for, in their order.
    pub(super) fn all<T>(&self, read: impl Fn(&'m str) -> Option<T>) -> Vec<T> {
        self.modifiers.iter().filter_map(|(word, is_known)| read(word).inspect(|_| is_known.set(true))).collect()
    }

    pub(super) fn find<T>(&self, read: impl Fn(&'m str) -> Option<T>) -> Option<T> {
        self.all(read).into_iter().next()
    }

    pub(super) fn has(&self, modifier: &str) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    pub(super) fn one_of(&self, modifiers: &[&str]) -> Option<&'m str> {
        self.find(|word| modifiers.contains(&word).then_some(word))
    }

    /// For an instruction on which no modifier has any bearing.
    pub(super) fn ignore_rest(&self) {
        self.all(Some);
    }

    /// A modifier that nothing has asked for, and that may have a meaning.
    pub(super) fn unknown(&self) -> Option<&'m str> {
        let is_hint = |word: &str| {
            HINTS
                .iter()
                .any(|hint| word.strip_prefix(hint).is_some_and(|rest| rest.is_empty() || rest.starts_with("::")))
        };
        self.modifiers.iter().find(|(word, is_known)| !is_known.get() && !is_hint(word)).map(|(word, _)| *word)
    }

    pub(super) fn ty(&self, index: usize) -> Decoded<Type> {
        self.types.get(index).copied().map_or_else(odd, Ok)
    }

    /// The N of `.vN`, or 1.
    pub(super) fn vector(&self) -> u32 {
        self.find(|word| word.strip_prefix(".v")?.parse().ok().filter(|count| [2, 4, 8].contains(count))).unwrap_or(1)
    }

    /// `.rni` and its like count too.
    pub(super) fn rounding(&self) -> Rounding {
        let rounding = self.find(|word| match word {
            ".rn" | ".rni" => Some(Rounding::NearestEven),
            ".rna" => Some(Rounding::NearestAway),
            ".rz" | ".rzi" => Some(Rounding::Zero),
            ".rm" | ".rmi" => Some(Rounding::Down),
            ".rp" | ".rpi" => Some(Rounding::Up),
            _ => None,
        });
        rounding.unwrap_or(Rounding::NearestEven)
    }

    pub(super) fn spaces(&self) -> Vec<Space> {
        self.all(|word| match word {
            ".global" => Some(Space::Global),
            ".shared" | ".shared::cta" => Some(Space::Shared),
            ".shared::cluster" => Some(Space::Cluster),
            ".const" => Some(Space::Const),
            ".local" => Some(Space::Local),
            ".param" | ".param::entry" | ".param::func" => Some(Space::Param),
            _ => None,
        })
    }

    pub(super) fn space(&self) -> Space {
        self.spaces().first().copied().unwrap_or(Space::Generic)
    }
}
