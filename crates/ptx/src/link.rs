//! The checks across modules: symbols that none defines, that two define, or on which two disagree.
//!
//! NVIDIA's linker compares neither parameters nor alignments, so a disagreement shows only as wrong values at run time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::check::symbols::is_supplied;
use super::findings::Findings;
use super::keywords::{Keyword, Linkage, Space};
use super::resolve::{Binding, resolve};
use super::signature::{self, Difference};
use super::tree::{Extent, Function, FunctionKind, Module, Variable};
use crate::diagnostic::text::{nearest, symbol};
use crate::diagnostic::{Diagnostic, FileId, Rule, Span};

#[derive(Clone, Copy)]
enum Kind<'m> {
    Function(&'m Function),
    Variable(&'m Variable),
}

#[derive(Clone, Copy)]
struct Symbol<'m> {
    file: FileId,
    module: &'m Module<'m>,
    kind: Kind<'m>,
    at: Extent,
    linkage: Option<Linkage>,
    is_used: bool,
}

/// Each text is taken to have been validated alone, so its own faults are not reported again.
pub fn link(texts: &[(FileId, &str)]) -> Vec<Diagnostic> {
    let modules: Vec<_> = texts.iter().map(|&(file, text)| (file, super::parse(text, file).0)).collect();
    let all: Vec<Symbol<'_>> = modules.iter().flat_map(|(file, module)| symbols(*file, module)).collect();
    let mut findings = Vec::new();

    let mut exported = FxHashMap::<&str, &Symbol<'_>>::default();
    let mut private = FxHashMap::default();
    // A strong definition goes before the weak ones.
    let with =
        |linkage: &'static [Linkage]| all.iter().filter(|each| each.linkage.is_some_and(|own| linkage.contains(&own)));
    for each in with(&[Linkage::Visible]).chain(with(&[Linkage::Weak, Linkage::Common])) {
        let first = *exported.entry(each.name()).or_insert(each);
        if first.file == each.file {
            continue;
        }
        if each.linkage == Some(Linkage::Visible) {
            let finding =
                Diagnostic::error(Rule::DuplicateName, format!("{} is defined in two files", symbol(each.name())));
            let help = "keep one definition, or make them `.weak`; one that others do not use needs no `.visible`";
            findings.push(
                finding.at(each.span(each.at)).with_label(first.span(first.at), "first defined here").with_help(help),
            );
        } else if each.linkage == Some(Linkage::Weak) {
            findings.extend(mismatch(each, first));
        }
    }
    private.extend(all.iter().filter(|each| each.linkage.is_none()).map(|each| (each.name(), each)));

    let is_whole = modules.iter().all(|(_, module)| !module.is_partial);
    for each in with(&[Linkage::Extern]) {
        match exported.get(each.name()) {
            Some(definition) => findings.extend(mismatch(each, definition)),
            None if is_whole && each.needs_definition() && findings.len() < crate::diagnostic::Quota::USUAL => {
                findings.push(undefined(each, private.get(each.name()).copied(), exported.keys().copied()));
            }
            None => {}
        }
    }
    findings.sort_by_key(|finding| finding.span.map(|span| (span.file.0, span.start)));
    findings
}

