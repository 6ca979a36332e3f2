//! What the IR promises of its accesses: `noalias`, `readonly` and their like, `!tbaa`, and scopes.
//!
//! Each restriction in force has a bit among the marks, which the pointers that are based on its parameters carry.

use rustc_hash::FxHashMap;

use crate::machine::Space;
use crate::machine::guest::Location;
use crate::verify::program::{AccessTags, Permissions, Program, Restriction};
use crate::verify::scalar::Marks;

/// Records are kept for words of this many bytes.
const WORD: u64 = 8;

/// The owner of a word, and its address over [`WORD`].
type Word = (u64, u64);

pub(super) struct Access {
    pub(super) at: Location,
    pub(super) bytes: u64,
    pub(super) is_write: bool,
    /// Those of its pointer.
    pub(super) marks: Marks,
    pub(super) time: u32,
}

impl Access {
    /// Each word that it touches, with a bit for each byte there.
    fn words(&self) -> impl Iterator<Item = (Word, u8)> {
        let Location { owner, address, .. } = self.at;
        let end = address + self.bytes;
        (address / WORD..end.div_ceil(WORD)).map(move |word| {
            let below = |address: u64| ((1u32 << address.saturating_sub(word * WORD).min(WORD)) - 1) as u8;
            ((owner, word), below(end) & !below(address))
        })
    }
}

/// The bytes of a word that have been accessed.
#[derive(Clone, Copy, Default)]
struct Touched {
    written: u8,
    /// Through the `noalias` parameter, and otherwise.
    through_parameter: u8,
    otherwise: u8,
}

/// All accesses while one `noalias` is in force.
#[derive(Default)]
pub(super) struct NoaliasRecords(FxHashMap<Word, Touched>);

impl NoaliasRecords {
    /// Returns whether the promise is broken.
    fn add(&mut self, access: &Access, is_based: bool) -> bool {
        let mut is_broken = false;
        for (word, bytes) in access.words() {
            let touched = self.0.entry(word).or_default();
            touched.written |= if access.is_write { bytes } else { 0 };
            *(if is_based { &mut touched.through_parameter } else { &mut touched.otherwise }) |= bytes;
            is_broken |= touched.written & touched.through_parameter & touched.otherwise != 0;
        }
        is_broken
    }
}

/// A restriction of a call that has not returned.
struct InForce<'p> {
    restriction: &'p Restriction,
    mark: Marks,
    /// The number of frames, the top of the stack and the time when the call began.
    depth: usize,
    stack: u64,
    since: u32,
    records: NoaliasRecords,
}

/// The last accesses to a word that have the same tags.
struct Tagged {
    tags: u32,
    is_write: bool,
    bytes: u8,
    time: u32,
}

/// What one thread has promised, and done since.
#[derive(Default)]
pub(in crate::verify) struct ThreadAliasing<'p> {
    in_force: Vec<InForce<'p>>,
    tagged: FxHashMap<Word, Vec<Tagged>>,
    /// When each scope was last declared.
    declared: FxHashMap<u64, u32>,
    /// When the life of each local variable has last begun, by its address.
    begun: FxHashMap<u64, u32>,
}

impl<'p> ThreadAliasing<'p> {
    /// Returns the mark for its parameters. There is none if too many are in force, and then it is not checked.
    pub(super) fn enforce(&mut self, restriction: &'p Restriction, depth: usize, stack: u64, since: u32) -> Marks {
        let bit = Marks::BASED_ON.bits().trailing_zeros() + self.in_force.len() as u32;
        let Some(mark) = 1u32.checked_shl(bit).map(Marks::from_bits_retain) else { return Marks::empty() };
        self.in_force.push(InForce { restriction, mark, depth, stack, since, records: NoaliasRecords::default() });
        mark
    }

    /// Ends those of the call at this depth, and returns their marks.
    pub(in crate::verify) fn lift(&mut self, depth: usize) -> Marks {
        let first = self.in_force.partition_point(|each| each.depth < depth);
        self.in_force.drain(first..).map(|each| each.mark).collect()
    }

    /// The marks that a pointer cannot have if it was stored at this time. They were those of earlier calls.
    pub(super) fn stale_marks(&self, stored_at: u32) -> Marks {
        let held: Marks = self.in_force.iter().filter(|each| each.since < stored_at).map(|each| each.mark).collect();
        Marks::BASED_ON - held
    }

