//! A scalar with what the IR leaves open about it, and its form in memory.

use ethnum::{I256, U256};

use super::program::{Kind, Type, promise};

/// How far a scalar or a byte can be trusted.
pub(super) mod mark {
    pub(crate) const POISON: u8 = 1;
    /// Its open bits come from `undef`, so a branch on them is undefined.
    pub(crate) const UNDEF: u8 = 1 << 1;
    /// It depends on where a variable lies.
    pub(crate) const ADDRESS: u8 = 1 << 2;
    /// Another compilation may give a float that is a few units in the last place away.
    pub(crate) const NEAR: u8 = 1 << 3;
    /// It was worked out from such a value, so there is no bound on how it may differ.
    pub(crate) const APPROXIMATE: u8 = 1 << 4;
    /// A product that was rounded, and that may be fused into a sum.
    pub(crate) const FUSABLE: u8 = 1 << 5;
}

/// The bits above its width are zero.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Scalar {
    pub(super) bits: U256,
    /// Those that may have any value.
    pub(super) open: U256,
    pub(super) marks: u8,
}

pub(super) fn ones(bits: u32) -> U256 {
    if bits >= 256 { U256::MAX } else { (U256::ONE << bits) - 1 }
}

pub(super) fn signed(bits: U256, width: u32) -> I256 {
    (bits << (256 - width)).as_i256() >> (256 - width)
}

/// The marks of a result that is worked out from these operands.
pub(super) fn derived(operands: &[Scalar]) -> u8 {
    let marks = operands.iter().fold(0, |marks, each| marks | each.marks);
    marks & !(mark::NEAR | mark::FUSABLE) | if marks & mark::NEAR != 0 { mark::APPROXIMATE } else { 0 }
}

impl Scalar {
    pub(super) fn of(bits: impl Into<U256>) -> Self {
        Self { bits: bits.into(), ..Self::default() }
    }

    pub(super) fn unknown(width: u32, marks: u8) -> Self {
        Self { bits: U256::ZERO, open: ones(width), marks }
    }

    pub(super) fn poison(width: u32) -> Self {
        Self::unknown(width, mark::POISON)
    }

    pub(super) fn marked(self, marks: u8) -> Self {
        Self { marks: self.marks | marks, ..self }
    }

    pub(super) fn has(self, marks: u8) -> bool {
        self.marks & marks != 0
    }

    pub(super) fn low(self) -> u64 {
        self.bits.as_u64()
    }

    pub(super) fn is_undefined(self) -> bool {
        self.has(mark::POISON) || self.has(mark::UNDEF) && self.open != 0
    }

    /// Whether every right compilation has these bits, apart from where variables lie.
    pub(super) fn is_certain(self) -> bool {
        self.open == 0 && !self.has(mark::NEAR | mark::APPROXIMATE)
    }

    /// Poison unless it lies in one of the ranges, or there are none.
    pub(super) fn within(self, ranges: &[(u64, u64)], width: u32) -> Self {
        let holds = |&(low, high): &(u64, u64)| self.low().wrapping_sub(low) < high.wrapping_sub(low);
        if ranges.is_empty() || self.open != 0 || ranges.iter().any(holds) { self } else { Self::poison(width) }
    }
}

