//! Arguments and results that caller and callee would lay out differently, and `byval` arguments that the backend copies
//! only in part.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{AttributeIndex, Attributed, Instruction, Opcode, Type, TypeKind, Value};
use crate::settings::OptLevel;
use crate::target::limits::PARAMETER_ALIGNMENT;

pub(super) const ALIGNMENT: Rewrite = Rewrite {
    name: "by-value-alignment",
    rule: Rule::RewriteByValue,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/llvm/llvm-project/pull/188588", "https://github.com/llvm/llvm-project/pull/205576"],
    run,
};

pub(super) const PADDING: Rewrite = Rewrite {
    name: "by-value-padding",
    rule: Rule::RewriteByValue,
    rounds: &[Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/188588"],
    run: copy_padding,
};

pub(super) const STRONG_LOADS: Rewrite = Rewrite {
    name: "by-value-strong-loads",
    rule: Rule::RewriteByValue,
    rounds: &[Round::Last],
    upstream: &[],
    run: weaken_loads,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    for function in rewriter.module.functions().filter(|each| !each.is_intrinsic()) {
        // An internal function may have any alignment, and the backend picks one for its result whatever is stated.
        let is_free = function.is_local() && !function.has_address_taken();
        if is_free && function.attributes().passed_alignment(AttributeIndex::Result).is_some_and(|stated| stated < 16) {
            let fault = || "LLVM returns this function's result with more alignment than it states".to_owned();
            rewriter.announce(function, fault, "drop `alignstack`");
            function.attributes().remove(AttributeIndex::Result, "alignstack");
        }
        if !function.is_kernel() {
            bound_alignments(rewriter, function.into(), function.attributes(), function.value_type(), false);
        }
    }
    for call in plain_calls(rewriter) {
        let callee = call.callee().filter(|callee| callee.value_type() == call.called_type());
        bound_alignments(rewriter, *call, call.attributes(), call.called_type(), callee.is_none());
        (0..call.operand_count() as usize - 1).for_each(|index| agree(rewriter, call, index));
    }
}

/// Those of neither intrinsics nor assembly.
pub(super) fn plain_calls<'m>(rewriter: &Rewriter<'_, 'm>) -> impl Iterator<Item = Instruction<'m>> {
    let is_plain = |call: &Instruction<'_>| {
        call.callee().map_or_else(|| call.called().as_assembly().is_none(), |callee| !callee.is_intrinsic())
    };
    rewriter.survey.with(&[Opcode::LLVMCall]).filter(is_plain)
}

/// ptxas wants an argument to have the size and alignment of the parameter. A callee gives a `byval` at least the
/// alignment of its type.
fn agree<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>, index: usize) {
    let layout = &rewriter.layout;
    let editor = &rewriter.editor;
    let passed = |side: Attributed<'m>| {
        let ty = side.byval_type(index)?;
        Some((ty, side.alignment(index).unwrap_or(1).max(layout.alignment(ty))))
    };
    let callee = call.callee().filter(|callee| index < callee.parameters().count());
    let Some((ty, alignment)) = passed(callee.map_or(call.attributes(), |callee| callee.attributes())) else { return };
    let (own_type, mut own_alignment) = passed(call.attributes()).unwrap_or((ty, 0));
    // The prototype of an indirect call has just what the call states.
    if call.callee().is_none_or(|callee| callee.value_type() != call.called_type()) {
        own_alignment = call.attributes().alignment(index).unwrap_or(own_alignment);
    }
    if (layout.size(own_type), own_alignment) == (layout.size(ty), alignment) {
        return;
    }
    let fault = || {
        let name = callee.map_or_else(|| "the callee".to_owned(), |callee| symbol(&callee.name()));
        format!("argument {} is not passed `byval` with the size and alignment that {name} has", index + 1)
    };
    rewriter.announce(call, fault, "pass a copy with those of the callee");
    let argument = call.operand(index as u32);
    let copy = editor.slot(call, ty, alignment);
    let source = argument.aligned(call.attributes().alignment(index).unwrap_or(1));
    editor.copy(call, copy.aligned(alignment), source, layout.size(ty).min(layout.size(own_type)), false);
    call.set_operand(index as u32, editor.as_pointer(call, copy, argument.ty()));
    call.attributes().set_byval(index, ty, alignment);
}

