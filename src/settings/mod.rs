//! The public [`Options`], and what they resolve to. Code below the API sees only the resolved form.

mod llc;
mod nvvm;
mod options;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

pub use llc::LLC_FLAGS;
pub(crate) use nvvm::as_libnvvm;
pub use options::{DebugInfo, Emit, Host, Isolation, OptLevel, Options, PtxasChoice};
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Allowed, Diagnostic, Quota, Rule, Severity};
use crate::sys::jobserver::Cores;
use crate::sys::process::Allowance;
use crate::target::{Cuda, Gpu, PtxVersion};

const BASE_TIME: Duration = Duration::from_secs(20);
const TIME_PER_MIB: Duration = Duration::from_secs(60);
const MEMORY_BYTES: u64 = 8 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) codegen: Codegen,
    pub(crate) rules: Rules,
    pub(crate) limits: Limits,
    pub(crate) cache: Option<PathBuf>,
    /// If each compilation is to be verified.
    pub(crate) verify: Option<Effort>,
    /// Whether a compilation is to say which symbols refer to each.
    pub(crate) lists_referrers: bool,
}

/// Which launches are made up, how many, and what percentage of a kernel they must run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Effort {
    pub(crate) seed: u64,
    pub(crate) launches: Option<NonZeroU32>,
    pub(crate) least_coverage: u8,
}

impl Effort {
    const USUAL_COVERAGE: u8 = 50;

    pub(crate) fn of(options: &Options) -> Self {
        let least_coverage = options.min_coverage.unwrap_or(Self::USUAL_COVERAGE);
        Self { seed: options.seed, launches: options.launches, least_coverage }
    }
}

/// All that the output can depend on, beside the inputs.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Codegen {
    pub(crate) arch: Option<Gpu>,
    pub(crate) ptx_version: Option<PtxVersion>,
    pub(crate) triple: Option<String>,
    pub(crate) opt_level: Option<OptLevel>,
    pub(crate) relocatable: bool,
    pub(crate) emit: Emit,
    pub(crate) flush_to_zero: bool,
    pub(crate) approximate_division: bool,
    pub(crate) approximate_sqrt: bool,
    pub(crate) fmad: Option<bool>,
    pub(crate) relaxed_atomics: bool,
    pub(crate) debug_info: Option<DebugInfo>,
    /// If only kernels are wanted, the symbols that are wanted too.
    pub(crate) roots: Option<Vec<String>>,
    pub(crate) llvm_arguments: Vec<String>,
    pub(crate) ptxas_arguments: Vec<String>,
    pub(crate) libdevice: Option<PathBuf>,
    /// Unless a libdevice is named, it is looked for beside this ptxas.
    pub(crate) libdevice_beside: PtxasChoice,
    pub(crate) keeps_debug_info: bool,
    /// Whether the backend is to say where each variable lies in its frame. The PTX is the same.
    pub(crate) describes_stack: bool,
    pub(crate) pieces: Pieces,
    pub(crate) skipped_rewrites: Vec<String>,
}

/// How a module is divided for code generation.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pieces {
    IfLarge,
    OfSize(NonZeroUsize),
    Never,
}

/// What is reported, and with which severity.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rules {
    allow: Vec<Rule>,
    pub(crate) warn: Vec<Rule>,
    pub(crate) deny: Vec<Rule>,
    deny_warnings: bool,
    /// The rules whose errors become warnings, where the job can go on after them.
    pub(crate) lowered: Allowed,
    pub(crate) strict: bool,
    pub(crate) cuda: Option<Cuda>,
    pub(crate) externals: Vec<String>,
    pub(crate) verbose: bool,
    pub(crate) time: bool,
    /// How many findings each rule may make.
    pub(crate) most_findings: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// These two are what the user has given, if anything.
    pub(crate) time: Option<Duration>,
    pub(crate) memory: Option<u64>,
    /// The most that may work at once. [`Self::take_cores`] says how many may now.
    pub(crate) cores: usize,
    /// Whether a jobserver has a say, which is so unless the user has given a number.
    shares_cores: bool,
}

