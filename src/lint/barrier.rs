//! `divergent-barrier`: a barrier of the whole block under a branch that depends on the thread.

use rustc_hash::FxHashSet;

use super::Linter;
use crate::diagnostic::position::spell;
use crate::diagnostic::{Diagnostic, Rule, Severity};

pub(super) fn check(linter: &Linter<'_, '_>) {
    let barriers = linter.survey.intrinsics().filter(|(name, _)| name.starts_with("nvvm.barrier.cta."));
    let users: FxHashSet<_> = barriers.flat_map(|(_, barrier)| barrier.referrers()).collect();
    for function in linter.module.functions().filter(|each| users.contains(&**each)) {
        // One branch is one defect, however many barriers are under it.
        let mut seen = FxHashSet::default();
        for [barrier, branch] in function.divergent_barriers().into_iter().filter(|[_, branch]| seen.insert(*branch)) {
            let message = "only some threads of a block may reach this barrier";
            let mut finding = Diagnostic::new(Severity::Note, Rule::DivergentBarrier, message)
                .with_label(linter.origins.span(*branch), "this branch depends on the thread's index")
                .with_help("move the barrier out of the branch, so that every thread comes to it");
            let positions = branch.positions();
            finding.notes.extend((!positions.is_empty()).then(|| format!("the branch is at {}", spell(&positions))));
            linter.report(barrier, finding);
        }
    }
}
