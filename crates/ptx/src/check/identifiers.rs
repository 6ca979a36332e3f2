//! `invalid-identifier`: a declared name that PTX cannot spell, or that ptxas keeps for itself.

use rustc_hash::FxHashSet;

use super::Checker;
use crate::diagnostic::Rule;
use crate::findings::quote;
use crate::resolve::special;
use crate::tree::{Extent, FunctionKind, ItemKind, Statement};

/// Words of the grammar, which name nothing in any scope.
const RESERVED: [&str; 3] = ["WARP_SZ", "function_name", "inlined_at"];

/// Whether a top-level symbol cannot have this name, though it is spelt as an identifier.
pub(crate) fn is_reserved(name: &str) -> bool {
    RESERVED.contains(&name) || special::find(name).is_some()
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    // A prototype writes `_` for its own name and for those of its parameters.
    let prototypes = || module.functions.iter().filter(|function| function.kind == FunctionKind::Prototype);
    let unnamed: FxHashSet<usize> =
        prototypes().flat_map(|function| function.results.indices().chain(function.parameters.indices())).collect();
    let functions = module.functions.iter().filter(|function| function.kind != FunctionKind::Prototype);
    let variables = module.variables.iter().enumerate().filter(|(index, _)| !unnamed.contains(index));
    let labels = module.statements.iter().filter_map(|statement| match statement {
        Statement::Label(name) => Some(*name),
        _ => None,
    });

    // Compilers name parameters after their function, and one new name fixes them all.
    let mut reported = FxHashSet::default();
    for at in functions.map(|function| function.name).chain(variables.map(|(_, variable)| variable.name)).chain(labels)
    {
        let name = module.text(at);
        if let Some(fault) = fault(name)
            && reported.insert(name.rsplit_once("_param_").map_or(name, |(function, _)| function))
        {
            report(checker, at, &fault);
        }
    }

    for item in &module.items {
        match item.kind {
            ItemKind::Function(index) => top_level(checker, module.functions[index as usize].name),
            ItemKind::Variables(run) => module[run].iter().for_each(|variable| top_level(checker, variable.name)),
            _ => {}
        }
    }
}

/// Special registers share the module's scope, so only an inner name can hide one.
fn top_level(checker: &mut Checker<'_, '_>, at: Extent) {
    if special::find(checker.module.text(at)).is_some() {
        report(checker, at, "ptxas declares it in every module");
    }
}

fn is_inner(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$')
}

/// Why `name` is no identifier. An empty name comes from a syntax error and has no fault of its own.
fn fault(name: &str) -> Option<String> {
    if let Some(stray) = name.strip_prefix('%').unwrap_or(name).chars().find(|&character| !is_inner(character)) {
        Some(format!("it holds {}", quote(&stray.to_string())))
    } else if name.starts_with(|first: char| first.is_ascii_digit()) {
        Some("it begins with a digit".to_owned())
    } else if matches!(name, "_" | "$") {
        Some("it needs a second character".to_owned())
    } else {
        RESERVED.contains(&name).then(|| "it is a reserved word".to_owned())
    }
}

fn report(checker: &mut Checker<'_, '_>, at: Extent, fault: &str) {
    let name = checker.module.text(at);
    let mut cured: String =
        name.trim_matches('"').chars().map(|each| if is_inner(each) { each } else { '_' }).collect();
    if cured == name || cured.len() < 2 || cured.starts_with(|first: char| first.is_ascii_digit()) {
        cured.insert_str(0, "x_");
    }
    let message = format!("{} is not a valid identifier: {fault}", quote(name));
    let help = format!("rename it with ASCII letters, digits, `_` and `$`, as in {}", quote(&cured));
    checker.findings.error(Rule::InvalidIdentifier, at, message, help);
}
