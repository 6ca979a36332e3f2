//! Where ptxgen's three libraries are installed.

use std::path::{Path, PathBuf};

use crate::error::Error;

pub(super) const DRIVER: &str = "libptxgen_cuda.so";
pub(super) const RUNTIME: &str = "libptxgen_cudart.so";
pub(super) const COMPILERS: &str = "libptxgen_compilers.so";
/// It names their folder.
const VARIABLE: &str = "PTXGEN_LIBRARIES";
/// From the folder of the program: where Cargo builds them, and where a wheel and a release archive have them.
const FOLDERS: [&str; 2] = [".", "../libexec/ptxgen"];

/// The libraries that stand in for CUDA's driver, its runtime and its compilers.
#[derive(Clone, Debug)]
pub struct Libraries {
    folder: PathBuf,
}

pub(super) fn own_path() -> Result<PathBuf, Error> {
    std::env::current_exe().map_err(|error| Error::usage(format!("cannot tell where this program is: {error}")))
}

impl Libraries {
    /// Those in the folder that `PTXGEN_LIBRARIES` names, or else those that were installed with this program.
    pub fn find() -> Result<Self, Error> {
        let program = own_path()?;
        let beside = program.parent().unwrap_or(&program);
        let folders = match std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
            Some(named) => vec![named.into()],
            None => FOLDERS.map(|folder| beside.join(folder)).to_vec(),
        };
        let has_all = |folder: &&PathBuf| [DRIVER, RUNTIME, COMPILERS].iter().all(|name| folder.join(name).is_file());
        let folder = folders.iter().find(has_all).and_then(|folder| folder.canonicalize().ok());
        folder.map(|folder| Self { folder }).ok_or_else(|| {
            let searched = folders[0].components().as_path().display();
            Error::usage(format!(
                "`ptxgen exec` needs {DRIVER}, {RUNTIME} and {COMPILERS}, and `{searched}` lacks them"
            ))
            .with_help(format!(
                "`cargo install` installs no libraries. `pip install` and the release archive bring them; or run \
                 `scripts/build` in a checkout of this release, and set {VARIABLE} to its `target/release`"
            ))
        })
    }

    /// The folder that holds all three.
    pub fn folder(&self) -> &Path {
        &self.folder
    }
}
