//! Functions: their frames and parameters, and what their attributes mean for each instruction.

use rustc_hash::FxHashMap;

use super::promises::{promises, restrictions};
use super::{Environment, Exporter, flags_of};
use crate::llvm::{self, AttributeIndex, Opcode, Ordering, Value};
use crate::verify::program::{
    Accuracy, ByValue, DenormalMode, DenormalModes, Denormals, Flags, FloatArithmetic, FloatOp, Function, Instruction,
    LaneOp, Operand, Operation, Parameter, Precision,
};

/// The attributes of a function that stand for flags on each of its instructions.
const ATTRIBUTES: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NO_NANS),
    ("no-infs-fp-math", Flags::NO_INFINITIES),
    ("no-signed-zeros-fp-math", Flags::NO_SIGNED_ZEROS),
    ("approx-func-fp-math", Flags::APPROXIMATE_FUNCTION),
    ("unsafe-fp-math", UNSAFE),
];
const UNSAFE: Flags = (Flags::REASSOCIATE.union(Flags::RECIPROCAL).union(Flags::APPROXIMATE_FUNCTION))
    .union(Flags::CONTRACT)
    .union(Flags::NO_SIGNED_ZEROS);

fn denormal_attribute(function: llvm::Function<'_>, key: &str) -> Option<DenormalMode> {
    let text = function.string_attribute(key)?;
    let (results, operands) = text.split_once(',').unwrap_or((&text, &text));
    Some(DenormalMode { results: results.parse().unwrap_or_default(), operands: operands.parse().unwrap_or_default() })
}

/// The modes of a function that an input defines.
fn denormal_modes(function: llvm::Function<'_>, environment: &Environment<'_>) -> DenormalModes {
    let general = denormal_attribute(function, "denormal-fp-math").unwrap_or_default();
    let float = match environment.flushes_float {
        true => DenormalMode::uniform(Denormals::PreserveSign),
        false => denormal_attribute(function, "denormal-fp-math-f32").unwrap_or(general),
    };
    DenormalModes { general, float }
}

/// libdevice takes on the mode of its caller, so it may flush what any function of the inputs does.
pub(super) fn libdevice_denormals(module: &llvm::Module<'_>, environment: &Environment<'_>) -> DenormalModes {
    let mut merged = DenormalModes::default();
    for modes in module.functions().map(|function| denormal_modes(function, environment)) {
        if modes.general.may_flush() {
            merged.general = DenormalMode::uniform(Denormals::Dynamic);
        }
        if modes.float.may_flush() {
            merged.float = DenormalMode::uniform(Denormals::Dynamic);
        }
    }
    merged
}

