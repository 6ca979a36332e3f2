//! Finding the plain loads that seed a compare-and-swap loop. Such a load may see any value, as the loop corrects it, and
//! LLVM lowers atomics to that idiom.
//!
//! A load is a seed if its value can reach the expected value of an `atom.cas` through registers, parameters and slots
//! of the stack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operand::{parts, variable_of};
use super::symbols::Item;
use crate::ptx::tree::{Instruction, OperandKind, Shape, Statement};
use crate::ptx::{Binding, Resolved, Space};

/// Something that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    /// A register or a parameter, by its declaration and number.
    Variable(u32, u32),
    /// The memory at a constant offset from what a variable holds.
    Slot(u32, u32, u64),
    /// The result of the load that is this statement.
    Load(u32),
}

pub(super) fn find(units: &[Resolved<'_>]) -> FxHashSet<Item> {
    let with_swaps = (0..).zip(units).filter(|(_, unit)| unit.module.text.contains(".cas"));
    with_swaps.flat_map(|(number, unit)| Graph::new(unit).seeds().into_iter().map(move |load| (number, load))).collect()
}

struct Graph<'u> {
    unit: &'u Resolved<'u>,
    /// Where the value of each holder can come from.
    sources: FxHashMap<Holder, Vec<Holder>>,
    expected: Vec<Holder>,
}

impl<'u> Graph<'u> {
    fn new(unit: &'u Resolved<'u>) -> Self {
        let (module, mut graph) = (&unit.module, Self { unit, sources: FxHashMap::default(), expected: Vec::new() });
        let defined = module.functions.iter().filter(|function| function.body.is_some());
        let parameters: FxHashMap<_, _> =
            defined.map(|function| (module.text(function.name), function.parameters)).collect();
        for (index, statement) in (0..).zip(&module.statements) {
            let Statement::Instruction(instruction) = statement else { continue };
            let nodes: Vec<usize> = module.outermost(instruction.operands).map(|(node, ..)| node).collect();
            match nodes.iter().position(|&node| matches!(unit.bindings[node], Binding::Function(_))) {
                Some(callee) if module.text(instruction.mnemonic).starts_with("call") => {
                    let list =
                        parameters.get(module.text(module.operands[nodes[callee]].at)).copied().unwrap_or_default();
                    for (parameter, argument) in
                        list.indices().zip(nodes.get(callee + 1).into_iter().flat_map(|&list| parts(module, list)))
                    {
                        graph.connect(&[Holder::Variable(parameter as u32, 0)], &graph.registers(argument));
                    }
                }
                _ => graph.add(index, instruction, &nodes),
            }
        }
        graph
    }

    fn add(&mut self, index: u32, instruction: &Instruction, nodes: &[usize]) {
        let text = self.unit.module.text(instruction.mnemonic);
        match (text.split('.').next().unwrap_or(text), nodes) {
            ("atom", [_, _, expected, ..]) if text.contains(".cas") => self.expected.extend(self.registers(*expected)),
            ("atom", _) => {}
            ("ld", [to, address, ..]) => {
                self.connect(&self.registers(*to), &[self.slot(*address), vec![Holder::Load(index)]].concat())
            }
            ("st", [address, from, ..]) => self.connect(&self.slot(*address), &self.registers(*from)),
            (_, [to, from @ ..]) => self
                .connect(&self.registers(*to), &from.iter().flat_map(|&node| self.registers(node)).collect::<Vec<_>>()),
            _ => {}
        }
    }

    fn connect(&mut self, to: &[Holder], from: &[Holder]) {
        to.iter().for_each(|&to| self.sources.entry(to).or_default().extend(from));
    }

    /// The variables in an operand.
    fn registers(&self, node: usize) -> Vec<Holder> {
        let inner = if let OperandKind::Group { parts, .. } = self.unit.module.operands[node].kind {
            parts as usize
        } else {
            0
        };
        (node..=node + inner)
            .filter_map(|node| variable_of(self.unit, node))
            .map(|((variable, number), _)| Holder::Variable(variable, number))
            .collect()
    }

    fn slot(&self, address: usize) -> Vec<Holder> {
        let kind = |node: usize| self.unit.module.operands.get(node).map(|operand| operand.kind);
        let (base, offset) = match (kind(address + 1), kind(address + 3)) {
            (Some(OperandKind::Group { shape: Shape::Sum, .. }), Some(OperandKind::Constant(offset))) => {
                (address + 2, offset.integer())
            }
            (Some(_), _) => (address + 1, None),
            (None, _) => return Vec::new(),
        };
        let holder = variable_of(self.unit, base).map(|((variable, number), declared)| match declared.space {
            Space::Param => Holder::Variable(variable, number),
            _ => Holder::Slot(variable, number, offset.unwrap_or(0)),
        });
        holder.into_iter().collect()
    }

    fn seeds(mut self) -> Vec<u32> {
        let mut loads = Vec::new();
        while let Some(holder) = self.expected.pop() {
            self.expected.extend(self.sources.remove(&holder).unwrap_or_default());
            if let Holder::Load(statement) = holder {
                loads.push(statement);
            }
        }
        loads
    }
}
