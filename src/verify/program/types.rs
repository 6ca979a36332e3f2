//! Types, flattened into runs of scalars.

use serde::{Deserialize, Serialize};

use crate::machine::float::Format;

/// A float that can be computed with.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum Precision {
    Half,
    Bfloat,
    Single,
    Double,
}

impl Precision {
    pub(crate) fn format(self) -> Format {
        match self {
            Self::Half => Format::F16,
            Self::Bfloat => Format::BF16,
            Self::Single => Format::F32,
            Self::Double => Format::F64,
        }
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::Half => Kind::Half,
            Self::Bfloat => Kind::Bfloat,
            Self::Single => Kind::Float,
            Self::Double => Kind::Double,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Bfloat => 16,
            Self::Single => 32,
            Self::Double => 64,
        }
    }

    /// The bits of its significand, with the hidden one.
    pub(crate) fn digits(self) -> i32 {
        match self {
            Self::Half => 11,
            Self::Bfloat => 8,
            Self::Single => 24,
            Self::Double => 53,
        }
    }

    /// That of its largest numbers.
    pub(crate) fn largest_exponent(self) -> i32 {
        (1 << (self.bits() as i32 - self.digits() - 1)) - 1
    }
}

/// The type of one scalar.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(crate) enum Kind {
    Integer(u32),
    Half,
    Bfloat,
    Float,
    Double,
    Pointer {
        space: u32,
        bits: u32,
    },
    /// A wider float, which can only be moved.
    Opaque(u32),
}

impl Kind {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) | Self::Opaque(bits) | Self::Pointer { bits, .. } => bits,
            Self::Half | Self::Bfloat => 16,
            Self::Float => 32,
            Self::Double => 64,
        }
    }

    /// `None` unless it is a float that can be computed with.
    pub(crate) fn precision(self) -> Option<Precision> {
        match self {
            Self::Half => Some(Precision::Half),
            Self::Bfloat => Some(Precision::Bfloat),
            Self::Float => Some(Precision::Single),
            Self::Double => Some(Precision::Double),
            Self::Integer(_) | Self::Pointer { .. } | Self::Opaque(_) => None,
        }
    }

    pub(crate) fn format(self) -> Option<Format> {
        self.precision().map(Precision::format)
    }

    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Self::Pointer { .. })
    }

    /// The address space of a pointer. An integer counts as a generic address.
    pub(crate) fn space(self) -> u32 {
        if let Self::Pointer { space, .. } = self { space } else { 0 }
    }
}

/// A scalar or a vector within a type. In memory, lanes follow each other bit by bit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) offset: u64,
    pub(crate) kind: Kind,
    pub(crate) lanes: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Type {
    pub(crate) fields: Vec<Field>,
    pub(crate) scalars: u32,
    /// The bytes that a store writes.
    pub(crate) store_size: u64,
    /// The bytes from one element of an array to the next.
    pub(crate) size: u64,
    pub(crate) alignment: u64,
}

impl Type {
    /// The kind of its first scalar.
    pub(crate) fn kind(&self) -> Kind {
        self.fields.first().map_or(Kind::Integer(1), |field| field.kind)
    }

    /// The kind of each scalar.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.fields.iter().flat_map(|field| std::iter::repeat_n(field.kind, field.lanes as usize))
    }

    pub(crate) fn has_pointer(&self) -> bool {
        self.fields.iter().any(|field| field.kind.is_pointer())
    }
}
