//! Walking a module, and the way from a value back to its line.

mod origin;
mod reach;
mod survey;

pub(crate) use origin::{Origins, instruction_fact, positions};
pub(crate) use reach::Reach;
pub(crate) use survey::Survey;
