//! `llvm.masked.load`, `store`, `gather` and `scatter`.

use super::{Memory, Pointer};
use crate::machine::guest::Thread;
use crate::verify::operands::Operands;
use crate::verify::program::{Field, MaskedOp, Type};
use crate::verify::scalar::{Byte, Scalar, decode, encode};
use crate::verify::stop::{Step, undefined};

/// Which operand has the values to store, or those that a load gives in the lanes that are off.
fn value_operand(operation: MaskedOp) -> usize {
    if operation.is_store() { 0 } else { 2 }
}

impl Memory<'_> {
    /// Returns what a load gives.
    pub(super) fn masked(
        &mut self,
        thread: &mut Thread<'_, '_>,
        operation: MaskedOp,
        alignment: u64,
        operands: &Operands<'_>,
    ) -> Step<Vec<Scalar>> {
        let kind = operands.ty(value_operand(operation)).kind();
        if !kind.bits().is_multiple_of(8) {
            return self.masked_bits(thread, operation, operands);
        }
        let size = u64::from(kind.bits() / 8);
        let fields = vec![Field { offset: 0, kind, lanes: 1 }];
        let element = Type { fields, scalars: 1, store_size: size, size, alignment: 1 };
        let addresses = operation.address_operand();
        let mask = operands.get(addresses + 1);
        let mut loaded = Vec::new();
        for (lane, (&is_on, &value)) in mask.iter().zip(operands.get(value_operand(operation))).enumerate() {
            let mut pointer = Pointer::new(operands.lane(addresses, lane), operands.ty(addresses).kind().space());
            match operation {
                MaskedOp::Gather | MaskedOp::Scatter => pointer.alignment = alignment,
                MaskedOp::Load | MaskedOp::Store if !pointer.address.low().is_multiple_of(alignment) => {
                    return undefined("accesses an address that lacks its stated alignment");
                }
                MaskedOp::Load | MaskedOp::Store => pointer.address.bits += u128::from(lane as u64 * size),
            }
            let is_on = self.require_defined(is_on, "masks with")?.bits != 0;
            match (operation.is_store(), is_on) {
                (true, true) => {
                    let bytes = self.encode_to_store(&element, &[value]);
                    self.write(thread, pointer, &bytes)?;
                }
                (true, false) => {}
                (false, true) => loaded.extend(decode(&element, &self.read(thread, pointer, size)?)),
                (false, false) => loaded.push(value),
            }
        }
        Ok(loaded)
    }

    /// A masked load or store of lanes that share bytes. It reaches up to the last lane that is on. The exporter refuses
    /// to gather or scatter such lanes.
    fn masked_bits(
        &mut self,
        thread: &mut Thread<'_, '_>,
        operation: MaskedOp,
        operands: &Operands<'_>,
    ) -> Step<Vec<Scalar>> {
        let ty = operands.ty(value_operand(operation));
        let pointer = Pointer::operand(operands, operation.address_operand());
        let mask = operands.get(operation.address_operand() + 1);
        for &is_on in mask {
            self.require_defined(is_on, "masks with")?;
        }
        let width = ty.kind().bits() as usize;
        let size = mask.iter().rposition(|is_on| is_on.bits != 0).map_or(0, |last| ((last + 1) * width).div_ceil(8));
        let mut in_memory = self.read(thread, pointer, size as u64)?;
        let mut in_operand = encode(ty, operands.get(value_operand(operation)));
        if operation.is_store() {
            copy_lanes(&in_operand, &mut in_memory, mask, width);
            self.write(thread, pointer, &in_memory)?;
            Ok(Vec::new())
        } else {
            copy_lanes(&in_memory, &mut in_operand, mask, width);
            Ok(decode(ty, &in_operand))
        }
    }
}

/// Copies the bits of the lanes that are on.
fn copy_lanes(from: &[Byte], to: &mut [Byte], mask: &[Scalar], width: usize) {
    for bit in (0..mask.len() * width).filter(|bit| mask[bit / width].bits != 0) {
        let place = 1 << (bit % 8);
        let source = from[bit / 8];
        let target = &mut to[bit / 8];
        target.value = target.value & !place | source.value & place;
        target.open = target.open & !place | source.open & place;
        target.marks |= source.marks;
    }
}
