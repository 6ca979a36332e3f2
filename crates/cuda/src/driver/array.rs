//! Arrays. Each is a buffer that holds its texels row by row, and one level of detail after the other.

use ptxgen_dropin::texture::{ArrayDescriptor, format};
use ptxgen_machine::{ChannelType, Geometry, Texels};

use super::Driver;
use super::copy::{MemoryType, Pitched, Size};
use super::gpu::texture_limits;
use super::memory::Kind;
use crate::call::unimplemented_use;
use crate::code::{Code, Status, require};
use crate::handle::Handle;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Role {
    /// A `CUarray` with a buffer of its own.
    Single,
    /// A `CUmipmappedArray`, with the arrays that stand for its levels.
    Mipmapped(Vec<Handle>),
    /// One of those.
    Level,
}

pub(crate) struct Array {
    pub(super) context: Handle,
    pub(crate) descriptor: ArrayDescriptor,
    pub(crate) texels: Texels,
    pub(crate) role: Role,
}

/// The type of the channels of a `CUarray_format`.
pub(super) fn channel_type(given: u32, channels: u32) -> Status<ChannelType> {
    let (plain, expected_channels) = format::of_normalised(given).unwrap_or((given, channels));
    let channel_type = match plain {
        format::UNSIGNED_8 => ChannelType::U8,
        format::UNSIGNED_16 => ChannelType::U16,
        format::UNSIGNED_32 => ChannelType::U32,
        format::SIGNED_8 => ChannelType::S8,
        format::SIGNED_16 => ChannelType::S16,
        format::SIGNED_32 => ChannelType::S32,
        format::HALF => ChannelType::F16,
        format::FLOAT => ChannelType::F32,
        0x50..=0x5e | 0x91..=0xb5 => return Err(unimplemented_use("with a packed, planar or compressed format")),
        _ => return Err(Code::INVALID_VALUE),
    };
    require(channels == expected_channels && [1, 2, 4].contains(&channels)).map(|()| channel_type)
}

/// With no address yet. It gets as many of the levels as its size allows.
fn texels_of(descriptor: &ArrayDescriptor, levels: u32) -> Status<Texels> {
    let &ArrayDescriptor { sizes: sizes @ [width, height, depth], format, channels, flags } = descriptor;
    if flags & (ArrayDescriptor::SPARSE | ArrayDescriptor::DEFERRED_MAPPING) != 0 {
        return Err(unimplemented_use("for a sparse array, or with deferred mapping"));
    }
    let is_layered = flags & ArrayDescriptor::LAYERED != 0;
    let geometry = match (flags & ArrayDescriptor::CUBEMAP != 0, is_layered) {
        (false, false) => Geometry::Plain,
        (false, true) => Geometry::Layered,
        (true, false) => Geometry::Cube,
        (true, true) => Geometry::LayeredCube,
    };
    let fits = |limits: &[u64; 3]| sizes.iter().zip(limits).all(|(size, limit)| size <= limit);
    let is_within_limits = match geometry {
        Geometry::Plain if depth == 0 => fits(&texture_limits::FLAT),
        Geometry::Plain => fits(&texture_limits::VOLUME) || fits(&texture_limits::DEEP_VOLUME),
        _ => fits(&texture_limits::LAYERED),
    };
    require(geometry.allows(sizes) && is_within_limits)?;
    let longest = width.max(height).max(if geometry == Geometry::Plain { depth } else { 0 });
    Ok(Texels {
        address: 0,
        geometry,
        channel_type: channel_type(format, channels)?,
        channels,
        sizes: sizes.map(|size| size as u32),
        pitch: 0,
        levels: levels.clamp(1, longest.ilog2() + 1),
    })
}

impl Driver {
    /// With a number of levels, it is a mipmapped array.
    pub(crate) fn create_array(&mut self, descriptor: ArrayDescriptor, levels: Option<u32>) -> Status<Handle> {
        let context = self.context()?;
        let mut texels = texels_of(&descriptor, levels.unwrap_or(1))?;
        texels.address = self.allocate(Kind::Array, texels.bytes(), 0)?;
        let mut add_level = |number| {
            let texels = texels.level(number);
            let descriptor = ArrayDescriptor { sizes: texels.sizes.map(u64::from), ..descriptor };
            self.arrays.add(Array { context, descriptor, texels, role: Role::Level })
        };
        let role = levels.map_or(Role::Single, |_| Role::Mipmapped((0..texels.levels).map(&mut add_level).collect()));
        Ok(self.arrays.add(Array { context, descriptor, texels, role }))
    }

    /// The array of a `CUarray`, or of a `CUmipmappedArray`.
    pub(crate) fn array(&self, handle: Handle, is_mipmapped: bool) -> Status<&Array> {
        let array = self.arrays.get(handle)?;
        if matches!(array.role, Role::Mipmapped(_)) == is_mipmapped { Ok(array) } else { Err(Code::INVALID_HANDLE) }
    }

    pub(crate) fn destroy_array(&mut self, handle: Handle, is_mipmapped: bool) -> Status {
        require(self.array(handle, is_mipmapped)?.role != Role::Level)?;
        let array = self.arrays.remove(handle)?;
        if let Role::Mipmapped(levels) = array.role {
            levels.into_iter().try_for_each(|level| self.arrays.remove(level).map(drop))?;
        }
        self.free(array.texels.address, |kind| kind == Kind::Array)?;
        self.pending.retire_all();
        Ok(())
    }

    /// The rows that a copy reads or writes. They start at a byte of a row of a slice, and must stay within the array.
    pub(crate) fn rows_of_array(&self, handle: Handle, start: [u64; 3], size: Size) -> Status<Pitched> {
        let texels = self.array(handle, false)?.texels;
        let [_, height, depth] = texels.extents().map(u64::from);
        let pitch = texels.row_bytes();
        let fits = |start: u64, size: u64, limit: u64| start.checked_add(size).is_some_and(|end| end <= limit);
        let [x, y, z] = start;
        require(fits(x, size.width, pitch) && fits(y, size.height, height) && fits(z, size.depth, depth))?;
        let address = texels.address_of(x, y as u32, z as u32);
        Ok(Pitched { address, memory_type: MemoryType::Device, pitch, height })
    }
}
