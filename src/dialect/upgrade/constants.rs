//! Constant expressions that LLVM has retired. In a function they become instructions at its entry.

use std::ops::Range;

use super::edits::Edits;
use super::stream::Stream;

const REASON: &str = "retired constant expressions";
const RETIRED: [&str; 28] = [
    "zext",
    "sext",
    "fptrunc",
    "fpext",
    "fptoui",
    "fptosi",
    "uitofp",
    "sitofp",
    "select",
    "extractvalue",
    "insertvalue",
    "fneg",
    "icmp",
    "fcmp",
    "and",
    "or",
    "shl",
    "lshr",
    "ashr",
    "mul",
    "udiv",
    "sdiv",
    "urem",
    "srem",
    "fadd",
    "fsub",
    "fmul",
    "fdiv",
];
const KEPT: [&str; 12] = [
    "add",
    "sub",
    "xor",
    "trunc",
    "bitcast",
    "addrspacecast",
    "ptrtoint",
    "inttoptr",
    "getelementptr",
    "extractelement",
    "insertelement",
    "shufflevector",
];
/// The instructions whose two operands share one type.
const BINARY: [&str; 19] = [
    "icmp", "fcmp", "and", "or", "shl", "lshr", "ashr", "mul", "udiv", "sdiv", "urem", "srem", "fadd", "fsub", "fmul",
    "fdiv", "add", "sub", "xor",
];

/// The parenthesis of the expression that starts here.
fn opening(stream: &Stream<'_>, at: usize) -> Option<usize> {
    let word = stream.keyword(at);
    let flags = usize::from(word.ends_with("cmp"));
    let open = (RETIRED.contains(&word) || KEPT.contains(&word))
        .then(|| stream.skip(at + 1 + flags, &["nuw", "nsw", "exact", "inbounds"]))?;
    (stream.word(open) == "(").then_some(open)
}

pub(super) fn hoist(stream: &Stream<'_>, edits: &mut Edits) {
    for (_, body) in stream.bodies() {
        let mut code = String::new();
        let mut at = body + 1;
        while at < stream.next(body) {
            let Some(end) = opening(stream, at).map(|open| stream.next(open)) else {
                at += 1;
                continue;
            };
            // An aggregate constant cannot hold an instruction, so LLVM's parser is left to name that one.
            let is_operand = stream.parent(at).is_some_and(|open| {
                open == body
                    || stream.word(open) == "("
                    || stream.word(end) == "," && stream.word(end + 1).starts_with('%')
            });
            if is_operand && (at..end).any(|each| RETIRED.contains(&stream.word(each))) {
                edits.replace(stream.span(at..end), lower(stream, at..end, &mut code), REASON);
            }
            at = end;
        }
        if !code.is_empty() {
            edits.insert(stream.start(if stream.word(body + 2) == ":" { body + 3 } else { body + 1 }), code, REASON);
        }
    }
}

/// The text of some tokens, with each expression among them moved to `code`.
fn lower(stream: &Stream<'_>, tokens: Range<usize>, code: &mut String) -> String {
    let mut within = stream.onward(tokens.start).take_while(|&at| at < tokens.end);
    let Some((at, open)) = within.find_map(|at| Some((at, opening(stream, at)?))) else { return stream.text(tokens) };
    let operands = stream.items(open).into_iter().enumerate().map(|(index, item)| {
        let shares_type = index == 1 && BINARY.contains(&stream.word(at));
        let start = stream.type_at(item.start).filter(|_| shares_type).map_or(item.start, |ty| ty.end);
        lower(stream, start..item.end, code)
    });
    let operands = operands.collect::<Vec<_>>().join(", ");
    *code += &format!("%upgraded.{at} = {} {operands} ", stream.text(at..open));
    format!("{} %upgraded.{at} {}", stream.text(tokens.start..at), stream.text(stream.next(open)..tokens.end))
}
