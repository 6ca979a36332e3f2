//! The last step of a job: the real ptxas, when there is one.

use super::{Driver, timing};
use crate::diagnostic::{Allowed, Diagnostic, FileId, Severity, Source};
use crate::error::Error;
use crate::ptx;
use crate::settings::{Emit, Settings};
use crate::target::Gpu;
use crate::toolchain::{Assembly, dropped_gpu};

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

    /// Runs ptxas unless the findings so far hold an error, and adds its own.
    pub(super) fn assemble(
        &self,
        ptx: (FileId, &Source),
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
        let (relocatable, is_kept) = (codegen.relocatable || !rules.externals.is_empty(), codegen.emit == Emit::Cubin);
        let start = std::time::Instant::now();
        let mut assembly = ptxas.assemble(
            ptx,
            gpu,
            &codegen.ptxas_flags(relocatable),
            is_kept,
            limits.allowance(ptx.1.bytes().len()),
        )?;
        // Without a cubin there is no output to go on with.
        let allowed = if is_kept { Allowed::default() } else { rules.lowered };
        diagnostics.extend(assembly.diagnostics.drain(..).map(|finding| allowed.apply(finding)));
        diagnostics.extend(rules.time.then(|| timing::note(&[("ptxas", start.elapsed())])));
        Ok(assembly)
    }
}
