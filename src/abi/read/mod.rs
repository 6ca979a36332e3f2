//! Takes the facts from IR. This runs in the worker.

mod cuda;
mod device;
mod host;
mod launches;
mod memory;
mod openmp;
mod types;

pub(crate) use device::device;
pub(crate) use host::host;
