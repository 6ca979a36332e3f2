//! `data-layout`: a type that the module's data layout places otherwise than the backend's.

use rustc_hash::FxHashSet;

use crate::diagnostic::{Diagnostic, Fact, FileId, Rule, Severity};
use crate::ir::Origins;
use crate::llvm::{Layout, Module, Opcode, Type, TypeKind, Value};
use crate::release::LLVM_RELEASE;
use crate::target::space;

/// `stated` is the layout string of the module, and `backend` the one that will be used.
pub(crate) fn check(
    module: &Module,
    file: FileId,
    stated: &str,
    backend: &str,
    origins: &Origins<'_>,
) -> Vec<Diagnostic> {
    if stated.is_empty() || stated == backend {
        return Vec::new();
    }
    let layout_span = || origins.in_file(file, |index| index.layout.clone());
    let help = format!("have the frontend work by `{backend}`");
    let ours = Layout::parse(backend).expect("the backend's layout is valid");
    let theirs = match Layout::parse(stated) {
        Ok(layout) => layout,
        Err(reason) => {
            let finding = Diagnostic::warning(
                Rule::DataLayout,
                format!("LLVM {LLVM_RELEASE} cannot read this data layout: {reason}"),
            );
            return vec![origins.name_inputs(finding.with_kind("unreadable").at(layout_span()).with_help(help))];
        }
    };
    let mut found = Vec::new();
    if stated.split('-').any(|part| part == "E") {
        let finding = Diagnostic::error(Rule::DataLayout, "the data layout is big-endian, and GPUs are little-endian");
        found.push(origins.name_inputs(finding.with_kind("big-endian").at(layout_span()).with_help(&help)));
    }
    let mut seen = FxHashSet::default();
    for (mut ty, user) in types_in_memory(module) {
        while let TypeKind::Array(element, _) = ty.kind() {
            ty = element;
        }
        if !seen.insert(ty) || !ty.has_fixed_size() {
            continue;
        }
        if let Some(difference) = difference(ty, &theirs, &ours) {
            let message = format!("the module's data layout places `{ty}` differently from the backend");
            // Pointers of another width are what `-mtriple` has asked for. An alignment alone moves no byte.
            let has_same_pointers = theirs.pointer_bits(space::GENERIC) == ours.pointer_bits(space::GENERIC);
            let moves_bytes = theirs.size(ty) != ours.size(ty) || theirs.offsets(ty).ne(ours.offsets(ty));
            let severity = if moves_bytes && has_same_pointers { Severity::Error } else { Severity::Warning };
            let finding = Diagnostic::new(severity, Rule::DataLayout, message)
                .with_fact(Fact::Type, ty)
                .with_note(difference)
                .with_label(layout_span(), "the module's layout")
                .with_help(&help);
            found.push(match origins.in_file(file, |index| index.named_type(&ty.to_string())) {
                Some(definition) => finding.at(definition),
                None => origins.locate(finding, user),
            });
        }
    }
    found
}

/// The types whose layout matters, each with a value that uses it.
fn types_in_memory<'m>(module: &'m Module<'m>) -> impl Iterator<Item = (Type<'m>, Value<'m>)> {
    let variables = module.variables().map(|variable| (variable.value_type(), *variable));
    let in_functions = module.functions().filter(|function| !function.is_declaration()).flat_map(|function| {
        let parameters = function.parameters().enumerate();
        let parameters = parameters
            .map(move |(index, each)| (function.attributes().byval_type(index).unwrap_or(each.ty()), **function));
        let accesses = function.instructions().filter_map(|instruction| {
            let whole = match instruction.opcode() {
                Opcode::LLVMLoad => Some(instruction.ty()),
                Opcode::LLVMStore => Some(instruction.operand(0).ty()),
                _ => None,
            };
            // The access of a scalar states its own alignment.
            let aggregate = whole.filter(|ty| matches!(ty.kind(), TypeKind::Struct | TypeKind::Array(..)));
            Some((instruction.element_type().or(aggregate)?, *instruction))
        });
        parameters.chain(accesses)
    });
    variables.chain(in_functions)
}

/// The first thing on which the two layouts disagree.
fn difference(ty: Type<'_>, module: &Layout, backend: &Layout) -> Option<String> {
    let offsets = ty.fields().zip(module.offsets(ty).zip(backend.offsets(ty))).enumerate();
    offsets
        .map(|(index, (field, offsets))| (Some((index, field)), "offset", offsets))
        .chain([
            (None, "size", (module.size(ty), backend.size(ty))),
            (None, "alignment", (module.alignment(ty), backend.alignment(ty))),
        ])
        .find(|(.., (theirs, ours))| theirs != ours)
        .map(|(field, what, (theirs, ours))| {
            let subject = field.map_or("it".to_owned(), |(index, field)| format!("field {index}, `{field}`,"));
            format!("{subject} has {what} {theirs} by the module's layout, and {ours} in the PTX")
        })
}
