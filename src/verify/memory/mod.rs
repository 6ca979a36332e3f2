//! The interpreter's view of memory: the executor's bytes and its check for races, with a shadow of what is open.

mod atomic;
mod instructions;
mod masked;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{LazyBuffer, LazyInputs, LoadedAs};
use super::operands::Operands;
use super::program::{Flags, Instruction};
use super::scalar::{Byte, Marks, Scalar, values};
use super::shadow::{Shadow, Store};
use super::stop::{Step, Stop};
use crate::launch;
use crate::machine::guest::{self, Location, Order, Thread};
use crate::machine::{AccessKind, Scope};
use atomic::AtomicHistory;

#[derive(Default)]
pub(super) struct Memory {
    pub(super) shadow: Shadow,
    /// The addresses of the variables that start as `undef`.
    pub(super) undefined: FxHashSet<u64>,
    /// Generates what a buffer holds when it is first read.
    pub(super) inputs: Option<LazyInputs>,
    /// The first reason why another correct compilation may give other results than the marks allow. If there is one,
    /// a difference proves nothing.
    pub(super) nondeterminism: Option<&'static str>,
    /// By the owner and the address of what is accessed atomically.
    atomics: FxHashMap<(u64, u64), AtomicHistory>,
    /// The instruction that is running.
    pub(super) pc: u32,
    /// How much work the launch has done.
    pub(super) steps: u64,
    stores: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub(super) address: Scalar,
    pub(super) space: u32,
    /// The alignment that the IR states for it.
    pub(super) alignment: u64,
}

impl Pointer {
    /// One for which no alignment is stated.
    pub(super) fn new(address: Scalar, space: u32) -> Self {
        Self { address, space, alignment: 1 }
    }

    pub(super) fn operand(operands: &Operands<'_>, index: usize) -> Self {
        Self::new(operands.scalar(index), operands.ty(index).kind().space())
    }

    fn aligned(self, alignment: u64) -> Self {
        Self { alignment, ..self }
    }
}

/// `None` unless the instruction is atomic or volatile.
fn order(instruction: &Instruction) -> Option<Order> {
    instruction.has(Flags::ATOMIC).then_some(Order {
        acquires: instruction.has(Flags::ACQUIRES),
        releases: instruction.has(Flags::RELEASES),
        is_sequential: false,
        scope: Scope::Grid,
    })
}

/// The eight bytes of an address that depends on where a variable lies.
pub(super) fn address_bytes(address: u64) -> [Byte; 8] {
    address.to_le_bytes().map(|value| Byte { value, open: 0, marks: Marks::ADDRESS })
}

impl Memory {
    pub(super) fn new(inputs: Option<LazyInputs>) -> Self {
        Self { inputs, ..Self::default() }
    }

    /// `reason` follows "the results differ, but".
    pub(super) fn note_nondeterminism(&mut self, reason: &'static str) {
        self.nondeterminism.get_or_insert(reason);
    }

    /// Whether what a buffer starts with can have made a difference.
    pub(super) fn has_read_input(&self) -> bool {
        let is_read = |buffer: &LazyBuffer| buffer.is_read || self.shadow.is_global_exposed(buffer.start);
        self.inputs.as_ref().is_none_or(|inputs| inputs.buffers.iter().any(is_read))
    }

    /// For a value that decides what happens next. `action` is what the thread does with it, such as "branches on".
    pub(super) fn require_defined(&mut self, value: Scalar, action: &str) -> Step<Scalar> {
        if value.is_undefined() {
            return Err(Stop::Undefined(format!("{action} an undefined value")));
        }
        if !value.is_certain() {
            self.note_nondeterminism("an address or a branch depends on a value that the IR leaves open");
        }
        Ok(value)
    }

    fn locate(&mut self, thread: &Thread<'_, '_>, pointer: Pointer, bytes: u64, kind: AccessKind) -> Step<Location> {
        let address = self.require_defined(pointer.address, "accesses memory through")?.low();
        let at = thread
            .locate(guest::space(pointer.space), address, bytes, kind)
            .map_err(|fault| Stop::OutOfBounds(launch::action(&fault)))?;
        let alignment = pointer.alignment.max(1);
        if !address.is_multiple_of(alignment) {
            return Err(Stop::Undefined(format!("accesses an address that lacks its stated alignment of {alignment}")));
        }
        // The compiler may put the variable elsewhere.
        if !at.start.is_multiple_of(alignment) {
            self.note_nondeterminism("an access has its stated alignment only because of where a variable lies");
        }
        self.steps += 1 + bytes / 2;
        Ok(at)
    }

