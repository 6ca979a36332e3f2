//! An indirect call must pass its parameters and take its results as the function that it reaches does.

use rustc_hash::FxHashSet;

use crate::exec::{Call, Callee, Context, Function, Observer, Parameter, Site};
use crate::fault::{FaultKind, Mismatch, Passing};
use crate::registers::{Mask, first_lane};

#[derive(Default)]
pub(super) struct PrototypeCheck {
    /// The calls that have a fault.
    reported: FxHashSet<Site>,
}

impl Observer for PrototypeCheck {
    fn indirect_call(&mut self, context: &Context<'_>, call: &Call, callee: &Function, lanes: Mask) {
        let Callee::Indirect(_, Some([results, parameters])) = &call.callee else { return };
        // A result that the caller ignores does no harm.
        let of_results = mismatch(true, results, &callee.results).filter(|_| !results.is_empty());
        if let Some(mismatch) = of_results.or_else(|| mismatch(false, parameters, &callee.parameters))
            && self.reported.insert(context.site)
        {
            let kind = FaultKind::PrototypeMismatch { callee: callee.name.clone(), mismatch };
            context.grid.report(*context.fault(first_lane(lanes), kind));
        }
    }
}

fn mismatch(of_results: bool, called: &[Passing], defined: &[Parameter]) -> Option<Mismatch> {
    if called.len() != defined.len() {
        return Some(Mismatch::Count { of_results, called: called.len(), defined: defined.len() });
    }
    let index = called.iter().zip(defined).position(|(&called, defined)| called != defined.passing)?;
    Some(Mismatch::Passing { of_results, index, called: called[index], defined: defined[index].passing })
}
