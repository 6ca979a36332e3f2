//! Compares what the PTX has left in memory, and printed, with all that the IR allows.

use ethnum::U256;

use super::float::are_near;
use super::inputs::buffer_address;
use super::interpret::Interpreter;
use super::program::{Field, Flags, Kind, MemoryOp, Operation, Program};
use super::scalar::{Marks, show};
use super::shadow::Store;
use super::trial::{OwnedArgument, Run, Trial};
use crate::diagnostic::text::{printable, symbol};
use crate::diagnostic::{Diagnostic, Position, Span};
use crate::machine::AddressMap;

/// What one launch has shown.
pub(super) enum Comparison {
    Agrees {
        /// How many results were seen to be the same: bytes that the kernel has written, and texts that it has printed.
        results: usize,
    },
    Differs(Mismatch),
    /// The launch proves nothing.
    Inconclusive(Obstacle),
    /// The same, where larger buffers may help.
    OutOfBounds(Obstacle),
    /// The IR has not ended.
    Endless(Place),
}

/// A line of IR, and its position in the frontend's source.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) span: Option<Span>,
    pub(crate) positions: Vec<Position>,
}

/// Why a launch proves nothing, and at which instruction of the IR.
pub(crate) struct Obstacle {
    pub(crate) reason: String,
    pub(crate) place: Place,
}

pub(crate) struct Mismatch {
    /// The first store that differs, or else the kernel.
    pub(crate) place: Place,
    pub(crate) difference: Difference,
}

pub(crate) enum Difference {
    Value {
        /// Such as "byte 8 of argument 1".
        at: String,
        /// The value of the IR, and that of the PTX.
        values: [String; 2],
        /// Whether the IR has stored its value, and not left what was there.
        is_stored: bool,
        /// The instruction of the PTX that has stored its value.
        writer: Option<Span>,
    },
    /// The text of the IR, and that of the PTX.
    Printed([String; 2]),
    /// The PTX has a fault, or does not end.
    Fault(Box<Diagnostic>),
}

impl Program {
    pub(super) fn kernel_place(&self) -> Place {
        Place { span: self.kernel().span, positions: Vec::new() }
    }

    pub(super) fn place(&self, instruction: u32) -> Place {
        let instruction = &self.instructions[instruction as usize];
        Place { span: instruction.span.or(self.kernel().span), positions: instruction.positions.clone() }
    }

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

/// A buffer or a variable as one side has left it.
struct Image {
    start: u64,
    bytes: Vec<u8>,
}

/// A buffer or a variable that the host can see.
struct Region {
    name: String,
    ir: Image,
    ptx: Image,
}

/// A scalar in a region, with its bits on each side.
struct ScalarPair {
    offset: usize,
    kind: Kind,
    ir: U256,
    ptx: U256,
}

/// What it means that a byte differs.
enum ByteDifference {
    /// The IR allows both values.
    Allowed,
    /// It is part of a float that is near enough.
    Near,
    /// It comes from approximate arithmetic, so nothing says how far it may differ.
    Unbounded,
    Wrong,
}

/// A launch that has ended well on both sides.
pub(super) struct Runs<'a> {
    pub(super) program: &'a Program,
    pub(super) map: AddressMap,
    pub(super) trial: &'a Trial,
    pub(super) interpreter: &'a Interpreter<'a>,
    pub(super) ir: &'a Run,
    pub(super) ptx: &'a Run,
}

