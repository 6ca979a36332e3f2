//! The prefixes `texture:` and `surface:` of `--arg`, with their options.

use ptxgen::{AddressMode, ChannelType, Element, Geometry, Image, Sampler};

use super::buffer::Buffer;

const OPTIONS: &str = "there are `channels=N`, `layered` and `cube`, and for a texture `linear`, `normalized`, `floats`, \
                       `srgb`, `clamp`, `wrap`, `mirror` and `border`";

/// All of an [`Image`] that its buffer does not say.
#[derive(Clone, Copy, Default)]
pub(super) struct ImageOptions {
    /// If it is given, it is the size of the last axis.
    channels: Option<u32>,
    is_layered: bool,
    is_cube: bool,
    sampler: Option<Sampler>,
}

impl ImageOptions {
    /// From a prefix such as `texture,linear,wrap`. `None` if it is of another kind.
    pub(super) fn parse(prefix: &str) -> Result<Option<Self>, String> {
        let mut words = prefix.split(',');
        let mut options = match words.next() {
            Some("texture") => {
                Self { sampler: Some(Sampler { reads_integers: true, ..Sampler::default() }), ..Self::default() }
            }
            Some("surface") => Self::default(),
            _ => return Ok(None),
        };
        for word in words {
            match (word, &mut options.sampler) {
                ("layered", _) => options.is_layered = true,
                ("cube", _) => options.is_cube = true,
                ("linear", Some(sampler)) => sampler.is_linear = true,
                ("normalized", Some(sampler)) => sampler.is_normalised = true,
                ("floats", Some(sampler)) => sampler.reads_integers = false,
                ("srgb", Some(sampler)) => sampler.is_srgb = true,
                ("clamp", Some(sampler)) => sampler.address_modes = [AddressMode::Clamp; 3],
                ("wrap", Some(sampler)) => sampler.address_modes = [AddressMode::Wrap; 3],
                ("mirror", Some(sampler)) => sampler.address_modes = [AddressMode::Mirror; 3],
                ("border", Some(sampler)) => sampler.address_modes = [AddressMode::Border; 3],
                _ => {
                    let channels = word.strip_prefix("channels=").and_then(|count| count.parse().ok());
                    options.channels = Some(channels.ok_or_else(|| format!("`{word}` is no option here; {OPTIONS}"))?);
                }
            }
        }
        let repeats = |sampler: &Sampler| matches!(sampler.address_modes[0], AddressMode::Wrap | AddressMode::Mirror);
        match options.sampler.filter(repeats) {
            Some(sampler) if !sampler.is_normalised => Err("`wrap` and `mirror` need `normalized`".to_owned()),
            _ => Ok(Some(options)),
        }
    }

    /// The axes of the buffer are those of C: the depth or the layers, the height, the width, and then any channels.
    pub(super) fn image_of(self, buffer: &Buffer) -> Result<Image, String> {
        let channel_type = match buffer.element {
            Element::Unsigned(1) => ChannelType::U8,
            Element::Unsigned(2) => ChannelType::U16,
            Element::Unsigned(4) => ChannelType::U32,
            Element::Signed(1) => ChannelType::S8,
            Element::Signed(2) => ChannelType::S16,
            Element::Signed(4) => ChannelType::S32,
            Element::F16 => ChannelType::F16,
            Element::F32 => ChannelType::F32,
            other => return Err(format!("its elements are {other}, which no texel has")),
        };
        let mut axes: Vec<u32> = buffer.shape.iter().map(|&size| size.try_into().unwrap_or(u32::MAX)).collect();
        if self.channels.is_some_and(|channels| axes.pop() != Some(channels)) {
            return Err("the size of its last axis is not the number of channels".to_owned());
        }
        let (geometry, sizes) = match (self.is_cube, self.is_layered, axes.as_slice()) {
            (false, false, &[width]) => (Geometry::Plain, [width, 0, 0]),
            (false, false, &[height, width]) => (Geometry::Plain, [width, height, 0]),
            (false, false, &[depth, height, width]) => (Geometry::Plain, [width, height, depth]),
            (false, true, &[layers, width]) => (Geometry::Layered, [width, 0, layers]),
            (false, true, &[layers, height, width]) => (Geometry::Layered, [width, height, layers]),
            (true, false, &[faces, height, width]) => (Geometry::Cube, [width, height, faces]),
            (true, true, &[layers, faces @ 6, height, width]) => {
                (Geometry::LayeredCube, [width, height, layers.saturating_mul(faces)])
            }
            _ => return Err(format!("it has the shape {:?}", buffer.shape)),
        };
        Ok(Image { channel_type, channels: self.channels.unwrap_or(1), sizes, geometry, sampler: self.sampler })
    }
}
