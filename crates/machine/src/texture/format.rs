//! The types of the channels of a texel.

use crate::float::{Format, Rounding};
use crate::types::{Class, Type};

/// The type of each channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they have PTX's names")]
pub enum ChannelType {
    U8,
    U16,
    U32,
    S8,
    S16,
    S32,
    F16,
    F32,
}

impl ChannelType {
    pub(super) const ALL: [Self; 8] =
        [Self::U8, Self::U16, Self::U32, Self::S8, Self::S16, Self::S32, Self::F16, Self::F32];

    pub(crate) fn ty(self) -> Type {
        match self {
            Self::U8 => Type::scalar(Class::Unsigned, 8),
            Self::U16 => Type::scalar(Class::Unsigned, 16),
            Self::U32 => Type::scalar(Class::Unsigned, 32),
            Self::S8 => Type::scalar(Class::Signed, 8),
            Self::S16 => Type::scalar(Class::Signed, 16),
            Self::S32 => Type::scalar(Class::Signed, 32),
            Self::F16 => Type::F16,
            Self::F32 => Type::F32,
        }
    }

    /// The size of one.
    pub fn bytes(self) -> u32 {
        self.ty().bits / 8
    }

    /// Whether a fetch gives integers. Those of 8 and 16 bits become floats, unless the sampler reads them as they are.
    pub fn gives_integers(self, reads_integers: bool) -> bool {
        self.ty().format().is_none() && (reads_integers || self.bytes() == 4)
    }

    /// As a float. An integer is mapped to the range from 0 or -1 to 1.
    pub(crate) fn number(self, bits: u64) -> f64 {
        let ty = self.ty();
        let value = ty.number(bits);
        if ty.format().is_some() { value } else { (value / (ty.mask() - ty.sign()) as f64).max(-1.0) }
    }

    /// What `sust.p` stores for the bits of a register.
    pub(crate) fn converted(self, register: u32) -> u64 {
        let ty = self.ty();
        match self {
            Self::F32 => register.into(),
            Self::F16 => Format::F16.encode(f32::from_bits(register).into(), Rounding::NearestEven),
            _ => ty.saturate(Type::scalar(ty.class, 32).integer(register.into())) as u64 & ty.mask(),
        }
    }

    /// What `txq.channel_data_type` gives, which is the value of OpenCL's `cl_channel_type`.
    pub(crate) fn code(self, reads_integers: bool) -> u32 {
        let [plain, normalised] = match self {
            Self::S8 => [0x10d7, 0x10d0],
            Self::S16 => [0x10d8, 0x10d1],
            Self::S32 => [0x10d9; 2],
            Self::U8 => [0x10da, 0x10d2],
            Self::U16 => [0x10db, 0x10d3],
            Self::U32 => [0x10dc; 2],
            Self::F16 => [0x10dd; 2],
            Self::F32 => [0x10de; 2],
        };
        if reads_integers { plain } else { normalised }
    }
}