fn ordering_flags(instruction: llvm::Instruction<'_>) -> Flags {
    let flags_of = |ordering| match ordering {
        Ordering::LLVMAtomicOrderingUnordered | Ordering::LLVMAtomicOrderingMonotonic => Flags::ATOMIC,
        Ordering::LLVMAtomicOrderingAcquire => Flags::ATOMIC | Flags::ACQUIRES,
        Ordering::LLVMAtomicOrderingRelease => Flags::ATOMIC | Flags::RELEASES,
        Ordering::LLVMAtomicOrderingAcquireRelease => Flags::ATOMIC | Flags::ACQUIRES | Flags::RELEASES,
        _ => Flags::ATOMIC | Flags::ACQUIRES | Flags::RELEASES | Flags::SEQUENTIAL,
    };
    let orderings = instruction.ordering().into_iter().chain(instruction.failure_ordering());
    let ordered: Flags = orderings.map(flags_of).collect();
    let scoped = match instruction.ordering().map(|_| instruction.scope()).as_deref() {
        Some("singlethread") => Flags::empty(),
        Some("block") => ordered | Flags::BLOCK_SCOPE,
        Some("cluster") => ordered | Flags::CLUSTER_SCOPE,
        _ => ordered,
    };
    if instruction.is_volatile() { scoped | Flags::VOLATILE } else { scoped }
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn function(&mut self, function: llvm::Function<'m>) {
        let origins = self.environment.origins;
        let name = function.name_bytes();
        let is_user_code = self.environment.users.contains(&name);
        let slots = self.assign_slots(function);
        let parameters = function.parameters().enumerate();
        let parameters = parameters.map(|(index, value)| self.parameter(function, index, value)).collect();

        let first = self.program.instructions.len() as u32;
        let indices: FxHashMap<_, _> = function.instructions().map(Value::from).zip(first..).collect();
        let fast_math = self.fast_math_flags(function);
        for original in function.instructions() {
            let exported = self
                .operand(original.into())
                .and_then(|result| Ok(Instruction { result, ..self.instruction(original, &indices)? }));
            let mut instruction = exported.unwrap_or_else(|refusal| Instruction::new(refusal, Vec::new()));
            instruction.flags |= self.flags(original, &instruction.operation, fast_math);
            instruction.promises = promises(original.into(), None);
            instruction.accuracy =
                instruction.accuracy.take().or_else(|| self.accuracy(original, &instruction).map(Box::new));
            if matches!(instruction.operation, Operation::Memory(_)) {
                instruction.access_tags = self.tags.add(original);
            }
            if original.opcode() == Opcode::LLVMInvoke {
                instruction.successor = Some(indices[&original.neighbours()[0]]);
            }
            if is_user_code {
                instruction.span = origins.span(original.into());
                instruction.positions = original.positions();
            }
            self.program.instructions.push(instruction);
        }

        let (result, _, is_variadic) = function.value_type().signature();
        let function = Function {
            span: origins.span(function.into()),
            code: first..self.program.instructions.len() as u32,
            result_type: self.ty(result).unwrap_or(0),
            denormals: if is_user_code { denormal_modes(function, self.environment) } else { self.libdevice_denormals },
            restrictions: if is_user_code { restrictions(function) } else { Vec::new() },
            returned: function.parameters().position(|parameter| parameter.value_attributes(None).is_returned),
            is_noreturn: function.attributes().has(AttributeIndex::Whole, "noreturn"),
            name,
            is_user_code,
            is_variadic,
            slots,
            parameters,
        };
        self.program.functions.push(function);
    }

    /// Gives each parameter and instruction its place in the frame, and returns how many slots that has.
    fn assign_slots(&mut self, function: llvm::Function<'m>) -> u32 {
        let mut slots = 0;
        self.locals.clear();
        for value in function.parameters().chain(function.instructions().map(Value::from)) {
            if let Ok(ty) = self.ty(value.ty()) {
                self.locals.insert(value, Operand { slot: slots, is_constant: false, ty });
                slots += self.program.ty(ty).scalars;
            }
        }
        slots
    }

    fn parameter(&mut self, function: llvm::Function<'m>, index: usize, value: Value<'m>) -> Parameter {
        let attributes = function.attributes();
        let by_value = attributes.byval_type(index).filter(|ty| ty.has_fixed_size()).map(|ty| ByValue {
            ty: self.memory_type(ty),
            alignment: attributes.alignment(index).unwrap_or(1).max(self.layout.alignment(ty)),
        });
        Parameter {
            value: self.locals.get(&value).copied().unwrap_or_default(),
            by_value,
            // The alignment of a `byval` is that of the copy.
            promises: promises(value, None).filter(|_| by_value.is_none()),
        }
    }

    /// The flags that the function's attributes and the options give to all its arithmetic.
    fn fast_math_flags(&self, function: llvm::Function<'m>) -> Flags {
        let is_set = |key: &str| function.string_attribute(key).is_some_and(|value| value == "true");
        let of_attributes = ATTRIBUTES.into_iter().filter(|(key, _)| is_set(key)).map(|(_, flags)| flags);
        of_attributes.chain(self.environment.contracts.then_some(Flags::CONTRACT)).collect()
    }

    fn flags(&self, instruction: llvm::Instruction<'m>, operation: &Operation, fast_math: Flags) -> Flags {
        let environment = self.environment;
        let mut flags = flags_of(instruction.into()) | ordering_flags(instruction);
        flags.set(Flags::RESULT_IS_USED, instruction.is_used());
        if instruction.is_read_modify_write() && (environment.relaxed_atomics || instruction.ignores_denormal_mode()) {
            flags |= Flags::MAY_FLUSH;
        }
        if matches!(operation, Operation::Lanewise(operation) if *operation != LaneOp::Select) {
            flags |= fast_math;
        }
        flags
    }

    /// For arithmetic that need not be correctly rounded.
    fn accuracy(&self, original: llvm::Instruction<'m>, exported: &Instruction) -> Option<Accuracy> {
        let Operation::Lanewise(LaneOp::Float(FloatOp::Arithmetic(operation))) = exported.operation else {
            return None;
        };
        let precision = self.program.ty(exported.result.ty).kind().precision()?;
        let name = original.operation_name();
        let name = name.trim_start_matches("experimental.constrained.");
        let is_single = precision == Precision::Single;
        let is_approximate = match operation {
            FloatArithmetic::Sqrt => {
                exported.has(Flags::APPROXIMATE_FUNCTION | Flags::REASSOCIATE)
                    || is_single && self.environment.approximate_sqrt
            }
            FloatArithmetic::FDiv => {
                exported.has(Flags::APPROXIMATE_FUNCTION | Flags::RECIPROCAL)
                    || is_single && self.environment.approximate_division
            }
            FloatArithmetic::Math(_) => exported.has(Flags::APPROXIMATE_FUNCTION | Flags::REASSOCIATE),
            _ => false,
        };
        let accuracy = match operation {
            _ if is_approximate => Some(Accuracy::of_approximation(name, precision)),
            FloatArithmetic::Math(_) => Accuracy::of_function(name, precision),
            _ => None,
        };
        let stated = f64::from(original.value_attributes(None).ulps);
        let accuracy = accuracy.or((stated > 0.0).then(Accuracy::default))?;
        Some(Accuracy { ulps: accuracy.ulps.max(stated), ..accuracy })
    }
}
