//! The types of scalars and of the elements of buffers, and their values as text.

use std::fmt;
use std::str::FromStr;

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::scalar::FloatType;

/// The type of a buffer's elements. It parses and displays as `i32`, `u8`, `bf16` and the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// A signed integer of 1, 2, 4, 8 or 16 bytes.
    Signed(usize),
    /// An unsigned one.
    Unsigned(usize),
    /// IEEE's float of 16 bits.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// IEEE's float of 32 bits.
    F32,
    /// IEEE's float of 64 bits.
    F64,
}

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let integers = [1, 2, 4, 8, 16].into_iter().flat_map(|bytes| [Self::Signed(bytes), Self::Unsigned(bytes)]);
        let mut all = integers.chain([Self::F16, Self::Bf16, Self::F32, Self::F64]);
        all.find(|each| each.to_string() == name)
            .ok_or_else(|| format!("`{name}` is no type; there are i8 to i128, u8 to u128, f16, bf16, f32 and f64"))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters = match self {
            Self::Signed(_) => "i",
            Self::Unsigned(_) => "u",
            Self::Bf16 => "bf",
            _ => "f",
        };
        write!(f, "{letters}{}", 8 * self.bytes())
    }
}

/// A number that is too large for the type is refused.
fn parse_float<T: Float>(text: &str) -> Option<u128> {
    // Rust's own parser knows which spellings there are, such as `inf` and `-nan`.
    let value = match text.parse::<f64>().ok()? {
        number if number.is_nan() => {
            if number.is_sign_negative() {
                -T::NAN
            } else {
                T::NAN
            }
        }
        number if number.is_infinite() && text.to_ascii_lowercase().contains("inf") => {
            if number < 0.0 {
                -T::INFINITY
            } else {
                T::INFINITY
            }
        }
        _ => {
            T::from_str_r(text, Round::NearestTiesToEven)
                .ok()
                .filter(|parsed| !parsed.status.contains(Status::OVERFLOW))?
                .value
        }
    };
    Some(value.to_bits())
}

/// With the fewest digits that give the same number again.
fn show_narrow<T: Float + FloatConvert<Double>>(bits: u128) -> String {
    let value = f64::from_bits(T::from_bits(bits).convert(&mut false).value.to_bits() as u64);
    let shortest = (0..6).map(|digits| format!("{value:.digits$e}")).find(|text| parse_float::<T>(text) == Some(bits));
    format!(
        "{:?}",
        shortest.filter(|_| value.fract() != 0.0).and_then(|text| text.parse().ok()).unwrap_or(value as f32)
    )
}

impl Element {
    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The bytes of a value. A number in hexadecimal gives the bits, whatever its type.
    pub fn parse(self, text: &str) -> Result<Vec<u8>, String> {
        let text = text.trim();
        let unused = 128 - 8 * self.bytes();
        let unsigned = |bits: Option<u128>| bits.filter(|bits| bits << unused >> unused == *bits);
        let bits = match (self, text.strip_prefix("0x")) {
            (_, Some(digits)) => unsigned(u128::from_str_radix(digits, 16).ok()),
            (Self::Unsigned(_), None) => unsigned(text.parse().ok()),
            (Self::Signed(_), None) => {
                text.parse::<i128>().ok().filter(|value| value << unused >> unused == *value).map(|value| value as u128)
            }
            (Self::F16, _) => parse_float::<Half>(text),
            (Self::Bf16, _) => parse_float::<BFloat>(text),
            (Self::F32, _) => parse_float::<Single>(text),
            (Self::F64, _) => parse_float::<Double>(text),
        };
        bits.map(|bits| bits.to_le_bytes()[..self.bytes()].to_vec())
            .ok_or_else(|| format!("`{text}` is no value of {self}"))
    }

    /// Its format, unless it is an integer.
    pub fn float_type(self) -> Option<FloatType> {
        match self {
            Self::Signed(_) | Self::Unsigned(_) => None,
            Self::F16 => Some(FloatType::Half),
            Self::Bf16 => Some(FloatType::Bfloat),
            Self::F32 => Some(FloatType::Float),
            Self::F64 => Some(FloatType::Double),
        }
    }

    /// A value with these bytes, as text.
    pub fn show(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let unused = 128 - 8 * self.bytes();
        match self {
            Self::Signed(_) => ((bits << unused) as i128 >> unused).to_string(),
            Self::Unsigned(_) => bits.to_string(),
            Self::F16 => show_narrow::<Half>(bits),
            Self::Bf16 => show_narrow::<BFloat>(bits),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn through(ty: &str, text: &str) -> Option<String> {
        let element: Element = ty.parse().unwrap();
        element.parse(text).ok().map(|bytes| element.show(&bytes))
    }

    #[test]
    fn values_come_back_as_they_were_written() {
        let min = i128::MIN.to_string();
        for (ty, text) in [
            ("i8", "-128"),
            ("u8", "255"),
            ("i128", &min),
            ("f16", "0.1"),
            ("f16", "65504.0"),
            ("bf16", "-inf"),
            ("f32", "1e-45"),
            ("f64", "-0.0"),
        ] {
            assert_eq!(through(ty, text).as_deref(), Some(text));
        }
        assert_eq!(through("i16", "0xffff").as_deref(), Some("-1"));
        assert_eq!(through("f32", "0x3fc00000").as_deref(), Some("1.5"));
        assert_eq!(through("f32", "nan").as_deref(), Some("NaN"));
    }

    #[test]
    fn a_value_that_does_not_fit_is_refused() {
        for (ty, text) in [
            ("i8", "128"),
            ("u8", "-1"),
            ("u8", "0x100"),
            ("i32", "1.5"),
            ("f16", "1e5"),
            ("f64", "1e999"),
            ("f32", ""),
        ] {
            assert_eq!(through(ty, text), None, "{ty}:{text}");
        }
    }
}
