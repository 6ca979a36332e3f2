//! `ptxgen upgrade OLD.ll [-o NEW.ll]`

use std::path::PathBuf;

use ptxgen::{Error, Input, LLVM_RELEASE};

use super::flags::default_options;
use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen upgrade report.ll
  ptxgen upgrade old.ll -o new.ll";

#[derive(clap::Args)]
#[command(about = format!("Write the IR of an older or newer LLVM, for any target, as LLVM {LLVM_RELEASE} text"), after_help = after_help(EXAMPLES))]
pub(super) struct Arguments {
    /// LLVM IR, as text or bitcode; `-` is standard input
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    ptxgen::check_outputs(&[&arguments.output], std::slice::from_ref(&arguments.input))?;
    print::outcome(&ptxgen::upgrade(Input::read(arguments.input)?, &default_options())?, &arguments.output)
}
