//! The rows of one function's frame. A register gets its rows when it is first named.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::depot::SplitDepot;
use crate::module::Key;
use crate::registers::{Slot, Value};

pub(super) struct FrameLayout {
    /// For each row, the last basic block that surely wrote it, and whether it may be read before it is written.
    rows: Vec<(u32, bool)>,
    /// The rows of registers that have fewer than 32 bits, each with those that it has. Any bit makes a predicate hold.
    narrow_rows: FxHashMap<u32, u32>,
    pub(super) variables: FxHashMap<Key, Range<u32>>,
    /// The registers that hold the addresses of local variables, and of parameters whose address is taken.
    pub(super) locals: FxHashMap<Key, Value>,
    pub(super) depot: SplitDepot,
    /// Rows that no value outlives an instruction in, and how many of them the current one has taken.
    temporaries: Vec<Slot>,
    taken_temporaries: usize,
    carry: Option<Value>,
    /// Counts from 1.
    block: u32,
    /// What the current instruction writes.
    written: Vec<Slot>,
    /// The operation after each label, by the label's statement.
    pub(super) labels: FxHashMap<u32, u32>,
}

impl Default for FrameLayout {
    fn default() -> Self {
        Self {
            rows: vec![(0, false)],
            narrow_rows: FxHashMap::default(),
            variables: FxHashMap::default(),
            locals: FxHashMap::default(),
            depot: SplitDepot::default(),
            temporaries: Vec::new(),
            taken_temporaries: 0,
            carry: None,
            block: 1,
            written: Vec::new(),
            labels: FxHashMap::default(),
        }
    }
}

impl FrameLayout {
    pub(super) fn size(&self) -> u32 {
        self.rows.len() as u32
    }

    fn grow(&mut self, rows: u32) -> Range<u32> {
        let start = self.size();
        self.rows.resize((start + rows) as usize, (0, false));
        start..start + rows
    }

    /// Each of the rows has that many bits of the variable.
    pub(super) fn slots(&mut self, variable: Key, rows: u32, bits: u32) -> Vec<Slot> {
        let range = self.variables.get(&variable).cloned().unwrap_or_else(|| {
            let range = self.grow(rows);
            self.narrow_rows
                .extend(range.clone().filter(|_| (2..32).contains(&bits)).map(|row| (row, (1 << bits) - 1)));
            self.variables.insert(variable, range.clone());
            range
        });
        range.map(Slot::register).collect()
    }

    /// A register of 64 bits that no variable names.
    pub(super) fn hidden(&mut self) -> Value {
        let first = self.grow(2).start;
        Value { low: Slot::register(first), high: Slot::register(first + 1) }
    }

    /// The flag of `add.cc` and its like.
    pub(super) fn carry(&mut self) -> Value {
        let carry = self.carry.unwrap_or_else(|| Value::narrow(self.hidden().low));
        *self.carry.insert(carry)
    }

    pub(super) fn temporary(&mut self, bits: u32) -> Value {
        let mut next = || {
            if self.taken_temporaries == self.temporaries.len() {
                let slot = Slot::register(self.grow(1).start);
                self.temporaries.push(slot);
            }
            self.taken_temporaries += 1;
            self.temporaries[self.taken_temporaries - 1]
        };
        Value { low: next(), high: if bits > 32 { next() } else { Slot::ZERO } }
    }

    pub(super) fn note_read(&mut self, slots: impl IntoIterator<Item = Slot>) {
        for row in slots.into_iter().filter_map(Slot::row) {
            self.rows[row].1 |= self.rows[row].0 != self.block;
        }
    }

    pub(super) fn note_write(&mut self, slots: impl IntoIterator<Item = Slot>) {
        self.written.extend(slots);
    }

    pub(super) fn is_written_now(&self, slot: Slot) -> bool {
        self.written.contains(&slot)
    }

    pub(super) fn end_instruction(&mut self, is_guarded: bool) {
        for row in self.written.drain(..).filter_map(Slot::row).filter(|_| !is_guarded) {
            self.rows[row].0 = self.block;
        }
        self.taken_temporaries = 0;
    }

    pub(super) fn start_block(&mut self, label: u32, pc: u32) {
        self.labels.insert(label, pc);
        self.block += 1;
    }

    /// The bits of a row that its register has.
    pub(super) fn bits(&self, row: u32) -> u32 {
        self.narrow_rows.get(&row).copied().unwrap_or(u32::MAX)
    }

    /// For each row, whether it is a temporary.
    pub(super) fn temporary_rows(&self) -> Vec<bool> {
        let mut is_temporary = vec![false; self.rows.len()];
        self.temporaries.iter().filter_map(|slot| slot.row()).for_each(|row| is_temporary[row] = true);
        is_temporary
    }

    /// The rows that some basic block reads before it writes them.
    pub(super) fn unset(&self) -> Vec<Slot> {
        (0..).zip(&self.rows).filter(|(_, (_, is_unset))| *is_unset).map(|(row, _)| Slot::register(row)).collect()
    }
}
