//! A scalar with what the IR leaves open about it, and its form in memory.

use ethnum::{I256, U256};

use super::bound::Bound;
use super::program::{Kind, Precision, Type};

bitflags::bitflags! {
    /// Where a scalar or a byte comes from.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub(super) struct Marks: u32 {
        const POISON = 1;
        /// Its open bits come from `undef`, so a branch on them is undefined.
        const UNDEF = 1 << 1;
        /// They come from an undefined value too, but may be used.
        const FROZEN = 1 << 2;
        /// They come from arithmetic that is not exact.
        const APPROXIMATE = 1 << 3;
        /// It depends on where a variable lies.
        const ADDRESS = 1 << 4;
        /// A float that was rounded under `contract`, so that its user may get it as it was before.
        const FUSABLE = 1 << 5;
        /// A pointer that has left its own object for another.
        const STRAY = 1 << 6;
        /// The address of an `extern_weak` symbol that nothing defines. It is null, but clang passes that of
        /// `threadIdx` as a `nonnull` argument.
        const ABSENT = 1 << 7;
        /// A bit for each restriction in force whose parameters a pointer is based on.
        const BASED_ON = !0 << 8;

        const UNDEFINED = Self::POISON.bits() | Self::UNDEF.bits() | Self::FROZEN.bits();
    }
}

impl Marks {
    /// These marks if the condition holds, and otherwise none.
    pub(super) fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::empty() }
    }

    /// The marks of a result that is computed from these operands.
    pub(super) fn derived_from(operands: &[Scalar]) -> Self {
        operands.iter().fold(Self::empty(), |marks, operand| marks | operand.marks) - Self::FUSABLE
    }

    /// The same for operands that only choose, as an index does.
    pub(super) fn chosen_by(operands: &[Scalar]) -> Self {
        Self::derived_from(operands) - Self::BASED_ON - Self::STRAY
    }
}

/// The bits above its width are zero.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Scalar {
    /// What one correct compilation gives.
    pub(super) bits: U256,
    /// The bits that another may change.
    pub(super) open: U256,
    pub(super) marks: Marks,
    pub(super) bound: Bound,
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

/// The bits that change on the way from one number to another.
pub(super) fn bits_between(one: U256, other: U256) -> U256 {
    ones(256 - (one ^ other).leading_zeros())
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

    /// The same bits, of which all are open.
    pub(super) fn opened(self, width: u32) -> Self {
        Self { open: ones(width), bound: Bound::default(), ..self }
    }

    /// The floats that it holds side by side, each with its place.
    pub(super) fn fields(self, precision: Precision, width: u32) -> impl Iterator<Item = (u32, Self)> {
        let mask = ones(precision.bits());
        let shifts = (0..width / precision.bits()).map(move |index| index * precision.bits());
        shifts.map(move |shift| {
            (shift, Self { bits: self.bits >> shift & mask, open: self.open >> shift & mask, ..self })
        })
    }

    /// Allows a float in it what another scalar of the same bits allows.
    pub(super) fn widen_field(&mut self, shift: u32, field: Self) {
        if field.open != 0 {
            self.bound = if self.open == 0 { field.bound.join(field.bound) } else { self.bound.join(field.bound) };
            self.open |= field.open << shift;
            self.marks |= field.marks & Marks::APPROXIMATE;
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Byte {
    pub(super) value: u8,
    pub(super) open: u8,
    /// Its index in the scalar that it is a part of.
    pub(super) position: u8,
    pub(super) marks: Marks,
    pub(super) bound: Bound,
}

impl Byte {
    pub(super) fn undef() -> Self {
        Self { open: 0xff, marks: Marks::UNDEF, ..Self::default() }
    }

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
    let mut bytes = vec![Byte::undef(); ty.store_size as usize];
    let mut scalars = scalars.iter();
    for field in &ty.fields {
        let width = field.kind.bits() as usize;
        let size = (width * field.lanes as usize).div_ceil(8);
        let bytes = &mut bytes[field.offset as usize..][..size];
        bytes.fill(Byte { open: 0xff, ..Byte::default() });
        for (lane, scalar) in scalars.by_ref().take(field.lanes as usize).enumerate() {
            encode_lane(scalar, lane, width, bytes);
        }
    }
    bytes
}

pub(super) fn encode_lane(scalar: &Scalar, lane: usize, width: usize, bytes: &mut [Byte]) {
    let values = scalar.bits.to_le_bytes();
    let open = scalar.open.to_le_bytes();
    if width.is_multiple_of(8) {
        for (index, byte) in bytes[lane * width / 8..][..width / 8].iter_mut().enumerate() {
            let Scalar { marks, bound, .. } = *scalar;
            *byte = Byte { value: values[index], open: open[index], position: index as u8, marks, bound };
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

pub(super) fn decode_lane(bytes: &[Byte], lane: usize, width: usize) -> Scalar {
    let mut values = [0; 32];
    let mut open = [0; 32];
    let mut marks = Marks::empty();
    let mut bound = Bound::default();
    if width.is_multiple_of(8) {
        let bytes = &bytes[lane * width / 8..][..width / 8];
        bound = bound_of(bytes);
        for (index, byte) in bytes.iter().enumerate() {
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
    Scalar { bits: U256::from_le_bytes(values), open: U256::from_le_bytes(open), marks, bound }
}

/// Bytes keep their bound if each float among them that has open bits is whole, and in its place.
fn bound_of(bytes: &[Byte]) -> Bound {
    let Some(precision) = bytes.iter().find_map(|byte| byte.bound.precision) else { return Bound::default() };
    let size = precision.bits() as usize / 8;
    let is_whole = |field: &[Byte]| {
        let is_in_place =
            |(index, byte): (usize, &Byte)| byte.bound == field[0].bound && usize::from(byte.position) % size == index;
        field.len() == size && field.iter().enumerate().all(is_in_place)
    };
    let matters = |field: &&[Byte]| bytes.len() == size || field.iter().any(|byte| byte.open != 0);
    let bounds =
        bytes.chunks(size).filter(matters).map(|field| if is_whole(field) { field[0].bound } else { Bound::default() });
    bounds.reduce(Bound::join).filter(|bound| bound.precision == Some(precision)).unwrap_or_default()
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
