//! From an input's bytes to a module. Text is upgraded only once LLVM has refused it, or if LLVM would misread it.

use super::context::Context;
use crate::diagnostic::text::as_message;
use crate::diagnostic::{Diagnostic, Fact, FileId, Rule, Severity, Source, Span};
use crate::dialect;
use crate::dialect::lexer::{Kind, tokens};
use crate::dialect::upgrade::{DEBUG_INFO, Upgraded, may_be_misread, upgrade};
use crate::files::is_bitcode;
use crate::llvm::{Module, Positions, bitcode_producer};
use crate::protocol::{Stage, Stop};
use crate::release::LLVM_RELEASE;
use crate::rewrite::{relaxed, retired};

/// Given the triple and the data layout that an input states, it answers with the layout to read it under.
type Choose<'c> = &'c mut dyn FnMut(&Context<'_>, &str, &str) -> String;

/// What the backend that NVPTX replaced in LLVM 3.2 called its machines.
fn current_triple(triple: &str) -> Option<&'static str> {
    match triple.split('-').next() {
        Some("ptx32") => Some("nvptx-nvidia-cuda"),
        Some("ptx64") => Some("nvptx64-nvidia-cuda"),
        _ => None,
    }
}

pub(super) fn parse<'s>(context: &mut Context<'s>, file: FileId, choose: Choose<'_>) -> Result<Module<'s>, Stop> {
    context.enter(Stage::Parse(file));
    let source = context.sources.get(file);
    let mut choose = |context: &Context<'_>, triple: &str, layout: &str| {
        choose(context, current_triple(triple).unwrap_or(triple), layout)
    };
    let module = if is_bitcode(source.bytes()) {
        bitcode(context, source, &mut choose)?
    } else {
        text(context, file, &mut choose)?
    };
    let mut changes = Vec::new();
    if let Some(triple) = current_triple(&module.triple()) {
        let mut finding =
            Diagnostic::error(Rule::UpgradedIr, format!("the triple `{}` is now `{triple}`", module.triple()))
                .with_kind("triple");
        if module.variables().any(|each| each.address_space() != 0) {
            finding =
                finding.with_note("its address spaces are taken to be NVPTX's: 1 is global, 3 shared and 4 constant");
        }
        changes.push(finding.at(context.origins.in_file(file, |index| index.triple.clone())));
        module.set_triple(triple);
    }
    relaxed::nvvm_atomics(&module, &context.origins, file);
    changes.extend(retired::intrinsics(&module, &context.origins));
    changes.extend(retired::unrounded_mad(&module, &context.origins));
    announce(context, changes);
    Ok(module)
}

/// Under `--strict` an upgrade is an error, as any rewrite is. Otherwise what is given as an error is a note.
fn announce(context: &Context<'_>, changes: Vec<Diagnostic>) {
    context.lint(changes.into_iter().map(|finding| {
        match (context.settings.rules.strict, finding.severity) {
            (true, _) => Diagnostic { severity: Severity::Error, ..finding }
                .with_help(format!("`ptxgen upgrade` writes it as LLVM {LLVM_RELEASE} text")),
            (_, Severity::Error) => Diagnostic { severity: Severity::Note, ..finding },
            _ => finding,
        }
    }));
}

fn bitcode<'s>(context: &Context<'s>, source: &Source, choose: Choose<'_>) -> Result<Module<'s>, Stop> {
    let name = &source.name;
    let producer = bitcode_producer(source.bytes());
    let major = producer.strip_prefix("LLVM").and_then(|release| release.split('.').next()?.parse::<u32>().ok());
    let newer = major.filter(|&major| major > LLVM_RELEASE);
    let convert_help = |major| {
        format!(
            "have the frontend write text, or convert it with the `llvm-dis` of LLVM {major}; ptxgen reads newer text"
        )
    };
    let read =
        context.session.parse_bitcode(name, source.bytes(), &mut |triple, layout| choose(context, triple, layout));
    let module = read.map_err(|reason| {
        let from = if producer.is_empty() { String::new() } else { format!(", which `{producer}` wrote") };
        let reason = as_message(reason.split(" (Producer:").next().unwrap_or(&reason));
        let help = newer
            .map_or_else(|| "check that the file is whole, or have the frontend write text".to_owned(), convert_help);
        context.reject(
            Diagnostic::error(Rule::InvalidBitcode, format!("cannot read the bitcode in {name}{from}: {reason}"))
                .with_fact(Fact::ToolMessage, reason)
                .with_help(help),
        )
    })?;
    let warning = || {
        Diagnostic::warning(
            Rule::InvalidBitcode,
            format!("{name} is from `{producer}`, and LLVM {LLVM_RELEASE} may have misread it"),
        )
    };
    context.report(newer.map(|major| warning().with_help(convert_help(major))));
    Ok(module)
}

