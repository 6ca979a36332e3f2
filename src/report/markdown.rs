//! A summary for a pull request: the findings, and what each kernel takes beside what it took in the baseline.
//!
//! It fits into a comment on GitHub, which may have 65,536 characters.

use super::{FileReport, KernelReport, level};
use crate::diagnostic::Severity;
use crate::diagnostic::text::{count, demangle, one_line, shortened};

const COLUMNS: [&str; 3] = ["registers", "spills", "shared"];
/// The characters that the rows of each table may have.
const MOST_CHARACTERS: usize = 30_000;

/// The rows of a table. Where they do not fit, those with the lowest rank go.
#[derive(Default)]
struct Rows {
    rows: Vec<(u8, String)>,
    size: usize,
    left_out: usize,
}

impl Rows {
    fn add(&mut self, rank: u8, cells: &[String]) {
        let row = format!("| {} |\n", cells.join(" | "));
        self.size += row.len();
        self.rows.insert(self.rows.partition_point(|(other, _)| *other >= rank), (rank, row));
        while self.size > MOST_CHARACTERS {
            self.size -= self.rows.pop().map_or(0, |(_, row)| row.len());
            self.left_out += 1;
        }
    }

    fn table(self, heading: &str, noun: &str) -> String {
        let rows: String = self.rows.into_iter().map(|(_, row)| row).collect();
        let more = if self.left_out == 0 {
            String::new()
        } else {
            format!("\nThe table lacks {}.\n", count(self.left_out, noun))
        };
        if rows.is_empty() { rows } else { format!("\n{heading}\n{rows}{more}") }
    }
}

/// As code, where nothing is a link, a mention or markup.
fn code(text: &str, most: usize) -> String {
    let text = one_line(&shortened(text, most)).replace('\\', "\\\\").replace('|', "\\|");
    let fence = "`".repeat(1 + text.split(|each| each != '`').map(str::len).max().unwrap_or(0));
    let space = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn change(kernel: &KernelReport, column: &str) -> Option<i128> {
    let now = kernel.resources.get(column)?;
    let before = kernel.baseline.as_ref()?.get(column)?;
    Some(i128::from(*now) - i128::from(*before)).filter(|&change| change != 0)
}

#[derive(Default)]
pub(super) struct Page {
    findings: Rows,
    kernels: Rows,
}

impl Page {
    pub(super) fn add(&mut self, file: &FileReport) {
        let path = code(&file.path, 200);
        for reason in file.failures() {
            self.findings.add(u8::MAX, &["not checked".to_owned(), path.clone(), code(&reason.problem(), 300)]);
        }
        for (finding, gpus) in &file.findings {
            let place = finding.place().map(|at| code(&format!("{}:{}:{}", at.file, at.line, at.column), 200));
            let gpus = if file.runs.len() > 1 { format!(" for {}", gpus.join(", ")) } else { String::new() };
            let severity = if finding.severity == Severity::Error { "**error**" } else { level(finding.severity) };
            let cells = [
                format!("{severity} {}{gpus}", finding.rule),
                place.unwrap_or_else(|| path.clone()),
                code(&finding.message, 300),
            ];
            self.findings.add(finding.severity as u8, &cells);
        }
        for (run, kernel) in file.runs.iter().flat_map(|run| run.kernels.iter().map(move |kernel| (run, kernel))) {
            let is_new = kernel.baseline.as_ref().is_some_and(|figures| figures.is_empty());
            let name = code(&demangle(&kernel.name).unwrap_or_else(|| kernel.name.clone()), 120);
            let mut cells =
                vec![name + if is_new { " (new)" } else { "" }, path.clone(), run.gpu.clone().unwrap_or_default()];
            cells.extend(COLUMNS.map(|column| match (kernel.resources.get(column), change(kernel, column)) {
                (Some(now), Some(change)) => format!("{now} ({change:+})"),
                (Some(now), None) => now.to_string(),
                (None, _) => "-".to_owned(),
            }));
            let has_changed = COLUMNS.iter().any(|column| change(kernel, column).is_some());
            self.kernels.add(2 * u8::from(has_changed) + u8::from(is_new), &cells);
        }
    }

    pub(super) fn finish(self, summary: &str) -> String {
        let findings = self.findings.table("| Finding | Place | Message |\n| --- | --- | --- |", "finding");
        let heading =
            "| Kernel | File | GPU | Registers | Spills | Shared memory |\n| --- | --- | --- | ---: | ---: | ---: |";
        format!("### ptxgen\n\nptxgen {summary}{findings}{}", self.kernels.table(heading, "kernel"))
    }
}
