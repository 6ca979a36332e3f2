//! `spcompress` and `spdecompress`, which turn dense vectors in a thread's registers into sparse ones and back.

use ptxgen_ptx::Modifier;

use super::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Class, Decoded, Decoder, Type, invalid};
use crate::exec::Exchange;
use crate::float::Format;
use crate::memory::Undefined;
use crate::registers::lanes;

/// An element or an index, and what is undefined of it.
pub(super) type Item = (u64, Undefined);

/// Some neighbouring inputs or outputs of one lane, as a vector of items of so many bits.
#[derive(Clone, Copy)]
pub(super) struct Vector {
    pub(super) first: usize,
    pub(super) bits: u32,
}

impl Vector {
    fn place(self, index: usize) -> (usize, u32, u64) {
        let bit = index * self.bits as usize;
        (self.first + bit / 32, bit as u32 % 32, u64::MAX >> (64 - self.bits))
    }

    fn get(self, exchange: &Exchange, lane: usize, index: usize) -> Item {
        let (input, shift, mask) = self.place(index);
        let bits = exchange.inputs.get(input).map_or(0, |input| input[lane] >> shift & mask);
        (bits, exchange.undefined_inputs.get(input, lane).field(shift, mask))
    }

    fn set(self, exchange: &mut Exchange, lane: usize, index: usize, (bits, undefined): Item) {
        let (output, shift, mask) = self.place(index);
        if let Some(register) = exchange.outputs.get_mut(output) {
            register[lane] = register[lane] & !(mask << shift) | bits << shift;
            exchange.undefined_outputs.add(output, lane, undefined.field(0, mask).shifted_left(shift));
        }
    }
}

/// Keeps two of each four elements.
#[derive(Clone, Copy)]
pub(super) struct Compression {
    pub(super) ty: Type,
    pub(super) is_min: bool,
    pub(super) is_absolute: bool,
    pub(super) indices: Vector,
    pub(super) kept: Vector,
}

impl Compression {
    /// A NaN is always kept. The ISA leaves ties open, and here the lower index wins.
    pub(super) fn apply(self, dense: &[Item], exchange: &mut Exchange, lane: usize) {
        for (number, group) in dense.chunks_exact(4).enumerate() {
            let rank = |index: &usize| {
                let value = self.ty.number(group[*index].0);
                let value = if self.is_absolute { value.abs() } else { value };
                if value.is_nan() {
                    f64::NEG_INFINITY
                } else if self.is_min {
                    value.max(f64::MIN)
                } else {
                    (-value).max(f64::MIN)
                }
            };
            let mut order = [0, 1, 2, 3];
            order.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
            order[..2].sort_unstable();
            let undefined =
                group.iter().map(|item| item.1).fold(Undefined::default(), Undefined::or).spread_over(u64::MAX);
            for (turn, &index) in order[..2].iter().enumerate() {
                self.indices.set(exchange, lane, 2 * number + turn, (index as u64, undefined));
                self.kept.set(exchange, lane, 2 * number + turn, (group[index].0, undefined));
            }
        }
    }
}

/// The type that bits 2 to 4 of the descriptor of `spcompress` name.
fn element_type(code: u64, bits: u32) -> Type {
    let class = match (code, bits) {
        (0, 16) => Class::Float(Format::F16),
        (1, 16) => Class::Float(Format::BF16),
        (1, _) => Class::Signed,
        (2, _) => Class::Float(Format::E5M2),
        (3, _) => Class::Float(Format::E4M3),
        (4, _) => Class::Float(Format::E3M2),
        (5, _) => Class::Float(Format::E2M3),
        _ => Class::Unsigned,
    };
    Type::scalar(class, bits)
}

impl Decoder<'_> {
    /// The N of `.xN`.
    pub(super) fn repetitions(&self) -> usize {
        use Modifier::{X1, X2, X4, X8, X16, X32, X64, X128};
        1 << self
            .mnemonic
            .find(|modifier| [X1, X2, X4, X8, X16, X32, X64, X128].iter().position(|&each| each == modifier))
            .unwrap_or(0)
    }

    /// The S and the T of `.sp::S:T`, which stores S of each T elements.
    pub(super) fn sparse_ratio(&self) -> Decoded<[usize; 2]> {
        let ratio = self.mnemonic.find(|modifier| match modifier {
            Modifier::Sp1Of2 => Some([1, 2]),
            Modifier::Sp1Of4 => Some([1, 4]),
            Modifier::Sp1Of8 => Some([1, 8]),
            Modifier::Sp1Of16 => Some([1, 16]),
            Modifier::Sp2Of4 => Some([2, 4]),
            Modifier::Sp2Of8 => Some([2, 8]),
            Modifier::Sp2Of16 => Some([2, 16]),
            Modifier::Sp4Of8 => Some([4, 8]),
            Modifier::Sp4Of16 => Some([4, 16]),
            _ => None,
        });
        ratio.map_or_else(invalid, Ok)
    }

    pub(super) fn compress(&mut self) -> Decoded {
        self.sparse_ratio()?;
        let [bits, index_bits] = [self.mnemonic.ty(0)?.bits, self.mnemonic.ty(1)?.bits];
        let count = self.repetitions() * 64 / bits as usize;
        let mut inputs = vec![self.source(3, 32)?];
        inputs.extend(self.elements(self.node(2)?, 32, Role::Read)?);
        let mut outputs = self.elements(self.node(0)?, 32, Role::Write)?;
        let kept = Vector { first: outputs.len(), bits };
        outputs.extend(self.elements(self.node(1)?, 32, Role::Write)?);
        self.of_own_lanes(Operands { outputs, inputs, used_inputs: 1 }, move |_, exchange| {
            for lane in lanes(exchange.lanes) {
                let descriptor = exchange.inputs[0][lane];
                let compression = Compression {
                    ty: element_type(descriptor >> 2 & 7, bits),
                    is_min: descriptor & 2 != 0,
                    is_absolute: descriptor & 1 != 0,
                    indices: Vector { first: 0, bits: index_bits },
                    kept,
                };
                let dense: Vec<_> =
                    (0..count).map(|index| Vector { first: 1, bits }.get(exchange, lane, index)).collect();
                compression.apply(&dense, exchange, lane);
            }
            Ok(())
        });
        Ok(())
    }

    /// An element whose index is out of range is dropped.
    pub(super) fn decompress(&mut self) -> Decoded {
        let [stored, total] = self.sparse_ratio()?;
        let [bits, index_bits] = [self.mnemonic.ty(0)?.bits, self.mnemonic.ty(1)?.bits];
        let count = self.repetitions() * stored;
        let mut inputs = self.elements(self.node(1)?, 32, Role::Read)?;
        let kept = Vector { first: inputs.len(), bits };
        inputs.extend(self.elements(self.node(2)?, 32, Role::Read)?);
        let outputs = self.elements(self.node(0)?, 32, Role::Write)?;
        self.of_own_lanes(Operands { outputs, inputs, used_inputs: 0 }, move |_, exchange| {
            for (lane, number) in lanes(exchange.lanes).flat_map(|lane| (0..count).map(move |number| (lane, number))) {
                let (index, unsure) = Vector { first: 0, bits: index_bits }.get(exchange, lane, number);
                let (value, undefined) = kept.get(exchange, lane, number);
                if index < total as u64 {
                    let item = (value, undefined.or(unsure.spread_over(u64::MAX)));
                    Vector { first: 0, bits }.set(exchange, lane, number / stored * total + index as usize, item);
                }
            }
            Ok(())
        });
        Ok(())
    }
}
