//! Joins the PTX of the pieces of one module into what the backend would write for it whole: prototypes, then
//! variables, then bodies. Labels and call prototypes are local to a body, so their numbers may repeat.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::keywords::Linkage;
use super::tree::ItemKind;
use crate::diagnostic::FileId;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Header,
    Prototype,
    Variable,
    Body,
}

struct Item {
    kind: Kind,
    name: String,
    linkage: Option<Linkage>,
    /// With the comments before it.
    whole: Range<usize>,
    /// Where what follows its linkage starts.
    start: usize,
}

/// The PTX of one piece, and where its items are.
pub(crate) struct Piece {
    text: String,
    items: Vec<Item>,
}

impl Piece {
    /// `None` if it does not parse.
    pub(crate) fn new(raw: Vec<u8>) -> Option<Self> {
        let text = super::post_process(raw);
        let (module, faults) = super::parse(&text, FileId::default());
        let mut done = 0;
        let items = module.items.iter().map(|item| {
            let (kind, linkage) = match item.kind {
                ItemKind::Function(index) => {
                    let function = &module.functions[index as usize];
                    (if function.body.is_some() { Kind::Body } else { Kind::Prototype }, function.linkage)
                }
                ItemKind::Variables(variables) => {
                    (Kind::Variable, module[variables].first().and_then(|each| each.linkage))
                }
                _ => (Kind::Header, None),
            };
            let start = linkage.map_or(item.at.start, |(_, at)| at.end + 1) as usize;
            let whole = std::mem::replace(&mut done, item.at.end as usize)..item.at.end as usize;
            Item {
                kind,
                name: item.name.unwrap_or("").to_owned(),
                linkage: linkage.map(|(linkage, _)| linkage),
                whole,
                start,
            }
        });
        let items = items.collect();
        faults.is_empty().then_some(Self { text, items })
    }
}

/// Of each variable, the first piece that has it counts, and `left_out` is dropped. Gives `None` if two pieces
/// disagree on a symbol in more than its linkage.
pub(crate) fn join(pieces: Vec<Piece>, left_out: &str) -> Option<Vec<u8>> {
    let of = |kind| {
        pieces.iter().flat_map(move |piece| {
            piece.items.iter().filter(move |item| item.kind == kind).map(|item| (&piece.text, item))
        })
    };
    let mut joined = String::with_capacity(pieces.iter().map(|piece| piece.text.len()).sum());
    let first = pieces.first()?;
    joined.extend(
        first.items.iter().filter(|item| item.kind == Kind::Header).map(|item| &first.text[item.whole.clone()]),
    );
    joined.push('\n');

    let defined: FxHashMap<_, _> = of(Kind::Body).map(|(_, item)| (&item.name, item.linkage)).collect();
    let mut seen = FxHashMap::default();
    for (text, item) in of(Kind::Prototype).chain(of(Kind::Variable)).filter(|(_, item)| item.name != left_out) {
        let rest = &text[item.start..item.whole.end];
        match seen.insert(&item.name, rest) {
            Some(earlier) if earlier == rest => continue,
            Some(_) => return None,
            None => joined.push('\n'),
        }
        let linkage = defined.get(&item.name).map_or(item.linkage, |&own| own);
        joined.extend(linkage.map(|linkage| format!("{} ", linkage.text())));
        joined += rest;
    }
    let mut written = FxHashSet::default();
    for (text, item) in of(Kind::Body) {
        written.insert(&item.name).then_some(())?;
        joined += &text[item.whole.clone()];
    }
    Some((joined + "\n").into_bytes())
}
