//! `tcgen05.ld`, `st`, `cp` and `shift`: data on its way into, out of and through tensor memory.

use std::ops::Range;

use ptxgen_ptx::Modifier;

use super::shared_matrix::SharedMatrix;
use crate::decode::instructions::sparse::{Compression, Vector};
use crate::decode::instructions::warp::Operands;
use crate::decode::operand::Role;
use crate::decode::{Class, Decoded, Decoder, Type, invalid};
use crate::exec::{Exchange, Executor, Fallible, Region, TensorAddress, TensorCell, TensorMemory, WARPGROUP_WARPS};
use crate::fault::{TensorMemoryFault, TensorUnit};
use crate::float::Format;
use crate::memory::Undefined;
use crate::registers::{LANES, Value, first_lane, lanes};
use crate::tensor::Matrix;

/// The lanes that one warp can load and store.
pub(super) const QUADRANT_LANES: u32 = 32;

/// Which cell each register of each thread of a load or a store goes with.
#[derive(Clone, Copy)]
struct Layout {
    shape: Modifier,
    registers: u32,
    /// The cells of a register: 2 if it holds the low halves of neighbouring ones, and else 1.
    width: u32,
    /// For `.16x32bx2`, the columns from the cells of the lower 16 threads to those of the others.
    half_offset: u32,
}

impl Layout {
    /// The lane and the first column, from the address on.
    #[inline]
    fn cell(self, thread: u32, register: u32) -> (u32, u32) {
        let (lane, column) = match self.shape {
            Modifier::Shape16x64b => (thread / 4 + thread % 2 * 8, thread / 2 % 2 + 2 * register),
            Modifier::Shape16x128b => (thread / 4 + register % 2 * 8, thread % 4 + register / 2 * 4),
            Modifier::Shape16x256b => {
                (thread / 4 + register / 2 % 2 * 8, thread % 4 * 2 + register % 2 + register / 4 * 8)
            }
            Modifier::Shape16x32bx2 => return (thread % 16, register * self.width + thread / 16 * self.half_offset),
            _ => (thread, register),
        };
        (lane, column * self.width)
    }

    /// Announces the access of a warp, whose first input is the address.
    fn access<'e>(
        self,
        executor: &'e mut Executor<'_>,
        exchange: &Exchange,
        unit: TensorUnit,
    ) -> Fallible<(&'e mut TensorMemory, TensorAddress)> {
        let thread = first_lane(exchange.lanes);
        let address = TensorAddress::of(exchange.inputs[0][thread]);
        let height = if self.shape == Modifier::Shape32x32b { QUADRANT_LANES } else { QUADRANT_LANES / 2 };
        let expected = executor.warp.number % WARPGROUP_WARPS * QUADRANT_LANES;
        if ![expected, expected + QUADRANT_LANES - height].contains(&address.lane) {
            return Err(executor.tensor_fault(thread, TensorMemoryFault::WrongLane { lane: address.lane, expected }));
        }
        let is_split = self.shape == Modifier::Shape16x32bx2;
        let columns = self.registers * self.width * if is_split { 1 } else { QUADRANT_LANES / height };
        let rank = executor.warp.rank;
        for first in [address.column, address.column + self.half_offset].into_iter().take(1 + usize::from(is_split)) {
            let region = Region { rank, lanes: address.lane..address.lane + height, columns: first..first + columns };
            executor.access_tensor(exchange.lanes, &region, unit, unit == TensorUnit::Store)?;
        }
        Ok((executor.tensor_memory(thread, rank)?, address))
    }

    fn load(self, executor: &mut Executor<'_>, exchange: &mut Exchange) -> Fallible {
        let (memory, address) = self.access(executor, exchange, TensorUnit::Load)?;
        for thread in 0..LANES {
            for register in 0..self.registers as usize {
                let (lane, column) = self.cell(thread as u32, register as u32);
                let cells = &memory.row(address.lane + lane, address.column + column)[..self.width as usize];
                let bits = 32 / self.width;
                let mask = u64::MAX >> (64 - bits);
                for (cell, shift) in cells.iter().zip([0, bits]) {
                    exchange.outputs[register][thread] |= (u64::from(cell.value) & mask) << shift;
                    exchange.undefined_outputs.add(
                        register,
                        thread,
                        cell.undefined().field(0, mask).shifted_left(shift),
                    );
                }
            }
        }
        Ok(())
    }

    fn store(self, executor: &mut Executor<'_>, exchange: &Exchange) -> Fallible {
        let (memory, address) = self.access(executor, exchange, TensorUnit::Store)?;
        for thread in lanes(exchange.lanes) {
            for register in 0..self.registers as usize {
                let (lane, column) = self.cell(thread as u32, register as u32);
                let cells = &mut memory.row(address.lane + lane, address.column + column)[..self.width as usize];
                let bits = 32 / self.width;
                let mask = u64::MAX >> (64 - bits);
                for (cell, shift) in cells.iter_mut().zip([0, bits]) {
                    let undefined = exchange.undefined_inputs.get(1 + register, thread).field(shift, mask);
                    *cell = TensorCell::new(exchange.inputs[1 + register][thread] >> shift & mask, undefined);
                }
            }
        }
        Ok(())
    }
}

