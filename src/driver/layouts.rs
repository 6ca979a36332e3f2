//! The job behind `ptxgen abi`.

use super::Driver;
use super::host::HostSide;
use super::outcome::Outcome;
use crate::abi::Listing;
use crate::error::Error;
use crate::files::Input;
use crate::protocol::Task;
use crate::settings::{Emit, Options, PtxasChoice};

/// The parameter layouts of a module, and the findings on them.
#[derive(Debug)]
pub struct Layouts(Outcome);

/// As [`layouts`](crate::layouts).
pub(crate) fn layouts(input: Input, listing: &Listing, options: &Options) -> Result<Layouts, Error> {
    let wanted = listing.only_type.as_deref();
    if wanted.is_some() && input.is_ptx() {
        return Err(Error::usage("PTX has no struct types").with_help("give ptxgen the IR"));
    }
    let host = options.host.as_ref().map(|host| HostSide::read(host, wanted, options)).transpose()?;
    let relocatable = options.relocatable || input.is_ptx();
    let driver = Driver::new(&Options {
        ptxas: PtxasChoice::Off,
        emit: Emit::Ptx,
        opt_level: None,
        host: None,
        relocatable,
        ..options.clone()
    })?;
    let mut outcome = driver.examine(input, &Task::Outline(listing.only_type.clone()), host.as_ref())?;
    if let Some(host) = host {
        let kernels = outcome.kernel_names().filter(|_| wanted.is_none()).map(Iterator::collect);
        outcome.absorb(host.outcome(kernels.as_ref()));
    }
    outcome.interface.iter_mut().for_each(|interface| interface.keep(listing));
    Ok(Layouts(outcome.levelled(&driver.settings.rules)))
}

impl Layouts {
    /// The findings and the status.
    pub fn outcome(&self) -> &Outcome {
        &self.0
    }

    /// Tables for people. There are none if the input could not be read.
    pub fn to_text(&self) -> Option<String> {
        self.0.interface.as_ref().map(ToString::to_string)
    }

    /// The same as one JSON document, whose `schema_version` is 1.
    pub fn to_json(&self) -> Option<String> {
        self.0.interface.as_ref().and_then(|interface| serde_json::to_string_pretty(interface).ok())
    }
}
