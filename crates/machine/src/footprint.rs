//! The bytes of global memory that a launch or a copy has touched. Two that nothing orders race if these conflict.

use std::ops::Range;

use ptxgen_ptx::diagnostic::Span;

use crate::exec::Site;
use crate::module::Module;

/// Bytes that one instruction has touched in one way.
#[derive(Clone)]
struct Run {
    bytes: Range<u64>,
    site: Site,
}

/// How bytes are touched. A strong access is atomic or volatile.
#[derive(Clone, Copy)]
struct Manner {
    is_write: bool,
    is_strong: bool,
}

const MANNERS: [Manner; 4] = [
    Manner { is_write: true, is_strong: false },
    Manner { is_write: true, is_strong: true },
    Manner { is_write: false, is_strong: false },
    Manner { is_write: false, is_strong: true },
];

impl Manner {
    /// In [`MANNERS`].
    fn index(self) -> usize {
        2 * usize::from(!self.is_write) + usize::from(self.is_strong)
    }
}

/// What one launch or copy has read and written.
#[derive(Clone, Default)]
pub struct Footprint {
    /// Unless it is that of a copy.
    module: Option<Module>,
    /// For each of [`MANNERS`], by their last words.
    runs: [Vec<Run>; 4],
}

/// One side of a [`Conflict`].
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// Whether it writes, perhaps after reading.
    pub is_write: bool,
    /// The instruction, if it is that of a kernel.
    pub place: Option<Span>,
}

/// A byte that two footprints have touched, and that at least one has written.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    /// Of the byte.
    pub address: u64,
    /// How each has touched it.
    pub touches: [Touch; 2],
}

impl Footprint {
    pub(crate) fn of_module(module: &Module) -> Self {
        Self { module: Some(module.clone()), ..Self::default() }
    }

    /// Adds what a copy reads or writes. The ranges of each of the two must come in rising order.
    pub fn add(&mut self, bytes: Range<u64>, is_write: bool) {
        self.add_at(bytes, is_write, false, Site::NONE);
    }

    #[inline]
    pub(crate) fn add_at(&mut self, bytes: Range<u64>, is_write: bool, is_strong: bool, site: Site) {
        let runs = &mut self.runs[Manner { is_write, is_strong }.index()];
        match runs.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if last.bytes.start <= bytes.start && bytes.end <= last.bytes.end => {}
            Some(last) if last.site == site && last.bytes.end == bytes.start => last.bytes.end = bytes.end,
            _ => runs.push(Run { bytes, site }),
        }
    }

    /// The memory that it takes of the host.
    pub fn size(&self) -> usize {
        self.runs.iter().map(|runs| size_of_val(&runs[..])).sum()
    }

    /// The first conflict, with writes on both sides if there is such a one.
    ///
    /// Two launches that both access some word atomically may order their other accesses through it, as with a lock.
    /// They have no conflict.
    pub fn conflict(&self, other: &Self) -> Option<Conflict> {
        let pairs = MANNERS.iter().flat_map(|&ours| MANNERS.map(|theirs| [ours, theirs]));
        let pairs = pairs.filter(|[ours, theirs]| ours.is_write || theirs.is_write);
        let mut first = None;
        for [ours, theirs] in pairs {
            let Some((one, another)) = overlap(&self.runs[ours.index()], &other.runs[theirs.index()]) else { continue };
            if ours.is_strong && theirs.is_strong {
                return None;
            }
            first.get_or_insert_with(|| Conflict {
                address: one.bytes.start.max(another.bytes.start),
                touches: [self.touch(ours, one), other.touch(theirs, another)],
            });
        }
        first
    }

    fn touch(&self, manner: Manner, run: &Run) -> Touch {
        Touch { is_write: manner.is_write, place: self.module.as_ref().and_then(|module| module.span(run.site)) }
    }
}

/// It skips by bisection, so footprints in different buffers cost little.
fn overlap<'r>(mut ones: &'r [Run], mut others: &'r [Run]) -> Option<(&'r Run, &'r Run)> {
    let from = |runs: &'r [Run], start: u64| {
        let rest = &runs[1..];
        &rest[rest.partition_point(|run| run.bytes.end.next_multiple_of(4) <= start)..]
    };
    loop {
        let (one, other) = (ones.first()?, others.first()?);
        if one.bytes.end <= other.bytes.start {
            ones = from(ones, other.bytes.start);
        } else if other.bytes.end <= one.bytes.start {
            others = from(others, one.bytes.start);
        } else {
            return Some((one, other));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(accesses: &[(Range<u64>, bool, bool)]) -> Footprint {
        let mut footprint = Footprint::default();
        for (bytes, is_write, is_strong) in accesses {
            footprint.add_at(bytes.clone(), *is_write, *is_strong, Site::NONE);
        }
        footprint
    }

    #[test]
    fn only_a_shared_byte_that_is_written_conflicts() {
        let writes = of(&[(0..2, true, false), (8..16, true, false), (64..68, false, false)]);
        let first = |other: Footprint| writes.conflict(&other).map(|conflict| conflict.address);
        assert_eq!(first(of(&[(2..8, true, false), (16..64, true, false), (64..68, false, false)])), None);
        assert_eq!(first(of(&[(2..4, false, false), (12..20, false, false)])), Some(12));
        assert_eq!(first(of(&[(66..67, true, true)])), Some(66));
    }

    #[test]
    fn launches_that_share_an_atomic_word_may_be_ordered_by_it() {
        let locked = of(&[(0..4, true, true), (8..12, true, false)]);
        assert!(locked.conflict(&locked).is_none());
        assert!(locked.conflict(&of(&[(4..8, true, true), (8..12, true, false)])).is_some());
    }
}
