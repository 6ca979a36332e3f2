//! What the libraries ask of the `ptxgen` program, so that no LLVM enters the command's own process.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf;

use crate::image::Image;
use crate::journal::{self, Event};
use crate::session::{Session, encode};

/// After this many, a lasting service makes way for a new one, so that what LLVM leaks does not add up.
const MOST_REQUESTS: usize = 256;

/// How the program is to serve. Its first argument says so, and the folder of the session follows that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// One request, with LLVM in a worker.
    Once,
    /// It starts a lasting service and ends, so that the command has no child that it does not know of.
    Detaching,
    /// Requests until its input ends, with LLVM in its own process, which halves the time of a small module.
    Lasting,
}

impl Manner {
    pub const ALL: [Self; 3] = [Self::Once, Self::Detaching, Self::Lasting];

    pub fn argument(self) -> &'static str {
        match self {
            Self::Once => "--ptxgen-service=once",
            Self::Detaching => "--ptxgen-service=detaching",
            Self::Lasting => "--ptxgen-service=lasting",
        }
    }
}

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

/// The pipes of a program that serves.
struct Service {
    /// The process that has started it. A forked child must not use it too.
    owner: u32,
    requests: ChildStdin,
    replies: ChildStdout,
    served: usize,
    /// Unless it has been waited for.
    process: Option<Child>,
}

impl Service {
    fn start(session: &Session, manner: Manner) -> io::Result<Self> {
        let mut command = Command::new(&session.settings.program);
        command.arg(manner.argument()).arg(session.folder()).env_remove("LD_PRELOAD");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (requests, replies) = process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut service = Self { owner: std::process::id(), requests, replies, served: 0, process: Some(process) };
        if manner == Manner::Detaching {
            service.wait();
        }
        Ok(service)
    }

    /// A program that ignores `SIGCHLD` leaves no status to wait for.
    fn wait(&mut self) {
        let _ = self.process.take().map(|mut process| process.wait());
    }

    fn exchange(&mut self, request: &Request) -> io::Result<Reply> {
        self.served += 1;
        send(&mut self.requests, request)?;
        receive(&mut self.replies)
    }
}

/// Has the program answer a request. One that dies or is slow over it is asked again, with LLVM in a worker.
pub fn call(request: &Request) -> Reply {
    let Some(session) = Session::current() else { return Reply::Failed("there is no `ptxgen exec`".to_owned()) };
    let start = Instant::now();
    let reply = call_lasting(session, request).or_else(|_| {
        let mut service = Service::start(session, Manner::Once)?;
        let reply = service.exchange(request);
        service.wait();
        reply
    });
    journal::write(&Event::Compiled(start.elapsed()));
    reply.unwrap_or_else(|error| Reply::Failed(format!("{:?} has given no reply: {error}", session.settings.program)))
}

fn call_lasting(session: &Session, request: &Request) -> io::Result<Reply> {
    static IDLE: Mutex<Vec<Service>> = Mutex::new(Vec::new());
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    idle().retain(|service| service.owner == std::process::id());
    let waiting = idle().pop();
    let mut service = waiting.map_or_else(|| Service::start(session, Manner::Detaching), Ok)?;
    let reply = service.exchange(request)?;
    idle().extend((service.served < MOST_REQUESTS).then_some(service));
    Ok(reply)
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
