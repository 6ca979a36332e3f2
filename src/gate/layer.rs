//! What both flags and a configuration can set, in layers of which a later one wins.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;

use super::budget::Resource;
use crate::diagnostic::Rule;
use crate::settings::{DebugInfo, OptLevel, Options};
use crate::target::{Cuda, Gpu, PtxVersion};

/// Whether the findings of a rule are hidden, warnings or errors.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names are those of the flags")]
pub enum Level {
    Allow,
    Warn,
    Deny,
}

/// One layer. A setting that it leaves out comes from the layer before.
#[derive(Clone, Default)]
#[expect(missing_docs, reason = "`docs/gate.md` describes each key")]
pub struct Layer {
    pub arch: Vec<Gpu>,
    pub cuda: Option<Cuda>,
    pub ptx_version: Option<PtxVersion>,
    pub opt_level: Option<OptLevel>,
    pub relocatable: Option<bool>,
    pub strict: Option<bool>,
    pub fmad: Option<bool>,
    pub relaxed_atomics: Option<bool>,
    pub debug_info: Option<DebugInfo>,
    pub kernels_only: Option<bool>,
    pub keep: Vec<String>,
    pub ptxas_arguments: Vec<String>,
    pub verify: Option<bool>,
    pub seed: Option<u64>,
    pub launches: Option<NonZeroU32>,
    pub min_coverage: Option<u8>,
    pub externals: Vec<String>,
    /// A triple, or the path of a module.
    pub host: Option<PathBuf>,
    /// `None` stands for all warnings.
    pub rules: BTreeMap<Option<Rule>, Level>,
    pub budgets: BTreeMap<Resource, u64>,
}

impl Layer {
    pub(super) fn overridden_by(mut self, later: &Self) -> Self {
        self.rules.extend(&later.rules);
        self.budgets.extend(&later.budgets);
        self.externals.extend(later.externals.iter().cloned());
        self.keep.extend(later.keep.iter().cloned());
        Self {
            fmad: later.fmad.or(self.fmad),
            relaxed_atomics: later.relaxed_atomics.or(self.relaxed_atomics),
            debug_info: later.debug_info.or(self.debug_info),
            kernels_only: later.kernels_only.or(self.kernels_only),
            // ptxas refuses an option that is given twice.
            ptxas_arguments: if later.ptxas_arguments.is_empty() {
                self.ptxas_arguments
            } else {
                later.ptxas_arguments.clone()
            },
            arch: if later.arch.is_empty() { self.arch } else { later.arch.clone() },
            cuda: later.cuda.or(self.cuda),
            ptx_version: later.ptx_version.or(self.ptx_version),
            opt_level: later.opt_level.or(self.opt_level),
            relocatable: later.relocatable.or(self.relocatable),
            strict: later.strict.or(self.strict),
            verify: later.verify.or(self.verify),
            seed: later.seed.or(self.seed),
            launches: later.launches.or(self.launches),
            min_coverage: later.min_coverage.or(self.min_coverage),
            host: later.host.clone().or(self.host),
            ..self
        }
    }

    /// Without any, each file is for its own.
    pub(super) fn gpus(&self) -> Vec<Option<Gpu>> {
        let distinct = self.arch.iter().enumerate().filter(|&(index, gpu)| !self.arch[..index].contains(gpu));
        if self.arch.is_empty() { vec![None] } else { distinct.map(|(_, &gpu)| Some(gpu)).collect() }
    }

    /// `others` with these settings, for one GPU. The host is left out.
    pub(super) fn options(&self, arch: Option<Gpu>, others: &Options) -> Options {
        Options {
            arch,
            cuda: self.cuda,
            ptx_version: self.ptx_version,
            opt_level: self.opt_level,
            relocatable: self.relocatable.unwrap_or(false),
            strict: self.strict.unwrap_or(false),
            fmad: self.fmad,
            relaxed_atomics: self.relaxed_atomics.unwrap_or(false),
            debug_info: self.debug_info,
            kernels_only: self.kernels_only.unwrap_or(false),
            keep: self.keep.clone(),
            ptxas_arguments: self.ptxas_arguments.clone(),
            verify: self.verify.unwrap_or(false),
            seed: self.seed.unwrap_or(0),
            launches: self.launches,
            min_coverage: self.min_coverage,
            externals: self.externals.clone(),
            ..self.with_levels(others)
        }
    }

    /// `others` with its levels of rules.
    pub(super) fn with_levels(&self, others: &Options) -> Options {
        let at = |level| self.rules.iter().filter(|(_, each)| **each == level).filter_map(|(&rule, _)| rule).collect();
        Options {
            allow: at(Level::Allow),
            warn: at(Level::Warn),
            deny: at(Level::Deny),
            deny_warnings: self.rules.get(&None) == Some(&Level::Deny),
            ..others.clone()
        }
    }
}
