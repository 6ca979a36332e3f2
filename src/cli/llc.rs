//! llc's spellings of the target flags, so that a command from a bug report runs.

use std::ffi::OsString;

use ptxgen::program::Failure;
use ptxgen::{Gpu, Options, PtxVersion};

const LONG_WITH_ONE_DASH: [&str; 5] = ["march", "mcpu", "mattr", "mtriple", "mllvm"];

#[derive(clap::Args)]
#[command(next_help_heading = "llc's spellings (with one dash or two)")]
pub(super) struct Flags {
    /// nvptx64 or nvptx, in place of the module's architecture
    #[arg(long, value_name = "ARCH", value_parser = ["nvptx64", "nvptx"], hide_possible_values = true)]
    march: Option<String>,
    /// The same as --arch
    #[arg(long, value_name = "SM", conflicts_with = "arch")]
    mcpu: Option<Gpu>,
    /// +ptx78 is --ptx-version 7.8, and +sm_80 is --arch sm_80
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// A triple in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
}

impl Flags {
    pub(super) fn apply(self, options: &mut Options) -> Result<(), Failure> {
        options.triple = match (self.march, self.mtriple) {
            (Some(architecture), Some(triple)) => {
                Some(triple.split_once('-').map_or(architecture.clone(), |(_, rest)| format!("{architecture}-{rest}")))
            }
            (architecture, triple) => architecture.or(triple),
        };
        let (mut version, mut gpu) = (None, None);
        // Turning a feature off changes nothing, since none is on by default.
        for feature in self.mattr.iter().filter(|feature| !feature.is_empty() && !feature.starts_with('-')) {
            let name = feature.trim_start_matches('+');
            match (PtxVersion::from_feature(name), name.parse::<Gpu>()) {
                (Some(named), _) => version = version.max(Some(named)),
                (_, Ok(named)) => gpu = gpu.max(Some(named)),
                _ => {
                    return Err(Failure::usage(format!("unknown feature `{feature}` in `-mattr`"))
                        .with_help("the features are PTX versions and GPUs, such as `+ptx78` and `+sm_80`"));
                }
            }
        }
        options.ptx_version = options.ptx_version.or(version);
        options.arch = options.arch.or(self.mcpu.max(gpu));
        Ok(())
    }
}

/// Gives llc's flags the second dash that the parser expects, and catches LLVM's other options,
/// which would be read as a run of short flags.
pub(super) fn respell(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, Failure> {
    let mut respelled: Vec<OsString> = Vec::new();
    let mut are_flags = true;
    for word in words {
        are_flags &= word != "--";
        let is_value = respelled
            .last()
            .is_some_and(|last| ["--mllvm", "--llvm-arg", "--mattr", "-o"].iter().any(|flag| last == flag));
        let flag = word.to_str().and_then(|word| word.strip_prefix('-')).filter(|_| are_flags && !is_value);
        match flag.map(|flag| (flag, flag.split('=').next().unwrap_or(flag))) {
            Some((flag, name)) if LONG_WITH_ONE_DASH.contains(&name) => respelled.push(format!("--{flag}").into()),
            Some((flag, name)) if name.len() > 4 && !name.starts_with('-') && !name.contains(['/', '.']) => {
                let help = format!(
                    "if it is one of LLVM's, write `--llvm-arg=-{flag}`; ptxgen's long options take two dashes"
                );
                return Err(Failure::usage(format!("unknown option `-{flag}`")).with_help(help));
            }
            _ => respelled.push(word),
        }
    }
    Ok(respelled)
}