impl Runs<'_> {
    pub(super) fn compare(&self) -> Comparison {
        let regions: Vec<_> = self.buffers().chain(self.variables()).collect();
        let mut results = self.ir.printed.len();
        let mut unbounded = None;
        // The wrong byte that the IR has stored first: when that was, and where.
        let mut earliest: Option<(u32, &Region, usize)> = None;
        for region in &regions {
            results += self.equal_results(region);
            if region.ir.bytes == region.ptx.bytes {
                continue;
            }
            for index in (0..region.ir.bytes.len()).filter(|&index| region.ir.bytes[index] != region.ptx.bytes[index]) {
                let store = self.interpreter.writer(region.ir.start, index as u64);
                match self.classify(region, index, store) {
                    ByteDifference::Allowed => {}
                    ByteDifference::Near => results += 1,
                    ByteDifference::Unbounded => unbounded = unbounded.or(store),
                    ByteDifference::Wrong => {
                        let time = store.map_or(u32::MAX, |store| store.time);
                        if earliest.is_none_or(|(earlier, ..)| time < earlier) {
                            earliest = Some((time, region, index));
                        }
                    }
                }
            }
        }
        let wrong_value = earliest.map(|(_, region, index)| self.wrong_value(region, index));
        if let Some(mismatch) = wrong_value.or_else(|| self.wrong_text()) {
            return Comparison::Differs(mismatch);
        }
        let Some(store) = unbounded else { return Comparison::Agrees { results } };
        Comparison::Inconclusive(Obstacle {
            reason: "a result differs that comes from approximate arithmetic, for which the IR gives no bound"
                .to_owned(),
            place: self.program.place(store.instruction),
        })
    }

    fn buffers(&self) -> impl Iterator<Item = Region> {
        let parameters = &self.interpreter.parameters;
        let arguments = self.trial.arguments.iter().enumerate();
        arguments.filter(|(_, argument)| matches!(argument, OwnedArgument::Buffer(_))).filter_map(|(index, _)| {
            let start = buffer_address(self.map, parameters, index);
            let name = match index.checked_sub(parameters.len()) {
                Some(extra) => format!("extra buffer {extra}"),
                None => format!("argument {index}"),
            };
            let ir = Image { start, bytes: self.ir.launched.contents(start)? };
            let ptx = Image { start, bytes: self.ptx.launched.contents(start)? };
            Some(Region { name, ir, ptx })
        })
    }

    fn variables(&self) -> impl Iterator<Item = Region> {
        let variables = self.program.variables.iter().enumerate();
        variables.filter(|(_, variable)| variable.is_visible).map(|(index, variable)| {
            let start = self.interpreter.addresses[index];
            let ir = Image { start, bytes: self.ir.launched.contents(start).unwrap_or_default() };
            // A variable that the PTX lacks stays as it starts.
            let start = self.ptx.variables.get(&variable.name).copied();
            let bytes = start.and_then(|start| self.ptx.launched.contents(start));
            let mut bytes = bytes.unwrap_or_else(|| self.interpreter.initial[index].clone());
            bytes.resize(ir.bytes.len(), 0);
            let ptx = Image { start: start.unwrap_or(0), bytes };
            Region { name: symbol(&String::from_utf8_lossy(&variable.name)), ir, ptx }
        })
    }

    /// How many bytes the IR has stored in a region that the PTX has too.
    fn equal_results(&self, region: &Region) -> usize {
        let Region { ir, ptx, .. } = region;
        let shadow = &self.interpreter.memory.shadow;
        let stored = shadow.count_defined_stores(ir.start, ir.bytes.len(), |index| ir.bytes[index] == ptx.bytes[index]);
        // The stores of a stub are not in the shadow, and count as one.
        let is_written = |offset: usize| self.ir.launched.report.last_write(ir.start + offset as u64).is_some();
        stored + usize::from(shadow.is_global_exposed(ir.start) && (0..ir.bytes.len()).any(is_written))
    }

    fn classify(&self, region: &Region, index: usize, store: Option<Store>) -> ByteDifference {
        let memory = &self.interpreter.memory;
        let byte = memory.shadow.get(0, region.ir.start + index as u64).byte;
        let only_open_bits_differ = (region.ir.bytes[index] ^ region.ptx.bytes[index]) & !byte.open == 0;
        let is_still_undef = store.is_none() && memory.undefined.contains(&region.ir.start);
        if only_open_bits_differ || is_still_undef || byte.marks.contains(Marks::ADDRESS) {
            return ByteDifference::Allowed;
        }
        if !byte.marks.intersects(Marks::INEXACT) {
            return ByteDifference::Wrong;
        }
        let scalar = self.scalar_at(region, index, store);
        match scalar.kind.format() {
            Some(format) if are_near(format, scalar.ir.as_u64(), scalar.ptx.as_u64()) => ByteDifference::Near,
            Some(_) if !byte.marks.contains(Marks::APPROXIMATE) => ByteDifference::Wrong,
            _ => ByteDifference::Unbounded,
        }
    }

    /// The scalar that a byte belongs to, or the byte alone if no store tells.
    fn scalar_at(&self, region: &Region, index: usize, store: Option<Store>) -> ScalarPair {
        let stored = store.and_then(|store| self.program.stored_scalar(store)).filter(|&(_, within)| within <= index);
        let (kind, within) = stored.unwrap_or((Kind::Opaque(8), 0));
        let offset = index - within;
        let bits = |image: &Image| {
            let bytes = image.bytes[offset..].iter().take(kind.bits().div_ceil(8) as usize);
            bytes.rfold(U256::ZERO, |bits, &byte| bits << 8 | U256::from(byte))
        };
        ScalarPair { offset, kind, ir: bits(&region.ir), ptx: bits(&region.ptx) }
    }

    fn wrong_value(&self, region: &Region, index: usize) -> Mismatch {
        let store = self.interpreter.writer(region.ir.start, index as u64);
        let scalar = self.scalar_at(region, index, store);
        let difference = Difference::Value {
            at: format!("byte {} of {}", scalar.offset, region.name),
            values: [show(scalar.kind, scalar.ir), show(scalar.kind, scalar.ptx)],
            is_stored: store.is_some(),
            writer: self.ptx.launched.report.last_write(region.ptx.start + index as u64),
        };
        let place = store.map_or_else(|| self.program.kernel_place(), |store| self.program.place(store.instruction));
        Mismatch { place, difference }
    }

    fn wrong_text(&self) -> Option<Mismatch> {
        if self.ir.printed == self.ptx.printed {
            return None;
        }
        let first = self.ir.printed.iter().zip(&self.ptx.printed).take_while(|(ir, ptx)| ir == ptx).count();
        let quote = |run: &Run| match run.printed.get(first) {
            Some(text) => format!("`{}`", printable(String::from_utf8_lossy(text).trim_end())),
            None => "no more".to_owned(),
        };
        let difference = Difference::Printed([quote(self.ir), quote(self.ptx)]);
        Some(Mismatch { place: self.program.kernel_place(), difference })
    }
}
