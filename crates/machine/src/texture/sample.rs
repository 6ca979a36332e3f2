//! From the coordinates of a fetch to the texels that it reads, and their weights.

use super::object::FACES;
use super::{AddressMode, Geometry, Sampler, Texels};

/// A weight is a fixed-point number with eight bits of fraction.
const STEPS: f64 = 256.0;

#[derive(Clone, Copy)]
pub(crate) enum Coordinates {
    /// They name a texel, which is not filtered.
    Integers([i32; 3]),
    /// For a cube they are a direction.
    Floats([f32; 3]),
}

/// How the level of detail is chosen.
#[derive(Clone, Copy)]
pub(crate) enum Level {
    Given(f32),
    /// By how the coordinates change from one pixel to the next, in x and in y.
    Gradients([[f32; 3]; 2]),
}

#[derive(Clone, Copy)]
pub(crate) struct Fetch {
    /// How many of the coordinates there are.
    pub(crate) axes: usize,
    pub(crate) coordinates: Coordinates,
    pub(crate) layer: u32,
    /// In texels.
    pub(crate) offsets: [i32; 3],
    pub(crate) level: Level,
    /// Whether it is a `tld4`, which reads the four texels of a linear filter.
    pub(crate) gathers: bool,
}

/// A texel that counts.
#[derive(Clone, Copy)]
pub(crate) struct Tap {
    /// The border has none.
    pub(crate) address: Option<u64>,
    pub(crate) weight: f64,
}

/// The texel that an index stands for, unless that is the border.
fn addressed(index: i64, size: u32, mode: AddressMode) -> Option<u32> {
    let size = i64::from(size);
    let index = match mode {
        AddressMode::Wrap => index.rem_euclid(size),
        AddressMode::Clamp => index.clamp(0, size - 1),
        AddressMode::Mirror => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
        AddressMode::Border => index,
    };
    (0..size).contains(&index).then_some(index as u32)
}

/// The whole part of a value, and its fraction as a weight.
fn fixed_point(value: f64) -> (i64, f64) {
    const FARTHEST: f64 = (1u64 << 40) as f64;
    let steps = (value.clamp(-FARTHEST, FARTHEST) * STEPS + 0.5).floor() as i64;
    (steps.div_euclid(STEPS as i64), steps.rem_euclid(STEPS as i64) as f64 / STEPS)
}

/// The face that a direction points at, and where on it, from 0 to 1.
fn on_cube([x, y, z]: [f64; 3]) -> (u32, [f64; 2]) {
    let (face, major, s, t) = if x.abs() > y.abs() && x.abs() > z.abs() {
        (0, x, -z * x.signum(), -y)
    } else if y.abs() > z.abs() {
        (2, y, x, z * y.signum())
    } else {
        (4, z, x * z.signum(), -y)
    };
    (face + u32::from(major < 0.0), [s, t].map(|value| (value / major.abs() + 1.0) / 2.0))
}

/// The direction of a point in the plane of a face. It undoes [`on_cube`].
fn direction(face: u32, point: [f64; 2]) -> [f64; 3] {
    let [s, t] = point.map(|value| 2.0 * value - 1.0);
    let sign = if face.is_multiple_of(2) { 1.0 } else { -1.0 };
    match face / 2 {
        0 => [sign, -t, -s * sign],
        1 => [s, sign, t * sign],
        _ => [s * sign, -t, sign],
    }
}

impl Fetch {
    /// Adds them to a list. Those of a gather are in the order of its results.
    pub(crate) fn taps(&self, texels: &Texels, sampler: &Sampler, taps: &mut Vec<Tap>) {
        let [least, most] = sampler.level_range.map(f64::from);
        let wanted = self.level_of_detail(texels, sampler) + f64::from(sampler.level_bias);
        let level = wanted.max(least).min(most).min(f64::from(texels.levels - 1)).max(0.0);
        let (first, fraction) =
            if sampler.blends_levels && !self.gathers { fixed_point(level) } else { ((level + 0.5) as i64, 0.0) };
        for (number, weight) in
            [(first, 1.0 - fraction), (first + 1, fraction)].into_iter().filter(|&(_, weight)| weight > 0.0)
        {
            self.taps_of_level(&texels.level(number as u32), sampler, weight, taps);
        }
    }

