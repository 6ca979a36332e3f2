//! Calls: of functions, of LLVM's own intrinsics, and of what only PTX gives a meaning.

use super::{Exported, Exporter, Unsupported};
use crate::llvm::{self, TypeKind, Value};
use crate::verify::program::{Effect, Family, Instruction, Stub, promise};

// LLVM's intrinsics, by what the interpreter makes of them.
const WITHOUT_EFFECT: &str = "donothing sideeffect experimental.noalias.scope.decl va_end prefetch var.annotation \
                              pseudoprobe invariant.start invariant.end fake.use codeview.annotation";
const AS_THEIR_OPERAND: &str = "expect expect.with.probability ssa.copy launder.invariant.group strip.invariant.group \
                                ptr.annotation annotation threadlocal.address arithmetic.fence";
const ON_MEMORY: &str = "memcpy memmove memset memcpy.inline memset.inline experimental.memset.pattern va_copy stacksave \
                         stackrestore lifetime.start lifetime.end masked.load masked.store masked.gather masked.scatter";

/// Parts of the names of libdevice's functions that are not correctly rounded.
const INEXACT: &str = "sin cos tan exp log pow erf gamma cbrt hypot norm rsqrt fast j0 j1 jn y0 y1 yn bessel";
/// Parts of an intrinsic's name or of assembly whose results depend on the order of the threads, or on the moment.
const ORDERED: &str = "atom activemask mbarrier";
const UNREPEATABLE: &str = "clock globaltimer smid warpid gridid envreg sreg.pm %pm";

fn is_in(list: &str, name: &str) -> bool {
    list.split(' ').any(|each| each == name)
}

fn has_part(parts: &str, text: &str) -> bool {
    parts.split(' ').any(|part| text.contains(part))
}

impl<'m> Exporter<'_, 'm> {
    pub(super) fn call(&mut self, call: llvm::Instruction<'m>) -> Exported<Instruction> {
        let (callee, mut arguments) = (call.callee(), call.arguments());
        let name = callee.map(|callee| callee.name()).unwrap_or_default();
        let is_scalar = |value: &Value<'_>| {
            value.ty().number_bits().is_some_and(|bits| bits <= 64) || matches!(value.ty().kind(), TypeKind::Pointer(_))
        };
        let is_undefined = callee.is_some_and(|callee| callee.is_declaration());
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if matches!(name.as_str(), "llvm.nvvm.reflect" | "__nvvm_reflect" | "__nvvm_reflect_ocl")
            && arguments.len() == 1
        {
            return self.with_operands(Family::Control, "reflect", arguments);
        } else if name.starts_with("llvm.nvvm.") || call.called().as_assembly().is_some() {
            return self.stub(call, &name);
        } else if callee.is_some_and(|callee| callee.is_intrinsic()) {
            return self.intrinsic(call, &call.operation_name());
        } else if is_undefined && is_in("memcpy memmove memset", &name) && arguments.len() == 3 {
            return self.with_operands(Family::Memory, &format!("c.{name}"), arguments);
        } else if is_undefined && is_plain && arguments.iter().all(is_scalar) && !call.ty().is_aggregate() {
            return self.stub(call, &name);
        }
        let by_value = |index| call.attributes().byval_type(index).map_or(-1, |ty| self.held_type(ty).into());
        let numbers = (0..arguments.len()).map(by_value).collect();
        let is_inexact = name.strip_prefix("__nv_").is_some_and(|name| has_part(INEXACT, name)) && call.ty().is_float();
        let promises = if is_inexact { promise::INEXACT_CALL } else { 0 };
        arguments.push(call.called());
        Ok(Instruction { numbers, promises, ..self.with_operands(Family::Control, "call", arguments)? })
    }

    fn intrinsic(&mut self, call: llvm::Instruction<'m>, name: &str) -> Exported<Instruction> {
        let mut arguments = call.arguments();
        if let Some(name) = name.strip_prefix("experimental.constrained.") {
            arguments.retain(|each| each.ty().has_fixed_size());
            return self.computation(call.into(), if name == "fcmps" { "fcmp" } else { name }, arguments);
        }
        match name {
            "assume" | "va_start" => self.with_operands(Family::Control, name, arguments),
            "trap" | "ubsantrap" | "debugtrap" => Ok(Instruction::new(Family::Control, "trap")),
            "fptrunc.round" => {
                let mode = arguments.pop().map(|mode| mode.to_string()).unwrap_or_default();
                let number =
                    ["upward", "downward", "towardzero", "tonearest\""].iter().position(|each| mode.contains(each));
                let numbers = vec![number.ok_or_else(|| Unsupported(format!("the rounding {mode}")))? as i64];
                Ok(Instruction { numbers, ..self.computation(call.into(), name, arguments)? })
            }
            "is.constant" => Ok(Instruction::new(Family::Structural, "number")),
            _ if is_in(WITHOUT_EFFECT, name) => Ok(Instruction::new(Family::Control, "nothing")),
            _ if is_in(AS_THEIR_OPERAND, name) => self.with_operands(Family::Structural, "same", vec![arguments[0]]),
            _ if is_in(ON_MEMORY, name) => {
                let numbers = (0..2).map(|index| call.attributes().alignment(index).unwrap_or(1) as i64).collect();
                Ok(Instruction { numbers, ..self.with_operands(Family::Memory, name, arguments)? })
            }
            _ if call.promises() & promise::PURE != 0 && !arguments.is_empty() && call.ty().has_fixed_size() => {
                self.computation(call.into(), name, arguments)
            }
            _ => Err(Unsupported(format!("`llvm.{name}`"))),
        }
    }

    /// Constant integers are part of a stub, since some must be immediates. The other arguments are its operands.
    fn stub(&mut self, call: llvm::Instruction<'m>, name: &str) -> Exported<Instruction> {
        let operands = call.arguments().into_iter().filter(|each| each.as_integer().is_none()).collect();
        let instruction = self.with_operands(Family::Stub, name, operands)?;
        let (number, offsets) = self.harness.add(call, self.layout);
        if number == self.program.stubs.len() {
            let assembly = call.called().as_assembly().map(|(text, _)| text);
            let text = assembly.as_deref().unwrap_or(name);
            let is_pure = match assembly {
                Some(_) => !text.contains('[') && !text.contains(".sync"),
                None if name.starts_with("llvm.") => call.promises() & promise::PURE != 0,
                None => call.arguments().iter().all(|each| each.ty().is_float()),
            };
            let needs_convergence = has_part("shfl vote", text) && !text.contains(".sync");
            let effect = match () {
                () if has_part(UNREPEATABLE, text) => Effect::Unrepeatable,
                () if has_part(ORDERED, text) || needs_convergence => Effect::Ordered,
                () if is_pure => Effect::Pure,
                () => Effect::Shared,
            };
            // The optimiser works these out in its own way, if their operands are constants.
            let is_inexact = assembly.is_none() && (has_part(".approx div.full", name) || !name.starts_with("llvm."));
            self.program.stubs.push(Stub { text: text.to_owned(), offsets, effect, is_inexact });
        }
        Ok(Instruction { numbers: vec![number as i64], ..instruction })
    }
}
