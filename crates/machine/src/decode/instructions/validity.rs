//! `.mbarrier::report::validity`: a copy tells its mbarrier when it meets a pattern that stands for missing data.

use ptxgen_ptx::Modifier;

use crate::decode::Decoder;
use crate::exec::{Executor, Fallible, Words};
use crate::memory::Space;

#[derive(Clone, Copy)]
pub(super) enum Sentinel {
    /// The negative zero of so many bits. One element of each 16 bytes is looked at, which is the first here.
    NegativeZero(u32),
    /// A byte with all bits set, anywhere.
    AllOnes,
}

/// What one copy looks for, and where it reports it.
#[derive(Clone, Copy)]
pub(super) struct ValidityCheck {
    pub(super) sentinel: Sentinel,
    pub(super) space: Space,
    pub(super) mbarrier: u64,
}

impl ValidityCheck {
    /// For the first bytes of a chunk of the source.
    pub(super) fn inspect(self, executor: &mut Executor<'_>, lane: usize, words: &Words, bytes: u32) -> Fallible {
        let chunk = words.chunk();
        let is_met = match self.sentinel {
            Sentinel::NegativeZero(bits) => bytes > 0 && chunk % (1 << bits) == 1 << (bits - 1),
            Sentinel::AllOnes => chunk.to_le_bytes()[..bytes as usize].contains(&u8::MAX),
        };
        executor.report_at_mbarrier(lane, self.space, self.mbarrier, is_met)
    }
}

impl Decoder<'_> {
    pub(super) fn sentinel(&self) -> Option<Sentinel> {
        self.mnemonic.has(Modifier::ReportDisabled);
        self.mnemonic.find(|modifier| match modifier {
            Modifier::ReportZero32 => Some(Sentinel::NegativeZero(32)),
            Modifier::ReportZero16 => Some(Sentinel::NegativeZero(16)),
            Modifier::ReportZero8 => Some(Sentinel::NegativeZero(8)),
            Modifier::ReportZero4 => Some(Sentinel::NegativeZero(4)),
            Modifier::ReportAllOnes => Some(Sentinel::AllOnes),
            _ => None,
        })
    }
}
