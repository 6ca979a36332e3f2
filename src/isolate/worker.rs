//! A process for one job. It is a fork of the caller, or a program that calls [`serve_if_worker`] and is sent the job.

use std::cell::{Cell, RefCell};
use std::io::{self, PipeWriter, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::BUILD_ID;
use crate::settings::{Isolation, Options};
use crate::sys::process::{self, Allowance, Child, End};
use crate::sys::{file, jobserver, signal};
use crate::thread;

/// The argument that makes a program a worker. The caller's [`BUILD_ID`] follows it, since jobs have no stable format.
const WORKER_ARGUMENT: &str = "--ptxgen-worker=";
/// How long a light job may take before it is better done under a worker's limits.
const LIGHT_SECONDS: u32 = 2;

/// Whether this program called [`serve_if_worker`], and so can be its own worker.
static CAN_SERVE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this is the thread of a runner that does light jobs itself.
    static IS_EXPENDABLE: Cell<bool> = const { Cell::new(false) };
}

pub(crate) trait Job: Serialize + DeserializeOwned + Sync {
    /// What the job reports as it goes. The caller gets these even if the worker then dies.
    type Event: Serialize + DeserializeOwned;

    fn run(&self, report: &dyn Fn(Self::Event));

    /// A worker ends as soon as it has sent this one, which is faster than freeing what it holds.
    fn is_last(event: &Self::Event) -> bool;

    /// Whether it is short, needs no limits, and leaves the process fit for another.
    fn is_light(&self) -> bool;
}

/// All that came of one job.
pub(crate) struct Run<J: Job> {
    /// Each with the time since the job began.
    pub(crate) events: Vec<(Duration, J::Event)>,
    /// How the worker ended, if that was before the last event.
    pub(crate) death: Option<End>,
    /// What it wrote to standard output and standard error.
    pub(crate) printed: String,
    /// A worker takes a while to end, and the caller need not wait before going on.
    pub(crate) process: Child,
}

/// How workers are started.
#[derive(Clone)]
pub(crate) struct Launcher {
    isolation: Isolation,
    program: Option<PathBuf>,
}

impl Launcher {
    pub(crate) fn new(options: &Options) -> Self {
        let launcher = Self { isolation: options.isolation, program: options.worker.clone() };
        // Verifying executes kernels between one compilation and the next.
        if options.verify { launcher.spawning() } else { launcher }
    }

    /// For use once a kernel has been executed. Its threads may still be there, so a fork is no longer safe.
    pub(crate) fn spawning(&self) -> Self {
        Self { isolation: Isolation::Spawn, program: self.program.clone() }
    }

    pub(crate) fn run<J: Job>(&self, job: &J, allowance: Allowance) -> io::Result<Run<J>> {
        if IS_EXPENDABLE.get() && job.is_light() {
            return Ok(run_in_this_process(job));
        }
        let (printed, printed_end) = io::pipe()?;
        let (sent, sent_end) = io::pipe()?;
        let mut process = match self.isolation {
            // An expendable runner has a second thread, and LLVM's state from its earlier jobs.
            Isolation::Fork(single_threaded) if !IS_EXPENDABLE.get() => process::fork(single_threaded, move || {
                if file::print_to(Some(printed_end)).is_ok() {
                    serve(job, sent_end);
                }
            })?,
            _ => self.spawn(job, printed_end, sent_end)?,
        };
        let [printed, sent] = process.watch([printed, sent], allowance, || 0)?;
        let printed = String::from_utf8_lossy(&printed).into_owned();

        let mut events = Vec::new();
        let mut rest = &sent[..];
        // An event that was cut short by the worker's death fails to parse, and ends the list.
        while let Ok((event, after)) = postcard::take_from_bytes(rest) {
            events.push(event);
            rest = after;
        }
        let has_finished = events.last().is_some_and(|(_, event)| J::is_last(event));
        let death = (!has_finished).then(|| process.end(&printed));
        Ok(Run { events, death, printed, process })
    }

