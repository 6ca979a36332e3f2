//! All the launches of a command, under a configuration and a baseline.

use std::collections::BTreeSet;
use std::path::Path;

use super::baseline::{Baseline, LaunchUpdate};
use super::config::Config;
use super::known::Known;
use super::launch::LaunchRequest;
use crate::driver::{Excuses, Policy, stable_name};
use crate::error::Error;
use crate::settings::{Options, Rules, Settings};
use crate::target::Gpu;

/// What stands for a file in the baseline.
const NAME: &str = "<exec>";

/// What the findings of a command are judged by.
pub(crate) struct CommandGate {
    config: Config,
    baseline: Option<Baseline>,
    is_updated: bool,
    /// The request's, with the levels of rules and the effort of `verify` that the configuration has.
    pub(crate) options: Options,
    pub(crate) gpu: Gpu,
}

impl CommandGate {
    /// `default_gpu` counts if neither the flags nor the configuration name exactly one.
    pub(crate) fn new(request: &LaunchRequest, default_gpu: Gpu) -> Result<Self, Error> {
        let config = if request.no_config { Config::default() } else { Config::find(request.config.as_deref())? };
        let baseline = Baseline::named(request.baseline.clone().or(config.baseline()), request.update_baseline)?;
        let layer = config.for_file(Path::new(NAME), &request.flags);
        let gpu = if let [Some(only)] = layer.gpus()[..] { only } else { default_gpu };
        let options = Options { min_coverage: layer.min_coverage, ..layer.with_levels(&request.options) };
        Ok(Self { config, baseline, is_updated: request.update_baseline, options, gpu })
    }

    fn known(&self) -> Known<'_> {
        let accepted = self.baseline.as_ref().map(|baseline| baseline.of_launches(Path::new(NAME), Some(self.gpu)));
        let recorded = self.is_updated.then(BTreeSet::new);
        Known { excuses: self.config.excuses(), accepted: accepted.unwrap_or_default(), recorded, stable_name }
    }

    fn rules(&self) -> Rules {
        Settings::new(&self.options).rules
    }

    pub(crate) fn tolerates_misalignment(&self) -> bool {
        Policy { rules: self.rules(), excuses: Some(&mut self.known()) }.tolerates_misalignment()
    }

    /// Runs `work` under its rules and excuses, and then writes the baseline if that is asked for. The old entries of
    /// `complete_kernels` go, since the command would have shown them again.
    pub(crate) fn judge<T>(
        self,
        complete_kernels: impl IntoIterator<Item = String>,
        work: impl FnOnce(Rules, &mut dyn Excuses) -> T,
    ) -> (T, Result<(), Error>) {
        let mut known = self.known();
        let result = work(self.rules(), &mut known);
        let Some((findings, baseline)) = known.recorded.zip(self.baseline) else { return (result, Ok(())) };
        let complete_kernels = complete_kernels.into_iter().map(|name| stable_name(&name)).collect();
        let update = LaunchUpdate { file: NAME.into(), gpu: Some(self.gpu), findings, complete_kernels };
        (result, baseline.update_launch(update))
    }
}
