//! What the readers of each runtime's launches work with, and record into.

use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::types::Importer;
use crate::abi::facts::{Arguments, Launch};
use crate::ir::Origins;
use crate::llvm::{Instruction, Value};

/// What clang puts in the name of the host function that launches a kernel.
const STUB_MARK: &str = "__device_stub__";
const UNREGISTERED: &str = "Windows mangles names otherwise than the device, and the module registers no kernel; \
                            compile it with the device's code embedded";

pub(super) struct Reader<'m, 'o> {
    pub(super) memory: Memory<'m>,
    pub(super) importer: Importer<'m>,
    pub(super) origins: &'o Origins<'o>,
    /// The device's name for each address that the host registers.
    pub(super) names: FxHashMap<Value<'m>, String>,
    pub(super) launches: Vec<Launch>,
}

/// The kernel of a stub. A module that was compiled without the device's code registers nothing.
fn kernel_of_stub(stub: &str) -> Option<String> {
    let (before, after) = stub.split_once(STUB_MARK)?;
    // In a mangled name each word follows its length. A word may end in digits, so they are read from the start.
    let mut at = 0;
    while let Some(start) = before.get(at..).and_then(|rest| rest.find(|each: char| each.is_ascii_digit())) {
        let start = at + start;
        let end = start + before[start..].bytes().take_while(u8::is_ascii_digit).count();
        let length: usize = before[start..end].parse().ok()?;
        if end == before.len() {
            return Some(format!("{}{}{after}", &before[..start], length.checked_sub(STUB_MARK.len())?));
        }
        at = end.checked_add(length)?;
    }
    Some(format!("{before}{after}"))
}

impl<'m> Reader<'m, '_> {
    /// Records that `call` launches what `handle` stands for.
    pub(super) fn launch(&mut self, call: Instruction<'m>, handle: Option<Value<'m>>, arguments: Arguments) {
        let handle = handle.map(|handle| self.memory.module.strip_offset(self.memory.origin(handle)).0);
        let kernel = handle.and_then(|handle| {
            let by_stub = || kernel_of_stub(&handle.as_function()?.name());
            self.names.get(&handle).cloned().or_else(|| self.memory.string(handle)).or_else(by_stub)
        });
        let (kernel, arguments) = match kernel {
            Some(name) if name.starts_with('?') => (None, Arguments::Unknown(UNREGISTERED.to_owned())),
            kernel => (kernel, arguments),
        };
        let function = call.function();
        let is_idle = handle == Some(function.into()) && function.calls().is_empty();
        let span = self.origins.span(*call);
        self.launches.push(Launch { kernel, span, function: function.name(), is_idle, arguments });
    }
}

#[cfg(test)]
mod tests {
    use super::kernel_of_stub;

    #[test]
    fn the_mark_leaves_plain_and_mangled_names() {
        assert_eq!(kernel_of_stub("__device_stub__add").unwrap(), "add");
        assert_eq!(kernel_of_stub("_Z20__device_stub__saxpyiPf").unwrap(), "_Z5saxpyiPf");
        assert_eq!(kernel_of_stub("_ZN2v116__device_stub__kEi").unwrap(), "_ZN2v11kEi");
        assert_eq!(kernel_of_stub("_ZN3cub6SM_80019__device_stub__fillEPi").unwrap(), "_ZN3cub6SM_8004fillEPi");
        assert_eq!(kernel_of_stub("_ZN12_GLOBAL__N_116__device_stub__kEv").unwrap(), "_ZN12_GLOBAL__N_11kEv");
    }
}
