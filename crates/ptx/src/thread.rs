//! Threads with room for LLVM, which start on another core.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Scope, ScopedJoinHandle};

use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The stack of a thread that runs LLVM, which recurses on types, constants and metadata.
pub const STACK_BYTES: usize = 64 << 20;

/// Starts a thread with a stack that is large enough for LLVM.
pub fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
}

/// Starts a thread that is to work at the same time as the calling one.
///
/// Linux often leaves a new thread on its parent's core for longer than a small job takes, so the
/// thread steps off that core once. It is not pinned.
pub fn start_beside<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let taken = sched_getcpu();
    let thread = start(scope, move || {
        if let Some(allowed) = sched_getaffinity(None).ok().filter(|_| sched_getcpu() == taken) {
            let mut others = allowed;
            others.unset(taken);
            // With one core the first call fails, and nothing changes.
            let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
        work()
    });
    thread::yield_now();
    thread
}

/// Does two jobs side by side, or in turn if no thread can be had. The second thread has ended when this returns.
pub fn both<T, U: Send>(here: impl FnOnce() -> T, beside: impl FnOnce() -> U + Send) -> (T, U) {
    let beside = Mutex::new(Some(beside));
    let take_second = || beside.lock().ok().and_then(|mut job| job.take()).map(|job| job());
    thread::scope(|scope| {
        let helper = start_beside(scope, take_second);
        let first = here();
        let mut second = take_second();
        if let Ok(helper) = helper {
            second = second.or(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        (first, second.expect("one of the threads does the job"))
    })
}

/// The results of numbered jobs, in their order. A thread that cannot be started leaves its share to the others.
pub fn on_cores<T: Send + Sync>(cores: usize, jobs: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let results: Vec<_> = (0..jobs).map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for job in turns.take_while(|&job| job < jobs) {
            results[job].get_or_init(|| work(job));
        }
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (1..cores.min(jobs)).filter_map(|_| start_beside(scope, take_turns).ok()).collect();
        take_turns();
        // The scope alone would not wait for the threads themselves to end, and the caller may go on to fork.
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
