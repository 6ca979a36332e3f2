//! A tensor map, and its 128 bytes.
//!
//! NVIDIA keeps their layout to itself, so this one is ptxgen's own. As on a GPU, `tensormap.replace` can make a map of
//! zeroed bytes.

use super::Swizzle;
use crate::fault::Field;
use crate::float::Format;
use crate::types::{Class, Type};

/// The most dimensions of a tensor.
pub(super) const RANKS: usize = 5;

/// The type of a tensor's elements, in the order of `tensormap.replace.elemtype`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they have the names of the ISA")]
pub enum TensorElement {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F32Ftz,
    F64,
    Bf16,
    Tf32,
    Tf32Ftz,
    B4x16,
    B4x16P64,
    /// In a store it is `.b6p2x16`.
    B6x16P32,
}

impl TensorElement {
    const ALL: [Self; 16] = {
        use TensorElement::*;
        [U8, U16, U32, S32, U64, S64, F16, F32, F32Ftz, F64, Bf16, Tf32, Tf32Ftz, B4x16, B4x16P64, B6x16P32]
    };

    /// As it is in global memory.
    pub(crate) fn ty(self) -> Type {
        let (class, bits) = match self {
            Self::B4x16 | Self::B4x16P64 => (Class::Unsigned, 4),
            Self::B6x16P32 => (Class::Unsigned, 6),
            Self::U8 => (Class::Unsigned, 8),
            Self::U16 => (Class::Unsigned, 16),
            Self::U32 => (Class::Unsigned, 32),
            Self::U64 => (Class::Unsigned, 64),
            Self::S32 => (Class::Signed, 32),
            Self::S64 => (Class::Signed, 64),
            Self::F16 => (Class::Float(Format::F16), 16),
            Self::Bf16 => (Class::Float(Format::BF16), 16),
            Self::F32 | Self::F32Ftz | Self::Tf32 | Self::Tf32Ftz => (Class::Float(Format::F32), 32),
            Self::F64 => (Class::Float(Format::F64), 64),
        };
        Type::scalar(class, bits)
    }

    /// Whether each 16 elements are padded to 16 bytes in shared memory.
    pub(crate) fn is_padded(self) -> bool {
        matches!(self, Self::B4x16P64 | Self::B6x16P32)
    }

    /// The room that one takes in shared memory.
    pub(super) fn shared_bits(self) -> u64 {
        if self.is_padded() { 8 } else { self.ty().bits.into() }
    }
}

/// What one copy moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxShape {
    /// So many elements along each dimension.
    Tiled([u32; RANKS]),
    /// Some channels of some pixels.
    Im2col {
        /// Of each pixel.
        channels: u32,
        /// How many there are.
        pixels: u32,
        /// For W, H and D, what is added to the first coordinate of the image to give that of the box.
        lower: [i32; 3],
        /// The same for the last.
        upper: [i32; 3],
        /// Whether it is for `.im2col::w`, and so has corners only for W.
        is_wide: bool,
    },
}

/// What `cuTensorMapEncodeTiled` and its like are told. The innermost dimension comes first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorMap {
    /// That of the first element.
    pub address: u64,
    /// The type of each.
    pub element: TensorElement,
    /// How many dimensions there are.
    pub rank: usize,
    /// The elements along each.
    pub sizes: [u64; RANKS],
    /// The bytes of a step along each but the first.
    pub strides: [u64; RANKS - 1],
    /// What one copy moves.
    pub shape: BoxShape,
    /// A copy takes every so many elements along each dimension.
    pub element_strides: [u32; RANKS],
    /// The bytes of the channels that lie together, or 0.
    pub interleave: u32,
    /// That of the tile in shared memory.
    pub swizzle: Swizzle,
    /// Whether a load gives NaN outside the tensor, and not zero.
    pub fills_nan: bool,
}

/// A field of the bytes. Those with a number have one for each dimension.
#[derive(Clone, Copy)]
pub(crate) enum MapField {
    Address,
    Stride(usize),
    Size(usize),
    Box(usize),
    ElementStride(usize),
    /// One less than the number of dimensions.
    Rank,
    Element,
    Interleave,
    Swizzle,
    Atomicity,
    Fill,
    /// 0 for tiles, 1 for im2col and 2 for its wide form.
    Mode,
    /// The lower ones, and then the upper ones.
    Corner(usize),
}

