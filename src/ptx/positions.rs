//! What `.loc` and `.file` say of the source that an instruction came from.

use super::keywords::Keyword;
use super::tree::{Directive, Module};

/// How many inlined calls are followed.
const DEEPEST: usize = 16;

impl Module<'_> {
    /// As `FILE:LINE:COLUMN`: the position of the instruction at an offset, and then those of the calls that it was
    /// inlined at. It is empty without debug information.
    pub(crate) fn source_positions(&self, offset: u32) -> Vec<String> {
        let Some(item) = self.items[..self.items.partition_point(|item| item.at.start <= offset)].last() else {
            return Vec::new();
        };
        let [first, end] =
            [item.at.start, offset].map(|offset| self.directives.partition_point(|each| each.at.start < offset));
        let numbers = |location: &Directive| self.integers(location.operands).collect::<Vec<_>>();
        let mut earlier =
            self.directives[first..end].iter().rev().filter(|each| each.keyword == Keyword::Loc).map(numbers);
        let (mut positions, mut next) = (Vec::new(), earlier.next());
        while let Some([file, line @ (1..), column, rest @ ..]) = next.as_deref().filter(|_| positions.len() < DEEPEST)
        {
            let column = if *column == 0 { String::new() } else { format!(":{column}") };
            positions.extend(self.file_name(*file).map(|file| format!("{file}:{line}{column}")));
            // An earlier `.loc` of the call's position says where that was inlined in turn.
            let call = rest.last_chunk::<3>().map(|call| call.to_vec());
            next = call.map(|call| earlier.find(|other| other.starts_with(&call)).unwrap_or(call));
        }
        positions
    }

    fn file_name(&self, index: u64) -> Option<&str> {
        let mut files = self.items.iter().filter_map(|item| match item.kind {
            super::tree::ItemKind::Directive(index) => Some(&self.directives[index as usize]),
            _ => None,
        });
        let file =
            files.find(|each| each.keyword == Keyword::File && self.integers(each.operands).next() == Some(index))?;
        Some(self.text(self[file.operands].get(1)?.at).trim_matches('"').trim_start_matches("./"))
    }
}
