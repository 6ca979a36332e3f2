//! The video instructions: arithmetic on the bytes and halves of registers.

use ptxgen_ptx::{Modifier, Opcode};

use super::compare::Relation;
use crate::decode::{Class, Type};
use crate::decode::{Decoded, Decoder, invalid};
use crate::registers::Value;
use ptxgen_ptx::tree::Shape;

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

impl Decoder<'_> {
    /// The digits of the selector of an operand, the last first.
    fn selector(&self, node: usize) -> Vec<u32> {
        self.unit.name_of(node).1.chars().rev().filter_map(|digit| digit.to_digit(8)).collect()
    }

    fn selected_part(&self, node: usize, ty: Type) -> Part {
        let bits = match self.unit.name_of(node).1.chars().next() {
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
            _ => return invalid(),
        };
        let wraps = self.mnemonic.one_of(&[Modifier::Wrap, Modifier::Clamp]) == Some(Modifier::Wrap);
        let amount = move |count: i128| if wraps { count & 31 } else { count.clamp(0, 32) };
        use Opcode::*;
        let operation: Operation = match (self.mnemonic.opcode, Relation::of(&self.mnemonic)) {
            (Vadd | Vadd2 | Vadd4, _) => Box::new(|a, b| a + b),
            (Vsub | Vsub2 | Vsub4, _) => Box::new(|a, b| a - b),
            (Vavrg2 | Vavrg4, _) => Box::new(|a, b| (a + b + i128::from(a + b >= 0)) >> 1),
            (Vabsdiff | Vabsdiff2 | Vabsdiff4, _) => Box::new(|a, b| (a - b).abs()),
            (Vmin | Vmin2 | Vmin4, _) => Box::new(i128::min),
            (Vmax | Vmax2 | Vmax4, _) => Box::new(i128::max),
            (Vshl, _) => Box::new(move |a, b| a << amount(b)),
            (Vshr, _) => Box::new(move |a, b| a >> amount(b)),
            (_, Some(relation)) => Box::new(move |a, b| relation.holds(a, b).into()),
            _ => return invalid(),
        };
        Ok((types, operation))
    }

    pub(super) fn scalar_video(&mut self) -> Decoded {
        let (types, operation) = self.video_operation()?;
        let saturates = self.mnemonic.has(Modifier::Sat);
        let nodes = [self.node(0)?, self.node(1)?, self.node(2)?];
        let [to, left, right] = [0, 1, 2].map(|index| self.selected_part(nodes[index], types[index]));
        let secondary: fn(i128, i128) -> i128 =
            match self.mnemonic.one_of(&[Modifier::Add, Modifier::Min, Modifier::Max]) {
                Some(Modifier::Add) => |a, b| a + b,
                Some(Modifier::Min) => i128::min,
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
        let [_, first, second] = self.mnemonic.types[..] else { return invalid() };
        let mut values = [Value::ZERO; 3];
        let mut nodes = [0; 3];
        let mut is_negated = [false; 3];
        for index in 0..3 {
            let node = self.node(index + 1)?;
            is_negated[index] = self.unit.shape(node) == Some(Shape::Negative);
            nodes[index] = node + usize::from(is_negated[index]);
            values[index] = self.value(nodes[index], 32)?;
        }
        let left = self.selected_part(nodes[0], first);
        let right = self.selected_part(nodes[1], second);
        let negates_product = is_negated[0] != is_negated[1];
        let negates_addend = is_negated[2];
        let is_signed = first.is_signed() || second.is_signed() || negates_product || negates_addend;
        let result = Type::scalar(if is_signed { Class::Signed } else { Class::Unsigned }, 32);
        let plus_one = self.mnemonic.has(Modifier::Po);
        let saturates = self.mnemonic.has(Modifier::Sat);
        let shift = match self.mnemonic.one_of(&[Modifier::Shr7, Modifier::Shr15]) {
            Some(Modifier::Shr7) => 7,
            Some(_) => 15,
            None => 0,
        };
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
        let saturates = self.mnemonic.has(Modifier::Sat);
        let accumulates = self.mnemonic.has(Modifier::Add);
        let nodes = [self.node(0)?, self.node(1)?, self.node(2)?];
        let [written, lefts, rights] =
            [(0, 0), (1, 0), (2, count)].map(|(position, first)| match self.selector(nodes[position]) {
                digits if digits.is_empty() => (first..first + count).collect(),
                digits => digits,
            });
        if lefts.len() != count as usize || rights.len() != count as usize {
            return invalid();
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
