//! The findings of verifying.

use crate::diagnostic::text::short_symbol;
use crate::diagnostic::{Diagnostic, Rule};
use crate::driver::blame::Blame;
use crate::verify::{Circumstance, Difference, Mismatch, Obstacle, Place, Remedy};

fn located(finding: Diagnostic, Place { span, positions }: Place) -> Diagnostic {
    finding.at(span).with_positions(positions)
}

/// For a kernel or a variable. The message has no values, so that `reduce` knows it again.
pub(super) fn wrong_code<'b>(name: &str, mismatch: Mismatch, blame: impl Fn() -> &'b Blame<'b>) -> Diagnostic {
    let Mismatch { place, difference, circumstance } = mismatch;
    let error = |kind, problem: &str| {
        Diagnostic::error(Rule::WrongCode, format!("the PTX of {} {problem}", short_symbol(name)))
            .with_symbol(name)
            .with_kind(kind)
    };
    let finding = match difference {
        Difference::Value { at, values: [ours, theirs], is_stored, writer } => {
            let verb = |has_stored| if has_stored { "stores" } else { "leaves" };
            let note =
                format!("at {at}, the IR {} {ours}, and the PTX {} {theirs}", verb(is_stored), verb(writer.is_some()));
            located(error("result", "gives another result than the IR").with_note(note), place)
                .with_label(writer, "the PTX stores it here")
        }
        Difference::Printed([ours, theirs]) => {
            let note = format!("the IR prints {ours}, and the PTX {theirs}");
            located(error("printf", "prints something else than the IR").with_note(note), place)
        }
        Difference::Fault(fault, second_place) => {
            let in_ptx = fault.span;
            let second =
                fault.labels.iter().find(|&&(span, _)| Some(span) == second_place).map(|(_, label)| label.clone());
            let fault = blame().locate(vec![*fault]).remove(0);
            let span = fault.span.filter(|&span| Some(span) != in_ptx).or(place.span);
            error("fault", "is at fault where the IR is not")
                .with_note(fault.message)
                .with_positions(fault.positions)
                .at(span)
                .with_label(in_ptx, "in the PTX")
                .with_label(second_place.filter(|_| second.is_some()), second.unwrap_or_default())
        }
        Difference::LostTrap => located(error("trap", "does not trap where the IR does"), place),
        Difference::LostAtomic(store) => located(error("atomic", "is not atomic where the IR is"), place)
            .with_label(store, "the PTX stores here, so threads may undo each other's updates"),
        Difference::Interface(how) => {
            located(error("interface", "has another interface than the IR").with_note(how), place)
                .with_help("check that the PTX was made from this IR")
        }
    };
    match circumstance {
        Some(Circumstance::Fused) => finding
            .with_note("that is once ptxas fuses a `mul` and an `add` that have no `.rn`, which `run` does not do"),
        Some(Circumstance::Serial) => {
            finding.with_note("that is when threads run one at a time; in another order, the values are others")
        }
        Some(Circumstance::Seed(seed)) => {
            finding.with_note(format!("that is in the order of threads that `run --seed {seed}` has"))
        }
        None => finding,
    }
}

pub(super) fn unverified(kernel: &str, Obstacle { reason, place, remedy }: Obstacle, is_given: bool) -> Diagnostic {
    let message = format!("could not tell whether the PTX of {} agrees with the IR", short_symbol(kernel));
    let help = match remedy {
        Remedy::OtherLaunch | Remedy::MoreEffort if is_given => "check the arguments and the shape of the launch",
        Remedy::OtherLaunch => "give `ptxgen verify` a launch with `--block`, `--grid` and `--arg`",
        Remedy::MoreEffort => {
            "raise `--launches`, or give `ptxgen verify` a launch with `--block`, `--grid` and `--arg`"
        }
        Remedy::MoreCoverage if is_given => "give a launch that runs more of the kernel, or lower `--min-coverage`",
        Remedy::MoreCoverage => {
            "raise `--launches`, give `ptxgen verify` a launch with `--arg`, or lower `--min-coverage`"
        }
        Remedy::ExactLaunch => {
            "give `ptxgen verify` a launch on which the IR allows one result: few threads, and small whole numbers"
        }
        Remedy::Definition => "add the file that defines it to the inputs, as IR or as PTX",
        Remedy::Nothing => "no launch can change that; `--allow unverified` hides this warning",
    };
    located(Diagnostic::warning(Rule::Unverified, message).with_symbol(kernel).with_note(reason).with_help(help), place)
}

/// For a kernel that agrees.
pub(super) fn undefined_in_ir(kernel: &str, Obstacle { reason, place, .. }: Obstacle) -> Diagnostic {
    let message = format!("the IR of {} is undefined on launches on which its PTX agrees", short_symbol(kernel));
    let finding = Diagnostic::warning(Rule::UndefinedInIr, message).with_symbol(kernel).with_note(reason);
    located(
        finding
            .with_help("another compilation may give other results; fix the kernel, or the frontend that wrote this"),
        place,
    )
}
