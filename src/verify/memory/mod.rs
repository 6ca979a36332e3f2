//! The interpreter's view of memory: the executor's bytes and its check for races, with a shadow of what is open.

mod aliasing;
mod atomic;
mod instructions;
mod masked;
mod promises;

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};

use super::doubt::{DoubtKind, Doubts};
use super::inputs::{LazyBuffer, LazyInputs, LoadedAs};
use super::operands::Operands;
use super::program::{Effect, Flags, Instruction, Program, Restriction};
use super::scalar::{Byte, Marks, Scalar, values};
use super::shadow::{Key, Shadow, Store, Uncertainty};
use super::stop::{Step, Stop};
use super::transit::Transit;
use crate::machine::guest::{self, Location, Order, Strength, Thread};
use crate::machine::{AccessKind, FaultKind, Scope, Space};
pub(super) use aliasing::ThreadAliasing;
use aliasing::{Access, NoaliasRecords};
use atomic::AtomicHistory;

/// The widest access of PTX that must be aligned to its size.
const WIDEST_ACCESS: u64 = 16;

const CHANGES_INVARIANT: &str = "it writes memory that it reads with `!invariant.load`";

pub(super) struct Memory<'p> {
    program: &'p Program,
    pub(super) shadow: Shadow,
    /// The addresses of the variables that start as `undef`.
    pub(super) undefined: FxHashSet<u64>,
    /// The bytes that are `undef` whatever is stored, as LangRef has it for those on which threads race.
    pub(super) racing: FxHashSet<Key>,
    /// Generates what a buffer holds when it is first read.
    pub(super) inputs: Option<LazyInputs>,
    pub(super) doubts: Doubts,
    /// Whether the IR has computed with an undefined value, or has left one where the host or a stub sees it.
    pub(super) has_used_undefined: bool,
    /// Whether it has stored what was there already, and the two may differ in another compilation. If two threads have
    /// done so, they race only there.
    pub(super) has_repeated_open_store: bool,
    pub(super) transit: Transit,
    has_moving_stub: bool,
    /// That of the thread that is running.
    pub(super) aliasing: ThreadAliasing<'p>,
    /// For the kernel's `noalias`, unless each of its pointers has a buffer of its own.
    kernel_records: Option<Vec<NoaliasRecords>>,
    /// By the owner and the address of what is accessed atomically.
    atomics: FxHashMap<(u64, u64), AtomicHistory>,
    /// The instruction that is running, and the last that is not libdevice's.
    pub(super) pc: u32,
    pub(super) user_pc: u32,
    /// How much work the launch has done.
    pub(super) steps: u64,
    /// Counts the accesses.
    time: u32,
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
fn strength(instruction: &Instruction) -> Option<Strength> {
    let scope = match instruction.flags {
        flags if flags.contains(Flags::BLOCK_SCOPE) => Scope::Block,
        flags if flags.contains(Flags::CLUSTER_SCOPE) => Scope::Cluster,
        _ => Scope::Grid,
    };
    let acquires = instruction.has(Flags::ACQUIRES);
    let releases = instruction.has(Flags::RELEASES);
    let order = Order { acquires, releases, is_sequential: false, scope };
    instruction.has(Flags::STRONG).then_some(Strength { order, is_volatile: !instruction.has(Flags::ATOMIC) })
}

/// The fence that an instruction with `seq_cst` is, or comes after.
fn sequential_fence(instruction: &Instruction) -> Option<Order> {
    let strength = strength(instruction).filter(|_| instruction.has(Flags::SEQUENTIAL))?;
    Some(Order { is_sequential: true, ..strength.order })
}

/// The eight bytes of an address that depends on where a variable lies.
pub(super) fn address_bytes(address: u64) -> [Byte; 8] {
    address.to_le_bytes().map(|value| Byte { marks: Marks::ADDRESS, ..Byte::of(value) })
}

impl<'p> Memory<'p> {
    pub(super) fn new(program: &'p Program, inputs: Option<LazyInputs>, may_overlap: bool) -> Self {
        Self {
            program,
            shadow: Shadow::default(),
            undefined: FxHashSet::default(),
            racing: FxHashSet::default(),
            inputs,
            doubts: Doubts::default(),
            has_used_undefined: false,
            has_repeated_open_store: false,
            transit: Transit::default(),
            has_moving_stub: program.stubs.iter().any(|stub| stub.effect == Effect::Moves),
            aliasing: ThreadAliasing::default(),
            kernel_records: may_overlap.then(Vec::new),
            atomics: FxHashMap::default(),
            pc: 0,
            user_pc: 0,
            steps: 0,
            time: 0,
        }
    }

    pub(super) fn doubt(&mut self, kind: DoubtKind, reason: impl Display) {
        self.doubts.note(kind, self.user_pc, reason);
    }

