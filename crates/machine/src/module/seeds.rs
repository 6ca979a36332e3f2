//! Finding the plain loads that seed a compare-and-swap loop. Such a load may see any value, as the loop corrects it, and
//! LLVM lowers atomics to that idiom.
//!
//! A load is a seed if its value can reach the expected value of an `atom.cas` through registers, parameters and slots
//! of the stack. That must be in a loop, or in a function that a loop may call, and must not plainly be on another word.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use ptxgen_ptx::tree::{FunctionKind, OperandKind, Shape};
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
    swaps: Vec<Swap>,
    /// The address of each load, by its statement.
    addresses: FxHashMap<u32, Holder>,
    /// From a label to a later branch to it, in statements.
    loops: Vec<Range<u32>>,
}

/// An `atom.cas`.
struct Swap {
    statement: u32,
    address: Option<Holder>,
    expected: Vec<Holder>,
}

/// Whether two addresses differ by a constant.
fn are_apart(a: Holder, b: Holder) -> bool {
    matches!((a, b), (Holder::Slot(a, m, _), Holder::Slot(b, n, _)) if (a, m) == (b, n)) && a != b
}

impl<'u> Graph<'u> {
    fn new(unit: &'u Unit) -> Self {
        let tree = unit.tree();
        let mut graph = Self {
            unit,
            sources: FxHashMap::default(),
            swaps: Vec::new(),
            addresses: FxHashMap::default(),
            loops: Vec::new(),
        };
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
            (Opcode::Atom, [_, address, expected, ..]) if mnemonic.has(Modifier::Cas) => {
                let address = self.slot(*address).first().copied();
                self.swaps.push(Swap { statement: index, address, expected: self.registers(*expected) });
            }
            (Opcode::Bra, [target]) => {
                if let Binding::Label(label) = self.unit.binding(*target) {
                    self.loops.push(label..index);
                }
            }
            (Opcode::Atom, _) => {}
            (Opcode::Ld, [to, address, ..]) => {
                self.addresses.extend(self.slot(*address).first().map(|&address| (index, address)));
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

    /// Those that run at most once in a thread: the swaps of kernels that are in no loop.
    fn drop_single_swaps(&mut self) {
        let kernels = self.unit.tree().functions.iter().filter(|function| function.kind == FunctionKind::Entry);
        let mut depths = vec![0; self.unit.tree().statements.len() + 1];
        let bodies = kernels.filter_map(|kernel| kernel.body).map(|body| (body.indices(), -1));
        let loops = self.loops.iter().map(|each| (each.start as usize..each.end as usize, 1));
        for (range, step) in bodies.chain(loops).filter(|(range, _)| !range.is_empty()) {
            depths[range.start] += step;
            depths[range.end] -= step;
        }
        (1..depths.len()).for_each(|index| depths[index] += depths[index - 1]);
        self.swaps.retain(|swap| depths[swap.statement as usize] >= 0);
    }

    fn seeds(mut self) -> FxHashSet<u32> {
        self.drop_single_swaps();
        let mut loads = FxHashSet::default();
        for Swap { address, expected: mut pending, .. } in self.swaps {
            while let Some(holder) = pending.pop() {
                pending.extend(self.sources.remove(&holder).unwrap_or_default());
                if let Holder::Load(statement) = holder
                    && !self.addresses.get(&statement).zip(address).is_some_and(|(&own, other)| are_apart(own, other))
                {
                    loads.insert(statement);
                }
            }
        }
        loads
    }
}
