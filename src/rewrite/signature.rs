//! Parameters and results that a `.param` cannot hold, or that the backend takes minutes to copy.
//!
//! How a value is passed depends only on its type and attributes, so indirect calls and other modules agree.

use super::{Rewrite, Rewriter, Round, aggregate, by_value};
use crate::diagnostic::Rule;
use crate::diagnostic::text::symbol;
use crate::llvm::{AttributeIndex, Attributed, Function, Instruction, Opcode, Type, TypeKind, Value};
use crate::target::{limits, space};

pub(super) const REWRITE: Rewrite = Rewrite {
    name: "signature",
    rule: Rule::RewriteSignature,
    rounds: &[Round::First, Round::Again, Round::Last],
    upstream: &["https://github.com/llvm/llvm-project/pull/207057", "https://github.com/NVIDIA/cccl/pull/4859"],
    run,
};

#[derive(Clone, Copy, PartialEq)]
enum Passing<'m> {
    Same,
    /// It has no size. A parameter gets one byte, as an empty struct does in C++. The type is that of a `byval`.
    Placeholder(Option<Type<'m>>),
    /// Its bytes, as a value of this type, which has the same size and alignment.
    Recast(Type<'m>),
    /// A `byval` that the callee copies, with its alignment.
    Copied(Type<'m>, u64),
    /// A `byval`, as a value of this type and in a `.param` with this alignment, which is how it travels anyway.
    Loaded(Type<'m>, u64),
    /// A large value, as a pointer to it. That of a result is a last parameter.
    InMemory,
}

struct Lowering<'m> {
    ty: Type<'m>,
    result: Passing<'m>,
    parameters: Vec<Passing<'m>>,
}

fn run(rewriter: &Rewriter<'_, '_>) {
    let calls: Vec<_> = by_value::plain_calls(rewriter).collect();
    let functions: Vec<_> = rewriter.module.functions().filter(|each| !each.is_intrinsic()).collect();
    functions.into_iter().for_each(|each| function(rewriter, each));
    calls.into_iter().for_each(|each| call(rewriter, each));
}

/// Whether it holds a number that the backend cannot put in a `.param`, or lanes that it would put elsewhere than they
/// are in memory. Those of less than a byte would even lie outside it.
fn has_odd_number(ty: Type<'_>) -> bool {
    match ty.kind() {
        TypeKind::WideFloat(bits) => bits != 128,
        TypeKind::Integer(bits) => bits > 128 && bits % 8 != 0,
        TypeKind::Vector(lane, _) => lane.number_bits().is_some_and(|bits| bits < 8 || !bits.is_power_of_two()),
        TypeKind::Array(inner, _) => is_odd_element(inner),
        _ => ty.fields().any(is_odd_element),
    }
}

/// An integer of 2 to 7 bits is stored as two bytes, over its neighbour.
fn is_odd_element(ty: Type<'_>) -> bool {
    matches!(ty.kind(), TypeKind::Integer(2..8)) || has_odd_number(ty)
}

impl<'m> Rewriter<'_, 'm> {
    fn is_empty(&self, ty: Type<'m>) -> bool {
        ty.is_aggregate() && ty.has_fixed_size() && self.layout.size(ty) == 0
    }

    /// Whether it is a pointer of 32 bits beside generic ones of 64. The backend takes it for a generic one in a result and
    /// in a prototype. An integer travels just the same, so only the last round changes it, and only there.
    fn is_short_pointer(&self, ty: Type<'m>) -> bool {
        matches!(ty.kind(), TypeKind::Pointer(space) if self.is_short(space))
    }

    fn is_short(&self, space: u32) -> bool {
        self.round == Round::Last && self.layout.pointer_bits(space) < self.layout.pointer_bits(space::GENERIC)
    }

    fn direct(&self, ty: Type<'m>, is_kernel: bool) -> Passing<'m> {
        match ty.kind() {
            _ if self.is_empty(ty) => Passing::Placeholder(None),
            TypeKind::Integer(bits @ 2..128) if is_kernel && (bits < 8 || !bits.is_power_of_two()) => {
                Passing::Recast(self.editor.ty(&format!("i{}", bits.next_power_of_two().max(8))))
            }
            // The backend would write `.b128`, which few GPUs have.
            TypeKind::Integer(65..128) => Passing::Recast(self.editor.ty("i128")),
            _ if aggregate::is_huge(self, ty) => {
                if is_kernel {
                    Passing::Same
                } else {
                    Passing::InMemory
                }
            }
            _ if ty.has_fixed_size() && has_odd_number(ty) => {
                // No integer is sure to be aligned to more than 16, and a vector is aligned to its size.
                let unit = self.layout.alignment(ty).min(limits::PARAMETER_ALIGNMENT);
                let element = if unit <= 16 { format!("i{}", 8 * unit) } else { format!("<{} x i64>", unit / 8) };
                Passing::Recast(self.editor.ty(&element).array(self.layout.size(ty) / unit))
            }
            _ => Passing::Same,
        }
    }

    fn parameter(&self, attributes: Attributed<'m>, index: usize, ty: Type<'m>, is_kernel: bool) -> Passing<'m> {
        let Some(held) = attributes.byval_type(index) else { return self.direct(ty, is_kernel) };
        let natural = self.layout.alignment(held);
        let alignment = attributes.alignment(index).unwrap_or(natural);
        if self.is_empty(held) {
            Passing::Placeholder(Some(held))
        } else if !is_kernel && (aggregate::is_huge(self, held) || alignment.max(natural) > limits::PARAMETER_ALIGNMENT)
        {
            Passing::Copied(held, alignment)
        } else if !is_kernel && (self.is_short(space::LOCAL) || ty.address_space() == Some(space::LOCAL)) {
            Passing::Loaded(by_value::without_padding(self, held), alignment.max(natural))
        } else {
            Passing::Same
        }
    }

    /// `None` if nothing changes.
    fn lowering(
        &self,
        attributes: Attributed<'m>,
        ty: Type<'m>,
        is_kernel: bool,
        is_indirect: bool,
    ) -> Option<Lowering<'m>> {
        let (result_type, types, is_variadic) = ty.signature();
        let as_integer = |ty| self.is_short_pointer(ty).then(|| Passing::Recast(self.editor.integer(32)));
        let parameter = |(index, &ty)| {
            let is_recast = is_indirect && attributes.byval_type(index).is_none();
            as_integer(ty).filter(|_| is_recast).unwrap_or_else(|| self.parameter(attributes, index, ty, is_kernel))
        };
        let parameters: Vec<_> = types.iter().enumerate().map(parameter).collect();
        let result = Some(as_integer(result_type).unwrap_or_else(|| self.direct(result_type, false)))
            .filter(|&each| !is_variadic || each != Passing::InMemory)
            .unwrap_or(Passing::Same);
        if parameters.iter().chain([&result]).all(|&each| each == Passing::Same) {
            return None;
        }
        let carrier = |(passing, ty): (&Passing<'m>, Type<'m>)| match *passing {
            Passing::Same | Passing::Copied(..) => ty,
            Passing::Placeholder(_) => self.editor.ty("i8"),
            Passing::Recast(ty) | Passing::Loaded(ty, _) => ty,
            Passing::InMemory => self.editor.ty("ptr"),
        };
        let mut types: Vec<_> = parameters.iter().zip(types).map(carrier).collect();
        types.extend((result == Passing::InMemory).then(|| self.editor.ty("ptr")));
        let result_type = match result {
            Passing::Placeholder(_) | Passing::InMemory => self.editor.ty("void"),
            _ => carrier((&result, result_type)),
        };
        Some(Lowering { ty: result_type.function(&types, is_variadic), result, parameters })
    }

    /// Memory of the thread's that holds a value.
    fn spill(&self, before: Instruction<'m>, value: Value<'m>) -> Value<'m> {
        let slot = self.editor.slot(before, value.ty(), self.layout.alignment(value.ty()));
        self.editor.run(before, &[value, slot], "store %A %a, ptr %b");
        slot
    }

    fn reload(&self, before: Instruction<'m>, pointer: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.editor.insert(before, ty, &[pointer], "%r = load %R, ptr %a\nret %R %r")
    }

    fn recast(&self, before: Instruction<'m>, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        match (value.ty().kind(), ty.kind()) {
            (TypeKind::Integer(from), TypeKind::Integer(to)) => {
                return self.editor.cast(before, if from < to { "zext" } else { "trunc" }, value, ty);
            }
            (TypeKind::Pointer(_), _) => return self.editor.cast(before, "ptrtoint", value, ty),
            (_, TypeKind::Pointer(_)) => return self.editor.cast(before, "inttoptr", value, ty),
            _ => {}
        }
        let slot = self.editor.slot(before, ty, self.layout.alignment(ty).max(self.layout.alignment(value.ty())));
        self.editor.run(before, &[value, slot], "store %A %a, ptr %b");
        self.reload(before, slot, ty)
    }
}

