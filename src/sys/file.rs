//! Files, pipes and the standard streams.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FallocateFlags, FlockOperation, MemfdFlags, fallocate, flock, memfd_create};
use rustix::process::{Resource, getrlimit};
use rustix::stdio::{dup2_stderr, dup2_stdout};
use tempfile::NamedTempFile;

/// The paths by which a program opens its own standard input and output anew.
pub(crate) const OWN_INPUT: &str = "/proc/self/fd/0";
pub(crate) const OWN_OUTPUT: &str = "/proc/self/fd/1";

pub(super) const TOO_LARGE: &str = "a file would be larger than `ulimit -f` allows";

/// Writing past that limit would end the process by a signal.
fn check_size(bytes: &[u8]) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(most) if bytes.len() as u64 > most => Err(io::Error::new(io::ErrorKind::FileTooLarge, TOO_LARGE)),
        _ => Ok(()),
    }
}

/// A file in memory that holds `bytes` and is at its start. It has no name, so nothing can leave it behind.
pub(crate) fn in_memory(bytes: &[u8]) -> io::Result<File> {
    check_size(bytes)?;
    let file = File::from(memfd_create("ptxgen", MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(file)
}

/// A file that holds `bytes`, with the permissions of any new file. Its name is `prefix` and some random letters.
pub(crate) fn temporary(folder: &Path, prefix: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
    check_size(bytes)?;
    let file = tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    // tempfile's own error names the temporary file, of which the user knows nothing.
    let mut file = file.map_err(|error| io::Error::from(error.kind()))?;
    // Without this, ext4 has a rename wait until the new file has its place on the disk.
    let _ = fallocate(file.as_file(), FallocateFlags::empty(), 0, bytes.len() as u64);
    file.as_file_mut().write_all(bytes).map(|()| file)
}

/// Waits until no other process has locked the folder, and keeps them out until the result is dropped.
pub(crate) fn lock(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    rustix::io::retry_on_intr(|| flock(&folder, FlockOperation::LockExclusive))?;
    Ok(folder)
}

/// What all names of one file or folder share.
pub(crate) fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Numbers that change whenever the file does, whatever is done to its time of modification. There are none while it is
/// so new that another change could fall into the same tick of the file system's clock.
pub(crate) fn stamp(path: &Path) -> Option<[u64; 5]> {
    let file = path.metadata().ok()?;
    let now = std::time::UNIX_EPOCH.elapsed().ok()?.as_secs();
    let changed = u64::try_from(file.ctime()).ok().filter(|&changed| changed != 0 && changed + 2 < now)?;
    Some([file.dev(), file.ino(), file.len(), changed, file.ctime_nsec() as u64])
}

/// Part of a command-line argument, from [`OsStr::as_encoded_bytes`], as a path.
pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether standard output is a regular file that standard error does not go to. A file that gets both is a log.
pub fn output_is_own_file() -> bool {
    let [output, errors] = [io::stdout().as_fd(), io::stderr().as_fd()].map(|stream| {
        let file = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        file.is_file().then(|| (file.dev(), file.ino()))
    });
    output.is_some() && output != errors
}

/// Takes standard output for the caller's own use. What is printed there from now on goes to standard error.
pub(crate) fn take_output() -> io::Result<PipeWriter> {
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    dup2_stdout(io::stderr())?;
    Ok(output.into())
}

/// Sends all that the process prints from now on into a pipe, or nowhere.
pub(crate) fn print_to(pipe: Option<PipeWriter>) -> io::Result<()> {
    let target = match pipe {
        Some(pipe) => std::os::fd::OwnedFd::from(pipe),
        None => File::options().write(true).open("/dev/null")?.into(),
    };
    Ok(dup2_stdout(&target).and(dup2_stderr(&target))?)
}

/// Waits until a pipe has data or has been closed, and says of each whether it has.
pub(crate) fn readable<'p>(
    pipes: impl Iterator<Item = &'p PipeReader>,
    most: Option<Duration>,
) -> io::Result<Vec<bool>> {
    let mut pipes: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    let most = most.and_then(|most| Timespec::try_from(most).ok());
    rustix::io::retry_on_intr(|| poll(&mut pipes, most.as_ref()))?;
    Ok(pipes.iter().map(|pipe| !pipe.revents().is_empty()).collect())
}

/// A new folder that only its owner can enter.
pub(crate) fn private_folder(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix(prefix).permissions(owner_only).tempdir_in(parent)
}

pub(crate) fn symbolic_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}
