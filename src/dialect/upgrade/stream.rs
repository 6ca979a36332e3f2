//! The tokens of a text, with its brackets paired and its types recognised. Positions are those of tokens.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::dialect::lexer::{Kind, Token, tokens};

const NAMED_TYPES: [&str; 12] = [
    "void",
    "half",
    "bfloat",
    "float",
    "double",
    "x86_fp80",
    "fp128",
    "ppc_fp128",
    "x86_mmx",
    "label",
    "metadata",
    "ptr",
];

pub(super) struct Stream<'t> {
    text: &'t [u8],
    pub(super) tokens: Vec<Token<'t>>,
    /// For a bracket, its partner; for any other token, itself.
    partners: Vec<usize>,
    /// The bracket that each token is in.
    parents: Vec<Option<usize>>,
    /// Where the value of each `%name = type` and `!name =` starts.
    definitions: FxHashMap<&'t [u8], usize>,
}

impl<'t> Stream<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        let tokens: Vec<_> = tokens(text).collect();
        let mut partners = (0..tokens.len()).collect::<Vec<_>>();
        let mut parents = Vec::new();
        let mut open = Vec::new();
        let mut definitions = FxHashMap::default();
        for (at, token) in tokens.iter().enumerate() {
            if let Some(opening) = open.pop_if(|_| token.nesting() < 0) {
                partners.swap(opening, at);
            }
            parents.push(open.last().copied());
            open.extend((token.nesting() > 0).then_some(at));
            match tokens[at..] {
                [_, equals, word, ..] if open.is_empty() && equals.text == b"=" && word.text == b"type" => {
                    definitions.insert(token.text, at + 3);
                }
                [_, equals, ..] if token.kind == Kind::Metadata && equals.text == b"=" => {
                    definitions.insert(token.text, at + 2);
                }
                _ => {}
            }
        }
        Self { text, tokens, partners, parents, definitions }
    }

    pub(super) fn positions(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// Empty beyond either end, and for a token that is not UTF-8.
    pub(super) fn word(&self, at: usize) -> &'t str {
        self.tokens.get(at).and_then(|token| str::from_utf8(token.text).ok()).unwrap_or("")
    }

    pub(super) fn before(&self, at: usize) -> &'t str {
        self.word(at.wrapping_sub(1))
    }

    /// The word, unless it is a label or the name of a field.
    pub(super) fn keyword(&self, at: usize) -> &'t str {
        if self.word(at + 1) == ":" { "" } else { self.word(at) }
    }

    pub(super) fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub(super) fn parent(&self, at: usize) -> Option<usize> {
        self.parents.get(at).copied().flatten()
    }

    pub(super) fn definition(&self, at: usize) -> Option<usize> {
        self.definitions.get(self.tokens.get(at)?.text).copied()
    }

    /// The offset in the text at which a token starts.
    pub(super) fn start(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(self.text.len(), |token| token.start)
    }

    /// The bytes of some tokens.
    pub(super) fn span(&self, tokens: Range<usize>) -> Range<usize> {
        let last = self.tokens.get(tokens.clone()).and_then(<[_]>::last);
        self.start(tokens.start)..last.map_or(self.start(tokens.start), |last| last.range().end)
    }

    pub(super) fn text(&self, tokens: Range<usize>) -> String {
        String::from_utf8_lossy(&self.text[self.span(tokens)]).into_owned()
    }

    /// The next token, or the one after the brackets that open here.
    pub(super) fn next(&self, at: usize) -> usize {
        self.partners.get(at).map_or(at, |&partner| partner.max(at)) + 1
    }

    /// The tokens from here to the end of the brackets that they are in, stepping over inner ones.
    pub(super) fn onward(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |&at| Some(self.next(at)))
            .take_while(|&at| self.tokens.get(at).is_some_and(|token| token.nesting() >= 0))
    }

    /// The same as far as the end of the line.
    pub(super) fn in_line(&self, from: usize) -> impl Iterator<Item = usize> {
        self.onward(from).take_while(move |&at| at == from || !self.starts_line(at))
    }

    pub(super) fn line_end(&self, from: usize) -> usize {
        self.in_line(from).last().map_or(from, |last| self.next(last))
    }

    pub(super) fn starts_line(&self, at: usize) -> bool {
        at == 0 || self.text[self.span(at - 1..at).end..self.start(at)].contains(&b'\n')
    }

    /// What stands between the commas in the brackets that open here.
    pub(super) fn items(&self, open: usize) -> Vec<Range<usize>> {
        let close = self.next(open) - 1;
        let mut start = open + 1;
        let ends =
            self.onward(start).filter(|&at| at < close && self.word(at) == ",").chain((start < close).then_some(close));
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    /// The first token from `from` on that is none of these words.
    pub(super) fn skip(&self, from: usize, words: &[&str]) -> usize {
        (from..self.tokens.len()).find(|&at| !words.contains(&self.word(at))).unwrap_or(self.tokens.len())
    }

    /// The type that starts here.
    pub(super) fn type_at(&self, start: usize) -> Option<Range<usize>> {
        let word = self.word(start);
        let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
        if !is_integer && !NAMED_TYPES.contains(&word) && !word.starts_with(['%', '{', '[', '<']) {
            return None;
        }
        let mut end = self.next(start);
        while matches!(self.word(end), "*" | "(" | "addrspace") {
            end = self.next(end);
        }
        Some(start..end)
    }

    /// The first type from here on, after attributes and flags.
    pub(super) fn first_type(&self, from: usize) -> Option<Range<usize>> {
        self.in_line(from).take(32).find_map(|at| self.type_at(at))
    }

    /// What a typed pointer, or a vector of them, points to, and its address space.
    pub(super) fn pointee(&self, mut ty: Range<usize>) -> Option<(Range<usize>, &'t str)> {
        // Old IR could name any type.
        for _ in 0..16 {
            ty = match self.word(ty.end - 1) {
                "*" if ty.len() > 5 && self.word(ty.end - 5) == "addrspace" => {
                    return Some((ty.start..ty.end - 5, self.word(ty.end - 3)));
                }
                "*" => return Some((ty.start..ty.end - 1, "0")),
                ">" if self.word(ty.start + 2) == "x" => self.type_at(ty.start + 3)?,
                _ if ty.len() == 1 => self.type_at(self.definition(ty.start)?)?,
                _ => return None,
            };
        }
        None
    }

    /// Each function that has a body: its `define`, and the brace that opens the body.
    pub(super) fn bodies(&self) -> impl Iterator<Item = (usize, usize)> {
        let mut top = self.onward(0);
        std::iter::from_fn(move || {
            let define = top.find(|&at| self.word(at) == "define")?;
            top.find(|&at| self.kind(at) == Some(Kind::Global))?;
            Some((define, top.find(|&at| self.word(at) == "{" && self.before(at) != "!")?))
        })
    }
}
