//! Rewrites of legal IR that the backend refuses or gets wrong, one in each file. `docs/rewrites.md` lists them.
//!
//! A rewrite keeps the meaning. What cannot keep it is an error.

mod address;
mod aggregate;
mod alias;
mod alignment;
mod alloca;
mod atomic;
mod by_value;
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
mod remainder;
pub(crate) mod retired;
mod select;
mod shift;
mod sign;
mod signature;
mod stack_protector;
mod variadic;
mod vector;
mod wide_conversion;

use std::cell::{Cell, RefCell};

pub(crate) use edits::Edits;
pub(crate) use name::spelling;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::lint::MOST_FINDINGS;
use crate::llvm::{Editor, Function, Global, Instruction, Layout, Module, Pass, Value};
use crate::origin::Origins;
use crate::survey::Survey;
use crate::target::Gpu;
use crate::{Emit, Options};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Round {
    /// On the module as it was read.
    First,
    /// After the optimiser, which can make more of what needs a rewrite.
    Again,
    /// Just before the backend.
    Last,
    /// Within the backend, whose own passes make such patterns too. These get one function at a time.
    Before(Pass),
}

type Rewrite = for<'a, 'm> fn(&Rewriter<'a, 'm>);

impl Round {
    const IN_BACKEND: [Self; 5] = [
        Self::Before(Pass::InferAddressSpaces),
        Self::Before(Pass::SeparateConstOffset),
        Self::Before(Pass::StraightLineStrengthReduce),
        Self::Before(Pass::LoadStoreVectoriser),
        Self::Before(Pass::LowerAggregateCopies),
    ];

    /// Each may make work for those after it.
    fn rewrites(self) -> impl Iterator<Item = Rewrite> {
        const ONCE: &[Rewrite] = &[
            linkage::run,
            alias::run,
            kernel_call::run,
            launch_bounds::run,
            stack_protector::run,
            library_call::run,
            intrinsic::unconstrain,
            variadic::run,
            alloca::make_generic,
            select::keep_casts,
        ];
        const REPEATED: &[Rewrite] = &[
            by_value::run,
            signature::run,
            aggregate::run,
            atomic::run,
            remainder::run,
            math::run,
            conversion::run,
            wide_conversion::run,
            intrinsic::run,
            vector::run,
            masked::of_odd_lanes,
            copy::widen_lengths,
            odd_width::run,
            alignment::run,
            initialiser::run,
        ];
        const LAST: &[Rewrite] = &[
            alloca::keep_in_loops,
            kernel_by_value::run,
            own_memory::run,
            denormal::run,
            signature::run,
            by_value::copy_padding,
            debug_names::run,
            name::run,
            cycle::run,
            opencl::run,
        ];
        const BEFORE_SELECTION: &[Rewrite] = &[
            masked::of_constant_masks,
            copy::run,
            load_order::drop_invariance,
            atomic::reach_the_system,
            shift::run,
            select::keep_comparisons,
            sign::run,
        ];
        let lists: [&[Rewrite]; 2] = match self {
            Self::First => [ONCE, REPEATED],
            Self::Again => [REPEATED, &[]],
            Self::Last => [LAST, &[]],
            Self::Before(Pass::InferAddressSpaces) => [&[inference::run], &[]],
            Self::Before(Pass::SeparateConstOffset) => [&[index::keep_constants], &[]],
            Self::Before(Pass::StraightLineStrengthReduce) => [&[index::keep_strides], &[]],
            Self::Before(Pass::LoadStoreVectoriser) => [&[index::keep_apart, load_order::stay_after_acquire], &[]],
            Self::Before(Pass::LowerAggregateCopies) => [BEFORE_SELECTION, &[]],
        };
        lists.into_iter().flatten().copied()
    }
}

/// What every rewrite works with.
struct Rewriter<'a, 'm> {
    round: Round,
    module: &'m Module,
    layout: &'a Layout,
    editor: Editor<'m>,
    survey: Survey<'m>,
    origins: &'a Origins<'a>,
    options: &'a Options,
    gpu: Gpu,
    has_changed: Cell<bool>,
    findings: RefCell<Vec<Diagnostic>>,
    edits: RefCell<Edits>,
}

