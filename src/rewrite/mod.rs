//! Rewrites of legal IR that the backend refuses or gets wrong. `docs/rewrites.md` describes them.
//!
//! Each is a [`Rewrite`], and `registry.rs` lists them all. A file holds those of one subject. A rewrite keeps the
//! meaning, and changes nothing on a second run. What cannot keep the meaning is an error.

mod address;
mod aggregate;
mod alias;
mod alignment;
mod alloca;
mod atomic;
mod atomic_add;
mod by_value;
mod by_value_space;
mod convergent;
mod conversion;
mod copy;
mod cycle;
mod debug_names;
mod denormal;
mod edits;
mod float_use;
mod flow;
mod hmma;
mod index;
mod inference;
mod initialiser;
mod intrinsic;
mod kernel_by_value;
mod kernel_call;
mod launch_bounds;
mod library_call;
mod linkage;
mod load_order;
mod masked;
mod math;
mod name;
mod odd_width;
mod opencl;
mod own_memory;
mod print;
mod registry;
pub(crate) mod relaxed;
mod remainder;
pub(crate) mod retired;
mod rewriter;
mod select;
mod shared_table;
mod shared_zero;
mod shift;
mod sign;
mod signature;
mod stack_protector;
mod variadic;
mod vector;
mod wide_conversion;

use std::cell::RefCell;

pub(crate) use denormal::IEEE_HELPER;
pub(crate) use edits::Edits;
pub(crate) use library_call::{RUNTIME, RUNTIME_PREFIX};
use registry::REWRITES;
use rewriter::Rewriter;

use crate::diagnostic::{Diagnostic, Quota, Rule};
use crate::ir::{Origins, Survey};
use crate::llvm::{Function, Layout, Machine, Module, Pass};
use crate::settings::{Emit, Settings};
use crate::target::Gpu;

/// One change to IR that works around a defect of LLVM's.
struct Rewrite {
    /// What `--skip-rewrite` and the modules of `tests/values` call it.
    name: &'static str,
    /// The rule that its changes are reported under. Several rewrites may share one.
    rule: Rule,
    rounds: &'static [Round],
    /// The reports of the defect, if there are any.
    upstream: &'static [&'static str],
    run: fn(&Rewriter<'_, '_>),
}

/// What `--skip-rewrite` calls [`Rewrites::prepare_backend`], which changes no IR.
const UNSELECTABLE: &str = "unselectable";
/// What it calls the use of ptxgen's own passes for strength reduction and reassociation, and not LLVM's.
pub(crate) const STRAIGHT_LINE_PASSES: &str = "straight-line-passes";

/// A point of the compilation at which rewrites run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Round {
    /// On the module as it was read.
    First,
    /// After the optimiser, which can make more of what needs a rewrite.
    Again,
    /// Just before the backend.
    Last,
    /// Within the optimiser or the backend, whose own passes make such patterns too. These get one function at a time.
    Before(Pass),
    /// On the module that the verifier interprets. These give a meaning to what the interpreter would get wrong.
    Interpreted,
}

impl Round {
    const IN_BACKEND: [Self; 4] = [
        Self::Before(Pass::InferAddressSpaces),
        Self::Before(Pass::SeparateConstOffset),
        Self::Before(Pass::LoadStoreVectoriser),
        Self::Before(Pass::LowerAggregateCopies),
    ];

    fn rewrites(self) -> impl Iterator<Item = &'static Rewrite> {
        REWRITES.iter().filter(move |rewrite| rewrite.rounds.contains(&self))
    }
}

/// Runs rounds of rewrites on one module, and collects their findings.
pub(crate) struct Rewrites<'a> {
    origins: &'a Origins<'a>,
    settings: &'a Settings,
    gpu: Gpu,
    layout: Layout,
    findings: RefCell<Quota>,
    edits: RefCell<Edits>,
}

impl<'a> Rewrites<'a> {
    pub(crate) fn new(module: &Module, origins: &'a Origins<'a>, settings: &'a Settings, gpu: Gpu) -> Self {
        let findings = Quota::new(settings.rules.most_findings).into();
        Self { origins, settings, gpu, layout: module.layout(), findings, edits: RefCell::default() }
    }

    /// Where no backend follows, the last round does the work of those within it too.
    pub(crate) fn of_module(&self, round: Round, module: &mut Module) {
        let mut rewrites = round.rewrites();
        while Rewriter::new(self, round, module, Survey::new(module)).run_until_change(&mut rewrites) {
            module.finish_replacements();
        }
        if round == Round::Last && self.settings.codegen.emit == Emit::LlvmIr {
            for function in module.functions().filter(|each| !each.is_declaration()).collect::<Vec<_>>() {
                for round in Round::IN_BACKEND {
                    self.of_function(round, module, function);
                }
            }
        }
    }

    /// Returns whether the function has changed.
    pub(crate) fn of_function<'m>(&self, round: Round, module: &'m Module<'m>, function: Function<'m>) -> bool {
        let mut rewrites = round.rewrites();
        let mut has_changed = false;
        while Rewriter::new(self, round, module, Survey::of_function(function)).run_until_change(&mut rewrites) {
            has_changed = true;
        }
        has_changed
    }

    /// Has the legaliser expand what the backend calls legal and has no instruction for. Plain LLVM fails on those
    /// operations, and `--strict` is to say so.
    pub(crate) fn prepare_backend(&self, machine: &Machine, module: &Module) {
        if !self.settings.rules.strict && !self.settings.codegen.skips_rewrite(UNSELECTABLE) {
            machine.expand_unselectable(module);
        }
    }

    /// The findings, and what is left to do on the PTX.
    pub(crate) fn finish(self) -> (Vec<Diagnostic>, Edits) {
        (self.findings.into_inner().finish(), self.edits.into_inner())
    }
}
