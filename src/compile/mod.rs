//! From IR to validated PTX. [`stages`] has the steps in their order, and each other file is one step.
//!
//! A compilation takes a [`Request`](crate::protocol::Request) and reports [`Event`](crate::protocol::Event)s.
//! It makes one attempt, and does not know where it runs.

mod context;
mod debug_info;
mod describe;
mod emit;
mod export;
mod libdevice;
mod link;
mod llvm_options;
mod load;
mod parallel;
mod parse;
mod probe;
mod rules;
mod runtime;
mod stages;
mod target;
mod verify;

pub(crate) use stages::run;
