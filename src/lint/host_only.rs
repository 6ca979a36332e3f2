//! `unsupported-operation`: constructs of host code that a GPU has nothing for.

use super::Linter;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{Opcode as O, TypeKind};

#[rustfmt::skip]
const ARITHMETIC: [O; 12] = [
    O::LLVMFAdd, O::LLVMFSub, O::LLVMFMul, O::LLVMFDiv, O::LLVMFRem, O::LLVMFCmp,
    O::LLVMFPExt, O::LLVMFPTrunc, O::LLVMFPToSI, O::LLVMFPToUI, O::LLVMSIToFP, O::LLVMUIToFP,
];

pub(super) fn check(linter: &Linter<'_, '_>) {
    let module = linter.module;
    let survey = &linter.survey;
    let rule = Rule::UnsupportedOperation;
    for variable in module.variables().filter(|each| each.is_thread_local()) {
        let message = format!("{} is `thread_local`, but all threads would share it", symbol(&variable.name()));
        linter.error(
            rule,
            "thread-local",
            variable,
            message,
            "make it an `alloca` of the kernel and pass its address, or an array with an element for each thread",
        );
    }
    for (list, kernel) in [("llvm.global_ctors", "init"), ("llvm.global_dtors", "fini")] {
        if let Some(list) = module.variables().find(|each| {
            each.has_llvm_prefix() && each.name() == list && each.initialiser().is_some_and(|all| !all.is_zero())
        }) {
            let message = format!("the functions in `{}` do not run by themselves", list.name());
            let help = format!(
                "have the host fill in their table and launch `nvptx$device${kernel}`, as OpenMP's runtime does"
            );
            linter.report(list, Diagnostic::warning(rule, message).with_help(help));
        }
    }
    for ifunc in module.ifuncs() {
        let message = format!("{} is an `ifunc`, and no loader runs its resolver", symbol(&ifunc.name()));
        linter.error(rule, "ifunc", ifunc, message, "call the function that is meant for the GPU");
    }
    for jump in survey.with(&[O::LLVMIndirectBr, O::LLVMCallBr]) {
        linter.error(
            rule,
            "indirect-branch",
            jump,
            "PTX cannot jump to the address of a label".to_owned(),
            "number the labels, and use a `switch`",
        );
    }
    for each in survey.with(&ARITHMETIC).filter(|each| each.is_used()) {
        if let Some(ty) = [each.ty(), each.operand(0).ty()]
            .into_iter()
            .find(|ty| matches!(ty.scalar().kind(), TypeKind::WideFloat(_)))
        {
            let help = "compute in `double`, or call a library that does it with integers";
            linter.error(rule, "wide-float", each, format!("NVPTX can move `{ty}` but not compute with it"), help);
        }
    }
    for each in survey.with(&[O::LLVMLoad, O::LLVMStore, O::LLVMAlloca, O::LLVMAtomicRMW, O::LLVMAtomicCmpXchg]) {
        let Some(ty) = each.access().map(|(_, ty)| ty).or(each.element_type()) else { continue };
        if ty.is_scalable() {
            linter.error(
                rule,
                "scalable-vector",
                each,
                format!("NVPTX has no scalable vectors such as `{ty}`"),
                "give the vector a fixed length",
            );
        } else if each.ordering().is_some() && each.alignment() * 8 < ty.number_bits().map_or(0, u64::from) {
            let message = format!(
                "this atomic access of `{ty}` is aligned to {}, and needs the alignment of its size",
                each.alignment()
            );
            linter.error(
                rule,
                "misaligned-atomic",
                each,
                message,
                "align the data, which a packed struct does not, and say so with `align`",
            );
        }
    }
}
