//! The checks of memory, which work together: a read that races gives an undefined value, and is at fault once that is
//! used.

use super::race::{Race, RaceCheck};
use super::reported::Reported;
use super::undefined::UndefinedCheck;
use crate::exec::{
    Collective, Context, Exchange, Fallible, Follower, Function, Grid, MemoryAccess, Observer, Op, Synchronisation,
    TensorEvent, Warp,
};
use crate::fault::{FaultKind, Resource};
use crate::memory::{Extent, Undefined};
use crate::registers::Mask;

/// Those of one cluster.
pub(super) struct MemoryChecks {
    pub(super) race: RaceCheck,
    /// Without it, every race is at fault at once.
    pub(super) undefined: Option<UndefinedCheck>,
    pub(super) reported: Reported,
    /// Those of the current event.
    pub(super) races: Vec<Race>,
}

impl MemoryChecks {
    /// Reports the races that the value of no read stands for.
    #[inline]
    fn report_races(&mut self, context: &Context<'_>) {
        for race in self.races.drain(..) {
            if self.reported.add_race(&race) {
                context.grid.report(*context.grid.fault(
                    context.warp,
                    race.lane,
                    race.sites()[0],
                    race.kind(context.grid),
                ));
            }
        }
    }

    #[inline]
    fn follow(&self, warp: &Warp) {
        let has_undefined = self.undefined.as_ref().is_some_and(|undefined| undefined.follows(warp));
        warp.follow(Follower::Checks, has_undefined || self.race.follows(warp));
    }

    #[inline]
    fn tell_undefined(&mut self, warp: &Warp, tell: impl FnOnce(&mut UndefinedCheck, &mut Reported)) {
        if let Some(undefined) = &mut self.undefined {
            tell(undefined, &mut self.reported);
        }
        self.follow(warp);
    }
}

impl Observer for MemoryChecks {
    fn start(&mut self, grid: &Grid<'_>, warps: &[Warp]) {
        self.race.start(warps.len());
        self.undefined.iter_mut().for_each(|undefined| undefined.start(grid, warps));
        warps.iter().for_each(|warp| self.follow(warp));
    }

    fn access(&mut self, context: &Context<'_>, event: &MemoryAccess<'_>) {
        self.race.access(context, event, &mut self.races);
        if let Some(undefined) = &mut self.undefined {
            undefined.access(context, event, &mut self.races, &mut self.reported);
        }
        self.report_races(context);
        self.follow(context.warp);
    }

    fn used(&mut self, context: &Context<'_>, lane: usize, value: Undefined) {
        self.tell_undefined(context.warp, |undefined, reported| undefined.use_value(context, lane, value, reported));
    }

    fn synchronise(&mut self, event: &Synchronisation<'_>) {
        self.race.synchronise(event);
    }

    fn tensor_access(&mut self, context: &Context<'_>, event: &TensorEvent<'_>) {
        self.race.tensor_access(context, event);
    }

    fn entered(&mut self, context: &Context<'_>, callee: &Function, base: u32, lanes: Mask) {
        self.tell_undefined(context.warp, |undefined, _| undefined.enter(context.warp, callee, base, lanes));
    }

    fn freed(&mut self, extent: &Extent) {
        self.race.freed(extent);
    }

    fn short_of_memory(&mut self, context: &Context<'_>, lane: usize) {
        if self.race.drop_global_records() {
            context.grid.report(*context.fault(lane, FaultKind::MemoryLimit(Resource::RaceRecords)));
        }
    }

    fn operation(&mut self, context: &Context<'_>, op: &Op, lanes: Mask, active: Mask) -> Fallible {
        if self.race.follows(context.warp) {
            self.race.operation(context, op, lanes, active, &mut self.races);
            self.report_races(context);
        }
        self.tell_undefined(context.warp, |undefined, reported| {
            undefined.operation(context, op, lanes, active, reported)
        });
        Ok(())
    }

    fn copied(&mut self, context: &Context<'_>, to: usize, from: Option<usize>, lanes: Mask) {
        self.tell_undefined(context.warp, |undefined, _| undefined.copy(context.warp, to, from, lanes));
    }

    fn contributed(&mut self, context: &Context<'_>, op: &Collective, exchange: &mut Exchange, lanes: Mask) {
        self.tell_undefined(context.warp, |undefined, reported| {
            undefined.contribute(context, op, exchange, lanes, reported)
        });
    }

    fn received(&mut self, context: &Context<'_>, op: &Collective, exchange: &Exchange, lanes: Mask) {
        self.tell_undefined(context.warp, |undefined, _| undefined.receive(context, op, exchange, lanes));
    }
}