type Bytes = [u8; TensorMap::BYTES];

impl MapField {
    /// Bytes 8 to 15 are unused. Triton and CUTLASS clear a bit there, to work around a defect of some drivers.
    pub(crate) fn bytes(self) -> std::ops::Range<usize> {
        let (first, size, index) = match self {
            Self::Address => (0, 8, 0),
            Self::Stride(index) => (16, 8, index),
            Self::Size(index) => (56, 4, index),
            Self::Box(index) => (76, 2, index),
            Self::ElementStride(index) => (86, 1, index),
            Self::Rank => (91, 1, 0),
            Self::Element => (92, 1, 0),
            Self::Interleave => (93, 1, 0),
            Self::Swizzle => (94, 1, 0),
            Self::Atomicity => (95, 1, 0),
            Self::Fill => (96, 1, 0),
            Self::Mode => (97, 1, 0),
            Self::Corner(index) => (98, 2, index),
        };
        first + index * size..first + (index + 1) * size
    }

    fn get(self, bytes: &Bytes) -> u64 {
        bytes[self.bytes()].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// A value that is too large for the field becomes the largest that fits.
    pub(crate) fn fitting(self, value: u64) -> u64 {
        value.min(u64::MAX >> (64 - 8 * self.bytes().len()))
    }

    fn set(self, bytes: &mut Bytes, value: u64) {
        bytes[self.bytes()].copy_from_slice(&self.fitting(value).to_le_bytes()[..self.bytes().len()]);
    }
}

/// Each with its `.swizzle_mode` and its `.swizzle_atomicity`.
const SWIZZLES: [(Swizzle, [u64; 2]); 8] = [
    (Swizzle::None, [0, 0]),
    (Swizzle::Bytes32, [1, 0]),
    (Swizzle::Bytes64, [2, 0]),
    (Swizzle::Bytes128, [3, 0]),
    (Swizzle::Bytes96, [4, 0]),
    (Swizzle::Bytes128Atom32, [3, 1]),
    (Swizzle::Bytes128Atom32Flip8, [3, 2]),
    (Swizzle::Bytes128Atom64, [3, 3]),
];

impl TensorMap {
    /// The size of one in memory.
    pub const BYTES: usize = 128;
    /// What its address must be a multiple of.
    pub const ALIGNMENT: u64 = 64;

    /// Gives the first field that the driver would refuse.
    pub fn encode(&self) -> Result<Bytes, Field> {
        self.validate()?;
        let mut bytes = [0; Self::BYTES];
        let mut set = |field: MapField, value: u64| field.set(&mut bytes, value);
        set(MapField::Address, self.address);
        set(MapField::Rank, self.rank as u64 - 1);
        set(MapField::Element, self.element as u64);
        set(MapField::Interleave, (self.interleave / 16).into());
        set(MapField::Fill, self.fills_nan.into());
        for (_, [mode, atomicity]) in SWIZZLES.into_iter().filter(|&(swizzle, _)| swizzle == self.swizzle) {
            set(MapField::Swizzle, mode);
            set(MapField::Atomicity, atomicity);
        }
        for dimension in 0..self.rank {
            set(MapField::Size(dimension), self.sizes[dimension]);
            set(MapField::ElementStride(dimension), self.element_strides[dimension].into());
        }
        (0..self.rank - 1).for_each(|index| set(MapField::Stride(index), self.strides[index]));
        match self.shape {
            BoxShape::Tiled(sizes) => (0..self.rank).for_each(|index| set(MapField::Box(index), sizes[index].into())),
            BoxShape::Im2col { channels, pixels, lower, upper, is_wide } => {
                set(MapField::Mode, 1 + u64::from(is_wide));
                set(MapField::Box(0), channels.into());
                set(MapField::Box(1), pixels.into());
                for (index, corner) in lower.into_iter().chain(upper).enumerate() {
                    set(MapField::Corner(index), (corner as u16).into());
                }
            }
        }
        Ok(bytes)
    }

