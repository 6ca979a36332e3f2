//! `llvm.masked.load` and `llvm.masked.store`. Under a constant mask the backend loads the whole vector and forgets the
//! pass-through value. Otherwise LLVM steps from lane to lane as in an array, which is wrong for lanes such as `i1`.

use super::{Rewrite, Rewriter, Round};
use crate::diagnostic::Rule;
use crate::llvm::{Instruction, Pass, Value};

pub(super) const CONSTANT_MASKS: Rewrite = Rewrite {
    name: "masked-constant-masks",
    rule: Rule::RewriteMasked,
    rounds: &[Round::Before(Pass::LowerAggregateCopies)],
    upstream: &["https://github.com/llvm/llvm-project/pull/159387"],
    run: of_constant_masks,
};

pub(super) const ODD_LANES: Rewrite = Rewrite {
    name: "masked-odd-lanes",
    rule: Rule::RewriteMasked,
    rounds: &[Round::First, Round::Again],
    upstream: &[],
    run: of_odd_lanes,
};

fn of_odd_lanes(rewriter: &Rewriter<'_, '_>) {
    for (name, function) in rewriter.survey.intrinsics() {
        let is_load = name.starts_with("masked.load.");
        for call in (is_load || name.starts_with("masked.store.")).then(|| function.calls()).into_iter().flatten() {
            let ty = if is_load { call.ty() } else { call.operand(0).ty() };
            if ty.lanes().is_some() && ty.scalar().number_bits().is_some_and(|bits| bits < 8 || !bits.is_power_of_two())
            {
                let fault = || format!("LLVM looks for the lanes of `{ty}` in the wrong places");
                rewriter.announce(call, fault, "access each lane by itself");
                by_lane(rewriter, call, is_load);
            }
        }
    }
}

/// Any that is left by now has a constant mask.
fn of_constant_masks(rewriter: &Rewriter<'_, '_>) {
    for (_, call) in rewriter.survey.calls_of(&["masked.load."]) {
        // The vectoriser's own are sound.
        if !call.operand(2).is_undefined()
            || call.ty().lanes().is_some_and(|lanes| !lanes.is_power_of_two() || lanes == 1)
        {
            let fault = || "LLVM loads all lanes under a constant mask, and drops the pass-through value".to_owned();
            rewriter.announce(call, fault, "load each lane by itself");
            by_lane(rewriter, call, true);
        }
    }
}

/// A lane lies in a field of whole bytes, which it may share with its neighbours.
fn by_lane<'m>(rewriter: &Rewriter<'_, 'm>, call: Instruction<'m>, is_load: bool) {
    let editor = &rewriter.editor;
    let first = u32::from(!is_load);
    let address = call.operand(first);
    let mask = call.operand(first + 1);
    let values = call.operand(if is_load { 2 } else { 0 });
    let ty = values.ty().scalar();
    let alignment = call.attributes().alignment(first as usize).unwrap_or(1);
    let bits = ty.number_bits().map_or(8 * rewriter.layout.size(ty), u64::from);
    let lane = |index: u32| -> Value<'m> {
        let offset = u64::from(index) * bits / 8;
        let shift = u64::from(index) * bits % 8;
        let at = format!("%A %at, align {}", 1u64 << (alignment | offset).trailing_zeros());
        let field = format!("i{}", (shift + bits).next_multiple_of(8));
        let access = match (bits.is_multiple_of(8), is_load) {
            (true, true) => format!("%r = load %R, {at}\nret %R %r"),
            (true, false) => format!("store %C %c, {at}\nret %R %c"),
            (false, true) => format!(
                "%all = load {field}, {at}\n%low = lshr {field} %all, {shift}\n%r = trunc {field} %low to %R\nret %R %r"
            ),
            (false, false) => format!(
                "%all = load {field}, {at}
                 %low = lshr {field} %all, {shift}
                 %old = trunc {field} %low to %C
                 %change = xor %C %old, %c
                 %wide = zext %C %change to {field}
                 %placed = shl {field} %wide, {shift}
                 %new = xor {field} %all, %placed
                 store {field} %new, {at}
                 ret %R %c"
            ),
        };
        let body = format!(
            "%at = getelementptr i8, %A %a, i64 {offset}\nbr i1 %b, label %on, label %off\non:\n{access}\noff:\nret %R %c"
        );
        editor.insert(call, ty, &[address, editor.lane(call, mask, index), editor.lane(call, values, index)], &body)
    };
    if is_load {
        call.replace_with(editor.vector(call, values.ty(), lane));
    } else {
        (0..values.ty().lanes().unwrap_or(0)).for_each(|index| _ = lane(index));
        call.remove();
    }
}
