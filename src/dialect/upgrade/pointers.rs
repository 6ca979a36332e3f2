//! The types that IR could omit while it had typed pointers.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::edits::Edits;
use super::stream::Stream;
use crate::dialect::lexer::Kind;

const UNTYPED_ACCESS: &str = "`load` and `getelementptr` without a type";
const UNTYPED_ATTRIBUTE: &str = "`byval` and its like without a type";

pub(super) fn upgrade(stream: &Stream<'_>, edits: &mut Edits) {
    let before = edits.len();
    for at in stream.positions() {
        match stream.keyword(at) {
            "load" => name_pointee(stream, edits, stream.skip(at + 1, &["atomic", "volatile"]), UNTYPED_ACCESS),
            "getelementptr" => name_pointee(stream, edits, stream.skip(at + 1, &["inbounds", "("]), UNTYPED_ACCESS),
            _ => None,
        };
    }
    let is_early = edits.len() != before;
    let results = results(stream);
    for at in stream.positions() {
        match stream.keyword(at) {
            "(" => attributes(stream, edits, at),
            "call" | "invoke" => call(stream, edits, at, &results, is_early),
            "alias" => alias(stream, edits, at),
            "bitcast" => bitcast(stream, edits, at),
            "asm" => assembly(stream, edits, at),
            _ => None,
        };
    }
}

/// Puts what the pointer type at `at` points to before it, unless a type and a comma are there already.
fn name_pointee(stream: &Stream<'_>, edits: &mut Edits, at: usize, reason: &'static str) -> Option<()> {
    let ty = stream.type_at(at).filter(|ty| stream.word(ty.end) != ",")?;
    edits.insert(
        stream.start(at),
        format!("{}, ", stream.text(stream.pointee(ty)?.0).replace("x86_mmx", "<1 x i64>")),
        reason,
    );
    Some(())
}

fn attributes(stream: &Stream<'_>, edits: &mut Edits, open: usize) -> Option<()> {
    for item in stream.items(open) {
        let is_bare =
            |&at: &usize| matches!(stream.word(at), "byval" | "sret" | "inalloca") && stream.word(at + 1) != "(";
        for at in stream.onward(item.start).take_while(|&at| at < item.end).filter(is_bare) {
            let pointee = stream.text(stream.pointee(stream.type_at(item.start)?)?.0);
            edits.insert(stream.span(at..at + 1).end, format!("({pointee})"), UNTYPED_ATTRIBUTE);
        }
    }
    Some(())
}

/// The result type of each function.
fn results<'t>(stream: &Stream<'t>) -> FxHashMap<&'t str, Range<usize>> {
    let heads = stream.onward(0).filter(|&at| matches!(stream.word(at), "define" | "declare"));
    heads.filter_map(|at| stream.first_type(at)).map(|ty| (stream.word(ty.end), ty)).collect()
}

/// Until LLVM 3.7 a call stated the type of the callee's address. Since then, that type would be its result's.
fn call(
    stream: &Stream<'_>,
    edits: &mut Edits,
    at: usize,
    results: &FxHashMap<&str, Range<usize>>,
    is_early: bool,
) -> Option<()> {
    let ty = stream.first_type(at)?;
    let (pointee, _) = stream
        .pointee(ty.clone())
        .filter(|(pointee, _)| pointee.start == ty.start && stream.word(pointee.end - 1) == ")")?;
    let words = |range: Range<usize>| range.map(|at| stream.word(at));
    let is_old = match results.get(stream.word(ty.end)) {
        Some(result) => !words(result.clone()).eq(words(ty.clone())),
        None if stream.word(ty.end + 1) == "(" && stream.kind(ty.end) == Some(Kind::Word) => {
            cast_types(stream, ty.end).is_some_and(|(_, callee)| words(callee).eq(words(ty.clone())))
        }
        None => is_early || stream.word(pointee.end - 2) == "...",
    };
    is_old.then(|| edits.replace(stream.span(pointee.end..ty.end), "", "calls through a function pointer's type"))
}

fn alias(stream: &Stream<'_>, edits: &mut Edits, at: usize) -> Option<()> {
    const REASON: &str = "aliases without a type";
    let linkages = ["internal", "private", "weak", "weak_odr", "linkonce", "linkonce_odr", "external"];
    let value = stream.skip(at + 1, &linkages);
    if value != at + 1 {
        let equals = (at.saturating_sub(4)..at).rfind(|&each| stream.word(each) == "=")?;
        edits.insert(stream.start(equals + 1), format!("{} ", stream.text(at + 1..value)), REASON);
        edits.replace(stream.span(at + 1..value), "", REASON);
    }
    let pointee = match stream.word(value) {
        "bitcast" | "addrspacecast" => stream.text(stream.pointee(cast_types(stream, value)?.1)?.0),
        "getelementptr" | "inttoptr" => "i8".to_owned(),
        _ => return name_pointee(stream, edits, value, REASON),
    };
    edits.insert(stream.start(value), format!("{pointee}, "), REASON);
    Some(())
}

/// Of an instruction or a constant.
fn cast_types(stream: &Stream<'_>, at: usize) -> Option<(Range<usize>, Range<usize>)> {
    let from = stream.type_at(stream.skip(at + 1, &["("]))?;
    let to = stream.onward(from.end).take(8).find(|&each| stream.word(each) == "to")?;
    Some((from, stream.type_at(to + 1)?))
}

/// `addrspacecast` came with LLVM 3.4.
fn bitcast(stream: &Stream<'_>, edits: &mut Edits, at: usize) -> Option<()> {
    let (from, to) = cast_types(stream, at)?;
    (stream.pointee(from)?.1 != stream.pointee(to)?.1)
        .then(|| edits.replace(stream.span(at..at + 1), "addrspacecast", "`bitcast` between address spaces"))
}

/// An operand in memory needs `elementtype` since LLVM 14.
fn assembly(stream: &Stream<'_>, edits: &mut Edits, at: usize) -> Option<()> {
    let text = stream.skip(at + 1, &["sideeffect", "alignstack", "inteldialect", "ia_nsdialect", "unwind"]);
    let constraints =
        Some(text + 2).filter(|&each| stream.kind(each) == Some(Kind::String) && stream.word(each + 1) == "(")?;
    let codes = stream.word(constraints).trim_matches('"').split(',');
    let passed = codes.filter(|code| !code.starts_with('~') && (!code.starts_with('=') || code.contains('*')));
    for (_, item) in passed.zip(stream.items(constraints + 1)).filter(|(code, _)| code.contains('*')) {
        let ty = stream.type_at(item.start).filter(|_| item.clone().all(|each| stream.word(each) != "elementtype"))?;
        let pointee = stream.text(stream.pointee(ty.clone())?.0);
        edits.insert(stream.span(ty).end, format!(" elementtype({pointee})"), UNTYPED_ATTRIBUTE);
    }
    Some(())
}
