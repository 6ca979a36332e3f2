//! The few things that ptxgen needs of Linux and that the standard library lacks.

#![expect(unsafe_code, reason = "this module wraps the operating system")]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getpid, getppid, set_parent_process_death_signal, setrlimit};
use rustix::thread::{gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The stack of a thread that runs LLVM, which recurses on types, constants and metadata.
pub(crate) const STACK_BYTES: usize = 64 << 20;
/// Up to this much input, setting LLVM up and touching fresh memory are a large share of a job.
pub(crate) const SMALL_INPUT_BYTES: usize = 1 << 18;
/// What a process prints when it dies of a stack overflow, once [`announce_stack_overflow`] has been called.
pub(crate) const STACK_OVERFLOW: &str = "the stack has overflowed\n";

/// Runs `child` in a copy of this process, which ends when it returns or when the calling thread
/// dies. Gives `None` if the process has other threads: they may hold locks that the copy would
/// wait on for ever.
pub(crate) fn fork(child: impl FnOnce()) -> io::Result<Option<Pid>> {
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Ok(None);
    }
    let parent = getpid();
    // SAFETY: there is one thread, and only that one could start another.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            // A panic must not unwind into the copy of the caller.
            let ran = die_with(parent).is_ok() && std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_ok();
            exit_at_once(i32::from(!ran))
        }
        pid => Ok(Pid::from_raw(pid)),
    }
}

/// Ends the process without running destructors or exit handlers, which in a copy are the parent's.
pub(crate) fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no conditions.
    unsafe { libc::_exit(status) }
}

fn die_with(parent: Pid) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    // The parent may have died before the request was made.
    if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
}

/// Has the kernel kill the command's process when the calling thread dies, however that happens.
pub(crate) fn tie_to_this_thread(command: &mut Command) -> &mut Command {
    let parent = getpid();
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(move || die_with(parent)) }
}

/// Holds back signals from the calling thread until it is dropped, when any that came meanwhile
/// takes effect.
pub(crate) struct SignalGuard(libc::sigset_t);

impl SignalGuard {
    pub(crate) fn hold(signals: &[Signal]) -> Self {
        // SAFETY: a zeroed set is valid memory for `sigemptyset` and `pthread_sigmask` to fill.
        unsafe {
            let (mut held, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigemptyset(&mut held);
            for signal in signals {
                libc::sigaddset(&mut held, signal.as_raw());
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
            Self(before)
        }
    }
}

/// Puts off Ctrl-C and its like until the result is dropped, for a temporary file to be removed first.
pub fn hold_interrupts() -> impl Sized {
    SignalGuard::hold(&[Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::XFSZ])
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `hold` was given.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// For a process in which a crash is an expected result.
pub(crate) fn leave_no_core() {
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
}

/// Has the process killed after some seconds, unless this is called again before. 0 means never.
pub(crate) fn die_in(seconds: u32) {
    // SAFETY: neither call has conditions.
    unsafe {
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::alarm(seconds);
    }
}

/// Turns huge pages on for a job with enough input to gain from them.
pub(crate) fn expect_input(bytes: usize) {
    if bytes >= SMALL_INPUT_BYTES {
        let _ = rustix::thread::disable_transparent_huge_pages(false);
    }
}

/// Makes the memory resident that the next allocation of about this size is likely to get.
pub(crate) fn touch_next_block(bytes: usize) {
    let mut block = Vec::<u8>::with_capacity(bytes);
    let lead = block.as_ptr().addr() % rustix::param::page_size();
    // SAFETY: the pages are those of the block, and the advice changes no byte. Linux before 5.14 refuses it.
    unsafe { libc::madvise(block.as_mut_ptr().wrapping_sub(lead).cast(), lead + bytes, libc::MADV_POPULATE_WRITE) };
}

/// The bytes of memory that a process has resident; 0 once it is gone.
pub(crate) fn resident_bytes(pid: Pid) -> u64 {
    let counts = std::fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_nonzero())).unwrap_or_default();
    let pages: u64 = counts.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    pages * rustix::param::page_size() as u64
}

/// Has a fault below the calling thread's stack print [`STACK_OVERFLOW`], before the handler that is
/// installed now deals with it.
pub(crate) fn announce_stack_overflow() {
    /// An address near the top of the stack, and the handler before this one.
    static STATE: OnceLock<(usize, libc::sigaction)> = OnceLock::new();

    extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let Some((top, before)) = STATE.get() else { exit_at_once(1) };
        // SAFETY: the kernel passes valid information, and these calls may be made in a handler.
        unsafe {
            let depth = top.wrapping_sub((*info).si_addr().addr());
            if depth.abs_diff(STACK_BYTES) < 1 << 20 {
                libc::write(libc::STDERR_FILENO, STACK_OVERFLOW.as_ptr().cast(), STACK_OVERFLOW.len());
            }
            libc::sigaction(signal, before, std::ptr::null_mut());
            libc::raise(signal);
        }
    }

    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let (mut action, mut before): (libc::sigaction, _) = (std::mem::zeroed(), std::mem::zeroed());
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut before);
        STATE.get_or_init(|| ((&raw const action).addr(), before));
    }
}

/// A file in memory that holds `bytes` and is at its start. It has no name, so nothing can leave it behind.
pub(crate) fn memory_file(bytes: &[u8]) -> io::Result<File> {
    let file = File::from(rustix::fs::memfd_create("ptxgen", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(file)
}

/// All that another process has written to a file.
pub(crate) fn read_back(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Starts a thread with a stack that is large enough for LLVM. Its allocations also come from fresh
/// memory, which is several times cheaper to touch than what a fork inherits.
pub(crate) fn start_thread<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
}

/// Starts a thread that is to work at the same time as the calling one.
///
/// Linux often leaves a new thread on its parent's core for longer than a small job takes, so the
/// thread steps off that core once. It is not pinned.
pub(crate) fn start_beside<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let taken = sched_getcpu();
    let thread = start_thread(scope, move || {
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

/// Does two jobs side by side, or in turn if no thread can be had. The process can [`fork`] afterwards if it could
/// before.
pub(crate) fn both<T, U: Send>(here: impl FnOnce() -> T, beside: impl FnOnce() -> U + Send) -> (T, U) {
    let beside = Mutex::new(Some(beside));
    let second = || beside.lock().ok().and_then(|mut job| job.take()).map(|job| job());
    thread::scope(|scope| {
        let helper = start_beside(scope, || (second(), gettid()));
        let (first, mut done) = (here(), second());
        if let Ok(helper) = helper {
            let (theirs, thread) = helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            done = done.or(theirs);
            // Linux lists a thread for a moment after it has been joined.
            let listing = PathBuf::from(format!("/proc/self/task/{}", thread.as_raw_nonzero()));
            (0..1000).take_while(|_| listing.exists()).for_each(|_| thread::sleep(Duration::from_micros(20)));
        }
        (first, done.expect("one of the threads does the job"))
    })
}
