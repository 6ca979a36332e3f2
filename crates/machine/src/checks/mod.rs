//! The checks, and tracing. Each is an [`Observer`], which the scheduler knows nothing else of.
//!
//! Bounds and alignment are no observers: an access that breaks them has no memory to go to.

mod prototype;
mod race;
mod trace;
mod unwritten;

use std::sync::Arc;

pub(crate) use race::{GLOBAL_OVERHEAD, Writes};

use crate::exec::Observer;
use crate::memory::Usage;
use crate::module::Module;
use crate::shape::Shape;

/// What the observers of one launch share.
pub(crate) struct Checks {
    module: Module,
    usage: Usage,
    /// There is none in a launch without checks.
    races: Option<Arc<race::Launch>>,
    /// The thread to trace, by its number in the grid.
    trace: Option<u64>,
}

impl Checks {
    pub(crate) fn new(module: &Module, shape: &Shape, usage: &Usage, is_checked: bool, trace: Option<u64>) -> Self {
        let races = is_checked.then(|| Arc::new(race::Launch::new(module.sites(), shape, usage)));
        Self { module: module.clone(), usage: usage.clone(), races, trace }
    }

    /// Those of one cluster.
    pub(crate) fn observers(&self) -> Vec<Box<dyn Observer>> {
        let mut observers: Vec<Box<dyn Observer>> = Vec::new();
        if let Some(races) = &self.races {
            observers.push(Box::new(race::RaceCheck::new(races.clone())));
            observers.push(Box::new(unwritten::UnwrittenCheck::new(&self.usage)));
            observers.push(Box::new(prototype::PrototypeCheck));
        }
        if let Some(thread) = self.trace {
            observers.push(Box::new(trace::Tracer::new(self.module.clone(), thread)));
        }
        observers
    }

    /// At the end of the launch.
    pub(crate) fn into_writes(self) -> Option<Writes> {
        self.races.map(|races| races.writes())
    }
}
