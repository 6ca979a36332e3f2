//! Which files the gate checks.

use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::config::Config;
use super::layer::Layer;
use super::paths::relative;
use crate::error::Error;
use crate::files::{Input, is_named_as_module};
use crate::recording::Recording;

/// One of several parts into which the files fall. A file's part depends on its path alone.
#[derive(Clone, Copy)]
pub struct Shard {
    number: u64,
    of: u64,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
        let shard = numbers.map(|(number, of)| Self { number, of }).filter(|each| (1..=each.of).contains(&each.number));
        shard.ok_or("expected K/N, with K from 1 to N")
    }
}

impl Shard {
    fn has(self, path: &Path) -> bool {
        // FNV-1a, which no release of anything will change.
        let bytes = relative(path, Path::new(".")).into_os_string().into_encoded_bytes();
        let hash = bytes
            .iter()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        (hash ^ hash >> 32) % self.of + 1 == self.number
    }
}

pub(super) struct File {
    pub(super) path: PathBuf,
    /// For what can be read only once, or not at all.
    known: Option<Box<io::Result<Input>>>,
}

impl File {
    pub(super) fn name(&self) -> String {
        if self.path == Path::new("-") { "<stdin>".to_owned() } else { self.path.display().to_string() }
    }

    /// About the size that it would have as IR text, which its time is taken to grow with.
    pub(super) fn cost(&self) -> u64 {
        let size = match self.known.as_deref() {
            Some(Ok(input)) => input.bytes.len() as u64,
            _ => self.path.metadata().map_or(0, |file| file.len()),
        };
        if self.path.extension().is_some_and(|extension| extension == "bc") { size.saturating_mul(8) } else { size }
    }

    pub(super) fn read(&self) -> Result<Input, Error> {
        match self.known.as_deref() {
            None => Input::read(&self.path),
            Some(Ok(input)) => Ok(input.clone()),
            Some(Err(error)) => {
                Err(Error::Read { path: self.path.clone(), source: io::Error::other(error.to_string()) })
            }
        }
    }
}

fn is_checked(path: &Path) -> bool {
    is_named_as_module(path) || Recording::is_named(path)
}

/// A file that is named is checked whatever its name. A folder gives its inputs in the order of their names.
pub(super) fn find(
    paths: &[PathBuf],
    config: &Config,
    flags: &Layer,
    shard: Option<Shard>,
) -> Result<Vec<File>, Error> {
    let hosts: rustc_hash::FxHashSet<_> =
        config.hosts().chain(&flags.host).map(|host| relative(host, Path::new("."))).collect();
    let is_host = |path: &Path| !hosts.is_empty() && hosts.contains(&relative(path, Path::new(".")));
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            let is_stream = path == Path::new("-") || (path.exists() && !path.is_file());
            files.push(File {
                path: path.clone(),
                known: is_stream.then(|| Input::read(path)).transpose()?.map(|input| Box::new(Ok(input))),
            });
            continue;
        }
        for entry in
            WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(|each| !config.excludes(each.path()))
        {
            files.extend(match entry {
                // A pipe in a folder would be waited on for ever.
                Ok(entry) if is_checked(entry.path()) && (entry.path().is_file() || !entry.path().exists()) => {
                    Some(File { path: entry.into_path(), known: None }).filter(|file| !is_host(&file.path))
                }
                Ok(_) => None,
                Err(error) => {
                    let path = error.path().unwrap_or(path).to_owned();
                    error.into_io_error().map(|error| File { path, known: Some(Box::new(Err(error))) })
                }
            });
        }
    }
    if paths.len() > 1 {
        let mut seen = rustc_hash::FxHashSet::default();
        files.retain(|file| seen.insert(relative(&file.path, Path::new("."))));
    }
    if files.is_empty() {
        return Err(Error::usage("found no .ll, .bc, .ptx or .launch file to check"));
    }
    files.retain(|file| shard.is_none_or(|shard| shard.has(&file.path)));
    Ok(files)
}
