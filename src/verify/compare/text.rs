//! Compares what the two sides have printed. A number may differ by the error of the floats that were printed.

use super::Comparison;
use crate::diagnostic::text::printable;
use crate::verify::outcome::{Difference, Mismatch, Obstacle, Remedy};
use crate::verify::side::IrRun;

/// The runs of characters that may be a number, and the runs between them. Spaces are left out, since they pad numbers.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b".-+eE".contains(byte);
    text.split(|&byte| byte == b' ')
        .flat_map(move |word| word.chunk_by(move |one, other| is_numeric(one) == is_numeric(other)))
}

/// The number that a word is, and what its last digit is worth.
fn number(word: &[u8]) -> Option<(f64, f64)> {
    let word = str::from_utf8(word).ok()?;
    let (digits, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    Some((word.parse().ok()?, 10f64.powf(exponent.parse::<f64>().ok()? - decimals as f64)))
}

fn are_near(one: &[u8], other: &[u8], radius: f64) -> bool {
    let is_near = |(one, other): (&[u8], &[u8])| match number(one).zip(number(other)) {
        Some(((a, unit_of_a), (b, unit_of_b))) => (a - b).abs() <= radius + unit_of_a.min(unit_of_b),
        None => one == other,
    };
    words(one).count() == words(other).count() && words(one).zip(words(other)).all(is_near)
}

/// `None` if the two agree. Each side's texts are sorted.
pub(super) fn compare(ir: &IrRun<'_>, theirs: &[Vec<u8>]) -> Option<Comparison> {
    let ours = &ir.run.printed;
    let printed = ir.interpreter.printed;
    let radius = Some(printed.radius.get()).filter(|radius| printed.is_open && radius.is_finite());
    let is_allowed =
        |(one, other): &(&Vec<u8>, &Vec<u8>)| one == other || radius.is_some_and(|radius| are_near(one, other, radius));
    let first = ours.iter().zip(theirs).take_while(is_allowed).count();
    if first == ours.len().max(theirs.len()) {
        return None;
    }
    let place = ir.interpreter.program.kernel_place();
    if printed.is_open && ours.len() == theirs.len() {
        let reason = "the two print other texts, of values that the IR does not give exactly".to_owned();
        return Some(Comparison::Unjudged(Obstacle { reason, place, remedy: Remedy::ExactLaunch }));
    }
    let quote = |texts: &[Vec<u8>]| match texts.get(first) {
        Some(text) => format!("`{}`", printable(String::from_utf8_lossy(text).trim_end())),
        None => "no more".to_owned(),
    };
    Some(Comparison::Differs(Mismatch::new(place, Difference::Printed([quote(ours), quote(theirs)]))))
}
