//! `invalid-call`: calls against prototypes, and the lists of targets that indirect calls and branches name.

use super::Checker;
use super::instructions::found;
use crate::diagnostic::text::count;
use crate::diagnostic::{Diagnostic, Rule};
use crate::isa::data_type::{Class, DataType};
use crate::keywords::{Keyword, Space, Type};
use crate::resolve::Binding;
use crate::signature::describe;
use crate::tree::{
    Directive, Extent, Function, FunctionKind, Instruction, Module, Operand, OperandKind, Run, Shape, Statement,
    Variable,
};

/// `call (results), callee, (arguments), targets`, with operands as indices.
pub(super) struct Call {
    pub(super) results: Run<Operand>,
    pub(super) callee: usize,
    pub(super) arguments: Run<Operand>,
    targets: Option<usize>,
}

/// What follows a label.
enum Labelled<'m> {
    Prototype(&'m Function),
    List(&'m Directive),
    Code,
}

impl Call {
    pub(super) fn of(module: &Module<'_>, instruction: &Instruction) -> Option<Self> {
        let is_list = |(_, operand, _): &(usize, &Operand, _)| {
            matches!(operand.kind, OperandKind::Group { shape: Shape::Parentheses, .. })
        };
        let mut operands = module.outermost(instruction.operands).peekable();
        let results = operands.next_if(is_list).map(|(.., parts)| parts).unwrap_or_default();
        let (callee, ..) = operands.next().filter(|(_, callee, _)| matches!(callee.kind, OperandKind::Name { .. }))?;
        let arguments = operands.next_if(is_list).map(|(.., parts)| parts).unwrap_or_default();
        let targets = operands
            .next_if(|(_, targets, _)| matches!(targets.kind, OperandKind::Name { .. }))
            .map(|(index, ..)| index);
        operands.next().is_none().then_some(Self { results, callee, arguments, targets })
    }
}

#[inline(always)]
pub(super) fn has_opcode(module: &Module<'_>, instruction: &Instruction, opcode: &str) -> bool {
    let rest = module.text.as_bytes()[instruction.mnemonic.range()].strip_prefix(opcode.as_bytes());
    rest.is_some_and(|rest| !rest.first().is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'_'))
}

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    for (position, statement) in module.statements.iter().enumerate() {
        match statement {
            Statement::Instruction(instruction) if has_opcode(module, instruction, "call") => {
                call(checker, instruction, position)
            }
            Statement::Instruction(instruction) if module.text(instruction.mnemonic).starts_with("br") => {
                branch(checker, instruction, position)
            }
            Statement::Directive(index) => list(checker, &module.directives[*index as usize], position),
            Statement::Function(index) if module.functions[*index as usize].kind == FunctionKind::Prototype => {
                let name = module.functions[*index as usize].name;
                if module.text(name) != "_" || !is_labelled(module, position) {
                    checker.findings.error(
                        Rule::InvalidCall,
                        name,
                        "this prototype is malformed",
                        "write `name: .callprototype (result) _ (parameters);`",
                    );
                }
            }
            _ => {}
        }
    }
    if checker.criteria.relocatable {
        let defined =
            module.functions.iter().filter(|function| function.kind == FunctionKind::Func && function.body.is_some());
        for function in defined {
            narrow_values(checker, function);
            if module[function.results].len() > 1 {
                let message =
                    format!("{} has several results, which relocatable code cannot", checker.name(function.name));
                checker.findings.error(Rule::InvalidCall, function.name, message, "return one `.param` array of bytes");
            }
        }
    }
}

fn is_labelled(module: &Module<'_>, position: usize) -> bool {
    module.is_partial || matches!(module.statements[position - 1], Statement::Label(_))
}

fn labelled<'m>(module: &'m Module<'_>, label: u32) -> Labelled<'m> {
    match module.statements[label as usize + 1] {
        Statement::Function(index) if module.functions[index as usize].kind == FunctionKind::Prototype => {
            Labelled::Prototype(&module.functions[index as usize])
        }
        Statement::Directive(index) => match &module.directives[index as usize] {
            list @ Directive { keyword: Keyword::CallTargets | Keyword::BranchTargets, .. } => Labelled::List(list),
            _ => Labelled::Code,
        },
        _ => Labelled::Code,
    }
}

