//! Replacements in a text, and the way back from the result.

use std::ops::Range;

struct Edit {
    range: Range<usize>,
    text: Vec<u8>,
    reason: &'static str,
}

#[derive(Default)]
pub(super) struct Edits(Vec<Edit>);

/// The range of each edit after it was made, and before.
pub(super) struct Map(Vec<[Range<usize>; 2]>);

impl Edits {
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<Vec<u8>>, reason: &'static str) {
        self.0.push(Edit { range, text: text.into(), reason });
    }

    pub(super) fn insert(&mut self, at: usize, text: impl Into<Vec<u8>>, reason: &'static str) {
        self.replace(at..at, text, reason);
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn reasons(&self) -> impl Iterator<Item = (&'static str, Range<usize>)> {
        self.0.iter().map(|edit| (edit.reason, edit.range.clone()))
    }

    /// An edit inside what another has replaced is dropped.
    pub(super) fn apply(mut self, text: &[u8]) -> (Vec<u8>, Map) {
        self.0.sort_by_key(|edit| (edit.range.start, !edit.range.is_empty(), std::cmp::Reverse(edit.range.end)));
        let mut out = Vec::with_capacity(text.len());
        let mut map = Vec::new();
        let mut done = 0;
        for edit in self.0 {
            if let Some(between) = text.get(done..edit.range.start) {
                out.extend_from_slice(between);
                done = edit.range.end;
                map.push([out.len()..out.len() + edit.text.len(), edit.range]);
                out.extend(edit.text);
            }
        }
        out.extend_from_slice(&text[done..]);
        (out, Map(map))
    }
}

impl Map {
    pub(super) fn back(&self, range: Range<usize>) -> Range<usize> {
        let last = |is_before: &dyn Fn(usize) -> bool| {
            self.0[..self.0.partition_point(|[new, _]| is_before(new.start))].last()
        };
        let start = last(&|start| start <= range.start).map_or(range.start, |[new, old]| {
            range.start.checked_sub(new.end).map_or(old.start, |beyond| old.end + beyond)
        });
        let end = last(&|start| start < range.end)
            .map_or(range.end, |[new, old]| old.end + range.end.saturating_sub(new.end));
        start..end.max(start)
    }
}
