//! `ptxgen run INPUT... [launch]`

mod argument;
mod buffer;
mod console;
mod element;
mod escape;
mod launch;
mod npy;
mod npz;
mod save;
mod table;

use std::path::PathBuf;

use ptxgen::{Argument, Error, Input, Status};

use super::flags::JobFlags;
use super::{Exit, print};
pub(super) use argument::Given;
use console::Console;
pub(super) use launch::{ARGUMENTS_HELP, LaunchFlags};
use save::Saves;

const HELP: &str = "\
Examples:
  ptxgen run saxpy.ll --block 4 --arg i32:4 --arg f32:2 --arg f32[]:1,2,3,4 --arg f32[4]
  ptxgen run all.ptx --kernel scale --grid 8 --block 128 --arg @x.npy --save 0=y.npy
  ptxgen run kernel.ll -O3 --block 64 --arg i32[64] --trace 37

Exit status:
  0  the kernel ended with no finding
  1  an input is refused, or the kernel is at fault
  2  the command or the environment is at fault, as with a wrong number or size of arguments
  3  a thread has reached an instruction that cannot be executed, or LLVM crashed";

/// Execute one kernel on the CPU, and check it for bad accesses, races and deadlocks
#[derive(clap::Args)]
#[command(after_help = format!("{ARGUMENTS_HELP}\n\n{HELP}"), args_override_self = true)]
#[command(mut_arg("time_limit", |flag| flag.help("The time that the kernel may take, and one run of LLVM [default for the kernel: 60]")))]
#[command(mut_arg("memory_limit", |flag| flag.help("The memory that the launch may hold, and one run of LLVM [default: 8192]")))]
#[command(mut_arg("ptxas", |flag| flag.help("Also assemble with this ptxas [default: off, whatever PTXGEN_PTXAS says]")))]
pub(super) struct Arguments {
    /// PTX, or LLVM IR to compile first; several inputs are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Write the buffer that is argument N, counted from 0: in NumPy's format to a .npy or .npz, else as raw bytes
    /// [default: show the buffers that changed]
    #[arg(long, value_name = "N=FILE", value_parser = argument::save_parser(), help_heading = "Launch")]
    save: Vec<(usize, PathBuf)>,
    /// Leave out the checks for races and unwritten memory
    #[arg(long, help_heading = "Launch")]
    unchecked: bool,
    /// Show each instruction of the thread with this number in the grid, with its values
    #[arg(long, value_name = "THREAD", help_heading = "Launch")]
    trace: Option<u64>,
    #[command(flatten)]
    job: JobFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let options = arguments.job.into_options()?;
    // Saving into an archive that has been read would drop its other arrays.
    let kept: Vec<_> = arguments.inputs.iter().cloned().chain(arguments.launch.archives()).collect();
    let (mut launch, mut given) = arguments.launch.load(&options)?;
    launch.unchecked = arguments.unchecked;
    launch.trace = arguments.trace;
    let saves = Saves::new(arguments.save, &given, &kept)?;
    let inputs = arguments.inputs.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;

    let console = Console::new();
    let mut passed: Vec<Argument<'_>> = given.iter_mut().map(Given::as_argument).collect();
    let execution = ptxgen::run_observed(inputs, &launch, &mut passed, &options, &console);
    let ended = console.finish();
    let execution = execution?;
    print::findings(execution.outcome());
    let is_mid_line = ended?;
    if execution.outcome().status() != Status::Success {
        return Ok(execution.outcome().status().into());
    }
    saves.write(&given)?;
    let shown = given.iter().enumerate().filter(|&(number, _)| saves.is_empty() && execution.has_changed(number));
    let tables: Vec<_> = shown.filter_map(|(number, each)| Some(table::show(number, each.as_buffer()?))).collect();
    print::result(if is_mid_line && !tables.is_empty() { "\n" } else { "" }.to_owned() + &tables.join("\n"))?;
    Ok(Exit::Success)
}
