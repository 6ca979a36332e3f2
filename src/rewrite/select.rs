//! A `select` that LLVM takes for `min` or `max`. Those put -0 below +0, where a comparison finds the two equal, and
//! they flush what a `select` would hand on.

use std::cmp::Ordering;

use super::float_use::is_arithmetic;
use super::sign::magnitude_is;
use super::{Rewrite, Rewriter, Round, denormal};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, Instruction, Opcode as O, Pass, Value};

pub(super) const CASTS: Rewrite = Rewrite {
    name: "select-casts",
    rule: Rule::RewriteSelect,
    rounds: &[Round::First],
    upstream: &[
        "https://github.com/llvm/llvm-project/issues/93414",
        "https://github.com/llvm/llvm-project/pull/210077",
    ],
    run: keep_casts,
};

pub(super) const COMPARISONS: Rewrite = Rewrite {
    name: "select-comparisons",
    rule: Rule::RewriteSelect,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &[
        "https://github.com/llvm/llvm-project/issues/93414",
        "https://github.com/llvm/llvm-project/pull/210077",
    ],
    run: keep_comparisons,
};

/// A `select` of floats by an `fcmp`.
struct Choice<'m> {
    select: Instruction<'m>,
    comparison: Instruction<'m>,
}

impl<'m> Choice<'m> {
    fn all(rewriter: &Rewriter<'_, 'm>) -> impl Iterator<Item = Self> {
        rewriter.survey.with(&[O::LLVMSelect]).filter(|select| select.ty().is_float()).filter_map(|select| {
            let comparison = select.operand(0).as_instruction().filter(|each| each.opcode() == O::LLVMFCmp)?;
            Some(Self { select, comparison })
        })
    }

    /// What it gives if the two are equal, and the other arm.
    fn arms(&self) -> [Value<'m>; 2] {
        if self.comparison.holds_if_equal() { [1, 2] } else { [2, 1] }.map(|index| self.select.operand(index))
    }

    fn may_meet_both_zeros(&self) -> bool {
        let may_be_zero = |arm: Value<'_>| !arm.is_constant() || arm.constant_lanes().any(may_be_zero);
        !self.select.has(Flag::NoSignedZeros) && self.arms().into_iter().all(may_be_zero)
    }
}

fn may_be_zero(lane: Value<'_>) -> bool {
    lane.number_bytes().is_none_or(|bytes| magnitude_is(&bytes, 0))
}

/// Before instruction selection.
fn keep_comparisons(rewriter: &Rewriter<'_, '_>) {
    for choice in Choice::all(rewriter) {
        let select = choice.select;
        let [if_equal, other] = choice.arms();
        let Some(extreme) = select.as_float_extreme() else { continue };
        // Of two zeros, `max` gives +0 and `min` gives -0.
        let is_right = |lane: Value<'_>| !may_be_zero(lane) || lane.is_zero() == (extreme == Ordering::Greater);
        let is_unflushed = |arm: Value<'_>| !arm.is_constant() && !arm.as_instruction().is_some_and(is_arithmetic);
        let fact =
            if choice.may_meet_both_zeros() && !(if_equal.is_constant() && if_equal.constant_lanes().all(is_right)) {
                "may give the other zero"
            } else if denormal::has_ftz(select.function())
                && select.ty().scalar().number_bits() <= Some(32)
                && [if_equal, other].into_iter().any(is_unflushed)
                && !select.using_instructions().all(is_arithmetic)
            {
                "flushes a subnormal number"
            } else {
                continue;
            };
        let fault = || format!("LLVM makes `min` or `max` of this `select`, which {fact}");
        rewriter.announce(select, fault, "freeze the condition");
        select.set_operand(0, rewriter.editor.freeze(select, *choice.comparison));
    }
}

/// Before the optimiser, which moves a cast behind such a `select` and changes on the way which zero it gives.
fn keep_casts(rewriter: &Rewriter<'_, '_>) {
    for choice in Choice::all(rewriter).filter(|_| rewriter.codegen.opt_level.is_some()) {
        let select = choice.select;
        let [if_equal, other] = choice.arms();
        let editor = &rewriter.editor;
        let is_cast = matches!(if_equal.made_by(), Some(O::LLVMFPExt | O::LLVMFPTrunc))
            && choice.comparison.operands().any(|each| each == if_equal.operand(0));
        if is_cast && other.is_constant() && choice.may_meet_both_zeros() {
            let fault =
                || "LLVM's optimiser takes this `select` for `min` or `max`, which may give the other zero".to_owned();
            rewriter.announce(select, fault, "hide the constant from it");
            let bits = select.ty().with_scalar(editor.integer(select.ty().scalar().number_bits().unwrap_or(32)));
            let hidden = editor.hide(select, editor.cast(select, "bitcast", other, bits));
            select.replace_operand(other, editor.cast(select, "bitcast", hidden, select.ty()));
        }
    }
}
