//! The cache around the pieces of a module.
//!
//! The backend sees nothing of a module but a piece's bitcode. So that and the options are the whole key, and an edit
//! that reaches across functions, such as to a callee's signature, changes the key of every piece that it affects.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cache::Cache;
use crate::compile::context::Context;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::llvm;
use crate::protocol::Target;
use crate::ptx;
use crate::settings::Settings;

/// The PTX of a piece, and the findings of the rewrites within the backend.
pub(super) type Made = (ptx::Piece, Vec<Diagnostic>);

pub(super) struct Cached<'a> {
    settings: &'a Settings,
    target: Target,
    /// The first thread to need it opens it, while the pieces are still being cut.
    cache: OnceLock<Option<Cache>>,
    hits: AtomicUsize,
}

impl<'a> Cached<'a> {
    pub(super) fn new(settings: &'a Settings, target: Target) -> Self {
        Self { settings, target, cache: OnceLock::new(), hits: AtomicUsize::new(0) }
    }

    fn cache(&self) -> Option<&Cache> {
        let Settings { codegen, rules, cache, .. } = self.settings;
        self.cache.get_or_init(|| Cache::open(cache.as_ref()?, &("piece", codegen, rules, self.target))).as_ref()
    }

    /// A piece with findings is not kept, since their places in the input are not in its key.
    pub(super) fn get_or(&self, piece: &llvm::Piece, make: impl FnOnce() -> Option<Made>) -> Option<Made> {
        let Some(cache) = self.cache() else { return make() };
        let key = cache.key(&piece.contents());
        if let Some(known) = cache.get(&key) {
            self.hits.fetch_add(1, Ordering::Relaxed);
            return Some((known, Vec::new()));
        }
        make().inspect(|(text, findings)| _ = findings.is_empty().then(|| cache.put(&key, text)))
    }

    pub(super) fn finish(self, context: &Context<'_>, pieces: usize) {
        let Some(cache) = self.cache() else { return };
        let hits = self.hits.load(Ordering::Relaxed);
        if hits < pieces {
            cache.trim();
        }
        let note = || Diagnostic::new(Severity::Note, Rule::Time, format!("the cache had {hits} of {pieces} pieces"));
        context.report(self.settings.rules.time.then(note));
    }
}
