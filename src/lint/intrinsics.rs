//! `unknown-intrinsic`: a call of an `llvm.` function that is misspelt, retired or another backend's.

use super::Linter;
use crate::diagnostic::text::nearest;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::llvm::nvvm_intrinsics;
use crate::release::LLVM_RELEASE;

/// Parts of other backends' names, and what NVPTX has for each.
const COUNTERPARTS: [(&str, &str); 6] = [
    ("workitem.id", "llvm.nvvm.read.ptx.sreg.tid.x"),
    ("read.tidig", "llvm.nvvm.read.ptx.sreg.tid.x"),
    ("thread.id", "llvm.nvvm.read.ptx.sreg.tid.x"),
    ("workgroup.id", "llvm.nvvm.read.ptx.sreg.ctaid.x"),
    ("group.id", "llvm.nvvm.read.ptx.sreg.ctaid.x"),
    ("barrier", "llvm.nvvm.barrier.cta.sync.aligned.all"),
];

pub(super) fn check(linter: &Linter<'_, '_>) {
    for (name, function) in linter.survey.intrinsics() {
        let is_foreign = function.is_target_intrinsic() && !name.starts_with("nvvm.");
        if function.is_intrinsic() && !is_foreign {
            continue;
        }
        let (fact, help) = if is_foreign {
            let counterpart = COUNTERPARTS.iter().find(|(part, _)| name.contains(part));
            let help = counterpart.map(|(_, ours)| format!("NVPTX has `{ours}` and its like"));
            (
                "belongs to another backend".to_owned(),
                help.unwrap_or_else(|| "have the frontend generate code for NVPTX".to_owned()),
            )
        } else {
            let whole = format!("llvm.{name}");
            let known = nvvm_intrinsics();
            // The last part may be a type.
            let near = nearest(&whole, known.lines()).or_else(|| nearest(whole.rsplit_once('.')?.0, known.lines()));
            let help = near.map(|near| format!("did you mean `{near}`?"));
            (
                format!("is not an intrinsic of LLVM {LLVM_RELEASE}"),
                help.unwrap_or_else(|| "names that begin with `llvm.` are LLVM's own".to_owned()),
            )
        };
        let calls: Vec<_> = function.calls().into_iter().map(|call| *call).collect();
        for at in if calls.is_empty() { vec![function.into()] } else { calls } {
            let finding = Diagnostic::error(Rule::UnknownIntrinsic, format!("`llvm.{name}` {fact}"));
            linter.report(at, finding.with_fact(Fact::Subject, function.name()).with_help(&help));
        }
    }
}
