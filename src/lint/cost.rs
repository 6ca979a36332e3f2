//! `local-array` and `double-promotion`: what is slow on a GPU, and does not look meant.
//!
//! The IR as it was read shows the intent. The optimiser may yet remove the cost, so the PTX decides.

use rustc_hash::FxHashSet;

use super::Linter;
use crate::diagnostic::text::count;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::llvm::{AttributeIndex, Instruction, Opcode as O, TypeKind, Value};

/// A larger array would not fit into registers anyway.
const SMALL_ARRAY_BYTES: u64 = 128;
/// How many values of one expression are looked at.
const LARGEST_EXPRESSION: usize = 32;

/// A finding that holds if the PTX of the function has one of the patterns.
pub(crate) struct Unconfirmed {
    pub(crate) function: Vec<u8>,
    pub(crate) ptx_patterns: &'static [&'static str],
    pub(crate) finding: Diagnostic,
}

/// At most one of each rule for a function.
pub(super) fn check<'m>(linter: &Linter<'_, 'm>) -> Vec<Unconfirmed> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    let mut add = |at: Instruction<'m>, ptx_patterns, finding: Diagnostic| {
        if seen.insert((at.function(), finding.rule)) {
            let finding = linter.origins.locate(finding, at);
            found.push(Unconfirmed { function: at.function().name_bytes(), ptx_patterns, finding });
        }
    };
    let allocas = || linter.survey.with(&[O::LLVMAlloca]);
    // Unoptimised code has all its variables in local memory, and libdevice's sine and cosine have an array there.
    let is_variable = |each: &Instruction<'m>| each.element_type().is_some_and(|ty| !ty.is_aggregate());
    let unoptimised =
        allocas().filter(|each| !linter.deletes_dead_code && is_variable(each)).map(|each| *each.function());
    let tables = linter.module.variables().filter(|each| each.name_bytes().starts_with(b"__cudart_i2opi"));
    let excused: FxHashSet<_> = unoptimised.chain(tables.flat_map(|table| table.referrers())).collect();
    for array in
        allocas().filter(|each| !excused.contains(&*each.function()) && each.operand(0).as_integer() == Some(1))
    {
        let size = array.element_type().filter(|ty| ty.has_fixed_size()).map(|ty| linter.layout.size(ty));
        let is_left_alone = array.function().attributes().has(AttributeIndex::Whole, "optnone");
        let Some(size) = size.filter(|&size| size <= SMALL_ARRAY_BYTES && !is_left_alone) else { continue };
        if let Some(index) = variable_index(array) {
            let message =
                format!("an array of {} is in local memory, since its index is not constant", count(size, "byte"));
            let help =
                "unroll the loop around it, or choose among its elements with `select`, and it goes into registers";
            add(index, &["__local_depot"], Diagnostic::new(Severity::Note, Rule::LocalArray, message).with_help(help));
        }
    }
    for result in linter.survey.with(&[O::LLVMFPTrunc]).filter(|each| each.ty().kind() == TypeKind::Float) {
        if let Some(operation) = promoted_by_constant(result.operand(0)) {
            let message = "`float` arithmetic is done in `double`, since a constant is a `double`";
            let help = "write the constant as a `float`, such as `0.1f`; most GPUs are many times slower in `double`";
            let ptx_patterns = &[
                "add.f64",
                "sub.f64",
                "mul.f64",
                "add.rn.f64",
                "sub.rn.f64",
                "mul.rn.f64",
                "div.rn.f64",
                "fma.rn.f64",
                "rcp.rn.f64",
            ];
            add(
                operation,
                ptx_patterns,
                Diagnostic::new(Severity::Note, Rule::DoublePromotion, message).with_help(help),
            );
        }
    }
    found
}

/// An address in the array with an index that is not constant, if nothing else keeps the array in memory.
fn variable_index(array: Instruction<'_>) -> Option<Instruction<'_>> {
    let mut pending = vec![*array];
    let mut index = None;
    while let Some(pointer) = pending.pop() {
        for user in pointer.using_instructions() {
            match user.opcode() {
                O::LLVMGetElementPtr | O::LLVMAddrSpaceCast => {
                    index = Some(user)
                        .filter(|user| user.operands().skip(1).any(|each| each.as_integer().is_none()))
                        .or(index);
                    pending.push(*user);
                }
                O::LLVMLoad | O::LLVMStore if !user.is_volatile() && user.access()?.0 == pointer => {}
                O::LLVMCall
                    if ["lifetime.", "mem"]
                        .iter()
                        .any(|start| user.intrinsic().is_some_and(|name| name.starts_with(start))) => {}
                _ => return None,
            }
        }
    }
    index
}

/// The operation with a constant, in an expression in `double` whose other leaves are all widened `float` values.
fn promoted_by_constant(root: Value<'_>) -> Option<Instruction<'_>> {
    let mut pending = vec![root];
    let mut culprit = None;
    let mut has_float = false;
    for _ in 0..LARGEST_EXPRESSION {
        let Some(value) = pending.pop() else { return culprit.filter(|_| has_float) };
        let instruction = value.as_instruction().filter(|_| value.ty().kind() == TypeKind::Double)?;
        let operands = match instruction.opcode() {
            O::LLVMFPExt => {
                has_float = true;
                continue;
            }
            O::LLVMFAdd | O::LLVMFSub | O::LLVMFMul | O::LLVMFDiv | O::LLVMFNeg => instruction.operands().collect(),
            O::LLVMCall if instruction.intrinsic()?.starts_with("fmuladd") => instruction.arguments(),
            _ => return None,
        };
        culprit = Some(instruction).filter(|_| operands.iter().any(|each| each.is_constant())).or(culprit);
        pending.extend(operands.into_iter().filter(|each| !each.is_constant()));
    }
    None
}
