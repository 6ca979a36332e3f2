//! `ptxgen completions SHELL` and `ptxgen man`

use std::path::PathBuf;

use ptxgen::Error;

use super::{Exit, after_help, print};

/// Print a script that completes ptxgen's commands and flags
#[derive(clap::Args)]
#[command(after_help = after_help("Examples:\n  ptxgen completions bash > ~/.local/share/bash-completion/completions/ptxgen"))]
pub(super) struct Completions {
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each subcommand too
#[derive(clap::Args)]
#[command(after_help = after_help("Examples:\n  ptxgen man | man -l -\n  ptxgen man ~/.local/share/man/man1"))]
pub(super) struct Man {
    /// Where to write them all
    folder: Option<PathBuf>,
}

pub(super) fn completions(arguments: &Completions, mut command: clap::Command) -> Result<Exit, Error> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "ptxgen", &mut script);
    print::result(script).map(|()| Exit::Success)
}

pub(super) fn man(arguments: Man, command: clap::Command) -> Result<Exit, Error> {
    let mut page = Vec::new();
    let written = match &arguments.folder {
        Some(folder) => std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder)),
        None => clap_mangen::Man::new(command).render(&mut page),
    };
    written.map_err(|source| Error::Write { path: arguments.folder.unwrap_or_default(), source })?;
    print::result(page).map(|()| Exit::Success)
}
