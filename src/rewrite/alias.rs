//! Aliases. PTX has them only from 6.3 on, and only for a function that is neither a kernel nor weak.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, Linkage, Value};
use crate::target::PtxVersion;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "alias",
    rule: Rule::RewriteAlias,
    rounds: &[Round::First],
    upstream: &["https://github.com/llvm/llvm-project/issues/213504"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for alias in rewriter.module.aliases().collect::<Vec<_>>() {
        let Some(target) = alias.initialiser() else { continue };
        // An alias of an alias.
        let mut chain = std::iter::successors(Some(target), |each| {
            each.as_global().filter(|each| !each.is_variable())?.initialiser()
        });
        let target = chain.by_ref().last().unwrap_or(target);
        if !is_native(rewriter, alias, target) {
            replace(rewriter, alias, target);
        }
    }
}

fn is_native(rewriter: &Rewriter<'_, '_>, alias: Global<'_>, target: Value<'_>) -> bool {
    let is_strong = |each: Global<'_>| each.is_local() || each.linkage() == Linkage::LLVMExternalLinkage;
    let has_aliases = rewriter.gpu.number() >= 30
        && rewriter.codegen.ptx_version.is_none_or(|version| version >= PtxVersion::new(6, 3));
    // Calls by another name would escape the rewrites of signatures, and an initialiser cannot name an alias.
    has_aliases
        && is_strong(alias)
        && !alias.is_used()
        && target
            .as_function()
            .is_some_and(|each| !each.is_kernel() && is_strong(*each) && each.value_type() == alias.value_type())
}

fn replace<'m>(rewriter: &Rewriter<'_, 'm>, alias: Global<'m>, target: Value<'m>) {
    let name = alias.name();
    let linkage = alias.linkage();
    let announce = |is_lost, fix| {
        let fault = || format!("the alias {} is not one that PTX is sure to have", symbol(&name));
        rewriter.announce_if_visible(is_lost, alias, fault, fix);
    };
    let mut stand_in = target;
    let renamed = match (target.as_function(), target.as_global()) {
        _ if alias.is_local() => {
            announce(false, "use what it stands for");
            None
        }
        (Some(function), _) => {
            announce(false, "use the function itself, and export a copy under this name");
            let copy = function.copy("");
            copy.set_kernel(function.is_kernel());
            // The linker may put another definition in the place of a weak alias.
            if rewriter.codegen.relocatable && linkage == Linkage::LLVMWeakAnyLinkage {
                stand_in = copy.into();
            }
            Some(*copy)
        }
        (_, Some(variable)) if variable.is_local() => {
            announce(false, "give its variable this name");
            Some(variable)
        }
        _ => {
            announce(true, "use the variable itself; the host and the linker cannot find this name");
            None
        }
    };
    rewriter.replace_symbol(alias, stand_in);
    if let Some(renamed) = renamed {
        renamed.set_name(&name);
        renamed.set_linkage(linkage);
    }
}
