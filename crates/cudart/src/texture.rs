//! Texture objects and surface objects, which are the driver's. Only their descriptions have other layouts.

use std::ffi::c_int;

use ptxgen_dropin::c::{In, Out};
use ptxgen_dropin::texture::{ResourceDescriptor, TextureDescriptor, ViewDescriptor};

use crate::array;
use crate::channel::ChannelFormat;
use crate::driver::query;
use crate::error::{Error, Result};
use crate::types::{Array, Device, Handle};

driver_functions! {
    fn cuTexObjectCreate(
        object: Out<Handle>,
        resource: &ResourceDescriptor,
        texture: &TextureDescriptor,
        view: In<ViewDescriptor>,
    );
    fn cuSurfObjectCreate(object: Out<Handle>, resource: &ResourceDescriptor);
    fn cuTexObjectGetResourceDesc(resource: &mut ResourceDescriptor, object: Handle);
    fn cuSurfObjectGetResourceDesc(resource: &mut ResourceDescriptor, object: Handle);
    fn cuTexObjectGetTextureDesc(texture: &mut TextureDescriptor, object: Handle);
    fn cuMipmappedArrayGetLevel(level: &mut Array, array: Array, number: u32);
    fn cuDeviceGetTexture1DLinearMaxWidth(width: Out<usize>, format: u32, channels: u32, device: Device);
}

/// `cudaResourceDesc`, with the fields of the longest member of its union. CUDA 13 adds reserved ones.
#[derive(Clone, Copy)]
#[repr(C)]
struct Resource {
    kind: u32,
    resource: u64,
    format: ChannelFormat,
    width: u64,
    height: u64,
    pitch: u64,
}

impl Resource {
    fn for_driver(self) -> Result<ResourceDescriptor> {
        let Self { kind, resource, width, height, pitch, .. } = self;
        let (format, channels) = if kind < ResourceDescriptor::LINEAR { (0, 0) } else { self.format.for_driver()? };
        Ok(ResourceDescriptor { kind, resource, format, channels, width, height, pitch })
    }

    fn texel_format(self) -> Result<ChannelFormat> {
        let mut array = Handle(self.resource as usize);
        match self.kind {
            ResourceDescriptor::ARRAY => {}
            ResourceDescriptor::MIPMAPPED_ARRAY => array = query(|level| cuMipmappedArrayGetLevel(level, array, 0))?,
            _ => return Ok(self.format),
        }
        Ok(array::info(array)?.format)
    }
}

impl From<ResourceDescriptor> for Resource {
    fn from(ResourceDescriptor { kind, resource, format, channels, width, height, pitch }: ResourceDescriptor) -> Self {
        Self { kind, resource, format: ChannelFormat::of_driver(format, channels), width, height, pitch }
    }
}

/// `cudaTextureDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Texture {
    address_modes: [u32; 3],
    filter: u32,
    reads_normalised_floats: c_int,
    is_srgb: c_int,
    border: [f32; 4],
    has_normalised_coordinates: c_int,
    anisotropy: u32,
    level_filter: u32,
    level_bias: f32,
    level_range: [f32; 2],
    has_no_trilinear_optimisation: c_int,
    is_seamless: c_int,
}

impl Texture {
    /// The runtime has errors of its own for what cannot be done with integers.
    fn check(self, resource: Resource) -> Result {
        let is_filtered =
            self.filter == TextureDescriptor::LINEAR_FILTER && resource.kind != ResourceDescriptor::LINEAR;
        match (resource.texel_format()?.integer_bits(), self.reads_normalised_floats != 0) {
            (Some(32), true) => Err(Error::INVALID_NORM_SETTING),
            (Some(_), false) if is_filtered => Err(Error::INVALID_FILTER_SETTING),
            _ => Ok(()),
        }
    }
}

