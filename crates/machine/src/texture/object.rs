//! A texture object or a surface object, and its bytes.

use super::ChannelType;

/// How the texels are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// Linear memory, which has neither addressing modes nor filters.
    Linear,
    /// An array of one to three dimensions, or pitched memory.
    Plain,
    /// Layers of one or two dimensions.
    Layered,
    /// Six faces.
    Cube,
    /// Layers of six faces.
    LayeredCube,
}

/// Those of a cube.
pub(super) const FACES: u32 = 6;

impl Geometry {
    /// Whether an image can have this width, height and depth, with 0 for one that it lacks.
    pub fn allows(self, [width, height, depth]: [u64; 3]) -> bool {
        let has_faces = width == height && depth > 0 && depth.is_multiple_of(FACES.into());
        let has_its_axes = match self {
            Self::Linear => height == 0 && depth == 0,
            Self::Plain => height > 0 || depth == 0,
            Self::Layered => depth > 0,
            Self::Cube => has_faces && depth == u64::from(FACES),
            Self::LayeredCube => has_faces,
        };
        width > 0 && has_its_axes
    }
}

/// What becomes of a coordinate that is out of range, in the order of `CUaddress_mode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "they have CUDA's names")]
pub enum AddressMode {
    Wrap,
    #[default]
    Clamp,
    Mirror,
    Border,
}

impl AddressMode {
    /// In their order.
    pub const ALL: [Self; 4] = [Self::Wrap, Self::Clamp, Self::Mirror, Self::Border];
}

/// An image in global memory, row by row and then slice by slice. Any further levels follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texels {
    /// That of the first.
    pub address: u64,
    /// How they are arranged.
    pub geometry: Geometry,
    /// The type of each channel.
    pub channel_type: ChannelType,
    /// 1, 2 or 4.
    pub channels: u32,
    /// The width, the height and the depth, with 0 for one that it lacks. Layers and faces count as its depth.
    pub sizes: [u32; 3],
    /// The bytes from one row to the next, or 0 if rows follow each other.
    pub pitch: u32,
    /// How many levels of detail there are.
    pub levels: u32,
}

/// How a texture is read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// For each axis.
    pub address_modes: [AddressMode; 3],
    /// Whether neighbouring texels are blended.
    pub is_linear: bool,
    /// Whether neighbouring levels are.
    pub blends_levels: bool,
    /// Whether coordinates go from 0 to 1.
    pub is_normalised: bool,
    /// Whether integers stay as they are.
    pub reads_integers: bool,
    /// Whether colours of 8 bits are converted from sRGB.
    pub is_srgb: bool,
    /// Whether a filter reaches across the edges of a cube's faces.
    pub is_seamless: bool,
    /// What is added to the level of detail.
    pub level_bias: f32,
    /// The least and the most that it then is.
    pub level_range: [f32; 2],
    /// The bits of each channel outside the texture, under [`AddressMode::Border`].
    pub border: [u32; 4],
}

/// What the handle of a texture or a surface stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextureObject {
    /// The image.
    pub texels: Texels,
    /// A surface has none.
    pub sampler: Option<Sampler>,
}

impl Texels {
    /// The size of one.
    pub fn texel_bytes(&self) -> u32 {
        self.channels * self.channel_type.bytes()
    }

    /// The bytes from one row to the next.
    pub fn row_bytes(&self) -> u64 {
        if self.pitch == 0 { u64::from(self.sizes[0]) * u64::from(self.texel_bytes()) } else { self.pitch.into() }
    }

    /// The width, the height and the depth, with 1 for one that it lacks.
    pub fn extents(&self) -> [u32; 3] {
        self.sizes.map(|size| size.max(1))
    }

    /// The bytes of all levels.
    pub fn bytes(&self) -> u64 {
        self.level(self.levels).address.wrapping_sub(self.address)
    }