impl Lowering<'_> {
    fn changed(&self) -> Vec<bool> {
        self.parameters.iter().map(|&each| each != Passing::Same).collect()
    }

    fn state_alignments(&self, attributes: Attributed<'_>) {
        for (index, passing) in self.parameters.iter().enumerate() {
            if let Passing::Loaded(_, alignment) = passing {
                attributes.set_passed_alignment(AttributeIndex::Parameter(index), *alignment);
            }
        }
    }

    /// The first problem, and its fix.
    fn describe(&self) -> (String, &'static str) {
        let first = self.parameters.iter().enumerate().find(|&(_, &each)| each != Passing::Same);
        let subject = first.map_or_else(|| "the result".to_owned(), |(index, _)| format!("parameter {}", index + 1));
        let (fact, fix) = match first.map_or(self.result, |(_, &passing)| passing) {
            Passing::Placeholder(_) if first.is_none() => ("has no size", "return `void`"),
            Passing::Placeholder(_) => ("has no size", "pass one unused byte in its place"),
            Passing::Recast(_) => ("has a width that PTX lacks", "pass the same bytes in a type that it has"),
            Passing::Loaded(..) => ("is `byval`, which fails with such local pointers", "pass its bytes as a value"),
            _ => ("is too large or too aligned to pass by value", "pass a pointer to a copy"),
        };
        (format!("{subject} {fact}"), fix)
    }
}

