//! Types as runs of scalars. Index 0 is `void`.

use super::{Exported, Exporter};
use crate::llvm::{self, TypeKind};
use crate::verify::program::{Field, Kind, Operation, Type};

const WIDEST_INTEGER: u32 = 256;
const MOST_SCALARS: u64 = 1 << 18;

impl<'m> Exporter<'_, 'm> {
    pub(super) fn ty(&mut self, ty: llvm::Type<'m>) -> Exported<u32> {
        if ty.kind() == TypeKind::Void {
            return Ok(0);
        } else if let Some(&index) = self.types.get(&ty) {
            return Ok(index);
        }
        let mut fields = Vec::new();
        let is_small = ty.has_fixed_size() && scalars(ty) <= MOST_SCALARS;
        if !is_small || self.flatten(ty, 0, &mut fields).is_none() {
            return Err(Operation::Unsupported(format!("a value of the type `{ty}`")));
        }
        let index = self.add_type(Type {
            fields,
            scalars: scalars(ty) as u32,
            store_size: self.layout.stored_size(ty),
            size: self.layout.size(ty),
            alignment: self.layout.alignment(ty),
        });
        self.types.insert(ty, index);
        Ok(index)
    }

    /// For what is only ever in memory, such as a `byval`. A type that no value may have still gets its size.
    pub(super) fn memory_type(&mut self, ty: llvm::Type<'m>) -> u32 {
        self.ty(ty).unwrap_or_else(|_| {
            let size = if ty.has_fixed_size() { self.layout.size(ty) } else { 0 };
            let alignment = if ty.has_fixed_size() { self.layout.alignment(ty) } else { 1 };
            self.add_type(Type { store_size: size, size, alignment, ..Type::default() })
        })
    }

    fn add_type(&mut self, ty: Type) -> u32 {
        self.program.types.push(ty);
        self.program.types.len() as u32 - 1
    }

    fn flatten(&self, ty: llvm::Type<'m>, offset: u64, fields: &mut Vec<Field>) -> Option<()> {
        let kind = match ty.scalar().kind() {
            TypeKind::Struct => {
                let mut parts = ty.fields().zip(self.layout.offsets(ty));
                return parts.try_for_each(|(field, start)| self.flatten(field, offset + start, fields));
            }
            TypeKind::Array(element, length) => {
                let stride = self.layout.size(element);
                let length = length.min(scalars(ty));
                return (0..length).try_for_each(|index| self.flatten(element, offset + index * stride, fields));
            }
            TypeKind::Integer(bits @ ..=WIDEST_INTEGER) => Kind::Integer(bits),
            TypeKind::Half => Kind::Half,
            TypeKind::Bfloat => Kind::Bfloat,
            TypeKind::Float => Kind::Float,
            TypeKind::Double => Kind::Double,
            TypeKind::WideFloat(bits) => Kind::Opaque(bits),
            TypeKind::Pointer(space) => Kind::Pointer { space, bits: self.layout.pointer_bits(space) },
            _ => return None,
        };
        fields.push(Field { offset, kind, lanes: ty.lanes().unwrap_or(1) });
        Some(())
    }
}

fn scalars(ty: llvm::Type<'_>) -> u64 {
    match ty.kind() {
        TypeKind::Struct => ty.fields().map(scalars).fold(0, u64::saturating_add),
        TypeKind::Array(element, length) => scalars(element).saturating_mul(length),
        _ => ty.lanes().unwrap_or(1).into(),
    }
}

/// How many scalars come before the part that the indices of an `extractvalue` name.
pub(super) fn scalars_before(mut ty: llvm::Type<'_>, indices: &[u32]) -> usize {
    let mut before = 0;
    for &index in indices {
        if let TypeKind::Array(element, _) = ty.kind() {
            before += scalars(element) * u64::from(index);
            ty = element;
        } else {
            before += ty.fields().take(index as usize).map(scalars).sum::<u64>();
            ty = ty.fields().nth(index as usize).unwrap_or(ty);
        }
    }
    before as usize
}
