//! Findings, as a running kernel makes them. They point at operations.

use super::Executor;
use crate::diagnostic::{Diagnostic, Rule};

/// How many of the calls that led to a fault are shown.
const CALLERS: usize = 4;

pub(in crate::machine) struct Fault {
    /// It has no span yet.
    pub(in crate::machine) finding: Diagnostic,
    /// The operation, and then the calls that it is in.
    pub(in crate::machine) stack: Vec<u32>,
    /// Other operations that matter, each with what it shows.
    pub(in crate::machine) labels: Vec<(u32, String)>,
    /// For a race or a use of unwritten memory, the address of the allocation.
    pub(in crate::machine) subject: u64,
}

/// An error ends the run.
pub(in crate::machine) type Fallible<T = ()> = Result<T, Box<Fault>>;

impl Fault {
    pub(super) fn new(finding: Diagnostic, stack: Vec<u32>) -> Box<Self> {
        Box::new(Self { finding, stack, labels: Vec::new(), subject: 0 })
    }

    pub(in crate::machine) fn with_label(mut self: Box<Self>, pc: u32, label: impl Into<String>) -> Box<Self> {
        self.labels.push((pc, label.into()));
        self
    }

    pub(in crate::machine) fn with_note(mut self: Box<Self>, note: impl Into<String>) -> Box<Self> {
        self.finding.notes.push(note.into());
        self
    }
}

impl Executor<'_> {
    /// A fault of one lane at the current operation. `fact` follows the thread's name.
    #[cold]
    pub(in crate::machine) fn fault(&self, rule: Rule, lane: usize, fact: impl AsRef<str>, help: &str) -> Box<Fault> {
        let (shape, thread) = (&self.grid.shape, self.thread(lane));
        let finding = Diagnostic::error(rule, format!("{} {}", shape.name(thread), fact.as_ref()))
            .with_note(format!("`--trace {}` follows this thread", shape.number_in_grid(thread)))
            .with_help(help);
        let callers = self.warp.threads[lane].calls.iter().rev().take(CALLERS).map(|call| call.pc);
        Fault::new(finding, std::iter::once(self.pc).chain(callers).collect())
    }
}
