//! The modules that kernels run in: the PTX with the stubs that the interpreter calls.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::diagnostic::{FileId, Source};
use crate::driver::Driver;
use crate::error::Error;
use crate::files::Input;
use crate::machine::{Kernel, Module};
use crate::protocol::Task;
use crate::ptx::spelling::spelling;
use crate::verify::{Export, Program};

/// A module with stubs, and the same as ptxas may fuse it.
pub(super) struct Linked {
    module: Module,
    fused: OnceLock<Module>,
}

/// The kernel of a program, which other compilers may not have renamed.
pub(super) fn kernel_of(module: &Module, program: &Program) -> Option<Kernel> {
    let names = [spelling(program.name()), String::from_utf8_lossy(program.name()).into_owned()];
    names.iter().find_map(|name| module.kernel(Some(name)).ok().filter(|kernel| kernel.name() == name))
}

impl Linked {
    fn new(module: Module) -> Arc<Self> {
        Arc::new(Self { module, fused: OnceLock::new() })
    }

    /// A kernel, and its fused form if that differs.
    pub(super) fn kernel(&self, program: &Program) -> Option<(Kernel, Option<Kernel>)> {
        let kernel = kernel_of(&self.module, program)?;
        let fused = kernel.may_be_fused().then(|| self.fused.get_or_init(|| self.module.fused()));
        Some((kernel, fused.and_then(|fused| kernel_of(fused, program))))
    }
}

impl Driver {
    /// For each program its module, or why there is none. The stubs get the number `file`.
    ///
    /// All kernels share one module, unless some stub does not compile. Then only the kernels that need it are lost.
    pub(super) fn link_stubs(
        &self,
        module: &Module,
        file: FileId,
        export: &Export,
        programs: &[&Program],
    ) -> Result<Vec<Result<Arc<Linked>, String>>, Error> {
        let mut known = FxHashMap::<Option<String>, Result<Arc<Linked>, String>>::default();
        let mut link = |programs: &[&Program]| -> Result<_, Error> {
            let text = export.harness.text(programs);
            if let Some(linked) = known.get(&text) {
                return Ok(linked.clone());
            }
            let linked = match &text {
                Some(text) => self
                    .compile_stubs(text)?
                    .and_then(|stubs| module.with_validated(file, &stubs).map_err(|error| error.to_string())),
                None => Ok(module.clone()),
            };
            Ok(known.entry(text).or_insert(linked.map(Linked::new)).clone())
        };
        match link(programs)? {
            Ok(shared) => Ok(vec![Ok(shared); programs.len()]),
            Err(_) => programs.iter().map(|&program| link(&[program])).collect(),
        }
    }

    /// Their PTX, or why there is none.
    fn compile_stubs(&self, ir: &str) -> Result<Result<Source, String>, Error> {
        let outcome = self.compile([Input::new("harness.ll", ir)?], &Task::Compile, None)?;
        let error =
            outcome.diagnostics.iter().find(|finding| finding.is_error()).map_or("", |finding| &finding.message);
        let text = outcome.output().map(|text| Source::new("harness.ptx", text));
        Ok(text.ok_or_else(|| format!("its intrinsics and inline assembly do not compile on their own: {error}")))
    }
}
