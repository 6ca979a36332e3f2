//! The bytes that a variable starts with.

use super::operand::constant_bits;
use super::symbols::{Symbols, space_of};
use super::{Decoded, odd};
use crate::machine::registers::PATTERN;
use crate::ptx::Binding;
use crate::ptx::tree::{OperandKind, Run, Shape, Variable};

type Contents = Vec<(u64, Vec<u8>)>;

impl Symbols<'_> {
    /// Gives contents to the variables that have none yet, and to those that these point to.
    pub(super) fn initialise(&mut self) {
        while let Some(variable) = self.variables.get(self.initialised) {
            let (bytes, mut contents) = (variable.extent.bytes, Contents::new());
            if let Some((unit, index)) = variable.declaration {
                let declared = &self.units[unit as usize].module.variables[index as usize];
                self.level((unit, declared), declared.initialiser, (0, 0, bytes), &mut contents);
            }
            self.variables[self.initialised].contents = contents;
            self.initialised += 1;
        }
    }

    /// Writes neighbours of `stride` bytes each, which are within `depth` braces.
    fn level(
        &mut self,
        (unit, variable): (u32, &Variable),
        neighbours: Run<crate::ptx::tree::Operand>,
        (depth, start, stride): (usize, u64, u64),
        contents: &mut Contents,
    ) {
        let module = &self.units[unit as usize].module;
        let bits = variable.ty.map_or(8, |ty| u32::from(ty.bits()));
        for (position, (index, operand, parts)) in (0..).zip(module.outermost(neighbours)) {
            let offset = start.saturating_add(stride.saturating_mul(position));
            if let OperandKind::Group { shape: Shape::Braces, .. } = operand.kind {
                let length = match module[variable.dimensions].get(depth).map(|size| size.kind) {
                    Some(OperandKind::Constant(size)) if size.is_true() => size.integer().unwrap_or(1),
                    _ => module.outermost(parts).count().max(1) as u64,
                };
                self.level((unit, variable), parts, (depth + 1, offset, stride / length), contents);
                continue;
            }
            // The address of what no input defines points nowhere.
            let value = self.scalar(unit, index, bits).unwrap_or(u64::from(PATTERN) << 32);
            let bytes = &value.to_le_bytes()[..(bits as usize / 8).clamp(1, 8)];
            match contents.last_mut() {
                Some((start, run)) if *start + run.len() as u64 == offset => run.extend(bytes),
                _ => contents.push((offset, bytes.to_vec())),
            }
        }
    }

    fn scalar(&mut self, unit: u32, index: usize, bits: u32) -> Decoded<u64> {
        let resolved = &self.units[unit as usize];
        let (module, part) = (&resolved.module, |number| {
            super::operand::parts(&resolved.module, index).nth(number).map_or_else(odd, Ok)
        });
        Ok(match (module.operands[index].kind, resolved.bindings[index]) {
            (OperandKind::Constant(constant), _) => constant_bits(constant, bits),
            (_, Binding::Variable(variable)) => self.variable_address((unit, variable), 0)?,
            (_, Binding::Function(function)) => self.function_address((unit, function)),
            (OperandKind::Group { shape: Shape::Sum, .. }, _) => {
                self.scalar(unit, part(0)?, 64)?.wrapping_add(self.scalar(unit, part(1)?, 64)?)
            }
            (OperandKind::Group { shape: Shape::Mask, .. }, _) => {
                let mask = self.scalar(unit, part(0)?, 64)?;
                (self.scalar(unit, part(1)?, 64)? & mask).unbounded_shr(mask.trailing_zeros())
            }
            (OperandKind::Group { shape: Shape::Generic, .. }, _) => {
                let space = match resolved.bindings[part(0)?] {
                    Binding::Variable(variable) => space_of(&module.variables[variable as usize]),
                    _ => None,
                };
                self.scalar(unit, part(0)?, 64)? + space.map_or(0, |space| self.addresses.map.window(space))
            }
            _ => return odd(),
        })
    }
}
