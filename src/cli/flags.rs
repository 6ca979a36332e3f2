//! The flags that several subcommands share, and the options that they resolve to.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ptxgen::gate::Layer;
use ptxgen::{Cuda, DebugInfo, Error, Gpu, OptLevel, Options, PtxVersion, PtxasChoice};

use super::llc;
use super::policy::RuleFlags;

/// The options of the program before any flag.
pub(super) fn default_options() -> Options {
    let mut options = Options::default();
    options.isolation = crate::startup::ISOLATION;
    options
}

/// Where NVIDIA's tools are.
#[derive(clap::Args)]
#[command(next_help_heading = "NVIDIA's tools")]
pub(super) struct ToolFlags {
    /// Also assemble with this ptxas [default: PTXGEN_PTXAS, else auto, which uses one if it is found]
    #[arg(long, value_name = "auto|off|PATH")]
    ptxas: Option<OsString>,
    /// NVIDIA's math library [default: looked for when a module needs it]
    #[arg(long, value_name = "PATH", env = "PTXGEN_LIBDEVICE", hide_env_values = true)]
    libdevice: Option<OsString>,
}

impl ToolFlags {
    pub(super) fn into_options(self) -> Options {
        // A variable that is set to nothing counts as unset.
        let given = |value: Option<OsString>| value.filter(|value| !value.is_empty());
        let mut options = default_options();
        options.libdevice = given(self.libdevice).map(PathBuf::from);
        options.ptxas_is_from_environment = self.ptxas.is_none();
        options.ptxas = match given(self.ptxas.or_else(|| std::env::var_os("PTXGEN_PTXAS"))) {
            Some(word) if word == "off" => PtxasChoice::Off,
            Some(path) if path != "auto" => PtxasChoice::Path(path.into()),
            _ => PtxasChoice::Auto,
        };
        options
    }
}

/// Which launches are generated to verify a kernel.
#[derive(clap::Args)]
pub(super) struct EffortFlags {
    /// The seed from which launches are generated [default: 0]
    #[arg(long, value_name = "N", help_heading = "Verifying")]
    pub(super) seed: Option<u64>,
    /// How many launches to generate for each kernel; this also lets each run longer [default: what fits into a second]
    #[arg(long, value_name = "N", help_heading = "Verifying")]
    pub(super) launches: Option<NonZeroU32>,
    /// A kernel agrees only if this share of its instructions has run [default: 50]
    #[arg(long, value_name = "PERCENT", help_heading = "Verifying", value_parser = clap::value_parser!(u8).range(..=100))]
    pub(super) min_coverage: Option<u8>,
}

impl EffortFlags {
    pub(super) fn apply(self, mut options: Options) -> Options {
        options.seed = self.seed.unwrap_or(0);
        options.launches = self.launches;
        options.min_coverage = self.min_coverage;
        options
    }
}

/// How an input is compiled and checked.
#[derive(clap::Args)]
pub(super) struct JobFlags {
    /// Say what was chosen and why
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    rules: RuleFlags,
    /// How many cores to use [default: all, or those that make's jobserver has to spare]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Keep results in this folder, and reuse those that are still valid
    #[arg(long, value_name = "DIR", env = "PTXGEN_CACHE", hide_env_values = true)]
    cache: Option<OsString>,
    #[arg(long, hide = true)]
    piece_size: Option<NonZeroUsize>,
    #[arg(long, value_delimiter = ',', hide = true)]
    skip_rewrite: Vec<String>,
    /// Show the time of each stage
    #[arg(long)]
    time: bool,
    /// Report each rewrite that the input needs as an error
    #[arg(long)]
    strict: bool,

    /// The GPU, such as sm_80; `check` takes several [default: the module's target-cpu or .target, else sm_60]
    #[arg(long, value_name = "SM", value_delimiter = ',', help_heading = "Target")]
    arch: Vec<Gpu>,
    /// The .version to write [default: the module's own, else the lowest that works]
    #[arg(long, value_name = "X.Y", help_heading = "Target")]
    ptx_version: Option<PtxVersion>,
    /// Check the PTX as the ptxas of CUDA 11.8, 12.9 or 13.5 would [default: that of the ptxas in use]
    #[arg(long, value_name = "X.Y", help_heading = "Target")]
    cuda: Option<Cuda>,
    /// Relocatable: leave undefined symbols for the linker
    #[arg(short = 'c', help_heading = "Target")]
    relocatable: bool,
    /// An undefined symbol that the runtime will supply; `*` stands for any text. ptxas then runs as under -c
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Target")]
    external: Vec<String>,
    /// Drop what no kernel reaches, before it is checked
    #[arg(long, help_heading = "Target")]
    kernels_only: bool,
    /// As --kernels-only, and keep this symbol too; `*` stands for any text
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Target")]
    keep: Vec<String>,

