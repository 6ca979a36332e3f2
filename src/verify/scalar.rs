//! A scalar with what the IR leaves open about it, and its form in memory.

use ethnum::{I256, U256};

use super::program::{Flags, Kind, Type, WrappingRange};

bitflags::bitflags! {
    /// Why another correct compilation may give another value for a scalar or a byte.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(super) struct Marks: u8 {
        const POISON = 1;
        /// Its open bits come from `undef`, so a branch on them is undefined.
        const UNDEF = 1 << 1;
        /// It depends on where a variable lies.
        const ADDRESS = 1 << 2;
        /// Another compilation may give a float that is a few units in the last place away.
        const NEAR = 1 << 3;
        /// It was computed from such a value, so there is no bound on how it may differ.
        const APPROXIMATE = 1 << 4;
        /// A product that was rounded, and that may be fused into a sum.
        const FUSABLE = 1 << 5;

        const INEXACT = Self::NEAR.bits() | Self::APPROXIMATE.bits();
    }
}

impl Marks {
    /// These marks if the condition holds, and otherwise none.
    pub(super) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    /// The marks of a result that is computed from these operands.
    pub(super) fn derived_from(operands: &[Scalar]) -> Self {
        let marks = operands.iter().fold(Self::empty(), |marks, operand| marks | operand.marks);
        let inherited = marks - Self::NEAR - Self::FUSABLE;
        inherited | Self::APPROXIMATE.when(marks.contains(Self::NEAR))
    }
}

/// The bits above its width are zero.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Scalar {
    pub(super) bits: U256,
    /// The bits that may have any value.
    pub(super) open: U256,
    pub(super) marks: Marks,
}

/// The result of an operation on one lane.
#[derive(Clone, Copy)]
pub(super) struct LaneResult {
    pub(super) value: Scalar,
    /// The second field of a result that is a pair, such as the flag of `llvm.sadd.with.overflow`.
    pub(super) second: Scalar,
}

impl From<Scalar> for LaneResult {
    fn from(value: Scalar) -> Self {
        Self { value, second: Scalar::default() }
    }
}

/// A mask of the lowest bits.
pub(super) fn ones(bits: u32) -> U256 {
    if bits >= 256 { U256::MAX } else { (U256::ONE << bits) - 1 }
}

/// Sign-extends the lowest `width` bits.
pub(super) fn signed(bits: U256, width: u32) -> I256 {
    (bits << (256 - width)).as_i256() >> (256 - width)
}

impl Scalar {
    pub(super) fn of(bits: impl Into<U256>) -> Self {
        Self { bits: bits.into(), ..Self::default() }
    }

    pub(super) fn unknown(width: u32) -> Self {
        Self { open: ones(width), ..Self::default() }
    }

    pub(super) fn poison(width: u32) -> Self {
        Self::unknown(width).marked(Marks::POISON)
    }

