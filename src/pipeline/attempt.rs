//! One run of the worker, and what came of it.

use std::borrow::Cow;
use std::cell::Cell;

use super::job::{Event, Place, Probe, Product, Request, Stage, Target, Task};
use super::{death, timing};
use crate::abi::facts;
use crate::diagnostic::{Diagnostic, Rule, Severity, Sources};
use crate::process::{End, Finishing, Limits};
use crate::target::PtxVersion;
use crate::{Error, Options, ptx, worker};

/// All that stays the same from one attempt at a job to the next.
pub(super) struct Compiler<'a> {
    pub(super) sources: &'a Sources,
    pub(super) options: &'a Options,
    pub(super) task: &'a Task,
    pub(super) settings: ptx::Settings,
    pub(super) limits: Limits,
    /// Until compiling in parts has failed once.
    pub(super) may_split: Cell<bool>,
    pub(super) drops_debug_info: bool,
}

pub(super) struct Attempt {
    /// Those about the PTX point into the file that it will be, once added to the sources.
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Known once the module has reached the backend.
    pub(super) target: Option<Target>,
    /// What the task asked for.
    pub(super) device: Option<Box<facts::Device>>,
    pub(super) host: Option<Box<facts::Host>>,
    pub(super) product: Option<Product>,
    /// Whether the backend gave up on the module, and not for lack of time or memory.
    pub(super) backend_refused: bool,
    /// Whether the optimiser or the backend failed in a way that the module may be the cause of.
    pub(super) has_failed: bool,
    /// Those of a probe of the whole module.
    pub(super) places: Vec<Place>,
    pub(super) has_debug_info: bool,
    pub(super) has_libdevice: bool,
    pub(super) printed: String,
    pub(super) worker: Finishing,
}

impl Attempt {
    /// The version under which the validator would have no complaint about versions.
    pub(super) fn needed_version(&self) -> Option<PtxVersion> {
        self.product.as_ref()?.needed_version
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn new(sources: &'a Sources, options: &'a Options, task: &'a Task, settings: ptx::Settings) -> Self {
        let limits = Limits::new(options, sources.bytes());
        Self { sources, options, task, settings, limits, may_split: true.into(), drops_debug_info: false }
    }

    /// Compiles for the version that the module suggests, or for `version`.
    pub(super) fn attempt(&self, version: Option<PtxVersion>) -> Result<Attempt, Error> {
        self.run(version, None)
    }

    pub(super) fn probe(&self, version: PtxVersion, probe: Probe) -> Result<Attempt, Error> {
        self.run(Some(version), Some(probe))
    }

    fn run(&self, version: Option<PtxVersion>, probe: Option<Probe>) -> Result<Attempt, Error> {
        let (may_split, drops_debug_info) = (self.may_split.get() && probe.is_none(), self.drops_debug_info);
        let (mut places, mut has_debug_info, mut device, mut host) = (Vec::new(), false, None, None);
        let (sources, options) = (Cow::Borrowed(self.sources), Cow::Borrowed(self.options));
        let request = Request {
            sources,
            options,
            task: self.task.clone(),
            settings: self.settings,
            version,
            may_split,
            drops_debug_info,
            probe,
        };
        let run = worker::run(&request, self.limits, self.options.worker.as_deref()).map_err(Error::Worker)?;
        let (mut diagnostics, mut target, mut stage, mut was_split) = (Vec::new(), None, Stage::Start, false);
        let has_libdevice = run.events.iter().any(|(_, event)| matches!(event, Event::Stage(Stage::Libdevice)));
        let times = run.time.filter(|_| self.options.time).map(|end| timing::of_stages(&run.events, end));
        for (_, event) in run.events {
            match event {
                Event::Stage(next) => stage = next,
                Event::Finding(finding) => diagnostics.push(finding),
                Event::Target(chosen) => target = Some(chosen),
                Event::Places { places: all, has_debug_info: has } => (places, has_debug_info) = (all, has),
                Event::Device(facts) => device = Some(facts),
                Event::Host(facts) => host = Some(facts),
                Event::Split => was_split = true,
            }
        }
        let gave_up = !matches!(run.answer, Ok(Ok(Some(_))) | Err(End::TimeLimit(_) | End::MemoryLimit(_)));
        if was_split && gave_up {
            self.may_split.set(false);
            return self.attempt(version);
        }
        if self.options.verbose && !self.may_split.get() {
            let message = "code generation in one piece: LLVM or a rule objected to one of several";
            diagnostics.push(Diagnostic::new(Severity::Note, Rule::Choice, message));
        }
        diagnostics.extend(times);
        let was_killed = matches!(run.answer, Err(End::Signal(libc::SIGKILL)));
        let (product, printed) = match run.answer {
            Ok(answer) => (answer?, run.printed),
            Err(end) => {
                diagnostics.push(death::diagnose(end, stage, &run.printed, self.sources, self.options)?);
                (None, String::new())
            }
        };
        Ok(Attempt {
            diagnostics,
            target,
            device,
            host,
            product,
            backend_refused: gave_up && stage == Stage::Emit,
            has_failed: gave_up && !was_killed && matches!(stage, Stage::Optimise | Stage::Emit),
            places,
            has_debug_info,
            has_libdevice,
            printed,
            worker: run.process,
        })
    }
}
