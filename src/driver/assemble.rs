//! The last step of a job: the real ptxas, when there is one.

use super::ptxas_job::Job;
use super::{Driver, timing};
use crate::diagnostic::{Allowed, Diagnostic, FileId, Rule, Severity, Source};
use crate::error::Error;
use crate::ptx;
use crate::settings::{Emit, Settings};
use crate::target::Gpu;
use crate::toolchain::{Assembly, dropped_gpu};

/// Whether the validator has found fault with this PTX.
fn is_about(finding: &Diagnostic, file: FileId) -> bool {
    finding.span.is_some_and(|span| span.file == file) && ptx::predicts_refusal(finding.rule, false)
}

impl Driver {
    /// What the validator is to imitate.
    pub(super) fn criteria(&self, arch: Option<Gpu>) -> ptx::Criteria {
        let Settings { codegen, rules, limits, .. } = &self.settings;
        ptx::Criteria {
            arch,
            cuda: rules.cuda.or_else(|| self.ptxas.as_ref()?.cuda()),
            relocatable: codegen.relocatable,
            allowed: rules.lowered,
            most_findings: rules.most_findings,
            measure: self.measure,
            may_use_threads: limits.cores > 1,
        }
    }

    /// Validates PTX in this process, on two cores if it is large and a second is free.
    pub(super) fn validate(&self, text: &str, file: FileId, arch: Option<Gpu>) -> ptx::Validation {
        let criteria = self.criteria(arch);
        let cores = self.settings.limits.take_cores(if criteria.wants_helper(text) { 2 } else { 1 });
        ptx::validate(text, file, &ptx::Criteria { may_use_threads: cores.count() > 1, ..criteria })
    }

    /// Adds the findings of ptxas. It has the last word: if it accepts what only the validator has refused, those errors
    /// become warnings.
    pub(super) fn assemble(
        &self,
        file: FileId,
        ptx: &Source,
        gpu: Gpu,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Assembly, Error> {
        if let Some(mut overruled) = self.overruled(file, diagnostics) {
            let assembly = self.run_ptxas(file, ptx, gpu, &mut overruled)?;
            if assembly.is_accepted {
                *diagnostics = overruled;
                return Ok(assembly);
            }
            // The validator's errors stand. If ptxas has met a limit, another run may still overrule them.
            let failures =
                overruled.into_iter().filter(|each| matches!(each.rule, Rule::MemoryLimit | Rule::TimeLimit));
            diagnostics.extend(failures.map(|failure| Diagnostic { severity: Severity::Note, ..failure }));
        }
        self.run_ptxas(file, ptx, gpu, diagnostics)
    }

    /// The findings as they are to be if ptxas accepts `file`. `None` without an error, or with one that would stand.
    fn overruled(&self, file: FileId, diagnostics: &[Diagnostic]) -> Option<Vec<Diagnostic>> {
        let Settings { codegen, rules, .. } = &self.settings;
        let release = self.ptxas.as_ref()?.release();
        // With externals it runs as `-c`, and so takes what a whole program may not have.
        let has_c = codegen.ptxas_arguments.iter().any(|each| each == "-c" || each == "--compile-only");
        let is_laxer = !codegen.relocatable && (has_c || !rules.externals.is_empty());
        let can_be_overruled = |error: &Diagnostic| {
            error.span.map_or(error.stands_for_more, |span| span.file == file)
                && ptx::predicts_refusal(error.rule, is_laxer)
                && !rules.deny.contains(&error.rule)
        };
        let mut errors = diagnostics.iter().filter(|finding| finding.is_error()).peekable();
        let is_same_release = rules.cuda.is_none_or(|cuda| cuda.to_string() == release);
        let lowered = |finding: &Diagnostic| match finding.is_error() {
            true => Diagnostic { severity: Severity::Warning, ..finding.clone() }
                .with_note(format!("ptxas {release} accepts it, so this is only a warning")),
            false => finding.clone(),
        };
        (is_same_release && errors.peek().is_some() && errors.all(can_be_overruled))
            .then(|| diagnostics.iter().map(lowered).collect())
    }

    /// Runs ptxas unless the findings so far hold an error, and adds its own.
    fn run_ptxas(
        &self,
        file: FileId,
        ptx: &Source,
        gpu: Gpu,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Assembly, Error> {
        let Settings { codegen, rules, limits, .. } = &self.settings;
        let Some(ptxas) = self.ptxas.as_ref().filter(|_| !diagnostics.iter().any(Diagnostic::is_error)) else {
            let named = rules.cuda.filter(|_| codegen.arch.is_some());
            if let Some((cuda, arch)) =
                named.and_then(|cuda| Some((cuda, cuda.arch_for(gpu).filter(|&arch| arch != gpu)?)))
            {
                let message =
                    format!("ptxas {cuda} no longer knows `{gpu}`, and can assemble this only for `{arch}` or later");
                diagnostics.push(dropped_gpu(Severity::Note, message, gpu));
            }
            return Ok(Assembly::default());
        };
        diagnostics.extend(
            rules.choice(format_args!("ptxas {} at {}", ptxas.release(), ptxas.path().display()), ptxas.origin()),
        );
        // Only as relocatable code does ptxas take what the runtime will supply.
        let relocatable = codegen.relocatable || !rules.externals.is_empty();
        let is_kept = codegen.emit == Emit::Cubin;
        let start = std::time::Instant::now();
        let job = Job { ptxas, file, ptx, gpu, flags: codegen.ptxas_flags(relocatable) };
        // The validator's findings may be about what only the whole shows, and so may an option of the user's.
        let is_plain = codegen.ptxas_arguments.is_empty() && diagnostics.iter().all(|each| !is_about(each, file));
        let by_parts =
            if is_plain && !is_kept { job.by_parts(&self.settings, relocatable, diagnostics)? } else { None };
        let mut assembly = by_parts.map_or_else(|| job.whole(*limits, is_kept), Ok)?;
        // Without a cubin there is no output to go on with.
        let allowed = if is_kept { Allowed::default() } else { rules.lowered };
        diagnostics.extend(assembly.diagnostics.drain(..).map(|finding| allowed.apply(finding)));
        diagnostics.extend(rules.time.then(|| timing::note(&[("ptxas", start.elapsed())])));
        Ok(assembly)
    }
}
