//! What a cluster's checks have reported, so that a defect which many threads meet is one fault.

use rustc_hash::FxHashSet;

use super::race::Race;
use crate::exec::Site;
use crate::fault::RaceCause;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Defect {
    /// With the lower site first.
    Race([Site; 2], RaceCause),
    Unwritten(Site),
    Overhang(Site),
    UnwrittenRegister(Site),
    AbsentLane(Site),
}

impl Defect {
    pub(super) fn of_race(race: &Race) -> Self {
        let [later, earlier] = race.sites();
        Self::Race([later.min(earlier), later.max(earlier)], race.cause)
    }
}

#[derive(Default)]
pub(super) struct Reported(FxHashSet<Defect>);

impl Reported {
    pub(super) fn has(&self, defect: Defect) -> bool {
        self.0.contains(&defect)
    }

    /// Returns whether it is new.
    pub(super) fn add(&mut self, defect: Defect) -> bool {
        self.0.insert(defect)
    }

    pub(super) fn add_race(&mut self, race: &Race) -> bool {
        self.add(Defect::of_race(race))
    }
}