/// What `tcgen05.ld.red` makes of the values of a thread.
#[derive(Clone, Copy)]
struct Extreme {
    ty: Type,
    is_min: bool,
    is_absolute: bool,
    propagates_nan: bool,
}

impl Extreme {
    /// From the first outputs to the one after them.
    fn reduce(self, exchange: &mut Exchange, count: usize) {
        for thread in 0..LANES {
            let values = exchange.outputs[..count].iter().map(|values| self.ty.number(values[thread]));
            let values = values.map(|value| if self.is_absolute { value.abs() } else { value });
            let numbers = values.clone().filter(|value| !value.is_nan());
            let extreme = if self.is_min { numbers.min_by(f64::total_cmp) } else { numbers.max_by(f64::total_cmp) };
            let has_nan = self.propagates_nan && values.clone().any(f64::is_nan);
            exchange.outputs[count][thread] = match extreme.filter(|_| !has_nan) {
                Some(value) if self.ty == Type::F32 => (value as f32).to_bits().into(),
                Some(value) => value as i64 as u64,
                None => Format::F32.nan(),
            };
            let undefined = (0..count)
                .map(|index| exchange.undefined_outputs.get(index, thread))
                .fold(Undefined::default(), Undefined::or);
            exchange.undefined_outputs.add(count, thread, undefined.spread_over(u32::MAX.into()));
        }
    }
}

/// Gives each lane of a region but the last the cells of the next.
pub(super) fn shift_rows(executor: &mut Executor<'_>, thread: usize, region: &Region) -> Fallible {
    let memory = executor.access_tensor(1 << thread, region, TensorUnit::Pipeline, true)?;
    for lane in region.lanes.start..region.lanes.end - 1 {
        for column in region.columns.clone() {
            memory.row(lane, column)[0] = memory.row(lane + 1, column)[0];
        }
    }
    Ok(())
}

/// A `tcgen05.cp`.
#[derive(Clone, Copy)]
struct Copy {
    blocks: usize,
    rows: usize,
    /// Of the elements in shared memory. Those of under 8 bits are padded to that.
    ty: Type,
    /// The cells of a row.
    width: u32,
    /// For each quadrant, which of the source's runs of rows it gets.
    runs: [usize; 4],
}

