//! SARIF 2.1.0, for code scanning. <https://docs.oasis-open.org/sarif/sarif/v2.1.0/>

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{FileReport, Region, level};
use crate::diagnostic::Rule;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(super) fn begin() -> String {
    let rule = |rule: &Rule| json!({ "id": rule.name(), "shortDescription": { "text": rule.summary() }, "help": { "text": rule.summary(), "markdown": rule.explanation() } });
    let driver = json!({ "name": "ptxgen", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(Rule::ALL.iter().map(rule)) });
    format!(
        r#"{{"version":"2.1.0","runs":[{{"tool":{{"driver":{driver}}},"columnKind":"unicodeCodePoints","results":["#
    )
}

fn location(path: &str, place: Option<&Region>) -> Value {
    let path = place.map_or(path, |place| &place.file).trim_start_matches("./");
    let uri = format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, ESCAPED));
    let region = place.map_or(json!({ "startLine": 1 }), |place| {
        json!({ "startLine": place.line, "startColumn": place.column, "endLine": place.end_line, "endColumn": place.end_column })
    });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
}

/// Square brackets would make links, and braces placeholders.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

pub(super) fn results(file: &FileReport) -> impl Iterator<Item = Value> {
    file.findings.iter().map(|(finding, gpus)| {
        let related = finding.related.iter().enumerate().map(|(id, (place, label))| {
            let mut related = location(&file.path, Some(place));
            (related["id"], related["message"]) = (id.into(), message(label));
            related
        });
        json!({
            "ruleId": finding.rule.name(),
            "ruleIndex": finding.rule as usize,
            "level": level(finding.severity),
            "message": message(&file.text(finding, gpus)),
            "locations": [location(&file.path, finding.location.as_ref())],
            "relatedLocations": Value::from_iter(related),
            "properties": { "gpus": gpus },
        })
    })
}

pub(super) fn failures(file: &FileReport) -> impl Iterator<Item = Value> {
    file.failures().into_iter().map(
        |reason| json!({ "level": "error", "message": message(&reason.to_string()), "locations": [location(&file.path, None)] }),
    )
}

pub(super) fn end(failures: &[Value]) -> String {
    let invocation = json!({ "executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures });
    format!("\n],\"invocations\":[{invocation}]}}]}}\n")
}
