//! For a terminal.

use super::FileReport;
use crate::diagnostic::text::{list, one_line};

const COLUMNS: [&str; 6] = ["parameters", "shared", "constant", "registers", "stack", "spills"];

pub(super) fn findings(file: &FileReport) -> String {
    let text = |(finding, gpus): &(super::Finding, Vec<String>)| {
        let rendered = &finding.rendered;
        let indent = rendered
            .lines()
            .nth(1)
            .map_or(2, |line| line.find(['-', '|']).map_or(2, |at| 1 + line[..at].matches(' ').count()));
        let gpus = if file.runs.len() > 1 && !gpus.is_empty() {
            format!("\n{:indent$}= note: for {}", "", list(gpus, "and"))
        } else {
            String::new()
        };
        // Notes of one line read best as a list.
        format!("{rendered}{gpus}{}", if rendered.contains('\n') { "\n\n" } else { "\n" })
    };
    file.findings.iter().map(text).collect()
}

/// A row for each kernel and GPU, after the heading if there has been none.
pub(super) fn resources(file: &FileReport, has_heading: &mut bool) -> String {
    let row = |cells: [String; 6], gpu: &str, kernel: &str| {
        let cells: String =
            cells.iter().zip(COLUMNS).map(|(cell, name)| format!("{cell:>width$}  ", width = name.len())).collect();
        format!("{cells}{gpu:7}  {}\n", one_line(kernel))
    };
    let mut text = String::new();
    for (run, kernel) in file.runs.iter().flat_map(|run| run.kernels.iter().map(move |kernel| (run, kernel))) {
        if !std::mem::replace(has_heading, true) {
            text += &row(COLUMNS.map(str::to_owned), "GPU", "kernel");
        }
        let cells = COLUMNS.map(|name| kernel.resources.get(name).map_or_else(|| "-".to_owned(), u64::to_string));
        text += &row(cells, run.gpu.as_deref().unwrap_or(""), &format!("{} in {}", kernel.name, file.path));
    }
    text
}
