//! Texture objects and surface objects.

use ptxgen_dropin::c::{In, Out};
use ptxgen_dropin::texture::{ResourceDescriptor, TextureDescriptor, ViewDescriptor};

use super::require_device;
use crate::call::export;
use crate::code::{Code, Status};
use crate::driver::gpu::texture_limits;
use crate::driver::memory::Kind;
use crate::driver::texture::Description;
use crate::driver::{lock, lock_when_idle};

fn description(object: u64, is_texture: bool) -> Status<Description> {
    let found = lock()?.textures.get(&object).copied();
    found.filter(|description| description.texture.is_some() == is_texture).ok_or(Code::INVALID_VALUE)
}

fn destroy(object: u64, kind: Kind) -> Status {
    let mut driver = lock_when_idle()?;
    if object != 0 {
        driver.free(object, |found| found == kind)?;
        driver.textures.remove(&object);
    }
    Ok(())
}

export!(
    fn cuTexObjectCreate(
        object: Out<u64>,
        resource: In<ResourceDescriptor>,
        texture: In<TextureDescriptor>,
        view: In<ViewDescriptor>,
    ) -> Status {
        let description =
            Description { resource: resource.get()?, texture: Some(texture.get()?), view: view.get().ok() };
        Ok(object.require()?.set(lock()?.create_texture(description)?)?)
    }

    fn cuSurfObjectCreate(object: Out<u64>, resource: In<ResourceDescriptor>) -> Status {
        let description = Description { resource: resource.get()?, texture: None, view: None };
        Ok(object.require()?.set(lock()?.create_texture(description)?)?)
    }

    fn cuTexObjectDestroy(object: u64) -> Status {
        destroy(object, Kind::TextureObject)
    }

    fn cuSurfObjectDestroy(object: u64) -> Status {
        destroy(object, Kind::SurfaceObject)
    }

    fn cuTexObjectGetResourceDesc(resource: Out<ResourceDescriptor>, object: u64) -> Status {
        Ok(resource.set(description(object, true)?.resource)?)
    }

    fn cuSurfObjectGetResourceDesc(resource: Out<ResourceDescriptor>, object: u64) -> Status {
        Ok(resource.set(description(object, false)?.resource)?)
    }

    fn cuTexObjectGetTextureDesc(texture: Out<TextureDescriptor>, object: u64) -> Status {
        Ok(texture.set(description(object, true)?.texture.unwrap_or_default())?)
    }

    fn cuTexObjectGetResourceViewDesc(view: Out<ViewDescriptor>, object: u64) -> Status {
        Ok(view.set(description(object, true)?.view.ok_or(Code::INVALID_VALUE)?)?)
    }

    fn cuDeviceGetTexture1DLinearMaxWidth(width: Out<u64>, _format: u32, _channels: u32, device: i32) -> Status {
        require_device(device)?;
        Ok(width.set(texture_limits::LINEAR)?)
    }
);
