//! A launch that `ptxgen exec --record` has kept, with its code and all the memory that it can reach.

mod file;

use std::path::Path;
use std::sync::Arc;

use ptxgen_dropin::image::Unit;
use ptxgen_dropin::journal::Shape;
use ptxgen_dropin::service::IrModule;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::files::Input;
use crate::launch::{Argument, Launch, Recorded};
use crate::settings::{Options, as_libnvvm};
use crate::target::Gpu;

/// What ptxgen has compiled a text of PTX from, in the place of libNVVM.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Compilation {
    pub(crate) modules: Vec<IrModule>,
    /// As `nvvmCompileProgram` has got them.
    pub(crate) options: Vec<String>,
}

/// One launch of a real program, which [`run`](crate::run) and [`verify`](crate::verify) can repeat.
///
/// Its arguments are the bytes of each parameter, and then its buffers, as extra buffers at the addresses that they had.
#[derive(Clone)]
pub struct Recording {
    pub(crate) kernel: String,
    pub(crate) gpu: Gpu,
    pub(crate) test: Option<String>,
    pub(crate) shape: Shape,
    pub(crate) parameters: Vec<Vec<u8>>,
    /// One for each buffer of `recorded`.
    pub(crate) contents: Vec<Vec<u8>>,
    pub(crate) recorded: Arc<Recorded>,
    pub(crate) units: Vec<Unit>,
    /// With the number of the unit that it has given, which has the kernel.
    pub(crate) compilation: Option<(usize, Compilation)>,
}

impl Recording {
    /// Whether a file is one, by its extension `.launch`.
    pub fn is_named(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(file::EXTENSION))
    }

    /// Reads a file of any release.
    pub fn read(path: &Path) -> Result<Self, Error> {
        file::read(path).map_err(|source| Error::Read { path: path.to_owned(), source })
    }

    /// Writes it into a folder, under a name that its kernel and its contents decide.
    pub(crate) fn write(&self, folder: &Path, readable_name: &str) -> Result<(), Error> {
        let bytes = file::to_bytes(self).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
        let plain = readable_name.split(|each: char| !each.is_ascii_alphanumeric() && each != '_');
        let stem: String =
            plain.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(".").chars().take(100).collect();
        let hash = blake3::hash(&bytes).to_hex();
        crate::files::write_atomically(folder.join(format!("{stem}-{}.{}", &hash[..12], file::EXTENSION)), &bytes)
    }

    /// The kernel and the shape, with the places of the buffers.
    pub fn launch(&self) -> Launch {
        let Shape { grid, block, cluster, shared } = self.shape;
        Launch {
            kernel: Some(self.kernel.clone()),
            grid: Some(grid),
            block: Some(block),
            cluster,
            shared,
            extra_buffers: self.contents.len(),
            recorded: Some(self.recorded.clone()),
            ..Launch::default()
        }
    }

    /// Those that go with [`Self::launch`]. A run changes the buffers.
    pub fn arguments(&mut self) -> Vec<Argument<'_>> {
        let values = self.parameters.iter().cloned().map(Argument::Value);
        values.chain(self.contents.iter_mut().map(|bytes| Argument::Buffer(bytes))).collect()
    }

    /// The GPU that the program has seen.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    fn member(&self, name: &str) -> String {
        format!("{}({name})", self.recorded.path.display())
    }

    fn ptx_input(&self, number: usize) -> Input {
        Input { name: self.member(&file::ptx_name(number)), bytes: self.units[number].ptx.clone().into() }
    }

    /// The PTX that has run.
    pub fn ptx(&self) -> Vec<Input> {
        (0..self.units.len()).map(|number| self.ptx_input(number)).collect()
    }

    /// Whether ptxgen has compiled the kernel, so that there is IR to verify it against.
    pub fn has_ir(&self) -> bool {
        self.compilation.is_some()
    }

    /// The IR of the kernel with the PTX that was linked to it, and `options` as the frontend has asked for them.
    pub fn ir(&self, options: &Options) -> Result<(Vec<Input>, Options), Error> {
        let Some((own, compilation)) = &self.compilation else {
            let problem =
                format!("`{}` holds no IR, since its frontend has made the PTX itself", self.recorded.path.display());
            return Err(Error::usage(problem).with_help("name the IR of the kernel beside it"));
        };
        let ir = compilation.modules.iter().enumerate().map(|(number, module)| Input {
            name: self.member(&file::ir_name(number, &module.bytes)),
            bytes: module.bytes.to_vec(),
        });
        let others = (0..self.units.len()).filter(|number| number != own).map(|number| self.ptx_input(number));
        Ok((ir.chain(others).collect(), as_libnvvm(&compilation.options, options)?))
    }
}

impl std::fmt::Debug for Recording {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recording").field("kernel", &self.kernel).field("shape", &self.shape).finish_non_exhaustive()
    }
}
