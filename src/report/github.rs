//! Workflow commands, which GitHub Actions shows as annotations.

use super::{FileReport, level, repository_path};
use crate::diagnostic::Severity;
use crate::diagnostic::text::printable;

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(&repository_path(text)).replace(':', "%3A").replace(',', "%2C")
}

pub(super) fn annotations(file: &FileReport) -> String {
    let failures = file
        .failures()
        .into_iter()
        .map(|reason| format!("::error file={}::{}\n", property(&file.path), data(&reason.to_string())));
    let findings = file.findings.iter().map(|(finding, gpus)| {
        let command = if finding.severity == Severity::Note { "notice" } else { level(finding.severity) };
        let place = match finding.place() {
            Some(at) if at.line == at.end_line => {
                format!("{},line={},col={},endColumn={}", property(&at.file), at.line, at.column, at.end_column)
            }
            Some(at) => format!("{},line={},endLine={}", property(&at.file), at.line, at.end_line),
            None => property(&file.path),
        };
        format!("::{command} file={place},title={}::{}\n", finding.rule, data(&file.text(finding, gpus)))
    });
    failures.chain(findings).collect()
}