fn wrong(checker: &mut Checker<'_, '_>, index: usize, role: &str, help: &str) {
    let message = format!("{role} is {}", found(checker, index));
    checker.findings.error(Rule::InvalidCall, checker.module.operands[index].at, message, help);
}

fn list(checker: &mut Checker<'_, '_>, directive: &Directive, position: usize) {
    if !matches!(directive.keyword, Keyword::CallTargets | Keyword::BranchTargets) {
        return;
    }
    if !is_labelled(checker.module, position) {
        checker.findings.error(
            Rule::InvalidCall,
            directive.at,
            "this list of targets has no name",
            "put a label before it",
        );
    }
    for index in directive.operands.indices() {
        match (directive.keyword, checker.names.bindings[index]) {
            (_, Binding::Unknown)
            | (Keyword::CallTargets, Binding::Function(_))
            | (Keyword::BranchTargets, Binding::Label(_)) => {}
            (Keyword::CallTargets, _) => wrong(checker, index, "a target of a call", "name a `.func`"),
            _ => wrong(checker, index, "a target of a branch", "name a label"),
        }
    }
}

fn branch(checker: &mut Checker<'_, '_>, instruction: &Instruction, position: usize) {
    let module = checker.module;
    let Some(index) = instruction.operands.indices().last().filter(|_| !module.is_partial) else { return };
    let Binding::Label(label) = checker.names.bindings[index] else { return };
    match (has_opcode(module, instruction, "brx"), labelled(module, label)) {
        (false, Labelled::Code) => {}
        (true, Labelled::List(list)) if list.keyword == Keyword::BranchTargets && (label as usize) < position => {}
        (true, _) => {
            wrong(checker, index, "the table of `brx.idx`", "name a `.branchtargets` list that stands before it")
        }
        (false, _) => wrong(checker, index, "the target of the branch", "name a place in the code"),
    }
}

fn call(checker: &mut Checker<'_, '_>, instruction: &Instruction, position: usize) {
    let Some(call) = Call::of(checker.module, instruction) else {
        let help =
            "write `call (result), function, (arguments);`, and add a prototype if the function is in a register";
        return checker.findings.error(
            Rule::InvalidCall,
            instruction.mnemonic,
            "the operands of this call are malformed",
            help,
        );
    };
    let Some(callee) = prototype(checker, &call, position) else { return };
    narrow_values(checker, callee);
    let at = checker.module.operands[call.callee].at;
    values(checker, at, callee, call.results, true);
    values(checker, at, callee, call.arguments, false);
}

/// The declaration that the call must agree with.
fn prototype<'m>(checker: &mut Checker<'_, 'm>, call: &Call, position: usize) -> Option<&'m Function> {
    let module = checker.module;
    let bindings = &checker.names.bindings;
    let first_function = |operands: Run<Operand>| {
        bindings[operands.indices()].iter().find_map(|binding| match *binding {
            Binding::Function(index) => Some(&module.functions[index as usize]),
            _ => None,
        })
    };
    let is_pointer = bindings[call.callee].storage(module).is_some_and(|storage| {
        storage.space == Space::Reg
            && storage.ty.is_none_or(|ty| matches!(DataType::declared(ty).class, Class::Bits | Class::Integer))
    });
    let (index, role, help) = match (bindings[call.callee], call.targets) {
        (Binding::Unknown, _) => return None,
        (Binding::Function(index), None) => match &module.functions[index as usize] {
            function if function.kind == FunctionKind::Func => return Some(function),
            _ => (call.callee, "the callee, a kernel,", "move its body into a `.func`, and call that"),
        },
        (Binding::Function(_), Some(targets)) => (targets, "the last operand of a direct call", "remove it"),
        (_, Some(targets)) if is_pointer => {
            let found = match bindings[targets] {
                Binding::Unknown => return None,
                Binding::Label(label) if (label as usize) < position => match labelled(module, label) {
                    Labelled::Prototype(prototype) => Some(prototype),
                    Labelled::List(list) => first_function(list.operands),
                    Labelled::Code => None,
                },
                Binding::Variable(table) => first_function(module.variables[table as usize].initialiser),
                _ => None,
            };
            if found.is_some() || module.is_partial {
                return found;
            }
            (
                targets,
                "the prototype of the call",
                "name a `.callprototype`, a `.calltargets` or a table of functions that stands before it",
            )
        }
        _ => (call.callee, "the callee", "name a `.func`, or an integer register and then a prototype"),
    };
    wrong(checker, index, role, help);
    None
}

