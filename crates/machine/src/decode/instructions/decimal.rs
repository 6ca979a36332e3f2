//! The conversions `%e`, `%f` and `%g`, rounded from the exact value as glibc does. `fish_printf` gets the last digit of
//! some wrong.

/// No `f64` has more digits after the point, or more significant ones.
const EXACT_DIGITS: usize = 1074;

/// For a finite number without its sign. `is_alternate` is the flag `#`.
pub(super) fn digits(value: f64, letter: u8, precision: usize, is_alternate: bool) -> String {
    let (mut mantissa, exponent) = match letter.to_ascii_lowercase() {
        b'f' => (fixed(value, precision), None),
        b'e' => {
            let (mantissa, exponent) = scientific(value, precision);
            (mantissa, Some(exponent))
        }
        _ => general(value, precision.max(1), is_alternate),
    };
    if is_alternate && !mantissa.contains('.') {
        mantissa.push('.');
    }
    let marker = if letter.is_ascii_uppercase() { 'E' } else { 'e' };
    mantissa + &exponent.map_or(String::new(), |exponent| format!("{marker}{exponent:+03}"))
}

fn fixed(value: f64, precision: usize) -> String {
    let exact = precision.min(EXACT_DIGITS);
    format!("{value:.exact$}") + &"0".repeat(precision - exact)
}

fn scientific(value: f64, precision: usize) -> (String, i64) {
    let exact = precision.min(EXACT_DIGITS);
    let text = format!("{value:.exact$e}");
    let (mantissa, exponent) = text.split_once('e').expect("the format has an exponent");
    (mantissa.to_owned() + &"0".repeat(precision - exact), exponent.parse().expect("the exponent is a number"))
}

fn general(value: f64, significant: usize, keeps_zeros: bool) -> (String, Option<i64>) {
    let (mantissa, exponent) = scientific(value, significant - 1);
    let (mut text, exponent) = if (-4..significant as i64).contains(&exponent) {
        (fixed(value, (significant as i64 - 1 - exponent) as usize), None)
    } else {
        (mantissa, Some(exponent))
    };
    if !keeps_zeros && text.contains('.') {
        text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
    }
    (text, exponent)
}

#[cfg(test)]
mod tests {
    use super::digits;

    /// The expected texts are glibc's.
    #[test]
    fn the_digits_are_those_of_the_exact_value() {
        for (value, letter, precision, is_alternate, text) in [
            (5e-324, b'e', 17, false, "4.94065645841246544e-324"),
            (0.5, b'f', 0, false, "0"),
            (2.5, b'f', 0, true, "2."),
            (2.5, b'E', 0, false, "2E+00"),
            (0.1, b'f', 20, false, "0.10000000000000000555"),
            (0.0, b'g', 6, false, "0"),
            (100000.0, b'g', 6, false, "100000"),
            (999999.5, b'g', 6, false, "1e+06"),
            (0.0001, b'g', 3, true, "0.000100"),
            (0.00001, b'G', 0, false, "1E-05"),
        ] {
            assert_eq!(digits(value, letter, precision, is_alternate), text);
        }
        assert_eq!(digits(1.0, b'e', 1 << 16, false).len(), (1 << 16) + 6);
    }
}
