//! The modifiers that can fill a slot, and the names by which operands refer to them.

use super::data_type::DataType;
use crate::ptx::keywords::Space;
use crate::ptx::requirement::Requirement;

/// A capital letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ptx) struct SlotName(pub(super) u8);

#[derive(Debug)]
pub(in crate::ptx) struct Choice {
    pub(in crate::ptx) word: &'static str,
    pub(in crate::ptx) number: u32,
    pub(in crate::ptx) ty: Option<DataType>,
    pub(in crate::ptx) space: Option<Space>,
    pub(in crate::ptx) requirement: Option<&'static Requirement>,
}

/// What a mnemonic has in each slot that has a name.
#[derive(Clone, Default)]
pub(in crate::ptx) struct Named(pub(super) [Option<&'static Choice>; 26]);

impl SlotName {
    pub(super) fn parse(text: &str) -> Option<Self> {
        match text.as_bytes() {
            [letter @ b'A'..=b'Z'] => Some(Self(letter - b'A')),
            _ => None,
        }
    }
}

impl Named {
    #[inline]
    pub(in crate::ptx) fn get(&self, SlotName(name): SlotName) -> Option<&'static Choice> {
        self.0[usize::from(name)]
    }
}
