//! A list of findings that stays small. Each rule has its own share, so a flood of one hides no other.

use std::collections::BTreeMap;

use super::{Diagnostic, Rule, Severity};

pub struct Quota {
    most: usize,
    counts: BTreeMap<(Rule, Severity), usize>,
    list: Vec<Diagnostic>,
    has_dropped_error: bool,
}

impl Quota {
    /// How many findings of one rule are kept.
    pub const USUAL: usize = 1000;
    /// The same where a baseline removes the accepted ones.
    pub const UNDER_BASELINE: usize = 20_000;

    pub fn new(most: usize) -> Self {
        Self { most, counts: BTreeMap::new(), list: Vec::new(), has_dropped_error: false }
    }

    /// Another list with the same bound.
    pub fn empty(&self) -> Self {
        Self::new(self.most)
    }

    /// `locate` runs only for a finding that is kept.
    pub fn add(&mut self, finding: Diagnostic, locate: impl FnOnce(Diagnostic) -> Diagnostic) {
        let count = self.counts.entry((finding.rule, finding.severity)).or_default();
        *count += 1;
        if *count > self.most || finding.stands_for_more {
            *count = self.most + 1;
            self.has_dropped_error |= finding.is_error();
        } else {
            self.list.push(locate(finding));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Whether further work is wasted.
    pub fn is_full(&self) -> bool {
        self.has_dropped_error
    }

    /// The findings, and then one for each rule that has made more.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        for ((rule, severity), _) in self.counts.into_iter().filter(|&(_, count)| count > self.most) {
            let message = format!("there are more than {} of these; the rest are not shown", self.most);
            let finding = Diagnostic::new(severity, rule, message).with_help("fix these, then check again");
            self.list.push(Diagnostic { stands_for_more: true, ..finding });
        }
        self.list
    }
}

impl Extend<Diagnostic> for Quota {
    fn extend<T: IntoIterator<Item = Diagnostic>>(&mut self, findings: T) {
        findings.into_iter().for_each(|finding| self.add(finding, |finding| finding));
    }
}
