//! Operations that lanes of a warp do together. They wait for each other, and may come from different places.

use super::warp::Group;
use super::{Control, Executor, Fallible};
use crate::diagnostic::Rule;
use crate::machine::registers::{LANES, Mask, Row, Value, first_lane, lanes, mask_of, partition};

type Perform = Box<dyn Fn(&mut Executor<'_>, &mut Exchange) -> Fallible + Send + Sync>;

pub(in crate::machine) struct Collective {
    /// The instruction with its modifiers. Lanes meet only in operations of the same name.
    pub(in crate::machine) name: String,
    /// The lanes that must take part. Without a mask, those that happen to be together do.
    pub(in crate::machine) members: Option<Value>,
    pub(in crate::machine) inputs: Vec<Value>,
    pub(in crate::machine) outputs: Vec<Value>,
    /// How many of the first inputs have an effect. `perform` passes on the origins of the others.
    pub(in crate::machine) used_inputs: usize,
    pub(in crate::machine) perform: Perform,
}

/// The operands of all the lanes that take part, by operand and then by lane.
#[derive(Default)]
pub(in crate::machine) struct Exchange {
    pub(in crate::machine) lanes: Mask,
    pub(in crate::machine) inputs: Vec<[u64; LANES]>,
    pub(in crate::machine) outputs: Vec<[u64; LANES]>,
    pub(in crate::machine) input_origins: Vec<Row>,
    pub(in crate::machine) output_origins: Vec<Row>,
}

fn reset<T: Clone>(list: &mut Vec<T>, length: usize, value: T) {
    list.clear();
    list.resize(length, value);
}

impl<'a> Executor<'a> {
    fn collective_at(&self, group: Group) -> Option<&'a Collective> {
        match self.grid.program.control(group.pc) {
            Control::Collective(collective) => Some(collective),
            _ => None,
        }
    }

    fn masks(&self, collective: &Collective, group: Group) -> Row {
        let frame = self.warp.frame(self.grid.program, group.base);
        collective.members.map_or([group.lanes; LANES], |members| *frame.row(members.low))
    }

    pub(super) fn join_collective(&mut self, collective: &Collective, group: Group) -> Fallible {
        let masks = self.masks(collective, group);
        if let Some(lane) = lanes(group.lanes & mask_of(|lane| masks[lane] >> lane & 1 == 0)).next() {
            let fact = format!(
                "is lane {lane}, and executes `{}` with the mask {:#010x}, which leaves it out",
                collective.name, masks[lane]
            );
            return Err(self.fault(
                Rule::OutsideMask,
                lane,
                fact,
                "let only the lanes of the mask get here, or widen the mask",
            ));
        }
        // As a rule, all lanes come together and agree on the mask.
        let mask = masks[first_lane(group.lanes)];
        if mask & self.warp.alive == group.lanes && group.lanes & mask_of(|lane| masks[lane] != mask) == 0 {
            return self.perform(&[(group, collective)]);
        }
        self.warp.waiting.push(group);
        self.finish_collectives()
    }

    /// Performs each operation whose lanes are all there.
    pub(super) fn finish_collectives(&mut self) -> Fallible {
        let mut parts = Vec::new();
        for &group in &self.warp.waiting {
            if let Some(collective) = self.collective_at(group) {
                let masks = self.masks(collective, group);
                let sets = partition(group.lanes, |lane| masks[lane]);
                parts.extend(sets.map(|(mask, lanes)| (mask, (Group { lanes, ..group }, collective))));
            }
        }
        while let Some(&(mask, (_, first))) = parts.first() {
            let same = parts.extract_if(.., |(other, (_, each))| *other == mask && each.name == first.name);
            let meeting: Vec<_> = same.map(|(_, part)| part).collect();
            let present = meeting.iter().fold(0, |present, (group, _)| present | group.lanes);
            if mask & self.warp.alive == present {
                self.warp.waiting.retain_mut(|group| {
                    group.lanes &= !present;
                    group.lanes != 0
                });
                self.perform(&meeting)?;
            }
        }
        Ok(())
    }

    fn perform(&mut self, parts: &[(Group, &Collective)]) -> Fallible {
        let mut exchange = std::mem::take(&mut self.cluster.exchange);
        let inputs = parts.iter().map(|(_, each)| each.inputs.len()).max().unwrap_or(0);
        let outputs = parts.iter().map(|(_, each)| each.outputs.len()).max().unwrap_or(0);
        exchange.lanes = parts.iter().fold(0, |all, (group, _)| all | group.lanes);
        reset(&mut exchange.inputs, inputs, [0; LANES]);
        reset(&mut exchange.outputs, outputs, [0; LANES]);
        reset(&mut exchange.input_origins, inputs, [0; LANES]);
        reset(&mut exchange.output_origins, outputs, [0; LANES]);
        for &(group, collective) in parts.iter().rev() {
            (self.pc, self.base) = (group.pc, group.base);
            for (index, &value) in collective.inputs.iter().enumerate() {
                let frame = self.frame();
                lanes(group.lanes).for_each(|lane| exchange.inputs[index][lane] = frame.get(value, lane));
                for lane in lanes(if self.warp.origins.is_empty() { 0 } else { group.lanes }) {
                    exchange.input_origins[index][lane] = self.origin(value, lane);
                    self.use_origin(lane, if index < collective.used_inputs { self.origin(value, lane) } else { 0 });
                }
            }
        }
        (parts[0].1.perform)(self, &mut exchange)?;
        for &(group, collective) in parts {
            self.base = group.base;
            for (index, &value) in collective.outputs.iter().enumerate() {
                let mut frame = self.frame_mut();
                lanes(group.lanes).for_each(|lane| frame.set(value, lane, exchange.outputs[index][lane]));
                for lane in lanes(if self.warp.origins.is_empty() { 0 } else { group.lanes }) {
                    self.set_origin(value, lane, exchange.output_origins[index][lane]);
                }
            }
            self.warp.resume(group.next(group.lanes));
        }
        self.cluster.operations += ((inputs + outputs) * LANES) as i64;
        self.cluster.exchange = exchange;
        Ok(())
    }
}
