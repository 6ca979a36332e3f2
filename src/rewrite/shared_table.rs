//! Constants that hold addresses in shared memory, which are not known before the launch. Each function that reads one
//! builds it on its stack.
//!
//! clang makes them for `int *buffers[2] = {a, b}`, and the optimiser of a `switch` that chooses a buffer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::Flow;
use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{Function, Global, Instruction, Linkage, Opcode, TypeKind, Value};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "shared-table",
    rule: Rule::RewriteInitialiser,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/issues/65806",
        "https://github.com/llvm/llvm-project/issues/219793",
    ],
    run,
};

/// What is left is refused by `initialiser.rs`.
fn run<'m>(rewriter: &Rewriter<'_, 'm>) {
    // The constants that hold such an address, at any depth.
    let mut holders = FxHashSet::default();
    let mut pending: Vec<Value<'m>> =
        rewriter.module.variables().filter(|each| each.address_space() == space::SHARED).map(|each| *each).collect();
    while let Some(value) = pending.pop() {
        if holders.insert(value) {
            pending.extend(value.users().filter(|user| user.is_constant() && user.as_global().is_none()));
        }
    }
    if holders.is_empty() {
        return;
    }
    let is_table = |each: &Global<'m>| {
        let is_own = each.is_local() || each.linkage() == Linkage::LLVMLinkOnceODRLinkage;
        is_own && each.is_constant_variable() && each.initialiser().is_some_and(|value| holders.contains(&value))
    };
    for table in rewriter.module.variables().filter(is_table).collect::<Vec<_>>() {
        rebuild(rewriter, table, &holders);
    }
}

fn rebuild<'m>(rewriter: &Rewriter<'_, 'm>, table: Global<'m>, holders: &FxHashSet<Value<'m>>) {
    let Some(value) = table.initialiser() else { return };
    if table.final_users().into_iter().any(|user| user.as_instruction().is_none()) {
        return;
    }
    table.expand_constant_users();
    rewriter.mark_changed();
    let users: Vec<_> = table.using_instructions().collect();
    if !can_be_copied(table, &users, rewriter.codegen.relocatable) {
        return;
    }
    let fault = || format!("{} holds an address in shared memory, which no initialiser can", symbol(&table.name()));
    rewriter.announce(table, fault, "build it on the stack of each function that reads it");
    let alignment = table.alignment().max(rewriter.layout.preferred_alignment(value.ty()));
    let mut copies = FxHashMap::default();
    for &user in &users {
        let copy = *copies.entry(user.function()).or_insert_with_key(|function: &Function<'m>| {
            let start = function.instructions().next().expect("it holds the user");
            let slot = rewriter.editor.slot(start, value.ty(), alignment);
            Builder { rewriter, holders, start, slot }.store(value, 0);
            rewriter.editor.as_pointer(start, slot, table.ty())
        });
        user.replace_operand(*table, copy);
    }
    let casts = users.iter().filter_map(|user| (!user.is_removed()).then(|| copies.remove(&user.function()))?);
    for cast in
        casts.filter_map(Value::as_instruction).filter(|_| table.address_space() != space::GENERIC).collect::<Vec<_>>()
    {
        // The table is then still in use, and is refused.
        if cast.make_uses_generic().is_err() {
            cast.replace_with(*table);
        }
    }
    if table.using_instructions().next().is_none() {
        rewriter.replace_symbol(table, table.ty().poison());
    }
}

/// Whether nothing can tell a copy from the table: no pointer to it outlives the call, or is compared with another copy.
fn can_be_copied<'m>(table: Global<'m>, users: &[Instruction<'m>], is_relocatable: bool) -> bool {
    let flow = Flow::of([*table], is_relocatable);
    let has_user =
        |opcode| flow.pointers.iter().flat_map(|each| each.using_instructions()).any(|user| user.opcode() == opcode);
    let copies_meet = users.iter().any(|user| user.function().parameters().any(|each| flow.pointers.contains(&each)));
    !(flow.escapes || has_user(Opcode::LLVMRet) || (copies_meet && has_user(Opcode::LLVMICmp)))
}

struct Builder<'r, 'a, 'm> {
    rewriter: &'r Rewriter<'a, 'm>,
    holders: &'r FxHashSet<Value<'m>>,
    start: Instruction<'m>,
    slot: Value<'m>,
}

impl<'m> Builder<'_, '_, 'm> {
    fn store(&self, value: Value<'m>, offset: u64) {
        let Rewriter { editor, layout, module, .. } = self.rewriter;
        let ty = value.ty();
        let offsets: Vec<u64> = match ty.kind() {
            _ if value.is_undefined() || layout.size(ty) == 0 => return,
            TypeKind::Struct if self.holders.contains(&value) => layout.offsets(ty).collect(),
            TypeKind::Array(element, length) if self.holders.contains(&value) => {
                (0..length).map(|index| index * layout.size(element)).collect()
            }
            _ => {
                let operands = [self.slot, module.integer(64, offset)];
                let place =
                    editor.compute(self.start, self.slot.ty(), &operands, "%r = getelementptr i8, ptr %a, i64 %b");
                if ty.is_aggregate() {
                    let rest = editor.variable("__ptxgen_part", ty, space::GLOBAL, Some(value));
                    return editor.copy(self.start, place.aligned(1), rest.aligned(1), layout.size(ty), false);
                }
                let alignment =
                    layout.alignment(ty).min(self.slot.alignment()).min(1 << offset.trailing_zeros().min(32));
                return editor.run(self.start, &[value, place], &format!("store %A %a, ptr %b, align {alignment}"));
            }
        };
        for (index, start) in (0..).zip(offsets) {
            value.element(index).into_iter().for_each(|part| self.store(part, offset + start));
        }
    }
}
