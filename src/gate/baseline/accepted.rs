//! A finding as a baseline stores it, and matching those with the findings of a run.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Fact, Facts, Rule, Severity};

/// It accepts one finding of its rule that has its symbol and all its facts. What it leaves out may be anything.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::gate) struct Accepted {
    /// By its name, so that the baseline of a later release still opens.
    pub(super) rule: String,
    pub(super) severity: AcceptedSeverity,
    pub(super) symbol: Option<String>,
    #[serde(default)]
    pub(super) facts: Facts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum AcceptedSeverity {
    Warning,
    Error,
}

/// What an entry states, without the values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    severity: AcceptedSeverity,
    has_symbol: bool,
    facts: Vec<Fact>,
}

impl Accepted {
    /// `None` for a note, which fails nothing. Also for a crash, a limit and the word that there are more findings,
    /// since each of those may hide any fault.
    pub(in crate::gate) fn of(finding: &Diagnostic) -> Option<Self> {
        if finding.severity == Severity::Note || finding.is_unexplained() || finding.stands_for_more {
            return None;
        }
        Some(Self {
            rule: finding.rule.name().to_owned(),
            severity: if finding.is_error() { AcceptedSeverity::Error } else { AcceptedSeverity::Warning },
            symbol: finding.symbol.clone(),
            facts: finding.facts.clone(),
        })
    }

    /// With other names for its function, and for those that its sites start with.
    pub(in crate::gate) fn renamed(mut self, rename: fn(&str) -> String) -> Self {
        self.symbol.iter_mut().chain(self.facts.values_mut()).for_each(|name| *name = rename(name));
        self
    }

    pub(in crate::gate) fn is_of(&self, rule: Rule) -> bool {
        self.rule == rule.name()
    }

    /// Whether it fits the finding that has this entry.
    pub(in crate::gate) fn accepts(&self, finding: &Self) -> bool {
        finding.in_shape(&self.shape()).as_ref() == Some(self)
    }

    fn shape(&self) -> Shape {
        Shape {
            severity: self.severity,
            has_symbol: self.symbol.is_some(),
            facts: self.facts.keys().copied().collect(),
        }
    }

    /// The entry of this shape that would accept it, if there can be one. An accepted error may have become a warning.
    fn in_shape(&self, shape: &Shape) -> Option<Self> {
        if self.severity > shape.severity {
            return None;
        }
        Some(Self {
            rule: self.rule.clone(),
            severity: shape.severity,
            symbol: if shape.has_symbol { Some(self.symbol.clone()?) } else { None },
            facts: shape
                .facts
                .iter()
                .map(|&fact| Some((fact, self.facts.get(&fact)?.clone())))
                .collect::<Option<_>>()?,
        })
    }
}

/// Removes one finding for each entry that accepts one, and returns how many have gone.
pub(in crate::gate) fn remove_accepted(entries: &[Accepted], findings: &mut Vec<Diagnostic>) -> usize {
    let mut groups = FxHashMap::default();
    let mut matching = Matching::default();
    for entry in entries {
        let group = *groups.entry(entry).or_insert(matching.groups.len());
        matching.groups.resize_with(groups.len(), Group::default);
        matching.groups[group].size += 1;
    }
    let shapes: BTreeSet<_> = entries.iter().map(Accepted::shape).collect();
    for finding in findings.iter().map(Accepted::of) {
        let fitting = shapes.iter().filter_map(|shape| groups.get(&finding.as_ref()?.in_shape(shape)?).copied());
        matching.candidates.push(fitting.collect());
    }

    // Errors go first, so that a new warning cannot take the entry of an accepted error.
    let mut order = Vec::from_iter(0..findings.len());
    order.sort_by_key(|&finding| Reverse(findings[finding].severity));
    let accepted: FxHashSet<_> = order.into_iter().filter(|&finding| matching.add(finding)).collect();
    let mut numbers = 0..;
    findings.retain(|_| numbers.next().is_some_and(|finding| !accepted.contains(&finding)));
    accepted.len()
}

