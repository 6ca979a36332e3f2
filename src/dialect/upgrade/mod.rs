//! Upgrades the IR text of other LLVM releases to text that the built-in one parses. `docs/old-ir.md` lists what changes.
//!
//! Each pass edits tokens in place, and remembers its edits, so that a place in the result has one in the user's text.
//! What no pass knows is left for LLVM's parser to name.

mod constants;
mod debug;
mod edits;
mod keywords;
mod literals;
mod paste;
mod pointers;
mod statements;
mod stream;

use std::ops::Range;

use memchr::memmem;

use edits::{Edits, Map};
use stream::Stream;

/// The one change that loses information.
pub(crate) const DEBUG_INFO: &str = "debug information";

pub(crate) struct Upgraded {
    pub(crate) text: Vec<u8>,
    /// What was changed, each with where it first was in the user's text.
    pub(crate) changes: Vec<(&'static str, Range<usize>)>,
    maps: Vec<Map>,
}

/// Whether a text may be old in a way that LLVM's parser would misread, and not refuse. The signs are a typed function
/// pointer, a memory operand of assembly, `ldg` with its alignment as metadata, and a `target` line that comes late.
pub(crate) fn may_be_misread(text: &[u8]) -> bool {
    let is_late = |target: usize| {
        ["\ndefine ", "\ndeclare ", "\n@", "\n%"]
            .iter()
            .any(|start| memmem::find(&text[..target], start.as_bytes()).is_some())
    };
    [")*", "*m", "), !align !"].iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
        || memmem::find_iter(text, b"\ntarget ").take(2).any(is_late)
}

/// Without `drops_debug_info`, only what is plainly in a retired format is dropped.
pub(crate) fn upgrade(text: &[u8], drops_debug_info: bool) -> Upgraded {
    let mut upgraded = Upgraded { text: text.to_vec(), changes: Vec::new(), maps: Vec::new() };
    upgraded.apply(paste::clean(text));
    upgraded.pass(|stream, edits| {
        if drops_debug_info || debug::is_retired(stream) {
            debug::remove(stream, edits);
        }
    });
    upgraded.pass(|stream, edits| {
        for pass in [pointers::upgrade, statements::upgrade, keywords::upgrade, literals::upgrade] {
            pass(stream, edits);
        }
    });
    // These move text that the passes above have edited.
    upgraded.pass(statements::move_personalities);
    upgraded.pass(constants::hoist);
    upgraded
}

impl Upgraded {
    fn pass(&mut self, pass: impl FnOnce(&Stream<'_>, &mut Edits)) {
        let mut edits = Edits::default();
        pass(&Stream::new(&self.text), &mut edits);
        self.apply(edits);
    }

    fn apply(&mut self, edits: Edits) {
        for (change, range) in edits.reasons() {
            if self.changes.iter().all(|(known, _)| *known != change) {
                self.changes.push((change, self.original(range)));
            }
        }
        if edits.len() != 0 {
            let (text, map) = edits.apply(&self.text);
            self.text = text;
            self.maps.push(map);
        }
    }

    /// The user's text that a range of the result stands for.
    pub(crate) fn original(&self, range: Range<usize>) -> Range<usize> {
        self.maps.iter().rev().fold(range, |range, map| map.back(range))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_in_the_result_leads_back_to_the_users_text() {
        let text = "> define void @f(i32*\u{a0}%p) {\n>   %v = load i32* %p\n>   bad\n> }\n";
        let upgraded = upgrade(text.as_bytes(), false);
        let start = memmem::find(&upgraded.text, b"bad").unwrap();
        assert_eq!(&text[upgraded.original(start..start + 3)], "bad");
        assert!(memmem::find(&upgraded.text, b"load i32, i32* %p").is_some());
    }

    #[test]
    fn no_damaged_text_makes_it_panic() {
        let text = include_bytes!("../../../tests/cli/upgrade/llvm-3.0.ll");
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut damaged = text.to_vec();
            for _ in 0..4 {
                let start = random.usize(..damaged.len());
                damaged.drain(start..(start + random.usize(..30)).min(damaged.len()));
            }
            damaged.truncate(random.usize(..damaged.len() * 2));
            let upgraded = upgrade(&damaged, random.bool());
            assert!(upgraded.original(0..upgraded.text.len()).end <= damaged.len());
        }
    }
}
