//! Textures and surfaces, and of their instructions those that ask about an object.

mod fetch;
mod surface;

use ptxgen_ptx::{Modifier, Opcode};

use crate::decode::{Decoded, Decoder, invalid};
use crate::exec::{Access, Executor, Fallible};
use crate::fault::{Descriptor, Fault, FaultKind, Field};
use crate::memory::{AccessKind, Space};
use crate::registers::{LANES, Mask, Value, first_lane, lanes, partition};
use crate::texture::{AddressMode, Geometry, TextureObject};

/// What the modifier of an instruction says of the image.
#[derive(Clone, Copy)]
struct Shape {
    /// Without the layer.
    axes: usize,
    is_layered: bool,
    is_cube: bool,
    is_multisampled: bool,
}

impl Shape {
    /// CUDA has no way to make an image with several samples.
    fn fits(self, geometry: Geometry) -> bool {
        let is_layered = matches!(geometry, Geometry::Layered | Geometry::LayeredCube);
        let is_cube = matches!(geometry, Geometry::Cube | Geometry::LayeredCube);
        (self.is_layered, self.is_cube, self.is_multisampled) == (is_layered, is_cube, false)
    }
}

impl Executor<'_> {
    /// `None` unless the handle is that of an object.
    fn find_texture(&mut self, lane: usize, handle: u64) -> Fallible<Option<TextureObject>> {
        const PIECE: usize = 16;
        let access = Access::plain(Space::Global, AccessKind::Load, PIECE as u32);
        let mut bytes = [0; TextureObject::BYTES];
        for (piece, offset) in bytes.as_chunks_mut::<PIECE>().0.iter_mut().zip((0..).step_by(PIECE)) {
            let address = handle.wrapping_add(offset);
            if self.find(lane, address, &access).is_none() {
                return Ok(None);
            }
            *piece = self.read(lane, address, access)?.chunk().to_le_bytes();
        }
        Ok(TextureObject::decode(&bytes))
    }

    fn bad_texture(&self, lane: usize, handle: u64, is_surface: bool, field: Field) -> Box<Fault> {
        let descriptor = if is_surface { Descriptor::Surface(handle) } else { Descriptor::Texture(handle) };
        self.fault(lane, FaultKind::BadDescriptor { descriptor, field })
    }

    /// Calls `serve` with each object that some lanes name, and with those lanes.
    fn for_each_texture(
        &mut self,
        handle: Value,
        mask: Mask,
        is_surface: bool,
        mut serve: impl FnMut(&mut Self, &TextureObject, Mask) -> Fallible,
    ) -> Fallible {
        let handles: [u64; LANES] = std::array::from_fn(|lane| self.get(handle, lane));
        for (handle, mask) in partition(mask, |lane| handles[lane]) {
            let lane = first_lane(mask);
            let object = self.find_texture(lane, handle)?.filter(|object| object.sampler.is_none() == is_surface);
            let object = object.ok_or_else(|| self.bad_texture(lane, handle, is_surface, Field::Address))?;
            serve(self, &object, mask)?;
        }
        Ok(())
    }
}

/// The answer of `txq` or `suq`.
fn property(object: &TextureObject, query: Modifier, level: u32) -> u32 {
    let texels = object.texels;
    let sampler = object.sampler.unwrap_or_default();
    let [width, height, depth] = texels.level(level.min(texels.levels - 1)).extents();
    let mode = |axis: usize| match sampler.address_modes[axis] {
        AddressMode::Wrap => 0,
        AddressMode::Mirror => 1,
        AddressMode::Clamp => 3,
        AddressMode::Border => 4,
    };
    match query {
        Modifier::Width => width,
        Modifier::Height => height,
        Modifier::Depth if texels.geometry == Geometry::Plain => depth,
        Modifier::ArraySize => match texels.geometry {
            Geometry::Layered => depth,
            Geometry::LayeredCube => depth / 6,
            _ => 0,
        },
        Modifier::ChannelDataType => {
            texels.channel_type.code(object.sampler.is_none_or(|sampler| sampler.reads_integers))
        }
        // OpenCL's `CL_R`, `CL_RG` and `CL_RGBA`.
        Modifier::ChannelOrder => [0x10b0, 0x10b2, 0x10b5][texels.channels as usize / 2],
        Modifier::NormalizedCoords => sampler.is_normalised.into(),
        Modifier::FilterMode => sampler.is_linear.into(),
        Modifier::AddrMode0 => mode(0),
        Modifier::AddrMode1 => mode(1),
        Modifier::AddrMode2 => mode(2),
        Modifier::NumMipmapLevels => texels.levels,
        Modifier::Depth | Modifier::NumSamples => 1,
        _ => 0,
    }
}

impl Decoder<'_> {
    fn texture_shape(&self) -> Decoded<Shape> {
        use Modifier::{A1d, A2d, A2dms, Acube, Cube, Dim1, Dim2, Dim2ms, Dim3};
        let geometry =
            self.mnemonic.one_of(&[Dim1, Dim2, Dim3, A1d, A2d, Cube, Acube, Dim2ms, A2dms]).map_or_else(invalid, Ok)?;
        Ok(Shape {
            axes: match geometry {
                Dim1 | A1d => 1,
                Dim3 | Cube | Acube => 3,
                _ => 2,
            },
            is_layered: matches!(geometry, A1d | A2d | Acube | A2dms),
            is_cube: matches!(geometry, Cube | Acube),
            is_multisampled: matches!(geometry, Dim2ms | A2dms),
        })
    }

    /// `txq` and `suq`.
    pub(super) fn texture_query(&mut self) -> Decoded {
        use Modifier::*;
        let is_surface = self.mnemonic.opcode == Opcode::Suq;
        self.mnemonic.has(Level);
        let of_image =
            [Width, Height, Depth, ArraySize, ChannelDataType, ChannelOrder, NumMipmapLevels, NumSamples, MemoryLayout];
        let of_sampler = [NormalizedCoords, ForceUnnormalizedCoords, FilterMode, AddrMode0, AddrMode1, AddrMode2];
        let query = self.mnemonic.one_of(&of_image).or(self.mnemonic.one_of(&of_sampler)).map_or_else(invalid, Ok)?;
        let handle = self.value(self.part(self.node(1)?, 0)?, 64)?;
        let level = self.optional_source(2, 32)?.unwrap_or(Value::ZERO);
        let to = self.destination(0)?;
        self.effect(&[handle, level], &[to], move |executor, mask| {
            executor.for_each_texture(handle, mask, is_surface, |executor, object, mask| {
                for lane in lanes(mask) {
                    executor.set(to, lane, property(object, query, executor.get(level, lane) as u32).into());
                }
                Ok(())
            })
        });
        Ok(())
    }

    /// `istypep`. No object is a sampler alone.
    pub(super) fn texture_test(&mut self) -> Decoded {
        let kind = self.mnemonic.one_of(&[Modifier::Texref, Modifier::Samplerref, Modifier::Surfref]);
        let to = self.destination(0)?;
        let handle = self.source(1, 64)?;
        self.lane_effect(to, [handle], move |executor, lane, [handle]| {
            let object = executor.find_texture(lane, handle)?;
            let found =
                object.map(|object| if object.sampler.is_some() { Modifier::Texref } else { Modifier::Surfref });
            Ok((found == kind).into())
        });
        Ok(())
    }
}
