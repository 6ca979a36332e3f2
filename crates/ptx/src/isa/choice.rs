//! The modifiers that can fill a slot, and the names by which operands refer to them.

use super::data_type::DataType;
use crate::keywords::Space;
use crate::requirement::Requirement;

/// A capital letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SlotName(pub(super) u8);

#[derive(Debug)]
pub(crate) struct Choice {
    pub(crate) word: &'static str,
    pub(crate) number: u32,
    pub(crate) ty: Option<DataType>,
    pub(crate) space: Option<Space>,
    pub(crate) requirement: Option<&'static Requirement>,
}

/// What a mnemonic has in each slot that has a name.
#[derive(Clone, Default)]
pub(crate) struct Named(pub(super) [Option<&'static Choice>; 26]);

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
    pub(crate) fn get(&self, SlotName(name): SlotName) -> Option<&'static Choice> {
        self.0[usize::from(name)]
    }
}
