//! Joins the PTX of the pieces of one module into what the backend would write for it whole: prototypes, then
//! variables, then bodies, then debug information. Labels and call prototypes are local to a body, so their numbers may
//! repeat unless DWARF refers to them.

mod dwarf;

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::keywords::{Keyword, Linkage};
use super::tree::ItemKind;
use crate::diagnostic::FileId;

/// The backend numbers the names that start so within each piece, and DWARF refers to them from outside their function.
const NUMBERED: [&str; 4] = ["$L__func_", "$L__tmp", "$L__debug_", "__local_depot"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    Header,
    Prototype,
    Variable,
    Body,
}

#[derive(Serialize, Deserialize)]
struct Item {
    kind: Kind,
    name: String,
    /// With a space after it, unless there is none.
    linkage: String,
    /// With the comments before it.
    whole: Range<usize>,
    /// Where what follows its linkage starts.
    start: usize,
}

/// What stands for a number that only the join knows.
#[derive(Clone, Copy, Serialize, Deserialize)]
enum Hole {
    /// The piece's own number of a file, in a `.loc`.
    File(u64),
    /// The same as two bytes of DWARF.
    FileBytes(u64),
    /// The piece's own index of an abbreviation of DWARF.
    Abbreviation(usize),
    /// That of an entry of DWARF, from the piece's first.
    Offset(usize),
    /// The number of the piece, within a name.
    Piece,
}

/// A text, and the ranges in it that are to be replaced, in their order.
#[derive(Default, Serialize, Deserialize)]
struct Template {
    text: String,
    holes: Vec<(Range<usize>, Hole)>,
}

/// What the holes of one piece become.
struct Numbers {
    piece: usize,
    files: FxHashMap<u64, u64>,
    abbreviations: Vec<usize>,
    first_entry: usize,
}

impl Template {
    fn number_names(&mut self) {
        for start in NUMBERED {
            let ends = memchr::memmem::find_iter(self.text.as_bytes(), start).map(|at| at + start.len());
            self.holes.extend(ends.map(|end| (end..end, Hole::Piece)));
        }
        self.holes.sort_by_key(|(range, _)| range.start);
    }

    fn write(&self, range: Range<usize>, numbers: &Numbers, out: &mut String) -> Option<()> {
        let first = self.holes.partition_point(|(hole, _)| hole.start < range.start);
        let mut done = range.start;
        for (at, hole) in self.holes[first..].iter().take_while(|(hole, _)| hole.start < range.end) {
            *out += &self.text[std::mem::replace(&mut done, at.end)..at.start];
            let file = |own| numbers.files.get(&own).copied().unwrap_or(own);
            let written = match *hole {
                Hole::File(own) => write!(out, "{}", file(own)),
                Hole::FileBytes(own) => write!(out, "{},{}", file(own) & 0xff, u8::try_from(file(own) >> 8).ok()?),
                Hole::Abbreviation(own) => {
                    let [low, high] = dwarf::code(numbers.abbreviations[own])?;
                    write!(out, "{low},{high}")
                }
                Hole::Offset(own) => write!(out, "{}", numbers.first_entry + own),
                Hole::Piece => write!(out, "{}_", numbers.piece),
            };
            written.ok()?;
        }
        *out += &self.text[done..range.end];
        Some(())
    }
}

/// The PTX of one piece, and where its items are.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    code: Template,
    items: Vec<Item>,
    /// The number of each `.file`, and what follows it.
    files: Vec<(u64, String)>,
    dwarf: dwarf::Unit,
}

