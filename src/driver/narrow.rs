//! Bisects a module that makes LLVM fail, down to the instructions and symbols that cause it.

use std::time::Instant;

use super::Driver;
use super::attempt::Attempt;
use super::locate::at_site;
use crate::diagnostic::text::symbol;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::dialect::Locator;
use crate::error::Error;
use crate::protocol::{Probe, Request, Site, Target};
use crate::ptx;
use crate::target::{Gpu, PtxVersion};

/// Each culprit costs a bisection.
const MOST_CULPRITS: usize = 20;

struct Search<'c> {
    driver: &'c Driver,
    request: &'c Request<'c>,
    target: Target,
    sites: &'c [Site],
    left_out: Vec<u32>,
    deadline: Instant,
}

/// The findings of a probe that has failed, with its failure explained if that can be done within the time limit.
pub(super) fn run(
    driver: &Driver,
    request: &Request<'_>,
    target: Target,
    whole: &Attempt,
) -> Result<Vec<Diagnostic>, Error> {
    let deadline = Instant::now()
        + request.settings.limits.allowance(request.sources.bytes()).time.min(std::time::Duration::from_secs(86_400));
    let mut search = Search { driver, request, target, sites: &whole.sites, left_out: Vec::new(), deadline };
    let mut found = Vec::new();
    let mut last_good = 0;
    while found.len() < MOST_CULPRITS
        && let Some((culprit, failure)) = search.first_failure(last_good)?
    {
        found.push(Locator::new(&request.sources).name_inputs(search.explain(culprit, &failure)?));
        // One finding stands for all calls of an intrinsic.
        let site = &whole.sites[culprit as usize - 1];
        let is_like = |other: &Site| {
            site.is_call && site.what.starts_with("llvm.nvvm.") && other.is_call && other.what == site.what
        };
        search.left_out.extend(
            whole
                .sites
                .iter()
                .zip(1..)
                .filter(|&(other, number)| number == culprit || is_like(other))
                .map(|(_, number)| number),
        );
        last_good = culprit;
    }
    let stays = |finding: &&Diagnostic| found.is_empty() || !finding.is_error();
    Ok(whole.diagnostics.iter().filter(stays).cloned().collect::<Vec<_>>().into_iter().chain(found).collect())
}

