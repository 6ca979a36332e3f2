//! SARIF 2.1.0, for code scanning. <https://docs.oasis-open.org/sarif/sarif/v2.1.0/>
//!
//! It has every property that GitHub requires, and stays within the limits past which GitHub refuses a whole log.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{FileReport, Finding, Region, level, repository_path};
use crate::diagnostic::text::{count, shortened};
use crate::diagnostic::{Rule, Severity};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const MOST_RESULTS: usize = 25_000;
const MOST_LOCATIONS: usize = 100;
const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_MESSAGE: usize = 4096;
/// A log may have 10 MB once it is compressed. What is not a message compresses to almost nothing.
const MOST_MESSAGE_BYTES: usize = 8_000_000;

pub(super) fn begin() -> String {
    let rule = |rule: &Rule| {
        let prose = rule
            .explanation()
            .split("\n\n")
            .take_while(|part| !part.starts_with(['|', '-']) && !part.starts_with("```"));
        let full = prose.collect::<Vec<_>>().join(" ").replace('\n', " ");
        json!({
            "id": rule.name(),
            "shortDescription": { "text": shortened(&rule.summary(), LONGEST_DESCRIPTION) },
            "fullDescription": { "text": shortened(&full, LONGEST_DESCRIPTION) },
            "help": { "text": full, "markdown": rule.explanation() },
        })
    };
    let rules = Value::from_iter(Rule::ALL.iter().map(rule));
    let driver = json!({ "name": "ptxgen", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    format!(
        r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{{"driver":{driver}}},"columnKind":"unicodeCodePoints","results":["#
    )
}

fn location(path: &str, place: Option<&Region>) -> Value {
    let path = repository_path(place.map_or(path, |place| &place.file));
    let uri = format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(&path, ESCAPED));
    let [line, column, end_line, end_column] =
        place.map_or([1; 4], |place| [place.line, place.column, place.end_line, place.end_column]);
    let region = json!({ "startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column });
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } })
}

/// Square brackets would make links, and braces placeholders.
fn message(text: &str) -> Value {
    let text = shortened(text, LONGEST_MESSAGE);
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") })
}

fn related(path: &str, finding: &Finding) -> Value {
    let around = finding.source.iter().flat_map(|source| {
        let inside = source.inside.iter().map(|place| (Some(place), "in code from here"));
        let outside = source.inlined_at.iter().map(|place| (Some(place), "inlined here"));
        [(finding.location.as_ref(), "in the input")].into_iter().chain(inside).chain(outside)
    });
    let all = finding.related.iter().map(|(place, label)| (Some(place), label.as_str())).chain(around);
    let numbered = all.take(MOST_LOCATIONS).enumerate().map(|(id, (place, label))| {
        let mut related = location(path, place);
        related["id"] = id.into();
        related["message"] = message(label);
        related
    });
    numbered.collect()
}

/// What a log has had so far.
#[derive(Default)]
pub(super) struct Log {
    notifications: Vec<Value>,
    results: usize,
    message_bytes: usize,
    left_out: usize,
}

impl Log {
    /// The last fifth of the room is kept for errors.
    fn has_room_for(&mut self, severity: Severity, text: &str) -> bool {
        let fifths = if severity == Severity::Error { 5 } else { 4 };
        let fits = self.results < MOST_RESULTS / 5 * fifths && self.message_bytes < MOST_MESSAGE_BYTES / 5 * fifths;
        if fits {
            self.results += 1;
            self.message_bytes += text.len().min(LONGEST_MESSAGE);
        }
        self.left_out += usize::from(!fits);
        fits
    }

    pub(super) fn results(&mut self, file: &FileReport) -> Vec<Value> {
        for failure in file.failures() {
            self.notifications.push(json!({
                "level": "error",
                "message": message(&failure.to_string()),
                "locations": [location(&file.path, None)],
            }));
        }
        let mut repeats = FxHashMap::<_, usize>::default();
        let mut results = Vec::new();
        for (finding, gpus) in &file.findings {
            // It has no line number and no message, so an alert outlives an edit above it and a rewording.
            let identity = json!([repository_path(&file.path), finding.rule.name(), finding.symbol, finding.facts]);
            let identity = blake3::hash(identity.to_string().as_bytes());
            let repeat = *repeats.entry(identity).and_modify(|count| *count += 1).or_insert(1);
            let text = file.text(finding, gpus);
            if self.has_room_for(finding.severity, &text) {
                results.push(json!({
                    "ruleId": finding.rule.name(),
                    "ruleIndex": finding.rule as usize,
                    "level": level(finding.severity),
                    "message": message(&text),
                    "locations": [location(&file.path, finding.place())],
                    "relatedLocations": related(&file.path, finding),
                    "partialFingerprints": { "primaryLocationLineHash": format!("{:.16}:{repeat}", identity.to_hex()) },
                    "properties": { "gpus": gpus },
                }));
            }
        }
        results
    }

    pub(super) fn end(mut self) -> String {
        let is_successful = self.notifications.is_empty();
        if self.left_out > 0 {
            let text =
                format!("the log is full, and lacks {}; `--format json` has all", count(self.left_out, "finding"));
            self.notifications.push(json!({ "level": "warning", "message": message(&text) }));
        }
        let invocation =
            json!({ "executionSuccessful": is_successful, "toolExecutionNotifications": self.notifications });
        format!("\n],\"invocations\":[{invocation}]}}]}}\n")
    }
}
