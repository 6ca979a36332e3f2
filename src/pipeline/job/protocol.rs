//! What passes between the caller and the worker.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::abi::facts;
use crate::diagnostic::{Diagnostic, FileId, Sources, Span};
use crate::target::{Gpu, PtxVersion};
use crate::{Error, Options, ptx};

#[derive(Serialize, Deserialize)]
pub(crate) struct Request<'a> {
    pub(crate) sources: Cow<'a, Sources>,
    pub(crate) options: Cow<'a, Options>,
    pub(crate) task: Task,
    pub(crate) settings: ptx::Settings,
    /// A version to try, since a lower one has failed.
    pub(crate) version: Option<PtxVersion>,
    pub(crate) may_split: bool,
    pub(crate) drops_debug_info: bool,
    pub(crate) probe: Option<Probe>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Task {
    #[default]
    Compile,
    /// Compiles, and sends what the module shows to a host.
    Describe,
    /// The same with every body left out, and with the struct of this name.
    Outline(Option<String>),
    /// Reads a host's module, and sends its launches and the struct of this name.
    Host(Option<String>),
    /// Prints a module of any target.
    Upgrade,
}

/// A run that is to find where a fault lies. Symbols and instructions are numbered from 1, and the PTX has those
/// numbers as its `.loc` lines.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Probe {
    /// The whole module. The worker sends the place of each number.
    Whole,
    /// Only the symbols up to `last`, and of their instructions those from `first` to `last` that are not left out.
    Cut { first: u32, last: u32, left_out: Vec<u32> },
}

/// What has a number in a probe.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) span: Option<Span>,
    /// The number of the symbol that it is, or is in.
    pub(crate) owner: u32,
    /// The name of a symbol, or of what an instruction calls. For another instruction, its opcode and type.
    pub(crate) what: String,
    pub(crate) is_call: bool,
    /// The position in the frontend's source.
    pub(crate) source: Option<String>,
    /// The positions of the calls that it was inlined at, from the inside out.
    pub(crate) inlined_at: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Stage(Stage),
    Finding(Diagnostic),
    Target(Target),
    Device(Box<facts::Device>),
    Host(Box<facts::Host>),
    /// The module goes on in parts. Their stages come mixed, and their findings not at all.
    Split,
    Places {
        places: Vec<Place>,
        has_debug_info: bool,
    },
}

/// What the worker made. The findings on it have been sent.
#[derive(Serialize, Deserialize)]
pub(crate) struct Product {
    /// PTX, or IR if that was asked for.
    #[serde(with = "serde_bytes")]
    pub(crate) text: Vec<u8>,
    pub(crate) needed_version: Option<PtxVersion>,
    pub(crate) resources: Vec<ptx::Resources>,
}

/// What the backend is asked to write for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) gpu: Gpu,
    pub(crate) version: PtxVersion,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    Start,
    Options,
    Parse(FileId),
    Verify(FileId),
    Link,
    Describe,
    Rewrite,
    Libdevice,
    Optimise,
    Emit,
    Validate,
}

impl Stage {
    /// To follow "while".
    pub(crate) fn activity(self, sources: &Sources) -> String {
        match self {
            Self::Start | Self::Options => "starting".to_owned(),
            Self::Parse(file) => format!("reading {}", sources.get(file).name),
            Self::Verify(file) => format!("verifying {}", sources.get(file).name),
            Self::Link => "linking".to_owned(),
            Self::Describe => "its layouts were being read".to_owned(),
            Self::Rewrite => "the IR was being checked and rewritten".to_owned(),
            Self::Libdevice => "linking libdevice".to_owned(),
            Self::Optimise => "optimising".to_owned(),
            Self::Validate => "its PTX was being validated".to_owned(),
            Self::Emit => "generating code".to_owned(),
        }
    }
}

/// The kinds of [`Error`] that arise in the worker.
#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    Options(String),
    Libdevice { path: String, reason: String },
    NoLibdevice { needed: String },
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Options(message) => Self::Options(message),
            Failure::Libdevice { path, reason } => Self::Libdevice { path: PathBuf::from(path), reason },
            Failure::NoLibdevice { needed } => Self::NoLibdevice { needed },
        }
    }
}
