//! Which notes and warnings on the inputs have to do with the kernel that runs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Diagnostic;
use crate::machine::{Kernel, Module};
use crate::protocol::Referrers;
use crate::ptx::spelling::spelling;
use crate::ptx::tree::OperandKind;

/// Drops those in a function or a variable that the kernel cannot reach, neither in the IR nor in the PTX.
///
/// The PTX alone would not do, since it no longer shows what has been inlined.
pub(super) fn drop_unrelated(findings: &mut Vec<Diagnostic>, kernel: &Kernel, ir: &[Referrers]) {
    if findings.is_empty() {
        return;
    }
    let module = kernel.module();
    let unreached = unreached(references(module, ir), kernel.name());
    findings
        .retain(|finding| finding.is_error() || owner(finding, module).is_none_or(|owner| !unreached.contains(&owner)));
}

/// For each symbol, the names that it refers to. Those of a directive such as `.alias` are under the empty name.
type References = FxHashMap<String, FxHashSet<String>>;

fn references(module: &Module, ir: &[Referrers]) -> References {
    let mut references = References::default();
    for Referrers { symbol, referrers } in ir {
        references.entry(spelling(symbol)).or_default();
        for referrer in referrers {
            references.entry(spelling(referrer)).or_default().insert(spelling(symbol));
        }
    }
    let items = || module.trees().flat_map(|unit| &unit.module.items);
    let symbols: FxHashSet<_> = items().filter_map(|item| item.name).collect();
    for &symbol in &symbols {
        references.entry(symbol.to_owned()).or_default();
    }
    for tree in module.trees().map(|unit| &unit.module) {
        let names = tree.operands.iter().filter(|operand| matches!(operand.kind, OperandKind::Name { .. }));
        for name in names.filter(|name| symbols.contains(tree.text(name.at))) {
            let earlier = &tree.items[..tree.items.partition_point(|item| item.at.start <= name.at.start)];
            let referrer = earlier.last().and_then(|item| item.name).unwrap_or_default();
            references.entry(referrer.to_owned()).or_default().insert(tree.text(name.at).to_owned());
        }
    }
    references
}

fn unreached(mut references: References, kernel: &str) -> FxHashSet<String> {
    let mut pending = vec![kernel.to_owned(), String::new()];
    while let Some(name) = pending.pop() {
        pending.extend(references.remove(&name).into_iter().flatten());
    }
    references.into_keys().collect()
}

/// The symbol that a finding is in, as the PTX spells it.
fn owner(finding: &Diagnostic, module: &Module) -> Option<String> {
    let in_ptx = || {
        let span = finding.span?;
        let unit = module.trees().find(|unit| unit.file == span.file)?;
        Some(unit.module.surroundings(span.start)?.0.to_owned())
    };
    in_ptx().or_else(|| Some(spelling(finding.symbol()?.as_bytes())))
}
