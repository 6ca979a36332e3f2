//! Splits PTX text into tokens, on demand and without allocating.
//!
//! Any text can be split: what is no PTX becomes [`Kind::Invalid`]. Tokens begin and end on character boundaries.

use memchr::{memchr, memchr2, memmem};

use super::extent::Extent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A name or an opcode. Non-ASCII characters count as letters, so that a rule can refuse the name as a whole.
    Word,
    /// A directive, type, modifier or selector: `.reg`, `.shared::cta`, `.2d`.
    Dotted,
    /// Anything that starts as a number does; its value is read later.
    Number,
    /// Text in quotes. ptxas knows no escapes: the next quote ends it.
    String,
    /// One punctuation character.
    Mark(u8),
    /// An operator of two characters, such as `<<`.
    Operator,
    /// A whole `@@DWARF` line.
    Dwarf,
    /// A stray character, or a comment or string that never ends.
    Invalid,
    /// The end of the text, or a NUL.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) at: Extent,
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < table.len() {
        let byte = index as u8;
        table[index] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
        index += 1;
    }
    table
};

fn in_word(byte: u8) -> bool {
    IN_WORD[usize::from(byte)]
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, position: u32) -> Self {
        Self { bytes: text.as_bytes(), position: position as usize }
    }

    #[inline]
    fn byte(&self, index: usize) -> u8 {
        self.bytes.get(index).copied().unwrap_or(0)
    }

    #[inline]
    fn skip(&self, mut index: usize, test: impl Fn(u8) -> bool) -> usize {
        while test(self.byte(index)) {
            index += 1;
        }
        index
    }

    fn line_end(&self, index: usize) -> usize {
        memchr(b'\n', &self.bytes[index..]).map_or(self.bytes.len(), |length| index + length)
    }

    #[inline]
    pub(super) fn next(&mut self) -> Token {
        // Registers and the commas between them are most of any text, and need no jump through a table.
        let start = self.skip(self.position, |byte| matches!(byte, b' ' | b'\t' | b'\n'));
        let (kind, end) = match self.byte(start) {
            b'%' if in_word(self.byte(start + 1)) => (Kind::Word, self.skip(start + 2, in_word)),
            mark @ (b',' | b';') => (Kind::Mark(mark), start + 1),
            _ => return self.any_token(start),
        };
        self.position = end;
        Token { kind, at: Extent::new(start, end) }
    }

    #[inline(never)]
    fn any_token(&mut self, mut start: usize) -> Token {
        let (kind, end) = loop {
            let byte = self.byte(start);
            break match byte {
                // The last is Ctrl-Z, with which DOS ended a text.
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' | b'\x1a' => {
                    start += 1;
                    continue;
                }
                b',' | b';' | b'[' | b']' | b'(' | b')' | b'{' | b'}' | b'+' | b'-' => (Kind::Mark(byte), start + 1),
                b'%' if in_word(self.byte(start + 1)) => (Kind::Word, self.skip(start + 2, in_word)),
                b'0'..=b'9' => (Kind::Number, self.number_end(start)),
                b'.' => self.after_dot(start),
                _ if in_word(byte) => (Kind::Word, self.skip(start + 1, in_word)),
                _ => match self.comment_end(start) {
                    Some(end) => {
                        start = end;
                        continue;
                    }
                    None => self.rare(start),
                },
            };
        };
        self.position = end;
        Token { kind, at: Extent::new(start, end) }
    }

    /// Takes the modifiers that directly follow the last token, and returns where they end.
    #[inline]
    pub(super) fn take_modifiers(&mut self) -> u32 {
        while self.byte(self.position) == b'.' && in_word(self.byte(self.position + 1)) {
            self.position = self.dotted_end(self.position);
        }
        self.position as u32
    }

    #[inline]
    fn dotted_end(&self, start: usize) -> usize {
        let mut end = self.skip(start + 1, in_word);
        while self.byte(end) == b':' && self.byte(end + 1) == b':' && in_word(self.byte(end + 2)) {
            end = self.skip(end + 2, in_word);
            // The ratio of `.sp::2:4`.
            if self.byte(end - 1).is_ascii_digit() && self.byte(end) == b':' && self.byte(end + 1).is_ascii_digit() {
                end = self.skip(end + 1, in_word);
            }
        }
        end
    }

    /// `.5` and `.5e3` are numbers, while `.2d` and `.16x64b` are modifiers.
    fn after_dot(&self, start: usize) -> (Kind, usize) {
        let first = self.byte(start + 1);
        if first.is_ascii_digit() {
            let end = self.decimal_end(start);
            if !in_word(self.byte(end)) {
                return (Kind::Number, end);
            }
        }
        if in_word(first) { (Kind::Dotted, self.dotted_end(start)) } else { (Kind::Invalid, start + 1) }
    }

    fn number_end(&self, start: usize) -> usize {
        self.skip(self.decimal_end(start), in_word)
    }

    fn decimal_end(&self, start: usize) -> usize {
        let digits = |index| self.skip(index, |byte| byte.is_ascii_digit());
        let mut end = digits(start);
        if self.byte(end) == b'.' {
            end = digits(end + 1);
        }
        if matches!(self.byte(end), b'e' | b'E') {
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if self.byte(exponent).is_ascii_digit() {
                end = digits(exponent);
            }
        }
        end
    }

    /// The end of the comment or preprocessor line marker at `start`, if one is there and it ends.
    fn comment_end(&self, start: usize) -> Option<usize> {
        match (self.byte(start), self.byte(start + 1)) {
            (b'/', b'/') => Some(self.line_end(start)),
            (b'/', b'*') => memmem::find(&self.bytes[start + 2..], b"*/").map(|length| start + length + 4),
            (b'#', _) => {
                let word = self.skip(start + 1, |byte| matches!(byte, b' ' | b'\t'));
                let is_marker = self.byte(word).is_ascii_digit() || self.bytes[word..].starts_with(b"line");
                is_marker.then(|| self.line_end(start))
            }
            _ => None,
        }
    }

    fn rare(&self, start: usize) -> (Kind, usize) {
        match (self.byte(start), self.byte(start + 1)) {
            (0, _) => (Kind::End, start),
            (b'/', b'*') => (Kind::Invalid, self.bytes.len()),
            (b'#', _) => (Kind::Invalid, self.line_end(start)),
            (b'"', _) => match memchr(b'"', &self.bytes[start + 1..]) {
                Some(length) => (Kind::String, start + length + 2),
                None => (Kind::Invalid, self.line_end(start)),
            },
            (b'@', b'@') if self.bytes[start..].starts_with(b"@@DWARF") => (Kind::Dwarf, self.line_end(start)),
            (b'<', b'<') | (b'>', b'>') | (b'<' | b'>' | b'=' | b'!', b'=') | (b'&', b'&') | (b'|', b'|') => {
                (Kind::Operator, start + 2)
            }
            (byte, _) if b"@!~*/%&|^<>=?:".contains(&byte) => (Kind::Mark(byte), start + 1),
            _ => (Kind::Invalid, start + 1),
        }
    }
}

