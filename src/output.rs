//! Writing a result so that a failure or an interrupt leaves the old file as it was.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::os::hold_interrupts;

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
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let _guard = hold_interrupts();
    let mut file = tempfile::Builder::new()
        .prefix(".ptxgen-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        // tempfile's own error names the temporary file, of which the user knows nothing.
        .map_err(|error| io::Error::from(error.kind()))?;
    // Without this, ext4 has the rename wait until the new file has its place on the disk.
    let _ = rustix::fs::fallocate(file.as_file(), rustix::fs::FallocateFlags::empty(), 0, bytes.len() as u64);
    file.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = existing {
        file.as_file().set_permissions(permissions)?;
    }
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Where a chain of links ends, whether or not a file is there yet. The caller has ruled out a loop.
fn link_target(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}
