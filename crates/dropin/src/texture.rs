//! The structs of `cuda.h` that describe arrays, textures and surfaces. The runtime fills them, and the driver reads them.
//!
//! Each leaves out the reserved fields at its end.

/// `CUarray_format`.
pub mod format {
    pub const UNSIGNED_8: u32 = 0x01;
    pub const UNSIGNED_16: u32 = 0x02;
    pub const UNSIGNED_32: u32 = 0x03;
    pub const SIGNED_8: u32 = 0x08;
    pub const SIGNED_16: u32 = 0x09;
    pub const SIGNED_32: u32 = 0x0a;
    pub const HALF: u32 = 0x10;
    pub const FLOAT: u32 = 0x20;

    /// The formats from `UNORM_INT8X1` to `SNORM_INT16X4`, whose integers are always read as floats.
    pub const NORMALISED: std::ops::RangeInclusive<u32> = 0xc0..=0xcb;

    /// The format of each channel of one of those, and how many there are.
    pub fn of_normalised(format: u32) -> Option<(u32, u32)> {
        let index = NORMALISED.contains(&format).then(|| (format - NORMALISED.start()) as usize)?;
        Some(([UNSIGNED_8, UNSIGNED_16, SIGNED_8, SIGNED_16][index / 3], 1 << (index % 3)))
    }
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ArrayDescriptor {
    /// The width, the height and the depth in texels, with 0 for one that it lacks.
    pub sizes: [u64; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

impl ArrayDescriptor {
    pub const LAYERED: u32 = 0x01;
    pub const CUBEMAP: u32 = 0x04;
    pub const SPARSE: u32 = 0x40;
    pub const DEFERRED_MAPPING: u32 = 0x80;
}

/// `CUDA_RESOURCE_DESC`, with the fields of the longest member of its union.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ResourceDescriptor {
    pub kind: u32,
    /// The handle of an array, or an address.
    pub resource: u64,
    pub format: u32,
    pub channels: u32,
    /// In bytes for linear memory, and in texels for pitched memory.
    pub width: u64,
    pub height: u64,
    pub pitch: u64,
}

impl ResourceDescriptor {
    pub const ARRAY: u32 = 0;
    pub const MIPMAPPED_ARRAY: u32 = 1;
    pub const LINEAR: u32 = 2;
    pub const PITCHED: u32 = 3;
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TextureDescriptor {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub anisotropy: u32,
    pub level_filter: u32,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [f32; 4],
}

impl TextureDescriptor {
    pub const READ_AS_INTEGER: u32 = 0x01;
    pub const NORMALISED_COORDINATES: u32 = 0x02;
    pub const SRGB: u32 = 0x10;
    pub const NO_TRILINEAR_OPTIMISATION: u32 = 0x20;
    pub const SEAMLESS_CUBEMAP: u32 = 0x40;
    /// `CU_TR_FILTER_MODE_LINEAR`.
    pub const LINEAR_FILTER: u32 = 1;
}

/// `CUDA_RESOURCE_VIEW_DESC`, which is `cudaResourceViewDesc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ViewDescriptor {
    pub format: u32,
    pub sizes: [u64; 3],
    /// The first and the last.
    pub levels: [u32; 2],
    /// The same.
    pub layers: [u32; 2],
}
