//! Working out the triple, the pointer widths, the GPU and the PTX version.

use super::context::Context;
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule};
use crate::llvm::{Layout, Machine, Module, Opcode};
use crate::protocol::{Stop, Target};
use crate::release::LLVM_RELEASE;
use crate::settings::{Codegen, OptLevel};
use crate::target::{Gpu, PtxVersion, architecture, is_nvptx, space};

/// The two `target` lines of a module; empty where it has none.
#[derive(Default)]
pub(super) struct Stated {
    pub(super) triple: String,
    pub(super) layout: String,
}

/// The triple and data layout of the whole job.
pub(super) struct Header {
    pub(super) triple: String,
    pub(super) layout: String,
    pub(super) has_short_pointers: bool,
    /// The data layout that the last input states.
    pub(super) stated_layout: String,
}

impl Header {
    pub(super) fn choose(context: &Context<'_>, stated: &Stated) -> Self {
        let layout = Layout::parse(&stated.layout).ok();
        let is_narrow = |space| layout.as_ref().is_some_and(|layout| layout.pointer_bits(space) == 32);
        let own = is_nvptx(&stated.triple).then_some(stated.triple.as_str());
        let (triple, why) = match (context.settings.codegen.triple.as_deref(), own) {
            (Some(given), _) if given.contains('-') => (given.to_owned(), "given as an option"),
            (Some(given), own) => {
                let rest = own.map_or("-nvidia-cuda", |own| &own[architecture(own).len()..]);
                (format!("{given}{rest}"), "its architecture was given as an option")
            }
            (None, Some(own)) => (own.to_owned(), "the module's own"),
            (None, None) if is_narrow(0) => {
                ("nvptx-nvidia-cuda".to_owned(), "the module has none, and its data layout has 32-bit pointers")
            }
            (None, None) => ("nvptx64-nvidia-cuda".to_owned(), "the module has none"),
        };
        context.chose(format_args!("triple {triple}"), why);

        let has_short_pointers = architecture(&triple) != "nvptx" && is_narrow(space::SHARED) && !is_narrow(0);
        if architecture(&triple) == "nvptx" {
            context.chose("32-bit pointers", "the triple has them");
        } else if has_short_pointers {
            context.chose(
                "64-bit pointers, but 32-bit ones to shared, constant and local memory",
                "the module's data layout asks for them",
            );
        } else {
            context.chose("64-bit pointers", "the triple has them");
        }
        let layout = Machine::layout_text(&triple, has_short_pointers);
        Self { triple, layout, has_short_pointers, stated_layout: String::new() }
    }

    pub(super) fn machine(&self, codegen: &Codegen, target: Target) -> Machine {
        // Without a level the backend works as llc's does by default.
        let level = codegen.opt_level.unwrap_or(OptLevel::O2) as u8;
        Machine::new(&self.triple, target.gpu, target.version, level, codegen.fmad)
    }

    /// Refuses an input that is for another machine, unless the user has overridden its triple.
    pub(super) fn check_triple(&self, context: &Context<'_>, file: FileId, stated: &Stated) -> Result<(), Stop> {
        let own = architecture(&stated.triple);
        if context.settings.codegen.triple.is_some() || ["", "unknown", architecture(&self.triple)].contains(&own) {
            return Ok(());
        }
        let name = &context.sources.get(file).name;
        let triple = &stated.triple;
        let error = if is_nvptx(triple) {
            Diagnostic::error(
                Rule::LinkConflict,
                format!("{name} is for `{triple}`, and the first input for `{}`", self.triple),
            )
            .with_help("compile every input for the same pointer width")
        } else {
            Diagnostic::error(Rule::ForeignTriple, format!("{name} is for `{triple}`, which is not an NVIDIA GPU"))
                .with_help(
                    "have the frontend compile for `nvptx64-nvidia-cuda` (for CUDA, pass clang `--cuda-device-only`); \
                 if nothing in the module depends on its target, `-mtriple=nvptx64-nvidia-cuda` overrides it",
                )
        };
        Err(context.reject(
            error.with_fact(Fact::Subject, triple).at(context.origins.in_file(file, |index| index.triple.clone())),
        ))
    }
}

/// Each distinct value that the defined functions give an attribute.
fn attribute_values(module: &Module, key: &str) -> std::collections::BTreeSet<String> {
    module.functions().filter(|each| !each.is_declaration()).filter_map(|each| each.string_attribute(key)).collect()
}

