//! The types of instructions, and which registers and constants each takes.

use crate::constant::Constant;
use crate::keywords::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    /// `.bN`, which goes with every other class.
    Bits,
    Integer,
    Float,
    /// `.f16x2`, and packed integers.
    Packed,
    /// A format that no register can be declared with, such as `.bf16`.
    Foreign,
    /// `.texref` and its like.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DataType {
    pub(crate) class: Class,
    pub(crate) bits: u16,
}

impl DataType {
    /// `None` for a modifier that is no type.
    pub(crate) fn of(word: &str) -> Option<Self> {
        let (class, bits) = match word {
            ".u16x2" | ".s16x2" | ".u8x4" | ".s8x4" => (Class::Packed, 32),
            ".e2m1x2" => (Class::Foreign, 8),
            ".e4m3" | ".e5m2" | ".e3m2" | ".e2m3" | ".e2m1" | ".ue8m0" | ".ue4m3" => (Class::Foreign, 8),
            ".bf16" | ".e4m3x2" | ".e5m2x2" | ".e2m3x2" | ".e3m2x2" | ".e2m1x4" => (Class::Foreign, 16),
            ".ue8m0x2" | ".ue5m3x2" | ".s2f6x2" => (Class::Foreign, 16),
            ".bf16x2" | ".tf32" | ".e4m3x4" | ".e5m2x4" | ".e2m3x4" | ".e3m2x4" => (Class::Foreign, 32),
            ".ue8m0x4" | ".e2m1p4x4" => (Class::Foreign, 32),
            ".f32x2" => (Class::Foreign, 64),
            ".b1" | ".b2" | ".b4" | ".s2" | ".u2" | ".s4" | ".u4" | ".b1024" => (Class::Foreign, 0),
            ".b8x16" | ".b6x16_p32" | ".b4x16_p64" => (Class::Foreign, 0),
            _ => return Type::of(word).map(Self::declared).filter(|ty| ty.class != Class::Opaque),
        };
        Some(Self { class, bits })
    }

    #[inline]
    pub(crate) fn declared(ty: Type) -> Self {
        use Type as T;
        let class = match ty {
            T::Pred => Class::Predicate,
            T::B8 | T::B16 | T::B32 | T::B64 | T::B128 => Class::Bits,
            T::U8 | T::U16 | T::U32 | T::U64 | T::S8 | T::S16 | T::S32 | T::S64 => Class::Integer,
            T::F16 | T::F32 | T::F64 => Class::Float,
            T::F16x2 => Class::Packed,
            T::TexRef | T::SamplerRef | T::SurfRef => Class::Opaque,
        };
        Self { class, bits: ty.bits() }
    }

    /// Whether a register of that type can be an operand of this one.
    #[inline]
    pub(crate) fn takes(self, register: Self, may_be_wider: bool) -> bool {
        use Class::{Bits, Float, Foreign, Integer, Packed, Predicate};
        let is_same = register.bits == self.bits;
        let fits = is_same || (may_be_wider && register.bits > self.bits);
        match (self.class, register.class) {
            (Predicate, Predicate) => true,
            (Bits, Bits | Integer | Float | Packed) | (Integer, Bits | Integer | Packed) | (Float | Packed, Bits) => {
                fits
            }
            (Float, Float) | (Packed, Packed) | (Foreign, Bits) => is_same,
            _ => false,
        }
    }

    #[inline]
    pub(crate) fn takes_constant(self, constant: Constant) -> bool {
        match (self.class, constant) {
            (Class::Predicate | Class::Bits | Class::Integer, Constant::Signed(_) | Constant::Unsigned(_)) => true,
            (Class::Float, Constant::Single(_) | Constant::Double(_)) => self.bits > 16,
            (Class::Bits, Constant::Single(_)) => self.bits == 32,
            (Class::Bits, Constant::Double(_)) => self.bits == 64,
            _ => false,
        }
    }

    /// The declared types of the registers that it takes, to name in a finding.
    pub(crate) fn registers(self) -> Vec<&'static str> {
        let is_usual = |ty: Type| ty != Type::F16x2 || self.class == Class::Packed;
        let taken = Type::ALL.iter().filter(|&&ty| self.takes(Self::declared(ty), false) && is_usual(ty));
        taken.map(|ty| ty.text()).collect()
    }
}
