//! Rules on IR: what cannot work on a GPU, or would silently do something else. Each file holds one subject.

mod address_space;
mod assembly;
mod atomics;
mod barrier;
mod calls;
mod cost;
pub(crate) mod data_layout;
mod host_only;
mod intrinsics;
pub(crate) mod kernel;
mod oldest_gpu;
mod undefined;
pub(crate) mod verifier;

use std::cell::{OnceCell, RefCell};

pub(crate) use cost::Unconfirmed;
pub(crate) use undefined::{Undefined, undefined};

use crate::diagnostic::{Diagnostic, Quota, Rule};
use crate::ir::{Origins, Reach, Survey};
use crate::llvm::{Layout, Module, Value};
use crate::settings::Settings;
use crate::target::Gpu;

struct Linter<'a, 'm> {
    module: &'m Module<'m>,
    layout: Layout,
    survey: Survey<'m>,
    origins: &'a Origins<'a>,
    /// Whether the optimiser will.
    deletes_dead_code: bool,
    gpu: Gpu,
    reach: OnceCell<Reach<'m>>,
    findings: RefCell<Quota>,
}

/// What the lints have found.
pub(crate) struct Lints {
    pub(crate) findings: Vec<Diagnostic>,
    /// What only the PTX can confirm.
    pub(crate) unconfirmed: Vec<Unconfirmed>,
    /// What to say if the module then fails for its GPU.
    pub(crate) newer_gpu: Option<Diagnostic>,
}

pub(crate) fn check(module: &Module, origins: &Origins<'_>, settings: &Settings, gpu: Gpu) -> Lints {
    let linter = Linter {
        module,
        layout: module.layout(),
        survey: Survey::new(module),
        origins,
        deletes_dead_code: settings.codegen.is_optimising(),
        gpu,
        reach: OnceCell::new(),
        findings: Quota::new(settings.rules.most_findings).into(),
    };
    for lint in [
        kernel::check,
        intrinsics::check,
        address_space::check,
        host_only::check,
        calls::check,
        assembly::check,
        atomics::check,
        barrier::check,
    ] {
        lint(&linter);
    }
    let unconfirmed = cost::check(&linter);
    let newer_gpu = oldest_gpu::check(&linter);
    Lints { findings: linter.findings.into_inner().finish(), unconfirmed, newer_gpu }
}

impl<'m> Linter<'_, 'm> {
    /// Code that the optimiser will delete may hold anything.
    fn is_dead(&self, at: Value<'m>) -> bool {
        let owner = at.as_instruction().map(|instruction| *instruction.function()).or(at.as_global());
        self.deletes_dead_code
            && owner.is_some_and(|owner| !self.reach.get_or_init(|| Reach::new(self.module)).has(owner))
    }

    fn report(&self, at: impl Into<Value<'m>>, finding: Diagnostic) {
        let at = at.into();
        if !self.is_dead(at) {
            self.findings.borrow_mut().add(finding, |finding| self.origins.locate(finding, at));
        }
    }

    /// `kind` is the fixed keyword of the fault among those of its rule.
    fn error(&self, rule: Rule, kind: &'static str, at: impl Into<Value<'m>>, message: String, help: &str) {
        self.report(at, Diagnostic::error(rule, message).with_kind(kind).with_help(help));
    }
}
