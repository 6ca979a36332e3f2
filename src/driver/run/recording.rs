//! Keeping what a launch prints and traces, to show it later or not at all.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::machine::Console;

#[derive(Default)]
pub(super) struct Recording(Mutex<Output>);

#[derive(Default)]
pub(super) struct Output {
    pub(super) printed: Vec<u8>,
    /// Each line ends with a newline.
    pub(super) trace: String,
}

impl Recording {
    fn output(&self) -> MutexGuard<'_, Output> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn into_output(self) -> Output {
        std::mem::take(&mut self.output())
    }
}

impl Console for Recording {
    fn print(&self, text: &[u8]) {
        self.output().printed.extend(text);
    }

    fn trace(&self, line: &str) {
        self.output().trace.extend([line, "\n"]);
    }
}

impl Output {
    pub(super) fn replay(&self, console: &dyn Console) {
        self.trace.lines().for_each(|line| console.trace(line));
        if !self.printed.is_empty() {
            console.print(&self.printed);
        }
    }
}

/// The console of one of several schedules. It passes on only the progress, as that of all of them.
pub(super) struct ScheduleConsole<'a> {
    pub(super) recording: Recording,
    pub(super) shown: &'a dyn Console,
    /// How many schedules have ended, and how many there are.
    pub(super) ended: u64,
    pub(super) schedules: u64,
}

impl Console for ScheduleConsole<'_> {
    fn print(&self, text: &[u8]) {
        self.recording.print(text);
    }

    fn trace(&self, line: &str) {
        self.recording.trace(line);
    }

    fn progress(&self, ended_blocks: u64, blocks: u64) {
        self.shown.progress(self.ended * blocks + ended_blocks, self.schedules * blocks);
    }
}
