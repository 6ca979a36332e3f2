//! A kernel's `byval` parameter, of which the backend assumes too much: that every pointer in it is global, even one
//! that the kernel has stored, and that any use that it does not know only reads.

use rustc_hash::FxHashSet;

use super::{Rewrite, Rewriter, Round, flow};
use crate::diagnostic::Rule;
use crate::llvm::{AttributeIndex, Function, Instruction, Opcode as O, Value, register};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "kernel-by-value",
    rule: Rule::RewriteByValue,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/180286"],
    run,
};

/// What a kernel does with the address of a parameter.
#[derive(Default)]
struct Uses<'m> {
    loads_pointer: bool,
    /// Where it may get a pointer that is not global.
    foreign_store: Option<Instruction<'m>>,
    unknown: Option<Instruction<'m>>,
}

fn run(rewriter: &Rewriter<'_, '_>) {
    for kernel in rewriter.module.functions().filter(|each| each.is_kernel()).collect::<Vec<_>>() {
        (0..kernel.parameters().count()).for_each(|index| parameter(rewriter, kernel, index));
    }
}

fn parameter<'m>(rewriter: &Rewriter<'_, 'm>, kernel: Function<'m>, index: usize) {
    let editor = &rewriter.editor;
    let layout = &rewriter.layout;
    let attributes = kernel.attributes();
    let Some(ty) = attributes.byval_type(index) else { return };
    let Some(parameter) = kernel.parameters().nth(index) else { return };
    let Some(start) = kernel.instructions().next() else { return };
    let uses = uses(rewriter, parameter);
    let place = AttributeIndex::Parameter(index);
    let is_constant =
        attributes.has(place, "readonly") || kernel.string_attribute_at(place, "nvvm.grid_constant").is_some();
    if let Some(store) = uses.foreign_store.filter(|_| uses.loads_pointer && !is_constant) {
        let fault = || format!("LLVM takes the pointers in parameter {} to be global, even after this", index + 1);
        rewriter.announce(store, fault, "copy the parameter to an `alloca`, and use that");
        let alignment = attributes.alignment(index).unwrap_or(layout.alignment(ty));
        let copy = editor.slot(start, ty, alignment.max(layout.alignment(ty)));
        parameter.replace_uses(editor.as_pointer(start, copy, parameter.ty()));
        editor.copy(start, copy.aligned(alignment), parameter.aligned(alignment), layout.size(ty), false);
    } else if let Some(user) = uses.unknown {
        let fault = || format!("LLVM does not see that this needs the address of parameter {}", index + 1);
        rewriter.announce(user, fault, "pass the address to empty assembly too");
        let constraint = register(layout.pointer_bits(space::GENERIC)).to_string();
        editor.assembly(start, editor.ty("void"), &[parameter], "", &constraint, true);
    }
}

fn uses<'m>(rewriter: &Rewriter<'_, 'm>, parameter: Value<'m>) -> Uses<'m> {
    let mut uses = Uses::default();
    let mut pending = vec![parameter];
    let mut seen = FxHashSet::default();
    while let Some(address) = pending.pop() {
        for user in address.using_instructions() {
            let may_store = match user.opcode() {
                O::LLVMGetElementPtr | O::LLVMAddrSpaceCast | O::LLVMBitCast | O::LLVMSelect | O::LLVMPHI => {
                    pending.extend(seen.insert(user).then_some(*user));
                    false
                }
                O::LLVMLoad => {
                    let is_cast = |each: Instruction<'_>| each.opcode() == O::LLVMIntToPtr;
                    uses.loads_pointer |= user.ty().address_space().is_some() || user.using_instructions().any(is_cast);
                    false
                }
                O::LLVMStore => may_be_foreign(rewriter, user.operand(0), parameter, user.operand(1) == address),
                O::LLVMCall => {
                    // It may return what it was given.
                    pending.extend((user.ty().address_space().is_some() && seen.insert(user)).then_some(*user));
                    user.arguments()
                        .into_iter()
                        .enumerate()
                        .any(|(index, each)| each == address && may_write(user, index))
                }
                O::LLVMPtrToInt => true,
                opcode => {
                    uses.unknown = Some(user);
                    opcode != O::LLVMICmp
                }
            };
            uses.foreign_store = uses.foreign_store.or(may_store.then_some(user));
        }
    }
    uses
}

/// Whether storing a value can put a pointer that is not global into the parameter. Its own address, stored elsewhere,
/// lets anyone do that.
fn may_be_foreign<'m>(rewriter: &Rewriter<'_, 'm>, value: Value<'m>, parameter: Value<'m>, is_into_it: bool) -> bool {
    if value.ty().address_space().is_none() || value.ty().lanes().is_some() {
        let is_wide = value.ty().number_bits().is_none_or(|bits| bits >= rewriter.layout.pointer_bits(space::GENERIC));
        return is_wide && !value.ty().is_float() && value.number_bytes().is_none() && !value.is_zero()
            || is_part_of_address(value);
    }
    let is_global = |object: Value<'m>| match object.as_instruction() {
        Some(load) if load.opcode() == O::LLVMLoad => load.operand(0).underlying_objects() == [parameter],
        _ => flow::is_local(object) == Some(false) && object.ty().address_space() <= Some(space::GLOBAL),
    };
    !is_into_it || !value.underlying_objects().into_iter().all(is_global)
}

/// Whether casts and shifts have made it of a pointer.
fn is_part_of_address(value: Value<'_>) -> bool {
    let is_step = |each: &Value<'_>| {
        matches!(
            each.made_by(),
            Some(O::LLVMBitCast | O::LLVMTrunc | O::LLVMLShr | O::LLVMAShr | O::LLVMExtractElement)
        )
    };
    let chain = std::iter::successors(Some(value), |each| is_step(each).then(|| each.operand(0)));
    chain.take(8).any(|each| each.made_by() == Some(O::LLVMPtrToInt))
}

fn may_write(call: Instruction<'_>, index: usize) -> bool {
    let sides = [Some(call.attributes()), call.callee().map(|callee| callee.attributes())];
    let has = |name| sides.iter().flatten().any(|side| side.has(AttributeIndex::Parameter(index), name));
    let only_clears = call.intrinsic().is_some_and(|name| name.starts_with("memset") || name.starts_with("lifetime"));
    !(only_clears || ["readonly", "readnone", "byval"].into_iter().any(has))
}