    fn spawn(&self, job: &impl Job, printed: PipeWriter, sent: PipeWriter) -> io::Result<Child> {
        let program = (self.program.clone())
            .or_else(|| CAN_SERVE.load(Ordering::Relaxed).then(process::own_program))
            .or_else(|| which::which("ptxgen").ok())
            .ok_or_else(|| {
                io::Error::other(
                    "there is no program to start; call `ptxgen::serve_if_worker()` first in `main`, \
                     or set `Options::worker`, or have `ptxgen` on PATH",
                )
            })?;
        let job = postcard::to_stdvec(job).map_err(io::Error::other)?;
        let mut command = Command::new(&program);
        command.arg(format!("{WORKER_ARGUMENT}{BUILD_ID}")).stdin(file::in_memory(&job)?).stdout(sent).stderr(printed);
        process::spawn(command)
            .map_err(|error| io::Error::new(error.kind(), format!("`{}`: {error}", program.display())))
    }
}

fn run_in_this_process<J: Job>(job: &J) -> Run<J> {
    let start = Instant::now();
    let events = RefCell::new(Vec::new());
    signal::die_in(LIGHT_SECONDS);
    job.run(&|event| events.borrow_mut().push((start.elapsed(), event)));
    signal::die_in(0);
    Run { events: events.take(), death: None, printed: String::new(), process: Child::default() }
}

/// If this process was started as a worker, does its job and ends it.
pub(crate) fn serve_if_worker<J: Job>() {
    CAN_SERVE.store(true, Ordering::Relaxed);
    let argument = std::env::args_os().nth(1).unwrap_or_default();
    let Some(callers_build) = argument.to_str().and_then(|argument| argument.strip_prefix(WORKER_ARGUMENT)) else {
        return;
    };
    if callers_build == BUILD_ID {
        let mut bytes = Vec::new();
        let job = io::stdin().read_to_end(&mut bytes).ok().and_then(|_| postcard::from_bytes::<J>(&bytes).ok());
        if let Some((job, sent)) = job.zip(file::take_output().ok()) {
            serve(&job, sent);
        }
    } else {
        let _ = writeln!(
            io::stderr(),
            "the worker is build {BUILD_ID} of ptxgen, and its caller is build {callers_build}; \
             call `ptxgen::serve_if_worker()` first in `main`, so that the caller is its own worker"
        );
    }
    process::exit_at_once(1);
}

/// The worker's side. It returns only if the job cannot start, or panics.
fn serve<J: Job>(job: &J, sent: PipeWriter) {
    signal::leave_no_core();
    let work = move || {
        let start = Instant::now();
        let sent = RefCell::new(Some(sent));
        job.run(&|event| {
            let bytes = postcard::to_stdvec(&(start.elapsed(), &event)).expect("every event can be serialised");
            let is_sent = sent.borrow_mut().as_mut().is_some_and(|pipe| pipe.write_all(&bytes).is_ok());
            if !is_sent || J::is_last(&event) {
                // Closing the pipes tells the caller now, and not once all this memory has been freed.
                drop((sent.take(), file::print_to(None)));
                process::exit_at_once(i32::from(!is_sent));
            }
        });
    };
    std::thread::scope(|scope| match thread::start_beside(scope, work) {
        Ok(thread) => drop((signal::hold_time_limit(), thread.join())),
        Err(error) => drop(writeln!(io::stderr(), "{}", process::with_cause(error))),
    });
}

/// Runs `work` so that its light jobs run in this process, which prints nothing from then on. A fresh worker spends
/// half the time of a small job on touching memory.
pub(crate) fn expendably(work: impl FnOnce() + Send) -> io::Result<()> {
    file::print_to(None)?;
    signal::leave_no_core();
    jobserver::leave();
    let work = || {
        IS_EXPENDABLE.set(true);
        work();
    };
    std::thread::scope(|scope| thread::start(scope, work).map(drop))
}
