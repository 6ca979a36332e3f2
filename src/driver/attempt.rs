//! One compilation in a worker, and what came of it.

use std::io;

use super::outcome::Outcome;
use super::{Driver, crash, timing};
use crate::abi::facts;
use crate::diagnostic::{Diagnostic, FileId, Position, Rule, Source, Sources};
use crate::error::Error;
use crate::isolate::worker::{self, Job, Run};
use crate::protocol::{Event, Product, Referrers, Request, Signature, Site, Stage, Stop, Target};
use crate::ptx::spelling::spelling;
use crate::settings::Emit;
use crate::sys::process::{Allowance, Child, End};
use crate::toolchain::Usage;
use crate::verify::Export;

/// Up to this much input, setting LLVM up and touching fresh memory are a large share of a job.
const LIGHT_BYTES: usize = 1 << 18;

/// Less input than this is not divided, so it takes no cores from other jobs.
const DIVISIBLE_BYTES: usize = 1 << 14;

impl Job for Request<'_> {
    type Event = Event;

    fn run(&self, report: &dyn Fn(Event)) {
        #[cfg(feature = "llvm")]
        crate::compile::run(self, report);
        #[cfg(not(feature = "llvm"))]
        report(Event::End(Err(without_llvm().into())));
    }

    fn is_last(event: &Event) -> bool {
        matches!(event, Event::End(_))
    }

    fn is_light(&self) -> bool {
        let codegen = &self.settings.codegen;
        let limits = self.settings.limits;
        let is_plain = self.probe.is_none() && codegen.llvm_arguments.is_empty();
        is_plain && self.sources.bytes() < LIGHT_BYTES && limits.time.is_none() && limits.memory.is_none()
    }
}

fn without_llvm() -> Error {
    Error::usage("this ptxgen was built without LLVM, so it takes only PTX")
        .with_help("build it with its default features to compile IR")
}

pub(crate) fn serve_if_worker() {
    worker::serve_if_worker::<Request<'static>>();
}

#[derive(Default)]
pub(super) struct Attempt {
    /// Those about the PTX point into the file that it will be, once added to the sources.
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Known once the module has passed the lints.
    pub(super) target: Option<Target>,
    /// The finding that the module needs a newer GPU, which counts only if it has failed.
    newer_gpu: Option<Diagnostic>,
    /// What the task asked for.
    pub(super) device: Option<Box<facts::Device>>,
    pub(super) host: Option<Box<facts::Host>>,
    pub(super) export: Box<Export>,
    pub(super) signatures: Vec<Signature>,
    referrers: Vec<Referrers>,
    pub(super) product: Option<Product>,
    /// Where the optimiser or the backend gave up, if the module may be the cause.
    pub(super) failed_in: Option<Stage>,
    /// The note that quotes LLVM, if the worker died.
    pub(super) llvm_note: Option<String>,
    pub(super) was_divided: bool,
    /// These two come from a probe of the whole module.
    pub(super) sites: Vec<Site>,
    pub(super) has_debug_info: bool,
    /// These two come from [`Self::assemble`], which also puts a cubin in the place of the product.
    pub(super) ptx: Option<Source>,
    usage: Vec<Usage>,
    symbols: Vec<(String, Position)>,
    has_libdevice: bool,
    printed: String,
    worker: Child,
}

impl Driver {
    pub(super) fn attempt(&self, request: &Request<'_>) -> Result<Attempt, Error> {
        if !cfg!(feature = "llvm") {
            return Err(without_llvm());
        }
        let sources = &*request.sources;
        let rules = &request.settings.rules;
        let allowance = request.settings.limits.allowance(sources.bytes());
        let run = self.run_on_free_cores(request, allowance).map_err(Error::Worker)?;
        let times = (rules.time && run.death.is_none()).then(|| timing::of_stages(&run.events));
        let mut attempt = Attempt { worker: run.process, ..Attempt::default() };
        let mut stage = Stage::Start;
        for (_, event) in run.events {
            match event {
                Event::Stage(next) => {
                    stage = next;
                    attempt.has_libdevice |= next == Stage::Libdevice;
                }
                Event::Finding(finding) => attempt.diagnostics.push(finding),
                Event::Target(target) => attempt.target = Some(target),
                Event::NewerGpu(finding) => attempt.newer_gpu = Some(finding),
                Event::Sites { sites, has_debug_info } => {
                    attempt.sites = sites;
                    attempt.has_debug_info = has_debug_info;
                }
                Event::Symbols(symbols) => attempt.symbols = symbols,
                Event::Signatures(signatures) => attempt.signatures = signatures,
                Event::Referrers(referrers) => attempt.referrers = referrers,
                Event::Device(facts) => attempt.device = Some(facts),
                Event::Host(facts) => attempt.host = Some(facts),
                Event::Export(export) => attempt.export = export,
                Event::Divided => attempt.was_divided = true,
                Event::End(Ok(product)) => attempt.product = Some(product),
                Event::End(Err(Stop::Rejected)) => {}
                Event::End(Err(Stop::Failed(mut error))) => {
                    // LLVM prints what it has against the value of an option.
                    if let (Stage::Options, Error::Usage { problem, .. }) = (stage, &mut error) {
                        problem.push_str(&run.printed.replace("LLVM: ", ""));
                    }
                    return Err(error);
                }
            }
        }
        attempt.diagnostics.extend(times);
        match run.death {
            Some(end) => {
                attempt.diagnostics.push(crash::diagnose("LLVM", end, stage, &run.printed, sources, rules)?);
                attempt.llvm_note = crash::llvm_note(&run.printed, rules);
            }
            None => attempt.printed = run.printed,
        }
        let gave_up = attempt.product.is_none() && run.death.is_none_or(End::is_own_failure);
        attempt.failed_in = Some(stage).filter(|stage| gave_up && matches!(stage, Stage::Optimise | Stage::Emit));
        Ok(attempt)
    }

