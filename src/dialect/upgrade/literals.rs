//! Floating-point literals as LLVM writes them after the built-in release: `f0x3F800000`, `+inf`, `-nan(0x1)`, `0x1.8p3`, and
//! decimals that need rounding. <https://github.com/llvm/llvm-project/pull/190641>

use super::edits::Edits;
use super::stream::Stream;

/// A type's name, the bits of its exponent and fraction, and the letter of its literals in LLVM.
type Format = (&'static str, u32, u32, &'static str);

const FORMATS: [Format; 4] =
    [("half", 5, 10, "H"), ("bfloat", 8, 7, "R"), ("float", 8, 23, ""), ("double", 11, 52, "")];

pub(super) fn upgrade(stream: &Stream<'_>, edits: &mut Edits) {
    // A literal has the type that was last named.
    let mut ty = "";
    let mut done = 0;
    for at in stream.positions() {
        let word = stream.word(at);
        if FORMATS.iter().any(|format| format.0 == word) || matches!(word, "x86_fp80" | "fp128" | "ppc_fp128") {
            ty = word;
        }
        if at < done || !word.starts_with(['+', '-', 'f']) && !word.starts_with(|first: char| first.is_ascii_digit()) {
            continue;
        }
        // The lexer splits at `+`.
        let is_joined = |next: usize| {
            stream.span(next - 1..next).end == stream.start(next)
                && [stream.word(next), stream.before(next)].contains(&"+")
        };
        done = (at + 1..stream.tokens.len()).find(|&next| !is_joined(next)).unwrap_or(stream.tokens.len());
        if stream.before(done).ends_with("nan") && stream.word(done) == "(" {
            done = stream.next(done);
        }
        if let Some(old) = old_literal(&stream.text(at..done), ty).filter(|_| stream.word(done) != ":") {
            edits.replace(stream.span(at..done), old, "floating-point literals of a newer LLVM");
        }
    }
}

/// `None` if LLVM reads it as it is, or it is no such literal.
fn old_literal(text: &str, ty: &str) -> Option<String> {
    let raw = text.strip_prefix("f0x").and_then(|digits| u128::from_str_radix(digits, 16).ok());
    let Some(&(_, exponent, fraction, letter)) = FORMATS.iter().find(|format| format.0 == ty) else {
        let bits = raw?;
        return Some(match ty {
            "x86_fp80" => format!("0xK{bits:020X}"),
            _ => format!("0x{}{:016X}{:016X}", if ty == "fp128" { 'L' } else { 'M' }, bits as u64, bits >> 64),
        });
    };
    let bits = match raw {
        Some(bits) => u64::try_from(bits).ok().filter(|_| bits >> (1 + exponent + fraction) == 0)?,
        None => u64::from(text.starts_with('-')) << (exponent + fraction) | magnitude(text, exponent, fraction)?,
    };
    Some(match ty {
        // LLVM spells a `float` as the `double` of the same value. A conversion would quiet a NaN.
        "float" if f32::from_bits(bits as u32).is_nan() => {
            format!("0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
        }
        "float" => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        "double" => format!("0x{bits:016X}"),
        _ => format!("0x{letter}{bits:04X}"),
    })
}

/// The bits without the sign.
fn magnitude(text: &str, exponent: u32, fraction: u32) -> Option<u64> {
    let infinity = ((1 << exponent) - 1) << fraction;
    let quiet = 1 << (fraction - 1);
    let unsigned = text.trim_start_matches(['+', '-']);
    let payload = |rest: &str| {
        u64::from_str_radix(rest.strip_prefix("0x")?.strip_suffix(')')?, 16).ok().filter(|&bits| bits < quiet)
    };
    let value = match unsigned.split_once('(').unwrap_or((unsigned, "")) {
        _ if unsigned == text && !text.contains('.') => return None,
        ("inf", _) => return Some(infinity),
        ("qnan", _) => return Some(infinity | quiet),
        ("nan", rest) => return Some(infinity | quiet | payload(rest)?),
        ("snan", rest) => return Some(infinity | payload(rest)?),
        _ if unsigned.starts_with("0x") => hexadecimal(&unsigned[2..])?,
        _ if !unsigned.contains('.') => return None,
        _ => {
            let value: f64 = unsigned.parse().ok()?;
            let (_, is_exact) = round(value, exponent, fraction);
            // Rounding a decimal twice can miss the nearest `float`.
            let nearest = if fraction == 23 { unsigned.parse::<f32>().ok()?.into() } else { value };
            (!is_exact).then_some(nearest)?
        }
    };
    Some(round(value, exponent, fraction).0).filter(|&bits| bits < infinity && (bits != 0 || value == 0.0))
}

/// `1.8p3`, of at most 53 bits.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once(['p', 'P'])?;
    let (whole, part) = digits.split_once('.').unwrap_or((digits, ""));
    let number =
        u64::from_str_radix(&format!("{whole}{part}"), 16).ok().filter(|&number| number as f64 as u64 == number)?;
    let power = i32::from(power.parse::<i16>().ok()?) - 4 * part.len() as i32;
    Some(number as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2))
}

/// The bits of the nearest value of a format, and whether that is the very value.
fn round(value: f64, exponent: u32, fraction: u32) -> (u64, bool) {
    if fraction == 52 {
        return (value.to_bits(), true);
    }
    let bias = (1 << (exponent - 1)) - 1;
    let power = ((value.to_bits() >> 52) as i32 - 1023).clamp(1 - bias, bias + 1);
    let steps = value * 2f64.powi(fraction as i32 - power);
    ((((power + bias - 1) as u64) << fraction).saturating_add(steps.round_ties_even() as u64), steps.fract() == 0.0)
}

#[cfg(test)]
mod tests {
    use super::old_literal;

    #[test]
    fn each_spelling_keeps_its_bits() {
        let cases = [
            ("f0x3FB8AA3B", "float", Some("0x3FF7154760000000")),
            ("f0xFFA00000", "float", Some("0xFFF4000000000000")),
            ("1.000000e-01", "float", Some("0x3FB99999A0000000")),
            ("1.500000e+00", "float", None),
            ("1.000000e-01", "double", None),
            ("-inf", "half", Some("0xHFC00")),
            ("6.0e-08", "half", Some("0xH0001")),
            ("3.330080e-01", "half", Some("0xH3554")),
            ("1.0e+10", "half", None),
            ("+qnan", "bfloat", Some("0xR7FC0")),
            ("+snan(0x1)", "double", Some("0x7FF0000000000001")),
            ("-0x1.8p3", "double", Some("0xC028000000000000")),
            ("0x3FF0000000000000", "double", None),
            ("f0x3FFF0000000000000000000000000001", "fp128", Some("0xL00000000000000013FFF000000000000")),
            ("-12", "float", None),
        ];
        for (text, ty, expected) in cases {
            assert_eq!(old_literal(text, ty).as_deref(), expected, "{ty} {text}");
        }
    }
}
