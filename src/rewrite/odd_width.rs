//! Integers of odd widths. The backend fails to split loads, stores, funnel shifts and exact divisions of wide ones, and
//! LLVM misreads a constant vector of odd lanes once it is taken from memory as another type.

use super::{Rewrite, Rewriter, Round, aggregate, vector};
use crate::diagnostic::Rule;
use crate::llvm::{Flag, Instruction, Opcode, Type, TypeKind, Value};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "odd-width",
    rule: Rule::RewriteOddWidth,
    rounds: &[Round::First, Round::Again],
    upstream: &["https://github.com/llvm/llvm-project/issues/58699"],
    run,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    let is_wide = |each: &Instruction<'_>| each.ty().scalar().integer_bits() > Some(64);
    for each in rewriter
        .survey
        .with(&[Opcode::LLVMSDiv])
        .filter(is_wide)
        .filter(|each| each.has(Flag::Exact) && each.operand(1).is_constant())
    {
        let fault = || format!("LLVM cannot compile an exact division of `{}`", each.ty());
        rewriter.announce(each, fault, "drop `exact`");
        each.drop_flags();
    }
    for each in rewriter.survey.with(&[Opcode::LLVMLoad, Opcode::LLVMStore]) {
        let Some((address, ty)) = each.access() else { continue };
        if has_odd_integer(ty) && !aggregate::is_huge(rewriter, ty) && each.ordering().is_none() {
            let fault = || format!("LLVM cannot move `{ty}` in memory");
            rewriter.announce(each, fault, "move each wide integer as a whole number of bytes");
            let stored = (each.opcode() == Opcode::LLVMStore).then(|| each.operand(0));
            each.replace_with(transfer(rewriter, each, address, 0, ty, stored));
        }
    }
    // The backend stores the variable arguments of a call.
    for call in rewriter.survey.with(&[Opcode::LLVMCall]).filter(|call| call.called_type().is_variadic()) {
        for (index, argument) in (0..).zip(call.arguments()).skip(call.called_type().parameter_types().len()) {
            let Some(bits) = argument.ty().integer_bits().filter(|_| has_odd_integer(argument.ty())) else { continue };
            let fault = || format!("LLVM cannot pass `i{bits}` as a variable argument");
            rewriter.announce(call, fault, "pass it as a whole number of bytes");
            let editor = &rewriter.editor;
            call.set_operand(index, editor.cast(call, "zext", argument, editor.integer(bits.next_multiple_of(8))));
        }
    }
    for (name, function) in
        rewriter.survey.intrinsics().filter(|(name, _)| name.starts_with("fshl.") || name.starts_with("fshr."))
    {
        for call in function.calls().into_iter().filter(|call| !call.operand(2).is_constant()) {
            let Some(bits) = call.ty().scalar().integer_bits().filter(|bits| *bits > 64 && !bits.is_power_of_two())
            else {
                continue;
            };
            rewriter.announce(call, || format!("LLVM cannot compile `llvm.{name}`"), "use plain shifts");
            let (first, second) =
                if name.starts_with("fshl") { ("shl %A %a", "lshr %A %b") } else { ("lshr %A %b", "shl %A %a") };
            let body = format!(
                "%count = urem %A %c, {bits}
                 %rest = sub %A {}, %count
                 %near = {first}, %count
                 %once = {second}, 1
                 %far = {} %A %once, %rest
                 %r = or %A %near, %far",
                bits - 1,
                second.split(' ').next().unwrap_or(second)
            );
            rewriter.replace_by_lane(call, &call.arguments(), &body);
        }
    }
}

fn has_odd_integer(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::Integer(bits) => bits > 128 && bits % 8 != 0,
        TypeKind::Vector(lane, _) => lane.integer_bits().is_some_and(|bits| !bits.is_power_of_two()),
        TypeKind::Array(inner, _) => has_odd_integer(inner),
        _ => ty.fields().any(has_odd_integer),
    }
}

/// Loads the part of `access` that has this type and offset, or stores `value` there. A store gives no useful result.
fn transfer<'m>(
    rewriter: &Rewriter<'_, 'm>,
    access: Instruction<'m>,
    address: Value<'m>,
    offset: u64,
    ty: Type<'m>,
    value: Option<Value<'m>>,
) -> Value<'m> {
    let editor = &rewriter.editor;
    let layout = &rewriter.layout;
    let parts: Vec<(Type<'m>, u64)> = match ty.kind() {
        TypeKind::Array(inner, length) if has_odd_integer(inner) => {
            (0..length).map(|index| (inner, index * layout.size(inner))).collect()
        }
        TypeKind::Struct if has_odd_integer(ty) => ty.fields().zip(layout.offsets(ty)).collect(),
        _ => {
            let bits =
                ty.scalar().integer_bits().filter(|_| has_odd_integer(ty)).map(|bits| bits * ty.lanes().unwrap_or(1));
            let [number, moved] =
                bits.map_or([ty; 2], |bits| [bits, bits.next_multiple_of(8)].map(|bits| editor.integer(bits)));
            // The optimiser would make a vector of it again.
            let hide = |value| if number == ty { value } else { editor.hide(access, value) };
            let volatile = if access.is_volatile() { "volatile" } else { "" };
            let alignment = 1u64 << (access.alignment() | offset).trailing_zeros();
            let at = format!("%at = getelementptr i8, %A %a, i64 {offset}");
            let Some(value) = value else {
                let body = format!("{at}\n%r = load {volatile} %R, %A %at, align {alignment}");
                let loaded = hide(editor.compute(access, moved, &[address], &body));
                return editor.cast(access, "bitcast", editor.cast(access, "trunc", loaded, number), ty);
            };
            let whole = bits.map_or(value, |bits| vector::to_integer(rewriter, access, value, bits));
            let stored = hide(editor.cast(access, "zext", whole, moved));
            editor.run(access, &[address, stored], &format!("{at}\nstore {volatile} %B %b, %A %at, align {alignment}"));
            return value;
        }
    };
    parts.into_iter().enumerate().fold(ty.poison(), |whole, (index, (inner, start))| {
        let extract =
            |value| editor.insert(access, inner, &[value], &format!("%r = extractvalue %A %a, {index}\nret %R %r"));
        let part = transfer(rewriter, access, address, offset + start, inner, value.map(extract));
        value.unwrap_or_else(|| {
            editor.insert(access, ty, &[whole, part], &format!("%r = insertvalue %A %a, %B %b, {index}\nret %R %r"))
        })
    })
}
