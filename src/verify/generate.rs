//! Generates arguments and the contents of buffers: small counts, the module's own constants, edge cases and random
//! bits. All follow from a seed.

use std::cell::Cell;

use ethnum::{I256, U256};
use fastrand::Rng;

use super::evaluate::is_ruled_out;
use super::program::{
    ControlOp, FloatOp, Instruction, IntegerOp, Kind, LaneOp, MemoryOp, Operand, Operation, Parameter, Precision,
    Program, Promises, Type,
};
use super::scalar::{Scalar, encode, ones};
use crate::machine::AddressMap;
use crate::machine::float::{Format, Rounding};
use crate::machine::limits::EXTRA_BUFFERS;
use crate::target::space;

/// After this many words the background of a buffer repeats.
const BACKGROUND_WORDS: usize = 509;

/// The kind of values that an argument gets. With the first three, the bounds on errors stay tight.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Small whole numbers, on which arithmetic is exact and which are valid as counts and indices.
    Small,
    /// The same for integers, and floats whose size is near 1.
    NearOne,
    /// Such floats, even where they are loaded as integers.
    OnlyFloats,
    /// Such floats, and any integers.
    AnyIntegers,
    /// Small integers, and floats of up to a hundred, whose exponentials may overflow.
    Large,
    /// The constants that the kernel compares with, and their neighbours.
    Compared,
    Mixed,
    Edges,
}

impl Style {
    pub(super) fn is_wild(self) -> bool {
        matches!(self, Self::AnyIntegers | Self::Large | Self::Compared | Self::Mixed | Self::Edges)
    }
}

/// All that the value or the buffer of one argument follows from.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub(super) seed: u64,
    pub(super) style: Style,
}

impl Draw {
    /// Half of all draws give no negative floats near 1, so that roots and logarithms have results.
    fn is_positive(self) -> bool {
        self.seed & 1 == 0
    }

    /// For the value at an offset of its buffer.
    pub(super) fn at(self, offset: u64) -> Self {
        Self { seed: self.seed ^ (offset + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) << 1, ..self }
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
            Style::Small | Style::NearOne | Style::OnlyFloats | Style::Large => Small,
            Style::Edges | Style::Compared => pick(random, &EDGES),
            Style::AnyIntegers => Random,
            Style::Mixed => pick(random, &[&EDGES[..], &[RandomWidth, Random, Random]].concat()),
        }
    }
}

#[derive(Clone, Copy)]
enum FloatPattern {
    SmallWhole,
    /// Any from a half to two.
    AboutOne,
    UpToHundred,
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
            Style::Large => UpToHundred,
            Style::NearOne | Style::OnlyFloats | Style::AnyIntegers => AboutOne,
            Style::Edges | Style::Compared => {
                pick(random, &[Zero, Limit, Nan, TieBreaker, Subnormal, NearOne, PowerOfTwo])
            }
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
    /// The bits of the floats that it compares with, for each of `precisions`.
    float_constants: Vec<Vec<u64>>,
    /// Whether it loads pointers or makes them of integers, and so needs buffers beside its arguments.
    pub(super) has_extra_buffers: bool,
    /// How many pointers to those have been generated.
    pointers: Cell<usize>,
    has_integer_pointers: bool,
    tests_for_null: bool,
    /// Those of the kernel's own floats, from the narrowest up.
    precisions: Vec<Precision>,
}

fn is_icmp(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Lanewise(LaneOp::Integer(IntegerOp::ICmp(_))))
}

/// The constants in the kernel's comparisons and switches.
fn compared_constants(program: &Program) -> Vec<u64> {
    let compares = |instruction: &Instruction| {
        is_icmp(instruction) || matches!(instruction.operation, Operation::Control(ControlOp::Branch { .. }))
    };
    program.literals_of(compares)
}

