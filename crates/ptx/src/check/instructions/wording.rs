//! `invalid-operand`: what a row expects, and what the text has, in words.

use std::collections::BTreeSet;

use super::operands::{self, Mismatch};
use crate::check::Checker;
use crate::diagnostic::text::{count, list};
use crate::diagnostic::{Diagnostic, Rule};
use crate::findings::quote;
use crate::isa::data_type::Class;
use crate::isa::pattern::{Access, Numbers, Pattern, Role, Value, Variables};
use crate::isa::row::Filling;
use crate::keywords::Space;
use crate::resolve::Binding;
use crate::tree::{Extent, Instruction, OperandKind, Shape};

/// The finding for the form that came nearest, of `all` that the mnemonic has.
#[cold]
pub(super) fn mismatch<'f>(
    checker: &Checker<'_, '_>,
    instruction: &Instruction,
    mismatch: Mismatch,
    filling: &Filling<'_>,
    all: impl Iterator<Item = &'f Filling<'static>>,
) -> (Extent, Diagnostic) {
    let module = checker.module;
    let mnemonic = quote(module.text(instruction.mnemonic));
    let mut given = module.outermost(instruction.operands);
    let Mismatch::Operand(index, pattern) = mismatch else {
        let counts: BTreeSet<_> = all.flat_map(operands::counts).collect();
        let wanted = match counts.len() {
            1 => count(*operands::counts(filling).end(), "operand"),
            _ => format!("{} operands", list(counts, "or")),
        };
        let message = format!("{mnemonic} takes {wanted}, but has {}", given.count());
        let help = match expected_list(filling.row.operands, filling, "; ") {
            all if all.is_empty() => "remove the operands".to_owned(),
            all => format!("it takes {all}"),
        };
        return (instruction.mnemonic, Diagnostic::error(Rule::InvalidOperand, message).with_help(help));
    };
    let position = given.position(|(other, ..)| other == index).map_or(0, |position| position + 1);
    let message = format!("operand {position} of {mnemonic} is {}", found(checker, index));
    let mut finding =
        Diagnostic::error(Rule::InvalidOperand, message).with_help(format!("write {}", expected(pattern, filling)));
    if let Binding::Variable(variable) = checker.names.bindings[index] {
        finding = finding.with_label(checker.findings.span(module.variables[variable as usize].name), "declared here");
    }
    (module.operands[index].at, finding)
}

/// Such as "the `.f32` register `%f1`".
pub(in crate::check) fn found(checker: &Checker<'_, '_>, index: usize) -> String {
    const MOST_PARTS: usize = 4;
    let module = checker.module;
    let operand = module.operands[index];
    let text = quote(module.text(operand.at));
    let binding = checker.names.bindings[index];
    match (operand.kind, binding, binding.storage(module)) {
        (_, _, Some(storage)) => {
            let lanes = if storage.lanes > 1 { format!(".v{} ", storage.lanes) } else { String::new() };
            let ty = storage.ty.map_or("", |ty| ty.text());
            match storage.space {
                Space::Reg => format!("the `{lanes}{ty}` register {text}"),
                Space::Sreg => format!("the special register {text}"),
                space => format!("the `{} {lanes}{ty}` variable {text}", space.text()),
            }
        }
        (_, Binding::Function(_), _) => format!("the function {text}"),
        (_, Binding::Label(_), _) => format!("the label {text}"),
        (OperandKind::Constant(value), ..) if value.integer().is_some() => format!("the integer {text}"),
        (OperandKind::Constant(_), ..) => format!("the floating-point constant {text}"),
        (OperandKind::Group { shape, parts }, ..) => {
            let inside = index + 1..index + 1 + parts as usize;
            // One name of each declaration tells all that matters.
            let mut names: Vec<_> = inside.filter(|&part| checker.names.bindings[part] != Binding::Unknown).collect();
            names.dedup_by_key(|part| checker.names.bindings[*part].storage(module));
            let names = list(names.into_iter().take(MOST_PARTS).map(|part| found(checker, part)), "and");
            let whole = match shape {
                Shape::Braces => format!("a vector of {parts}"),
                Shape::Address => format!("the address {text}"),
                _ => text,
            };
            if names.is_empty() { whole } else { format!("{whole}, with {names}") }
        }
        _ => text,
    }
}

