//! The video instructions: arithmetic on the bytes and halves of registers.

use super::compare::Relation;
use crate::machine::decode::mnemonic::{Class, Type};
use crate::machine::decode::operand::name_of;
use crate::machine::decode::{Decoded, Decoder, odd};
use crate::machine::registers::Value;
use crate::ptx::tree::Shape;

type Operation = Box<dyn Fn(i128, i128) -> i128 + Send + Sync>;

/// The byte, half or whole of a register that a selector such as `.h1` names.
#[derive(Clone, Copy)]
struct Part {
    ty: Type,
    index: u32,
}

impl Part {
    fn read(self, bits: u64) -> i128 {
        self.ty.integer(self.ty.element(bits, self.index))
    }
}

impl Decoder<'_, '_> {
    /// The digits of the selector of an operand, the last first.
    fn selector(&self, node: usize) -> Vec<u32> {
        name_of(self.module(), node).1.chars().rev().filter_map(|digit| digit.to_digit(8)).collect()
    }

    fn selected_part(&self, node: usize, ty: Type) -> Part {
        let bits = match name_of(self.module(), node).1.chars().next() {
            Some('b') => 8,
            Some('h') => 16,
            _ => 32,
        };
        Part { ty: Type { bits, ..ty }, index: self.selector(node).first().map_or(0, |index| index % (32 / bits)) }
    }

    /// The types of the result and the two sources, and what is done to those.
    fn video_operation(&self) -> Decoded<([Type; 3], Operation)> {
        let types = match self.mnemonic.types[..] {
            [a, b] => [Type::scalar(Class::Unsigned, 32), a, b],
            [to, a, b] => [to, a, b],
            _ => return odd(),
        };
        let wraps = self.mnemonic.one_of(&[".wrap", ".clamp"]) == Some(".wrap");
        let amount = move |count: i128| if wraps { count & 31 } else { count.clamp(0, 32) };
        let operation: Operation =
            match (self.mnemonic.opcode.trim_end_matches(['2', '4']), Relation::of(&self.mnemonic)) {
                ("vadd", _) => Box::new(|a, b| a + b),
                ("vsub", _) => Box::new(|a, b| a - b),
                ("vavrg", _) => Box::new(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
                ("vabsdiff", _) => Box::new(|a, b| (a - b).abs()),
                ("vmin", _) => Box::new(i128::min),
                ("vmax", _) => Box::new(i128::max),
                ("vshl", _) => Box::new(move |a, b| a << amount(b)),
                ("vshr", _) => Box::new(move |a, b| a >> amount(b)),
                (_, Some(relation)) => Box::new(move |a, b| relation.holds(a, b).into()),
                _ => return odd(),
            };
        Ok((types, operation))
    }

    pub(super) fn scalar_video(&mut self) -> Decoded {
        let ((types, operation), saturates) = (self.video_operation()?, self.mnemonic.has(".sat"));
        let nodes = [self.node(0)?, self.node(1)?, self.node(2)?];
        let [to, left, right] = [0, 1, 2].map(|index| self.selected_part(nodes[index], types[index]));
        let secondary: fn(i128, i128) -> i128 = match self.mnemonic.one_of(&[".add", ".min", ".max"]) {
            Some(".add") => |a, b| a + b,
            Some(".min") => i128::min,
            Some(_) => i128::max,
            None => |a, _| a,
        };
        self.each([32, 32, if self.operands.len() > 3 { 32 } else { 0 }], move |[a, b, c]| {
            let result = operation(left.read(a), right.read(b));
            let result = secondary(if saturates { to.ty.saturate(result) } else { result }, types[0].integer(c));
            let shift = to.index * to.ty.bits;
            c & !(to.ty.mask() << shift) | (result as u64 & to.ty.mask()) << shift
        })
    }

    pub(super) fn video_mad(&mut self) -> Decoded {
        let [_, first, second] = self.mnemonic.types[..] else { return odd() };
        let (mut values, mut nodes, mut is_negated) = ([Value::ZERO; 3], [0; 3], [false; 3]);
        for index in 0..3 {
            let node = self.node(index + 1)?;
            is_negated[index] = self.shape(node) == Some(Shape::Negative);
            nodes[index] = node + usize::from(is_negated[index]);
            values[index] = self.value(nodes[index], 32)?;
        }
        let (left, right) = (self.selected_part(nodes[0], first), self.selected_part(nodes[1], second));
        let (negates_product, negates_addend) = (is_negated[0] != is_negated[1], is_negated[2]);
        let is_signed = first.is_signed() || second.is_signed() || negates_product || negates_addend;
        let result = Type::scalar(if is_signed { Class::Signed } else { Class::Unsigned }, 32);
        let (plus_one, saturates) = (self.mnemonic.has(".po"), self.mnemonic.has(".sat"));
        let shift = self
            .mnemonic
            .find(|word| word.strip_prefix(".shr")?.parse::<u8>().ok().filter(|&shift| shift < 32))
            .unwrap_or(0);
        let to = self.destination(0)?;
        self.compute_each([to], values, move |[a, b, c]| {
            let signed = |value: i128, is_negated| if is_negated { -value } else { value };
            let sum = signed(left.read(a) * right.read(b), negates_product) + signed(result.integer(c), negates_addend);
            let scaled = (sum + i128::from(plus_one)) >> shift;
            [if saturates { result.saturate(scaled) } else { scaled } as u64]
        });
        Ok(())
    }

    /// A selector of a source picks from the elements of both.
    pub(super) fn simd_video(&mut self, count: u32) -> Decoded {
        let (types, operation) = self.video_operation()?;
        let [to, left, right] = types.map(|ty| Type { bits: 32 / count, count, ..ty });
        let (saturates, accumulates) = (self.mnemonic.has(".sat"), self.mnemonic.has(".add"));
        let nodes = [self.node(0)?, self.node(1)?, self.node(2)?];
        let [written, lefts, rights] =
            [(0, 0), (1, 0), (2, count)].map(|(position, first)| match self.selector(nodes[position]) {
                digits if digits.is_empty() => (first..first + count).collect(),
                digits => digits,
            });
        if lefts.len() != count as usize || rights.len() != count as usize {
            return odd();
        }
        self.each([32; 3], move |[a, b, c]| {
            let result = |index: u32| {
                let pick = |ty: Type, selectors: &[u32]| {
                    ty.integer(ty.element(a | b << 32, selectors[index as usize] % (2 * count)))
                };
                let result = operation(pick(left, &lefts), pick(right, &rights));
                written.contains(&index).then_some(if saturates { to.saturate(result) } else { result } as u64)
            };
            if accumulates {
                (0..count).filter_map(result).fold(c, u64::wrapping_add)
            } else {
                to.pack(|index| result(index).unwrap_or(to.element(c, index)))
            }
        })
    }
}
