//! What host code has put in the arrays and structs that it hands to a runtime.
//!
//! It follows stores and copies at constant offsets, whether or not the code is optimised. What it cannot follow is
//! unknown, and never guessed.

use rustc_hash::FxHashMap;

use crate::llvm::{Instruction, Layout, Module, Opcode, TypeKind, Value};

/// How many loads and copies are followed from one value.
const MOST_STEPS: usize = 16;

#[derive(Clone, Copy)]
enum Content<'m> {
    Stored(Value<'m>),
    /// From an object, at an offset.
    Copied(Value<'m>, i64),
    Zeros,
}

struct Write<'m> {
    at: Instruction<'m>,
    bytes: std::ops::Range<i64>,
    content: Content<'m>,
}

pub(super) struct Memory<'m> {
    pub(super) module: &'m Module<'m>,
    pub(super) layout: Layout,
    /// By object, in the order of the text.
    writes: FxHashMap<Value<'m>, Vec<Write<'m>>>,
    /// Of each instruction that may read or write.
    positions: FxHashMap<Instruction<'m>, usize>,
}

impl<'m> Memory<'m> {
    pub(super) fn new(module: &'m Module<'m>) -> Self {
        let mut memory =
            Self { module, layout: module.layout(), writes: FxHashMap::default(), positions: FxHashMap::default() };
        let instructions = module.functions().flat_map(|function| function.instructions());
        for (position, at) in instructions.filter(|each| each.is_call() || each.access().is_some()).enumerate() {
            memory.positions.insert(at, position);
            if let Some((pointer, size, content)) = memory.write_of(at) {
                let (object, start) = module.strip_offset(pointer);
                let bytes = start..start.saturating_add_unsigned(size);
                memory.writes.entry(object).or_default().push(Write { at, bytes, content });
            }
        }
        memory
    }

    pub(super) fn pointer_size(&self) -> i64 {
        (self.layout.pointer_bits(0) / 8).into()
    }

    fn write_of(&self, at: Instruction<'m>) -> Option<(Value<'m>, u64, Content<'m>)> {
        if at.opcode() == Opcode::LLVMStore {
            let value = Some(at.operand(0)).filter(|value| value.ty().has_fixed_size())?;
            return Some((at.operand(1), self.layout.stored_size(value.ty()), Content::Stored(value)));
        }
        let name = at.callee()?.name();
        match at.arguments()[..] {
            [to, from, size, _] if name.starts_with("llvm.memcpy") => {
                let (object, offset) = self.module.strip_offset(from);
                Some((to, size.as_integer()?, Content::Copied(object, offset)))
            }
            [to, byte, size, _] if name.starts_with("llvm.memset") && byte.is_zero() => {
                Some((to, size.as_integer()?, Content::Zeros))
            }
            // The kernel's name stands for its handle.
            [handle, _, kernel] if name == "cuModuleGetFunction" => {
                Some((handle, self.pointer_size() as u64, Content::Stored(kernel)))
            }
            _ => None,
        }
    }

    /// The value that starts `offset` bytes after `pointer` when `at` runs.
    pub(super) fn read(&self, at: Instruction<'m>, pointer: Value<'m>, offset: i64) -> Option<Value<'m>> {
        let (object, start) = self.module.strip_offset(pointer);
        self.follow(at, object, start.checked_add(offset)?, MOST_STEPS)
    }

    /// The same for a constant integer.
    pub(super) fn integer(&self, at: Instruction<'m>, pointer: Value<'m>, offset: i64) -> Option<u64> {
        self.read(at, pointer, offset)?.as_integer()
    }

    /// What a value was before it went through a variable.
    pub(super) fn origin(&self, value: Value<'m>) -> Value<'m> {
        self.before_loads(value, MOST_STEPS)
    }

    fn before_loads(&self, value: Value<'m>, steps: usize) -> Value<'m> {
        let stored = value.as_instruction().filter(|each| each.opcode() == Opcode::LLVMLoad).and_then(|load| {
            let (object, offset) = self.module.strip_offset(load.operand(0));
            self.follow(load, object, offset, steps)
        });
        // A narrower value in the same bytes is how clang passes a scalar in a pointer's place.
        stored.unwrap_or(value)
    }

    fn follow(&self, at: Instruction<'m>, object: Value<'m>, offset: i64, steps: usize) -> Option<Value<'m>> {
        let steps = steps.checked_sub(1)?;
        let writes = self.writes.get(&object).into_iter().flatten().filter(|write| write.bytes.contains(&offset));
        let writes: Vec<_> = writes.collect();
        let Some(first) = writes.first() else {
            let variable = object.as_global().filter(|each| each.is_constant_variable())?;
            return self.part(variable.initialiser()?, offset.try_into().ok()?);
        };
        let is_just_before =
            |write: &&&Write<'m>| write.at.shares_block_with(at) && self.positions[&write.at] < self.positions[&at];
        // Of writes in several other blocks, any may be the last.
        let is_one_run = writes.iter().all(|write| write.at.shares_block_with(first.at));
        let write = writes.iter().rfind(is_just_before).or(writes.last().filter(|_| is_one_run))?;
        let inside = offset - write.bytes.start;
        match write.content {
            Content::Stored(value) => Some(self.before_loads(self.part(value, inside as u64)?, steps)),
            Content::Copied(source, start) => self.follow(write.at, source, start.checked_add(inside)?, steps),
            Content::Zeros => Some(self.module.integer(64, 0)),
        }
    }

    /// The number or pointer at an offset in a value. The vectoriser joins neighbouring stores.
    fn part(&self, mut value: Value<'m>, offset: u64) -> Option<Value<'m>> {
        let (index, start) = match value.ty().kind() {
            TypeKind::Vector(element, _) | TypeKind::Array(element, _) => {
                let size = self.layout.size(element);
                offset.checked_div(size).map(|index| (index, index * size))?
            }
            TypeKind::Struct => {
                (0..).zip(self.layout.offsets(value.ty())).take_while(|each| each.1 <= offset).last()?
            }
            _ => return (offset == 0).then_some(value),
        };
        while let Some(insert) = value.as_instruction().filter(|each| each.opcode() == Opcode::LLVMInsertElement) {
            if insert.operand(2).as_integer()? == index {
                return Some(insert.operand(1));
            }
            value = insert.operand(0);
        }
        self.part(value.element(index.try_into().ok()?)?, offset - start)
    }

    /// How many bytes after `pointer` have been written to, if its object is an array of the function's.
    pub(super) fn written_bytes(&self, pointer: Value<'m>) -> Option<i64> {
        let (object, start) = self.module.strip_offset(pointer);
        let is_known = object.as_instruction().is_some_and(|each| each.opcode() == Opcode::LLVMAlloca);
        let constant = object.as_global().filter(|each| each.is_constant_variable());
        let end = self.writes.get(&object).into_iter().flatten().map(|write| write.bytes.end).max();
        let end = end.or(constant.map(|each| self.layout.size(each.value_type()) as i64));
        end.or(is_known.then_some(start))?.checked_sub(start)
    }

    /// The C string that a constant pointer points to.
    pub(super) fn string(&self, pointer: Value<'m>) -> Option<String> {
        let bytes = pointer.as_global().filter(|each| each.is_constant_variable())?.initialiser()?.string_bytes()?;
        Some(String::from_utf8_lossy(bytes.strip_suffix(b"\0")?).into_owned())
    }
}
