//! Texture objects and surface objects. The handle of one is the address of a buffer that holds a [`TextureObject`].

use ptxgen_dropin::texture::{ResourceDescriptor, TextureDescriptor, ViewDescriptor, format};
use ptxgen_machine::{AddressMode, ChannelType, Geometry, Sampler, Texels, TextureObject};

use super::Driver;
use super::array::channel_type;
use super::gpu::{TEXTURE_PITCH_ALIGNMENT, texture_limits};
use super::memory::{Kind, Place};
use crate::call::unimplemented_use;
use crate::code::{Code, Status, require};
use crate::handle::Handle;

/// The channels of each three values of `CUresourceViewFormat` from 1 on, which have one, two and four of them.
const VIEW_TYPES: [ChannelType; 8] = [
    ChannelType::U8,
    ChannelType::S8,
    ChannelType::U16,
    ChannelType::S16,
    ChannelType::U32,
    ChannelType::S32,
    ChannelType::F16,
    ChannelType::F32,
];

/// What an object was made from.
#[derive(Clone, Copy)]
pub(crate) struct Description {
    pub(crate) resource: ResourceDescriptor,
    /// A surface has none.
    pub(crate) texture: Option<TextureDescriptor>,
    pub(crate) view: Option<ViewDescriptor>,
}

fn sampler(given: &TextureDescriptor, texels: &Texels, format: u32) -> Status<Sampler> {
    let has = |flag: u32| given.flags & flag != 0;
    require(given.address_modes.iter().all(|&mode| (mode as usize) < AddressMode::ALL.len()))?;
    require(given.filter.max(given.level_filter) <= TextureDescriptor::LINEAR_FILTER)?;
    let sampler = Sampler {
        address_modes: given.address_modes.map(|mode| AddressMode::ALL[mode as usize]),
        is_linear: given.filter == TextureDescriptor::LINEAR_FILTER && texels.geometry != Geometry::Linear,
        blends_levels: given.level_filter == TextureDescriptor::LINEAR_FILTER && texels.levels > 1,
        is_normalised: has(TextureDescriptor::NORMALISED_COORDINATES),
        reads_integers: has(TextureDescriptor::READ_AS_INTEGER) && !format::NORMALISED.contains(&format),
        is_srgb: has(TextureDescriptor::SRGB),
        is_seamless: has(TextureDescriptor::SEAMLESS_CUBEMAP),
        level_bias: given.level_bias,
        level_range: given.level_range,
        border: given.border.map(f32::to_bits),
    };
    let blends = sampler.is_linear || sampler.blends_levels;
    require(!(blends && texels.channel_type.gives_integers(sampler.reads_integers))).map(|()| sampler)
}

/// Some levels or layers of an array, perhaps read as another type of the same size.
fn view_of(whole: Texels, view: &ViewDescriptor) -> Status<Texels> {
    let [first_level, last_level] = view.levels;
    require(first_level <= last_level && last_level < whole.levels)?;
    let mut texels = Texels { levels: last_level - first_level + 1, ..whole.level(first_level) };
    if let Some(index) = view.format.checked_sub(1) {
        let channel_type = VIEW_TYPES.get(index as usize / 3);
        texels.channel_type = *channel_type.ok_or_else(|| unimplemented_use("with a compressed view"))?;
        texels.channels = 1 << (index % 3);
    }
    require(texels.texel_bytes() == whole.texel_bytes())?;
    let slices_of_layer = match whole.geometry {
        Geometry::Layered => 1,
        Geometry::LayeredCube => 6,
        _ => return Ok(texels),
    };
    let [first_layer, last_layer] = view.layers;
    require(first_layer <= last_layer && last_layer < whole.sizes[2] / slices_of_layer)?;
    texels.sizes[2] = (last_layer - first_layer + 1) * slices_of_layer;
    if texels.levels > 1 && texels.sizes[2] != whole.sizes[2] {
        return Err(unimplemented_use("with a view of some layers of several levels"));
    }
    texels.address = texels.address_of(0, 0, first_layer * slices_of_layer);
    Ok(texels)
}

impl Driver {
    /// With their `CUarray_format`.
    fn texels_of_resource(&self, given: &ResourceDescriptor) -> Status<(Texels, u32)> {
        let &ResourceDescriptor { kind, resource, format, channels, width, height, pitch } = given;
        if let ResourceDescriptor::ARRAY | ResourceDescriptor::MIPMAPPED_ARRAY = kind {
            let array = self.array(Handle(resource), kind == ResourceDescriptor::MIPMAPPED_ARRAY)?;
            return Ok((array.texels, array.descriptor.format));
        }
        let channel_type = channel_type(format, channels)?;
        let texel_bytes = u64::from(channels * channel_type.bytes());
        let (geometry, [width, height, pitch]) = match kind {
            ResourceDescriptor::LINEAR => {
                require(width / texel_bytes <= texture_limits::LINEAR)?;
                (Geometry::Linear, [width / texel_bytes, 0, 0])
            }
            ResourceDescriptor::PITCHED => {
                let [most_width, most_height, most_pitch] = texture_limits::PITCHED;
                require(width <= most_width && (1..=most_height).contains(&height) && pitch <= most_pitch)?;
                require(pitch >= width * texel_bytes && pitch.is_multiple_of(TEXTURE_PITCH_ALIGNMENT))?;
                (Geometry::Plain, [width, height, pitch])
            }
            _ => return Err(Code::INVALID_VALUE),
        };
        require(width > 0 && resource.is_multiple_of(texture_limits::BASE_ALIGNMENT))?;
        let Place::Device(address) = self.locate(resource, texel_bytes, false)? else {
            return Err(Code::INVALID_VALUE);
        };
        let sizes = [width as u32, height as u32, 0];
        Ok((Texels { address, geometry, channel_type, channels, sizes, pitch: pitch as u32, levels: 1 }, format))
    }

    /// Returns its handle.
    pub(crate) fn create_texture(&mut self, description: Description) -> Status<u64> {
        let Description { resource, texture, view } = &description;
        require(texture.is_some() || resource.kind == ResourceDescriptor::ARRAY)?;
        require(view.is_none() || resource.kind <= ResourceDescriptor::MIPMAPPED_ARRAY)?;
        let (whole, format) = self.texels_of_resource(resource)?;
        let texels = view.as_ref().map_or(Ok(whole), |view| view_of(whole, view))?;
        let sampler = texture.as_ref().map(|texture| sampler(texture, &texels, format)).transpose()?;
        let kind = if sampler.is_some() { Kind::TextureObject } else { Kind::SurfaceObject };
        let handle = self.allocate(kind, TextureObject::BYTES as u64, 0)?;
        self.device.write(handle, &TextureObject { texels, sampler }.encode()).map_err(|_| Code::UNKNOWN)?;
        self.textures.insert(handle, description);
        Ok(handle)
    }
}
