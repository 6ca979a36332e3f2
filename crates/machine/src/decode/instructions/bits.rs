//! Logic, shifts and bit fields.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::{Class, Type};
use crate::decode::{Decoded, Decoder, invalid};

const NOT_FOUND: u64 = u32::MAX as u64;

/// That many low bits, all set.
fn ones(count: u64) -> u64 {
    !u64::MAX.unbounded_shl(count.min(64) as u32)
}

impl Decoder<'_> {
    pub(super) fn logic(&mut self) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let ty = self.mnemonic.ty(0)?;
        let is_predicate = ty.class == Class::Predicate;
        match opcode {
            Opcode::And if is_predicate => self.binary(|a: bool, b: bool| a & b),
            Opcode::Or if is_predicate => self.binary(|a: bool, b: bool| a | b),
            Opcode::Xor if is_predicate => self.binary(|a: bool, b: bool| a ^ b),
            Opcode::Not if is_predicate => self.unary(|a: bool| !a),
            Opcode::And => with_bits!(ty, T => self.binary(|a: T, b: T| a & b)),
            Opcode::Or => with_bits!(ty, T => self.binary(|a: T, b: T| a | b)),
            Opcode::Xor => with_bits!(ty, T => self.binary(|a: T, b: T| a ^ b)),
            Opcode::Not => with_bits!(ty, T => self.unary(|a: T| !a)),
            Opcode::Cnot => self.each([ty.bits], move |[a]| (a & ty.mask() == 0).into()),
            Opcode::Shl => with_bits!(ty, T => self.binary(T::unbounded_shl)),
            Opcode::Shr => with_integer!(ty, T => self.binary(T::unbounded_shr)),
            Opcode::Shf => {
                let is_left = self.mnemonic.one_of(&[Modifier::L, Modifier::R]) == Some(Modifier::L);
                let wraps = self.mnemonic.one_of(&[Modifier::Wrap, Modifier::Clamp]) == Some(Modifier::Wrap);
                self.ternary(move |low: u32, high: u32, count: u32| {
                    let count = if wraps { count % 32 } else { count.min(32) };
                    let right = if is_left { 32 - count } else { count };
                    low.unbounded_shr(right) | high.unbounded_shl(32 - right)
                })
            }
            _ => self.lop3(),
        }
    }

    fn lop3(&mut self) -> Decoded {
        let table = self.immediate(self.node(4)?)? as u32;
        let with = self.mnemonic.one_of(&[Modifier::And, Modifier::Or]);
        let to = self.destination_pair()?;
        let [a, b, c] = self.sources([32; 3])?;
        let predicate = self.optional_source(5, 1)?.unwrap_or(a);
        let is_and = with == Some(Modifier::And);
        self.compute_each(to, [a, b, c, predicate], move |[a, b, c, predicate]| {
            let pick = |value: u64, is_set: u32| if is_set != 0 { value } else { !value };
            let rows = (0..8).filter(|row| table >> row & 1 == 1);
            let result = rows.fold(0, |all, row| all | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1)) as u32;
            [result.into(), if is_and { result != 0 && predicate != 0 } else { result != 0 || predicate != 0 }.into()]
        });
        Ok(())
    }

    pub(super) fn bit_field(&mut self) -> Decoded {
        let ty = self.mnemonic.ty(0)?;
        let bits = ty.bits;
        let width = u64::from(ty.bits);
        let clamps = self.mnemonic.one_of(&[Modifier::Wrap, Modifier::Clamp]) == Some(Modifier::Clamp);
        let amount = move |count: u64| if clamps { count.min(32) } else { count % 32 };
        // The ISA takes eight bits of a position or length. For 64 bits, hardware takes all.
        let field = move |number: u64| if bits == 32 { number & 0xff } else { number };
        match self.mnemonic.opcode {
            Opcode::Popc => with_bits!(ty, T => self.unary(T::count_ones)),
            Opcode::Clz => with_bits!(ty, T => self.unary(T::leading_zeros)),
            Opcode::Brev => with_bits!(ty, T => self.unary(T::reverse_bits)),
            Opcode::Bfind => {
                let gives_shift = self.mnemonic.has(Modifier::Shiftamt);
                self.each([bits], move |[a]| {
                    let position = (if ty.integer(a) < 0 { !a } else { a } & ty.mask()).checked_ilog2();
                    position
                        .map_or(NOT_FOUND, |position| if gives_shift { bits - 1 - position } else { position }.into())
                })
            }
            Opcode::Fns => self.each([32; 3], |[mask, base, offset]| {
                let is_set = |bit: &u64| mask >> bit & 1 == 1;
                let offset = offset as i32;
                let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
                let found = match offset {
                    _ if base > 31 => None,
                    0 => Some(base).filter(is_set),
                    1.. => (base..32).filter(is_set).nth(skipped),
                    _ => (0..=base).rev().filter(is_set).nth(skipped),
                };
                found.unwrap_or(NOT_FOUND)
            }),
            Opcode::Bfe => self.each([bits, 32, 32], move |[a, position, length]| match field(length).min(width) {
                0 => 0,
                length => Type { bits: length as u32, ..ty }
                    .integer((ty.integer(a) >> field(position).min(width)) as u64) as u64,
            }),
            Opcode::Bfi => self.each([bits, bits, 32, 32], move |[a, b, position, length]| {
                let shift = |value: u64| value.unbounded_shl(field(position) as u32);
                let mask = shift(ones(field(length)));
                b & !mask | shift(a) & mask
            }),
            Opcode::Szext => self.each([32; 2], move |[a, length]| match amount(length) {
                0 => 0,
                length => Type { bits: length as u32, ..ty }.integer(a) as u64,
            }),
            Opcode::Bmsk => self.each([32; 2], move |[position, length]| ones(amount(length)) << amount(position)),
            _ => self.permutation(),
        }
    }

    fn permutation(&mut self) -> Decoded {
        // For each mode, the selectors that the two low bits of the third operand stand for.
        let selectors: Option<[u32; 4]> = self.mnemonic.find(|word| match word {
            Modifier::F4e => Some([0x3210, 0x4321, 0x5432, 0x6543]),
            Modifier::B4e => Some([0x5670, 0x6701, 0x7012, 0x0123]),
            Modifier::Rc8 => Some([0x0000, 0x1111, 0x2222, 0x3333]),
            Modifier::Ecl => Some([0x3210, 0x3211, 0x3222, 0x3333]),
            Modifier::Ecr => Some([0x0000, 0x1110, 0x2210, 0x3210]),
            Modifier::Rc16 => Some([0x1010, 0x3232, 0x1010, 0x3232]),
            _ => None,
        });
        self.ternary(move |a: u32, b: u32, c: u32| {
            let selectors = selectors.map_or(c, |selectors| selectors[c as usize % 4]);
            let byte = |index: u32| {
                let selector = selectors >> (4 * index);
                let byte = if selector & 4 == 0 { a } else { b } >> (selector % 4 * 8) & 0xff;
                (if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }) << (8 * index)
            };
            byte(0) | byte(1) | byte(2) | byte(3)
        })
    }
}
