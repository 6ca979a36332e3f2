//! The words for what a finding has to do with its launch as a whole.

use crate::diagnostic::{Diagnostic, Rule};
use crate::machine::Fault;

/// The warning for a launch whose last fault is allowed, lowered or excused. Its place is in the PTX.
pub(crate) fn ended_early(fault: &Fault) -> Diagnostic {
    let message = format!("the launch has ended early, at `{}`, and has no results", fault.kind.rule());
    Diagnostic::warning(Rule::EndedEarly, message)
        .at(fault.stack.first().copied())
        .with_help("no launch can go on after this fault, so the rest of the kernel is unchecked until it is fixed")
}

/// Says how to see a finding again.
pub(crate) fn in_schedule(finding: Diagnostic, seed: Option<u64>) -> Diagnostic {
    let Some(seed) = seed else { return finding };
    finding.with_note(format!("`--seed {seed}` repeats this schedule"))
}
