//! The list that the parser and every check report to. It takes a bounded number of findings.

use super::tree::Extent;
use crate::diagnostic::{Allowed, Diagnostic, FileId, Quota, Rule, Span};

pub(super) struct Findings {
    file: FileId,
    allowed: Allowed,
    list: Quota,
}

impl Findings {
    pub(super) fn new(file: FileId) -> Self {
        Self::under(file, Allowed::default(), Quota::USUAL)
    }

    pub(super) fn under(file: FileId, allowed: Allowed, most: usize) -> Self {
        Self { file, allowed, list: Quota::new(most) }
    }

    /// A list for the same text.
    pub(super) fn empty(&self) -> Self {
        Self { list: self.list.empty(), ..*self }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.list.extend(other.list.finish());
    }

    pub(super) fn span(&self, at: Extent) -> Span {
        Span::new(self.file, at.range())
    }

    pub(super) fn add(&mut self, at: Extent, finding: Diagnostic) {
        self.list.extend([self.allowed.apply(finding).at(self.span(at))]);
    }

    pub(super) fn error(&mut self, rule: Rule, at: Extent, message: impl Into<String>, help: impl Into<String>) {
        self.add(at, Diagnostic::error(rule, message).with_help(help));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether further work is wasted. A flood of warnings alone never hides an error.
    pub(super) fn is_full(&self) -> bool {
        self.list.is_full()
    }

    /// The findings in text order, and last any that says that there are more.
    pub(super) fn finish(self) -> Vec<Diagnostic> {
        let mut list = self.list.finish();
        list.sort_by_key(|finding| (finding.stands_for_more, finding.span.map(|span| span.start)));
        list
    }
}

/// A part of the input in backticks, cut short and made printable.
pub(super) fn quote(text: &str) -> String {
    const LONGEST: usize = 80;
    let mut quoted = String::from("`");
    for (index, character) in text.chars().enumerate() {
        match character {
            _ if index == LONGEST => return quoted + "...`",
            _ if character.is_control() => quoted.extend(character.escape_default()),
            _ => quoted.push(character),
        }
    }
    quoted + "`"
}