impl Search<'_> {
    fn cut(&self, first: u32, last: u32, version: PtxVersion) -> Request<'_> {
        let probe = Probe::Cut { first, last, left_out: self.left_out.clone() };
        Request { version: Some(version), probe: Some(probe), ..self.request.clone() }
    }

    fn failure(&self, last: u32) -> Result<Option<Attempt>, Error> {
        let attempt = self.driver.attempt(&self.cut(1, last, self.target.version))?;
        Ok(attempt.failed_in.map(|_| attempt))
    }

    /// The lowest number after `last_good` with which the module fails, and how.
    fn first_failure(&self, mut last_good: u32) -> Result<Option<(u32, Attempt)>, Error> {
        let mut failing = self.sites.len() as u32;
        let Some(mut failure) = self.failure(failing)?.filter(|_| last_good < failing) else { return Ok(None) };
        // What fails with all cut away is none of the sites.
        if self.failure(last_good)?.is_some() {
            return Ok(None);
        }
        while last_good + 1 < failing {
            if Instant::now() > self.deadline {
                return Ok(None);
            }
            let middle = last_good.midpoint(failing);
            match self.failure(middle)? {
                Some(attempt) => {
                    failing = middle;
                    failure = attempt;
                }
                None => last_good = middle,
            }
        }
        Ok(Some((failing, failure)))
    }

    /// Whether the culprit alone compiles for another target.
    fn works(&self, culprit: u32, gpu: Gpu, version: PtxVersion) -> Result<bool, Error> {
        let mut request = self.cut(culprit, culprit, version);
        request.settings.codegen.arch = Some(gpu);
        request.settings.codegen.ptx_version = None;
        request.criteria = ptx::Criteria { relocatable: true, ..ptx::Criteria::default() };
        let attempt = self.driver.attempt(&request)?;
        let is_for_target = |each: &Diagnostic| {
            matches!(each.rule, Rule::NeedsNewerGpu | Rule::NeedsNewerVersion | Rule::RemovedInstruction)
        };
        Ok(attempt.product.is_some() && !attempt.diagnostics.iter().any(is_for_target))
    }

    fn first_that_works(
        &self,
        culprit: u32,
        targets: impl Iterator<Item = (Gpu, PtxVersion)>,
    ) -> Result<Option<(Gpu, PtxVersion)>, Error> {
        for (gpu, version) in targets.take_while(|_| Instant::now() < self.deadline) {
            if self.works(culprit, gpu, version)? {
                return Ok(Some((gpu, version)));
            }
        }
        Ok(None)
    }

    /// The finding for a culprit that another GPU or version would take.
    fn other_target(&self, culprit: u32, what: &str) -> Result<Option<Diagnostic>, Error> {
        let Target { gpu, version } = self.target;
        let newest = PtxVersion::NEWEST_IN_LLVM;
        let site = &self.sites[culprit as usize - 1];
        // If it works alone, then the target is not what is wrong with it.
        if self.works(culprit, gpu, version)? {
            return Ok(None);
        }
        let versions = |gpu: Gpu, from: PtxVersion| {
            PtxVersion::all().filter(move |&each| each.is_in_llvm() && each >= from).map(move |each| (gpu, each))
        };
        if version < newest && self.works(culprit, gpu, newest)? {
            let needed = self.first_that_works(culprit, versions(gpu, version))?.map_or(newest, |(_, version)| version);
            let finding = Diagnostic::error(
                Rule::NeedsNewerVersion,
                format!("{what} needs PTX {needed}, and the module is for {version}"),
            );
            return Ok(Some(
                finding.with_help(format!("compile with `--ptx-version {needed}`, or without that option")),
            ));
        }
        let later = Gpu::all().filter(|&each| each.is_in_llvm() && each != gpu && each.number() >= gpu.number());
        if let Some((needed, _)) = self.first_that_works(culprit, later.map(|each| (each, newest)))? {
            let finding =
                Diagnostic::error(Rule::NeedsNewerGpu, format!("{what} needs {needed}, and the module is for {gpu}"));
            return Ok(Some(
                finding
                    .with_help(format!("compile with `--arch {needed}`, or keep this out of the code for older GPUs")),
            ));
        }
        let earlier = Gpu::all().filter(|&each| each.is_in_llvm() && each.number() < gpu.number()).collect::<Vec<_>>();
        Ok(self.first_that_works(culprit, earlier.into_iter().rev().map(|each| (each, newest)))?.map(|(last, _)| {
            // NVVM's intrinsics stand for single instructions, and the backend ties each to the GPUs that the ISA names.
            if !site.what.starts_with("llvm.nvvm.") {
                let finding =
                    Diagnostic::error(Rule::UnsupportedOperation, format!("LLVM cannot compile {what} for {gpu}"));
                return finding.with_help(format!("compile with `--arch {last}`, for which it can"));
            }
            let help = match site.what.contains("shfl") || site.what.contains("vote") {
                true => "call the `.sync` form, with a mask of the threads that take part".to_owned(),
                false => format!("compile with `--arch {last}`, or use what replaced it"),
            };
            Diagnostic::error(
                Rule::RemovedInstruction,
                format!("{what} is gone from {gpu}; the last GPU that has it is {last}"),
            )
            .with_help(help)
        }))
    }

    fn explain(&self, culprit: u32, failure: &Attempt) -> Result<Diagnostic, Error> {
        let site = &self.sites[culprit as usize - 1];
        let is_symbol = site.owner == culprit;
        let what = if is_symbol || site.is_call { symbol(&site.what) } else { site.what.clone() };
        if let Some(finding) = self.other_target(culprit, &what)? {
            return Ok(self.at_culprit(finding, culprit));
        }
        let (subject, help) = match (is_symbol, site.is_call) {
            (true, _) => (format!("the definition of {what}"), "simplify its type, attributes or initial value"),
            (_, true) => (
                format!("this call of {what}"),
                "leave it out of device code, or check its types and constant arguments",
            ),
            _ => (format!("this {what}"), "leave it out of device code, or use types of 8 to 64 bits"),
        };
        let mut finding =
            Diagnostic::error(Rule::UnsupportedOperation, format!("LLVM cannot compile {subject} for NVPTX"))
                .with_help(help);
        if let Some(error) = failure.diagnostics.iter().find(|each| each.is_error()) {
            finding.notes.push(failure.llvm_note.clone().unwrap_or_else(|| error.message.clone()));
            finding.llvm_reason.clone_from(&error.llvm_reason);
        }
        Ok(self.at_culprit(finding, culprit))
    }

    fn at_culprit(&self, mut finding: Diagnostic, culprit: u32) -> Diagnostic {
        let site = &self.sites[culprit as usize - 1];
        finding.facts.extend(site.instruction.clone().map(|instruction| (Fact::Instruction, instruction)));
        finding.facts.extend(site.is_call.then(|| (Fact::Subject, site.what.clone())));
        at_site(finding.with_kind("backend"), self.sites, culprit)
    }
}
