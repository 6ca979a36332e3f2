//! One buffer or variable, as each side has left it.

use ethnum::U256;

use super::Matches;
use crate::machine::Report;
use crate::verify::interpret::Interpreter;
use crate::verify::outcome::{Difference, Mismatch, Obstacle, Place, Remedy};
use crate::verify::program::{Field, Flags, Kind, MemoryOp, Operation, Precision, Program};
use crate::verify::scalar::{Byte, Marks, Scalar, decode_lane, show};
use crate::verify::shadow::Store;

pub(super) struct Image {
    pub(super) start: u64,
    pub(super) bytes: Vec<u8>,
}

impl Image {
    fn bits(&self, offset: usize, size: usize) -> U256 {
        self.bytes[offset..].iter().take(size).rfold(U256::ZERO, |bits, &byte| bits << 8 | U256::from(byte))
    }
}

pub(super) struct Region<'a> {
    pub(super) interpreter: &'a Interpreter<'a>,
    pub(super) name: String,
    /// What it starts with. Zeros at the end may be left out.
    pub(super) initial: &'a [u8],
    pub(super) ir: Image,
    pub(super) ptx: Image,
}

/// What it means that a byte differs.
pub(super) enum ByteVerdict {
    Allowed,
    /// It is allowed, as almost anything would be.
    Loose,
    Wrong,
}

/// Some bytes of the IR's, taken as one value.
struct Part {
    offset: usize,
    size: usize,
    value: Scalar,
}

impl Program {
    /// The scalar that a store has written a byte of: its kind, and how far that byte is from its start.
    fn stored_scalar(&self, store: Store) -> Option<(Kind, usize)> {
        let instruction = &self.instructions[store.instruction as usize];
        let value = match instruction.operation {
            Operation::Memory(MemoryOp::Store { .. }) => instruction.operands[0],
            Operation::Memory(MemoryOp::Masked { operation, .. }) if operation.is_store() => instruction.operands[0],
            _ if instruction.has(Flags::ATOMIC) => *instruction.operands.get(1)?,
            _ => return None,
        };
        let fields = &self.ty(value.ty).fields;
        let &Field { offset, kind, lanes } = fields.iter().rfind(|field| field.offset <= store.offset.into())?;
        let within = (u64::from(store.offset) - offset) as usize;
        let size = kind.bits().div_ceil(8) as usize;
        let lanes_share_bytes = lanes > 1 && kind.bits() % 8 != 0;
        (within < size * lanes as usize && !lanes_share_bytes).then_some((kind, within % size))
    }
}

