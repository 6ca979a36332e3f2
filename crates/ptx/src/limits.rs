//! ptxgen's own bounds on PTX text. They keep time and stack small, and passing one is a finding.

/// How deep operands, initialisers and constant expressions may nest. Blocks have only the limit of ptxas.
pub(crate) const NESTING: u32 = 128;

/// The longest text, in bytes: offsets have 32 bits.
pub(crate) const TEXT_BYTES: usize = u32::MAX as usize - 1;
