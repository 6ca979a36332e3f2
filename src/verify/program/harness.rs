//! The IR of the functions that the device runs for the interpreter. `export/harness.rs` writes them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Program;

/// An operand may point to a local variable of the interpreter's. The compiler allows for that, as atomics need, only in
/// a module where the address of some local variable escapes. Nothing calls this function.
const ESCAPE: &str =
    "define void @__ptxgen_escape(ptr %to) {\n%local = alloca i8\nstore ptr %local, ptr %to\nret void\n}\n";

/// The stubs of all kernels of a module.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Harness {
    /// The triple and the data layout.
    pub(in crate::verify) header: String,
    pub(in crate::verify) stubs: Vec<StubText>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::verify) struct StubText {
    pub(in crate::verify) definition: String,
    /// That of the function that it calls, unless that is an intrinsic or inline assembly.
    pub(in crate::verify) declaration: Option<String>,
}

/// The function that has the stub with this index.
pub(in crate::verify) fn stub_name(index: usize) -> String {
    format!("__ptxgen_stub_{index}")
}

impl Harness {
    /// A module with the stubs of some kernels, if those have any.
    pub(crate) fn text(&self, programs: &[&Program]) -> Option<String> {
        let indices: BTreeSet<_> = programs.iter().flat_map(|program| &program.stubs).map(|stub| stub.index).collect();
        let stubs = || indices.iter().map(|&index| &self.stubs[index]);
        let declarations: BTreeSet<_> = stubs().filter_map(|stub| stub.declaration.as_deref()).collect();
        let definitions = stubs().map(|stub| stub.definition.as_str());
        let parts = [self.header.as_str()].into_iter().chain(declarations).chain(definitions).chain([ESCAPE]);
        (!indices.is_empty()).then(|| parts.collect())
    }
}
