//! The version and GPU that directives, initialisers, debug data and special registers need.

use super::Checker;
use crate::findings::quote;
use crate::keywords::{Keyword, Linkage};
use crate::lexer::tokens;
use crate::requirement::{Requirement, since};
use crate::resolve::{Binding, special};
use crate::tree::{FunctionKind, ItemKind, Operand, OperandKind, Run, Shape, Statement};

pub(super) fn check(checker: &mut Checker<'_, '_>) {
    let module = checker.module;
    for directive in &module.directives {
        if let Some(requirement) = of_directive(directive.keyword)
            && let Some(word) = tokens(module.text, directive.at).next()
        {
            checker.require(requirement, word.at, || quote(module.text(word.at)));
        }
    }
    let linkages = module.functions.iter().map(|function| function.linkage);
    for (linkage, at) in linkages.chain(module.variables.iter().map(|variable| variable.linkage)).flatten() {
        match linkage {
            Linkage::Weak => checker.require(since(31, 0), at, || "`.weak`".to_owned()),
            Linkage::Common => checker.require(since(50, 0), at, || "`.common`".to_owned()),
            Linkage::Extern | Linkage::Visible => {}
        }
    }
    for function in module.functions.iter().filter(|function| function.kind == FunctionKind::Func) {
        for parameter in &module[function.parameters] {
            if let [Operand { kind: OperandKind::Blank, at }] = module[parameter.dimensions] {
                checker.require(since(60, 30), at, || "a parameter array without a size".to_owned());
            }
        }
    }
    module.variables.iter().for_each(|variable| initialiser(checker, variable.initialiser));
    for item in &module.items {
        if let ItemKind::Section(data) = item.kind {
            section(checker, data);
        }
    }
    for (index, binding) in checker.names.bindings.iter().enumerate() {
        if let Binding::Special(family) = *binding {
            let at = module.operands[index].at;
            checker.require(special::FAMILIES[usize::from(family)].requirement, at, || quote(module.text(at)));
        }
    }
}

fn of_directive(keyword: Keyword) -> Option<Requirement> {
    Some(match keyword {
        Keyword::AddressSize => since(23, 0),
        Keyword::Managed => since(40, 30),
        Keyword::BranchTargets => since(60, 30),
        Keyword::Alias => since(63, 30),
        Keyword::NoReturn => since(64, 30),
        Keyword::ReqNCtaPerCluster | Keyword::ExplicitCluster | Keyword::MaxClusterRank => since(78, 90),
        Keyword::Unified => since(80, 90),
        Keyword::AbiPreserve | Keyword::AbiPreserveControl => since(90, 80),
        Keyword::BlocksAreClusters => since(90, 90),
        Keyword::MinPerCtaMemory => since(94, 80),
        Keyword::LocIntermediate => since(94, 0),
        Keyword::Language => since(92, 0),
        _ => return None,
    })
}

fn initialiser(checker: &mut Checker<'_, '_>, operands: Run<Operand>) {
    let operands = &checker.module[operands];
    for (index, operand) in operands.iter().enumerate() {
        let (requirement, feature) = match operand.kind {
            OperandKind::Group { shape: Shape::Generic, .. } => (since(31, 0), "`generic()` in an initialiser"),
            OperandKind::Group { shape: Shape::Mask, .. } => match operands.get(index + 2).map(|value| value.kind) {
                Some(OperandKind::Constant(_)) => (since(72, 0), "a byte mask on a number"),
                _ => (since(71, 0), "a byte mask on an address"),
            },
            _ => continue,
        };
        checker.require(requirement, operand.at, || feature.to_owned());
    }
}

fn section(checker: &mut Checker<'_, '_>, data: Run<Statement>) {
    let module = checker.module;
    for statement in &module[data] {
        match *statement {
            Statement::Label(at) => checker.require(since(70, 0), at, || "a label in a `.section`".to_owned()),
            Statement::Directive(index) => {
                for (_, datum, _) in module.outermost(module.directives[index as usize].operands) {
                    let (requirement, feature) = match datum.kind {
                        OperandKind::Group { shape: Shape::Sum, .. } => (since(32, 0), "an offset from a label"),
                        OperandKind::Group { shape: Shape::Difference, .. } => (since(75, 0), "a difference of labels"),
                        _ if module.text(datum.at).starts_with('-') => (since(75, 0), "a negative number"),
                        _ => continue,
                    };
                    checker.require(requirement, datum.at, || format!("{feature} in a `.section`"));
                }
            }
            _ => {}
        }
    }
}
