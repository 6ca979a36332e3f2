//! `cvt`.

use ptxgen_ptx::Modifier;

use super::float::Finish;
use crate::decode::operand::Role;
use crate::decode::{Class, Type};
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::Flow;
use crate::float::{Format, Rounding};
use crate::registers::Value;

impl Decoder<'_> {
    pub(super) fn conversion(&mut self) -> Decoded {
        let to = self.mnemonic.ty(0)?;
        let from = self.mnemonic.ty(1)?;
        if self.mnemonic.has(Modifier::Pack) && self.mnemonic.has(Modifier::Sat) {
            let rest = if self.operands.len() > 3 { 32 } else { 0 };
            return self.each([32, 32, rest], move |[a, b, rest]| {
                let pair =
                    Type { count: 2, ..to }.pack(|index| to.saturate(from.integer([b, a][index as usize])) as u64);
                pair | rest << (2 * to.bits)
            });
        }
        let is_integer = |ty: Type| matches!(ty.class, Class::Signed | Class::Unsigned);
        match (is_integer(to), is_integer(from)) {
            _ if self.mnemonic.has(Modifier::Rs) => self.stochastic_conversion(to),
            (true, true) if self.mnemonic.has(Modifier::Sat) => {
                self.each([from.bits], move |[a]| to.saturate(from.integer(a)) as u64)
            }
            (true, true) => {
                let register = self.destination(0)?;
                let [a] = self.sources([from.bits])?;
                self.extend(register, a, 0, [from, to]);
                Ok(())
            }
            (true, false) => self.float_to_integer(to, from),
            (false, true) => self.integer_to_float(to, from),
            (false, false) => self.float_to_float(to, from),
        }
    }

    /// Reads an integer of the first type at some bit of a register, converts it to the second, and fills `to` with it.
    pub(super) fn extend(&mut self, to: Value, from: Value, shift: u32, types: [Type; 2]) {
        let masks = types.map(Type::mask);
        let signs = types.map(Type::sign);
        if to.is_wide() {
            let extend = move |bits: u64, step: usize| (bits & masks[step] ^ signs[step]).wrapping_sub(signs[step]);
            self.compute1(to, from, move |a: u64| extend(extend(a >> shift, 0), 1));
        } else {
            let [masks, signs] = [masks, signs].map(|pair| pair.map(|bits| bits as u32));
            let extend = move |bits: u32, step: usize| (bits & masks[step] ^ signs[step]).wrapping_sub(signs[step]);
            self.compute1(to, from, move |a: u32| extend(extend(a >> shift, 0), 1));
        }
        self.flows(Flow::Bitwise);
        if shift == 0 {
            self.sums(&[1]);
        }
    }

    fn float_to_integer(&mut self, to: Type, from: Type) -> Decoded {
        let Finish { format, rounding, flushes, .. } = self.finish(from)?;
        let of_nan = if to.bits == 64 || from.bits == 64 { to.integer(1 << (to.bits - 1)) } else { 0 };
        self.each([from.bits], move |[a]| match format.decode(if flushes { format.flush(a) } else { a }) {
            value if value.is_nan() => of_nan as u64,
            value => to.saturate(rounding.to_whole(value) as i128) as u64,
        })
    }

    fn integer_to_float(&mut self, to: Type, from: Type) -> Decoded {
        let finish = self.finish(to)?;
        match (from.bits, from.is_signed()) {
            (32, true) if to == Type::F32 && finish.is_plain() => self.unary(|a: i32| a as f32),
            (32, false) if to == Type::F32 && finish.is_plain() => self.unary(|a: u32| a as f32),
            _ => self.each([from.bits], move |[a]| {
                let value = from.integer(a);
                let format = finish.format;
                finish.apply(format.decode(format.round(value < 0, value.unsigned_abs() as u64, 0, finish.rounding)))
            }),
        }
    }

    /// A packed result comes from one packed source, or from two of which the first gives the high element.
    fn float_to_float(&mut self, to: Type, from: Type) -> Decoded {
        let is_from_two = to.count == 2 && from.count == 1;
        if to.count != from.count && !is_from_two {
            return invalid();
        }
        let widths = [from.width(), if is_from_two { from.width() } else { 0 }];
        // `.ftz` concerns only `f32`. Hardware rounds a subnormal one to `f16` as it is.
        let flushes_source = self.flushes(from) && from == Type::F32 && to.format() != Some(Format::F16);
        let source = move |[a, b]: [u64; 2], index: u32| {
            let bits = if is_from_two { [b, a][index as usize] } else { from.element(a, index) };
            from.number(if flushes_source { Format::F32.flush(bits) } else { bits })
        };
        let scaling = self.mnemonic.one_of(&[Modifier::ScaledByOne, Modifier::ScaledByTwo]);
        let is_unusual = |ty: Type| matches!(ty.class, Class::Fixed | Class::Float(Format::UE5M3));
        if scaling.is_some() || is_unusual(to) || self.mnemonic.has(Modifier::Pzo) {
            return self.scaled_conversion([to, from], scaling, widths, source);
        }
        if to.class == Class::Exponent {
            let rounding = self.mnemonic.rounding();
            let stays_finite = self.mnemonic.has(Modifier::Satfinite);
            return self.each(widths, move |operands| {
                to.pack(|index| exponent(source(operands, index), rounding, stays_finite))
            });
        }
        let mut finish = self.finish(to)?;
        finish.flushes &= to == Type::F32;
        let to_whole = self.mnemonic.one_of(&[Modifier::Rni, Modifier::Rzi, Modifier::Rmi, Modifier::Rpi]).is_some();
        let padding = if finish.format == Format::TF32 { 13 } else { 0 };
        match (to, from) {
            (Type::F64, Type::F32) if finish.is_plain() && !flushes_source => self.unary(<f64 as From<f32>>::from),
            (Type::F32, Type::F64) if finish.is_plain() => self.unary(|a: f64| a as f32),
            (Type::F64, Type::F64) => self.each([64], move |[a]| {
                let value = f64::from_bits(a);
                finish.apply_to(if to_whole { finish.rounding.to_whole(value) } else { value }, [value])
            }),
            _ => self.each(widths, move |operands| {
                let whole = |value| if to_whole { finish.rounding.to_whole(value) } else { value };
                to.pack(|index| finish.apply(whole(source(operands, index))) << padding)
            }),
        }
    }

    /// A value is divided by its scale factor on its way into a narrow format, and multiplied on its way out. `source`
    /// gives an element of the operands, which have these widths.
    fn scaled_conversion(
        &mut self,
        [to, from]: [Type; 2],
        scaling: Option<Modifier>,
        widths: [u32; 2],
        source: impl Fn([u64; 2], u32) -> f64 + Send + Sync + 'static,
    ) -> Decoded {
        /// Both factors are 1.
        const UNSCALED: u64 = 0x7f7f;
        let has_positive_zero = self.mnemonic.has(Modifier::Pzo);
        let relu = self.mnemonic.has(Modifier::Relu);
        let finish = self.finish(if to.class == Class::Fixed { Type::F32 } else { to })?;
        let [a, b] = self.sources(widths)?;
        let factors =
            if scaling.is_some() { self.source(self.operands.len() - 1, 16)? } else { self.constant(UNSCALED) };
        let shares_factor = scaling == Some(Modifier::ScaledByOne);
        let result = self.destination(0)?;
        self.compute_each([result], [a, b, factors], move |[a, b, factors]| {
            [to.pack(|index| {
                let factor = Type::UE8M0.number(factors >> if shares_factor { 0 } else { 8 * index });
                let value = source([a, b], index);
                let value =
                    from.format().filter(|_| shares_factor).map_or(value, |format| format.flush_unrounded(value));
                let value = if to.bits < from.bits { value / factor } else { value * factor };
                match to.class {
                    Class::Fixed => fixed_point(if relu && value < 0.0 { 0.0 } else { value }),
                    Class::Float(Format::TF32) => {
                        without_negative_zero(finish.apply(value), Format::TF32, has_positive_zero) << 13
                    }
                    _ => without_negative_zero(finish.apply(value), finish.format, has_positive_zero),
                }
            })]
        });
        Ok(())
    }

    /// `.rs` adds random bits to those that are cut off, and keeps the carry. The first value gives the highest element.
    fn stochastic_conversion(&mut self, to: Type) -> Decoded {
        let finish = self.finish(to)?;
        let mut values = Vec::new();
        for position in 1..self.operands.len() - 1 {
            values.extend(self.elements(self.node(position)?, 32, Role::Read)?);
        }
        let value = |index: usize| values.iter().rev().nth(index).copied().unwrap_or(Value::ZERO);
        let operands = [value(0), value(1), value(2), value(3), self.source(self.operands.len() - 1, 32)?];
        let result = self.destination(0)?;
        self.compute_each([result], operands, move |operands| {
            [to.pack(|index| {
                let value = Format::F32.decode(operands[index as usize]);
                let unit = finish.format.unit_at(value);
                let units = (value.abs() / unit + random_fraction(to, operands[4] as u32, index)).floor();
                finish.apply(if value.is_finite() { (units * unit).copysign(value) } else { value })
            })]
        });
        Ok(())
    }
}

