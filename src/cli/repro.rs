//! `ptxgen repro [NAME]`

use std::path::{Path, PathBuf};
use std::process::Command;

use ptxgen::Error;
use ptxgen::history::{Entry, Step};
use ptxgen::os::hold_interrupts;

use super::{Exit, after_help, print};

const EXAMPLES: &str = "\
Examples:
  ptxgen repro
  ptxgen repro zero-alignment
  ptxgen repro forced-byval-alignment --llc 16
  ptxgen repro i128-parameter --write bug/
  ptxgen repro --all

The status is 1 if an entry does not show what it says.";

/// Reproduce a historical bug, show how ptxgen detects it, and show that it is fixed
#[derive(clap::Args)]
#[command(after_help = after_help(EXAMPLES))]
pub(super) struct Arguments {
    /// The entry [default: list them]
    name: Option<String>,
    /// Check every entry
    #[arg(long, conflicts_with = "name")]
    all: bool,
    /// Run this llc in place of showing what was recorded; a path, or an installed release such as 16
    #[arg(long, value_name = "PATH|RELEASE", requires = "name")]
    llc: Option<PathBuf>,
    /// Write the entry's files into this folder
    #[arg(long, value_name = "FOLDER", requires = "name")]
    write: Option<PathBuf>,
}

pub(super) fn run(arguments: Arguments) -> Result<Exit, Error> {
    let exit = |is_as_expected| if is_as_expected { Exit::Success } else { Exit::Rejected };
    let Some(name) = &arguments.name else {
        let entries = Entry::all();
        let mut all_as_expected = true;
        let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
        for entry in entries {
            let shown = arguments
                .all
                .then(|| Ok::<_, Error>([show(&entry, &entry.then)?, show(&entry, &entry.now)?]))
                .transpose()?;
            let faults: String = shown
                .into_iter()
                .flatten()
                .filter(|(_, is_as_expected)| !is_as_expected)
                .map(|(text, _)| text)
                .collect();
            let conclusion = if faults.is_empty() { "caught then, and gone now" } else { "FAILED" };
            print::result(format!(
                "{:width$}  {}\n{faults}",
                entry.name,
                if arguments.all { conclusion } else { &entry.title }
            ))?;
            all_as_expected &= faults.is_empty();
        }
        return Ok(exit(all_as_expected));
    };
    let mut entry = Entry::named(name)?;
    if arguments.llc.is_some() && !entry.is_live() {
        return Err(Error::usage(format!("no llc has a part in `{name}`: it shows {}", entry.source)));
    }
    let instead = arguments.llc.as_deref().map(|llc| entry.record(llc)).transpose()?.flatten();
    arguments.write.as_deref().map_or(Ok(()), |folder| entry.write(folder))?;
    let (then, has_bug) =
        instead.map_or_else(|| show(&entry, &entry.then), |instead| Ok((format!("  {instead}\n"), false)))?;
    let (now, is_gone) = show(&entry, &entry.now)?;
    let conclusion = match (&arguments.llc, has_bug) {
        (None, _) => String::new(),
        (_, true) => format!("\n{} has this bug.\n", entry.source),
        (_, false) => format!("\n{} does not show this bug.\n", entry.source),
    };
    let Entry { title, story, link, source, .. } = &entry;
    print::result(format!(
        "{title}\n\n{}\n{link}\n\nThen, from {source}:\n{then}\nNow:\n{now}{conclusion}",
        story.trim()
    ))?;
    Ok(exit(is_gone && (has_bug || arguments.llc.is_some())))
}

/// Runs some steps on the entry's files. Gives what they show, and whether that is all that they should.
fn show(entry: &Entry, steps: &[Step]) -> Result<(String, bool), Error> {
    let _guard = hold_interrupts();
    let folder = tempfile::Builder::new().prefix("ptxgen-").tempdir().map_err(Error::Worker)?;
    entry.write(folder.path())?;
    let mut text = String::new();
    let mut is_as_expected = true;
    for step in steps {
        let (status, out, findings) = output(step, folder.path()).map_err(Error::Worker)?;
        let has = |line: &str, wanted: &str| line.split_whitespace().collect::<Vec<_>>().join(" ").contains(wanted);
        let program = if step.run.starts_with("cat ") { "" } else { "ptxgen " };
        text += &format!("  $ {program}{}\n", step.run);
        let is_shown = |line: &&str| step.run.starts_with("abi") || step.shows.iter().any(|wanted| has(line, wanted));
        for line in
            out.lines().filter(is_shown).map(|line| line.trim_start_matches('\t')).chain(findings.trim_end().lines())
        {
            text += &format!("{}\n", format!("  {line}").trim_end());
        }
        let lacking =
            step.shows.iter().filter(|wanted| !out.lines().chain(findings.lines()).any(|line| has(line, wanted)));
        let faults: Vec<_> = (lacking.map(|wanted| format!("no `{wanted}`")))
            .chain((status != step.status).then(|| format!("status {status}, and not {}", step.status)))
            .collect();
        text.extend(faults.iter().map(|fault| format!("  ({fault})\n")));
        is_as_expected &= faults.is_empty();
    }
    Ok((text, is_as_expected))
}

/// The status, standard output and standard error. No ptxas runs, so they are the same on every machine.
fn output(step: &Step, folder: &Path) -> std::io::Result<(i32, String, String)> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if let Some(name) = step.run.strip_prefix("cat ") {
        return Ok((0, text(&std::fs::read(folder.join(name))?), String::new()));
    }
    let mut command = Command::new(std::env::current_exe()?);
    let ran = command.args(step.run.split(' ')).current_dir(folder).env_clear().env("PTXGEN_PTXAS", "off").output()?;
    Ok((ran.status.code().unwrap_or(-1), text(&ran.stdout), text(&ran.stderr)))
}