/// A stretch of text in which characters have no meaning as PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prose {
    Comment,
    String,
}

/// The first comment or string that starts at or after `from`, which must lie outside both.
pub(super) fn next_prose(bytes: &[u8], mut from: usize) -> Option<(Prose, std::ops::Range<usize>)> {
    let lexer = Lexer { bytes, position: 0 };
    loop {
        let start = from + memchr2(b'/', b'"', &bytes[from..])?;
        if let Some(end) = lexer.comment_end(start) {
            return Some((Prose::Comment, start..end));
        }
        match lexer.rare(start) {
            (Kind::String, end) => return Some((Prose::String, start..end)),
            (_, end) => from = end,
        }
    }
}

/// The tokens in a part of `text`.
pub(super) fn tokens(text: &str, within: Extent) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(&text[..within.end as usize], within.start);
    std::iter::repeat_with(move || lexer.next()).take_while(|token| token.kind != Kind::End)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        tokens(text, Extent::new(0, text.len())).map(|token| &text[token.at.range()]).collect()
    }

    #[test]
    fn a_dot_starts_a_modifier_or_a_number() {
        assert_eq!(split("tex.2d .5 1.e-3 .shared::cta:"), ["tex", ".2d", ".5", "1.e-3", ".shared::cta", ":"]);
    }

    #[test]
    fn a_percent_sign_is_an_operator_only_on_its_own() {
        assert_eq!(split("5 % 2 %2"), ["5", "%", "2", "%2"]);
    }

    #[test]
    fn a_hexadecimal_digit_is_no_exponent() {
        assert_eq!(split("0x1e+2"), ["0x1e", "+", "2"]);
    }

    #[test]
    fn comments_and_line_markers_are_skipped() {
        assert_eq!(split("a/* ; */\x0c// \"\r\n#line 3 \"x\"\n\"b\\\" c"), ["a", "\"b\\\"", "c"]);
    }
}
