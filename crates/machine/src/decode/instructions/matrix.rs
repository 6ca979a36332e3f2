//! Moving fragments of matrices between memory and the registers of a warp.
//!
//! The whole warp does these in step, and which lane touches which byte is not specified. So they order the accesses
//! of the warp's lanes before them with those after them.

use ptxgen_ptx::{Modifier, Opcode};

use super::fragment::{Fragment, Matrix};
use super::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Exchange, Executor, Fallible};
use crate::registers::{LANES, lanes};

/// The row and the column, in a matrix of 8 by 8, of the low or high half of a lane's register.
fn place(lane: usize, half: usize, is_transposed: bool) -> (usize, usize) {
    let row = lane / 4;
    let column = lane % 4 * 2 + half;
    if is_transposed { (column, row) } else { (row, column) }
}

/// The lane and the half that hold a place. It undoes [`place`].
fn holder(row: usize, column: usize, is_transposed: bool) -> (usize, usize) {
    let (row, column) = if is_transposed { (column, row) } else { (row, column) };
    (row * 4 + column / 2, column % 2)
}

impl Decoder<'_> {
    /// The address is the first input, and the registers to store are the last.
    fn access_of_warp(
        &mut self,
        operands: Operands,
        access: impl Fn(&mut Executor<'_>, &mut Exchange) -> Fallible + Send + Sync + 'static,
    ) {
        self.whole_warp(operands, move |executor, exchange| {
            executor.synchronise_lanes(exchange.lanes);
            access(executor, exchange)?;
            executor.synchronise_lanes(exchange.lanes);
            Ok(())
        });
    }

    /// `ldmatrix`, `stmatrix` and `movmatrix`. Lane N has the address of row N, counted through all the matrices.
    pub(super) fn move_matrix(&mut self) -> Decoded {
        let opcode = self.mnemonic.opcode;
        let is_transposed = self.mnemonic.has(Modifier::Trans);
        self.mnemonic.one_of(&[Modifier::M8n8, Modifier::X1, Modifier::X2, Modifier::X4]);
        if opcode == Opcode::Movmatrix {
            let operands =
                Operands { outputs: vec![self.destination(0)?], inputs: vec![self.source(1, 32)?], used_inputs: 0 };
            self.whole_warp(operands, |_, exchange| {
                for lane in 0..LANES {
                    let holders =
                        [0, 1].map(|half| place(lane, half, true)).map(|(row, column)| holder(row, column, false));
                    let [low, high] = holders.map(|(other, half)| exchange.inputs[0][other] >> (16 * half) & 0xffff);
                    exchange.outputs[0][lane] = low | high << 16;
                    exchange.output_origins[0][lane] =
                        holders.map(|(other, _)| exchange.input_origins[0][other]).into_iter().min().unwrap_or(0);
                }
                Ok(())
            });
            return Ok(());
        }
        let is_store = opcode == Opcode::Stmatrix;
        let (space, address) = self.pointer(usize::from(!is_store), self.mnemonic.space())?;
        let registers =
            self.elements(self.node(usize::from(is_store))?, 32, if is_store { Role::Read } else { Role::Write })?;
        let with_rows = !u32::MAX.unbounded_shl(8 * registers.len() as u32);
        if registers.len() > 4 {
            return invalid();
        } else if is_store {
            let inputs = [&[address], &registers[..]].concat();
            self.access_of_warp(
                Operands { outputs: Vec::new(), used_inputs: inputs.len(), inputs },
                move |executor, exchange| {
                    for lane in lanes(exchange.lanes & with_rows) {
                        let element = |column| {
                            let (other, half) = holder(lane % 8, column, is_transposed);
                            exchange.inputs[1 + lane / 8][other] as u32 >> (16 * half) & 0xffff
                        };
                        let row = [0, 2, 4, 6].map(|column| element(column) | element(column + 1) << 16);
                        executor.write(lane, space, exchange.inputs[0][lane], 16, &row)?;
                    }
                    Ok(())
                },
            );
            return Ok(());
        }
        self.access_of_warp(
            Operands { outputs: registers, inputs: vec![address], used_inputs: 1 },
            move |executor, exchange| {
                let mut rows = [Default::default(); LANES];
                for lane in lanes(exchange.lanes & with_rows) {
                    rows[lane] = executor.read(lane, space, exchange.inputs[0][lane], 16)?;
                }
                for (matrix, rows) in rows.chunks(8).enumerate().take(exchange.outputs.len()) {
                    for lane in 0..LANES {
                        let places = [0, 1].map(|half| place(lane, half, is_transposed));
                        let [low, high] =
                            places.map(|(row, column)| rows[row].0[column / 2] >> (column % 2 * 16) & 0xffff);
                        exchange.outputs[matrix][lane] = (low | high << 16).into();
                        exchange.output_origins[matrix][lane] = rows[places[0].0].1.min(rows[places[1].0].1);
                    }
                }
                Ok(())
            },
        );
        Ok(())
    }

    /// `wmma.load` and `wmma.store`.
    pub(super) fn move_fragment(&mut self) -> Decoded {
        let Some(sizes) = self.mnemonic.shape else { return invalid() };
        let ty = self.mnemonic.ty(0)?;
        let is_store = self.mnemonic.one_of(&[Modifier::Load, Modifier::Store]) == Some(Modifier::Store);
        let matrix = match self.mnemonic.one_of(&[Modifier::A, Modifier::B, Modifier::C, Modifier::D]) {
            Some(Modifier::A) => Matrix::A,
            Some(Modifier::B) => Matrix::B,
            _ => Matrix::Accumulator,
        };
        let rows_are_dense =
            (self.mnemonic.one_of(&[Modifier::Row, Modifier::Col]) == Some(Modifier::Row)) != (matrix == Matrix::B);
        let (space, address) = self.pointer(usize::from(!is_store), self.mnemonic.space())?;
        let role = if is_store { Role::Read } else { Role::Write };
        let registers = self.elements(self.node(usize::from(is_store))?, ty.bits.max(32), role)?;
        let fragment = Fragment::new(matrix, sizes, ty, registers.len());
        let dense = if rows_are_dense { fragment.columns } else { fragment.rows };
        let mut inputs = vec![address, self.optional_source(2, 32)?.unwrap_or(self.constant(dense as u64))];
        let outputs = if is_store { Vec::new() } else { registers.clone() };
        inputs.extend(registers.iter().filter(|_| is_store));
        self.access_of_warp(Operands { outputs, used_inputs: inputs.len(), inputs }, move |executor, exchange| {
            let present = exchange.lanes;
            let bytes = ty.bits.div_ceil(8);
            for element in fragment.elements().filter(|element| present >> element.lane & 1 == 1) {
                let lane = element.lane;
                let row = (element.cell / fragment.columns) as u64;
                let column = (element.cell % fragment.columns) as u64;
                let (major, minor) = if rows_are_dense { (row, column) } else { (column, row) };
                let bit = (major * exchange.inputs[1][lane] + minor) * u64::from(ty.bits);
                let address = exchange.inputs[0][lane].wrapping_add(bit / 8);
                if is_store {
                    let bits = exchange.inputs[2 + element.register][lane] >> element.shift;
                    executor.write(lane, space, address, bytes, &[bits as u32, (bits >> 32) as u32])?;
                } else {
                    let ([low, high, ..], origin) = executor.read(lane, space, address, bytes)?;
                    let bits = (u64::from(low) | u64::from(high) << 32) >> (bit % 8) & ty.mask();
                    exchange.outputs[element.register][lane] |= bits << element.shift;
                    let known = &mut exchange.output_origins[element.register][lane];
                    *known = if element.shift == 0 { origin } else { origin.min(*known) };
                }
            }
            Ok(())
        });
        Ok(())
    }
}
