//! Where a job runs, so that whatever LLVM does there, the caller lives to tell. A job does not know which it is.
//!
//! - A [`worker`] is a process for one job.
//! - A [`pool`] has a process for each core, which does one job after another. Light ones get no worker of their own.

pub(crate) mod pool;
pub(crate) mod worker;
