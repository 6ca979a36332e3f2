//! Integer arithmetic.

use crate::machine::decode::mnemonic::Type;
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::registers::Value;

impl Decoder<'_, '_> {
    pub(super) fn integer_arithmetic(&mut self) -> Decoded {
        let (opcode, ty) = (self.mnemonic.opcode, self.mnemonic.ty(0)?);
        let (half, saturates) = (self.mnemonic.one_of(&[".lo", ".hi", ".wide"]), self.mnemonic.has(".sat"));
        let (bits, is_high) = (ty.width(), half == Some(".hi"));
        let fit = move |value: i128| if saturates { ty.saturate(value) } else { value } as u64;
        if self.mnemonic.has(".cc") || matches!(opcode, "addc" | "subc" | "madc") {
            return self.carry_chain(ty, is_high);
        }
        let relu = self.mnemonic.has(".relu");
        if (ty.count > 1 || saturates || relu) && half.is_none() {
            let operation: fn(i128, i128) -> i128 = match opcode {
                "add" => |a, b| a + b,
                "sub" => |a, b| a - b,
                "neg" => |a, _| -a,
                "min" => i128::min,
                "max" => i128::max,
                _ => return odd(),
            };
            let floor = if relu { 0 } else { i128::MIN };
            return self.each([bits, if opcode == "neg" { 0 } else { bits }], move |operands| {
                ty.pack(|index| {
                    let [a, b] = operands.map(|each| ty.integer(ty.element(each, index)));
                    fit(operation(a, b).max(floor))
                })
            });
        }
        let addend = if opcode.starts_with("mad") { bits } else { 0 };
        match (opcode, half) {
            ("add", _) => with_bits!(ty, T => self.binary(T::wrapping_add)),
            ("sub", _) => with_bits!(ty, T => self.binary(T::wrapping_sub)),
            ("neg", _) => with_bits!(ty, T => self.unary(T::wrapping_neg)),
            ("abs", _) => with_integer!(ty, T => self.unary(T::wrapping_abs); (16, _) i16, (32, _) i32, (64, _) i64),
            ("min", _) => with_integer!(ty, T => self.binary(T::min)),
            ("max", _) => with_integer!(ty, T => self.binary(T::max)),
            ("mul", Some(".lo")) => with_bits!(ty, T => self.binary(T::wrapping_mul)),
            ("mad", Some(".lo")) => {
                with_bits!(ty, T => self.ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)))
            }
            ("mul" | "mad", Some(".wide")) => {
                let (to, from) = (self.destination(0)?, self.sources([bits, bits, 2 * addend])?);
                with_integer!(ty, T => {
                    self.compute(to, from, |a: T, b: T, c: i64| i64::from(a).wrapping_mul(b.into()).wrapping_add(c));
                    Ok(())
                }; (16, false) u16, (16, true) i16, (32, false) u32, (32, true) i32)
            }
            ("mul" | "mad", _) => self
                .each([bits, bits, addend], move |[a, b, c]| fit(ty.integer(product(ty, a, b, true)) + ty.integer(c))),
            ("mul24" | "mad24", _) => self.each([32, 32, addend], move |[a, b, c]| {
                let narrow = Type { bits: 24, ..ty };
                let product = (narrow.integer(a) * narrow.integer(b)) >> if is_high { 16 } else { 0 };
                fit(ty.integer(product as u64) + ty.integer(c))
            }),
            ("sad", _) => {
                self.each([bits; 3], move |[a, b, c]| c.wrapping_add(ty.integer(a).abs_diff(ty.integer(b)) as u64))
            }
            // The ISA leaves the result of dividing by zero open. Here it has all bits set.
            ("div" | "rem", _) => with_integer!(ty, T => {
                let divide = if opcode == "div" { T::wrapping_div } else { T::wrapping_rem };
                let result = move |a: T, b: T| if b == 0 { !0 } else { i128::from(divide(a, b)) as u64 };
                self.each([bits; 2], move |[a, b]| result(a as T, b as T))
            }),
            ("dp4a" | "dp2a", _) => {
                let count = if opcode == "dp4a" { 4 } else { 2 };
                let (left, right) = (Type { bits: 32 / count, ..ty }, Type { bits: 8, ..self.mnemonic.ty(1)? });
                self.each([32; 3], move |[a, b, c]| {
                    let term = |index| {
                        left.integer(left.element(a, index))
                            * right.integer(right.element(b, index + 2 * u32::from(is_high)))
                    };
                    c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
                })
            }
            ("clmad", _) => self.each([64; 3], move |[a, b, c]| {
                let product = (0..64).filter(|bit| b >> bit & 1 == 1).fold(0, |sum, bit| sum ^ u128::from(a) << bit);
                (if is_high { product >> 64 } else { product }) as u64 ^ c
            }),
            _ => odd(),
        }
    }

    /// The flag is the carry out of the adder. After a subtraction it is set if nothing was borrowed, as in hardware.
    fn carry_chain(&mut self, ty: Type, is_high: bool) -> Decoded {
        let (opcode, flag) = (self.mnemonic.opcode, self.frame.carry());
        let (subtracts, multiplies) = (opcode.starts_with("sub"), opcode.starts_with("mad"));
        let carry_in = if opcode.ends_with('c') { flag } else { self.constant(subtracts.into()) };
        let to = [self.destination(0)?, if self.mnemonic.has(".cc") { flag } else { Value::SINK }];
        let [a, b, c] = self.sources([ty.bits, ty.bits, if multiplies { ty.bits } else { 0 }])?;
        self.compute_each(to, [a, b, c, carry_in], move |[a, b, c, carry]| {
            let terms = if multiplies { [product(ty, a, b, is_high), c] } else { [a, if subtracts { !b } else { b }] };
            let sum = terms.map(|term| u128::from(term & ty.mask())).iter().sum::<u128>() + u128::from(carry & 1);
            [sum as u64, (sum >> ty.bits) as u64]
        });
        Ok(())
    }
}

/// One half of the product.
fn product(ty: Type, a: u64, b: u64, is_high: bool) -> u64 {
    (ty.integer(a).wrapping_mul(ty.integer(b)) >> if is_high { ty.bits } else { 0 }) as u64
}
