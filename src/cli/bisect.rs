//! `ptxgen bisect INPUT`

use std::path::PathBuf;

use ptxgen::{Error, Input};

use super::flags::{EffortFlags, JobFlags};
use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen bisect kernel.ll --arch sm_70
  ptxgen bisect kernel.ll --llc 5 --llc 6 --llc /opt/llvm/bin/llc

The status is 0 once the table is printed, whatever it says.";

/// Compile and verify one input with each llc that is installed, or each that --llc names, and show where the outcome changes
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES), args_override_self = true)]
pub(super) struct Arguments {
    /// LLVM IR, as text or bitcode; `-` is standard input
    input: PathBuf,
    #[command(flatten)]
    effort: EffortFlags,
    #[command(flatten)]
    job: JobFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let named = arguments.job.other_llc.clone();
    let table = ptxgen::history::bisect(
        &Input::read(arguments.input)?,
        &named,
        &arguments.effort.apply(arguments.job.into_options()?),
    )?;
    print::result(table.to_string()).map(|()| Exit::Success)
}
