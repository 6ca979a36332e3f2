//! `ptxgen doctor`

use ptxgen::exec::Libraries;
use ptxgen::{Error, Libdevice, Ptxas, PtxasChoice};

use super::flags::ToolFlags;
use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen doctor
  ptxgen doctor --ptxas /usr/local/cuda/bin/ptxas";
const HOW_TO_GET: &str = "`pip install nvidia-cuda-nvcc-cu12` brings it";

/// Show the LLVM, ptxas, libdevice and CUDA libraries in use, and where each was found
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES))]
pub(super) struct Arguments {
    #[command(flatten)]
    tools: ToolFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let options = arguments.tools.into_options();
    let ptxas = Ptxas::find(&options.ptxas).map(|ptxas| match ptxas {
        Some(ptxas) => format!("{} at {} ({})", ptxas.release(), ptxas.path().display(), ptxas.origin()),
        None if options.ptxas == PtxasChoice::Off => "turned off".to_owned(),
        None => format!("not found; only `--emit cubin` needs it, and {HOW_TO_GET}"),
    });
    let libdevice = Libdevice::find(&options).map(|libdevice| match libdevice {
        Some(libdevice) => format!("{} ({})", libdevice.path().display(), libdevice.origin()),
        None => format!("not found; modules that call math functions need it, and {HOW_TO_GET}"),
    });
    let libraries = match Libraries::find() {
        Ok(libraries) => format!("{} (CUDA's driver, runtime and compilers, for `exec`)", libraries.folder().display()),
        Err(error) => format!("not found; only `exec` needs them. {}", error.help().unwrap_or_default()),
    };
    print::result(format!(
        "ptxgen     {}\nLLVM       {}{}\nptxas      {}\nlibdevice  {}\nlibraries  {libraries}\n",
        env!("CARGO_PKG_VERSION"),
        ptxgen::llvm_version(),
        if cfg!(feature = "llvm") { " (built in)" } else { "" },
        ptxas.as_deref().unwrap_or("unusable"),
        libdevice.as_deref().unwrap_or("unusable"),
    ))?;
    let errors: Vec<_> = [ptxas, libdevice].into_iter().filter_map(Result::err).collect();
    errors.iter().for_each(print::error);
    Ok(if errors.is_empty() { Exit::Success } else { Exit::Usage })
}
