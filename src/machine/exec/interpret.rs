//! One turn of one warp: the loop that dispatches operations.

use super::warp::Group;
use super::{Action, Control, Executor, Fallible, Guard, Program};
use crate::diagnostic::Rule;
use crate::machine::registers::{Mask, first_lane, lanes, mask_of, partition, with_vectors};

/// The operations of one turn.
pub(super) const TURN: i64 = 1 << 16;
/// A group that shows no sign of waiting still steps aside after this many turns.
const PATIENCE: u32 = 16;

impl Program {
    /// What a waiting group waits at.
    pub(super) fn control(&self, pc: u32) -> &Control {
        match &self.ops[pc as usize].action {
            Action::Control(control) => control,
            _ => unreachable!("lanes wait, and call, only at operations of control"),
        }
    }
}

impl Executor<'_> {
    /// Runs until all lanes wait or spin, the warp arrives at a barrier, or the turn is used up. Returns whether it
    /// may be waiting for another thread to write.
    pub(super) fn take_turn(&mut self) -> Fallible<bool> {
        let end = self.cluster.operations + TURN;
        (self.warp.polls.any, self.warp.polls.any_global) = (false, false);
        loop {
            let Some((group, meeting)) = self.warp.next_group() else {
                let is_spinning = std::mem::take(&mut self.warp.postponed) != 0;
                if is_spinning && std::mem::take(&mut self.warp.has_signalled) {
                    continue;
                }
                return Ok(is_spinning);
            };
            self.run(group, meeting)?;
            if self.cluster.has_arrival {
                return Ok(false);
            }
            if self.cluster.operations >= end {
                self.warp.long_turns += 1;
                if self.warp.polls.any || self.warp.long_turns.is_multiple_of(PATIENCE) {
                    self.warp.postponed |= group.lanes & self.warp.ready.iter().fold(0, |all, each| all | each.lanes);
                }
                return Ok(self.warp.polls.any);
            }
        }
    }

    /// Runs a group up to its next change of control, or to the address `meeting`.
    fn run(&mut self, mut group: Group, meeting: u32) -> Fallible {
        let (program, start) = (self.grid.program, group.pc);
        self.base = group.base;
        let (control, active) = loop {
            let op = &program.ops[group.pc as usize];
            let active = op.guard.map_or(group.lanes, |guard| group.lanes & self.passing(guard));
            self.pc = group.pc;
            if !self.warp.origins.is_empty() {
                self.follow_origins(op.guard, group.lanes, active);
            }
            match &op.action {
                _ if active == 0 => {}
                Action::Compute(compute) => compute(&mut self.frame_mut(), active),
                Action::Effect(effect) => effect(self, active)?,
                Action::Control(control) => break (Some(control), active),
            }
            if group.pc + 1 == meeting {
                break (None, 0);
            }
            group.pc += 1;
        };
        self.cluster.operations += i64::from(group.pc - start + 1);
        self.warp.resume(group.next(group.lanes & !active));
        control.map_or(Ok(()), |control| self.transfer(control, Group { lanes: active, ..group }))
    }

    #[inline]
    fn passing(&self, guard: Guard) -> Mask {
        let row = self.frame().row(guard.predicate);
        let holding = with_vectors(
            self.grid.vectors,
            #[inline(always)]
            || mask_of(|lane| row[lane] != 0),
        );
        if guard.is_negated { !holding } else { holding }
    }

    fn transfer(&mut self, control: &Control, group: Group) -> Fallible {
        match control {
            Control::Branch(target) => self.branch(group, *target),
            Control::Switch { index, targets } => {
                let indices = *self.frame().row(index.low);
                for (index, lanes) in partition(group.lanes, |lane| indices[lane]) {
                    let target = targets.get(index as usize).ok_or_else(|| {
                        let fact = format!("branches to target {index} of a list of {}", targets.len());
                        self.fault(Rule::UndefinedBehaviour, first_lane(lanes), fact, "test the index first")
                    })?;
                    self.branch(Group { lanes, ..group }, *target);
                }
            }
            Control::Call(call) => self.call(call, group)?,
            Control::Return(function) => self.return_from(*function, group),
            Control::Exit => self.exit(group.lanes)?,
            Control::ClusterWait => self.wait_for_cluster(group),
            Control::Barrier(_) => {
                self.warp.waiting.push(group);
                self.arrive_if_whole()?;
            }
            Control::Collective(collective) => self.join_collective(collective, group)?,
        }
        Ok(())
    }

    #[inline]
    fn branch(&mut self, group: Group, target: u32) {
        if target <= group.pc && self.warp.polls.is_spinning() {
            self.warp.postponed |= group.lanes;
        }
        self.warp.resume(Group { pc: target, ..group });
    }

    /// A thread that has exited counts as arrived wherever others wait for it.
    fn exit(&mut self, exiting: Mask) -> Fallible {
        for lane in lanes(exiting) {
            if !self.warp.threads[lane].copies.is_empty() {
                self.complete_copies(lane, u64::MAX)?;
            }
            let thread = &mut self.warp.threads[lane];
            thread.calls.clear();
            thread.locals.clear();
        }
        self.warp.alive &= !exiting;
        self.cluster.has_arrival = true;
        if self.warp.alive == 0 {
            self.cluster.blocks[self.warp.rank as usize].live_warps -= 1;
            return Ok(());
        }
        self.finish_collectives()?;
        self.arrive_if_whole()
    }
}
