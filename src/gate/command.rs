//! All the launches of a command, under a configuration and a baseline.

use std::collections::BTreeSet;
use std::path::Path;

use super::baseline::{Baseline, LaunchUpdate};
use super::config::Config;
use super::known::Known;
use super::launch::LaunchRequest;
use crate::driver::{Excuses, Policy};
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

/// Numba counts the functions that a process has compiled, and puts the count into each name as an ABI tag such as
/// `B3v17`. Another order or choice of tests changes it.
pub(crate) fn stable_name(name: &str) -> String {
    let tag_length = |after: &str| {
        let (digit, rest) = after.split_at_checked(1)?;
        let count = rest.get(..digit.parse().ok()?)?.strip_prefix('v')?;
        (!count.is_empty() && count.bytes().all(|byte| byte.is_ascii_digit())).then_some(count.len() + 2)
    };
    let mut parts = name.split('B');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |stable, after| match tag_length(after).filter(|_| name.starts_with("_Z")) {
        Some(length) => stable + &after[length..],
        None => stable + "B" + after,
    })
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

#[cfg(test)]
mod tests {
    use super::stable_name;

    #[test]
    fn only_the_count_of_a_function_is_dropped() {
        assert_eq!(stable_name("_ZN4test3addB3v17B4cw51E5Array st.u32"), "_ZN4test3addB4cw51E5Array st.u32");
        for name in ["_Z3addB5cxx11v", "_Z4B2v", "scaleB2v1", "_ZB", "_ZBé"] {
            assert_eq!(stable_name(name), name);
        }
    }
}
