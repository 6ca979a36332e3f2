//! Reading and making constants.

use llvm_sys::core::*;

use super::ffi::{self, Sink};
use super::{Module, Opcode, Type, TypeKind, Value};

impl<'m> Value<'m> {
    pub(crate) fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    /// Poison counts too.
    pub(crate) fn is_undefined(self) -> bool {
        self.is(LLVMIsAUndefValue)
    }

    pub(crate) fn is_zero(self) -> bool {
        // SAFETY: this takes any value.
        unsafe { LLVMIsNull(self.raw()) != 0 }
    }

    pub(crate) fn is_nan(self) -> bool {
        // SAFETY: the class is checked first.
        self.is(LLVMIsAConstantFP) && unsafe { LLVMConstRealGetDouble(self.raw(), &mut 0) }.is_nan()
    }

    /// Whether it is an array or vector that LLVM keeps as packed numbers of 8 to 64 bits.
    pub(crate) fn is_packed_data(self) -> bool {
        self.is(LLVMIsAConstantDataSequential)
    }

    pub(crate) fn expression_opcode(self) -> Option<Opcode> {
        // SAFETY: the class is checked first.
        self.is(LLVMIsAConstantExpr).then(|| unsafe { LLVMGetConstOpcode(self.raw()) })
    }

    /// The width of a `bitcast` between vectors, as an instruction or a constant, whose lanes do not divide each other.
    pub(crate) fn odd_vector_cast(self) -> Option<u32> {
        let lanes =
            self.ty().lanes().filter(|_| self.made_by().or(self.expression_opcode()) == Some(Opcode::LLVMBitCast))?;
        let other = self.operand(0).ty().lanes()?;
        (lanes % other != 0 && other % lanes != 0).then_some(lanes * self.ty().scalar().number_bits()?)
    }

    /// An element of a constant struct, array or vector.
    pub(crate) fn element(self, index: u32) -> Option<Self> {
        let is_whole = self.is_constant() && (self.ty().is_aggregate() || self.ty().scalar() != self.ty());
        // SAFETY: the class is checked first, and the result for null.
        unsafe {
            is_whole
                .then(|| LLVMGetAggregateElement(self.raw(), index))
                .filter(|raw| !raw.is_null())
                .map(|raw| Self::new(raw))
        }
    }

    /// The bits of a constant integer or float, lowest byte first.
    pub(crate) fn number_bytes(self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        // SAFETY: the class is checked first.
        (self.is_constant() && unsafe { ffi::ptxgen_constant_bytes(self.raw(), Sink::new(&mut bytes)) })
            .then_some(bytes)
    }

    /// The lanes of a constant vector, or the value alone.
    pub(crate) fn constant_lanes(self) -> impl Iterator<Item = Self> {
        let lanes = self.ty().lanes();
        (0..lanes.unwrap_or(1)).filter_map(move |lane| if lanes.is_some() { self.element(lane) } else { Some(self) })
    }

    /// The bytes of a constant array of `i8`.
    pub(crate) fn string_bytes(self) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the class is checked first, and the bytes are copied.
        unsafe {
            (self.is_packed_data() && LLVMIsConstantString(self.raw()) != 0)
                .then(|| ffi::slice(LLVMGetAsString(self.raw(), &mut size), size).to_vec())
        }
    }

    /// A constant pointer, moved by some bytes and cast to the pointer type `ty`.
    pub(crate) fn displaced(self, offset: i64, ty: Type<'m>) -> Self {
        let is_pointer = |ty: Type<'_>| matches!(ty.kind(), TypeKind::Pointer(_));
        assert!(self.is_constant() && is_pointer(self.ty()) && is_pointer(ty), "only a constant pointer is displaced");
        // SAFETY: that is checked first.
        unsafe {
            let mut index = LLVMConstInt(LLVMInt64TypeInContext(ty.context()), offset as u64, 1);
            let moved = LLVMConstGEP2(LLVMInt8TypeInContext(ty.context()), self.raw(), &mut index, 1);
            Self::new(LLVMConstPointerCast(moved, ty.raw()))
        }
    }
}

impl<'m> Type<'m> {
    pub(crate) fn poison(self) -> Value<'m> {
        // SAFETY: the type is live.
        unsafe { Value::new(LLVMGetPoison(self.raw())) }
    }

    pub(crate) fn zero(self) -> Value<'m> {
        assert!(self.has_fixed_size(), "only a type with a size has a zero");
        // SAFETY: that is checked first.
        unsafe { Value::new(LLVMConstNull(self.raw())) }
    }
}

impl Module<'_> {
    pub(crate) fn integer(&self, bits: u32, value: u64) -> Value<'_> {
        // SAFETY: the module is live.
        unsafe { Value::new(LLVMConstInt(LLVMIntTypeInContext(LLVMGetModuleContext(self.raw()), bits), value, 0)) }
    }

    /// An array of `i8`.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> Value<'_> {
        // SAFETY: the bytes come with their length.
        unsafe {
            Value::new(LLVMConstStringInContext2(
                LLVMGetModuleContext(self.raw()),
                bytes.as_ptr().cast(),
                bytes.len(),
                1,
            ))
        }
    }

    /// A struct without padding.
    pub(crate) fn packed<'m>(&'m self, fields: &[Value<'m>]) -> Value<'m> {
        assert!(fields.iter().all(|each| each.is_constant()), "a constant is made of constants");
        let mut raws: Vec<_> = fields.iter().map(|each| each.raw()).collect();
        // SAFETY: that is checked first, and the list comes with its length.
        unsafe {
            Value::new(LLVMConstStructInContext(
                LLVMGetModuleContext(self.raw()),
                raws.as_mut_ptr(),
                raws.len() as u32,
                1,
            ))
        }
    }

    /// A constant with all worked out that the data layout settles.
    pub(crate) fn fold<'m>(&'m self, constant: Value<'m>) -> Value<'m> {
        if !constant.is_constant() {
            return constant;
        }
        // SAFETY: the class is checked first, and each cast keeps the number of bits.
        unsafe {
            let mut raw = constant.raw();
            // LLVM folds a cast between vectors only if the lanes of one divide those of the other.
            if let Some(bits) = constant.odd_vector_cast() {
                let whole = LLVMIntTypeInContext(constant.ty().context(), bits);
                let number = ffi::ptxgen_fold(self.raw(), LLVMConstBitCast(constant.operand(0).raw(), whole));
                raw = LLVMConstBitCast(number, constant.ty().raw());
            }
            Value::new(ffi::ptxgen_fold(self.raw(), raw))
        }
    }

    /// The object that a pointer is derived from by constant offsets, and their sum.
    pub(crate) fn strip_offset<'m>(&'m self, pointer: Value<'m>) -> (Value<'m>, i64) {
        let mut offset = 0;
        if !matches!(pointer.ty().kind(), TypeKind::Pointer(_)) {
            return (pointer, 0);
        }
        // SAFETY: the type is checked first.
        (unsafe { Value::new(ffi::ptxgen_strip_offset(self.raw(), pointer.raw(), &mut offset)) }, offset)
    }

    /// The bytes that a constant `getelementptr` adds.
    pub(crate) fn constant_offset(&self, address: Value<'_>) -> Option<i64> {
        let mut offset = 0;
        let is_offset = address.expression_opcode() == Some(Opcode::LLVMGetElementPtr);
        // SAFETY: the class is checked first.
        (is_offset && unsafe { ffi::ptxgen_constant_offset(self.raw(), address.raw(), &mut offset) }).then_some(offset)
    }
}
