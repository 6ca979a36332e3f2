//! What a module shows to its host, and whether the host sees it the same way.
//!
//! `read` runs in the worker, and takes [`facts`] from IR. The rest works on those and on the PTX: [`Interface`] has
//! the layouts, and [`judge`] compares them with a host.

pub(crate) mod facts;
mod interface;
mod judge;
#[cfg(feature = "llvm")]
pub(crate) mod read;
mod table;

pub(crate) use interface::Interface;
pub use interface::Listing;
pub(crate) use judge::{Sides, judge, unpaired};
