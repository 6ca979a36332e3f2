//! The text of the instruction table: comments, continued lines and macros.

/// The macros of one file, each without its `$`.
pub(super) struct File(Vec<(&'static str, &'static str)>);

impl File {
    /// Hands each row to `row`, with the lines that continue it.
    pub(super) fn read(text: &'static str, mut row: impl FnMut(&'static str)) -> Self {
        let mut macros = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).filter(|end| !text[end + 1..].starts_with(' ')) {
            let line = &text[start..end];
            start = end + 1;
            match line.strip_prefix('$').and_then(|definition| definition.split_once('=')) {
                Some((name, value)) => macros.push((name.trim_end(), value.trim())),
                None if line.is_empty() || line.starts_with('#') => {}
                None => row(line),
            }
        }
        Self(macros)
    }

    /// The line without macros. An unknown one is left, which makes the row unreadable.
    pub(super) fn expand(&self, line: &str, common: &Self) -> String {
        let mut segments = line.split('$');
        let mut text = segments.next().unwrap_or_default().to_owned();
        for segment in segments {
            let length =
                segment.find(|each: char| !each.is_ascii_alphanumeric() && each != '_').unwrap_or(segment.len());
            let (name, rest) = segment.split_at(length);
            match self.0.iter().chain(&common.0).find(|&&(defined, _)| defined == name) {
                Some((_, value)) => text += &self.expand(value, common),
                None => text.push('$'),
            }
            text += rest;
        }
        text
    }
}

/// The opcodes that a row is for.
pub(super) fn opcodes(line: &str) -> impl Iterator<Item = &str> {
    line[..line.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(line.len())].split('|')
}

/// `mul` of `mul.lo`.
pub(super) fn first_word(opcode: &str) -> &str {
    &opcode[..opcode.bytes().position(|byte| byte == b'.').unwrap_or(opcode.len())]
}

/// Splits outside brackets, at each character that passes the test. The test also gets the character before.
pub(super) fn split_outside(text: &str, is_separator: impl Fn(char, char) -> bool) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let mut last = ' ';
    text.split(move |each| {
        depth += i32::from(matches!(each, '(' | '[' | '{')) - i32::from(matches!(each, ')' | ']' | '}'));
        is_separator(std::mem::replace(&mut last, each), each) && depth == 0
    })
}

/// A group in brackets is one word.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    split_outside(text, |_, each| each.is_ascii_whitespace()).filter(|word| !word.is_empty())
}

/// Those of `a / b`. The slash of `7.8/90` has no space before it.
pub(super) fn alternatives(text: &str) -> impl Iterator<Item = &str> {
    split_outside(text, |before, each| (before, each) == (' ', '/'))
}
