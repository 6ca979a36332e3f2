//! `ptxgen INPUT... [-o OUT]`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use ptxgen::program::{self, Failure};
use ptxgen::{Emit, Input, Libdevice};

use super::flags::JobFlags;
use super::{Exit, print};

#[derive(clap::Args)]
#[group(id = "compile")]
pub(super) struct Arguments {
    /// LLVM IR, as text or bitcode; several inputs are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    emit: Kind,
    /// Also write what the output depends on, for Make and Ninja
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
    #[command(flatten)]
    job: JobFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Ptx,
    Cubin,
    LlvmIr,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let mut options = arguments.job.into_options()?;
    options.emit = match arguments.emit {
        Kind::Ptx => Emit::Ptx,
        Kind::Cubin => Emit::Cubin,
        Kind::LlvmIr => Emit::LlvmIr,
    };
    if arguments.output == Path::new("-") && options.emit == Emit::Cubin && std::io::stdout().is_terminal() {
        return Err(Failure::usage("a cubin is not for a terminal").with_help("name a file with `-o`"));
    }
    let outputs: Vec<_> = arguments.depfile.iter().chain([&arguments.output]).map(PathBuf::as_path).collect();
    program::check_outputs(&outputs, &arguments.inputs)?;
    let inputs = arguments.inputs.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;
    let outcome = program::compile(inputs, &options)?;
    if let Some(depfile) = arguments.depfile.as_ref().filter(|_| outcome.output().is_some()) {
        let libdevice = if outcome.has_libdevice() { Libdevice::find(&options)? } else { None };
        let inputs = arguments.inputs.iter().map(PathBuf::as_path).filter(|&input| input != "-");
        let inputs = inputs.chain(libdevice.as_ref().map(Libdevice::path));
        print::output(depfile, &program::depfile(&arguments.output, inputs)?)?;
    }
    print::outcome(&outcome, &arguments.output)
}
