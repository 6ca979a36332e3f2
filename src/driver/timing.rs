//! The notes of `--time`.

use std::time::Duration;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::protocol::{Event, Stage};

pub(super) fn note(times: &[(&str, Duration)]) -> Diagnostic {
    let times: Vec<_> =
        times.iter().map(|(name, time)| format!("{name} {:.1} ms", 1000.0 * time.as_secs_f64())).collect();
    Diagnostic::new(Severity::Note, Rule::Time, times.join(", "))
}

/// The wall time of each stage of a compilation that came to its end.
pub(super) fn of_stages(events: &[(Duration, Event)]) -> Diagnostic {
    let mut times: Vec<(&str, Duration)> = Vec::new();
    let mut name = "start";
    for ((start, event), (end, _)) in events.iter().zip(&events[1..]) {
        name = match event {
            Event::Stage(Stage::Parse(_)) => "parse",
            Event::Stage(Stage::Verify(_)) => "verify",
            Event::Stage(Stage::Link | Stage::Libdevice) => "link",
            Event::Stage(Stage::Describe) => "describe",
            Event::Stage(Stage::Rewrite) => "lint and rewrite",
            Event::Stage(Stage::Optimise) => "optimise",
            Event::Stage(Stage::Emit) => "emit",
            Event::Stage(Stage::Validate) => "validate",
            _ => name,
        };
        match times.iter_mut().find(|(known, _)| *known == name) {
            Some((_, sum)) => *sum += *end - *start,
            None => times.push((name, *end - *start)),
        }
    }
    note(&times)
}
