//! Finding and running ptxas.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::usage::{self, Usage};
use super::{messages, search};
use crate::cache;
use crate::diagnostic::{Diagnostic, FileId, Rule, Severity, Source};
use crate::error::Error;
use crate::settings::PtxasChoice;
use crate::sys::file;
use crate::sys::process::{Allowance, End};
use crate::sys::tool::{self, Finished};
use crate::target::{Cuda, Gpu};

/// For asking a tool its version.
pub(super) const VERSION_ALLOWANCE: Allowance =
    Allowance { time: Duration::from_secs(10), memory: 1 << 30, printed: 1 << 20 };
/// How much ptxas may print beyond four times its input, which is more than `-v` ever says.
const PRINTED_BYTES: u64 = 16 << 20;

/// The oldest release that has been seen to write the same cubin on several threads, and the PTX for which that pays.
const SPLITS_SINCE: (u32, u32) = (12, 9);
const WORTH_SPLITTING: usize = 256 << 10;

/// A ptxas that runs.
#[derive(Clone, Debug)]
pub struct Ptxas {
    path: PathBuf,
    origin: String,
    release: (u32, u32),
}

/// What ptxas made of some PTX.
#[derive(Default)]
pub(crate) struct Assembly {
    pub(crate) is_accepted: bool,
    /// There is none if it assembled for another GPU.
    pub(crate) usage: Vec<Usage>,
    pub(crate) cubin: Option<Vec<u8>>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Ptxas {
    /// The one that `choice` asks for. A search looks on PATH, under `CUDA_HOME`, `CUDA_PATH`,
    /// `CUDA_ROOT` and `CONDA_PREFIX`, in the usual toolkit folders and in NVIDIA's wheels, and
    /// skips any that does not run.
    pub fn find(choice: &PtxasChoice) -> Result<Option<Self>, Error> {
        match choice {
            PtxasChoice::Off => Ok(None),
            PtxasChoice::Path(path) => Self::identify(path.clone(), "named".to_owned())
                .map(Some)
                .map_err(|error| Error::Ptxas { path: path.clone(), reason: error.to_string() }),
            PtxasChoice::Auto => {
                let on_path = which::which_all("ptxas").into_iter().flatten().map(|path| (path, "on PATH".to_owned()));
                let elsewhere = search::roots().map(|(root, origin)| (root.join("bin/ptxas"), origin));
                let mut candidates = on_path.chain(elsewhere).filter(|(path, _)| path.is_file());
                Ok(candidates.find_map(|(path, origin)| Self::identify(path, origin).ok()))
            }
        }
    }

    /// Asks the program for its release.
    fn identify(path: PathBuf, origin: String) -> io::Result<Self> {
        let mut command = Command::new(&path);
        command.arg("--version");
        let Finished { end, output, .. } = tool::run(command, b"", VERSION_ALLOWANCE)?;
        if end != End::Status(0) {
            return Err(io::Error::other(format!("asked for its version, it {}", end.describe())));
        }
        let release = messages::release(&String::from_utf8_lossy(&output));
        let release = release.ok_or_else(|| io::Error::other("its `--version` names no CUDA release"))?;
        Ok(Self { path, origin, release })
    }

    /// The program.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How it was found, in a few words.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Its CUDA release, such as `12.9`.
    pub fn release(&self) -> String {
        format!("{}.{}", self.release.0, self.release.1)
    }

    /// The release that ptxgen imitates in its place, if it knows one of the same major version.
    pub(crate) fn cuda(&self) -> Option<Cuda> {
        Cuda::of_major(self.release.0)
    }

    /// Whether it pays to have it work on several functions at once, with `--split-compile`. The cubin is the same.
    pub(crate) fn gains_from_threads(&self, ptx_bytes: usize) -> bool {
        self.release >= SPLITS_SINCE && ptx_bytes >= WORTH_SPLITTING
    }

    /// All that its answers depend on, for the key of a cache in this folder.
    pub(crate) fn identity(&self, cache: &Path) -> (String, Option<[u8; 32]>) {
        (self.release(), which::which(&self.path).ok().and_then(|path| cache::identity(cache, &path)))
    }

    /// Assembles `source` for `gpu`, or for this release's lowest GPU if it has dropped that one.
    /// `keep` says that the user will get the cubin.
    pub(crate) fn assemble(
        &self,
        file: FileId,
        source: &Source,
        gpu: Gpu,
        flags: &[&str],
        keep: bool,
        allowance: Allowance,
    ) -> Result<Assembly, Error> {
        let mut diagnostics = Vec::new();
        let arch = self.cuda().and_then(|cuda| cuda.arch_for(gpu)).unwrap_or(gpu);
        if arch != gpu {
            let message = format!("ptxas {} no longer knows `{gpu}`, so it assembled for `{arch}`", self.release());
            diagnostics.push(dropped_gpu(if keep { Severity::Warning } else { Severity::Note }, message, gpu));
        }
        let mut command = Command::new(&self.path);
        command.arg("-v").arg(format!("-arch={arch}")).args(flags);
        command.args([file::OWN_INPUT, "-o", file::OWN_OUTPUT]);
        let unusable = |reason| Error::Ptxas { path: self.path.clone(), reason };
        let allowance = Allowance { printed: PRINTED_BYTES + 4 * source.bytes().len() as u64, ..allowance };
        let Finished { end, printed, output } =
            tool::run(command, source.bytes(), allowance).map_err(|error| unusable(error.to_string()))?;
        if let Some(complaint) = messages::about_an_option(&printed) {
            return Err(unusable(format!("it refuses an option: {complaint}")));
        }
        match end {
            End::PrintLimit(_) | End::FileSizeLimit => return Err(unusable(format!("it {}", end.describe()))),
            End::Status(0) if !output.starts_with(b"\x7fELF") => {
                return Err(unusable("it claimed success, and wrote no cubin".to_owned()));
            }
            _ => diagnostics.extend(messages::diagnostics(end, &printed, file, source, &self.release())),
        }
        let usage = match flags.iter().any(|flag| ["-c", "--compile-only"].contains(flag)) {
            _ if arch != gpu => Vec::new(),
            true => usage::of_relocatable(&printed, &output, source.bytes()),
            false => usage::of_program(&printed),
        };
        let is_accepted = end == End::Status(0);
        Ok(Assembly { is_accepted, usage, cubin: (is_accepted && keep).then_some(output), diagnostics })
    }
}

/// Refuses what would change the files or the GPU that ptxas works with. A configuration from a pull request can name
/// options, and must not have a file read or written through them.
pub(crate) fn check_ptxas_arguments(arguments: &[String]) -> Result<(), Error> {
    const OURS: [&str; 6] = ["o", "output-file", "optf", "options-file", "arch", "gpu-name"];
    let mut follows_option = false;
    for argument in arguments {
        let name = argument.strip_prefix('-').and_then(|rest| rest.trim_start_matches('-').split('=').next());
        let is_file = argument.contains('/') || (name.is_none() && !follows_option);
        if is_file || name.is_some_and(|name| OURS.contains(&name)) {
            return Err(Error::usage(format!("`{argument}` cannot be passed to ptxas"))
                .with_help("ptxgen names the files and the GPU itself; see `-o`, `--emit` and `--arch`"));
        }
        follows_option = name.is_some() && !argument.contains('=');
    }
    Ok(())
}

pub(crate) fn dropped_gpu(severity: Severity, message: String, gpu: Gpu) -> Diagnostic {
    let help = format!("machine code for `{gpu}` needs an older ptxas; the PTX itself is still for `{gpu}`");
    Diagnostic::new(severity, Rule::DroppedGpu, message).with_help(help)
}
