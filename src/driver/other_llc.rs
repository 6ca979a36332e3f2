//! A compilation by another llc. It gets the module as the user gave it: no upgrade, no lint and no rewrite.

use super::outcome::Outcome;
use super::{Driver, crash};
use crate::diagnostic::text::as_message;
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule, Source, Sources, Span};
use crate::dialect::Index;
use crate::dialect::lexer::tokens;
use crate::error::Error;
use crate::files::is_bitcode;
use crate::protocol::{Stage, Task};
use crate::ptx;
use crate::settings::{Codegen, Emit, Rules, Settings};
use crate::sys::process::End;
use crate::sys::tool::Finished;
use crate::target::{Gpu, PtxVersion, is_nvptx};
use crate::toolchain::Llc;

/// The flags that make llc compile for what ptxgen would, unless the module leaves that to the user.
pub(crate) fn arguments(release: u32, text: &[u8], codegen: &Codegen) -> Vec<String> {
    let index = if is_bitcode(text) { Index::default() } else { Index::new(text) };
    let own =
        index.triple.clone().is_some_and(|range| is_nvptx(String::from_utf8_lossy(&text[range]).trim_matches('"')));
    let triple = match &codegen.triple {
        Some(triple) if !triple.contains('-') => Some(format!("-march={triple}")),
        Some(triple) => Some(format!("-mtriple={triple}")),
        None => (!own && !is_bitcode(text)).then(|| "-mtriple=nvptx64-nvidia-cuda".to_owned()),
    };
    let gpu = codegen.arch.or(index.target_cpus().filter_map(|name| name.parse().ok()).max()).unwrap_or(Gpu::DEFAULT);
    // Release 14 reads `ptr` only when it is told to.
    let is_opaque = release == 14 && tokens(text).any(|token| token.text == b"ptr");
    let flags = [
        triple,
        Some(format!("-mcpu={gpu}")),
        codegen.ptx_version.map(|version| format!("-mattr=+{}", version.feature())),
        codegen.opt_level.map(|level| format!("-O{}", level as u8)),
        codegen.fmad.map(|is_on| format!("-fp-contract={}", if is_on { "fast" } else { "off" })),
        is_opaque.then(|| "-opaque-pointers".to_owned()),
    ];
    flags.into_iter().flatten().chain(codegen.llvm_arguments.iter().cloned()).collect()
}

/// The options, with the module's own GPU and PTX version where they name none. llc takes neither from the functions'
/// attributes. The version is the nearest that this llc has.
fn with_own_target(driver: &Driver, llc: &Llc, sources: &Sources) -> Result<Codegen, Error> {
    let mut codegen = driver.settings.codegen.clone();
    let bytes = sources.get(FileId(0)).bytes();
    let printed = is_bitcode(bytes).then(|| driver.attempt(&driver.request(sources, Task::Upgrade))).transpose();
    let printed = printed.ok().flatten().and_then(|attempt| attempt.product);
    let index = Index::new(printed.as_ref().map_or(bytes, |product| &product.text));
    codegen.arch = codegen.arch.or(index.target_cpus().filter_map(|name| name.parse().ok()).max());
    let own = index.target_features().filter_map(|each| PtxVersion::from_feature(each.strip_prefix('+')?)).max();
    let lowest = codegen.arch.unwrap_or(Gpu::DEFAULT).lowest_version_in_llvm();
    if let Some(own) = own.filter(|_| codegen.ptx_version.is_none()) {
        codegen.ptx_version = llc.ptx_versions()?.into_iter().filter(|each| (lowest..=own).contains(each)).max();
    }
    Ok(codegen)
}

