//! Name resolution: binds each operand to its declaration in one walk, and reports `undeclared-name`,
//! and `duplicate-name` inside functions.
//!
//! A variable or function is in scope from its declaration to the end of its block. A label is in scope in all of
//! its block. An inner name hides an outer one, and any name hides a special register.

mod scopes;
pub(super) mod special;

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use scopes::Scopes;

use super::findings::Findings;
use super::keywords::{Space, Type};
use super::tree::{Extent, FunctionKind, ItemKind, Module, Operand, OperandKind, Run, Statement, Variable, stem};
use crate::diagnostic::text::{nearest, symbol};
use crate::diagnostic::{Diagnostic, Rule};
use crate::thread;

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// It is no name, or nothing is known of it. No check should report it again.
    Unknown,
    /// An index into [`Module::variables`].
    Variable(u32),
    /// An index into [`Module::functions`]: the latest declaration before the use.
    Function(u32),
    /// An index into [`Module::statements`]. The statement after it tells a prototype or list from a place in code.
    Label(u32),
    /// An index into the table of special registers.
    Special(u8),
}

/// What a variable or special register holds, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Storage {
    pub(super) space: Space,
    pub(super) ty: Option<Type>,
    /// 1 for a scalar.
    pub(super) lanes: u32,
}

impl Binding {
    #[inline]
    pub(super) fn storage(self, module: &Module<'_>) -> Option<Storage> {
        match self {
            Self::Variable(index) => {
                let Variable { space, ty, vector, .. } = module.variables[index as usize];
                Some(Storage { space, ty, lanes: vector.map_or(1, |(lanes, _)| lanes) })
            }
            Self::Special(index) => {
                let family = &special::FAMILIES[usize::from(index)];
                Some(Storage { space: Space::Sreg, ty: Some(family.ty), lanes: family.lanes })
            }
            Self::Unknown | Self::Function(_) | Self::Label(_) => None,
        }
    }
}

/// The outcome of resolution.
pub(super) struct Names {
    /// One for each of [`Module::operands`], at the same index.
    pub(super) bindings: Vec<Binding>,
}

struct Resolver<'a, 'm> {
    module: &'m Module<'a>,
    findings: &'m mut Findings,
    scopes: Scopes<'a>,
    /// Those of the operands from index `first` on.
    bindings: &'m mut [Binding],
    first: usize,
    /// The undeclared names of the current item, each of which is reported once.
    reported: FxHashSet<&'a str>,
    /// Where each top-level name is first declared. Only a finding needs it.
    top_level: OnceCell<FxHashMap<&'a str, Extent>>,
}

pub(super) fn resolve(module: &Module<'_>, findings: &mut Findings, on_two_cores: bool) -> Names {
    let mut bindings = vec![Binding::Unknown; module.operands.len()];
    let middle = module.items.partition_point(|item| item.at.end as usize <= module.text.len() / 2);
    // After a syntax error, operands need not be in the order of their items.
    match module.items.get(middle).filter(|_| on_two_cores && !module.is_partial) {
        None => Resolver::new(module, findings, &mut bindings, 0).items(0..module.items.len()),
        Some(item) => {
            let first = module.operands.partition_point(|operand| operand.at.start < item.at.start);
            let (early, late) = bindings.split_at_mut(first);
            let mut later = findings.empty();
            thread::both(
                || Resolver::new(module, findings, early, 0).items(0..middle),
                || Resolver::new(module, &mut later, late, first).items(middle..module.items.len()),
            );
            findings.absorb(later);
        }
    }
    Names { bindings }
}

impl<'a, 'm> Resolver<'a, 'm> {
    fn new(module: &'m Module<'a>, findings: &'m mut Findings, bindings: &'m mut [Binding], first: usize) -> Self {
        let scopes = Scopes::with_room(module.items.len());
        let reported = FxHashSet::default();
        Self { module, findings, scopes, bindings, first, reported, top_level: OnceCell::new() }
    }

    /// Resolves some of the items. Of those before them, only the names count.
    fn items(&mut self, items: Range<usize>) {
        let module = self.module;
        for item in &module.items[..items.start] {
            match item.kind {
                ItemKind::Variables(variables) => variables.indices().for_each(|index| self.declare_variable(index)),
                ItemKind::Function(index) => self.declare_function(index),
                ItemKind::Directive(_) | ItemKind::Section(_) | ItemKind::Dwarf => {}
            }
        }
        for item in &module.items[items] {
            match item.kind {
                ItemKind::Directive(index) => self.uses(module.directives[index as usize].operands),
                ItemKind::Variables(variables) => self.variables(variables),
                ItemKind::Function(index) => self.function(index),
                ItemKind::Section(_) | ItemKind::Dwarf => {}
            }
            self.reported.clear();
        }
    }

    fn variables(&mut self, variables: Run<Variable>) {
        for index in variables.indices() {
            self.uses(self.module.variables[index].initialiser);
            self.declare_variable(index);
        }
    }

    fn declare_variable(&mut self, index: usize) {
        let variable = &self.module.variables[index];
        self.declare(variable.name, variable.count, Binding::Variable(index as u32));
    }

