//! The rules on a parsed and resolved module. Each file holds one subject, and reads no other's findings.

mod aliases;
mod alignment;
mod calls;
mod characters;
mod cta_groups;
mod debug;
mod declarations;
mod directives;
mod features;
mod header;
pub(super) mod identifiers;
mod initialisers;
pub(super) mod instructions;
mod memory;
mod parameters;
pub(super) mod reach;
mod redeclarations;
mod registers;
mod resources;
pub(super) mod symbols;
mod types;

use rustc_hash::FxHashSet;

use super::findings::Findings;
use super::isa::Table;
use super::requirement::Requirement;
use super::resolve::Names;
use super::tree::{Extent, Module};
use super::{Criteria, Validation};
use crate::diagnostic::text::{list, symbol};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::target::{Cuda, Gpu, PtxVersion};
use crate::thread;

/// What every rule reads, and where it reports.
struct Checker<'a, 'm> {
    module: &'m Module<'a>,
    names: &'m Names,
    criteria: &'m Criteria,
    table: &'static Table,
    findings: Findings,
    /// The header's values and where they are. If one is missing, the checks that need it are skipped.
    version: Option<(PtxVersion, Extent)>,
    target: Option<(Gpu, Extent)>,
    /// Whether `.version` is newer than the tables.
    is_beyond_tables: bool,
    has_32_bit_addresses: bool,
    needed_version: Option<PtxVersion>,
    /// The features that are reported as too new. One edit to the header fixes every use.
    too_new: FxHashSet<String>,
}

pub(super) fn check(
    module: &Module<'_>,
    names: &Names,
    criteria: &Criteria,
    table: &'static Table,
    findings: Findings,
) -> Validation {
    let mut checker = Checker {
        module,
        names,
        criteria,
        table,
        findings,
        version: None,
        target: None,
        is_beyond_tables: false,
        has_32_bit_addresses: false,
        needed_version: None,
        too_new: FxHashSet::default(),
    };
    // The header comes first, since it sets the version and the target.
    header::check(&mut checker);
    let rules = [
        characters::check,
        identifiers::check,
        alignment::check,
        types::check,
        features::check,
        declarations::check,
        redeclarations::check,
        initialisers::check,
        directives::check,
        aliases::check,
        calls::check,
        parameters::check,
        debug::check,
        memory::check,
        registers::check,
        cta_groups::check,
        symbols::check,
    ];
    // The instructions take as long as all the rest, so they have a checker of their own, which a thread can take.
    let mut second = Checker { findings: checker.findings.empty(), too_new: checker.too_new.clone(), ..checker };
    let mut check_instructions = || instructions::check(&mut second);
    let mut check_rest = || {
        for rule in rules {
            if !checker.findings.is_full() {
                rule(&mut checker);
            }
        }
        resources::measure(&checker)
    };
    let (resources, ()) = if criteria.wants_helper(module.text) {
        thread::both(check_rest, check_instructions)
    } else {
        (check_rest(), check_instructions())
    };
    checker.findings.absorb(second.findings);
    checker.needed_version = checker.needed_version.max(second.needed_version);
    Validation {
        resources,
        diagnostics: checker.findings.finish(),
        target: checker.target.map(|(target, _)| target),
        version: checker.version.map(|(version, _)| version),
        needed_version: checker.needed_version,
    }
}

impl Checker<'_, '_> {
    /// Whether the header, and every release that the text is checked for, allow a feature.
    fn meets(&self, requirement: &Requirement) -> bool {
        self.version.is_none_or(|(version, _)| requirement.takes_version(version))
            && self.target.is_none_or(|(target, _)| requirement.takes_target(target))
            && self.version.zip(self.target).is_none_or(|(version, target)| !requirement.is_gone(version.0, target.0))
            && (requirement.releases.is_empty() || self.releases().all(|cuda| requirement.takes_release(cuda)))
    }

