//! `ptxgen run INPUT... [launch]`

mod argument;
mod buffer;
mod console;
mod escape;
mod image;
mod launch;
mod npy;
mod npz;
mod save;
mod table;

use std::num::NonZeroU32;
use std::path::PathBuf;

use ptxgen::gate;
use ptxgen::{Argument, Error, Recording};

use super::flags::{JobFlags, require_one_gpu};
use super::policy::KnownFlags;
use super::{Exit, print};
pub(super) use argument::Given;
use console::Console;
pub(super) use launch::{ARGUMENTS_HELP, LaunchFlags, read_inputs};
use save::Saves;

const HELP: &str = "\
Examples:
  ptxgen run saxpy.ll --block 4 --arg i32:4 --arg f32:2 --arg f32[]:1,2,3,4 --arg f32[4]
  ptxgen run all.ptx --kernel scale --grid 8 --block 128 --arg @x.npy --save 0=y.npy
  ptxgen run kernel.ll -O3 --block 64 --arg i32[64] --trace 37
  ptxgen run launches/scale-3fa9c2d10b7e.launch --schedules 50
  ptxgen run queue.ptx --grid 4 --block 64 --arg unwritten:i32[256] --schedules 200
  ptxgen run kernel.ll --block 64 --arg i32[64] --baseline ptxgen-baseline.json --update-baseline

Exit status:
  0  no finding is an error
  1  an input is refused, or the kernel is at fault
  2  the command or the environment is at fault, as with a wrong number or size of arguments
  3  a thread has reached an instruction that cannot be executed, or LLVM crashed";

/// Execute one kernel on the CPU, and check it for bad accesses, races and deadlocks
#[derive(clap::Args)]
#[command(after_help = format!("{ARGUMENTS_HELP}\n\n{HELP}"), args_override_self = true)]
#[command(mut_arg("time_limit", |flag| flag.help("The time that the kernel may take in each schedule, and one run of LLVM [default for the kernel: 60]")))]
#[command(mut_arg("memory_limit", |flag| flag.help("The memory that the launch may hold, and one run of LLVM [default: 8192]")))]
#[command(mut_arg("ptxas", |flag| flag.help("Also assemble with this ptxas [default: off, whatever PTXGEN_PTXAS says]")))]
pub(super) struct Arguments {
    /// PTX, LLVM IR to compile first, or a launch from `exec --record`; several inputs are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    launch: LaunchFlags,
    /// Write the buffer that is argument N, counted from 0: in NumPy's format to a .npy or .npz, else as raw bytes
    /// [default: show the buffers that changed]
    #[arg(long, value_name = "N=FILE", value_parser = argument::save_parser(), help_heading = "Launch")]
    save: Vec<(usize, PathBuf)>,
    /// Leave out the checks for races and undefined values
    #[arg(long, help_heading = "Launch")]
    unchecked: bool,
    /// Show each instruction of the thread with this number in the grid, with its values
    #[arg(long, value_name = "THREAD", help_heading = "Launch")]
    trace: Option<u64>,
    /// Draw the order of threads and the staleness of loads from this number [default: one fixed order]
    #[arg(long, value_name = "N", help_heading = "Launch")]
    seed: Option<u64>,
    /// Run this many seeds from the same input, counting up from --seed or 0, and compare their results
    #[arg(long, value_name = "N", help_heading = "Launch")]
    schedules: Option<NonZeroU32>,
    #[command(flatten)]
    known: KnownFlags,
    #[command(flatten)]
    job: JobFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let (flags, mut options) = arguments.job.into_layer()?;
    require_one_gpu(&flags.arch)?;
    // Saving into an archive that has been read would drop its other arrays.
    let kept: Vec<_> = arguments.inputs.iter().cloned().chain(arguments.launch.archives()).collect();
    let (recording, inputs) = read_inputs(&arguments.inputs)?;
    let inputs = recording.as_ref().filter(|_| inputs.is_empty()).map_or(inputs, Recording::ptx);
    options.arch = options.arch.or(recording.as_ref().map(Recording::gpu));
    let (mut launch, mut given) = arguments.launch.load(recording, &options)?;
    launch.unchecked = arguments.unchecked;
    launch.trace = arguments.trace;
    launch.seed = arguments.seed;
    launch.schedules = arguments.schedules;
    let saves = Saves::new(arguments.save, &given, &kept)?;
    let request = arguments.known.into_request(options, flags);

    let console = Console::new();
    let mut passed: Vec<Argument<'_>> = given.iter_mut().map(Given::as_argument).collect();
    let execution = gate::launch(inputs, &launch, &mut passed, &request, &console);
    let ended = console.finish();
    let execution = execution?;
    print::findings(execution.outcome());
    say_excused(execution.excused());
    let is_mid_line = ended?;
    let exit = execution.outcome().status().into();
    if !execution.has_results() {
        return Ok(exit);
    }
    saves.write(&given)?;
    let shown = given.iter().enumerate().filter(|&(number, _)| saves.is_empty() && execution.has_changed(number));
    let tables: Vec<_> = shown.filter_map(|(number, each)| Some(table::show(number, each.as_buffer()?))).collect();
    print::result(if is_mid_line && !tables.is_empty() { "\n" } else { "" }.to_owned() + &tables.join("\n"))?;
    Ok(exit)
}

fn say_excused(count: usize) {
    // The Python package takes all that is no record for the trace.
    if count > 0 && !print::wants_records() {
        print::remark(&format!("note: {count} {} excused\n", if count == 1 { "finding is" } else { "findings are" }));
    }
}
