//! Numbered jobs on several cores.
//!
//! A caller that may fork gets a [`Runner`] for each core, which runs LLVM in its own process. If that dies or is slow,
//! a new one does the job again with a worker, as a lone job would. Any other caller gets a thread for each core, and
//! each job spawns its own workers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::runner::Runner;
use crate::error::Error;
use crate::settings::Isolation;
use crate::sys::file;
use crate::sys::process::{self, SingleThreaded};
use crate::thread;

/// The longest time between two reports of progress.
const TICK: Duration = Duration::from_secs(1);

pub(crate) struct Jobs<'a> {
    /// One for each. The most costly start first, so that no core is left alone with a long job at the end.
    pub(crate) costs: &'a [u64],
    pub(crate) cores: usize,
    pub(crate) isolation: Isolation,
    /// Whether a single job may be done by the caller itself, and so without any report of progress.
    pub(crate) is_quick: bool,
}

/// Gives `take` the result of each job in the order of their numbers; `None` for one whose runner died. `tick` gets how
/// many have ended, and which are running.
pub(crate) fn in_order<T: Serialize + DeserializeOwned + Send>(
    jobs: Jobs<'_>,
    work: impl Fn(usize) -> T + Sync,
    mut tick: impl FnMut(usize, &[usize]),
    mut take: impl FnMut(usize, Option<T>) -> Result<(), Error>,
) -> Result<(), Error> {
    if jobs.costs.len() == 1 && jobs.is_quick {
        return take(0, Some(work(0)));
    }
    // Jobs of about the same cost keep their order, so that their results can be passed on at once.
    let mut order = Vec::from_iter(0..jobs.costs.len());
    order.sort_by_key(|&job| std::cmp::Reverse(jobs.costs[job].checked_ilog2()));
    let results = Results { early: BTreeMap::new(), taken: 0, tick: &mut tick, take: &mut take };
    match jobs.isolation {
        Isolation::Fork(single_threaded) => in_runners(single_threaded, &order, jobs.cores, work, results),
        Isolation::Spawn => in_threads(&order, jobs.cores, work, results),
    }
}

/// Puts results back into the order of their jobs.
struct Results<'a, T> {
    /// Those that wait for an earlier job.
    early: BTreeMap<usize, Option<T>>,
    taken: usize,
    tick: &'a mut dyn FnMut(usize, &[usize]),
    take: &'a mut dyn FnMut(usize, Option<T>) -> Result<(), Error>,
}

impl<T> Results<'_, T> {
    fn report_progress(&mut self, running: impl Iterator<Item = usize>) {
        (self.tick)(self.taken + self.early.len(), &Vec::from_iter(running));
    }

    fn pass_on(&mut self) -> Result<(), Error> {
        while let Some(result) = self.early.remove(&self.taken) {
            (self.take)(self.taken, result)?;
            self.taken += 1;
        }
        Ok(())
    }
}

fn in_runners<T: Serialize + DeserializeOwned>(
    single_threaded: SingleThreaded,
    order: &[usize],
    cores: usize,
    work: impl Fn(usize) -> T + Sync,
    mut results: Results<'_, T>,
) -> Result<(), Error> {
    let mut waiting = order.iter().copied();
    let mut runners = Vec::new();
    let mut to_retry = Vec::new();
    while results.taken < order.len() {
        let jobs = to_retry.drain(..).map(|job| (job, true)).chain(waiting.by_ref().map(|job| (job, false)));
        for (job, is_retry) in jobs.take(cores - runners.len()) {
            runners.push(Runner::start(single_threaded, &work, job, is_retry).map_err(Error::Worker)?);
        }
        results.report_progress(runners.iter().map(|runner| runner.job));
        let pipes = runners.iter().map(|runner| &runner.results);
        let mut is_ready = file::readable(pipes, Some(TICK)).map_err(Error::Worker)?.into_iter();
        runners.retain_mut(|runner| {
            if is_ready.next() != Some(true) {
                return true;
            }
            let result = runner.result();
            if result.is_none() && !runner.is_retry {
                to_retry.push(runner.job);
                return false;
            }
            results.early.insert(runner.job, result);
            let next = if runner.jobs_left > 0 { waiting.next() } else { None };
            next.inspect(|&job| runner.assign(job)).is_some()
        });
        results.pass_on()?;
    }
    Ok(())
}

fn in_threads<T: Send>(
    order: &[usize],
    cores: usize,
    work: impl Fn(usize) -> T + Sync,
    mut results: Results<'_, T>,
) -> Result<(), Error> {
    enum Event<T> {
        Started(usize),
        Ended(usize, T),
    }
    let next = AtomicUsize::new(0);
    let take_turns = |events: mpsc::Sender<Event<T>>| {
        while let Some(&job) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            // Sending fails once the caller has given up.
            if events.send(Event::Started(job)).is_err() || events.send(Event::Ended(job, work(job))).is_err() {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        let (sender, events) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, cores.min(order.len())) {
            thread::start(scope, || take_turns(sender)).map_err(|error| Error::Worker(process::with_cause(error)))?;
        }
        let mut running = BTreeSet::new();
        loop {
            match events.recv_timeout(TICK) {
                Ok(Event::Started(job)) => _ = running.insert(job),
                Ok(Event::Ended(job, result)) => {
                    running.remove(&job);
                    results.early.insert(job, Some(result));
                    results.pass_on()?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            results.report_progress(running.iter().copied());
        }
    })
}
