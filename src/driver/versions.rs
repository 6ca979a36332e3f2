//! The search for the lowest PTX version that works.
//!
//! A compilation starts from what the module shows. What else needs a newer version comes to light only when the
//! backend refuses it or the validator finds it.

use std::ops::ControlFlow;

use super::attempt::Attempt;
use crate::protocol::Stage;
use crate::target::PtxVersion;

#[derive(Default)]
pub(super) struct VersionSearch {
    /// The attempt with the lowest version that has been enough.
    best: Option<Attempt>,
    /// Those below it, and above all that have failed.
    untried: Vec<PtxVersion>,
}

impl VersionSearch {
    /// Takes an attempt, and gives the version to try next and why, or the attempt to report.
    pub(super) fn after(&mut self, attempt: Attempt) -> ControlFlow<Attempt, (PtxVersion, &'static str)> {
        let Some(tried) = attempt.target.map(|target| target.version) else { return ControlFlow::Break(attempt) };
        let needed = attempt.product.as_ref().and_then(|product| product.needed_version);
        let is_enough = needed.is_none() && attempt.failed_in != Some(Stage::Emit);
        if !is_enough {
            self.untried =
                PtxVersion::all().filter(|&each| each.is_in_llvm() && each > tried && Some(each) >= needed).collect();
        }
        let best = if is_enough { Some(tried) } else { self.best.as_ref().and_then(|best| Some(best.target?.version)) };
        self.untried.retain(|&each| best.is_none_or(|best| each < best));
        let next = match best {
            Some(_) => self.untried.get(self.untried.len() / 2).map(|&each| (each, "a lower version may do")),
            None if needed.is_some() => self.untried.first().map(|&each| (each, "the validator asks for it")),
            // If the newest fails too, then its failure is the one that no version avoids.
            None => self.untried.last().map(|&each| (each, "the backend has refused the module")),
        };
        if is_enough || self.best.is_none() && next.is_none() {
            self.best = Some(attempt);
        }
        match next {
            Some(next) => ControlFlow::Continue(next),
            None => ControlFlow::Break(self.best.take().expect("the last attempt is kept if none was enough")),
        }
    }
}
