//! One JSON document, as `docs/schemas/check-1.json` describes it.

use serde_json::{Value, json};

use super::{FileReport, Finding, Summary, Verdict, level};

pub(super) const BEGIN: &str = r#"{"schema_version":1,"files":["#;

pub(super) fn file(file: &FileReport) -> Value {
    let runs = file.runs.iter().map(|run| {
        let failure = run.failure.as_ref().map(ToString::to_string);
        json!({ "gpu": run.gpu, "verdict": run.verdict, "failure": failure, "kernels": run.kernels })
    });
    let findings = file.findings.iter().map(|(each, gpus)| finding(each, gpus));
    json!({
        "path": file.path,
        "verdict": file.verdict(),
        "runs": Value::from_iter(runs),
        "findings": Value::from_iter(findings),
    })
}

pub(super) fn finding(finding: &Finding, gpus: &[String]) -> Value {
    let related: Vec<_> =
        finding.related.iter().map(|(place, label)| json!({ "location": place, "message": label })).collect();
    json!({
        "rule": finding.rule.name(),
        "severity": level(finding.severity),
        "message": finding.message,
        "location": finding.location,
        "source": finding.source,
        "related": related,
        "notes": finding.notes,
        "help": finding.help,
        "gpus": gpus,
    })
}

pub(super) fn end(summary: &Summary, verdict: Verdict) -> String {
    format!("\n],\"verdict\":{},\"summary\":{}}}\n", json!(verdict), json!(summary))
}