    /// Bytes of a buffer that nothing has touched yet are first generated, as a value of the type that is loaded.
    fn generate_input(&mut self, thread: &mut Thread<'_, '_>, at: Location, size: usize, loaded: Option<LoadedAs<'_>>) {
        let Some(inputs) = &mut self.inputs else { return };
        let fresh = (0..size as u64).filter(|offset| !self.shadow.get(0, at.address + offset).is_touched).count();
        if fresh > 0
            && let Some(bytes) = inputs.read(at, loaded.filter(|_| fresh == size))
        {
            thread.poke(at, &bytes);
        }
        if inputs.generator.has_aliases() {
            self.note_nondeterminism("some generated pointers point to the same buffer");
        }
    }

    /// The bytes as they are, without an access that the check for races would see.
    fn peek(
        &mut self,
        thread: &mut Thread<'_, '_>,
        at: Location,
        size: usize,
        loaded: Option<LoadedAs<'_>>,
    ) -> Vec<Byte> {
        let is_exposed = self.shadow.exposed.contains_key(&(at.owner, at.start));
        if at.owner == 0 && !is_exposed {
            self.generate_input(thread, at, size, loaded);
        }
        let starts_undefined = at.is_uninitialised && !is_exposed || self.undefined.contains(&at.start);
        let values = thread.peek(at, size);
        let mut bytes = Vec::with_capacity(size);
        self.shadow.update(at, size, |index, cell| {
            let known = if starts_undefined && cell.store.is_none() { Byte::UNDEF } else { cell.byte };
            let undefined_bits = if known.marks.contains(Marks::UNDEF) { known.open } else { 0 };
            bytes.push(Byte { value: values[index] & !undefined_bits, ..known });
            cell.is_touched = true;
            cell.is_read |= cell.store.is_none();
        });
        bytes
    }

    /// Stores bytes, and records that the running instruction has done so.
    fn put(
        &mut self,
        thread: &mut Thread<'_, '_>,
        at: Location,
        bytes: &[Byte],
        kind: AccessKind,
        order: Option<Order>,
    ) {
        thread.access(at, kind, order, bytes.len(), Some(&values(bytes)));
        self.stores += 1;
        self.shadow.update(at, bytes.len(), |index, cell| {
            cell.byte = bytes[index];
            cell.is_touched = true;
            cell.store = Some(Store { instruction: self.pc, time: self.stores, offset: index as u16 });
        });
        if bytes.iter().any(|byte| byte.open != 0 || byte.marks.intersects(Marks::INEXACT)) {
            self.shadow.uncertain.insert((at.owner, at.start));
        }
    }

    pub(super) fn read(&mut self, thread: &mut Thread<'_, '_>, from: Pointer, size: u64) -> Step<Vec<Byte>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let at = self.locate(thread, from, size, AccessKind::Load)?;
        thread.access(at, AccessKind::Load, None, size as usize, None);
        Ok(self.peek(thread, at, size as usize, None))
    }

    pub(super) fn write(&mut self, thread: &mut Thread<'_, '_>, to: Pointer, bytes: &[Byte]) -> Step {
        if !bytes.is_empty() {
            let at = self.locate(thread, to, bytes.len() as u64, AccessKind::Store)?;
            self.put(thread, at, bytes, AccessKind::Store, None);
        }
        Ok(())
    }

    /// A new local variable, as a pointer into an address space.
    pub(super) fn allocate(
        &mut self,
        thread: &mut Thread<'_, '_>,
        bytes: u64,
        alignment: u64,
        space: u32,
    ) -> Step<Scalar> {
        let (at, address) = thread
            .allocate(bytes, alignment, guest::space(space))
            .ok_or_else(|| Stop::Unsupported("a stack of this size".to_owned()))?;
        self.shadow.forget(at);
        self.steps += 4 + bytes / 64;
        Ok(Scalar::of(address).marked(Marks::ADDRESS))
    }
}
