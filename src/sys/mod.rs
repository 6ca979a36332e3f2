//! All that ptxgen needs of Linux and that the standard library lacks. No other module names the operating system.

#![expect(unsafe_code, reason = "this module wraps the operating system")]

pub(crate) mod command;
pub(crate) mod file;
pub(crate) mod jobserver;
pub(crate) mod process;
pub(crate) mod signal;
pub(crate) mod tool;
