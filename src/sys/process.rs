//! Child processes: starting one that cannot outlive its parent, and watching it under limits of time and memory.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpid, getppid, kill_process, waitid, waitpid,
};

use super::{file, signal};

/// How often the limits are checked.
const TICK: Duration = Duration::from_millis(50);
/// How long a process that is over a limit gets to say where it was.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
/// What Rust, LLVM and C++ print when an allocation fails.
const OUT_OF_MEMORY: [&str; 3] = ["memory allocation of ", "LLVM ERROR: out of memory", "std::bad_alloc"];

/// What one process and its children may take. Memory and what they print are in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub(crate) time: Duration,
    pub(crate) memory: u64,
    pub(crate) printed: u64,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Status(i32),
    Crash(i32),
    StackOverflow,
    /// By another process, or by the kernel for lack of memory.
    Killed,
    OutOfMemory,
    TimeLimit(Duration),
    MemoryLimit(u64),
    PrintLimit(u64),
    FileSizeLimit,
}

impl End {
    /// What happened, to follow the name of the program in a sentence.
    pub(crate) fn describe(self) -> String {
        match self {
            Self::Status(status) => format!("ended with status {status}"),
            Self::Crash(libc::SIGABRT) => "aborted".to_owned(),
            Self::Crash(libc::SIGSEGV | libc::SIGBUS) => "crashed with a segmentation fault".to_owned(),
            Self::Crash(signal) => format!("crashed with signal {signal}"),
            Self::StackOverflow => "overflowed its stack".to_owned(),
            Self::Killed => "was killed, perhaps for lack of memory".to_owned(),
            Self::OutOfMemory => "ran out of memory".to_owned(),
            Self::TimeLimit(time) => format!("ran past the time limit of {} s", time.as_secs_f64()),
            Self::MemoryLimit(bytes) => format!("went past the memory limit of {} MiB", bytes >> 20),
            Self::PrintLimit(bytes) => format!("printed more than {} MiB", bytes >> 20),
            Self::FileSizeLimit => format!("was stopped, since {}", file::TOO_LARGE),
        }
    }

    /// Whether the program failed by itself, and not for lack of anything.
    pub(crate) fn is_own_failure(self) -> bool {
        matches!(self, Self::Status(_) | Self::Crash(_) | Self::StackOverflow)
    }
}

/// A process of ours. Dropping it waits for its end.
#[derive(Debug, Default)]
pub(crate) struct Child {
    pid: Option<Pid>,
    exceeded: Option<End>,
}

/// Names the cause where no process or thread can be started. The system's own words hide it.
pub(crate) fn with_cause(error: io::Error) -> io::Error {
    let cause = match error.kind() {
        io::ErrorKind::WouldBlock => {
            "the machine allows no more processes or has no memory for one; see `ulimit -u -v`"
        }
        io::ErrorKind::OutOfMemory => "there is no memory for another process",
        _ => return error,
    };
    io::Error::new(error.kind(), cause)
}

/// The caller's word that its process has one thread, which [`Isolation::Fork`](crate::Isolation::Fork) needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SingleThreaded(());

impl SingleThreaded {
    /// # Safety
    ///
    /// No other thread may be running in this process at any time that a job is given this value. A forked worker has
    /// only the calling thread, and would find the locks and the data of any other in whatever state they were.
    pub const unsafe fn new() -> Self {
        Self(())
    }

    /// For a process that ptxgen has started to do one thing, and that does it first in `main`.
    pub(crate) fn in_own_process() -> Self {
        Self(())
    }
}

/// Runs `body` in a copy of this process, which ends when that returns or when the calling thread dies.
pub(crate) fn fork(_: SingleThreaded, body: impl FnOnce()) -> io::Result<Child> {
    let parent = getpid();
    // SAFETY: the caller has shown that there is one thread, and only that one could start another.
    match unsafe { libc::fork() } {
        -1 => Err(with_cause(io::Error::last_os_error())),
        0 => {
            // A panic must not unwind into the copy of the caller.
            let ran = die_with(parent).is_ok() && std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).is_ok();
            exit_at_once(i32::from(!ran))
        }
        pid => Ok(Child { pid: Pid::from_raw(pid), exceeded: None }),
    }
}

/// Starts a program that the kernel kills when the calling thread dies. The command's ends of any pipes are closed.
pub(crate) fn spawn(mut command: Command) -> io::Result<Child> {
    let parent = getpid();
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    let child = unsafe { command.pre_exec(move || die_with(parent)) }.spawn().map_err(with_cause)?;
    Ok(Child { pid: Some(Pid::from_child(&child)), exceeded: None })
}

