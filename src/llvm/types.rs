//! Types, and their sizes and offsets under a data layout.

use std::fmt;
use std::marker::PhantomData;

use inkwell::targets::TargetData;
use llvm_sys::LLVMTypeKind;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMContextRef, LLVMTypeRef};
use llvm_sys::target::*;

use super::Module;
use super::ffi::{self, Text};

/// A type. Two handles are equal when the types are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Type<'m> {
    raw: LLVMTypeRef,
    module: PhantomData<&'m Module<'m>>,
}

/// The classes of type that ptxgen tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TypeKind<'m> {
    Integer(u32),
    Half,
    Bfloat,
    Float,
    Double,
    /// A float of more than 64 bits, with its width.
    WideFloat(u32),
    /// With its address space.
    Pointer(u32),
    Vector(Type<'m>, u32),
    Array(Type<'m>, u64),
    Struct,
    Void,
    Other,
}

impl<'m> Type<'m> {
    /// # Safety
    /// `raw` is a type of the session's context.
    pub(super) unsafe fn new(raw: LLVMTypeRef) -> Self {
        Self { raw, module: PhantomData }
    }

    pub(super) fn context(self) -> LLVMContextRef {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeContext(self.raw) }
    }

    pub(crate) fn kind(self) -> TypeKind<'m> {
        let raw = self.raw;
        // SAFETY: each accessor is used on its own kind.
        unsafe {
            match LLVMGetTypeKind(raw) {
                LLVMTypeKind::LLVMIntegerTypeKind => TypeKind::Integer(LLVMGetIntTypeWidth(raw)),
                LLVMTypeKind::LLVMArrayTypeKind => {
                    TypeKind::Array(Self::new(LLVMGetElementType(raw)), LLVMGetArrayLength2(raw))
                }
                LLVMTypeKind::LLVMHalfTypeKind => TypeKind::Half,
                LLVMTypeKind::LLVMBFloatTypeKind => TypeKind::Bfloat,
                LLVMTypeKind::LLVMFloatTypeKind => TypeKind::Float,
                LLVMTypeKind::LLVMDoubleTypeKind => TypeKind::Double,
                LLVMTypeKind::LLVMX86_FP80TypeKind => TypeKind::WideFloat(80),
                LLVMTypeKind::LLVMFP128TypeKind | LLVMTypeKind::LLVMPPC_FP128TypeKind => TypeKind::WideFloat(128),
                LLVMTypeKind::LLVMPointerTypeKind => TypeKind::Pointer(LLVMGetPointerAddressSpace(raw)),
                LLVMTypeKind::LLVMVectorTypeKind => {
                    TypeKind::Vector(Self::new(LLVMGetElementType(raw)), LLVMGetVectorSize(raw))
                }
                LLVMTypeKind::LLVMVoidTypeKind => TypeKind::Void,
                LLVMTypeKind::LLVMStructTypeKind => TypeKind::Struct,
                _ => TypeKind::Other,
            }
        }
    }

    pub(crate) fn integer_bits(self) -> Option<u32> {
        if let TypeKind::Integer(bits) = self.kind() { Some(bits) } else { None }
    }

    /// The type of a lane, or the type itself if it is no vector.
    pub(crate) fn scalar(self) -> Self {
        if let TypeKind::Vector(lane, _) = self.kind() { lane } else { self }
    }

    /// Of a pointer, or of a vector of them.
    pub(crate) fn address_space(self) -> Option<u32> {
        if let TypeKind::Pointer(space) = self.scalar().kind() { Some(space) } else { None }
    }

    /// The width of an integer or a float.
    pub(crate) fn number_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Integer(bits) | TypeKind::WideFloat(bits) => Some(bits),
            TypeKind::Half | TypeKind::Bfloat => Some(16),
            TypeKind::Float => Some(32),
            TypeKind::Double => Some(64),
            _ => None,
        }
    }

    /// Whether it, or each lane of it, is one of the floats that a GPU has.
    pub(crate) fn is_float(self) -> bool {
        matches!(self.scalar().kind(), TypeKind::Half | TypeKind::Bfloat | TypeKind::Float | TypeKind::Double)
    }

    /// `None` unless it is a vector.
    pub(crate) fn lanes(self) -> Option<u32> {
        if let TypeKind::Vector(_, lanes) = self.kind() { Some(lanes) } else { None }
    }

    /// A type with as many lanes as this one, or none, of another type.
    pub(crate) fn with_scalar(self, scalar: Self) -> Self {
        assert!(scalar.number_bits().is_some() || matches!(scalar.kind(), TypeKind::Pointer(_)), "it can be a lane");
        // SAFETY: that is checked first.
        self.lanes().map_or(scalar, |lanes| unsafe { Self::new(LLVMVectorType(scalar.raw, lanes)) })
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::Struct | TypeKind::Array(..))
    }

    pub(crate) fn is_scalable(self) -> bool {
        // SAFETY: the type is live.
        unsafe { ffi::ptxgen_is_scalable(self.raw) }
    }

    pub(super) fn raw(self) -> LLVMTypeRef {
        self.raw
    }

    pub(crate) fn array(self, length: u64) -> Self {
        // SAFETY: the type is live.
        unsafe { Self::new(LLVMArrayType2(self.raw, length)) }
    }

    /// The type of a function with this result.
    pub(crate) fn function(self, parameters: &[Self], is_variadic: bool) -> Self {
        let mut raws: Vec<_> = parameters.iter().map(|each| each.raw).collect();
        // SAFETY: the list comes with its length.
        unsafe { Self::new(LLVMFunctionType(self.raw, raws.as_mut_ptr(), raws.len() as u32, is_variadic.into())) }
    }

    fn raw_function(self) -> LLVMTypeRef {
        // SAFETY: the type is live.
        let kind = unsafe { LLVMGetTypeKind(self.raw) };
        assert!(kind == LLVMTypeKind::LLVMFunctionTypeKind, "only a function has a signature");
        self.raw
    }

    pub(crate) fn result_type(self) -> Self {
        // SAFETY: the kind is checked first.
        unsafe { Self::new(LLVMGetReturnType(self.raw_function())) }
    }

    pub(crate) fn parameter_types(self) -> Vec<Self> {
        // SAFETY: the kind is checked first, and the list has room for every parameter.
        unsafe {
            let mut raws = vec![std::ptr::null_mut(); LLVMCountParamTypes(self.raw_function()) as usize];
            LLVMGetParamTypes(self.raw, raws.as_mut_ptr());
            raws.into_iter().map(|raw| Self::new(raw)).collect()
        }
    }

    pub(crate) fn is_variadic(self) -> bool {
        // SAFETY: the kind is checked first.
        unsafe { LLVMIsFunctionVarArg(self.raw_function()) != 0 }
    }

    /// The result, the parameters, and whether more may follow.
    pub(crate) fn signature(self) -> (Self, Vec<Self>, bool) {
        (self.result_type(), self.parameter_types(), self.is_variadic())
    }

    /// The fields of a struct; none for another type.
    pub(crate) fn fields(self) -> impl ExactSizeIterator<Item = Self> {
        // SAFETY: the kind is checked first.
        let count = if self.kind() == TypeKind::Struct { unsafe { LLVMCountStructElementTypes(self.raw) } } else { 0 };
        // SAFETY: the index is below the count.
        (0..count).map(move |index| unsafe { Self::new(LLVMStructGetTypeAtIndex(self.raw, index)) })
    }

    pub(crate) fn is_packed(self) -> bool {
        // SAFETY: the kind is checked first.
        self.kind() == TypeKind::Struct && unsafe { LLVMIsPackedStruct(self.raw) } != 0
    }

    pub(crate) fn has_fixed_size(self) -> bool {
        // SAFETY: the type is live.
        unsafe { ffi::ptxgen_has_fixed_size(self.raw) }
    }
}