    /// Puts a restriction in force for the call at this depth, and returns the mark for its parameters.
    pub(super) fn enforce(&mut self, restriction: &'p Restriction, depth: usize, stack: u64) -> Marks {
        // Those of the kernel hold for the pointers that other threads have stored too.
        let since = if depth == 0 { 0 } else { self.time };
        self.aliasing.enforce(restriction, depth, stack, since)
    }

    pub(super) fn declare_scopes(&mut self, scopes: &[u64]) {
        self.aliasing.declare(scopes, self.time);
    }

    fn is_lazy_buffer(&self, start: u64) -> bool {
        self.inputs.iter().flat_map(|inputs| &inputs.buffers).any(|buffer| buffer.start == start)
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
        if value.open != 0 && value.has(Marks::UNDEFINED) {
            self.doubt(DoubtKind::UndefinedValue, format_args!("it {action} a value that comes from an undefined one"));
        } else if value.open != 0 {
            self.doubt(DoubtKind::OpenValue, format_args!("it {action} a value that the IR does not give exactly"));
        }
        Ok(value)
    }

    fn locate(&mut self, thread: &Thread<'_, '_>, pointer: Pointer, bytes: u64, kind: AccessKind) -> Step<Location> {
        let address = self.require_defined(pointer.address, "accesses memory through")?.low();
        let at =
            thread.locate(guest::space(pointer.space), address, bytes, kind).map_err(|fault| Stop::at_fault(&fault))?;
        self.check_alignment(at, bytes, pointer.alignment.max(1))?;
        self.time += 1;
        self.steps += 1 + bytes / 4;
        let is_write = kind != AccessKind::Load;
        let access = Access { at, bytes, is_write, marks: pointer.address.marks, time: self.time };
        if let Some(reason) = self.broken_promise(&access) {
            self.doubt(DoubtKind::BrokenPromise, reason);
        }
        Ok(at)
    }

    fn check_alignment(&mut self, at: Location, bytes: u64, stated: u64) -> Step {
        let needed = stated.min(bytes.next_power_of_two()).min(WIDEST_ACCESS);
        let is_buffer = at.space == Space::Global && self.is_lazy_buffer(at.start);
        if !at.address.is_multiple_of(needed) {
            return Err(Stop::Undefined(format!("accesses an address that lacks its stated alignment of {stated}")));
        } else if !at.address.is_multiple_of(stated) {
            // Where in a buffer an access goes depends on the arguments that were made up.
            let kind = if is_buffer { DoubtKind::BrokenPromise } else { DoubtKind::OverstatedAlignment };
            self.doubt(kind, format_args!("an access of {bytes} bytes lacks its stated alignment of {stated}"));
        } else if !at.start.is_multiple_of(stated) {
            let reason =
                format_args!("an access has its stated alignment of {stated} only because of where a variable lies");
            self.doubt(DoubtKind::OverstatedAlignment, reason);
        }
        Ok(())
    }

