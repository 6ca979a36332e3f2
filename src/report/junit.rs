//! JUnit XML: a suite for each file, and in it a case for each GPU.

use super::{FileReport, Run, Verdict};
use crate::diagnostic::Severity;
use crate::diagnostic::text::printable;

pub(super) const BEGIN: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ptxgen\">\n";
pub(super) const END: &str = "</testsuites>\n";

/// XML has no way to write most control characters, or these two.
fn text(text: &str) -> String {
    quick_xml::escape::escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

fn attribute(value: &str) -> String {
    text(value).replace('\n', "&#10;")
}

fn case(path: &str, run: &Run) -> String {
    let all = text(&run.findings.iter().map(|finding| &finding.rendered[..]).collect::<Vec<_>>().join("\n\n"));
    let body = match (&run.failure, run.findings.iter().find(|finding| finding.severity == Severity::Error)) {
        (Some(reason), _) => format!("<error message=\"{}\"/>", attribute(&reason.to_string())),
        (_, Some(first)) => {
            format!("<failure type=\"{}\" message=\"{}\">{all}</failure>", first.rule, attribute(&first.message))
        }
        _ if all.is_empty() => all,
        _ => format!("<system-err>{all}</system-err>"),
    };
    let name = run.gpu.as_ref().map_or_else(|| path.to_owned(), |gpu| format!("{path} on {gpu}"));
    let worst = run.findings.iter().rev().max_by_key(|finding| finding.severity);
    let place = match worst.and_then(|finding| finding.source.as_ref()) {
        Some(source) => format!("file=\"{}\" line=\"{}\"", attribute(&source.location.file), source.location.line),
        None => format!("file=\"{path}\""),
    };
    format!("    <testcase name=\"{name}\" classname=\"{path}\" {place}>{body}</testcase>\n")
}

pub(super) fn suite(file: &FileReport) -> String {
    let path = attribute(&file.path);
    let tests = file.runs.len();
    let [passed, errors] = [Verdict::Passed, Verdict::Unchecked]
        .map(|verdict| file.runs.iter().filter(|run| run.verdict == verdict).count());
    let failures = tests - passed - errors;
    let cases = file.runs.iter().map(|run| case(&path, run)).collect::<String>();
    format!(
        "  <testsuite name=\"{path}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\">\n{cases}  </testsuite>\n"
    )
}
