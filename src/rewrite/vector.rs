//! Operations on vectors that the optimiser folds wrongly, or that the backend has no sound expansion for. Each is
//! done lane by lane, or on an integer.
//!
//! Upstream: <https://github.com/llvm/llvm-project/pull/199401>, <https://github.com/llvm/llvm-project/pull/200622>,
//! <https://github.com/llvm/llvm-project/pull/199310>

use super::{Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Opcode as O, Value};

pub(super) fn run(rewriter: &Rewriter<'_, '_>) {
    let prefixes = ["vector.reduce.mul.", "experimental.vector.", "fshl.v", "fshr.v", "clmul.v"];
    for (name, function) in
        rewriter.survey.intrinsics().filter(|(name, _)| prefixes.iter().any(|each| name.starts_with(each)))
    {
        function.calls().into_iter().for_each(|call| intrinsic(rewriter, name, call));
    }
    for each in rewriter.survey.with(&[O::LLVMLoad, O::LLVMStore]) {
        access(rewriter, each);
    }
    for each in rewriter.survey.with(&[O::LLVMBitCast]) {
        if let Some(bits) = each.odd_vector_cast() {
            announce_cast(rewriter, each);
            let editor = &rewriter.editor;
            let number = editor.hide(each, editor.cast(each, "bitcast", each.operand(0), editor.integer(bits)));
            each.replace_with(editor.cast(each, "bitcast", number, each.ty()));
        }
    }
    let takes_vector = |each: &Instruction<'_>| {
        matches!(each.opcode(), O::LLVMStore | O::LLVMExtractElement | O::LLVMRet | O::LLVMCall)
            || each.ty().lanes().is_some()
    };
    for each in rewriter.survey.all().filter(|_| rewriter.round == Round::First).filter(takes_vector) {
        for cast in each.operands().filter(|operand| operand.is_constant() && operand.odd_vector_cast().is_some()) {
            announce_cast(rewriter, each);
            each.replace_operand(cast, rewriter.module.fold(cast));
        }
    }
}

fn announce_cast<'m>(rewriter: &Rewriter<'_, 'm>, at: Instruction<'m>) {
    let fault =
        || "LLVM folds a cast between vectors wrongly unless the lanes of one divide those of the other".to_owned();
    rewriter.announce(Rule::RewriteVector, at, fault, "cast through an integer");
}

fn intrinsic<'m>(rewriter: &Rewriter<'_, 'm>, name: &str, call: Instruction<'m>) {
    let (editor, ty, arguments) = (&rewriter.editor, call.ty(), call.arguments());
    let Some(lanes) = arguments.first().and_then(|first| first.ty().lanes()) else { return };
    let lane = |argument: usize, index| editor.lane(call, arguments[argument], index);
    let announce = |fact: &str| {
        rewriter.announce(Rule::RewriteVector, call, || format!("LLVM {fact} `llvm.{name}`"), "do it lane by lane");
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
        let (mut packed, mut count) = (arguments[2], rewriter.module.integer(32, 0));
        for index in 0..lanes {
            let (is_set, value) = (lane(1, index), lane(0, index));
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
    rewriter.round == Round::First && rewriter.codegen.opt_level.is_some()
}

fn access<'m>(rewriter: &Rewriter<'_, 'm>, each: Instruction<'m>) {
    let (editor, Some((address, ty))) = (&rewriter.editor, each.access()) else { return };
    let Some(lanes) = ty.lanes() else { return };
    let (lane_bits, is_load) = (ty.scalar().number_bits(), each.opcode() == O::LLVMLoad);
    let bits = lanes * lane_bits.unwrap_or_else(|| rewriter.layout.pointer_bits(ty.address_space().unwrap_or(0)));
    // The optimiser shortens a load of which a shuffle uses a part, and the backend takes the spare bits to be 0.
    let is_shortened = rewriter.round == Round::Again
        && is_load
        && bits % 8 != 0
        && each.using_instructions().all(|user| user.opcode() == O::LLVMShuffleVector);
    if each.ordering().is_none() && !is_shortened {
        return;
    }
    rewriter.announce(
        Rule::RewriteVector,
        each,
        || format!("LLVM cannot move this `{ty}` in memory"),
        "move it as an integer",
    );
    let (number, moved) = (editor.integer(bits), editor.integer(bits.next_multiple_of(8)));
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
