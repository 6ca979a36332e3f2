//! What a caller can ask of a job.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Rule;
use crate::error::Error;
use crate::files::{Input, is_named_as_module};
use crate::sys::process::SingleThreaded;
use crate::target::{Cuda, Gpu, PtxVersion};

/// The settings of a job. Start from [`Options::default`], which is what the program does without flags, except
/// that the program forks its workers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// The GPU. By default the module's `target-cpu` or `.target`, else `sm_60`.
    pub arch: Option<Gpu>,
    /// The `.version` to write. By default the module's own, else the lowest that works.
    pub ptx_version: Option<PtxVersion>,
    /// A triple in place of the module's, such as `nvptx64-nvidia-cuda`.
    pub triple: Option<String>,
    /// Runs LLVM's optimiser first. By default the IR goes to the backend as given.
    pub opt_level: Option<OptLevel>,
    /// Leaves undefined symbols for the linker, as `ptxas -c` does.
    pub relocatable: bool,
    /// What to produce.
    pub emit: Emit,
    /// Whether to assemble with ptxas as well, and with which.
    pub ptxas: PtxasChoice,
    /// Takes `ptxas` only as where ptxas is, as the program does with `PTXGEN_PTXAS`: [`run`](crate::run) and
    /// [`verify`](crate::verify) then do not assemble.
    pub ptxas_is_from_environment: bool,
    /// The release whose ptxas the PTX must satisfy. By default that of the ptxas in use; without
    /// one, what only some releases refuse is a warning.
    pub cuda: Option<Cuda>,
    /// NVIDIA's math library. By default it is looked for when a module needs it.
    pub libdevice: Option<PathBuf>,
    /// Flushes subnormal `float` values to zero.
    pub flush_to_zero: bool,
    /// Allows `float` division to be off by two units in the last place.
    pub approximate_division: bool,
    /// Allows an approximate `float` square root.
    pub approximate_sqrt: bool,
    /// Whether to fuse every multiplication and addition, or none. By default the flags in the IR decide.
    pub fmad: Option<bool>,
    /// Treats atomics as CUDA's, as clang up to 22 and Numba mean them. With no scope they are relaxed and reach only the
    /// GPU, and `fadd` may flush subnormal numbers.
    pub relaxed_atomics: bool,
    /// How much debug information goes into the PTX. By default what the module has.
    pub debug_info: Option<DebugInfo>,
    /// Drops what no kernel and no symbol in `keep` reaches, before any rule sees it.
    pub kernels_only: bool,
    /// Symbols to keep beside the kernels. `*` stands for any text. Naming any implies `kernels_only`.
    pub keep: Vec<String>,
    /// Options for ptxas, such as `-maxrregcount=64`.
    pub ptxas_arguments: Vec<String>,
    /// An llc to use in place of the built-in backend, by its path or its release. It gets the one input as it is.
    pub llc: Option<PathBuf>,
    /// Options for LLVM, as on llc's command line.
    pub llvm_arguments: Vec<String>,
    /// Makes each rewrite that the input needs an error, for IR that plain LLVM must compile too.
    pub strict: bool,
    /// Has [`compile`](crate::compile) and [`check`](crate::check) also [`verify`](crate::verify) each kernel.
    pub verify: bool,
    /// Which launches are made up to verify a kernel.
    pub seed: u64,
    /// How many of them. By default as many as a fraction of a second allows, counted in steps and not in time.
    pub launches: Option<NonZeroU32>,
    /// The percentage of a kernel's instructions that must have run for it to agree. By default 50.
    pub min_coverage: Option<u8>,
    /// Rules whose findings are to be hidden. An error after which there can be no output stays one.
    pub allow: Vec<Rule>,
    /// Rules whose findings are to be warnings, with the same exception.
    pub warn: Vec<Rule>,
    /// Rules whose findings are to be errors.
    pub deny: Vec<Rule>,
    /// Makes every warning an error, but for those of the rules in `warn`.
    pub deny_warnings: bool,
    /// The names of undefined symbols that the runtime will supply. `*` stands for any text. With any,
    /// ptxas runs as for relocatable code, and a cubin is relocatable.
    pub externals: Vec<String>,
    /// How many cores may work at once. By default all, or as many as the jobserver of make or Cargo has to spare if
    /// the program has called [`serve_if_worker`](crate::serve_if_worker). The output does not depend on it.
    pub jobs: Option<NonZeroUsize>,
    /// A folder that keeps the PTX of the pieces of large modules for later jobs. The output does not depend on it.
    pub cache: Option<PathBuf>,
    /// Generates code in pieces of this many instructions, however small the module, and gives ptxas parts of this many
    /// bytes. It is for testing both.
    pub piece_size: Option<NonZeroUsize>,
    /// The names of rewrites to switch off, so the output may be wrong. It is for testing that each is needed.
    #[doc(hidden)]
    pub skipped_rewrites: Vec<String>,
    /// Adds a note with the time of each stage.
    pub time: bool,
    /// The host that will launch the kernels. [`check`](crate::check) and [`layouts`](crate::layouts) compare their parameters with it.
    #[serde(skip)]
    pub host: Option<Host>,
    /// Adds notes on what ptxgen chose and did, and LLVM's own words when it crashes.
    pub verbose: bool,
    /// How long one run of LLVM or ptxas may take. By default 20 seconds, and 60 more for each MiB of input.
    pub time_limit: Option<Duration>,
    /// How many bytes of memory one run of LLVM or ptxas may hold. By default 8 GiB.
    pub memory_limit: Option<u64>,
    /// How the process that runs LLVM is started.
    #[serde(skip)]
    pub isolation: Isolation,
    /// The program to spawn as that process. It must be the same build of ptxgen. By default this program if it has
    /// called [`serve_if_worker`](crate::serve_if_worker), and otherwise the `ptxgen` on `PATH`.
    pub worker: Option<PathBuf>,
}