/// A maximum bipartite matching of findings and entries. An entry that leaves facts out can fit several different
/// findings, so the first that fits is not always the right one.
#[derive(Default)]
struct Matching {
    groups: Vec<Group>,
    /// For each finding, the groups that would accept it.
    candidates: Vec<Vec<usize>>,
    /// The groups that a search has found no way to make room in. No later search can either.
    exhausted: FxHashSet<usize>,
}

/// Entries that are equal.
#[derive(Default)]
struct Group {
    size: usize,
    findings: Vec<usize>,
}

impl Matching {
    /// Finds an entry for a finding by a breadth-first search for an augmenting path. Returns whether there is one.
    fn add(&mut self, finding: usize) -> bool {
        // For each group that is reached: the group, and the position in it, of the finding that could move there.
        let mut reached = FxHashMap::<usize, Option<(usize, usize)>>::default();
        let mut queue = VecDeque::from([(finding, None)]);
        while let Some((mover, from)) = queue.pop_front() {
            for &group in &self.candidates[mover] {
                if self.exhausted.contains(&group) || reached.contains_key(&group) {
                    continue;
                }
                reached.insert(group, from);
                let Group { size, findings } = &mut self.groups[group];
                if findings.len() < *size {
                    findings.push(mover);
                    // Each finding on the path takes the position that the next has left.
                    let mut vacated = from;
                    while let Some((group, position)) = vacated {
                        vacated = reached[&group];
                        self.groups[group].findings[position] =
                            vacated.map_or(finding, |(group, position)| self.groups[group].findings[position]);
                    }
                    return true;
                }
                queue.extend(findings.iter().enumerate().map(|(position, &other)| (other, Some((group, position)))));
            }
        }
        self.exhausted.extend(reached.into_keys());
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(function: &str, callee: &str) -> Diagnostic {
        Diagnostic::error(Rule::UndefinedSymbol, "one wording").with_symbol(function).with_fact(Fact::Subject, callee)
    }

    fn left_by(accepted: &[Diagnostic], mut findings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        remove_accepted(&Vec::from_iter(accepted.iter().filter_map(Accepted::of)), &mut findings);
        findings
    }

    #[test]
    fn the_wording_does_not_count() {
        let reworded = Diagnostic { message: "another wording".to_owned(), ..call("f", "a") }.with_note("a note");
        assert_eq!(left_by(&[call("f", "a")], vec![reworded]), []);
    }

    #[test]
    fn another_rule_symbol_or_fact_is_new_and_so_is_a_repeat() {
        let other_rule = Diagnostic { rule: Rule::InvalidCall, ..call("f", "a") };
        let new = vec![other_rule, call("g", "a"), call("f", "b")];
        assert_eq!(left_by(&[call("f", "a")], new.clone()), new);
        assert_eq!(left_by(&[call("f", "a")], vec![call("f", "a"); 2]), [call("f", "a")]);
    }

    #[test]
    fn an_error_may_become_a_warning_but_not_the_reverse() {
        let warning = Diagnostic { severity: Severity::Warning, ..call("f", "a") };
        assert_eq!(left_by(&[call("f", "a")], vec![warning.clone()]), []);
        assert_eq!(left_by(&[warning], vec![call("f", "a")]), [call("f", "a")]);
    }

    #[test]
    fn a_vague_entry_leaves_a_precise_one_its_finding() {
        let vague = Diagnostic::error(Rule::UndefinedSymbol, "");
        assert_eq!(left_by(&[vague, call("f", "a")], vec![call("f", "a"), call("f", "b")]), []);
    }

    #[test]
    fn entries_that_overlap_accept_all_that_they_can_in_any_order() {
        let any_in_f = Diagnostic::error(Rule::UndefinedSymbol, "").with_symbol("f");
        let any_of_a = Diagnostic::error(Rule::UndefinedSymbol, "").with_fact(Fact::Subject, "a");
        let entries = [any_in_f, any_of_a];
        for other in [call("f", "b"), call("g", "a")] {
            assert_eq!(left_by(&entries, vec![call("f", "a"), other.clone()]), []);
            assert_eq!(left_by(&entries, vec![other.clone(), call("f", "a")]), []);
            assert_eq!(left_by(&entries, vec![call("f", "a"), other.clone(), other.clone()]), [other]);
        }
    }
}