impl From<Texture> for TextureDescriptor {
    fn from(texture: Texture) -> Self {
        let flags = [
            (Self::READ_AS_INTEGER, texture.reads_normalised_floats == 0),
            (Self::NORMALISED_COORDINATES, texture.has_normalised_coordinates != 0),
            (Self::SRGB, texture.is_srgb != 0),
            (Self::NO_TRILINEAR_OPTIMISATION, texture.has_no_trilinear_optimisation != 0),
            (Self::SEAMLESS_CUBEMAP, texture.is_seamless != 0),
        ];
        let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).sum();
        let Texture { address_modes, filter, anisotropy, level_filter, level_bias, level_range, border, .. } = texture;
        Self { address_modes, filter, flags, anisotropy, level_filter, level_bias, level_range, border }
    }
}

impl From<TextureDescriptor> for Texture {
    fn from(texture: TextureDescriptor) -> Self {
        let has = |flag: u32| c_int::from(texture.flags & flag != 0);
        Self {
            address_modes: texture.address_modes,
            filter: texture.filter,
            reads_normalised_floats: 1 - has(TextureDescriptor::READ_AS_INTEGER),
            is_srgb: has(TextureDescriptor::SRGB),
            border: texture.border,
            has_normalised_coordinates: has(TextureDescriptor::NORMALISED_COORDINATES),
            anisotropy: texture.anisotropy,
            level_filter: texture.level_filter,
            level_bias: texture.level_bias,
            level_range: texture.level_range,
            has_no_trilinear_optimisation: has(TextureDescriptor::NO_TRILINEAR_OPTIMISATION),
            is_seamless: has(TextureDescriptor::SEAMLESS_CUBEMAP),
        }
    }
}

exports!(
    fn cudaCreateTextureObject(
        object: Out<Handle>,
        resource: In<Resource>,
        texture: In<Texture>,
        view: In<ViewDescriptor>,
    ) -> Result {
        let (resource, texture) = (resource.get()?, texture.get()?);
        // A view may have another format, which the driver checks.
        if view.is_null() {
            texture.check(resource)?;
        }
        cuTexObjectCreate(object, &resource.for_driver()?, &texture.into(), view)
    }

    fn cudaCreateSurfaceObject(object: Out<Handle>, resource: In<Resource>) -> Result {
        cuSurfObjectCreate(object, &resource.get()?.for_driver()?)
    }

    fn cudaGetTextureObjectResourceDesc(resource: Out<Resource>, object: Handle) -> Result {
        Ok(resource.set(query(|resource| cuTexObjectGetResourceDesc(resource, object))?.into())?)
    }

    fn cudaGetSurfaceObjectResourceDesc(resource: Out<Resource>, object: Handle) -> Result {
        Ok(resource.set(query(|resource| cuSurfObjectGetResourceDesc(resource, object))?.into())?)
    }

    fn cudaGetTextureObjectTextureDesc(texture: Out<Texture>, object: Handle) -> Result {
        Ok(texture.set(query(|texture| cuTexObjectGetTextureDesc(texture, object))?.into())?)
    }

    fn cudaDeviceGetTexture1DLinearMaxWidth(width: Out<usize>, format: In<ChannelFormat>, device: Device) -> Result {
        let (format, channels) = format.get()?.for_driver()?;
        cuDeviceGetTexture1DLinearMaxWidth(width, format, channels, device)
    }
);

forwards!(
    fn cudaDestroyTextureObject(object: Handle) => cuTexObjectDestroy;
    fn cudaDestroySurfaceObject(object: Handle) => cuSurfObjectDestroy;
    fn cudaGetTextureObjectResourceViewDesc(view: Out<ViewDescriptor>, object: Handle) => cuTexObjectGetResourceViewDesc;
);

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn descriptions_have_the_layouts_of_the_headers() {
        assert_eq!((size_of::<Resource>(), offset_of!(Resource, width)), (64, 40));
        assert_eq!((size_of::<Texture>(), offset_of!(Texture, has_normalised_coordinates)), (72, 40));
        assert_eq!((size_of::<ResourceDescriptor>(), offset_of!(ResourceDescriptor, width)), (48, 24));
        assert_eq!(size_of::<ViewDescriptor>(), 48);
    }
}
