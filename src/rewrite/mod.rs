//! Rewrites of legal IR that the backend refuses or gets wrong, one in each file. `docs/rewrites.md` lists them.
//!
//! A rewrite keeps the meaning. What cannot keep it is an error.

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
pub(crate) mod relaxed;
mod remainder;
pub(crate) mod retired;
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

use std::cell::{Cell, RefCell};

pub(crate) use edits::Edits;
pub(crate) use library_call::{RUNTIME, RUNTIME_PREFIX};

use crate::diagnostic::{Diagnostic, Quota, Rule, Severity};
use crate::ir::{Origins, Survey};
use crate::llvm::{Editor, Function, Global, Instruction, Layout, Module, Pass, Replacement, Value};
use crate::settings::{Codegen, Emit, Rules, Settings};
use crate::target::Gpu;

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
            denormal::before_libdevice,
            library_call::run,
            shared_zero::run,
            convergent::run,
            by_value_space::run,
            atomic_add::run,
            intrinsic::unconstrain,
            variadic::run,
            alloca::make_generic,
            select::keep_casts,
        ];
        const REPEATED: &[Rewrite] = &[
            shared_table::run,
            by_value::run,
            signature::run,
            aggregate::run,
            own_memory::realign,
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
            atomic_add::run,
            denormal::run,
            signature::run,
            by_value::copy_padding,
            by_value::weaken_loads,
            debug_names::run,
            name::run,
            cycle::run,
            opencl::run,
        ];
        const BEFORE_SELECTION: &[Rewrite] = &[
            masked::of_constant_masks,
            vector::recast_through_integers,
            vector::pack_stored_bits,
            vector::unpack_odd_lanes,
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
            Self::Interpreted => [&[denormal::before_libdevice, by_value_space::run], &[]],
            Self::Before(Pass::InferAddressSpaces) => [&[vector::recast_through_integers, inference::run], &[]],
            Self::Before(Pass::SeparateConstOffset) => [&[index::keep_constants], &[]],
            Self::Before(Pass::StraightLineStrengthReduce) => [&[index::keep_negations, index::keep_strides], &[]],
            Self::Before(Pass::LoadStoreVectoriser) => [&[index::keep_apart, load_order::stay_after_acquire], &[]],
            Self::Before(Pass::LowerAggregateCopies) => [BEFORE_SELECTION, &[]],
            Self::Before(Pass::AfterSroa) => [&[vector::recast_through_integers], &[]],
        };
        lists.into_iter().flatten().copied()
    }
}

/// What every rewrite works with.
struct Rewriter<'a, 'm> {
    round: Round,
    module: &'m Module<'m>,
    layout: &'a Layout,
    editor: Editor<'m>,
    survey: Survey<'m>,
    origins: &'a Origins<'a>,
    codegen: &'a Codegen,
    rules: &'a Rules,
    gpu: Gpu,
    has_changed: Cell<bool>,
    findings: &'a RefCell<Quota>,
    edits: &'a RefCell<Edits>,
    replacements: RefCell<Vec<Replacement>>,
}

/// The rewrites of one module, and what they have to say.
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
        while let Some(replacements) = self.until_change(round, &mut rewrites, module, Survey::new(module)) {
            replacements.into_iter().for_each(|each| module.finish(each));
        }
        if round == Round::Last && self.settings.codegen.emit == Emit::LlvmIr {
            for function in module.functions().filter(|each| !each.is_declaration()).collect::<Vec<_>>() {
                Round::IN_BACKEND.into_iter().for_each(|round| _ = self.of_function(round, module, function));
            }
        }
    }

    /// Returns whether the function has changed.
    pub(crate) fn of_function<'m>(&self, round: Round, module: &'m Module<'m>, function: Function<'m>) -> bool {
        let mut rewrites = round.rewrites();
        std::iter::from_fn(|| self.until_change(round, &mut rewrites, module, Survey::of_function(function))).count()
            > 0
    }

    /// The findings, and what is left to do on the PTX.
    pub(crate) fn finish(self) -> (Vec<Diagnostic>, Edits) {
        (self.findings.into_inner().finish(), self.edits.into_inner())
    }

    /// Runs rewrites until one changes something, which outdates the survey. Gives the symbols that it has replaced.
    fn until_change<'m>(
        &self,
        round: Round,
        mut rewrites: impl Iterator<Item = Rewrite>,
        module: &'m Module<'m>,
        survey: Survey<'m>,
    ) -> Option<Vec<Replacement>> {
        let Self { origins, settings: Settings { codegen, rules, .. }, gpu, ref layout, ref findings, ref edits } =
            *self;
        let (editor, (has_changed, replacements)) = (Editor::new(module), Default::default());
        let rewriter = Rewriter {
            round,
            module,
            layout,
            editor,
            survey,
            origins,
            codegen,
            rules,
            gpu,
            has_changed,
            findings,
            edits,
            replacements,
        };
        let changes = |rewrite: Rewrite| {
            rewrite(&rewriter);
            rewriter.has_changed.get()
        };
        rewrites.any(changes).then(|| rewriter.replacements.take())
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
        let is_visible = is_visible || self.rules.warn.contains(&rule);
        let finding = match (self.rules.strict || self.rules.deny.contains(&rule), is_visible, self.rules.verbose) {
            (true, ..) => Diagnostic::error(rule, fault()).with_help(cure),
            (_, false, false) => return,
            _ => Diagnostic::new(if is_visible { Severity::Warning } else { Severity::Note }, rule, fault())
                .with_note(format!("ptxgen rewrote it: {cure}")),
        };
        self.report(at, finding);
    }

    fn report(&self, at: impl Into<Value<'m>>, finding: Diagnostic) {
        self.findings.borrow_mut().add(finding, |finding| self.origins.locate(finding, at));
    }

    /// Constants refer to the old symbol until this rewrite has ended.
    fn replace_symbol(&self, old: Global<'m>, new: Value<'m>) {
        self.has_changed.set(true);
        self.replacements.borrow_mut().push(old.replace_with(new));
    }

    /// Replaces an instruction with a snippet for each lane, whose result is `%r`.
    fn replace_by_lane(&self, old: Instruction<'m>, operands: &[Value<'m>], body: &str) {
        let editor = &self.editor;
        old.replace_with(editor.by_lane(old, old.ty(), operands, |ty, lanes| editor.compute(old, ty, lanes, body)));
    }

    /// Whether the host finds it by its name, or another object file can.
    fn is_visible(&self, symbol: Global<'m>) -> bool {
        let is_for_host = symbol.as_function().is_none_or(|function| function.is_kernel());
        !symbol.is_local() && (is_for_host || self.codegen.relocatable)
    }
}
