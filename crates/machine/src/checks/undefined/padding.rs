//! Telling the padding of a struct, which is copied along with its fields, from garbage in a result.
//!
//! PTX has no structs, so this goes by where the bytes lie. Nothing that has been computed with is padding.

use crate::exec::MemoryAccess;
use crate::memory::{Allocation, Undefined};

/// The widest field whose alignment makes a hole.
const WIDEST_FIELD: u64 = 8;

/// Whether a word of a store follows a field within one element, or fills up a vector from a register that LLVM has left
/// undefined. `words` has those up to it.
pub(super) fn follows_a_field(event: &MemoryAccess<'_>, words: &[Undefined], index: usize) -> bool {
    let starts_defined = |index: usize| words[index].bits & 0xff == 0;
    let origin = words[index].origin;
    let first_of_element = if event.usage.has_wide_elements { index & !1 } else { index };
    origin.may_be_padding() && (starts_defined(first_of_element) || (origin.is_register() && starts_defined(0)))
}

/// Whether the undefined bytes of a word lie between a field and the next multiple of the size of a wider one, which is
/// just before or after them. `element_bytes` gives the size of the elements of the last store to an address.
pub(super) fn is_hole(allocation: &Allocation, word: usize, element_bytes: impl Fn(u64) -> Option<u64>) -> bool {
    let undefined = allocation.undefined(word);
    let is_undefined = |offset: u64| allocation.undefined(offset as usize / 4).bits >> (offset % 4 * 8) & 0xff != 0;
    let has_elements_of = |offset: Option<u64>, bytes: u64| {
        offset.and_then(|offset| element_bytes(allocation.base() + offset)).is_some_and(|stored| stored >= bytes)
    };
    let is_in_hole = |offset: u64| {
        (1..=WIDEST_FIELD.ilog2()).map(|power| 1 << power).any(|field: u64| {
            let start = offset / field * field;
            let is_beside_field =
                has_elements_of(Some(start + field), field) || has_elements_of(start.checked_sub(field), field);
            !is_undefined(start) && (offset..start + field).all(is_undefined) && is_beside_field
        })
    };
    undefined.origin.may_be_padding()
        && (4 * word as u64..4 * word as u64 + 4).filter(|&at| is_undefined(at)).all(is_in_hole)
}
