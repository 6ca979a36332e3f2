//! From IR to validated PTX. [`stages`] has the steps in their order, and each other file is one step.
//!
//! A compilation takes a [`Request`] and reports [`Event`]s. It makes one attempt, and does not know where it runs.

#[cfg(feature = "llvm")]
mod context;
#[cfg(feature = "llvm")]
mod debug_info;
#[cfg(feature = "llvm")]
mod describe;
#[cfg(feature = "llvm")]
mod emit;
#[cfg(feature = "llvm")]
mod export;
#[cfg(feature = "llvm")]
mod libdevice;
#[cfg(feature = "llvm")]
mod link;
#[cfg(feature = "llvm")]
mod llvm_options;
#[cfg(feature = "llvm")]
mod load;
#[cfg(feature = "llvm")]
mod parallel;
#[cfg(feature = "llvm")]
mod parse;
#[cfg(feature = "llvm")]
mod probe;
mod protocol;
#[cfg(feature = "llvm")]
mod rules;
#[cfg(feature = "llvm")]
mod runtime;
#[cfg(feature = "llvm")]
mod stages;
#[cfg(feature = "llvm")]
mod target;
#[cfg(feature = "llvm")]
mod verify;

pub(crate) use protocol::{Event, Probe, Product, Request, Signature, Site, Stage, Stop, Target, Task};
#[cfg(feature = "llvm")]
pub(crate) use stages::run;
