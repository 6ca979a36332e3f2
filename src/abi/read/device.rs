//! The kernels, exported functions and variables of a device module.

use rustc_hash::FxHashMap;

use super::types::Importer;
use crate::abi::facts::{self, Device, Parameter, Variable};
use crate::ir::Origins;
use crate::layout::round_up;
use crate::llvm::{Function, Module, Opcode, TypeKind};
use crate::target::space;

/// `stated` is the module's own data layout, and `wanted` the name of a struct to include.
pub(crate) fn device(module: &Module, stated: &str, wanted: Option<&str>, origins: &Origins<'_>) -> Device {
    let mut importer = Importer::default();
    let functions = module.functions().filter(|each| !each.is_declaration() && (each.is_kernel() || !each.is_local()));
    let functions = functions.map(|each| function(each, &mut importer, origins)).collect();
    let variables = module
        .variables()
        .filter(|each| !each.is_local() && !each.is_declaration() && !each.has_llvm_prefix())
        .filter(|each| [0, space::GLOBAL, space::CONSTANT].contains(&each.address_space()))
        .filter_map(|each| {
            let ty = importer.import(each.value_type())?;
            Some(Variable { name: each.name_bytes(), span: origins.span(*each), ty })
        })
        .collect();
    let wanted = wanted.and_then(|name| importer.named(module, name, origins));
    let stated_layout =
        (!stated.is_empty()).then(|| (stated.to_owned(), origins.in_any_file(|index| index.layout.clone())));
    Device { types: importer.types, layout: module.layout_text(), stated_layout, functions, variables, wanted }
}

fn function<'m>(function: Function<'m>, importer: &mut Importer<'m>, origins: &Origins<'_>) -> facts::Function {
    let attributes = function.attributes();
    let span = origins.span(**function);
    let mut debug_names = function.debug_names();
    let mut spans = origins.parameters(span).into_iter();
    // Unoptimised code keeps each parameter in a variable of its own.
    let mut slots = FxHashMap::default();
    let mut pointees = FxHashMap::default();
    for instruction in function.instructions().take_while(|_| function.is_kernel()) {
        match instruction.opcode() {
            Opcode::LLVMStore if instruction.operand(0).as_argument().is_some() => {
                slots.insert(instruction.operand(1), instruction.operand(0));
            }
            Opcode::LLVMGetElementPtr => {
                let base = instruction.operand(0);
                let load = base.as_instruction().filter(|each| each.opcode() == Opcode::LLVMLoad);
                let base = load.and_then(|load| slots.get(&load.operand(0)).copied()).unwrap_or(base);
                if let Some(ty) = instruction.element_type().filter(|ty| ty.kind() == TypeKind::Struct) {
                    pointees.entry(base).or_insert(ty);
                }
            }
            _ => {}
        }
    }
    let parameters = function.parameters().enumerate().map(|(index, each)| {
        let copied = attributes.byval_type(index);
        let alignment = attributes.alignment(index).unwrap_or(1);
        Parameter {
            name: debug_names.remove(&index).or_else(|| Some(each.name()).filter(|name| !name.is_empty())),
            span: spans.next().or(span),
            ty: importer.import(copied.unwrap_or(each.ty())),
            // C++ leaves a class's final padding out.
            referent_size: attributes.dereferenceable(index).map(|bytes| round_up(bytes, alignment)),
            pointee: pointees.get(&each).filter(|_| copied.is_none()).and_then(|&ty| importer.import(ty)),
        }
    });
    let parameters = parameters.collect();
    let result = importer.import(function.value_type().signature().0);
    facts::Function { name: function.name_bytes(), span, parameters, result }
}
