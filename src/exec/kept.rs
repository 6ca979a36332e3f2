//! The launches that the drivers have kept: verifying them, and writing them for the user.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use ptxgen_dropin::image::Image;
use ptxgen_dropin::journal::{KernelName, NotKept};
use ptxgen_dropin::recording::{LAUNCHES_PER_KERNEL, Snapshot};
use ptxgen_dropin::session::{Folder, Key, Session};

use super::journals::Journals;
use super::service::Origin;
use super::wording;
use crate::diagnostic::{FileId, Source};
use crate::driver::{self, Verification};
use crate::error::Error;
use crate::launch::{Recorded, RecordedBuffer};
use crate::machine::Module;
use crate::recording::Recording;
use crate::settings::{Options, Settings};
use crate::thread;

/// What has come of one kernel under `--verify`.
pub(super) enum Verified {
    /// Its frontend has made the PTX itself.
    WithoutIr,
    NotKept(NotKept),
    Failed(Error),
    Compared {
        verification: Box<Verification>,
        tests: Vec<String>,
    },
}

fn unreadable(session: &Session) -> impl Fn(io::Error) -> Error {
    |source| Error::Read { path: session.folder().to_owned(), source }
}

/// The image of a kernel, and the number and the origin of its own text if ptxgen has compiled that.
fn code_of(session: &Session, kernel: &KernelName) -> Result<(Image, Option<(usize, Origin)>), Error> {
    let image: Image = session.get(Folder::Images, kernel.image).map_err(unreadable(session))?;
    let defines = |ptx: &str| {
        let module = Module::of_validated([(FileId::default(), &Source::new("", ptx))]);
        module.is_ok_and(|module| module.kernel(Some(&kernel.name)).is_ok())
    };
    let mut compiled =
        image.units.iter().enumerate().filter_map(|(number, unit)| Some((number, Origin::of(unit, session)?)));
    let own = compiled.find(|(number, _)| image.units.len() == 1 || defines(&image.units[*number].ptx));
    Ok((image, own))
}

fn recording(session: &Session, snapshot: Snapshot, image: &Image, origin: Option<&(usize, Origin)>) -> Recording {
    let Snapshot { kernel, test, shape, parameters, buffers, variables } = snapshot;
    let variables = variables.into_iter().map(|(name, bytes)| (name, bytes.into_vec())).collect();
    let mut recorded = Recorded { path: "<kernel>".into(), buffers: Vec::new(), variables };
    let mut contents = Vec::new();
    for buffer in buffers {
        recorded
            .buffers
            .push(RecordedBuffer { address: buffer.address, unwritten: buffer.unwritten.map(|bits| bits.into_vec()) });
        contents.push(buffer.bytes.into_vec());
    }
    Recording {
        kernel: kernel.name,
        gpu: session.settings.gpu,
        test,
        shape,
        parameters: parameters.into_iter().map(|bytes| bytes.into_vec()).collect(),
        contents,
        recorded: Arc::new(recorded),
        units: image.units.clone(),
        compilation: origin.map(|(number, origin)| (*number, origin.compilation.clone())),
    }
}

fn snapshots(session: &Session, kernel: &KernelName) -> impl Iterator<Item = Snapshot> {
    let key = Key::of(kernel);
    (0..LAUNCHES_PER_KERNEL)
        .filter_map(move |number| session.get(Folder::Launches, format_args!("{key}-{number}")).ok())
}

/// Returns how many launches it has written.
pub(super) fn record(session: &Session, journals: &Journals, folder: &Path) -> Result<usize, Error> {
    let mut count = 0;
    for kernel in &journals.kernels {
        let (image, origin) = code_of(session, kernel)?;
        for snapshot in snapshots(session, kernel) {
            recording(session, snapshot, &image, origin.as_ref()).write(folder, &wording::readable(&kernel.name))?;
            count += 1;
        }
    }
    Ok(count)
}

pub(super) fn verify(session: &Session, journals: &Journals, options: &Options) -> BTreeMap<KernelName, Verified> {
    let kernels = Vec::from_iter(&journals.kernels);
    let one_core = Options { jobs: 1.try_into().ok(), time_limit: None, ..options.clone() };
    let verify = |number: usize| {
        let kernel = kernels[number];
        let (image, Some(origin)) = code_of(session, kernel)? else { return Ok(Verified::WithoutIr) };
        let mut launches: Vec<_> =
            snapshots(session, kernel).map(|snapshot| recording(session, snapshot, &image, Some(&origin))).collect();
        let Some(first) = launches.first() else {
            return Ok(journals.not_kept.get(kernel).map_or(Verified::WithoutIr, |&reason| Verified::NotKept(reason)));
        };
        let (inputs, options) = first.ir(&origin.1.with_libdevice(&one_core))?;
        let tests = launches.iter().filter_map(|launch| launch.test.clone()).collect();
        let verification = driver::verify_recorded(inputs, &mut launches, &options)?;
        Ok(Verified::Compared { verification: verification.into(), tests })
    };
    let cores = Settings::new(options).limits.take_cores(kernels.len());
    let results =
        thread::on_cores(cores.count(), kernels.len(), |number| verify(number).unwrap_or_else(Verified::Failed));
    kernels.into_iter().cloned().zip(results).collect()
}
