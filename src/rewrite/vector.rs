//! Operations on vectors that the optimiser folds wrongly, or that the backend has no sound expansion for. Each is
//! done lane by lane, or on an integer.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Pass, Type, Value};

pub(super) const OPERATIONS: Rewrite = Rewrite {
    name: "vector-operations",
    rule: Rule::RewriteVector,
    rounds: &[Round::First, Round::Again],
    upstream: &[
        "https://github.com/llvm/llvm-project/pull/199401",
        "https://github.com/llvm/llvm-project/pull/200622",
        "https://github.com/llvm/llvm-project/pull/199310",
    ],
    run,
};

pub(super) const UNEVEN_CASTS: Rewrite = Rewrite {
    name: "vector-uneven-casts",
    rule: Rule::RewriteVector,
    rounds: &[
        Round::First,
        Round::Before(Pass::AfterSroa),
        Round::Again,
        Round::Before(Pass::InferAddressSpaces),
        Round::Before(Pass::LowerAggregateCopies),
    ],
    upstream: &[],
    run: recast_through_integers,
};

pub(super) const STORED_BITS: Rewrite = Rewrite {
    name: "vector-stored-bits",
    rule: Rule::RewriteVector,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &[],
    run: pack_stored_bits,
};

pub(super) const ODD_LANES: Rewrite = Rewrite {
    name: "vector-odd-lanes",
    rule: Rule::RewriteVector,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &[],
    run: unpack_odd_lanes,
};

fn run(rewriter: &Rewriter<'_, '_>) {
    let prefixes = ["vector.reduce.mul.", "experimental.vector.", "fshl.v", "fshr.v", "clmul.v"];
    for (name, function) in
        rewriter.survey.intrinsics().filter(|(name, _)| prefixes.iter().any(|each| name.starts_with(each)))
    {
        function.calls().into_iter().for_each(|call| intrinsic(rewriter, name, call));
    }
    for each in rewriter.survey.with(&[O::LLVMLoad, O::LLVMStore]) {
        access(rewriter, each);
    }
    for each in rewriter.survey.with(&[O::LLVMBitCast]).filter(|_| optimiser_follows(rewriter)) {
        if each.odd_vector_cast().is_none() && !each.operand(0).is_constant() {
            odd_cast(rewriter, each);
        }
    }
}

/// Casts between vectors whose lanes do not divide each other. SROA makes them too, of a vector and its parts in memory,
/// and it runs in the backend as well as in the optimiser.
fn recast_through_integers(rewriter: &Rewriter<'_, '_>) {
    for each in rewriter.survey.with(&[O::LLVMBitCast]) {
        if let Some(bits) = each.odd_vector_cast() {
            announce_cast(rewriter, each);
            let editor = &rewriter.editor;
            let number = editor.hide(each, to_integer(rewriter, each, rewriter.module.fold(each.operand(0)), bits));
            each.replace_with(editor.cast(each, "bitcast", number, each.ty()));
        }
    }
    let takes_vector = |each: &Instruction<'_>| {
        matches!(each.opcode(), O::LLVMStore | O::LLVMExtractElement | O::LLVMInsertValue | O::LLVMRet | O::LLVMCall)
            || each.ty().lanes().is_some()
    };
    for each in rewriter.survey.all().filter(|_| rewriter.round != Round::Again).filter(takes_vector) {
        for cast in each.operands().filter(|operand| operand.is_constant() && operand.odd_vector_cast().is_some()) {
            announce_cast(rewriter, each);
            each.replace_operand(cast, rewriter.module.fold(cast));
        }
    }
}

/// Its width, if it is a vector of numbers that a part of the same bits may have to cut through a lane of.
fn odd_width(ty: Type<'_>) -> Option<u32> {
    let lanes = ty.lanes().filter(|&lanes| lanes > 1)?;
    let bits = ty.scalar().number_bits()?;
    Some(lanes * bits).filter(|all| bits > 1 && !all.is_power_of_two())
}

