//! The one loop that tries a compilation again. Under `-v` it says each time why.
//!
//! A fault that no lint foresaw shows as a failure of LLVM, or as a finding in the PTX. Once no other PTX version is
//! worth trying, a probe finds its line of IR. If the probe compiles, the cause is what the probe lacks: the module's
//! debug information, or the division into pieces.

use std::ops::ControlFlow::{self, Break, Continue};

use super::attempt::Attempt;
use super::versions::VersionSearch;
use super::{Driver, locate, narrow};
use crate::diagnostic::{Diagnostic, FileId, Rule, Severity};
use crate::error::Error;
use crate::protocol::{Probe, Request};
use crate::settings::Pieces;
use crate::target::PtxVersion;

enum Retry {
    Version(PtxVersion, &'static str),
    Probe(PtxVersion),
    WithoutDebugInfo,
    InOnePiece,
}

/// What the attempts so far have shown.
#[derive(Default)]
struct History {
    versions: VersionSearch,
    /// The attempt whose fault has been probed. There is only one such in a job.
    faulty: Option<Attempt>,
    /// Whether to try without debug information if the module fails in one piece too.
    suspects_debug_info: bool,
}

/// Returns the attempt to report.
pub(super) fn run(driver: &Driver, mut request: Request<'_>) -> Result<Attempt, Error> {
    let mut history = History::default();
    let mut notes = Vec::new();
    let mut last = loop {
        let attempt = driver.attempt(&request)?;
        let next = match request.probe.take() {
            None => history.after_compiling(driver, &request, attempt)?,
            Some(_) => history.after_probe(driver, &request, attempt)?,
        };
        let (how, why) = match next {
            Break(attempt) => break attempt,
            Continue(Retry::Version(next, why)) => {
                request.version = Some(next);
                (format!("for PTX {next}"), why)
            }
            Continue(Retry::Probe(same)) => {
                request.version = Some(same);
                request.probe = Some(Probe::Whole);
                ("as a probe".to_owned(), "a fault has no line of IR yet")
            }
            Continue(Retry::WithoutDebugInfo) => {
                request.version = None;
                request.settings.codegen.keeps_debug_info = false;
                ("without debug information".to_owned(), "the probe has none, and compiles")
            }
            Continue(Retry::InOnePiece) => {
                request.version = None;
                request.settings.codegen.pieces = Pieces::Never;
                ("in one piece".to_owned(), "the probe is in one, and compiles")
            }
        };
        notes.extend(request.settings.rules.choice(format_args!("another attempt, {how}"), why));
    };
    last.diagnostics.splice(..0, notes);
    let faulty = history.faulty.filter(|_| !request.settings.codegen.keeps_debug_info);
    last.diagnostics.extend(faulty.map(|faulty| dropped_debug_info(&request, &faulty)));
    Ok(last)
}

type Next = Result<ControlFlow<Attempt, Retry>, Error>;

impl History {
    fn after_compiling(&mut self, driver: &Driver, request: &Request<'_>, attempt: Attempt) -> Next {
        let is_given = request.settings.codegen.ptx_version.is_some();
        let mut best = match if is_given { Break(attempt) } else { self.versions.after(attempt) } {
            Continue((version, why)) => return Ok(Continue(Retry::Version(version, why))),
            Break(best) => best.assemble(driver, &request.sources)?,
        };
        if best.blame_gpu() {
            return Ok(Break(best));
        }
        if std::mem::take(&mut self.suspects_debug_info) && best.lacks_place(request.sources.next_file()) {
            return Ok(Continue(Retry::WithoutDebugInfo));
        }
        Ok(match best.target.filter(|_| self.faulty.is_none() && best.lacks_place(request.sources.next_file())) {
            Some(target) => {
                self.faulty = Some(best);
                Continue(Retry::Probe(target.version))
            }
            None => Break(best),
        })
    }

    fn after_probe(&mut self, driver: &Driver, request: &Request<'_>, probe: Attempt) -> Next {
        let sources = &*request.sources;
        let faulty = self.faulty.as_ref().expect("a probe follows a fault");
        let mut probe = probe.assemble(driver, sources)?;
        let compiles = probe.product.take().is_some() && !probe.lacks_place(sources.next_file());
        match (&probe.ptx, probe.target) {
            _ if compiles && faulty.was_divided => {
                self.suspects_debug_info = probe.has_debug_info;
                return Ok(Continue(Retry::InOnePiece));
            }
            _ if compiles && probe.has_debug_info => return Ok(Continue(Retry::WithoutDebugInfo)),
            (_, Some(target)) if probe.failed_in.is_some() => {
                probe.diagnostics = narrow::run(driver, request, target, &probe)?
            }
            (Some(ptx), _) if !compiles => locate::in_ir(sources, ptx, &probe.sites, &mut probe.diagnostics),
            _ => probe = self.faulty.take().expect("it is there"),
        }
        Ok(Break(probe))
    }
}

fn dropped_debug_info(request: &Request<'_>, faulty: &Attempt) -> Diagnostic {
    let rules = &request.settings.rules;
    let name = &request.sources.get(FileId(0)).name;
    let severity = if rules.strict { Severity::Error } else { Severity::Warning };
    let message = format!("{name} compiles only without its debug information");
    let mut finding = Diagnostic::new(severity, Rule::RewriteDebugInfo, message);
    let error = faulty.diagnostics.iter().find(|each| each.is_error());
    finding.notes.extend(error.map(|error| format!("with it: {}", error.message)));
    rules.lowered.apply(finding.with_help("drop it, or emit line tables only"))
}
