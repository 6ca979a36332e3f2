//! Failures of the command or of the environment. A fault in the input is a diagnostic instead.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) const GET_PTXAS: &str = "`pip install nvidia-cuda-nvcc-cu12` brings one, and `--ptxas PATH` names one";
const GET_LIBDEVICE: &str = "`pip install nvidia-cuda-nvcc-cu12` brings it with no CUDA toolkit; \
                             `--libdevice PATH` or PTXGEN_LIBDEVICE names a libdevice.10.bc that is elsewhere";

/// Why a job could not be carried out. The program ends with status 2 on each of these.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message documents it")]
pub enum Error {
    Read { path: PathBuf, source: io::Error },
    Write { path: PathBuf, source: io::Error },
    Options(String),
    Ptxas { path: PathBuf, reason: String },
    NoPtxas,
    Libdevice { path: PathBuf, reason: String },
    NoLibdevice { needed: String },
    Llc { path: PathBuf, reason: String },
    Worker(#[source] io::Error),
    Launch { problem: String, help: String },
}

impl Error {
    fn message(&self) -> Message {
        let cannot = |what, path: &PathBuf, why: &dyn std::fmt::Display| {
            (format!("cannot {what} `{}`: {why}", path.display()), None)
        };
        let (problem, help) = match self {
            Self::Read { path, source } => cannot("read", path, source),
            Self::Write { path, source } => cannot("write", path, source),
            Self::Ptxas { path, reason } => cannot("use ptxas", path, reason),
            Self::Libdevice { path, reason } => cannot("use libdevice", path, reason),
            Self::Llc { path, reason } => cannot("use llc", path, reason),
            Self::Options(problem) => (problem.clone(), None),
            Self::NoPtxas => ("writing a cubin needs ptxas, and none is in use".to_owned(), Some(GET_PTXAS)),
            Self::NoLibdevice { needed } => (
                format!("the module needs `{needed}` from libdevice, NVIDIA's math library, and none was found"),
                Some(GET_LIBDEVICE),
            ),
            Self::Worker(source) => (format!("cannot run the worker process: {source}"), None),
            Self::Launch { problem, help } => (problem.clone(), Some(&help[..])),
        };
        Message { problem, help: help.map(str::to_owned) }
    }
}

/// What a user is told of a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// What is wrong.
    pub problem: String,
    /// What to do.
    pub help: Option<String>,
}

impl Message {
    pub(crate) fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: Some(help.into()) }
    }
}

impl From<String> for Message {
    fn from(problem: String) -> Self {
        Self { problem, help: None }
    }
}

impl std::fmt::Display for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.problem)?;
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

/// An [`Error`] with its advice beside it. The two are joined only as they leave the library's API.
#[derive(Debug)]
pub struct Failure {
    error: Error,
    help: Option<String>,
}

impl Failure {
    /// The command or the options are at fault.
    pub fn usage(problem: impl Into<String>) -> Self {
        Error::Options(problem.into()).into()
    }

    /// Adds what to do.
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// What to tell the user.
    pub fn message(&self) -> Message {
        let own = self.error.message();
        Message { help: self.help.clone().or(own.help), ..own }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, help: None }
    }
}

impl From<Message> for Failure {
    fn from(Message { problem, help }: Message) -> Self {
        Self { error: Error::Options(problem), help }
    }
}

impl From<Failure> for Error {
    fn from(Failure { mut error, help }: Failure) -> Self {
        if let Self::Options(text) | Self::Llc { reason: text, .. } = &mut error {
            *text = Message { problem: std::mem::take(text), help }.to_string();
        }
        error
    }
}
