//! Atomic operations whose generic address may be of a thread's own memory, where `atom` is undefined. Each tests its
//! address first. Nothing changes unless an address of the stack can get there.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, is_local};
use super::{Rewrite, Rewriter, Round, atomic};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Ordering, Value};
use crate::target::space;

pub(super) const MISALIGNED: Rewrite = Rewrite {
    name: "own-memory-misaligned",
    rule: Rule::RewriteAtomic,
    rounds: &[Round::Again],
    upstream: &[],
    run: realign,
};

pub(super) const READ_MODIFY_WRITE: Rewrite = Rewrite {
    name: "own-memory-read-modify-write",
    rule: Rule::RewriteAtomic,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/201468"],
    run,
};

/// Follows parameters back to the arguments of all calls.
fn may_be_local(object: Value<'_>, is_relocatable: bool) -> bool {
    let mut pending = vec![object];
    let mut seen = FxHashSet::default();
    while let Some(object) = pending.pop() {
        match (is_local(object), object.argument_function().zip(object.as_argument())) {
            (Some(false), _) => {}
            (None, Some((function, index)))
                if !function.has_address_taken() && (function.is_local() || !is_relocatable) =>
            {
                let calls = function.calls().into_iter().filter(|&call| seen.insert((call, index)));
                pending.extend(calls.flat_map(|call| call.operand(index as u32).underlying_objects()));
            }
            _ => return true,
        }
    }
    false
}

fn run(rewriter: &Rewriter<'_, '_>) {
    let is_relocatable = rewriter.codegen.relocatable;
    let mut known = FxHashMap::default();
    let scoped = rewriter.survey.intrinsics().filter(|(name, _)| name.starts_with("nvvm.atomic."));
    let scoped = scoped.filter(|(_, function)| function.is_intrinsic()).flat_map(|(_, function)| function.calls());
    let atomics = rewriter.survey.with(&[O::LLVMAtomicRMW, O::LLVMAtomicCmpXchg]).chain(scoped).filter(|each| {
        let address = each.operand(0);
        address.ty().address_space() == Some(space::GENERIC)
            && address
                .underlying_objects()
                .into_iter()
                .any(|object| *known.entry(object).or_insert_with(|| may_be_local(object, is_relocatable)))
            && !each.follows_test_for_local(address)
    });
    let atomics: Vec<_> = atomics.collect();
    if atomics.is_empty() {
        return;
    }
    let parameters = rewriter.module.functions().filter(|each| !each.is_declaration()).flat_map(|function| {
        // Another object file may pass anything.
        let is_open = is_relocatable && !function.is_local() && !function.is_kernel();
        let is_root = move |&each: &Value<'_>| each.ty().address_space().is_some() && is_local(each).unwrap_or(is_open);
        function.parameters().filter(is_root)
    });
    let stack = Flow::of(rewriter.survey.with(&[O::LLVMAlloca]).map(|each| *each).chain(parameters), is_relocatable);
    for each in atomics.into_iter().filter(|each| stack.escapes || stack.pointers.contains(&each.operand(0))) {
        let fault = || "this atomic operation may reach a thread's own memory, for which PTX has none".to_owned();
        rewriter.announce(each, fault, "test the address, and load and store if it is local");
        let each = if each.is_call() { as_instruction(rewriter, each) } else { each };
        let local = if atomic::is_local(each.operand(0)) { each } else { each.split_on_local() };
        local.make_plain();
    }
}

/// When the optimiser splits a stack object, a part may have less alignment than an atomic load or store of it needs.
/// No other thread sees that part, and any other memory that the access may reach has kept its alignment.
fn realign(rewriter: &Rewriter<'_, '_>) {
    let atomics = rewriter.survey.with(&[O::LLVMLoad, O::LLVMStore]).filter(|each| each.ordering().is_some());
    for each in atomics {
        let Some((address, ty)) = each.access() else { continue };
        let size = rewriter.layout.stored_size(ty) as u32;
        let space = address.ty().address_space();
        if each.alignment() >= size.into()
            || !size.is_power_of_two()
            || !matches!(space, Some(space::GENERIC | space::LOCAL))
        {
            continue;
        }
        let fault = || "LLVM's optimiser misaligns the stack memory that this atomic access may reach".to_owned();
        rewriter.announce(each, fault, "test the address, and use a plain access if it is local");
        let local = if space == Some(space::LOCAL) { each } else { each.split_on_local() };
        local.set_scope("");
        local.set_ordering(Ordering::LLVMAtomicOrderingNotAtomic);
        if local != each {
            each.set_alignment(size);
        }
    }
}

/// Replaces a call of an intrinsic such as `llvm.nvvm.atomic.add.gen.i.sys`.
fn as_instruction<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>) -> Instruction<'m> {
    let name = call.intrinsic().unwrap_or_default();
    let scope = if name.contains(".cta") { "block" } else { atomic::SYSTEM };
    let operation = match name.split('.').nth(2).unwrap_or_default() {
        "add" if call.ty().is_float() => "fadd",
        "inc" => "uinc_wrap",
        "dec" => "udec_wrap",
        "exch" => "xchg",
        other => other,
    };
    let editor = &rewriter.editor;
    let ty = call.ty();
    let arguments = call.arguments();
    let body = match operation {
        "cas" => "%pair = cmpxchg ptr %a, %B %b, %C %c monotonic monotonic\n%r = extractvalue {%R, i1} %pair, 0".into(),
        _ => format!("%r = atomicrmw {operation} ptr %a, %B %b monotonic"),
    };
    let result = editor.compute(call, ty, &arguments, &body);
    call.replace_with(result);
    let is_pair = operation == "cas";
    let each = if is_pair { result.operand(0) } else { result }.as_instruction().expect("the snippet has made it");
    // The intrinsic stands for the instruction of PTX.
    if ty.is_float() {
        each.ignore_denormal_mode();
    }
    if !is_pair || scope == "block" {
        each.set_scope(scope);
    }
    each
}