/// The rewrites of one module, and what they have to say.
pub(crate) struct Rewrites<'a> {
    origins: &'a Origins<'a>,
    options: &'a Options,
    gpu: Gpu,
    layout: Layout,
    pub(crate) findings: Vec<Diagnostic>,
    /// What is left to do on the PTX.
    pub(crate) edits: Edits,
}

impl<'a> Rewrites<'a> {
    pub(crate) fn new(module: &Module, origins: &'a Origins<'a>, options: &'a Options, gpu: Gpu) -> Self {
        Self { origins, options, gpu, layout: module.layout(), findings: Vec::new(), edits: Edits::default() }
    }

    /// Where no backend follows, the last round does the work of those within it too.
    pub(crate) fn of_module(&mut self, round: Round, module: &Module) {
        self.run(round, module, || Survey::new(module));
        if round == Round::Last && self.options.emit == Emit::LlvmIr {
            for function in module.functions().filter(|each| !each.is_declaration()).collect::<Vec<_>>() {
                Round::IN_BACKEND.into_iter().for_each(|round| _ = self.of_function(round, module, function));
            }
        }
    }

    /// Returns whether the function has changed.
    pub(crate) fn of_function<'m>(&mut self, round: Round, module: &'m Module, function: Function<'m>) -> bool {
        self.run(round, module, || Survey::of_function(function))
    }

    fn run<'m>(&mut self, round: Round, module: &'m Module, survey: impl Fn() -> Survey<'m>) -> bool {
        let mut rewriter = Rewriter {
            round,
            module,
            layout: &self.layout,
            editor: Editor::new(module),
            survey: survey(),
            origins: self.origins,
            options: self.options,
            gpu: self.gpu,
            has_changed: false.into(),
            findings: std::mem::take(&mut self.findings).into(),
            edits: std::mem::take(&mut self.edits).into(),
        };
        let mut has_changed = false;
        for rewrite in round.rewrites() {
            if rewriter.has_changed.take() {
                rewriter.editor = Editor::new(module);
                (rewriter.survey, has_changed) = (survey(), true);
            }
            rewrite(&rewriter);
        }
        (self.findings, self.edits) = (rewriter.findings.take(), rewriter.edits.take());
        has_changed || rewriter.has_changed.get()
    }
}

impl<'m> Rewriter<'_, 'm> {
    /// To be called before a change, while `at` still has its place. `cure` says what the rewrite does, as advice.
    fn announce(&self, rule: Rule, at: impl Into<Value<'m>>, fault: impl FnOnce() -> String, cure: &str) {
        self.announce_if_visible(false, rule, at, fault, cure);
    }

    /// The same for a change that the host or the linker may be able to see.
    fn announce_if_visible(
        &self,
        is_visible: bool,
        rule: Rule,
        at: impl Into<Value<'m>>,
        fault: impl FnOnce() -> String,
        cure: &str,
    ) {
        self.has_changed.set(true);
        let is_visible = is_visible || self.options.warn.contains(&rule);
        let finding = match (self.options.strict || self.options.deny.contains(&rule), is_visible, self.options.verbose)
        {
            (true, ..) => Diagnostic::error(rule, fault()).with_help(cure),
            (_, false, false) => return,
            _ => Diagnostic::new(if is_visible { Severity::Warning } else { Severity::Note }, rule, fault())
                .with_note(format!("ptxgen rewrote it: {cure}")),
        };
        self.report(at, finding);
    }

    fn report(&self, at: impl Into<Value<'m>>, finding: Diagnostic) {
        let mut findings = self.findings.borrow_mut();
        if findings.len() < MOST_FINDINGS * if finding.is_error() { 2 } else { 1 } {
            findings.push(self.origins.locate(finding, at));
        }
    }

    /// Replaces an instruction with a snippet for each lane, whose result is `%r`.
    fn replace_by_lane(&self, old: Instruction<'m>, operands: &[Value<'m>], body: &str) {
        let editor = &self.editor;
        old.replace_with(editor.by_lane(old, old.ty(), operands, |ty, lanes| editor.compute(old, ty, lanes, body)));
    }

    /// Whether the host finds it by its name, or another object file can.
    fn is_visible(&self, symbol: Global<'m>) -> bool {
        let is_for_host = symbol.as_function().is_none_or(|function| function.is_kernel());
        !symbol.is_local() && (is_for_host || self.options.relocatable)
    }
}
