//! A host, read once and then compared with any number of device modules.

use std::collections::BTreeSet;

use super::Driver;
use super::outcome::Outcome;
use crate::abi::{self, Sides, facts};
use crate::diagnostic::{Allowed, Diagnostic, FileId, Source, Sources};
use crate::error::Error;
use crate::protocol::Task;
use crate::settings::{Host, Options};

pub(crate) struct HostSide {
    /// The module. For a triple it is one line.
    sources: Sources,
    is_module: bool,
    /// There are none if the module is at fault.
    facts: Option<Box<facts::Host>>,
    faults: Vec<Diagnostic>,
    allowed: Allowed,
}

impl HostSide {
    /// `wanted` is the name of a struct to include.
    pub(crate) fn read(host: &Host, wanted: Option<&str>, options: &Options) -> Result<Self, Error> {
        let mut sources = Sources::default();
        sources.add(match host {
            Host::Module(input) => input.clone().into_ir(),
            Host::Triple(triple) => {
                let escaped: String = triple.bytes().map(|byte| format!("\\{byte:02x}")).collect();
                Source::new(triple, format!("target triple = \"{escaped}\""))
            }
        });
        let driver = Driver::without_tools(options);
        let attempt = driver.attempt(&driver.request(&sources, Task::Host(wanted.map(str::to_owned))))?;
        let faults = attempt.diagnostics.into_iter().filter(Diagnostic::is_error).collect();
        let is_module = matches!(host, Host::Module(_));
        let allowed = driver.settings.rules.lowered;
        Ok(Self { sources, is_module, facts: attempt.host, faults, allowed })
    }

    pub(crate) fn source(&self) -> &Source {
        self.sources.get(FileId(0))
    }

    /// Adds the findings on the kernels and variables that the device's module has.
    pub(super) fn compare(&self, outcome: &mut Outcome, device: &facts::Device) {
        let Some(host) = &self.facts else { return };
        let Some(interface) = &mut outcome.interface else { return };
        let host_file = self.is_module.then(|| outcome.sources.next_file());
        let found = abi::judge(interface, &Sides { device, host, host_name: &self.source().name, host_file });
        if !found.is_empty() {
            outcome.sources.add(self.source().clone());
            outcome.diagnostics.extend(found.into_iter().map(|finding| self.allowed.apply(finding)));
        }
    }

    /// The faults of the host's own module. With the names of all the device's kernels, also its launches of others.
    pub(crate) fn outcome(self, kernels: Option<&BTreeSet<String>>) -> Outcome {
        let launches = self.facts.as_ref().filter(|_| self.is_module).zip(kernels);
        let unpaired = launches.map(|(host, kernels)| abi::unpaired(host, &self.source().name, kernels));
        let unpaired = unpaired.into_iter().flatten().map(|finding| self.allowed.apply(finding));
        Outcome::new(None, self.faults.into_iter().chain(unpaired).collect(), self.sources)
    }
}
