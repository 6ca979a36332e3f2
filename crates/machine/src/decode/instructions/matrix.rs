//! Moving fragments of matrices between memory and the registers of a warp.
//!
//! The whole warp does these in step, and which lane touches which byte is not specified. So they order the accesses
//! of the warp's lanes before them with those after them.

use ptxgen_ptx::{Modifier, Opcode};

use super::fragment::{Fragment, Part};
use super::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Exchange, Executor, Fallible, Words};
use crate::fault::FaultKind;
use crate::memory::{AccessKind, Space, Undefined};
use crate::registers::{LANES, first_lane, lanes};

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

fn half_of(word: Undefined, half: usize) -> Undefined {
    word.field(16 * half as u32, 0xffff)
}

fn pair([low, high]: [Undefined; 2]) -> Undefined {
    low.or(high.shifted_left(16))
}

/// What the ISA demands of a matrix for `wmma` in memory.
#[derive(Clone, Copy)]
struct Alignment {
    space: Space,
    element_bits: u32,
    /// For its address and its stride.
    bytes: [u64; 2],
}

impl Alignment {
    /// Each row must start at a multiple of the size of a lane's fragment. CUDA's manual asks no more than 32 bytes of the
    /// address and 16 of the stride.
    fn new(space: Space, element_bits: u32, registers: usize, row_elements: usize) -> Self {
        let fragment_bytes = registers as u64 * u64::from(element_bits.max(32) / 8);
        let bytes = fragment_bytes.min(row_elements as u64 * u64::from(element_bits) / 8);
        Self { space, element_bits, bytes: [bytes.min(32), bytes.min(16)] }
    }

    fn check(self, executor: &mut Executor<'_>, exchange: &Exchange) -> Fallible {
        let lane = first_lane(exchange.lanes);
        let address = exchange.inputs[0][lane];
        let stride = exchange.inputs[1][lane] * u64::from(self.element_bits) / 8;
        let has_good_stride = stride.is_multiple_of(self.bytes[1]);
        if has_good_stride && address.is_multiple_of(self.bytes[0]) {
            return Ok(());
        }
        let offset = executor.offset_in_allocation(lane, self.space, address);
        let is_by_declaration = has_good_stride && offset.is_some_and(|offset| offset.is_multiple_of(self.bytes[1]));
        executor.misaligned(
            lane,
            FaultKind::MisalignedMatrix { address, stride, alignments: self.bytes },
            is_by_declaration,
        )
    }
}

impl Decoder<'_> {
    /// The address is the first input, and the registers to store are the last.
    pub(super) fn access_of_warp(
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
        if let Some(shape) = self.mnemonic.one_of(&[Modifier::M8n16, Modifier::M16n16, Modifier::M16n8]) {
            return self.move_byte_matrix(shape);
        }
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
                    let halves = holders.map(|(other, half)| half_of(exchange.undefined_inputs.get(0, other), half));
                    exchange.undefined_outputs.add(0, lane, pair(halves));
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
            self.access_of_warp(Operands { outputs: Vec::new(), used_inputs: 1, inputs }, move |executor, exchange| {
                for lane in lanes(exchange.lanes & with_rows) {
                    let input = 1 + lane / 8;
                    let mut row = Words::default();
                    for column in 0..8 {
                        let (other, half) = holder(lane % 8, column, is_transposed);
                        let shift = column as u32 % 2 * 16;
                        let undefined = half_of(exchange.undefined_inputs.get(input, other), half);
                        row.data[column / 2] |= (exchange.inputs[input][other] as u32 >> (16 * half) & 0xffff) << shift;
                        row.undefined[column / 2] = row.undefined[column / 2].or(undefined.shifted_left(shift));
                    }
                    executor.write(
                        lane,
                        exchange.inputs[0][lane],
                        Access::plain(space, AccessKind::Store, 16),
                        &row,
                    )?;
                }
                Ok(())
            });
            return Ok(());
        }
        self.access_of_warp(
            Operands { outputs: registers, inputs: vec![address], used_inputs: 1 },
            move |executor, exchange| {
                let mut rows = [Words::default(); LANES];
                for lane in lanes(exchange.lanes & with_rows) {
                    rows[lane] =
                        executor.read(lane, exchange.inputs[0][lane], Access::plain(space, AccessKind::Load, 16))?;
                }
                for (matrix, rows) in rows.chunks(8).enumerate().take(exchange.outputs.len()) {
                    for lane in 0..LANES {
                        let places = [0, 1].map(|half| place(lane, half, is_transposed));
                        let [low, high] =
                            places.map(|(row, column)| rows[row].data[column / 2] >> (column % 2 * 16) & 0xffff);
                        exchange.outputs[matrix][lane] = (low | high << 16).into();
                        let halves = places.map(|(row, column)| half_of(rows[row].undefined[column / 2], column % 2));
                        exchange.undefined_outputs.add(matrix, lane, pair(halves));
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
        let part = match self.mnemonic.one_of(&[Modifier::A, Modifier::B, Modifier::C, Modifier::D]) {
            Some(Modifier::A) => Part::A,
            Some(Modifier::B) => Part::B,
            _ => Part::Accumulator,
        };
        let rows_are_dense =
            (self.mnemonic.one_of(&[Modifier::Row, Modifier::Col]) == Some(Modifier::Row)) != (part == Part::B);
        let (space, address) = self.pointer(usize::from(!is_store), self.mnemonic.space())?;
        let role = if is_store { Role::Read } else { Role::Write };
        let registers = self.elements(self.node(usize::from(is_store))?, ty.bits.max(32), role)?;
        let fragment = Fragment::new(part, sizes, ty, registers.len());
        let dense = if rows_are_dense { fragment.columns } else { fragment.rows };
        let mut inputs = vec![address, self.optional_source(2, 32)?.unwrap_or(self.constant(dense as u64))];
        let outputs = if is_store { Vec::new() } else { registers.clone() };
        inputs.extend(registers.iter().filter(|_| is_store));
        let alignment = Alignment::new(space, ty.bits, registers.len(), dense);
        let access =
            Access::plain(space, if is_store { AccessKind::Store } else { AccessKind::Load }, ty.bits.div_ceil(8));
        self.access_of_warp(Operands { outputs, used_inputs: 2, inputs }, move |executor, exchange| {
            alignment.check(executor, exchange)?;
            let present = exchange.lanes;
            for element in fragment.elements().filter(|element| present >> element.lane & 1 == 1) {
                let lane = element.lane;
                let row = (element.cell / fragment.columns) as u64;
                let column = (element.cell % fragment.columns) as u64;
                let (major, minor) = if rows_are_dense { (row, column) } else { (column, row) };
                let bit = (major * exchange.inputs[1][lane] + minor) * u64::from(ty.bits);
                let address = exchange.inputs[0][lane].wrapping_add(bit / 8);
                if is_store {
                    let bits = exchange.inputs[2 + element.register][lane] >> element.shift;
                    let undefined =
                        exchange.undefined_inputs.get(2 + element.register, lane).field(element.shift, ty.mask());
                    executor.write(lane, address, access, &Words::of(bits, undefined))?;
                } else {
                    let (bits, undefined) = executor.read(lane, address, access)?.bits();
                    let shift = bit as u32 % 8;
                    let undefined = undefined.field(shift, ty.mask()).shifted_left(element.shift);
                    exchange.outputs[element.register][lane] |= (bits >> shift & ty.mask()) << element.shift;
                    exchange.undefined_outputs.add(element.register, lane, undefined);
                }
            }
            Ok(())
        });
        Ok(())
    }
}
