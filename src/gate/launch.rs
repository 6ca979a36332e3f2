//! One launch under a configuration and a baseline.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::baseline::{Baseline, LaunchUpdate};
use super::config::Config;
use super::known::Known;
use super::layer::Layer;
use crate::driver::{self, Execution, Policy};
use crate::error::Error;
use crate::files::Input;
use crate::launch::{Argument, Launch};
use crate::machine::Console;
use crate::settings::{Options, Settings};

/// What a launch is judged by. The fields are flags of `ptxgen run`.
#[derive(Default)]
pub struct LaunchRequest {
    /// How the inputs are compiled and checked. No configuration changes that.
    pub options: Options,
    /// Its levels of rules are those of the launch's own findings, and win over the configuration's.
    pub flags: Layer,
    /// The configuration. By default `ptxgen.toml` in the working folder or above.
    pub config: Option<PathBuf>,
    /// Reads no configuration.
    pub no_config: bool,
    /// The baseline, in place of the configuration's.
    pub baseline: Option<PathBuf>,
    /// Writes the baseline, and so accepts all findings of the launch.
    pub update_baseline: bool,
}

/// As [`run_observed`](crate::run_observed), without the findings that the configuration or the baseline excuses.
///
/// Both know the launch by its first input, or by its own file if it is a recorded one.
pub fn launch(
    inputs: Vec<Input>,
    launch: &Launch,
    arguments: &mut [Argument<'_>],
    request: &LaunchRequest,
    console: &dyn Console,
) -> Result<Execution, Error> {
    let options = &request.options;
    let config = if request.no_config { Config::default() } else { Config::find(request.config.as_deref())? };
    let baseline = Baseline::named(request.baseline.clone().or(config.baseline()), request.update_baseline)?;
    let first_input = inputs.first().map_or(Path::new(""), |input| Path::new(&input.name));
    let file = launch.recorded.as_ref().map_or(first_input, |recorded| &recorded.path).to_owned();
    let mut known = Known {
        excuses: config.excuses(),
        accepted: baseline.as_ref().map_or(&[], |baseline| baseline.of_launches(&file, options.arch)),
        recorded: request.update_baseline.then(BTreeSet::new),
        stable_name: str::to_owned,
    };
    let rules = Settings::new(&config.for_file(&file, &request.flags).with_levels(options)).rules;
    let policy = Policy { rules, excuses: Some(&mut known) };
    let execution = driver::run_under(inputs, launch, arguments, options, policy, console)?;
    if let (Some(findings), Some(kernel)) = (known.recorded, execution.kernel.clone()) {
        let has_all = !execution.has_ended_early && !launch.unchecked;
        let complete_kernels = has_all.then_some(kernel).into_iter().collect();
        let update = LaunchUpdate { file, gpu: options.arch, findings, complete_kernels };
        baseline.map_or(Ok(()), |baseline| baseline.update_launch(update))?;
    }
    Ok(execution)
}
