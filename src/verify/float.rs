//! One lane of the instructions and intrinsics on floats, with all that LangRef leaves open about them.

use ethnum::{I256, U256};

use super::program::{Flush, Instruction, Kind, promise};
use super::scalar::{Scalar, derived, mark, ones, signed};
use super::stop::{Step, unsupported};
use crate::machine::float::{Format, Rounding};

const NEAREST: Rounding = Rounding::NearestEven;

/// One operation on one lane.
pub(super) struct Lane<'a> {
    pub(super) instruction: &'a Instruction,
    pub(super) name: &'a str,
    /// Of the first two operands, and of the result.
    pub(super) kinds: [Kind; 3],
    pub(super) flushes: [[Flush; 2]; 2],
}

fn is_subnormal(format: Format, bits: u64) -> bool {
    format.flush(bits) != bits
}

fn quiet_bit(format: Format) -> u64 {
    (format.nan() ^ format.encode(f64::INFINITY, NEAREST)).div_ceil(2)
}

/// A NaN of any sign and payload. It may stay a signalling one if an operand was.
pub(super) fn any_nan(format: Format, may_signal: bool) -> Scalar {
    let payload = (quiet_bit(format) << u32::from(may_signal)) - 1;
    Scalar { bits: format.nan().into(), open: (format.sign() | payload).into(), marks: 0 }
}

/// Whether two floats are as near as two approximations of one number can be.
pub(super) fn are_near(format: Format, one: u64, other: u64) -> bool {
    let place = |bits: u64| i128::from(bits & format.nan()) * if bits & format.sign() == 0 { 1 } else { -1 };
    let (is_nan, is_tiny) = (|bits| format.decode(bits).is_nan(), |bits| format.flush(bits) & format.nan() == 0);
    // Half of the digits may be wrong.
    let most = 1 << (quiet_bit(format).ilog2() / 2 + 1);
    is_nan(one) == is_nan(other)
        && (is_nan(one) || is_tiny(one) && is_tiny(other) || place(one).abs_diff(place(other)) <= most)
}

