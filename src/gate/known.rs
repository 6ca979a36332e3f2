//! The findings of launches that a configuration and a baseline know.

use std::collections::BTreeSet;

use super::baseline::Accepted;
use super::excuse::Excuse;
use crate::diagnostic::{Diagnostic, Rule};
use crate::driver::{Excuses, Line};

pub(super) struct Known<'a> {
    pub(super) excuses: &'a [Excuse],
    pub(super) accepted: &'a [Accepted],
    /// The new entries, if the baseline is being updated.
    pub(super) recorded: Option<BTreeSet<Accepted>>,
    /// Gives a name of a function as the baseline has it.
    pub(super) stable_name: fn(&str) -> String,
}

impl Excuses for Known<'_> {
    fn may_cover(&self, rule: Rule) -> bool {
        self.recorded.is_some()
            || self.excuses.iter().any(|excuse| excuse.rule == rule)
            || self.accepted.iter().any(|entry| entry.is_of(rule))
    }

    fn needs_lines(&self, rule: Rule) -> bool {
        self.excuses.iter().any(|excuse| excuse.rule == rule && !excuse.places.is_empty())
    }

    fn covers(&mut self, finding: &Diagnostic, places: &[Vec<Line>]) -> bool {
        if self.excuses.iter().any(|excuse| excuse.covers(finding, places)) {
            return true;
        }
        // Where a thread is when the time is up is no site.
        let Some(entry) = Accepted::of(finding).filter(|_| finding.rule != Rule::EndlessKernel) else { return false };
        let entry = entry.renamed(self.stable_name);
        match &mut self.recorded {
            Some(recorded) => {
                recorded.insert(entry);
                true
            }
            None => self.accepted.iter().any(|accepted| accepted.accepts(&entry)),
        }
    }
}
