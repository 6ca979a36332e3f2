//! The worker's side: it does one job and ends.

use std::fs::File;
use std::io::{self, Read, Write};
use std::marker::PhantomData;
use std::os::fd::AsFd;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use rustix::process::Signal;
use rustix::stdio::{dup2_stderr, dup2_stdout};

use super::{Job, Message};
use crate::os::{self, SignalGuard};

/// The line from a job to its caller.
pub(crate) struct Progress<J> {
    /// The threads of a job share it.
    messages: Mutex<File>,
    start: Instant,
    job: PhantomData<fn(J)>,
}

impl<J: Job> Progress<J> {
    pub(super) fn new(messages: File) -> Self {
        Self { messages: Mutex::new(messages), start: Instant::now(), job: PhantomData }
    }

    /// Whether the process goes on after this job.
    pub(crate) fn is_inline(&self) -> bool {
        super::inline::is_on()
    }

    pub(super) fn answer(&self, job: &J) {
        let answer = job.run(self);
        self.send(&Message::Answer(self.start.elapsed(), answer));
    }

    pub(crate) fn report(&self, event: J::Event) {
        self.send(&Message::Event(self.start.elapsed(), event));
    }

    fn send(&self, message: &Message<J::Event, J::Answer>) {
        let bytes = postcard::to_stdvec(message).expect("every message can be serialised");
        if !self.messages.lock().is_ok_and(|mut file| file.write_all(&bytes).is_ok()) {
            os::exit_at_once(1);
        }
    }
}

pub(super) fn serve_standard_input<J: Job>() -> io::Result<()> {
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let job: J = postcard::from_bytes(&request).map_err(io::Error::other)?;
    serve(&job, io::stdout(), None);
    Ok(())
}

/// Does the job, and ends the process as soon as the answer is sent. It returns only if it cannot start.
/// `printed` takes the place of standard error; what goes to standard output goes there too.
pub(super) fn serve<J: Job>(job: &J, messages: impl AsFd, printed: Option<io::PipeWriter>) {
    let Ok(messages) = messages.as_fd().try_clone_to_owned() else { return };
    if printed.map_or(Ok(()), dup2_stderr).and_then(|()| dup2_stdout(io::stderr())).is_err() {
        return;
    }
    os::leave_no_core();
    let progress = Progress::new(messages.into());
    thread::scope(|scope| {
        let thread = os::start_beside(scope, || {
            progress.answer(job);
            // Closing the pipe tells the caller now, and not once all this memory has been freed.
            let _ = File::open("/dev/null").map(|nothing| dup2_stdout(&nothing).and(dup2_stderr(&nothing)));
            os::exit_at_once(0)
        });
        // The signal that ends an overdue job must reach its thread, for LLVM to say where it was.
        let _guard = SignalGuard::hold(&[Signal::ABORT]);
        // The thread ends only by a panic, whose message is among what was printed.
        let _ = thread.map(|thread| thread.join());
    });
}