impl Lane<'_> {
    /// For results, and for operands.
    fn flushes(&self, kind: Kind) -> [Flush; 2] {
        self.flushes[usize::from(kind == Kind::Float)]
    }

    fn has(&self, promises: u32) -> bool {
        self.instruction.has(promises)
    }

    /// The result, and the second field of one that is a pair.
    pub(super) fn apply(&self, operands: &[Scalar]) -> Step<[Scalar; 2]> {
        let [from, _, to] = self.kinds;
        let floats = if from == self.kinds[1] { operands } else { &operands[..1] };
        let is_barred = |format: Format, each: &Scalar| {
            let number = format.decode(each.low());
            number.is_nan() && self.has(promise::NO_NANS) || number.is_infinite() && self.has(promise::NO_INFINITIES)
        };
        let poison = [Scalar::poison(to.bits()), Scalar::poison(from.bits().max(32))];
        if derived(operands) & mark::POISON != 0
            || from.format().is_some_and(|format| floats.iter().any(|each| is_barred(format, each)))
        {
            return Ok(poison);
        }
        let [mut result, second] = match from.format() {
            None if !self.name.ends_with("itofp") => return unsupported(self.name),
            None => [self.of_integer(operands[0]), Scalar::default()],
            Some(format) if matches!(self.name, "fneg" | "fabs" | "copysign") => {
                [self.with_sign(format, operands), Scalar::default()]
            }
            Some(format) => {
                let is_known = |each: &Scalar| {
                    each.open == 0 || each.open & !any_nan(format, true).open == 0 && format.decode(each.low()).is_nan()
                };
                if !floats.iter().all(is_known) || operands[floats.len()..].iter().any(|each| each.open != 0) {
                    return Ok(poison.map(|each| Scalar { marks: derived(operands), ..each }));
                }
                self.of_floats(format, floats, operands)?
            }
        };
        let is_zero = |format: Format, each: &Scalar| each.low() & format.nan() == 0;
        if let Some(format) = to.format() {
            if is_barred(format, &result) {
                return Ok(poison);
            }
            if self.has(promise::NO_SIGNED_ZEROS)
                && (is_zero(format, &result) || from == to && floats.iter().any(|each| is_zero(format, each)))
            {
                result.marks |= mark::APPROXIMATE;
            }
        }
        Ok([result, second])
    }

    fn with_sign(&self, format: Format, operands: &[Scalar]) -> Scalar {
        let (a, sign) = (operands[0], U256::from(format.sign()));
        let from = match self.name {
            "fneg" => Scalar { bits: !a.bits, ..a },
            "fabs" => Scalar::default(),
            _ => operands[1],
        };
        let marks = a.marks | if self.name == "copysign" { derived(&[from]) } else { 0 };
        Scalar { bits: a.bits & !sign | from.bits & sign, open: a.open & !sign | from.open & sign, marks }
    }

    fn of_integer(&self, a: Scalar) -> Scalar {
        let ([from, _, to], marks) = (self.kinds, derived(&[a]));
        let is_negative = signed(a.bits, from.bits()) < 0;
        let (Some(format), true) = (to.format(), a.open == 0) else { return Scalar::unknown(to.bits(), marks) };
        if is_negative && self.has(promise::NOT_NEGATIVE) {
            return Scalar::poison(to.bits());
        }
        let is_negative = is_negative && self.name == "sitofp";
        let size = if is_negative { signed(a.bits, from.bits()).unsigned_abs() } else { a.bits };
        let cut = (256 - size.leading_zeros()).saturating_sub(64);
        let significand = (size >> cut).as_u64() | u64::from(size & ones(cut) != 0);
        Scalar::of(format.round(is_negative, significand, cut as i32, NEAREST)).marked(marks)
    }

    fn of_floats(&self, format: Format, floats: &[Scalar], operands: &[Scalar]) -> Step<[Scalar; 2]> {
        let ([from, second, to], mut marks) = (self.kinds, derived(operands));
        let (flush, bits) = (self.flushes(from)[1], |index: usize| floats.get(index).map_or(0, |each| each.low()));
        let has_subnormal = floats.iter().any(|each| is_subnormal(format, each.low()));
        let flushed = |bits| match flush {
            Flush::ToSignedZero => format.flush(bits),
            Flush::ToPositiveZero if is_subnormal(format, bits) => 0,
            _ => bits,
        };
        let (kept, numbers) = (
            [0, 1, 2].map(|index| format.decode(bits(index))),
            [0, 1, 2].map(|index| format.decode(flushed(bits(index)))),
        );
        let signals = |each: &Scalar| {
            format.decode(each.low()).is_nan() && (!each.bits | each.open).as_u64() & quiet_bit(format) != 0
        };
        let may_signal = floats.iter().any(signals);
        if has_subnormal && flush == Flush::Maybe {
            marks |= mark::APPROXIMATE;
        }
        let integer = operands.get(1).map_or(I256::ZERO, |each| signed(each.bits, second.bits()));
        let Some(result) = to.format() else {
            return Ok([
                self.to_integer(format, (floats[0], numbers, integer), may_signal)?.marked(marks),
                Scalar::default(),
            ]);
        };
        let (number, own_marks) = self.number(format, numbers, integer)?;
        let encoded = result.encode(number, NEAREST);
        // An operation that changes nothing may be dropped, and then flushes nothing.
        let stays_subnormal = has_subnormal
            && flush != Flush::Never
            && is_subnormal(result, result.encode(self.number(format, kept, integer)?.0, NEAREST));
        let may_flush = is_subnormal(result, encoded) && self.flushes(to)[0] != Flush::Never;
        let is_fused = matches!(self.name, "fadd" | "fsub" | "fma" | "fmuladd")
            && self.has(promise::CONTRACT)
            && floats.iter().any(|each| each.has(mark::FUSABLE));
        let is_extreme = self.name.contains("min") || self.name.contains("max");
        marks |= own_marks | if stays_subnormal || may_flush { mark::NEAR } else { 0 };
        if is_fused || self.has(promise::LOOSE) || is_extreme && may_signal {
            marks |= mark::APPROXIMATE;
        }
        marks |= if self.name == "fpext" { floats[0].marks & mark::FUSABLE } else { 0 };
        let scalar = |number: f64| {
            if number.is_nan() { any_nan(result, may_signal) } else { Scalar::of(result.encode(number, NEAREST)) }
        };
        let other = match self.name {
            "frexp" if !numbers[0].is_finite() => Scalar::unknown(32, 0),
            "frexp" => Scalar::of(libm::frexp(numbers[0]).1 as u32),
            "modf" => scalar(numbers[0].trunc()),
            "sincos" => scalar(numbers[0].cos()),
            _ => Scalar::default(),
        };
        Ok([scalar(number), other].map(|each| each.marked(marks)))
    }

    /// The result before its last rounding, and its marks.
    fn number(&self, format: Format, [a, b, c]: [f64; 3], integer: I256) -> Step<(f64, u8)> {
        let exponent = integer.clamp((-100_000).into(), 100_000.into()).as_i32();
        let is_inexact = || {
            let product = format.decode(format.encode(format.mul(a, b, NEAREST), NEAREST));
            let is_lost = !product.is_normal() || product.abs() < 1e-290;
            a.is_finite() && b.is_finite() && a != 0.0 && b != 0.0 && (is_lost || a.mul_add(b, -product) != 0.0)
        };
        let extreme = |is_max: bool| if a.total_cmp(&b).is_gt() == is_max { a } else { b };
        let exact = match self.name {
            "fadd" => format.add(a, b, NEAREST),
            "fsub" => format.add(a, -b, NEAREST),
            "fmul" => {
                return Ok((
                    format.mul(a, b, NEAREST),
                    if self.has(promise::CONTRACT) && is_inexact() { mark::FUSABLE } else { 0 },
                ));
            }
            "fdiv" => format.div(a, b, NEAREST),
            "frem" | "fmod" => a % b,
            "fma" => format.fma(a, b, c, NEAREST),
            "fmuladd" => return Ok((format.fma(a, b, c, NEAREST), if is_inexact() { mark::APPROXIMATE } else { 0 })),
            "sqrt" => a.sqrt(),
            "fpext" | "fptrunc" | "canonicalize" => a,
            "fptrunc.round" => {
                let rounding =
                    [Rounding::Up, Rounding::Down, Rounding::Zero, NEAREST][self.instruction.numbers[0] as usize];
                self.kinds[2].format().map_or(a, |to| to.decode(to.encode(a, rounding)))
            }
            "floor" => a.floor(),
            "ceil" => a.ceil(),
            "trunc" => a.trunc(),
            "round" => a.round(),
            "rint" | "nearbyint" | "roundeven" => a.round_ties_even(),
            "minimum" | "maximum" if a.is_nan() || b.is_nan() => f64::NAN,
            "minnum" | "maxnum" | "minimumnum" | "maximumnum" | "fmin" | "fmax" if a.is_nan() || b.is_nan() => a.max(b),
            "minnum" | "maxnum" | "fmin" | "fmax" if a == b && a.to_bits() != b.to_bits() => {
                return Ok((extreme(self.name.contains("max")), mark::NEAR));
            }
            "minnum" | "minimum" | "minimumnum" | "fmin" => extreme(false),
            "maxnum" | "maximum" | "maximumnum" | "fmax" => extreme(true),
            "ldexp" => libm::ldexp(a, exponent),
            "frexp" => libm::frexp(a).0,
            "modf" => libm::modf(a).0,
            "powi" => {
                let size = a.abs().powf(integer.as_f64());
                // Each multiplication rounds, and one may overflow before the result is inverted.
                let is_near = (0..8).contains(&exponent) && format.sign() > 1 << 15
                    || a.abs() == 1.0
                    || size.log2().abs() > 1e4
                    || a.is_finite() && (size == 0.0 || size.is_infinite()) && exponent.abs() == 100_000;
                return Ok((
                    if a.is_sign_negative() && integer & 1 != 0 { -size } else { size },
                    if is_near { mark::NEAR } else { mark::APPROXIMATE },
                ));
            }
            name => return Ok((function(name, a, b).map_or_else(|| unsupported(name), Ok)?, mark::NEAR)),
        };
        Ok((exact, 0))
    }

    fn to_integer(
        &self,
        format: Format,
        (first, [a, b, _], mask): (Scalar, [f64; 3], I256),
        may_signal: bool,
    ) -> Step<Scalar> {
        let (width, is_signed) = (self.kinds[2].bits(), !self.name.starts_with("fptoui"));
        let whole = match self.name {
            "fcmp" => {
                let relation = a.partial_cmp(&b).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
                return Ok(Scalar::of(self.instruction.numbers[0] & relation != 0));
            }
            "is.fpclass" => {
                let (bits, number) = (first.low(), format.decode(first.low()));
                let step = [number == 0.0, is_subnormal(format, bits), number.is_finite(), true]
                    .iter()
                    .position(|&is| is)
                    .unwrap_or(0);
                let classes = match (number.is_nan(), bits & format.sign() != 0) {
                    (true, _) => {
                        i32::from(may_signal)
                            | if (first.bits | first.open).as_u64() & quiet_bit(format) != 0 { 2 } else { 0 }
                    }
                    (_, true) => 1 << (5 - step),
                    _ => 1 << (6 + step),
                };
                let found = mask.as_i32() & classes;
                return Ok(Scalar {
                    bits: (found != 0).into(),
                    open: (found != 0 && found != classes).into(),
                    marks: 0,
                });
            }
            "fptosi" | "fptoui" | "fptosi.sat" | "fptoui.sat" => a.trunc(),
            "lround" | "llround" => a.round(),
            "lrint" | "llrint" => a.round_ties_even(),
            name => return unsupported(name),
        };
        let (highest, limit) = (ones(width - u32::from(is_signed)), 2f64.powi((width - u32::from(is_signed)) as i32));
        let bits = if whole < limit && whole >= if is_signed { -limit } else { 0.0 } {
            let (fraction, exponent) = libm::frexp(whole.abs());
            let size = U256::from((fraction * 2f64.powi(64)) as u64);
            let size = if exponent >= 64 { size << (exponent - 64) } else { size >> (64 - exponent) };
            if whole < 0.0 { size.wrapping_neg() } else { size }
        } else if self.name.starts_with('l') {
            return Ok(Scalar::unknown(width, 0));
        } else if !self.name.ends_with(".sat") {
            return Ok(Scalar::poison(width));
        } else if whole > 0.0 {
            highest
        } else if whole < 0.0 && is_signed {
            !highest
        } else {
            U256::ZERO
        };
        Ok(Scalar::of(bits & ones(width)))
    }
}

/// The functions of C's library that need not be correctly rounded.
pub(super) fn function(name: &str, a: f64, b: f64) -> Option<f64> {
    Some(match name {
        "sin" | "sincos" => a.sin(),
        "cos" => a.cos(),
        "tan" => a.tan(),
        "asin" => a.asin(),
        "acos" => a.acos(),
        "atan" => a.atan(),
        "atan2" => a.atan2(b),
        "sinh" => a.sinh(),
        "cosh" => a.cosh(),
        "tanh" => a.tanh(),
        "exp" => a.exp(),
        "exp2" => a.exp2(),
        "exp10" => libm::exp10(a),
        "expm1" => a.exp_m1(),
        "log" => a.ln(),
        "log2" => a.log2(),
        "log10" => a.log10(),
        "log1p" => a.ln_1p(),
        "pow" => a.powf(b),
        "cbrt" => a.cbrt(),
        "hypot" => a.hypot(b),
        "erf" => libm::erf(a),
        _ => return None,
    })
}