    fn declare(&mut self, name: Extent, count: Option<u32>, binding: Binding) {
        let earlier = match self.scopes.declare(self.module.text(name), count, binding) {
            // The top level has its own rule, as a name may be declared there before it is defined.
            _ if self.scopes.is_at_top() => return,
            Some(Binding::Variable(index)) => self.module.variables[index as usize].name,
            Some(Binding::Label(index)) => match self.module.statements[index as usize] {
                Statement::Label(name) => name,
                _ => return,
            },
            _ => return,
        };
        let (first, second) = if earlier.start < name.start { (earlier, name) } else { (name, earlier) };
        let message = format!("{} is declared twice in one block", symbol(self.module.text(second)));
        let finding = Diagnostic::error(Rule::DuplicateName, message)
            .with_label(self.findings.span(first), "first declared here")
            .with_help("rename one, or put it in `{ }`; inline assembly that is used twice needs braces around it");
        self.findings.add(second, finding);
    }

    fn declare_function(&mut self, index: u32) {
        let function = &self.module.functions[index as usize];
        if function.kind != FunctionKind::Prototype {
            self.scopes.declare(self.module.text(function.name), None, Binding::Function(index));
        }
    }

    fn function(&mut self, index: u32) {
        self.declare_function(index);
        let function = &self.module.functions[index as usize];
        let Some(body) = function.body else { return };
        self.scopes.open();
        self.variables(function.results);
        self.variables(function.parameters);
        // The parameters and the outermost block are one scope.
        let block = body.indices();
        self.labels(block.start as u32, block.end as u32 - 1);
        for index in block.start + 1..block.end - 1 {
            match self.module.statements[index] {
                Statement::Instruction(instruction) => {
                    self.uses(instruction.guard);
                    self.uses(instruction.operands);
                }
                Statement::Variables(variables) => self.variables(variables),
                Statement::Directive(index) => self.uses(self.module.directives[index as usize].operands),
                Statement::Function(index) => self.declare_function(index),
                Statement::Open { close } => {
                    self.scopes.open();
                    self.labels(index as u32, close);
                }
                Statement::Close => self.scopes.close(),
                Statement::Label(_) => {}
            }
        }
        self.scopes.close();
    }

    /// Declares the block's own labels.
    fn labels(&mut self, open: u32, close: u32) {
        let mut index = open + 1;
        while index < close {
            match self.module.statements[index as usize] {
                Statement::Label(name) => self.declare(name, None, Binding::Label(index)),
                Statement::Open { close } => index = close,
                _ => {}
            }
            index += 1;
        }
    }

    #[inline]
    fn uses(&mut self, operands: Run<Operand>) {
        for index in operands.indices() {
            let Operand { at, kind: OperandKind::Name { end } } = self.module.operands[index] else { continue };
            let name = Extent { end, ..at };
            self.bindings[index - self.first] = match self.scopes.find(self.module.text(name)) {
                Some(binding) => binding,
                None => self.special_or_undeclared(name, at),
            };
        }
    }

    fn special_or_undeclared(&mut self, at: Extent, with_selector: Extent) -> Binding {
        let name = self.module.text(at);
        if let Some(family) = special::find(name) {
            return Binding::Special(family);
        }
        // A label with a dot in it has its own finding, and so has a declaration with a syntax error.
        let is_explained = self.scopes.find(self.module.text(with_selector)).is_some()
            || self.module.skipped_stems.contains(stem(name));
        if !is_explained && !self.findings.is_full() && self.reported.insert(name) {
            let finding = self.undeclared(name);
            self.findings.add(at, finding);
        }
        Binding::Unknown
    }

    #[cold]
    fn undeclared(&self, name: &'a str) -> Diagnostic {
        /// How many of the names in scope are tried as the one that was meant.
        const CANDIDATES: usize = 200;
        let finding = |fact| Diagnostic::error(Rule::UndeclaredName, format!("{} is {fact}", symbol(name)));
        if let Some(&later) = self.top_level().get(name) {
            return finding("used before it is declared")
                .with_label(self.findings.span(later), "declared here")
                .with_help("move the declaration up, or put a prototype or an `.extern` declaration before the use");
        }
        let stem = stem(name);
        if let Some(Binding::Variable(index)) = self.scopes.range(stem)
            && let Variable { name: at, count: Some(count), .. } = self.module.variables[index as usize]
            && let Ok(number) = name[stem.len()..].parse::<u32>()
        {
            return finding("not declared")
                .with_label(self.findings.span(at), format!("this range ends before `{stem}{count}`"))
                .with_help(format!("declare `{stem}<{}>`", u64::from(number) + 1));
        }
        let candidates =
            self.scopes.single_names().take(CANDIDATES).chain(special::names().map(|name| -> &str { name }));
        finding("not declared").with_help(match nearest(name, candidates) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "declare it before its use, in this block or one around it".to_owned(),
        })
    }

    fn top_level(&self) -> &FxHashMap<&'a str, Extent> {
        self.top_level.get_or_init(|| {
            let module = self.module;
            let names = module.items.iter().rev().filter_map(|item| match item.kind {
                ItemKind::Function(index) => Some(module.functions[index as usize].name),
                ItemKind::Variables(variables) => module[variables].first().map(|variable| variable.name),
                _ => None,
            });
            names.map(|at| (module.text(at), at)).collect()
        })
    }
}
