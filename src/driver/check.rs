//! Checking several inputs: each alone, or as the parts of one program.

use std::collections::BTreeSet;

use super::Driver;
use super::host::HostSide;
use super::outcome::Outcome;
use crate::diagnostic::{Source, Sources};
use crate::error::Error;
use crate::files::Input;
use crate::protocol::Task;
use crate::ptx;
use crate::settings::{Emit, Options};

pub(crate) fn check<'a>(
    inputs: impl IntoIterator<Item = Result<Input, Error>> + 'a,
    options: &Options,
) -> Result<impl Iterator<Item = Result<Outcome, Error>> + 'a, Error> {
    let driver = Driver::new(options)?;
    let mut host = options.host.as_ref().map(|host| HostSide::read(host, None, options)).transpose()?;
    let task = if host.is_some() { Task::Describe } else { Task::Compile };
    let mut inputs = inputs.into_iter();
    let mut kernels = Some(BTreeSet::new());
    Ok(std::iter::from_fn(move || {
        let Some(input) = inputs.next() else {
            return Some(Ok(host.take()?.outcome(kernels.as_ref()).levelled(&driver.settings.rules)));
        };
        let outcome = input.and_then(|input| driver.examine(input, &task, host.as_ref()));
        match (&mut kernels, outcome.as_ref().ok().and_then(Outcome::kernel_names)) {
            (Some(kernels), Some(names)) => kernels.extend(names),
            _ => kernels = None,
        }
        Some(outcome.map(|outcome| outcome.without_output().levelled(&driver.settings.rules)))
    }))
}

pub(crate) fn check_linked(inputs: impl IntoIterator<Item = Input>, options: &Options) -> Result<Vec<Outcome>, Error> {
    let driver = Driver::new(&Options { relocatable: true, emit: Emit::Ptx, ..options.clone() })?;
    let rules = &driver.settings.rules;
    let mut outcomes = Vec::new();
    let mut sources = Sources::default();
    for input in inputs {
        if input.is_ptx() {
            sources.add(Source::new(&input.name, input.clone().into_ptx()));
        }
        let name = format!("<PTX of {}>", input.name);
        let outcome = driver.examine(input, &Task::Compile, None)?;
        if let Some(ptx) = outcome.output() {
            sources.add(Source::generated(name, String::from_utf8_lossy(ptx).into_owned()));
        }
        outcomes.push(outcome.without_output());
    }
    if sources.iter().count() == outcomes.len() {
        let as_text = |source| str::from_utf8(Source::bytes(source)).expect("each was added as a string");
        let files: Vec<_> = sources.iter().map(|(file, source)| (file, as_text(source))).collect();
        let findings = ptx::link(&files).into_iter().map(|each| rules.lowered.apply(each)).collect();
        outcomes.push(Outcome::new(None, findings, sources));
    }
    Ok(outcomes.into_iter().map(|outcome| outcome.levelled(rules)).collect())
}
