//! Finding symbols in the texts of a job's inputs. A text is indexed only once a finding asks.

use std::cell::OnceCell;
use std::ops::Range;

use super::index::Index;
use super::lexer::tokens;
use crate::diagnostic::{Diagnostic, FileId, Sources, Span};
use crate::files::is_bitcode;

pub(crate) struct Locator<'s> {
    pub(crate) sources: &'s Sources,
    indexes: Vec<OnceCell<Index>>,
}

impl<'s> Locator<'s> {
    pub(crate) fn new(sources: &'s Sources) -> Self {
        Self { sources, indexes: sources.iter().map(|_| OnceCell::new()).collect() }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &'s [u8]> {
        self.sources.iter().map(|(_, source)| source.bytes())
    }

    pub(crate) fn index(&self, file: FileId) -> &Index {
        let text = self.sources.get(file).bytes();
        self.indexes[file.0 as usize].get_or_init(|| if is_bitcode(text) { Index::default() } else { Index::new(text) })
    }

    /// Looks something up in one file's index.
    pub(crate) fn in_file(&self, file: FileId, find: impl Fn(&Index) -> Option<Range<usize>>) -> Option<Span> {
        find(self.index(file)).map(|range| Span::new(file, range))
    }

    /// Looks something up in each file's index, and gives the first place.
    pub(crate) fn in_any_file(&self, find: impl Fn(&Index) -> Option<Range<usize>>) -> Option<Span> {
        self.sources.iter().find_map(|(file, _)| self.in_file(file, &find))
    }

    /// Where a symbol is defined, or else declared.
    pub(crate) fn symbol_named(&self, name: &[u8]) -> Option<Span> {
        let definition = |index: &Index| index.symbol(name).and_then(|(range, defined)| defined.then_some(range));
        self.in_any_file(definition).or_else(|| self.in_any_file(|index| Some(index.symbol(name)?.0))).or_else(|| {
            // Linking tells two internal symbols of one name apart by a number.
            let dot = memchr::memrchr(b'.', name).filter(|&dot| name[dot + 1..].iter().all(u8::is_ascii_digit))?;
            self.in_any_file(|index| Some(index.symbol(&name[..dot])?.0))
        })
    }

    /// The parameters that follow the name of a function.
    pub(crate) fn parameters(&self, name: Option<Span>) -> Vec<Span> {
        let Some(name) = name else { return Vec::new() };
        let start = name.end as usize;
        let mut found = Vec::new();
        let mut depth = 0;
        let mut current = None::<Range<usize>>;
        for token in tokens(&self.sources.get(name.file).bytes()[start..]) {
            let before = depth;
            depth += token.nesting();
            if depth <= 0 || (depth, token.text) == (1, b",") {
                found.extend(current.take().map(|range| Span::new(name.file, start + range.start..start + range.end)));
            } else if before > 0 {
                current.get_or_insert(token.range()).end = token.range().end;
            }
            if depth <= 0 {
                break;
            }
        }
        found
    }

    /// Has a finding without a place, as in bitcode, at least name an input.
    pub(crate) fn name_inputs(&self, finding: Diagnostic) -> Diagnostic {
        if finding.span.is_some() {
            return finding;
        }
        let mut inputs = self.sources.inputs();
        let first = inputs.next().unwrap_or_default();
        finding.with_note(format!(
            "in {first}{}",
            if inputs.next().is_some() { ", or what is linked with it" } else { "" }
        ))
    }
}
