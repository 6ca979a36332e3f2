//! Runs the IR of a kernel as it was read, and its PTX, on the same launches, and finds where they part.
//!
//! ```text
//! module -> export: a program, as plain data -> interpret, as a guest of the executor -+-> compare
//!                     search: makes up launches -> the PTX, in the executor ----------+
//! ```
//!
//! The interpreter shares the scheduler and the memory with the executor, and nothing with the compiler. It follows
//! which bits of each value the IR leaves open, so that those never count as a difference. Only `export` needs LLVM.

mod compare;
mod draw;
#[cfg(feature = "llvm")]
mod export;
mod float;
mod integer;
mod interpret;
mod memory;
mod program;
mod pure;
mod scalar;
mod search;
mod shadow;
mod stop;
mod trial;

pub(crate) use compare::{Difference, Finding, Place};
#[cfg(feature = "llvm")]
pub(crate) use export::{Environment, export};
pub(crate) use program::{GUEST_COMMENT, Program};
pub(crate) use search::{Summary, search};
pub(crate) use trial::{Bench, Given, Trial};
