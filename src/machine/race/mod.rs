//! Finding data races: a record of the last accesses to each word, and clocks that say which of them a thread is
//! ordered after.
//!
//! Both are bounded, so that time and memory grow only in step with the launch. Whatever is forgotten for that
//! counts as ordered: a race may be missed, and none is made up.

mod clock;
mod shadow;

pub(super) use clock::{Clock, Time};
pub(super) use shadow::{Known, Layout, Record, Shadow};
