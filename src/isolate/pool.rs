//! Numbered jobs on several cores.
//!
//! Each runner is a process that does one job after another, with LLVM inside it. If it dies or is slow, a new one does
//! that job again, and forks a worker for LLVM as a lone job would.

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::worker;
use crate::error::Error;
use crate::sys::file;
use crate::sys::process::{self, Child};

/// After this many jobs a runner makes way for a new one, so that what LLVM leaks does not add up.
const MOST_JOBS: usize = 256;

struct Runner {
    process: Child,
    jobs: PipeWriter,
    results: PipeReader,
    job: usize,
    /// How many more it may take. One that does a job again takes none.
    room: usize,
    is_second_try: bool,
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.process.kill();
    }
}

fn send(mut pipe: &PipeWriter, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    pipe.write_all(&[&bytes.len().to_le_bytes()[..], &bytes].concat())
}

fn receive<T: DeserializeOwned>(mut pipe: &PipeReader) -> Option<T> {
    let mut size = [0; size_of::<usize>()];
    pipe.read_exact(&mut size).ok()?;
    let mut bytes = vec![0; usize::from_le_bytes(size)];
    pipe.read_exact(&mut bytes).ok().and_then(|()| postcard::from_bytes(&bytes).ok())
}

impl Runner {
    fn start<T: Serialize>(work: &(impl Fn(usize) -> T + Sync), job: usize, is_second_try: bool) -> io::Result<Self> {
        let ((orders, jobs), (results, answers)) = (io::pipe()?, io::pipe()?);
        let serve = || {
            let mut next = Some(job);
            while let Some(job) = next {
                next = send(&answers, &work(job)).ok().and_then(|()| receive(&orders));
            }
        };
        let process = process::fork(|| if is_second_try { serve() } else { drop(worker::expendably(serve)) })?;
        let process = process.ok_or_else(|| io::Error::other("the program has several threads"))?;
        Ok(Self { process, jobs, results, job, room: if is_second_try { 0 } else { MOST_JOBS }, is_second_try })
    }
}

pub(crate) struct Jobs<'a> {
    /// One for each. The dearest start first, so that no core is left alone with a long job at the end.
    pub(crate) costs: &'a [u64],
    pub(crate) cores: usize,
    /// Whether a single job may be done without a runner, and so without a word of its progress.
    pub(crate) is_quick: bool,
}

/// Gives `take` the result of each job in the order of their numbers; `None` for one whose runner died. `tick` gets how
/// many have ended, and which are running.
pub(crate) fn in_order<T: Serialize + DeserializeOwned>(
    Jobs { costs, cores, is_quick }: Jobs<'_>,
    work: impl Fn(usize) -> T + Sync,
    mut tick: impl FnMut(usize, &[usize]),
    mut take: impl FnMut(usize, Option<T>) -> Result<(), Error>,
) -> Result<(), Error> {
    let count = costs.len();
    if count == 1 && is_quick {
        return take(0, Some(work(0)));
    }
    // Jobs of about the same cost keep their order, so that their results can be passed on at once.
    let mut order = Vec::from_iter(0..count);
    order.sort_by_key(|&job| std::cmp::Reverse(costs[job].checked_ilog2()));
    let (mut waiting, mut runners, mut early, mut taken) = (order.into_iter(), Vec::new(), BTreeMap::new(), 0);
    let mut lost = Vec::new();
    while taken < count {
        let jobs = lost.drain(..).map(|job| (job, true)).chain(waiting.by_ref().map(|job| (job, false)));
        for (job, is_second_try) in jobs.take(cores - runners.len()) {
            runners.push(Runner::start(&work, job, is_second_try).map_err(Error::Worker)?);
        }
        tick(taken + early.len(), &runners.iter().map(|runner| runner.job).collect::<Vec<_>>());
        let pipes = runners.iter().map(|runner| &runner.results);
        let mut is_ready = file::readable(pipes, Some(Duration::from_secs(1))).map_err(Error::Worker)?.into_iter();
        runners.retain_mut(|runner| {
            if is_ready.next() != Some(true) {
                return true;
            }
            let result = receive(&runner.results);
            if result.is_none() && !runner.is_second_try {
                lost.push(runner.job);
                return false;
            }
            early.insert(runner.job, result);
            let Some(job) = (runner.room > 0).then(|| waiting.next()).flatten() else { return false };
            (runner.job, runner.room) = (job, runner.room - 1);
            // If it has died meanwhile, the next round shows that.
            let _ = send(&runner.jobs, &job);
            true
        });
        while let Some(result) = early.remove(&taken) {
            take(taken, result)?;
            taken += 1;
        }
    }
    Ok(())
}