    fn level_of_detail(&self, texels: &Texels, sampler: &Sampler) -> f64 {
        let gradients = match self.level {
            Level::Given(level) => return level.into(),
            Level::Gradients(gradients) => gradients,
        };
        let length = |gradient: [f32; 3]| {
            let ends = [[0.0; 3], gradient].map(|step| self.point(texels, sampler, step).1);
            (0..3).map(|axis| (ends[1][axis] - ends[0][axis]).powi(2)).sum::<f64>().sqrt()
        };
        length(gradients[0]).max(length(gradients[1])).log2()
    }

    /// The face, and the position in texels of a point at some distance from the fetch's.
    fn point(&self, texels: &Texels, sampler: &Sampler, step: [f32; 3]) -> (u32, [f64; 3]) {
        let values = match self.coordinates {
            Coordinates::Integers(indices) => return (0, indices.map(f64::from)),
            Coordinates::Floats(values) => [0, 1, 2].map(|axis| f64::from(values[axis]) + f64::from(step[axis])),
        };
        let (face, values) = if is_cube(texels) {
            let (face, [s, t]) = on_cube(values);
            (face, [s, t, 0.0])
        } else {
            (0, values)
        };
        let is_scaled = is_cube(texels) || (sampler.is_normalised && texels.geometry != Geometry::Linear);
        let scales = texels.extents().map(|size| if is_scaled { size.into() } else { 1.0 });
        (face, [0, 1, 2].map(|axis| if values[axis].is_nan() { 0.0 } else { values[axis] * scales[axis] }))
    }

    fn taps_of_level(&self, texels: &Texels, sampler: &Sampler, share: f64, taps: &mut Vec<Tap>) {
        let axes = if is_cube(texels) { 2 } else { self.axes };
        let (face, point) = self.point(texels, sampler, [0.0; 3]);
        let has_filter = matches!(self.coordinates, Coordinates::Floats(_)) && texels.geometry != Geometry::Linear;
        let is_linear = self.gathers || (has_filter && sampler.is_linear);
        let mut first = [0; 3];
        let mut fractions = [0.0; 3];
        for axis in 0..axes {
            let value = point[axis] + f64::from(self.offsets[axis]);
            (first[axis], fractions[axis]) =
                if is_linear { fixed_point(value - 0.5) } else { (fixed_point(value.floor()).0, 0.0) };
        }
        // A bit for each axis says whether a corner is the farther texel along it.
        let corners: &[usize] = if self.gathers { &[2, 3, 1, 0] } else { &[0, 1, 2, 3, 4, 5, 6, 7][..1 << axes] };
        for corner in corners {
            let is_far = |axis: usize| corner >> axis & 1 == 1;
            let weight = (0..axes)
                .map(|axis| if is_far(axis) { fractions[axis] } else { 1.0 - fractions[axis] })
                .product::<f64>();
            if weight > 0.0 || self.gathers {
                let indices = [0, 1, 2].map(|axis| first[axis] + i64::from(is_far(axis)));
                taps.push(Tap { address: self.address(texels, sampler, face, indices), weight: share * weight });
            }
        }
    }

    fn address(&self, texels: &Texels, sampler: &Sampler, mut face: u32, mut indices: [i64; 3]) -> Option<u64> {
        let extents = texels.extents();
        let is_outside = (0..2).any(|axis| !(0..extents[axis].into()).contains(&indices[axis]));
        if is_cube(texels) && sampler.is_seamless && is_outside {
            let size = f64::from(extents[0]);
            let point;
            (face, point) = on_cube(direction(face, [0, 1].map(|axis| (indices[axis] as f64 + 0.5) / size)));
            indices = [point[0], point[1], 0.0].map(|value| (value * size) as i64);
        }
        let mode = |axis: usize| match sampler.address_modes[axis] {
            _ if texels.geometry == Geometry::Linear => AddressMode::Border,
            _ if is_cube(texels) => AddressMode::Clamp,
            AddressMode::Wrap | AddressMode::Mirror if !sampler.is_normalised => AddressMode::Clamp,
            mode => mode,
        };
        let [x, y, z] = [0, 1, 2].map(|axis| addressed(indices[axis], extents[axis], mode(axis)));
        let slice = match texels.geometry {
            Geometry::Linear | Geometry::Plain => z?,
            Geometry::Layered => self.layer.min(extents[2] - 1),
            Geometry::Cube | Geometry::LayeredCube => self.layer.min((extents[2] - 1) / FACES) * FACES + face,
        };
        Some(texels.address_of(u64::from(x?) * u64::from(texels.texel_bytes()), y?, slice))
    }
}

fn is_cube(texels: &Texels) -> bool {
    matches!(texels.geometry, Geometry::Cube | Geometry::LayeredCube)
}
