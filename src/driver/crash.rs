//! The finding for a worker that ended without an answer.

use crate::diagnostic::{Diagnostic, Rule, Sources};
use crate::dialect::Locator;
use crate::error::Error;
use crate::protocol::Stage;
use crate::settings::Rules;
use crate::sys::process::End;

/// `program` is what to call the one that has ended: `LLVM`, or another llc by its name.
pub(super) fn diagnose(
    program: &str,
    end: End,
    stage: Stage,
    printed: &str,
    sources: &Sources,
    rules: &Rules,
) -> Result<Diagnostic, Error> {
    let what = end.describe();
    let in_worker = |reason| Err(Error::Worker(std::io::Error::other(reason)));
    match (stage, end) {
        (_, End::TimeLimit(_) | End::MemoryLimit(_)) => {}
        (_, End::FileSizeLimit) => return in_worker(format!("it {what}")),
        (Stage::Start, _) => return in_worker(format!("it {what} before it began the job: {}", printed.trim())),
        // Options such as `-help` print their answer and end the process.
        (Stage::Options, End::Status(_)) => {
            return Err(Error::usage(format!("an LLVM option ended the job:\n{}", printed.trim_end())));
        }
        _ => {}
    }
    let culprit = if printed.contains("panicked at") {
        "ptxgen met a bug of its own".to_owned()
    } else {
        format!("{program} {what}")
    };
    let message = format!("{culprit} while {}", stage.activity(sources));
    let mut finding = match end {
        End::TimeLimit(_) => {
            Diagnostic::error(Rule::TimeLimit, message).with_help("`--time-limit SECONDS` raises the limit")
        }
        End::OutOfMemory => {
            Diagnostic::error(Rule::MemoryLimit, message).with_help("the machine or `ulimit -v` leaves it too little")
        }
        End::MemoryLimit(_) | End::PrintLimit(_) => {
            Diagnostic::error(Rule::MemoryLimit, message).with_help("`--memory-limit MIB` raises the limit")
        }
        _ if rules.verbose => Diagnostic::error(Rule::LlvmCrash, message),
        _ => Diagnostic::error(Rule::LlvmCrash, message).with_help("`-v` shows all that LLVM printed"),
    };
    let locator = Locator::new(sources);
    if let Some(function) = function_at_work(printed) {
        finding = finding.at(locator.symbol_named(function.as_bytes())).in_function(function);
    }
    finding.llvm_reason = llvm_reason(printed).map(str::to_owned);
    finding.notes.extend(llvm_note(printed, rules));
    Ok(locator.name_inputs(finding))
}

/// The note that quotes LLVM: all that it printed under `-v`, and otherwise its reason for a fatal error.
pub(super) fn llvm_note(printed: &str, rules: &Rules) -> Option<String> {
    if rules.verbose && !printed.trim().is_empty() {
        return Some(format!("LLVM printed:\n{}", printed.trim_end()));
    }
    llvm_reason(printed).map(|reason| format!("LLVM says: {reason}"))
}

fn llvm_reason(printed: &str) -> Option<&str> {
    let reason = printed.lines().find_map(|line| line.strip_prefix("LLVM ERROR: "))?;
    // The rest of that message is a dump of the backend's own graph.
    Some(if reason.starts_with("Cannot select") { "it has no instruction for this" } else { reason })
}

/// The function in LLVM's stack of passes, which the backend and the optimiser print differently.
fn function_at_work(printed: &str) -> Option<&str> {
    printed.lines().rev().filter(|line| line.contains("Running pass")).find_map(|line| {
        let backend = line.split_once(" on function '@").and_then(|(_, rest)| rest.strip_suffix('\''));
        backend.or_else(|| Some(line.split_once(" on function ")?.1)).map(|name| name.trim_matches('"'))
    })
}
