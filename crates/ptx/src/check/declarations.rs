//! `invalid-declaration`: a variable or parameter whose space, type or shape is not allowed in its place.

use super::Checker;
use crate::diagnostic::Rule;
use crate::keywords::{Keyword, Linkage, Space, Type};
use crate::target::limits;
use crate::tree::{FunctionKind, OperandKind, Statement, Variable, is_extern};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Module,
    Body,
    KernelParameter,
    Parameter { is_last: bool },
    Result { is_alone: bool },
}

/// The message, which follows the variable's name, and the help.
type Fault = (&'static str, &'static str);

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    module.top_level_variables().for_each(|variable| one(checker, variable, Scope::Module, true));
    for function in &module.functions {
        let results = &module[function.results];
        let parameters = &module[function.parameters];
        let has_storage = function.body.is_some();
        results
            .iter()
            .for_each(|result| one(checker, result, Scope::Result { is_alone: results.len() == 1 }, has_storage));
        for (index, parameter) in parameters.iter().enumerate() {
            let place = match function.kind {
                FunctionKind::Entry => Scope::KernelParameter,
                _ => Scope::Parameter { is_last: index + 1 == parameters.len() },
            };
            one(checker, parameter, place, has_storage);
        }
        if let Some((Linkage::Common, at)) = function.linkage {
            checker.findings.error(Rule::InvalidDeclaration, at, "a function cannot be `.common`", "write `.weak`");
        }
    }
    for statement in &module.statements {
        if let Statement::Variables(variables) = *statement {
            module[variables].iter().for_each(|variable| one(checker, variable, Scope::Body, true));
        }
    }
}

fn one(checker: &mut Checker<'_, '_>, variable: &Variable, place: Scope, has_storage: bool) {
    let fault = space(checker, variable, place)
        .or_else(|| ty(checker, variable, place))
        .or_else(|| shape(checker, variable, place));
    if let Some((fact, help)) = fault {
        checker.findings.error(
            Rule::InvalidDeclaration,
            variable.name,
            format!("{} {fact}", checker.name(variable.name)),
            help,
        );
    }
    let most = match variable.space {
        Space::Param if place != Scope::KernelParameter && has_storage => limits::PARAMETER_ALIGNMENT,
        Space::Local => limits::LOCAL_ALIGNMENT,
        _ => return,
    };
    let alignment = checker.module.alignment(variable);
    if alignment > most && alignment <= limits::ALIGNMENT && alignment.is_power_of_two() {
        let name = checker.name(variable.name);
        let space = variable.space.text();
        let message = format!("{name} is aligned to {alignment} bytes, and a `{space}` here can have {most}");
        checker.findings.error(
            Rule::InvalidAlignment,
            variable.name,
            message,
            "lower the alignment, or pass a pointer to memory that has it",
        );
    }
}

fn space(checker: &Checker<'_, '_>, variable: &Variable, place: Scope) -> Option<Fault> {
    let has = |among, keyword| checker.module.directive(among, keyword).is_some();
    let linkage = variable.linkage.map(|(linkage, _)| linkage);
    Some(match (place, variable.space) {
        (_, Space::Sreg) => ("is declared as a special register", "write `.reg`"),
        (_, Space::Tex) if !checker.is_before(1, 5) => {
            ("is in `.tex`, which PTX 1.5 removed", "write `.global .texref`")
        }
        (Scope::Module, Space::Reg | Space::Local) if !checker.is_before(3, 0) => (
            "belongs to one thread, but is declared outside any function",
            "move it into a function, or make it `.global`",
        ),
        (Scope::Module, Space::Param) => ("is a `.param` outside any function", "make it `.global` or `.const`"),
        (Scope::Body, _) if linkage.is_some() => {
            ("has a linkage inside a function", "move the declaration to the top level")
        }
        (Scope::KernelParameter, space) if space != Space::Param => {
            ("is a kernel's parameter, but no `.param`", "write `.param`")
        }
        (Scope::Parameter { .. } | Scope::Result { .. }, space) if !matches!(space, Space::Param | Space::Reg) => {
            ("is a parameter in a space that cannot hold one", "write `.param` or `.reg`")
        }
        (Scope::Result { is_alone: false }, Space::Param) => {
            ("is one of several results in `.param`", "return one array of bytes")
        }
        (_, space) if space != Space::Global && linkage == Some(Linkage::Common) => {
            ("is `.common`, but not `.global`", "write `.weak`")
        }
        (_, space) if space != Space::Global && has(variable.attributes, Keyword::Managed) => {
            ("is `.managed`, but not `.global`", "remove the attribute")
        }
        _ if place != Scope::KernelParameter && has(variable.pointer, Keyword::Ptr) => {
            ("has `.ptr`, which only a kernel's parameter can", "remove `.ptr` and what follows it")
        }
        _ => return None,
    })
}

fn ty(checker: &Checker<'_, '_>, variable: &Variable, place: Scope) -> Option<Fault> {
    let is_vector = variable.vector.is_some_and(|(lanes, _)| matches!(lanes, 2 | 4));
    Some(match variable.ty? {
        Type::Pred if variable.space != Space::Reg => ("is a predicate in memory", "keep it in a `.u8`"),
        Type::Pred if is_vector => ("is a vector of predicates", "declare each on its own"),
        _ if is_vector && checker.module.element_bytes(variable) > 16 => {
            ("is a vector of more than 128 bits", "use an array")
        }
        ty if variable.space == Space::Param && variable.dimensions.is_empty() && (is_vector || ty == Type::F16x2) => {
            ("has a type that a `.param` cannot have", "declare it as an aligned array of `.b8`")
        }
        ty if ty.is_opaque()
            && !matches!((place, variable.space), (Scope::Module, Space::Global) | (Scope::KernelParameter, _)) =>
        {
            (
                "is a texture, sampler or surface out of place",
                "make it a top-level `.global` or a kernel's parameter, or pass a 64-bit handle",
            )
        }
        Type::SamplerRef if !checker.has_target_option("texmode_independent") => (
            "is a sampler, and in this texture mode each texture has its own",
            "add `texmode_independent` to `.target`",
        ),
        _ => return None,
    })
}

fn shape(checker: &Checker<'_, '_>, variable: &Variable, place: Scope) -> Option<Fault> {
    let module = checker.module;
    let sizes = &module[variable.dimensions];
    let is_parameter = !matches!(place, Scope::Module | Scope::Body);
    let may_lack_size =
        is_extern(variable.linkage) || !variable.initialiser.is_empty() || place == Scope::Parameter { is_last: true };
    Some(match variable.count {
        Some(_) if is_parameter || !sizes.is_empty() || !variable.initialiser.is_empty() => {
            ("is a range of names, which only plain variables can be", "declare each name on its own")
        }
        _ if variable.space == Space::Reg && !sizes.is_empty() => {
            ("is an array of registers", "write `name<N>`, or use `.local`")
        }
        _ if is_parameter && sizes.len() > 1 => ("is a parameter with several dimensions", "give it one"),
        _ if sizes.iter().skip(1).any(|size| size.kind == OperandKind::Blank) => {
            ("lacks an inner size", "only the first may be left out")
        }
        _ if module.is_unsized(variable) && !may_lack_size => {
            ("is an array of no size", "give it at least one element")
        }
        _ => return None,
    })
}
