//! One walk over a module's code, which every lint and rewrite then filters.

use crate::llvm::{Function, Instruction, Module, Opcode};

pub(crate) struct Survey<'m> {
    instructions: Vec<(Opcode, Instruction<'m>)>,
    /// The functions that are used and have no body, with their names.
    declarations: Vec<(String, Function<'m>)>,
}

impl<'m> Survey<'m> {
    pub(crate) fn new(module: &'m Module<'m>) -> Self {
        let instructions = module.functions().flat_map(|function| function.instructions());
        let declarations = module.functions().filter(|each| each.is_declaration() && each.is_used());
        Self {
            instructions: instructions.map(|each| (each.opcode(), each)).collect(),
            declarations: declarations.map(|each| (each.name(), each)).collect(),
        }
    }

    /// Of one function. It lists no declarations.
    pub(crate) fn of_function(function: Function<'m>) -> Self {
        Self {
            instructions: function.instructions().map(|each| (each.opcode(), each)).collect(),
            declarations: Vec::new(),
        }
    }

    /// Those that have not been removed since.
    pub(crate) fn all(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.instructions.iter().map(|&(_, instruction)| instruction).filter(|instruction| !instruction.is_removed())
    }

    /// The calls of intrinsics whose names after `llvm.` have one of these beginnings, each with that name.
    pub(crate) fn calls_of(&self, prefixes: &[&str]) -> impl Iterator<Item = (String, Instruction<'m>)> {
        let calls = self.with(&[Opcode::LLVMCall]).filter_map(|call| Some((call.intrinsic()?, call)));
        calls.filter(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }

    /// Those of [`Self::all`] with these opcodes.
    pub(crate) fn with(&self, opcodes: &[Opcode]) -> impl Iterator<Item = Instruction<'m>> {
        let found = self.instructions.iter().filter(|(opcode, _)| opcodes.contains(opcode));
        found.map(|&(_, instruction)| instruction).filter(|instruction| !instruction.is_removed())
    }

    pub(crate) fn declarations(&self) -> impl Iterator<Item = (&str, Function<'m>)> {
        self.declarations.iter().map(|(name, function)| (name.as_str(), *function))
    }

    /// Each with its name after `llvm.`.
    pub(crate) fn intrinsics(&self) -> impl Iterator<Item = (&str, Function<'m>)> {
        self.declarations().filter_map(|(name, function)| Some((name.strip_prefix("llvm.")?, function)))
    }
}
