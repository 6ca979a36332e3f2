//! Linking inputs that are PTX with what the IR has been compiled to.

use super::Driver;
use super::outcome::{Outcome, Status};
use crate::diagnostic::{Diagnostic, FileId, Rule, Sources};
use crate::error::Error;
use crate::files::Input;
use crate::protocol::Task;
use crate::ptx;
use crate::settings::Rules;

impl Driver {
    /// Checks each text, adds it to `files`, and checks those together. If the user has asked for relocatable code, they
    /// need not define all that they use.
    pub(super) fn add_ptx(
        &self,
        outcome: &mut Outcome,
        files: &mut Vec<FileId>,
        texts: Vec<Input>,
        is_relocatable: bool,
    ) -> Result<(), Error> {
        for text in texts {
            files.push(outcome.sources.next_file());
            outcome.absorb(self.examine(text, &Task::Compile, None)?);
        }
        if files.len() > 1 && outcome.status() == Status::Success {
            outcome.diagnostics.extend(link(files, &outcome.sources, &self.settings.rules, is_relocatable));
        }
        Ok(())
    }
}

fn link(files: &[FileId], sources: &Sources, rules: &Rules, is_relocatable: bool) -> Vec<Diagnostic> {
    let texts: Vec<_> = files.iter().map(|&file| String::from_utf8_lossy(sources.get(file).bytes())).collect();
    let texts: Vec<_> = files.iter().copied().zip(texts.iter().map(|text| &text[..])).collect();
    let mut findings = ptx::link(&texts);
    findings.retain(|finding| {
        let name =
            finding.span.and_then(|span| Some(&texts.iter().find(|(file, _)| *file == span.file)?.1[span.range()]));
        finding.rule != Rule::UndefinedSymbol || !(is_relocatable || name.is_some_and(|name| rules.is_external(name)))
    });
    findings.into_iter().map(|finding| rules.lowered.apply(finding)).collect()
}
