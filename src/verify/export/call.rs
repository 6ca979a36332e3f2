//! Calls: of functions, of LLVM's own intrinsics, and of what only PTX gives a meaning.

use super::stub::contains_any;
use super::{Exported, Exporter, Unsupported, flags_of};
use crate::llvm::{self, TypeKind, Value};
use crate::verify::program::{
    BulkOp, ControlOp, Flags, FloatArithmetic, FloatOp, Instruction, LaneOp, MaskedOp, MemoryOp, Operation,
    StructuralOp,
};

const REFLECT: &[&str] = &["llvm.nvvm.reflect", "__nvvm_reflect", "__nvvm_reflect_ocl"];

const INTRINSICS_WITHOUT_EFFECT: &[&str] = &[
    "codeview.annotation",
    "donothing",
    "experimental.noalias.scope.decl",
    "fake.use",
    "invariant.end",
    "invariant.start",
    "prefetch",
    "pseudoprobe",
    "sideeffect",
    "va_end",
    "var.annotation",
];

const INTRINSICS_THAT_RETURN_THEIR_OPERAND: &[&str] = &[
    "annotation",
    "arithmetic.fence",
    "expect",
    "expect.with.probability",
    "launder.invariant.group",
    "ptr.annotation",
    "ssa.copy",
    "strip.invariant.group",
    "threadlocal.address",
];

/// Parts of the names of libdevice's functions that are not correctly rounded.
const INEXACT: &[&str] = &[
    "sin", "cos", "tan", "exp", "log", "pow", "erf", "gamma", "cbrt", "hypot", "norm", "rsqrt", "fast", "j0", "j1",
    "jn", "y0", "y1", "yn", "bessel",
];

impl<'m> Exporter<'_, 'm> {
    pub(super) fn call(&mut self, call: llvm::Instruction<'m>) -> Exported<Instruction> {
        let callee = call.callee();
        let name = callee.map(|callee| callee.name()).unwrap_or_default();
        let mut arguments = call.arguments();
        if REFLECT.contains(&name.as_str()) && arguments.len() == 1 {
            return self.with_operands(Operation::Control(ControlOp::Reflect), &arguments);
        }
        if name.starts_with("llvm.nvvm.") || call.called().as_assembly().is_some() {
            return self.stub(call, &name);
        }
        if callee.is_some_and(|callee| callee.is_intrinsic()) {
            return self.intrinsic(call, &call.operation_name());
        }
        if callee.is_some_and(|callee| callee.is_declaration()) {
            if let Some(operation) = c_bulk_operation(&name).filter(|_| arguments.len() == 3) {
                let bulk = MemoryOp::Bulk { operation, destination_alignment: 1, source_alignment: 1 };
                return self.with_operands(Operation::Memory(bulk), &arguments);
            }
            if is_plain_c_call(call, &name) {
                return self.stub(call, &name);
            }
        }
        let by_value_type = |index| call.attributes().byval_type(index).map(|ty| self.memory_type(ty));
        let by_value_types = (0..arguments.len()).map(by_value_type).collect();
        arguments.push(call.called());
        let mut instruction = self.with_operands(Operation::Control(ControlOp::Call { by_value_types }), &arguments)?;
        let has_inexact_name = name.strip_prefix("__nv_").is_some_and(|name| contains_any(name, INEXACT));
        instruction.flags.set(Flags::INEXACT_CALL, has_inexact_name && call.ty().is_float());
        Ok(instruction)
    }

    /// `name` lacks `llvm.` and the types.
    fn intrinsic(&mut self, call: llvm::Instruction<'m>, name: &str) -> Exported<Instruction> {
        let mut arguments = call.arguments();
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            // The rounding mode and the exception behaviour are metadata.
            arguments.retain(|argument| argument.ty().has_fixed_size());
            return self.computation(call.into(), if name == "fcmps" { "fcmp" } else { name }, &arguments);
        }
        if let Some(operation) = memory_intrinsic(call, name)? {
            return self.with_operands(Operation::Memory(operation), &arguments);
        }
        let is_pure =
            flags_of(call.into()).contains(Flags::PURE) && !arguments.is_empty() && call.ty().has_fixed_size();
        match name {
            "assume" => self.with_operands(Operation::Control(ControlOp::Assume), &arguments),
            "va_start" => self.with_operands(Operation::Control(ControlOp::VaStart), &arguments),
            "trap" | "ubsantrap" | "debugtrap" => self.with_operands(Operation::Control(ControlOp::Trap), &[]),
            "is.constant" => self.with_operands(Operation::Structural(StructuralOp::Literal(vec![0])), &[]),
            "fptrunc.round" => {
                // It is printed as `metadata !"round.upward"`.
                let text = arguments[1].to_string();
                let mode = text.split('"').nth(1).and_then(|mode| mode.parse().ok());
                let mode = mode.ok_or_else(|| Unsupported(format!("the rounding {text}")))?;
                let operation = LaneOp::Float(FloatOp::Arithmetic(FloatArithmetic::FpTruncRound(mode)));
                self.computing(call.into(), name, Operation::Lanewise(operation), &arguments[..1])
            }
            _ if INTRINSICS_WITHOUT_EFFECT.contains(&name) => {
                self.with_operands(Operation::Control(ControlOp::Nop), &[])
            }
            _ if INTRINSICS_THAT_RETURN_THEIR_OPERAND.contains(&name) => {
                self.with_operands(Operation::Structural(StructuralOp::Concatenate), &arguments[..1])
            }
            _ if is_pure => self.computation(call.into(), name, &arguments),
            _ => Err(Unsupported(format!("`llvm.{name}`"))),
        }
    }
}

