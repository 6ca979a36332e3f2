//! Splits IR text into tokens. It takes any bytes, and leaves finding fault to LLVM's parser.

use std::borrow::Cow;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, type, number or label.
    Word,
    /// `@name`
    Global,
    /// `%name`
    Local,
    /// `!name`, `!0`, `!"text"`, or the `!` of `!{`.
    Metadata,
    String,
    Punctuation(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) text: &'a [u8],
    pub(crate) start: usize,
}

impl<'a> Token<'a> {
    pub(crate) fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// 1 for an opening bracket, -1 for a closing one, and otherwise 0.
    pub(crate) fn nesting(&self) -> i32 {
        match self.kind {
            Kind::Punctuation(b'(' | b'[' | b'{' | b'<') => 1,
            Kind::Punctuation(b')' | b']' | b'}' | b'>') => -1,
            _ => 0,
        }
    }

    /// A name without its sigil, or a string, with quotes removed and `\XX` decoded.
    pub(crate) fn value(&self) -> Cow<'a, [u8]> {
        let text =
            if matches!(self.kind, Kind::Global | Kind::Local | Kind::Metadata) { &self.text[1..] } else { self.text };
        let Some(mut rest) = text.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")) else {
            return text.into();
        };
        let mut decoded = Vec::with_capacity(rest.len());
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        while let [first, after @ ..] = rest {
            let (byte, after) = match (first, after) {
                (b'\\', [b'\\', after @ ..]) => (b'\\', after),
                (b'\\', [high, low, beyond @ ..]) => match digit(high).zip(digit(low)) {
                    Some((high, low)) => ((high * 16 + low) as u8, beyond),
                    None => (*first, after),
                },
                _ => (*first, after),
            };
            decoded.push(byte);
            rest = after;
        }
        decoded.into()
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

/// The tokens of a text, without white space and comments.
pub(crate) fn tokens(text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let name_end = |from: usize| from + text[from..].iter().take_while(|&&byte| is_name_byte(byte)).count();
    let string_end = |quote: usize| memchr::memchr(b'"', &text[quote + 1..]).map_or(text.len(), |at| quote + at + 2);
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at;
            let first = *text.get(at)?;
            let second = text.get(start + 1).copied();
            let sigil =
                |kind| (Some(kind), if second == Some(b'"') { string_end(start + 1) } else { name_end(start + 1) });
            let kind;
            (kind, at) = match first {
                b';' => (None, memchr::memchr2(b'\n', b'\r', &text[start..]).map_or(text.len(), |at| start + at)),
                b'/' if second == Some(b'*') => {
                    (None, memchr::memmem::find(&text[start + 2..], b"*/").map_or(text.len(), |at| start + at + 4))
                }
                b' ' | b'\t' | b'\n' | b'\r' => (None, start + 1),
                b'"' => (Some(Kind::String), string_end(start)),
                b'@' => sigil(Kind::Global),
                b'%' => sigil(Kind::Local),
                b'!' => sigil(Kind::Metadata),
                _ if is_name_byte(first) => (Some(Kind::Word), name_end(start)),
                _ => (Some(Kind::Punctuation(first)), start + 1),
            };
            if let Some(kind) = kind {
                return Some(Token { kind, text: &text[start..at], start });
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_vanish_and_names_are_decoded() {
        let text = br#"@"a\20b;" = ; {
            /* ( */ %x.1 !0 "\\\4""#;
        let found: Vec<_> = tokens(text).map(|token| (token.kind, token.value().into_owned())).collect();
        let expected = [
            (Kind::Global, "a b;"),
            (Kind::Punctuation(b'='), "="),
            (Kind::Local, "x.1"),
            (Kind::Metadata, "0"),
            (Kind::String, r"\\4"),
        ];
        assert_eq!(found, expected.map(|(kind, text)| (kind, text.as_bytes().to_vec())));
    }

    #[test]
    fn every_prefix_of_a_text_can_be_split() {
        let text = br#"@"a\2" = /* c */ !"s" %"#;
        for end in 0..=text.len() {
            assert!(tokens(&text[..end]).all(|token| token.range().end <= end && token.value().len() <= end));
        }
    }
}
