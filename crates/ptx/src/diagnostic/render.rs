//! Findings as rustc would print them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::text::{one_line, printable};
use super::{Diagnostic, Location, Part, Severity, Source, Sources, Span, UserPlace};

/// The most bytes of a line that are shown on either side of the place where a finding starts.
/// Generated files have lines of megabytes.
const EXCERPT_REACH: usize = 400;

/// Renders one finding, with ANSI colours if asked, and without a final newline. With a place in the user's source it
/// stands there, and the input is a second place.
pub fn render(diagnostic: &Diagnostic, sources: &Sources, user: Option<&UserPlace>, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(one_line(&diagnostic.message)).id(diagnostic.rule.name()));
    match (user, diagnostic.span) {
        (Some(user), span) => {
            group = with_user_place(group, user);
            let what = |span: Span| match sources.get(span.file).bytes().trim_ascii_start() {
                [b'/' | b'.', ..] => "in the PTX",
                _ => "in the IR",
            };
            group = span.into_iter().fold(group, |group, span| with_snippet(group, sources, span, Some(what(span))));
        }
        (None, Some(span)) => group = with_snippet(group, sources, span, None),
        (None, None) => {}
    }
    for (span, label) in &diagnostic.labels {
        group = with_snippet(group, sources, *span, Some(label));
    }
    let inside = user.iter().flat_map(|user| &user.inside).map(|at| format!("in code from {at}"));
    let outside = user.iter().flat_map(|user| &user.inlined_at).map(|at| format!("inlined at {at}"));
    let notes = inside.chain(outside).chain(diagnostic.other_notes().cloned());
    group = group.elements(notes.map(|note| Level::NOTE.message(printable(&note))));
    group = group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(printable(help))));
    if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

fn origin<'a>(location: &Location) -> Origin<'a> {
    Origin::path(one_line(&location.file)).line(location.line).char_column(location.column)
}

/// The place that has no label is the primary one.
fn with_snippet<'a>(group: Group<'a>, sources: &Sources, span: Span, label: Option<&str>) -> Group<'a> {
    let location = sources.location(span);
    let (text, range, whole) = excerpt(sources, span);
    let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
    let snippet =
        Snippet::source(text).line_start(location.line).annotation(kind.span(range).label(label.map(printable)));
    // The renderer counts the column within the excerpt, which is wrong once the line is cut.
    if whole {
        group.element(snippet.path(one_line(&location.file)))
    } else {
        group.element(origin(&location)).element(snippet)
    }
}

fn with_user_place<'a>(group: Group<'a>, place: &UserPlace) -> Group<'a> {
    let UserPlace { location, line, .. } = place;
    let Some(line) = line else { return group.element(origin(location)) };
    let start = line.char_indices().nth(location.column - 1).map_or(line.len(), |(at, _)| at);
    let word = line[start..].find(|each: char| !each.is_alphanumeric() && each != '_').unwrap_or(line.len() - start);
    let mut own = Sources::default();
    let file = own.add(Source::part(&location.file, Part::Below(location.line - 1), line.as_bytes()));
    with_snippet(group, &own, Span::new(file, start..start + word), None)
}

/// The first line of a span, the span's range in it, and whether the line's start is included.
fn excerpt(sources: &Sources, span: Span) -> (String, Range<usize>, bool) {
    let source = sources.get(span.file);
    let line = source.line_range(source.line_of(span.start as usize)).expect("line_of returns a line of the text");
    let start = (span.start as usize).clamp(line.start, line.end);
    let from = start.saturating_sub(EXCERPT_REACH).max(line.start);
    let to = (start + EXCERPT_REACH).min(line.end);
    let end = (span.end as usize).clamp(start, to);
    // The renderer itself replaces the control characters of ASCII.
    let shown = |range| {
        let text = String::from_utf8_lossy(&source.bytes()[range]);
        let text = text.replace(|each: char| each.is_control() && !each.is_ascii(), "\u{fffd}");
        text.split_inclusive(char::is_control)
            .map(|part| {
                let plain = part.trim_end_matches(char::is_control);
                printable(plain) + &part[plain.len()..]
            })
            .collect::<String>()
    };
    let [before, inside, after] = [from..start, start..end, end..to].map(shown);
    (format!("{before}{inside}{after}"), before.len()..before.len() + inside.len(), from == line.start)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Rule;

    fn rendered(text: &[u8], range: Range<usize>, note: &str) -> String {
        let mut sources = Sources::default();
        let span = Span::new(sources.add(Source::new("a.ll", text)), range);
        render(&Diagnostic::error(Rule::InvalidIr, "bad").at(span).with_note(note), &sources, None, false)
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
