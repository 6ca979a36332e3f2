//! `ptxgen reduce INPUT`

use std::path::{Path, PathBuf};

use ptxgen::text::{printable, quoted};
use ptxgen::{Error, Input, Rule};

use super::flags::{EffortFlags, JobFlags};
use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen reduce kernel.ll -o small.ll
  ptxgen reduce kernel.ll --llc 19 --arch sm_80 -o small.ll
  ptxgen reduce kernel.ll --strict --rule rewrite-atomic

The status is 0 once the module is written.";

/// Find the smallest module that gives the same finding, crash or wrong value, with llvm-reduce
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES), args_override_self = true)]
pub(super) struct Arguments {
    /// LLVM IR, as text or bitcode; `-` is standard input
    input: PathBuf,
    /// Where to write; `-` is standard output
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Keep the first finding of this rule [default: the first error]
    #[arg(long)]
    rule: Option<Rule>,
    #[command(flatten)]
    effort: EffortFlags,
    #[command(flatten)]
    job: JobFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    ptxgen::check_outputs(&[&arguments.output], std::slice::from_ref(&arguments.input))?;
    let input = Input::read(arguments.input)?;
    let options = arguments.effort.apply(arguments.job.into_options()?);
    let progress = |lines| print::remark(&format!("down to {lines} lines\n"));
    let reduced = ptxgen::history::reduce(input, arguments.rule, &options, progress)?;
    print::output(&arguments.output, &reduced.text)?;
    let file =
        if arguments.output == Path::new("-") { "reduced.ll".into() } else { arguments.output.to_string_lossy() };
    let words: Vec<_> = reduced.command.iter().map(String::as_str).chain([&*file, "-o", "-"]).map(quoted).collect();
    print::remark(&format!("it still gives {}\nfor a bug report: {}\n", printable(&reduced.finding), words.join(" ")));
    Ok(Exit::Success)
}
