//! Divides a module into smaller ones, so that ptxas accepts all of those only if it accepts the whole.
//!
//! A part is a run of kernels, with every function and variable that they reach. ptxas compiles a kernel from nothing
//! else, so its figures are the same too. One more part has all variables, since constant memory has a limit for the
//! whole file, and the functions that no kernel reaches.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::FileId;
use crate::keywords::{Keyword, Space};
use crate::tree::{FunctionKind, Item, ItemKind, Statement};
use crate::{Binding, Module, Resolved};

/// The addresses of variables share a bank of constant memory, which a module with many more might fill.
const MOST_VARIABLES: usize = 4096;
/// What each part may repeat for free. Beyond that, the parts may together be twice as long as the whole.
const HEADER_BYTES: usize = 1024;

/// All that the top level declares under one name.
#[derive(Default)]
struct Symbol {
    /// Indices into [`Module::items`].
    items: Vec<usize>,
    /// The symbols that those refer to.
    references: Vec<usize>,
    is_kernel: bool,
    is_variable: bool,
    /// The bytes of its body.
    code_bytes: usize,
}

struct Graph<'m> {
    module: &'m Module<'m>,
    symbols: Vec<Symbol>,
    /// The header and the like, which every part has.
    common_items: Vec<usize>,
}

/// Parts of about `part_bytes`. Whether one ends after a kernel depends only on that kernel's name and size, so an edit
/// changes no other part. `None` if the kernels are too few, share too much, or may depend on each other.
pub fn parts(text: &str, part_bytes: usize, is_relocatable: bool) -> Option<Vec<String>> {
    let resolved = crate::resolved(text, FileId::default());
    // ptxas refuses other bytes even in the comments between items, which no part has.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r'));
    if !is_plain || !has_independent_kernels(&resolved) {
        return None;
    }
    let graph = Graph::new(&resolved);
    let runs = graph.runs_of_kernels(part_bytes);
    if runs.len() < 2 {
        return None;
    }
    let mut copies = vec![0_usize; graph.symbols.len()];
    let mut parts = Vec::new();
    let mut bytes = 0;
    for kernels in runs {
        let reached = graph.reached(kernels);
        reached.iter().for_each(|&symbol| copies[symbol] += 1);
        let part = graph.text_of(&reached);
        bytes += part.len();
        parts.push(part);
        if bytes > 2 * text.len() + parts.len() * HEADER_BYTES {
            return None;
        }
    }
    let rest = (0..copies.len()).filter(|&symbol| copies[symbol] == 0 || graph.symbols[symbol].is_variable);
    let rest = graph.reached(rest.collect());
    rest.iter().for_each(|&symbol| copies[symbol] += 1);
    parts.push(graph.text_of(&rest));
    // In relocatable code a function is compiled once, for all its callers.
    let is_shared = |(symbol, &copies): (&Symbol, &usize)| symbol.code_bytes > 0 && copies > 1;
    (!is_relocatable || !graph.symbols.iter().zip(&copies).any(is_shared)).then_some(parts)
}

/// Whether nothing ties kernels together but the symbols that each names.
fn has_independent_kernels(Resolved { module, bindings, .. }: &Resolved<'_>) -> bool {
    let describes_all = |item: &Item<'_>| match item.kind {
        ItemKind::Dwarf => true,
        ItemKind::Section(data) => !data.is_empty() && item.name != Some(".debug_str"),
        _ => false,
    };
    let outlives_function = |statement: &Statement| match *statement {
        Statement::Variables(variables) => {
            module[variables].iter().any(|each| matches!(each.space, Space::Const | Space::Global))
        }
        Statement::Function(index) => module.functions[index as usize].kind != FunctionKind::Prototype,
        _ => false,
    };
    // An indirect call may reach any function whose address is taken, wherever that is done.
    let names_function = |binding: &&Binding| matches!(binding, Binding::Function(_));
    let direct_calls = module.statements.iter().filter(|statement| match statement {
        Statement::Instruction(instruction) if module.text(instruction.mnemonic).starts_with("call") => {
            module.outermost(instruction.operands).any(|(index, ..)| names_function(&&bindings[index]))
        }
        _ => false,
    });
    !module.is_partial
        && !module.items.iter().any(describes_all)
        && !module.statements.iter().any(outlives_function)
        && !module.directives.iter().any(|directive| directive.keyword == Keyword::Alias)
        && module.top_level_variables().count() <= MOST_VARIABLES
        && bindings.iter().filter(names_function).count() == direct_calls.count()
}

impl<'m> Graph<'m> {
    fn new(Resolved { module, bindings, .. }: &'m Resolved<'m>) -> Self {
        let mut graph = Self { module, symbols: Vec::new(), common_items: Vec::new() };
        let mut numbers = FxHashMap::<&str, usize>::default();
        // The first symbol of each item that has any.
        let mut owners = vec![None; module.items.len()];
        for (index, item) in module.items.iter().enumerate() {
            let (names, function) = match item.kind {
                ItemKind::Variables(variables) => (module[variables].iter().map(|each| each.name).collect(), None),
                ItemKind::Function(function) => {
                    let function = &module.functions[function as usize];
                    (vec![function.name], Some(function))
                }
                _ => {
                    graph.common_items.push(index);
                    continue;
                }
            };
            for name in names {
                let number = *numbers.entry(module.text(name)).or_insert(graph.symbols.len());
                graph.symbols.resize_with(graph.symbols.len().max(number + 1), Symbol::default);
                let symbol = &mut graph.symbols[number];
                symbol.items.push(index);
                symbol.is_variable |= function.is_none();
                if let Some(function) = function.filter(|function| function.body.is_some()) {
                    symbol.is_kernel |= function.kind == FunctionKind::Entry;
                    symbol.code_bytes += item.at.range().len();
                }
                let first = *owners[index].get_or_insert(number);
                symbol.references.push(first);
            }
        }
        for (operand, binding) in module.operands.iter().zip(bindings) {
            let name = match *binding {
                Binding::Function(index) => module.functions[index as usize].name,
                Binding::Variable(index) if module.variables[index as usize].space != Space::Reg => {
                    module.variables[index as usize].name
                }
                _ => continue,
            };
            let item = module.items.partition_point(|item| item.at.end <= operand.at.start);
            if let Some((&Some(owner), &named)) = owners.get(item).zip(numbers.get(module.text(name))) {
                graph.symbols[owner].references.push(named);
            }
        }
        graph
    }

    fn runs_of_kernels(&self, part_bytes: usize) -> Vec<Vec<usize>> {
        let kernels = Vec::from_iter((0..self.symbols.len()).filter(|&symbol| self.symbols[symbol].is_kernel));
        let ends_run = |&kernel: &usize| {
            let Symbol { items, code_bytes, .. } = &self.symbols[kernel];
            FxBuildHasher.hash_one(self.module.items[items[0]].name) as usize % part_bytes < *code_bytes
        };
        kernels.split_inclusive(ends_run).map(<[usize]>::to_vec).collect()
    }

    fn reached(&self, mut pending: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(symbol) = pending.pop() {
            if reached.insert(symbol) {
                pending.extend(&self.symbols[symbol].references);
            }
        }
        reached
    }

    fn text_of(&self, symbols: &BTreeSet<usize>) -> String {
        let own_items = symbols.iter().flat_map(|&symbol| &self.symbols[symbol].items);
        let items: BTreeSet<_> = own_items.chain(&self.common_items).collect();
        items.into_iter().flat_map(|&item| [self.module.text(self.module.items[item].at), "\n"]).collect()
    }
}
