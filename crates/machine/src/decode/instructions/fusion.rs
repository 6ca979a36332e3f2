//! Fusing a product into the sum that takes it. The ISA lets ptxas do so where neither instruction names a rounding.

use ptxgen_ptx::{Mnemonic, Modifier, Opcode, Space};

use crate::decode::{Decoded, Decoder, Modifiers, Type};
use crate::exec::Flow;
use crate::registers::Value;

/// What a register holds that a `mul` of this basic block has written.
#[derive(Clone, Copy)]
pub(in crate::decode) struct Product {
    /// Copies, since the registers themselves may change.
    factors: [Value; 2],
    ty: Type,
    is_negated: bool,
}

/// For a `mul`, an `add` or a `sub`.
pub(crate) fn is_fusable(mnemonic: &Mnemonic) -> bool {
    let is_float = matches!(mnemonic.types[..], [ty] if Type::of(ty).format().is_some());
    let is_rounded = [Modifier::Rn, Modifier::Rz, Modifier::Rm, Modifier::Rp].iter().any(|&each| mnemonic.has(each));
    let is_clamped = mnemonic.opcode == Opcode::Mul && mnemonic.has(Modifier::Sat);
    is_float && !is_rounded && !is_clamped
}

impl<'m> Decoder<'m> {
    /// Translates an instruction of a module that is fused.
    pub(in crate::decode) fn translate_fusing(&mut self, mnemonic: &'m Mnemonic) -> Decoded {
        let product = if self.guard.is_none() { self.product_made_by(mnemonic)? } else { None };
        if !self.fuse_sum(mnemonic)? {
            self.translate(mnemonic)?;
        }
        self.products.retain(|&register, _| !self.frame.is_written_now(register));
        if let Some(product) = product {
            let register = self.destination(0)?.low;
            self.products.insert(register, product);
        }
        Ok(())
    }

    /// The product in a source operand.
    fn product_in(&mut self, position: usize, bits: u32) -> Option<Product> {
        let register = self.source(position, bits).ok()?.low;
        self.products.get(&register).copied().filter(|product| product.ty.width() == bits)
    }

    /// A product stays one through a `mov` and a `neg`.
    fn product_made_by(&mut self, mnemonic: &Mnemonic) -> Decoded<Option<Product>> {
        let Some(ty) = mnemonic.types.first().map(|&ty| Type::of(ty)) else { return Ok(None) };
        Ok(match mnemonic.opcode {
            Opcode::Mul if is_fusable(mnemonic) => {
                let factors = self.sources([ty.width(); 2])?.map(|source| {
                    let copy = self.frame.hidden();
                    self.copy_all(&[copy.low, copy.high], &[source.low, source.high]);
                    copy
                });
                Some(Product { factors, ty, is_negated: false })
            }
            Opcode::Mov if self.is_plain_move() => self.product_in(1, ty.width()),
            Opcode::Neg if ty.format().is_some() => {
                self.product_in(1, ty.width()).map(|product| Product { is_negated: !product.is_negated, ..product })
            }
            _ => None,
        })
    }

    /// Whether it moves one variable to another.
    fn is_plain_move(&self) -> bool {
        let is_register = |&node: &usize| {
            let variable = self.unit.variable_of(node);
            variable.is_some_and(|(_, variable)| variable.space == Space::Reg && variable.vector.is_none())
        };
        self.operands.iter().all(is_register)
    }

    /// Returns whether the instruction is a sum that takes a product, and has been translated.
    fn fuse_sum(&mut self, mnemonic: &'m Mnemonic) -> Decoded<bool> {
        if !matches!(mnemonic.opcode, Opcode::Add | Opcode::Sub) || !is_fusable(mnemonic) {
            return Ok(false);
        }
        let ty = Type::of(mnemonic.types[0]);
        let with_position =
            |position| Some((position, self.product_in(position, ty.width()).filter(|it| it.ty == ty)?));
        let Some((position, product)) = [1, 2].into_iter().find_map(with_position) else { return Ok(false) };
        let subtracts = mnemonic.opcode == Opcode::Sub;
        let sign = |is_negative: bool| if is_negative { -1.0 } else { 1.0 };
        let product_sign = sign(product.is_negated != (subtracts && position == 2));
        let addend_sign = sign(subtracts && position == 1);

        self.mnemonic = Modifiers::of(mnemonic);
        let finish = self.finish(ty)?;
        let to = self.destination(0)?;
        let [a, b] = product.factors;
        let addend = self.source(3 - position, ty.width())?;
        let fused = move |[a, b, c]: [f64; 3]| finish.format.fma(product_sign * a, b, addend_sign * c, finish.rounding);
        self.compute_each([to], [a, b, addend], move |operands| [finish.on_elements(ty, [ty; 3], operands, 3, fused)]);
        if ty.count > 1 {
            self.flows(Flow::Elementwise(ty.bits));
        }
        Ok(true)
    }
}
