//! Huge structs and arrays as values. The backend gives each element a register, which takes minutes, and from 65,536
//! elements on it crashes. Such a value lives in memory instead.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{AlignedPointer, Instruction, Opcode as O, Type, TypeKind, Value};
use crate::target::{limits, space};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "aggregate",
    rule: Rule::RewriteAggregate,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/terralang/terra/issues/231"],
    run,
};

const HUGE_BYTES: u64 = 4096;

pub(super) fn is_huge<'m>(rewriter: &Rewriter<'_, 'm>, ty: Type<'m>) -> bool {
    ty.is_aggregate() && ty.has_fixed_size() && rewriter.layout.size(ty) > HUGE_BYTES
}

struct Demotion<'r, 'a, 'm> {
    rewriter: &'r Rewriter<'a, 'm>,
    addresses: FxHashMap<Value<'m>, Option<AlignedPointer<'m>>>,
    /// The huge values that had several users before any of those was rewritten.
    shared: FxHashSet<Value<'m>>,
}

fn run(rewriter: &Rewriter<'_, '_>) {
    let opcodes =
        [O::LLVMLoad, O::LLVMInsertValue, O::LLVMExtractValue, O::LLVMSelect, O::LLVMFreeze, O::LLVMPHI, O::LLVMCall];
    let huge: Vec<_> = rewriter.survey.with(&opcodes).filter(|each| is_huge(rewriter, each.ty())).collect();
    let shared = huge.iter().map(|each| **each).filter(|each| each.users().nth(1).is_some()).collect();
    let mut demotion = Demotion { rewriter, addresses: FxHashMap::default(), shared };
    for user in rewriter.survey.with(&[O::LLVMStore, O::LLVMExtractValue]) {
        let value = user.operand(0);
        if is_huge(rewriter, value.ty()) && !is_huge(rewriter, user.ty()) && can_demote(value) {
            let fault = || {
                format!("a value of {} bytes is more than LLVM can keep in registers", rewriter.layout.size(value.ty()))
            };
            rewriter.announce(user, fault, "keep it in memory, and copy it with `llvm.memcpy`");
            demotion.consume(user);
        }
    }
    for &each in huge.iter().rev().filter(|each| !each.is_removed() && !each.is_used() && !each.is_call()) {
        if !each.is_volatile() || demotion.addresses.contains_key(&*each) {
            each.remove();
        }
    }
    let returned = rewriter
        .survey
        .with(&[O::LLVMRet])
        .filter(|each| each.operand_count() == 1)
        .map(|each| (each, each.operand(0).ty()));
    let left = huge.into_iter().filter(|each| !each.is_removed()).map(|each| (each, each.ty()));
    for (at, ty) in left
        .chain(returned)
        .filter(|&(_, ty)| is_huge(rewriter, ty) && rewriter.layout.size(ty) > limits::LARGE_PARAMETER_BYTES)
    {
        let message = format!("a value of {} bytes is more than LLVM can keep in registers", rewriter.layout.size(ty));
        rewriter.report(
            at,
            Diagnostic::error(Rule::UnsupportedOperation, message)
                .with_help("keep it in memory, and pass or choose a pointer to it"),
        );
    }
}

/// Whether it is made from loads and constants alone, as far as a short look shows.
fn can_demote(value: Value<'_>) -> bool {
    value.is_constant()
        || matches!(
            value.made_by(),
            Some(O::LLVMLoad | O::LLVMInsertValue | O::LLVMExtractValue | O::LLVMSelect | O::LLVMFreeze)
        )
}

impl<'m> Demotion<'_, '_, 'm> {
    fn consume(&mut self, user: Instruction<'m>) {
        let rewriter = self.rewriter;
        let value = user.operand(0);
        let editor = &rewriter.editor;
        if user.opcode() == O::LLVMExtractValue {
            if let Some(AlignedPointer { pointer: part, alignment }) =
                self.address(value).map(|whole| self.part(user, whole))
            {
                user.replace_with(editor.insert(
                    user,
                    user.ty(),
                    &[part],
                    &format!("%r = load %R, %A %a, align {alignment}\nret %R %r"),
                ));
            }
            return;
        }
        let load = value
            .as_instruction()
            .filter(|load| load.opcode() == O::LLVMLoad && load.next() == Some(user) && !self.shared.contains(&value));
        if let Some(load) = load {
            // Nothing comes between the two, so no copy of the thread's own is needed.
            let bytes = rewriter.layout.stored_size(value.ty());
            let is_volatile = load.is_volatile() || user.is_volatile();
            let body = format!(
                "call void @llvm.memmove(%A align {} %a, %B align {} %b, i64 {bytes}, i1 {is_volatile})",
                user.alignment(),
                load.alignment()
            );
            editor.run(user, &[user.operand(1), load.operand(0)], &body);
            user.remove();
            load.remove();
        } else if self.write(user, user.operand(1).aligned(user.alignment()), value, user.is_volatile()) {
            user.remove();
        }
    }