fn expected_list(patterns: &[Pattern], filling: &Filling<'_>, separator: &str) -> String {
    let present = patterns.iter().filter(|pattern| pattern.applies(filling));
    let each = |pattern: &Pattern| {
        format!("{}{}", if pattern.is_optional { "perhaps " } else { "" }, expected(pattern, filling))
    };
    present.map(each).collect::<Vec<_>>().join(separator)
}

fn expected(pattern: &Pattern, filling: &Filling<'_>) -> String {
    match &pattern.role {
        Role::Value(value) => expected_value(value, filling),
        Role::Pair(first, second, is_optional) => {
            let then = if *is_optional { "perhaps followed" } else { "followed" };
            format!("{}, {then} by `|` and {}", expected_value(first, filling), expected_value(second, filling))
        }
        Role::Immediate(numbers) => integer(numbers),
        Role::Memory(memory) => {
            let variable = match (memory.variables, memory.space(filling)) {
                (Variables::None, _) => String::new(),
                (Variables::Of(space), _) | (_, Some(space)) => format!(" or a `{}` variable", space.text()),
                (_, None) => " or a `.global`, `.shared` or `.local` variable".to_owned(),
            };
            format!("an address, `[base]` or `[base+offset]`, whose base is an integer register{variable}")
        }
        Role::TensorMemory(Some(ty)) => format!("an address in tensor memory: a `{}` register in brackets", ty.text()),
        Role::TensorMemory(None) => "an address in tensor memory: a 32-bit register in brackets".to_owned(),
        Role::Handle(types) => {
            format!("{} or a 64-bit register", list(types.iter().map(|ty| format!("a `{}`", ty.text())), "or"))
        }
        Role::Label => "a label".to_owned(),
        Role::List(patterns) => format!("brackets around {}", expected_list(patterns, filling, ", then ")),
        Role::Sink => "`_`".to_owned(),
        Role::Any => "an operand".to_owned(),
    }
}

fn expected_value(value: &Value, filling: &Filling<'_>) -> String {
    let ty = value.data_type(filling);
    let types = list(ty.registers().iter().map(|ty| format!("`{ty}`")), "or");
    let mut kinds = vec![format!("a {types} register")];
    if value.takes.wider {
        kinds.push(if ty.class == Class::Float { "a wider `.b` one" } else { "a wider one" }.to_owned());
    }
    if value.access == Access::Read {
        match ty.class {
            Class::Bits | Class::Integer => kinds.push(integer(&value.numbers)),
            Class::Float if ty.bits == 32 && value.takes.only_single => {
                kinds.push("a constant such as `0f00000000`".to_owned())
            }
            Class::Float if ty.bits > 16 => kinds.push("a floating-point constant".to_owned()),
            _ => {}
        }
    }
    if value.takes.symbol.is_some() && matches!(ty.class, Class::Bits | Class::Integer) {
        let space = value.takes.symbol.flatten().and_then(|space| space.space(filling));
        kinds.push(space.map_or_else(|| "a variable".to_owned(), |space| format!("a `{}` variable", space.text())));
    }
    let lengths: Vec<_> = value.lengths(filling).collect();
    match lengths[..] {
        [] | [1] if value.braces != Some(true) => list(kinds, "or"),
        _ => {
            let proviso = match (&value.first_numbers, &value.whole_on) {
                (Some(numbers), _) => format!(", but for the first a register or {}", integer(numbers)),
                (_, Some(_)) => ", and none `_`".to_owned(),
                _ => String::new(),
            };
            format!(
                "a vector of {} in braces, all of one width, each {}{proviso}",
                list(lengths, "or"),
                list(kinds, "or")
            )
        }
    }
}

fn integer(numbers: &Numbers) -> String {
    let ranges = numbers.ranges.iter().map(|range| match range.start() == range.end() {
        true => range.start().to_string(),
        false => format!("{} to {}", range.start(), range.end()),
    });
    let ranges = (!numbers.ranges.is_empty()).then(|| list(ranges, "or"));
    let multiple = numbers.multiple.map(|multiple| format!("a multiple of {multiple}"));
    match ranges.into_iter().chain(multiple).collect::<Vec<_>>().join(", ") {
        bounds if bounds.is_empty() => "an integer".to_owned(),
        bounds => format!("an integer ({bounds})"),
    }
}
