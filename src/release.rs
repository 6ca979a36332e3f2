//! The LLVM that is built in. The build script reads this file too.

/// Its major release. `docs/architecture.md` says what else to do when this changes.
pub const LLVM_RELEASE: u32 = 22;
