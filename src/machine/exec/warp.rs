//! The state of a warp, and which of its lanes run next.
//!
//! Each thread has its own place in the code, as from sm_70 on. Lanes at one place form a group. The deepest frame and
//! then the lowest address go first, which brings lanes back together. A group that spins steps aside for the others.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Program;
use super::order::View;
use crate::machine::memory::{Allocation, Data, Extent};
use crate::machine::registers::{Frame, FrameMut, LANES, Mask, PATTERN, Row};
use crate::machine::shape::ThreadId;

#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) lanes: Mask,
    pub(super) pc: u32,
    /// The first row of the frame.
    pub(super) base: u32,
}

impl Group {
    /// Some of the lanes, one operation further.
    pub(super) fn next(self, lanes: Mask) -> Self {
        Self { lanes, pc: self.pc + 1, base: self.base }
    }
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub(super) pc: u32,
    pub(super) base: u32,
    /// How many local variables the thread had.
    pub(super) locals: usize,
}

/// A `cp.async` whose data has not arrived.
pub(in crate::machine) struct PendingCopy {
    pub(in crate::machine) pc: u32,
    /// How many groups the thread had committed.
    pub(in crate::machine) group: u64,
    pub(in crate::machine) to: u64,
    pub(in crate::machine) bytes: u32,
    pub(in crate::machine) data: Data,
}

/// A local variable of one thread.
pub(super) struct Local {
    pub(super) variable: Rc<Allocation>,
    /// The bytes of the thread's stack, up to and including it.
    pub(super) stack_bytes: u64,
    /// The thread's share of the memory that those variables take of this machine.
    pub(super) held_bytes: u64,
}

#[derive(Default)]
pub(in crate::machine) struct Thread {
    pub(super) calls: Vec<Caller>,
    /// By address.
    pub(super) locals: Vec<Local>,
    /// The most memory that its local variables have taken at once.
    pub(super) most_held_bytes: u64,
    pub(in crate::machine) copies: VecDeque<PendingCopy>,
    pub(in crate::machine) committed_groups: u64,
}

impl Thread {
    pub(super) fn held_bytes(&self) -> u64 {
        self.locals.last().map_or(0, |last| last.held_bytes)
    }
}

/// Tells a loop that waits from one that works: it reads the same values from the same places as a moment ago.
#[derive(Default)]
pub(super) struct Polls {
    /// A hash of the atomic and volatile reads since the last backward branch, or 0.
    current: u64,
    recent: [u64; 4],
    /// Whether there was any in this turn, and any of global memory.
    pub(super) any: bool,
    pub(super) any_global: bool,
}

impl Polls {
    pub(super) fn note(&mut self, address: u64, value: u64, is_global: bool) {
        self.current = (self.current.rotate_left(7) ^ address ^ value << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
        (self.any, self.any_global) = (true, self.any_global || is_global);
    }

    /// At a backward branch.
    #[inline]
    pub(super) fn is_spinning(&mut self) -> bool {
        let current = std::mem::take(&mut self.current);
        if current == 0 {
            return false;
        }
        let is_repeated = self.recent.contains(&current);
        self.recent.rotate_right(1);
        self.recent[0] = current;
        is_repeated
    }
}

#[derive(Default)]
pub(in crate::machine) struct Warp {
    pub(super) first_thread: ThreadId,
    /// Its number in the block, and the block's in the cluster.
    pub(in crate::machine) number: u32,
    pub(in crate::machine) rank: u32,
    /// The lanes that have not exited.
    pub(super) alive: Mask,
    /// The frames of all calls. Lanes in different calls use different lanes of the same rows.
    pub(super) registers: Vec<Row>,
    pub(in crate::machine) threads: [Thread; LANES],

    pub(super) ready: Vec<Group>,
    /// Those at a barrier, or at an operation of several lanes.
    pub(super) waiting: Vec<Group>,
    /// Ready lanes that let the others go first.
    pub(super) postponed: Mask,
    /// The barrier at which the whole warp has arrived and waits.
    pub(super) barrier: Option<usize>,
    /// The lanes that have arrived at the cluster's barrier, which has not opened since.
    pub(super) at_cluster_barrier: Mask,
    pub(super) polls: Polls,
    /// Whether it has done something that a spinning lane may be waiting for.
    pub(super) has_signalled: bool,
    /// How many turns it has used up.
    pub(super) long_turns: u32,

    /// One for each lane, if races are checked.
    pub(super) views: Vec<View>,
    /// Beside the registers, where their values came from. It is empty until a lane loads unwritten memory.
    pub(super) origins: Vec<Row>,
    /// The allocation and address that each origin last read.
    pub(super) unwritten: FxHashMap<u32, (Extent, u64)>,
}

impl Warp {
    /// Starts the kernel, and keeps the memory of the last run.
    pub(super) fn start(&mut self, program: &Program, first_thread: ThreadId, alive: Mask, is_checked: bool) {
        let kernel = &program.functions[0];
        (self.first_thread, self.alive) = (first_thread, alive);
        if self.registers.is_empty() {
            self.registers.resize(kernel.rows as usize, [PATTERN; LANES]);
        } else {
            kernel.unset.iter().filter_map(|slot| slot.row()).for_each(|row| self.registers[row] = [PATTERN; LANES]);
        }
        self.ready.push(Group { lanes: alive, pc: kernel.entry, base: 0 });
        (self.polls, self.long_turns, self.at_cluster_barrier) = Default::default();
        self.origins.clear();
        self.views.clear();
        self.views.resize_with(if is_checked { LANES } else { 0 }, View::default);
    }

    #[inline(always)]
    pub(super) fn frame<'a>(&'a self, program: &'a Program, base: u32) -> Frame<'a> {
        Frame { rows: &self.registers[base as usize..], constants: &program.constants }
    }

    #[inline(always)]
    pub(super) fn frame_mut<'a>(&'a mut self, program: &'a Program, base: u32) -> FrameMut<'a> {
        FrameMut { rows: &mut self.registers[base as usize..], constants: &program.constants }
    }

    /// Makes lanes ready. They join any others that are at the same place.
    #[inline]
    pub(super) fn resume(&mut self, group: Group) {
        if group.lanes == 0 {
            return;
        }
        match self.ready.iter_mut().find(|other| (other.pc, other.base) == (group.pc, group.base)) {
            Some(other) => other.lanes |= group.lanes,
            None => self.ready.push(group),
        }
    }

    /// Takes the group that is to run, and gives the address at which it will meet another.
    #[inline]
    pub(super) fn next_group(&mut self) -> Option<(Group, u32)> {
        let willing = self.ready.iter().enumerate().filter(|(_, group)| group.lanes & !self.postponed != 0);
        let (index, _) = willing.min_by_key(|(_, group)| (Reverse(group.base), group.pc))?;
        let group = self.ready.swap_remove(index);
        self.postponed &= !group.lanes;
        let ahead = self.ready.iter().filter(|other| other.base == group.base && other.pc > group.pc);
        Some((group, ahead.map(|other| other.pc).min().unwrap_or(u32::MAX)))
    }

    /// Lets the waiting lanes that `choose` picks go on to the next operation.
    pub(super) fn wake(&mut self, mut choose: impl FnMut(&mut Self, Group) -> Mask) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain_mut(|group| {
            let chosen = choose(self, *group) & group.lanes;
            self.resume(group.next(chosen));
            group.lanes &= !chosen;
            group.lanes != 0
        });
        self.waiting = waiting;
    }
}
