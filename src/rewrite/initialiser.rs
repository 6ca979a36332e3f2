//! Variables whose type or initial value the backend misprints: odd widths, wide floats, vectors of small lanes,
//! arithmetic on addresses and more. Each becomes a packed struct of bytes and plain addresses, with the same layout.

use super::address::{Term, evaluate};
use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{Global, Opcode, Type, TypeKind, Value};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "initialiser",
    rule: Rule::RewriteInitialiser,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/pull/183628",
        "https://github.com/llvm/llvm-project/pull/201217",
        "https://github.com/llvm/llvm-project/pull/214587",
    ],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for variable in rewriter
        .module
        .variables()
        .filter(|each| !each.has_llvm_prefix() && each.value_type().has_fixed_size())
        .collect::<Vec<_>>()
    {
        let mut image = Image {
            rewriter,
            fields: Vec::new(),
            bytes: Vec::new(),
            end: 0,
            is_misprinted: false,
            has_negative_offset: false,
        };
        let value = variable.initialiser();
        let name = || symbol(&variable.name());
        if let Some(Err(held)) = value.map(|value| image.put(value, 0)) {
            let finding = Diagnostic::error(
                Rule::InvalidInitialiser,
                format!("the initialiser of {} holds {held}, which is not known before the launch", name()),
            );
            rewriter.report(variable, finding.with_help("have the host or a kernel store the value; an initialiser can hold only whole addresses of global and constant data"));
            continue;
        }
        if image.has_negative_offset && rewriter.round == Round::First {
            let fault = || format!("LLVM writes the negative offset in {} as `name-4`, which is not PTX", name());
            rewriter.announce(variable, fault, "write `name+-4` in the PTX");
        }
        if image.is_misprinted || is_misdeclared(rewriter, variable) {
            let fault = || format!("LLVM cannot write the type or the initial value of {}", name());
            rewriter.announce(
                variable,
                fault,
                "hold the same bytes in an array of `i8`, with addresses as plain pointers",
            );
            replace(rewriter, variable, image);
        }
    }
}

/// The faults that only a whole variable has.
fn is_misdeclared(rewriter: &Rewriter<'_, '_>, variable: Global<'_>) -> bool {
    let layout = &rewriter.layout;
    let ty = variable.value_type();
    let value = variable.initialiser();
    let is_set = value.is_some_and(|value| !value.is_zero() && !value.is_undefined());
    match ty.kind() {
        // It is declared as `.pred`, and `true` is written as -1.
        TypeKind::Integer(1) => value.is_none() || is_set,
        // It is written as a `double`, of which ptxas keeps the low bits: it becomes 0.
        TypeKind::Half | TypeKind::Bfloat => is_set,
        _ if layout.size(ty) == 0 => value.is_some() && variable.address_space() != space::SHARED,
        // It is declared with the size of one lane.
        TypeKind::Vector(lane, _) if lane.number_bits() == Some(128) => true,
        // The padding at the end of a vector is left out.
        _ => !is_declarable(ty) || layout.stored_size(ty) != layout.size(ty),
    }
}

/// Whether the backend knows what to call the type of a variable. It takes any aggregate or vector as bytes.
fn is_declarable(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::Integer(bits) => matches!(bits, 1 | 8 | 16 | 32 | 64 | 128),
        TypeKind::WideFloat(_) => false,
        _ => true,
    }
}

fn replace<'m>(rewriter: &Rewriter<'_, 'm>, variable: Global<'m>, mut image: Image<'_, '_, 'm>) {
    let old = variable.initialiser();
    let size = rewriter.layout.size(variable.value_type()).max(1);
    image.skip_to(size);
    image.flush();
    let value = rewriter.module.packed(&image.fields);
    // The new value may hold the variable's own address, which changes as it is replaced.
    let holder = rewriter.editor.variable("", value.ty(), space::GLOBAL, Some(value));
    let new = variable.retyped_variable(value.ty());
    if let Some((old, value)) = old.zip(holder.initialiser()) {
        new.set_initialiser(if old.is_undefined() { value.ty().poison() } else { value });
    }
    holder.remove();
}

/// An initial value, taken apart from its first byte to its last.
struct Image<'r, 'a, 'm> {
    rewriter: &'r Rewriter<'a, 'm>,
    fields: Vec<Value<'m>>,
    /// Those after the last field.
    bytes: Vec<u8>,
    end: u64,
    is_misprinted: bool,
    has_negative_offset: bool,
}

impl<'m> Image<'_, '_, 'm> {
    fn flush(&mut self) {
        if !self.bytes.is_empty() {
            self.fields.push(self.rewriter.module.bytes(&std::mem::take(&mut self.bytes)));
        }
    }

    fn skip_to(&mut self, offset: u64) {
        /// More zeros than this get a field of their own, which takes no memory.
        const FEW: u64 = 64;
        match offset - self.end {
            gap @ ..=FEW => self.bytes.resize(self.bytes.len() + gap as usize, 0),
            gap => {
                self.flush();
                self.fields.push(self.rewriter.editor.ty("i8").array(gap).zero());
            }
        }
        self.end = offset;
    }

