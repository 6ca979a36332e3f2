//! One input through several releases of llc.

use std::fmt;
use std::path::PathBuf;

use crate::diagnostic::text::printable;
use crate::diagnostic::{Diagnostic, Fact, Rule};
use crate::driver::{self, Outcome};
use crate::error::Error;
use crate::files::Input;
use crate::settings::Options;
use crate::toolchain::Llc;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Fine,
    Unreadable,
    Crashes,
    OverLimit,
    Refuses,
    InvalidPtx(Rule),
    WrongCode,
}

struct Row {
    compiler: String,
    kind: Kind,
    detail: String,
}

/// A table with a row for each release, and where the outcome changes.
pub struct Bisection {
    releases: Vec<Row>,
    built_in: Row,
}

/// `named` has paths and releases. If it is empty, every installed release runs.
pub fn bisect(input: &Input, named: &[PathBuf], options: &Options) -> Result<Bisection, Error> {
    let mut llcs = named.iter().map(|name| Llc::named(name)).collect::<Result<Vec<_>, _>>()?;
    llcs.sort_by(|one, other| one.release.cmp(&other.release));
    llcs = if named.is_empty() { Llc::installed() } else { llcs };
    if llcs.is_empty() {
        let help = "`scripts/install-llvm 16` installs one, and `--llc PATH` names one";
        return Err(Error::usage("found no llc").with_help(help));
    }
    let compile = |llc| driver::compile([input.clone()], &Options { llc, verify: true, ..options.clone() });
    let releases = llcs
        .iter()
        .map(|llc| Ok(Row::new(llc.name(), &compile(Some(llc.path.clone()))?)))
        .collect::<Result<_, Error>>()?;
    let built_in = match compile(None) {
        Ok(outcome) => Row::new("ptxgen".to_owned(), &outcome),
        Err(error) => Row { compiler: "ptxgen".to_owned(), kind: Kind::Refuses, detail: error.problem() },
    };
    let kind = if let Kind::InvalidPtx(_) = built_in.kind { Kind::Refuses } else { built_in.kind };
    Ok(Bisection { releases, built_in: Row { kind, ..built_in } })
}

impl Row {
    fn new(compiler: String, outcome: &Outcome) -> Self {
        let error = outcome.diagnostics.iter().find(|finding| finding.is_error());
        let kind = error.map_or(Kind::Fine, |error| match error.rule {
            Rule::IrSyntax | Rule::InvalidBitcode | Rule::InvalidIr => Kind::Unreadable,
            Rule::LlvmCrash => Kind::Crashes,
            Rule::TimeLimit | Rule::MemoryLimit => Kind::OverLimit,
            Rule::LlvmMessage => Kind::Refuses,
            Rule::WrongCode => Kind::WrongCode,
            rule => Kind::InvalidPtx(rule),
        });
        let remark =
            || outcome.diagnostics.iter().find(|finding| matches!(finding.rule, Rule::LlvmMessage | Rule::Unverified));
        let detail = |finding: &Diagnostic| {
            let tool_message = finding.facts.get(&Fact::ToolMessage);
            let difference = finding.notes.first().filter(|_| finding.rule == Rule::WrongCode);
            let text = finding.llvm_reason.as_ref().or(tool_message).or(difference).unwrap_or(&finding.message);
            // The row begins with the compiler's name already.
            text.trim_start_matches(&compiler[..]).trim().to_owned()
        };
        let detail = error.or_else(remark).map(detail).unwrap_or_default();
        Self { compiler, kind, detail }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Fine => "fine".to_owned(),
            Self::Unreadable => "cannot read it".to_owned(),
            Self::Crashes => "crashes".to_owned(),
            Self::OverLimit => "runs into a limit".to_owned(),
            Self::Refuses => "refuses it".to_owned(),
            Self::WrongCode => "wrong code".to_owned(),
            Self::InvalidPtx(rule) => format!("invalid PTX [{rule}]"),
        })
    }
}

impl fmt::Display for Bisection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = || self.releases.iter().chain([&self.built_in]);
        let names = rows().map(|row| row.compiler.len()).max().unwrap_or(0);
        let kinds = rows().map(|row| row.kind.to_string().len()).max().unwrap_or(0);
        for Row { compiler, kind, detail } in rows() {
            let line = format!("{compiler:names$}  {kind:kinds$}  {}", printable(detail.lines().next().unwrap_or("")));
            writeln!(f, "{}", line.trim_end())?;
        }
        // A release that cannot read the module says nothing about the bug.
        let telling: Vec<_> = self.releases.iter().filter(|row| row.kind != Kind::Unreadable).collect();
        let changes: Vec<_> = telling.windows(2).filter(|pair| pair[0].kind != pair[1].kind).collect();
        writeln!(f)?;
        for pair in &changes {
            let before = pair[0];
            let after = pair[1];
            writeln!(
                f,
                "the outcome changes after {} ({}), by {} ({})",
                before.compiler, before.kind, after.compiler, after.kind
            )?;
        }
        match (changes.len(), telling.len()) {
            (_, 0) => writeln!(f, "no release can read the module"),
            (0, _) => writeln!(f, "the outcome is the same in every release that can read the module"),
            _ => Ok(()),
        }
    }
}
