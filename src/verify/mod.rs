//! Runs the IR of a kernel as it was read, and its PTX, on the same launches, and finds where they differ.
//!
//! ```text
//! module -> export: a program, as plain data -> interpret, as a guest of the executor -+-> compare
//!                    search: generates launches -> the PTX, in the executor -----------+
//! ```
//!
//! The interpreter shares the scheduler and the memory with the executor, and nothing with the compiler. It tracks
//! which bits of each value the IR leaves open, and a bound on the error of each float. Only `export` needs LLVM,
//! and only `export` reads the names of opcodes and intrinsics: the interpreter matches on the enums of `program`.

mod bound;
mod compare;
mod doubt;
mod evaluate;
#[cfg(feature = "llvm")]
mod export;
mod float;
mod generate;
mod inputs;
mod integer;
mod interpret;
mod judge;
mod memory;
mod operands;
mod outcome;
mod program;
mod scalar;
mod search;
mod shadow;
mod side;
mod stop;
mod transit;

pub(crate) use compare::interface;
#[cfg(feature = "llvm")]
pub(crate) use export::{Environment, export};
pub(crate) use outcome::{Circumstance, Difference, Mismatch, Obstacle, Place, Remedy};
pub(crate) use program::{Export, Program};
pub(crate) use search::{Counterexample, Share, Summary, Verdict, compare_recorded, search};
pub(crate) use side::{KernelPair, OwnedArgument, Trial};
