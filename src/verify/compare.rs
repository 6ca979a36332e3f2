//! Holds what the PTX has left in memory, and printed, against all that the IR allows.

use ethnum::U256;

use super::draw::address_of;
use super::float::are_near;
use super::interpret::Interpreter;
use super::program::{Field, Kind, Program};
use super::scalar::{mark, show};
use super::shadow::Store;
use super::trial::{Given, Run, Trial, Verdict};
use crate::diagnostic::text::{printable, symbol};
use crate::diagnostic::{Position, Span};
use crate::machine;
use crate::machine::guest::Map;
use crate::ptx::spelling::spelling;

/// A line of IR, and its position in the frontend's source.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) span: Option<Span>,
    pub(crate) positions: Vec<Position>,
}

pub(crate) struct Finding {
    /// The first store that differs, or else the kernel.
    pub(crate) place: Place,
    pub(crate) difference: Difference,
}

pub(crate) enum Difference {
    Value {
        /// Such as "byte 8 of argument 1".
        at: String,
        /// Those of the IR and of the PTX, and whether the IR has stored its.
        values: [String; 2],
        is_stored: bool,
        /// The instruction of the PTX that has stored its.
        writer: Option<Span>,
    },
    Printed([String; 2]),
    /// The PTX does not end, or not well.
    Fault(Box<machine::Finding>),
}

impl Program {
    pub(super) fn whole(&self) -> Place {
        Place { span: self.functions[0].span, positions: Vec::new() }
    }

    pub(super) fn place(&self, instruction: u32) -> Place {
        let instruction = &self.instructions[instruction as usize];
        Place { span: instruction.span.or(self.whole().span), positions: instruction.positions.clone() }
    }

    /// The scalar that a store has written a byte of: its kind, and how far that byte is from its start.
    fn scalar_of(&self, store: Store) -> Option<(Kind, usize)> {
        let instruction = &self.instructions[store.instruction as usize];
        let value = match instruction.name.as_str() {
            "store" | "masked.store" | "masked.scatter" => instruction.operands[0],
            _ if instruction.has(super::program::promise::ATOMIC) => *instruction.operands.get(1)?,
            _ => return None,
        };
        let fields = &self.types[value.ty as usize].fields;
        let &Field { offset, kind, lanes } = fields.iter().rfind(|field| field.offset <= store.offset.into())?;
        let (within, bytes) = ((u64::from(store.offset) - offset) as usize, kind.bits().div_ceil(8) as usize);
        (within < bytes * lanes as usize && (lanes == 1 || kind.bits() % 8 == 0)).then_some((kind, within % bytes))
    }
}

/// A buffer or a variable that the host can see.
struct Region {
    name: String,
    /// These two are for the IR and for the PTX.
    starts: [u64; 2],
    contents: [Vec<u8>; 2],
}

fn regions(
    (program, map): (&Program, Map),
    trial: &Trial,
    interpreter: &Interpreter<'_>,
    [ir, ptx]: [&Run; 2],
) -> Vec<Region> {
    let (mut regions, parameters) = (Vec::new(), &interpreter.parameters);
    for (number, _) in trial.arguments.iter().enumerate().filter(|(_, each)| matches!(each, Given::Buffer(_))) {
        let start = address_of(map, parameters, number);
        let name = match number.checked_sub(parameters.len()) {
            Some(extra) => format!("extra buffer {extra}"),
            None => format!("argument {number}"),
        };
        let contents = ir.aftermath.contents(start).zip(ptx.aftermath.contents(start));
        regions.extend(contents.map(|contents| Region { name, starts: [start; 2], contents: contents.into() }));
    }
    let variables = program.variables.iter().zip(&interpreter.addresses).zip(&interpreter.initial);
    for ((variable, &start), initial) in variables.filter(|((variable, _), _)| variable.is_visible) {
        let (name, ours) = (String::from_utf8_lossy(&variable.name), ir.aftermath.contents(start).unwrap_or_default());
        let other = ptx.aftermath.address_of(&spelling(&variable.name));
        // One that the PTX does not use stays as it starts.
        let mut theirs = other.and_then(|other| ptx.aftermath.contents(other)).unwrap_or_else(|| initial.clone());
        theirs.resize(ours.len(), 0);
        regions.push(Region { name: symbol(&name), starts: [start, other.unwrap_or(0)], contents: [ours, theirs] });
    }
    regions
}

