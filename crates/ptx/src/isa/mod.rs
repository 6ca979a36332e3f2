//! The instruction set, as a table. `docs/instruction-table.md` gives the notation.
//!
//! A module uses few opcodes, so the rows of each are read only when it is first looked up.

pub(super) mod choice;
pub(super) mod data_type;
pub(super) mod mnemonic;
pub(super) mod modifier;
pub(super) mod opcode;
pub(super) mod pattern;
#[cfg(test)]
pub(super) mod proof;
pub(super) mod row;
#[cfg(any(test, feature = "samples"))]
pub(super) mod sample;
mod source;

use std::sync::{LazyLock, OnceLock};

use row::Row;
use rustc_hash::FxHashMap;
use source::File;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("table/", $name, ".txt")))),*] };
}

/// The macros of the first file are visible in all.
const FILES: [(&str, &str); 15] = files![
    "common", "integer", "float", "convert", "memory", "atomic", "control", "texture", "video", "mbarrier", "async",
    "multimem", "matrix", "wgmma", "tcgen05"
];

static BUILT_IN: LazyLock<Table> = LazyLock::new(|| Table::new(FILES.map(|(_, text)| text)));

pub(super) struct Table {
    files: Vec<File>,
    /// By the first word of the opcode.
    families: FxHashMap<&'static str, Family>,
}

#[derive(Default)]
struct Family {
    /// Each with the index of its file.
    lines: Vec<(usize, &'static str)>,
    rows: OnceLock<Vec<Row>>,
}

impl Table {
    pub(super) fn built_in() -> &'static Self {
        &BUILT_IN
    }

    fn new(texts: impl IntoIterator<Item = &'static str>) -> Self {
        let mut families = FxHashMap::<_, Family>::default();
        let mut files = Vec::new();
        for (index, text) in texts.into_iter().enumerate() {
            files.push(File::read(text, |line| {
                for opcode in source::opcodes(line) {
                    let lines = &mut families.entry(source::first_word(opcode)).or_default().lines;
                    if lines.last() != Some(&(index, line)) {
                        lines.push((index, line));
                    }
                }
            }));
        }
        Self { files, families }
    }

    /// The forms of the instructions that begin with `word`. There are none if it is no opcode.
    pub(super) fn rows(&self, word: &str) -> &[Row] {
        let Some(family) = self.families.get(word) else { return &[] };
        family.rows.get_or_init(|| {
            let mut rows = Vec::new();
            for &(file, line) in &family.lines {
                let text: &'static str = self.files[file].expand(line, &self.files[0]).leak();
                let added = Row::parse(text, word);
                rows.extend(added.unwrap_or_else(|| unreachable!("a test reads every row, and would refuse `{text}`")));
            }
            rows
        })
    }

    pub(super) fn opcodes(&self) -> impl Iterator<Item = &'static str> {
        self.families.keys().copied()
    }
}
