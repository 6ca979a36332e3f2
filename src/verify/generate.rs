//! Generates arguments and the contents of buffers: small counts, the module's own constants, edge cases and random
//! bits. All follow from a seed.

use std::cell::Cell;

use ethnum::{I256, U256};
use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::program::{
    ControlOp, Instruction, IntegerOp, Kind, LaneOp, MemoryOp, Operand, Operation, Parameter, Program, StructuralOp,
    Type, WrappingRange,
};
use super::scalar::{Scalar, encode, little_endian, ones};
use crate::machine::AddressMap;
use crate::machine::float::{Format, Rounding};
use crate::machine::limits::EXTRA_BUFFERS;
use crate::target::space;

/// The bits of a seed that choose its [`Style`]. Where they are zero, it is [`Style::Small`].
pub(super) const STYLE_BITS: u64 = 0b11;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Small whole numbers, on which arithmetic is exact and which are valid as counts and indices.
    Small,
    Edges,
    Mixed,
}

impl Style {
    fn of(seed: u64) -> Self {
        [Self::Small, Self::Mixed, Self::Edges, Self::Mixed][(seed & STYLE_BITS) as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum IntegerPattern {
    Small,
    NearZero,
    NearSignBit,
    NearPowerOfTwo,
    /// What a truncation would take for a small number.
    SmallWithHighBit,
    LowMask,
    /// At or just past a tie, when it is converted to a float.
    RoundingTie,
    SmallNegative,
    RandomWidth,
    Random,
}

impl IntegerPattern {
    fn choose(random: &mut Rng, style: Style) -> Self {
        use IntegerPattern::*;
        const EDGES: [IntegerPattern; 7] =
            [NearZero, NearSignBit, NearPowerOfTwo, SmallWithHighBit, LowMask, RoundingTie, SmallNegative];
        match style {
            Style::Small => Small,
            Style::Edges => pick(random, &EDGES),
            Style::Mixed => pick(random, &[&EDGES[..], &[RandomWidth, Random, Random]].concat()),
        }
    }
}

#[derive(Clone, Copy)]
enum FloatPattern {
    SmallWhole,
    Zero,
    /// Infinity, or a float at either end of the normal numbers.
    Limit,
    Nan,
    /// It breaks a tie, and is lost in any sum that is rounded twice.
    TieBreaker,
    Subnormal,
    NearOne,
    PowerOfTwo,
    /// These make ties.
    FewDigits,
    Moderate,
    Random,
}

impl FloatPattern {
    fn choose(random: &mut Rng, style: Style) -> Self {
        use FloatPattern::*;
        match style {
            Style::Small => SmallWhole,
            Style::Edges => pick(random, &[Zero, Limit, Nan, TieBreaker, Subnormal, NearOne, PowerOfTwo]),
            Style::Mixed => {
                pick(random, &[TieBreaker, Subnormal, NearOne, PowerOfTwo, FewDigits, FewDigits, Moderate, Random])
            }
        }
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[usize::from(random.u8(..choices.len() as u8))]
}

/// Generates values that suit one kernel.
#[derive(Clone)]
pub(super) struct Generator {
    map: AddressMap,
    /// The numbers that the kernel compares with.
    constants: Vec<u64>,
    /// Whether it loads pointers or makes them of integers, and so needs buffers beside its arguments.
    pub(super) has_extra_buffers: bool,
    /// How many pointers to those have been generated.
    pointers: Cell<usize>,
    has_integer_pointers: bool,
    tests_for_null: bool,
}

fn is_icmp(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Lanewise(LaneOp::Integer(IntegerOp::ICmp(_))))
}

/// The constants in the kernel's comparisons and switches.
fn compared_constants(program: &Program) -> Vec<u64> {
    let compares = |instruction: &&Instruction| {
        is_icmp(instruction) || matches!(instruction.operation, Operation::Control(ControlOp::Branch { .. }))
    };
    let comparisons = program.user_code().map(|pc| &program.instructions[pc]).filter(compares);
    let operands = comparisons.flat_map(|instruction| &instruction.operands);
    let slots: FxHashSet<_> = operands.filter(|operand| operand.is_constant).map(|operand| operand.slot).collect();
    let number = |constant: &Instruction| match &constant.operation {
        Operation::Structural(StructuralOp::Literal(bytes)) => Some(little_endian(bytes)),
        _ => None,
    };
    program.setup.iter().filter(|constant| slots.contains(&constant.result.slot)).filter_map(number).collect()
}

impl Generator {
    pub(super) fn new(program: &Program, map: AddressMap) -> Self {
        let code = || program.user_code().map(|pc| &program.instructions[pc]);
        let has_pointer = |ty: u32| program.ty(ty).has_pointer();
        let has_inner_pointer = |parameter: &Parameter| match parameter.by_value {
            Some(by_value) => has_pointer(by_value.ty),
            None => has_pointer(parameter.value.ty) && program.ty(parameter.value.ty).scalars > 1,
        };
        let loads_pointer = |instruction: &Instruction| {
            matches!(instruction.operation, Operation::Memory(MemoryOp::Load { .. }))
                && has_pointer(instruction.result.ty)
        };
        let is_inttoptr = |instruction: &Instruction| {
            matches!(instruction.operation, Operation::Lanewise(LaneOp::Integer(IntegerOp::IntToPtr)))
        };
        let is_constant_pointer = |operand: &Operand| operand.is_constant && has_pointer(operand.ty);
        let has_integer_pointers = code().any(is_inttoptr);
        Self {
            map,
            constants: compared_constants(program),
            has_extra_buffers: has_integer_pointers
                || program.kernel().parameters.iter().any(has_inner_pointer)
                || code().any(loads_pointer),
            pointers: Cell::new(0),
            has_integer_pointers,
            tests_for_null: code().any(|each| is_icmp(each) && each.operands.iter().any(is_constant_pointer)),
        }
    }

    /// Whether two generated pointers share a buffer. The IR may rule that out in ways that the interpreter does not
    /// track, such as `noalias`.
    pub(super) fn has_aliases(&self) -> bool {
        self.pointers.get() > EXTRA_BUFFERS
    }

    /// The bytes of a value that lies within the ranges.
    pub(super) fn value(&self, seed: u64, ty: &Type, ranges: &[WrappingRange], is_parameter: bool) -> Vec<u8> {
        let random = &mut Rng::with_seed(seed);
        // Rust passes a slice as two integers: an address and a length.
        let may_be_slice = is_parameter && self.has_integer_pointers && ty.kinds().eq([Kind::Integer(64); 2]);
        if may_be_slice && random.u8(..4) != 0 {
            let length = 256u64 >> random.u32(..4);
            return [self.pointer(), length].into_iter().flat_map(u64::to_le_bytes).collect();
        }
        let scalar = |kind: Kind| {
            let scalar = Scalar::of(self.bits(random, Style::of(seed), kind, is_parameter) & ones(kind.bits()));
            if !scalar.is_outside(ranges) {
                return scalar;
            }
            let inside = ranges[0].low.wrapping_add(scalar.low() % ranges[0].length().max(1));
            Scalar::of(U256::from(inside) & ones(kind.bits()))
        };
        let scalars: Vec<_> = ty.kinds().map(scalar).collect();
        // Whole bytes of padding are data to a union.
        let bytes = encode(ty, &scalars).into_iter();
        bytes.map(|byte| if byte.open == 0xff { random.u8(..) } else { byte.value }).collect()
    }

    fn bits(&self, random: &mut Rng, style: Style, kind: Kind, is_parameter: bool) -> U256 {
        let style = if style == Style::Mixed && random.u8(..3) == 0 { Style::Small } else { style };
        if let Some(format) = kind.format() {
            return float(random, style, format).into();
        }
        match kind {
            Kind::Pointer { space: space::GENERIC | space::GLOBAL, .. } if self.has_extra_buffers => {
                let is_used_up = self.pointers.get() >= EXTRA_BUFFERS;
                let is_null = self.tests_for_null && (is_used_up || random.u8(..6) == 0);
                if is_null { U256::ZERO } else { self.pointer().into() }
            }
            Kind::Integer(64) if self.has_integer_pointers && random.u8(..8) == 0 => self.pointer().into(),
            _ => self.integer(random, style, kind.bits(), is_parameter),
        }
    }

    /// The address of the next extra buffer.
    fn pointer(&self) -> u64 {
        let count = self.pointers.get();
        self.pointers.set(count + 1);
        self.map.extra_buffer(count % EXTRA_BUFFERS)
    }

    fn integer(&self, random: &mut Rng, style: Style, width: u32, is_parameter: bool) -> U256 {
        let bit = |random: &mut Rng| U256::ONE << random.u32(..width);
        let small = |random: &mut Rng| {
            let is_size = is_parameter && random.bool();
            U256::from(if is_size { [1, 4, 8, 16, 32, 33, 48, 64][random.usize(..8)] } else { random.u32(..10) })
        };
        let near = |number: U256, random: &mut Rng| number.wrapping_add(random.u8(..3).into()).wrapping_sub(U256::ONE);
        let any = |random: &mut Rng| U256::from_words(random.u128(..), random.u128(..));
        let pattern = IntegerPattern::choose(random, style);
        if let Some(&compared) = random.choice(&self.constants)
            && pattern != IntegerPattern::Small
            && random.u8(..5) == 0
        {
            return near(I256::from(compared as i64).as_u256(), random);
        }
        match pattern {
            IntegerPattern::Small => small(random),
            IntegerPattern::NearZero => near(U256::ZERO, random),
            IntegerPattern::NearSignBit => near(U256::ONE << (width - 1), random),
            IntegerPattern::NearPowerOfTwo => near(bit(random), random),
            IntegerPattern::SmallWithHighBit => (bit(random) & !U256::from(0xffu8)) | small(random),
            IntegerPattern::LowMask => ones(random.u32(1..=width)),
            IntegerPattern::RoundingTie => {
                let top = bit(random).max(bit(random)).max(bit(random)) >> random.u32(..2);
                let precision = [8u32, 8, 11, 24, 53][random.usize(..5)];
                top | top >> precision | U256::from(random.u8(..4) != 0)
            }
            IntegerPattern::SmallNegative => small(random).wrapping_neg(),
            IntegerPattern::RandomWidth => any(random) >> (256 - random.u32(1..=width)),
            IntegerPattern::Random => any(random),
        }
    }
}

fn float(random: &mut Rng, style: Style, format: Format) -> u64 {
    let bits_of = |number: f64| format.encode(number, Rounding::NearestEven);
    let infinity = bits_of(f64::INFINITY);
    let fraction = format.nan() ^ infinity;
    let any = random.u64(..) & format.nan();
    let size = match FloatPattern::choose(random, style) {
        FloatPattern::SmallWhole => return bits_of(random.i8(-4..9).into()),
        FloatPattern::Zero => 0,
        FloatPattern::Limit => [infinity, infinity - 1, fraction, fraction + 1][random.usize(..4)],
        FloatPattern::Nan => infinity | any | 1,
        FloatPattern::TieBreaker => bits_of(2f64.powi(random.i32(-70..-12))),
        FloatPattern::Subnormal => (any & fraction) >> random.u32(..fraction.count_ones()) | 1,
        FloatPattern::NearOne => bits_of([1.0, 1.0, 0.5, 1.5, 2.5, 2.0][random.usize(..6)]),
        FloatPattern::PowerOfTwo => bits_of(2f64.powi(random.i32(-70..70))) + random.u64(..2),
        FloatPattern::FewDigits => {
            let last = (fraction + 1) >> random.u32(1..8);
            bits_of(1.0) | any & fraction & !(last - 1) | last
        }
        FloatPattern::Moderate => bits_of(random.f64() * 2f64.powi(random.i32(-4..12))),
        FloatPattern::Random => any,
    };
    let sign = if random.bool() { format.sign() } else { 0 };
    size & format.nan() | sign
}

/// What a buffer holds where no load of the IR decides it.
pub(super) fn background(seed: u64, bytes: usize) -> Vec<u8> {
    let random = &mut Rng::with_seed(seed);
    let small_floats = |format: Format| {
        [0, 1, 2, 3, 4, 5, -1, -2].map(|number| format.encode(number.into(), Rounding::NearestEven) as u32)
    };
    let words = match (Style::of(seed), random.u8(..4)) {
        (Style::Small, 0) => [0, 1, 2, 3, 4, 5, 6, 7],
        (Style::Small, 1) => small_floats(Format::F16).map(|half| half << 16 | half ^ 0x8000),
        (Style::Small, _) => small_floats(Format::F32),
        _ => return std::iter::repeat_with(|| random.u64(..).to_le_bytes()).flatten().take(bytes).collect(),
    };
    std::iter::repeat_with(|| words[random.usize(..8)].to_le_bytes()).flatten().take(bytes).collect()
}
