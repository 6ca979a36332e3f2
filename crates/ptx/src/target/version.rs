//! Versions of the PTX instruction set.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diagnostic::UnknownName;

/// The last minor version of each major one, from 1. There is no 6.6, 7.9 or 8.9.
const LAST_MINOR: [u8; 9] = [5, 3, 2, 3, 1, 5, 8, 8, 5];

/// A PTX ISA version, as in `.version 7.8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PtxVersion {
    major: u8,
    minor: u8,
}

impl PtxVersion {
    /// The newest version in ptxgen's tables.
    pub const NEWEST: Self = Self::new(LAST_MINOR.len() as u8, LAST_MINOR[LAST_MINOR.len() - 1]);
    /// The newest version that LLVM writes.
    pub const NEWEST_IN_LLVM: Self = Self::new(9, 0);
    /// The oldest version that LLVM writes.
    pub const OLDEST_IN_LLVM: Self = Self::new(3, 2);

    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Every version that exists, oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        (1..=Self::NEWEST.major)
            .flat_map(|major| (0..=LAST_MINOR[usize::from(major) - 1]).map(move |minor| Self::new(major, minor)))
    }

    /// Whether LLVM can write this version.
    pub fn is_in_llvm(self) -> bool {
        (Self::OLDEST_IN_LLVM..=Self::NEWEST_IN_LLVM).contains(&self) && self != Self::new(5, 1)
    }

    /// The name of LLVM's subtarget feature, such as `ptx78`.
    pub fn feature(self) -> String {
        format!("ptx{}{}", self.major, self.minor)
    }

    /// The version that a feature such as `ptx78` names.
    pub fn from_feature(feature: &str) -> Option<Self> {
        let number: u8 = feature.strip_prefix("ptx")?.parse().ok()?;
        Self::all().find(|&version| version == Self::new(number / 10, number % 10))
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for PtxVersion {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let parsed = text.split_once('.').and_then(|(a, b)| Some(Self::new(a.parse().ok()?, b.parse().ok()?)));
        parsed.filter(|&parsed| Self::all().any(|version| version == parsed)).ok_or_else(|| {
            let below = parsed.and_then(|parsed| Self::all().rfind(|&version| version < parsed));
            let advice = match below {
                Some(below) => format!("the nearest below it is {below}"),
                None => "write it as MAJOR.MINOR, such as 7.8".to_owned(),
            };
            UnknownName::new("PTX version", text, advice)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_a_list_and_not_a_range() {
        assert_eq!("7.8".parse(), Ok(PtxVersion::new(7, 8)));
        let error = "7.9".parse::<PtxVersion>().unwrap_err();
        assert_eq!(error.to_string(), "unknown PTX version `7.9`; the nearest below it is 7.8");
        assert!(PtxVersion::all().is_sorted());
    }

    #[test]
    fn features_round_trip() {
        for version in PtxVersion::all() {
            assert_eq!(PtxVersion::from_feature(&version.feature()), Some(version));
        }
    }
}