    fn run_on_free_cores<'r>(&self, request: &Request<'r>, allowance: Allowance) -> io::Result<Run<Request<'r>>> {
        let mut request = request.clone();
        let useful = if request.sources.bytes() < DIVISIBLE_BYTES { 1 } else { usize::MAX };
        let cores = request.settings.limits.take_cores(useful);
        request.settings.limits.cores = cores.count();
        request.criteria.may_use_threads = cores.count() > 1;
        self.worker.run(&request, allowance)
    }
}

impl Attempt {
    /// Gives the PTX to ptxas, if there is one.
    pub(super) fn assemble(mut self, driver: &Driver, sources: &Sources) -> Result<Self, Error> {
        let emit = driver.settings.codegen.emit;
        if let Some((product, target)) = self.product.as_mut().zip(self.target).filter(|_| emit != Emit::LlvmIr) {
            let ptx = Source::generated(format!("<PTX of {}>", sources.get(FileId(0)).input()), product.text.clone());
            let assembly = driver.assemble(sources.next_file(), &ptx, target.gpu, &mut self.diagnostics)?;
            self.ptx = Some(ptx);
            self.usage = assembly.usage;
            if emit == Emit::Cubin {
                product.text = assembly.cubin.unwrap_or_default();
            }
        }
        Ok(self)
    }

    /// If it has failed for want of a newer GPU, puts the one finding that says so in the place of its errors.
    pub(super) fn blame_gpu(&mut self) -> bool {
        let errors = || self.diagnostics.iter().filter(|finding| finding.is_error());
        // A newer GPU brings a newer version of PTX with it.
        let is_only_target = errors().all(|error| matches!(error.rule, Rule::NeedsNewerGpu | Rule::NeedsNewerVersion))
            && errors().any(|error| error.rule == Rule::NeedsNewerGpu);
        let has_failed = is_only_target || self.failed_in == Some(Stage::Emit);
        let Some(finding) = self.newer_gpu.take().filter(|_| has_failed) else { return false };
        self.diagnostics.retain(|finding| !finding.is_error());
        self.diagnostics.push(finding);
        true
    }

    /// Whether it has an error that no line of IR has been found for.
    pub(super) fn lacks_place(&self, ptx: FileId) -> bool {
        let is_in_ptx = |finding: &Diagnostic| finding.is_error() && finding.span.is_some_and(|span| span.file == ptx);
        self.failed_in.is_some() || self.diagnostics.iter().any(is_in_ptx)
    }

    pub(super) fn into_outcome(mut self, mut sources: Sources) -> Outcome {
        let frames = self.product.as_mut().map(|product| std::mem::take(&mut product.frames));
        self.ptx.into_iter().for_each(|ptx| _ = sources.add(ptx));
        let (output, resources) = self.product.map(|product| (product.text, product.resources)).unzip();
        let mut outcome = Outcome::new(output, self.diagnostics, sources).of_worker(self.printed, self.worker);
        outcome.frames = frames.unwrap_or_default();
        outcome.has_libdevice = self.has_libdevice;
        outcome.version = self.target.map(|target| target.version);
        outcome.signatures = self.signatures;
        outcome.referrers = self.referrers;
        for (name, position) in self.symbols {
            outcome.symbols.extend([(spelling(name.as_bytes()), position.clone()), (name, position)]);
        }
        match self.target {
            Some(target) => outcome.measured(target.gpu, resources.unwrap_or_default(), self.usage),
            None => outcome,
        }
    }
}
