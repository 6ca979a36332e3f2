//! Work that waits behind a callback.
//!
//! A callback may block until the thread that has queued it goes on, so it runs on another thread, as in CUDA. If it does
//! not return at once, all later work of any stream queues up behind it, and that thread runs it in order.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::call::{self, Call};
use crate::code::{Code, Status};
use crate::handle::Handle;

/// How long the call that queues a callback waits for it.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Job {
    pub(super) stream: Handle,
    /// The event that it records.
    pub(super) event: Option<Handle>,
    pub(super) has_callback: bool,
    pub(super) run: Box<dyn FnMut() -> Status + Send>,
}

struct Backlog {
    /// The first is running. Each has the call that has queued it.
    jobs: VecDeque<(Call, Job)>,
    /// That of the first job to fail, for the next call that waits.
    failure: Option<Code>,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { jobs: VecDeque::new(), failure: None });
static PROGRESS: Condvar = Condvar::new();

thread_local! {
    /// A callback that calls CUDA, which it must not, would otherwise wait for itself.
    static IS_RUNNING_JOBS: Cell<bool> = const { Cell::new(false) };
}

/// What the host asks about, or waits for.
#[derive(Clone, Copy)]
pub(crate) enum Awaited {
    All,
    Stream(Handle),
    Event(Handle),
}

impl Backlog {
    fn has(&self, awaited: Awaited) -> bool {
        let is_it = |(_, job): &(Call, Job)| match awaited {
            Awaited::All => true,
            Awaited::Stream(stream) => job.stream == stream,
            Awaited::Event(event) => job.event == Some(event),
        };
        !IS_RUNNING_JOBS.get() && self.jobs.iter().any(is_it)
    }
}

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the job now, unless it has a callback or must wait behind one. The driver must not be locked.
pub(super) fn run_in_turn(mut job: Job) -> Status {
    let mut backlog = backlog();
    let is_first = backlog.jobs.is_empty();
    if is_first && !job.has_callback {
        drop(backlog);
        return (job.run)();
    }
    if is_first {
        let thread = std::thread::Builder::new().name("ptxgen-callback".to_owned()).stack_size(8 << 20);
        thread.spawn(run_jobs).map_err(|_| Code::OPERATING_SYSTEM)?;
    }
    backlog.jobs.push_back((call::current(), job));
    if is_first {
        let waited = PROGRESS.wait_timeout_while(backlog, PATIENCE, |backlog| backlog.has(Awaited::All));
        backlog = waited.unwrap_or_else(PoisonError::into_inner).0;
    }
    backlog.failure.take().map_or(Ok(()), Err)
}

fn run_jobs() {
    IS_RUNNING_JOBS.set(true);
    let mut state = backlog();
    while let Some((call, job)) = state.jobs.front_mut() {
        let call = *call;
        let mut run = std::mem::replace(&mut job.run, Box::new(|| Ok(())));
        drop(state);
        let code = call::enter(call, &mut run);
        state = backlog();
        state.failure = state.failure.or((code != 0).then_some(Code(code)));
        state.jobs.pop_front();
        PROGRESS.notify_all();
    }
}

pub(crate) fn require_ready(awaited: Awaited) -> Status {
    if backlog().has(awaited) { Err(Code::NOT_READY) } else { Ok(()) }
}

/// The driver must not be locked.
pub(crate) fn wait(awaited: Awaited) -> Status {
    let waited = PROGRESS.wait_while(backlog(), |backlog| backlog.has(awaited));
    waited.unwrap_or_else(PoisonError::into_inner).failure.take().map_or(Ok(()), Err)
}
