//! Instructions and top-level lines whose form has changed.

use super::edits::Edits;
use super::stream::Stream;

const ATOMICS: &str = "old forms of atomic instructions";
const ORDERINGS: [&str; 5] = ["monotonic", "acquire", "release", "acq_rel", "seq_cst"];

pub(super) fn upgrade(stream: &Stream<'_>, edits: &mut Edits) {
    let first_other =
        stream.onward(0).find(|&at| stream.starts_line(at) && !matches!(stream.word(at), "target" | "source_filename"));
    for at in stream.positions() {
        match (stream.keyword(at), stream.word(at + 1)) {
            ("metadata", "!") => metadata(stream, edits, at),
            ("metadata", next) if next.starts_with('!') => metadata(stream, edits, at),
            ("cmpxchg", _) => drop(compare_exchange(stream, edits, at)),
            ("volatile", access @ ("load" | "store")) => {
                edits.replace(stream.span(at..at + 2), format!("{access} volatile"), "`volatile` before the opcode");
            }
            ("target", "triple" | "datalayout") if first_other.is_some_and(|other| other < at) => {
                edits.replace(stream.span(at..at + 4), "", "`target` lines that come late");
                edits.insert(0, stream.text(at..at + 4) + " ", "`target` lines that come late");
            }
            ("deplibs", "=") => edits.replace(stream.span(at..stream.next(at + 2)), "", "`deplibs`"),
            ("@llvm.global_ctors" | "@llvm.global_dtors", "=") => constructors(stream, edits, at),
            (name, "(") if name.starts_with("@llvm.nvvm.ldg.global.") || name.starts_with("@llvm.nvvm.ldu.global.") => {
                cached_load(stream, edits, at);
            }
            _ => {}
        }
    }
}

/// Until LLVM 3.6 a node had a type wherever it stood. Now it has one only as an argument.
fn metadata(stream: &Stream<'_>, edits: &mut Edits, at: usize) {
    let is_in_node = stream.parent(at).is_some_and(|open| stream.word(open) == "{" && stream.before(open) == "!");
    if is_in_node || stream.before(at) == "=" {
        edits.replace(stream.start(at)..stream.start(at + 1), "", "metadata with types");
    }
}

/// Until LLVM 3.5 it had one ordering, and gave only the old value.
fn compare_exchange(stream: &Stream<'_>, edits: &mut Edits, at: usize) -> Option<()> {
    let ordering = stream.in_line(at).find(|&each| ORDERINGS.contains(&stream.word(each)))?;
    let failure = match stream.word(ordering) {
        _ if ORDERINGS.contains(&stream.word(ordering + 1)) => return None,
        "release" => "monotonic",
        "acq_rel" => "acquire",
        same => same,
    };
    let comma = stream.in_line(at).find(|&each| stream.word(each) == ",")?;
    let ty = stream.text(stream.type_at(comma + 1)?);
    edits.insert(stream.span(ordering..ordering + 1).end, format!(" {failure}"), ATOMICS);
    let result = at.checked_sub(2).filter(|_| stream.before(at) == "=")?;
    let name = stream.word(result);
    let pair = format!("%upgraded.pair.{at}");
    edits.insert(
        stream.span(at..stream.line_end(at)).end,
        format!(" {name} = extractvalue {{ {ty}, i1 }} {pair}, 0"),
        ATOMICS,
    );
    edits.replace(stream.span(result..result + 1), pair, ATOMICS);
    Some(())
}

/// An entry has had a third field since LLVM 3.5.
fn constructors(stream: &Stream<'_>, edits: &mut Edits, at: usize) {
    for open in (at..stream.line_end(at)).filter(|&each| stream.word(each) == "{") {
        if let [first, second] = &stream.items(open)[..] {
            let field = if first.len() == 1 { ", ptr" } else { ", ptr null" };
            edits.insert(stream.span(second.clone()).end, field, "constructors without a third field");
        }
    }
}

/// Until LLVM 3.6 the alignment was metadata, and not an argument.
fn cached_load(stream: &Stream<'_>, edits: &mut Edits, at: usize) {
    let [only] = &stream.items(at + 1)[..] else { return };
    let node = stream.in_line(at).find(|&each| stream.word(each) == "!align");
    let value = node
        .and_then(|node| stream.definition(node + 1))
        .map(|value| stream.skip(value, &["metadata", "!", "{", "i32"]));
    let argument = match stream.parent(at) {
        Some(_) => format!(", i32 {}", value.map_or("1", |value| stream.word(value))),
        None => ", i32".to_owned(),
    };
    const REASON: &str = "`ldg` and `ldu` without an alignment";
    edits.insert(stream.span(only.clone()).end, argument, REASON);
    node.inspect(|&node| edits.replace(stream.span(node - 1..node + 2), "", REASON));
}

/// Until LLVM 3.7 each `landingpad` named the personality, which is now the function's.
pub(super) fn move_personalities(stream: &Stream<'_>, edits: &mut Edits) {
    const REASON: &str = "`personality` on `landingpad`";
    for (_, body) in stream.bodies() {
        let mut is_moved = false;
        for at in stream.onward(body + 1).filter(|&at| stream.keyword(at) == "personality") {
            let Some(ty) = stream.type_at(at + 1) else { continue };
            let end = if stream.word(ty.end + 1) == "(" { stream.next(ty.end + 1) } else { ty.end + 1 };
            if !std::mem::replace(&mut is_moved, true) {
                edits.insert(stream.start(body), stream.text(at..end) + " ", REASON);
            }
            edits.replace(stream.span(at..end), "", REASON);
        }
    }
}
