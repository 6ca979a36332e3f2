//! `ptxgen run INPUT... [launch]`

mod argument;
mod buffer;
mod console;
mod element;
mod npy;
mod table;

use std::path::PathBuf;

use ptxgen::program::Failure;
use ptxgen::{Argument, Error, Input, Launch, Status};

use super::flags::JobFlags;
use super::{Exit, print};
use argument::{Given, Spec};
use console::Console;

const HELP: &str = "\
Arguments:
  i32:-7, u8:200, f16:0.5   a scalar of i8 to i128, u8 to u128, f16, bf16, f32 or f64
  bytes:0a0b0c0d            a value of any type, as its bytes in memory
  null                      a null pointer
  f32[1024], f32[32,32]     a buffer of zeros
  i32[]:1,2,3               a buffer of these values
  @x.npy, @x.bin            a buffer from NumPy's format, or from raw bytes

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
#[command(after_help = HELP, args_override_self = true)]
#[command(mut_arg("time_limit", |flag| flag.help("The time that the kernel may take, and one run of LLVM [default for the kernel: 60]")))]
#[command(mut_arg("memory_limit", |flag| flag.help("The memory that the launch may hold, and one run of LLVM [default: 8192]")))]
#[command(mut_arg("ptxas", |flag| flag.help("Also assemble with this ptxas [default: off]")))]
pub(super) struct Arguments {
    /// PTX, or LLVM IR to compile first; several inputs are linked, and `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The kernel, mangled or demangled [default: the only one]
    #[arg(long, value_name = "NAME", help_heading = "Launch")]
    kernel: Option<String>,
    /// The number of blocks [default: one cluster]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, help_heading = "Launch")]
    grid: Option<[u32; 3]>,
    /// The threads of a block [default: what the kernel requires, else 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, help_heading = "Launch")]
    block: Option<[u32; 3]>,
    /// The blocks of a cluster [default: what the kernel requires, else 1]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, help_heading = "Launch")]
    cluster: Option<[u32; 3]>,
    /// Dynamic shared memory
    #[arg(long, value_name = "BYTES", default_value_t = 0, help_heading = "Launch")]
    shared: u32,
    /// One for each parameter, in order; see below
    #[arg(long = "arg", value_name = "SPEC", value_parser = Spec::parser(), help_heading = "Launch")]
    arguments: Vec<Spec>,
    /// Write the buffer that is argument N, counted from 0: as NumPy's format to a .npy, else as raw bytes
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

fn sizes(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    let numbers = numbers
        .filter(|numbers| numbers.len() <= 3)
        .ok_or("expected one to three numbers of 32 bits, such as `16,16`")?;
    Ok([0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(1)))
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let options = arguments.job.into_options()?;
    let mut launch = Launch::default();
    (launch.kernel, launch.grid, launch.block, launch.cluster) =
        (arguments.kernel, arguments.grid, arguments.block, arguments.cluster);
    (launch.shared, launch.unchecked, launch.trace) = (arguments.shared, arguments.unchecked, arguments.trace);
    let mut given = argument::load(arguments.arguments, &options)?;
    for (number, _) in &arguments.save {
        if !matches!(given.get(*number), Some(Given::Buffer(_))) {
            let (problem, help) = (
                format!("argument {number} is no buffer, so it cannot be saved"),
                "`--save` counts all arguments, from 0".to_owned(),
            );
            return Err(Error::Launch { problem, help }.into());
        }
    }
    let saved: Vec<_> = arguments.save.iter().map(|(_, path)| path.as_path()).collect();
    ptxgen::program::check_outputs(&saved, &arguments.inputs)?;
    let inputs = arguments.inputs.iter().map(Input::read).collect::<Result<Vec<_>, _>>()?;

    let console = Console::new();
    let mut passed: Vec<Argument<'_>> = given.iter_mut().map(Given::as_argument).collect();
    let execution = ptxgen::program::run_observed(inputs, &launch, &mut passed, &options, &console);
    let ended = console.finish();
    let execution = execution?;
    print::findings(execution.outcome());
    let is_mid_line = ended?;
    if execution.outcome().status() != Status::Success {
        return Ok(execution.outcome().status().into());
    }
    let buffers = given
        .iter()
        .enumerate()
        .filter_map(|(number, each)| if let Given::Buffer(buffer) = each { Some((number, buffer)) } else { None });
    let mut tables = Vec::new();
    for (number, buffer) in buffers {
        for (_, path) in arguments.save.iter().filter(|(saved, _)| *saved == number) {
            if npy::is_npy(path) {
                print::output(path, &npy::write(buffer))?
            } else {
                print::output(path, &buffer.bytes)?
            }
        }
        tables
            .extend((arguments.save.is_empty() && execution.has_changed(number)).then(|| table::show(number, buffer)));
    }
    print::result(if is_mid_line && !tables.is_empty() { "\n" } else { "" }.to_owned() + &tables.join("\n"))?;
    Ok(Exit::Success)
}
