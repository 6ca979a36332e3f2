//! What a linker does: which members of the archives are needed, joining the modules, and dropping what is not wanted.

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use crate::diagnostic::text::{nearest, symbol};
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule};
use crate::ir::Reach;
use crate::llvm::{Definition, Global, Linkage, Module};
use crate::protocol::{Stage, Stop};
use crate::settings::matches;

/// The members of all archives, by what they define. Of two that define a name, the first counts. Their order among
/// the inputs does not matter otherwise.
pub(super) struct Archives {
    offered: FxHashMap<Vec<u8>, FileId>,
    taken: FxHashSet<FileId>,
}

impl Archives {
    /// Also gives the files to start from: those that are no members, and the members with a symbol to keep. If all
    /// inputs are archives, the members with a kernel come too, and failing that all.
    pub(super) fn open(context: &Context<'_>) -> (Self, Vec<FileId>) {
        let has_only_members = context.sources.iter().all(|(_, source)| source.is_member());
        let mut offered = FxHashMap::default();
        let mut first = Vec::new();
        for (file, source) in context.sources.iter() {
            let list = source.is_member().then(|| {
                context.enter(Stage::Parse(file));
                context.session.definitions(source.bytes(), has_only_members)
            });
            // A member that cannot be listed is read, so that its fault is reported.
            let mut is_wanted = list.as_ref().is_none_or(Option::is_none);
            for Definition { name, is_kernel } in list.flatten().unwrap_or_default() {
                let is_new = !offered.contains_key(&name);
                is_wanted |= is_kernel && has_only_members;
                is_wanted |= is_new && context.settings.codegen.is_kept(&String::from_utf8_lossy(&name));
                offered.entry(name).or_insert(file);
            }
            first.extend(is_wanted.then_some(file));
        }
        if first.is_empty() {
            first.extend(context.sources.iter().map(|(file, _)| file));
        }
        (Self { offered, taken: first.iter().copied().collect() }, first)
    }

