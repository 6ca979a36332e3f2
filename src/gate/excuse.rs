//! An `[[excuse]]` of `ptxgen.toml`: a finding of a run that is known, by the lines where it is.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::diagnostic::text::demangle;
use crate::diagnostic::{Diagnostic, Rule};
use crate::driver::Line;
use crate::files::tidy;
use crate::settings::matches;

pub(super) struct Excuse {
    pub(super) rule: Rule,
    /// A pattern for its name, mangled or demangled.
    kernel: Option<String>,
    /// At most two.
    pub(super) places: Vec<Place>,
}

/// `FILE:LINE`. The file is the end of a path.
pub(super) struct Place {
    file: PathBuf,
    line: usize,
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let place = |(file, line): (&str, &str)| {
            let has_column = file.rsplit_once(':').is_some_and(|(_, line)| line.parse::<usize>().is_ok());
            let file = Some(tidy(Path::new(file))).filter(|file| file.file_name().is_some() && !has_column)?;
            Some(Self { file, line: line.parse().ok()? })
        };
        text.rsplit_once(':').and_then(place).ok_or_else(|| format!("`{text}` is no `FILE:LINE`"))
    }
}

impl Place {
    fn is_among(&self, lines: &[Line]) -> bool {
        lines.iter().any(|each| each.number == self.line && tidy(&each.file).ends_with(&self.file))
    }
}

/// Whether a fault of a kernel is reported under it. The registry lists those together.
fn is_of_launch(rule: Rule) -> bool {
    (Rule::OutOfBounds..Rule::WrongCode).contains(&rule)
}

impl Excuse {
    pub(super) fn new(rule: Rule, kernel: Option<String>, places: Vec<Place>) -> Result<Self, String> {
        if !is_of_launch(rule) || matches!(rule, Rule::UnsupportedInstruction | Rule::EndedEarly) {
            Err(format!("`{rule}` cannot be excused, since it is no fault that `run` finds in a kernel"))
        } else if places.len() > 2 {
            Err("`at` takes one place, or the two of a race".to_owned())
        } else if places.is_empty() && kernel.is_none() {
            Err("an `[[excuse]]` needs `at` or `kernel`; `[rules]` allows a rule everywhere".to_owned())
        } else {
            Ok(Self { rule, kernel, places })
        }
    }

    /// `places` has the lines of each instruction of the finding.
    pub(super) fn covers(&self, finding: &Diagnostic, places: &[Vec<Line>]) -> bool {
        let is_there = match (&self.places[..], places) {
            ([], _) => true,
            ([only], _) => places.iter().any(|lines| only.is_among(lines)),
            ([one, other], [first, second]) => {
                (one.is_among(first) && other.is_among(second)) || (one.is_among(second) && other.is_among(first))
            }
            _ => false,
        };
        self.rule == finding.rule && is_there && finding.symbol().is_some_and(|kernel| self.is_for(kernel))
    }

    fn is_for(&self, kernel: &str) -> bool {
        let Some(pattern) = &self.kernel else { return true };
        let readable = demangle(kernel).unwrap_or_default();
        let without_parameters = readable.split('(').next().unwrap_or_default();
        [kernel, &readable, without_parameters].iter().any(|name| matches(pattern, name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_of_a_launch_are_those_of_their_page() {
        let page = include_str!("../../docs/rules/running.md");
        for &rule in Rule::ALL {
            assert_eq!(is_of_launch(rule), page.contains(&format!("\n## {rule}\n")), "{rule}");
        }
    }

    #[test]
    fn a_kernel_is_known_by_its_demangled_name_too() {
        let excuse = |pattern: &str| Excuse::new(Rule::DataRace, Some(pattern.to_owned()), Vec::new()).unwrap();
        for pattern in ["_Z4scanPf", "scan(float*)", "scan", "sc*"] {
            assert!(excuse(pattern).is_for("_Z4scanPf"), "{pattern}");
        }
        assert!(!excuse("sca").is_for("_Z4scanPf"));
    }
}
