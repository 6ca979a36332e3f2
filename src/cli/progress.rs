//! How far the gate has got: a line that is rewritten on a terminal, and one now and then in a log.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use ptxgen::gate::Progress;
use ptxgen::text::printable;

use super::print;

const CLEAR_LINE: &str = "\r\x1b[K";
const ON_TERMINAL: Pace = Pace { delay: Duration::from_millis(300), interval: Duration::from_millis(100) };
const IN_LOG: Pace = Pace { delay: Duration::from_secs(10), interval: Duration::from_secs(20) };
/// A longer line would wrap, and could not be cleared.
const WIDTH: usize = 79;

/// The time before the first line, and between two.
struct Pace {
    delay: Duration,
    interval: Duration,
}

pub(super) struct Meter {
    start: Instant,
    next: Duration,
    is_terminal: bool,
    is_shown: bool,
}

impl Meter {
    pub(super) fn new() -> Self {
        let is_terminal = io::stderr().is_terminal();
        Self {
            start: Instant::now(),
            next: if is_terminal { ON_TERMINAL } else { IN_LOG }.delay,
            is_terminal,
            is_shown: false,
        }
    }

    pub(super) fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            print::remark(CLEAR_LINE);
        }
    }

    pub(super) fn show(&mut self, progress: &Progress) {
        print::remark(&self.line(self.start.elapsed(), progress).unwrap_or_default());
    }

    fn line(&mut self, now: Duration, progress: &Progress) -> Option<String> {
        if now < self.next {
            return None;
        }
        let Progress { done, jobs, running } = progress;
        self.next = now + if self.is_terminal { ON_TERMINAL } else { IN_LOG }.interval;
        self.is_shown = self.is_terminal;
        let line = format!("checked {done} of {jobs} in {} s; at work on {}", now.as_secs(), running.join(", "));
        let line = printable(&line).replace('\n', " ");
        Some(if self.is_terminal { format!("{CLEAR_LINE}{line:.WIDTH$}") } else { line + "\n" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gets_a_line_now_and_then_and_a_terminal_one_that_is_rewritten() {
        let progress = Progress { done: 1, jobs: 3, running: vec!["a\n::error.ll".repeat(9)] };
        let lines = |is_terminal, next| {
            let mut meter = Meter { is_terminal, next, ..Meter::new() };
            (0..60).filter_map(|second| meter.line(Duration::from_secs(second), &progress)).collect::<Vec<_>>()
        };
        let log = lines(false, IN_LOG.delay);
        let terminal = lines(true, ON_TERMINAL.delay);
        assert!(log.len() == 3 && log[1].starts_with("checked 1 of 3 in 30 s; at work on a"), "{log:?}");
        assert!(log.iter().all(|line| line.lines().count() == 1));
        assert!(terminal.len() == 59 && terminal.iter().all(|line| line.len() == CLEAR_LINE.len() + WIDTH));
    }
}
