//! IR as text, without LLVM: its tokens, where its symbols are, how deep it nests, and the syntax of other LLVM releases.

mod annotations;
mod index;
pub(crate) mod lexer;
mod locator;
mod nesting;
pub(crate) mod upgrade;

pub(crate) use annotations::check_annotations;
pub(crate) use index::Index;
pub(crate) use locator::Locator;
pub(crate) use nesting::check_nesting;
