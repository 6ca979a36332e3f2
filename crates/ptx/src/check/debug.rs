//! `invalid-debug-data`: `.file`, `.loc` and debug sections.

use rustc_hash::FxHashSet;

use super::Checker;
use crate::diagnostic::Rule;
use crate::findings::quote;
use crate::keywords::Keyword;
use crate::tree::{Directive, ItemKind, Operand, OperandKind, Statement};

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    let mut labels = FxHashSet::default();
    let mut has_section = false;
    for item in &module.items {
        has_section |= matches!(item.kind, ItemKind::Section(_) | ItemKind::Dwarf);
        let ItemKind::Section(data) = item.kind else { continue };
        for statement in &module[data] {
            match *statement {
                Statement::Label(at) if !labels.insert(module.text(at)) => {
                    checker.findings.error(
                        Rule::DuplicateName,
                        at,
                        format!("the label {} is defined twice", checker.name(at)),
                        "rename one",
                    );
                }
                Statement::Directive(index) => values(checker, &module.directives[index as usize]),
                _ => {}
            }
        }
    }
    if let Some(at) = checker.target_option("debug").filter(|_| !has_section && !module.is_partial) {
        let message = "`.target` says `debug`, but the module has no debug section";
        checker.findings.error(Rule::InvalidDebugData, at, message, "remove `debug`; `.loc` works without it");
    }
    locations(checker, &labels);
}

fn values(checker: &mut Checker<'_, '_>, directive: &Directive) {
    let module = checker.module;
    let range = match directive.keyword {
        Keyword::B8 => -128..=255,
        Keyword::B16 => -32768..=65535,
        _ => i64::MIN..=i64::MAX,
    };
    for (_, datum, _) in module.outermost(directive.operands) {
        let fits = match datum.kind {
            OperandKind::Constant(value) => value.integer().is_some_and(|bits| range.contains(&(bits as i64))),
            _ => matches!(directive.keyword, Keyword::B32 | Keyword::B64),
        };
        if !fits {
            let message = format!("{} does not fit in `{}`", quote(module.text(datum.at)), directive.keyword.text());
            checker.findings.error(
                Rule::InvalidDebugData,
                datum.at,
                message,
                "write an integer of that width; a label needs `.b32` or `.b64`",
            );
        }
    }
}

fn locations(checker: &mut Checker<'_, '_>, labels: &FxHashSet<&str>) {
    let module = checker.module;
    let has_inlining =
        module.directives.iter().any(|each| each.keyword == Keyword::Loc && module[each.operands].len() > 3);
    let mut files = FxHashSet::default();
    let mut places = FxHashSet::default();
    let place = |operands: &[Operand]| {
        [0, 1, 2].map(|index| match operands[index].kind {
            OperandKind::Constant(number) => number.integer(),
            _ => None,
        })
    };
    for directive in &module.directives {
        let operands = &module[directive.operands];
        let (message, help) = match directive.keyword {
            Keyword::File if !files.insert(module.integers(directive.operands).next()) => {
                ("two `.file` lines have this number".to_owned(), "number each file once")
            }
            Keyword::Loc if has_inlining && !module.is_partial => {
                places.insert(place(operands));
                // An offset makes the name a part of a sum.
                let Some(name) = operands.iter().find(|operand| operand.kind == OperandKind::Text) else { continue };
                let name = module.text(name.at);
                if !places.contains(&place(&operands[operands.len() - 3..])) {
                    (
                        "no earlier `.loc` has the place that `inlined_at` names".to_owned(),
                        "put a `.loc` for the call before this one",
                    )
                } else if !name.starts_with('.') && !labels.contains(name) {
                    (format!("the label {} is in no debug section", quote(name)), "define it in `.section .debug_str`")
                } else {
                    continue;
                }
            }
            _ => continue,
        };
        checker.findings.error(Rule::InvalidDebugData, directive.at, message, help);
    }
}
