//! Functions and their instructions, apart from calls.

use rustc_hash::FxHashMap;

use super::{Environment, Exported, Exporter, Unsupported, types};
use crate::llvm::{self, Opcode, Ordering, TypeKind, Value};
use crate::verify::program::{Family, Flush, Function, Instruction, Operand, Parameter, promise};

/// The attributes of a function that stand for a flag on each of its instructions.
const ATTRIBUTES: [(&str, u32); 5] = [
    ("no-nans-fp-math", promise::NO_NANS),
    ("no-infs-fp-math", promise::NO_INFINITIES),
    ("no-signed-zeros-fp-math", promise::NO_SIGNED_ZEROS),
    ("approx-func-fp-math", promise::LOOSE),
    ("unsafe-fp-math", promise::LOOSE | promise::CONTRACT | promise::NO_SIGNED_ZEROS),
];

const STRUCTURAL: &str = "getelementptr extractvalue insertvalue extractelement insertelement shufflevector bitcast freeze vector.reverse \
    experimental.vector.compress experimental.vector.extract.last.active";

/// For results, and for operands.
fn flushes(function: llvm::Function<'_>, key: &str) -> Option<[Flush; 2]> {
    let text = function.string_attribute(key)?;
    Some(<[_; 2]>::from(text.split_once(',').unwrap_or((&text, &text))).map(|word| match word {
        "preserve-sign" => Flush::ToSignedZero,
        "positive-zero" => Flush::ToPositiveZero,
        "dynamic" => Flush::Maybe,
        _ => Flush::Never,
    }))
}

/// The general mode of one of the inputs' functions, and that of `float`.
fn denormal_modes(function: llvm::Function<'_>, environment: &Environment<'_>) -> [[Flush; 2]; 2] {
    let general = flushes(function, "denormal-fp-math").unwrap_or_default();
    let of_float = flushes(function, "denormal-fp-math-f32").unwrap_or(general);
    [general, if environment.flushes_float { [Flush::ToSignedZero; 2] } else { of_float }]
}

/// libdevice takes on the mode of its caller, so it may flush what any function of the inputs does.
pub(super) fn modes_of_libdevice(module: &llvm::Module<'_>, environment: &Environment<'_>) -> [[Flush; 2]; 2] {
    let modes: Vec<_> = module.functions().map(|function| denormal_modes(function, environment)).collect();
    let may_flush = |kind: usize| modes.iter().any(|mode| mode[kind] != [Flush::Never; 2]);
    [0, 1].map(|kind| [if may_flush(kind) { Flush::Maybe } else { Flush::Never }; 2])
}

