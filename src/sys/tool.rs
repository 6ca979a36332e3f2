//! Running another program, such as ptxas, so that neither it nor a child of its own outlives the run.

use std::io::{self, PipeWriter, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, setpgid, waitpid};

use super::file;
use super::process::{self, Allowance, End};

/// What came of one run.
pub(crate) struct Finished {
    pub(crate) end: End,
    /// Its standard error and its standard output.
    pub(crate) printed: String,
    pub(crate) output: Vec<u8>,
}

/// Standard input and output are files without names, so an interrupt leaves none behind.
pub(crate) fn run(mut command: Command, input: &[u8], allowance: Allowance) -> io::Result<Finished> {
    let group = Group::new()?;
    let (printed, printed_end) = io::pipe()?;
    let mut file = file::in_memory(b"")?;
    command.stdin(file::in_memory(input)?).stdout(file.try_clone()?).stderr(printed_end);
    command.process_group(group.leader.as_raw_pid());
    let mut child = process::spawn(command)?;
    let [printed] = child.watch([printed], allowance, || file.metadata().map_or(0, |file| file.len()))?;
    let printed = String::from_utf8_lossy(&printed).into_owned();
    let mut output = Vec::new();
    let end = child.end(&printed);
    drop(group);
    if end == End::Status(0) {
        file.rewind().and_then(|()| file.read_to_end(&mut output))?;
    }
    Ok(Finished { end, printed, output })
}

/// A process group that is killed when this is dropped. If the caller dies first, the pipe closes, and the group's
/// leader, which only waits for that, kills it.
struct Group {
    leader: Pid,
    _pipe: PipeWriter,
}

impl Group {
    fn new() -> io::Result<Self> {
        let (far_end, pipe) = io::pipe()?;
        // SAFETY: the copy makes only system calls, so it needs no lock that another thread may have held.
        let leader = unsafe {
            match libc::fork() {
                -1 => return Err(process::with_cause(io::Error::last_os_error())),
                0 => {
                    if libc::setpgid(0, 0) == 0
                        && libc::close(pipe.as_raw_fd()) == 0
                        && libc::dup2(far_end.as_raw_fd(), 0) == 0
                    {
                        libc::syscall(libc::SYS_close_range, 1, libc::c_uint::MAX, 0);
                        while libc::read(0, [0u8].as_mut_ptr().cast(), 1) == -1 {}
                        libc::kill(0, libc::SIGKILL);
                    }
                    libc::_exit(1)
                }
                pid => Pid::from_raw_unchecked(pid),
            }
        };
        // Whichever of the two processes comes first makes the group.
        let group = Self { leader, _pipe: pipe };
        Ok(setpgid(Some(leader), Some(leader)).map(|()| group)?)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.leader, Signal::KILL)
            .and_then(|()| waitpid(Some(self.leader), WaitOptions::empty()));
    }
}