fn values(checker: &mut Checker<'_, '_>, at: Extent, callee: &Function, given: Run<Operand>, is_result: bool) {
    let module = checker.module;
    let (noun, formals) =
        if is_result { ("result", &module[callee.results]) } else { ("argument", &module[callee.parameters]) };
    let number = module.outermost(given).count();
    let is_optional = !is_result && formals.last().is_some_and(|last| module.is_unsized(last));
    if number != formals.len() && !(is_optional && number + 1 == formals.len()) {
        let message = format!(
            "the call of {} has {}, and its declaration {}",
            checker.name(at),
            count(number, noun),
            formals.len()
        );
        let finding = Diagnostic::error(Rule::InvalidCall, message)
            .with_label(checker.findings.span(callee.name), "declared here");
        return checker.findings.add(at, finding.with_help("make the two agree"));
    }
    for (position, ((index, operand, _), formal)) in module.outermost(given).zip(formals).enumerate() {
        if !fits(checker, index, formal, is_result) {
            let actual = match checker.names.bindings[index] {
                Binding::Variable(variable) => describe(module, &module.variables[variable as usize]),
                _ => found(checker, index),
            };
            let message = format!(
                "{noun} {} of {} is {actual}, but is declared as {}",
                position + 1,
                checker.name(at),
                describe(module, formal)
            );
            let finding = Diagnostic::error(Rule::InvalidCall, message)
                .with_label(checker.findings.span(formal.name), "declared here")
                .with_help("pass a register or a `.param` of the same type, size and alignment");
            checker.findings.add(operand.at, finding);
        }
    }
}

fn fits(checker: &Checker<'_, '_>, index: usize, formal: &Variable, is_result: bool) -> bool {
    let module = checker.module;
    let Some(ty) = formal.ty.map(DataType::declared) else { return true };
    let is_array = !formal.dimensions.is_empty();
    match (module.operands[index].kind, checker.names.bindings[index]) {
        (OperandKind::Blank, _) => is_result,
        (OperandKind::Constant(value), _) => {
            !is_result && !is_array && (ty.class == Class::Bits || ty.takes_constant(value))
        }
        (OperandKind::Name { end }, Binding::Variable(actual)) => {
            let actual = &module.variables[actual as usize];
            let has_type = actual.ty.is_none_or(|own| ty.takes(DataType::declared(own), false));
            let is_aligned = module.alignment(actual) == module.alignment(formal) || formal.space != Space::Param;
            match (actual.space, is_array) {
                (Space::Reg, false) => {
                    has_type
                        && (end < module.operands[index].at.end
                            || module.element_bytes(actual) == module.element_bytes(formal))
                }
                (Space::Param, false) => has_type && actual.dimensions.is_empty() && is_aligned,
                (Space::Param, true) => {
                    !actual.dimensions.is_empty()
                        && is_aligned
                        && (module.is_unsized(formal) || module.bytes(actual) == module.bytes(formal))
                }
                _ => false,
            }
        }
        (OperandKind::Name { .. }, Binding::Unknown)
        | (OperandKind::Group { shape: Shape::Sum | Shape::Not, .. }, _) => true,
        _ => false,
    }
}

/// The calling convention has no place for predicates and short integers. Old modules and functions with several
/// results do without the convention.
fn narrow_values(checker: &mut Checker<'_, '_>, function: &Function) {
    let module = checker.module;
    if checker.is_before(2, 0) || module[function.results].len() > 1 {
        return;
    }
    let is_narrow = |each: &&Variable| {
        each.dimensions.is_empty()
            && each.vector.is_none()
            && matches!(each.ty, Some(Type::Pred | Type::U8 | Type::S8 | Type::U16 | Type::S16))
    };
    if let Some(narrow) = module[function.results].iter().chain(&module[function.parameters]).find(is_narrow)
        && checker.too_new.insert(format!("narrow value at {}", narrow.name.start))
    {
        let message = format!(
            "{} passes a `{}`, which a call cannot carry",
            checker.name(function.name),
            module.text(narrow.type_at)
        );
        checker.findings.error(Rule::InvalidCall, narrow.name, message, "widen it to `.b32`");
    }
}
