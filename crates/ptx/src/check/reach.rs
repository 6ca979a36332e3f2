//! The functions and variables that each kernel reaches through its calls.

use rustc_hash::FxHashMap;

use super::Checker;
use super::calls::{Call, has_opcode};
use crate::Resolved;
use crate::keywords::Space;
use crate::resolve::Binding;
use crate::tree::{FunctionKind, Module, Statement, Variable};

/// What a function's variables depend on: its own, and the stand-ins of its callees.
type Key = (Vec<(bool, usize)>, Vec<usize>);

pub(super) struct Reach<'m> {
    module: &'m Module<'m>,
    pub(super) uses: Vec<Uses>,
    /// For each function, one that reaches the same variables, or none if there are none. Kernels that share a long
    /// chain of calls then need not walk it.
    stand_ins: Vec<Option<usize>>,
    /// The bytes of shared and constant memory of the kernels so far.
    known: FxHashMap<Key, [u64; 2]>,
    /// The number of the last walk that has been at each function.
    visits: Vec<usize>,
    walks: usize,
}

impl<'m> Reach<'m> {
    pub(super) fn new<'a: 'm>(checker: &Checker<'a, 'm>) -> Self {
        let uses = uses(checker.module, &checker.names.bindings);
        let stand_ins = (0..uses.len()).map(Some).collect();
        let visits = vec![0; uses.len()];
        let mut reach = Self { module: checker.module, uses, stand_ins, known: FxHashMap::default(), visits, walks: 0 };
        let mut is_seen = vec![false; reach.uses.len()];
        let mut pending = Vec::from_iter((0..reach.uses.len()).map(|each| (each, false)));
        // Callees come first. In a cycle, one that is still open stands for itself.
        while let Some((function, has_callees_done)) = pending.pop() {
            if has_callees_done && reach.uses[function].variables.is_empty() {
                let mut callees = reach.callees(function);
                callees.retain(|&callee| callee != function);
                reach.stand_ins[function] = if callees.len() > 1 { Some(function) } else { callees.pop() };
            } else if !std::mem::replace(&mut is_seen[function], true) {
                pending.push((function, true));
                pending.extend(reach.uses[function].functions.iter().map(|&callee| (callee, false)));
            }
        }
        reach
    }

    fn callees(&self, function: usize) -> Vec<usize> {
        let mut callees: Vec<_> =
            self.uses[function].functions.iter().filter_map(|&each| self.stand_ins[each]).collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// What a kernel takes of shared and of constant memory.
    pub(super) fn bytes(&mut self, kernel: usize) -> [u64; 2] {
        let key = (self.uses[kernel].variables.clone(), self.callees(kernel));
        if let Some(&bytes) = self.known.get(&key) {
            return bytes;
        }
        let reached = self.variables(kernel);
        let of = |space| self.module.packed_bytes(reached.iter().copied().filter(|each| each.space == space));
        *self.known.entry(key).or_insert([of(Space::Shared), of(Space::Const)])
    }

    /// In the order in which they are laid out.
    pub(super) fn variables(&mut self, kernel: usize) -> Vec<&'m Variable> {
        let module = self.module;
        let mut pending = vec![kernel];
        let mut reached = Vec::new();
        self.walks += 1;
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut self.visits[index], self.walks) != self.walks {
                pending.extend(self.uses[index].functions.iter().filter_map(|&each| self.stand_ins[each]));
                reached.extend(self.uses[index].variables.iter().copied());
            }
        }
        // An array whose size the launch gives comes last.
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

/// Each function with those that it may call. A declaration has no name, and neither has the last, which stands for
/// the callee of an indirect call.
pub fn call_graph<'m>(Resolved { module, bindings, .. }: &'m Resolved<'_>) -> Vec<(&'m str, Vec<usize>)> {
    let names = module.functions.iter().map(|each| if each.body.is_some() { module.text(each.name) } else { "" });
    names.chain([""]).zip(uses(module, bindings).into_iter().map(|uses| uses.functions)).collect()
}

/// One for each function, and a last one that stands for the unknown callee of an indirect call.
fn uses(module: &Module<'_>, bindings: &[Binding]) -> Vec<Uses> {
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