    /// One level of detail, as an image of its own.
    pub fn level(&self, number: u32) -> Self {
        let shrinking = if self.geometry == Geometry::Plain { 3 } else { 2 };
        let mut level = Self { levels: 1, ..*self };
        for _ in 0..number {
            let [_, height, depth] = level.extents().map(u64::from);
            level.address =
                level.address.saturating_add(level.row_bytes().saturating_mul(height).saturating_mul(depth));
            level.sizes[..shrinking].iter_mut().for_each(|size| *size = (*size / 2).max((*size).min(1)));
        }
        level
    }

    /// That of a byte of a row of a slice, in the first level.
    pub fn address_of(&self, byte: u64, row: u32, slice: u32) -> u64 {
        let rows = u64::from(slice) * u64::from(self.extents()[1]) + u64::from(row);
        self.address.wrapping_add(rows.wrapping_mul(self.row_bytes())).wrapping_add(byte)
    }
}

/// The first word of a texture object, and of a surface object.
const TEXTURE: u32 = u32::from_le_bytes(*b"tex1");
const SURFACE: u32 = u32::from_le_bytes(*b"sur1");
const GEOMETRIES: [Geometry; 5] =
    [Geometry::Linear, Geometry::Plain, Geometry::Layered, Geometry::Cube, Geometry::LayeredCube];
/// No image has more.
const MOST_LEVELS: u32 = 32;

type Words = [u32; TextureObject::BYTES / 4];

impl TextureObject {
    /// The size of one in memory.
    pub const BYTES: usize = 96;

    /// Recorded launches hold these bytes, so their layout stays as it is under its first word.
    pub fn encode(&self) -> [u8; Self::BYTES] {
        let Texels { address, geometry, channel_type, channels, sizes, pitch, levels } = self.texels;
        let sampler = self.sampler.unwrap_or_default();
        let switches = [
            sampler.is_linear,
            sampler.blends_levels,
            sampler.is_normalised,
            sampler.reads_integers,
            sampler.is_srgb,
            sampler.is_seamless,
        ];
        let mut words: Words = Default::default();
        words[0] = if self.sampler.is_some() { TEXTURE } else { SURFACE };
        words[1] = switches.iter().rev().fold(0, |bits, &is_on| bits << 1 | u32::from(is_on));
        words[2..4].copy_from_slice(&[address as u32, (address >> 32) as u32]);
        words[4..9].copy_from_slice(&[geometry as u32, channel_type as u32, channels, pitch, levels]);
        words[9..12].copy_from_slice(&sizes);
        words[12..15].copy_from_slice(&sampler.address_modes.map(|mode| mode as u32));
        words[15] = sampler.level_bias.to_bits();
        words[16..18].copy_from_slice(&sampler.level_range.map(f32::to_bits));
        words[18..22].copy_from_slice(&sampler.border);
        bytemuck::cast(words)
    }

    /// `None` unless the bytes are those of an object.
    pub fn decode(bytes: &[u8; Self::BYTES]) -> Option<Self> {
        let words: Words = bytemuck::cast(*bytes);
        let is_on = |bit: u32| words[1] >> bit & 1 == 1;
        let texels = Texels {
            address: u64::from(words[2]) | u64::from(words[3]) << 32,
            geometry: *GEOMETRIES.get(words[4] as usize)?,
            channel_type: *ChannelType::ALL.get(words[5] as usize)?,
            channels: Some(words[6]).filter(|channels| [1, 2, 4].contains(channels))?,
            pitch: words[7],
            levels: Some(words[8]).filter(|levels| (1..=MOST_LEVELS).contains(levels))?,
            sizes: [words[9], words[10], words[11]],
        };
        let sampler = Sampler {
            address_modes: [12, 13, 14].map(|index| AddressMode::ALL[words[index] as usize % 4]),
            is_linear: is_on(0),
            blends_levels: is_on(1),
            is_normalised: is_on(2),
            reads_integers: is_on(3),
            is_srgb: is_on(4),
            is_seamless: is_on(5),
            level_bias: f32::from_bits(words[15]),
            level_range: [16, 17].map(|index| f32::from_bits(words[index])),
            border: [18, 19, 20, 21].map(|index| words[index]),
        };
        [TEXTURE, SURFACE]
            .contains(&words[0])
            .then_some(Self { texels, sampler: (words[0] == TEXTURE).then_some(sampler) })
    }
}
