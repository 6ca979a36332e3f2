//! Finding the plain loads that seed a compare-and-swap loop. Such a load may see any value, as the loop corrects it, and
//! LLVM lowers atomics to that idiom.
//!
//! A load is a seed if its value can reach the expected value of an `atom.cas` through registers, parameters and slots
//! of the stack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use ptxgen_ptx::tree::{OperandKind, Shape};
use ptxgen_ptx::{Binding, Mnemonic, Modifier, Opcode, Space};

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

/// The statements of the seeds.
pub(super) fn find(unit: &Unit) -> FxHashSet<u32> {
    let has_swaps = unit.mnemonics.iter().any(|mnemonic| mnemonic.has(Modifier::Cas));
    if has_swaps { Graph::new(unit).seeds() } else { FxHashSet::default() }
}

struct Graph<'u> {
    unit: &'u Unit,
    /// Where the value of each holder can come from.
    sources: FxHashMap<Holder, Vec<Holder>>,
    expected: Vec<Holder>,
}

impl<'u> Graph<'u> {
    fn new(unit: &'u Unit) -> Self {
        let tree = unit.tree();
        let mut graph = Self { unit, sources: FxHashMap::default(), expected: Vec::new() };
        let defined = tree.functions.iter().filter(|function| function.body.is_some());
        let parameters: FxHashMap<_, _> =
            defined.map(|function| (tree.text(function.name), function.parameters)).collect();
        for index in 0..tree.statements.len() {
            let Some((instruction, mnemonic)) = unit.instruction(index).zip(unit.mnemonic(index)) else { continue };
            let nodes: Vec<usize> = tree.outermost(instruction.operands).map(|(node, ..)| node).collect();
            match nodes.iter().position(|&node| matches!(unit.binding(node), Binding::Function(_))) {
                Some(callee) if mnemonic.opcode == Opcode::Call => {
                    let list = parameters.get(tree.text(tree.operands[nodes[callee]].at)).copied().unwrap_or_default();
                    let arguments = nodes.get(callee + 1).into_iter().flat_map(|&list| unit.parts(list));
                    for (parameter, argument) in list.indices().zip(arguments) {
                        graph.connect(&[Holder::Variable(parameter as u32, 0)], &graph.registers(argument));
                    }
                }
                _ => graph.add(index as u32, mnemonic, &nodes),
            }
        }
        graph
    }

    fn add(&mut self, index: u32, mnemonic: &Mnemonic, nodes: &[usize]) {
        match (mnemonic.opcode, nodes) {
            (Opcode::Atom, [_, _, expected, ..]) if mnemonic.has(Modifier::Cas) => {
                self.expected.extend(self.registers(*expected))
            }
            (Opcode::Atom, _) => {}
            (Opcode::Ld, [to, address, ..]) => {
                self.connect(&self.registers(*to), &[self.slot(*address), vec![Holder::Load(index)]].concat())
            }
            (Opcode::St, [address, from, ..]) => self.connect(&self.slot(*address), &self.registers(*from)),
            (_, [to, from @ ..]) => {
                let sources: Vec<_> = from.iter().flat_map(|&node| self.registers(node)).collect();
                self.connect(&self.registers(*to), &sources);
            }
            _ => {}
        }
    }

    fn connect(&mut self, to: &[Holder], from: &[Holder]) {
        to.iter().for_each(|&to| self.sources.entry(to).or_default().extend(from));
    }

    /// The variables in an operand.
    fn registers(&self, node: usize) -> Vec<Holder> {
        (node..self.unit.after(node))
            .filter_map(|node| self.unit.variable_of(node))
            .map(|((variable, number), _)| Holder::Variable(variable, number))
            .collect()
    }

    fn slot(&self, address: usize) -> Vec<Holder> {
        let kind = |node: usize| self.unit.tree().operands.get(node).map(|operand| operand.kind);
        let (base, offset) = match (kind(address + 1), kind(address + 3)) {
            (Some(OperandKind::Group { shape: Shape::Sum, .. }), Some(OperandKind::Constant(offset))) => {
                (address + 2, offset.integer())
            }
            (Some(_), _) => (address + 1, None),
            (None, _) => return Vec::new(),
        };
        let holder = self.unit.variable_of(base).map(|((variable, number), declared)| match declared.space {
            Space::Param => Holder::Variable(variable, number),
            _ => Holder::Slot(variable, number, offset.unwrap_or(0)),
        });
        holder.into_iter().collect()
    }

    fn seeds(mut self) -> FxHashSet<u32> {
        let mut loads = FxHashSet::default();
        while let Some(holder) = self.expected.pop() {
            self.expected.extend(self.sources.remove(&holder).unwrap_or_default());
            if let Holder::Load(statement) = holder {
                loads.insert(statement);
            }
        }
        loads
    }
}
