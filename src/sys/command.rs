//! Running a user's command in the foreground, with the terminal and the signals that are meant for it.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

/// Those that ask a program to end, or that it gives a meaning of its own.
const FORWARDED: [libc::c_int; 7] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

/// How a command has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ended {
    Status(u8),
    Signal(u8),
}

/// Waits for the command, and passes on the signals that another process sends to this one. Those of the terminal reach
/// the command by themselves. The caller must have no other threads.
pub(crate) fn run(mut command: Command) -> io::Result<Ended> {
    // SAFETY: zeroed sets and information are valid for these calls to fill. Between `fork` and `exec`, the child makes
    // only calls that are safe in a signal handler.
    unsafe {
        let mut held = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        libc::sigemptyset(&mut held);
        for signal in FORWARDED.into_iter().chain([libc::SIGCHLD]) {
            libc::sigaddset(&mut held, signal);
        }
        // A caller that ignores it would leave no status to wait for.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
        command.pre_exec(move || {
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
            Ok(())
        });
        let ended = command.spawn().and_then(|mut child| {
            loop {
                if let Some(status) = child.try_wait()? {
                    let signal = || Ended::Signal(status.signal().unwrap_or(0) as u8);
                    return Ok(status.code().map_or_else(signal, |code| Ended::Status(code as u8)));
                }
                let mut information: libc::siginfo_t = std::mem::zeroed();
                let signal = libc::sigwaitinfo(&held, &mut information);
                let is_from_other = information.si_code <= 0 && information.si_pid() != child.id() as libc::pid_t;
                if FORWARDED.contains(&signal) && is_from_other {
                    libc::kill(child.id() as libc::pid_t, signal);
                }
            }
        });
        // What has come with the command's last signal was meant for the command.
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        while libc::sigtimedwait(&held, std::ptr::null_mut(), &at_once) > 0 {}
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        ended
    }
}

/// Starts a program that is to outlive this one. It gets standard input and output, and no other file that is open here.
pub(crate) fn detach(command: &mut Command) -> io::Result<()> {
    // SAFETY: the call is safe in a signal handler. It only marks the files, so a failure of `exec` is still reported.
    unsafe {
        command.pre_exec(|| {
            libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
            Ok(())
        });
    }
    command.stderr(Stdio::null()).spawn().map(drop)
}
