//! A variable of more than 16 bytes that states no alignment. LLVM's passes take it to have 16, and the backend
//! declares it with that of its type.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, Instruction, Value};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "alignment",
    rule: Rule::RewriteAlignment,
    rounds: &[Round::First, Round::Again],
    upstream: &[],
    run,
};

/// What `DataLayout::getPreferredAlign` gives such a variable.
const ASSUMED: u32 = 16;

fn run<'m>(rewriter: &Rewriter<'_, 'm>) {
    let is_underaligned = |variable: &Global<'m>| {
        let ty = variable.value_type();
        variable.alignment() == 0
            && !variable.is_declaration()
            && ty.has_fixed_size()
            && rewriter.layout.stored_size(ty) > ASSUMED.into()
            && rewriter.layout.preferred_alignment(ty) < ASSUMED.into()
    };
    // A function that is handed the address knows nothing of its alignment. The copy for a `byval` does.
    let copies =
        |call: Instruction<'_>| (0..call.arguments().len()).any(|at| call.attributes().byval_type(at).is_some());
    let is_call = |user: Instruction<'_>| user.is_call() && user.intrinsic().is_none() && !copies(user);
    let may_rely = |user: Value<'_>| user.as_instruction().is_none_or(|user| !is_call(user));
    for variable in rewriter.module.variables().filter(is_underaligned) {
        if variable.final_users().into_iter().any(may_rely) {
            let fault = || {
                format!("LLVM takes {} to be aligned to {ASSUMED}, and declares it with less", symbol(&variable.name()))
            };
            rewriter.announce(variable, fault, &format!("give it `align {ASSUMED}`"));
            variable.set_alignment(ASSUMED);
        }
    }
}
