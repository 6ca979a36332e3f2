//! Which rows of a function hold a value that may still be read, for the checks.
//!
//! Each row is followed backwards from the basic blocks that read it before they write it, so the work is the sum of the
//! live ranges.

use std::ops::Range;

use crate::exec::{Action, Control, Op};
use crate::registers::Slot;

/// The most edges that are followed in one function. Of the rows that are left then, nothing is claimed.
const MOST_STEPS: u64 = 1 << 26;
/// No row has this number.
const NO_ROW: u32 = u32::MAX;

pub(super) struct Liveness {
    /// The basic blocks. An operation that may synchronise ends one too.
    pub(super) blocks: Vec<Range<usize>>,
    /// For each row.
    pub(super) rows: Vec<RowLife>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct RowLife {
    pub(super) is_read: bool,
    pub(super) crosses_blocks: bool,
    pub(super) is_live_at_entry: bool,
    pub(super) outlasts_synchronisation: bool,
}

/// The blocks that read a row before they write it, and those that surely write it.
#[derive(Clone, Default)]
struct Mentions {
    readers: Vec<u32>,
    writers: Vec<u32>,
}

fn targets(op: &Op) -> &[u32] {
    match &op.action {
        Action::Control(control) => match &**control {
            Control::Branch(target) => std::slice::from_ref(target),
            Control::Switch { targets, .. } => targets,
            _ => &[],
        },
        _ => &[],
    }
}

pub(super) fn rows_of(slots: impl Iterator<Item = Slot>) -> impl Iterator<Item = usize> {
    slots.filter(|&slot| slot != Slot::SINK).filter_map(Slot::row)
}

impl Liveness {
    /// `is_temporary` tells the rows whose values never outlive an instruction.
    pub(super) fn of(ops: &[Op], is_temporary: &[bool]) -> Self {
        let mut liveness = Self { blocks: split(ops), rows: vec![RowLife::default(); is_temporary.len()] };
        rows_of(ops.iter().flat_map(Op::sources)).for_each(|row| liveness.rows[row].is_read = true);
        let predecessors = liveness.predecessors(ops);
        let mut reached = vec![NO_ROW; liveness.blocks.len()];
        let mut writing = vec![NO_ROW; liveness.blocks.len()];
        let mut steps = 0;
        for (row, Mentions { readers: mut pending, writers }) in (0..).zip(liveness.mentions(ops, is_temporary)) {
            let life = &mut liveness.rows[row as usize];
            life.crosses_blocks = !pending.is_empty();
            if steps > MOST_STEPS {
                life.outlasts_synchronisation = life.crosses_blocks;
                continue;
            }
            pending.iter().for_each(|&block| reached[block as usize] = row);
            writers.iter().for_each(|&block| writing[block as usize] = row);
            while let Some(block) = pending.pop() {
                life.is_live_at_entry |= block == 0;
                for &earlier in &predecessors[block as usize] {
                    let index = earlier as usize;
                    steps += 1;
                    life.outlasts_synchronisation |= ops[liveness.blocks[index].end - 1].may_synchronise();
                    if writing[index] != row && std::mem::replace(&mut reached[index], row) != row {
                        pending.push(earlier);
                    }
                }
            }
        }
        liveness
    }

    fn predecessors(&self, ops: &[Op]) -> Vec<Vec<u32>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (number, block) in (0..).zip(&self.blocks) {
            let last = &ops[block.end - 1];
            let next = (last.guard.is_some() || !super::layout::ends_block(last)).then_some(block.end as u32);
            for &op in targets(last).iter().chain(&next) {
                let successor = self.blocks.partition_point(|block| block.start < op as usize);
                predecessors.get_mut(successor).into_iter().for_each(|list| list.push(number));
            }
        }
        predecessors
    }

    fn mentions(&self, ops: &[Op], is_temporary: &[bool]) -> Vec<Mentions> {
        let mut mentions = vec![Mentions::default(); is_temporary.len()];
        for (number, block) in (0..).zip(&self.blocks) {
            for op in &ops[block.clone()] {
                for row in rows_of(op.sources()).filter(|&row| !is_temporary[row]) {
                    let Mentions { readers, writers } = &mut mentions[row];
                    if readers.last() != Some(&number) && writers.last() != Some(&number) {
                        readers.push(number);
                    }
                }
                for row in rows_of(op.destinations()).filter(|_| op.guard.is_none()) {
                    let writers = &mut mentions[row].writers;
                    if writers.last() != Some(&number) {
                        writers.push(number);
                    }
                }
            }
        }
        mentions
    }

    /// Tells each operation which of the rows that live only in its block it reads last.
    pub(super) fn mark_last_reads(&self, ops: &mut [Op], is_temporary: &[bool]) {
        let mut is_read_later = vec![false; self.rows.len()];
        for op in ops.iter_mut().rev() {
            for row in rows_of(op.destinations()).filter(|&row| op.guard.is_none() || is_temporary[row]) {
                is_read_later[row] = false;
            }
            let is_last =
                |&row: &usize| !self.rows[row].crosses_blocks && !std::mem::replace(&mut is_read_later[row], true);
            op.dataflow.last_reads =
                rows_of(op.sources()).filter(is_last).map(|row| Slot::register(row as u32)).collect();
        }
    }
}

fn split(ops: &[Op]) -> Vec<Range<usize>> {
    let mut starts = vec![0, ops.len()];
    for (index, op) in ops.iter().enumerate() {
        if op.may_synchronise() || super::layout::ends_block(op) {
            starts.push(index + 1);
            starts.extend(targets(op).iter().map(|&target| target as usize));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    starts.windows(2).map(|bounds| bounds[0]..bounds[1]).collect()
}
