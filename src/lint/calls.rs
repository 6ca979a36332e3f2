//! `invalid-call`: caller and callee disagree on the signature, or on whether an argument is passed by value.

use super::Linter;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::llvm::Opcode;

pub(super) fn check(linter: &Linter<'_, '_>) {
    for call in linter.survey.with(&[Opcode::LLVMCall]) {
        let Some(callee) = call.callee().filter(|callee| !callee.is_intrinsic()) else { continue };
        let (result, parameters, is_variadic) = callee.value_type().signature();
        // C calls a function that has no prototype as a variadic one, with just the arguments that it takes.
        let is_unprototyped = !is_variadic
            && call.called_type().result_type() == result
            && call.arguments().iter().map(|each| each.ty()).eq(parameters);
        if callee.value_type() != call.called_type() && !is_unprototyped {
            let message = format!(
                "{} is `{}`, but is called as `{}`",
                symbol(&callee.name()),
                callee.value_type(),
                call.called_type()
            );
            let finding = Diagnostic::warning(Rule::InvalidCall, message)
                .with_kind("signature")
                .with_note("LLVM makes an indirect call of it, whose arguments and result are undefined");
            linter.report(call, finding.with_help("declare it with one signature everywhere"));
        }
        // LLVM takes `byval` from the callee where the call is silent.
        let is_one_sided = |&index: &usize| {
            call.attributes().byval_type(index).is_some() && callee.attributes().byval_type(index).is_none()
        };
        if let Some(index) = (0..callee.parameters().count()).find(is_one_sided) {
            let message = format!(
                "argument {} is `byval` in this call, but {} takes a plain pointer",
                index + 1,
                symbol(&callee.name())
            );
            let finding =
                Diagnostic::error(Rule::InvalidCall, message).with_kind("byval").with_fact(Fact::Parameter, index + 1);
            linter.report(call, finding.with_help("write `byval` in both places, or in neither"));
        }
    }
}