fn text<'s>(context: &mut Context<'s>, file: FileId, choose: Choose<'_>) -> Result<Module<'s>, Stop> {
    let source = context.sources.get(file);
    dialect::check_nesting(source.bytes(), file).map_err(|error| context.reject(*error))?;
    let changed =
        |drops_debug_info| Some(upgrade(source.bytes(), drops_debug_info)).filter(|each| !each.changes.is_empty());
    let mut upgraded = may_be_misread(source.bytes()).then(|| changed(false)).flatten();
    let mut parsed = attempt(context, file, upgraded.as_ref(), choose)?;
    if parsed.is_err() && upgraded.is_none() {
        upgraded = changed(false);
        if upgraded.is_some() {
            parsed = attempt(context, file, upgraded.as_ref(), choose)?;
        }
    }
    if parsed.as_ref().is_err_and(|(offset, _)| is_in_debug_info(source, *offset)) {
        upgraded = changed(true);
        parsed = attempt(context, file, upgraded.as_ref(), choose)?;
    }
    let (module, positions) =
        parsed.map_err(|(offset, reason)| {
            let mut error = syntax_error(file, source, offset, &reason);
            error.notes.extend(upgraded.as_ref().map(|_| {
                "the text is for another release of LLVM, and ptxgen cannot upgrade this construct".to_owned()
            }));
            context.reject(error)
        })?;
    upgraded.as_ref().inspect(|upgraded| announce(context, findings(source, file, upgraded)));
    context.origins.add_positions(file, positions, upgraded);
    Ok(module)
}

/// A syntax error comes with its offset in the user's text.
type Parsed<'s> = Result<(Module<'s>, Positions), (usize, String)>;

fn attempt<'s>(
    context: &Context<'s>,
    file: FileId,
    upgraded: Option<&Upgraded>,
    choose: Choose<'_>,
) -> Result<Parsed<'s>, Stop> {
    let source = context.sources.get(file);
    let text = upgraded.map_or(source.bytes(), |upgraded| &upgraded.text);
    let original = |range: std::ops::Range<usize>| upgraded.map_or(range.clone(), |upgraded| upgraded.original(range));
    let faults = dialect::check_annotations(text, file);
    if !faults.is_empty() {
        context.report(faults.into_iter().map(|each| {
            let span = each.span.map(|span| Span::new(file, original(span.range())));
            each.at(span)
        }));
        return Err(Stop::Rejected);
    }
    let parsed = context.session.parse_text(&source.name, text, &mut |triple, layout| choose(context, triple, layout));
    Ok(parsed.map_err(|(offset, reason)| {
        let pairs = tokens(text).zip(tokens(text).skip(2));
        let types = pairs.filter(|(name, word)| name.kind == Kind::Local && word.text == b"type");
        types.for_each(|(name, _)| context.session.free_type_name(&name.value()));
        (original(offset..offset).start, reason)
    }))
}

fn is_in_debug_info(source: &Source, offset: usize) -> bool {
    let line = source.line_range(source.line_of(offset)).map_or(&[][..], |range| &source.bytes()[range]);
    tokens(line)
        .any(|token| [&b"!DI"[..], b"!MD", b"@llvm.dbg.", b"dbg_"].iter().any(|start| token.text.starts_with(start)))
}

fn findings(source: &Source, file: FileId, upgraded: &Upgraded) -> Vec<Diagnostic> {
    let name = &source.name;
    let (debug, others): (Vec<_>, Vec<_>) = upgraded.changes.iter().partition(|(change, _)| *change == DEBUG_INFO);
    let note = others.iter().map(|(_, range)| range).min_by_key(|range| range.start).map(|first| {
        Diagnostic::error(Rule::UpgradedIr, format!("{name} is not LLVM {LLVM_RELEASE} text, and was upgraded"))
            .with_kind("syntax")
            .at(Span::new(file, first.clone()))
            .with_note(format!("it has {}", others.iter().map(|(change, _)| *change).collect::<Vec<_>>().join("; ")))
    });
    let warning = debug.first().map(|(_, range)| {
        Diagnostic::warning(
            Rule::InvalidDebugInfo,
            format!("the debug information of {name} is not in LLVM {LLVM_RELEASE}'s format, and was dropped"),
        )
        .at(Span::new(file, range.clone()))
    });
    note.into_iter().chain(warning).collect()
}

fn syntax_error(file: FileId, source: &Source, offset: usize, reason: &str) -> Diagnostic {
    let text = source.bytes();
    if text.iter().take(2).any(|&byte| byte == 0) && text.iter().skip(2).take(2).any(|&byte| byte == 0) {
        return Diagnostic::error(
            Rule::IrSyntax,
            format!("{} looks like UTF-16 without a byte order mark", source.name),
        )
        .with_kind("utf-16")
        .with_help("save it as UTF-8");
    }
    if text.iter().take(1024).any(|&byte| byte == 0) {
        return Diagnostic::error(Rule::IrSyntax, format!("{} is a binary file, and not LLVM bitcode", source.name))
            .with_kind("binary")
            .with_help("have the frontend write IR: `-emit-llvm` for clang, `--emit=llvm-ir` for rustc");
    }
    let length = tokens(&text[offset..]).next().filter(|token| token.start == 0).map_or(0, |token| token.text.len());
    Diagnostic::error(Rule::IrSyntax, as_message(reason))
        .with_fact(Fact::ToolMessage, as_message(reason))
        .at(Span::new(file, offset..offset + length))
}
