//! `ldmatrix` and `stmatrix` on matrices of bytes, and of floats of 4 and 6 bits that a load pads to bytes.

use ptxgen_ptx::{Modifier, Opcode};

use super::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Words};
use crate::memory::AccessKind;
use crate::registers::{LANES, lanes};

/// The row, counted through all the matrices, and the byte in it that go with a byte of a lane's register.
fn place(shape: Modifier, lane: usize, register: usize, byte: usize) -> (usize, u32) {
    let (row, column) = match shape {
        Modifier::M8n16 => (8 * register + lane / 4, lane % 4 * 4 + byte),
        Modifier::M16n16 => (register / 2 * 16 + lane % 4 * 4 + byte, lane / 4 + register % 2 * 8),
        _ => (8 * register + lane % 4 * 2 + byte % 2, lane / 4 + byte / 2 * 8),
    };
    (row, column as u32)
}

/// Each byte of so many registers of each lane.
fn bytes(registers: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..LANES * registers * 4).map(|index| (index / 4 % LANES, index / 4 / LANES, index % 4))
}

impl Decoder<'_> {
    /// Lane N has the address of row N. Each register stands for eight rows.
    pub(super) fn move_byte_matrix(&mut self, shape: Modifier) -> Decoded {
        let is_store = self.mnemonic.opcode == Opcode::Stmatrix;
        self.mnemonic.one_of(&[Modifier::Trans, Modifier::X1, Modifier::X2, Modifier::X4, Modifier::B8x16]);
        let (space, address) = self.pointer(usize::from(!is_store), self.mnemonic.space())?;
        let registers =
            self.elements(self.node(usize::from(is_store))?, 32, if is_store { Role::Read } else { Role::Write })?;
        let count = registers.len();
        if count > 4 {
            return invalid();
        }
        let with_rows = !u32::MAX.unbounded_shl(8 * count as u32);
        if is_store {
            let inputs = [&[address], &registers[..]].concat();
            self.access_of_warp(Operands { outputs: Vec::new(), inputs, used_inputs: 1 }, move |executor, exchange| {
                let mut rows = [Words::default(); LANES];
                for (lane, register, byte) in bytes(count) {
                    let (row, column) = place(shape, lane, register, byte);
                    let words = Words::of(
                        exchange.inputs[1 + register][lane],
                        exchange.undefined_inputs.get(1 + register, lane),
                    );
                    rows[row].replace(column, 1, &words.byte(byte as u32));
                }
                let store = Access::plain(space, AccessKind::Store, 16);
                lanes(exchange.lanes & with_rows)
                    .try_for_each(|lane| executor.write(lane, exchange.inputs[0][lane], store, &rows[lane]))
            });
            return Ok(());
        }
        let is_signed = self.mnemonic.types.len() == 2;
        let bits = match self.mnemonic.one_of(&[Modifier::B4x16P64, Modifier::B6x16P32]) {
            Some(Modifier::B6x16P32) => 6,
            None if !is_signed => 8,
            _ => 4,
        };
        let load = Access::plain(space, AccessKind::Load, if is_signed { 8 } else { 16 });
        self.access_of_warp(
            Operands { outputs: registers, inputs: vec![address], used_inputs: 1 },
            move |executor, exchange| {
                let mut rows = [Words::default(); LANES];
                for lane in lanes(exchange.lanes & with_rows) {
                    let packed = executor.read(lane, exchange.inputs[0][lane], load)?;
                    rows[lane] =
                        packed.repacked(bits, 8, |bits| if is_signed { (bits ^ 8).wrapping_sub(8) } else { bits });
                }
                for (lane, register, byte) in bytes(count) {
                    let (row, column) = place(shape, lane, register, byte);
                    let (value, undefined) = rows[row].byte(column).bits();
                    exchange.outputs[register][lane] |= value << (8 * byte);
                    exchange.undefined_outputs.add(register, lane, undefined.shifted_left(8 * byte as u32));
                }
                Ok(())
            },
        );
        Ok(())
    }
}
