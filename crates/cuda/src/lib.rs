//! The library that `ptxgen exec` puts in the place of CUDA's driver. Its one GPU is a [`ptxgen_machine::Device`].
//!
//! ```text
//! api: the C functions -> driver: contexts, modules, memory, streams, graphs -> Device
//!                                 +-> findings, into the journal of the process
//! ```
//!
//! Work runs when it is queued, under one lock, unless a callback holds it up. Streams and events only decide what counts as ordered. A handle is a
//! number that is never given out again, so a stale or forged one is an error code. `unsafe` is in `host`, and in the
//! macro that exports a function.

mod api;
mod call;
mod code;
mod driver;
mod handle;
mod host;