    fn broken_promise(&mut self, access: &Access) -> Option<&'static str> {
        let Access { at, bytes, .. } = *access;
        if access.marks.contains(Marks::STRAY) {
            return Some("it accesses an object through a pointer that is derived from another");
        }
        let has_been_stored = || self.shadow.get(at.owner, at.address).store.is_some();
        let of_restrictions = self.aliasing.check_restrictions(access, self.kernel_records.as_mut(), has_been_stored);
        let Some(index) = self.program.instructions[self.pc as usize].access_tags else { return of_restrictions };
        let tags = &self.program.access_tags[index as usize];
        let mut has_changed = false;
        // A local variable cannot be read before it is written.
        if tags.is_invariant && at.space != Space::Local {
            self.shadow.update(at, bytes as usize, |_, cell| {
                cell.is_invariant = true;
                has_changed |= cell.store.is_some();
            });
        }
        let is_excluded = tags.excluded_spaces.iter().any(|&space| guest::space(space) == at.space);
        of_restrictions
            .or(has_changed.then_some(CHANGES_INVARIANT))
            .or(is_excluded.then_some("it accesses an address space that `!noalias.addrspace` rules out"))
            .or(self.aliasing.check_tags(self.program, access, index))
    }

    /// Bytes of a buffer that nothing has touched yet are first generated, as a value of the type that is loaded.
    fn generate_input(&mut self, thread: &mut Thread<'_, '_>, at: Location, size: usize, loaded: Option<LoadedAs<'_>>) {
        let Some(inputs) = &mut self.inputs else { return };
        let mut fresh = 0;
        self.shadow.update(at, size, |_, cell| fresh += usize::from(!cell.is_touched()));
        if fresh > 0
            && let Some(bytes) = inputs.read(at, loaded.filter(|_| fresh == size))
        {
            thread.poke(at, &bytes);
        }
    }

    /// Without a strength, the check for races sees no access.
    fn peek(
        &mut self,
        thread: &mut Thread<'_, '_>,
        at: Location,
        size: usize,
        strength: Option<Strength>,
        loaded: Option<LoadedAs<'_>>,
    ) -> Vec<Byte> {
        let is_exposed = self.is_exposed(at);
        if at.owner == 0 && !is_exposed {
            self.generate_input(thread, at, size, loaded);
        }
        let starts_undefined = !is_exposed && (at.is_uninitialised || self.undefined.contains(&at.start));
        let values = match strength {
            Some(strength) => thread.load_strongly(at, strength, size),
            None => thread.peek(at, size),
        };
        let mut bytes = Vec::with_capacity(size);
        let number = thread.number() as u32;
        self.shadow.update(at, size, |index, cell| {
            let mut byte = match cell.store {
                None if starts_undefined => Byte::undef(),
                _ if cell.byte.value == values[index] => cell.byte,
                _ => Byte::of(values[index]),
            };
            if let Some(store) = cell.store.filter(|_| byte.marks.intersects(Marks::BASED_ON)) {
                byte.marks -= self.aliasing.stale_marks(store.time);
            }
            bytes.push(byte);
            cell.accessors.add(number);
            cell.is_read |= cell.store.is_none();
        });
        for index in self.racing_among(at, size) {
            bytes[index] = Byte { value: values[index], ..Byte::undef() };
        }
        bytes
    }

    /// The indices of those of some bytes that count as racing.
    fn racing_among(&self, at: Location, size: usize) -> Vec<usize> {
        let size = if self.racing.is_empty() { 0 } else { size };
        (0..size).filter(|&index| self.racing.contains(&(at.owner, at.address + index as u64))).collect()
    }

    /// Whether a stub may have accessed the object unseen.
    fn is_exposed(&self, at: Location) -> bool {
        self.shadow.exposed.contains_key(&(at.owner, at.start))
    }

    /// Stores bytes, and records that the running instruction has done so.
    fn put(
        &mut self,
        thread: &mut Thread<'_, '_>,
        at: Location,
        bytes: &[Byte],
        kind: AccessKind,
        strength: Option<Strength>,
    ) {
        match strength {
            Some(strength) => thread.write_strongly(at, kind, strength, &values(bytes)),
            None => thread.store(at, &values(bytes)),
        }
        let number = thread.number() as u32;
        let mut is_invariant = false;
        let mut repeats_open_value = false;
        self.shadow.update(at, bytes.len(), |index, cell| {
            let is_open = |byte: Byte| byte.open != 0 || byte.marks.contains(Marks::ADDRESS);
            let repeats = cell.store.is_some() && cell.byte.value == bytes[index].value;
            repeats_open_value |= repeats && (is_open(cell.byte) || is_open(bytes[index]));
            cell.byte = bytes[index];
            cell.accessors.add(number);
            cell.store = Some(Store { instruction: self.pc, time: self.time, offset: index as u16 });
            is_invariant |= cell.is_invariant;
        });
        for index in self.racing_among(at, bytes.len()) {
            let mut byte = at;
            byte.address += index as u64;
            self.shadow.update(byte, 1, |_, cell| cell.byte = Byte { value: cell.byte.value, ..Byte::undef() });
        }
        if is_invariant {
            self.doubt(DoubtKind::BrokenPromise, CHANGES_INVARIANT);
        }
        self.has_repeated_open_store |= repeats_open_value && at.space != Space::Local;
        let mut uncertainty = Uncertainty::default();
        bytes
            .iter()
            .filter(|byte| byte.open != 0)
            .for_each(|byte| uncertainty.add(Uncertainty::of(byte.marks, byte.bound)));
        if uncertainty.is_open {
            self.shadow.uncertain.entry((at.owner, at.start)).or_default().add(uncertainty);
            self.has_used_undefined |= uncertainty.is_undefined && at.owner == 0;
        }
    }

    pub(super) fn read(&mut self, thread: &mut Thread<'_, '_>, from: Pointer, size: u64) -> Step<Vec<Byte>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let at = self.locate(thread, from, size, AccessKind::Load)?;
        thread.note_load(at, size as usize);
        Ok(self.peek(thread, at, size as usize, None, None))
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
        let (at, address) =
            thread.allocate(bytes, alignment, guest::space(space)).map_err(|fault| match fault.kind {
                FaultKind::StackOverflow { .. } => Stop::Unsupported("a stack of this size".to_owned()),
                _ => Stop::Endless,
            })?;
        self.begin_life(at);
        self.steps += 4 + bytes / 64;
        Ok(Scalar::of(address).marked(Marks::ADDRESS))
    }

    /// Makes a local variable as if it had never been accessed.
    fn begin_life(&mut self, at: Location) {
        self.shadow.forget(at);
        self.aliasing.begin_life(at, self.time);
    }
}
