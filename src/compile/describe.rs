//! Sending the caller what each side's module shows to the other.

use rustc_hash::FxHashSet;

use super::context::Context;
use super::load;
use super::target::Header;
use crate::abi::read;
use crate::diagnostic::FileId;
use crate::diagnostic::text::nearest;
use crate::error::Error;
use crate::launch::{FloatType, ParameterType};
use crate::llvm::{Function, Global, Module, TypeKind};
use crate::protocol::{Event, Product, Referrers, Signature, Stage, Stop, Task};
use crate::target::is_nvptx;

/// Findings about a whole kernel or variable are made where the module is no longer at hand.
pub(super) fn symbols(context: &Context<'_>, module: &Module) {
    if module.has_debug_info() {
        let symbols = module.variables().chain(module.functions().filter(|each| each.is_kernel()).map(|each| *each));
        let placed = symbols.filter_map(|each| Some((each.name(), each.positions().pop()?)));
        context.send(Event::Symbols(placed.collect()));
    }
}

/// PTX has one type for a pointer and an integer, and none for a `half`.
pub(super) fn signatures(context: &Context<'_>, module: &Module) {
    let kernels = module.functions().filter(|each| each.is_kernel()).map(|kernel| Signature {
        name: kernel.name_bytes(),
        types: (0..)
            .zip(kernel.parameters())
            .map(|(index, each)| parameter_type(kernel, index, each.ty().kind()))
            .collect(),
    });
    context.send(Event::Signatures(kernels.collect()));
}

/// The PTX does not show which functions were inlined into a kernel.
pub(super) fn referrers(context: &Context<'_>, module: &Module) {
    if context.settings.lists_referrers {
        let entry = |symbol: Global<'_>| {
            let referrers: FxHashSet<_> = symbol.referrers().collect();
            let referrers = referrers.into_iter().map(|each| each.name_bytes()).collect();
            Referrers { symbol: symbol.name_bytes(), referrers }
        };
        context.send(Event::Referrers(module.symbols().filter(|each| !each.has_llvm_prefix()).map(entry).collect()));
    }
}

fn parameter_type(kernel: Function<'_>, index: usize, kind: TypeKind<'_>) -> ParameterType {
    match kind {
        TypeKind::Integer(bits) => ParameterType::Integer(bits),
        TypeKind::Half => ParameterType::Float(FloatType::Half),
        TypeKind::Bfloat => ParameterType::Float(FloatType::Bfloat),
        TypeKind::Float => ParameterType::Float(FloatType::Float),
        TypeKind::Double => ParameterType::Float(FloatType::Double),
        TypeKind::Pointer(_) if kernel.attributes().byval_type(index).is_none() => ParameterType::Pointer,
        _ => ParameterType::Other,
    }
}

pub(super) fn device(context: &mut Context<'_>, module: &mut Module, header: &Header, task: &Task) -> Result<(), Stop> {
    let wanted = match task {
        Task::Describe => None,
        Task::Outline(wanted) => wanted.as_deref(),
        _ => return Ok(()),
    };
    context.enter(Stage::Describe);
    let facts = read::device(module, &header.stated_layout, wanted, &context.origins);
    if let Some(name) = wanted.filter(|_| facts.wanted.is_none()) {
        return Err(no_such_type(context, name));
    }
    context.send(Event::Device(facts.into()));
    // A fault in a body changes no layout. But an internal kernel's alignments depend on whether its address is taken.
    if *task != Task::Describe && !module.functions().any(|each| each.is_kernel() && each.is_local()) {
        context.origins.forget_instructions();
        module.strip_debug_info();
        module.functions().filter(|each| !each.is_declaration()).for_each(|each| each.make_body_unreachable());
    }
    Ok(())
}

fn no_such_type(context: &Context<'_>, name: &str) -> Stop {
    let bare = |name: &str| name.trim_start_matches('%').trim_start_matches("struct.").to_owned();
    let names = context.origins.index(FileId(0)).type_names().map(|name| bare(&name));
    let help = nearest(&bare(name), names.collect::<std::collections::BTreeSet<_>>()).map_or_else(
        || "a frontend leaves out the types that no code uses".to_owned(),
        |near| format!("did you mean `{near}`?"),
    );
    Error::usage(format!("the module defines no struct `{name}` that has a size")).with_help(help).into()
}

/// A host's module stays under its own triple and data layout.
pub(super) fn host(context: &mut Context<'_>, wanted: Option<&str>) -> Result<(), Stop> {
    let file = FileId(0);
    let (module, has_layout) = load::load_unchanged(context, file)?;
    let name = &context.sources.get(file).name;
    let triple = module.triple();
    if !has_layout || is_nvptx(&triple) {
        let help = "`--host` takes a host's IR, or a triple such as `x86_64-unknown-linux-gnu`, `x86_64-pc-windows-msvc`, \
                    `aarch64-unknown-linux-gnu`, `powerpc64le-unknown-linux-gnu`, `i686-unknown-linux-gnu` or \
                    `armv7-unknown-linux-gnueabihf`";
        return Err(Error::usage(format!("`{name}` names no host")).with_help(help).into());
    }
    context.enter(Stage::Describe);
    context.send(Event::Host(read::host(&module, wanted, &context.origins).into()));
    context.end(Product::default());
    Ok(())
}