pub(super) fn compile(driver: &Driver, llc: &Llc, mut sources: Sources, task: &Task) -> Result<Outcome, Error> {
    let Settings { codegen, rules, limits, .. } = &driver.settings;
    if let Task::Outline(_) = task {
        let failure = Error::usage("layouts need the built-in backend");
        return Err(failure.with_help("write the PTX with `--llc`, and name that"));
    }
    if sources.next_file() != FileId(1) || codegen.emit == Emit::LlvmIr {
        return Err(Error::usage("another llc takes one input, and writes no IR").with_help("leave `--llc` out"));
    }
    if codegen.relaxed_atomics || codegen.debug_info.is_some() || codegen.roots.is_some() {
        let help = "leave out `--relaxed-atomics`, `--debug-info`, `--kernels-only` and `--keep`, or apply them first with `--emit llvm-ir`";
        return Err(Error::usage("another llc gets the module as it is").with_help(help));
    }
    let source = sources.get(FileId(0));
    let arguments = arguments(llc.release[0], source.bytes(), &with_own_target(driver, llc, &sources)?);
    let compiled = llc.run(&arguments, source.bytes(), limits.allowance(sources.bytes()))?;
    let choice = format!("{} at {}", llc.name(), llc.path.display());
    let mut diagnostics = Vec::from_iter(rules.choice(choice, format_args!("with `{}`", arguments.join(" "))));
    if compiled.end != End::Status(0) {
        diagnostics.push(failure(llc, &compiled, &sources, rules)?);
        return Ok(Outcome::new(None, diagnostics, sources));
    }
    // It says so of a GPU that it does not know, and goes on with its oldest.
    let mut remarks: Vec<_> = compiled.printed.lines().filter(|line| !line.trim().is_empty()).collect();
    remarks.dedup();
    diagnostics.extend(remarks.first().map(|line| {
        Diagnostic::warning(Rule::LlvmMessage, format!("{} says: {line}", llc.name()))
            .with_fact(Fact::ToolMessage, line)
    }));

    let text = String::from_utf8_lossy(&compiled.output).into_owned();
    let validation = ptx::validate(&text, sources.next_file(), &driver.criteria(None));
    diagnostics.extend(validation.diagnostics);
    let file = sources.add(Source::generated(format!("<PTX of {} by {}>", source.name, llc.name()), text));
    let gpu = codegen.arch.or(validation.target).unwrap_or(Gpu::DEFAULT);
    let assembly = driver.assemble(file, sources.get(file), gpu, &mut diagnostics)?;
    let output = if codegen.emit == Emit::Cubin { assembly.cubin } else { Some(compiled.output) };
    Ok(Outcome::new(output, diagnostics, sources).measured(gpu, validation.resources, assembly.usage))
}

fn failure(llc: &Llc, compiled: &Finished, sources: &Sources, rules: &Rules) -> Result<Diagnostic, Error> {
    let source = sources.get(FileId(0));
    let printed = &compiled.printed;
    let name = llc.name();
    let said = printed.lines().find_map(|line| line.rsplit_once("error: "));
    let first = printed.lines().next().unwrap_or("");
    if first.contains("Unknown command line argument") {
        return Err(Error::usage(format!("{name} refuses an option: {first}")));
    }
    let is_fatal = compiled.end != End::Status(1) || printed.contains("LLVM ERROR");
    let finding = match said.map(|(place, reason)| (place.split_once("<stdin>:").map(|(_, place)| place), reason)) {
        Some((Some(place), reason)) if !is_fatal && !reason.contains("verified") && !reason.contains("is broken") => {
            let line = place
                .split(':')
                .next()
                .and_then(|line| source.trimmed_line(line.parse::<usize>().ok()?.checked_sub(1)?));
            let rule = if is_bitcode(source.bytes()) { Rule::InvalidBitcode } else { Rule::IrSyntax };
            Diagnostic::error(rule, format!("{name} cannot read {}: {}", source.name, as_message(reason)))
                .at(line.map(|range| Span::new(FileId(0), range)))
                .with_help("another llc gets the module as it is, so write it in the syntax of that release")
        }
        Some((_, reason)) if !is_fatal && printed.contains("input module") => {
            Diagnostic::error(Rule::InvalidIr, format!("{name} refuses {}: {}", source.name, as_message(reason)))
                .with_note(first)
        }
        Some((_, reason)) if !is_fatal => {
            Diagnostic::error(Rule::LlvmMessage, format!("{name} says: {}", as_message(reason)))
        }
        _ => {
            let finding = crash::diagnose(&name, compiled.end, Stage::Emit, printed, sources, rules)?;
            return Ok(match printed.lines().find_map(|line| line.split_once("Assertion ")) {
                Some((_, assertion)) => finding.with_llvm_reason(assertion),
                None => finding,
            });
        }
    };
    Ok(finding.with_fact(Fact::ToolMessage, as_message(said.map_or(first, |(_, reason)| reason))))
}
