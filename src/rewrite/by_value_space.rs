//! `byval` through a pointer to global, shared or constant memory. The callee's copy is in the thread's own memory, and
//! the backend accesses it in the address space that the pointer names. A kernel's copy is not in local memory either.

use super::{Rewrite, Rewriter, Round, by_value};
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::llvm::{Attributed, Function, Instruction, Type, Value};
use crate::target::space;

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "by-value-space",
    rule: Rule::RewriteByValue,
    rounds: &[Round::First, Round::Interpreted],
    upstream: &[],
    run,
};

/// What a `byval` passes.
#[derive(Clone, Copy)]
struct Passed<'m> {
    ty: Type<'m>,
    alignment: u64,
}

fn run(rewriter: &Rewriter<'_, '_>) {
    // A parameter may be passed on by value, so the calls go first.
    by_value::plain_calls(rewriter).collect::<Vec<_>>().into_iter().for_each(|each| call(rewriter, each));
    let functions: Vec<_> = rewriter.module.functions().filter(|each| !each.is_intrinsic()).collect();
    functions.into_iter().for_each(|each| function(rewriter, each));
}

fn is_foreign(ty: Type<'_>) -> bool {
    ty.address_space().is_some_and(|own| [space::GLOBAL, space::SHARED, space::CONSTANT, space::CLUSTER].contains(&own))
}

fn is_local(ty: Type<'_>) -> bool {
    ty.address_space() == Some(space::LOCAL)
}

/// What a parameter passes, if it is `byval`.
fn passed<'m>(rewriter: &Rewriter<'_, 'm>, attributes: Attributed<'m>, index: usize) -> Option<Passed<'m>> {
    let ty = attributes.byval_type(index)?;
    Some(Passed { ty, alignment: attributes.alignment(index).unwrap_or(rewriter.layout.alignment(ty)) })
}

/// The function type with generic pointers for those parameters, and which they are.
fn retype<'m>(rewriter: &Rewriter<'_, 'm>, ty: Type<'m>, passed: &[Option<Passed<'m>>]) -> (Type<'m>, Vec<bool>) {
    let (result, mut parameters, is_variadic) = ty.signature();
    let changed: Vec<_> = passed.iter().map(Option::is_some).collect();
    for (parameter, _) in parameters.iter_mut().zip(&changed).filter(|(_, is_changed)| **is_changed) {
        *parameter = rewriter.editor.ty("ptr");
    }
    (result.function(&parameters, is_variadic), changed)
}

fn restate<'m>(attributes: Attributed<'m>, passed: &[Option<Passed<'m>>]) {
    for (index, Passed { ty, alignment }) in
        passed.iter().enumerate().filter_map(|(index, each)| Some((index, (*each)?)))
    {
        attributes.set_byval(index, ty, alignment);
    }
}

fn call<'m>(rewriter: &Rewriter<'_, 'm>, old: Instruction<'m>) {
    let of_argument = |index: u32| {
        let index = is_foreign(old.operand(index).ty()).then_some(index as usize)?;
        let of_callee = || Some(Passed { alignment: 1, ..passed(rewriter, old.callee()?.attributes(), index)? });
        passed(rewriter, old.attributes(), index).or_else(of_callee)
    };
    if (0..old.operand_count() - 1).all(|index| of_argument(index).is_none()) {
        return;
    }
    if old.callee().is_none() {
        let fault = || "LLVM cannot pass this `byval` through a pointer that is not generic".to_owned();
        rewriter.announce(old, fault, "pass a generic pointer");
    }
    rewriter.mark_changed();
    let passed: Vec<_> = (0..old.operand_count() - 1).map(of_argument).collect();
    let (ty, changed) = retype(rewriter, old.called_type(), &passed);
    let mut arguments = old.arguments();
    for (argument, _) in arguments.iter_mut().zip(&changed).filter(|(_, is_changed)| **is_changed) {
        *argument = rewriter.editor.as_pointer(old, *argument, rewriter.editor.ty("ptr"));
    }
    let new = old.retyped_call(ty, &arguments, &changed);
    restate(new.attributes(), &passed);
    old.replace_with(*new);
}

fn function<'m>(rewriter: &Rewriter<'_, 'm>, old: Function<'m>) {
    let of_parameter = |(index, each): (usize, Value<'m>)| {
        let is_misplaced = is_foreign(each.ty()) || (is_local(each.ty()) && old.is_kernel());
        is_misplaced.then(|| passed(rewriter, old.attributes(), index))?
    };
    let passed: Vec<_> = old.parameters().enumerate().map(of_parameter).collect();
    let Some(first) = passed.iter().position(Option::is_some) else { return };
    let name = symbol(&old.name());
    let fault = || format!("LLVM looks for the copy of parameter {} of {name} in the wrong address space", first + 1);
    rewriter.announce(old, fault, "take it through a generic pointer");
    let (ty, changed) = retype(rewriter, old.value_type(), &passed);
    let new = old.retyped(ty, &changed);
    restate(new.attributes(), &passed);
    let Some(start) = new.instructions().next() else { return };
    for (index, (old_parameter, new_parameter)) in
        old.parameters().zip(new.parameters()).enumerate().filter(|&(index, _)| changed[index])
    {
        if let Some(Passed { ty, alignment }) = passed[index].filter(|_| is_local(old_parameter.ty())) {
            let copy = rewriter.editor.slot(start, ty, alignment);
            rewriter.editor.copy(
                start,
                copy.aligned(alignment),
                new_parameter.aligned(alignment),
                rewriter.layout.size(ty),
                false,
            );
            old_parameter.replace_uses(rewriter.editor.as_pointer(start, copy, old_parameter.ty()));
            continue;
        }
        let cast = rewriter.editor.as_pointer(start, new_parameter, old_parameter.ty());
        old_parameter.replace_uses(cast);
        if let Some(Err(user)) = cast.as_instruction().map(Instruction::make_uses_generic) {
            let message = format!(
                "parameter {} of {name} is a copy in the thread's own memory, and this needs a `{}` to it",
                index + 1,
                old_parameter.ty()
            );
            let help = "give the parameter the type `ptr`, and keep the pointers to it generic";
            rewriter.report(user, Diagnostic::error(Rule::AddressSpace, message).with_help(help));
        }
    }
}
