//! `invalid-kernel`: a malformed entry of `!nvvm.annotations`. LLVM's reader crashes on one, so the text is checked.

use rustc_hash::FxHashSet;

use super::lexer::{Kind, Token, tokens};
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule, Span};

/// The keys whose value LLVM reads as an integer. Each may have `x`, `y` or `z` after it.
const COUNTS: [&str; 9] = [
    "kernel",
    "align",
    "maxntid",
    "reqntid",
    "cluster_dim_",
    "maxclusterrank",
    "cluster_max_blocks",
    "minctasm",
    "maxnreg",
];

pub(crate) fn check_annotations(text: &[u8], file: FileId) -> Vec<Diagnostic> {
    if memchr::memmem::find(text, b"!nvvm.annotations").is_none() {
        return Vec::new();
    }
    let nodes = nodes(text);
    let lists = nodes.iter().filter(|(name, _)| name.text == b"!nvvm.annotations");
    let listed: FxHashSet<&[u8]> =
        lists.flat_map(|(_, fields)| fields.iter().flatten()).map(|token| token.text).collect();
    let entries = nodes.iter().filter(|(name, _)| listed.contains(name.text));
    entries
        .filter_map(|(name, fields)| {
            let finding =
                Diagnostic::error(Rule::InvalidKernel, format!("this entry of `!nvvm.annotations` {}", fault(fields)?));
            let help = r#"write the symbol, then pairs of a key and an integer: `!{ptr @k, !"maxntidx", i32 128}`"#;
            let entry: Vec<_> = fields.iter().flatten().map(|token| String::from_utf8_lossy(token.text)).collect();
            let finding = finding.with_kind("annotation").with_fact(Fact::Subject, entry.join(" "));
            Some(finding.at(Span::new(file, name.range())).with_help(help))
        })
        .collect()
}

/// Each `!name = !{...}`, with the tokens of each field.
fn nodes(text: &[u8]) -> Vec<(Token<'_>, Vec<Vec<Token<'_>>>)> {
    let mut nodes = Vec::new();
    let mut rest = tokens(text).peekable();
    while let Some(name) = rest.next() {
        let mut take = |word: &[u8]| rest.next_if(|token| token.text == word).is_some();
        if name.kind != Kind::Metadata || !take(b"=") || !(take(b"!") || take(b"distinct") && take(b"!")) || !take(b"{")
        {
            continue;
        }
        let mut fields = vec![Vec::new()];
        let mut depth = 0;
        for token in rest.by_ref() {
            match (token.kind, depth) {
                (Kind::Punctuation(b'}'), 0) => break,
                (Kind::Punctuation(b','), 0) => fields.push(Vec::new()),
                _ => fields.last_mut().into_iter().for_each(|field| field.push(token)),
            }
            depth += token.nesting();
        }
        nodes.push((name, fields));
    }
    nodes
}

fn fault(fields: &[Vec<Token<'_>>]) -> Option<String> {
    let (subject, pairs) = fields.split_first()?;
    if subject.is_empty() {
        return Some("is empty".to_owned());
    }
    // LLVM ignores an entry for no symbol.
    subject.last().filter(|token| token.kind == Kind::Global)?;
    pairs.chunks(2).find_map(|pair| {
        let Some(key) = pair[0].first().filter(|token| token.text.starts_with(b"!\"")) else {
            return Some("has a key that is no string".to_owned());
        };
        let key = String::from_utf8_lossy(&key.value()).into_owned();
        let is_integer = |value: &[Token<'_>]| matches!(value, [ty, number] if ty.text.starts_with(b"i") && !matches!(number.text, b"undef" | b"poison"));
        match pair.get(1) {
            None => Some(format!("has no value for `{key}`")),
            Some(value) if COUNTS.iter().any(|count| key.starts_with(count)) && !is_integer(value) => Some(format!("has a value for `{key}` that is no integer")),
            Some(_) => None,
        }
    })
}
