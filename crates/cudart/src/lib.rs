//! The library that `ptxgen exec` puts in the place of CUDA's runtime: a thin layer on the documented driver API.
//!
//! It is preloaded into every process of a command, so it does nothing until it is called, and opens `libcuda.so.1`
//! only when it needs it. Streams, events, graphs, pools, libraries and kernels are the driver's handles. The
//! runtime's own state is small:
//!
//! - `registry` knows which kernel or variable of which fatbin a host address stands for;
//! - `context` holds the primary context of the one device;
//! - `last_error` holds what `cudaGetLastError` returns;
//! - `launch` holds the `<<<...>>>` of the launches whose arguments are being evaluated.
//!
//! The exports have the signatures of CUDA 13. Where CUDA 12 has another signature or result under the same name,
//! `src/exec/stubs/cudart12.c` defines that name and forwards to an export of another name. An export never calls
//! another export, because the dynamic linker could bind that call to the other release.

#[macro_use]
mod driver;
#[macro_use]
mod export;

mod array;
mod array_copy;
mod channel;
mod context;
mod copy;
mod device;
mod error;
mod graph;
mod graph_node;
mod kernel;
mod last_error;
mod launch;
mod library;
mod memory;
mod memset;
mod pitched;
mod properties;
mod registry;
mod stream;
mod texture;
mod types;
mod unimplemented;
