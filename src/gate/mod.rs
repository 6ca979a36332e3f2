//! The CI gate: many files for several GPUs, under a configuration, budgets and a baseline.
//!
//! [`run`] hands out one report for each file, in the order of the files, and keeps none.

mod baseline;
mod budget;
mod cached;
mod config;
mod files;
mod layer;
mod paths;
mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use budget::Resource;
pub use files::Shard;
pub use layer::{Layer, Level};

use crate::cache::Cache;
use crate::driver::{self, Driver, HostSide};
use crate::error::Error;
use crate::files::Input;
use crate::isolate::pool;
use crate::report::{FileReport, Run};
use crate::settings::{Host, Options, Settings};
use baseline::Baseline;
use config::Config;
use files::File;
use run::Job;

/// Without ptxas, a file of this cost is checked before anyone would ask for its progress.
const QUICK_COST: u64 = 1 << 20;

/// What the command line asks of the gate.
#[derive(Default)]
pub struct Request {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// The flags that a configuration can set too. They win.
    pub flags: Layer,
    /// The others.
    pub options: Options,
    /// The configuration. By default `ptxgen.toml` in the working folder or above.
    pub config: Option<PathBuf>,
    /// Reads none.
    pub no_config: bool,
    /// The baseline, in place of the configuration's.
    pub baseline: Option<PathBuf>,
    /// Writes the baseline, and so accepts all findings.
    pub update_baseline: bool,
    /// The part of the files to check.
    pub shard: Option<Shard>,
    /// Takes the files as one program.
    pub link: bool,
    /// Measures every kernel.
    pub resources: bool,
    /// Renders findings with ANSI colours.
    pub color: bool,
}

/// How far a run has got. A job is one file for one GPU.
pub struct Progress {
    /// The jobs that have ended.
    pub done: usize,
    /// All of them.
    pub jobs: usize,
    /// What is being worked on.
    pub running: Vec<String>,
}

/// Checks the files. `report` gets each, and then any for a host or the link. `progress` is called every second or more often.
pub fn run(
    request: &Request,
    mut report: impl FnMut(FileReport) -> Result<(), Error>,
    mut progress: impl FnMut(Progress),
) -> Result<(), Error> {
    let config = if request.no_config { Config::default() } else { Config::find(request.config.as_deref())? };
    let files = files::find(&request.paths, &config, &request.flags, request.shard)?;
    if request.link {
        return link(files, &config, request, report);
    }
    let layer = |file: &File| config.for_file(&file.path, &request.flags);
    let mut baseline = match request.baseline.clone().or(config.baseline()) {
        Some(path) => Some(Baseline::open(path, request.update_baseline)?),
        None if request.update_baseline => {
            return Err(Error::usage("there is no baseline to update").with_help("name one with `--baseline FILE`"));
        }
        None => None,
    };
    let tools = Driver::new(&request.options)?;
    let (mut hosts, mut runs) = (BTreeMap::new(), Vec::new());
    for (index, layer) in files.iter().map(layer).enumerate() {
        budget::need_tools(&layer.budgets, tools.ptxas.is_some())?;
        if let Some(name) = layer.host.as_ref().filter(|&name| !hosts.contains_key(name)) {
            hosts.insert(
                name.clone(),
                HostSide::read(&Host::named(name)?, None, &layer.options(None, &request.options))?,
            );
        }
        runs.extend(layer.gpus().into_iter().map(|gpu| (index, gpu)));
    }

    let (cores, cache) = (tools.settings.limits.cores, cached::open(&request.options, &tools));
    let work = |number: usize| {
        let (file, layer, mut driver) = (&files[runs[number].0], layer(&files[runs[number].0]), tools.clone());
        let jobs = (cores / runs.len().min(cores)).try_into().ok();
        driver.reconfigure(&Options { jobs, ..layer.options(runs[number].1, &request.options) });
        let host = layer.host.as_ref().map(|name| &hosts[name]);
        Job { file, request, layer: &layer, driver, host, baseline: baseline.as_ref(), cache: cache.as_ref() }.run()
    };
    // The kernels of the files of each host, until one of those fails to show its own.
    let mut kernels: BTreeMap<_, _> =
        hosts.keys().map(|name| (name.clone(), request.shard.is_none().then(BTreeSet::new))).collect();
    let (mut done, mut records) = (Vec::new(), Vec::new());
    let costs: Vec<_> = runs.iter().map(|&(file, _)| files[file].cost()).collect();
    let is_quick = tools.ptxas.is_none()
        && costs.iter().all(|&cost| cost < QUICK_COST)
        && files.first().is_none_or(|file| layer(file).verify != Some(true));
    let name = |number: usize| {
        let (file, gpu) = runs[number];
        gpu.map_or_else(|| files[file].name(), |gpu| format!("{} for {gpu}", files[file].name()))
    };
    let tick = |done, running: &[usize]| {
        progress(Progress { done, jobs: runs.len(), running: running.iter().copied().map(name).collect() })
    };
    pool::in_order(
        pool::Jobs { costs: &costs, cores, isolation: request.options.isolation, is_quick },
        work,
        tick,
        |number, result| {
            let (file, mut ran) = (&files[runs[number].0], result.unwrap_or_else(run::Ran::lost));
            if let Some(known) = layer(file).host.and_then(|name| kernels.get_mut(&name)) {
                *known = known.take().zip(ran.kernel_names).map(|(mut known, names)| {
                    known.extend(names);
                    known
                });
            }
            records.extend(ran.record.take().map(|record| (file.path.clone(), record)));
            done.push(ran.run);
            let is_last = runs.get(number + 1).is_none_or(|next| next.0 != runs[number].0);
            if is_last { report(FileReport::new(file.name(), std::mem::take(&mut done))) } else { Ok(()) }
        },
    )?;
    cache.inspect(Cache::trim);
    for (name, host) in hosts {
        let options = config.for_file(&name, &request.flags).options(None, &request.options);
        let outcome = host.outcome(kernels[&name].as_ref()).levelled(&Settings::new(&options).rules);
        let mut ran = run::conclude(outcome, &name, None, baseline.as_ref(), request);
        records.extend(ran.record.take().map(|record| (name.clone(), record)));
        if !ran.run.findings.is_empty() {
            report(FileReport::new(name.display().to_string(), vec![ran.run]))?;
        }
    }
    baseline.take().filter(|_| request.update_baseline).map_or(Ok(()), |baseline| baseline.update(records))
}

fn link(
    files: Vec<File>,
    config: &Config,
    request: &Request,
    mut report: impl FnMut(FileReport) -> Result<(), Error>,
) -> Result<(), Error> {
    let layer = config.for_file(&files[0].path, &request.flags);
    let inputs: Vec<Input> = files.iter().map(File::read).collect::<Result<_, _>>()?;
    let mut runs: Vec<Vec<Run>> = Vec::new();
    for arch in layer.gpus() {
        let outcomes = driver::check_linked(inputs.clone(), &layer.options(arch, &request.options))?;
        runs.resize_with(runs.len().max(outcomes.len()), Vec::new);
        runs.iter_mut().zip(outcomes).for_each(|(runs, outcome)| runs.push(Run::new(&outcome, arch, request.color)));
    }
    let names = files.iter().map(File::name).chain(["<the link>".to_owned()]);
    let reports = names.zip(runs).map(|(name, runs)| FileReport::new(name, runs)).enumerate();
    reports
        .filter(|(index, each)| *index < files.len() || !each.findings.is_empty())
        .try_for_each(|(_, each)| report(each))
}
