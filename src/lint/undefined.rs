//! `undefined-symbol`: a function or variable that is used, and that nothing will define.

use crate::diagnostic::text::{nearest, symbol};
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::ir::{Origins, Reach};
use crate::llvm::{Global, Module, Value};
use crate::ptx;
use crate::settings::Rules;
use crate::target::space;

/// The optimiser or the backend may yet delete every use, so the finding waits with the symbol's name.
pub(crate) struct Undefined {
    pub(crate) name: Vec<u8>,
    pub(crate) finding: Diagnostic,
}

/// For a whole program. The validator reports any that are beyond the bound on findings.
pub(crate) fn undefined(module: &Module, origins: &Origins<'_>, rules: &Rules) -> Vec<Undefined> {
    let is_missing = |each: &Global<'_>| each.is_declaration() && each.is_used() && !is_supplied(module, *each);
    let mut reach = None;
    let missing =
        module.symbols().filter(is_missing).filter(|each| !rules.is_external(&each.name())).take(rules.most_findings);
    missing
        .filter_map(|each| {
            let finding = finding(module, reach.get_or_insert_with(|| Reach::new(module)), origins, each)?;
            Some(Undefined { name: each.name_bytes(), finding })
        })
        .collect()
}

fn is_supplied(module: &Module, declared: Global<'_>) -> bool {
    let name = declared.name();
    let ty = declared.value_type();
    if declared.is_variable() {
        // The launch gives a shared array its size.
        return declared.address_space() == space::SHARED && (!ty.has_fixed_size() || module.layout().size(ty) == 0);
    }
    ["llvm.", "__nv_", "__nvvm_reflect", "__ptxgen_"].iter().any(|prefix| name.starts_with(prefix))
        || ptx::is_supplied(&name)
}

fn finding<'m>(
    module: &'m Module<'m>,
    reach: &Reach<'m>,
    origins: &Origins<'_>,
    missing: Global<'m>,
) -> Option<Diagnostic> {
    /// How many links of a chain are shown, and how many names are tried as the one that was meant.
    const LINKS: usize = 12;
    const CANDIDATES: usize = 200;
    let owner = |user: &Value<'m>| user.as_instruction().map(|each| *each.function()).or(user.as_global());
    // Naming a function as the personality makes no code for it.
    let users: Vec<_> = missing
        .final_users()
        .into_iter()
        .filter(|user| user.as_function().is_none() && owner(user).is_some_and(|owner| !owner.has_llvm_prefix()))
        .collect();
    let mut chain: Vec<_> = reach.chain(missing).take(LINKS).collect();
    let user = *users.iter().rfind(|user| owner(user) == chain.first().copied()).or(users.last())?;
    let name = missing.name();
    let kind = if missing.is_variable() { "variable" } else { "function" };
    let finding =
        Diagnostic::error(Rule::UndefinedSymbol, format!("the {kind} {} is used but never defined", symbol(&name)))
            .with_fact(Fact::Subject, &name);
    let mut finding = origins.locate(finding, user).with_label(origins.span(missing.into()), "declared here");
    if chain.len() > 1 {
        chain.reverse();
        let names: Vec<_> = chain.iter().map(|each| symbol(&each.name())).collect();
        finding = finding.with_note(format!("reached by {}", names.join(" -> ")));
    }
    let defined = module.symbols().filter(|each| !each.is_declaration()).take(CANDIDATES).map(|each| each.name());
    Some(finding.with_help(match nearest(&name, defined) {
        Some(near) => format!(
            "did you mean `{near}`? If not, add the input that defines it, or pass `-c` to leave it to the linker"
        ),
        None => "add the input that defines it, or pass `-c` to leave it to the linker".to_owned(),
    }))
}