    pub(super) fn declare(&mut self, scopes: &[u64], time: u32) {
        self.declared.extend(scopes.iter().map(|&scope| (scope, time)));
    }

    pub(super) fn begin_life(&mut self, at: Location, time: u32) {
        if !self.tagged.is_empty() {
            self.begun.insert(at.start, time);
        }
    }

    /// No access moves past a barrier, so memory may change its type there.
    pub(in crate::verify) fn forget_tags(&mut self) {
        self.tagged.clear();
    }

    /// The promise that an access breaks, if any. Those of the kernel's `noalias` span all threads, and are checked only
    /// with records for that.
    pub(super) fn check_restrictions(
        &mut self,
        access: &Access,
        mut of_kernel: Option<&mut Vec<NoaliasRecords>>,
        has_been_stored: impl Fn() -> bool,
    ) -> Option<&'static str> {
        for (index, each) in self.in_force.iter_mut().enumerate() {
            if access.at.space == Space::Local && access.at.start >= each.stack {
                continue;
            }
            let is_based = access.marks.intersects(each.mark);
            let allowed = if is_based { each.restriction.through_parameters } else { each.restriction.otherwise };
            if access.is_write && !allowed.contains(Permissions::WRITE) {
                return Some("it writes where `readonly`, `readnone` or `memory` says that it does not");
            }
            if !access.is_write && !allowed.contains(Permissions::READ) && has_been_stored() {
                return Some("it reads where `writeonly`, `readnone` or `memory` says that it does not");
            }
            let records = match &mut of_kernel {
                _ if !each.restriction.is_noalias => continue,
                _ if each.depth > 0 => &mut each.records,
                Some(all) => {
                    all.resize_with(all.len().max(index + 1), NoaliasRecords::default);
                    &mut all[index]
                }
                None => continue,
            };
            if records.add(access, is_based) {
                return Some("it reaches memory that is written both through a `noalias` parameter and otherwise");
            }
        }
        None
    }

    /// The same for an access with these tags.
    pub(super) fn check_tags(&mut self, program: &Program, access: &Access, tags: u32) -> Option<&'static str> {
        let own = &program.access_tags[tags as usize];
        let disjoint_types = own.type_tag.map_or(&[][..], |tag| &program.disjoint_types[tag as usize]);
        if disjoint_types.is_empty() && own.scopes.is_empty() && own.noalias.is_empty() {
            return None;
        }
        let is_local = access.at.space == Space::Local;
        let begun = self.begun.get(&access.at.start).filter(|_| is_local).copied().unwrap_or(0);
        let mut broken = None;
        for (word, bytes) in access.words() {
            let records = self.tagged.entry(word).or_default();
            records.retain(|record| record.time > begun);
            for record in
                records.iter().filter(|record| record.bytes & bytes != 0 && (record.is_write || access.is_write))
            {
                let other = &program.access_tags[record.tags as usize];
                let is_in_scope = |scope: u64| self.declared.get(&scope).is_none_or(|&time| time < record.time);
                if other.type_tag.is_some_and(|tag| disjoint_types.contains(&tag)) {
                    broken = Some("two accesses overlap, though their `!tbaa` says that they do not");
                } else if excludes(own, other, is_in_scope) || excludes(other, own, is_in_scope) {
                    broken = Some("two accesses overlap, though `!alias.scope` and `!noalias` say that they do not");
                }
            }
            let is_same =
                |record: &Tagged| record.tags == tags && record.is_write == access.is_write && record.bytes == bytes;
            records.retain(|record| !is_same(record));
            records.push(Tagged { tags, is_write: access.is_write, bytes, time: access.time });
        }
        broken
    }
}

/// Whether, in some domain, the `!noalias` of one access has all scopes of the other.
fn excludes(one: &AccessTags, other: &AccessTags, is_in_scope: impl Fn(u64) -> bool) -> bool {
    other.scopes.iter().any(|first| {
        let mut in_domain = other.scopes.iter().filter(|each| each.domain == first.domain);
        in_domain.all(|each| one.noalias.contains(each) && is_in_scope(each.scope))
    })
}
