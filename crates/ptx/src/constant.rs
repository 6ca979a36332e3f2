//! The values of literals, and the arithmetic of constant expressions.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// A decimal or `0d` literal, or the result of arithmetic on floats.
    Double(f64),
    /// A `0f` literal.
    Single(f32),
}

const NEEDS_INTEGERS: &str = "takes only integers";

impl Constant {
    /// The value of a literal. An integer of more than 64 bits wraps.
    pub(super) fn of_literal(text: &str) -> Option<Self> {
        let bits = |digits: &str, length| u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length);
        match text.as_bytes() {
            [b'0', b'f' | b'F', ..] => bits(&text[2..], 8).map(|bits| Self::Single(f32::from_bits(bits as u32))),
            [b'0', b'd' | b'D', ..] => bits(&text[2..], 16).map(|bits| Self::Double(f64::from_bits(bits))),
            [b'0', b'x' | b'X', digits @ ..] => Self::of_digits(digits, 16),
            [b'0', b'b' | b'B', digits @ ..] => Self::of_digits(digits, 2),
            digits => Self::of_digits(digits, if digits.starts_with(b"0") { 8 } else { 10 })
                .or_else(|| text.parse().ok().filter(|_| text.contains(['.', 'e', 'E'])).map(Self::Double)),
        }
    }

    fn of_digits(written: &[u8], radix: u32) -> Option<Self> {
        let digits = written.strip_suffix(b"U").unwrap_or(written);
        let value = digits.iter().try_fold(0u64, |value, &digit| {
            Some(value.wrapping_mul(radix.into()).wrapping_add(char::from(digit).to_digit(radix)?.into()))
        })?;
        let unsigned = digits.len() < written.len() || i64::try_from(value).is_err();
        (!digits.is_empty()).then_some(Self::of_bits(value, unsigned))
    }

    pub(super) fn of_bits(bits: u64, unsigned: bool) -> Self {
        if unsigned { Self::Unsigned(bits) } else { Self::Signed(bits as i64) }
    }

    /// The bits of an integer.
    pub fn integer(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            Self::Double(_) | Self::Single(_) => None,
        }
    }

    fn float(self) -> f64 {
        match self {
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Double(value) => value,
            Self::Single(value) => value.into(),
        }
    }

    pub fn is_true(self) -> bool {
        self.float() != 0.0
    }

    /// Applies `+`, `-`, `!` or `~`. An error completes the sentence "the operator ...".
    pub(super) fn unary(self, operator: u8) -> Result<Self, &'static str> {
        Ok(match (operator, self) {
            (b'-', Self::Signed(value)) => Self::Signed(value.wrapping_neg()),
            (b'-', Self::Unsigned(value)) => Self::Unsigned(value.wrapping_neg()),
            (b'-', Self::Double(value)) => Self::Double(-value),
            (b'-', Self::Single(value)) => Self::Single(-value),
            (b'!', _) => Self::Signed((!self.is_true()).into()),
            (b'~', _) => Self::Unsigned(!self.integer().ok_or(NEEDS_INTEGERS)?),
            _ => self,
        })
    }

    /// Applies an operator that has a [`precedence`]. An error completes the sentence "the operator ...".
    pub(super) fn binary(self, operator: &str, other: Self) -> Result<Self, &'static str> {
        let (Some(left), Some(right)) = (self.integer(), other.integer()) else {
            let left = self.float();
            let right = other.float();
            return match operator {
                "+" => Ok(Self::Double(left + right)),
                "-" => Ok(Self::Double(left - right)),
                "*" => Ok(Self::Double(left * right)),
                "/" => Ok(Self::Double(left / right)),
                _ => compare(operator, left.partial_cmp(&right)).ok_or(NEEDS_INTEGERS),
            };
        };
        let left_unsigned = matches!(self, Self::Unsigned(_));
        let unsigned = left_unsigned || matches!(other, Self::Unsigned(_));
        let bits = match operator {
            "/" | "%" if right == 0 => return Err("divides by zero"),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "*" => left.wrapping_mul(right),
            "/" if unsigned => left / right,
            "/" => (left as i64).wrapping_div(right as i64) as u64,
            "%" => return Ok(Self::Unsigned(left % right)),
            "&" => left & right,
            "|" => left | right,
            "^" => left ^ right,
            "<<" => return Ok(Self::of_bits(left.wrapping_shl(right as u32), left_unsigned)),
            ">>" if left_unsigned => left.wrapping_shr(right as u32),
            ">>" => return Ok(Self::Signed((left as i64).wrapping_shr(right as u32))),
            "&&" => return Ok(Self::Signed((left != 0 && right != 0).into())),
            "||" => return Ok(Self::Signed((left != 0 || right != 0).into())),
            _ => {
                let order = if unsigned { left.cmp(&right) } else { (left as i64).cmp(&(right as i64)) };
                return compare(operator, Some(order)).ok_or("is unknown");
            }
        };
        Ok(Self::of_bits(bits, unsigned))
    }
}

fn compare(operator: &str, order: Option<Ordering>) -> Option<Constant> {
    let holds = match operator {
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        _ => return None,
    };
    Some(Constant::Signed(holds.into()))
}

/// How tightly a binary operator binds, from 1, in the order of C.
pub(super) fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Constant::{self, Double, Signed, Single, Unsigned};

    #[test]
    fn literals_have_their_values() {
        let literals = [
            ("017", Signed(15)),
            ("0b101U", Unsigned(5)),
            ("0xFFFFFFFFFFFFFFFF", Unsigned(u64::MAX)),
            ("0f3F800000", Single(1.0)),
            ("0d4000000000000000", Double(2.0)),
            ("09.5", Double(9.5)),
        ];
        for (text, value) in literals {
            assert_eq!(Constant::of_literal(text), Some(value), "{text}");
        }
        for text in ["09", "0x", "0f3F80", "1.5f", "1u", "12ab"] {
            assert_eq!(Constant::of_literal(text), None, "{text}");
        }
    }

    #[test]
    fn arithmetic_wraps() {
        assert_eq!(Signed(i64::MIN).binary("/", Signed(-1)), Ok(Signed(i64::MIN)));
        assert_eq!(Signed(-1).binary("<", Unsigned(1)), Ok(Signed(0)));
        assert!(Signed(1).binary("%", Signed(0)).is_err());
    }
}