    /// What these modules define needs no member. Returns the further members that they need.
    pub(super) fn needed_by(&mut self, modules: &[(FileId, Module<'_>)]) -> Vec<FileId> {
        if self.offered.is_empty() {
            return Vec::new();
        }
        let symbols = || modules.iter().flat_map(|(_, module)| module.symbols()).filter(|each| !each.is_local());
        symbols().filter(|&each| !is_undefined(each)).for_each(|each| _ = self.offered.remove(&each.name_bytes()));
        let wanted = symbols().filter(|each| each.is_used() && each.linkage() != Linkage::LLVMExternalWeakLinkage);
        wanted
            .filter_map(|each| self.offered.remove(&each.name_bytes()))
            .filter(|&file| self.taken.insert(file))
            .collect()
    }
}

fn is_undefined(symbol: Global<'_>) -> bool {
    symbol.is_declaration() || symbol.linkage() == Linkage::LLVMAvailableExternallyLinkage
}

/// Links all into the first.
pub(super) fn join<'s>(context: &mut Context<'s>, modules: Vec<(FileId, Module<'s>)>) -> Result<Module<'s>, Stop> {
    let mut strong = FxHashSet::default();
    let mut undefined = FxHashSet::default();
    let is_alone = modules.len() == 1;
    for (file, module) in modules.iter().filter(|_| !is_alone) {
        context.enter(Stage::Link);
        for each in module.symbols() {
            if each.is_strong_definition() && !strong.insert(each.name_bytes()) {
                context.report([defined_again(context, each, *file)]);
            }
            match is_undefined(each) {
                true => _ = undefined.insert(each.name_bytes()),
                false => context.origins.add_definition(each.name_bytes(), *file),
            }
        }
    }
    context.stop_on_error()?;

    let mut modules = modules.into_iter().map(|(_, module)| module);
    let mut linked = modules.next().expect("there is an input");
    let mut made_weak = FxHashMap::default();
    let others: Vec<_> = modules.collect();
    // LLVM's linker drops a `linkonce` definition that no module before it uses.
    for each in others.iter().flat_map(Module::symbols) {
        let weak = match each.linkage() {
            Linkage::LLVMLinkOnceODRLinkage => Linkage::LLVMWeakODRLinkage,
            Linkage::LLVMLinkOnceAnyLinkage => Linkage::LLVMWeakAnyLinkage,
            _ => continue,
        };
        if undefined.contains(&each.name_bytes()) || context.settings.codegen.is_kept(&each.name()) {
            made_weak.insert(each.name_bytes(), (weak, each.linkage()));
            each.set_linkage(weak);
        }
    }
    linked.link(others);
    context.report_remarks(Rule::LinkConflict)?;
    for each in linked.symbols().filter(|_| !made_weak.is_empty()) {
        let original = made_weak.get(&each.name_bytes()).filter(|(weak, _)| *weak == each.linkage());
        original.inspect(|(_, own)| each.set_linkage(*own));
    }
    Ok(linked)
}

/// LLVM's linker stops at the first of these, and names neither file.
fn defined_again(context: &Context<'_>, again: Global<'_>, file: FileId) -> Diagnostic {
    let name = again.name_bytes();
    let origins = &context.origins;
    let message = format!("{} is defined again in {}", symbol(&again.name()), context.sources.get(file).name);
    let first = origins.symbol_named(&name).filter(|first| first.file != file);
    let mut finding = Diagnostic::error(Rule::LinkConflict, message)
        .with_symbol(again.name())
        .at(origins.in_file(file, |index| Some(index.symbol(&name)?.0)))
        .with_label(first, "first defined here")
        .with_help("keep one definition, or make the others `internal` or `weak`");
    let input = origins.input_of(&name).filter(|_| first.is_none());
    finding.notes.extend(input.map(|input| format!("first defined in {}", input.name)));
    finding
}

/// Under `--kernels-only`. The device functions that stay become internal, so that the optimiser can drop those that
/// it inlines. So do hidden variables; the host may look for the others.
pub(super) fn keep_only_kernels(context: &Context<'_>, module: &mut Module) {
    let codegen = &context.settings.codegen;
    let Some(patterns) = &codegen.roots else { return };
    context.enter(Stage::Link);
    let defined = || module.symbols().filter(|each| !each.is_declaration());
    for pattern in patterns.iter().filter(|pattern| !defined().any(|each| matches(pattern, &each.name()))) {
        let finding =
            Diagnostic::warning(Rule::MissingRoot, format!("no input defines `{pattern}`, which is to be kept"))
                .with_fact(Fact::Subject, pattern);
        let near = nearest(pattern, defined().map(|each| each.name()));
        context.report([near
            .into_iter()
            .fold(finding, |finding, near| finding.with_help(format!("did you mean `{near}`?")))]);
    }
    let is_root = |each: &Global<'_>| {
        each.as_function().is_some_and(|function| function.is_kernel())
            || each.has_llvm_prefix()
            || codegen.is_kept(&each.name())
    };
    let reach = Reach::from(module, [defined().filter(is_root).collect()]);
    let is_unreachable: Vec<_> = module.symbols().map(|each| !reach.has(each)).collect();
    if is_unreachable.iter().all(|&each| each) && patterns.is_empty() {
        let finding = Diagnostic::warning(Rule::MissingRoot, "there is no kernel, so nothing is kept");
        context.report([finding.with_help("name what is wanted with `--keep`")]);
    }
    for each in defined().filter(|each| !each.is_local() && !each.has_llvm_prefix()) {
        let is_listed = || each.referrers().any(|referrer| referrer.has_llvm_prefix());
        let is_for_host = each.is_variable() && !each.is_hidden();
        let may_be_replaced = codegen.relocatable && !each.is_strong_definition();
        match each.linkage() {
            Linkage::LLVMLinkOnceODRLinkage if is_root(&each) => each.set_linkage(Linkage::LLVMWeakODRLinkage),
            Linkage::LLVMLinkOnceAnyLinkage if is_root(&each) => each.set_linkage(Linkage::LLVMWeakAnyLinkage),
            _ if is_root(&each) || is_for_host || is_undefined(each) || may_be_replaced || is_listed() => {}
            _ => each.make_internal(),
        }
    }
    drop(reach);
    module.delete_symbols(|position| is_unreachable[position]);
    module.strip_dead_debug_info();
}
