//! The right to use LLVM, a context for each thread, and what LLVM reports.

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use inkwell::context::Context;
use inkwell::targets::{InitializationConfig, Target};
use llvm_sys::LLVMDiagnosticSeverity as Level;
use llvm_sys::core::{LLVMContextSetDiagnosticHandler, LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity};
use llvm_sys::prelude::LLVMDiagnosticInfoRef;

use super::ffi::{self, Text};
use crate::sys::signal;

/// The release of the LLVM that is built in.
pub(crate) fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

static LOCK: Mutex<()> = Mutex::new(());

/// LLVM's options belong to the process, so one thread at a time has this. Other threads work only under a [`Shared`]
/// that borrows it, which keeps the options from being set meanwhile.
pub(crate) struct Llvm {
    /// The options to put back for the next job.
    changed: Vec<&'static str>,
    /// Its sessions share it, so it is held until the last of them is gone too.
    lock: Rc<MutexGuard<'static, ()>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shared<'l>(PhantomData<&'l ()>);

impl Llvm {
    pub(crate) fn start() -> Self {
        static SET_UP: Once = Once::new();
        let lock = Rc::new(LOCK.lock().unwrap_or_else(PoisonError::into_inner));
        let mut llvm = Self { changed: Vec::new(), lock };
        SET_UP.call_once(|| {
            // SAFETY: they run once, and before anything that needs them.
            unsafe { ffi::ptxgen_construct() };
            Target::initialize_nvptx(&InitializationConfig::default());
            // On a fatal signal LLVM then prints the pass and the function that it was working on.
            inkwell::support::enable_llvm_pretty_stack_trace();
            signal::announce_stack_overflow();
        });
        // Left on, the readers run the verifier and end the process if it fails.
        llvm.set_option("disable-auto-upgrade-debug-info", "1");
        llvm
    }

    /// A session for this thread.
    pub(crate) fn session(&self) -> Session {
        Session::new(Some(Rc::clone(&self.lock)))
    }

    pub(crate) fn shared(&self) -> Shared<'_> {
        Shared(PhantomData)
    }

    /// Sets an option that is known to exist, until this is dropped.
    pub(crate) fn set_option(&mut self, name: &'static str, value: &str) {
        self.changed.push(name);
        // SAFETY: no other thread is in LLVM.
        assert!(unsafe { ffi::ptxgen_set_option(Text::new(name), Text::new(value)) }, "LLVM has `-{name}`");
    }

    /// Sets options as on llc's command line. They hold for the rest of the process.
    pub(crate) fn parse_options(&mut self, options: &[String]) -> Result<(), String> {
        if options.is_empty() {
            return Ok(());
        }
        // LLVM keeps references into some of its options, so the words are never freed.
        let word = |word: &str| CString::new(word).map(|word| word.into_raw().cast_const());
        let words = ["LLVM"].into_iter().chain(options.iter().map(String::as_str)).map(word);
        let words = words.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
        // SAFETY: the array holds that many strings, each ending with NUL, and no other thread is in LLVM.
        let (ok, error) =
            ffi::with_sink(|sink| unsafe { ffi::ptxgen_set_options(words.len() as _, words.as_ptr(), sink) });
        if ok { Ok(()) } else { Err(error) }
    }
}

impl Drop for Llvm {
    fn drop(&mut self) {
        // SAFETY: no other thread is in LLVM.
        self.changed.iter().for_each(|name| unsafe { ffi::ptxgen_reset_option(Text::new(name)) });
    }
}

impl Shared<'_> {
    /// Gives the calling thread a session for a while.
    pub(crate) fn with_session<T>(self, work: impl FnOnce(&Session) -> T) -> T {
        work(&Session::new(None))
    }
}

/// An error or warning that LLVM reported and went on from.
pub(crate) struct Remark {
    pub(crate) is_error: bool,
    pub(crate) text: String,
}

/// The context of one thread. Its modules borrow it.
pub(crate) struct Session {
    pub(super) context: Context,
    /// The context has its address, and is dropped first.
    remarks: Rc<RefCell<Vec<Remark>>>,
    /// It is dropped last. A session under a [`Shared`] has none, since it cannot outlive that borrow.
    _lock: Option<Rc<MutexGuard<'static, ()>>>,
}

impl Session {
    fn new(lock: Option<Rc<MutexGuard<'static, ()>>>) -> Self {
        let session = Self { context: Context::create(), remarks: Rc::default(), _lock: lock };
        let remarks = Rc::as_ptr(&session.remarks).cast_mut().cast();
        // SAFETY: the list stays where it is as long as the context lives.
        unsafe { LLVMContextSetDiagnosticHandler(session.context.raw(), Some(record), remarks) };
        session
    }

    /// Spares the passes naming what they create, as clang does. No text can be parsed after this.
    pub(crate) fn stop_naming_values(&self) {
        // SAFETY: the context is live.
        unsafe { llvm_sys::core::LLVMContextSetDiscardValueNames(self.context.raw(), 1) }
    }

    /// Prints what options such as `-time-passes` have gathered, as LLVM does when it shuts down.
    pub(crate) fn print_reports(&self) {
        ffi::ptxgen_print_reports();
    }

    /// What LLVM has reported since the last call. After an error it carries on and claims
    /// success, so this is the only way to learn of one.
    pub(crate) fn take_remarks(&self) -> Vec<Remark> {
        self.remarks.take()
    }
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, remarks: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Session::new` gave it.
    let (level, remarks) = unsafe { (LLVMGetDiagInfoSeverity(info), &*remarks.cast::<RefCell<Vec<Remark>>>()) };
    if matches!(level, Level::LLVMDSError | Level::LLVMDSWarning) {
        // SAFETY: the description is the caller's to free.
        let text = unsafe { ffi::take_message(LLVMGetDiagInfoDescription(info)) };
        remarks.borrow_mut().push(Remark { is_error: level == Level::LLVMDSError, text: text.trim().to_owned() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_keeps_the_lock_and_then_frees_it() {
        let llvm = Llvm::start();
        let lock = Rc::downgrade(&llvm.lock);
        let session = llvm.session();
        drop(llvm);
        assert!(lock.upgrade().is_some() && LOCK.try_lock().is_err());
        drop(session);
        assert!(lock.upgrade().is_none());
    }
}