    /// Gives the first field that is not valid.
    pub fn decode(bytes: &Bytes) -> Result<Self, Field> {
        let get = |field: MapField| field.get(bytes);
        let corners = |first: usize| std::array::from_fn(|index| (get(MapField::Corner(first + index)) as i16).into());
        let sizes: [u32; RANKS] = std::array::from_fn(|index| get(MapField::Box(index)) as u32);
        let shape = match get(MapField::Mode) {
            0 => BoxShape::Tiled(sizes),
            mode @ (1 | 2) => BoxShape::Im2col {
                channels: sizes[0],
                pixels: sizes[1],
                lower: corners(0),
                upper: corners(3),
                is_wide: mode == 2,
            },
            _ => return Err(Field::Mode),
        };
        let mode = get(MapField::Swizzle);
        let codes = [mode, if mode == 0 { 0 } else { get(MapField::Atomicity) }];
        let map = Self {
            address: get(MapField::Address),
            element: *TensorElement::ALL.get(get(MapField::Element) as usize).ok_or(Field::Types)?,
            rank: get(MapField::Rank) as usize + 1,
            sizes: std::array::from_fn(|index| get(MapField::Size(index))),
            strides: std::array::from_fn(|index| get(MapField::Stride(index))),
            shape,
            element_strides: std::array::from_fn(|index| get(MapField::ElementStride(index)) as u32),
            interleave: 16 * get(MapField::Interleave) as u32,
            swizzle: SWIZZLES.into_iter().find(|&(_, each)| each == codes).ok_or(Field::Swizzle)?.0,
            fills_nan: get(MapField::Fill) != 0,
        };
        map.validate().map(|()| map)
    }

    /// The limits are those of the driver's manual, under `cuTensorMapEncodeTiled` and `cuTensorMapEncodeIm2col`.
    pub(crate) fn validate(&self) -> Result<(), Field> {
        let require = |holds: bool, field: Field| if holds { Ok(()) } else { Err(field) };
        let is_image = self.interleave != 0 || matches!(self.shape, BoxShape::Im2col { .. });
        require((if is_image { 3 } else { 1 }..=RANKS).contains(&self.rank), Field::Rank)?;
        require(matches!(self.interleave, 0 | 16 | 32), Field::Interleave)?;
        let alignment = if self.interleave == 32 || self.element.is_padded() { 32 } else { 16 };
        require(self.address.is_multiple_of(alignment), Field::Address)?;
        require(self.sizes[..self.rank].iter().all(|size| (1..=1 << 32).contains(size)), Field::Size)?;
        let row_unit = match self.element {
            TensorElement::B4x16 => 2,
            element if element.is_padded() => 128,
            _ => 1,
        };
        require(self.sizes[0].is_multiple_of(row_unit), Field::Size)?;
        let is_stride = |stride: &u64| stride.is_multiple_of(alignment) && *stride < 1 << 40;
        require(self.strides[..self.rank - 1].iter().all(is_stride), Field::Stride)?;
        require(self.element_strides[..self.rank].iter().all(|step| (1..=8).contains(step)), Field::ElementStride)?;
        require(!self.fills_nan || self.element.ty().format().is_some(), Field::Fill)?;
        let width = match self.shape {
            BoxShape::Tiled(sizes) => {
                require(sizes[..self.rank].iter().all(|size| (1..=256).contains(size)), Field::Box)?;
                sizes[0]
            }
            BoxShape::Im2col { channels, pixels, lower, upper, is_wide } => {
                require((1..=256).contains(&channels) && (1..=1024).contains(&pixels), Field::Box)?;
                let axes = if is_wide { 1 } else { self.rank - 2 };
                let limit = 1 << (16 / axes - 1);
                let is_box = |axis: usize| {
                    [lower[axis], upper[axis]].iter().all(|corner| (-limit..limit).contains(corner))
                        && self.sizes[axis + 1] as i64 + i64::from(upper[axis] - lower[axis]) > 0
                };
                require((0..axes).all(is_box), Field::Corners)?;
                channels
            }
        };
        let row_bits = u64::from(width) * self.element.shared_bits();
        require(row_bits.is_multiple_of(128) && (!self.element.is_padded() || width == 128), Field::Box)?;
        let fits = self.interleave != 0 || self.swizzle == Swizzle::None || row_bits <= 8 * self.swizzle.span();
        require(fits, Field::Swizzle)
    }
}