    fn put_bytes(&mut self, bytes: &[u8], offset: u64) {
        self.skip_to(offset);
        self.bytes.extend(bytes);
        self.end += bytes.len() as u64;
    }

    fn put_field(&mut self, field: Value<'m>, offset: u64) {
        self.skip_to(offset);
        self.flush();
        self.fields.push(field);
        self.end += self.rewriter.layout.size(field.ty());
    }

    fn put(&mut self, value: Value<'m>, offset: u64) -> Result<(), &'static str> {
        let layout = &self.rewriter.layout;
        let ty = value.ty();
        let element = |index| value.element(index).ok_or("an expression on a whole vector");
        match ty.kind() {
            _ if value.is_zero() || value.is_undefined() => {}
            TypeKind::Array(..) if value.is_packed_data() => self.put_field(value, offset),
            TypeKind::Array(inner, length) => (0..length)
                .try_for_each(|index| self.put(element(index as u32)?, offset + index * layout.size(inner)))?,
            TypeKind::Struct => {
                let ends = layout.offsets(ty).skip(1).chain([layout.size(ty)]);
                for ((start, end), index) in layout.offsets(ty).zip(ends).zip(0..) {
                    let field = element(index)?;
                    // The padding after an address is left out, which moves all that follows.
                    let is_address = field.ty().address_space().is_some() && !field.is_zero() && !field.is_undefined();
                    self.is_misprinted |= is_address && start + layout.size(field.ty()) < end;
                    self.put(field, offset + start)?;
                }
            }
            TypeKind::Vector(lane, lanes) => self.put_vector(value, lane, lanes, offset)?,
            _ => match value.number_bytes() {
                Some(bytes) => {
                    self.is_misprinted |= !is_declarable(ty);
                    self.put_bytes(&bytes, offset);
                }
                None => self.put_expression(value, offset)?,
            },
        }
        Ok(())
    }

    /// Lanes lie bit by bit, without the padding that each would have alone.
    fn put_vector(&mut self, vector: Value<'m>, lane: Type<'m>, lanes: u32, offset: u64) -> Result<(), &'static str> {
        let layout = &self.rewriter.layout;
        let folded = self.rewriter.module.fold(vector);
        let element = |index| folded.element(index).ok_or("an expression on a whole vector");
        let bits = lane.number_bits().map_or(8 * layout.size(lane), u64::from);
        self.is_misprinted |= !vector.is_packed_data() || layout.size(vector.ty()) * 8 != bits * u64::from(lanes);
        if bits.is_multiple_of(8) {
            return (0..lanes).try_for_each(|index| self.put(element(index)?, offset + u64::from(index) * bits / 8));
        }
        let mut packed = vec![0; layout.stored_size(vector.ty()) as usize];
        for index in 0..lanes {
            let value = element(index)?;
            let bytes = value.number_bytes().or(value.is_undefined().then(Vec::new)).ok_or("a part of an address")?;
            for bit in
                (0..bits as usize).filter(|bit| bytes.get(bit / 8).is_some_and(|byte| byte >> (bit % 8) & 1 == 1))
            {
                let place = index as usize * bits as usize + bit;
                packed[place / 8] |= 1 << (place % 8);
            }
        }
        self.put_bytes(&packed, offset);
        Ok(())
    }

    fn put_expression(&mut self, value: Value<'m>, offset: u64) -> Result<(), &'static str> {
        let rewriter = self.rewriter;
        if let Some(bytes) = rewriter.module.fold(value).number_bytes() {
            self.is_misprinted = true;
            self.put_bytes(&bytes, offset);
            return Ok(());
        }
        let term = evaluate(rewriter.module, rewriter.layout, value)?;
        let mut steps = std::iter::successors(Some(value), |each| each.expression_opcode().map(|_| each.operand(0)));
        let is_plain = |each: Value<'m>| {
            each.expression_opcode()
                .is_none_or(|opcode| matches!(opcode, Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast))
        };
        self.is_misprinted |= term.base.is_none() || !steps.all(is_plain);
        match term {
            Term { base: None, offset: number } => {
                self.put_bytes(
                    &number.to_le_bytes()[..rewriter.layout.stored_size(value.ty()).min(8) as usize],
                    offset,
                );
            }
            Term { base: Some((base, _)), .. } if base.address_space() == space::SHARED => {
                return Err("an address in shared memory");
            }
            Term { base: Some((base, _)), offset: distance } if distance != 0 && base.as_function().is_some() => {
                return Err("an address inside a function");
            }
            Term { base: Some((base, space)), offset: distance } => {
                self.has_negative_offset |= distance < 0;
                self.put_field(
                    base.displaced(distance, rewriter.editor.ty(&format!("ptr addrspace({space})"))),
                    offset,
                );
            }
        }
        Ok(())
    }
}
