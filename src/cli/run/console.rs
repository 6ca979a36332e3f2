//! What a run shows while it lasts: the kernel's output, the trace, and on a terminal the progress.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ptxgen::program::Failure;
use ptxgen::program::Observer;

use crate::cli::print;

/// A shorter run shows no progress.
const QUIET: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Console {
    start: Instant,
    is_terminal: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    shows_progress: bool,
    /// Whether the kernel's output ends without a newline.
    is_mid_line: bool,
    failure: Option<Failure>,
}

impl Console {
    pub(super) fn new() -> Self {
        Self { start: Instant::now(), is_terminal: io::stderr().is_terminal(), state: Mutex::default() }
    }

    /// Takes the progress off the screen.
    fn cleared(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if std::mem::take(&mut state.shows_progress) {
            print::remark(CLEAR_LINE);
        }
        state
    }

    /// Returns whether the kernel's output ends without a newline.
    pub(super) fn finish(self) -> Result<bool, Failure> {
        let mut state = self.cleared();
        state.failure.take().map_or(Ok(state.is_mid_line), Err)
    }
}

impl Observer for Console {
    fn print(&self, text: &[u8]) {
        let mut state = self.cleared();
        state.is_mid_line = text.last().map_or(state.is_mid_line, |&last| last != b'\n');
        state.failure = state.failure.take().or_else(|| print::result(text).err());
    }

    fn trace(&self, line: &str) {
        let _state = self.cleared();
        print::remark(&format!("{line}\n"));
    }

    fn progress(&self, ended: u64, blocks: u64) {
        if self.is_terminal && self.start.elapsed() >= QUIET {
            let mut state = self.cleared();
            // Clearing the line would take the kernel's unfinished one with it.
            state.shows_progress = !(state.is_mid_line && io::stdout().is_terminal());
            if state.shows_progress {
                let (percent, seconds) = (100 * ended / blocks, self.start.elapsed().as_secs());
                print::remark(&format!("running: {ended} of {blocks} blocks have ended ({percent}%), {seconds} s"));
            }
        }
    }
}
