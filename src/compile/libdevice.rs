//! Linking the functions of libdevice that a module calls, and no others.

use super::context::Context;
use super::target::Header;
use crate::diagnostic::Rule;
use crate::error::Error;
use crate::llvm::{Global, Module};
use crate::protocol::{Stage, Stop};
use crate::toolchain::Libdevice;

pub(super) fn link<'s>(context: &Context<'s>, module: &mut Module<'s>, header: &Header) -> Result<(), Stop> {
    let is_libdevice_function = |each: &Global<'_>| each.is_declaration() && each.name().starts_with("__nv_");
    let Some(needed) =
        module.functions().find(|each| is_libdevice_function(each) && each.is_used()).map(|each| each.name())
    else {
        return Ok(());
    };
    let codegen = &context.settings.codegen;
    let Some(libdevice) = Libdevice::search(codegen.libdevice.as_ref(), &codegen.libdevice_beside)? else {
        return Err(Error::NoLibdevice { needed }.into());
    };
    let path = libdevice.path();
    context.chose(format_args!("libdevice at {}, for `{needed}`", path.display()), libdevice.origin());
    context.enter(Stage::Libdevice);
    // The linker would bring in a function that is merely declared.
    let is_unused: Vec<_> = module.symbols().map(|each| is_libdevice_function(&each) && !each.is_used()).collect();
    module.delete_symbols(|position| is_unused[position]);
    // It is read under our layout, since its own lacks `i128:128`.
    let library = context.session.open_library(path, &header.layout);
    let library = library.map_err(|reason| Error::Libdevice { path: path.to_owned(), reason })?;
    library.set_triple(&header.triple);
    module.link_library(library);
    context.report_remarks(Rule::LinkConflict)
}
