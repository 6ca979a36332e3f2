//! `ptxgen INPUT... [-o OUT]`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use ptxgen::{Emit, Error, Input, Libdevice};

use super::flags::JobFlags;
use super::{Exit, print};

#[derive(clap::Args)]
#[group(id = "compile")]
pub(super) struct Arguments {
    /// LLVM IR as text or bitcode, or objects and archives that hold it; several are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required_unless_present_any = ["march", "mcpu", "mattr", "mtriple", "filetype"])]
    inputs: Vec<PathBuf>,
    /// Where to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "ptx")]
    emit: Kind,
    /// As for llc: asm is PTX, and null writes nothing
    #[arg(long, value_name = "KIND", value_parser = ["asm", "null", "obj"], hide_possible_values = true)]
    filetype: Option<String>,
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

pub(super) fn run(mut arguments: Arguments) -> Result<Exit, Error> {
    if arguments.filetype.as_deref() == Some("obj") {
        return Err(Error::usage("NVPTX has no object files").with_help("`--emit cubin` has ptxas write machine code"));
    }
    crate::startup::use_small_pages();
    // Only a command in llc's spelling may lack one.
    if arguments.inputs.is_empty() {
        arguments.inputs.push("-".into());
    }
    let mut options = arguments.job.into_options()?;
    options.emit = match arguments.emit {
        Kind::Ptx => Emit::Ptx,
        Kind::Cubin => Emit::Cubin,
        Kind::LlvmIr => Emit::LlvmIr,
    };
    if arguments.output == Path::new("-") && options.emit == Emit::Cubin && std::io::stdout().is_terminal() {
        return Err(Error::usage("a cubin is not for a terminal").with_help("name a file with `-o`"));
    }
    let outputs: Vec<_> = arguments.depfile.iter().chain([&arguments.output]).map(PathBuf::as_path).collect();
    ptxgen::check_outputs(&outputs, &arguments.inputs)?;
    let inputs = arguments.inputs.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;
    let outcome = ptxgen::compile(inputs, &options)?;
    if arguments.filetype.as_deref() == Some("null") {
        print::findings(&outcome);
        return Ok(outcome.status().into());
    }
    if let Some(depfile) = arguments.depfile.as_ref().filter(|_| outcome.output().is_some()) {
        let libdevice = if outcome.has_libdevice() { Libdevice::find(&options)? } else { None };
        let inputs = arguments.inputs.iter().map(PathBuf::as_path).filter(|&input| input != "-");
        let inputs = inputs.chain(libdevice.as_ref().map(Libdevice::path));
        print::output(depfile, &ptxgen::depfile(&arguments.output, inputs)?)?;
    }
    print::outcome(&outcome, &arguments.output)
}
