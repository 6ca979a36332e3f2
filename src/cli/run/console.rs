//! What a run shows while it lasts: the kernel's output, the trace, and on a terminal the progress.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ptxgen::Error;
use ptxgen::os::output_is_own_file;
use ptxgen::text::printable;

use super::escape::Escaper;
use crate::cli::print;

/// A shorter run shows no progress.
const QUIET: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Console {
    start: Instant,
    is_terminal: bool,
    reader: Reader,
    state: Mutex<State>,
}

/// Who gets what the kernel prints.
#[derive(Clone, Copy)]
enum Reader {
    /// A terminal, a pipe or a log gets it escaped.
    Screen,
    /// A file of its own gets the very bytes.
    File,
    /// The Python package gets the bytes, and the escaped text as a record.
    Python,
}

#[derive(Default)]
struct State {
    escaper: Escaper,
    /// The escaped text that Python has yet to get.
    for_record: String,
    shows_progress: bool,
    /// Whether the kernel's output ends without a newline.
    is_mid_line: bool,
    failure: Option<Error>,
}

impl Console {
    pub(super) fn new() -> Self {
        let reader = if print::wants_records() {
            Reader::Python
        } else if output_is_own_file() {
            Reader::File
        } else {
            Reader::Screen
        };
        Self { start: Instant::now(), is_terminal: io::stderr().is_terminal(), reader, state: Mutex::default() }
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
    pub(super) fn finish(self) -> Result<bool, Error> {
        let mut state = self.cleared();
        let rest = state.escaper.finish();
        match self.reader {
            Reader::Screen => state.write(rest.as_bytes()),
            Reader::File => {}
            Reader::Python => _ = print::records([serde_json::json!({ "shown": state.for_record.clone() + &rest })]),
        }
        state.failure.take().map_or(Ok(state.is_mid_line), Err)
    }
}

impl State {
    fn write(&mut self, bytes: &[u8]) {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
        self.failure = self.failure.take().or_else(|| print::result(bytes).err());
    }
}

impl ptxgen::Console for Console {
    fn print(&self, text: &[u8]) {
        let mut state = self.cleared();
        match self.reader {
            Reader::Screen => {
                let shown = state.escaper.feed(text);
                state.write(shown.as_bytes());
            }
            Reader::File => state.write(text),
            Reader::Python => {
                let shown = state.escaper.feed(text);
                state.for_record += &shown;
                state.write(text);
            }
        }
    }

    fn trace(&self, line: &str) {
        let _state = self.cleared();
        print::remark(&(printable(line) + "\n"));
    }

    fn progress(&self, ended: u64, blocks: u64) {
        if self.is_terminal && self.start.elapsed() >= QUIET {
            let mut state = self.cleared();
            // Clearing the line would take the kernel's unfinished one with it.
            state.shows_progress = !(state.is_mid_line && io::stdout().is_terminal());
            if state.shows_progress {
                let percent = 100 * u128::from(ended) / u128::from(blocks);
                let seconds = self.start.elapsed().as_secs();
                print::remark(&format!("running: {ended} of {blocks} blocks have ended ({percent}%), {seconds} s"));
            }
        }
    }
}
