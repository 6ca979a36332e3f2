//! Conversions of addresses, and the stack.

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::{Decoded, Decoder, invalid};
use crate::memory::{Object, Space, in_block, rank_of};
use crate::registers::Value;

impl Decoder<'_> {
    pub(super) fn address_conversion(&mut self) -> Decoded {
        let map = self.module.address_map();
        let space = self.mnemonic.space();
        if self.mnemonic.opcode == Opcode::Isspacep {
            let to = self.destination(0)?;
            let from = [self.source(1, 64)?, self.special_register("%cluster_ctarank", 0)?];
            self.compute_each([to], from, move |[address, rank]| {
                [map.is_in_for_block(space, address, rank as u32).into()]
            });
            return Ok(());
        }
        let ty = self.mnemonic.ty(0)?;
        let to = self.destination(0)?;
        // What makes an address of `.shared::cluster` into one of the instruction's space.
        let window = if space == Space::Generic { map.window(Space::Shared) } else { 0 };
        match self.mnemonic.opcode {
            Opcode::Cvta => {
                let named = self.unit.variable_of(self.address_parts(self.node(1)?)?.0);
                let is_spilled =
                    space == Space::Param && named.is_some_and(|(key, _)| self.frame.locals.contains_key(&key));
                let window = map.window(if is_spilled { Space::Local } else { space });
                let shift = if self.mnemonic.has(Modifier::To) { window.wrapping_neg() } else { window };
                with_bits!(ty, T => self.unary(move |address: T| address.wrapping_add(shift as T)))?;
            }
            Opcode::Mapa => {
                let from = self.sources([ty.bits, 32])?;
                self.lane_effect(to, from, move |executor, _, [address, rank]| {
                    // The address of a variable and what it maps to in its own block compare as equal.
                    let is_same =
                        rank_of(address.wrapping_sub(window)).is_none() && rank == u64::from(executor.warp.rank);
                    Ok(if is_same { address } else { in_block(address.wrapping_sub(window), rank) + window })
                });
            }
            _ => {
                let from = self.sources([ty.bits])?;
                self.lane_effect(to, from, move |executor, _, [address]| {
                    Ok(rank_of(address.wrapping_sub(window)).unwrap_or(executor.warp.rank.into()))
                });
            }
        }
        Ok(())
    }

    pub(super) fn stack(&mut self) -> Decoded {
        /// What `alloca` gives at least.
        const ALIGNMENT: u64 = 8;
        let bits = self.mnemonic.ty(0)?.bits;
        match self.mnemonic.opcode {
            Opcode::Alloca => {
                let to = self.destination(0)?;
                let [bytes] = self.sources([bits])?;
                let stated = self.operands.get(2).map(|&node| self.immediate(node)).transpose()?;
                let alignment = stated.unwrap_or(0).max(ALIGNMENT);

                self.effect(&[bytes], &[to], move |executor, mask| {
                    executor.allocate_local(&Object::Alloca, bytes, alignment, to, mask)
                });
            }
            Opcode::Stacksave => {
                let to = self.destination(0)?;
                self.lane_effect(to, [], |executor, lane, []| Ok(executor.stack_top(lane).0));
            }
            _ => {
                let top = self.source(0, 32)?;
                self.lane_effect(Value::SINK, [top], |executor, lane, [top]| {
                    executor.restore_stack(lane, top);
                    Ok(0)
                });
            }
        }
        Ok(())
    }
}
