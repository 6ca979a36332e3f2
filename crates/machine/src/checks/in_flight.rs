//! The registers of a `wgmma` belong to it until a wait has ended its group.
//!
//! LLVM copies an accumulator around each inline assembly, and ptxas removes those copies again. So a `mov` is no
//! access, and its result is in flight too.

use ptxgen_ptx::Opcode;
use rustc_hash::FxHashSet;

use crate::exec::{Context, Fallible, Follower, Grid, Observer, Op, ProductRegisters, Site, Synchronisation, Warp};
use crate::fault::FaultKind;
use crate::registers::{Mask, Slot, first_lane};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Accumulator,
    /// A fragment of A, which may still be read.
    Factor,
    /// A copy of an accumulator, which may be overwritten.
    Copy,
}

/// The last product that has had a register, which nothing has written since.
#[derive(Clone, Copy)]
struct Claim {
    role: Role,
    site: Site,
    epoch: u32,
}

#[derive(Default)]
struct WarpClaims {
    /// By the row of the warp's registers.
    claims: Vec<Option<Claim>>,
    /// The groups before this one have ended.
    ended: u32,
    /// The group of the last product, unless a `wgmma.fence` has come since.
    unfenced_since: Option<u32>,
    has_fenced: bool,
}

impl WarpClaims {
    fn get(&self, row: usize) -> Option<Claim> {
        self.claims.get(row).copied().flatten()
    }

    fn in_flight(&self, row: usize) -> Option<Claim> {
        self.get(row).filter(|claim| claim.epoch >= self.ended)
    }

    fn set(&mut self, row: usize, claim: Option<Claim>) {
        if claim.is_some() && row >= self.claims.len() {
            self.claims.resize(row + 1, None);
        }
        if let Some(place) = self.claims.get_mut(row) {
            *place = claim;
        }
    }
}

/// The check for one cluster.
#[derive(Default)]
pub(super) struct InFlightCheck {
    /// There are none until a warp has used `wgmma`.
    warps: Vec<WarpClaims>,
    /// Each product has one finding for its registers, and one for its fence.
    reported: FxHashSet<(Site, bool)>,
}

fn rows<'a>(context: &'a Context<'_>, slots: impl Iterator<Item = Slot> + 'a) -> impl Iterator<Item = usize> + 'a {
    slots.filter(|&slot| slot != Slot::SINK).filter_map(|slot| context.row(slot))
}

impl InFlightCheck {
    fn of(&mut self, warp: &Warp) -> &mut WarpClaims {
        let index = warp.index as usize;
        if index >= self.warps.len() {
            self.warps.resize_with(index + 1, WarpClaims::default);
        }
        &mut self.warps[index]
    }

    fn report(&mut self, context: &Context<'_>, lane: usize, claim: Claim, is_write: bool) {
        if self.reported.insert((claim.site, false)) {
            let product = context.grid.program.span(claim.site);
            let kind = FaultKind::RegisterInFlight { is_write, is_accumulator: claim.role != Role::Factor, product };
            context.grid.report(*context.fault(lane, kind));
        }
    }
}

impl Observer for InFlightCheck {
    fn start(&mut self, _: &Grid<'_>, _: &[Warp]) {
        self.warps.clear();
    }

    fn synchronise(&mut self, event: &Synchronisation<'_>) {
        match *event {
            Synchronisation::ProductFence { warp } => {
                let state = self.of(warp);
                state.has_fenced = true;
                state.unfenced_since = None;
            }
            Synchronisation::ProductsAwaited { warp, epoch, .. } => {
                let state = self.of(warp);
                state.ended = state.ended.max(epoch);
            }
            _ => {}
        }
    }

    fn product(&mut self, context: &Context<'_>, registers: &ProductRegisters, epoch: u32) {
        context.warp.follow(Follower::Products, true);
        let lane = first_lane(context.warp.alive);
        let accumulators = || rows(context, registers.accumulators.iter().copied());
        let factors = || rows(context, registers.factors.iter().copied());
        let state = self.of(context.warp);
        let unfinished = factors().filter_map(|row| state.in_flight(row)).find(|claim| claim.role != Role::Factor);
        // LLVM moves computations past a fence, so one fence serves all the products of a group.
        let is_fenced = state.has_fenced && *state.unfenced_since.get_or_insert(epoch) == epoch;
        let needs_fence = !is_fenced && accumulators().chain(factors()).any(|row| state.get(row).is_none());
        accumulators()
            .for_each(|row| state.set(row, Some(Claim { role: Role::Accumulator, site: context.site, epoch })));
        factors().for_each(|row| state.set(row, Some(Claim { role: Role::Factor, site: context.site, epoch })));
        if let Some(claim) = unfinished {
            self.report(context, lane, claim, false);
        }
        if needs_fence && self.reported.insert((context.site, true)) {
            context.grid.report(*context.fault(lane, FaultKind::MissingProductFence));
        }
    }

    fn operation(&mut self, context: &Context<'_>, op: &Op, _: Mask, active: Mask) -> Fallible {
        let opcode = op.dataflow.opcode;
        let Some(state) = self.warps.get_mut(context.warp.index as usize) else { return Ok(()) };
        if active == 0 || opcode == Some(Opcode::Wgmma) {
            return Ok(());
        }
        let claims = rows(context, op.sources()).filter_map(|row| state.get(row));
        let source = claims.filter(|claim| claim.role != Role::Factor).max_by_key(|claim| claim.epoch);
        let copied = source.filter(|_| opcode == Some(Opcode::Mov));
        let read = source.filter(|claim| copied.is_none() && claim.epoch >= state.ended);
        let mut written = None;
        for row in rows(context, op.destinations()) {
            let old = state.in_flight(row).filter(|claim| claim.role != Role::Copy);
            written = written.or(old.filter(|old| old.role == Role::Factor || copied.is_none()));
            state.set(row, copied.map(|claim| Claim { role: old.map_or(Role::Copy, |old| old.role), ..claim }));
        }
        if let Some(claim) = read.or(written) {
            self.report(context, first_lane(active), claim, read.is_none());
        }
        Ok(())
    }
}
