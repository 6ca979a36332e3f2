//! LLVM's options, a context for each thread, and what LLVM reports.

use std::cell::RefCell;
use std::ffi::{CString, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

use inkwell::context::Context;
use inkwell::targets::{InitializationConfig, Target};
use llvm_sys::LLVMDiagnosticSeverity as Level;
use llvm_sys::core::{LLVMContextSetDiagnosticHandler, LLVMGetDiagInfoDescription, LLVMGetDiagInfoSeverity};
use llvm_sys::prelude::LLVMDiagnosticInfoRef;

use super::ffi;

/// An error or warning that LLVM reported and went on from.
pub(crate) struct Message {
    pub(crate) is_error: bool,
    pub(crate) text: String,
}

/// The context of one thread of a worker. Unless the process has more jobs to do, it is never freed.
pub(crate) struct Session {
    pub(super) context: Context,
    messages: RefCell<Vec<Message>>,
}

static IS_ALTERED: AtomicBool = AtomicBool::new(false);
static HAS_USER_OPTIONS: AtomicBool = AtomicBool::new(false);

/// Whether [`Session::set_options`] has set any.
pub(super) fn has_user_options() -> bool {
    HAS_USER_OPTIONS.load(Ordering::Relaxed)
}

/// Whether a job has set an option that would hold for the next one too.
pub(crate) fn is_altered() -> bool {
    IS_ALTERED.load(Ordering::Relaxed)
}

/// The release of the LLVM that is built in.
pub(crate) fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

impl Session {
    /// Sets LLVM up for the process, and gives the calling thread its session.
    pub(crate) fn start() -> &'static Self {
        static CONSTRUCTORS: Once = Once::new();
        // SAFETY: they run once, and before anything that needs them.
        CONSTRUCTORS.call_once(|| unsafe { ffi::ptxgen_construct() });
        Target::initialize_nvptx(&InitializationConfig::default());
        // On a fatal signal LLVM then prints the pass and the function that it was working on.
        inkwell::support::enable_llvm_pretty_stack_trace();
        crate::os::announce_stack_overflow();
        let session = Self::for_this_thread();
        // Left on, the readers run the verifier and end the process if it fails.
        session.set_option("disable-auto-upgrade-debug-info", "1");
        session
    }

    /// A further session, once one has been started. No option may be set while several are at work.
    pub(crate) fn for_this_thread() -> &'static Self {
        let session: &Self = Box::leak(Box::new(Self { context: Context::create(), messages: RefCell::default() }));
        let messages = std::ptr::from_ref(&session.messages).cast_mut().cast();
        // SAFETY: the session is leaked, so the list stays where it is as long as the context lives.
        unsafe { LLVMContextSetDiagnosticHandler(session.context.raw(), Some(record), messages) };
        session
    }

    /// Sets an option that is known to exist, for the whole process.
    pub(crate) fn set_option(&self, name: &str, value: &str) {
        // Each job gives these their values, and the last counts.
        IS_ALTERED.fetch_or(!matches!(name, "nvvm-reflect-add" | "disable-auto-upgrade-debug-info"), Ordering::Relaxed);
        assert!(ffi::ptxgen_set_option(ffi::Text::new(name), ffi::Text::new(value)), "LLVM 22 has `-{name}`");
    }

    /// Sets options as on llc's command line. They hold for the whole process.
    pub(crate) fn set_options<T: AsRef<str>>(&self, options: impl IntoIterator<Item = T>) -> Result<(), String> {
        let words = std::iter::once(CString::new("LLVM"))
            .chain(options.into_iter().map(|option| CString::new(option.as_ref())))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| error.to_string())?;
        if words.len() == 1 {
            return Ok(());
        }
        HAS_USER_OPTIONS.store(true, Ordering::Relaxed);
        // LLVM keeps references into some of its options.
        let words: Vec<_> = words.into_iter().map(|word| word.into_raw().cast_const()).collect();
        // SAFETY: the array holds that many strings, each ending with NUL.
        let (ok, error) =
            ffi::with_sink(|sink| unsafe { ffi::ptxgen_set_options(words.len() as _, words.as_ptr(), sink) });
        if ok { Ok(()) } else { Err(error) }
    }

    /// Spares the passes naming what they create, as clang does. No text can be parsed after this.
    pub(crate) fn stop_naming_values(&self) {
        // SAFETY: the context is live.
        unsafe { llvm_sys::core::LLVMContextSetDiscardValueNames(self.context.raw(), 1) }
    }

    /// Frees the context and the modules that were left in it. It is the last thing that a job does.
    pub(crate) fn end(&'static self) {
        // SAFETY: the session is leaked, so this is the context's only disposal, and the job holds no handle any more.
        unsafe { llvm_sys::core::LLVMContextDispose(self.context.raw()) }
    }

    /// Prints what options such as `-time-passes` have gathered, as LLVM does when it shuts down.
    pub(crate) fn print_reports(&self) {
        ffi::ptxgen_print_reports();
    }

    /// What LLVM has reported since the last call. After an error it carries on and claims
    /// success, so this is the only way to learn of one.
    pub(crate) fn take_messages(&self) -> Vec<Message> {
        self.messages.take()
    }
}

extern "C" fn record(info: LLVMDiagnosticInfoRef, messages: *mut c_void) {
    // SAFETY: LLVM passes a live diagnostic, and the pointer that `Session::start` gave it.
    let (level, messages) = unsafe { (LLVMGetDiagInfoSeverity(info), &*messages.cast::<RefCell<Vec<Message>>>()) };
    if matches!(level, Level::LLVMDSError | Level::LLVMDSWarning) {
        // SAFETY: the description is the caller's to free.
        let text = unsafe { ffi::take_message(LLVMGetDiagInfoDescription(info)) };
        messages.borrow_mut().push(Message { is_error: level == Level::LLVMDSError, text: text.trim().to_owned() });
    }
}
