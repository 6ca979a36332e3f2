//! The opcodes, constant expressions and intrinsics that do nothing but give a value.

use super::{Exported, Exporter, flags_of};
use crate::llvm::{TypeKind, Value};
use crate::verify::program::{
    FloatArithmetic, FloatOp, FloatPredicate, Instruction, IntPredicate, IntegerOp, Kind, LaneOp, Operation,
    StructuralOp,
};

/// An operation on lanes that its name alone decides. `trunc` is both an opcode on integers and an intrinsic on floats.
fn lane_operation(name: &str, gives_float: bool) -> Option<LaneOp> {
    let on_integers = || name.parse().ok().map(LaneOp::Integer);
    let on_floats = || float_operation(name).map(LaneOp::Float);
    match name {
        "select" => Some(LaneOp::Select),
        "addrspacecast" => Some(LaneOp::AddrSpaceCast),
        _ if gives_float => on_floats(),
        _ => on_integers().or_else(on_floats),
    }
}

fn float_operation(name: &str) -> Option<FloatOp> {
    let by_name = || {
        (name.parse().map(FloatOp::Sign))
            .or_else(|_| name.parse().map(FloatOp::Arithmetic))
            .or_else(|_| name.parse().map(FloatArithmetic::Math).map(FloatOp::Arithmetic))
            .or_else(|_| name.parse().map(FloatOp::ToInteger))
    };
    match name {
        "sitofp" => Some(FloatOp::FromInteger { is_signed: true }),
        "uitofp" => Some(FloatOp::FromInteger { is_signed: false }),
        "is.fpclass" => Some(FloatOp::IsFpClass),
        _ => by_name().ok(),
    }
}

impl<'m> Exporter<'_, 'm> {
    /// `name` is the opcode of `value`, or the name of its intrinsic without `llvm.` and the types.
    pub(super) fn computation(
        &mut self,
        value: Value<'m>,
        name: &str,
        operands: &[Value<'m>],
    ) -> Exported<Instruction> {
        let operation =
            self.operation(value, name).ok_or_else(|| Operation::Unsupported(format!("the operation `{name}`")))?;
        self.computing(value, name, operation, operands)
    }

    pub(super) fn can_compute(&self, value: Value<'m>, name: &str) -> bool {
        self.operation(value, name).is_some()
    }

    /// The same, for an operation that is already known.
    pub(super) fn computing(
        &mut self,
        value: Value<'m>,
        name: &str,
        operation: Operation,
        operands: &[Value<'m>],
    ) -> Exported<Instruction> {
        let instruction = self.with_operands(operation, operands)?;
        if let Operation::Lanewise(operation) | Operation::Structural(StructuralOp::VectorReduce(operation)) =
            instruction.operation
        {
            self.refuse_wide_floats(operation, name, &[operands[0], value])?;
        }
        Ok(Instruction { flags: flags_of(value), ..instruction })
    }

    /// Floats of more than 64 bits can only be moved.
    pub(super) fn refuse_wide_floats(&mut self, operation: LaneOp, name: &str, values: &[Value<'m>]) -> Exported<()> {
        for value in values {
            let ty = self.ty(value.ty())?;
            if matches!((operation, self.program.ty(ty).kind()), (LaneOp::Float(_), Kind::Opaque(_))) {
                return Err(Operation::Unsupported(format!("`{name}` of this type")));
            }
        }
        Ok(())
    }

    fn operation(&self, value: Value<'m>, name: &str) -> Option<Operation> {
        let immediates = self.module.immediates(value);
        let gives_float = value.ty().is_float() || matches!(value.ty().scalar().kind(), TypeKind::WideFloat(_));
        if let Some(operation) = structural_operation(name, &immediates) {
            return Some(Operation::Structural(operation));
        }
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return Some(Operation::Structural(StructuralOp::VectorReduce(lane_operation(name, gives_float)?)));
        }
        let predicate = immediates.first().copied();
        Some(Operation::Lanewise(match name {
            "icmp" => LaneOp::Integer(IntegerOp::ICmp(IntPredicate::from_repr(predicate?)?)),
            "fcmp" => {
                let mut predicate = FloatPredicate::from_bits(predicate?.try_into().ok()?)?;
                // A float is equal to itself, however large its error.
                if value.operand(0) == value.operand(1) {
                    predicate
                        .set(FloatPredicate::LESS | FloatPredicate::GREATER, predicate.contains(FloatPredicate::EQUAL));
                }
                LaneOp::Float(FloatOp::FCmp(predicate))
            }
            _ => lane_operation(name, gives_float)?,
        }))
    }
}

fn structural_operation(name: &str, immediates: &[i64]) -> Option<StructuralOp> {
    Some(match name {
        "getelementptr" => {
            let (&offset, strides) = immediates.split_first()?;
            StructuralOp::GetElementPtr { offset, strides: strides.to_vec() }
        }
        "extractelement" => StructuralOp::ExtractElement,
        "insertelement" => StructuralOp::InsertElement,
        "shufflevector" => {
            StructuralOp::ShuffleVector { mask: immediates.iter().map(|&lane| usize::try_from(lane).ok()).collect() }
        }
        "bitcast" => StructuralOp::Bitcast,
        "freeze" => StructuralOp::Freeze,
        "vector.reverse" => StructuralOp::VectorReverse,
        "experimental.vector.compress" => StructuralOp::VectorCompress,
        "experimental.vector.extract.last.active" => StructuralOp::VectorExtractLastActive,
        _ => return None,
    })
}
