//! Copies that the backend turns into loops. It deletes a `memmove` between address spaces, takes a narrow length for
//! a signed one, and moves a large load to the store of its value, past whatever lies between them.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Pass, Value};
use crate::target::space;

pub(super) const NARROW_LENGTHS: Rewrite = Rewrite {
    name: "copy-narrow-lengths",
    rule: Rule::RewriteCopy,
    rounds: &[Round::First, Round::Again],
    upstream: &[],
    run: widen_lengths,
};

pub(super) const LOOPS: Rewrite = Rewrite {
    name: "copy-loops",
    rule: Rule::RewriteCopy,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/200469", "https://github.com/llvm/llvm-project/pull/201177"],
    run,
};

/// From this size on, `NVPTXLowerAggrCopies` makes a loop.
const LOOP_BYTES: u64 = 128;
/// A larger value waits in the thread's memory rather than in registers.
const REGISTER_BYTES: u64 = 1024;

fn widen_lengths(rewriter: &Rewriter<'_, '_>) {
    let wide = rewriter.editor.integer(rewriter.layout.pointer_bits(space::GENERIC));
    for (name, function) in rewriter.survey.intrinsics() {
        let bases = ["memcpy", "memmove", "memset", "memcpy.inline", "memset.inline", "experimental.memset.pattern"];
        let is_base = |base: &&str| name.strip_prefix(base).is_some_and(|types| types.starts_with(".p"));
        let Some(base) = bases.into_iter().find(is_base) else { continue };
        for call in function.calls() {
            let length = call.operand(2);
            if length.ty().integer_bits() < wide.integer_bits() && !rewriter.module.is_non_negative(length) {
                let fault = || format!("LLVM takes the `{}` length of `llvm.{base}` for a signed number", length.ty());
                rewriter.announce(call, fault, &format!("extend it to `{wide}`"));
                let length = rewriter.editor.cast(call, "zext", length, wide);
                call_instead(rewriter, call, base, [call.operand(0), call.operand(1), length]);
            }
        }
    }
}

fn run(rewriter: &Rewriter<'_, '_>) {
    for (_, call) in rewriter.survey.calls_of(&["memmove.p"]) {
        if call.operand(0).ty() != call.operand(1).ty()
            && call.operand(2).as_integer().is_none_or(|bytes| bytes >= LOOP_BYTES)
        {
            move_between_spaces(rewriter, call);
        }
    }
    for store in rewriter.survey.with(&[O::LLVMStore]) {
        let Some(load) = store.operand(0).as_instruction().filter(|each| each.opcode() == O::LLVMLoad) else {
            continue;
        };
        let editor = &rewriter.editor;
        let ty = load.ty();
        let bytes = if ty.has_fixed_size() { rewriter.layout.stored_size(ty) } else { 0 };
        if bytes < LOOP_BYTES || load.users().nth(1).is_some() {
            continue;
        }
        let fault = || format!("LLVM would read these {bytes} bytes only as it stores them");
        rewriter.announce(load, fault, "read them all first");
        if bytes <= REGISTER_BYTES {
            store.set_operand(0, editor.freeze(store, *load));
        } else {
            let alignment = rewriter.layout.alignment(ty);
            let slot = editor.slot(load, ty, alignment).aligned(alignment);
            editor.copy(load, slot, load.operand(0).aligned(load.alignment()), bytes, load.is_volatile());
            editor.copy(store, store.operand(1).aligned(store.alignment()), slot, bytes, store.is_volatile());
            store.remove();
            load.remove();
        }
    }
}

fn move_between_spaces<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>) {
    let to = call.operand(0);
    let from = call.operand(1);
    let length = call.operand(2);
    let spaces = [to, from].map(|each| each.ty().address_space().unwrap_or(space::GENERIC));
    let may_overlap = match spaces {
        [_, space::CONSTANT | space::PARAMETER] => false,
        _ => spaces.contains(&space::GENERIC) || (spaces.contains(&space::SHARED) && spaces.contains(&space::CLUSTER)),
    };
    let fault = || "LLVM deletes a `memmove` between two address spaces".to_owned();
    if may_overlap {
        rewriter.announce(call, fault, "cast both pointers to generic ones");
        let [to, from] = [to, from].map(|each| rewriter.editor.as_pointer(call, each, rewriter.editor.ty("ptr")));
        call_instead(rewriter, call, "memmove", [to, from, length]);
    } else {
        rewriter.announce(call, fault, "use `memcpy`, since the two cannot overlap");
        call_instead(rewriter, call, "memcpy", [to, from, length]);
    }
}

/// Keeps the alignments, and whether it is volatile.
fn call_instead<'m>(rewriter: &Rewriter<'_, 'm>, old: Instruction<'m>, name: &str, operands: [Value<'m>; 3]) {
    let [first, second] =
        [0, 1].map(|index| old.attributes().alignment(index).map_or(String::new(), |each| format!("align {each}")));
    let body =
        format!("call void @llvm.{name}(%A {first} %a, %B {second} %b, %C %c, i1 {})", !old.operand(3).is_zero());
    rewriter.editor.run(old, &operands, &body);
    old.remove();
}
