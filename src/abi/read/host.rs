//! The launches of a host module, and the names under which it registers kernels and variables.

use rustc_hash::FxHashMap;

use super::memory::Memory;
use super::types::Importer;
use super::{cuda, openmp};
use crate::abi::facts::{Arguments, Host, Launch, Variable};
use crate::ir::Origins;
use crate::llvm::{Instruction, Module, TypeKind, Value};

/// What clang puts in the name of the host function that launches a kernel.
const STUB_MARK: &str = "__device_stub__";
const UNREGISTERED: &str = "Windows mangles names otherwise than the device, and the module registers no kernel; \
                            compile it with the device's code embedded";

pub(super) struct Reader<'m, 'o> {
    pub(super) memory: Memory<'m>,
    pub(super) importer: Importer<'m>,
    origins: &'o Origins<'o>,
    /// The device's name for each address that the host registers.
    names: FxHashMap<Value<'m>, String>,
    launches: Vec<Launch>,
}

/// `wanted` is the name of a struct to include.
pub(crate) fn host(module: &Module, wanted: Option<&str>, origins: &Origins<'_>) -> Host {
    let (memory, importer) = (Memory::new(module), Importer::default());
    let names = registered(&memory);
    let mut reader = Reader { memory, importer, origins, names, launches: Vec::new() };
    for function in module.functions().filter(|each| each.is_used()) {
        let name = function.name();
        cuda::read(&mut reader, &name, function);
        openmp::read(&mut reader, &name, function);
    }
    reader.launches.sort_by_key(|launch| launch.span);
    let Reader { mut importer, names, launches, .. } = reader;
    let variables = module.variables().filter_map(|each| {
        let name = names.get(&*each)?.clone().into_bytes();
        Some(Variable { name, span: origins.span(*each), ty: importer.import(each.value_type())? })
    });
    let variables = variables.collect();
    let wanted = wanted.and_then(|name| importer.named(module, name, origins));
    Host { types: importer.types, layout: module.layout_text(), launches, variables, wanted }
}

fn registered<'m>(memory: &Memory<'m>) -> FxHashMap<Value<'m>, String> {
    let is_registration = |name: &str| matches!(name, "__cudaRegisterFunction" | "__cudaRegisterVar");
    let calls = memory.module.functions().filter(|each| is_registration(&each.name())).flat_map(|each| each.calls());
    let by_call = calls.filter_map(|call| call.arguments().get(1).copied().zip(call.arguments().get(3).copied()));
    // The layout of an entry has changed over time, and its first two pointers have not.
    let entries = memory.module.variables().filter(|each| {
        each.value_type().kind() == TypeKind::Struct && each.value_type().to_string().contains("__tgt_offload_entry")
    });
    let by_entry = entries.filter_map(|entry| {
        let mut pointers = entry.initialiser()?.operands().filter(|field| field.ty().address_space().is_some());
        pointers.next().zip(pointers.next())
    });
    let bare = |pointer| memory.module.strip_offset(pointer).0;
    by_call.chain(by_entry).filter_map(|(address, name)| Some((bare(address), memory.string(bare(name))?))).collect()
}

/// The kernel of a stub. A module that was compiled without the device's code registers nothing.
fn kernel_of_stub(stub: &str) -> Option<String> {
    let (before, after) = stub.split_once(STUB_MARK)?;
    // In a mangled name, the length of the word comes before it.
    let start = before.trim_end_matches(|each: char| each.is_ascii_digit());
    let digits = &before[start.len()..];
    let is_length = |length: &usize| (STUB_MARK.len() + 1..=STUB_MARK.len() + after.len()).contains(length);
    let length = (0..digits.len()).find_map(|from| Some((from, digits[from..].parse().ok().filter(is_length)?)));
    Some(match length {
        Some((from, length)) => format!("{start}{}{}{after}", &digits[..from], length - STUB_MARK.len()),
        None => format!("{before}{after}"),
    })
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
    }
}
