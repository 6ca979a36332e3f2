//! Holding signals back, and dying of them in a way that tells the parent why.

use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};

use crate::thread::STACK_BYTES;

/// What a process prints when it dies of a stack overflow, once [`announce_stack_overflow`] has been called.
pub(super) const STACK_OVERFLOW: &str = "the stack has overflowed\n";

/// Holds back signals from the calling thread until it is dropped, when any that came meanwhile takes effect.
struct Guard(libc::sigset_t);

fn hold(signals: &[Signal]) -> Guard {
    // SAFETY: a zeroed set is valid memory for `sigemptyset` and `pthread_sigmask` to fill.
    unsafe {
        let mut held = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        libc::sigemptyset(&mut held);
        for signal in signals {
            libc::sigaddset(&mut held, signal.as_raw());
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
        Guard(before)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `hold` was given.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

/// Puts off Ctrl-C and its like until the result is dropped, for a temporary file to be removed first.
pub fn hold_interrupts() -> impl Sized {
    hold(&[Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT])
}

/// The same for Ctrl-C alone, which the terminal sends to the children too.
pub(crate) fn hold_ctrl_c() -> impl Sized {
    hold(&[Signal::INT])
}

/// Leaves the signal that ends an overdue process to its other threads, so that LLVM can say where it was.
pub(crate) fn hold_time_limit() -> impl Sized {
    hold(&[Signal::ABORT])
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

/// Has a fault below the calling thread's stack print [`STACK_OVERFLOW`], before the handler that is
/// installed now deals with it.
pub(crate) fn announce_stack_overflow() {
    /// An address near the top of the stack, and the handler before this one.
    static STATE: OnceLock<(usize, libc::sigaction)> = OnceLock::new();

    extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let Some((top, before)) = STATE.get() else { std::process::abort() };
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

    if STATE.get().is_some() {
        return;
    }
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut before = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut before);
        STATE.get_or_init(|| ((&raw const action).addr(), before));
    }
}
