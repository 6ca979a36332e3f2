//! `ptxgen verify INPUT... [--against PTX] [launch]`

use std::path::PathBuf;

use ptxgen::text::printable;
use ptxgen::{Argument, Error, Input, KernelVerdict};

use super::flags::{EffortFlags, JobFlags};
use super::run::{ARGUMENTS_HELP, Given, LaunchFlags, read_inputs};
use super::{Exit, print};

const HELP: &str = "\
Examples:
  ptxgen verify kernel.ll -O3 --arch sm_90
  ptxgen verify kernel.ll --against nvvm.ptx --launches 2000
  ptxgen verify saxpy.ll --block 4 --arg i32:4 --arg f32:2 --arg f32[]:1,2,3,4 --arg f32[4]

Exit status:
  0  every kernel agrees
  1  an input is refused, or a kernel or a variable differs
  2  the command or the environment is at fault
  3  no kernel differs, and for some it could not tell";

/// Run the IR and the PTX of each kernel on the same launches, and show where their results differ
#[derive(clap::Args)]
#[command(after_help = format!("{ARGUMENTS_HELP}\n\n{HELP}"), args_override_self = true)]
#[command(mut_arg("kernel", |flag| flag.help("The kernel, mangled or demangled [default: all]")))]
#[command(mut_arg("grid", |flag| flag.help("The number of blocks [default: a few are tried]")))]
#[command(mut_arg("block", |flag| flag.help("The threads of a block [default: what the kernel requires, else several are tried]")))]
#[command(mut_arg("shared", |flag| flag.help("Dynamic shared memory [default: as much as the kernel uses]")))]
#[command(mut_arg("arguments", |flag| flag.help("One for each parameter, in order; see below [default: generated]")))]
#[command(mut_arg("ptxas", |flag| flag.help("Also assemble with this ptxas [default: off, whatever PTXGEN_PTXAS says]")))]
pub(super) struct Arguments {
    /// LLVM IR, PTX that defines what it declares, and a launch from `exec --record`; all are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// Take this PTX, in place of compiling the inputs
    #[arg(long, value_name = "PTX", conflicts_with = "other_llc")]
    against: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    effort: EffortFlags,
    #[command(flatten)]
    job: JobFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let mut options = arguments.effort.apply(arguments.job.into_options()?);
    let (recording, mut inputs) = read_inputs(&arguments.inputs)?;
    match &recording {
        Some(recording) if inputs.is_empty() => (inputs, options) = recording.ir(&options)?,
        Some(recording) => options.arch = options.arch.or(Some(recording.gpu())),
        None => {}
    }
    let (launch, mut given) = arguments.launch.load(recording, &options)?;
    let against = arguments.against.map(Input::read).transpose()?;
    let passed: Vec<Argument<'_>> = given.iter_mut().map(Given::as_argument).collect();
    let passed = Some(&passed[..]).filter(|passed| !passed.is_empty());
    let verification = ptxgen::verify(inputs, against, &launch, passed, &options)?;
    print::findings(verification.outcome());
    print::records(verification.kernels().iter().map(|kernel| {
        let KernelVerdict { name, agreement, agreeing, inconclusive, instructions, executed, .. } = kernel;
        let agreement = format!("{agreement:?}").to_lowercase();
        serde_json::json!({ "kernel": {
            "name": name,
            "agreement": agreement,
            "agreeing": agreeing,
            "inconclusive": inconclusive,
            "instructions": instructions,
            "executed": executed,
            "ptx_instructions": kernel.ptx_instructions,
            "ptx_executed": kernel.ptx_executed,
            "text": kernel.to_string(),
        }})
    }));
    print::result(
        verification.kernels().iter().map(|kernel| printable(&kernel.to_string()) + "\n").collect::<String>(),
    )?;
    Ok(verification.status().into())
}