    /// Run LLVM's optimiser, as clang would [default: the IR goes to the backend as given]
    #[arg(short = 'O', value_name = "LEVEL", help_heading = "Code")]
    #[arg(value_parser = PossibleValuesParser::new(["0", "1", "2", "3"]).map(|level| opt_level(&level)))]
    opt_level: Option<OptLevel>,
    /// Flush subnormal floats to zero
    #[arg(long, help_heading = "Code")]
    ftz: bool,
    /// Allow float division to be off by two units in the last place
    #[arg(long, help_heading = "Code")]
    approx_div: bool,
    /// Allow an approximate float square root
    #[arg(long, help_heading = "Code")]
    approx_sqrt: bool,
    /// Fuse every multiplication and addition, as nvcc and Triton do, or none [default: as the IR's flags say]
    #[arg(long, value_name = "on|off", hide_possible_values = true, help_heading = "Code")]
    #[arg(value_parser = PossibleValuesParser::new(["on", "off", "true", "false"]).map(|word| word == "on" || word == "true"))]
    fmad: Option<bool>,
    /// Treat atomics as CUDA's, as clang and Numba mean them: relaxed, within the GPU, and flushing subnormals
    #[arg(long, help_heading = "Code")]
    relaxed_atomics: bool,
    /// How much goes into the PTX; under `full` ptxas does not optimise [default: what the module has]
    #[arg(long, value_name = "full|lines|none", hide_possible_values = true, help_heading = "Code")]
    #[arg(value_parser = PossibleValuesParser::new(["full", "lines", "none"]).map(|word| debug_info(&word)))]
    debug_info: Option<DebugInfo>,
    /// Pass an option to ptxas; -Xptxas takes several, between commas
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, help_heading = "Code")]
    ptxas_arg: Vec<String>,
    /// Pass an option to LLVM; also spelt -mllvm
    #[arg(long, alias = "mllvm", value_name = "OPTION", allow_hyphen_values = true, help_heading = "Code")]
    llvm_arg: Vec<String>,

    /// Compile with this llc in place of the built-in backend; a path, or an installed release such as 16
    #[arg(long = "llc", value_name = "PATH|RELEASE", help_heading = "Code")]
    pub(super) other_llc: Vec<PathBuf>,

    /// The time that one run of LLVM or ptxas may take [default: 20, and 60 more for each MiB of input]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Limits")]
    time_limit: Option<Duration>,
    /// The memory that one run of LLVM or ptxas may hold [default: 8192]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Limits")]
    memory_limit: Option<u32>,

    #[command(flatten)]
    tools: ToolFlags,
    #[command(flatten)]
    llc: llc::Flags,
}

fn opt_level(digit: &str) -> OptLevel {
    match digit {
        "0" => OptLevel::O0,
        "1" => OptLevel::O1,
        "2" => OptLevel::O2,
        _ => OptLevel::O3,
    }
}

fn debug_info(word: &str) -> DebugInfo {
    match word {
        "full" => DebugInfo::Full,
        "lines" => DebugInfo::Lines,
        _ => DebugInfo::None,
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a number of seconds above 0")
}

pub(super) fn require_one_gpu(gpus: &[Gpu]) -> Result<(), Error> {
    if gpus.iter().any(|gpu| *gpu != gpus[0]) {
        return Err(Error::usage("only `ptxgen check` takes several GPUs"));
    }
    Ok(())
}

impl JobFlags {
    /// For a job with one GPU.
    pub(super) fn into_options(self) -> Result<Options, Error> {
        let (gpus, options) = self.resolve()?;
        require_one_gpu(&gpus)?;
        Ok(options)
    }

    /// For the gate: also those flags that a configuration can set too, as the layer above it.
    pub(super) fn into_layer(self) -> Result<(Layer, Options), Error> {
        let rules = self.rules.levels();
        let (arch, options) = self.resolve()?;
        let layer = Layer {
            arch,
            cuda: options.cuda,
            ptx_version: options.ptx_version,
            opt_level: options.opt_level,
            relocatable: options.relocatable.then_some(true),
            strict: options.strict.then_some(true),
            fmad: options.fmad,
            relaxed_atomics: options.relaxed_atomics.then_some(true),
            debug_info: options.debug_info,
            kernels_only: options.kernels_only.then_some(true),
            keep: options.keep.clone(),
            ptxas_arguments: options.ptxas_arguments.clone(),
            externals: options.externals.clone(),
            rules,
            ..Layer::default()
        };
        Ok((layer, options))
    }

    fn resolve(self) -> Result<(Vec<Gpu>, Options), Error> {
        let mut options = self.tools.into_options();
        options.verbose = self.verbose;
        options.jobs = self.jobs;
        options.cache = self.cache.filter(|folder| !folder.is_empty()).map(PathBuf::from);
        options.piece_size = self.piece_size;
        options.skipped_rewrites = self.skip_rewrite;
        options.time = self.time;
        options.ptx_version = self.ptx_version;
        options.flush_to_zero = self.ftz;
        options.approximate_division = self.approx_div;
        options.approximate_sqrt = self.approx_sqrt;
        options.fmad = self.fmad;
        options.relaxed_atomics = self.relaxed_atomics;
        options.debug_info = self.debug_info;
        options.kernels_only = self.kernels_only;
        options.keep = self.keep;
        options.llvm_arguments = self.llvm_arg;
        options.ptxas_arguments = self.ptxas_arg;
        options.llc = self.other_llc.into_iter().last();
        options.time_limit = self.time_limit;
        options.memory_limit = self.memory_limit.map(|mebibytes| u64::from(mebibytes) << 20);
        options.cuda = self.cuda;
        options.opt_level = self.opt_level;
        options.externals = self.external;
        options.relocatable = self.relocatable;
        options.strict = self.strict;
        self.rules.apply(&mut options);
        self.llc.apply(&mut options)?;
        let gpus: Vec<_> = self.arch.into_iter().chain(options.arch).collect();
        options.arch = gpus.first().copied();
        Ok((gpus, options))
    }
}
