//! The ptxas releases that ptxgen can stand in for, and all that differs between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Gpu, PtxVersion, Suffix};
use crate::diagnostic::UnknownName;
use crate::diagnostic::text::list;

/// A CUDA release whose ptxas ptxgen imitates: 11.8, 12.9 or 13.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cuda(u8);

/// What one ptxas was seen to do, where the releases differ.
pub struct Release {
    pub number: (u32, u32),
    pub newest_version: PtxVersion,
    /// The numbers that `-arch` takes.
    gpus: &'static [u16],
    /// Whether `-arch` takes `a` and `f`.
    suffixes: bool,
    pub address_size_32: bool,
    pub non_ascii_in_comments: bool,
    pub non_ascii_in_strings: bool,
    /// Whether it takes a NUL for the end of the text.
    pub nul_ends_input: bool,
    /// Whether it reads `.target sm_80a` as `sm_80`.
    pub ignores_target_suffix: bool,
    /// Whether an `a` target may use all of its shared memory statically.
    pub large_static_shared: bool,
    /// Whether one function may have `tcgen05` instructions of both `.cta_group`s.
    pub mixes_cta_groups: bool,
    /// Whether arithmetic takes one `.bf16` or `.bf16x2` operand in braces.
    pub braces_around_bf16: bool,
    /// A GPU that it knows under a new number: the old one, then the new one.
    pub renumbered: Option<(u16, u16)>,
}

const RELEASES: [Release; 3] = [
    Release {
        number: (11, 8),
        newest_version: PtxVersion::new(7, 8),
        gpus: &[35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90],
        suffixes: false,
        address_size_32: true,
        non_ascii_in_comments: true,
        non_ascii_in_strings: true,
        nul_ends_input: true,
        ignores_target_suffix: true,
        large_static_shared: false,
        mixes_cta_groups: true,
        braces_around_bf16: false,
        renumbered: None,
    },
    Release {
        number: (12, 9),
        newest_version: PtxVersion::new(8, 8),
        gpus: &[50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121],
        suffixes: true,
        address_size_32: false,
        non_ascii_in_comments: false,
        non_ascii_in_strings: false,
        nul_ends_input: true,
        ignores_target_suffix: false,
        large_static_shared: false,
        mixes_cta_groups: true,
        braces_around_bf16: true,
        renumbered: None,
    },
    Release {
        number: (13, 5),
        newest_version: PtxVersion::new(9, 5),
        gpus: &[75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121],
        suffixes: true,
        address_size_32: false,
        non_ascii_in_comments: true,
        non_ascii_in_strings: false,
        nul_ends_input: false,
        ignores_target_suffix: false,
        large_static_shared: true,
        mixes_cta_groups: false,
        braces_around_bf16: false,
        renumbered: Some((101, 110)),
    },
];

impl Cuda {
    /// Every release, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..RELEASES.len() as u8).map(Self)
    }

    /// The release that stands for any ptxas of this major version.
    pub fn of_major(major: u32) -> Option<Self> {
        Self::all().find(|cuda| cuda.release().number.0 == major)
    }

    pub fn release(self) -> &'static Release {
        &RELEASES[usize::from(self.0)]
    }

    /// Whether its ptxas takes `-arch=gpu`.
    pub fn knows(self, gpu: Gpu) -> bool {
        let release = self.release();
        release.gpus.contains(&gpu.number()) && (release.suffixes || gpu.suffix() == Suffix::None)
    }

    /// The `-arch` with which its ptxas assembles code for `gpu`: that GPU, or the next that it
    /// knows when `gpu` has been dropped.
    pub fn arch_for(self, gpu: Gpu) -> Option<Gpu> {
        let lowest = self.release().gpus[0];
        if gpu.number() < lowest { Gpu::new(lowest, Suffix::None) } else { self.knows(gpu).then_some(gpu) }
    }
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.release().number;
        write!(f, "{major}.{minor}")
    }
}

impl FromStr for Cuda {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        Self::all().find(|cuda| cuda.to_string() == text).ok_or_else(|| {
            UnknownName::new("CUDA release", text, format!("ptxgen imitates {}", list(Self::all(), "and")))
        })
    }
}
