//! Linking the functions of `rewrite/runtime.ll` that the rewrites have called for.

use super::context::Context;
use super::target::Header;
use crate::diagnostic::Rule;
use crate::llvm::Module;
use crate::protocol::Stop;
use crate::rewrite::{RUNTIME, RUNTIME_PREFIX};

pub(super) fn link<'s>(context: &Context<'s>, module: &mut Module<'s>, header: &Header) -> Result<(), Stop> {
    if !module.functions().any(|each| each.is_declaration() && each.name().starts_with(RUNTIME_PREFIX)) {
        return Ok(());
    }
    let parsed = context.session.parse_text("runtime", RUNTIME.as_bytes(), &mut |_, _| header.layout.clone());
    let (library, _) = parsed.expect("the runtime is valid IR");
    library.set_triple(&header.triple);
    module.link_library(library);
    context.report_remarks(Rule::LinkConflict)
}
