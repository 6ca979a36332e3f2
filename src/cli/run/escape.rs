//! Keeps what a kernel prints from driving a terminal or a CI log. All other text passes as it is.
//!
//! The text comes in chunks, which may end in the middle of a character or of a command.

use std::fmt::Write;

#[derive(Default)]
pub(super) struct Escaper {
    /// The start of a character, or a carriage return that a line feed may follow.
    pending: Vec<u8>,
    line: Line,
    hashes: Hashes,
}

/// `::` at the start of a line begins a command of GitHub Actions.
#[derive(Clone, Copy, Default, PartialEq)]
enum Line {
    #[default]
    Blank,
    Colon,
    Other,
}

/// `##[` anywhere begins one too, as do `##vso[` and `##teamcity[` in other services.
#[derive(Clone, Copy, Default, PartialEq)]
enum Hashes {
    #[default]
    None,
    One,
    Two,
    TwoAndWord,
}

impl Escaper {
    /// The next chunk as it is to be shown.
    pub(super) fn feed(&mut self, bytes: &[u8]) -> String {
        let mut bytes = [&self.pending[..], bytes].concat();
        let is_unfinished = |end: &[u8]| {
            end == b"\r"
                || str::from_utf8(end).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let unfinished = (bytes.len().saturating_sub(3)..bytes.len()).find(|&start| is_unfinished(&bytes[start..]));
        self.pending = bytes.split_off(unfinished.unwrap_or(bytes.len()));
        self.escape(&bytes)
    }

    /// What is left after the last chunk.
    pub(super) fn finish(&mut self) -> String {
        let pending = std::mem::take(&mut self.pending);
        self.escape(&pending)
    }

    fn escape(&mut self, bytes: &[u8]) -> String {
        let mut shown = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            let text = chunk.valid();
            for (index, character) in text.char_indices() {
                let is_layout = matches!(character, '\n' | '\t') || text[index..].starts_with("\r\n");
                if self.begins_command(character) {
                    shown.push('\\');
                }
                match character.is_control() && !is_layout {
                    true => shown.extend(character.escape_default()),
                    false => shown.push(character),
                }
            }
            for byte in chunk.invalid() {
                let _ = write!(shown, "\\x{byte:02x}");
            }
        }
        shown
    }

    /// Takes the next character, and returns whether it completes the start of a command.
    fn begins_command(&mut self, character: char) -> bool {
        let completes = match character {
            ':' => self.line == Line::Colon,
            '[' => matches!(self.hashes, Hashes::Two | Hashes::TwoAndWord),
            _ => false,
        };
        self.line = match (self.line, character) {
            (_, '\n') => Line::Blank,
            (Line::Blank, ':') => Line::Colon,
            (Line::Blank, _) if character.is_whitespace() => Line::Blank,
            _ => Line::Other,
        };
        self.hashes = match (self.hashes, character) {
            (Hashes::One | Hashes::Two, '#') => Hashes::Two,
            (_, '#') => Hashes::One,
            (Hashes::Two | Hashes::TwoAndWord, _) if character.is_ascii_alphabetic() => Hashes::TwoAndWord,
            _ => Hashes::None,
        };
        completes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_same_however_the_text_is_divided() {
        let cases: [(&[u8], &str); 7] = [
            ("a\tµs 😀 std::x #1 ## [2]\r\n".as_bytes(), "a\tµs 😀 std::x #1 ## [2]\r\n"),
            (b"\x1b[2J\x07\x08", r"\u{1b}[2J\u{7}\u{8}"),
            (b"\xc2\x9b2J\x9b\xe2\x82", r"\u{9b}2J\x9b\xe2\x82"),
            (b"::error::a\n \t::stop-commands::b", ":\\:error::a\n \t:\\:stop-commands::b"),
            (b"a\r::error::b\r", r"a\r::error::b\r"),
            (b"a ###[error]b", r"a ###\[error]b"),
            (b"##vso[task.complete]", r"##vso\[task.complete]"),
        ];
        for (text, wanted) in cases {
            for size in 1..=text.len() {
                let mut escaper = Escaper::default();
                let shown: String = text.chunks(size).map(|chunk| escaper.feed(chunk)).collect();
                assert_eq!(shown + &escaper.finish(), wanted, "in chunks of {size}");
            }
        }
    }
}
