//! llc's spellings of the target flags, so that a command from a bug report runs.

use std::collections::BTreeMap;

use ptxgen::{Error, Gpu, Options, PtxVersion};

#[derive(clap::Args)]
#[command(
    next_help_heading = "llc's spellings (with one dash or two; its other options, such as -fp-contract=fast, go to LLVM)"
)]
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
    /// The verifier runs all the same, since the rules rely on it.
    #[arg(long, hide = true)]
    disable_verify: bool,
    #[arg(short = 'x', hide = true, value_parser = ["ir"])]
    language: Option<String>,
}

impl Flags {
    pub(super) fn apply(self, options: &mut Options) -> Result<(), Error> {
        options.triple = match (self.march, self.mtriple) {
            (Some(architecture), Some(triple)) => {
                Some(triple.split_once('-').map_or(architecture.clone(), |(_, rest)| format!("{architecture}-{rest}")))
            }
            (architecture, triple) => architecture.or(triple),
        };
        let mut version = None;
        let mut gpu = None;
        // None is on by default, and of two mentions of one the later counts.
        let bare = |feature: &str| feature.trim_start_matches(['+', '-']).to_owned();
        let last: BTreeMap<_, _> = self.mattr.iter().map(|feature| (bare(feature), feature)).collect();
        for (name, feature) in last.iter().filter(|(name, feature)| !name.is_empty() && !feature.starts_with('-')) {
            match (PtxVersion::from_feature(name), name.parse::<Gpu>()) {
                (Some(named), _) => version = version.max(Some(named)),
                (_, Ok(named)) => gpu = gpu.max(Some(named)),
                _ => {
                    return Err(Error::usage(format!("unknown feature `{feature}` in `-mattr`"))
                        .with_help("the features are PTX versions and GPUs, such as `+ptx78` and `+sm_80`"));
                }
            }
        }
        options.ptx_version = options.ptx_version.or(version);
        options.arch = options.arch.or(self.mcpu.or(gpu));
        Ok(())
    }
}