impl Piece {
    /// `None` if it does not parse.
    pub fn new(raw: Vec<u8>) -> Option<Self> {
        let (text, dwarf) = dwarf::take(super::post_process(raw))?;
        let (module, faults) = super::parse(&text, FileId::default());
        let mut done = 0;
        let mut items = Vec::new();
        let mut files = Vec::new();
        let mut holes = Vec::new();
        for item in &module.items {
            let whole = std::mem::replace(&mut done, item.at.end as usize)..item.at.end as usize;
            let (kind, linkage) = match item.kind {
                ItemKind::Function(index) => {
                    let function = &module.functions[index as usize];
                    (if function.body.is_some() { Kind::Body } else { Kind::Prototype }, function.linkage)
                }
                ItemKind::Variables(variables) => {
                    (Kind::Variable, module[variables].first().and_then(|each| each.linkage))
                }
                ItemKind::Directive(index) if module.directives[index as usize].keyword == Keyword::File => {
                    let operands = module.directives[index as usize].operands;
                    let rest = &text[module[operands].first()?.at.end as usize..whole.end];
                    files.push((module.integers(operands).next()?, rest.to_owned()));
                    continue;
                }
                _ => (Kind::Header, None),
            };
            let start = linkage.map_or(item.at.start, |(_, at)| at.end + 1) as usize;
            let linkage = linkage.map(|(linkage, _): (Linkage, _)| format!("{} ", linkage.text())).unwrap_or_default();
            items.push(Item { kind, name: item.name.unwrap_or("").to_owned(), linkage, whole, start });
        }
        for location in module.directives.iter().filter(|each| each.keyword == Keyword::Loc) {
            // One with `inlined_at` ends in a second file, line and column.
            let operands = &module[location.operands];
            for file in [Some(0), operands.len().checked_sub(3).filter(|&index| index > 0)].into_iter().flatten() {
                let at = operands.get(file)?.at;
                holes.push((at.start as usize..at.end as usize, Hole::File(module.text(at).parse().ok()?)));
            }
        }
        let mut code = Template { text, holes };
        if !dwarf.is_empty() {
            code.number_names();
        }
        faults.is_empty().then_some(Self { code, items, files, dwarf })
    }
}

/// Gives each distinct value a number from 1.
struct Table<'p, T: ?Sized>(Vec<&'p T>, FxHashMap<&'p T, usize>);

impl<'p, T: ?Sized + Eq + std::hash::Hash> Table<'p, T> {
    fn new() -> Self {
        Self(Vec::new(), FxHashMap::default())
    }

    fn number(&mut self, value: &'p T) -> usize {
        *self.1.entry(value).or_insert_with(|| {
            self.0.push(value);
            self.0.len()
        })
    }
}

/// Of each variable, the first piece that has it counts, and `left_out` is dropped. Gives `None` if two pieces
/// disagree on a symbol in more than its linkage.
pub fn join(pieces: Vec<Piece>, left_out: &str) -> Option<Vec<u8>> {
    let mut files = Table::<str>::new();
    let mut abbreviations = Table::<[u8]>::new();
    let starts = dwarf::starts(pieces.iter().map(|piece| &piece.dwarf));
    let numbers = pieces.iter().enumerate().map(|(number, piece)| Numbers {
        piece: number,
        first_entry: starts[number],
        files: piece.files.iter().map(|(own, name)| (*own, files.number(name) as u64)).collect(),
        abbreviations: piece.dwarf.abbreviations.iter().map(|each| abbreviations.number(each)).collect(),
    });
    let numbers: Vec<_> = numbers.collect();
    let of = |kind| {
        pieces.iter().zip(&numbers).flat_map(move |(piece, numbers)| {
            piece.items.iter().filter(move |item| item.kind == kind).map(move |item| (&piece.code, numbers, item))
        })
    };
    let size = |piece: &Piece| piece.code.text.len() + piece.dwarf.entries.0.text.len();
    let mut joined = String::with_capacity(pieces.iter().map(size).sum::<usize>() * 9 / 8);
    let first = pieces.first()?;
    joined.extend(
        first.items.iter().filter(|item| item.kind == Kind::Header).map(|item| &first.code.text[item.whole.clone()]),
    );
    joined.push('\n');

    let defined: FxHashMap<_, _> = of(Kind::Body).map(|(.., item)| (&item.name, &item.linkage)).collect();
    let mut seen = FxHashMap::default();
    for (code, _, item) in of(Kind::Prototype).chain(of(Kind::Variable)).filter(|(.., item)| item.name != left_out) {
        let rest = &code.text[item.start..item.whole.end];
        match seen.insert(&item.name, rest) {
            Some(earlier) if earlier == rest => continue,
            Some(_) => return None,
            None => joined.extend(["\n", defined.get(&item.name).unwrap_or(&&item.linkage), rest]),
        }
    }
    let mut written = FxHashSet::default();
    for (code, numbers, item) in of(Kind::Body) {
        written.insert(&item.name).then_some(())?;
        code.write(item.whole.clone(), numbers, &mut joined)?;
    }
    joined.push('\n');
    joined.extend(files.0.iter().zip(1..).map(|(name, number)| format!("\t.file\t{number}{name}\n")));
    dwarf::write(pieces.iter().map(|piece| &piece.dwarf).zip(&numbers), &abbreviations.0, &mut joined)?;
    Some(joined.into_bytes())
}