/// The random bits of an element, as a fraction of its last place. Two elements of a vector of four share theirs.
fn random_fraction(ty: Type, random: u32, index: u32) -> f64 {
    let (bits, width) = match (ty.count, ty.bits) {
        (2, _) if ty.format() == Some(Format::F16) => (random >> (16 * index), 13),
        (2, _) => (random >> (16 * index), 16),
        (_, 4) => (random >> (16 * (index % 2) + 8 * (index / 2)), 8),
        _ => {
            let half = (random >> (16 * (index / 2))) as u16;
            (if index % 2 == 1 { half.reverse_bits() } else { half }.into(), 16)
        }
    };
    f64::from(bits % (1 << width)) / f64::from(1 << width)
}

fn without_negative_zero(bits: u64, format: Format, has_positive_zero: bool) -> u64 {
    if has_positive_zero && bits == format.sign() { 0 } else { bits }
}

/// A value as `.s2f6`, which saturates. NaN becomes the largest.
fn fixed_point(value: f64) -> u64 {
    if value.is_nan() { i8::MAX as u64 } else { (value * Type::FIXED_STEPS).round_ties_even() as i8 as u64 }
}

/// A magnitude as `.ue8m0`, which has neither a zero nor an infinity.
fn exponent(value: f64, rounding: Rounding, stays_finite: bool) -> u64 {
    const NAN: u64 = 0xff;
    let bits = value.abs().to_bits();
    let goes_up = rounding == Rounding::Up && bits << 12 != 0;
    let biased = ((bits >> 52) + u64::from(goes_up)).saturating_sub(1023 - 127);
    if value.is_nan() { NAN } else { biased.min(NAN - u64::from(stays_finite)) }
}
