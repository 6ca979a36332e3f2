//! Floating-point arithmetic. A NaN that an instruction makes is the canonical one, and an approximate instruction gives
//! the correctly rounded value.

use crate::machine::decode::mnemonic::Type;
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::float::{Format, Rounding};

/// What is done to a result once it is known.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    pub(super) format: Format,
    pub(super) rounding: Rounding,
    pub(super) flushes: bool,
    /// `.sat`: to the range from 0 to 1.
    saturates: bool,
    relu: bool,
    stays_finite: bool,
}

impl Finish {
    #[inline]
    pub(super) fn apply(self, mut value: f64) -> u64 {
        if self.saturates {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        } else if self.relu && value <= 0.0 {
            value = 0.0;
        }
        let mut bits = self.format.encode(value, self.rounding);
        if self.stays_finite {
            bits = self.format.finite(bits);
        }
        if self.flushes { self.format.flush(bits) } else { bits }
    }

    /// Whether the host's own arithmetic does the same.
    pub(super) fn is_plain(self) -> bool {
        self.rounding == Rounding::NearestEven && !(self.flushes || self.saturates || self.relu || self.stays_finite)
    }
}

impl Decoder<'_, '_> {
    pub(super) fn finish(&self, ty: Type) -> Decoded<Finish> {
        let (Some(format), mnemonic) = (ty.format(), &self.mnemonic) else { return odd() };
        let [saturates, relu, stays_finite] = [".sat", ".relu", ".satfinite"].map(|modifier| mnemonic.has(modifier));
        Ok(Finish { format, rounding: mnemonic.rounding(), flushes: self.flushes(ty), saturates, relu, stays_finite })
    }