    /// Reports a feature, at its first use, if the header or the release rules it out.
    fn require(&mut self, requirement: Requirement, at: Extent, feature: impl FnOnce() -> String) {
        if self.meets(&requirement) {
            return;
        }
        let feature = feature();
        let needed = requirement.version;
        let old_version = self.version.filter(|&(version, _)| !requirement.takes_version(version));
        let old_target = self.target.filter(|&(target, _)| !requirement.takes_target(target));
        self.needed_version = self.needed_version.max(old_version.map(|_| needed));
        if !self.too_new.insert(feature.clone()) {
            return;
        }
        if let Some((version, header)) = old_version {
            let message = format!("{feature} needs PTX {needed}, but the module has `.version {version}`");
            let finding = Diagnostic::error(Rule::NeedsNewerVersion, message)
                .with_label(self.findings.span(header), "the version is set here")
                .with_help(format!("write `.version {needed}` or later, or compile with `--ptx-version {needed}`"));
            self.findings.add(at, finding);
        }
        if let Some((target, header)) = old_target {
            let mut having = Gpu::all().filter(|&gpu| requirement.takes_target(gpu));
            let (gpus, lowest) = match requirement.targets {
                [] => (format!("sm_{}", requirement.gpu), having.next()),
                targets => (list(targets, "or"), targets.first().copied()),
            };
            let lowest = lowest.unwrap_or(target);
            let version = needed.max(lowest.lowest_version());
            let message = format!("{feature} needs {gpus}, but the module has `.target {target}`");
            let finding = Diagnostic::error(Rule::NeedsNewerGpu, message)
                .with_label(self.findings.span(header), "the target is set here")
                .with_help(format!(
                    "write `.target {lowest}` and PTX {version} or later, or compile with `--arch {lowest}`"
                ));
            self.add_from_table(at, finding);
        }
        if let (Some((version, _)), Some((target, _)), Some((last, gpu))) =
            (self.version, self.target, requirement.until)
            && requirement.is_gone(version, target)
        {
            let from = if gpu == 0 { String::new() } else { format!(" for sm_{gpu} and later") };
            let help = "use the form that replaced it, which `ptxgen explain removed-instruction` names";
            self.findings.error(
                Rule::RemovedInstruction,
                at,
                format!("{feature} was removed in PTX {last}{from}"),
                help,
            );
        } else if old_version.is_none() && old_target.is_none() {
            let help = format!("only CUDA {} has it", list(requirement.releases, "or"));
            self.refuse(Rule::UnsupportedByRelease, at, |cuda| !requirement.takes_release(cuda), &feature, &help);
        }
    }

    /// Reports what the instruction table lacks. A version that is newer than the table may have introduced it.
    fn add_from_table(&mut self, at: Extent, mut finding: Diagnostic) {
        if self.is_beyond_tables {
            finding.severity = Severity::Warning;
            finding =
                finding.with_note(format!("ptxgen knows PTX up to {}, and this module is newer", PtxVersion::NEWEST));
        }
        self.findings.add(at, finding);
    }

    fn is_before(&self, major: u8, minor: u8) -> bool {
        self.version.is_some_and(|(version, _)| version < PtxVersion::new(major, minor))
    }

    /// A name of the module, ready for a message.
    fn name(&self, at: Extent) -> String {
        symbol(self.module.text(at))
    }

    /// The releases that the text is checked for.
    fn releases(&self) -> impl Iterator<Item = Cuda> + use<> {
        let chosen = self.criteria.cuda;
        Cuda::all().filter(move |&cuda| chosen.is_none_or(|chosen| chosen == cuda))
    }

    /// Reports "`subject` is refused by ptxas ..." if `refuses` is true of a release that the text is checked for. It is
    /// an error if that is true of all of them.
    fn refuse(&mut self, rule: Rule, at: Extent, refuses: impl Fn(Cuda) -> bool, subject: &str, help: &str) {
        let refusing: Vec<Cuda> = self.releases().filter(|&cuda| refuses(cuda)).collect();
        if !refusing.is_empty() {
            let severity = if refusing.len() == self.releases().count() { Severity::Error } else { Severity::Warning };
            let message = format!("{subject} is refused by ptxas {}", list(refusing, "and"));
            self.findings.add(at, Diagnostic::new(severity, rule, message).with_help(help));
        }
    }
}
