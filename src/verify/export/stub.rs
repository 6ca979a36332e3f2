//! The calls that the executor runs as PTX. What each may do is estimated from parts of its name or its assembly.

use super::{Exported, Exporter, flags_of};
use crate::llvm;
use crate::verify::program::{Effect, Flags, GeometryUse, Instruction, Operation, Stub};

/// The result depends on the order of the threads.
const ORDERED: &[&str] = &["atom", "activemask", "mbarrier"];
/// The result depends on the moment, or on where the thread runs.
const UNREPEATABLE: &[&str] = &["clock", "globaltimer", "smid", "warpid", "gridid", "envreg", "sreg.pm", "%pm"];
const PASSES_ADDRESSES: &[&str] = &["cvta", "mapa", "mov.", "add."];

const GEOMETRY: [(GeometryUse, &[&str]); 5] = [
    (GeometryUse::THREADS, &["tid", "lane", "warp", ".sync", "atom"]),
    (GeometryUse::THREAD_Y_OR_Z, &["tid.y", "tid.z"]),
    (GeometryUse::BLOCKS, &["ctaid", "clusterid"]),
    (GeometryUse::BLOCK_Y_OR_Z, &["ctaid.y", "ctaid.z"]),
    (GeometryUse::CLUSTERS, &["cluster.", "mapa"]),
];

pub(super) fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

impl<'m> Exporter<'_, 'm> {
    /// Constant integers are part of a stub, since some must be immediates. The other arguments are its operands.
    pub(super) fn stub(&mut self, call: llvm::Instruction<'m>, name: &str) -> Exported<Instruction> {
        let variable_arguments = call.arguments().into_iter().filter(|argument| argument.as_integer().is_none());
        let operands = variable_arguments.map(|argument| self.operand(argument)).collect::<Exported<_>>()?;
        let (index, offsets) = self.harness.add(call, self.layout);
        let is_new = index == self.program.stubs.len();
        if is_new {
            self.add_stub(call, name, offsets);
        }
        Ok(Instruction::new(Operation::Stub(index as u32), operands))
    }

    fn add_stub(&mut self, call: llvm::Instruction<'m>, name: &str, offsets: Vec<u64>) {
        let assembly = call.called().as_assembly().map(|(text, _)| text);
        let text = assembly.as_deref().unwrap_or(name);
        let is_intrinsic = name.starts_with("llvm.");
        let is_pure = match assembly {
            Some(_) => !text.contains('[') && !text.contains(".sync"),
            None if is_intrinsic => flags_of(call.into()).contains(Flags::PURE),
            None => call.arguments().iter().all(|argument| argument.ty().is_float()),
        };
        let needs_convergence = contains_any(text, &["shfl", "vote"]) && !text.contains(".sync");
        let effect = if contains_any(text, UNREPEATABLE) {
            Effect::Unrepeatable
        } else if contains_any(text, ORDERED) || needs_convergence {
            Effect::Ordered
        } else if is_pure {
            Effect::Pure
        } else {
            Effect::Shared
        };
        // The optimiser folds these in its own way, if their operands are constants.
        let is_inexact = assembly.is_none() && (contains_any(name, &[".approx", "div.full"]) || !is_intrinsic);
        let passes_addresses = contains_any(text, PASSES_ADDRESSES);
        self.program.stubs.push(Stub { offsets, effect, is_inexact, passes_addresses });
        for (geometry, parts) in GEOMETRY {
            if contains_any(text, parts) {
                self.program.geometry |= geometry;
            }
        }
    }
}
