//! The bytes that a variable starts with.

use ptxgen_ptx::Binding;
use ptxgen_ptx::tree::{Operand, OperandKind, Run, Shape, Variable};

use crate::decode::constant_bits;
use crate::fault::Unsupported;
use crate::memory::Allocation;
use crate::module::{Item, Module, Symbol, Unit, space_of};
use crate::registers::PATTERN;

/// Writes the initialiser of a variable into its memory. `address_of` gives the addresses that it may hold.
pub(super) fn initialise(module: &Module, item: Item, memory: &Allocation, address_of: &dyn Fn(Symbol) -> u64) {
    let unit = module.unit(item.unit);
    let variable = &unit.tree().variables[item.index];
    let initialiser = Initialiser { module, unit, unit_number: item.unit, variable, memory, address_of };
    initialiser.level(variable.initialiser, 0, 0, memory.extent.bytes);
}

struct Initialiser<'a> {
    module: &'a Module,
    unit: &'a Unit,
    unit_number: usize,
    variable: &'a Variable,
    memory: &'a Allocation,
    address_of: &'a dyn Fn(Symbol) -> u64,
}

impl Initialiser<'_> {
    /// Writes neighbours of `stride` bytes each from the offset `start` on. They are within `depth` braces.
    fn level(&self, neighbours: Run<Operand>, depth: usize, start: u64, stride: u64) {
        let tree = self.unit.tree();
        let bits = self.variable.ty.map_or(8, |ty| u32::from(ty.bits()));
        for (position, (node, operand, parts)) in (0..).zip(tree.outermost(neighbours)) {
            let offset = start.saturating_add(stride.saturating_mul(position));
            if let OperandKind::Group { shape: Shape::Braces, .. } = operand.kind {
                let length = match tree[self.variable.dimensions].get(depth).map(|size| size.kind) {
                    Some(OperandKind::Constant(size)) if size.is_true() => size.integer().unwrap_or(1),
                    _ => tree.outermost(parts).count().max(1) as u64,
                };
                self.level(parts, depth + 1, offset, stride / length);
                continue;
            }
            // The address of what no input defines points nowhere.
            let value = self.scalar(node, bits).unwrap_or(u64::from(PATTERN) << 32);
            self.memory.copy_from(offset, &value.to_le_bytes()[..(bits as usize / 8).clamp(1, 8)]);
        }
    }

    fn scalar(&self, node: usize, bits: u32) -> Result<u64, Unsupported> {
        let symbols = self.module.symbols();
        let tree = self.unit.tree();
        let part = |number| self.unit.parts(node).nth(number).ok_or(Unsupported::Form);
        Ok(match (tree.operands[node].kind, self.unit.binding(node)) {
            (OperandKind::Constant(constant), _) => constant_bits(constant, bits),
            (_, Binding::Variable(index)) => (self.address_of)(symbols.variable(self.unit_number, tree, (index, 0))?),
            (_, Binding::Function(index)) => {
                (self.address_of)(Symbol::Function(symbols.function_number(self.unit_number, index)?))
            }
            (OperandKind::Group { shape: Shape::Sum, .. }, _) => {
                self.scalar(part(0)?, 64)?.wrapping_add(self.scalar(part(1)?, 64)?)
            }
            (OperandKind::Group { shape: Shape::Mask, .. }, _) => {
                let mask = self.scalar(part(0)?, 64)?;
                (self.scalar(part(1)?, 64)? & mask).unbounded_shr(mask.trailing_zeros())
            }
            (OperandKind::Group { shape: Shape::Generic, .. }, _) => {
                let space = self.unit.variable_of(part(0)?).and_then(|(_, variable)| space_of(variable));
                self.scalar(part(0)?, 64)?
                    .wrapping_add(space.map_or(0, |space| self.module.address_map().window(space)))
            }
            _ => return Err(Unsupported::Form),
        })
    }
}
