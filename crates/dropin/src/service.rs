//! What the libraries ask of the `ptxgen` program, so that no LLVM enters the command's own process.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf;

use crate::image::Image;
use crate::journal::{self, Event};
use crate::session::{Session, encode};

/// The first argument of a program that is to serve one request. The folder of the session follows it.
pub const ARGUMENT: &str = "--ptxgen-service";

/// A module of IR, as text or bitcode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IrModule {
    pub name: String,
    pub bytes: ByteBuf,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// As `nvvmCompileProgram`. It is answered with [`Reply::Ptx`].
    Compile { modules: Vec<IrModule>, lazy_modules: Vec<IrModule>, options: Vec<String> },
    /// Whether its texts are valid, alone and together. It is answered with [`Reply::Linked`].
    Link(Image),
    /// What the machine code of a kernel takes. It is answered with [`Reply::Usage`].
    Measure { ptx: String, is_linked: bool, kernel: String, most_registers: Option<u32> },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Reply {
    Ptx(String),
    Linked,
    Usage {
        registers: u64,
        local_bytes: u64,
    },
    /// With a log for the user.
    InvalidOption(String),
    NoLibdevice(String),
    Failed(String),
}

/// Starts the program, and waits for its reply.
pub fn call(request: &Request) -> Reply {
    let Some(session) = Session::current() else { return Reply::Failed("there is no `ptxgen exec`".to_owned()) };
    let start = Instant::now();
    let reply = exchange(session, request);
    journal::write(&Event::Compiled(start.elapsed()));
    reply.unwrap_or_else(|error| Reply::Failed(format!("{:?} has given no reply: {error}", session.settings.program)))
}

fn exchange(session: &Session, request: &Request) -> io::Result<Reply> {
    let mut command = Command::new(&session.settings.program);
    command.arg(ARGUMENT).arg(session.folder()).env_remove("LD_PRELOAD");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let sent = child.stdin.take().map_or(Ok(()), |pipe| send(pipe, request));
    let reply = sent.and_then(|()| receive(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?));
    // A program that ignores `SIGCHLD` leaves no status to wait for.
    let _ = child.wait();
    reply
}

/// A message starts with its size, since a process that another thread has forked may hold the pipe open.
pub fn send(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = encode(message);
    pipe.write_all(&(bytes.len() as u64).to_le_bytes())?;
    pipe.write_all(&bytes)?;
    pipe.flush()
}

pub fn receive<T: serde::de::DeserializeOwned>(mut pipe: impl Read) -> io::Result<T> {
    let mut size = [0; 8];
    pipe.read_exact(&mut size)?;
    let mut bytes = Vec::new();
    pipe.take(u64::from_le_bytes(size)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