    pub(super) fn marked(self, marks: Marks) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    /// Whether it has any of these marks.
    pub(super) fn has(self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    pub(super) fn low(self) -> u64 {
        self.bits.as_u64()
    }

    pub(super) fn is_undefined(self) -> bool {
        self.has(Marks::POISON) || self.has(Marks::UNDEF) && self.open != 0
    }

    /// Whether every correct compilation has these bits, apart from where variables lie.
    pub(super) fn is_certain(self) -> bool {
        self.open == 0 && !self.has(Marks::INEXACT)
    }

    /// Whether it is known to lie outside all the ranges, of which there are some.
    pub(super) fn is_outside(self, ranges: &[WrappingRange]) -> bool {
        !ranges.is_empty() && self.open == 0 && !ranges.iter().any(|range| range.contains(self.low()))
    }
}

/// Whether `nnan` or `ninf` makes a number poison.
pub(super) fn is_ruled_out(number: f64, flags: Flags) -> bool {
    number.is_nan() && flags.contains(Flags::NO_NANS) || number.is_infinite() && flags.contains(Flags::NO_INFINITIES)
}

/// A value that is `noundef`, and yet undefined.
pub(super) struct NoundefViolation;

/// Makes the scalars of a parameter or a result poison where its flags and ranges say so.
pub(super) fn apply_attributes(
    scalars: &mut [Scalar],
    ty: &Type,
    flags: Flags,
    ranges: &[WrappingRange],
) -> Result<(), NoundefViolation> {
    if flags.intersects(Flags::NO_NANS | Flags::NO_INFINITIES) || !ranges.is_empty() {
        for (scalar, kind) in scalars.iter_mut().zip(ty.kinds()) {
            let is_bad_float = kind.format().is_some_and(|format| is_ruled_out(format.decode(scalar.low()), flags));
            if is_bad_float || scalar.is_outside(ranges) {
                *scalar = Scalar::poison(kind.bits());
            }
        }
    }
    if flags.contains(Flags::NOUNDEF) && scalars.iter().any(|scalar| scalar.is_undefined()) {
        return Err(NoundefViolation);
    }
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Byte {
    pub(super) value: u8,
    pub(super) open: u8,
    pub(super) marks: Marks,
}

impl Byte {
    pub(super) const UNDEF: Self = Self { value: 0, open: 0xff, marks: Marks::UNDEF };

    pub(super) fn of(value: u8) -> Self {
        Self { value, ..Self::default() }
    }
}

/// The bytes without what is open about them.
pub(super) fn values(bytes: &[Byte]) -> Vec<u8> {
    bytes.iter().map(|byte| byte.value).collect()
}

/// The number in up to eight bytes, lowest first.
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The bytes that a store writes. Padding is undefined.
pub(super) fn encode(ty: &Type, scalars: &[Scalar]) -> Vec<Byte> {
    let mut bytes = vec![Byte::UNDEF; ty.store_size as usize];
    let mut scalars = scalars.iter();
    for field in &ty.fields {
        let width = field.kind.bits() as usize;
        let size = (width * field.lanes as usize).div_ceil(8);
        let bytes = &mut bytes[field.offset as usize..][..size];
        bytes.fill(Byte { marks: Marks::empty(), ..Byte::UNDEF });
        for (lane, scalar) in scalars.by_ref().take(field.lanes as usize).enumerate() {
            encode_lane(scalar, lane, width, bytes);
        }
    }
    bytes
}

fn encode_lane(scalar: &Scalar, lane: usize, width: usize, bytes: &mut [Byte]) {
    let values = scalar.bits.to_le_bytes();
    let open = scalar.open.to_le_bytes();
    if width.is_multiple_of(8) {
        for (index, byte) in bytes[lane * width / 8..][..width / 8].iter_mut().enumerate() {
            *byte = Byte { value: values[index], open: open[index], marks: scalar.marks };
        }
        return;
    }
    for (bit, to) in (lane * width..).take(width).enumerate() {
        let bit_of = |from: &[u8; 32]| from[bit / 8] >> (bit % 8) & 1;
        let byte = &mut bytes[to / 8];
        byte.value |= bit_of(&values) << (to % 8);
        byte.open &= !((1 - bit_of(&open)) << (to % 8));
        byte.marks |= scalar.marks;
    }
}

/// A field that does not fill its last byte is poison if other bits are set there, as no store of its type does that.
pub(super) fn decode(ty: &Type, bytes: &[Byte]) -> Vec<Scalar> {
    let mut scalars = Vec::with_capacity(ty.scalars as usize);
    for field in &ty.fields {
        let width = field.kind.bits() as usize;
        let bytes = &bytes[field.offset as usize..];
        let end = width * field.lanes as usize;
        let has_stray_bits = !end.is_multiple_of(8) && bytes[end / 8].value >> (end % 8) != 0;
        for lane in 0..field.lanes as usize {
            let scalar = decode_lane(bytes, lane, width);
            let is_poison = has_stray_bits || scalar.has(Marks::POISON);
            scalars.push(if is_poison { Scalar::poison(width as u32) } else { scalar });
        }
    }
    scalars
}

fn decode_lane(bytes: &[Byte], lane: usize, width: usize) -> Scalar {
    let mut values = [0; 32];
    let mut open = [0; 32];
    let mut marks = Marks::empty();
    if width.is_multiple_of(8) {
        for (index, byte) in bytes[lane * width / 8..][..width / 8].iter().enumerate() {
            values[index] = byte.value;
            open[index] = byte.open;
            marks |= byte.marks;
        }
    } else {
        for (bit, from) in (lane * width..).take(width).enumerate() {
            let byte = bytes[from / 8];
            values[bit / 8] |= (byte.value >> (from % 8) & 1) << (bit % 8);
            open[bit / 8] |= (byte.open >> (from % 8) & 1) << (bit % 8);
            marks |= byte.marks;
        }
    }
    Scalar { bits: U256::from_le_bytes(values), open: U256::from_le_bytes(open), marks }
}

/// A scalar as a diagnostic shows it.
pub(super) fn show(kind: Kind, bits: U256) -> String {
    let digits = kind.bits().div_ceil(4) as usize;
    let hex = format!("0x{bits:0digits$x}");
    let number = kind.format().map(|format| format.decode(bits.as_u64()));
    match (kind, number) {
        (Kind::Double, Some(number)) => format!("{number:?} ({hex})"),
        (_, Some(number)) => format!("{:?} ({hex})", number as f32),
        (Kind::Integer(width @ 2..), None) => format!("{} ({hex})", signed(bits, width)),
        (_, None) => hex,
    }
}
