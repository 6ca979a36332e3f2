//! Reading, verifying and linking the inputs.

use super::context::Context;
use super::parse::parse;
use super::protocol::{Stage, Stop};
use super::target::{Header, Stated};
use super::verify::verify;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, FileId, Rule};
use crate::lint;
use crate::llvm::{Layout, Module};

/// The inputs as one valid module, under the backend's triple and data layout, which the first input decides.
pub(super) fn load<'s>(context: &mut Context<'s>) -> Result<(Module<'s>, Header), Stop> {
    let mut header = None;
    let mut modules = Vec::new();
    for (file, _) in context.sources.iter() {
        // A fault in one input does not hide those in the next.
        modules.extend(read(context, file, &mut header).ok().map(|module| (file, module)));
    }
    context.stop_on_error()?;

    let mut modules = modules.into_iter();
    let (_, mut linked) = modules.next().expect("there is an input, and each was read");
    for (file, module) in modules {
        context.enter(Stage::Link);
        context.report(doubly_defined(context, &linked, &module, file));
        context.stop_on_error()?;
        linked.link(module);
        context.report_remarks(Rule::LinkConflict)?;
    }
    if !context.settings.codegen.keeps_debug_info {
        linked.strip_debug_info();
    }
    Ok((linked, header.expect("reading a module decides the header")))
}

fn read<'s>(context: &mut Context<'s>, file: FileId, header: &mut Option<Header>) -> Result<Module<'s>, Stop> {
    let (source, mut stated) = (context.sources.get(file), Stated::default());
    let mut choose = |context: &Context<'_>, triple: &str, layout: &str| {
        stated = Stated { triple: triple.to_owned(), layout: layout.to_owned() };
        header.get_or_insert_with(|| Header::choose(context, &stated)).layout.clone()
    };
    let mut module = parse(context, file, &mut choose)?;
    let header = header.get_or_insert_with(|| Header::choose(context, &stated));
    header.admit(context, file, &stated)?;
    module.set_triple(&header.triple);

    verify(context, &mut module, file)?;
    header.stated_layout.clone_from(&stated.layout);
    context.lint(lint::data_layout::check(&module, file, &stated.layout, &header.layout, &context.origins));
    if module.functions().next().is_none() && module.variables().next().is_none() && !module.has_assembly() {
        let warning =
            Diagnostic::warning(Rule::EmptyModule, format!("{} holds no function and no variable", source.name));
        context.report([warning.with_help("check that the frontend ran to its end")]);
    }
    Ok(module)
}

/// Reads an input under its own data layout, or that of its triple. Also gives whether it has either.
pub(super) fn as_it_is<'s>(context: &mut Context<'s>, file: FileId) -> Result<(Module<'s>, bool), Stop> {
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

/// LLVM's linker stops at the first of these, and names neither file.
fn doubly_defined(context: &Context<'_>, linked: &Module, next: &Module, file: FileId) -> Vec<Diagnostic> {
    let strong: rustc_hash::FxHashSet<_> =
        linked.symbols().filter(|each| each.is_strong_definition()).map(|each| each.name_bytes()).collect();
    next.symbols()
        .filter(|each| each.is_strong_definition() && strong.contains(&each.name_bytes()))
        .map(|each| {
            let name = each.name_bytes();
            let message = format!("{} is defined again in {}", symbol(&each.name()), context.sources.get(file).name);
            let again = context.origins.in_file(file, |index| Some(index.symbol(&name)?.0));
            Diagnostic::error(Rule::LinkConflict, message)
                .at(again)
                .with_label(
                    context.origins.symbol_named(&name).filter(|first| first.file != file),
                    "first defined here",
                )
                .with_help("keep one definition, or make the others `internal` or `weak`")
        })
        .collect()
}
