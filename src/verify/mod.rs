//! Runs the IR of a kernel as it was read, and its PTX, on the same launches, and finds where they differ.
//!
//! ```text
//! module -> export: a program, as plain data -> interpret, as a guest of the executor -+-> compare
//!                    search: generates launches -> the PTX, in the executor -----------+
//! ```
//!
//! The interpreter shares the scheduler and the memory with the executor, and nothing with the compiler. It tracks
//! which bits of each value the IR leaves open, so that those never count as a difference. Only `export` needs LLVM,
//! and only `export` reads the names of opcodes and intrinsics: the interpreter matches on the enums of `program`.

mod compare;
mod evaluate;
#[cfg(feature = "llvm")]
mod export;
mod float;
mod generate;
mod inputs;
mod integer;
mod interpret;
mod memory;
mod operands;
mod program;
mod scalar;
mod search;
mod shadow;
mod stop;
mod trial;

pub(crate) use compare::{Difference, Mismatch, Obstacle, Place};
#[cfg(feature = "llvm")]
pub(crate) use export::{Environment, export};
pub(crate) use program::Program;
pub(crate) use search::{Counterexample, Summary, search};
pub(crate) use trial::{KernelPair, OwnedArgument, Trial};