/// The optimiser takes a part of such an integer for a lane of another vector, and a lane of such a vector for an element
/// of an array.
fn odd_cast<'m>(rewriter: &Rewriter<'_, 'm>, cast: Instruction<'m>) {
    let editor = &rewriter.editor;
    let from = cast.operand(0);
    let to = cast.ty();
    let has_odd_lanes = to.scalar().integer_bits().is_some_and(|bits| !bits.is_power_of_two());
    let width = odd_width(from.ty()).filter(|_| to.lanes().is_none()).or(odd_width(to).filter(|_| has_odd_lanes));
    if let Some(bits) = width.filter(|_| from.ty() != to && !(to.lanes().is_some() && from.is_opaque_copy())) {
        let fault = || format!("LLVM's optimiser may take the wrong bits of a cast from `{}` to `{to}`", from.ty());
        rewriter.announce(cast, fault, "shift each lane into its place");
        let number = to_integer(rewriter, cast, from, bits);
        let number = if to.lanes().is_some() { editor.hide(cast, number) } else { number };
        cast.replace_with(editor.cast(cast, "bitcast", number, to));
    }
}

/// A `bitcast` to an integer that the optimiser gets right.
pub(super) fn to_integer<'m>(
    rewriter: &Rewriter<'_, 'm>,
    before: Instruction<'m>,
    value: Value<'m>,
    bits: u32,
) -> Value<'m> {
    if optimiser_follows(rewriter) && odd_width(value.ty()).is_some() {
        pack(rewriter, before, value, rewriter.editor.integer(bits))
    } else {
        rewriter.editor.cast(before, "bitcast", value, rewriter.editor.integer(bits))
    }
}

/// The lanes of a vector side by side, in the low bits of an integer.
fn pack<'m>(rewriter: &Rewriter<'_, 'm>, before: Instruction<'m>, vector: Value<'m>, ty: Type<'m>) -> Value<'m> {
    let editor = &rewriter.editor;
    let bits = vector.ty().scalar().number_bits().unwrap_or(0);
    (0..vector.ty().lanes().unwrap_or(0)).fold(ty.zero(), |whole, index| {
        let lane = editor.cast(before, "bitcast", editor.lane(before, vector, index), editor.integer(bits));
        // One lane that is poison must not spoil the others, and the optimiser must not make a cast of this again.
        let wide = editor.cast(before, "zext", editor.hide(before, lane), ty);
        editor.compute(
            before,
            ty,
            &[whole, wide],
            &format!("%placed = shl %R %b, {}\n%r = or %R %a, %placed", index * bits),
        )
    })
}

/// Instruction selection joins a truncation to the store of its result, and then takes a whole register for the bits.
fn pack_stored_bits(rewriter: &Rewriter<'_, '_>) {
    for store in rewriter.survey.with(&[O::LLVMStore]) {
        let value = store.operand(0);
        let ty = store.operand(0).ty();
        let is_computed = value.made_by().is_some_and(|opcode| !matches!(opcode, O::LLVMLoad | O::LLVMFCmp));
        if is_computed && matches!(ty.lanes(), Some(2 | 4)) && ty.scalar().integer_bits() == Some(1) {
            let fault = || format!("LLVM may store only the first lane of this `{ty}`");
            rewriter.announce(store, fault, "shift each lane into its place");
            store.set_operand(0, pack(rewriter, store, value, rewriter.editor.integer(8)));
        }
    }
}

/// Instruction selection casts through a stack slot, and loads from it as many lanes as the next power of two.
fn unpack_odd_lanes(rewriter: &Rewriter<'_, '_>) {
    for cast in rewriter.survey.with(&[O::LLVMBitCast]) {
        let editor = &rewriter.editor;
        let ty = cast.ty();
        let Some((lanes, bits)) = ty.lanes().zip(ty.scalar().integer_bits()) else { continue };
        if !lanes.is_power_of_two() && !bits.is_power_of_two() {
            let fault = || format!("LLVM reads past a stack slot to make a `{ty}`");
            rewriter.announce(cast, fault, "shift each lane out of its place");
            let number = editor.cast(cast, "bitcast", cast.operand(0), editor.integer(lanes * bits));
            let lane = |index| format!("%low = lshr %A %a, {}\n%r = trunc %A %low to %R", index * bits);
            cast.replace_with(
                editor.vector(cast, ty, |index| editor.compute(cast, ty.scalar(), &[number], &lane(index))),
            );
        }
    }
}

fn announce_cast<'m>(rewriter: &Rewriter<'_, 'm>, at: Instruction<'m>) {
    let fault =
        || "LLVM folds a cast between vectors wrongly unless the lanes of one divide those of the other".to_owned();
    rewriter.announce(at, fault, "cast through an integer");
}

