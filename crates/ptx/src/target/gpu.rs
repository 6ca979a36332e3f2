//! GPUs, as `.target` and `-arch` name them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::PtxVersion;
use crate::diagnostic::UnknownName;

/// The letter after a GPU's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Suffix {
    /// Code that runs on this GPU and every later one.
    None,
    /// `f`: code for this GPU and the later ones of its family.
    Family,
    /// `a`: code for this GPU alone.
    Architecture,
}

struct Row {
    number: u16,
    /// The lowest PTX version, times ten, without a suffix, with `f` and with `a`; 0 for none.
    since: [u8; 3],
    in_llvm: bool,
}

const fn row(number: u16, since: [u8; 3], in_llvm: bool) -> Row {
    Row { number, since, in_llvm }
}

/// The versions are those that ptxas enforces, which for sm_70 is lower than the manual's 6.0.
const GPUS: &[Row] = &[
    row(10, [10, 0, 0], false),
    row(11, [10, 0, 0], false),
    row(12, [12, 0, 0], false),
    row(13, [12, 0, 0], false),
    row(20, [20, 0, 0], true),
    row(21, [20, 0, 0], true),
    row(30, [30, 0, 0], true),
    row(32, [40, 0, 0], true),
    row(35, [31, 0, 0], true),
    row(37, [41, 0, 0], true),
    row(50, [40, 0, 0], true),
    row(52, [41, 0, 0], true),
    row(53, [42, 0, 0], true),
    row(60, [50, 0, 0], true),
    row(61, [50, 0, 0], true),
    row(62, [50, 0, 0], true),
    row(70, [51, 0, 0], true),
    row(72, [61, 0, 0], true),
    row(75, [63, 0, 0], true),
    row(80, [70, 0, 0], true),
    row(82, [62, 0, 0], false),
    row(86, [71, 0, 0], true),
    row(87, [74, 0, 0], true),
    row(88, [90, 0, 0], true),
    row(89, [78, 0, 0], true),
    row(90, [78, 0, 80], true),
    row(100, [86, 88, 86], true),
    row(101, [86, 88, 86], true),
    row(103, [88, 88, 88], true),
    row(107, [94, 94, 94], false),
    row(110, [90, 90, 90], true),
    row(120, [87, 88, 87], true),
    row(121, [88, 88, 88], true),
];

/// A GPU architecture, such as `sm_60` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gpu {
    number: u16,
    suffix: Suffix,
}

impl Gpu {
    /// The GPU that is used when nothing names one.
    pub const DEFAULT: Self = Self { number: 60, suffix: Suffix::None };

    pub fn new(number: u16, suffix: Suffix) -> Option<Self> {
        Self::all().find(|&gpu| gpu == Self { number, suffix })
    }

    /// Every GPU, lowest first.
    pub fn all() -> impl Iterator<Item = Self> {
        GPUS.iter().flat_map(|row| {
            [Suffix::None, Suffix::Family, Suffix::Architecture]
                .into_iter()
                .filter(|&suffix| row.since[suffix as usize] != 0)
                .map(|suffix| Self { number: row.number, suffix })
        })
    }

    fn row(self) -> &'static Row {
        GPUS.iter().find(|row| row.number == self.number).expect("a Gpu is made only from a row of the table")
    }

    pub fn number(self) -> u16 {
        self.number
    }

    pub fn suffix(self) -> Suffix {
        self.suffix
    }

    /// Whether LLVM generates code for it.
    pub fn is_in_llvm(self) -> bool {
        self.row().in_llvm
    }

    /// The lowest `.version` under which ptxas takes this `.target`.
    pub fn lowest_version(self) -> PtxVersion {
        let since = self.row().since[self.suffix as usize];
        PtxVersion::new(since / 10, since % 10)
    }

    /// The lowest version that LLVM writes for this GPU.
    pub fn lowest_version_in_llvm(self) -> PtxVersion {
        let lowest = self.lowest_version();
        PtxVersion::all().find(|&version| version >= lowest && version.is_in_llvm()).unwrap_or(lowest)
    }

    /// The first GPU of its family: code for `sm_100f` runs on sm_103 too.
    pub fn family(self) -> u16 {
        match self.number {
            103 | 107 => 100,
            121 => 120,
            number => number,
        }
    }

    /// The same GPU as the newest release numbers it: sm_101 became sm_110.
    pub fn under_newest_number(self) -> Self {
        if self.number == 101 { Self { number: 110, ..self } } else { self }
    }

    /// Whether a driver loads PTX with this `.target` on `gpu`.
    pub fn runs_on(self, gpu: Gpu) -> bool {
        let target = self.under_newest_number();
        let gpu = gpu.under_newest_number();
        if target.suffix == Suffix::Architecture { target.number == gpu.number } else { target.assembles_for(gpu) }
    }

    /// Whether ptxas assembles a file with this `.target` when given `-arch=gpu`.
    pub fn assembles_for(self, gpu: Gpu) -> bool {
        match self.suffix {
            Suffix::None => gpu.number >= self.number,
            Suffix::Family => gpu.family() == self.family() && gpu.number >= self.number,
            Suffix::Architecture => gpu == self,
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.number, ["", "f", "a"][self.suffix as usize])
    }
}

impl FromStr for Gpu {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let digits: String = name.chars().filter(char::is_ascii_digit).collect();
        let number = digits.parse::<u16>().ok();
        let suffix = match name.chars().last() {
            Some('a' | 'A') => Suffix::Architecture,
            Some('f' | 'F') => Suffix::Family,
            _ => Suffix::None,
        };
        let exact = number.and_then(|number| Self::new(number, suffix));
        if let Some(gpu) = exact.filter(|gpu| gpu.to_string() == name) {
            return Ok(gpu);
        }
        let plain = || Self::all().filter(|gpu| gpu.suffix == Suffix::None && gpu.is_in_llvm());
        let near = exact.or_else(|| {
            let number = number.filter(|number| (10..200).contains(number))?;
            plain().min_by_key(|gpu| gpu.number.abs_diff(number))
        });
        let advice = match near {
            Some(gpu) => format!("did you mean `{gpu}`?"),
            None => "name it by its compute capability, such as `sm_80` for an A100 or `sm_90` for an H100".to_owned(),
        };
        Err(UnknownName::new("GPU", name, advice))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(name: &str) -> Gpu {
        name.parse().unwrap()
    }

    #[test]
    fn names_round_trip() {
        for each in Gpu::all() {
            assert_eq!(gpu(&each.to_string()), each);
        }
    }

    #[test]
    fn a_wrong_name_gets_a_suggestion() {
        for (wrong, right) in [("sm80", "sm_80"), ("8.6", "sm_86"), ("sm_80a", "sm_80"), ("SM_90A", "sm_90a")] {
            assert_eq!(wrong.parse::<Gpu>().unwrap_err().advice, format!("did you mean `{right}`?"));
        }
    }

    #[test]
    fn suffixes_narrow_the_gpus_that_a_target_reaches() {
        assert!(gpu("sm_60").assembles_for(gpu("sm_90a")));
        assert!(!gpu("sm_90a").assembles_for(gpu("sm_100")));
        assert!(gpu("sm_100f").assembles_for(gpu("sm_103")));
        assert!(!gpu("sm_100f").assembles_for(gpu("sm_120")));
    }
}