/// How a job is kept apart from its caller. LLVM can abort or hang, so it always runs in a worker process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// Starts [`Options::worker`] and sends it the job. This is safe in any program.
    #[default]
    Spawn,
    /// Forks the caller, which spares loading a program and copying the inputs.
    ///
    /// Executing a kernel starts threads, so whatever a job compiles after that is still spawned.
    Fork(SingleThreaded),
}

/// How hard LLVM optimises, as clang's flags of these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are clang's")]
pub enum OptLevel {
    O0,
    O1,
    O2,
    O3,
}

/// How much debug information the PTX has, at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DebugInfo {
    /// DWARF sections too. The `.target` then says `debug`, under which ptxas does not optimise.
    Full,
    /// Only `.file` and `.loc`, which is what a profiler needs.
    Lines,
    /// None.
    None,
}

/// The output of a compilation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Emit {
    /// Validated PTX.
    #[default]
    Ptx,
    /// Machine code from ptxas.
    Cubin,
    /// The module as the backend gets it, as text.
    LlvmIr,
}

/// Which ptxas assembles the PTX.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PtxasChoice {
    /// The first that is found, if any.
    #[default]
    Auto,
    /// None: only ptxgen's own validator checks the PTX.
    Off,
    /// This one. It is an error if it cannot run.
    Path(PathBuf),
}

/// The other side of a module's kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Host {
    /// A machine, such as `x86_64-unknown-linux-gnu`, that is taken to use the device's types.
    Triple(String),
    /// The host's own IR, as text or bitcode.
    Module(Input),
}

impl Host {
    /// What `--host` means by a word: a file if there is one or it looks like a path, and otherwise a triple.
    pub fn named(word: impl AsRef<Path>) -> Result<Self, Error> {
        let path = word.as_ref();
        let is_triple =
            |text: &&str| !text.contains('/') && !text.ends_with(".ll") && !text.ends_with(".bc") && *text != "-";
        match path.to_str().filter(is_triple).filter(|_| !path.is_file()) {
            Some(triple) => Ok(Self::Triple(triple.to_owned())),
            None => {
                let input = Input::read(path)?;
                // A configuration from a pull request can name any file, and a syntax error would quote it.
                if !is_named_as_module(path) {
                    input.require_module(path)?;
                }
                Ok(Self::Module(input))
            }
        }
    }
}
