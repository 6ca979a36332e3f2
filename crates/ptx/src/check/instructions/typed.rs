//! Keeps what the table has matched, so that nothing after the validator reads the text of a mnemonic.

use rustc_hash::FxHashMap;

use super::mnemonic::matches;
use crate::isa::Table;
use crate::isa::mnemonic::Mnemonic;
use crate::tree::{Extent, Module, Statement};

/// The typed mnemonic of each instruction of a module.
#[derive(Debug)]
pub struct Mnemonics {
    distinct: Vec<Mnemonic>,
    /// For each statement, an index into `distinct`.
    indices: Vec<Option<u32>>,
}

impl Mnemonics {
    /// Each distinct mnemonic is matched once.
    pub fn of(module: &Module<'_>) -> Self {
        let mut distinct = Vec::new();
        let mut known = FxHashMap::default();
        let index_of = |statement: &Statement| {
            let Statement::Instruction(instruction) = statement else { return None };
            *known.entry(module.text(instruction.mnemonic)).or_insert_with(|| {
                distinct.push(typed(module, instruction.mnemonic)?);
                Some(distinct.len() as u32 - 1)
            })
        };
        let indices = module.statements.iter().map(index_of).collect();
        Self { distinct, indices }
    }

    /// `None` for a statement that is no instruction, or that fits no row.
    pub fn get(&self, statement: usize) -> Option<&Mnemonic> {
        self.indices[statement].map(|index| &self.distinct[index as usize])
    }

    /// Each distinct one.
    pub fn iter(&self) -> impl Iterator<Item = &Mnemonic> {
        self.distinct.iter()
    }
}

/// Rows that fit one mnemonic differ only in their operands and requirements, so the first will do.
fn typed(module: &Module<'_>, at: Extent) -> Option<Mnemonic> {
    let words: Vec<&str> = module.words(at).map(|(word, _)| word).collect();
    Mnemonic::of(matches(Table::built_in(), &words).first()?, words.concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::FileId;
    use crate::{Element, Modifier, Opcode, ValueType};

    fn typed_as(instruction: &str) -> Option<Mnemonic> {
        let text = format!(".version 8.0 .target sm_90 .entry k() {{ {instruction}; }}");
        Mnemonics::of(&crate::parse(&text, FileId(0)).0).distinct.pop()
    }

    #[test]
    fn the_words_of_the_opcode_and_of_the_slots_become_enums() {
        let product = typed_as("mul.wide.s32 a, b, c").unwrap();
        assert_eq!((product.opcode, &product.modifiers[..]), (Opcode::Mul, &[Modifier::Wide][..]));
        assert_eq!(product.types, [ValueType { element: Element::Signed(32), count: 1 }]);
        assert_eq!(typed_as("ld.global.v4.f32 a, [b]").unwrap().vector, 4);
        let mma = typed_as("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 a, b, c, d").unwrap();
        assert_eq!(mma.shape, Some([16, 8, 16]));
    }

    #[test]
    fn what_ptxas_ignores_is_dropped_and_what_it_refuses_has_no_type() {
        assert!(typed_as("add.finite.f32 a, b, c").unwrap().modifiers.is_empty());
        assert!(typed_as("add.wide.f32 a, b, c").is_none());
    }
}
