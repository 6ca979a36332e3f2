//! Attributes and metadata, as what they promise.

use rustc_hash::FxHashMap;

use crate::llvm::{self, Function, TypeKind, Value};
use crate::target::space;
use crate::verify::program::{AccessTags, AliasScope, Permissions, Program, Promises, Restriction, WrappingRange};

/// Those of a value, or of one argument if it is a call.
pub(super) fn promises(value: Value<'_>, argument: Option<usize>) -> Option<Box<Promises>> {
    let attributes = value.value_attributes(argument);
    let promises = Promises {
        is_noundef: attributes.is_noundef,
        is_nonnull: attributes.is_nonnull,
        excluded_classes: attributes.excluded_classes,
        ranges: value.ranges(argument).into_iter().map(|[low, high]| WrappingRange { low, high }).collect(),
        alignment: Some(attributes.alignment).filter(|&alignment| alignment > 1),
        dereferenceable: attributes.dereferenceable,
        dereferenceable_or_null: attributes.dereferenceable_or_null,
    };
    (promises != Promises::default()).then(|| promises.into())
}

/// Those of `noalias`, `readonly` and its like on each parameter, and that of `memory`.
pub(super) fn restrictions(function: Function<'_>) -> Vec<Restriction> {
    let is_pointer = |(index, value): &(usize, Value<'_>)| {
        matches!(value.ty().kind(), TypeKind::Pointer(_)) && function.attributes().byval_type(*index).is_none()
    };
    let pointers = || function.parameters().enumerate().filter(is_pointer);
    let of_parameter = |(index, value): (usize, Value<'_>)| {
        let attributes = value.value_attributes(None);
        let mut through_parameters = Permissions::empty();
        through_parameters.set(Permissions::READ, attributes.may_read);
        through_parameters.set(Permissions::WRITE, attributes.may_write);
        let is_noalias = attributes.is_noalias;
        Restriction { parameters: vec![index], through_parameters, otherwise: Permissions::all(), is_noalias }
    };
    let effects = function.memory_effects() as u8;
    let otherwise = Permissions::from_bits_truncate(effects >> 2);
    let of_function = Restriction {
        parameters: pointers().map(|(index, _)| index).collect(),
        through_parameters: Permissions::from_bits_truncate(effects) | otherwise,
        otherwise,
        is_noalias: false,
    };
    // Only a caller can rely on `memory`, and a kernel has none.
    let all = pointers().map(of_parameter).chain((!function.is_kernel()).then_some(of_function));
    all.filter(|each| each.is_noalias || !(each.through_parameters & each.otherwise).is_all()).collect()
}

/// The distinct metadata of a program's accesses.
#[derive(Default)]
pub(super) struct Tags<'m> {
    indices: FxHashMap<AccessTags, u32>,
    type_indices: FxHashMap<usize, u32>,
    /// An access with each `!tbaa`.
    typed: Vec<llvm::Instruction<'m>>,
}

impl<'m> Tags<'m> {
    /// The index of an access's metadata, if it has any.
    pub(super) fn add(&mut self, access: llvm::Instruction<'m>) -> Option<u32> {
        let type_tag = access.type_tag().map(|tag| {
            *self.type_indices.entry(tag).or_insert_with(|| {
                self.typed.push(access);
                self.typed.len() as u32 - 1
            })
        });
        let scopes = |list: Vec<llvm::AliasScope>| {
            list.into_iter().map(|llvm::AliasScope { scope, domain }| AliasScope { scope, domain }).collect()
        };
        let spaces = [space::GLOBAL, space::SHARED, space::LOCAL];
        let tags = AccessTags {
            type_tag,
            scopes: scopes(access.alias_scopes()),
            noalias: scopes(access.noalias_scopes()),
            is_invariant: access.is_invariant(),
            excluded_spaces: spaces.into_iter().filter(|&space| access.excludes_space(space)).collect(),
        };
        let next = self.indices.len() as u32;
        (tags != AccessTags::default()).then(|| *self.indices.entry(tags).or_insert(next))
    }

    pub(super) fn finish(self, program: &mut Program) {
        let disjoint_from = |&one: &llvm::Instruction<'m>| {
            let others = (0..).zip(&self.typed).filter(|&(_, &other)| one.has_type_disjoint_from(other));
            others.map(|(index, _)| index).collect()
        };
        program.disjoint_types = self.typed.iter().map(disjoint_from).collect();
        program.access_tags = vec![AccessTags::default(); self.indices.len()];
        for (tags, index) in self.indices {
            program.access_tags[index as usize] = tags;
        }
    }
}
