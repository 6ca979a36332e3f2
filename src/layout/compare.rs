//! Whether two sides put the same things in the same bytes.

use super::{Kind, Placed, TypeId};

/// No kernel parameter has this many. Beyond it, as in a large variable, only the sizes are compared.
const MOST_LEAVES: usize = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    /// An integer or an address.
    Integer,
    Float,
    /// An element of an array of `i8`, which is also how frontends spell padding.
    Filler,
    /// A union, of which the IR shows one member.
    Any,
}

/// A number or a pointer in a value.
#[derive(Clone, Debug)]
pub(crate) struct Leaf<'t> {
    /// Such as `.2[1].0`; empty for the value itself.
    pub(crate) path: String,
    pub(crate) type_name: &'t str,
    pub(crate) offset: u64,
    pub(crate) size: u64,
    class: Class,
}

/// Two values that differ.
pub(crate) struct Difference<'t> {
    pub(crate) leaves: [Vec<Leaf<'t>>; 2],
    /// Where each list first departs from the other. Both are at their ends if only the sizes differ.
    pub(crate) first: [usize; 2],
    pub(crate) type_names: [&'t str; 2],
    pub(crate) sizes: [u64; 2],
}

impl Leaf<'_> {
    fn matches(&self, other: &Self) -> bool {
        let is_same_kind = match (self.class, other.class) {
            (Class::Any, _) | (_, Class::Any) => true,
            (Class::Float, Class::Float) => self.type_name == other.type_name,
            // A host without 16-bit floats keeps their bits in an integer.
            (Class::Float, _) | (_, Class::Float) => self.size == 2,
            _ => true,
        };
        (self.offset, self.size) == (other.offset, other.size) && is_same_kind
    }

    /// Whether it may be padding that the other side, whose next leaf is `other`, leaves implicit.
    fn is_padding_before(&self, other: Option<&Self>) -> bool {
        self.class == Class::Filler && other.is_none_or(|other| other.offset > self.offset)
    }
}

impl<'t> Placed<'t> {
    /// In the order of memory, with at most `elements` of each array.
    fn leaves(&self, ty: TypeId, elements: u64) -> Vec<Leaf<'t>> {
        let mut found = Vec::new();
        self.collect(ty, 0, String::new(), elements, &mut found);
        found
    }

    fn collect(&self, ty: TypeId, offset: u64, path: String, elements: u64, found: &mut Vec<Leaf<'t>>) {
        let type_name = self.types.name(ty);
        let size = self.of(ty).stored;
        if size == 0 || found.len() >= MOST_LEAVES {
            return;
        }
        let mut each = |element: TypeId, length: u64| {
            let start = found.len();
            for index in 0..length.min(elements).min((MOST_LEAVES - start) as u64) {
                let place = offset.saturating_add(index.saturating_mul(self.of(element).size));
                self.collect(element, place, format!("{path}[{index}]"), elements, found);
            }
            if matches!(self.types.kind(element), Kind::Integer(8)) {
                found[start..].iter_mut().for_each(|leaf| leaf.class = Class::Filler);
            }
        };
        let class = match *self.types.kind(ty) {
            Kind::Array(element, length) => return each(element, length),
            Kind::Vector(lane, lanes) if self.bits(lane) == 8 * self.of(lane).size => return each(lane, lanes.into()),
            Kind::Struct { .. } if type_name.trim_start_matches(['%', '"']).starts_with("union.") => Class::Any,
            Kind::Struct { .. } => {
                for (index, (place, field)) in self.fields(ty).enumerate() {
                    self.collect(field, offset.saturating_add(place), format!("{path}.{index}"), elements, found);
                }
                return;
            }
            Kind::Float(_) => Class::Float,
            _ => Class::Integer,
        };
        found.push(Leaf { path, type_name, offset, size, class });
    }

    /// Whether the type is an array of bytes, and so says nothing of what it holds.
    pub(crate) fn is_bytes(&self, ty: TypeId) -> bool {
        matches!(*self.types.kind(ty), Kind::Array(element, _) if matches!(self.types.kind(element), Kind::Integer(8)))
    }

    /// How a type of this list differs when `other` places it.
    pub(crate) fn difference_under(&self, other: &Self, ty: TypeId) -> Option<Difference<'t>> {
        // Two elements show the stride of an array.
        let sides = [(self, ty), (other, ty)];
        let leaves = sides.map(|(placed, ty)| placed.leaves(ty, 2));
        let first = leaves[0].iter().zip(&leaves[1]).take_while(|(one, other)| one.matches(other)).count();
        Difference::unless_same(sides, leaves, [first; 2])
    }
}

impl<'t> Difference<'t> {
    /// Between two types, each as its own side declares it.
    pub(crate) fn between(sides: [(&Placed<'t>, TypeId); 2]) -> Option<Self> {
        let mut leaves = sides.map(|(placed, ty)| placed.leaves(ty, u64::MAX));
        if sides.iter().any(|(placed, ty)| placed.is_bytes(*ty)) || leaves.iter().any(|all| all.len() >= MOST_LEAVES) {
            leaves = [Vec::new(), Vec::new()];
        }
        let mut left = 0;
        let mut right = 0;
        loop {
            match (leaves[0].get(left), leaves[1].get(right)) {
                (Some(one), Some(other)) if one.matches(other) => {
                    left += 1;
                    right += 1;
                }
                (Some(one), other) if one.is_padding_before(other) => left += 1,
                (one, Some(other)) if other.is_padding_before(one) => right += 1,
                _ => return Self::unless_same(sides, leaves, [left, right]),
            }
        }
    }

    fn unless_same(sides: [(&Placed<'t>, TypeId); 2], leaves: [Vec<Leaf<'t>>; 2], first: [usize; 2]) -> Option<Self> {
        let sizes = sides.map(|(placed, ty)| placed.of(ty).size);
        let is_same = sizes[0] == sizes[1] && first == [leaves[0].len(), leaves[1].len()];
        (!is_same).then(|| Self { leaves, first, type_names: sides.map(|(placed, ty)| placed.types.name(ty)), sizes })
    }
}
