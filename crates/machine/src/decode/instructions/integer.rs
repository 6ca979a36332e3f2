//! Integer arithmetic.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::Type;
use crate::decode::{Decoded, Decoder, invalid};
use crate::registers::Value;

impl Decoder<'_> {
    pub(super) fn integer_arithmetic(&mut self) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let ty = self.mnemonic.ty(0)?;
        let half = self.mnemonic.one_of(&[Modifier::Lo, Modifier::Hi, Modifier::Wide]);
        let saturates = self.mnemonic.has(Modifier::Sat);
        let bits = ty.width();
        let is_high = half == Some(Modifier::Hi);
        let fit = move |value: i128| if saturates { ty.saturate(value) } else { value } as u64;
        if self.mnemonic.has(Modifier::Cc) || matches!(opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc) {
            return self.carry_chain(ty, is_high);
        }
        let relu = self.mnemonic.has(Modifier::Relu);
        if (ty.count > 1 || saturates || relu) && half.is_none() {
            let operation: fn(i128, i128) -> i128 = match opcode {
                Opcode::Add => |a, b| a + b,
                Opcode::Sub => |a, b| a - b,
                Opcode::Neg => |a, _| -a,
                Opcode::Min => i128::min,
                Opcode::Max => i128::max,
                _ => return invalid(),
            };
            let floor = if relu { 0 } else { i128::MIN };
            return self.each([bits, if opcode == Opcode::Neg { 0 } else { bits }], move |operands| {
                ty.pack(|index| {
                    let [a, b] = operands.map(|each| ty.integer(ty.element(each, index)));
                    fit(operation(a, b).max(floor))
                })
            });
        }
        let addend = if matches!(opcode, Opcode::Mad | Opcode::Mad24) { bits } else { 0 };
        match (opcode, half) {
            (Opcode::Add, _) => with_bits!(ty, T => self.binary(T::wrapping_add)).map(|()| self.sums(&[1, 1])),
            (Opcode::Sub, _) => with_bits!(ty, T => self.binary(T::wrapping_sub)).map(|()| self.sums(&[1, -1])),
            (Opcode::Neg, _) => with_bits!(ty, T => self.unary(T::wrapping_neg)).map(|()| self.sums(&[-1])),
            (Opcode::Abs, _) => {
                with_integer!(ty, T => self.unary(T::wrapping_abs); (16, _) i16, (32, _) i32, (64, _) i64)
            }
            (Opcode::Min, _) => with_integer!(ty, T => self.binary(T::min)),
            (Opcode::Max, _) => with_integer!(ty, T => self.binary(T::max)),
            (Opcode::Mul, Some(Modifier::Lo)) => with_bits!(ty, T => self.binary(T::wrapping_mul)),
            (Opcode::Mad, Some(Modifier::Lo)) => {
                with_bits!(ty, T => self.ternary(|a: T, b: T, c: T| a.wrapping_mul(b).wrapping_add(c)))
            }
            (Opcode::Mul | Opcode::Mad, Some(Modifier::Wide)) => {
                let to = self.destination(0)?;
                let from = self.sources([bits, bits, 2 * addend])?;
                with_integer!(ty, T => {
                    self.compute(to, from, |a: T, b: T, c: i64| i64::from(a).wrapping_mul(b.into()).wrapping_add(c));
                    Ok(())
                }; (16, false) u16, (16, true) i16, (32, false) u32, (32, true) i32)
            }
            (Opcode::Mul | Opcode::Mad, _) => self
                .each([bits, bits, addend], move |[a, b, c]| fit(ty.integer(product(ty, a, b, true)) + ty.integer(c))),
            (Opcode::Mul24 | Opcode::Mad24, _) => self.each([32, 32, addend], move |[a, b, c]| {
                let narrow = Type { bits: 24, ..ty };
                let product = (narrow.integer(a) * narrow.integer(b)) >> if is_high { 16 } else { 0 };
                fit(ty.integer(product as u64) + ty.integer(c))
            }),
            (Opcode::Sad, _) => {
                self.each([bits; 3], move |[a, b, c]| c.wrapping_add(ty.integer(a).abs_diff(ty.integer(b)) as u64))
            }
            // The ISA leaves the result of dividing by zero open. Here it has all bits set.
            (Opcode::Div | Opcode::Rem, _) => with_integer!(ty, T => {
                let divide = if opcode == Opcode::Div { T::wrapping_div } else { T::wrapping_rem };
                let result = move |a: T, b: T| if b == 0 { !0 } else { i128::from(divide(a, b)) as u64 };
                self.each([bits; 2], move |[a, b]| result(a as T, b as T))
            }),
            (Opcode::Dp4a | Opcode::Dp2a, _) => {
                let count = if opcode == Opcode::Dp4a { 4 } else { 2 };
                let left = Type { bits: 32 / count, ..ty };
                let right = Type { bits: 8, ..self.mnemonic.ty(1)? };
                self.each([32; 3], move |[a, b, c]| {
                    let term = |index| {
                        left.integer(left.element(a, index))
                            * right.integer(right.element(b, index + 2 * u32::from(is_high)))
                    };
                    c.wrapping_add((0..count).map(term).sum::<i128>() as u64)
                })
            }
            (Opcode::Clmad, _) => self.each([64; 3], move |[a, b, c]| {
                let product = (0..64).filter(|bit| b >> bit & 1 == 1).fold(0, |sum, bit| sum ^ u128::from(a) << bit);
                (if is_high { product >> 64 } else { product }) as u64 ^ c
            }),
            _ => invalid(),
        }
    }

    /// The flag is the carry out of the adder. After a subtraction it is set if nothing was borrowed, as in hardware.
    fn carry_chain(&mut self, ty: Type, is_high: bool) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let flag = self.frame.carry();
        let subtracts = matches!(opcode, Opcode::Sub | Opcode::Subc);
        let multiplies = matches!(opcode, Opcode::Mad | Opcode::Madc);
        let carry_in = if matches!(opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc) {
            flag
        } else {
            self.constant(subtracts.into())
        };
        let to = [self.destination(0)?, if self.mnemonic.has(Modifier::Cc) { flag } else { Value::SINK }];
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
