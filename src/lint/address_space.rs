//! `address-space` and `shared-initialiser`: memory that is used for what its space cannot do.

use super::Linter;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{Global, Instruction, Opcode, Value};
use crate::target::space::{self, CLUSTER, CONSTANT, GENERIC, GLOBAL, LOCAL, SHARED};

pub(super) fn check<'m>(linter: &Linter<'_, 'm>) {
    linter.module.variables().filter(|each| !each.has_llvm_prefix()).for_each(|each| variable(linter, each));
    linter.survey.with(&[Opcode::LLVMAddrSpaceCast]).for_each(|each| cast(linter, each));
    let stores = linter.survey.with(&[Opcode::LLVMStore, Opcode::LLVMAtomicRMW, Opcode::LLVMAtomicCmpXchg]);
    let stores = stores.filter_map(|store| Some((store, store.access()?.0)));
    let is_fill = |name: &str| ["memcpy.", "memmove.", "memset."].iter().any(|prefix| name.starts_with(prefix));
    let fills = linter.survey.intrinsics().filter(|(name, _)| is_fill(name)).flat_map(|(_, function)| function.calls());
    for (write, address) in stores.chain(fills.map(|call| (call, call.operand(0)))) {
        if is_in_constant_memory(address) {
            let help = "only the host can write constant memory; put the data in global memory, `addrspace(1)`";
            linter.error(
                Rule::AddressSpace,
                "write-to-constant",
                write,
                "this writes to constant memory".to_owned(),
                help,
            );
        }
    }
}

fn is_in_constant_memory(address: Value<'_>) -> bool {
    /// The bound keeps the time linear.
    const STEPS: usize = 6;
    let bases = std::iter::successors(Some(address), |each| {
        let opcode = each.as_instruction().map(Instruction::opcode).or(each.expression_opcode())?;
        matches!(opcode, Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast)
            .then(|| each.operand(0))
    });
    bases.take(STEPS).find_map(|each| each.ty().address_space().filter(|&space| space != GENERIC)) == Some(CONSTANT)
}

fn variable<'m>(linter: &Linter<'_, 'm>, variable: Global<'m>) {
    let name = || symbol(&variable.name());
    match variable.address_space() {
        GENERIC | GLOBAL | CONSTANT => {}
        SHARED => {
            // A rewrite gives zeros to one that starts with nothing else.
            if variable.initialiser().is_some_and(|value| !value.is_undefined() && !value.is_zero()) {
                let message = format!("{} is in shared memory, which cannot have initial values", name());
                let help = "write `poison`, and have the kernel store the values before a barrier";
                linter.error(Rule::SharedInitialiser, "initial-value", variable, message, help);
            }
        }
        LOCAL => {
            let message = format!("{} is a global variable in local memory, which belongs to one call", name());
            linter.error(
                Rule::AddressSpace,
                "local-variable",
                variable,
                message,
                "make it an `alloca`, or put it in `addrspace(1)`",
            );
        }
        other => {
            let message = format!("{} is in `addrspace({other})`, which cannot hold a variable", name());
            linter.error(
                Rule::AddressSpace,
                "variable-space",
                variable,
                message,
                "use 1 for global, 3 for shared or 4 for constant memory",
            );
        }
    }
}

fn cast<'m>(linter: &Linter<'_, 'm>, cast: Instruction<'m>) {
    let Some((from, to)) = cast.operand(0).ty().address_space().zip(cast.ty().address_space()) else { return };
    match (space::name(from), space::name(to)) {
        (Some(_), Some(_))
            if from == GENERIC || to == GENERIC || matches!((from, to), (SHARED, CLUSTER) | (CLUSTER, SHARED)) => {}
        (Some(from), Some(to)) => {
            let message = format!("no {from} address is a {to} one, so this cast gives an undefined pointer");
            linter.report(
                cast,
                Diagnostic::warning(Rule::AddressSpace, message)
                    .with_kind("disjoint-cast")
                    .with_help("keep the pointer in its own space, or cast it to a generic one"),
            );
        }
        (known, _) => {
            let message = format!("NVPTX has no cast for `addrspace({})`", if known.is_some() { to } else { from });
            linter.error(
                Rule::AddressSpace,
                "unknown-cast",
                cast,
                message,
                "have the frontend remove its own address spaces; NVPTX has 0, 1, 3, 4, 5 and 7",
            );
        }
    }
}
