//! `duplicate-name` and `declaration-mismatch`: a top-level name that comes more than once.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::diagnostic::{Diagnostic, Rule};
use crate::keywords::Keyword;
use crate::signature::{self, Difference};
use crate::tree::{Extent, Function, FunctionKind, ItemKind, Module, Variable, is_extern};

#[derive(Clone, Copy)]
enum Declared<'m> {
    Function(&'m Function),
    Variable(&'m Variable),
}

impl Declared<'_> {
    fn name(self) -> Extent {
        match self {
            Self::Function(function) => function.name,
            Self::Variable(variable) => variable.name,
        }
    }

    fn is_definition(self) -> bool {
        match self {
            Self::Function(function) => function.body.is_some(),
            Self::Variable(variable) => !is_extern(variable.linkage),
        }
    }
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    // The first declaration of each name, and its definition.
    let mut seen: FxHashMap<(&str, bool), (Declared<'_>, Option<Extent>)> = FxHashMap::default();
    let mut visit = |checker: &mut Checker<'_, '_>, this, is_range| {
        let at = Declared::name(this);
        let (first, definition) = seen.entry((module.text(at), is_range)).or_insert((this, None));
        if first.name() != at {
            again(checker, *first, *definition, this);
        }
        *definition = definition.or(this.is_definition().then_some(at));
    };
    for item in &module.items {
        match item.kind {
            ItemKind::Function(index) => {
                let function = &module.functions[index as usize];
                // A name that a syntax error swallowed.
                if function.name.start == function.name.end {
                    continue;
                }
                if let Some((_, at)) =
                    function.linkage.filter(|_| is_extern(function.linkage) && function.body.is_some())
                {
                    let message = format!("{} is `.extern`, but has a body", checker.name(function.name));
                    checker.findings.error(Rule::DeclarationMismatch, at, message, "write `.visible`");
                }
                visit(checker, Declared::Function(function), false);
            }
            ItemKind::Variables(variables) => {
                module[variables]
                    .iter()
                    .for_each(|variable| visit(checker, Declared::Variable(variable), variable.count.is_some()));
            }
            _ => {}
        }
    }
}

fn again(checker: &mut Checker<'_, '_>, first: Declared<'_>, definition: Option<Extent>, this: Declared<'_>) {
    let module = checker.module;
    let name = checker.name(this.name());
    let difference = match (first, this, definition) {
        (Declared::Function(_), Declared::Function(later), Some(definition)) if later.body.is_none() => {
            let finding = Diagnostic::error(Rule::DuplicateName, format!("{name} is declared after its definition"))
                .with_label(checker.findings.span(definition), "defined here");
            return checker.findings.add(later.name, finding.with_help("remove the declaration, or move it up"));
        }
        (_, _, Some(definition)) if this.is_definition() => {
            let finding = Diagnostic::error(Rule::DuplicateName, format!("{name} is defined twice"))
                .with_label(checker.findings.span(definition), "first defined here");
            return checker.findings.add(this.name(), finding.with_help("remove or rename one"));
        }
        (Declared::Function(first), Declared::Function(later), _) => functions(module, first, later),
        (Declared::Variable(first), Declared::Variable(later), _) => variables(module, first, later),
        _ => Some([first, this].map(|each| {
            (
                each.name(),
                if matches!(each, Declared::Function(_)) { "the form of a function" } else { "the form of a variable" }
                    .to_owned(),
            )
        })),
    };
    if let Some([(there, before), (here, now)]) = difference {
        let message = format!("{name} has {now}, but was declared with {before}");
        let finding = Diagnostic::error(Rule::DeclarationMismatch, message)
            .with_label(checker.findings.span(there), "first declared here");
        checker.findings.add(here, finding.with_help("make the two agree"));
    }
}

fn functions(module: &Module<'_>, first: &Function, later: &Function) -> Option<Difference> {
    let differing = |fact: &dyn Fn(&Function) -> String| {
        Some([first, later].map(|each| (each.name, fact(each)))).filter(|[(_, one), (_, other)]| one != other)
    };
    let linkage = |each: &Function| {
        each.linkage.map_or_else(|| "no linkage".to_owned(), |(linkage, _)| format!("`{}`", linkage.text()))
    };
    let never_returns = |each: &Function| module.directive(each.directives, Keyword::NoReturn).is_some();
    differing(&|each| if each.kind == FunctionKind::Entry { "`.entry`" } else { "`.func`" }.to_owned())
        .or_else(|| differing(&linkage).filter(|_| later.linkage.is_some() || is_extern(first.linkage)))
        .or_else(|| differing(&|each| if never_returns(each) { "`.noreturn`" } else { "no `.noreturn`" }.to_owned()))
        .or_else(|| signature::exact_difference(module, first, later))
}

fn variables(module: &Module<'_>, first: &Variable, later: &Variable) -> Option<Difference> {
    if is_extern(first.linkage) && later.linkage.is_none() {
        return Some([(first.name, "`.extern`".to_owned()), (later.name, "no linkage".to_owned())]);
    }
    let shape = |each: &Variable| (each.ty, each.vector.map(|(lanes, _)| lanes), each.dimensions.indices().len());
    let has_same_size =
        module.is_unsized(first) || module.is_unsized(later) || module.bytes(first) == module.bytes(later);
    (shape(first) != shape(later) || !has_same_size)
        .then(|| [first, later].map(|each| (each.name, format!("the type {}", signature::describe(module, each)))))
}