/// This program, even if its file has been replaced since it started.
pub(crate) fn own_program() -> PathBuf {
    "/proc/self/exe".into()
}

/// Ends the process without running destructors or exit handlers, which in a copy are the parent's.
pub(crate) fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no conditions.
    unsafe { libc::_exit(status) }
}

fn die_with(parent: Pid) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // The parent may have died before the request was made.
    if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
}

/// That of a process and its descendants; 0 once it is gone.
fn resident_bytes(pid: i32) -> u64 {
    let read = |name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let pages: u64 = read("statm").split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    let children = read(&format!("task/{pid}/children"));
    let theirs: u64 = children.split(' ').filter_map(|child| child.parse().ok()).map(resident_bytes).sum();
    pages * rustix::param::page_size() as u64 + theirs
}

impl Child {
    /// Reads the pipes to their ends; the first has what the process prints. `elsewhere` gives the bytes that it holds
    /// outside its own memory. A process that goes past a limit gets SIGABRT, and SIGKILL soon after.
    pub(crate) fn watch<const N: usize>(
        &mut self,
        pipes: [PipeReader; N],
        allowance: Allowance,
        elsewhere: impl Fn() -> u64,
    ) -> io::Result<[Vec<u8>; N]> {
        let mut open: Vec<_> = pipes.into_iter().zip(0..).collect();
        let mut texts = [const { Vec::new() }; N];
        let mut last_check = Instant::now();
        let mut elapsed = Duration::ZERO;
        let mut deadline = None::<Instant>;
        let mut chunk = vec![0; 1 << 16];
        while !open.is_empty() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            // A child of its own may keep a pipe open.
            let has_ended = self.has_ended();
            let ready = file::readable(open.iter().map(|(pipe, _)| pipe), Some(TICK)).inspect_err(|_| self.kill())?;
            if has_ended && !ready.contains(&true) {
                break;
            }
            let mut ready = ready.into_iter();
            open.retain_mut(|(pipe, index)| {
                let Some(size) = ready.next().filter(|&is| is).map(|_| pipe.read(&mut chunk).unwrap_or(0)) else {
                    return true;
                };
                texts[*index].extend_from_slice(&chunk[..size]);
                size != 0
            });
            if texts[0].len() as u64 > allowance.printed {
                self.exceeded.get_or_insert(End::PrintLimit(allowance.printed));
                break;
            }
            if let Some(pid) = self.pid.filter(|_| deadline.is_none() && last_check.elapsed() >= TICK) {
                // A long gap means that the job was suspended, which is not the process's time.
                elapsed += last_check.elapsed().min(Duration::from_secs(1));
                last_check = Instant::now();
                let is_large = resident_bytes(pid.as_raw_pid()) + elsewhere() > allowance.memory;
                let memory = is_large.then_some(End::MemoryLimit(allowance.memory));
                self.exceeded = memory.or((elapsed > allowance.time).then_some(End::TimeLimit(allowance.time)));
                if self.exceeded.is_some() {
                    let _ = kill_process(pid, Signal::ABORT);
                    deadline = Some(Instant::now() + GRACE_PERIOD);
                }
            }
        }
        self.exceeded.inspect(|_| self.kill());
        Ok(texts)
    }

    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.pid.is_none_or(|pid| !matches!(waitid(WaitId::Pid(pid), options), Ok(None)))
    }

    pub(crate) fn kill(&self) {
        // It fails only if the process is gone already.
        self.pid.inspect(|&pid| _ = kill_process(pid, Signal::KILL));
    }

    /// Waits for it. What it has printed tells some crashes apart.
    pub(crate) fn end(&mut self, printed: &str) -> End {
        // This fails for a caller that ignores SIGCHLD, whose children are reaped for it.
        let wait = |pid| rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty())).ok().flatten();
        let status = self.pid.take().and_then(wait).map(|(_, status)| status);
        self.exceeded.unwrap_or(match status.and_then(|status| status.terminating_signal()) {
            None => End::Status(status.and_then(|status| status.exit_status()).unwrap_or(0)),
            Some(libc::SIGKILL) => End::Killed,
            Some(libc::SIGXFSZ) => End::FileSizeLimit,
            Some(_) if printed.contains(signal::STACK_OVERFLOW) => End::StackOverflow,
            Some(_) if OUT_OF_MEMORY.iter().any(|words| printed.contains(words)) => End::OutOfMemory,
            Some(signal) => End::Crash(signal),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end("");
    }
}
