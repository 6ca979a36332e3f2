//! What a function does with the value of each load: whether it drops it, may drop it, or tests it.

use super::liveness::{Liveness, rows_of};
use crate::exec::{Action, Flow, Op};
use crate::memory::{AccessKind, Space};
use crate::registers::Slot;

/// A value that is still neither used nor dropped after so many operations counts as used.
const HORIZON: usize = 96;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// Nothing reads it.
    Dead,
    /// A selection, a guard or a branch comes before each use.
    Speculative,
    Used,
}

/// The operations must know their last reads.
pub(super) fn mark(ops: &mut [Op], liveness: &Liveness) {
    for block in &liveness.blocks {
        for index in block.clone() {
            let (load, later) = ops[index..].split_first_mut().expect("a block is within the function");
            let guard = load.guard.map(|guard| guard.predicate);
            let Action::Transfer(transfer) = &mut load.action else { continue };
            let access = transfer.access;
            if access.kind != AccessKind::Load || matches!(access.space, Space::Param | Space::Const | Space::Local) {
                continue;
            }
            if access.order.is_some() {
                transfer.usage.is_tested = transfer.words.iter().any(|&word| is_tested(word, later));
                continue;
            }
            for (number, &word) in transfer.words.iter().enumerate() {
                match fate(word, guard, &later[..block.end - index - 1], liveness) {
                    Fate::Dead => transfer.usage.dead_bytes |= 0xf << (4 * number),
                    Fate::Speculative => transfer.usage.speculative_words |= 1 << number,
                    Fate::Used => {}
                }
            }
        }
    }
}

fn reads_any(slots: impl Iterator<Item = Slot>, holders: &[usize]) -> bool {
    rows_of(slots).any(|row| holders.contains(&row))
}

/// Follows a loaded word through the rest of its block. `guard` is the load's own.
fn fate(word: Slot, guard: Option<Slot>, later: &[Op], liveness: &Liveness) -> Fate {
    let mut holders: Vec<usize> = rows_of([word].into_iter()).collect();
    let mut is_read = holders.iter().any(|&row| liveness.rows[row].crosses_blocks);
    if holders.iter().any(|&row| liveness.rows[row].outlasts_synchronisation) {
        return Fate::Used;
    }
    for (distance, op) in later.iter().enumerate() {
        if holders.is_empty() {
            break;
        } else if distance == HORIZON {
            return Fate::Used;
        }
        let flow = op.dataflow.flow;
        let reads = reads_any(op.sources(), &holders);
        let is_chosen = op
            .guard
            .is_some_and(|own| Some(own.predicate) != guard && !reads_any([own.predicate].into_iter(), &holders))
            || (flow == Flow::Selects && !reads_any(op.dataflow.reads[2].registers(), &holders));
        is_read |= reads;
        let goes_on = reads && !is_chosen;
        // What is computed for later blocks is as a rule needed there, as the sum of a loop is.
        let leaves = |row: usize| {
            let life = liveness.rows[row];
            life.outlasts_synchronisation || (life.crosses_blocks && !matches!(flow, Flow::Moves | Flow::Bitwise))
        };
        if goes_on && (flow == Flow::Uses || rows_of(op.destinations()).any(leaves)) {
            return Fate::Used;
        }
        let ended = op.dataflow.last_reads.iter().copied().chain(op.destinations().filter(|_| op.guard.is_none()));
        rows_of(ended).for_each(|row| holders.retain(|&holder| holder != row));
        holders.extend(rows_of(op.destinations()).filter(|_| goes_on));
    }
    if is_read { Fate::Speculative } else { Fate::Dead }
}

/// Whether the next branch depends on a loaded word.
fn is_tested(word: Slot, later: &[Op]) -> bool {
    let mut holders: Vec<usize> = rows_of([word].into_iter()).collect();
    for op in later.iter().take(HORIZON) {
        if super::layout::ends_block(op) {
            return reads_any(op.sources(), &holders);
        } else if op.dataflow.flow != Flow::Uses && reads_any(op.sources(), &holders) {
            holders.extend(rows_of(op.destinations()));
        }
    }
    false
}
