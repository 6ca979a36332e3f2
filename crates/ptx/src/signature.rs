//! Where two declarations of one function differ.

use super::tree::{Extent, Function, Module, Variable};
use crate::diagnostic::text::count;

/// One of the two, with the module that it is in.
pub(super) type Side<'m> = (&'m Module<'m>, &'m Function);

/// A place in each, and what is there.
pub(super) type Difference = [(Extent, String); 2];

/// Such as "`.param .b8[16]`, aligned to 8".
pub(super) fn describe(module: &Module<'_>, variable: &Variable) -> String {
    format!("`{} {}` aligned to {}", variable.space.text(), module.type_text(variable), module.alignment(variable))
}

/// The first difference. `facts` gives what must be equal in a parameter.
pub(super) fn difference<T: PartialEq>(
    sides: [Side<'_>; 2],
    facts: impl Fn(&Module<'_>, &Variable) -> T,
) -> Option<Difference> {
    for noun in ["result", "parameter"] {
        let lists = sides
            .map(|(module, function)| &module[if noun == "result" { function.results } else { function.parameters }]);
        if lists[0].len() != lists[1].len() {
            return Some([0, 1].map(|side| (sides[side].1.name, count(lists[side].len(), noun))));
        }
        let of = |side: usize, index: usize| facts(sides[side].0, &lists[side][index]);
        if let Some(index) = (0..lists[0].len()).find(|&index| of(0, index) != of(1, index)) {
            return Some([0, 1].map(|side| {
                let variable = &lists[side][index];
                (variable.name, format!("{noun} {} as {}", index + 1, describe(sides[side].0, variable)))
            }));
        }
    }
    None
}

/// As ptxas compares them within one module.
pub(super) fn exact_difference(module: &Module<'_>, first: &Function, second: &Function) -> Option<Difference> {
    difference([(module, first), (module, second)], |module, variable| {
        (
            variable.space,
            variable.ty,
            variable.dimensions.is_empty(),
            module.bytes(variable),
            module.alignment(variable),
        )
    })
}
