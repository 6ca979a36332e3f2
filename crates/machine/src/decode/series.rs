//! Finds series of loads or stores: those of one basic block that differ only in the constant part of their address.
//! Unrolled code is full of them. The executor locates the lanes of the first, and checks each other as one range.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use crate::exec::{Action, Op, Transfer};
use crate::registers::Slot;

/// How many series through one register are looked at, which keeps the time linear.
const MOST_OPEN: usize = 8;

pub(super) fn mark(ops: &mut [Op], liveness: &Liveness) {
    let mut numbers = (1..).filter_map(NonZeroU32::new);
    for block in &liveness.blocks {
        // The position of the first access of each series, by the low half of its register.
        let mut open = FxHashMap::<Slot, Vec<usize>>::default();
        // For the high half of such a register, the low halves that have gone with it.
        let mut low_halves = FxHashMap::<Slot, Vec<Slot>>::default();
        for index in block.clone() {
            let (earlier, later) = ops.split_at_mut(index);
            let op = &mut later[0];
            if let Some(transfer) = transfer_of(op) {
                let base = transfer.address.base;
                let firsts = open.entry(base.low).or_default();
                let mut continues = |&first: &usize| {
                    let Some(first) = transfer_of(&mut earlier[first]).filter(|first| are_alike(first, transfer))
                    else {
                        return false;
                    };
                    first.series = first.series.or_else(|| numbers.next());
                    transfer.series = first.series;
                    true
                };
                if !firsts.iter().rev().take(MOST_OPEN).any(&mut continues) {
                    firsts.push(index);
                    low_halves.entry(base.high).or_default().push(base.low);
                }
            }
            for written in op.destinations() {
                for low in low_halves.remove(&written).into_iter().flatten().chain([written]) {
                    open.remove(&low);
                }
            }
        }
    }
}

fn transfer_of(op: &mut Op) -> Option<&mut Transfer> {
    match &mut op.action {
        Action::Transfer(transfer) => Some(transfer),
        _ => None,
    }
}

/// Whether one is allowed and aligned wherever the other is, if both are in bounds.
fn are_alike(one: &Transfer, other: &Transfer) -> bool {
    let distance = one.address.offset.wrapping_sub(other.address.offset);
    one.address.base == other.address.base
        && one.access.space == other.access.space
        && one.access.kind == other.access.kind
        && one.access.bytes == other.access.bytes
        && distance.is_multiple_of(one.access.bytes.into())
}
