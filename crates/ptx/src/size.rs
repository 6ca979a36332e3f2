//! How much memory variables take. Sums saturate, so that an absurd size is merely too large.

use super::keywords::Keyword;
use super::tree::{Module, OperandKind, Shape, Variable};

impl Module<'_> {
    /// Of one element, with all its lanes.
    pub fn element_bytes(&self, variable: &Variable) -> u64 {
        let lanes = variable.vector.map_or(1, |(lanes, _)| lanes);
        variable.ty.map_or(1, |ty| u64::from(ty.bits().div_ceil(8))) * u64::from(lanes)
    }

    /// What is written, or else the size of an element.
    pub fn alignment(&self, variable: &Variable) -> u64 {
        // After `.ptr`, an alignment is that of what the parameter points to.
        let after_type = self[variable.pointer].iter().take_while(|directive| directive.keyword != Keyword::Ptr);
        let written = self[variable.attributes].iter().chain(after_type).filter(|each| each.keyword == Keyword::Align);
        let written = written.filter_map(|directive| self.integers(directive.operands).next()).last();
        written.unwrap_or_else(|| self.element_bytes(variable)).max(1)
    }

    /// Whether it is an array whose first size is missing or 0.
    pub fn is_unsized(&self, variable: &Variable) -> bool {
        self[variable.dimensions].first().is_some_and(|size| match size.kind {
            OperandKind::Constant(size) => size.integer() == Some(0),
            _ => true,
        })
    }

    /// An array without a size takes that of its initialiser, or else none.
    pub fn bytes(&self, variable: &Variable) -> u64 {
        let mut elements = u64::from(variable.count.unwrap_or(1));
        if self.is_unsized(variable) {
            elements = match self.outermost(variable.initialiser).next() {
                Some((_, whole, parts)) if matches!(whole.kind, OperandKind::Group { shape: Shape::Braces, .. }) => {
                    self.outermost(parts).count() as u64
                }
                _ => 0,
            };
        }
        let sizes = self.integers(variable.dimensions).filter(|&size| size > 0);
        sizes.fold(elements, u64::saturating_mul).saturating_mul(self.element_bytes(variable))
    }

    /// The end of the last, if each is put at the first aligned place after the one before.
    pub fn packed_bytes<'v>(&self, variables: impl IntoIterator<Item = &'v Variable>) -> u64 {
        variables.into_iter().fold(0, |end: u64, variable| {
            let start = end.checked_next_multiple_of(self.alignment(variable)).unwrap_or(u64::MAX);
            start.saturating_add(self.bytes(variable))
        })
    }
}