    /// Returns whether it could.
    fn write(&mut self, before: Instruction<'m>, to: AlignedPointer<'m>, value: Value<'m>, is_volatile: bool) -> bool {
        let rewriter = self.rewriter;
        let ty = value.ty();
        let editor = &rewriter.editor;
        let bytes = rewriter.layout.stored_size(ty);
        if !is_huge(rewriter, ty) {
            editor.run(before, &[value, to.pointer], &format!("store %A %a, %B %b, align {}", to.alignment));
        } else if value.is_zero() {
            editor.run(
                before,
                &[to.pointer],
                &format!("call void @llvm.memset(%A align {} %a, i8 0, i64 {bytes}, i1 {is_volatile})", to.alignment),
            );
        } else if !value.is_undefined() {
            let Some(from) = self.address(value) else { return false };
            editor.copy(before, to, from, bytes, is_volatile);
        }
        true
    }

    /// The element that an `extractvalue` or `insertvalue` names.
    fn part(&self, user: Instruction<'m>, whole: AlignedPointer<'m>) -> AlignedPointer<'m> {
        let layout = &self.rewriter.layout;
        let mut ty = user.operand(0).ty();
        let mut offset = 0;
        for index in user.indices() {
            let (inner, start) = match ty.kind() {
                TypeKind::Array(element, _) => (element, layout.size(element) * u64::from(index)),
                _ => ty.fields().zip(layout.offsets(ty)).nth(index as usize).expect("the verifier checks indices"),
            };
            ty = inner;
            offset += start;
        }
        let operands = [whole.pointer, self.rewriter.module.integer(64, offset)];
        let part = self.rewriter.editor.insert(
            user,
            whole.pointer.ty(),
            &operands,
            "%r = getelementptr i8, %A %a, i64 %b\nret %R %r",
        );
        part.aligned(1 << (whole.alignment | offset).trailing_zeros())
    }

    /// Memory that holds the value from its definition on.
    fn address(&mut self, value: Value<'m>) -> Option<AlignedPointer<'m>> {
        if let Some(&known) = self.addresses.get(&value) {
            return known;
        }
        self.addresses.insert(value, None);
        let address = self.place(value);
        self.addresses.insert(value, address);
        address
    }

    fn place(&mut self, value: Value<'m>) -> Option<AlignedPointer<'m>> {
        let rewriter = self.rewriter;
        let ty = value.ty();
        let editor = &rewriter.editor;
        let alignment = rewriter.layout.alignment(ty);
        if value.is_constant() {
            let variable = editor.variable("__ptxgen_value", ty, space::GLOBAL, Some(value));
            return Some(variable.displaced(0, editor.ty("ptr")).aligned(alignment));
        }
        let definition = value.as_instruction().filter(|_| can_demote(value))?;
        let slot = || editor.slot(definition, ty, alignment).aligned(alignment);
        match definition.opcode() {
            O::LLVMLoad => {
                let slot = slot();
                editor.copy(
                    definition,
                    slot,
                    definition.operand(0).aligned(definition.alignment()),
                    rewriter.layout.stored_size(ty),
                    definition.is_volatile(),
                );
                Some(slot)
            }
            O::LLVMInsertValue => {
                let base = definition.operand(0);
                // A chain of insertions in one block shares its memory.
                let earlier = base
                    .as_instruction()
                    .filter(|each| each.opcode() == O::LLVMInsertValue && !self.shared.contains(&base));
                let whole = match earlier.is_some_and(|earlier| earlier.shares_block_with(definition)) {
                    true => self.address(base)?,
                    false => Some(slot()).filter(|&slot| self.write(definition, slot, base, false))?,
                };
                self.write(definition, self.part(definition, whole), definition.operand(1), false).then_some(whole)
            }
            O::LLVMExtractValue => self.address(definition.operand(0)).map(|whole| self.part(definition, whole)),
            O::LLVMSelect => {
                let one = self.address(definition.operand(1))?;
                let other = self.address(definition.operand(2))?;
                let body = "%r = select i1 %a, ptr %b, ptr %c\nret ptr %r";
                let chosen = editor.insert(
                    definition,
                    one.pointer.ty(),
                    &[definition.operand(0), one.pointer, other.pointer],
                    body,
                );
                Some(chosen.aligned(one.alignment.min(other.alignment)))
            }
            _ => self.address(definition.operand(0)),
        }
    }
}
