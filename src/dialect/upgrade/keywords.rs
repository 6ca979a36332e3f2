//! Linkages, attributes and types that LLVM has retired, or that it got after the built-in release.

use super::edits::Edits;
use super::stream::Stream;

const RETIRED: &str = "retired keywords";
const NEWER: &str = "attributes of a newer LLVM";

const REPLACED: [(&str, &str, &str); 15] = [
    ("linker_private", "private", RETIRED),
    ("linker_private_weak", "private", RETIRED),
    ("linker_private_weak_def_auto", "linkonce_odr", RETIRED),
    ("linkonce_odr_auto_hide", "linkonce_odr", RETIRED),
    ("address_safety", "sanitize_address", RETIRED),
    ("thread_safety", "sanitize_thread", RETIRED),
    ("uninitialized_checks", "sanitize_memory", RETIRED),
    ("ia_nsdialect", "inteldialect", RETIRED),
    ("x86_64_win64cc", "win64cc", RETIRED),
    ("x86_mmx", "<1 x i64>", RETIRED),
    ("singlethread", "syncscope(\"singlethread\")", RETIRED),
    ("noipa", "noinline", NEWER),
    // These only guide the optimiser.
    ("flatten", "", NEWER),
    ("nooutline", "", NEWER),
    ("nofreeobj", "", NEWER),
];

pub(super) fn upgrade(stream: &Stream<'_>, edits: &mut Edits) {
    for at in stream.positions() {
        let word = stream.keyword(at);
        let next = stream.word(at + 1);
        match (word, next) {
            ("align", "0") => {
                edits.replace(stream.span(at - usize::from(stream.before(at) == ",")..at + 2), "", "`align 0`")
            }
            ("dllimport", _) if stream.before(at) == "=" => edits.insert(stream.start(at), "external ", RETIRED),
            ("comdat", _) if next.starts_with('$') && stream.word(at + 2) != "=" => {
                edits.replace(stream.span(at + 1..at + 2), format!("({next})"), RETIRED);
            }
            ("hidden" | "protected", _) if stream.before(at) == "internal" || stream.before(at).contains("private") => {
                edits.replace(stream.span(at..at + 1), "", RETIRED);
            }
            ("addrspace", "(")
                if stream.word(at + 4) == "unnamed_addr" && matches!(stream.word(at + 5), "global" | "constant") =>
            {
                edits.replace(stream.span(at..at + 5), format!("unnamed_addr {}", stream.text(at..at + 4)), RETIRED);
            }
            ("inrange", _) if next != "(" => edits.replace(stream.span(at..at + 1), "", RETIRED),
            ("dead_on_return", "(") => edits.replace(stream.span(at..stream.next(at + 1)), "", NEWER),
            ("denormal_fpenv", "(") => {
                edits.replace(stream.span(at..stream.next(at + 1)), denormal_modes(stream, at + 1), NEWER)
            }
            _ => {
                if let Some(&(_, new, reason)) = REPLACED.iter().find(|(old, ..)| *old == word) {
                    edits.replace(stream.span(at..at + 1), new, reason);
                }
            }
        }
    }
}

/// `(MODE, float: OUTPUT|INPUT)` as the two string attributes that it replaced.
fn denormal_modes(stream: &Stream<'_>, open: usize) -> String {
    let attribute = |item: std::ops::Range<usize>| {
        let suffix = if stream.word(item.start) == "float" { "-f32" } else { "" };
        let modes = item.map(|at| stream.word(at)).filter(|word| !matches!(*word, "float" | ":" | "|"));
        let modes: Vec<_> =
            modes.map(|mode| mode.replace("preserve", "preserve-").replace("positive", "positive-")).collect();
        format!("\"denormal-fp-math{suffix}\"=\"{}\" ", modes.join(","))
    };
    stream.items(open).into_iter().map(attribute).collect()
}