fn function<'m>(rewriter: &Rewriter<'_, 'm>, old: Function<'m>) {
    let Some(lowering) = rewriter.lowering(old.attributes(), old.value_type(), old.is_kernel(), false) else { return };
    let editor = &rewriter.editor;
    let (fact, fix) = lowering.describe();
    let moves_bytes = lowering
        .parameters
        .iter()
        .chain([&lowering.result])
        .any(|each| !matches!(each, Passing::Same | Passing::Recast(_) | Passing::Loaded(..)));
    let fault = || format!("in {}, {fact}", symbol(&old.name()));
    rewriter.announce_if_visible(moves_bytes && rewriter.is_visible(*old), old, fault, fix);
    let new = old.retyped(lowering.ty, &lowering.changed());
    lowering.state_alignments(new.attributes());
    let Some(start) = new.instructions().next() else { return };
    for ((&passing, old_parameter), new_parameter) in
        lowering.parameters.iter().zip(old.parameters()).zip(new.parameters())
    {
        let slot = |ty, alignment: u64| {
            editor.as_pointer(
                start,
                editor.slot(start, ty, alignment.max(rewriter.layout.alignment(ty))),
                old_parameter.ty(),
            )
        };
        old_parameter.replace_uses(match passing {
            Passing::Same => continue,
            Passing::Placeholder(None) => old_parameter.ty().zero(),
            Passing::Placeholder(Some(held)) => slot(held, 1),
            Passing::Recast(_) => rewriter.recast(start, new_parameter, old_parameter.ty()),
            Passing::Copied(held, alignment) => {
                let copy = slot(held, alignment);
                editor.copy(
                    start,
                    copy.aligned(alignment),
                    new_parameter.aligned(alignment),
                    rewriter.layout.size(held),
                    false,
                );
                copy
            }
            Passing::Loaded(ty, alignment) => {
                let copy = slot(ty, alignment);
                editor.run(start, &[new_parameter, copy], "store %A %a, %B %b");
                copy
            }
            Passing::InMemory => rewriter.reload(start, new_parameter, old_parameter.ty()),
        });
    }
    let returns: Vec<_> = new
        .instructions()
        .filter(|each| each.opcode() == Opcode::LLVMRet && lowering.result != Passing::Same)
        .collect();
    for each in returns {
        if let Some(place) = new.parameters().last().filter(|_| lowering.result == Passing::InMemory) {
            editor.run(each, &[each.operand(0), place], "store %A %a, ptr %b");
        }
        each.return_instead(if let Passing::Recast(ty) = lowering.result {
            Some(rewriter.recast(each, each.operand(0), ty))
        } else {
            None
        });
    }
}

fn call<'m>(rewriter: &Rewriter<'_, 'm>, old: Instruction<'m>) {
    let Some(mut lowering) = rewriter.lowering(old.attributes(), old.called_type(), false, old.callee().is_none())
    else {
        return;
    };
    if old.callee().is_none() {
        let (fact, fix) = lowering.describe();
        rewriter.announce(old, || format!("in this call, {fact}"), fix);
    }
    rewriter.mark_changed();
    lowering.parameters.resize(old.arguments().len(), Passing::Same);
    let pass = |(index, (passing, argument)): (usize, (&Passing<'m>, Value<'m>))| match *passing {
        Passing::Loaded(ty, _) => {
            let body = format!("%r = load %R, %A %a, align {}", old.attributes().alignment(index).unwrap_or(1));
            rewriter.editor.compute(old, ty, &[argument], &body)
        }
        Passing::Placeholder(_) => rewriter.editor.ty("i8").zero(),
        Passing::Recast(ty) => rewriter.recast(old, argument, ty),
        Passing::InMemory => rewriter.spill(old, argument),
        _ => argument,
    };
    let place = (lowering.result == Passing::InMemory)
        .then(|| rewriter.editor.slot(old, old.ty(), rewriter.layout.alignment(old.ty())));
    let arguments: Vec<_> =
        lowering.parameters.iter().zip(old.arguments()).enumerate().map(pass).chain(place).collect();
    let new = old.retyped_call(lowering.ty, &arguments, &lowering.changed());
    lowering.state_alignments(new.attributes());
    old.replace_with(match (lowering.result, place) {
        (_, Some(place)) => rewriter.reload(old, place, old.ty()),
        (Passing::Placeholder(_), _) => old.ty().zero(),
        (Passing::Recast(_), _) => rewriter.recast(old, *new, old.ty()),
        _ => *new,
    });
}
