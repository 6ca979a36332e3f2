//! The PTX versions, targets and releases of ptxas that have a feature.

use crate::target::{Cuda, Gpu, PtxVersion, Suffix};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Requirement {
    pub(super) version: PtxVersion,
    /// The lowest number in `sm_N`.
    pub(super) gpu: u16,
    /// If there are any, `.target` must be one of these, or follow an `f` one in its family.
    pub(super) targets: &'static [Gpu],
    /// The feature is gone once both the version and the GPU's number have reached these.
    pub(super) until: Option<(PtxVersion, u16)>,
    /// If there are any, only these releases have it.
    pub(super) releases: &'static [Cuda],
}

/// A row of a table: the version times ten, and the GPU's number or 0 for any.
pub(super) const fn since(version: u8, gpu: u16) -> Requirement {
    Requirement { version: PtxVersion::new(version / 10, version % 10), gpu, targets: &[], until: None, releases: &[] }
}

impl Requirement {
    pub(super) const NONE: Self = since(10, 0);

    /// Reads the notation of the instruction table, such as `8.6/90a+100f` or `3.0/30 until 6.4/70`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut requirement = Self::NONE;
        let mut words = text.split_ascii_whitespace();
        while let Some(word) = words.next() {
            match word {
                "until" => {
                    let end = Self::parse(words.next()?)?;
                    requirement.until = Some((end.version, end.gpu));
                }
                "cuda" => requirement.releases = list(words.next()?, |release| release.parse().ok())?,
                _ if word.starts_with('<') => requirement.until = Some((Self::parse(&word[1..])?.version, 0)),
                _ => {
                    let (version, gpus) = word.split_once('/').unwrap_or((word, "0"));
                    let &[major, b'.', minor] = version.as_bytes() else { return None };
                    requirement.version = PtxVersion::new(major - b'0', minor - b'0');
                    match gpus.parse() {
                        Ok(number) => requirement.gpu = number,
                        Err(_) => requirement.targets = list(gpus, |gpu| format!("sm_{gpu}").parse().ok())?,
                    }
                }
            }
        }
        Some(requirement)
    }

    /// PTX 5.1 was the preview of 6.0, and has all that 6.0 has.
    pub(super) fn takes_version(&self, version: PtxVersion) -> bool {
        version >= self.version || (version, self.version) == (PtxVersion::new(5, 1), PtxVersion::new(6, 0))
    }

    pub(super) fn takes_target(&self, target: Gpu) -> bool {
        let target = target.under_newest_number();
        let covers = |listed: &Gpu| target.suffix() != Suffix::None && listed.assembles_for(target);
        target.number() >= self.gpu && (self.targets.is_empty() || self.targets.iter().any(covers))
    }

    pub(super) fn takes_release(&self, cuda: Cuda) -> bool {
        self.releases.is_empty() || self.releases.contains(&cuda)
    }

    pub(super) fn is_gone(&self, version: PtxVersion, target: Gpu) -> bool {
        self.until.is_some_and(|(last_version, gpu)| version >= last_version && target.number() >= gpu)
    }

    /// What this and `other` ask together. Of two lists, one that `target` or `cuda` is missing from is kept. If
    /// the target is missing from both, that is the narrower one.
    pub(super) fn and(self, other: Self, target: Option<Gpu>, cuda: Option<Cuda>) -> Self {
        let lacks_target = |list: &Self| !list.targets.is_empty() && target.is_none_or(|gpu| !list.takes_target(gpu));
        let is_narrower = lacks_target(&self) && self.targets.iter().all(|&gpu| other.takes_target(gpu));
        let other_targets = self.targets.is_empty() || (lacks_target(&other) && !is_narrower);
        let other_releases = self.releases.is_empty()
            || (!other.releases.is_empty() && cuda.is_none_or(|cuda| !other.takes_release(cuda)));
        Self {
            version: self.version.max(other.version),
            gpu: self.gpu.max(other.gpu),
            targets: if other_targets { other.targets } else { self.targets },
            until: self.until.or(other.until),
            releases: if other_releases { other.releases } else { self.releases },
        }
    }
}

/// The table is read once in a process, and lives as long.
fn list<T>(text: &str, read: impl Fn(&str) -> Option<T>) -> Option<&'static [T]> {
    Some(text.split('+').map(read).collect::<Option<Vec<_>>>()?.leak())
}
