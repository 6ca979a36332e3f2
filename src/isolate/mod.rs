//! Where a job runs, so that the caller survives whatever LLVM does. The job itself cannot tell.
//!
//! - A [`worker`] is a process for one job. The caller's [`Isolation`](crate::settings::Isolation) says whether it is
//!   forked or spawned.
//! - A [`pool`] runs many jobs on all cores.

pub(crate) mod pool;
mod runner;
pub(crate) mod worker;
