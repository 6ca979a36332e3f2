//! Textures and surfaces as arguments.

use super::refusal;
use crate::error::Error;
use crate::machine::{ChannelType, Geometry, Sampler, Texels, TextureObject};

/// How the bytes of an [`Argument::Image`](super::Argument::Image) are laid out and read. They are texels, row by row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    /// The type of each channel.
    pub channel_type: ChannelType,
    /// 1, 2 or 4.
    pub channels: u32,
    /// The width, the height and the depth in texels, with 0 for one that it lacks. Layers and faces count as its depth.
    pub sizes: [u32; 3],
    /// Whether it has layers or faces.
    pub geometry: Geometry,
    /// With one it is a texture, and without one a surface.
    pub sampler: Option<Sampler>,
}

impl Image {
    /// The object for argument `number`, whose texels are some bytes at an address.
    pub(super) fn object(self, number: usize, address: u64, bytes: u64) -> Result<TextureObject, Error> {
        let Self { channel_type, channels, sizes, geometry, sampler } = self;
        let texels = Texels { address, geometry, channel_type, channels, sizes, pitch: 0, levels: 1 };
        let [width, height, depth] = sizes;
        let is_filtered = |sampler: Sampler| sampler.is_linear && channel_type.gives_integers(sampler.reads_integers);
        let (problem, help) = if ![1, 2, 4].contains(&channels) {
            (format!("has {channels} channels"), "a texel has 1, 2 or 4")
        } else if !geometry.allows(sizes.map(u64::from)) {
            let problem = format!("cannot have a width of {width}, a height of {height} and a depth of {depth}");
            (problem, "layers are the outermost axis, and a cube has six square faces")
        } else if texels.bytes() != bytes {
            (format!("has {bytes} bytes, and its texels take {}", texels.bytes()), "give it one texel for each place")
        } else if sampler.is_some_and(is_filtered) {
            ("filters integers".to_owned(), "only floats are filtered; integers of 8 or 16 bits can be read as floats")
        } else {
            return Ok(TextureObject { texels, sampler });
        };
        Err(refusal(format!("the image of argument {number} {problem}"), help.to_owned()))
    }
}