fn c_bulk_operation(name: &str) -> Option<BulkOp> {
    match name {
        "memcpy" => Some(BulkOp::Memcpy),
        "memmove" => Some(BulkOp::Memmove),
        "memset" => Some(BulkOp::Memset),
        _ => None,
    }
}

/// Whether a call has a name and types as the functions have that the driver or ptxgen supplies.
fn is_plain_c_call(call: llvm::Instruction<'_>, name: &str) -> bool {
    let is_scalar = |value: &Value<'_>| {
        value.ty().number_bits().is_some_and(|bits| bits <= 64) || matches!(value.ty().kind(), TypeKind::Pointer(_))
    };
    let is_identifier = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_identifier && call.arguments().iter().all(is_scalar) && !call.ty().is_aggregate()
}

/// `None` for any other intrinsic.
fn memory_intrinsic(call: llvm::Instruction<'_>, name: &str) -> Exported<Option<MemoryOp>> {
    let alignment = |index: usize| call.attributes().alignment(index).unwrap_or(1);
    let bulk =
        |operation| MemoryOp::Bulk { operation, destination_alignment: alignment(0), source_alignment: alignment(1) };
    let masked =
        |operation: MaskedOp| MemoryOp::Masked { operation, alignment: alignment(operation.address_operand()) };
    let has_part_bytes = |ty: llvm::Type<'_>| matches!(ty.scalar().kind(), TypeKind::Integer(bits) if bits % 8 != 0);
    Ok(Some(match name {
        "memcpy" | "memcpy.inline" => bulk(BulkOp::Memcpy),
        "memmove" => bulk(BulkOp::Memmove),
        "memset" | "memset.inline" => bulk(BulkOp::Memset),
        "experimental.memset.pattern" => bulk(BulkOp::MemsetPattern),
        "va_copy" => MemoryOp::VaCopy,
        "stacksave" => MemoryOp::StackSave,
        "stackrestore" => MemoryOp::StackRestore,
        "lifetime.start" | "lifetime.end" => MemoryOp::Lifetime,
        "masked.load" => masked(MaskedOp::Load),
        "masked.store" => masked(MaskedOp::Store),
        "masked.gather" | "masked.scatter" if has_part_bytes(call.ty()) || has_part_bytes(call.operand(0).ty()) => {
            return Err(Unsupported(format!("`{name}` of this type")));
        }
        "masked.gather" => masked(MaskedOp::Gather),
        "masked.scatter" => masked(MaskedOp::Scatter),
        _ => return Ok(None),
    }))
}
