//! Results go to standard output, and diagnostics to standard error.

use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{Group, Level, Renderer};
use ptxgen::report::FileReport;
use ptxgen::text::printable;
use ptxgen::{Error, Outcome};

use super::Exit;

/// A reader that has seen enough, as `head` has, is no error.
pub(super) fn result(bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write { path: "<stdout>".into(), source })
        }
        _ => Ok(()),
    }
}

/// Writes to a file, or for `-` to standard output.
pub(super) fn output(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if path == "-" { result(bytes) } else { Ok(ptxgen::write_atomically(path, bytes)?) }
}

/// Prints the findings, and writes the output if there is any.
pub(super) fn outcome(outcome: &Outcome, path: &Path) -> Result<Exit, Error> {
    findings(outcome);
    outcome.output().map_or(Ok(()), |bytes| output(path, bytes))?;
    Ok(outcome.status().into())
}

/// With standard error gone there is nobody left to tell, so a failure to write is dropped.
pub(super) fn remark(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(super) fn wants_color() -> bool {
    anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
}

pub(super) fn wants_records() -> bool {
    std::env::var_os("PTXGEN_RECORDS").is_some()
}

/// For the Python package, which is released with the program, findings are JSON on standard error. Each starts with the
/// record separator of RFC 7464, which no other text there can hold.
pub(super) fn records(records: impl IntoIterator<Item = serde_json::Value>) -> bool {
    let is_wanted = wants_records();
    if is_wanted {
        records.into_iter().for_each(|record| remark(&format!("\x1e{record}\n")));
    }
    is_wanted
}

pub(super) fn findings(outcome: &Outcome) {
    remark(outcome.llvm_text());
    if records([outcome].into_iter().flat_map(|outcome| FileReport::of(outcome).records().collect::<Vec<_>>())) {
        return;
    }
    for finding in outcome.diagnostics() {
        // Notes of one line read best as a list.
        let text = outcome.render(finding, wants_color());
        remark(&format!("{text}{}", if text.contains('\n') { "\n\n" } else { "\n" }));
    }
}

pub(super) fn error(error: &Error) {
    let problem = printable(&error.problem());
    let (title, detail) = problem.split_once('\n').unwrap_or((&problem, ""));
    let help = error.help().map(|help| Level::HELP.message(printable(&help)));
    let report = Group::with_title(Level::ERROR.primary_title(title)).elements(help);
    let renderer = if wants_color() { Renderer::styled() } else { Renderer::plain() };
    remark(&format!("{}\n", [&renderer.render(&[report]), detail].join("\n").trim_end()));
}
