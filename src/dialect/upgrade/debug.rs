//! Dropping debug information that LLVM cannot read.

use super::DEBUG_INFO;
use super::edits::Edits;
use super::stream::Stream;

fn is_specialised(word: &str) -> bool {
    word.starts_with("!DI") || word.starts_with("!MD") || word == "!GenericDINode"
}

/// Until LLVM 3.7 it was made of plain tuples, which the parser takes and later stages crash on.
pub(super) fn is_retired(stream: &Stream<'_>) -> bool {
    let is_tuple = |node| {
        stream.definition(node).is_some_and(|value| stream.word(stream.skip(value, &["metadata", "distinct"])) == "!")
    };
    stream.positions().any(|at| match stream.word(at) {
        "!dbg" => is_tuple(at + 1),
        "!llvm.dbg.cu" | "!llvm.dbg.sp" | "!llvm.dbg.gv" => is_tuple(at + 4),
        _ => false,
    })
}

pub(super) fn remove(stream: &Stream<'_>, edits: &mut Edits) {
    let mut line = 0;
    for at in stream.positions() {
        let word = stream.word(at);
        line = if stream.starts_line(at) { at } else { line };
        let is_call = word.trim_start_matches(['@', '"']).starts_with("llvm.dbg.") && stream.word(at + 1) == "(";
        if is_call || word.starts_with("!llvm.dbg.") || (stream.before(at) == "#" && word.starts_with("dbg_")) {
            edits.replace(stream.span(line..stream.line_end(at)), "", DEBUG_INFO);
        } else if matches!(word, "!dbg" | "!DIAssignID" | "!heapallocsite") && stream.word(at + 1).starts_with('!') {
            let end =
                if stream.word(at + 1) == "!" || stream.word(at + 2) == "(" { stream.next(at + 2) } else { at + 2 };
            edits.replace(stream.span(at - usize::from(stream.before(at) == ",")..end), "", DEBUG_INFO);
        } else if is_specialised(word) && stream.word(at + 1) == "(" {
            edits.replace(stream.span(at..stream.next(at + 1)), "!{}", DEBUG_INFO);
        }
    }
}
