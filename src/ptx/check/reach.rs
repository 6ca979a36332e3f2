//! The functions and variables that each kernel reaches through its calls.

use rustc_hash::FxHashMap;

use super::Checker;
use super::calls::{Call, has_opcode};
use crate::ptx::keywords::Space;
use crate::ptx::resolve::Binding;
use crate::ptx::tree::{FunctionKind, Module, Statement, Variable};

pub(super) struct Reach<'m> {
    module: &'m Module<'m>,
    pub(super) uses: Vec<Uses>,
    last_visitor: Vec<usize>,
}

impl<'m> Reach<'m> {
    pub(super) fn new<'a: 'm>(checker: &Checker<'a, 'm>) -> Self {
        let uses = uses(checker);
        Self { module: checker.module, last_visitor: vec![usize::MAX; uses.len()], uses }
    }

    /// In the order in which they are laid out. Each kernel is asked for once.
    pub(super) fn variables(&mut self, kernel: usize) -> Vec<&'m Variable> {
        let (module, mut pending, mut reached) = (self.module, vec![kernel], Vec::new());
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut self.last_visitor[index], kernel) != kernel {
                pending.extend(&self.uses[index].functions);
                reached.extend(self.uses[index].variables.iter().copied());
            }
        }
        // What the launch sizes comes after all else.
        reached.sort_unstable_by_key(|&(is_outside, index)| {
            (module.is_unsized(&module.variables[index]), is_outside, index)
        });
        reached.dedup();
        reached.into_iter().map(|(_, index)| &module.variables[index]).collect()
    }
}

/// What one function refers to, as indices.
#[derive(Default)]
pub(super) struct Uses {
    functions: Vec<usize>,
    /// Those of them that it calls by name.
    pub(super) calls: Vec<usize>,
    /// In shared and constant memory, each with whether it is declared at the top level, as those lie last.
    variables: Vec<(bool, usize)>,
}

/// One for each function, and a last one that stands for the unknown callee of an indirect call.
fn uses(checker: &Checker<'_, '_>) -> Vec<Uses> {
    let (module, bindings) = (checker.module, &checker.names.bindings);
    let defined = module.functions.iter().enumerate().filter(|(_, function)| function.body.is_some());
    let defined: FxHashMap<&str, usize> =
        defined.map(|(index, function)| (module.text(function.name), index)).collect();
    let definition = |binding: Binding| match binding {
        Binding::Function(index) => defined.get(module.text(module.functions[index as usize].name)).copied(),
        _ => None,
    };
    let is_callable = |&index: &usize| module.functions[index].kind == FunctionKind::Func;
    let in_initialisers = module.variables.iter().flat_map(|variable| &bindings[variable.initialiser.indices()]);
    let mut unknown = Uses {
        functions: in_initialisers.copied().filter_map(definition).filter(is_callable).collect(),
        ..Uses::default()
    };
    let mut all = Vec::new();
    for function in &module.functions {
        let mut uses = Uses::default();
        let is_counted = |index: &usize| matches!(module.variables[*index].space, Space::Shared | Space::Const);
        for statement in function.body.map_or(&[][..], |body| &module[body]) {
            let instruction = match statement {
                Statement::Instruction(instruction) => instruction,
                Statement::Variables(declared) => {
                    uses.variables.extend(declared.indices().filter(is_counted).map(|index| (false, index)));
                    continue;
                }
                _ => continue,
            };
            let call = has_opcode(module, instruction, "call").then(|| Call::of(module, instruction));
            let callee = call.flatten().map(|call| call.callee);
            for index in instruction.operands.indices() {
                match (bindings[index], definition(bindings[index]).filter(is_callable)) {
                    (_, Some(other)) => {
                        uses.functions.push(other);
                        uses.calls.extend((callee == Some(index)).then_some(other));
                        unknown.functions.extend((callee != Some(index)).then_some(other));
                    }
                    (Binding::Variable(_), _) if callee == Some(index) => uses.functions.push(module.functions.len()),
                    (Binding::Variable(variable), _) => {
                        let is_outside = |&index: &usize| module.variables[index].name.start < function.name.start;
                        uses.variables.extend(
                            Some(variable as usize).filter(is_counted).filter(is_outside).map(|index| (true, index)),
                        );
                    }
                    _ => {}
                }
            }
        }
        all.push(uses);
    }
    all.push(unknown);
    for uses in &mut all {
        uses.functions.sort_unstable();
        uses.functions.dedup();
        uses.variables.sort_unstable();
        uses.variables.dedup();
    }
    all
}
