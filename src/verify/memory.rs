//! Loads, stores, atomic operations and the intrinsics on memory, through the executor's memory and its check for races.

use rustc_hash::{FxHashMap, FxHashSet};

use super::draw::{Lazy, Source};
use super::program::{Flush, Instruction, Kind, Program, Type, promise};
use super::pure::{Evaluator, Operands};
use super::scalar::{Byte, Scalar, decode, encode, mark};
use super::shadow::{Shadow, Store};
use super::stop::{Step, Stop, undefined, unsupported};
use crate::machine::guest::{self, AccessKind, Location, Order, Thread};

/// The most bytes of one copy.
const MOST_BYTES: u64 = 1 << 24;

#[derive(Default)]
pub(super) struct Memory {
    pub(super) shadow: Shadow,
    /// The variables that start as `undef`, by address.
    pub(super) undefined: FxHashSet<u64>,
    /// Makes up what a buffer holds when it is first read.
    pub(super) source: Option<Source>,
    /// Why another right compilation may give other results, which the marks do not show.
    pub(super) doubt: Option<&'static str>,
    /// The first thread to access each address atomically, and how.
    atomics: FxHashMap<(u64, u64), (u64, String)>,
    /// The instruction that is running, and how much work has been done.
    pub(super) pc: u32,
    pub(super) steps: u64,
    stores: u32,
}

/// A pointer with its address space, and the alignment that is promised for it.
#[derive(Clone, Copy)]
pub(super) struct Pointer(pub(super) Scalar, pub(super) u32, pub(super) u64);

fn order(instruction: &Instruction) -> Option<Order> {
    let [acquires, releases] = [promise::ACQUIRES, promise::RELEASES].map(|each| instruction.has(each));
    instruction.has(promise::ATOMIC).then_some(Order { acquires, releases, is_far: true })
}

impl Memory {
    pub(super) fn new(source: Option<Source>) -> Self {
        Self { source, ..Self::default() }
    }

    /// Whether what a buffer starts with can have made a difference.
    pub(super) fn has_read_input(&self) -> bool {
        let is_read = |buffer: &Lazy| buffer.is_read || self.shadow.exposed.contains_key(&(0, buffer.start));
        self.source.as_ref().is_none_or(|source| source.buffers.iter().any(is_read))
    }

    /// For a value that decides what happens next.
    pub(super) fn decide(&mut self, value: Scalar, deed: &str) -> Step<Scalar> {
        if value.is_undefined() {
            return Err(Stop::Undefined(format!("{deed} an undefined value")));
        }
        if !value.is_certain() {
            self.doubt.get_or_insert("an address or a branch depends on a value that the IR leaves open");
        }
        Ok(value)
    }

    fn locate(
        &mut self,
        thread: &Thread<'_, '_>,
        Pointer(pointer, space, alignment): Pointer,
        bytes: u64,
        kind: AccessKind,
    ) -> Step<Location> {
        let address = self.decide(pointer, "accesses memory through")?.low();
        let at = thread.locate(guest::space(space), address, bytes, kind).map_err(Stop::OutOfBounds)?;
        if !address.is_multiple_of(alignment.max(1)) {
            return Err(Stop::Undefined(format!("accesses an address that lacks its stated alignment of {alignment}")));
        }
        // The compiler may put the variable elsewhere.
        if !at.start.is_multiple_of(alignment.max(1)) {
            self.doubt.get_or_insert("an access has its stated alignment only because of where a variable lies");
        }
        self.steps += 1 + bytes / 2;
        Ok(at)
    }

    /// The bytes as they are. Those of a buffer that nothing has touched are first made up as a value of `ty`.
    fn peek(
        &mut self,
        thread: &mut Thread<'_, '_>,
        at: Location,
        size: usize,
        ty: Option<(&Type, &[(u64, u64)])>,
    ) -> Vec<Byte> {
        let is_exposed = self.shadow.exposed.contains_key(&(at.owner, at.start));
        if let Some(source) = self.source.as_mut().filter(|_| at.owner == 0 && !is_exposed) {
            let fresh = (0..size as u64).filter(|offset| !self.shadow.get(0, at.address + offset).is_touched).count();
            if let Some(bytes) = (fresh > 0).then(|| source.read(at, ty.filter(|_| fresh == size))).flatten() {
                thread.poke(at, &bytes);
            }
            if source.palette.has_aliases() {
                self.doubt.get_or_insert("pointers that were made up point to the same buffer");
            }
        }
        let is_blank = at.is_uninitialised && !is_exposed || self.undefined.contains(&at.start);
        let (values, mut bytes) = (thread.peek(at, size), Vec::with_capacity(size));
        self.shadow.update(at, size, |index, cell| {
            let known = if is_blank && cell.store.is_none() { Byte::UNDEF } else { cell.byte };
            bytes.push(Byte {
                value: if known.marks & mark::UNDEF != 0 { values[index] & !known.open } else { values[index] },
                ..known
            });
            (cell.is_touched, cell.is_read) = (true, cell.is_read || cell.store.is_none());
        });
        bytes
    }