/// No `.param` of a device function is aligned to more than 128 bytes. The backend forgets that in an indirect call, and
/// wherever `alignstack` is stated. It also stores a result as if that were no less than the type's alignment.
fn bound_alignments<'m>(
    rewriter: &Rewriter<'_, 'm>,
    at: Value<'m>,
    attributes: Attributed<'m>,
    signature: Type<'m>,
    is_indirect: bool,
) {
    let (result, parameters, _) = signature.signature();
    let places = parameters.into_iter().enumerate().map(|(index, ty)| (AttributeIndex::Parameter(index), ty));
    for (place, ty) in places.chain([(AttributeIndex::Result, result)]).filter(|(_, ty)| ty.has_fixed_size()) {
        let natural = rewriter.layout.alignment(ty);
        let Some(stated) = attributes.passed_alignment(place).or(is_indirect.then_some(natural)) else { continue };
        let least = if matches!(place, AttributeIndex::Result) { natural } else { 1 };
        let bounded = stated.max(least).min(PARAMETER_ALIGNMENT);
        if bounded != stated {
            let fault = || format!("LLVM cannot pass this `{ty}` with an alignment of {stated}");
            rewriter.announce(at, fault, &format!("give it `alignstack({bounded})`"));
            attributes.set_passed_alignment(place, bounded);
        }
    }
}

/// The backend copies a `byval` field by field, though all its bytes belong to the value, as in a C union.
fn copy_padding(rewriter: &Rewriter<'_, '_>) {
    for call in plain_calls(rewriter) {
        for index in 0..call.operand_count() as usize - 1 {
            let Some(ty) = call.attributes().byval_type(index).filter(|&ty| has_padding(rewriter, ty)) else {
                continue;
            };
            let fault = || format!("LLVM does not pass the bits of argument {} that are padding in `{ty}`", index + 1);
            rewriter.announce(call, fault, "pass it as an array of integers");
            let alignment = call.attributes().alignment(index).unwrap_or(rewriter.layout.alignment(ty));
            call.attributes().set_byval(index, without_padding(rewriter, ty), alignment);
        }
    }
}

/// Without its optimisations the backend reads a `byval` with `ld.param`, and keeps a `.volatile` or an ordering that
/// this does not take. No other thread sees the copy, so a plain load does the same.
fn weaken_loads<'m>(rewriter: &Rewriter<'_, 'm>) {
    let is_parameter = |object: Value<'m>| {
        let parameter = object.argument_function().zip(object.as_argument());
        parameter.is_some_and(|(function, index)| function.attributes().byval_type(index).is_some())
    };
    for load in rewriter.survey.with(&[Opcode::LLVMLoad]).filter(|each| each.is_volatile() || each.ordering().is_some())
    {
        let function = load.function();
        let is_unoptimised = rewriter.codegen.opt_level == Some(OptLevel::O0)
            || function.attributes().has(AttributeIndex::Whole, "optnone");
        if is_unoptimised && !function.is_kernel() && load.operand(0).underlying_objects().into_iter().all(is_parameter)
        {
            let fault = || "LLVM writes this load of a `byval` with modifiers that `ld.param` lacks".to_owned();
            rewriter.announce(load, fault, "use a plain load");
            load.make_weak();
        }
    }
}

fn has_padding<'m>(rewriter: &Rewriter<'_, 'm>, ty: Type<'m>) -> bool {
    let size = |ty| rewriter.layout.size(ty);
    match ty.kind() {
        TypeKind::Array(inner, _) => has_padding(rewriter, inner),
        TypeKind::Struct => {
            ty.fields().map(size).sum::<u64>() != size(ty) || ty.fields().any(|each| has_padding(rewriter, each))
        }
        TypeKind::Vector(lane, lanes) => has_padding(rewriter, lane) || size(lane) * u64::from(lanes) != size(ty),
        _ => ty.number_bits().is_some_and(|bits| u64::from(bits) != 8 * size(ty)),
    }
}

/// An array of integers with the same size and alignment.
pub(super) fn without_padding<'m>(rewriter: &Rewriter<'_, 'm>, ty: Type<'m>) -> Type<'m> {
    let alignment = rewriter.layout.alignment(ty);
    let unit = if alignment <= 8 { format!("i{}", 8 * alignment) } else { format!("<{} x i64>", alignment / 8) };
    rewriter.editor.ty(&unit).array(rewriter.layout.size(ty) / alignment)
}