fn intrinsic<'m>(rewriter: &Rewriter<'_, 'm>, name: &str, call: Instruction<'m>) {
    let editor = &rewriter.editor;
    let ty = call.ty();
    let arguments = call.arguments();
    let Some(lanes) = arguments.first().and_then(|first| first.ty().lanes()) else { return };
    let lane = |argument: usize, index| editor.lane(call, arguments[argument], index);
    let announce = |fact: &str| {
        rewriter.announce(call, || format!("LLVM {fact} `llvm.{name}`"), "do it lane by lane");
    };
    let result = if name.starts_with("fsh") {
        let bits = u64::from(ty.scalar().integer_bits().unwrap_or(1));
        let is_zero = |count: Value<'_>| count.as_integer().is_some_and(|count| count % bits == 0);
        if !optimiser_follows(rewriter) || !arguments[2].constant_lanes().any(is_zero) {
            return;
        }
        announce("makes poison of the lanes with a count of 0 in");
        return rewriter.replace_by_lane(
            call,
            &arguments,
            &format!("%r = call %R @llvm.{}(%A %a, %B %b, %C %c)", &name[..4]),
        );
    } else if name.starts_with("clmul.") {
        announce("cannot compile");
        return rewriter.replace_by_lane(call, &arguments, "%r = call %R @llvm.clmul(%A %a, %B %b)");
    } else if name.starts_with("vector.reduce.mul.") && lanes % 2 == 1 && optimiser_follows(rewriter) {
        announce("may lose the sign of");
        (1..lanes).fold(lane(0, 0), |product, index| {
            editor.compute(call, ty, &[product, lane(0, index)], "%r = mul %R %a, %b")
        })
    } else if name.starts_with("experimental.vector.extract.last.active.") {
        announce("cannot compile");
        let choose = "%r = select i1 %a, %R %b, %R %c";
        (0..lanes)
            .fold(arguments[2], |last, index| editor.compute(call, ty, &[lane(1, index), lane(0, index), last], choose))
    } else if name.starts_with("experimental.vector.compress.") {
        announce("misaligns the stack slot of");
        let mut packed = arguments[2];
        let mut count = rewriter.module.integer(32, 0);
        for index in 0..lanes {
            let is_set = lane(1, index);
            let value = lane(0, index);
            packed = editor.vector(call, ty, |place| {
                let body = format!("%is_next = icmp eq i32 %a, {place}\n%takes = and i1 %is_next, %b\n%r = select i1 %takes, %R %c, %R %d");
                editor.compute(call, ty.scalar(), &[count, is_set, value, editor.lane(call, packed, place)], &body)
            });
            count =
                editor.compute(call, count.ty(), &[count, is_set], "%one = zext i1 %b to i32\n%r = add i32 %a, %one");
        }
        packed
    } else {
        return;
    };
    call.replace_with(result);
}

fn optimiser_follows(rewriter: &Rewriter<'_, '_>) -> bool {
    matches!(rewriter.round, Round::First | Round::Before(Pass::AfterSroa)) && rewriter.codegen.opt_level.is_some()
}

fn access<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    let editor = &rewriter.editor;
    let Some((address, ty)) = each.access() else { return };
    let Some(lanes) = ty.lanes() else { return };
    let lane_bits = ty.scalar().number_bits();
    let is_load = each.opcode() == O::LLVMLoad;
    let bits = lanes * lane_bits.unwrap_or_else(|| rewriter.layout.pointer_bits(ty.address_space().unwrap_or(0)));
    // The optimiser shortens a load of which a shuffle uses a part, and the backend takes the spare bits to be 0.
    let is_shortened = rewriter.round == Round::Again
        && is_load
        && bits % 8 != 0
        && each.using_instructions().all(|user| user.opcode() == O::LLVMShuffleVector);
    if each.ordering().is_none() && !is_shortened {
        return;
    }
    rewriter.announce(each, || format!("LLVM cannot move this `{ty}` in memory"), "move it as an integer");
    let number = editor.integer(bits);
    let moved = editor.integer(bits.next_multiple_of(8));
    let numbers = if lane_bits.is_some() { ty } else { ty.with_scalar(editor.integer(bits / lanes)) };
    let volatile = if each.is_volatile() { "volatile" } else { "" };
    let how = format!("%A %a, align {}", each.alignment());
    if is_load {
        let load = editor.compute(each, moved, &[address], &format!("%r = load {volatile} %R, {how}"));
        load.as_instruction().inspect(|load| load.order_like(each));
        let value = editor.cast(each, "bitcast", editor.cast(each, "trunc", load, number), numbers);
        each.replace_with(editor.cast(each, "inttoptr", value, ty));
    } else {
        let value = editor.cast(each, "ptrtoint", each.operand(0), numbers);
        each.set_operand(0, editor.cast(each, "bitcast", value, number));
    }
}
