//! `ptxgen abi DEVICE [--host TRIPLE|FILE]`

use std::path::PathBuf;

use ptxgen::{Error, Host, Input, Listing};

use super::flags::JobFlags;
use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen abi kernel.ll
  ptxgen abi kernel.ptx --format json
  ptxgen abi kernel.ll --type Config
  ptxgen abi kernel.ll --host i686-unknown-linux-gnu
  ptxgen abi kernel.ll --host host.ll";

/// Show where each kernel takes its parameters, and whether the host agrees
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES), args_override_self = true)]
pub(super) struct Arguments {
    /// The device's IR or PTX; `-` is standard input
    #[arg(value_name = "DEVICE")]
    device: PathBuf,
    /// Compare with a host: its triple, or its IR
    #[arg(long, value_name = "TRIPLE|FILE")]
    host: Option<PathBuf>,
    /// Show this struct in place of the kernels
    #[arg(long = "type", value_name = "NAME")]
    only_type: Option<String>,
    /// List exported device functions too
    #[arg(long)]
    functions: bool,
    /// List the variables that the host can reach too
    #[arg(long)]
    globals: bool,
    /// How to write the layouts
    #[arg(long, default_value = "human")]
    format: Format,
    #[command(flatten)]
    job: JobFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let mut options = arguments.job.into_options()?;
    options.host = arguments.host.map(Host::named).transpose()?;
    let mut listing = Listing::default();
    listing.functions = arguments.functions;
    listing.globals = arguments.globals;
    listing.only_type = arguments.only_type;
    let layouts = ptxgen::layouts(Input::read(arguments.device)?, &listing, &options)?;
    let text = match arguments.format {
        Format::Human => layouts.to_text(),
        Format::Json => layouts.to_json().map(|json| json + "\n"),
    };
    print::result(text.unwrap_or_default())?;
    print::findings(layouts.outcome());
    Ok(layouts.outcome().status().into())
}
