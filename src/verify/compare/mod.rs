//! Compares what the PTX has left in memory, and printed, with all that the IR allows.

pub(crate) mod interface;
mod region;
mod text;

use std::collections::BTreeSet;

use super::inputs::buffer_address;
use super::outcome::{Mismatch, Obstacle};
use super::side::{IrRun, OwnedArgument, Run, Trial};
use crate::diagnostic::text::symbol;
use crate::machine::AddressMap;
use region::{ByteVerdict, Image, Region};

/// What the two sides of a launch have shown.
pub(super) enum Comparison {
    Agrees(Matches),
    Differs(Mismatch),
    /// They differ, and the IR may or may not allow that.
    Unjudged(Obstacle),
    /// The launch proves nothing, as when the IR is undefined on it.
    NoResult(Obstacle),
}

/// What a launch that agrees is evidence for. Stores are known by their instructions.
#[derive(Default)]
pub(super) struct Matches {
    /// Whether the kernel has printed or written anything that the IR defines.
    pub(super) has_result: bool,
    /// The stores that have left a value with a tight bound.
    pub(super) confirmed: BTreeSet<u32>,
    /// Those whose values differ, within a bound so loose that it tells nothing.
    pub(super) loose: BTreeSet<u32>,
}

/// A launch that has ended well on both sides.
pub(super) struct Runs<'a> {
    pub(super) map: AddressMap,
    pub(super) trial: &'a Trial,
    pub(super) ir: &'a IrRun<'a>,
    pub(super) ptx: &'a Run,
}

impl Runs<'_> {
    pub(super) fn compare(&self) -> Comparison {
        let regions: Vec<_> = self.buffers().chain(self.variables()).collect();
        let mut matches = Matches { has_result: !self.ir.run.printed.is_empty(), ..Matches::default() };
        // The wrong byte that the IR has stored first: when that was, and where.
        let mut earliest: Option<(u32, &Region<'_>, usize)> = None;
        let mut missing_store = None;
        let report = &self.ptx.launched.report;
        for region in &regions {
            region.add_results(&mut matches);
            for index in region.differences() {
                let store = region.writer(index);
                match region.judge(index) {
                    ByteVerdict::Allowed => {}
                    ByteVerdict::Loose if region.is_untouched(index, report) => {
                        missing_store.get_or_insert_with(|| region.missing_store(index));
                    }
                    ByteVerdict::Loose => matches.loose.extend(store.map(|store| store.instruction)),
                    ByteVerdict::Wrong => {
                        let time = store.map_or(u32::MAX, |store| store.time);
                        if earliest.is_none_or(|(earlier, ..)| time < earlier) {
                            earliest = Some((time, region, index));
                        }
                    }
                }
            }
        }
        match earliest {
            Some((_, region, index)) => Comparison::Differs(region.mismatch(index, report)),
            None => text::compare(self.ir, &self.ptx.printed)
                .or(missing_store.map(Comparison::Unjudged))
                .unwrap_or(Comparison::Agrees(matches)),
        }
    }

    fn buffers(&self) -> impl Iterator<Item = Region<'_>> {
        let interpreter = &self.ir.interpreter;
        let parameters = &interpreter.parameters;
        self.trial.arguments.iter().enumerate().filter_map(move |(index, argument)| {
            let OwnedArgument::Buffer(initial) = argument else { return None };
            let launch = &self.trial.launch;
            let extra = index.checked_sub(parameters.len());
            let recorded = extra.and_then(|extra| launch.recorded_buffer(extra));
            let start = recorded.map_or_else(|| buffer_address(self.map, parameters, index), |buffer| buffer.address);
            let name = extra
                .map_or_else(|| format!("argument {index}"), |extra| launch.name_of_extra(parameters.len(), extra));
            let ir = Image { start, bytes: self.ir.run.launched.contents(start)? };
            let ptx = Image { start, bytes: self.ptx.launched.contents(start)? };
            Some(Region { interpreter, name, initial, ir, ptx })
        })
    }

    fn variables(&self) -> impl Iterator<Item = Region<'_>> {
        let interpreter = &self.ir.interpreter;
        let variables = interpreter.program.variables.iter().enumerate();
        variables.filter(|(_, variable)| variable.is_visible).map(move |(index, variable)| {
            let start = interpreter.addresses[index];
            let initial = &interpreter.initial[index];
            let ir = Image { start, bytes: self.ir.run.launched.contents(start).unwrap_or_default() };
            // A variable that the PTX lacks stays as it starts.
            let start = self.ptx.variables[index];
            let mut bytes =
                start.and_then(|start| self.ptx.launched.contents(start)).unwrap_or_else(|| initial.clone());
            bytes.resize(ir.bytes.len(), 0);
            let ptx = Image { start: start.unwrap_or(0), bytes };
            Region { interpreter, name: symbol(&String::from_utf8_lossy(&variable.name)), initial, ir, ptx }
        })
    }
}