pub(super) fn gpu(context: &Context<'_>, module: &Module) -> Result<Gpu, Stop> {
    if let Some(gpu) = context.settings.codegen.arch {
        context.chose(format_args!("GPU {gpu}"), "given as an option");
        return Ok(gpu);
    }
    let mut named = Vec::new();
    for name in attribute_values(module, "target-cpu").iter().filter(|name| !["", "generic"].contains(&name.as_str())) {
        let (message, advice) = match name.parse::<Gpu>() {
            Ok(gpu) if gpu.is_in_llvm() => {
                named.push(gpu);
                continue;
            }
            Ok(gpu) => (
                format!("LLVM {LLVM_RELEASE} has no code generator for `{gpu}`"),
                "an older GPU's code runs on it".to_owned(),
            ),
            Err(unknown) => (format!("unknown GPU `{name}` in `target-cpu`"), unknown.advice),
        };
        let error = Diagnostic::error(Rule::UnknownGpu, message)
            .with_fact(Fact::Subject, name)
            .at(context.origins.in_any_file(|index| index.target_cpu(name)));
        context.report([context
            .origins
            .name_inputs(error.with_note(advice).with_help("`--arch` overrides the module's GPU"))]);
    }
    context.stop_on_error()?;
    let why = match named.len() {
        0 => "the default, since the module names none",
        1 => "the module's `target-cpu`",
        _ => "the highest `target-cpu` in the module",
    };
    let gpu = named.into_iter().max().unwrap_or(Gpu::DEFAULT);
    context.chose(format_args!("GPU {gpu}"), why);
    Ok(gpu)
}

/// The version that the options, the module's attributes and the GPU ask for.
pub(super) struct StatedVersion {
    version: PtxVersion,
    reason: String,
}

pub(super) fn stated_version(context: &Context<'_>, module: &Module, gpu: Gpu) -> Result<StatedVersion, Stop> {
    if let Some(version) = context.settings.codegen.ptx_version {
        Target { gpu, version }.check()?;
        return Ok(StatedVersion { version, reason: "given as an option".to_owned() });
    }
    let features = attribute_values(module, "target-features");
    let own = features
        .iter()
        .flat_map(|list| list.split(','))
        .filter_map(|each| PtxVersion::from_feature(each.strip_prefix('+')?));
    let (version, reason) = match own.max().filter(|&own| own >= gpu.lowest_version_in_llvm()) {
        Some(own) if own.is_in_llvm() => (own, "the module's `target-features`".to_owned()),
        Some(own) => {
            let nearest = PtxVersion::all().rfind(|&each| each < own && each.is_in_llvm()).unwrap_or(own);
            (nearest, format!("the nearest that LLVM {LLVM_RELEASE} has to the module's {own}"))
        }
        None => (gpu.lowest_version_in_llvm(), format!("the lowest for {gpu}")),
    };
    Ok(StatedVersion { version, reason })
}

/// The version to write. `retry` is one that the caller wants tried, since a lower one has failed.
pub(super) fn version(
    context: &Context<'_>,
    module: &Module,
    stated: StatedVersion,
    retry: Option<PtxVersion>,
) -> PtxVersion {
    let (version, why) = match (retry, common_need(module)) {
        (Some(version), _) => (version, "the lowest under which the module compiles".to_owned()),
        (None, Some((version, what))) if version > stated.version && context.settings.codegen.ptx_version.is_none() => {
            (version, format!("the lowest that has {what}"))
        }
        _ => (stated.version, stated.reason),
    };
    context.chose(format_args!("PTX {version}"), why);
    version
}

/// The highest version that the module plainly needs. Knowing the common needs spares a search.
fn common_need(module: &Module) -> Option<(PtxVersion, &'static str)> {
    let uses_warp_sync = module.functions().filter(|each| each.is_declaration() && each.is_used()).any(|each| {
        let name = each.name();
        name.starts_with("llvm.nvvm.shfl.sync.") || (name.starts_with("llvm.nvvm.vote.") && name.ends_with(".sync"))
    });
    let has_dynamic_alloca = module.functions().flat_map(|function| function.instructions()).any(|instruction| {
        instruction.opcode() == Opcode::LLVMAlloca
            && instruction.operand(0).as_integer().is_none()
            && instruction.is_used()
    });
    [
        (has_dynamic_alloca, PtxVersion::new(7, 3), "dynamic `alloca`"),
        (module.has_debug_sections(), PtxVersion::new(7, 0), "labels in debug sections"),
        (uses_warp_sync, PtxVersion::new(6, 0), "`shfl.sync` and `vote.sync`"),
    ]
    .into_iter()
    .find_map(|(needed, version, what)| needed.then_some((version, what)))
}
