//! Making up values: small counts, the module's own constants, edges and random bits. All follow from a seed.

use std::cell::Cell;

use ethnum::U256;
use fastrand::Rng;

use super::program::{Kind, Operand, Program, Type};
use super::scalar::{Scalar, encode, ones};
use crate::machine::float::{Format, Rounding};
use crate::machine::guest::{Location, Map};
use crate::machine::limits::EXTRA_BUFFERS;

/// What the values of one module are drawn from.
#[derive(Clone)]
pub(super) struct Palette {
    map: Map,
    /// The numbers that it compares with.
    constants: Vec<u64>,
    /// Whether it loads pointers or makes them of integers, and so has extra buffers.
    pub(super) has_extra_buffers: bool,
    /// How many pointers to those have been drawn.
    pointers: Cell<usize>,
    has_integer_pointers: bool,
    tests_for_null: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Small whole numbers, on which arithmetic is exact and which are valid as counts and indices.
    Tame,
    Edges,
    Mixed,
}

impl Style {
    fn of(seed: u64) -> Self {
        [Self::Tame, Self::Mixed, Self::Edges, Self::Mixed][(seed % 4) as usize]
    }
}

impl Palette {
    pub(super) fn new(program: &Program, map: Map) -> Self {
        let code = || program.users_code().map(|pc| &program.instructions[pc]);
        let compared =
            code().filter(|each| matches!(each.name.as_str(), "icmp" | "br")).flat_map(|each| &each.operands);
        let slots: rustc_hash::FxHashSet<_> = compared.filter(|each| each.is_constant).map(|each| each.slot).collect();
        let numbers = program.setup.iter().filter(|each| each.name == "number" && slots.contains(&each.result.slot));
        let constants = numbers.map(|each| each.numbers.iter().take(8).rfold(0, |bits, &byte| bits << 8 | byte as u64));
        let has_pointer = |ty: u32| program.types[ty as usize].kinds().any(|kind| matches!(kind, Kind::Pointer { .. }));
        let in_parameter = program.functions[0].parameters.iter().any(|each| match each.by_value {
            Some((held, _)) => has_pointer(held),
            None => has_pointer(each.value.ty) && program.types[each.value.ty as usize].scalars > 1,
        });
        let has_integer_pointers = code().any(|each| each.name == "inttoptr");
        let is_loaded = code().any(|each| each.name == "load" && has_pointer(each.result.ty));
        let is_null = |each: &Operand| each.is_constant && has_pointer(each.ty);
        let tests_for_null = code().any(|each| each.name == "icmp" && each.operands.iter().any(is_null));
        let has_extra_buffers = in_parameter || is_loaded || has_integer_pointers;
        Self {
            map,
            constants: constants.collect(),
            has_extra_buffers,
            pointers: 0.into(),
            has_integer_pointers,
            tests_for_null,
        }
    }

    /// The IR may promise that two pointers differ, in ways that the interpreter does not follow.
    pub(super) fn has_aliases(&self) -> bool {
        self.pointers.get() > EXTRA_BUFFERS
    }

    /// The bytes of a value. The lowest two bits of `seed` choose its style.
    pub(super) fn value(&self, seed: u64, ty: &Type, ranges: &[(u64, u64)], is_parameter: bool) -> Vec<u8> {
        let (style, random) = (Style::of(seed), &mut Rng::with_seed(seed));
        // Rust passes a slice as two integers: an address and a length.
        let may_be_slice = is_parameter && self.has_integer_pointers && ty.kinds().eq([Kind::Integer(64); 2]);
        if may_be_slice && random.u8(..4) != 0 {
            let length = U256::from(256u32 >> random.u32(..4));
            return [self.pointer(), length].iter().flat_map(|half| half.as_u64().to_le_bytes()).collect();
        }
        let scalar = |kind: Kind| {
            let style = if style == Style::Mixed && random.u8(..3) == 0 { Style::Tame } else { style };
            let bits = match (kind, kind.format()) {
                (_, Some(format)) => float(random, style, format).into(),
                (Kind::Pointer { space: 0 | 1, .. }, _) if self.has_extra_buffers => {
                    let is_used_up = self.pointers.get() >= EXTRA_BUFFERS;
                    if self.tests_for_null && (is_used_up || random.u8(..6) == 0) { U256::ZERO } else { self.pointer() }
                }
                (Kind::Integer(64), _) if self.has_integer_pointers && random.u8(..8) == 0 => self.pointer(),
                _ => self.integer(random, style, kind.bits(), is_parameter),
            };
            let scalar = Scalar::of(bits & ones(kind.bits()));
            let inside = |&(low, high): &(u64, u64)| {
                Scalar::of(
                    U256::from(low.wrapping_add(scalar.low() % high.wrapping_sub(low).max(1))) & ones(kind.bits()),
                )
            };
            ranges.first().filter(|_| scalar.within(ranges, 1).is_undefined()).map_or(scalar, inside)
        };
        let scalars: Vec<_> = ty.kinds().map(scalar).collect();
        // Whole bytes of padding are data to a union.
        encode(ty, &scalars)
            .into_iter()
            .map(|byte| if byte.open == 0xff { random.u8(..) } else { byte.value })
            .collect()
    }

    fn pointer(&self) -> U256 {
        self.map.extra_buffer(self.pointers.replace(self.pointers.get() + 1) % EXTRA_BUFFERS).into()
    }

