//! Failures of the command or of the environment. A fault in the input is a diagnostic instead.

use std::path::PathBuf;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub(crate) const GET_PTXAS: &str = "`pip install nvidia-cuda-nvcc-cu12` brings one, and `--ptxas PATH` names one";
const GET_LIBDEVICE: &str = "`pip install nvidia-cuda-nvcc-cu12` brings it with no CUDA toolkit; \
                             `--libdevice PATH` or PTXGEN_LIBDEVICE names a libdevice.10.bc that is elsewhere";

/// Why a job could not be carried out. The program ends with status 2 on each of these.
///
/// It displays as its [`problem`](Self::problem), and then its [`help`](Self::help) on a line of its own.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names of the fields say what they hold")]
pub enum Error {
    /// A file cannot be read.
    Read {
        #[serde(with = "path_as_text")]
        path: PathBuf,
        #[serde(with = "io_error_as_text")]
        source: io::Error,
    },
    /// A file cannot be written.
    Write {
        #[serde(with = "path_as_text")]
        path: PathBuf,
        #[serde(with = "io_error_as_text")]
        source: io::Error,
    },
    /// The options, the configuration or the choice of inputs make no sense.
    Usage { problem: String, help: Option<String> },
    /// The ptxas that is named does not work.
    Ptxas {
        #[serde(with = "path_as_text")]
        path: PathBuf,
        reason: String,
    },
    /// A cubin is asked for, and there is no ptxas.
    NoPtxas,
    /// The libdevice that is named or found cannot be read.
    Libdevice {
        #[serde(with = "path_as_text")]
        path: PathBuf,
        reason: String,
    },
    /// The module calls the function `needed` of libdevice, and there is none.
    NoLibdevice { needed: String },
    /// The llc that is named does not work.
    Llc {
        #[serde(with = "path_as_text")]
        path: PathBuf,
        reason: String,
    },
    /// No llc of the release that is named is installed.
    NoLlc { release: String },
    /// The process that runs LLVM cannot be started, or has died before it began.
    Worker(
        #[source]
        #[serde(with = "io_error_as_text")]
        io::Error,
    ),
    /// The shape or the arguments of a launch do not fit the kernel.
    Launch { problem: String, help: String },
}

impl Error {
    /// An [`Error::Usage`] with no help.
    pub fn usage(problem: impl Into<String>) -> Self {
        Self::Usage { problem: problem.into(), help: None }
    }

    /// An [`Error::Usage`] with the same problem, and this help.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self::Usage { problem: self.problem(), help: Some(help.into()) }
    }

    /// What is wrong.
    pub fn problem(&self) -> String {
        match self {
            Self::Read { path, source } => format!("cannot read `{}`: {source}", path.display()),
            Self::Write { path, source } => format!("cannot write `{}`: {source}", path.display()),
            Self::Usage { problem, .. } | Self::Launch { problem, .. } => problem.clone(),
            Self::Ptxas { path, reason } => format!("cannot use ptxas `{}`: {reason}", path.display()),
            Self::NoPtxas => "writing a cubin needs ptxas, and none is in use".to_owned(),
            Self::Libdevice { path, reason } => format!("cannot use libdevice `{}`: {reason}", path.display()),
            Self::NoLibdevice { needed } => {
                format!("the module needs `{needed}` from libdevice, NVIDIA's math library, and none was found")
            }
            Self::Llc { path, reason } => format!("cannot use llc `{}`: {reason}", path.display()),
            Self::NoLlc { release } => format!("cannot use llc `{release}`: that release is not installed"),
            Self::Worker(source) => format!("cannot run the worker process: {source}"),
        }
    }

    /// What to do about it, where ptxgen knows.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::Usage { help, .. } => help.clone(),
            Self::Launch { help, .. } => Some(help.clone()),
            Self::NoPtxas => Some(GET_PTXAS.to_owned()),
            Self::NoLibdevice { .. } => Some(GET_LIBDEVICE.to_owned()),
            Self::NoLlc { release } => Some(format!("`scripts/install-llvm {release}` installs it")),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem())?;
        self.help().iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

/// An error is sent from a worker to its caller. serde refuses a path that is not UTF-8, so it goes as it is displayed.
mod path_as_text {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&path.display())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        String::deserialize(deserializer).map(PathBuf::from)
    }
}

/// One from the operating system keeps its code, and any other its text.
mod io_error_as_text {
    use std::io::Error;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(error: &Error, serializer: S) -> Result<S::Ok, S::Error> {
        (error.raw_os_error(), error.to_string()).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Error, D::Error> {
        let (code, text) = <(Option<i32>, String)>::deserialize(deserializer)?;
        Ok(code.map_or_else(|| Error::other(text), Error::from_raw_os_error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_reads_the_same_in_another_process() {
        let errors = [
            Error::Read { path: "a.ll".into(), source: std::fs::read("").unwrap_err() },
            Error::Worker(io::Error::other("it died")),
            Error::usage("it is wrong").with_help("put it right"),
        ];
        for error in errors {
            let received: Error = postcard::from_bytes(&postcard::to_stdvec(&error).unwrap()).unwrap();
            assert_eq!((received.problem(), received.help()), (error.problem(), error.help()));
        }
    }
}
