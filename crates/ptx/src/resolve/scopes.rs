//! The names in scope at one point of a module, with `%r<N>` ranges kept as ranges.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Binding;
use crate::tree::stem;

/// How many ranges of one stem a lookup passes before it gives up, which keeps its time constant.
const MOST_HIDDEN_RANGES: usize = 64;

/// A key of two or three bytes as a rule, for which a loop is quicker than the routines for strings.
#[derive(Eq)]
struct Stem<'a>(&'a str);

impl PartialEq for Stem<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len() && self.0.bytes().zip(other.0.bytes()).all(|(one, other)| one == other)
    }
}

impl Hash for Stem<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.bytes().for_each(|byte| state.write_u8(byte));
    }
}

struct Entry<'a> {
    name: &'a str,
    count: Option<u32>,
    binding: Binding,
    /// The entry of the same name and kind that this one hides.
    hides: Option<u32>,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// Outermost first.
    entries: Vec<Entry<'a>>,
    /// The length of `entries` when each open scope began.
    marks: Vec<usize>,
    singles: FxHashMap<&'a str, u32>,
    ranges: FxHashMap<Stem<'a>, u32>,
    /// Whether a single name has ever been spelt like `%r1`. Compilers declare those as ranges.
    has_numbered_single: bool,
}

impl<'a> Scopes<'a> {
    /// For about that many names.
    pub(super) fn with_room(names: usize) -> Self {
        let singles = FxHashMap::with_capacity_and_hasher(names, FxBuildHasher);
        Self { entries: Vec::with_capacity(names), singles, ..Self::default() }
    }

    pub(super) fn open(&mut self) {
        self.marks.push(self.entries.len());
    }

    pub(super) fn is_at_top(&self) -> bool {
        self.marks.is_empty()
    }

    pub(super) fn close(&mut self) {
        let mark = self.marks.pop().expect("the parser balances blocks");
        for entry in self.entries.drain(mark..).rev() {
            match (entry.count, entry.hides) {
                (Some(_), Some(hidden)) => self.ranges.insert(Stem(entry.name), hidden),
                (Some(_), None) => self.ranges.remove(&Stem(entry.name)),
                (None, Some(hidden)) => self.singles.insert(entry.name, hidden),
                (None, None) => self.singles.remove(entry.name),
            };
        }
    }

    /// Declares `name`, or with a count `name0` and those after it. Returns what the same scope had under that name.
    pub(super) fn declare(&mut self, name: &'a str, count: Option<u32>, binding: Binding) -> Option<Binding> {
        let mark = self.marks.last().map_or(0, |&mark| mark as u32);
        let index = self.entries.len() as u32;
        let (earlier, hides) = match count {
            None => {
                self.has_numbered_single |= is_numbered(name);
                (self.find_entry(name).flatten(), self.singles.insert(name, index))
            }
            Some(count) => {
                let hides = self.ranges.insert(Stem(name), index);
                (hides.max(self.recent_member(name, count)), hides)
            }
        };
        self.entries.push(Entry { name, count, binding, hides });
        earlier.filter(|&index| index >= mark).map(|index| self.entries[index as usize].binding)
    }

    /// A single name among the last declarations that the range would declare again.
    fn recent_member(&self, stem: &str, count: u32) -> Option<u32> {
        if stem.starts_with('%') && !self.has_numbered_single {
            return None;
        }
        let is_member = |entry: &Entry<'_>| {
            let digits = entry.name.strip_prefix(stem).filter(|digits| *digits == "0" || !digits.starts_with('0'));
            entry.count.is_none()
                && digits.and_then(|digits| digits.parse::<u32>().ok()).is_some_and(|number| number < count)
        };
        let mut recent = self.entries.iter().enumerate().rev().take(MOST_HIDDEN_RANGES);
        recent.find(|(_, entry)| is_member(entry)).map(|(index, _)| index as u32)
    }

    /// The innermost declaration of `name`.
    #[inline]
    pub(super) fn find(&self, name: &str) -> Option<Binding> {
        match self.find_entry(name) {
            Some(found) => found.map(|index| self.entries[index as usize].binding),
            None => Some(Binding::Unknown),
        }
    }

    /// `None` if the search gave up.
    #[inline]
    fn find_entry(&self, name: &str) -> Option<Option<u32>> {
        let may_be_single = self.has_numbered_single || !is_numbered(name);
        let single = if may_be_single { self.singles.get(name).copied() } else { None };
        let (stem, digits) = name.split_at(stem(name).len());
        let mut range = if digits.is_empty() { None } else { self.ranges.get(&Stem(stem)).copied() };
        let number =
            digits.bytes().fold(0u32, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        for _ in 0..MOST_HIDDEN_RANGES {
            match range.map(|index| &self.entries[index as usize]) {
                Some(entry) if entry.count <= Some(number) => range = entry.hides,
                _ => return Some(single.max(range)),
            }
        }
        None
    }

    /// The innermost range with this stem.
    pub(super) fn range(&self, stem: &str) -> Option<Binding> {
        self.ranges.get(&Stem(stem)).map(|&index| self.entries[index as usize].binding)
    }

    /// The names that are no ranges, innermost first.
    pub(super) fn single_names(&self) -> impl Iterator<Item = &'a str> {
        self.entries.iter().rev().filter(|entry| entry.count.is_none()).map(|entry| entry.name)
    }
}

fn is_numbered(name: &str) -> bool {
    matches!(name.as_bytes(), [b'%', .., b'0'..=b'9'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_register_hides_a_member_of_a_range_until_its_block_ends() {
        for stem in ["%r", "r", "%"] {
            let hidden = format!("{stem}2");
            let other = format!("{stem}3");
            let mut scopes = Scopes::default();
            scopes.declare(stem, Some(4), Binding::Variable(0));
            scopes.open();
            assert_eq!(scopes.declare(&hidden, None, Binding::Variable(1)), None);
            assert_eq!(scopes.find(&hidden), Some(Binding::Variable(1)));
            assert_eq!(scopes.find(&other), Some(Binding::Variable(0)));
            assert_eq!(scopes.declare(stem, Some(3), Binding::Variable(2)), Some(Binding::Variable(1)));
            scopes.close();
            assert_eq!(scopes.find(&hidden), Some(Binding::Variable(0)));
        }
    }
}
