//! `invalid-alias`: `.alias` joins a function without a body to one that this module defines, and not as `.weak`.

use rustc_hash::FxHashSet;

use super::Checker;
use crate::diagnostic::Rule;
use crate::keywords::{Keyword, Linkage};
use crate::resolve::Binding;
use crate::signature;
use crate::tree::FunctionKind;

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let mut taken = FxHashSet::default();
    for directive in module.directives.iter().filter(|directive| directive.keyword == Keyword::Alias) {
        let [alias, target] = checker.names.bindings[directive.operands.indices()] else { continue };
        let (fact, help) = match (alias, target) {
            (Binding::Unknown, _) | (_, Binding::Unknown) => continue,
            (Binding::Function(alias), Binding::Function(target)) => {
                let alias = &module.functions[alias as usize];
                let target = &module.functions[target as usize];
                if alias.kind == FunctionKind::Entry || target.kind == FunctionKind::Entry {
                    ("names a kernel".to_owned(), "write a second kernel that calls the same function")
                } else if alias.body.is_some() || !taken.insert(module.text(alias.name)) {
                    (format!("defines {} again", checker.name(alias.name)), "remove one definition")
                } else if let Some((linkage @ (Linkage::Weak | Linkage::Extern), _)) = target.linkage {
                    (format!("is for a `{}` function", linkage.text()), "write a function that calls it")
                } else if let Some([(_, one), (_, other)]) = signature::exact_difference(module, alias, target) {
                    (format!("has {one}, and its function {other}"), "give both the same parameters")
                } else {
                    continue;
                }
            }
            _ => ("names something other than a function".to_owned(), "use the variable itself"),
        };
        checker.findings.error(Rule::InvalidAlias, directive.at, format!("this alias {fact}"), help);
    }
}
