//! Finding and running NVIDIA's tools, and other releases of LLVM. All of them are optional.

mod llc;
mod messages;
mod ptxas;
mod search;
mod usage;

use std::path::{Path, PathBuf};

pub(crate) use llc::Llc;
pub use ptxas::Ptxas;
pub(crate) use ptxas::{Assembly, check_ptxas_arguments, dropped_gpu};
pub(crate) use search::{library_folders, ptxas_beside};
pub(crate) use usage::Usage;

use crate::error::Error;
use crate::settings::{Options, PtxasChoice};

/// A `libdevice.10.bc`, NVIDIA's math library as LLVM bitcode.
#[derive(Clone, Debug)]
pub struct Libdevice {
    path: PathBuf,
    origin: String,
}

impl Libdevice {
    /// The one that `options` name, or else the first that is found: beside a named ptxas, then
    /// wherever ptxas is looked for.
    pub fn find(options: &Options) -> Result<Option<Self>, Error> {
        Self::search(options.libdevice.as_ref(), &options.ptxas)
    }

    pub(crate) fn search(named: Option<&PathBuf>, ptxas: &PtxasChoice) -> Result<Option<Self>, Error> {
        if let Some(path) = named {
            let unusable = |reason| Error::Libdevice { path: path.clone(), reason };
            let is_folder = path.metadata().map_err(|error| unusable(error.to_string()))?.is_dir();
            let file = if is_folder { search::libdevice_under(path) } else { Some(path.clone()) };
            let path = file.ok_or_else(|| unusable("the folder holds no libdevice.10.bc".to_owned()))?;
            return Ok(Some(Self { path, origin: "named".to_owned() }));
        }
        let named = match ptxas {
            PtxasChoice::Path(path) => which::which(path).ok(),
            _ => None,
        };
        let beside = |ptxas: Option<PathBuf>, origin: &str| Some((search::root_of(&ptxas?)?, origin.to_owned()));
        let mut roots = beside(named, "beside the named ptxas")
            .into_iter()
            .chain(beside(which::which("ptxas").ok(), "beside the ptxas on PATH"))
            .chain(search::roots());
        Ok(roots.find_map(|(root, origin)| Some(Self { path: search::libdevice_under(&root)?, origin })))
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How it was found, in a few words.
    pub fn origin(&self) -> &str {
        &self.origin
    }
}