/// Holds a parameter or a result to its ranges and its promises. Returns whether that leaves the run defined.
pub(super) fn admit(scalars: &mut [Scalar], ty: &Type, (promises, ranges): (u32, &[(u64, u64)])) -> bool {
    if promises & (promise::NO_NANS | promise::NO_INFINITIES) != 0 || !ranges.is_empty() {
        for (scalar, kind) in scalars.iter_mut().zip(ty.kinds()) {
            let number = kind.format().map_or(0.0, |format| format.decode(scalar.low()));
            let is_barred = number.is_nan() && promises & promise::NO_NANS != 0
                || number.is_infinite() && promises & promise::NO_INFINITIES != 0;
            *scalar = if is_barred { Scalar::poison(kind.bits()) } else { scalar.within(ranges, kind.bits()) };
        }
    }
    promises & promise::NOT_UNDEFINED == 0 || !scalars.iter().any(|each| each.is_undefined())
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Byte {
    pub(super) value: u8,
    pub(super) open: u8,
    pub(super) marks: u8,
}

impl Byte {
    pub(super) const UNDEF: Self = Self { value: 0, open: 0xff, marks: mark::UNDEF };

    pub(super) fn of(value: u8) -> Self {
        Self { value, ..Self::default() }
    }
}

/// The bytes that a store writes. Padding is undefined.
pub(super) fn encode(ty: &Type, scalars: &[Scalar]) -> Vec<Byte> {
    let (mut bytes, mut scalars) = (vec![Byte::UNDEF; ty.stored as usize], scalars.iter());
    for field in &ty.fields {
        let (width, start) = (field.kind.bits() as usize, field.offset as usize);
        let bytes = &mut bytes[start..start + (width * field.lanes as usize).div_ceil(8)];
        bytes.fill(Byte { marks: 0, ..Byte::UNDEF });
        for (lane, scalar) in scalars.by_ref().take(field.lanes as usize).enumerate() {
            let (values, open) = (scalar.bits.to_le_bytes(), scalar.open.to_le_bytes());
            if width % 8 == 0 {
                for (index, byte) in bytes[lane * width / 8..][..width / 8].iter_mut().enumerate() {
                    *byte = Byte { value: values[index], open: open[index], marks: scalar.marks };
                }
                continue;
            }
            for (bit, to) in (lane * width..).take(width).enumerate() {
                let (byte, get) = (&mut bytes[to / 8], |from: [u8; 32]| from[bit / 8] >> (bit % 8) & 1);
                byte.value |= get(values) << (to % 8);
                byte.open &= !((1 - get(open)) << (to % 8));
                byte.marks |= scalar.marks;
            }
        }
    }
    bytes
}

/// A field that does not fill its last byte is poison if other bits are set there, as no store of its type does that.
pub(super) fn decode(ty: &Type, bytes: &[Byte]) -> Vec<Scalar> {
    let mut scalars = Vec::with_capacity(ty.scalars as usize);
    for field in &ty.fields {
        let (width, bytes) = (field.kind.bits() as usize, &bytes[field.offset as usize..]);
        let all = width * field.lanes as usize;
        let is_foreign = !all.is_multiple_of(8) && bytes[all / 8].value >> (all % 8) != 0;
        for lane in 0..field.lanes as usize {
            let (mut values, mut open, mut marks) = ([0; 32], [0; 32], 0);
            if width % 8 == 0 {
                for (index, byte) in bytes[lane * width / 8..][..width / 8].iter().enumerate() {
                    (values[index], open[index], marks) = (byte.value, byte.open, marks | byte.marks);
                }
            } else {
                for (bit, from) in (lane * width..).take(width).enumerate() {
                    let byte = bytes[from / 8];
                    values[bit / 8] |= (byte.value >> (from % 8) & 1) << (bit % 8);
                    open[bit / 8] |= (byte.open >> (from % 8) & 1) << (bit % 8);
                    marks |= byte.marks;
                }
            }
            let scalar = Scalar { bits: U256::from_le_bytes(values), open: U256::from_le_bytes(open), marks };
            scalars.push(if is_foreign || scalar.has(mark::POISON) { Scalar::poison(width as u32) } else { scalar });
        }
    }
    scalars
}

/// As a finding shows it.
pub(super) fn show(kind: Kind, bits: U256) -> String {
    let digits = kind.bits().div_ceil(4) as usize;
    match (kind, kind.format().map(|format| format.decode(bits.as_u64()))) {
        (Kind::Double, Some(number)) => format!("{number:?} (0x{bits:0digits$x})"),
        (_, Some(number)) => format!("{:?} (0x{bits:0digits$x})", number as f32),
        (Kind::Integer(width @ 2..), _) => format!("{} (0x{bits:0digits$x})", signed(bits, width)),
        _ => format!("0x{bits:0digits$x}"),
    }
}
