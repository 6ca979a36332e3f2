//! The functions that a kernel can reach, and their shared memory, which must be laid out before any of them is decoded.

use std::collections::BTreeSet;

use ptxgen_ptx::{self as ptx, Binding, Opcode};
use rustc_hash::FxHashSet;

use super::{Module, Symbol, Unit};

/// What the body of one function names.
#[derive(Default)]
pub(super) struct References {
    functions: BTreeSet<u32>,
    calls_indirectly: bool,
    shared: SharedUse,
}

#[derive(Default)]
pub(crate) struct SharedUse {
    /// The numbers of the variables.
    pub(crate) variables: BTreeSet<u32>,
    pub(crate) dynamic: bool,
    pub(crate) reserved: bool,
}

/// The operand that names the callee, if a statement is a direct call.
fn callee(unit: &Unit, statement: usize) -> Option<usize> {
    let instruction = unit.instruction(statement).filter(|_| is_call(unit, statement))?;
    let mut nodes = unit.tree().outermost(instruction.operands).map(|(node, ..)| node);
    nodes.find(|&node| matches!(unit.binding(node), Binding::Function(_)))
}

fn is_call(unit: &Unit, statement: usize) -> bool {
    unit.mnemonic(statement).is_some_and(|mnemonic| mnemonic.opcode == Opcode::Call)
}

impl Module {
    /// Some functions, and all that they can call. As ptxas does, it takes an indirect call to reach any function whose
    /// address is taken.
    pub(super) fn reachable(&self, roots: &[u32]) -> FxHashSet<u32> {
        let mut seen = FxHashSet::default();
        let mut pending = roots.to_vec();
        let mut calls_indirectly = false;
        while let Some(number) = pending.pop() {
            if !seen.insert(number) {
                continue;
            }
            let references = self.references(number);
            pending.extend(&references.functions);
            if references.calls_indirectly && !std::mem::replace(&mut calls_indirectly, true) {
                pending.extend(self.0.address_taken.get_or_init(|| self.address_taken()));
            }
        }
        seen
    }

    /// Through all calls.
    pub(crate) fn shared_use(&self, roots: &[u32]) -> SharedUse {
        let mut used = SharedUse::default();
        for number in self.reachable(roots) {
            let shared = &self.references(number).shared;
            used.variables.extend(&shared.variables);
            used.dynamic |= shared.dynamic;
            used.reserved |= shared.reserved;
        }
        used
    }

    fn references(&self, number: u32) -> &References {
        self.0.functions[number as usize - 1].references.get_or_init(|| self.find_references(number))
    }

    fn find_references(&self, number: u32) -> References {
        let symbols = self.symbols();
        let item = symbols.function(number);
        let unit = self.unit(item.unit);
        let mut references = References::default();
        for statement in unit.tree().functions[item.index].body.unwrap_or_default().indices() {
            let Some(instruction) = unit.instruction(statement) else { continue };
            match callee(unit, statement) {
                Some(node) => references.functions.extend(self.device_function(item.unit, node)),
                None => references.calls_indirectly |= is_call(unit, statement),
            }
            for node in instruction.operands.indices() {
                if matches!(unit.binding(node), Binding::Special(_)) {
                    references.shared.reserved |= unit.name_of(node).0.starts_with("%reserved_smem");
                }
                let shared = unit.variable_of(node).filter(|(_, variable)| variable.space == ptx::Space::Shared);
                match shared.map(|(key, _)| symbols.variable(item.unit, unit.tree(), key)) {
                    Some(Ok(Symbol::Variable(variable, _))) => _ = references.shared.variables.insert(variable),
                    Some(Ok(Symbol::DynamicShared)) => references.shared.dynamic = true,
                    _ => {}
                }
            }
        }
        references
    }

    fn address_taken(&self) -> BTreeSet<u32> {
        let mut taken = BTreeSet::new();
        for (number, unit) in self.0.units.iter().enumerate() {
            let callees: FxHashSet<_> =
                (0..unit.tree().statements.len()).filter_map(|each| callee(unit, each)).collect();
            let others = (0..unit.tree().operands.len()).filter(|node| !callees.contains(node));
            taken.extend(others.filter_map(|node| self.device_function(number, node)));
        }
        taken
    }

    /// The number of the device function that an operand names.
    fn device_function(&self, unit: usize, node: usize) -> Option<u32> {
        let Binding::Function(index) = self.unit(unit).binding(node) else { return None };
        self.symbols().function_number(unit, index).ok().filter(|&number| number <= self.symbols().device_functions)
    }
}
