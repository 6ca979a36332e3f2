//! Adds code to a module from snippets of IR text.
//!
//! A snippet is the body of a function. Its parameters are `%a`, `%b` and so on, of the types `%A`, `%B` and so on,
//! its result has the type `%R`, and `%T` is one more type if it is given one. Intrinsics need no types in their names.

use std::cell::RefCell;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBuilderRef, LLVMValueRef};
use rustc_hash::FxHashMap;

use super::ffi::{self, Text};
use super::{Function, Global, Instruction, Linkage, Module, Opcode, Type, TypeKind, Value};

pub(crate) struct Editor<'m> {
    module: &'m Module<'m>,
    /// Each snippet is parsed once for each list of types.
    snippets: RefCell<FxHashMap<(String, Vec<Type<'m>>), Function<'m>>>,
}

/// A pointer, and the alignment that it is known to have.
#[derive(Clone, Copy)]
pub(crate) struct AlignedPointer<'m> {
    pub(crate) pointer: Value<'m>,
    pub(crate) alignment: u64,
}

impl<'m> Value<'m> {
    pub(crate) fn aligned(self, alignment: u64) -> AlignedPointer<'m> {
        AlignedPointer { pointer: self, alignment }
    }
}

impl<'m> Editor<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        Self { module, snippets: RefCell::default() }
    }

    /// A type that names no struct.
    pub(crate) fn ty(&self, text: &str) -> Type<'m> {
        // SAFETY: the module is live.
        let raw = unsafe { ffi::ptxgen_parse_type(self.module.raw(), Text::new(text)) };
        assert!(!raw.is_null(), "`{text}` is a type");
        // SAFETY: that is checked first.
        unsafe { Type::new(raw) }
    }

    /// The symbol of this name, which is declared as a function if there is none.
    pub(crate) fn declare(&self, name: &str, result: Type<'m>, parameters: &[Type<'m>]) -> Value<'m> {
        // SAFETY: the type is a function's.
        unsafe {
            Value::new(ffi::ptxgen_declare(
                self.module.raw(),
                Text::new(name),
                result.function(parameters, false).raw(),
            ))
        }
    }

    /// A new variable. It is private and constant if it has a value, and otherwise a declaration.
    pub(crate) fn variable(&self, name: &str, ty: Type<'m>, space: u32, value: Option<Value<'m>>) -> Global<'m> {
        // SAFETY: the name ends with NUL, and the result is a variable.
        let variable = unsafe {
            let raw = LLVMAddGlobalInAddressSpace(self.module.raw(), ty.raw(), c"".as_ptr(), space);
            LLVMSetGlobalConstant(raw, value.is_some().into());
            Global::new(raw)
        };
        variable.set_name(name);
        if let Some(value) = value {
            variable.set_initialiser(value);
            variable.set_linkage(Linkage::LLVMPrivateLinkage);
        }
        variable
    }

    /// The snippet as an internal function. It is dropped with the editor unless something uses it.
    pub(crate) fn function(
        &self,
        name: &str,
        result: Type<'m>,
        parameters: &[Type<'m>],
        extra: Option<Type<'m>>,
        body: &str,
    ) -> Function<'m> {
        assert!(parameters.len() <= 8, "a snippet has few parameters");
        let types = [&[result, extra.unwrap_or(result)], parameters].concat();
        *self.snippets.borrow_mut().entry((body.to_owned(), types)).or_insert_with_key(|(_, types)| {
            let letters = "abcdefgh"[..parameters.len()].chars();
            let list: Vec<_> = letters.map(|letter| format!("%{} %{letter}", letter.to_ascii_uppercase())).collect();
            let end = if result.kind() == TypeKind::Void { "ret void" } else { "" };
            let text = format!("define internal %R @ptxgen.new({}) nounwind {{\n{body}\n{end}\n}}", list.join(", "));
            let names = &"RTABCDEFGH"[..types.len()];
            let raws = types.iter().map(|each| each.raw()).collect::<Vec<_>>();
            // SAFETY: there is a type for each name.
            let (raw, error) = ffi::with_sink(|sink| unsafe {
                ffi::ptxgen_define(self.module.raw(), Text::new(&text), Text::new(names), raws.as_ptr(), sink)
            });
            assert!(!raw.is_null(), "a snippet is valid IR: {error}");
            // SAFETY: that is checked first.
            let function = unsafe { Function::new(raw) };
            function.set_name(&format!("__ptxgen_{name}"));
            function
        })
    }

    /// Puts the snippet before an instruction, and returns its result. An `alloca` at its start moves to the entry.
    pub(crate) fn insert(
        &self,
        before: Instruction<'m>,
        result: Type<'m>,
        operands: &[Value<'m>],
        body: &str,
    ) -> Value<'m> {
        self.insert_for(result, before, result, operands, body)
    }

    /// The same, with `extra` as `%T`.
    pub(crate) fn insert_for(
        &self,
        extra: Type<'m>,
        before: Instruction<'m>,
        result: Type<'m>,
        operands: &[Value<'m>],
        body: &str,
    ) -> Value<'m> {
        let types: Vec<_> = operands.iter().map(|each| each.ty()).collect();
        let function = self.function("snippet", result, &types, Some(extra), body);
        let raws: Vec<_> = operands.iter().map(|each| each.raw()).collect();
        // SAFETY: the function was made for these operands.
        unsafe { Value::new(ffi::ptxgen_inline(function.raw(), raws.as_ptr(), before.raw())) }
    }

    /// Puts a snippet without a result before an instruction.
    pub(crate) fn run(&self, before: Instruction<'m>, operands: &[Value<'m>], body: &str) {
        self.insert(before, self.ty("void"), operands, body);
    }

    /// Puts a snippet whose result is `%r` before an instruction.
    pub(crate) fn compute(
        &self,
        before: Instruction<'m>,
        result: Type<'m>,
        operands: &[Value<'m>],
        body: &str,
    ) -> Value<'m> {
        self.insert(before, result, operands, &format!("{body}\nret %R %r"))
    }

    /// The integer type of a width.
    pub(crate) fn integer(&self, bits: u32) -> Type<'m> {
        self.module.integer(bits, 0).ty()
    }

    /// A `bitcast`, `trunc`, `zext` or other cast, unless the value already has the type.
    pub(crate) fn cast(&self, before: Instruction<'m>, opcode: &str, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        if value.ty() == ty { value } else { self.compute(before, ty, &[value], &format!("%r = {opcode} %A %a to %R")) }
    }

    /// The same value, which no pass that matches patterns looks through. Instruction selection drops the `freeze`.
    pub(crate) fn freeze(&self, before: Instruction<'m>, value: Value<'m>) -> Value<'m> {
        // SAFETY: any value can be frozen. A snippet would be simplified as it is inlined.
        self.build(before, |builder| unsafe { LLVMBuildFreeze(builder, value.raw(), c"".as_ptr()) })
    }

    /// The same integers, of which LLVM knows nothing at all: they go through `mov` as assembly, which ptxas drops.
    pub(crate) fn hide(&self, before: Instruction<'m>, value: Value<'m>) -> Value<'m> {
        self.by_lane(before, value.ty(), &[value], |ty, lane| {
            let bits = ty.integer_bits().expect("only integers are hidden");
            if bits > 64 {
                let high = self.compute(before, ty, lane, "%r = lshr %A %a, 64");
                let halves = [(lane[0], 64), (high, bits - 64)]
                    .map(|(half, bits)| self.hide(before, self.cast(before, "trunc", half, self.integer(bits))));
                let body =
                    "%low = zext %A %a to %R\n%high = zext %B %b to %R\n%up = shl %R %high, 64\n%r = or %R %up, %low";
                return self.compute(before, ty, &halves, body);
            }
            let bits = bits.next_power_of_two().max(16);
            let wide = self.cast(before, "zext", lane[0], self.integer(bits));
            let register = register(bits);
            let text = format!("mov.b{bits} $0, $1;");
            let constraints = format!("={register},{register}");
            self.cast(before, "trunc", self.assembly(before, wide.ty(), &[wide], &text, &constraints, false), ty)
        })
    }

    /// A call of inline assembly.
    pub(crate) fn assembly(
        &self,
        before: Instruction<'m>,
        result: Type<'m>,
        operands: &[Value<'m>],
        text: &str,
        constraints: &str,
        has_side_effects: bool,
    ) -> Value<'m> {
        let ty = result.function(&operands.iter().map(|each| each.ty()).collect::<Vec<_>>(), false).raw();
        let mut raws: Vec<_> = operands.iter().map(|each| each.raw()).collect();
        // SAFETY: the type is that of the operands, and the strings and the list come with their lengths.
        self.build(before, |builder| unsafe {
            let aligns_stack = 0;
            let can_throw = 0;
            let code = LLVMGetInlineAsm(
                ty,
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                has_side_effects.into(),
                aligns_stack,
                llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                can_throw,
            );
            LLVMBuildCall2(builder, ty, code, raws.as_mut_ptr(), raws.len() as u32, c"".as_ptr())
        })
    }

    fn build(&self, before: Instruction<'m>, make: impl FnOnce(LLVMBuilderRef) -> LLVMValueRef) -> Value<'m> {
        // SAFETY: the builder lives only here, and gives a value of this module.
        unsafe {
            let builder = LLVMCreateBuilderInContext(before.ty().context());
            LLVMPositionBuilderBefore(builder, before.raw());
            let value = Value::new(make(builder));
            LLVMDisposeBuilder(builder);
            value
        }
    }

    /// One lane of a vector.
    pub(crate) fn lane(&self, before: Instruction<'m>, vector: Value<'m>, lane: u32) -> Value<'m> {
        let operands = [vector, self.module.integer(32, lane.into())];
        self.compute(before, vector.ty().scalar(), &operands, "%r = extractelement %A %a, i32 %b")
    }

    /// A vector of these lanes.
    pub(crate) fn vector(&self, before: Instruction<'m>, ty: Type<'m>, lane: impl Fn(u32) -> Value<'m>) -> Value<'m> {
        (0..ty.lanes().expect("it is a vector")).fold(ty.poison(), |vector, index| {
            let operands = [vector, lane(index), self.module.integer(32, index.into())];
            self.compute(before, ty, &operands, "%r = insertelement %A %a, %B %b, i32 %c")
        })
    }

    /// New memory of the thread's for one `ty`.
    pub(crate) fn slot(&self, before: Instruction<'m>, ty: Type<'m>, alignment: u64) -> Value<'m> {
        self.insert_for(
            ty,
            before,
            self.ty("ptr"),
            &[],
            &format!("%slot = alloca %T, align {alignment}\nret ptr %slot"),
        )
    }

    /// An `alloca` in the generic address space, before one that is otherwise the same.
    pub(crate) fn alloca_like(&self, old: Instruction<'m>) -> Value<'m> {
        let ty = old.element_type().filter(|_| old.opcode() == Opcode::LLVMAlloca).expect("it is an `alloca`");
        // SAFETY: the type, count and alignment are those of a valid `alloca`.
        self.build(old, |builder| unsafe {
            let new = LLVMBuildArrayAlloca(builder, ty.raw(), old.operand(0).raw(), c"".as_ptr());
            LLVMSetAlignment(new, old.alignment() as u32);
            new
        })
    }

    /// A pointer as one of the type `ty`, which may be in another address space.
    pub(crate) fn as_pointer(&self, before: Instruction<'m>, pointer: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.cast(before, "addrspacecast", pointer, ty)
    }

    /// Copies bytes between two pointers.
    pub(crate) fn copy(
        &self,
        before: Instruction<'m>,
        to: AlignedPointer<'m>,
        from: AlignedPointer<'m>,
        bytes: u64,
        is_volatile: bool,
    ) {
        let body = format!(
            "call void @llvm.memcpy(%A align {} %a, %B align {} %b, i64 %c, i1 {is_volatile})",
            to.alignment, from.alignment
        );
        self.run(before, &[to.pointer, from.pointer, self.module.integer(64, bytes)], &body);
    }

    /// Works out a result lane by lane. `one` gets the type of a lane of the result, and the operands for it.
    /// Without vectors there is one lane.
    pub(crate) fn by_lane(
        &self,
        before: Instruction<'m>,
        result: Type<'m>,
        operands: &[Value<'m>],
        one: impl Fn(Type<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        if result.lanes().is_none() {
            return one(result, operands);
        }
        self.vector(before, result, |lane| {
            let part =
                |&each: &Value<'m>| if each.ty().lanes().is_some() { self.lane(before, each, lane) } else { each };
            one(result.scalar(), &operands.iter().map(part).collect::<Vec<_>>())
        })
    }
}

impl Value<'_> {
    /// Whether it is what [`Editor::hide`] gives, and has one use, so that LLVM can relate it to nothing else.
    pub(crate) fn is_opaque_copy(self) -> bool {
        let mut pending = vec![self];
        // Unreachable code may use its own result, but then that has two uses.
        while let Some(value) = pending.pop() {
            let Some(step) = value.as_instruction().filter(|_| value.users().nth(1).is_none()) else { return false };
            match step.opcode() {
                Opcode::LLVMTrunc | Opcode::LLVMZExt => pending.push(step.operand(0)),
                Opcode::LLVMShl if step.operand(1).is_constant() => pending.push(step.operand(0)),
                Opcode::LLVMOr | Opcode::LLVMInsertElement => {
                    pending.extend(step.operands().take(2).filter(|operand| !operand.is_undefined()));
                }
                Opcode::LLVMCall if step.called().as_assembly().is_some_and(|(text, _)| text.starts_with("mov.b")) => {}
                _ => return false,
            }
        }
        true
    }
}

/// The constraint of inline assembly for an integer or pointer of 16 to 64 bits.
pub(crate) fn register(bits: u32) -> char {
    match bits {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        self.snippets
            .get_mut()
            .values()
            .filter(|function| !function.is_used() && !function.is_removed())
            .for_each(|function| function.remove());
    }
}