/// The definitions and the `.extern` declarations.
fn symbols<'m>(file: FileId, module: &'m Module<'m>) -> Vec<Symbol<'m>> {
    let names = resolve(module, &mut Findings::new(file), false);
    let used: FxHashSet<&str> = (names.bindings.iter())
        .filter_map(|binding| match *binding {
            Binding::Function(index) => Some(module.functions[index as usize].name),
            Binding::Variable(index) => {
                Some(&module.variables[index as usize]).filter(|each| each.linkage.is_some()).map(|each| each.name)
            }
            _ => None,
        })
        .map(|at| module.text(at))
        .collect();
    let aliases = module.directives.iter().filter(|directive| directive.keyword == Keyword::Alias);
    let aliases: FxHashSet<&str> =
        aliases.filter_map(|alias| Some(module.text(module[alias.operands].first()?.at))).collect();
    let mut declared = FxHashMap::default();
    let mut found = Vec::new();
    let mut add = |kind, at, linkage| {
        found.push(Symbol { file, module, kind, at, linkage, is_used: used.contains(module.text(at)) });
    };
    for function in module.functions.iter().filter(|function| function.kind != FunctionKind::Prototype) {
        let name = module.text(function.name);
        // A definition has the linkage of its first declaration.
        let linkage = *declared.entry(name).or_insert(function.linkage.map(|(linkage, _)| linkage));
        if function.body.is_some() || linkage == Some(Linkage::Extern) || aliases.contains(name) {
            add(Kind::Function(function), function.name, linkage);
        }
    }
    for variable in module.top_level_variables() {
        add(Kind::Variable(variable), variable.name, variable.linkage.map(|(linkage, _)| linkage));
    }
    found
}

impl<'m> Symbol<'m> {
    fn name(&self) -> &'m str {
        self.module.text(self.at)
    }

    fn span(&self, at: Extent) -> Span {
        Span::new(self.file, at.range())
    }

    fn needs_definition(&self) -> bool {
        self.is_used
            && match self.kind {
                Kind::Function(_) => !is_supplied(self.name()),
                Kind::Variable(variable) => !(variable.space == Space::Shared && self.module.is_unsized(variable)),
            }
    }

    fn whole(&self) -> (Extent, String) {
        let what = match self.kind {
            Kind::Function(function) if function.kind == FunctionKind::Entry => "the form of a kernel".to_owned(),
            Kind::Function(_) => "the form of a function".to_owned(),
            Kind::Variable(variable) => format!("the type {}", signature::describe(self.module, variable)),
        };
        (self.at, what)
    }
}

fn difference(declared: &Symbol<'_>, defined: &Symbol<'_>) -> Option<Difference> {
    let is_same = match (declared.kind, defined.kind) {
        (Kind::Function(one), Kind::Function(other)) if one.kind == other.kind => {
            let sides = [(declared.module, one), (defined.module, other)];
            // A scalar travels in registers, and an array in memory.
            return signature::difference(sides, |module, each| {
                (module.bytes(each), module.alignment(each), each.dimensions.is_empty())
            });
        }
        (Kind::Variable(one), Kind::Variable(other)) => {
            one.space == other.space
                && (declared.module.is_unsized(one) || declared.module.bytes(one) == defined.module.bytes(other))
                && declared.module.alignment(one) <= defined.module.alignment(other)
        }
        _ => false,
    };
    (!is_same).then(|| [declared.whole(), defined.whole()])
}

fn mismatch(declared: &Symbol<'_>, defined: &Symbol<'_>) -> Option<Diagnostic> {
    let [(here, has), (there, should)] = difference(declared, defined)?;
    let message = format!("{} is declared with {has}, but defined with {should}", symbol(declared.name()));
    let finding = Diagnostic::error(Rule::DeclarationMismatch, message)
        .at(declared.span(here))
        .with_label(defined.span(there), "the definition")
        .with_help("make the two agree; in LLVM IR, give both the same type and the same explicit `align`");
    Some(finding)
}

fn undefined<'m>(
    declared: &Symbol<'_>,
    private: Option<&Symbol<'_>>,
    exported: impl Iterator<Item = &'m str>,
) -> Diagnostic {
    /// How many names are tried as the one that was meant.
    const CANDIDATES: usize = 200;
    let message = format!("{} is used, but none of the files defines it for others", symbol(declared.name()));
    let finding = Diagnostic::error(Rule::UndefinedSymbol, message).at(declared.span(declared.at));
    match (private, nearest(declared.name(), exported.take(CANDIDATES))) {
        (Some(private), _) => finding
            .with_label(private.span(private.at), "this one is private")
            .with_help("declare the definition `.visible`"),
        (None, Some(near)) => finding.with_help(format!("did you mean `{near}`?")),
        (None, None) => finding.with_help("add the file that defines it"),
    }
}
