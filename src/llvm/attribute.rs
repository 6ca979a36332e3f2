//! The attributes of functions and calls, and of their parameters.

use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMAttributeRef;

use super::{Function, Instruction, Type, Value, ffi};

#[derive(Clone, Copy)]
pub(crate) enum AttributeIndex {
    Whole,
    Result,
    Parameter(usize),
}

impl AttributeIndex {
    fn index(self) -> u32 {
        match self {
            Self::Whole => LLVMAttributeFunctionIndex,
            Self::Result => 0,
            Self::Parameter(index) => index as u32 + 1,
        }
    }
}

/// A function or a call.
#[derive(Clone, Copy)]
pub(crate) struct Attributed<'m> {
    value: Value<'m>,
    is_call: bool,
}

fn kind(name: &str) -> u32 {
    // SAFETY: the name comes with its length.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert!(kind != 0, "LLVM has this attribute");
    kind
}

impl<'m> Instruction<'m> {
    pub(crate) fn attributes(self) -> Attributed<'m> {
        assert!(self.is_call(), "only a call has attributes");
        Attributed { value: *self, is_call: true }
    }
}

impl<'m> Attributed<'m> {
    fn get(self, place: AttributeIndex, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_call { LLVMGetCallSiteEnumAttribute } else { LLVMGetEnumAttributeAtIndex };
        // SAFETY: the accessor is that of the value's class, and any index may be asked for.
        Some(unsafe { get(self.value.raw(), place.index(), kind(name)) }).filter(|attribute| !attribute.is_null())
    }

    pub(crate) fn has(self, place: AttributeIndex, name: &str) -> bool {
        self.get(place, name).is_some()
    }

    pub(crate) fn remove(self, place: AttributeIndex, name: &str) {
        let remove = if self.is_call { LLVMRemoveCallSiteEnumAttribute } else { LLVMRemoveEnumAttributeAtIndex };
        // SAFETY: as in `get`.
        unsafe { remove(self.value.raw(), place.index(), kind(name)) }
    }

    /// The type that a `byval` parameter passes.
    pub(crate) fn byval_type(self, parameter: usize) -> Option<Type<'m>> {
        // SAFETY: `byval` holds a type.
        self.get(AttributeIndex::Parameter(parameter), "byval")
            .map(|each| unsafe { Type::new(LLVMGetTypeAttributeValue(each)) })
    }

    pub(crate) fn alignment(self, parameter: usize) -> Option<u64> {
        // SAFETY: `align` holds a number.
        self.get(AttributeIndex::Parameter(parameter), "align").map(|each| unsafe { LLVMGetEnumAttributeValue(each) })
    }

    pub(crate) fn dereferenceable(self, parameter: usize) -> Option<u64> {
        // SAFETY: `dereferenceable` holds a number.
        self.get(AttributeIndex::Parameter(parameter), "dereferenceable")
            .map(|each| unsafe { LLVMGetEnumAttributeValue(each) })
    }

    /// The alignment that is stated for the `.param` that carries a value.
    pub(crate) fn passed_alignment(self, place: AttributeIndex) -> Option<u64> {
        // SAFETY: `alignstack` holds a number.
        self.get(place, "alignstack").map(|each| unsafe { LLVMGetEnumAttributeValue(each) })
    }

    /// Sets the alignment of the `.param` that carries a value.
    pub(crate) fn set_passed_alignment(self, place: AttributeIndex, alignment: u64) {
        assert!(alignment.is_power_of_two(), "an alignment is a power of two");
        let add = if self.is_call { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        // SAFETY: as in `get`; `alignstack` holds a number.
        unsafe {
            add(
                self.value.raw(),
                place.index(),
                LLVMCreateEnumAttribute(self.value.ty().context(), kind("alignstack"), alignment),
            )
        }
    }

    pub(crate) fn set_convergent(self) {
        let add = if self.is_call { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        // SAFETY: as in `get`; `convergent` holds nothing.
        unsafe {
            add(
                self.value.raw(),
                AttributeIndex::Whole.index(),
                LLVMCreateEnumAttribute(self.value.ty().context(), kind("convergent"), 0),
            )
        }
    }

    /// Makes a parameter pass `ty` by value, with this alignment.
    pub(crate) fn set_byval(self, parameter: usize, ty: Type<'m>, alignment: u64) {
        assert!(alignment.is_power_of_two(), "an alignment is a power of two");
        let add = if self.is_call { LLVMAddCallSiteAttribute } else { LLVMAddAttributeAtIndex };
        let raw = self.value.raw();
        let index = AttributeIndex::Parameter(parameter).index();
        // SAFETY: as in `get`; each attribute gets the kind of value that it holds.
        unsafe {
            add(raw, index, LLVMCreateTypeAttribute(ty.context(), kind("byval"), ty.raw()));
            add(raw, index, LLVMCreateEnumAttribute(ty.context(), kind("align"), alignment));
        }
    }
}

impl<'m> Function<'m> {
    pub(crate) fn attributes(self) -> Attributed<'m> {
        Attributed { value: self.into(), is_call: false }
    }

    /// The value of an attribute such as `"target-cpu"="sm_80"`.
    pub(crate) fn string_attribute(self, key: &str) -> Option<String> {
        self.string_attribute_at(AttributeIndex::Whole, key)
    }

    pub(crate) fn string_attribute_at(self, place: AttributeIndex, key: &str) -> Option<String> {
        let mut size = 0;
        // SAFETY: the key comes with its length, and the value is copied.
        unsafe {
            let attribute =
                LLVMGetStringAttributeAtIndex(self.raw(), place.index(), key.as_ptr().cast(), key.len() as _);
            let value = (!attribute.is_null()).then(|| LLVMGetStringAttributeValue(attribute, &mut size))?;
            Some(String::from_utf8_lossy(ffi::slice(value, size as usize)).into_owned())
        }
    }

    pub(crate) fn set_string_attribute(self, key: &str, value: &str) {
        // SAFETY: both strings come with their lengths.
        unsafe {
            let key_size = key.len() as _;
            let value_size = value.len() as _;
            let attribute = LLVMCreateStringAttribute(
                self.ty().context(),
                key.as_ptr().cast(),
                key_size,
                value.as_ptr().cast(),
                value_size,
            );
            LLVMAddAttributeAtIndex(self.raw(), LLVMAttributeFunctionIndex, attribute);
        }
    }

    pub(crate) fn remove_string_attribute(self, place: AttributeIndex, key: &str) {
        // SAFETY: the key comes with its length.
        unsafe { LLVMRemoveStringAttributeAtIndex(self.raw(), place.index(), key.as_ptr().cast(), key.len() as _) }
    }
}
