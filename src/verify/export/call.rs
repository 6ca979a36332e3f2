//! Calls: of functions, of LLVM's own intrinsics, and of what only PTX gives a meaning.

use super::promises::promises;
use super::{Exported, Exporter, flags_of};
use crate::llvm::{self, TypeKind};
use crate::verify::program::{
    Accuracy, BulkOp, CallArgument, ControlOp, Flags, FloatArithmetic, FloatOp, Instruction, LaneOp, MaskedOp,
    MemoryOp, Operation, StructuralOp,
};

const REFLECT: &[&str] = &["llvm.nvvm.reflect", "__nvvm_reflect", "__nvvm_reflect_ocl"];

const INTRINSICS_WITHOUT_EFFECT: &[&str] = &[
    "codeview.annotation",
    "donothing",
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
            if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)) {
                return self.stub(call, &name);
            }
        }
        let mut argument = |index| {
            let by_value_type = call.attributes().byval_type(index).map(|ty| self.memory_type(ty));
            let promises = promises(call.into(), Some(index)).filter(|_| by_value_type.is_none());
            CallArgument { by_value_type, promises }
        };
        let operation = ControlOp::Call { arguments: (0..arguments.len()).map(&mut argument).collect() };
        arguments.push(call.called());
        let instruction = self.with_operands(Operation::Control(operation), &arguments)?;
        let is_in_libdevice = !self.environment.users.contains(name.as_bytes());
        let in_libdevice = name.strip_prefix("__nv_").filter(|_| is_in_libdevice);
        let accuracy = in_libdevice.and_then(|name| self.library_accuracy(call, &instruction, name));
        Ok(Instruction { accuracy: accuracy.map(Box::new), ..instruction })
    }

    /// For a call of a function of C's library, by its name there.
    pub(super) fn library_accuracy(
        &mut self,
        call: llvm::Instruction<'m>,
        exported: &Instruction,
        name: &str,
    ) -> Option<Accuracy> {
        let precision = exported.operands.iter().find_map(|operand| self.program.ty(operand.ty).kind().precision())?;
        let accuracy = Accuracy::of_function(name, precision)?;
        // LLVM knows C's functions by their names, and not those of libdevice.
        let is_approximate = call.callee().is_some_and(|callee| callee.is_declaration())
            && flags_of(call.into()).contains(Flags::APPROXIMATE_FUNCTION);
        Some(if is_approximate { Accuracy::of_approximation(name, precision) } else { accuracy })
    }

    /// The bundles that cannot be false are left out.
    fn assumption(&mut self, call: llvm::Instruction<'m>) -> Exported<Instruction> {
        let mut operands = call.arguments();
        let mut bundles = Vec::new();
        for (tag, own) in call.bundles().into_iter().filter(|(_, own)| !own.is_empty()) {
            if let Ok(assumption) = tag.parse() {
                bundles.push((assumption, own.len()));
                operands.extend(own);
            }
        }
        self.with_operands(Operation::Control(ControlOp::Assume { bundles }), &operands)
    }

    fn without_operands(&mut self, operation: StructuralOp) -> Exported<Instruction> {
        self.with_operands(Operation::Structural(operation), &[])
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
            "assume" => self.assumption(call),
            "experimental.noalias.scope.decl" => {
                let scopes = call.alias_scopes().into_iter().map(|each| each.scope).collect();
                self.with_operands(Operation::Control(ControlOp::DeclareScopes(scopes)), &[])
            }
            "va_start" => self.with_operands(Operation::Control(ControlOp::VaStart), &arguments),
            "trap" | "ubsantrap" | "debugtrap" => self.with_operands(Operation::Control(ControlOp::Trap), &[]),
            "is.constant" if is_manifest(arguments[0]) => self.without_operands(StructuralOp::Literal(vec![1])),
            "is.constant" => self.without_operands(StructuralOp::Unspecified(vec![0])),
            "objectsize" => {
                let wants_minimum = arguments[1].as_integer() == Some(1);
                self.without_operands(StructuralOp::Unspecified(vec![if wants_minimum { 0 } else { 0xff }; 8]))
            }
            "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => {
                self.without_operands(StructuralOp::Unspecified(vec![1]))
            }
            "fptrunc.round" => {
                // It is printed as `metadata !"round.upward"`.
                let text = arguments[1].to_string();
                let mode = text.split('"').nth(1).and_then(|mode| mode.parse().ok());
                let mode = mode.ok_or_else(|| Operation::Unsupported(format!("the rounding {text}")))?;
                let operation = LaneOp::Float(FloatOp::Arithmetic(FloatArithmetic::FpTruncRound(mode)));
                self.computing(call.into(), name, Operation::Lanewise(operation), &arguments[..1])
            }
            _ if INTRINSICS_WITHOUT_EFFECT.contains(&name) => {
                self.with_operands(Operation::Control(ControlOp::Nop), &[])
            }
            _ if INTRINSICS_THAT_RETURN_THEIR_OPERAND.contains(&name) => {
                self.with_operands(Operation::Structural(StructuralOp::Concatenate), &arguments[..1])
            }
            _ if is_pure && self.can_compute(call.into(), name) => self.computation(call.into(), name, &arguments),
            _ => self.stub(call, &format!("llvm.{name}")),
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

/// Whether a value is a constant that holds no address.
fn is_manifest(value: llvm::Value<'_>) -> bool {
    value.is_constant() && value.as_global().is_none() && value.operands().all(is_manifest)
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
            return Err(Operation::Unsupported(format!("`{name}` of this type")));
        }
        "masked.gather" => masked(MaskedOp::Gather),
        "masked.scatter" => masked(MaskedOp::Scatter),
        _ => return Ok(None),
    }))
}
