//! The launches of a host module, and the names under which it registers kernels and variables.

use rustc_hash::FxHashMap;

use super::launches::Reader;
use super::memory::Memory;
use super::types::Importer;
use super::{cuda, openmp};
use crate::abi::facts::{Host, Variable};
use crate::ir::Origins;
use crate::llvm::{Module, TypeKind, Value};

/// `wanted` is the name of a struct to include.
pub(crate) fn host(module: &Module, wanted: Option<&str>, origins: &Origins<'_>) -> Host {
    let memory = Memory::new(module);
    let importer = Importer::default();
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