impl Copy {
    fn perform(self, executor: &mut Executor<'_>, thread: usize, address: TensorAddress, descriptor: u64) -> Fallible {
        let per_cell = (32 / self.ty.bits) as usize;
        let height = self.rows / (self.runs[3] + 1);
        let descriptor = executor.tcgen05_descriptor(thread, descriptor, false, self.ty)?;
        let agent = executor.tensor_pipeline(thread);
        for rank in executor.block_group(thread, self.blocks)? {
            let source = SharedMatrix { descriptor, ty: self.ty, columns: self.width as usize * per_cell, rank, agent };
            let matrix = source.read(executor, thread, 0..self.rows)?;
            for (quadrant, run) in (0..).zip(self.runs) {
                let first = address.lane + quadrant * QUADRANT_LANES;
                let region = Region {
                    rank,
                    lanes: first..first + height as u32,
                    columns: address.column..address.column + self.width,
                };
                let memory = executor.access_tensor(1 << thread, &region, TensorUnit::Pipeline, true)?;
                for (lane, row) in region.lanes.zip(run * height..) {
                    for (index, cell) in memory.row(lane, address.column)[..self.width as usize].iter_mut().enumerate()
                    {
                        let first = row * matrix.columns + index * per_cell;
                        *cell = self.packed(&matrix, first..first + per_cell);
                    }
                }
            }
        }
        Ok(())
    }

    fn packed(self, matrix: &Matrix, cells: Range<usize>) -> TensorCell {
        let mut value = 0;
        let mut undefined = Undefined::default();
        for (cell, shift) in cells.zip((self.ty.shift_in_byte()..).step_by(self.ty.bits as usize)) {
            value |= matrix.cells[cell] << shift;
            undefined = undefined.or(matrix.undefined(cell).shifted_left(shift));
        }
        TensorCell::new(value, undefined)
    }
}

