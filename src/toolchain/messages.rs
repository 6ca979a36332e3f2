//! What ptxas prints, as diagnostics.

use crate::diagnostic::{Diagnostic, Fact, FileId, Quota, Rule, Severity, Source, Span};
use crate::sys::file::OWN_INPUT;
use crate::sys::process::End;

/// The status of every refusal.
const REFUSED: End = End::Status(255);

/// How ptxas says, in lower case and under the status of a refusal, that it has found no memory.
const OUT_OF_MEMORY: [&str; 2] = ["memory allocation failure", "out of memory"];
/// The same for its other failures that the input is not the cause of.
const OWN_FAILURES: [&str; 3] = ["could not be opened", "internal error", "internal compiler error"];

/// The release in `Cuda compilation tools, release 12.9, V12.9.86`.
pub(super) fn release(version_text: &str) -> Option<(u32, u32)> {
    let (major, minor) = version_text.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The findings of one run. There is an error among them unless ptxas succeeded.
pub(super) fn diagnostics(end: End, printed: &str, file: FileId, source: &Source, release: &str) -> Vec<Diagnostic> {
    let end = if end == REFUSED && reports_any(printed, &OUT_OF_MEMORY) { End::OutOfMemory } else { end };
    let has_verdict = end != End::OutOfMemory && !reports_any(printed, &OWN_FAILURES);
    let mut found = Quota::new(Quota::USUAL);
    let all = printed
        .lines()
        .filter_map(parse_line)
        .filter(|_| has_verdict)
        // It says so even of a variable that is defined further down. The validator reports the true cases.
        .filter(|&(severity, _, text)| severity != Severity::Warning || !text.starts_with("Unresolved extern variable"))
        .map(|(severity, line, text)| {
            let span =
                line.and_then(|line| source.trimmed_line(line.checked_sub(1)?)).map(|range| Span::new(file, range));
            let message = text.replace(OWN_INPUT, &source.name);
            let note = match span {
                Some(_) => format!("reported by ptxas {release}"),
                None => format!("reported by ptxas {release} on {}", source.name),
            };
            Diagnostic::new(severity, Rule::Ptxas, message)
                .with_fact(Fact::ToolMessage, text.replace(OWN_INPUT, "FILE"))
                .at(span)
                .with_note(note)
        });
    found.extend(all);
    let mut found = found.finish();
    if end != End::Status(0) && !(end == REFUSED && found.iter().any(Diagnostic::is_error)) {
        let message = format!("ptxas {release} {} on {}", end.describe(), source.name);
        let failure = match end {
            End::TimeLimit(_) => {
                Diagnostic::error(Rule::TimeLimit, message).with_help("`--time-limit` raises the limit")
            }
            End::MemoryLimit(_) => {
                Diagnostic::error(Rule::MemoryLimit, message).with_help("`--memory-limit` raises the limit")
            }
            End::OutOfMemory => Diagnostic::error(Rule::MemoryLimit, message),
            _ => {
                Diagnostic::error(Rule::PtxasCrash, message).with_help("try another release of ptxas, or `--ptxas off`")
            }
        };
        found.push(if found.is_empty() && !printed.trim().is_empty() {
            failure.with_note(printed.trim().chars().take(2000).collect::<String>())
        } else {
            failure
        });
    }
    found
}

/// Whether a fatal error contains one of these texts. One at a line is about the input, and may quote it.
fn reports_any(printed: &str, texts: &[&str]) -> bool {
    let fatal = printed.lines().filter(|line| line.contains("fatal   : ") && !line.contains(", line "));
    fatal.map(str::to_lowercase).any(|line| texts.iter().any(|text| line.contains(text)))
}

/// ptxas's complaint about its command line, if that is what it stopped at.
pub(super) fn about_an_option(printed: &str) -> Option<&str> {
    const MARKS: [&str; 5] =
        ["Unknown option", "for option '", "Argument expected", "expected a number", "redefinition of argument"];
    let fatal = printed
        .lines()
        .filter_map(parse_line)
        .filter(|&(severity, line, _)| severity == Severity::Error && line.is_none());
    fatal
        .map(|(.., text)| text)
        .find(|text| MARKS.iter().any(|mark| text.contains(mark)) && !text.contains("'gpu-name'"))
}

/// Takes `ptxas FILE, line 8; error   : TEXT` and `ptxas fatal   : TEXT` apart.
fn parse_line(line: &str) -> Option<(Severity, Option<usize>, &str)> {
    let (head, text) = line.strip_prefix("ptxas ")?.split_once(": ")?;
    let (place, level) = head.rsplit_once("; ").unwrap_or(("", head));
    let severity = match level.trim() {
        "error" | "fatal" => Severity::Error,
        "warning" => Severity::Warning,
        _ => return None,
    };
    let number = place.rsplit_once(", line ").and_then(|(_, number)| number.parse().ok());
    (text != "Ptx assembly aborted due to errors").then_some((severity, number, text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(end: End, printed: &str) -> Vec<Diagnostic> {
        diagnostics(end, printed, FileId(0), &Source::new("k.ptx", "one\n  two\n"), "12.9")
    }

    #[test]
    fn lines_become_spans_and_the_summary_is_dropped() {
        let printed = "ptxas k.ptx, line 2; error   : Bad: thing\nptxas warning : Odd\n\
                       ptxas info    : Used 5 registers\nptxas fatal   : Ptx assembly aborted due to errors\n";
        let found = found(REFUSED, printed);
        let summary: Vec<_> = found.iter().map(|each| (each.severity, each.message(), each.span)).collect();
        let two = Some(Span::new(FileId(0), 6..9));
        assert_eq!(summary, [(Severity::Error, "Bad: thing", two), (Severity::Warning, "Odd", None)]);
    }

    #[test]
    fn a_failure_without_a_message_is_still_an_error() {
        let found = found(End::Status(127), "");
        assert_eq!(found[0].message(), "ptxas 12.9 ended with status 127 on k.ptx");
        assert!(found[0].is_error() && found[0].is_unexplained());
    }

    #[test]
    fn a_failure_of_ptxas_itself_is_no_verdict() {
        for (printed, rule) in [
            ("ptxas fatal   : Memory allocation failure\n", Rule::MemoryLimit),
            ("fatal   : Memory allocation failure\n", Rule::MemoryLimit),
            ("ptxas fatal   : Output file 'x' could not be opened\n", Rule::PtxasCrash),
            ("ptxas fatal   : (C7907) Internal compiler error.\n", Rule::PtxasCrash),
            ("ptxas k.ptx, line 1; fatal   : Parsing error near '\"out of memory\"'\n", Rule::Ptxas),
        ] {
            assert_eq!(found(REFUSED, printed).iter().map(Diagnostic::rule).collect::<Vec<_>>(), [rule]);
        }
    }

    #[test]
    fn the_release_is_read_from_the_version_text() {
        assert_eq!(release("ptxas\nCuda compilation tools, release 13.5, V13.5.37\n"), Some((13, 5)));
        assert_eq!(release("GNU coreutils 9.1"), None);
    }
}