    /// Applies a function to each element of the sources, of which the first `count` have these types.
    fn elementwise(
        &mut self,
        (types, count): ([Type; 3], usize),
        function: impl Fn([f64; 3]) -> f64 + Send + Sync + 'static,
    ) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        let finish = self.finish(ty)?;
        self.each([0, 1, 2].map(|index| if index < count { types[index].width() } else { 0 }), move |operands| {
            ty.pack(|element| {
                let mut numbers = [0.0; 3];
                for index in 0..count {
                    let (ty, bits) = (types[index], types[index].element(operands[index], element));
                    numbers[index] =
                        ty.number(ty.format().filter(|_| finish.flushes).map_or(bits, |format| format.flush(bits)));
                }
                finish.apply(function(numbers))
            })
        })
    }

    pub(super) fn float_arithmetic(&mut self) -> Decoded {
        let (opcode, ty) = (self.mnemonic.opcode, self.mnemonic.ty(0)?);
        let (finish, is_fused) = (self.finish(ty)?, matches!(opcode, "fma" | "mad"));
        let is_approximate = self.mnemonic.one_of(&[".approx", ".full"]) == Some(".approx");
        let types = match self.mnemonic.types[1..] {
            [] => [ty; 3],
            [narrow] => [narrow, if is_fused { narrow } else { ty }, ty],
            [a, b, ..] => [a, b, ty],
        };
        if types.iter().any(|each| each.count != ty.count) {
            return odd();
        }
        macro_rules! on_the_host {
            ($T:ty) => {
                match opcode {
                    "add" => self.binary(|a: $T, b: $T| a + b),
                    "sub" => self.binary(|a: $T, b: $T| a - b),
                    "mul" => self.binary(|a: $T, b: $T| a * b),
                    "div" => self.binary(|a: $T, b: $T| a / b),
                    "rcp" => self.unary(<$T>::recip),
                    "sqrt" => self.unary(<$T>::sqrt),
                    _ => self.ternary(<$T>::mul_add),
                }
            };
        }
        let Finish { format, rounding, .. } = finish;
        match opcode {
            // This is `a * (1 / b)`, and the reciprocal of so large a divisor is flushed.
            "div" if is_approximate => {
                self.elementwise(
                    (types, 2),
                    |[a, b, _]| if b.abs() > 2f64.powi(126) { a * 0f64.copysign(b) } else { a / b },
                )
            }
            "rcp" if is_approximate && ty == Type::F64 => self.of_high_word(f64::recip),
            _ if finish.is_plain() && types == [Type::F32; 3] && ty == Type::F32 => on_the_host!(f32),
            _ if finish.is_plain() && ty == Type::F64 => on_the_host!(f64),
            "add" => self.elementwise((types, 2), move |[a, b, _]| format.add(a, b, rounding)),
            "sub" => self.elementwise((types, 2), move |[a, b, _]| format.add(a, -b, rounding)),
            "mul" => self.elementwise((types, 2), move |[a, b, _]| format.mul(a, b, rounding)),
            "div" => self.elementwise((types, 2), move |[a, b, _]| format.div(a, b, rounding)),
            "rcp" => self.elementwise((types, 1), move |[a, ..]| format.div(1.0, a, rounding)),
            "sqrt" => self.elementwise((types, 1), move |[a, ..]| format.sqrt(a, rounding)),
            _ => self.elementwise((types, 3), move |[a, b, c]| format.fma(a, b, c, rounding)),
        }
    }

    /// The approximations with `.ftz.f64` see and give only the high word.
    fn of_high_word(&mut self, function: fn(f64) -> f64) -> Decoded {
        const HIGH: u64 = !0 << 32;
        self.each([64], move |[a]| match function(f64::from_bits(Format::F64.flush(a & HIGH))) {
            result if result.is_nan() || f64::from_bits(a).is_nan() => Format::F64.nan() & HIGH,
            result => Format::F64.flush((result.to_bits() + (1 << 31)) & HIGH),
        })
    }

    pub(super) fn float_function(&mut self) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        self.mnemonic.has(".approx");
        let function: fn(f64) -> f64 = match self.mnemonic.opcode {
            "sin" => f64::sin,
            "cos" => f64::cos,
            "lg2" => f64::log2,
            "ex2" => f64::exp2,
            "tanh" => f64::tanh,
            _ => reciprocal_root,
        };
        if ty == Type::F64 && self.flushes(ty) {
            return self.of_high_word(function);
        }
        self.elementwise(([ty; 3], 1), move |[a, ..]| function(a))
    }

    pub(super) fn float_sign(&mut self) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        let (types, is_plain) = (([ty; 3], 1), self.finish(ty)?.is_plain());
        match self.mnemonic.opcode {
            "copysign" => {
                with_bits!(ty, T => self.binary(|sign: T, value: T| sign & !(T::MAX >> 1) | value & T::MAX >> 1))
            }
            // The ISA passes a NaN through unchanged here, and leaves it unspecified everywhere else.
            "abs" if ty == Type::F64 => {
                self.unary(|bits: u64| if f64::from_bits(bits).is_nan() { bits } else { bits & u64::MAX >> 1 })
            }
            "neg" if ty == Type::F64 => self.unary(|a: f64| -a),
            "abs" if ty == Type::F32 && is_plain => self.unary(f32::abs),
            "neg" if ty == Type::F32 && is_plain => self.unary(|a: f32| -a),
            "abs" => self.elementwise(types, |[a, ..]| a.abs()),
            _ => self.elementwise(types, |[a, ..]| -a),
        }
    }

    pub(super) fn float_extreme(&mut self) -> Decoded {
        let (ty, is_min, count) =
            (self.mnemonic.ty(0)?, self.mnemonic.opcode == "min", self.operands.len().clamp(3, 4) - 1);
        let [keeps_nan, of_magnitudes, xors_signs] =
            [".NaN", ".abs", ".xorsign"].map(|modifier| self.mnemonic.has(modifier));
        let choose = move |a: f64, b: f64| match (a.is_nan(), b.is_nan()) {
            (false, false) if a.total_cmp(&b).is_lt() == is_min => a,
            (false, true) if !keeps_nan => a,
            (true, _) if keeps_nan => a,
            _ => b,
        };
        self.elementwise(([ty; 3], count), move |numbers| {
            let [a, b, c] = if of_magnitudes { numbers.map(f64::abs) } else { numbers };
            let result = if count == 3 { choose(choose(a, b), c) } else { choose(a, b) };
            if xors_signs && numbers[0].is_sign_negative() != numbers[1].is_sign_negative() { -result } else { result }
        })
    }

    pub(super) fn float_class(&mut self) -> Decoded {
        use std::num::FpCategory::{self, Infinite, Nan, Normal, Subnormal, Zero};
        let classes = self.mnemonic.find(|word| -> Option<&'static [FpCategory]> {
            Some(match word {
                ".finite" => &[Zero, Subnormal, Normal],
                ".infinite" => &[Infinite],
                ".number" => &[Zero, Subnormal, Normal, Infinite],
                ".notanumber" => &[Nan],
                ".normal" => &[Zero, Normal],
                ".subnormal" => &[Subnormal],
                _ => return None,
            })
        });
        // Without a modifier, it tests for the first of these.
        let (classes, bits) = (classes.unwrap_or(&[Zero, Subnormal, Normal]), self.mnemonic.ty(0)?.bits);
        self.each([bits], move |[a]| {
            classes
                .contains(&if bits == 32 { f32::from_bits(a as u32).classify() } else { f64::from_bits(a).classify() })
                .into()
        })
    }
}

/// One step of Newton's method, with exact residues, makes up for rounding twice.
fn reciprocal_root(a: f64) -> f64 {
    let estimate = a.sqrt().recip();
    if !estimate.is_normal() {
        return estimate;
    }
    let root = a * estimate;
    let residue = (-root).mul_add(estimate, 1.0) - a.mul_add(estimate, -root) * estimate;
    (0.5 * estimate).mul_add(residue, estimate)
}