impl Settings {
    pub(crate) fn new(options: &Options) -> Self {
        let codegen = Codegen {
            arch: options.arch,
            ptx_version: options.ptx_version,
            triple: options.triple.clone(),
            opt_level: options.opt_level,
            relocatable: options.relocatable,
            emit: options.emit,
            flush_to_zero: options.flush_to_zero,
            approximate_division: options.approximate_division,
            approximate_sqrt: options.approximate_sqrt,
            fmad: options.fmad,
            relaxed_atomics: options.relaxed_atomics,
            debug_info: options.debug_info,
            roots: (options.kernels_only || !options.keep.is_empty()).then(|| options.keep.clone()),
            llvm_arguments: options.llvm_arguments.clone(),
            ptxas_arguments: options.ptxas_arguments.clone(),
            libdevice: options.libdevice.clone(),
            libdevice_beside: options.ptxas.clone(),
            keeps_debug_info: true,
            describes_stack: false,
            pieces: options.piece_size.map_or(Pieces::IfLarge, Pieces::OfSize),
            skipped_rewrites: options.skipped_rewrites.clone(),
        };
        let rules = Rules {
            allow: options.allow.clone(),
            warn: options.warn.clone(),
            deny: options.deny.clone(),
            deny_warnings: options.deny_warnings,
            lowered: Allowed::of(&[&options.allow[..], &options.warn].concat()),
            strict: options.strict,
            cuda: options.cuda,
            externals: options.externals.clone(),
            verbose: options.verbose,
            time: options.time,
            most_findings: Quota::USUAL,
        };
        let cores = options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let limits = Limits {
            time: options.time_limit,
            memory: options.memory_limit,
            cores,
            shares_cores: options.jobs.is_none(),
        };
        Self {
            codegen,
            rules,
            limits,
            cache: options.cache.clone(),
            verify: options.verify.then(|| Effort::of(options)),
            lists_referrers: false,
        }
    }
}

impl Codegen {
    /// Whether an optimiser runs that inlines and deletes code.
    pub(crate) fn is_optimising(&self) -> bool {
        !matches!(self.opt_level, None | Some(OptLevel::O0))
    }

    /// Whether an option for LLVM may name one of the backend's passes, or give one work to do.
    pub(crate) fn may_tune_passes(&self) -> bool {
        !self.llvm_arguments.iter().all(|each| llc::is_plain(each))
    }

    /// What ptxas is given beside the GPU and its files.
    pub(crate) fn ptxas_flags(&self, is_relocatable: bool) -> Vec<&str> {
        // ptxas would still fuse what inline assembly leaves open.
        let own = [(is_relocatable, "-c"), (self.fmad == Some(false), "--fmad=false")];
        let own = own.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag));
        own.chain(self.ptxas_arguments.iter().map(String::as_str)).collect()
    }

    pub(crate) fn skips_rewrite(&self, name: &str) -> bool {
        self.skipped_rewrites.iter().any(|each| each == name)
    }

    pub(crate) fn is_kept(&self, name: &str) -> bool {
        self.roots.iter().flatten().any(|pattern| matches(pattern, name))
    }
}

/// `*` stands for any text.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

impl Rules {
    /// Hides what is allowed, and makes errors of what is denied. Errors have been lowered where they arose.
    pub(crate) fn apply(&self, findings: &mut Vec<Diagnostic>) {
        findings.retain(|finding| finding.is_error() || !self.allow.contains(&finding.rule));
        for finding in findings {
            let is_denied_warning = self.deny_warnings && finding.severity == Severity::Warning;
            if self.deny.contains(&finding.rule) || (is_denied_warning && !self.warn.contains(&finding.rule)) {
                finding.severity = Severity::Error;
            } else if self.warn.contains(&finding.rule) {
                finding.severity = finding.severity.max(Severity::Warning);
            }
        }
    }

    /// Whether the user has allowed it, or made it a warning.
    pub(crate) fn lowers(&self, rule: Rule) -> bool {
        self.allow.contains(&rule) || self.warn.contains(&rule)
    }

    /// Under `-v`, the note on what was chosen and why.
    pub(crate) fn choice(&self, what: impl std::fmt::Display, why: impl std::fmt::Display) -> Option<Diagnostic> {
        self.verbose.then(|| Diagnostic::new(Severity::Note, Rule::Choice, format!("{what}: {why}")))
    }

    pub(crate) fn is_external(&self, name: &str) -> bool {
        self.externals.iter().any(|pattern| matches(pattern, name))
    }

    /// Whether the user means this very symbol, and not just whatever is undefined.
    pub(crate) fn is_named_as_external(&self, name: &str) -> bool {
        self.externals.iter().any(|pattern| pattern != "*" && matches(pattern, name))
    }

    /// Drops the validator's findings on the externals of a PTX text.
    pub(crate) fn excuse_externals(&self, ptx: &str, findings: &mut Vec<Diagnostic>) {
        findings.retain(|each| {
            each.rule != Rule::UndefinedSymbol || each.span.is_none_or(|span| !self.is_external(&ptx[span.range()]))
        });
    }
}

impl Limits {
    /// The cores for work that could keep `useful` of them busy.
    pub(crate) fn take_cores(self, useful: usize) -> Cores {
        let wanted = self.cores.min(useful).max(1);
        if self.shares_cores { Cores::at_most(wanted) } else { Cores::exactly(wanted) }
    }

    /// What one run of LLVM or of a tool may take for this much input.
    pub(crate) fn allowance(self, input_bytes: usize) -> Allowance {
        let extra = TIME_PER_MIB.mul_f64(input_bytes as f64 / f64::from(1 << 20));
        let memory = self.memory.unwrap_or(MEMORY_BYTES);
        Allowance {
            time: self.time.unwrap_or(BASE_TIME + Duration::from_secs(extra.as_secs())),
            memory,
            printed: memory,
        }
    }
}
