//! Failures of the command or of the environment. A fault in the input is a diagnostic instead.

use std::io;
use std::path::PathBuf;

/// Why a job could not be carried out. The program ends with status 2 on each of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    #[error("cannot read `{}`: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write `{}`: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Options(String),
    #[error("cannot use ptxas `{}`: {reason}", path.display())]
    Ptxas { path: PathBuf, reason: String },
    #[error(
        "writing a cubin needs ptxas, and none is in use\n\
         help: `pip install nvidia-cuda-nvcc-cu12` brings one, and `--ptxas PATH` names one"
    )]
    NoPtxas,
    #[error("cannot use libdevice `{}`: {reason}", path.display())]
    Libdevice { path: PathBuf, reason: String },
    #[error(
        "the module needs `{needed}` from libdevice, NVIDIA's math library, and none was found\n\
         help: `pip install nvidia-cuda-nvcc-cu12` brings it with no CUDA toolkit; \
         `--libdevice PATH` or PTXGEN_LIBDEVICE names a libdevice.10.bc that is elsewhere"
    )]
    NoLibdevice { needed: String },
    #[error("cannot use llc `{}`: {reason}", path.display())]
    Llc { path: PathBuf, reason: String },
    #[error("cannot run the worker process: {0}")]
    Worker(#[source] io::Error),
    #[error("{problem}\nhelp: {help}")]
    Launch { problem: String, help: String },
}
