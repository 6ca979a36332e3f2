//! `invalid-character`: the byte order mark, NUL, and non-ASCII text in comments and strings.

use memchr::memchr;

use super::Checker;
use crate::diagnostic::Rule;
use crate::lexer::{Prose, next_prose};
use crate::target::Cuda;
use crate::tree::Extent;

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let (text, rest) = checker.module.text.split_at(checker.module.end as usize);
    if rest.starts_with('\0') {
        let at = Extent::new(text.len(), text.len() + 1);
        let refuses = |cuda: Cuda| !cuda.release().nul_ends_input;
        let help = "remove it: a release that takes it reads nothing after it";
        checker.refuse(Rule::InvalidCharacter, at, refuses, "the NUL character `\\0`", help);
    }
    if memchr(0, text.as_bytes()).is_some() {
        nul_in_prose(checker, text);
    }
    if text.is_ascii() {
        return;
    }
    if text.starts_with('\u{feff}') {
        let message = "the file begins with a byte order mark, `U+FEFF`";
        checker.findings.error(Rule::InvalidCharacter, Extent::new(0, 3), message, "save the file as plain ASCII");
    }
    let mut from = 0;
    while let Some((prose, range)) = next_prose(text.as_bytes(), from).filter(|_| !checker.findings.is_full()) {
        from = range.end;
        let Some((offset, character)) = text[range.clone()].char_indices().find(|(_, each)| !each.is_ascii()) else {
            continue;
        };
        let at = Extent::new(range.start + offset, range.start + offset + character.len_utf8());
        let (place, help, refuses): (_, _, fn(Cuda) -> bool) = match prose {
            Prose::Comment => ("comment", "write the comment in ASCII", |cuda| !cuda.release().non_ascii_in_comments),
            Prose::String => {
                ("string", "write each byte in octal, as in `\\303\\251`", |cuda| !cuda.release().non_ascii_in_strings)
            }
        };
        let subject = format!("the non-ASCII character `{}` in a {place}", character.escape_debug());
        checker.refuse(Rule::InvalidCharacter, at, refuses, &subject, help);
    }
}

/// No release finds the end of a comment that holds one.
fn nul_in_prose(checker: &mut Checker<'_, '_>, text: &str) {
    let mut from = 0;
    while let Some((prose, range)) = next_prose(text.as_bytes(), from).filter(|_| !checker.findings.is_full()) {
        from = range.end;
        let Some(offset) = memchr(0, text[range.clone()].as_bytes()) else { continue };
        let at = Extent::new(range.start + offset, range.start + offset + 1);
        let place = if prose == Prose::Comment { "comment" } else { "string" };
        let refuses = |cuda: Cuda| prose == Prose::Comment || !cuda.release().nul_ends_input;
        let subject = format!("the NUL character `\\0` in a {place}");
        checker.refuse(Rule::InvalidCharacter, at, refuses, &subject, "remove it");
    }
}
