//! `undefined-symbol`: a function or variable that is declared, and that nothing will define.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::keywords::{Keyword, Space};
use crate::resolve::Binding;
use crate::tree::{FunctionKind, Variable, is_extern};

/// Functions that ptxas or the driver supplies.
const SUPPLIED: [&str; 6] = ["vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"];

/// Families of such functions, which grow with each release. The rest of the device runtime, such as
/// `cudaLaunchDevice`, is a library and needs the linker.
const SUPPLIED_PREFIXES: [&str; 7] =
    ["__cuda_syscall", "cnp", "cudaGraph", "cudaSubgrid", "cudaFabricOp", "cudaDeviceMemcpy", "cudaResizeSharedMemory"];

pub fn is_supplied(name: &str) -> bool {
    SUPPLIED.contains(&name)
        || SUPPLIED_PREFIXES.iter().any(|prefix| {
            name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_lowercase()))
        })
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    // The definition may be in what the parser left out.
    if !checker.module.is_partial {
        functions(checker);
        if !checker.criteria.relocatable {
            variables(checker);
        }
    }
}

fn functions(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let bodies = module.functions.iter().filter(|function| function.body.is_some()).map(|function| function.name);
    let aliases = module.directives.iter().filter(|directive| directive.keyword == Keyword::Alias);
    let aliases = aliases.filter_map(|alias| Some(module[alias.operands].first()?.at));
    let mut known: FxHashSet<&str> = bodies.chain(aliases).map(|name| module.text(name)).collect();

    let mut first_uses = FxHashMap::default();
    for (index, binding) in checker.names.bindings.iter().enumerate() {
        if let Binding::Function(function) = *binding {
            let name = module.text(module.functions[function as usize].name);
            first_uses.entry(name).or_insert(module.operands[index].at);
        }
    }

    for function in module.functions.iter().filter(|function| function.kind != FunctionKind::Prototype) {
        let name = module.text(function.name);
        let first_use = first_uses.get(name).copied();
        let is_extern = is_extern(function.linkage);
        let may_stay_undefined = is_extern && (checker.criteria.relocatable || first_use.is_none());
        if may_stay_undefined || is_supplied(name) || !known.insert(name) || checker.findings.is_full() {
            continue;
        }
        let finding =
            |fact| Diagnostic::error(Rule::UndefinedSymbol, format!("the function {} is {fact}", symbol(name)));
        match first_use.filter(|_| is_extern) {
            Some(at) => {
                let finding = finding("used but never defined")
                    .with_label(checker.findings.span(function.name), "declared here")
                    .with_help("link in the module that defines it, or pass `-c` to leave it to the linker");
                checker.findings.add(at, finding);
            }
            None => {
                let help = "give it a body, or declare it `.extern` if another module defines it";
                checker.findings.add(function.name, finding("declared but never defined").with_help(help));
            }
        }
    }
}

fn variables(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let (declared, defined): (Vec<&Variable>, Vec<_>) =
        module.top_level_variables().partition(|variable| is_extern(variable.linkage));
    let mut known: FxHashSet<&str> = defined.iter().map(|variable| module.text(variable.name)).collect();
    for variable in declared {
        let name = module.text(variable.name);
        let has_no_size = module.is_unsized(variable);
        // The launch gives a shared array its size.
        if (variable.space == Space::Shared && has_no_size) || !known.insert(name) || checker.findings.is_full() {
            continue;
        }
        let message = format!("the variable {} is `.extern` but never defined", symbol(name));
        let finding = if has_no_size {
            Diagnostic::error(Rule::UndefinedSymbol, message)
        } else {
            Diagnostic::warning(Rule::UndefinedSymbol, message).with_note("ptxas gives it storage of its own")
        };
        let help = "link in the module that defines it, or pass `-c` to leave it to the linker";
        checker.findings.add(variable.name, finding.with_help(help));
    }
}
