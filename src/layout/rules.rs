//! What a data layout string says about memory. <https://llvm.org/docs/LangRef.html#data-layout>

use std::collections::BTreeMap;

/// Alignments are in bytes, and are looked up by a width in bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rules {
    pub(crate) is_big_endian: bool,
    /// The least alignment of a struct.
    pub(super) aggregate: u64,
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    /// The width and the alignment, by address space.
    pointers: BTreeMap<u64, (u64, u64)>,
}

impl Rules {
    /// Skips what it cannot read, which in old layouts is about the stack.
    pub(crate) fn parse(text: &str) -> Self {
        let mut rules = Self {
            is_big_endian: false,
            aggregate: 1,
            integers: [(8, 1), (16, 2), (32, 4), (64, 4)].into(),
            floats: [(16, 2), (32, 4), (64, 8), (128, 16)].into(),
            vectors: [(64, 8), (128, 16)].into(),
            pointers: [(0, (64, 8))].into(),
        };
        for (letter, rest) in text.split('-').filter_map(|part| part.split_at_checked(1)) {
            let number = |word: &str| if word.is_empty() { Some(0) } else { word.parse::<u32>().ok().map(u64::from) };
            let numbers: Vec<u64> = rest.split(':').map_while(number).collect();
            let bytes = |bits: u64| (bits / 8).max(1);
            match (letter, &numbers[..]) {
                ("e" | "E", _) => rules.is_big_endian = letter == "E",
                ("a", &[_, alignment, ..]) => rules.aggregate = bytes(alignment),
                ("i", &[bits, alignment, ..]) => drop(rules.integers.insert(bits, bytes(alignment))),
                ("f", &[bits, alignment, ..]) => drop(rules.floats.insert(bits, bytes(alignment))),
                ("v", &[bits, alignment, ..]) => drop(rules.vectors.insert(bits, bytes(alignment))),
                ("p", &[space, bits, alignment, ..]) => drop(rules.pointers.insert(space, (bits, bytes(alignment)))),
                _ => {}
            }
        }
        rules
    }

    /// The width in bits, and the alignment.
    pub(crate) fn pointer(&self, space: u32) -> (u64, u64) {
        *self.pointers.get(&space.into()).unwrap_or(&self.pointers[&0])
    }

    /// That of the next wider integer that is listed, or else of the widest.
    pub(super) fn integer_alignment(&self, bits: u64) -> u64 {
        self.integers.range(bits..).next().or(self.integers.last_key_value()).map_or(1, |(_, &alignment)| alignment)
    }

    pub(super) fn float_alignment(&self, bits: u64) -> u64 {
        self.floats.get(&bits).copied().unwrap_or_else(|| natural(bits))
    }

    pub(super) fn vector_alignment(&self, bits: u64) -> u64 {
        self.vectors.get(&bits).copied().unwrap_or_else(|| natural(bits))
    }
}

fn natural(bits: u64) -> u64 {
    bits.div_ceil(8).next_power_of_two()
}