impl Region {
    /// Where the scalar starts that has a byte, its kind, and its bits on each side.
    fn scalar(&self, program: &Program, index: usize, store: Option<Store>) -> (usize, Kind, [U256; 2]) {
        let scalar = store.and_then(|store| program.scalar_of(store)).filter(|&(_, within)| within <= index);
        let (kind, within) = scalar.unwrap_or((Kind::Opaque(8), 0));
        let bits = |bytes: &Vec<u8>| {
            let bytes = bytes[index - within..].iter().take(kind.bits().div_ceil(8) as usize);
            bytes.rfold(U256::ZERO, |bits, &byte| bits << 8 | U256::from(byte))
        };
        (index - within, kind, self.contents.each_ref().map(bits))
    }
}

pub(super) fn compare(
    kernel: (&Program, Map),
    trial: &Trial,
    interpreter: &Interpreter<'_>,
    runs: [&Run; 2],
) -> Verdict {
    let (program, memory, regions) = (kernel.0, &interpreter.memory, regions(kernel, trial, interpreter, runs));
    let (mut same, mut wrong, mut unbounded) = (0, None::<(u32, &Region, usize)>, None);
    for region in &regions {
        let ([ours, theirs], start) = (&region.contents, region.starts[0]);
        let (is_exposed, is_blank) =
            (memory.shadow.exposed.contains_key(&(0, start)), memory.undefined.contains(&start));
        // A stub's stores leave no trace but a change.
        same += usize::from(
            is_exposed && (0..ours.len() as u64).any(|index| runs[0].aftermath.writer(start + index).is_some()),
        );
        same += memory.shadow.settled_stores(start, ours.len(), |index| ours[index] == theirs[index]);
        for index in (0..if ours == theirs { 0 } else { ours.len() }).filter(|&index| ours[index] != theirs[index]) {
            let (cell, store) = (memory.shadow.get(0, start + index as u64), interpreter.writer(start, index as u64));
            let is_open = (ours[index] ^ theirs[index]) & !cell.byte.open == 0 || is_blank && store.is_none();
            if is_open || cell.byte.marks & mark::ADDRESS != 0 {
                continue;
            }
            if cell.byte.marks & (mark::NEAR | mark::APPROXIMATE) != 0 {
                let (_, kind, [one, other]) = region.scalar(program, index, store);
                if kind.format().is_some_and(|format| are_near(format, one.as_u64(), other.as_u64())) {
                    same += 1;
                    continue;
                } else if kind.format().is_none() || cell.byte.marks & mark::APPROXIMATE != 0 {
                    unbounded = unbounded.or(store);
                    continue;
                }
            }
            let time = store.map_or(u32::MAX, |store| store.time);
            wrong = wrong.filter(|&(earliest, ..)| earliest <= time).or(Some((time, region, index)));
        }
    }
    if let Some((_, region, index)) = wrong {
        let store = interpreter.writer(region.starts[0], index as u64);
        let (first, kind, bits) = region.scalar(program, index, store);
        let difference = Difference::Value {
            at: format!("byte {first} of {}", region.name),
            values: bits.map(|bits| show(kind, bits)),
            is_stored: store.is_some(),
            writer: runs[1].aftermath.writer(region.starts[1] + index as u64),
        };
        let place = store.map_or_else(|| program.whole(), |store| program.place(store.instruction));
        return Verdict::Differs(Finding { place, difference });
    }
    let [ours, theirs] = runs.map(|run| &run.printed);
    if ours != theirs {
        let index = ours.iter().zip(theirs).take_while(|(one, other)| one == other).count();
        let quote = |text: &Vec<u8>| format!("`{}`", printable(String::from_utf8_lossy(text).trim_end()));
        let texts = [ours, theirs].map(|all| all.get(index).map_or_else(|| "no more".to_owned(), quote));
        return Verdict::Differs(Finding { place: program.whole(), difference: Difference::Printed(texts) });
    }
    let reason = "a result differs that comes from approximate arithmetic, for which the IR gives no bound";
    match unbounded {
        Some(store) => Verdict::Unknown(reason.to_owned(), program.place(store.instruction)),
        None => Verdict::Agrees(same + ours.len()),
    }
}
