//! CUDA's atomics, which are relaxed, reach only the GPU and may flush subnormal numbers. LLVM has them as `seq_cst` for
//! the whole system.
//!
//! This runs on the module as it is read, so the verifier's interpreter sees the same.

use crate::diagnostic::FileId;
use crate::files::is_bitcode;
use crate::ir::Origins;
use crate::llvm::{Editor, Instruction, Module, NO_UPGRADE_PREFIX, Ordering};

const INTRINSIC: &str = "llvm.nvvm.atomic.load.";

/// Under `--relaxed-atomics`.
pub(crate) fn cuda_atomics(module: &Module) {
    fenced(module).for_each(relax);
}

fn fenced<'m>(module: &'m Module<'m>) -> impl Iterator<Item = Instruction<'m>> {
    module.functions().flat_map(|function| function.instructions()).filter(|each| each.is_as_clang_writes_cuda())
}

fn relax(atomic: Instruction<'_>) {
    atomic.set_ordering(Ordering::LLVMAtomicOrderingMonotonic);
    atomic.set_scope("device");
    if atomic.ty().is_float() {
        atomic.ignore_denormal_mode();
    }
    if atomic.failure_ordering().is_some() {
        atomic.set_failure_ordering(Ordering::LLVMAtomicOrderingMonotonic);
    }
}

/// NVVM's own intrinsics. The parser has made instructions of them, and the reader of bitcode has left them as calls.
pub(crate) fn nvvm_atomics(module: &Module, origins: &Origins<'_>, file: FileId) {
    let bytes = origins.sources.get(file).bytes();
    if !is_bitcode(bytes) {
        if memchr::memmem::find(bytes, INTRINSIC.as_bytes()).is_some() {
            fenced(module).filter(|&each| !origins.is_as_written(each)).for_each(relax);
        }
        return;
    }
    let editor = Editor::new(module);
    for function in module.functions().filter(|each| each.is_declaration()).collect::<Vec<_>>() {
        let name = function.name();
        let Some(rest) = name.strip_prefix(NO_UPGRADE_PREFIX).and_then(|name| name.strip_prefix(INTRINSIC)) else {
            continue;
        };
        let (result, parameters, _) = function.value_type().signature();
        let fits = matches!(parameters[..], [address, value] if address.address_space().is_some() && value == result);
        let operation = match rest.split('.').next() {
            Some("inc") if result.integer_bits() == Some(32) => Some("uinc_wrap"),
            Some("dec") if result.integer_bits() == Some(32) => Some("udec_wrap"),
            Some("add") if result.is_float() => Some("fadd"),
            _ => None,
        };
        for call in function.calls().into_iter().filter(|call| fits && call.called_type() == function.value_type()) {
            let body = operation.map(|name| format!("%r = atomicrmw {name} %A %a, %B %b monotonic"));
            if let Some(body) = body {
                let atomic = editor.compute(call, result, &call.arguments(), &body);
                atomic.as_instruction().into_iter().for_each(relax);
                call.replace_with(atomic);
            }
        }
        // What is left is refused under its own name.
        if function.is_used() { function.set_name(&name[NO_UPGRADE_PREFIX.len()..]) } else { function.remove() }
    }
}
