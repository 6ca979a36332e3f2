//! Compiles LLVM IR to NVIDIA PTX that ptxas accepts, or names the line at fault and the cure.
//! It needs neither a GPU nor the CUDA toolkit.
//!
//! [`compile`] and [`check`] take [`Input`]s and [`Options`], and give an [`Outcome`]: the output,
//! if there is any, and a [`Diagnostic`] for each finding. A fault in an input is never an `Err`;
//! an [`Error`] means that the options or the environment are at fault. [`run`] executes a kernel on the CPU.
//!
//! ```
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! ptxgen::serve_if_worker();
//!
//! let ir = "define ptx_kernel void @clear(ptr %out) {\n store i32 0, ptr %out\n ret void\n}";
//! let mut options = ptxgen::Options::default();
//! options.arch = Some("sm_80".parse()?);
//!
//! let outcome = ptxgen::compile([ptxgen::Input::new("clear.ll", ir)?], &options)?;
//! for finding in outcome.diagnostics() {
//!     eprintln!("{}", outcome.render(finding, false));
//! }
//! let ptx = outcome.output().ok_or("the module was rejected")?;
//! assert!(str::from_utf8(ptx)?.contains(".entry clear"));
//! # Ok(())
//! # }
//! ```
//!
//! LLVM runs only in a worker process, so its crashes cannot reach the caller. The library neither
//! prints nor ends the caller's process. A program with several threads calls
//! [`serve_if_worker`] first in `main`.

mod abi;
mod diagnostic;
mod dialect;
mod error;
mod gate;
mod history;
mod input;
mod layout;
mod lint;
mod llvm;
mod machine;
mod options;
mod origin;
mod os;
mod output;
mod pipeline;
mod process;
mod ptx;
mod report;
mod rewrite;
mod survey;
mod target;
mod toolchain;
mod worker;

pub use abi::Listing;
pub use diagnostic::{Diagnostic, Location, Rule, Severity, UnknownName};
pub use error::Error;
pub use input::Input;
pub use machine::{Argument, Launch};
pub use options::{Emit, Host, OptLevel, Options, PtxasChoice};
pub use output::write_atomically;
pub use pipeline::{Execution, Layouts, Outcome, Status, check, check_linked, compile, layouts, run, upgrade};
pub use target::{Cuda, Gpu, PtxVersion};
pub use toolchain::{Libdevice, Ptxas};

/// What the `ptxgen` program needs beyond the library. It is no part of the API, and changes without notice.
#[doc(hidden)]
pub mod program {
    pub use crate::gate::{Level, Request, Resource, Settings, Shard, run as gate};
    pub use crate::history::{Bisection, Entry, Reduced, Step, bisect, reduce};
    pub use crate::machine::Observer;
    pub use crate::os::hold_interrupts;
    pub use crate::pipeline::{room_for_buffers, run_observed};
    pub use crate::report::{FileReport, Format, Streams, Verdict, Writer};
}

/// Lets a program with several threads use this library. Call it first in `main`.
///
/// LLVM runs in a worker process. A program with one thread forks one and needs none of this. Any
/// other starts [`Options::worker`] if that is set, else itself if it has called this function,
/// else the `ptxgen` on `PATH`. In a process that was started so, this does the job and never returns.
pub fn serve_if_worker() {
    pipeline::serve_if_worker();
    history::serve_if_test();
}

/// The release of the LLVM that is built in, such as `22.1.8`.
pub fn llvm_version() -> String {
    llvm::version()
}
