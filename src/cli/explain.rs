//! `ptxgen explain [RULE]`

use ptxgen::{Error, Rule};

use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen explain
  ptxgen explain zero-alignment";

/// Say what a rule finds, and why
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES))]
pub(super) struct Arguments {
    /// The name in the brackets of a diagnostic [default: list them all]
    rule: Option<Rule>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let width = Rule::ALL.iter().map(|rule| rule.name().len()).max().unwrap_or(0);
    print::result(match arguments.rule {
        Some(rule) => format!("# {rule}\n\n{}\n", rule.explanation()),
        None => Rule::ALL.iter().map(|rule| format!("{rule:width$}  {}\n", rule.summary())).collect(),
    })?;
    Ok(Exit::Success)
}