    fn put(&mut self, thread: &mut Thread<'_, '_>, at: Location, bytes: &[Byte], how: (AccessKind, Option<Order>)) {
        let values: Vec<_> = bytes.iter().map(|byte| byte.value).collect();
        thread.access(at, how, values.len(), Some(&values));
        self.stores += 1;
        let (instruction, time) = (self.pc, self.stores);
        self.shadow.update(at, bytes.len(), |index, cell| {
            (cell.byte, cell.is_touched) = (bytes[index], true);
            cell.store = Some(Store { instruction, time, offset: index as u16 });
        });
        if bytes.iter().any(|byte| byte.open != 0 || byte.marks & (mark::NEAR | mark::APPROXIMATE) != 0) {
            self.shadow.uncertain.insert((at.owner, at.start));
        }
    }

    pub(super) fn read(&mut self, thread: &mut Thread<'_, '_>, from: Pointer, size: u64) -> Step<Vec<Byte>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let at = self.locate(thread, from, size, AccessKind::Load)?;
        thread.access(at, (AccessKind::Load, None), size as usize, None);
        Ok(self.peek(thread, at, size as usize, None))
    }

    pub(super) fn write(&mut self, thread: &mut Thread<'_, '_>, to: Pointer, bytes: &[Byte]) -> Step {
        if !bytes.is_empty() {
            let at = self.locate(thread, to, bytes.len() as u64, AccessKind::Store)?;
            self.put(thread, at, bytes, (AccessKind::Store, None));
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
        Ok(Scalar::of(address).marked(mark::ADDRESS))
    }

    /// Returns whether another thread has accessed the address so. Only operations that commute, and whose results are
    /// not used, give the same in any order.
    fn note_atomic(&mut self, thread: &Thread<'_, '_>, at: Location, how: &str, commutes: bool) -> bool {
        let (first, known) =
            self.atomics.entry((at.owner, at.address)).or_insert_with(|| (thread.number(), how.to_owned()));
        if known != how || !commutes {
            known.clear();
        }
        if *first != thread.number() {
            *first = u64::MAX;
            if known.is_empty() {
                self.doubt.get_or_insert("the result depends on the order of atomic or volatile accesses");
            }
        }
        *first == u64::MAX
    }

    /// An instruction of [`Family::Memory`](super::program::Family::Memory). The numbers start with the alignment.
    pub(super) fn execute(
        &mut self,
        (evaluator, thread): (&Evaluator<'_>, &mut Thread<'_, '_>),
        instruction: &Instruction,
        operands: Operands<'_>,
        out: &mut Vec<Scalar>,
    ) -> Step {
        let Program { types, .. } = evaluator.program;
        let (ty_of, result) =
            (|index: usize| &types[instruction.operands[index].ty as usize], &types[instruction.result.ty as usize]);
        let alignment = |index: usize| instruction.numbers.get(index).map_or(1, |&each| each as u64);
        let pointer = |index: usize, alignment| Pointer(operands(index)[0], ty_of(index).kind().space(), alignment);
        match instruction.name.as_str() {
            "load" if result.stored > 0 => {
                let at = self.locate(thread, pointer(0, alignment(0)), result.stored, AccessKind::Load)?;
                order(instruction).inspect(|_| _ = self.note_atomic(thread, at, "load", true));
                out.extend(decode(
                    result,
                    &self.peek(thread, at, result.stored as usize, Some((result, &instruction.ranges))),
                ));
                thread.access(at, (AccessKind::Load, order(instruction)), result.stored as usize, None);
            }
            "store" if ty_of(0).stored > 0 => {
                let at = self.locate(thread, pointer(1, alignment(0)), ty_of(0).stored, AccessKind::Store)?;
                order(instruction).inspect(|_| _ = self.note_atomic(thread, at, "store", false));
                self.put(thread, at, &encode(ty_of(0), operands(0)), (AccessKind::Store, order(instruction)));
            }
            "load" | "store" => {}
            "alloca" => {
                let count = self.decide(operands(0)[0], "allocates")?.bits.min(u64::MAX.into()).as_u64();
                out.push(self.allocate(
                    thread,
                    count.saturating_mul(alignment(1)),
                    alignment(0),
                    result.kind().space(),
                )?);
            }
            "fence" => thread.fence(order(instruction)),
            "stacksave" => out.push(Scalar::of(thread.stack_top()).marked(mark::ADDRESS)),
            "stackrestore" => thread.restore_stack(operands(0)[0].low()),
            "lifetime.start" | "lifetime.end" => {
                let Pointer(pointer, space, _) = pointer(instruction.operands.len() - 1, 1);
                thread
                    .locate(guest::space(space), pointer.low(), 1, AccessKind::Load)
                    .into_iter()
                    .for_each(|at| self.shadow.forget(at));
            }
            "va_copy" => {
                let bytes = self.read(thread, pointer(1, 1), evaluator.map.pointer_bytes().into())?;
                self.write(thread, pointer(0, 1), &bytes)?;
            }
            "va_arg" => {
                let (list, size) = (pointer(0, 1), usize::try_from(evaluator.map.pointer_bytes()).unwrap_or(8));
                let next = self
                    .read(thread, list, size as u64)?
                    .iter()
                    .rfold(0, |address, byte| address << 8 | u64::from(byte.value));
                let start = next.checked_next_multiple_of(result.alignment).unwrap_or(0);
                out.extend(decode(result, &self.read(thread, Pointer(Scalar::of(start), 0, 1), result.stored)?));
                self.write(thread, list, &address_bytes(start.wrapping_add(result.size))[..size])?;
            }
            name @ ("memcpy"
            | "memmove"
            | "memset"
            | "memcpy.inline"
            | "memset.inline"
            | "experimental.memset.pattern"
            | "c.memcpy"
            | "c.memmove"
            | "c.memset") => {
                let (count, is_set) = (self.decide(operands(2)[0], "copies")?.bits, name.contains("memset"));
                let unit = if name.ends_with("pattern") { ty_of(1).size } else { 1 };
                let size = u64::try_from(count)
                    .ok()
                    .and_then(|count| count.checked_mul(unit))
                    .filter(|&size| size <= MOST_BYTES);
                let size = size.ok_or_else(|| Stop::OutOfBounds("copies more bytes than any buffer has".to_owned()))?;
                let (to, from) = (pointer(0, alignment(0)), pointer(1, alignment(1)));
                let generic =
                    |Pointer(pointer, space, _)| pointer.low().wrapping_add(evaluator.map.window(guest::space(space)));
                if name.contains("memcpy") && (1..size).contains(&generic(to).abs_diff(generic(from))) {
                    return undefined("copies between ranges that overlap");
                }
                let bytes = if is_set {
                    let mut pattern = encode(ty_of(1), operands(1));
                    pattern.resize(unit as usize, Byte::UNDEF);
                    pattern.repeat(count.as_usize())
                } else {
                    self.read(thread, from, size)?
                };
                self.write(thread, to, &bytes)?;
                // C's functions return where they have written.
                out.extend(operands(0).iter().filter(|_| result.scalars == 1));
            }
            name if name.starts_with("masked.") => self.masked(thread, (instruction, types), operands, out)?,
            name => {
                let (ty, how) = (ty_of(1), (AccessKind::Atomic, order(instruction)));
                let at = self.locate(thread, pointer(0, alignment(0)), ty.stored, AccessKind::Store)?;
                let commutes = !instruction.has(promise::IS_USED)
                    && "add sub and or xor smin smax umin umax fadd fsub".split(' ').any(|each| each == name);
                let is_contended = self.note_atomic(thread, at, name, commutes);
                let (mut new, old) = (Vec::new(), self.peek(thread, at, ty.stored as usize, Some((ty, &[]))));
                out.extend(decode(ty, &old));
                if name == "cmpxchg" {
                    let is_equal =
                        self.decide(out[0], "compares")?.bits == self.decide(operands(1)[0], "compares")?.bits;
                    new.push(if is_equal { operands(2)[0] } else { out[0] });
                    out.push(Scalar::of(is_equal));
                }
                for (&old, &operand) in out.iter().zip(operands(1)).filter(|_| name != "cmpxchg") {
                    let result = evaluator.lane(instruction, name, &[old, operand], [ty.kind(); 3])?[0];
                    // Where the function flushes subnormal numbers, an atomic operation need not.
                    let [results, operands] = evaluator.flushes[usize::from(ty.kind() == Kind::Float)];
                    let may_flush =
                        instruction.has(promise::MAY_FLUSH) || results != Flush::Never || operands != Flush::Never;
                    let is_tiny =
                        |each: Scalar| ty.kind().format().is_some_and(|format| format.flush(each.low()) != each.low());
                    let is_loose = ty.kind().format().is_some()
                        && name != "xchg"
                        && (is_contended || (may_flush && [old, operand, result].into_iter().any(is_tiny)));
                    new.push(result.marked(if is_loose { mark::APPROXIMATE } else { 0 }));
                }
                self.put(thread, at, &encode(ty, &new), how);
            }
        }
        Ok(())
    }

    /// `masked.load`, `store`, `gather` and `scatter`.
    fn masked(
        &mut self,
        thread: &mut Thread<'_, '_>,
        (instruction, types): (&Instruction, &[Type]),
        operands: Operands<'_>,
        out: &mut Vec<Scalar>,
    ) -> Step {
        let name = instruction.name.as_str();
        let (first, values) = match name {
            "masked.load" | "masked.gather" => (0, 2),
            "masked.store" | "masked.scatter" => (1, 0),
            _ => return unsupported(name),
        };
        let [pointers, vector] = [first, values].map(|index| &types[instruction.operands[index].ty as usize]);
        let (kind, size) = (vector.kind(), u64::from(vector.kind().bits() / 8));
        if kind.bits() % 8 != 0 {
            return if name.ends_with("load") || name.ends_with("store") {
                self.masked_bits(
                    thread,
                    (vector, Pointer(operands(first)[0], pointers.kind().space(), 1)),
                    [operands(first + 1), operands(values)],
                    (first == 0).then_some(out),
                )
            } else {
                unsupported(name)
            };
        }
        let ty = Type {
            fields: vec![super::program::Field { offset: 0, kind, lanes: 1 }],
            scalars: 1,
            stored: size,
            size,
            alignment: 1,
        };
        for (lane, (&is_on, &value)) in operands(first + 1).iter().zip(operands(values)).enumerate() {
            let (mut address, mut alignment) =
                (operands(first)[lane.min(operands(first).len() - 1)], instruction.numbers[first] as u64);
            if matches!(name, "masked.load" | "masked.store") {
                if !address.low().is_multiple_of(std::mem::replace(&mut alignment, 1)) {
                    return undefined("accesses an address that lacks its stated alignment");
                }
                address.bits += u128::from(lane as u64 * size);
            }
            let pointer = Pointer(address, pointers.kind().space(), alignment);
            match (self.decide(is_on, "masks with")?.bits != 0, first) {
                (true, 0) => out.extend(decode(&ty, &self.read(thread, pointer, size)?)),
                (true, _) => self.write(thread, pointer, &encode(&ty, &[value]))?,
                (false, 0) => out.push(value),
                _ => {}
            }
        }
        Ok(())
    }

    /// A masked load, or without `out` a store, of lanes that share bytes. It reaches up to the last lane that is on.
    fn masked_bits(
        &mut self,
        thread: &mut Thread<'_, '_>,
        (ty, pointer): (&Type, Pointer),
        [mask, values]: [&[Scalar]; 2],
        out: Option<&mut Vec<Scalar>>,
    ) -> Step {
        mask.iter().try_for_each(|&is_on| self.decide(is_on, "masks with").map(drop))?;
        let width = ty.kind().bits() as usize;
        let size = mask.iter().rposition(|is_on| is_on.bits != 0).map_or(0, |last| ((last + 1) * width).div_ceil(8));
        let (mut in_memory, mut given) = (self.read(thread, pointer, size as u64)?, encode(ty, values));
        let (to, from) = if out.is_some() { (&mut given, &in_memory) } else { (&mut in_memory, &given) };
        for bit in (0..mask.len() * width).filter(|bit| mask[bit / width].bits != 0) {
            let (to, from, place) = (&mut to[bit / 8], from[bit / 8], 1 << (bit % 8));
            let take = |old: u8, new: u8| old & !place | new & place;
            *to = Byte {
                value: take(to.value, from.value),
                open: take(to.open, from.open),
                marks: to.marks | from.marks,
            };
        }
        let Some(out) = out else { return self.write(thread, pointer, &in_memory) };
        out.extend(decode(ty, &given));
        Ok(())
    }
}

pub(super) fn address_bytes(address: u64) -> [Byte; 8] {
    address.to_le_bytes().map(|value| Byte { value, open: 0, marks: mark::ADDRESS })
}
