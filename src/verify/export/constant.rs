//! Constants, which the program works out before the kernel starts, and what variables start with.

use super::{Exported, Exporter, Unsupported};
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, TypeKind, Value};
use crate::target::space;
use crate::verify::program::{Family, Instruction, Operand, Variable};

/// A larger variable counts as missing.
const MOST_BYTES: u64 = 1 << 28;

impl<'m> Exporter<'_, 'm> {
    pub(super) fn constant(&mut self, value: Value<'m>) -> Exported<Operand> {
        if let Some(&known) = self.constants.get(&value) {
            return Ok(known);
        }
        let (ty, global) = (self.ty(value.ty())?, value.as_global());
        let made = |name: &str, numbers| Instruction { numbers, ..Instruction::new(Family::Structural, name) };
        let instruction = if let Some(function) = value.as_function() {
            self.functions.push(function);
            made("function", vec![self.functions.len() as i64 - 1])
        } else if let Some(variable) = global.filter(|each| each.is_variable()) {
            let is_supplied = variable.initialiser().is_some() || variable.address_space() == space::SHARED;
            let ty = variable.value_type();
            if !is_supplied {
                return Err(Unsupported(format!("a use of {}, which no input defines", symbol(&value.name()))));
            } else if ty.has_fixed_size() && self.layout.size(ty) > MOST_BYTES {
                return Err(Unsupported(format!("a variable as large as {}", symbol(&value.name()))));
            }
            self.variables.push(variable);
            made("variable", vec![self.variables.len() as i64 - 1])
        } else if let Some(target) = global.and_then(Global::initialiser) {
            return self.constant(target);
        } else if value.is_undefined() {
            made(if value.is_poison() { "poison" } else { "undef" }, Vec::new())
        } else if value.is_zero() {
            made("number", Vec::new())
        } else if value.expression_opcode().is_some() {
            self.computation(value, &value.operation_name(), value.operands().collect())?
        } else if value.element(0).is_some() {
            let elements = (0..).map_while(|index| value.element(index));
            let operands = elements.map(|element| self.constant(element)).collect::<Exported<_>>()?;
            Instruction { operands, ..made("join", Vec::new()) }
        } else {
            let bytes = value.number_bytes().ok_or_else(|| Unsupported(format!("the constant `{value}`")))?;
            made("number", bytes.into_iter().map(i64::from).collect())
        };
        let result = Operand { slot: self.program.constant_slots, is_constant: true, ty };
        self.program.constant_slots += self.program.types[ty as usize].scalars;
        self.program.setup.push(Instruction { result, ..instruction });
        self.constants.insert(value, result);
        Ok(result)
    }

    pub(super) fn variable(&mut self, global: Global<'m>) {
        let (ty, initialiser) = (global.value_type(), global.initialiser());
        let bytes = initialiser.map(|_| self.layout.size(ty));
        let mut variable = Variable {
            name: global.name_bytes(),
            space: global.address_space(),
            bytes,
            alignment: match global.alignment() {
                0 if bytes.is_some() => self.layout.preferred_alignment(ty),
                stated => stated.max(1),
            },
            is_visible: !global.is_local() && global.address_space() != space::SHARED,
            is_undefined: initialiser.is_none_or(Value::is_undefined),
            contents: Vec::new(),
            pieces: Vec::new(),
        };
        if let Some(value) = initialiser.filter(|value| !value.is_undefined() && !value.is_zero()) {
            variable.contents = vec![0; bytes.unwrap_or(0) as usize];
            if let Err(Unsupported(what)) = self.fill(&mut variable, 0, value) {
                self.program.setup.push(Instruction::new(Family::Unsupported, &what));
            }
        }
        self.program.variables.push(variable);
    }

    fn fill(&mut self, variable: &mut Variable, offset: u64, value: Value<'m>) -> Exported<()> {
        let ty = value.ty();
        let is_bytes = ty.number_bits().is_some_and(|bits| bits % 8 == 0);
        let offsets: Vec<u64> = match (ty.kind(), value.string_bytes().or(value.number_bytes().filter(|_| is_bytes))) {
            _ if value.is_zero() => return Ok(()),
            (_, Some(bytes)) => {
                variable.contents[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
                return Ok(());
            }
            (TypeKind::Struct, _) => self.layout.offsets(ty).collect(),
            (TypeKind::Array(element, length), _) if !value.is_undefined() || self.ty(ty).is_err() => {
                (0..length).map(|index| index * self.layout.size(element)).collect()
            }
            _ => {
                variable.pieces.push((offset, self.constant(value)?));
                return Ok(());
            }
        };
        let parts = (0..).map_while(|index| value.element(index)).zip(offsets);
        parts.into_iter().try_for_each(|(part, start)| self.fill(variable, offset + start, part))
    }
}