    fn integer(&self, random: &mut Rng, style: Style, width: u32, is_parameter: bool) -> U256 {
        let bit = |random: &mut Rng| U256::ONE << random.u32(..width);
        let small = |random: &mut Rng| {
            U256::from(if is_parameter && random.bool() {
                [1, 4, 8, 16, 32, 33, 48, 64][random.usize(..8)]
            } else {
                random.u32(..10)
            })
        };
        let near = |random: &mut Rng, number: U256| number.wrapping_add(random.u8(..3).into()).wrapping_sub(U256::ONE);
        let kind = if style == Style::Tame { 0 } else { random.u8(if style == Style::Edges { 1..8 } else { 1..11 }) };
        if let Some(&compared) = random.choice(&self.constants).filter(|_| kind != 0 && random.u8(..5) == 0) {
            return near(random, ethnum::I256::from(compared as i64).as_u256());
        }
        match kind {
            0 => small(random),
            1 => near(random, U256::ZERO),
            2 => near(random, U256::ONE << (width - 1)),
            3 => {
                let number = bit(random);
                near(random, number)
            }
            4 => (bit(random) & !U256::from(0xffu8)) | small(random),
            5 => ones(random.u32(1..=width)),
            // Just past a tie of a float with this many digits.
            6 => {
                let top = bit(random).max(bit(random)).max(bit(random)) >> random.u32(..2);
                top | top >> [8u32, 8, 11, 24, 53][random.usize(..5)] | U256::from(random.u8(..4) != 0)
            }
            7 => small(random).wrapping_neg(),
            8 => U256::from_words(random.u128(..), random.u128(..)) >> (256 - random.u32(1..=width)),
            _ => U256::from_words(random.u128(..), random.u128(..)),
        }
    }

    /// What a buffer holds where no load of the IR decides it.
    pub(super) fn background(seed: u64, bytes: usize) -> Vec<u8> {
        let random = &mut Rng::with_seed(seed);
        let encoded = |format: Format| {
            [0, 1, 2, 3, 4, 5, -1, -2].map(|number| format.encode(number.into(), Rounding::NearestEven) as u32)
        };
        let words = match (Style::of(seed), random.u8(..4)) {
            (Style::Tame, 0) => [0, 1, 2, 3, 4, 5, 6, 7],
            (Style::Tame, 1) => encoded(Format::F16).map(|half| half << 16 | half ^ 0x8000),
            (Style::Tame, _) => encoded(Format::F32),
            _ => return std::iter::repeat_with(|| random.u64(..).to_le_bytes()).flatten().take(bytes).collect(),
        };
        std::iter::repeat_with(|| words[random.usize(..8)].to_le_bytes()).flatten().take(bytes).collect()
    }
}

fn float(random: &mut Rng, style: Style, format: Format) -> u64 {
    let of = |number: f64| format.encode(number, Rounding::NearestEven);
    let (infinity, any) = (of(f64::INFINITY), random.u64(..) & format.nan());
    let fraction = format.nan() ^ infinity;
    let size = match if style == Style::Tame { 0 } else { random.u8(if style == Style::Edges { 1..8 } else { 4..12 }) }
    {
        0 => return of(random.i8(-4..9).into()),
        1 => 0,
        // It breaks a tie, and is lost in any sum that is rounded twice.
        4 => of(2f64.powi(random.i32(-70..-12))),
        2 => [infinity, infinity - 1, fraction, fraction + 1][random.usize(..4)],
        3 => infinity | any | 1,
        5 => (any & fraction) >> random.u32(..fraction.count_ones()) | 1,
        6 => of([1.0, 1.0, 0.5, 1.5, 2.5, 2.0][random.usize(..6)]),
        7 => of(2f64.powi(random.i32(-70..70))) + random.u64(..2),
        // Few digits make ties.
        8 | 9 => {
            let last = (fraction + 1) >> random.u32(1..8);
            of(1.0) | any & fraction & !(last - 1) | last
        }
        10 => of(random.f64() * 2f64.powi(random.i32(-4..12))),
        _ => any,
    };
    size & format.nan() | if random.bool() { format.sign() } else { 0 }
}

/// A buffer whose contents are made up as they are read.
pub(super) struct Lazy {
    /// The number of its argument. Those after the parameters are extra buffers.
    pub(super) argument: usize,
    pub(super) seed: u64,
    pub(super) start: u64,
    /// What it has turned out to start with.
    pub(super) initial: Vec<u8>,
    pub(super) is_read: bool,
}

pub(super) struct Source {
    pub(super) palette: Palette,
    pub(super) buffers: Vec<Lazy>,
}

/// The address of the buffer that is an argument.
pub(super) fn address_of(map: Map, parameters: &[Vec<u8>], argument: usize) -> u64 {
    let of_parameter = |bytes: &Vec<u8>| bytes.iter().rfold(0, |address, &byte| address << 8 | u64::from(byte));
    parameters.get(argument).map_or_else(|| map.extra_buffer(argument - parameters.len()), of_parameter)
}

impl Source {
    pub(super) fn find_buffers(&mut self, map: Map, parameters: &[Vec<u8>]) {
        self.buffers.iter_mut().for_each(|buffer| buffer.start = address_of(map, parameters, buffer.argument));
    }

    /// For a read of what a buffer starts with. If that is of one type and range, returns what it is to be.
    pub(super) fn read(&mut self, at: Location, as_value: Option<(&Type, &[(u64, u64)])>) -> Option<Vec<u8>> {
        let buffer = self.buffers.iter_mut().find(|buffer| buffer.start == at.start)?;
        buffer.is_read = true;
        let (ty, ranges) = as_value?;
        let offset = at.address - at.start;
        let seed = buffer.seed ^ (offset + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) << 2;
        let bytes = self.palette.value(seed, ty, ranges, false);
        buffer.initial[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        Some(bytes)
    }
}
