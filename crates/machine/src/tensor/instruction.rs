//! The instruction descriptor of `tcgen05.mma`, and where the rows of its shapes lie in tensor memory.

use std::ops::Range;

use ptxgen_ptx::target::Gpu;

use crate::fault::Field;
use crate::float::Format;
use crate::types::{Class, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    F16,
    Tf32,
    F8f6f4,
    I8,
    Ti16,
    Mxf8f6f4,
    Mxf4,
    Mxf4nvf4,
}

/// How many elements along K share a scale factor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScaleBlock {
    Of16,
    Of32,
}

/// What the modifiers of the instruction say.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub(crate) kind: Kind,
    /// The `.cta_group`.
    pub(crate) blocks: usize,
    pub(crate) is_sparse: bool,
    pub(crate) is_weight_stationary: bool,
    pub(crate) scale_block: Option<ScaleBlock>,
    /// Whether B is stored as indices into tables.
    pub(crate) is_compressed: bool,
}

/// The scale factors of a product.
#[derive(Clone, Copy)]
pub(crate) struct Scaling {
    pub(crate) ty: Type,
    /// How many a row has.
    pub(crate) count: usize,
    /// The byte of a cell at which those of A start, and those of B.
    pub(crate) first_bytes: [usize; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct InstructionDescriptor {
    pub(crate) form: Form,
    /// For all the blocks together.
    pub(crate) m: usize,
    pub(crate) n: usize,
    /// With the zeros of a sparse A.
    pub(crate) k: usize,
    /// Of A and B. One of under 8 bits takes a byte, unless the kind is for 4 bits alone.
    pub(crate) factors: [Type; 2],
    pub(crate) result: Type,
    pub(crate) are_transposed: [bool; 2],
    pub(crate) negates: bool,
    pub(crate) saturates: bool,
    pub(crate) sparsity_selector: u32,
    pub(crate) scaling: Option<Scaling>,
    /// What it asks for that only the figures of the ISA lay out, and that is not executed.
    pub(crate) unsupported: Option<&'static str>,
}

/// The part of D that a quarter of a block's tensor memory holds.
pub(crate) struct Quadrant {
    /// Among those of the block. They lie in neighbouring lanes.
    pub(crate) rows: Range<usize>,
    pub(crate) columns: Range<usize>,
}

impl Kind {
    /// The type that a field for A or B stands for.
    fn factor(self, code: u32) -> Option<Type> {
        let float = |format, bits| Type::scalar(Class::Float(format), bits);
        Some(match (self, code) {
            (Self::F16, 0) => Type::F16,
            (Self::F16, 1) => float(Format::BF16, 16),
            (Self::Tf32, 2) => float(Format::TF32, 32),
            (Self::I8, 0) => Type::scalar(Class::Unsigned, 8),
            (Self::I8, 1) => Type::scalar(Class::Signed, 8),
            (Self::Ti16, 3) => Type::scalar(Class::SignMagnitude, 16),
            (Self::F8f6f4 | Self::Mxf8f6f4, 0) => float(Format::E4M3, 8),
            (Self::F8f6f4 | Self::Mxf8f6f4, 1) => float(Format::E5M2, 8),
            (Self::F8f6f4 | Self::Mxf8f6f4, 3) => float(Format::E2M3, 8),
            (Self::F8f6f4 | Self::Mxf8f6f4, 4) => float(Format::E3M2, 8),
            (Self::F8f6f4 | Self::Mxf8f6f4, 5) => float(Format::E2M1, 8),
            (Self::Mxf4 | Self::Mxf4nvf4, 1) => float(Format::E2M1, 4),
            _ => return None,
        })
    }

    fn result(self, code: u32, factors: [Type; 2]) -> Option<Type> {
        match (self, code) {
            (Self::Mxf8f6f4 | Self::Mxf4 | Self::Mxf4nvf4, _) => Some(Type::F32),
            (Self::F16 | Self::Tf32 | Self::F8f6f4, 1) => Some(Type::F32),
            (Self::F16, 0) => (factors == [Type::F16; 2]).then_some(Type::F16),
            (Self::F8f6f4, 0) => Some(Type::F16),
            (Self::I8 | Self::Ti16, 2) => Some(Type::scalar(Class::Signed, 32)),
            _ => None,
        }
    }
}

impl InstructionDescriptor {
    pub(crate) fn new(bits: u32, form: Form, gpu: Gpu) -> Result<Self, Field> {
        let field = |shift: u32, width: u32| bits >> shift & ((1 << width) - 1);
        let is_set = |bit: u32| field(bit, 1) == 1;
        let is_rubin = gpu.number() == 107;
        let is_scaled = form.scale_block.is_some();
        let a = form.kind.factor(field(7, 3)).ok_or(Field::Types)?;
        let b = form.kind.factor(field(10, if a.bits == 4 && is_rubin { 2 } else { 3 })).ok_or(Field::Types)?;
        let doubles_k = match form.kind {
            Kind::F8f6f4 => is_set(29),
            Kind::Mxf8f6f4 => is_set(31),
            Kind::Mxf4 | Kind::Mxf4nvf4 => is_set(3),
            _ => false,
        };
        let dense_k = if a.bits == 4 && is_set(31) { 96 } else { (256 / a.bits as usize) << usize::from(doubles_k) };
        let scale_type = match field(23, 2) {
            _ if !is_scaled => Type::UE8M0,
            0 => Type::UE4M3,
            1 => Type::UE8M0,
            2 if is_rubin => Type::scalar(Class::Float(Format::UE5M3), 8),
            _ => return Err(Field::ScaleFactors),
        };
        let scaling = form.scale_block.map(|block| Scaling {
            ty: scale_type,
            count: dense_k / if block == ScaleBlock::Of16 { 16 } else { 32 },
            first_bytes: [field(29, 2) as usize, field(4, 2) as usize],
        });
        let is_padded = |ty: Type| ty.format().is_some_and(|format| ty.bits == 8 && format.bits() < 8);
        let unsupported = [
            (doubles_k && (is_padded(a) || is_padded(b)), "a K of 64 with floats of 4 or 6 bits"),
            (doubles_k && form.is_sparse, "a sparse A with twice the usual K"),
            (is_rubin && a.bits == 4 && form.is_sparse, "version 1 of the metadata of a sparse A"),
            (is_rubin && is_scaled && is_set(26), "scale factors for A in 128 lanes"),
        ];
        let descriptor = Self {
            form,
            m: if is_scaled { 128 * field(27, 2) } else { 16 * field(24, 5) } as usize,
            n: 8 * field(17, 6) as usize,
            k: dense_k << usize::from(form.is_sparse),
            factors: [a, b],
            result: form.kind.result(field(4, 2), [a, b]).ok_or(Field::Types)?,
            are_transposed: [is_set(15), is_set(16)],
            negates: form.kind != Kind::I8 && is_set(13) != is_set(14),
            saturates: form.kind == Kind::I8 && is_set(3),
            sparsity_selector: if is_scaled { 0 } else { field(0, 2) },
            scaling,
            unsupported: unsupported.into_iter().find_map(|(applies, what)| applies.then_some(what)),
        };
        if is_set(2) != form.is_sparse {
            Err(Field::Sparsity)
        } else if !descriptor.has_valid_shape() || (doubles_k && !is_rubin) || (form.is_compressed && !doubles_k) {
            Err(Field::Shape)
        } else if form.is_compressed && b.format() != Some(Format::E4M3) {
            Err(Field::Types)
        } else if (a.bits == 4 && is_set(15)) || ((a.bits == 4 || form.is_compressed) && is_set(16)) {
            Err(Field::Transpose)
        } else if scaling.is_some_and(|scaling| !scaling.is_valid(form)) {
            Err(Field::ScaleFactors)
        } else {
            Ok(descriptor)
        }
    }

    fn has_valid_shape(&self) -> bool {
        let Self { form, m, n, .. } = *self;
        if form.is_weight_stationary {
            return matches!(m, 32 | 64 | 128) && matches!(n, 64 | 128 | 256);
        }
        let fewest_rows = if self.scaling.is_some() && (form.blocks == 1 || form.is_sparse) { 128 } else { 64 };
        let has_transposed_bytes = self.are_transposed[1] && self.factors[1].bits == 8;
        let step = form.blocks * if has_transposed_bytes { 16 } else { 8 };
        [fewest_rows, 128].contains(&(m / form.blocks))
            && (1..=256).contains(&n)
            && n.is_multiple_of(step)
            && !(self.k == 192 && form.is_sparse)
    }

    /// The rows of A and D that each block has.
    pub(crate) fn block_rows(&self) -> usize {
        self.m / self.form.blocks
    }

    /// Fewer than 128 rows either take half of each quadrant, or are repeated for other columns.
    pub(crate) fn quadrant(&self, number: usize) -> Quadrant {
        let rows = self.block_rows();
        let is_repeated = self.form.is_weight_stationary || (self.form.blocks == 2 && !self.form.is_sparse);
        let height = if is_repeated { 32 } else { rows / 4 };
        let down = rows / height;
        let width = self.n * down / 4;
        let first_row = number % down * height;
        let first_column = number / down * width;
        Quadrant { rows: first_row..first_row + height, columns: first_column..first_column + width }
    }
}

impl Scaling {
    fn is_valid(self, form: Form) -> bool {
        let is_aligned = |byte: &usize| !self.count.is_power_of_two() || byte.is_multiple_of(self.count);
        self.first_bytes.iter().all(is_aligned) && (self.ty == Type::UE8M0 || form.kind == Kind::Mxf4nvf4)
    }
}

/// The zero-column mask descriptor of `tcgen05.mma.ws`.
#[derive(Clone, Copy, Default)]
pub(crate) struct ZeroColumns(pub(crate) u64);

impl ZeroColumns {
    fn field(self, shift: usize, width: u32) -> usize {
        (self.0 >> shift & ((1 << width) - 1)) as usize
    }

    /// The column of B that the first of D is made from.
    pub(crate) fn shift(self) -> usize {
        self.field(56, 6)
    }

    /// Whether B counts as zero in a column of one of the parts that the quadrants divide it into.
    pub(crate) fn masks(self, part: usize, column: usize) -> bool {
        let masked = self.field(40, 8) + 1;
        let used = self.field(48, 8) + 1;
        let position = (self.field(8 * part, 8) + column) % (masked + used);
        let starts_masked = self.field(32 + part, 1) == 1;
        self.field(39, 1) == 1 && if starts_masked { position < masked } else { position >= used }
    }
}

#[cfg(test)]
mod tests {
    use super::ZeroColumns;

    /// The fourth example under "Zero-Column Mask Descriptor" in the PTX ISA.
    #[test]
    fn the_masks_are_those_of_the_isa() {
        let descriptor = ZeroColumns(0x0203_0283_0102_0100);
        let mask = |part| (0..12).fold(0, |mask, column| mask | u32::from(descriptor.masks(part, column)) << column);
        assert_eq!([0, 1, 2, 3].map(mask), [0b0011_1000_0111, 0b0001_1100_0011, 0b1110_0001_1100, 0b1100_0011_1000]);
        assert_eq!(descriptor.shift(), 2);
    }
}
