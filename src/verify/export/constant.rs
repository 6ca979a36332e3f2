//! Constants, which the program evaluates before the kernel starts, and the initialisers of variables.

use super::interface::is_required;
use super::{Exported, Exporter};
use crate::diagnostic::text::symbol;
use crate::llvm::{Global, Linkage, TypeKind, Value};
use crate::target::space;
use crate::verify::program::{Instruction, Operand, Operation, StructuralOp, Variable};

/// A larger variable cannot be interpreted.
const MOST_BYTES: u64 = 1 << 28;

/// Whether the host can read a variable.
pub(super) fn is_visible(variable: Global<'_>) -> bool {
    !variable.is_local() && [space::GENERIC, space::GLOBAL, space::CONSTANT].contains(&variable.address_space())
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn constant(&mut self, value: Value<'m>) -> Exported<Operand> {
        if let Some(&known) = self.constants.get(&value) {
            return Ok(known);
        }
        let ty = self.ty(value.ty())?;
        let global = value.as_global();
        let leaf = |operation| Instruction::new(Operation::Structural(operation), Vec::new());
        let is_absent = global.is_some_and(|global| global.linkage() == Linkage::LLVMExternalWeakLinkage);
        let instruction = if is_absent && !self.environment.is_linked {
            leaf(StructuralOp::AbsentAddress)
        } else if let Some(function) = value.as_function() {
            self.functions.push(function);
            leaf(StructuralOp::FunctionAddress(self.functions.len() - 1))
        } else if let Some(variable) = global.filter(|global| global.is_variable()) {
            leaf(StructuralOp::VariableAddress(self.reach_variable(variable)?))
        } else if let Some(aliasee) = global.and_then(Global::initialiser) {
            return self.constant(aliasee);
        } else if value.is_undefined() {
            leaf(if value.is_poison() { StructuralOp::Poison } else { StructuralOp::Undef })
        } else if value.is_zero() {
            leaf(StructuralOp::Literal(Vec::new()))
        } else if value.expression_opcode().is_some() {
            let operands: Vec<_> = value.operands().collect();
            self.computation(value, &value.operation_name(), &operands)?
        } else if value.element(0).is_some() {
            let elements: Vec<_> = (0..).map_while(|index| value.element(index)).collect();
            self.with_operands(Operation::Structural(StructuralOp::Concatenate), &elements)?
        } else {
            let bytes =
                value.number_bytes().ok_or_else(|| Operation::Unsupported(format!("the constant `{value}`")))?;
            leaf(StructuralOp::Literal(bytes))
        };
        let result = Operand { slot: self.program.constant_slots, is_constant: true, ty };
        self.program.constant_slots += self.program.ty(ty).scalars;
        self.program.setup.push(Instruction { result, ..instruction });
        self.constants.insert(value, result);
        Ok(result)
    }

    /// Queues a variable for export, and returns its index.
    fn reach_variable(&mut self, variable: Global<'m>) -> Exported<usize> {
        let ty = variable.value_type();
        if variable.initialiser().is_none() && variable.address_space() != space::SHARED && !self.environment.is_linked
        {
            return Err(Operation::Missing(symbol(&variable.name())));
        }
        if ty.has_fixed_size() && self.layout.size(ty) > MOST_BYTES {
            return Err(Operation::Unsupported(format!("a variable as large as {}", symbol(&variable.name()))));
        }
        self.variables.push(variable);
        Ok(self.variables.len() - 1)
    }

    pub(super) fn variable(&mut self, global: Global<'m>) {
        let ty = global.value_type();
        let initialiser = global.initialiser();
        // Shared memory that is only declared is the dynamic part, unless it has a size.
        let size = ty.has_fixed_size().then(|| self.layout.size(ty));
        let bytes = size.filter(|&size| initialiser.is_some() || size > 0);
        let is_linked = initialiser.is_none() && global.address_space() != space::SHARED;
        let mut variable = Variable {
            name: global.name_bytes(),
            span: self.environment.origins.span(*global),
            space: global.address_space(),
            bytes,
            alignment: match global.alignment() {
                0 if bytes.is_some() => self.layout.preferred_alignment(ty),
                stated => stated.max(1),
            },
            is_visible: is_visible(global),
            is_required: is_required(global),
            is_linked,
            is_undefined: !is_linked && initialiser.is_none_or(Value::is_undefined),
            contents: Vec::new(),
            constants: Vec::new(),
        };
        if let Some(value) = initialiser.filter(|value| !value.is_undefined() && !value.is_zero()) {
            variable.contents = vec![0; bytes.unwrap_or(0) as usize];
            if let Err(refusal) = self.fill(&mut variable, 0, value) {
                self.program.setup.push(Instruction::new(refusal, Vec::new()));
            }
        }
        self.program.variables.push(variable);
    }

    /// Puts a part of its initialiser into a variable.
    fn fill(&mut self, variable: &mut Variable, offset: u64, value: Value<'m>) -> Exported<()> {
        if value.is_zero() {
            return Ok(());
        }
        let ty = value.ty();
        let is_whole_bytes = ty.number_bits().is_some_and(|bits| bits % 8 == 0);
        if let Some(bytes) = value.string_bytes().or(value.number_bytes().filter(|_| is_whole_bytes)) {
            variable.contents[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            return Ok(());
        }
        let offsets: Vec<u64> = match ty.kind() {
            TypeKind::Struct => self.layout.offsets(ty).collect(),
            TypeKind::Array(element, length) if !value.is_undefined() || self.ty(ty).is_err() => {
                (0..length).map(|index| index * self.layout.size(element)).collect()
            }
            _ => {
                variable.constants.push((offset, self.constant(value)?));
                return Ok(());
            }
        };
        for (part, start) in (0..).map_while(|index| value.element(index)).zip(offsets) {
            self.fill(variable, offset + start, part)?;
        }
        Ok(())
    }
}