fn compared_floats(program: &Program, precision: Precision) -> Vec<u64> {
    program.literals_of(|instruction| {
        matches!(instruction.operation, Operation::Lanewise(LaneOp::Float(FloatOp::FCmp(_))))
            && program.ty(instruction.operands[0].ty).kind().precision() == Some(precision)
    })
}

/// How far a value is from a constant that it is compared with.
fn distance(random: &mut Rng) -> i8 {
    pick(random, &[0, 0, 1, -1])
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
        let mut precisions = Vec::new();
        let types = code().flat_map(|each| each.operands.first().into_iter().chain([&each.result]));
        for precision in types.filter_map(|value| program.ty(value.ty).kind().precision()) {
            precisions.extend((!precisions.contains(&precision)).then_some(precision));
        }
        precisions.sort_by_key(|precision: &Precision| precision.bits());
        Self {
            map,
            constants: compared_constants(program),
            has_extra_buffers: has_integer_pointers
                || program.kernel().parameters.iter().any(has_inner_pointer)
                || code().any(loads_pointer),
            pointers: Cell::new(0),
            float_constants: precisions.iter().map(|&precision| compared_floats(program, precision)).collect(),
            precisions,
            has_integer_pointers,
            tests_for_null: code().any(|each| is_icmp(each) && each.operands.iter().any(is_constant_pointer)),
        }
    }

    /// The bytes of a parameter. With a size, most of the integers among its fields are that.
    ///
    /// `as_used` has the kind of each scalar, since an integer may stand for another.
    pub(super) fn parameter(
        &self,
        draw: Draw,
        ty: &Type,
        as_used: &[Kind],
        promises: Option<&Promises>,
        size: Option<u64>,
    ) -> Vec<u8> {
        let random = &mut Rng::with_seed(draw.seed);
        // Rust passes a slice as two integers: an address and a length.
        let may_be_slice = self.has_integer_pointers && as_used == [Kind::Integer(64); 2];
        if may_be_slice && (size.is_some() || random.bool()) {
            let length = size.unwrap_or(256 >> random.u32(..4));
            return [self.pointer(), length].into_iter().flat_map(u64::to_le_bytes).collect();
        }
        let may_be_floats = draw.style == Style::OnlyFloats && ty.scalars > 1;
        let mut as_used = as_used.iter();
        self.value(random, ty, promises, |random, declared| {
            let kind = as_used.next().copied().unwrap_or(declared);
            let same_width = self.precisions.iter().find(|precision| kind == Kind::Integer(precision.bits()));
            match (kind, same_width.filter(|_| may_be_floats), size) {
                (_, Some(precision), _) => float(random, draw, precision.format()).into(),
                // The kernel may only compute with such an address.
                (Kind::Pointer { .. }, ..) if kind != declared && draw.style.is_wild() && random.bool() => {
                    self.bits(random, draw, declared, true)
                }
                (Kind::Integer(16..), _, Some(size)) if ty.scalars == 1 || random.u8(..4) != 0 => size.into(),
                _ => self.bits(random, draw, kind, true),
            }
        })
    }

    /// The bytes for a load. `None` if those of the background will do.
    pub(super) fn loaded_value(&self, draw: Draw, ty: &Type, promises: Option<&Promises>) -> Option<Vec<u8>> {
        let has_range = promises.is_some_and(|promises| !promises.ranges.is_empty());
        let may_be_floats = !has_range && ty.kinds().all(|kind| matches!(kind, Kind::Integer(16..)));
        let random = &mut Rng::with_seed(draw.seed);
        (draw.style != Style::OnlyFloats || !may_be_floats)
            .then(|| self.value(random, ty, promises, |random, kind| self.bits(random, draw, kind, false)))
    }

    /// The bytes of a value that keeps its promises, unless that takes luck.
    fn value(
        &self,
        random: &mut Rng,
        ty: &Type,
        promises: Option<&Promises>,
        mut bits: impl FnMut(&mut Rng, Kind) -> U256,
    ) -> Vec<u8> {
        let scalar = |kind: Kind| {
            let scalar = Scalar::of(bits(random, kind) & ones(kind.bits()));
            let Some(promises) = promises.filter(|promises| is_ruled_out(scalar, kind, promises)) else {
                return scalar;
            };
            let kept = match (promises.ranges.first(), kind.format()) {
                (Some(range), _) => {
                    let length = (range.length() & ones(kind.bits())).max(U256::ONE);
                    range.start().wrapping_add(scalar.bits % length)
                }
                (_, Some(format)) => format.encode(1.0, Rounding::NearestEven).into(),
                _ => self.pointer().into(),
            };
            Scalar::of(kept & ones(kind.bits()))
        };
        let scalars: Vec<_> = ty.kinds().map(scalar).collect();
        // Whole bytes of padding are data to a union.
        let bytes = encode(ty, &scalars).into_iter();
        bytes.map(|byte| if byte.open == 0xff { random.u8(..) } else { byte.value }).collect()
    }

    fn bits(&self, random: &mut Rng, draw: Draw, kind: Kind, is_parameter: bool) -> U256 {
        let style = if draw.style == Style::Mixed && random.u8(..3) == 0 { Style::Small } else { draw.style };
        if let Some(format) = kind.format() {
            let place = self.precisions.iter().position(|&precision| Some(precision) == kind.precision());
            let constants = place.filter(|_| style == Style::Compared).map(|place| &self.float_constants[place]);
            if let Some(compared) = random.choice(constants.map_or(&[][..], Vec::as_slice)) {
                return compared.saturating_add_signed(distance(random).into()).into();
            }
            return float(random, Draw { style, ..draw }, format).into();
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

    /// What a buffer holds where no load of the IR decides it. The buffers of one launch have the same `choice`, which
    /// picks one of the kernel's floats, or integers. Choice 0 is the narrowest float, which is also of moderate size
    /// when two are read as one.
    pub(super) fn background(&self, draw: Draw, choice: usize, bytes: usize) -> Vec<u8> {
        let random = &mut Rng::with_seed(draw.seed);
        let has_any_bits = draw.style.is_wild() && draw.style != Style::Large;
        let has_integers = draw.style == Style::Small && (self.precisions.is_empty() || choice % 4 == 3);
        let precision =
            self.precisions.get(choice % self.precisions.len().max(1)).copied().unwrap_or(Precision::Single);
        let mut word = || match precision.bits() {
            _ if has_any_bits => random.u64(..),
            _ if has_integers => random.u64(..) & 0x7_0000_0007,
            bits => {
                (0..64 / bits).fold(0, |word, index| word | float(random, draw, precision.format()) << (index * bits))
            }
        };
        // A prime number of words repeats out of step with any tile.
        let period: Vec<_> = (0..BACKGROUND_WORDS.min(bytes.div_ceil(8))).flat_map(|_| word().to_le_bytes()).collect();
        let mut background = period.repeat(bytes.div_ceil(period.len().max(1)));
        background.truncate(bytes);
        background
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
            && (style == Style::Compared || random.u8(..8) == 0)
        {
            return (I256::from(compared as i64) + I256::from(distance(random))).as_u256();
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

fn float(random: &mut Rng, draw: Draw, format: Format) -> u64 {
    let bits_of = |number: f64| format.encode(number, Rounding::NearestEven);
    let infinity = bits_of(f64::INFINITY);
    let fraction = format.nan() ^ infinity;
    let any = random.u64(..) & format.nan();
    let size = match FloatPattern::choose(random, draw.style) {
        FloatPattern::AboutOne if draw.is_positive() => return bits_of(0.5 + 1.5 * random.f64()),
        FloatPattern::AboutOne => bits_of(0.5 + 1.5 * random.f64()),
        FloatPattern::SmallWhole => return bits_of(random.i8(-4..9).into()),
        FloatPattern::UpToHundred => bits_of(100.0 * random.f64()),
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