impl Decoder<'_> {
    /// `half_offset` is the position of that operand.
    fn tensor_layout(&mut self, registers: usize, half_offset: usize) -> Decoded<Layout> {
        use Modifier::*;
        self.repetitions();
        let Some(shape) = self.mnemonic.one_of(&[Shape16x64b, Shape16x128b, Shape16x256b, Shape32x32b, Shape16x32bx2])
        else {
            return invalid();
        };
        Ok(Layout {
            shape,
            registers: registers as u32,
            width: if self.mnemonic.one_of(&[Pack16b, Unpack16b]).is_some() { 2 } else { 1 },
            half_offset: if shape == Shape16x32bx2 {
                u32::from(self.immediate(self.node(half_offset)?)? as u16)
            } else {
                0
            },
        })
    }

    /// The loaded values come first among the outputs, and then their extreme. Those that are compressed go nowhere.
    pub(super) fn load_tensor_memory(&mut self) -> Decoded {
        let count = if self.mnemonic.has(Modifier::Spcompress) { Some(self.repetitions()) } else { None };
        let mut outputs = match count {
            Some(count) => vec![Value::SINK; count],
            None => self.elements(self.node(0)?, 32, Role::Write)?,
        };
        let loaded = outputs.len();
        let mut position = 1 + usize::from(count.is_some());
        let choice = Extreme {
            ty: self.mnemonic.ty(0)?,
            is_min: self.mnemonic.one_of(&[Modifier::Min, Modifier::Max]) == Some(Modifier::Min),
            is_absolute: self.mnemonic.has(Modifier::Abs),
            propagates_nan: self.mnemonic.has(Modifier::PropagateNan),
        };
        let extreme = self.mnemonic.has(Modifier::Red).then_some(choice);
        if extreme.is_some() {
            outputs.push(self.destination(position)?);
            position += 1;
        }
        let compression = count.map(|_| self.tensor_compression(choice, &mut outputs)).transpose()?;
        let layout = self.tensor_layout(loaded, position + 1)?;
        let inputs = vec![self.tensor_address(position)?];
        self.whole_warp(Operands { outputs, inputs, used_inputs: 1 }, move |executor, exchange| {
            layout.load(executor, exchange)?;
            extreme.inspect(|extreme| extreme.reduce(exchange, loaded));
            for (compression, lane) in
                compression.iter().flat_map(|&compression| (0..LANES).map(move |lane| (compression, lane)))
            {
                let item = |index: usize| (exchange.outputs[index][lane], exchange.undefined_outputs.get(index, lane));
                compression.apply(&(0..loaded).map(item).collect::<Vec<_>>(), exchange, lane);
            }
            Ok(())
        });
        Ok(())
    }

    /// Adds the indices and the values that are kept to the outputs.
    fn tensor_compression(&mut self, choice: Extreme, outputs: &mut Vec<Value>) -> Decoded<Compression> {
        self.sparse_ratio()?;
        let mut vector = |position, bits| {
            let first = outputs.len();
            outputs.extend(self.elements(self.node(position)?, 32, Role::Write)?);
            Ok(Vector { first, bits })
        };
        let Extreme { ty, is_min, is_absolute, .. } = choice;
        Ok(Compression { ty, is_min, is_absolute, indices: vector(0, 2)?, kept: vector(1, 32)? })
    }

    pub(super) fn store_tensor_memory(&mut self) -> Decoded {
        let mut inputs = vec![self.tensor_address(0)?];
        inputs.extend(self.elements(self.node(self.operands.len() - 1)?, 32, Role::Read)?);
        let layout = self.tensor_layout(inputs.len() - 1, 1)?;
        let operands = Operands { outputs: Vec::new(), inputs, used_inputs: 1 };
        self.whole_warp(operands, move |executor, exchange| layout.store(executor, exchange));
        Ok(())
    }

    pub(super) fn copy_to_tensor_memory(&mut self, blocks: usize) -> Decoded {
        use Modifier::*;
        let (rows, width) =
            match self.mnemonic.one_of(&[Shape128x256b, Shape128x128b, Shape64x128b, Shape32x128b, Shape4x256b]) {
                Some(Shape128x256b) => (128, 8),
                Some(Shape128x128b) => (128, 4),
                Some(Shape64x128b) => (64, 4),
                Some(Shape32x128b) => (32, 4),
                _ => (4, 8),
            };
        let runs = match self.mnemonic.one_of(&[Warpx2Apart, Warpx2Together, Warpx4]) {
            Some(Warpx2Apart) => [0, 1, 0, 1],
            Some(Warpx2Together) => [0, 0, 1, 1],
            Some(_) => [0; 4],
            None => [0, 1, 2, 3],
        };
        self.mnemonic.has(B8x16);
        let ty = match self.mnemonic.one_of(&[B4x16P64, B6x16P32]) {
            Some(B4x16P64) => Type::scalar(Class::Float(Format::E2M1), 8),
            Some(_) => Type::scalar(Class::Float(Format::E3M2), 8),
            None => Type::scalar(Class::Unsigned, 32),
        };
        let copy = Copy { blocks, rows, ty, width, runs };
        let uses = [self.tensor_address(0)?, self.source(1, 64)?];
        self.lane_effect(Value::SINK, uses, move |executor, thread, [address, descriptor]| {
            copy.perform(executor, thread, TensorAddress::of(address), descriptor).map(|()| 0)
        });
        Ok(())
    }

    pub(super) fn shift_tensor_memory(&mut self, blocks: usize) -> Decoded {
        const COLUMNS: u32 = 8;
        self.mnemonic.has(Modifier::Down);
        let address = self.tensor_address(0)?;
        self.lane_effect(Value::SINK, [address], move |executor, thread, [address]| {
            let TensorAddress { lane, column } = TensorAddress::of(address);
            if !lane.is_multiple_of(QUADRANT_LANES) {
                let expected = lane - lane % QUADRANT_LANES;
                return Err(executor.tensor_fault(thread, TensorMemoryFault::WrongLane { lane, expected }));
            }
            for rank in executor.block_group(thread, blocks)? {
                shift_rows(
                    executor,
                    thread,
                    &Region { rank, lanes: lane..lane + QUADRANT_LANES, columns: column..column + COLUMNS },
                )?;
            }
            Ok(0)
        });
        Ok(())
    }
}
