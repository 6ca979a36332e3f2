//! Sharing cores with the other jobs of make or Cargo. A process has one core by right, and each more takes a token.
//!
//! Tokens are held by the caller and never by a worker, which may die and would lose them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use jobserver::{Acquired, Client};

static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
static HAS_LEFT: AtomicBool = AtomicBool::new(false);

/// Joins the jobserver that the environment names, if there is one. This must come before the process opens any file:
/// make names its pipe even to a recipe for which it has closed it, and another file may then get that descriptor.
pub(crate) fn join() {
    // SAFETY: the descriptors are only read and written, once the crate has checked that they are open and are pipes.
    CLIENT.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok());
}

/// For a process that is going to run LLVM itself.
pub(crate) fn leave() {
    HAS_LEFT.store(true, Ordering::Relaxed);
}

/// The right to use some cores, which goes back to the jobserver when this is dropped.
pub(crate) struct Cores {
    count: usize,
    _tokens: Vec<Acquired>,
}

impl Cores {
    /// Without asking a jobserver.
    pub(crate) fn exactly(count: usize) -> Self {
        Self { count, _tokens: Vec::new() }
    }

    /// As many of those that are wanted as are free now, and at least one. It never waits.
    pub(crate) fn at_most(wanted: usize) -> Self {
        let client = CLIENT.get().and_then(Option::as_ref).filter(|_| !HAS_LEFT.load(Ordering::Relaxed));
        let Some(client) = client else { return Self::exactly(wanted) };
        let tokens: Vec<_> = (1..wanted).map_while(|_| client.try_acquire().ok().flatten()).collect();
        Self { count: tokens.len() + 1, _tokens: tokens }
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }
}
