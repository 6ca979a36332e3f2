//! Writing a result so that a failure or an interrupt leaves the old file as it was.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::error::Error;
use crate::sys::{file, signal};

/// Writes a file whole or not at all. A symbolic link is followed, a file keeps its permissions,
/// and a device or pipe is written to directly.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<(), Error> {
    let path = path.as_ref();
    replace(path, bytes).map_err(|source| Error::Write { path: path.to_owned(), source })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => return fs::write(path, bytes),
        Ok(metadata) => Some(metadata.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let path = link_target(path);
    let _guard = signal::hold_interrupts();
    let file = file::temporary(folder_of(&path), ".ptxgen-", bytes)?;
    if let Some(permissions) = existing {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Keeps other runs from updating the file until the result is dropped. Writing replaces the file, so the lock is on
/// its folder.
pub(crate) fn lock_for_update(path: &Path) -> Result<impl Sized + use<>, Error> {
    file::lock(folder_of(&link_target(path))).map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// Refuses outputs that would overwrite an input, or each other. `-` is standard output.
pub fn check_outputs(outputs: &[&Path], inputs: &[PathBuf]) -> Result<(), Error> {
    let entry = |path: &Path| {
        let path = link_target(path);
        Some((file::identity(folder_of(&path))?, path.file_name()?.to_owned()))
    };
    let is_file = |path: &&&Path| **path != "-" && (path.is_file() || !path.exists());
    let mut entries = Vec::new();
    for &output in outputs.iter().filter(is_file) {
        let is_it = |input: &&PathBuf| file::identity(output).is_some_and(|own| file::identity(input) == Some(own));
        if let Some(input) = inputs.iter().find(is_it) {
            return Err(Error::usage(format!("the output would overwrite the input `{}`", input.display())));
        }
        if entry(output).is_some_and(|own| entries.contains(&own)) {
            return Err(Error::usage(format!("two outputs would be written to `{}`", output.display())));
        }
        entries.extend(entry(output));
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where a chain of links ends, whether or not a file is there yet.
fn link_target(path: &Path) -> PathBuf {
    /// A longer chain is a loop, which opening the file reports.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