fn ordering(instruction: llvm::Instruction<'_>) -> u32 {
    let of = |ordering| match ordering {
        Ordering::LLVMAtomicOrderingUnordered | Ordering::LLVMAtomicOrderingMonotonic => promise::ATOMIC,
        Ordering::LLVMAtomicOrderingAcquire => promise::ATOMIC | promise::ACQUIRES,
        Ordering::LLVMAtomicOrderingRelease => promise::ATOMIC | promise::RELEASES,
        _ => promise::ATOMIC | promise::ACQUIRES | promise::RELEASES,
    };
    let volatile = if instruction.is_volatile() { promise::ATOMIC } else { 0 };
    instruction
        .ordering()
        .into_iter()
        .chain(instruction.failure_ordering())
        .map(of)
        .fold(volatile, |all, one| all | one)
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn function(&mut self, function: llvm::Function<'m>) {
        let (environment, first) = (self.environment, self.program.instructions.len());
        let (name, (result, _, is_variadic)) = (function.name_bytes(), function.value_type().signature());
        let (is_users, mut slots) = (environment.users.contains(&name), 0);
        self.locals.clear();
        for value in function.parameters().chain(function.instructions().map(Value::from)) {
            if let Ok(ty) = self.ty(value.ty()) {
                self.locals.insert(value, Operand { slot: slots, is_constant: false, ty });
                slots += self.program.types[ty as usize].scalars;
            }
        }
        let parameter = |(index, value): (usize, Value<'m>)| {
            let (attributes, layout) = (function.attributes(), self.layout);
            let by_value = attributes.byval_type(index).filter(|ty| ty.has_fixed_size());
            let alignment = |ty| attributes.alignment(index).unwrap_or(1).max(layout.alignment(ty));
            Parameter {
                value: self.locals.get(&value).copied().unwrap_or_default(),
                by_value: by_value.map(|ty| (self.held_type(ty), alignment(ty))),
                promises: value.promises(),
                ranges: value.ranges(),
            }
        };
        let parameters = function.parameters().enumerate().map(parameter).collect();

        let has = |&(key, _): &(&str, u32)| function.string_attribute(key).is_some_and(|value| value == "true");
        let for_all = ATTRIBUTES.into_iter().filter(has).fold(0, |all, (_, promises)| all | promises);
        let for_all = for_all | if environment.contracts { promise::CONTRACT } else { 0 };
        let numbers: FxHashMap<_, _> = function.instructions().map(Value::from).zip(first as i64..).collect();
        for each in function.instructions() {
            let exported = self.operand(each.into()).and_then(|result| Ok((result, self.instruction(each, &numbers)?)));
            let (result, mut instruction) = exported
                .unwrap_or_else(|Unsupported(what)| (Operand::default(), Instruction::new(Family::Unsupported, &what)));
            let is_float = each.ty().scalar().kind() == TypeKind::Float;
            if instruction.family == Family::Lanewise && instruction.name != "select" {
                let is_loose = is_float && environment.approximate.contains(&instruction.name.as_str());
                instruction.promises |= for_all | if is_loose { promise::LOOSE } else { 0 };
            }
            instruction.promises |=
                each.promises() | ordering(each) | if each.is_used() { promise::IS_USED } else { 0 };
            if each.is_read_modify_write() && (environment.relaxed_atomics || each.ignores_denormal_mode()) {
                instruction.promises |= promise::MAY_FLUSH;
            }
            (instruction.result, instruction.ranges) = (result, each.ranges());
            if is_users {
                (instruction.span, instruction.positions) = (environment.origins.span(each.into()), each.positions());
            }
            self.program.instructions.push(instruction);
        }

        let [general, of_float] = match is_users {
            true => denormal_modes(function, environment),
            false => self.libdevice_flushes,
        };
        let function = Function {
            span: environment.origins.span(function.into()),
            code: first as u32..self.program.instructions.len() as u32,
            result: self.ty(result).unwrap_or(0),
            flushes: [general, of_float],
            name,
            is_users,
            is_variadic,
            slots,
            parameters,
        };
        self.program.functions.push(function);
    }

    pub(super) fn operand(&mut self, value: Value<'m>) -> Exported<Operand> {
        match self.locals.get(&value) {
            Some(&local) => Ok(local),
            None => self.constant(value),
        }
    }

    pub(super) fn with_operands(
        &mut self,
        family: Family,
        name: &str,
        values: Vec<Value<'m>>,
    ) -> Exported<Instruction> {
        let operands = values.into_iter().map(|value| self.operand(value)).collect::<Exported<_>>()?;
        Ok(Instruction { operands, ..Instruction::new(family, name) })
    }

    /// An operation that does nothing but give a value.
    pub(super) fn computation(
        &mut self,
        value: Value<'m>,
        name: &str,
        operands: Vec<Value<'m>>,
    ) -> Exported<Instruction> {
        let is_structural = STRUCTURAL.split(' ').any(|each| each == name) || name.starts_with("vector.reduce.");
        let family = if is_structural { Family::Structural } else { Family::Lanewise };
        let (promises, numbers) = (value.promises(), self.module.immediates(value));
        Ok(Instruction { promises, numbers, ..self.with_operands(family, name, operands)? })
    }

    /// `numbers` has that of each instruction of the function.
    fn instruction(
        &mut self,
        each: llvm::Instruction<'m>,
        numbers: &FxHashMap<Value<'m>, i64>,
    ) -> Exported<Instruction> {
        let (name, operands, alignment) = (each.operation_name(), each.operands().collect(), each.alignment() as i64);
        let neighbours = || each.neighbours().iter().map(|neighbour| numbers[neighbour]).collect();
        let (instruction, numbers) = match each.opcode() {
            Opcode::LLVMCall => return self.call(each),
            Opcode::LLVMBr | Opcode::LLVMSwitch => {
                (self.with_operands(Family::Control, "br", each.cases())?, neighbours())
            }
            Opcode::LLVMPHI => (self.with_operands(Family::Control, "phi", operands)?, neighbours()),
            Opcode::LLVMRet | Opcode::LLVMUnreachable => return self.with_operands(Family::Control, &name, operands),
            Opcode::LLVMAlloca => {
                let ty = each.element_type().filter(|ty| ty.has_fixed_size());
                let size = self.layout.size(ty.ok_or_else(|| Unsupported("an `alloca` of this type".to_owned()))?);
                (self.with_operands(Family::Memory, &name, operands)?, vec![alignment, size as i64])
            }
            Opcode::LLVMLoad
            | Opcode::LLVMStore
            | Opcode::LLVMFence
            | Opcode::LLVMVAArg
            | Opcode::LLVMAtomicCmpXchg
            | Opcode::LLVMAtomicRMW => {
                let name = match name.as_str() {
                    "max" => "smax",
                    "min" => "smin",
                    "usub_sat" => "usub.sat",
                    "fmaximum" | "fminimum" => &name[1..],
                    name => name,
                };
                (self.with_operands(Family::Memory, name, operands)?, vec![alignment])
            }
            Opcode::LLVMExtractValue | Opcode::LLVMInsertValue => {
                let instruction = self.with_operands(Family::Structural, &name, operands)?;
                (instruction, vec![types::position(each.operand(0).ty(), &each.indices()) as i64])
            }
            _ if each.next().is_none() || each.operand_count() == 0 => return Err(Unsupported(format!("`{name}`"))),
            _ => return self.computation(each.into(), &name, operands),
        };
        Ok(Instruction { numbers, ..instruction })
    }
}
