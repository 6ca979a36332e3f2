//! Finding and running the llc of any LLVM release.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::ptxas::VERSION_ALLOWANCE;
use super::search;
use crate::error::Error;
use crate::sys::process::{Allowance, End};
use crate::sys::tool::{self, Finished};
use crate::target::PtxVersion;

/// An llc that runs, and has the NVPTX backend.
#[derive(Clone, Debug)]
pub(crate) struct Llc {
    pub(crate) path: PathBuf,
    pub(crate) release: Vec<u32>,
}

fn numbers(text: &str) -> Vec<u32> {
    text.split(|each: char| !each.is_ascii_digit()).map_while(|word| word.parse().ok()).take(3).collect()
}

impl Llc {
    /// The one at a path or on PATH or, for a release such as `16` or `5.0.0`, the newest such that is installed.
    pub(crate) fn named(name: &Path) -> Result<Self, Error> {
        let failure = |reason| Error::Llc { path: name.to_owned(), reason };
        let Some(release) = name.to_str().filter(|name| name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'))
        else {
            return Self::identify(name).map_err(failure);
        };
        let found = Self::installed().into_iter().rfind(|llc| llc.release.starts_with(&numbers(release)));
        found.ok_or_else(|| Error::NoLlc { release: release.to_owned() })
    }

    /// One of each release, oldest first.
    pub(crate) fn installed() -> Vec<Self> {
        let mut paths: Vec<_> = search::llcs().filter_map(|path| path.canonicalize().ok()).collect();
        paths.sort();
        paths.dedup();
        let mut found: Vec<_> = paths.iter().filter_map(|path| Self::identify(path).ok()).collect();
        found.sort_by(|one, other| one.release.cmp(&other.release));
        found.dedup_by(|one, other| one.release == other.release);
        found
    }

    /// Asks the program for its release and its backends.
    fn identify(name: &Path) -> Result<Self, String> {
        let path = which::which(name).map_err(|_| "there is no such program".to_owned())?;
        let mut llc = Self { path, release: Vec::new() };
        let answer = llc.run(&["--version".to_owned()], b"", VERSION_ALLOWANCE).map_err(|error| error.to_string())?;
        let text = String::from_utf8_lossy(&answer.output);
        llc.release = text.split_once("LLVM version ").map(|(_, rest)| numbers(rest)).unwrap_or_default();
        match (llc.release.is_empty(), text.contains("nvptx")) {
            (true, _) => Err(format!("its `--version` names no LLVM release\n{}", answer.printed.trim())),
            (_, false) => Err("it was built without the NVPTX backend".to_owned()),
            _ => Ok(llc),
        }
    }

    /// Such as `llc 16.0.6`.
    pub(crate) fn name(&self) -> String {
        format!("llc {}", self.release.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }

    /// It reads standard input and writes to standard output.
    pub(crate) fn run(&self, arguments: &[String], input: &[u8], allowance: Allowance) -> Result<Finished, Error> {
        let mut command = Command::new(&self.path);
        // Naming the frames of a crash takes longer than the compilation.
        command.args(arguments).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        tool::run(command, input, allowance)
            .map_err(|error| Error::Llc { path: self.path.clone(), reason: error.to_string() })
    }

    /// Those that it can write.
    pub(crate) fn ptx_versions(&self) -> Result<Vec<PtxVersion>, Error> {
        let list = self.run(&["-march=nvptx64", "-mattr=help"].map(str::to_owned), b"", VERSION_ALLOWANCE)?.printed;
        Ok(list.split_whitespace().filter_map(PtxVersion::from_feature).collect())
    }

    /// Bitcode as the text of this release, if its `llvm-dis` is there and can read it.
    pub(crate) fn disassemble(&self, bitcode: &[u8], allowance: Allowance) -> Option<Vec<u8>> {
        let finished = tool::run(Command::new(self.sibling("llvm-dis")?), bitcode, allowance).ok()?;
        (finished.end == End::Status(0)).then_some(finished.output)
    }

    /// Another program of the same release.
    pub(crate) fn sibling(&self, name: &str) -> Option<PathBuf> {
        Some(self.path.canonicalize().ok()?.with_file_name(name)).filter(|path| path.is_file())
    }
}
