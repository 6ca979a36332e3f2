//! The types of the generated programs, and their constants.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Integer(u32),
    /// With its name and its width.
    Float(&'static str, u32),
    Vector(u32, Box<Type>),
    Array(u32, Box<Type>),
    Struct(Vec<Type>, bool),
}

pub(crate) const I1: Type = Type::Integer(1);
pub(crate) const I8: Type = Type::Integer(8);
pub(crate) const I32: Type = Type::Integer(32);
pub(crate) const I64: Type = Type::Integer(64);
pub(crate) const FLOATS: [Type; 4] =
    [Type::Float("half", 16), Type::Float("bfloat", 16), Type::Float("float", 32), Type::Float("double", 64)];

pub(crate) fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// One of the words of a text.
pub(crate) fn word(random: &mut Rng, words: &'static str) -> &'static str {
    pick(random, &words.split(' ').collect::<Vec<_>>())
}

impl Type {
    pub(crate) fn integer(random: &mut Rng) -> Self {
        Self::Integer(match random.u8(..10) {
            0..6 => pick(random, &[1, 8, 8, 16, 16, 32, 32, 32, 64, 64]),
            6..9 => pick(random, &[2, 3, 4, 7, 9, 12, 17, 24, 31, 33, 40, 48, 63]),
            _ => pick(random, &[65, 80, 96, 127, 128, 128]),
        })
    }

    pub(crate) fn scalar(random: &mut Rng) -> Self {
        if random.u8(..3) == 0 { pick(random, &FLOATS) } else { Self::integer(random) }
    }

    /// A scalar or a vector of up to 256 bits.
    pub(crate) fn number(random: &mut Rng) -> Self {
        let lane = Self::scalar(random);
        let lanes = pick(random, &[1, 2, 2, 2, 3, 4, 4, 5, 7, 8, 16]);
        if random.u8(..5) < 2 && lanes * lane.bits() <= 256 { Self::Vector(lanes, lane.into()) } else { lane }
    }

    pub(crate) fn any(random: &mut Rng, depth: u32) -> Self {
        match if depth == 0 { 2 } else { random.u8(..5) } {
            0 => Self::Array(random.u32(1..4), Self::any(random, depth - 1).into()),
            1 => {
                Self::Struct((0..random.u8(1..4)).map(|_| Self::any(random, depth - 1)).collect(), random.u8(..5) == 0)
            }
            _ => Self::number(random),
        }
    }

    pub(crate) fn lane(&self) -> &Self {
        if let Self::Vector(_, lane) = self { lane } else { self }
    }

    pub(crate) fn lanes(&self) -> u32 {
        if let Self::Vector(lanes, _) = self { *lanes } else { 1 }
    }

    /// With as many lanes of another type.
    pub(crate) fn with_lane(&self, lane: Self) -> Self {
        if let Self::Vector(lanes, _) = self { Self::Vector(*lanes, lane.into()) } else { lane }
    }

    /// Of a scalar or a vector.
    pub(crate) fn bits(&self) -> u32 {
        match self {
            Self::Integer(bits) | Self::Float(_, bits) => *bits,
            Self::Vector(lanes, lane) => lanes * lane.bits(),
            _ => unreachable!("an aggregate has no width"),
        }
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self.lane(), Self::Float(..))
    }

    /// The fields or elements of an aggregate.
    pub(crate) fn parts(&self) -> Vec<Self> {
        match self {
            Self::Array(length, element) => vec![(**element).clone(); *length as usize],
            Self::Struct(fields, _) => fields.clone(),
            _ => Vec::new(),
        }
    }

    /// A constant with one value in each lane.
    pub(crate) fn splat(&self, value: impl fmt::Display) -> String {
        if let Self::Vector(_, lane) = self { format!("splat ({lane} {value})") } else { value.to_string() }
    }

    pub(crate) fn constant(&self, random: &mut Rng) -> String {
        let mut list = |parts: Vec<Self>| {
            parts.iter().map(|part| format!("{part} {}", part.constant(random))).collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Vector(lanes, lane) => format!("<{}>", list(vec![(**lane).clone(); *lanes as usize])),
            Self::Array(..) => format!("[{}]", list(self.parts())),
            Self::Struct(_, true) => format!("<{{ {} }}>", list(self.parts())),
            Self::Struct(..) => format!("{{ {} }}", list(self.parts())),
            Self::Integer(bits) => {
                let bit = 1u128 << random.u32(..*bits);
                let top = 1 << (bits - 1);
                let choices =
                    [0, 1, u128::MAX, top, top - 1, bit, bit - 1, random.u128(..10), random.u128(..), random.u128(..)];
                ((pick(random, &choices) << (128 - bits)).cast_signed() >> (128 - bits)).to_string()
            }
            Self::Float(name, bits) => {
                let fraction = match *name {
                    "half" => 10,
                    "bfloat" => 7,
                    "float" => 23,
                    _ => 52,
                };
                let top = 1u64 << (bits - 1);
                let infinity = (top - 1) >> fraction << fraction;
                let one = (top - 1) >> (fraction + 1) << fraction;
                let near_one = one - (3 << fraction) + random.u64(..8 << fraction);
                let choices = [
                    0,
                    1,
                    one,
                    one + (1 << fraction),
                    infinity,
                    infinity - 1,
                    near_one,
                    near_one,
                    random.u64(..infinity),
                ];
                let value = pick(random, &choices) | if random.bool() { top } else { 0 };
                format!("bitcast (i{bits} {value} to {name})")
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = || self.parts().iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Integer(bits) => write!(f, "i{bits}"),
            Self::Float(name, _) => f.write_str(name),
            Self::Vector(lanes, lane) => write!(f, "<{lanes} x {lane}>"),
            Self::Array(length, element) => write!(f, "[{length} x {element}]"),
            Self::Struct(_, true) => write!(f, "<{{ {} }}>", fields()),
            Self::Struct(..) => write!(f, "{{ {} }}", fields()),
        }
    }
}
