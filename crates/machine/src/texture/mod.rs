//! Textures and surfaces: what an object says, and which texels a fetch blends. Nothing here knows of threads.
//!
//! The handle of an object is the address of its [`TextureObject::BYTES`] in global memory. So it is checked, freed and
//! recorded like any buffer. The rules are those of "Texture Fetching" in the CUDA Programming Guide.

mod format;
mod object;
mod sample;

pub use format::ChannelType;
pub use object::{AddressMode, Geometry, Sampler, Texels, TextureObject};
pub(crate) use sample::{Coordinates, Fetch, Level, Tap};
