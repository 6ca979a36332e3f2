//! `--save`: buffers into files.

use std::path::{Path, PathBuf};

use ptxgen::{Error, check_outputs};

use super::argument::Given;
use super::buffer::Buffer;
use super::{npy, npz};
use crate::cli::print;

/// Each file, with the numbers of the arguments that go into it. Only an archive takes several.
pub(super) struct Saves(Vec<(PathBuf, Vec<usize>)>);

impl Saves {
    /// Refuses what cannot be saved, or would overwrite one of `kept`.
    pub(super) fn new(wanted: Vec<(usize, PathBuf)>, given: &[Given], kept: &[PathBuf]) -> Result<Self, Error> {
        let mut files: Vec<(PathBuf, Vec<usize>)> = Vec::new();
        for (number, path) in wanted {
            if given.get(number).and_then(Given::as_buffer).is_none() {
                let problem = format!("argument {number} is no buffer, so it cannot be saved");
                return Err(Error::Launch { problem, help: "`--save` counts all arguments, from 0".to_owned() });
            }
            match files
                .iter_mut()
                .find(|(other, numbers)| *other == path && npz::is_npz(other) && !numbers.contains(&number))
            {
                Some((_, numbers)) => numbers.push(number),
                None => files.push((path, vec![number])),
            }
        }
        check_outputs(&files.iter().map(|(path, _)| path.as_path()).collect::<Vec<_>>(), kept)?;
        Ok(Self(files))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn write(&self, given: &[Given]) -> Result<(), Error> {
        for (path, numbers) in &self.0 {
            let buffers: Vec<_> =
                numbers.iter().filter_map(|&number| Some((number, given[number].as_buffer()?))).collect();
            write_file(path, &buffers)?;
        }
        Ok(())
    }
}

fn write_file(path: &Path, buffers: &[(usize, &Buffer)]) -> Result<(), Error> {
    match buffers {
        [(_, buffer)] if npy::is_npy(path) => print::output(path, &npy::write(buffer)),
        [(_, buffer)] if !npz::is_npz(path) => print::output(path, &buffer.bytes),
        _ => {
            let archive = npz::write(buffers.iter().map(|&(number, buffer)| (number, npy::write(buffer))));
            print::output(path, &archive.map_err(|source| Error::Write { path: path.to_owned(), source })?)
        }
    }
}
