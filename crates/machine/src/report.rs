//! What has come of a launch: one fault for each defect, however many threads have met it.

use ptxgen_ptx::diagnostic::{Position, Span};
use rustc_hash::FxHashSet;

use crate::checks::Writes;
use crate::fault::{Fault, FaultKind};
use crate::limits;
use crate::module::Module;

/// What has come of a launch.
pub struct Report {
    faults: Vec<Fault>,
    module: Module,
    writes: Option<Writes>,
}

impl Report {
    pub(crate) fn new(module: &Module, faults: Vec<Fault>, writes: Option<Writes>) -> Self {
        Self { faults: distinct(module, faults), module: module.clone(), writes }
    }

    /// In the order of the text. One that has ended the launch comes last.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The fault that has ended the launch before all threads had exited.
    pub fn fatal_fault(&self) -> Option<&Fault> {
        self.faults.last().filter(|fault| fault.kind.is_fatal())
    }

    /// The module whose texts the faults point into.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The instruction that has last written a byte of global memory, if the launch was checked for races.
    pub fn last_write(&self, address: u64) -> Option<Span> {
        self.module.span(self.writes.as_ref()?.last(address)?)
    }
}

impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Report").field("faults", &self.faults).finish_non_exhaustive()
    }
}

/// What the instructions of one access in the user's source have in common, however it was unrolled or inlined.
#[derive(Clone, PartialEq, Eq, Hash)]
enum SourceSite {
    Positions(Vec<Position>),
    Instruction(Option<Span>),
}

/// A place that a fault blames, for one allocation.
#[derive(PartialEq, Eq, Hash)]
struct Blamed {
    allocation: u64,
    is_access: bool,
    site: SourceSite,
}

/// The other instruction of a fault that has two.
fn second_place(fault: &Fault) -> Option<Span> {
    match &fault.kind {
        FaultKind::DataRace { other, .. } => other.place,
        FaultKind::UnwrittenShared { used_at, .. } => *used_at,
        _ => None,
    }
}

/// An access that races with several has one defect, and so has one that reads before the write that it races with.
/// Values from unwritten memory that end up in one use are one defect too.
fn distinct(module: &Module, faults: Vec<Fault>) -> Vec<Fault> {
    let site = |place: Option<Span>| match place.map(|place| module.source_positions(place)) {
        Some(positions) if !positions.is_empty() => SourceSite::Positions(positions),
        _ => SourceSite::Instruction(place),
    };
    let (fatal, mut others): (Vec<_>, Vec<_>) = faults.into_iter().partition(|fault| fault.kind.is_fatal());
    others.sort_by_key(|fault| (fault.kind.rule(), fault.stack.first().copied(), second_place(fault)));
    let mut blamed = FxHashSet::default();
    others.retain(|fault| {
        let (FaultKind::DataRace { byte, .. } | FaultKind::UnwrittenShared { byte, .. }) = &fault.kind else {
            return true;
        };
        let allocation = byte.extent.start;
        let is_race = matches!(fault.kind, FaultKind::DataRace { .. });
        let places = [
            Blamed { allocation, is_access: true, site: site(fault.stack.first().copied()) },
            Blamed { allocation, is_access: is_race, site: site(second_place(fault)) },
        ];
        let is_new = !places.iter().any(|place| blamed.contains(place));
        blamed.extend(places);
        is_new
    });
    others.truncate(limits::FAULTS);
    others.extend(fatal);
    others
}
