//! What attributes and metadata promise of values and of accesses. A compiler may rely on all of it.

use ethnum::U256;
use serde::{Deserialize, Serialize};
use strum::EnumString;

/// For a parameter, an argument or a result.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Promises {
    pub(crate) is_noundef: bool,
    pub(crate) is_nonnull: bool,
    /// The classes of floats that it is not in, as for `llvm.is.fpclass`.
    pub(crate) excluded_classes: u32,
    /// It lies in one of these, if there are any.
    pub(crate) ranges: Vec<WrappingRange>,
    pub(crate) alignment: Option<u64>,
    /// How many bytes it points to at least, and the same unless it is null.
    pub(crate) dereferenceable: u64,
    pub(crate) dereferenceable_or_null: u64,
}

/// From `low` up to but not including `high`, as in `!range`. It wraps around if `high` is the smaller.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct WrappingRange {
    /// These two are words, lowest first.
    pub(crate) low: [u64; 4],
    pub(crate) high: [u64; 4],
}

fn number(words: [u64; 4]) -> U256 {
    words.into_iter().rfold(U256::ZERO, |number, word| number << 64 | U256::from(word))
}

impl WrappingRange {
    pub(crate) fn start(self) -> U256 {
        number(self.low)
    }

    /// It may have bits above the width of the range's type.
    pub(crate) fn length(self) -> U256 {
        number(self.high).wrapping_sub(self.start())
    }

    pub(crate) fn contains(self, number: U256) -> bool {
        number.wrapping_sub(self.start()) < self.length()
    }
}

/// An operand bundle of `llvm.assume` that can be false. It parses from its tag.
#[derive(Clone, Copy, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Assumption {
    /// A pointer, an alignment, and perhaps an offset.
    Align,
    Nonnull,
    Noundef,
    /// A pointer and a size.
    Dereferenceable,
    DereferenceableOrNull,
    /// Two pointers.
    SeparateStorage,
}

bitflags::bitflags! {
    /// What a function may do to some memory. These are the bits of `llvm::ModRefInfo`.
    #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Permissions: u8 {
        const READ = 1;
        const WRITE = 1 << 1;
    }
}

/// What holds for all accesses while a function runs, by whether they are based on some of its parameters.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Restriction {
    pub(crate) parameters: Vec<usize>,
    pub(crate) through_parameters: Permissions,
    /// This leaves out the function's own local variables.
    pub(crate) otherwise: Permissions,
    /// Whether no byte that is written is accessed in both ways.
    pub(crate) is_noalias: bool,
}

/// A scope of `!alias.scope` or `!noalias`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct AliasScope {
    pub(crate) scope: u64,
    pub(crate) domain: u64,
}

/// The metadata of an access.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct AccessTags {
    /// The index of its `!tbaa` in [`super::Program::disjoint_types`].
    pub(crate) type_tag: Option<u32>,
    pub(crate) scopes: Vec<AliasScope>,
    pub(crate) noalias: Vec<AliasScope>,
    pub(crate) is_invariant: bool,
    /// The address spaces that its `!noalias.addrspace` rules out.
    pub(crate) excluded_spaces: Vec<u32>,
}