impl Region<'_> {
    /// The indices of the bytes that differ.
    pub(super) fn differences(&self) -> impl Iterator<Item = usize> {
        let size = if self.ir.bytes == self.ptx.bytes { 0 } else { self.ir.bytes.len() };
        (0..size).filter(|&index| self.ir.bytes[index] != self.ptx.bytes[index])
    }

    /// The last stub that has had its address.
    fn exposed_by(&self) -> Option<u32> {
        self.interpreter.memory.shadow.exposed.get(&(0, self.ir.start)).copied()
    }

    /// The last store to a byte, or else that stub.
    pub(super) fn writer(&self, index: usize) -> Option<Store> {
        let by_stub = |instruction| Store { instruction, time: u32::MAX - 1, offset: 0 };
        self.interpreter.memory.shadow.get(0, self.ir.start + index as u64).store.or(self.exposed_by().map(by_stub))
    }

    fn byte(&self, index: usize) -> Byte {
        let known = self.interpreter.memory.shadow.get(0, self.ir.start + index as u64).byte;
        if known.value == self.ir.bytes[index] { known } else { Byte::of(self.ir.bytes[index]) }
    }

    /// The float with a bound that a byte belongs to, or else the byte alone.
    fn part_at(&self, index: usize) -> Part {
        let byte = self.byte(index);
        let transit = &self.interpreter.memory.transit;
        let float_at = |precision: Precision, position: usize| {
            let size = precision.bits() as usize / 8;
            let offset = index.checked_sub(position % size).filter(|offset| offset + size <= self.ir.bytes.len())?;
            let bytes: Vec<_> = (offset..offset + size).map(|index| self.byte(index)).collect();
            let mut value = decode_lane(&bytes, 0, 8 * size);
            if self.exposed_by().is_some() {
                value = transit.recognise(value, precision.kind());
            }
            (value.open != 0 && value.bound.precision == Some(precision)).then_some(Part { offset, size, value })
        };
        let stored = byte.bound.precision.and_then(|precision| float_at(precision, byte.position.into()));
        let moved = || {
            let precisions = transit.precisions().iter().filter(|_| self.exposed_by().is_some());
            let floats = precisions.filter_map(|&precision| float_at(precision, index));
            floats.max_by_key(|part| self.is_allowed(part))
        };
        let alone = || {
            let value = Scalar { open: byte.open.into(), ..Scalar::of(byte.value) }.marked(byte.marks);
            Part { offset: index, size: 1, value }
        };
        stored.or_else(moved).unwrap_or_else(alone)
    }

    fn is_allowed(&self, part: &Part) -> bool {
        part.value.allows(self.ptx.bits(part.offset, part.size))
    }

    pub(super) fn judge(&self, index: usize) -> ByteVerdict {
        let part = self.part_at(index);
        let is_still_undef = self.interpreter.memory.undefined.contains(&self.ir.start) && self.writer(index).is_none();
        if is_still_undef || part.value.has(Marks::ADDRESS) {
            ByteVerdict::Allowed
        } else if !self.is_allowed(&part) {
            ByteVerdict::Wrong
        } else if part.value.is_loose() {
            ByteVerdict::Loose
        } else {
            ByteVerdict::Allowed
        }
    }

    /// Whether the PTX has never written a byte. `report` is that of the PTX.
    pub(super) fn is_untouched(&self, index: usize, report: &Report) -> bool {
        let first = self.initial.get(index).copied().unwrap_or(0);
        self.ptx.bytes[index] == first && report.last_write(self.ptx.start + index as u64).is_none()
    }

    /// For a byte that the PTX has never written, and whose bound is loose. What other launches have shown of the same
    /// store says nothing of a thread that does not make it.
    pub(super) fn missing_store(&self, index: usize) -> Obstacle {
        let reason = format!("the PTX does not write byte {index} of {}, which the IR gives no tight bound", self.name);
        Obstacle { reason, place: self.place(index), remedy: Remedy::ExactLaunch }
    }

    /// That of the last store to a byte.
    fn place(&self, index: usize) -> Place {
        let program = self.interpreter.program;
        self.writer(index).map_or_else(|| program.kernel_place(), |store| program.place(store.instruction))
    }

    /// Adds what the IR has left in it.
    pub(super) fn add_results(&self, matches: &mut Matches) {
        let memory = &self.interpreter.memory;
        for (index, cell) in memory.shadow.stored(self.ir.start, self.ir.bytes.len()) {
            let store = cell.store.map(|store| store.instruction).filter(|store| !matches.confirmed.contains(store));
            let is_undefined = cell.byte.open == 0xff && cell.byte.marks.intersects(Marks::UNDEFINED);
            if store.is_none() || is_undefined {
                continue;
            }
            if self.part_at(index).value.is_loose() {
                matches.has_result |= self.ir.bytes[index] == self.ptx.bytes[index];
            } else {
                matches.has_result = true;
                matches.confirmed.extend(store);
            }
        }
        // The stores of a stub are not in the shadow.
        let has_changed = || {
            self.ir.bytes.iter().zip(self.initial.iter().chain(std::iter::repeat(&0))).any(|(now, first)| now != first)
        };
        if let Some(stub) = self.exposed_by().filter(|_| has_changed()) {
            matches.has_result = true;
            matches.confirmed.extend((!memory.transit.has_loose_float()).then_some(stub));
        }
    }

    /// For a byte that is wrong. `report` is that of the PTX.
    pub(super) fn mismatch(&self, index: usize, report: &Report) -> Mismatch {
        let program = self.interpreter.program;
        let store = self.writer(index);
        let part = self.part_at(index);
        let stored = store.and_then(|store| program.stored_scalar(store)).filter(|&(_, within)| within <= index);
        let bounded = part.value.bound.precision.map(|precision| (precision.kind(), index - part.offset));
        let (kind, within) = bounded.or(stored).unwrap_or((Kind::Opaque(8), 0));
        let offset = index - within;
        let value = |image: &Image| show(kind, image.bits(offset, kind.bits().div_ceil(8) as usize));
        let radius = part.value.bound.radius.get();
        let margin = if radius > 0.0 { format!(" to within {radius:.1e}") } else { String::new() };
        let difference = Difference::Value {
            at: format!("byte {offset} of {}", self.name),
            values: [value(&self.ir) + &margin, value(&self.ptx)],
            is_stored: store.is_some(),
            writer: report.last_write(self.ptx.start + index as u64),
        };
        Mismatch::new(self.place(index), difference)
    }
}
