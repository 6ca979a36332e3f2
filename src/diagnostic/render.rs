//! Findings as rustc would print them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::text::{one_line, printable};
use super::{Diagnostic, Severity, Sources, Span};

/// The most bytes of a line that are shown on either side of the place where a finding starts.
/// Generated files have lines of megabytes.
const EXCERPT_REACH: usize = 400;

/// Renders one finding, with ANSI colours if asked, and without a final newline.
pub(crate) fn render(diagnostic: &Diagnostic, sources: &Sources, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(one_line(&diagnostic.message)).id(diagnostic.rule.name()));
    let primary = diagnostic.span.map(|span| (span, AnnotationKind::Primary, None));
    let others = diagnostic.labels.iter().map(|(span, label)| (*span, AnnotationKind::Context, Some(label)));
    for (span, kind, label) in primary.into_iter().chain(others) {
        let location = sources.location(span);
        let (text, range, whole) = excerpt(sources, span);
        let snippet = Snippet::source(text)
            .line_start(location.line)
            .annotation(kind.span(range).label(label.map(|label| printable(label))));
        // The renderer counts the column within the excerpt, which is wrong once the line is cut.
        let path = one_line(&location.file);
        group = if whole {
            group.element(snippet.path(path))
        } else {
            group.element(Origin::path(path).line(location.line).char_column(location.column)).element(snippet)
        };
    }
    group = group.elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(printable(note))));
    group = group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(printable(help))));
    if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

/// The first line of a span, the span's range in it, and whether the line's start is included.
fn excerpt(sources: &Sources, span: Span) -> (String, Range<usize>, bool) {
    let source = sources.get(span.file);
    let line = source.line_range(source.line_of(span.start as usize)).expect("line_of returns a line of the text");
    let start = (span.start as usize).clamp(line.start, line.end);
    let (from, to) = (start.saturating_sub(EXCERPT_REACH).max(line.start), (start + EXCERPT_REACH).min(line.end));
    let end = (span.end as usize).clamp(start, to);
    // The renderer itself replaces the control characters of ASCII.
    let shown = |range| {
        let text = String::from_utf8_lossy(&source.bytes()[range]);
        text.replace(|each: char| each.is_control() && !each.is_ascii(), "\u{fffd}").replace("##[", "#\\#[")
    };
    let [before, inside, after] = [from..start, start..end, end..to].map(shown);
    (format!("{before}{inside}{after}"), before.len()..before.len() + inside.len(), from == line.start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::{Rule, Source};

    fn rendered(text: &[u8], range: Range<usize>, note: &str) -> String {
        let mut sources = Sources::default();
        let span = Span::new(sources.add(Source::new("a.ll", text)), range);
        render(&Diagnostic::error(Rule::InvalidIr, "bad").at(span).with_note(note), &sources, false)
    }

    #[test]
    fn a_long_line_is_cut_and_keeps_its_column() {
        let text = rendered(&[b'x'; 100_000], 50_000..50_001, "n");
        assert!(text.contains("a.ll:1:50001"), "{text}");
        assert!(text.len() < 1000, "{text}");
    }

    #[test]
    fn odd_bytes_stay_text() {
        let text = rendered(b"\xff\x1b[2J here", 6..10, "\x1b[2J");
        assert!(text.contains("a.ll:1:7") && !text.contains('\x1b'), "{text}");
    }

    #[test]
    fn a_span_at_the_end_of_the_text_is_shown() {
        assert!(rendered(b"one\n", 4..4, "n").contains("a.ll:2"));
    }
}
