//! What every rewrite works with, and how it reports a change.

use std::cell::{Cell, RefCell};

use super::{Edits, Rewrite, Rewrites, Round};
use crate::diagnostic::{Diagnostic, Quota, Severity};
use crate::ir::{Origins, Survey};
use crate::llvm::{Editor, Global, Instruction, Layout, Module, Value};
use crate::settings::{Codegen, Rules};
use crate::target::Gpu;

pub(super) struct Rewriter<'a, 'm> {
    pub(super) round: Round,
    pub(super) module: &'m Module<'m>,
    pub(super) layout: &'a Layout,
    pub(super) editor: Editor<'m>,
    pub(super) survey: Survey<'m>,
    pub(super) origins: &'a Origins<'a>,
    pub(super) codegen: &'a Codegen,
    pub(super) rules: &'a Rules,
    pub(super) gpu: Gpu,
    pub(super) edits: &'a RefCell<Edits>,
    findings: &'a RefCell<Quota>,
    running: Cell<Option<&'static Rewrite>>,
    has_changed: Cell<bool>,
}

impl<'a, 'm> Rewriter<'a, 'm> {
    pub(super) fn new(rewrites: &'a Rewrites<'a>, round: Round, module: &'m Module<'m>, survey: Survey<'m>) -> Self {
        Self {
            round,
            module,
            layout: &rewrites.layout,
            editor: Editor::new(module),
            survey,
            origins: rewrites.origins,
            codegen: &rewrites.settings.codegen,
            rules: &rewrites.settings.rules,
            gpu: rewrites.gpu,
            edits: &rewrites.edits,
            findings: &rewrites.findings,
            running: Cell::new(None),
            has_changed: Cell::new(false),
        }
    }

    /// Runs rewrites until one changes something, which outdates the survey. Returns whether one has.
    pub(super) fn run_until_change(self, mut rewrites: impl Iterator<Item = &'static Rewrite>) -> bool {
        rewrites.any(|rewrite| {
            self.run_as(rewrite, || (rewrite.run)(&self));
            self.has_changed.get()
        })
    }

    /// Does some work of `rewrite`, under its rule, unless it is switched off.
    pub(super) fn run_as(&self, rewrite: &'static Rewrite, work: impl FnOnce()) {
        if !self.codegen.skips_rewrite(rewrite.name) {
            let outer = self.running.replace(Some(rewrite));
            work();
            self.running.set(outer);
        }
    }

    /// To be called before a change, while `at` still has its place. `fix` says what the rewrite does, as advice.
    pub(super) fn announce(&self, at: impl Into<Value<'m>>, fault: impl FnOnce() -> String, fix: &str) {
        self.announce_if_visible(false, at, fault, fix);
    }

    /// The same for a change that the host or the linker may be able to see.
    pub(super) fn announce_if_visible(
        &self,
        is_visible: bool,
        at: impl Into<Value<'m>>,
        fault: impl FnOnce() -> String,
        fix: &str,
    ) {
        self.mark_changed();
        let &Rewrite { rule, upstream, .. } = self.running.get().expect("only a running rewrite announces");
        let rewritten =
            |severity, message| Diagnostic::new(severity, rule, message).with_note(format!("ptxgen rewrote it: {fix}"));
        let mut finding = if self.rules.strict || self.rules.deny.contains(&rule) {
            Diagnostic::error(rule, fault()).with_help(fix)
        } else if is_visible || self.rules.warn.contains(&rule) {
            rewritten(Severity::Warning, fault())
        } else if self.rules.verbose {
            rewritten(Severity::Note, fault())
        } else {
            return;
        };
        if self.rules.verbose && !upstream.is_empty() {
            finding = finding.with_note(format!("upstream: {}", upstream.join(", ")));
        }
        self.report(at, finding);
    }

    /// For a change that is announced elsewhere, or that is only a step towards another.
    pub(super) fn mark_changed(&self) {
        self.has_changed.set(true);
    }

    pub(super) fn report(&self, at: impl Into<Value<'m>>, finding: Diagnostic) {
        self.findings.borrow_mut().add(finding, |finding| self.origins.locate(finding, at));
    }

    /// Constants refer to the old symbol until this rewrite has ended.
    pub(super) fn replace_symbol(&self, old: Global<'m>, new: Value<'m>) {
        self.mark_changed();
        self.module.replace_symbol(old, new);
    }

    /// Replaces an instruction with a snippet for each lane, whose result is `%r`.
    pub(super) fn replace_by_lane(&self, old: Instruction<'m>, operands: &[Value<'m>], body: &str) {
        let editor = &self.editor;
        old.replace_with(editor.by_lane(old, old.ty(), operands, |ty, lanes| editor.compute(old, ty, lanes, body)));
    }

    /// Whether the host finds it by its name, or another object file can.
    pub(super) fn is_visible(&self, symbol: Global<'m>) -> bool {
        let is_for_host = symbol.as_function().is_none_or(|function| function.is_kernel());
        !symbol.is_local() && (is_for_host || self.codegen.relocatable)
    }
}
