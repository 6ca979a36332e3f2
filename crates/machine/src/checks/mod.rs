//! The checks, coverage and tracing. Each is an [`Observer`], which the scheduler knows nothing else of.
//!
//! Bounds and alignment are no observers: an access that breaks them has no memory to go to.

mod coverage;
mod in_flight;
mod memory;
mod prototype;
mod race;
mod reported;
mod trace;
mod undefined;

use std::sync::{Arc, Mutex};

use memory::MemoryChecks;
pub(crate) use race::{GLOBAL_OVERHEAD, Writes};
use rustc_hash::FxHashSet;

use crate::exec::{Grid, Observer, Site};
use crate::memory::{Usage, lock};
use crate::model::{Histories, StaleLoads};
use crate::module::Module;
use crate::shape::Shape;

/// Which observers a launch has.
pub(crate) struct Wanted {
    pub(crate) races: bool,
    /// Whether that search leaves global memory alone once the launch is short of memory.
    pub(crate) drops_race_records: bool,
    /// It needs the search for races. The check of registers in flight comes with it.
    pub(crate) undefined_values: bool,
    pub(crate) stale_loads: bool,
    pub(crate) coverage: bool,
    /// The thread to trace, by its number in the grid.
    pub(crate) trace: Option<u64>,
}

/// What the observers of one launch share.
pub(crate) struct Checks {
    module: Module,
    shape: Shape,
    races: Option<Arc<race::Launch>>,
    undefined: Option<Arc<undefined::Launch>>,
    histories: Option<Arc<Mutex<Histories>>>,
    executed: Option<Arc<Mutex<FxHashSet<Site>>>>,
    trace: Option<u64>,
}

impl Checks {
    pub(crate) fn new(module: &Module, shape: &Shape, usage: &Usage, wanted: Wanted) -> Self {
        Self {
            module: module.clone(),
            shape: *shape,
            races: wanted
                .races
                .then(|| Arc::new(race::Launch::new(module.sites(), shape, usage, wanted.drops_race_records))),
            undefined: wanted.undefined_values.then(|| Arc::new(undefined::Launch::new(usage))),
            histories: wanted.stale_loads.then(|| Arc::new(Mutex::new(Histories::new(usage)))),
            executed: wanted.coverage.then(Arc::default),
            trace: wanted.trace,
        }
    }

    /// Those of one cluster.
    pub(crate) fn observers(&self) -> Vec<Box<dyn Observer>> {
        let mut observers: Vec<Box<dyn Observer>> = Vec::new();
        if let Some(races) = &self.races {
            observers.push(Box::new(MemoryChecks {
                race: race::RaceCheck::new(races.clone(), self.shape),
                undefined: self.undefined.clone().map(undefined::UndefinedCheck::new),
                reported: reported::Reported::default(),
                races: Vec::new(),
            }));
            observers.push(Box::new(prototype::PrototypeCheck::default()));
        }
        if self.undefined.is_some() {
            observers.push(Box::new(in_flight::InFlightCheck::default()));
        }
        if let Some(histories) = &self.histories {
            observers.push(Box::new(StaleLoads::new(histories.clone(), self.shape)));
        }
        if let Some(executed) = &self.executed {
            observers.push(Box::new(coverage::Recorder::new(executed.clone())));
        }
        if let Some(thread) = self.trace {
            observers.push(Box::new(trace::Tracer::new(self.module.clone(), thread)));
        }
        observers
    }

    /// At the end of the launch. Reports what it has left undefined, and gives its writes if it was checked.
    pub(crate) fn finish(&self, grid: &Grid<'_>) -> Option<Writes> {
        let writes = self.races.as_ref()?.writes();
        self.undefined.iter().for_each(|undefined| undefined.finish(grid, &self.module, &writes));
        Some(writes)
    }

    /// The instructions that have run, once the observers are gone.
    pub(crate) fn executed(&self) -> FxHashSet<Site> {
        self.executed.as_ref().map(|executed| std::mem::take(&mut *lock(executed))).unwrap_or_default()
    }
}
