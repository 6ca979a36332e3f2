//! The list that the parser and every check report to. It takes a bounded number of findings.

use super::limits;
use super::tree::Extent;
use crate::diagnostic::{Allowed, Diagnostic, FileId, Rule, Severity, Span};

pub(super) struct Findings {
    file: FileId,
    pub(super) allowed: Allowed,
    list: Vec<Diagnostic>,
    /// The gravest finding that came after the list was full.
    dropped: Option<(Severity, Rule)>,
}

impl Findings {
    pub(super) fn new(file: FileId) -> Self {
        Self { file, allowed: Allowed::default(), list: Vec::new(), dropped: None }
    }

    /// A list for the same text.
    pub(super) fn empty(&self) -> Self {
        Self { allowed: self.allowed, ..Self::new(self.file) }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.dropped = self.dropped.max(other.dropped);
        other.list.into_iter().for_each(|finding| self.push(finding));
    }

    pub(super) fn span(&self, at: Extent) -> Span {
        Span::new(self.file, at.range())
    }

    pub(super) fn add(&mut self, at: Extent, finding: Diagnostic) {
        self.push(self.allowed.apply(finding).at(self.span(at)));
    }

    fn push(&mut self, finding: Diagnostic) {
        if self.list.len() < limits::FINDINGS {
            self.list.push(finding);
        } else {
            self.dropped = self.dropped.max(Some((finding.severity, finding.rule)));
        }
    }

    pub(super) fn error(&mut self, rule: Rule, at: Extent, message: impl Into<String>, help: impl Into<String>) {
        self.add(at, Diagnostic::error(rule, message).with_help(help));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether further work is wasted. A flood of warnings alone never hides an error.
    pub(super) fn is_full(&self) -> bool {
        matches!(self.dropped, Some((Severity::Error, _)))
    }

    /// The findings in text order, and last the word that there are more.
    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|finding| finding.span.map(|span| span.start));
        if let Some((severity, rule)) = self.dropped {
            let message = format!("the file has more than {} findings; the rest are not shown", limits::FINDINGS);
            self.list.push(Diagnostic::new(severity, rule, message).with_help("mend these, then check again"));
        }
        self.list
    }
}

/// A piece of the input in backticks, cut short and made printable.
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
