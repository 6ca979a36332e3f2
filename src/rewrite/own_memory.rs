//! Atomic operations whose generic address may be of a thread's own memory, where `atom` is undefined. Each tests its
//! address first. Nothing changes unless an address of the stack can get there.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/201468>

use super::Rewriter;
use super::flow::Flow;
use crate::diagnostic::Rule;
use crate::llvm::{Opcode as O, Value};
use crate::target::space;

/// Whether the object that a pointer is derived from lies in local memory, if that is known.
pub(super) fn is_local(object: Value<'_>) -> Option<bool> {
    match (object.ty().address_space(), object.argument_function().zip(object.as_argument())) {
        (_, Some((function, index))) if function.attributes().byval_type(index).is_some() => Some(true),
        (Some(space), _) if space != space::GENERIC => Some(space == space::LOCAL),
        (_, Some((function, _))) => function.is_kernel().then_some(false),
        _ if object.is_constant() => Some(false),
        _ => (object.made_by() == Some(O::LLVMAlloca)).then_some(true),
    }
}

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
    let atomics = rewriter.survey.with(&[O::LLVMAtomicRMW, O::LLVMAtomicCmpXchg]).filter(|each| {
        let address = each.operand(0);
        address.ty().address_space() == Some(space::GENERIC)
            && address.underlying_objects().into_iter().any(|object| is_local(object) != Some(false))
    });
    let atomics: Vec<_> = atomics.collect();
    if atomics.is_empty() {
        return;
    }
    let is_relocatable = rewriter.options.relocatable;
    let parameters = rewriter.module.functions().filter(|each| !each.is_declaration()).flat_map(|function| {
        // Another object file may pass anything.
        let is_open = is_relocatable && !function.is_local() && !function.is_kernel();
        let may_be_local =
            move |&each: &Value<'_>| each.ty().address_space().is_some() && is_local(each).unwrap_or(is_open);
        function.parameters().filter(may_be_local)
    });
    let stack = Flow::of(rewriter.survey.with(&[O::LLVMAlloca]).map(|each| *each).chain(parameters), is_relocatable);
    for each in atomics.into_iter().filter(|each| stack.escapes || stack.pointers.contains(&each.operand(0))) {
        let fault = || "this atomic operation may reach a thread's own memory, for which PTX has none".to_owned();
        rewriter.announce(Rule::RewriteAtomic, each, fault, "test the address, and load and store if it is local");
        each.split_on_local().make_plain();
    }
}
