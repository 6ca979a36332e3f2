//! Reading, verifying and linking the inputs.

use super::context::Context;
use super::link::{self, Archives};
use super::parse::parse;
use super::target::{Header, Stated};
use super::verify::verify;
use crate::diagnostic::{Diagnostic, FileId, Rule, Severity};
use crate::lint;
use crate::llvm::{Layout, Module};
use crate::protocol::Stop;
use crate::rewrite::relaxed;

/// The inputs as one valid module, under the backend's triple and data layout, which the first input decides.
pub(super) fn load<'s>(context: &mut Context<'s>) -> Result<(Module<'s>, Header), Stop> {
    let (mut archives, mut wanted) = Archives::open(context);
    let mut header = None;
    let mut modules = Vec::new();
    while !wanted.is_empty() {
        // A fault in one input does not hide those in the next.
        let mut read = |file| read(context, file, &mut header).ok().map(|module| (file, module));
        let new: Vec<_> = wanted.into_iter().filter_map(&mut read).collect();
        wanted = archives.needed_by(&new);
        modules.extend(new);
    }
    context.stop_on_error()?;

    let mut linked = link::join(context, modules)?;
    link::keep_only_kernels(context, &mut linked);
    linked.apply_llc_options();
    if context.settings.codegen.relaxed_atomics {
        relaxed::cuda_atomics(&linked);
    }
    if !context.settings.codegen.keeps_debug_info {
        linked.strip_debug_info();
    }
    Ok((linked, header.expect("reading a module decides the header")))
}

fn read<'s>(context: &mut Context<'s>, file: FileId, header: &mut Option<Header>) -> Result<Module<'s>, Stop> {
    let source = context.sources.get(file);
    let mut stated = Stated::default();
    let mut choose = |context: &Context<'_>, triple: &str, layout: &str| {
        stated = Stated { triple: triple.to_owned(), layout: layout.to_owned() };
        header.get_or_insert_with(|| Header::choose(context, &stated)).layout.clone()
    };
    let mut module = parse(context, file, &mut choose)?;
    let header = header.get_or_insert_with(|| Header::choose(context, &stated));
    header.check_triple(context, file, &stated)?;
    module.set_triple(&header.triple);

    verify(context, &mut module, file)?;
    header.stated_layout.clone_from(&stated.layout);
    let mut misplaced = lint::data_layout::check(&module, file, &stated.layout, &header.layout, &context.origins);
    // `ptxgen abi` is to show just that, so it goes on.
    misplaced.iter_mut().filter(|_| context.is_outline).for_each(|finding| finding.severity = Severity::Warning);
    context.lint(misplaced);
    let is_empty = module.functions().next().is_none() && module.variables().next().is_none();
    if is_empty && !module.has_assembly() && !source.is_member() {
        let warning =
            Diagnostic::warning(Rule::EmptyModule, format!("{} holds no function and no variable", source.name));
        context.report([warning.with_help("check that the frontend ran to its end")]);
    }
    Ok(module)
}

/// Reads an input under its own data layout, or that of its triple. Also gives whether it has either.
pub(super) fn load_unchanged<'s>(context: &mut Context<'s>, file: FileId) -> Result<(Module<'s>, bool), Stop> {
    let mut found = None;
    let mut choose = |_: &Context<'_>, triple: &str, layout: &str| {
        let own = Some(layout.to_owned()).filter(|layout| !layout.is_empty() && Layout::parse(layout).is_ok());
        found = own.or_else(|| Layout::default_for(triple));
        found.clone().unwrap_or_default()
    };
    let mut module = parse(context, file, &mut choose)?;
    verify(context, &mut module, file)?;
    context.stop_on_error().map(|()| (module, found.is_some()))
}
