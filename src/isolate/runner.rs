//! A forked process that does one numbered job after another, and sends back each result.

use std::io::{self, PipeReader, PipeWriter, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::worker;
use crate::sys::process::{self, Child, SingleThreaded};

/// After this many jobs a runner makes way for a new one, so that what LLVM leaks does not add up.
const MOST_JOBS: usize = 256;

pub(super) struct Runner {
    process: Child,
    jobs: PipeWriter,
    pub(super) results: PipeReader,
    /// The one that it is doing.
    pub(super) job: usize,
    /// How many more it may take.
    pub(super) jobs_left: usize,
    /// Whether an earlier runner has died on this job. This one then gives LLVM a worker, and takes no other job.
    pub(super) is_retry: bool,
}

impl Runner {
    pub(super) fn start<T: Serialize>(
        single_threaded: SingleThreaded,
        work: &(impl Fn(usize) -> T + Sync),
        job: usize,
        is_retry: bool,
    ) -> io::Result<Self> {
        let (jobs_end, jobs) = io::pipe()?;
        let (results, results_end) = io::pipe()?;
        let serve = || {
            let mut next = Some(job);
            while let Some(job) = next {
                next = send(&results_end, &work(job)).ok().and_then(|()| receive(&jobs_end));
            }
        };
        let process =
            process::fork(single_threaded, || if is_retry { serve() } else { drop(worker::expendably(serve)) })?;
        Ok(Self { process, jobs, results, job, jobs_left: if is_retry { 0 } else { MOST_JOBS }, is_retry })
    }

    /// Waits for the result of its job. `None` if it has died.
    pub(super) fn result<T: DeserializeOwned>(&self) -> Option<T> {
        receive(&self.results)
    }

    pub(super) fn assign(&mut self, job: usize) {
        self.job = job;
        self.jobs_left -= 1;
        // If it has died meanwhile, waiting for the result shows that.
        let _ = send(&self.jobs, &job);
    }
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
