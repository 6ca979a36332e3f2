//! From the faults of threads to findings at instructions, one for each defect.

use rustc_hash::FxHashSet;

use super::exec::Fault;
use super::limits;
use crate::diagnostic::{Diagnostic, Position, Rule, Span};
use crate::ptx::Resolved;

/// A finding and the instructions that it concerns. The caller knows what else there is to say of those.
pub(crate) struct Finding {
    /// It has no span yet.
    pub(crate) diagnostic: Diagnostic,
    pub(crate) place: Option<Span>,
    pub(crate) labels: Vec<(Span, String)>,
}

/// What the instructions of one access in the user's source have in common, however it was unrolled or inlined.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Site {
    Source(Vec<Position>),
    Instruction(Option<Span>),
}

/// `places` has the instruction of each operation.
pub(super) fn of_faults(faults: Vec<Fault>, places: &[Option<Span>], units: &[Resolved<'_>]) -> Vec<Finding> {
    let site = |pc: u32| {
        let place = places[pc as usize];
        let unit = place.and_then(|place| Some((units.iter().find(|unit| unit.file == place.file)?, place.start)));
        let positions = unit.map(|(unit, offset)| unit.module.source_positions(offset)).unwrap_or_default();
        if positions.is_empty() { Site::Instruction(place) } else { Site::Source(positions) }
    };
    let (mut repeated, last): (Vec<_>, Vec<_>) = faults.into_iter().partition(|fault| fault.subject != 0);
    repeated.sort_by_key(|fault| (fault.finding.rule, fault.stack[0], fault.labels.first().map(|label| label.0)));
    // An access that races with several has one defect, and so has one that reads before the write that it races with.
    // Values from unwritten memory that end up in one use are one defect too.
    let mut blamed = FxHashSet::default();
    repeated.retain(|fault| {
        let label = fault.labels.first().map(|label| (label.0, fault.finding.rule == Rule::DataRace));
        let sites = std::iter::once((fault.stack[0], true))
            .chain(label)
            .map(|(pc, is_access)| (fault.subject, is_access, site(pc)));
        let sites: Vec<_> = sites.collect();
        let is_new = !sites.iter().any(|site| blamed.contains(site));
        blamed.extend(sites);
        is_new
    });
    repeated.truncate(limits::FINDINGS);
    let finding = |fault: Fault| {
        let mut stack = fault.stack.iter().filter_map(|&pc| places[pc as usize]);
        let (place, labels) =
            (stack.next(), fault.labels.into_iter().filter_map(|(pc, label)| Some((places[pc as usize]?, label))));
        let labels = labels.chain(stack.map(|call| (call, "in this call".to_owned()))).collect();
        Finding { diagnostic: fault.finding, place, labels }
    };
    repeated.into_iter().chain(last).map(finding).collect()
}