/// As IR text; a named struct by its name alone.
impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is the caller's to free.
        let text = unsafe { ffi::take_message(LLVMPrintTypeToString(self.raw)) };
        f.write_str(text.split(" = type ").next().unwrap_or(&text))
    }
}

/// A data layout. Its methods are for types of fixed size.
pub(crate) struct Layout(TargetData);

impl Layout {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (raw, error) = ffi::with_sink(|sink| ffi::ptxgen_parse_layout(Text::new(text), sink));
        // SAFETY: the shim returns null or a new layout.
        if raw.is_null() { Err(error) } else { Ok(Self(unsafe { TargetData::new(raw) })) }
    }

    /// The text of any machine's layout.
    pub(crate) fn default_for(triple: &str) -> Option<String> {
        Some(ffi::with_sink(|sink| ffi::ptxgen_default_layout(Text::new(triple), sink)).1)
            .filter(|text| !text.is_empty())
    }

    pub(crate) fn pointer_bits(&self, address_space: u32) -> u32 {
        // SAFETY: every address space has a pointer size.
        8 * unsafe { LLVMPointerSizeForAS(self.0.as_mut_ptr(), address_space) }
    }

    fn ask<T>(&self, ty: Type<'_>, question: unsafe extern "C" fn(LLVMTargetDataRef, LLVMTypeRef) -> T) -> T {
        assert!(ty.has_fixed_size(), "a size is asked only of a type that has one");
        // SAFETY: the type has a size.
        unsafe { question(self.0.as_mut_ptr(), ty.raw) }
    }

    /// The bytes from one element of an array to the next.
    pub(crate) fn size(&self, ty: Type<'_>) -> u64 {
        self.ask(ty, LLVMABISizeOfType)
    }

    pub(crate) fn alignment(&self, ty: Type<'_>) -> u64 {
        self.ask(ty, LLVMABIAlignmentOfType).into()
    }

    /// What the backend declares a variable with that states no alignment.
    pub(crate) fn preferred_alignment(&self, ty: Type<'_>) -> u64 {
        self.ask(ty, LLVMPreferredAlignmentOfType).into()
    }

    /// The bytes that a store writes.
    pub(crate) fn stored_size(&self, ty: Type<'_>) -> u64 {
        self.ask(ty, LLVMStoreSizeOfType)
    }

    /// The offset of each field of a struct.
    pub(crate) fn offsets(&self, ty: Type<'_>) -> impl Iterator<Item = u64> {
        assert!(ty.has_fixed_size(), "offsets are asked only of a type that has a size");
        let layout = self;
        let raw = ty.raw;
        // SAFETY: the index is below the count of fields, so the type is a struct.
        (0..ty.fields().len())
            .map(move |index| unsafe { LLVMOffsetOfElement(layout.0.as_mut_ptr(), raw, index as u32) })
    }
}
